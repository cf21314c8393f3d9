"""The lab on one photograph, at its own size."""

from collections.abc import Container, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.core.charts import EVERY_PANEL, View
from estlab.engine.core.data_file import Arrays
from estlab.engine.core.lab import Lab, Table
from estlab.engine.labs.restore.methods import TERMS
from estlab.engine.labs.restore.photo_panels import note_of, photo_psnrs, preview_of, tabs_of, view_of
from estlab.engine.labs.restore.photo_problem import PHOTO_METHODS, PHOTO_ROUNDS, PhotoProblem, photo_problem
from estlab.engine.labs.restore.settings import RestoreSettings
from estlab.engine.labs.restore.tables import PSNR_COLUMNS, SUMMARY_COLUMNS


class PhotoState(NamedTuple):
    pictures: Mapping[str, Array]  # Each method's is in half precision, to keep saved work small.


class PhotoLab(Lab[PhotoState, int]):
    """A step is one round of both methods. It needs no random numbers, so its draw is the round's number."""

    settings: RestoreSettings
    question = "Can small patches restore a photograph?"
    model = "y = F(x) + w"
    terms = TERMS
    first = 1
    first_work = "Restoring the photograph"
    saved_checkpoints = 2
    replay = "statistical"
    score = "psnr"
    step_cost = 500.0

    def __init__(self, settings: RestoreSettings) -> None:
        self.settings = settings
        self.steps = PHOTO_ROUNDS[settings.task]
        self.unit = "rounds" if self.steps > 1 else "round"
        self.tabs = tabs_of(settings)

    @cached_property
    def _problem(self) -> PhotoProblem:
        return photo_problem(self.settings.plain())

    @cached_property
    def _note(self) -> str:
        return note_of(self.settings, self._problem.observed)

    def start(self) -> PhotoState:
        return PhotoState({})

    def draw(self, index: int) -> int:
        return index

    def step(self, state: PhotoState, draw: int) -> PhotoState:
        pictures = {}
        for method in PHOTO_METHODS:
            before = state.pictures.get(method, self._problem.naive).astype(np.float32)
            pictures[method] = self._problem.improved(method, before, draw).astype(np.float16)
        return PhotoState(pictures)

    def _pictures(self, state: PhotoState) -> dict[str, Array]:
        """Give the truth, if there is one, the observed photograph and each estimate, all in [0, 1]."""
        problem = self._problem
        pictures = {"observed": problem.observed, "naive": problem.naive, **state.pictures}
        if problem.truth is not None:
            pictures = {"truth": problem.truth, **pictures}
        return {name: pixels.astype(np.float32).clip(0, 1) for name, pixels in pictures.items()}

    def view(self, state: PhotoState, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        return view_of(self.settings, self._pictures(state), self._note, wanted)

    def previews(self, wanted: Container[str]) -> Iterator[View]:
        if "pictures" in wanted or "divided" in wanted:
            yield preview_of(self.settings, self._pictures(self.start()), self._note)

    def summary(self, state: PhotoState) -> Table:
        if not state.pictures:
            return Table(SUMMARY_COLUMNS, [])
        scores = photo_psnrs(self._pictures(state))
        # One photograph has no standard error.
        rows = [(method, scores.get(method), None, 1) for method in ("naive", *PHOTO_METHODS)]
        return Table(SUMMARY_COLUMNS, rows)

    def tables(self, state: PhotoState) -> Mapping[str, Table]:
        severity = self.settings.severity
        value = getattr(self.settings, severity)
        return {"psnr": Table(PSNR_COLUMNS, [(severity, value, *row) for row in self.summary(state).rows])}

    def archives(self, state: PhotoState) -> Mapping[str, Arrays]:
        return {"example": self._pictures(state)} if state.pictures else {}
