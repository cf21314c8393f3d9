"""Many trials of a study, in blocks."""

from collections.abc import Container, Mapping

import numpy as np

from engine.core.charts import EVERY_PANEL, View
from engine.core.lab import Lab, Progress, Table
from engine.labs.classical.error_panels import error_view
from engine.labs.classical.results import Block, Results
from engine.labs.classical.settings import ClassicalSettings
from engine.labs.classical.studies import Study
from engine.numerics.sampling import stream

_SAMPLES_A_BLOCK = 300_000
_FIRST_BLOCK = 4  # small, so that curves appear at once


class MonteCarloLab(Lab[tuple[Block, ...], Block]):
    """It keeps every estimate, since they are few beside the samples behind them."""

    settings: ClassicalSettings
    first = 1
    parallel = True
    replay = "statistical"
    step_cost = 300

    def __init__(self, settings: ClassicalSettings, study: Study) -> None:
        self.settings, self._study = settings, study
        self._counts = sorted({settings.n, *settings.n_sweep})
        samples = sum(n + settings.z_count(n) * (study.fair_factor(n) is not None) for n in self._counts)
        self._block = min(max(_SAMPLES_A_BLOCK // samples, 1), 100)
        self._first_block = min(_FIRST_BLOCK, self._block)
        self.steps = 1 + max(0, -(-(settings.trials - self._first_block) // self._block))

    def _trials_after(self, steps: int) -> int:
        return min(steps and self._first_block + (steps - 1) * self._block, self.settings.trials)

    def start(self) -> tuple[Block, ...]:
        return ()

    def draw(self, index: int) -> Block:
        trials = self._trials_after(index + 1) - self._trials_after(index)
        fits = self._study.estimate(stream(self.settings.seed, 0, index), self._counts, trials)
        shape = len(self._counts), len(self._study.estimators), trials
        estimates, converged = ([[fit[part] for fit in row] for row in fits] for part in (0, 1))
        return np.reshape(estimates, (*shape, len(self._study.parameters))), np.reshape(converged, shape)

    def step(self, state: tuple[Block, ...], draw: Block) -> tuple[Block, ...]:
        return *state, draw

    def progress(self, index: int) -> Progress:
        return Progress(self._trials_after(index), self.settings.trials, "trials")

    def view(self, state: tuple[Block, ...], phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        return error_view(Results(self._study, self._counts, state), self.settings)

    def tables(self, state: tuple[Block, ...]) -> Mapping[str, Table]:
        results = Results(self._study, self._counts, state)
        return {"mse": results.table(self.settings.n_sweep), "current": results.table([self.settings.n])}

    def summary(self, state: tuple[Block, ...]) -> Table:
        table = self.tables(state)["current"]
        wanted = ("estimator", "parameter", "mse", "stderr", "median", "failed", "note")
        return Table(wanted, [[row[table.columns.index(name)] for name in wanted] for row in table.rows])
