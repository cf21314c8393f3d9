"""One block of trials: draw training sets, fit every estimator, and score it by its exact risk."""

from functools import lru_cache
from itertools import groupby
from operator import attrgetter

import numpy as np

from estlab.engine.core import Array
from estlab.engine.labs.linear.estimators import Knowledge
from estlab.engine.labs.linear.pairs import PairsTrial
from estlab.engine.labs.linear.plan import Batch, Point, Series
from estlab.engine.labs.linear.sensor import endless_training_set
from estlab.engine.labs.linear.sweeps import MISMATCHES
from estlab.engine.labs.linear.world import knowledge_at, sensor_of
from estlab.engine.numerics.least_squares import squared_norm
from estlab.engine.numerics.linear import Rule, TrainingSet, mse


def run_trials(batch: Batch, seed: int, trials: int) -> Array:
    """Give the errors as (points, series, trials). All points and estimators share their random draws."""
    errors: dict[tuple[int, Point], Array] = {}
    table = np.empty((len(batch.points), len(batch.series), trials))
    places = np.ndindex(table.shape[:2])  # The loops below keep the order of the points.
    for _, group in groupby(batch.points, attrgetter("of_sensor")):
        same_sensor = list(group)
        settings = same_sensor[0].applied(batch.settings)
        sensor = sensor_of(settings, settings.n_x, seed, trials)
        trial = PairsTrial(settings, sensor, seed)
        by_count = {count: list(points) for count, points in groupby(same_sensor, attrgetter("n_t"))}
        for draw in sensor.draws(seed, trials, list(by_count)):
            training_set = lru_cache(1)(draw.training_set)
            for point in by_count[draw.count]:
                told = knowledge_at(settings, point, sensor)
                data = training_set(point.strength, point.noise_mean, point.noise_sd)
                rules: dict[str, Rule] = {}
                for column, series in enumerate(batch.series):
                    key = column, _what_matters(series, point)
                    if key not in errors and series.estimator.needs_pairs:
                        errors[key] = np.array([trial.error(series, point, data, told)])
                    elif key not in errors:
                        errors[key] = _score(series, told, data, rules)
                    table[next(places)] = errors[key]
    if not np.isfinite(table).all():
        raise FloatingPointError("An estimator's error is not a finite number.")
    return table


def _what_matters(series: Series, point: Point) -> Point:
    """The point, with the settings blanked that cannot change this series, so it is computed once."""
    blank = {} if series.estimator.misinformed else dict.fromkeys(MISMATCHES, 0)
    if not series.estimator.learns or series.measure == "asymptote":
        blank["n_t"] = 0
    return point.changed(blank)


def _score(series: Series, told: Knowledge, data: TrainingSet, rules: dict[str, Rule]) -> Array:
    estimator = series.estimator
    if series.measure == "asymptote":
        return mse(estimator.fit(endless_training_set(told.truth, told.prior), told), told.truth)
    if estimator.key not in rules:
        rules[estimator.key] = estimator.fit(data, told)
    if series.measure != "training_error":
        return mse(rules[estimator.key], told.truth)
    # A rule that passes through every pair has no error, whatever rounding leaves.
    error = mse(rules[estimator.key], data)
    can_interpolate = data.count <= data.x_root.shape[-2] + 1
    return np.where(can_interpolate & (error < 1e-14 * squared_norm(data.y_root)), 0.0, error)
