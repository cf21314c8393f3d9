"""A multilayer perceptron on a flat vector of weights, with its gradients derived by hand.

Samples are columns. Each layer's input has one more row, of ones, so the last column of a layer's
matrix is its bias.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from engine.core import Array

_LEAK = 0.2


class Activation(NamedTuple):
    """Both derivatives are functions of the output."""

    apply_in_place: Callable[[Array], object]
    slope: Callable[[Array], Array]
    bend: Callable[[Array], Array] | None  # the second derivative over the first
    gain: float  # of the first weights


@lru_cache(maxsize=16)
def _filled(value: float, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """numpy's maximum is five times faster against an array than against a number."""
    return np.full(shape, value, dtype)


def _step(a: Array) -> Array:
    return (a > 0).astype(a.dtype)


def _leaky_step(a: Array) -> Array:
    slope = _step(a)
    return np.maximum(slope, _filled(_LEAK, a.shape, a.dtype), out=slope)


ACTIVATIONS = {
    "relu": Activation(lambda h: np.maximum(h, _filled(0, h.shape, h.dtype), out=h), _step, None, 2**0.5),
    "leaky_relu": Activation(lambda h: np.maximum(h, _LEAK * h, out=h), _leaky_step, None, 2**0.5),
    "tanh": Activation(lambda h: np.tanh(h, out=h), lambda a: 1 - a * a, lambda a: -2 * a, 1.0),
}


class Tape(NamedTuple):
    """What a forward pass leaves for the backward one."""

    matrices: list[Array]
    inputs: list[Array]  # of each layer, with the row of ones
    hidden: Array  # all of them but the first, as one array
    output: Array


class Pullback(NamedTuple):
    """The derivatives of Σ seed·output."""

    deltas: list[Array]  # with respect to each layer's output before its activation
    slopes: Array  # of each hidden layer's activation


class Network:
    """At these sizes the time goes into calls, so all hidden layers share one width and one array."""

    def __init__(self, inputs: int, depth: int, width: int, outputs: int, activation: str) -> None:
        self._activation, self._depth, self._width = ACTIVATIONS[activation], depth, width
        sizes = inputs, *[width] * depth, outputs
        shapes = [(rows, columns + 1) for columns, rows in pairwise(sizes)]
        ends = list(accumulate((rows * columns for rows, columns in shapes), initial=0))
        self._layers = [(slice(*span), shape) for span, shape in zip(pairwise(ends), shapes, strict=True)]
        self.size = ends[-1]

    def matrices(self, weights: Array) -> list[Array]:
        return [weights[span].reshape(shape) for span, shape in self._layers]

    def first_weights(self, rng: Generator, first_bias_sd: float = 0.0) -> Array:
        """Spread first biases put the units' kinks all over the input, and not all through its origin."""
        weights = np.zeros(self.size, np.float32)
        *hidden, last = self.matrices(weights)
        for matrix in (*hidden, last):
            rows, columns = matrix[:, :-1].shape
            gain = 1.0 if matrix is last else self._activation.gain
            matrix[:, :-1] = rng.normal(0, gain / columns**0.5, (rows, columns))
        if hidden:
            hidden[0][:, -1] = rng.normal(0, first_bias_sd, len(hidden[0]))
        return weights

    def __call__(self, weights: Array, x: Array) -> Array:
        return self.forward(weights, x).output

    def forward(self, weights: Array, x: Array) -> Tape:
        matrices, count, activate = self.matrices(weights), x.shape[1], self._activation.apply_in_place
        first = np.empty((len(x) + 1, count), weights.dtype)
        hidden = np.empty((self._depth, self._width + 1, count), weights.dtype)
        first[:-1], first[-1], hidden[:, -1] = x, 1, 1
        inputs = [first]
        for number in range(self._depth):
            activate(matrices[number].dot(inputs[-1], hidden[number, :-1]))
            inputs.append(hidden[number])
        return Tape(matrices, inputs, hidden, matrices[-1].dot(inputs[-1]))

    def pull_back(self, tape: Tape, seed: Array) -> Pullback:
        deltas, slopes = [seed], self._activation.slope(tape.hidden)[:, :-1]
        for number in range(self._depth, 0, -1):
            delta = tape.matrices[number].T.dot(deltas[0])[:-1]
            delta *= slopes[number - 1]
            deltas.insert(0, delta)
        return Pullback(deltas, slopes)

    def by_input(self, tape: Tape, pullback: Pullback) -> Array:
        return tape.matrices[0].T.dot(pullback.deltas[0])[:-1]

    def gradient(self, tape: Tape, deltas: Sequence[Array]) -> Array:
        """With respect to the weights, from a pull-back's deltas."""
        return np.concatenate([d.dot(x.T) for d, x in zip(deltas, tape.inputs, strict=True)], axis=None)

    def gradient_with_slopes(self, tape: Tape, unit: Pullback, by_value: Array, by_slope: Array) -> Array:
        """The gradient of Σ by_value·f(x) + by_slope·∇f(x) for a scalar f, as a gradient penalty needs.

        unit: the pull-back of a seed of ones. by_value: (1, n). by_slope: (inputs, k), for the
        first k samples.
        """
        parts, bends, tangent, some = [], [], by_slope, np.s_[..., : by_slope.shape[1]]
        for number, (matrix, layer) in enumerate(zip(tape.matrices, tape.inputs, strict=True)):
            weighted = layer * by_value
            weighted[:-1][some] += tangent
            parts.append(unit.deltas[number].dot(weighted.T))
            if number < self._depth:
                tangent = matrix[:, :-1].dot(tangent)
                if self._activation.bend:
                    curvature = self._activation.bend(tape.inputs[number + 1][:-1][some])
                    bends.append(unit.deltas[number][some] * curvature * tangent)
                tangent *= unit.slopes[number][some]
        gradient = np.concatenate(parts, axis=None)
        if bends:  # the slopes of a curved activation depend on the weights too
            for number in range(len(bends) - 1, 0, -1):
                bends[number - 1] += (
                    tape.matrices[number].T.dot(bends[number])[:-1] * unit.slopes[number - 1][some]
                )
            shorter = tape._replace(inputs=[layer[some] for layer in tape.inputs])
            gradient += self.gradient(shorter, [*bends, np.zeros_like(by_value[some])])
        return gradient
