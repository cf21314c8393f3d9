"""A network that is fitted to pairs by least squares. Samples are rows."""

import math

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.numerics.network import Network
from estlab.engine.numerics.optimisers import Learner, adam
from estlab.engine.numerics.scale import Scale

BATCH = 64
_RATE = 0.01


class Regressor:
    def __init__(self, x: Array, y: Array, width: int, steps: int, rng: Generator) -> None:
        self._x_scale, self._y_scale = Scale(x), Scale(y)
        inputs, targets = self._x_scale(x).astype(np.float32), self._y_scale(y).astype(np.float32)

        self._network = network = Network(x.shape[1], 2, width, y.shape[1], "relu")
        learner = Learner(network.first_weights(rng))
        passes = np.tile(np.arange(len(x)), (-(-steps * BATCH // len(x)), 1))
        batches = rng.permuted(passes, axis=1).ravel()[: steps * BATCH].reshape(steps, BATCH)
        for step, chosen in enumerate(batches):
            raise_if_cancelled()
            tape = network.forward(learner.weights, inputs[chosen].T, reuse=True)
            slope = (tape.output - targets[chosen].T) * (2 / BATCH)
            rate = _RATE * (1 + math.cos(math.pi * step / steps)) / 2
            learner = adam(learner, network.backpropagate(tape, slope), rate, 0.9, 0.99)
        self._weights = learner.weights

    def __call__(self, x: Array) -> Array:
        return self._y_scale.undo(self._network(self._weights.astype(float), self._x_scale(x).T).T)
