"""A multilayer perceptron on a flat vector of weights, with its gradients derived by hand.

Samples are columns. Each layer's input has one more row, of ones, so the last column of a layer's
matrix is its bias.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache

_LEAK = 0.2
_CACHE_LINE = 64  # bytes


class Activation(NamedTuple):
    """Both derivatives are functions of the output."""

    apply: Callable[[Array, "Tape"], object]  # to one layer's units, in place
    fill_slopes: Callable[["Tape", Array], object]  # for all the hidden layers at once
    bend: Callable[[Array], Array] | None  # the second derivative over the first
    gain: float  # of the first weights


def _leak(units: Array, tape: "Tape") -> None:
    np.maximum(units, np.multiply(units, tape.leak, tape.spare), out=units)


def _leaky_slopes(tape: "Tape", slopes: Array) -> None:
    """Rounding up gives at least 1 above zero, and at most 0 elsewhere."""
    np.ceil(tape.hidden, slopes).clip(tape.leak, tape.one, slopes)


ACTIVATIONS = {
    # numpy's maximum is several times faster against an array than against a number.
    "relu": Activation(
        lambda units, tape: np.maximum(units, tape.zeros, out=units),
        lambda tape, slopes: np.copyto(slopes, tape.hidden > tape.zero),
        None,
        2**0.5,
    ),
    "leaky_relu": Activation(_leak, _leaky_slopes, None, 2**0.5),
    "tanh": Activation(
        lambda units, _: np.tanh(units, units),
        lambda tape, slopes: np.subtract(tape.one, np.square(tape.hidden, slopes), slopes),
        lambda units: -2 * units,
        1.0,
    ),
}


def _aligned(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """Make an empty array that starts on a cache line, where the processor reads and writes it fastest."""
    block = np.empty(math.prod(shape) * dtype.itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, block, -block.ctypes.data % _CACHE_LINE)


class Tape:
    """The arrays of one forward pass, which the backward pass reads."""

    hidden: Array
    output: Array
    zero: Array  # numpy is quicker with numbers that are arrays of the right type.
    leak: Array
    one: Array

    def __init__(self, weights: Array, matrices: list[Array], count: int) -> None:
        self.weights, self.matrices, dtype = weights, matrices, weights.dtype
        first = np.empty((matrices[0].shape[1], count), dtype)
        self.hidden = _aligned((len(matrices) - 1, matrices[-1].shape[1], count), dtype)
        first[-1], self.hidden[:, -1] = 1, 1
        self.inputs = [first, *self.hidden]  # of each layer, with the row of ones
        self.x, self.units = first[:-1], list(self.hidden[:, :-1])
        self.layers = list(zip(matrices, self.inputs, self.units, strict=False))
        self.rows = [layer.T for layer in self.inputs]
        self.ones = first[-1:]  # A product with them is a quicker sum than numpy's own.
        self.zero, self.leak, self.one = (np.array(number, dtype) for number in (0, _LEAK, 1))

    @cached_property
    def spare(self) -> Array:
        return _aligned(self.units[0].shape, self.hidden.dtype)

    @cached_property
    def zeros(self) -> Array:
        self.spare[...] = 0
        return self.spare

    @cached_property
    def mixed(self) -> list[Array]:
        return list(_aligned((2, *self.hidden.shape[1:]), self.hidden.dtype))

    @cached_property
    def backward(self) -> "_Backward":
        slopes, deltas = _aligned((2, *self.hidden.shape), self.hidden.dtype)
        by_layer, unit_deltas = list(slopes[:, :-1]), list(deltas[:, :-1])
        layers = zip((matrix.T for matrix in self.matrices[1:]), deltas, unit_deltas, by_layer, strict=True)
        return _Backward(slopes, by_layer, unit_deltas, list(layers)[::-1])


class _Backward(NamedTuple):
    """The arrays of a backward pass, and their views, made once for each tape."""

    all_slopes: Array
    slopes: list[Array]
    deltas: list[Array]
    layers: list[tuple[Array, Array, Array, Array]]


class Pullback(NamedTuple):
    """The derivatives of Σ seed·output. They last until the tape's next pull-back."""

    deltas: list[Array]  # with respect to each layer's output before its activation
    slopes: list[Array]  # of each hidden layer's activation


