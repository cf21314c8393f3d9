"""The figures and the animation that `estlab run` draws beside its tables."""

from collections.abc import Sequence
from dataclasses import dataclass

from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import Lab
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.run import Run
from estlab.engine.files.exports import FIGURE_FORMATS, panel_bytes
from estlab.engine.files.look import Look
from estlab.engine.files.storyboard import USUAL_FRAMES, run_shots

ANIMATION_FORMATS = ("gif", "png")
_ANIMATION = "animation"


@dataclass(frozen=True)
class RunFigures:
    formats: Sequence[str] = ()  # of every panel
    look: Look = Look()
    animation: str = ""  # its format
    tab: str = ""  # the view that is animated

    def __post_init__(self) -> None:
        if unknown := [kind for kind in self.formats if kind not in FIGURE_FORMATS]:
            raise InputError(f"--figures takes any of {', '.join(FIGURE_FORMATS)}, not {unknown[0]}.")
        if self.tab and not self.animation:
            raise InputError("--view chooses what --animate shows. Add --animate gif.")
        if self.look.size and not (self.formats or self.animation):
            raise InputError("--figure-size needs something to draw. Add --figures pdf, or --animate gif.")

    def check(self, lab: Lab[object, object]) -> None:
        """Refuse, before the run, what could not be drawn after it."""
        if self.tab and self.tab not in (tabs := [tab.key for tab in lab.tabs]):
            raise InputError(f"This lab has no view called {self.tab}. It has: {', '.join(tabs) or 'none'}.")
        if self.animation:
            self.look.for_animation(min(USUAL_FRAMES, lab.steps + 1))

    def names(self, run: Run) -> list[str]:
        panels = run.view().panels() if self.formats and run.index >= run.lab.first else []
        first_frame = {"gif": [f"{_ANIMATION}.gif"], "png": [f"{_ANIMATION}-0.png"]}.get(self.animation, [])
        return [*(f"{panel.key}.{kind}" for panel in panels for kind in self.formats), *first_frame]

    def contents(self, run: Run, usual_tab: str = "") -> dict[str, bytes]:
        if not (self.formats or self.animation):
            return {}
        view = run.view()
        hidden = view.hidden_at_first()
        contents = {
            f"{panel.key}.{kind}": panel_bytes(view.alone(panel, hidden), kind, self.look)
            for panel in view.panels()
            for kind in self.formats
        }
        if self.animation:
            from estlab.engine.files.animation import (  # matplotlib is slow to import
                animation_files,
                frames_of,
            )

            frames = frames_of(
                run_shots(run), USUAL_FRAMES, PanelState(hidden=hidden, tab=self.tab or usual_tab)
            )
            contents |= animation_files(frames, self.animation, _ANIMATION, self.look)
        return contents
