"""A run's tables as arrays, and its panels as matplotlib figures."""

import io
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from estlab.engine.cli.printing import aligned, printable
from estlab.engine.core import Array
from estlab.engine.core.charts import Span, View
from estlab.engine.core.data_file import Arrays, DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import Cell, Table
from estlab.engine.core.panel_state import PanelState, Zoom
from estlab.engine.core.run import Run
from estlab.engine.files.look import SCREEN_DPI, SLIDE, USUAL_FONT, Look, Size

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Columns = dict[str, Array]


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
        """Every setting of the run. A file is given by its path."""
        settings = self._last.lab.settings
        values = {key: getattr(settings, key) for key in settings.declared()}
        return {key: value.path if isinstance(value, DataFile) else value for key, value in values.items()}

    @cached_property
    def tables(self) -> dict[str, Columns]:
        """Each table maps its columns' names to arrays, so pandas.DataFrame takes it."""
        return {name: _columns(table) for name, table in self._last.lab.tables(self._last.state).items()}

    @cached_property
    def summary(self) -> Columns:
        """The few rows that `estlab run` prints."""
        return _columns(self._last.lab.summary(self._last.state))

    @cached_property
    def arrays(self) -> dict[str, Arrays]:
        """Results that are no table, such as pictures, by the name of their .npz file."""
        archives = self._last.lab.archives(self._last.state).items()
        return {name: {key: np.array(array) for key, array in arrays.items()} for name, arrays in archives}

    @cached_property
    def figures(self) -> Mapping[str, "Figure"]:
        """A figure for each panel. It is drawn when you first ask for it."""
        return _Figures([panel.key for panel in self._view.panels()], self.figure)

    @property
    def answers(self) -> dict[str, str]:
        """The sentence that the window shows above a panel, by the panel's name."""
        return self._view.answers()

    @property
    def views(self) -> list[str]:
        """The names of the views that the window has for this run."""
        return [tab.key for tab in self._view.tabs]

    def figure(
        self,
        *panels: str,
        view: str = "",
        hide: Collection[str] | None = None,
        zoom: Mapping[str, tuple[Span, Span]] | None = None,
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
        from estlab.engine.files.figures import figure_of  # matplotlib is slow to import

        whole, zoom = self._view, zoom or {}
        hide = [hide] if isinstance(hide, str) else hide
        _check_names("panel", [*panels, *zoom], list(self.figures))
        _check_names("view", [view] if view else [], self.views)
        _check_names("curve", hide or (), whole.curves())
        if hide is None:
            hide = self._panels.hidden if self._panels else whole.hidden_at_first()
        if not panels:
            whole = (self._panels if self._panels and not view else PanelState(tab=view)).arrange(whole)
        zooms = tuple(Zoom(key, *limits) for key, limits in zoom.items())
        shown = PanelState(hidden=frozenset(hide), zooms=zooms).excerpt(whole, panels)
        _check_zooms(shown, zooms)
        if size is None and len(shown.in_rows()) > 1:
            size, font_size = SLIDE, font_size or USUAL_FONT
        figure = figure_of(shown, Look(size, font_size, dpi=SCREEN_DPI))
        vars(figure)["_repr_png_"] = partial(_png, figure)  # A notebook then shows it without pyplot.
        return figure

    @cached_property
    def _view(self) -> View:
        return self._shown.view()

    def __repr__(self) -> str:
        lab = self._last.lab
        progress = self._last.progress
        names: dict[str, Collection[str]] = {
            "tables": self.tables,
            "arrays": self.arrays,
            "figures": self.figures,
            "views": self.views,
        }
        parts = (
            f"{self.lab}: {progress.done:,} {progress.unit}. {self.halted}".strip(),
            printable(lab.settings.remark()),
            aligned(lab.summary(self._last.state)),
            "\n".join(f"{kind}: {', '.join(found)}" for kind, found in names.items() if found),
        )
        return "\n\n".join(filter(None, parts))


class _Figures(Mapping[str, "Figure"]):
    def __init__(self, names: list[str], draw: Callable[[str], "Figure"]) -> None:
        self._names, self._draw = names, draw
        self._drawn: dict[str, Figure] = {}

    def __getitem__(self, name: str) -> "Figure":
        if name not in self._names:
            raise KeyError(f"There is no panel {name}. The panels are {', '.join(self._names)}.")
        if name not in self._drawn:
            self._drawn[name] = self._draw(name)
        return self._drawn[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"<figures: {', '.join(self._names)}>"


def _columns(table: Table) -> Columns:
    return {name: _array([row[place] for row in table.rows]) for place, name in enumerate(table.columns)}


def _array(cells: Sequence[Cell]) -> Array:
    """An empty cell becomes NaN among numbers, and "" among texts."""
    if all(isinstance(cell, str | None) for cell in cells) and any(isinstance(cell, str) for cell in cells):
        return np.array([cell or "" for cell in cells])
    is_mixed = any(isinstance(cell, str) for cell in cells)
    return np.array([np.nan if cell is None else cell for cell in cells], object if is_mixed else None)


def _check_names(kind: str, names: Iterable[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"There is no {kind} {name}. The {kind}s are {', '.join(known) or 'none'}.")


def _check_zooms(shown: View, zooms: Sequence[Zoom]) -> None:
    for panel in shown.in_rows():
        if any(zoom.panel == panel.key and not zoom.frame_in(panel) for zoom in zooms):
            rule = "must rise, and be above 0 on a logarithmic axis"
            raise InputError(f"The limits of {panel.key} {rule}.", "zoom")


def _png(figure: "Figure") -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    return buffer.getvalue()
