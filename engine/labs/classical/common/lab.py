"""A lab that runs many trials of a study. A step is one group of trials."""

import math
from collections.abc import Container, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from estlab.engine.core.charts import EVERY_PANEL, Panel, Tab, View
from estlab.engine.core.lab import Lab, Progress, Table
from estlab.engine.labs.classical.common.panels import ESTIMATES_TAB, error_view
from estlab.engine.labs.classical.common.settings import CommonSettings
from estlab.engine.labs.classical.common.study import Study
from estlab.engine.labs.classical.common.trials import TrialEstimates, TrialGroup
from estlab.engine.numerics.sampling import stream

_TRIAL_STREAM = 0
_SUMMARY_COLUMNS = ("estimator", "parameter", "mse", "stderr", "median", "failed", "note")

Scenario = TypeVar("Scenario", bound=Study)


class GroupLimits(NamedTuple):
    """The most that one step may do. A small step renews the curves often."""

    samples: int
    trials: int
    first_trials: int  # The first curves wait for the first step, so it has a limit of its own.


class MonteCarloLab(Lab[tuple[TrialGroup, ...], TrialGroup], Generic[Scenario]):
    """Its state keeps every estimate, since they are few beside the samples behind them."""

    settings: CommonSettings
    first = 1
    replay = "statistical"
    derived_columns = ("ratio_low", "ratio_high")
    step_cost = 300
    group_limits = GroupLimits(samples=300_000, trials=100, first_trials=4)

    def __init__(self, settings: CommonSettings, study: Scenario) -> None:
        self.settings = settings
        self.study = study
        self.parallel = not settings.code
        # The current n is measured too, even if the sweep lacks it.
        self.counts = sorted({settings.n, *self.sweep})

        samples_in_a_trial = sum(n + study.extra_samples(n) for n in self.counts)
        limits = self.group_limits
        self._group = min(max(limits.samples // samples_in_a_trial, 1), limits.trials)
        self._first_group = min(limits.first_trials, self._group)
        later_trials = max(settings.trials - self._first_group, 0)
        self.steps = 1 + math.ceil(later_trials / self._group)

        curves = tuple(f"mse_{plot.key}" for plot in study.plots())
        self.tabs = Tab("errors", "Errors", (curves,)), ESTIMATES_TAB

    @property
    def sweep(self) -> Sequence[int]:
        """Give the sample sizes of the table `mse`."""
        return self.settings.n_sweep

    def _trials_after(self, steps: int) -> int:
        """Give the number of trials that so many steps have run."""
        if steps == 0:
            return 0
        return min(self._first_group + (steps - 1) * self._group, self.settings.trials)

    def start(self) -> tuple[TrialGroup, ...]:
        return ()

    def draw(self, index: int) -> TrialGroup:
        trials = self._trials_after(index + 1) - self._trials_after(index)
        fits = self.study.estimate(stream(self.settings.seed, _TRIAL_STREAM, index), self.counts, trials)
        estimates = [[fit.theta for fit in at_n] for at_n in fits]
        converged = [[fit.converged for fit in at_n] for at_n in fits]
        # The shape is spelt out, because there may be no estimator that can run.
        shape = len(self.counts), len(self.study.estimators), trials
        return np.reshape(estimates, (*shape, len(self.study.parameters))), np.reshape(converged, shape)

    def step(self, state: tuple[TrialGroup, ...], draw: TrialGroup) -> tuple[TrialGroup, ...]:
        return *state, draw

    def progress(self, index: int) -> Progress:
        return Progress(self._trials_after(index), self.settings.trials, "trials")

    def extra_panels(self, wanted: Container[str]) -> tuple[Panel, ...]:
        """Give what this scenario shows besides its errors."""
        return ()

    def view(
        self, state: tuple[TrialGroup, ...], phase: int = 0, wanted: Container[str] = EVERY_PANEL
    ) -> View:
        trials = TrialEstimates(self.study, self.counts, state)
        return error_view(trials, self.settings, self.extra_panels(wanted), wanted)

    def tables(self, state: tuple[TrialGroup, ...]) -> Mapping[str, Table]:
        trials = TrialEstimates(self.study, self.counts, state)
        return {"mse": trials.table(self.sweep), "current": trials.table([self.settings.n])}

    def summary(self, state: tuple[TrialGroup, ...]) -> Table:
        table = TrialEstimates(self.study, self.counts, state).table([self.settings.n])
        places = [table.columns.index(name) for name in _SUMMARY_COLUMNS]
        return Table(_SUMMARY_COLUMNS, [[row[place] for place in places] for row in table.rows])
