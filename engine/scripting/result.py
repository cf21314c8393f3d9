"""What a run gives a script: its tables, sentences and figures, and what it has learned."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from estlab.engine.cli.printing import aligned, main_answer, printable
from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.core.charts import View
from estlab.engine.core.data_file import Arrays
from estlab.engine.core.errors import InputError
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.run import Run
from estlab.engine.core.stored import stored_by
from estlab.engine.files.look import SCREEN_DPI, SLIDE, USUAL_FONT, Look, Size
from estlab.engine.scripting.arguments import check_count, keywords_of
from estlab.engine.scripting.pickling import PackedRun, packed
from estlab.engine.scripting.result_figures import Figures, Limits, excerpt
from estlab.engine.scripting.result_tables import Columns, columns_of
from estlab.engine.scripting.rules import CurvedRule, LinearRule, rule_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Result:
    """What a run found. Printing it shows the summary, and the names of its tables, figures and views."""

    def __init__(self, lab: str, last: Run, shown: Run, panels: PanelState | None = None) -> None:
        """The numbers are those of `last`, and the figures are of the moment `shown`."""
        self.lab = lab
        self.halted = last.halted  # It says why the run stopped early, if it did.
        self._last = last
        self._shown = shown if shown.index >= shown.lab.first else last
        self._panels = panels

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting, as `estlab.run` takes it. A file is given by its path, while it is still there."""
        return keywords_of(self._last.lab.settings)

    @cached_property
    def tables(self) -> dict[str, Columns]:
        """Each table maps its columns' names to arrays, so pandas.DataFrame takes it."""
        return {name: columns_of(table) for name, table in self._last.lab.tables(self._last.state).items()}

    @cached_property
    def summary(self) -> Columns:
        """The few rows that `estlab run` prints."""
        return columns_of(self._last.lab.summary(self._last.state))

    @cached_property
    def arrays(self) -> dict[str, Arrays]:
        """Results that are no table, such as pictures, by the name of their .npz file."""
        copies: dict[str, Arrays] = {}
        for name, archive in self._last.lab.archives(self._last.state).items():
            copies[name] = {key: np.array(array) for key, array in archive.items()}
        return copies

    @cached_property
    def rules(self) -> dict[str, LinearRule | CurvedRule]:
        """In the data lab: each estimator's rule, fitted to all usable rows. Call it on new rows."""
        self._require_states()
        return {name: rule_of(learned) for name, learned in self._last.lab.learned(self._last.state).items()}

    def sample(self, count: int, seed: int = 0) -> Array:
        """Return new samples from the generator that the run trained, one in each row.

        The same seed gives the same samples. A picture is one row of pixels from 0 to 1.
        """
        check_count("count", count)
        check_count("seed", seed)
        self._require_states()
        return self._last.lab.sample(self._last.state, int(count), int(seed))

    def _require_states(self) -> None:
        if release := stored_by(self._last):
            advice = "Repeat the run with estlab.run."
            raise InputError(f"Version {release} made this run, so only its results are left. {advice}")

    @property
    def answers(self) -> dict[str, str]:
        """The sentence that the window shows above a panel, by the panel's name."""
        return self._view.answers()

    @property
    def views(self) -> list[str]:
        """The names of the views that the window has for this run."""
        return [tab.key for tab in self._view.tabs]

    @cached_property
    def figures(self) -> Mapping[str, "Figure"]:
        """A figure for each panel. It is drawn when you first ask for it."""
        return Figures([panel.key for panel in self._view.panels()], self.figure)

    def figure(
        self,
        *panels: str,
        view: str = "",
        hide: Collection[str] | None = None,
        zoom: Limits | None = None,
        size: Size | None = None,
        font_size: float | None = None,
    ) -> "Figure":
        """Draw a new figure of these panels, or of a view. With neither, draw what the window would show.

        Args:
            panels: Names from `figures`.
            view: A name from `views`.
            hide: The curves to leave out, by their names in the tables.
            zoom: For a panel's name, its limits as ((left, right), (bottom, top)).
            size: The width and the height in inches.
            font_size: In points. With none, it suits the width.
        """
        from estlab.engine.files.figures import figure_of  # matplotlib is slow to import.

        shown = excerpt(self._view, self._panels, panels, view, hide, zoom or {})
        if size is None and len(shown.in_rows()) > 1:
            size = SLIDE
            font_size = font_size or USUAL_FONT
        return figure_of(shown, Look(size, font_size, dpi=SCREEN_DPI))

    @cached_property
    def _view(self) -> View:
        return self._shown.view()

    def __reduce__(self) -> tuple[Any, ...]:
        last = packed(self._last)
        shown = last if self._shown is self._last else packed(self._shown)
        return _unpickled, (self.lab, last, shown, self._panels)

    def __repr__(self) -> str:
        lab = self._last.lab
        progress = self._last.progress
        contents: dict[str, Collection[str]] = {
            "tables": self.tables,
            "arrays": self.arrays,
            "figures": self.figures,
            "views": self.views,
        }
        paragraphs = (
            f"{self.lab}: {progress.done:,} {progress.unit}. {self.halted}".strip(),
            printable(lab.settings.remark()),
            printable(main_answer(self._shown)),
            aligned(lab.summary(self._last.state)),
            "\n".join(f"{kind}: {', '.join(names)}" for kind, names in contents.items() if names),
        )
        return "\n\n".join(paragraph for paragraph in paragraphs if paragraph)


def _unpickled(lab: str, last: PackedRun, shown: PackedRun, panels: PanelState | None) -> Result:
    run = last.unpacked(lab)
    return Result(lab, run, run if shown is last else shown.unpacked(lab), panels)
