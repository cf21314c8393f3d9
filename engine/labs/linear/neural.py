"""The note's model-agnostic estimator: a network that is trained on pairs, and scored on others."""

import math

import numpy as np

from engine.cancel import raise_if_cancelled
from engine.labs.linear.plan import Point
from engine.labs.linear.settings import LinearSettings
from engine.labs.linear.world import pairs_from
from engine.maths import Array
from engine.maths.network import Network
from engine.maths.optimisers import Learner, adam
from engine.maths.sampling import stream
from engine.maths.sensor import Sensor

_BATCH, _TESTS, _RATE = 64, 1000, 0.01
_STREAM = 2  # with a second number, so that it meets neither H's stream nor a training set's
_TRAINING, _TEST, _STEPS = 0, 1, 2


class Trained:
    """For the sensor's first trial. Every point of a sweep uses the same random numbers."""

    def __init__(self, settings: LinearSettings, point: Point, sensor: Sensor, seed: int) -> None:
        self._settings, self._point, self._sensor, self._seed = settings, point, sensor, seed
        steps = settings.neural_steps
        self._pairs = x, y = self._draw(_TRAINING, min(point.n_t, steps * _BATCH))  # it would see no more
        self._x_mean, self._y_mean, self._x_sd, self._y_sd = x.mean(0), y.mean(0), x.std(0), y.std(0)
        inputs = ((x - self._x_mean) / self._x_sd).astype(np.float32)
        targets = ((y - self._y_mean) / self._y_sd).astype(np.float32)

        rng = stream(seed, _STREAM, _STEPS)
        self._network = network = Network(point.n_x, 2, settings.neural_width, settings.n_y, "relu")
        learner = Learner(network.first_weights(rng))
        passes = np.tile(np.arange(len(x)), (-(-steps * _BATCH // len(x)), 1))
        batches = rng.permuted(passes, axis=1).ravel()[: steps * _BATCH].reshape(steps, _BATCH)
        for step, chosen in enumerate(batches):
            raise_if_cancelled()
            tape = network.forward(learner.weights, inputs[chosen].T)
            slope = (tape.output - targets[chosen].T) * (2 / _BATCH)
            rate = _RATE * (1 + math.cos(math.pi * step / steps)) / 2
            learner = adam(
                learner, network.gradient(tape, network.pull_back(tape, slope).deltas), rate, 0.9, 0.99
            )
        self._weights = learner.weights

    def _draw(self, purpose: int, count: int) -> tuple[Array, Array]:
        size = self._settings.n_y + self._point.n_x
        white = stream(self._seed, _STREAM, purpose).standard_normal((count, size))
        return pairs_from(self._settings, self._point, self._sensor, white)

    def __call__(self, x: Array) -> Array:
        """Samples are rows."""
        inputs = ((x - self._x_mean) / self._x_sd).T
        return self._y_mean + self._y_sd * self._network(self._weights.astype(float), inputs).T

    def error(self, on_training_pairs: bool) -> float:
        x, y = self._pairs if on_training_pairs else self._draw(_TEST, _TESTS)
        return float(((self(x) - y) ** 2).sum(axis=1).mean())
