"""Results that are shown as they were saved, because today's maths would not give them again."""

from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from estlab.engine.core.charts import EVERY_PANEL, View
from estlab.engine.core.data_file import Arrays
from estlab.engine.core.lab import Lab, Progress, Table
from estlab.engine.core.run import Run
from estlab.engine.core.settings import Settings


@dataclass(frozen=True)
class StoredResults:
    """All that a run has to show, as plain data that no lab is needed to read."""

    summary: Table
    tables: Mapping[str, Table]
    archives: Mapping[str, Arrays]
    view: View
    progress: Progress

    @classmethod
    def of(cls, last: Run, shown: Run) -> Self:
        """Take the numbers from the run's furthest moment, and the view from the one on screen."""
        lab = last.lab
        state = last.state
        return cls(
            lab.summary(state),
            lab.tables(state),
            lab.archives(state),
            shown.view(),
            shown.progress,
        )


class Numerics(NamedTuple):
    """What must be the same for a seed to give the same numbers."""

    version: int  # It is the lab's `numerics`.
    streams: str  # It is a digest of what numpy's random streams give.


class StoredLab(Lab[None, None]):
    """A run that other numerics made. It has one moment, and it cannot move."""

    def __init__(
        self,
        settings: Settings,
        results: StoredResults,
        steps: int,
        numerics: Numerics,
        release: str,
        states: Any,
    ) -> None:
        """The states mean nothing here. They are kept so that saving again loses nothing."""
        self.settings = settings
        self.results = results
        self.first = steps
        self.steps = steps
        self.numerics = numerics
        self.release = release
        self.states = states
        self.question = results.view.question
        self.terms = results.view.terms
        self.model = results.view.model
        self.tabs = results.view.tabs

    def run(self) -> Run:
        """Return the run at its one moment."""
        return Run(self, self.steps, None, {0: None, self.steps: None})

    def start(self) -> None:
        return None

    def draw(self, index: int) -> None:
        return None

    def step(self, state: None, draw: None) -> None:
        return None

    def progress(self, index: int) -> Progress:
        return self.results.progress

    def view(self, state: None, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        return self.results.view

    def tables(self, state: None) -> Mapping[str, Table]:
        return self.results.tables

    def archives(self, state: None) -> Mapping[str, Arrays]:
        return self.results.archives

    def summary(self, state: None) -> Table:
        return self.results.summary


def stored_by(run: Run) -> str:
    """Return the release that made a stored run, or "" for a run of today's numerics."""
    return run.lab.release if isinstance(run.lab, StoredLab) else ""
