"""What a run measures: its points, its series and its blocks of trials.

A *point* is one choice of the settings that can be swept. A *series* is one error of one estimator.
Each trial measures every series at every point, and a step of the run is a *block* of trials.
"""

import math
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from estlab.engine.lab_common.estimators import NEURAL, Estimator, own_estimators
from estlab.engine.labs.linear.estimators import ESTIMATORS, HIGH_SNR_RULES, ORACLE
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.sweeps import NOTE_SIZE, SWEEPS

ORACLE_COLUMN = 0  # The oracle is the first series even when it is not shown, because ratios need it.

_FIRST_BLOCK = 5  # It is small, so that curves appear at once.
_NOTE_BLOCK = 40  # At the note's sizes, a block has this many trials.
_LARGEST_BLOCK = 256
# A rough model of a trial's cost keeps the time for a block about the same at any size.
_COST_POWER = 2.3  # The cost grows as this power of N_x + N_y.
_PAIRS_PER_COST = 4000  # A nonlinear sensor draws every pair. This many cost as much as the rest of a trial.
# A run with no given number of trials stops after this many at the latest.
_MOST_AUTOMATIC = 10_000
_MOST_WITH_NETWORK = 60

Measure = Literal["mse", "training_error", "asymptote", "high_snr", "claimed"]


class Point(NamedTuple):
    """The settings that a sweep can vary. Sorted, points that share costly work come together."""

    # These make the sensor and its prior, which cost the most.
    n_x: int
    n_y: int
    signal_variance: float
    correlation_length: float
    signal_mean: float
    blur_width: float
    bits: int
    noise_correlation: float
    # This needs new training draws.
    n_t: int
    # These only mix the same draws anew.
    strength: float
    snr_db: float
    noise_mean: float
    # These leave the training set as it is.
    snr_shift_db: float
    mismatch: float
    mean_mismatch: float
    noise_mismatch_db: float
    shrinkage: float

    @classmethod
    def of(cls, settings: LinearSettings) -> "Point":
        """Give the point at which the settings stand, with nothing swept."""
        return cls(*(getattr(settings, key) for key in cls._fields))

    def changed(self, changes: Mapping[str, Any]) -> "Point":
        return self._replace(**changes)

    @property
    def noise_sd(self) -> float:
        """σ in the training pairs, since the SNR is 1/σ²."""
        return 10 ** (-self.snr_db / 20)

    @property
    def noise_ratio(self) -> float:
        """σ where the rules are used, over σ in the training pairs."""
        return 10 ** (-self.snr_shift_db / 20)

    @property
    def noise_sd_in_use(self) -> float:
        return self.noise_sd * self.noise_ratio

    @property
    def sensor_values(self) -> tuple[float, ...]:
        """The values that make the sensor and its prior: all those before n_t."""
        return self[: self._fields.index("n_t")]

    def applied(self, settings: LinearSettings) -> LinearSettings:
        """Give the settings with this point's values in place of their own."""
        return settings.model_copy(update=self._asdict())


@dataclass(frozen=True)
class Series:
    """One curve: an estimator, and which of its errors is measured."""

    estimator: Estimator
    measure: Measure


@dataclass(frozen=True)
class Sweep:
    """The points along one setting, with all the others held."""

    key: str  # This setting varies.
    values: tuple[float, ...]  # They are in rising order.
    rows: list[int]  # Each value's point stands at this index of `Plan.points`.
    is_asked: bool = True  # Otherwise it is only the map's slice through the current setting.


class Workload:
    """Series to measure at sorted points, all on the same draws. The curves are one, and the map another.

    In arrays of results, a row is a point and a column is a series.
    """

    settings: LinearSettings
    points: list[Point]
    series: list[Series]

    def block_size(self) -> int:
        """Give the trials in a full block. It depends on the settings alone, so results do too."""
        if any(series.estimator.needs_pairs for series in self.series):
            return 1
        # The size and the cost are 1 at the note's sizes.
        size = max(point.n_x + point.n_y for point in self.points) / (2 * NOTE_SIZE)
        cost = size**_COST_POWER
        if not self.settings.linear:
            cost += size * max(point.n_t for point in self.points) / _PAIRS_PER_COST
        return max(1, min(round(_NOTE_BLOCK / cost), _LARGEST_BLOCK))