class Network:
    """At these sizes the time goes into calls, so all hidden layers share one width and one array."""

    def __init__(self, inputs: int, depth: int, width: int, outputs: int, activation: str) -> None:
        self._activation, self._depth = ACTIVATIONS[activation], depth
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

    def forward(self, weights: Array, x: Array, reuse: bool = False) -> Tape:
        """With `reuse` it is quicker, but this thread's next such pass overwrites all but the output."""
        if reuse:
            tape = _kept_tape(self, x.shape[1], weights.dtype, get_ident())
            tape.weights[...] = weights
        else:
            tape = Tape(weights, self.matrices(weights), x.shape[1])
        tape.x[...] = x
        activate = self._activation.apply
        for matrix, layer, units in tape.layers:
            activate(matrix.dot(layer, units), tape)
        tape.output = tape.matrices[-1].dot(tape.inputs[-1])
        return tape

    def pull_back(self, tape: Tape, seed: Array) -> Pullback:
        all_slopes, slopes, deltas, layers = tape.backward
        self._activation.fill_slopes(tape, all_slopes)
        above = seed = seed.astype(all_slopes.dtype, copy=False)
        for transposed, with_bias, delta, slope in layers:
            transposed.dot(above, with_bias)
            above = np.multiply(delta, slope, delta)
        return Pullback([*deltas, seed], slopes)

    def by_input(self, tape: Tape, pullback: Pullback) -> Array:
        return tape.matrices[0].T.dot(pullback.deltas[0])[:-1]

    def gradient(self, tape: Tape, deltas: Sequence[Array]) -> Array:
        """Give the gradient by the weights, from a pull-back's deltas."""
        return np.concatenate(list(map(np.ndarray.dot, deltas, tape.rows)), axis=None)

    def backpropagate(self, tape: Tape, seed: Array) -> Array:
        """Give the gradient of Σ seed·output by the weights."""
        return self.gradient(tape, self.pull_back(tape, seed).deltas)

    def gradient_with_slopes(self, tape: Tape, unit: Pullback, by_value: Array, by_slope: Array) -> Array:
        """The gradient of Σ by_value·f(x) + by_slope·∇f(x) for a scalar f, as a gradient penalty needs.

        unit: the pull-back of a seed of ones. by_value: (1, n). by_slope: (inputs, k), for the
        first k samples.
        """
        if self._activation.bend or not self._depth:
            return self._curved_gradient(tape, unit, by_value, by_slope)
        # Between its kinks f is linear, so both sums are f of one mixed input, with the slopes held fixed.
        parts, mixed = [], tape.inputs[0] * by_value
        mixed[:-1, : by_slope.shape[1]] += by_slope
        for number in range(self._depth - 1):
            parts.append(unit.deltas[number].dot(mixed.T))
            following = tape.mixed[number % 2]
            units = tape.matrices[number].dot(mixed, following[:-1])
            units *= unit.slopes[number]
            following[-1], mixed = by_value, following
        # The last two layers share one product.
        shared, (inner, last) = unit.slopes[-1].dot(mixed.T), tape.matrices[-2:]
        parts += last.T[:-1] * shared, np.vecdot(inner, shared), by_value.dot(tape.inputs[0][-1])
        return np.concatenate(parts, axis=None)

    def _curved_gradient(self, tape: Tape, unit: Pullback, by_value: Array, by_slope: Array) -> Array:
        """The slopes of a curved activation depend on the weights too."""
        parts, bends, tangent, some = [], [], by_slope, np.s_[..., : by_slope.shape[1]]
        for number, (matrix, layer) in enumerate(zip(tape.matrices, tape.inputs, strict=True)):
            weighted = layer * by_value
            weighted[:-1][some] += tangent
            parts.append(unit.deltas[number].dot(weighted.T))
            if number < self._depth and self._activation.bend:
                tangent = matrix[:, :-1].dot(tangent)
                curvature = self._activation.bend(tape.units[number][some])
                bends.append(unit.deltas[number][some] * curvature * tangent)
                tangent *= unit.slopes[number][some]
        for number in reversed(range(self._depth)):
            parts[number] += bends[number].dot(tape.inputs[number][some].T)
            if number:
                through = tape.matrices[number].T.dot(bends[number])[:-1]
                bends[number - 1] += through * unit.slopes[number - 1][some]
        return np.concatenate(parts, axis=None)


@large_cache(8)
def _kept_tape(network: Network, count: int, dtype: np.dtype[Any], thread: int) -> Tape:
    """Each thread has its own, since the window may replay an update while the run goes on."""
    weights = np.empty(network.size, dtype)
    return Tape(weights, network.matrices(weights), count)
