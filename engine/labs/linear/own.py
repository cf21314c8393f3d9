"""A student's estimator in one trial: raw pairs to learn from, and a test set that it is scored on."""

import numpy as np

from engine.core import Array
from engine.core.own_code import RUNNER
from engine.labs.linear.plan import Point
from engine.labs.linear.sensor import Sensor
from engine.labs.linear.settings import LinearSettings
from engine.labs.linear.world import pairs_from
from engine.numerics.linear import TrainingSet
from engine.numerics.sampling import stream, white_rows

_STREAM = 3  # with a second number, so that it meets neither H's stream nor a training set's
_TRAINING, _TEST = 0, 1
_FEWEST_TESTS = 400


class OwnTrial:
    """With a linear sensor, the pairs have exactly the sample moments that the other rules are fitted to.

    The test set has exactly the true moments, so a linear rule gets its exact risk, as the others do.
    """

    def __init__(self, settings: LinearSettings, sensor: Sensor, seed: int) -> None:
        self._settings, self._sensor, self._seed = settings, sensor, seed
        size = sum(sensor.matrix.shape[-2:])
        self._tests = white_rows(stream(seed, _STREAM, _TEST), max(_FEWEST_TESTS, 2 * size), size)
        self._training = np.empty((0, 0))

    def errors(self, point: Point, data: TrainingSet) -> dict[str, float]:
        """By the measures of `plan.Series`."""
        s, prior = self._settings, self._sensor.prior
        (x, y), (x_new, y_new) = self._pairs(point, data), pairs_from(s, point, self._sensor, self._tests)
        told = {
            "signal_mean": prior.mean,
            "signal_covariance": prior.root @ prior.root.T,
            "noise_variance": point.noise_sd**2,
        }
        asked = np.vstack([x_new, x]) if s.show_training_error else x_new
        estimates = RUNNER.estimate(s.code, x, y, told, asked, self._seed)
        errors = {"mse": float(((estimates[: len(y_new)] - y_new) ** 2).sum(axis=1).mean())}
        if s.show_training_error:
            errors["training_error"] = float(((estimates[len(y_new) :] - y) ** 2).sum(axis=1).mean())
        return errors

    def _pairs(self, point: Point, data: TrainingSet) -> tuple[Array, Array]:
        s, x_root, y_root = self._settings, data.x_root[0], data.y_root[0]
        if len(self._training) != point.n_t:
            rng = stream(self._seed, _STREAM, _TRAINING)
            self._training = (
                white_rows(rng, point.n_t, x_root.shape[1])
                if s.linear
                else rng.standard_normal((point.n_t, point.n_x + s.n_y))
            )
        if not s.linear:
            return pairs_from(s, point, self._sensor, self._training)
        white = self._training
        return data.x_mean[0] + white @ x_root.T, data.y_mean[0] + white[:, : y_root.shape[1]] @ y_root.T
