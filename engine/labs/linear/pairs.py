"""One trial as rows, for the estimators that need the pairs themselves and not only their moments."""

from functools import cached_property

import numpy as np

from estlab.engine.core import Array
from estlab.engine.lab_common.estimators import NEURAL, Estimator, Pairs, Told
from estlab.engine.labs.linear.plan import Point, Series
from estlab.engine.labs.linear.sensor import Sensor
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.world import pairs_from
from estlab.engine.numerics.linear import TrainingSet
from estlab.engine.numerics.regressor import BATCH
from estlab.engine.numerics.sampling import stream, white_rows

# Each stream has a second number, so that it meets neither H's stream nor a training set's.
_FRESH, _MATCHED = 2, 3
_TRAINING, _TEST, _FITTING = 0, 1, 2
_FEWEST_TESTS, _FRESH_TESTS = 400, 1000


class PairsTrial:
    """With a linear sensor, the pairs have exactly the sample moments that the other rules are fitted to.

    The test set has exactly the true moments, so a linear rule gets its exact risk, as the others do.
    The network has fresh pairs instead, and no more of them than it has time to see.
    """

    def __init__(self, settings: LinearSettings, sensor: Sensor, seed: int) -> None:
        self._settings, self._sensor, self._seed = settings, sensor, seed
        self._size = sum(sensor.matrix.shape[-2:])
        self._white = np.empty((0, 0))
        self._misses: dict[tuple[str, Point], dict[str, float]] = {}

    def error(self, series: Series, point: Point, data: TrainingSet, told: Told) -> float:
        """Fit the estimator once, for both its MSE and its training error."""
        estimator = series.estimator
        if (estimator.key, point) not in self._misses:
            pairs, (x, y) = self.training(estimator, point, data), self._tests(estimator, point)
            count = len(x)
            if self._settings.show_training_error:
                x, y = np.vstack([x, pairs.x]), np.vstack([y, pairs.y])
            squares = ((estimator.fit(pairs, told)(x) - y) ** 2).sum(axis=1)
            self._misses[estimator.key, point] = {
                "mse": squares[:count].mean(),
                "training_error": squares[count:].sum() / len(pairs.x),
            }
        return self._misses[estimator.key, point][series.measure]

    def training(self, estimator: Estimator, point: Point, data: TrainingSet) -> Pairs:
        s, rng = self._settings, stream(self._seed, _FRESH, _FITTING)
        if estimator is NEURAL:
            return Pairs(*self._fresh(_TRAINING, point, min(point.n_t, s.neural_steps * BATCH)), rng)
        x_root, y_root = data.x_root[0], data.y_root[0]
        if len(self._white) != point.n_t:
            draws = stream(self._seed, _MATCHED, _TRAINING)
            if s.linear:
                self._white = white_rows(draws, point.n_t, x_root.shape[1])
            else:
                self._white = draws.standard_normal((point.n_t, self._size))
        if not s.linear:
            return Pairs(*pairs_from(s, point, self._sensor, self._white), rng)
        y = data.y_mean[0] + self._white[:, : y_root.shape[1]] @ y_root.T
        return Pairs(data.x_mean[0] + self._white @ x_root.T, y, rng)

    def _tests(self, estimator: Estimator, point: Point) -> tuple[Array, Array]:
        if estimator is NEURAL:
            return self._fresh(_TEST, point, _FRESH_TESTS)
        return pairs_from(self._settings, point, self._sensor, self._white_tests)

    @cached_property
    def _white_tests(self) -> Array:
        return white_rows(stream(self._seed, _MATCHED, _TEST), max(_FEWEST_TESTS, 2 * self._size), self._size)

    def _fresh(self, purpose: int, point: Point, count: int) -> tuple[Array, Array]:
        white = stream(self._seed, _FRESH, purpose).standard_normal((count, self._size))
        return pairs_from(self._settings, point, self._sensor, white)
