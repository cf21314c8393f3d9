"""A multilayer perceptron on a flat vector of weights, with its gradients derived by hand.

Samples are columns. Each layer's input has one more row, of ones, so the last column of a layer's
matrix is its bias.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from engine.maths import Array

_LEAK = 0.2


class Activation(NamedTuple):
    """Both derivatives are functions of the output."""

    apply_in_place: Callable[[Array], object]
    slope: Callable[[Array], Array]
    bend: Callable[[Array], Array] | None  # the second derivative over the first
    gain: float  # of the first weights


ACTIVATIONS = {
    "relu": Activation(lambda h: np.maximum(h, 0, out=h), lambda a: (a > 0).astype(a.dtype), None, 2**0.5),
    "leaky_relu": Activation(
        lambda h: np.maximum(h, _LEAK * h, out=h),
        lambda a: np.maximum((a > 0).astype(a.dtype), _LEAK),
        None,
        2**0.5,
    ),
    "tanh": Activation(lambda h: np.tanh(h, out=h), lambda a: 1 - a * a, lambda a: -2 * a, 1.0),
}


class Tape(NamedTuple):
    """What a forward pass leaves for the backward one."""

    matrices: list[Array]
    inputs: list[Array]  # of each layer, with the row of ones
    output: Array


class Pullback(NamedTuple):
    """The derivatives of Σ seed·output."""

    deltas: list[Array]  # with respect to each layer's output before its activation
    slopes: list[Array]  # of each hidden layer's activation
    by_input: Array


class Network:
    def __init__(self, sizes: Sequence[int], activation: str) -> None:
        self._activation = ACTIVATIONS[activation]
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
        matrices, count = self.matrices(weights), x.shape[1]
        layer = np.empty((len(x) + 1, count), weights.dtype)
        layer[:-1], layer[-1] = x, 1
        inputs = [layer]
        for matrix in matrices[:-1]:
            layer = np.empty((len(matrix) + 1, count), weights.dtype)
            self._activation.apply_in_place(np.dot(matrix, inputs[-1], out=layer[:-1]))
            layer[-1] = 1
            inputs.append(layer)
        return Tape(matrices, inputs, np.dot(matrices[-1], layer))

    def pull_back(self, tape: Tape, seed: Array) -> Pullback:
        deltas, slopes = [seed], []
        for matrix, layer in zip(tape.matrices[:0:-1], tape.inputs[:0:-1], strict=True):
            slopes.append(self._activation.slope(layer[:-1]))
            delta = np.dot(matrix.T, deltas[-1])[:-1]
            delta *= slopes[-1]
            deltas.append(delta)
        return Pullback(deltas[::-1], slopes[::-1], np.dot(tape.matrices[0].T, deltas[-1])[:-1])

    def gradient(self, tape: Tape, deltas: Sequence[Array]) -> Array:
        """With respect to the weights, from a pull-back's deltas."""
        return np.concatenate([np.dot(d, x.T).ravel() for d, x in zip(deltas, tape.inputs, strict=True)])

    def gradient_with_slopes(self, tape: Tape, unit: Pullback, by_value: Array, by_slope: Array) -> Array:
        """The gradient of Σ by_value·f(x) + by_slope·∇f(x) for a scalar f, as a gradient penalty needs.

        unit: the pull-back of a seed of ones. by_value: (1, n). by_slope: (inputs, n).
        """
        parts, bends, tangent = [], [], by_slope
        for number, (matrix, layer) in enumerate(zip(tape.matrices, tape.inputs, strict=True)):
            weighted = layer * by_value
            weighted[:-1] += tangent
            parts.append(np.dot(unit.deltas[number], weighted.T).ravel())
            if number < len(unit.slopes):
                tangent = np.dot(matrix[:, :-1], tangent)
                if self._activation.bend:
                    curvature = self._activation.bend(tape.inputs[number + 1][:-1])
                    bends.append(unit.deltas[number] * curvature * tangent)
                tangent *= unit.slopes[number]
        gradient = np.concatenate(parts)
        if bends:  # the slopes of a curved activation depend on the weights too
            for number in range(len(bends) - 1, 0, -1):
                bends[number - 1] += (
                    np.dot(tape.matrices[number].T, bends[number])[:-1] * unit.slopes[number - 1]
                )
            gradient += self.gradient(tape, [*bends, np.zeros_like(by_value)])
        return gradient
