"""One trial as rows, for the estimators that need the pairs themselves and not only their moments."""

from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.lab_common.estimators import NEURAL, Estimator, Pairs, Told
from estlab.engine.labs.linear.plan import Point, Series
from estlab.engine.labs.linear.sensor import Sensor
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.world import pairs_from
from estlab.engine.numerics.linear import TrainingSet
from estlab.engine.numerics.regressor import BATCH
from estlab.engine.numerics.sampling import stream, white_rows

# Each stream's address has two numbers, so that it meets neither H's stream nor a training set's.
_FRESH_TRAINING = (2, 0)
_FRESH_TESTS = (2, 1)
_FITTING = (2, 2)
_MATCHED_TRAINING = (3, 0)
_MATCHED_TESTS = (3, 1)

_FEWEST_MATCHED_TESTS = 400
_NETWORK_TESTS = 1000


class _Errors(NamedTuple):
    """A fitted rule's mean squared errors."""

    on_tests: float
    on_training_pairs: float


class PairsTrial:
    """The training pairs and the test pairs of one trial with one sensor.

    A user's code gets *matched* pairs. With a linear sensor, they have exactly the sample moments that the
    other rules are fitted to, and the test set has exactly the true moments. So a linear rule gets its exact
    risk, as the built-in ones do. The network gets *fresh* pairs, and no more than it has time to see.
    """

    def __init__(self, settings: LinearSettings, sensor: Sensor, seed: int) -> None:
        self._settings = settings
        self._sensor = sensor
        self._seed = seed
        self._size = sensor.n_x + sensor.n_y
        self._white_training = np.empty((0, 0))  # It is kept for the last n_t that was asked for.
        self._errors: dict[tuple[str, Point], _Errors] = {}

    def error(self, series: Series, point: Point, data: TrainingSet, told: Told) -> float:
        """Give a series' error. The estimator is fitted once for both its MSE and its training error."""
        key = (series.estimator.key, point)
        if key not in self._errors:
            self._errors[key] = self._fit_and_score(series.estimator, point, data, told)
        errors = self._errors[key]
        return errors.on_training_pairs if series.measure == "training_error" else errors.on_tests

    def training(self, estimator: Estimator, point: Point, data: TrainingSet) -> Pairs:
        """Give the pairs that an estimator learns from. `data` is what the linear rules learn from."""
        if estimator is NEURAL:
            count = min(point.n_t, self._settings.neural_steps * BATCH)
            x, y = self._fresh(_FRESH_TRAINING, point, count, point.noise_sd)
        else:
            x, y = self._matched(point, data)
        return Pairs(x, y, stream(self._seed, *_FITTING))

    def _fit_and_score(self, estimator: Estimator, point: Point, data: TrainingSet, told: Told) -> _Errors:
        """Give an estimator's errors. That on the training pairs is 0 unless the settings show it."""
        pairs = self.training(estimator, point, data)
        x, y = self._tests(estimator, point)
        tests = len(x)
        if self._settings.show_training_error:
            # A user's function fits anew each time that it is called, so one call scores both sets.
            x = np.vstack([x, pairs.x])
            y = np.vstack([y, pairs.y])
        rule = estimator.fit(pairs, told)
        squares = ((rule(x) - y) ** 2).sum(axis=1)
        return _Errors(squares[:tests].mean(), squares[tests:].sum() / len(pairs.x))

    def _matched(self, point: Point, data: TrainingSet) -> tuple[Array, Array]:
        """Give n_t rows of x and y. With a linear sensor, they have exactly the moments of `data`."""
        x_root = data.x_root[0]
        y_root = data.y_root[0]
        if len(self._white_training) != point.n_t:
            rng = stream(self._seed, *_MATCHED_TRAINING)
            if self._settings.linear:
                self._white_training = white_rows(rng, point.n_t, x_root.shape[1])
            else:
                self._white_training = rng.standard_normal((point.n_t, self._size))
        white = self._white_training
        if not self._settings.linear:
            return pairs_from(point, self._sensor, white, point.noise_sd)
        x = data.x_mean[0] + white @ x_root.T
        y = data.y_mean[0] + white[:, : data.y_rank] @ y_root.T
        return x, y

    def _tests(self, estimator: Estimator, point: Point) -> tuple[Array, Array]:
        """Give the rows of x and y that an estimator is scored on."""
        if estimator is NEURAL:
            return self._fresh(_FRESH_TESTS, point, _NETWORK_TESTS, point.noise_sd_in_use)
        return pairs_from(point, self._sensor, self._white_tests, point.noise_sd_in_use)

    @cached_property
    def _white_tests(self) -> Array:
        # An exact covariance needs more rows than entries.
        count = max(_FEWEST_MATCHED_TESTS, 2 * self._size)
        return white_rows(stream(self._seed, *_MATCHED_TESTS), count, self._size)

    def _fresh(
        self, address: tuple[int, int], point: Point, count: int, noise_sd: float
    ) -> tuple[Array, Array]:
        """Give independent rows of x and y, from the stream at this address."""
        white = stream(self._seed, *address).standard_normal((count, self._size))
        return pairs_from(point, self._sensor, white, noise_sd)
