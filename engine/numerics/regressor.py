"""A network that is fitted to pairs by least squares. Samples are rows."""

import math

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.numerics.network import Network
from estlab.engine.numerics.optimisers import Learner, adam
from estlab.engine.numerics.scale import Scale

BATCH = 64  # Each step learns from this many pairs.
_HIDDEN_LAYERS = 2
_FIRST_RATE = 0.01  # Adam's step size, which then falls to 0 along a cosine
_ADAM_BETAS = (0.9, 0.99)


class Regressor:
    """A ReLU network that guesses y from x. It works in standard units, so the data's units do not matter."""

    def __init__(self, x: Array, y: Array, width: int, steps: int, rng: Generator) -> None:
        """Fit it by Adam on the mean squared error. x is (pairs, inputs), and y is (pairs, outputs)."""
        self._x_scale = Scale(x)
        self._y_scale = Scale(y)
        inputs = self._x_scale(x).astype(np.float32)
        targets = self._y_scale(y).astype(np.float32)

        network = Network(x.shape[1], _HIDDEN_LAYERS, width, y.shape[1], "relu")
        learner = Learner(network.first_weights(rng))
        for step, batch in enumerate(_batches(rng, len(x), steps)):
            raise_if_cancelled()
            tape = network.forward(learner.weights, inputs[batch].T, reuse=True)
            cost_slope = (tape.output - targets[batch].T) * (2 / BATCH)
            rate = _FIRST_RATE * (1 + math.cos(math.pi * step / steps)) / 2
            learner = adam(learner, network.backpropagate(tape, cost_slope), rate, *_ADAM_BETAS)
        self._network = network
        self._weights = learner.weights

    def __call__(self, x: Array) -> Array:
        """Give the guesses as (rows, outputs), for x as (rows, inputs)."""
        outputs = self._network(self._weights.astype(float), self._x_scale(x).T)
        return self._y_scale.undo(outputs.T)


def _batches(rng: Generator, pairs: int, steps: int) -> Array:
    """Give the rows of each step, as (steps, BATCH). Each pass over the pairs has a new order."""
    passes = math.ceil(steps * BATCH / pairs)
    order = rng.permuted(np.tile(np.arange(pairs), (passes, 1)), axis=1).ravel()
    return order[: steps * BATCH].reshape(steps, BATCH)
