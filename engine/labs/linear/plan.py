"""What a run measures: its points, its series and its blocks of trials."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from estlab.engine.lab_common.estimators import NEURAL, Estimator, own_estimators
from estlab.engine.labs.linear.estimators import ESTIMATORS, HIGH_SNR_RULES, ORACLE
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.sweeps import SWEEPS

_FIRST_BLOCK = 5  # small, so that curves appear at once
_MOST_AUTOMATIC, _MOST_WITH_NETWORK = 10_000, 60

Measure = Literal["mse", "training_error", "asymptote", "high_snr"]


class Point(NamedTuple):
    """The settings that a sweep can vary. Sorted, points that share costly work come together."""

    n_x: int
    n_y: int
    signal_variance: float
    correlation_length: float
    signal_mean: float
    blur_width: float
    bits: int
    noise_correlation: float
    n_t: int
    strength: float
    snr_db: float
    noise_mean: float
    mismatch: float
    mean_mismatch: float
    noise_mismatch_db: float
    shrinkage: float

    @classmethod
    def of(cls, settings: LinearSettings) -> "Point":
        return cls(*(getattr(settings, key) for key in cls._fields))

    def changed(self, changes: Mapping[str, Any]) -> "Point":
        return self._replace(**changes)

    @property
    def noise_sd(self) -> float:
        return 10 ** (-self.snr_db / 20)

    @property
    def of_sensor(self) -> tuple[float, ...]:
        """Give the values that make the sensor and its prior."""
        return self[: self._fields.index("n_t")]

    def applied(self, settings: LinearSettings) -> LinearSettings:
        return settings.model_copy(update=self._asdict())


@dataclass(frozen=True)
class Series:
    estimator: Estimator
    measure: Measure


@dataclass(frozen=True)
class Sweep:
    key: str  # the setting that varies
    values: tuple[float, ...]
    rows: list[int]  # into Plan.points
    is_asked: bool = True  # Otherwise it is only the map's slice through the current setting.


class Batch:
    """Series to measure at sorted points, all on the same draws."""

    settings: LinearSettings
    points: list[Point]
    series: list[Series]

    def block_size(self) -> int:
        """40 trials at the note's sizes. It depends on the settings alone, so results do too."""
        if any(series.estimator.needs_pairs for series in self.series):
            return 1
        size = max(point.n_x + point.n_y for point in self.points) / 60
        cost = size**2.3
        if not self.settings.linear:
            cost += size * max(point.n_t for point in self.points) / 4000
        return max(1, min(round(40 / cost), 256))


class Plan(Batch):
    def __init__(self, settings: LinearSettings) -> None:
        self.settings, here = settings, Point.of(settings)
        lists = {key: settings.swept(key) for key in SWEEPS}
        if settings.has_map and not lists[settings.map[0]]:
            lists[settings.map[0]] = settings.map_values(settings.map[0])
        swept = {key: [here.changed({key: v}) for v in values] for key, values in lists.items()}
        self.points = sorted({here}.union(*swept.values()))
        self.current = self.points.index(here)
        self.sweeps = [
            Sweep(key, values, [self.points.index(point) for point in swept[key]], bool(settings.swept(key)))
            for key, values in lists.items()
            if values
        ]
        self.series = _series(settings)

        automatic = _MOST_WITH_NETWORK if NEURAL.key in settings.estimators else _MOST_AUTOMATIC
        self.most_trials, self._block = settings.trials or automatic, self.block_size()
        self._warm_up = [0]
        while self._warm_up[-1] < self._block:
            self._warm_up.append(min(max(_FIRST_BLOCK, 2 * self._warm_up[-1]), self._block))
        short_steps = sum(done < self.most_trials for done in self._warm_up[:-1])
        self.steps = short_steps + max(0, -(-(self.most_trials - self._block) // self._block))

    def trials_after(self, steps: int) -> int:
        """Blocks double until they reach their full size."""
        beyond = steps - len(self._warm_up) + 1
        return min(self._warm_up[steps] if beyond <= 0 else (1 + beyond) * self._block, self.most_trials)

    def steps_for(self, trials: float) -> int:
        return bisect_left(range(self.steps), trials, key=self.trials_after)

    @property
    def plotted(self) -> list[Sweep]:
        """List the sweeps that were asked for. With none at all, the current setting is still shown."""
        asked = [sweep for sweep in self.sweeps if sweep.is_asked]
        return asked or self.sweeps or [Sweep("snr_db", (self.settings.snr_db,), [self.current])]


def _series(settings: LinearSettings) -> list[Series]:
    """The oracle comes first even when it is not shown, because ratios need it."""
    chosen = [ESTIMATORS[key] for key in settings.estimators if key != ORACLE.key]
    chosen += own_estimators(settings.code)
    series = [Series(estimator, "mse") for estimator in (ORACLE, *chosen)]
    learners = [estimator for estimator in chosen if estimator.learns]
    if settings.show_training_error:
        series += [Series(estimator, "training_error") for estimator in learners]
    if settings.show_asymptotes:
        series += [Series(estimator, "asymptote") for estimator in learners if not estimator.needs_pairs]
    if settings.show_high_snr:
        series += [Series(rule, "high_snr") for rule in HIGH_SNR_RULES]
    return series