class Claims(Workload):
    """The error that each linear rule claims, at the points of the curves. The oracle is first here too."""

    def __init__(self, curves: Workload) -> None:
        self.settings = curves.settings
        self.points = curves.points
        estimators = [series.estimator for series in curves.series if series.measure == "mse"]
        self.series = [Series(estimator, "claimed") for estimator in estimators if not estimator.needs_pairs]


class Plan(Workload):
    """The workload of the error curves, and how many trials each step runs."""

    def __init__(self, settings: LinearSettings) -> None:
        self.settings = settings
        self.series = _series(settings)

        here = Point.of(settings)
        values_of = _swept_values(settings)
        points_of = {key: [here.changed({key: value}) for value in values_of[key]] for key in values_of}
        self.points = sorted({here}.union(*points_of.values()))
        self.current = self.points.index(here)  # This row measures the settings themselves.
        self.sweeps = []
        for key, values in values_of.items():
            rows = [self.points.index(point) for point in points_of[key]]
            self.sweeps.append(Sweep(key, values, rows, is_asked=bool(settings.swept(key))))

        self.claims = Claims(self)

        self.most_trials = _most_trials(settings)
        self._full_block = self.block_size()
        self._warm_up = _warm_up(self._full_block)
        short_steps = sum(done < self.most_trials for done in self._warm_up[:-1])
        full_steps = math.ceil((self.most_trials - self._full_block) / self._full_block)
        self.steps = short_steps + max(0, full_steps)

    def trials_after(self, steps: int) -> int:
        """Give the trials that are done after this many steps."""
        if steps < len(self._warm_up):
            return min(self._warm_up[steps], self.most_trials)
        full_steps = steps - len(self._warm_up) + 1
        return min((1 + full_steps) * self._full_block, self.most_trials)

    def steps_for(self, trials: float) -> int:
        """Give the fewest steps that do this many trials, or all the steps if none do."""
        return bisect_left(range(self.steps), trials, key=self.trials_after)

    def sweep_of(self, key: str) -> Sweep | None:
        """Give the sweep of a setting, if the run has one."""
        return next((sweep for sweep in self.sweeps if sweep.key == key), None)

    @property
    def plotted(self) -> list[Sweep]:
        """The sweeps that were asked for. With none at all, the current setting is still shown."""
        asked = [sweep for sweep in self.sweeps if sweep.is_asked]
        return asked or self.sweeps or [Sweep("snr_db", (self.settings.snr_db,), [self.current])]

    @property
    def claims_sweep(self) -> Sweep:
        """The sweep along which the claims are drawn: that of n_t if it is plotted, and else the first."""
        return next((sweep for sweep in self.plotted if sweep.key == "n_t"), self.plotted[0])


def _swept_values(settings: LinearSettings) -> dict[str, tuple[float, ...]]:
    """Give the values of each setting that is swept. The map's x axis always is, to be drawn beside it."""
    values_of = {key: settings.swept(key) for key in SWEEPS}
    if settings.has_map:
        x_key, _ = settings.map
        values_of[x_key] = values_of[x_key] or settings.map_values(x_key)
    return {key: values for key, values in values_of.items() if values}


def _series(settings: LinearSettings) -> list[Series]:
    """List each estimator's MSE, the oracle's first, and then the overlays that need trials."""
    chosen = [ESTIMATORS[key] for key in settings.estimators if key != ORACLE.key]
    chosen += own_estimators(settings.code)
    learners = [estimator for estimator in chosen if estimator.learns]
    series = [Series(estimator, "mse") for estimator in (ORACLE, *chosen)]
    if settings.show_training_error:
        series += [Series(estimator, "training_error") for estimator in learners]
    if settings.show_asymptotes:
        series += [Series(estimator, "asymptote") for estimator in learners if not estimator.needs_pairs]
    if settings.show_high_snr:
        series += [Series(rule, "high_snr") for rule in HIGH_SNR_RULES]
    return series


def _most_trials(settings: LinearSettings) -> int:
    if settings.trials:
        return settings.trials
    return _MOST_WITH_NETWORK if NEURAL.key in settings.estimators else _MOST_AUTOMATIC


def _warm_up(full_block: int) -> list[int]:
    """List the trials done after 0, 1, 2, ... steps. They double until they make one full block."""
    done = [0]
    while done[-1] < full_block:
        doubled = max(_FIRST_BLOCK, 2 * done[-1])
        done.append(min(doubled, full_block))
    return done
