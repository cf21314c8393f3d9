"""A lab that runs many trials of a study, in blocks."""

from collections.abc import Container, Mapping
from typing import Generic, TypeVar

import numpy as np

from estlab.engine.core.charts import EVERY_PANEL, Panel, Tab, View
from estlab.engine.core.lab import Lab, Progress, Table
from estlab.engine.labs.classical.common.panels import ESTIMATES_TAB, error_view
from estlab.engine.labs.classical.common.results import Block, Results
from estlab.engine.labs.classical.common.settings import CommonSettings
from estlab.engine.labs.classical.common.study import Study
from estlab.engine.numerics.sampling import stream

_SAMPLES_A_BLOCK = 300_000
_FIRST_BLOCK = 4  # small, so that curves appear at once

Scenario = TypeVar("Scenario", bound=Study)


class MonteCarloLab(Lab[tuple[Block, ...], Block], Generic[Scenario]):
    """It keeps every estimate, since they are few beside the samples behind them."""

    settings: CommonSettings
    first = 1
    replay = "statistical"
    step_cost = 300

    def __init__(self, settings: CommonSettings, study: Scenario) -> None:
        self.settings, self.study, self.parallel = settings, study, not settings.code
        self.counts = sorted({settings.n, *settings.n_sweep})
        samples = sum(n + study.extra_samples(n) for n in self.counts)
        self._block = min(max(_SAMPLES_A_BLOCK // samples, 1), 100)
        self._first_block = min(_FIRST_BLOCK, self._block)
        self.steps = 1 + max(0, -(-(settings.trials - self._first_block) // self._block))
        curves = tuple(f"mse_{plot.key}" for plot in study.plots())
        self.tabs = Tab("errors", "Errors", (curves,)), ESTIMATES_TAB

    def _trials_after(self, steps: int) -> int:
        return min(steps and self._first_block + (steps - 1) * self._block, self.settings.trials)

    def start(self) -> tuple[Block, ...]:
        return ()

    def draw(self, index: int) -> Block:
        trials = self._trials_after(index + 1) - self._trials_after(index)
        fits = self.study.estimate(stream(self.settings.seed, 0, index), self.counts, trials)
        shape = len(self.counts), len(self.study.estimators), trials
        estimates, converged = ([[fit[part] for fit in row] for row in fits] for part in (0, 1))
        return np.reshape(estimates, (*shape, len(self.study.parameters))), np.reshape(converged, shape)

    def step(self, state: tuple[Block, ...], draw: Block) -> tuple[Block, ...]:
        return *state, draw

    def progress(self, index: int) -> Progress:
        return Progress(self._trials_after(index), self.settings.trials, "trials")

    def own_panels(self, wanted: Container[str]) -> tuple[Panel, ...]:
        """Draw what this scenario shows besides its errors."""
        return ()

    def view(self, state: tuple[Block, ...], phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        results = Results(self.study, self.counts, state)
        return error_view(results, self.settings, self.own_panels(wanted), wanted)

    def tables(self, state: tuple[Block, ...]) -> Mapping[str, Table]:
        results = Results(self.study, self.counts, state)
        return {"mse": results.table(self.settings.n_sweep), "current": results.table([self.settings.n])}

    def summary(self, state: tuple[Block, ...]) -> Table:
        table = Results(self.study, self.counts, state).table([self.settings.n])
        wanted = ("estimator", "parameter", "mse", "stderr", "median", "failed", "note")
        return Table(wanted, [[row[table.columns.index(name)] for name in wanted] for row in table.rows])
