"""One block of trials: draw training sets, fit every estimator, and score it by its exact risk."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from operator import attrgetter

import numpy as np

from estlab.engine.core import Array
from estlab.engine.labs.linear.estimators import Knowledge
from estlab.engine.labs.linear.pairs import PairsTrial
from estlab.engine.labs.linear.plan import Point, Series, Workload
from estlab.engine.labs.linear.sensor import Sensor, endless_training_set
from estlab.engine.labs.linear.sweeps import MISMATCHES
from estlab.engine.labs.linear.world import knowledge_at, sensor_of, training_truth
from estlab.engine.numerics.least_squares import squared_norm
from estlab.engine.numerics.linear import Rule, TrainingSet, error_variance, mse

_ROUNDING = 1e-14  # A training error below this share of y's variance is rounding error.
_LARGE_BLOCK = 1_000_000  # So many numbers take 8 MB. The arrays of a block of trials are smaller.


def run_trials(workload: Workload, seed: int, trials: int, also: Sequence[Series] = ()) -> Array:
    """Give the errors as (points, series, trials). All points and estimators share their random draws.

    also: more series to measure with the same fits. Their columns come last.
    """
    _keep_freed_memory()
    all_series = [*workload.series, *also]
    errors = np.empty((len(workload.points), len(all_series), trials))
    known: dict[tuple[int, Point], Array] = {}
    for row, scorer in enumerate(_scorers(workload, seed, trials)):
        for column, series in enumerate(all_series):
            # Points that differ only in what this series ignores have the same error, so it is computed once.
            key = (column, _what_matters(series, scorer.point))
            if key not in known:
                known[key] = scorer.error(series)
            errors[row, column] = known[key]
    if not np.isfinite(errors).all():
        raise FloatingPointError("An estimator's error is not a finite number.")
    return errors


def _keep_freed_memory() -> None:
    """Make Linux's allocator reuse the memory of the trials' arrays, which saves about a tenth of the time.

    Until it has freed one larger block, it hands such memory back to the system after each use. See
    M_MMAP_THRESHOLD in `man mallopt`.
    """
    np.empty(_LARGE_BLOCK)


class _Scorer:
    """Fits the estimators at one point, each at most once, and gives their errors."""

    def __init__(
        self, point: Point, sensor: Sensor, told: Knowledge, data: TrainingSet, pairs: PairsTrial
    ) -> None:
        self.point = point
        self._sensor = sensor
        self._told = told
        self._data = data
        self._pairs = pairs
        self._rules: dict[str, Rule] = {}
        self._risks: dict[str, Array] = {}

    def error(self, series: Series) -> Array:
        """Give a series' error in each trial, (trials,), or (1,) if it is the same in all."""
        estimator = series.estimator
        told = self._told
        if estimator.needs_pairs:
            return np.array([self._pairs.error(series, self.point, self._data, told)])
        if series.measure == "asymptote":
            endless = endless_training_set(training_truth(self.point, self._sensor), told.prior)
            return mse(estimator.fit(endless, told), told.truth)
        if estimator.key not in self._rules:
            self._rules[estimator.key] = estimator.fit(self._data, told)
        rule = self._rules[estimator.key]
        if series.measure == "training_error":
            return _without_rounding(mse(rule, self._data), self._data)
        if series.measure == "claimed" and rule.belief is not told.truth:
            return _claimed_error(rule, self._data)
        # The oracle believes the truth, so its claim is this same error.
        if estimator.key not in self._risks:
            self._risks[estimator.key] = mse(rule, told.truth)
        return self._risks[estimator.key]


def _scorers(workload: Workload, seed: int, trials: int) -> Iterator[_Scorer]:
    """Yield a scorer for each point, in their order. Neighbours share a sensor and draws if they can."""
    for _, group in groupby(workload.points, attrgetter("sensor_values")):
        same_sensor = list(group)
        settings = same_sensor[0].applied(workload.settings)
        sensor = sensor_of(settings, seed, trials)
        pairs = PairsTrial(settings, sensor, seed)
        by_count = {count: list(points) for count, points in groupby(same_sensor, attrgetter("n_t"))}
        for draw in sensor.draws(seed, trials, list(by_count)):
            # Neighbours that differ only in what an estimator is told have the same training set.
            training_set = lru_cache(1)(draw.training_set)
            for point in by_count[draw.count]:
                told = knowledge_at(settings, point, sensor)
                data = training_set(point.strength, point.noise_mean, point.noise_sd)
                yield _Scorer(point, sensor, told, data, pairs)


def _what_matters(series: Series, point: Point) -> Point:
    """Give the point with 0 for the settings that cannot change this series."""
    ignored: list[str] = []
    if not series.estimator.misinformed:
        ignored += MISMATCHES
    if not series.estimator.learns or series.measure == "asymptote":
        ignored.append("n_t")
    return point.changed(dict.fromkeys(ignored, 0))


def _claimed_error(rule: Rule, data: TrainingSet) -> Array:
    """Give the MSE that a rule expects in each trial: its MSE under the moments that it takes for the truth.

    For a generative rule that is the trace of its posterior covariance, and for least squares Eq. (5).
    """
    assert rule.belief is not None
    variance = error_variance(rule, rule.belief)  # Under those moments, the rule has no bias.
    return _without_rounding(variance, data) if rule.belief is data else variance


def _without_rounding(training_error: Array, data: TrainingSet) -> Array:
    """Give each trial's training error, with 0 for a rule that passes through every pair."""
    n_x = data.x_root.shape[-2]
    if data.count > n_x + 1:  # No line passes through so many pairs.
        return training_error
    is_rounding = training_error < _ROUNDING * squared_norm(data.y_root)
    return np.where(is_rounding, 0.0, training_error)
