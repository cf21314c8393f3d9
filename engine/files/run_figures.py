"""The figures and the animation that `estlab run` draws beside its tables."""

from collections.abc import Sequence
from dataclasses import dataclass

from estlab.engine.core.charts import Panel
from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import Lab
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.run import Run
from estlab.engine.files.exports import FIGURE_FORMATS, panel_bytes
from estlab.engine.files.look import Look
from estlab.engine.files.storyboard import USUAL_FRAMES, run_shots

_ANIMATION = "animation"  # The names of its files start with this.
_FIRST_FILE = {"gif": f"{_ANIMATION}.gif", "png": f"{_ANIMATION}-0.png"}
ANIMATION_FORMATS = tuple(_FIRST_FILE)


@dataclass(frozen=True)
class RunFigures:
    """What the command line has asked to have drawn."""

    formats: Sequence[str] = ()  # Every panel is drawn in each of these.
    look: Look = Look()
    animation: str = ""  # It is the animation's format, if one is wanted.
    tab: str = ""  # It is the view that is animated.

    def __post_init__(self) -> None:
        """Refuse an unknown format, and options that would have no effect."""
        for kind in self.formats:
            if kind not in FIGURE_FORMATS:
                raise InputError(f"--figures takes any of {', '.join(FIGURE_FORMATS)}, not {kind}.")
        if self.tab and not self.animation:
            raise InputError("--view chooses what --animate shows. Add --animate gif.")
        if self.look.size and not (self.formats or self.animation):
            raise InputError("--figure-size needs something to draw. Add --figures pdf, or --animate gif.")

    def check(self, lab: Lab[object, object]) -> None:
        """Refuse, before the run, what could not be drawn after it."""
        tabs = [tab.key for tab in lab.tabs]
        if self.tab and self.tab not in tabs:
            raise InputError(f"This lab has no view called {self.tab}. It has: {', '.join(tabs) or 'none'}.")
        if self.animation:
            self.look.for_animation(min(USUAL_FRAMES, lab.steps + 1))

    def names(self, run: Run) -> list[str]:
        """Return the names of the figures, and of the animation's first file, without drawing them."""
        names = []
        if self.formats and run.index >= run.lab.first:
            names = [f"{panel.key}.{kind}" for panel in run.view().panels() for kind in self.formats]
        if self.animation:
            names.append(_FIRST_FILE[self.animation])
        return names

    def contents(self, run: Run, usual_tab: str = "") -> dict[str, bytes]:
        """Return the files, by name. `usual_tab` is the view that is animated if the user has named none."""
        contents = {}
        if self.formats:
            for panel in _exported_panels(run):
                for kind in self.formats:
                    contents[f"{panel.key}.{kind}"] = panel_bytes(panel, kind, self.look)
        if self.animation:
            from estlab.engine.files.animation import animation_files, frames_of  # It loads matplotlib.

            shown = PanelState(hidden=run.view().hidden_at_first(), tab=self.tab or usual_tab)
            frames = frames_of(run_shots(run), USUAL_FRAMES, shown)
            contents |= animation_files(frames, self.animation, _ANIMATION, self.look)
        return contents

    def font_advice(self, run: Run) -> str:
        """Return a sentence on the letters that these figures cannot show. It is empty if there are none."""
        if not (self.formats or self.animation):
            return ""
        from estlab.engine.files.figures import font_advice  # It loads matplotlib.

        return font_advice(_exported_panels(run))


def _exported_panels(run: Run) -> list[Panel]:
    """Return every panel, each with its own legend, and with the curves that the window shows at first."""
    view = run.view()
    return [view.alone(panel, view.hidden_at_first()) for panel in view.panels()]
