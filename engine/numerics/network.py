"""A multilayer perceptron on a flat vector of weights, with backpropagation written for speed.

network_equations.py has the same method in its textbook form. Read that first.

Samples are columns. Each layer's input has one more row, of ones, so the last column of a layer's matrix
is its bias. At these sizes, most of the time goes into calling numpy and allocating arrays. So the code
works in place, and all hidden layers share one width and one array.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property, large_cache

LEAK = 0.2  # The leaky ReLU has this slope below zero.
_HE_GAIN = 2**0.5  # A ReLU halves the signal's power, and this restores it (He et al., 2015).
_CACHE_LINE_BYTES = 64


def _aligned(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """Return an empty array that starts on a cache line, where the processor reads and writes it fastest."""
    block = np.empty(math.prod(shape) * dtype.itemsize + _CACHE_LINE_BYTES, np.uint8)
    offset = -block.ctypes.data % _CACHE_LINE_BYTES
    return np.ndarray(shape, dtype, block, offset)


class _ForwardLayer(NamedTuple):
    """The arrays with which one hidden layer computes its units."""

    matrix: Array  # (width, inputs + 1)
    below: Array  # (inputs + 1, samples)
    units: Array  # (width, samples)


class _BackwardLayer(NamedTuple):
    """The arrays with which one hidden layer computes its delta from that of the layer above."""

    above_transposed: Array
    product: Array  # (width + 1, samples). Its last row belongs to the ones, and is not used.
    delta: Array  # It is a view of the other rows of `product`.
    slopes: Array  # (width, samples), of the activation


class _Backward(NamedTuple):
    """The arrays of a backward pass. `slopes` and `deltas` have one entry for each hidden layer."""

    all_slopes: Array  # It has the shape of `Tape.hidden`, and `slopes` are views of it.
    slopes: list[Array]
    deltas: list[Array]
    layers_downwards: list[_BackwardLayer]


class Tape:
    """The arrays of one forward pass, which the backward pass reads."""

    output: Array  # (outputs, samples). `Network.forward` sets it.

    def __init__(self, weights: Array, matrices: list[Array], count: int) -> None:
        dtype = weights.dtype
        self.weights = weights
        self.matrices = matrices

        first = np.empty((matrices[0].shape[1], count), dtype)
        first[-1] = 1
        self.hidden: Array = _aligned((len(matrices) - 1, matrices[-1].shape[1], count), dtype)
        self.hidden[:, -1] = 1

        # All of these are views of those two arrays.
        self.inputs = [first, *self.hidden]  # Each layer's input includes the row of ones.
        self.transposed_inputs = [layer.T for layer in self.inputs]
        self.x = first[:-1]
        self.units = list(self.hidden[:, :-1])
        self.ones = first[-1:]  # A product with them is a quicker sum than numpy's own.
        self.layers = list(map(_ForwardLayer, matrices, self.inputs, self.units))

        # numpy is quicker with numbers that are already arrays of the right type.
        self.zero: Array = np.array(0, dtype)
        self.leak: Array = np.array(LEAK, dtype)
        self.one: Array = np.array(1, dtype)

    @cached_property
    def spare(self) -> Array:
        """Room for an intermediate result, in the shape of one layer's units."""
        return _aligned(self.units[0].shape, self.hidden.dtype)

    @cached_property
    def zeros(self) -> Array:
        """Zeros in the shape of one layer's units. They fill `spare`, which a ReLU leaves free."""
        self.spare[...] = 0
        return self.spare

    @cached_property
    def mixed(self) -> list[Array]:
        """Room for the inputs of two hidden layers, which `gradient_with_slopes` uses in turn."""
        return list(_aligned((2, *self.hidden.shape[1:]), self.hidden.dtype))

    @cached_property
    def backward(self) -> _Backward:
        """The arrays of the backward pass, made when it first runs."""
        all_slopes, products = _aligned((2, *self.hidden.shape), self.hidden.dtype)
        slopes = list(all_slopes[:, :-1])
        deltas = list(products[:, :-1])
        above_transposed = [matrix.T for matrix in self.matrices[1:]]
        layers = list(map(_BackwardLayer, above_transposed, products, deltas, slopes))
        return _Backward(all_slopes, slopes, deltas, layers[::-1])


class Activation(NamedTuple):
    """An activation function σ. Its derivatives are written as functions of its output."""

    apply: Callable[[Array, Tape], None]  # It replaces one layer's sums by σ of them.
    fill_slopes: Callable[[Tape, Array], None]  # It writes σ′ for all the hidden layers at once.
    bend: Callable[[Array], Array] | None  # σ″/σ′, or None if σ is straight between its kinks
    gain: float  # The first weights have the sd gain/√inputs.


def _relu(units: Array, tape: Tape) -> None:
    # numpy's maximum is several times faster against an array than against a number.
    np.maximum(units, tape.zeros, out=units)


def _relu_slopes(tape: Tape, slopes: Array) -> None:
    np.copyto(slopes, tape.hidden > tape.zero)


def _leaky_relu(units: Array, tape: Tape) -> None:
    leaked = np.multiply(units, tape.leak, tape.spare)
    np.maximum(units, leaked, out=units)


def _leaky_relu_slopes(tape: Tape, slopes: Array) -> None:
    # Rounding up gives at least 1 above zero, and at most 0 elsewhere. Clipping makes these 1 and LEAK.
    np.ceil(tape.hidden, slopes)
    slopes.clip(tape.leak, tape.one, slopes)


def _tanh(units: Array, tape: Tape) -> None:
    np.tanh(units, units)


def _tanh_slopes(tape: Tape, slopes: Array) -> None:
    # tanh′ = 1 − tanh².
    np.square(tape.hidden, slopes)
    np.subtract(tape.one, slopes, slopes)


ACTIVATIONS = {
    "relu": Activation(_relu, _relu_slopes, bend=None, gain=_HE_GAIN),
    "leaky_relu": Activation(_leaky_relu, _leaky_relu_slopes, bend=None, gain=_HE_GAIN),
    "tanh": Activation(_tanh, _tanh_slopes, bend=lambda units: -2 * units, gain=1.0),
}


class Pullback(NamedTuple):
    """The derivatives of Σ seed·output, layer by layer. The tape's next pull-back overwrites them."""

    # They are taken by each layer's sums, before its activation. The last is the seed itself.
    deltas: list[Array]
    slopes: list[Array]  # Each hidden layer's activation has these slopes.


class Network:
    """The shape of a network f. Its weights are a separate vector of `size` numbers."""

    def __init__(self, inputs: int, depth: int, width: int, outputs: int, activation: str) -> None:
        self._activation = ACTIVATIONS[activation]
        self._depth = depth
        # Each matrix has a place among the weights, and a shape.
        self._layers: list[tuple[slice, tuple[int, int]]] = []
        self.size = 0
        for below, units in pairwise([inputs, *[width] * depth, outputs]):
            start = self.size
            self.size += units * (below + 1)
            self._layers.append((slice(start, self.size), (units, below + 1)))

    def matrices(self, weights: Array) -> list[Array]:
        """Return each layer's matrix, (units, inputs + 1), as a view of the weights."""
        return [weights[place].reshape(shape) for place, shape in self._layers]

    def first_weights(self, rng: Generator, first_bias_sd: float = 0.0) -> Array:
        """Return random weights to start from, in single precision.

        The biases are 0, but for those of the first hidden layer. Spreading these puts the units' kinks
        all over the input, and not all through its origin.
        """
        weights = np.zeros(self.size, np.float32)
        *hidden, last = self.matrices(weights)
        for matrix in (*hidden, last):
            units, inputs = matrix[:, :-1].shape
            gain = 1.0 if matrix is last else self._activation.gain
            matrix[:, :-1] = rng.normal(0, gain / inputs**0.5, (units, inputs))
        if hidden:
            first = hidden[0]
            first[:, -1] = rng.normal(0, first_bias_sd, len(first))
        return weights

    def __call__(self, weights: Array, x: Array) -> Array:
        """Return f(x), (outputs, samples), for x of shape (inputs, samples)."""
        return self.forward(weights, x).output

    def forward(self, weights: Array, x: Array, reuse: bool = False) -> Tape:
        """Return the tape of a forward pass over x, (inputs, samples).

        With `reuse` it is quicker, but this thread's next such pass overwrites all but the output.
        """
        if reuse:
            tape = _kept_tape(self, x.shape[1], weights.dtype, get_ident())
            tape.weights[...] = weights
        else:
            tape = Tape(weights, self.matrices(weights), x.shape[1])
        tape.x[...] = x
        activate = self._activation.apply
        for matrix, below, units in tape.layers:
            matrix.dot(below, units)  # The second argument receives the product.
            activate(units, tape)
        tape.output = tape.matrices[-1].dot(tape.inputs[-1])
        return tape

    def pull_back(self, tape: Tape, seed: Array) -> Pullback:
        """Return the deltas of backpropagation, δₖ = σ′ ⊙ (Wₖ₊₁ᵀ·δₖ₊₁).

        The seed is the last delta: the cost's derivative by the output, (outputs, samples).
        """
        all_slopes, slopes, deltas, layers_downwards = tape.backward
        self._activation.fill_slopes(tape, all_slopes)
        seed = seed.astype(all_slopes.dtype, copy=False)
        delta_above = seed
        for above_transposed, product, delta, layer_slopes in layers_downwards:
            above_transposed.dot(delta_above, product)
            delta_above = np.multiply(delta, layer_slopes, delta)
        return Pullback([*deltas, seed], slopes)

    def by_input(self, tape: Tape, pullback: Pullback) -> Array:
        """Return the gradient of Σ seed·output by x, (inputs, samples). It is W₁ᵀ·δ₁."""
        return tape.matrices[0].T.dot(pullback.deltas[0])[:-1]

    def gradient(self, tape: Tape, deltas: Sequence[Array]) -> Array:
        """Return the gradient by the weights, (size,). Each layer's part is its delta times its inputᵀ."""
        by_layer = list(map(np.ndarray.dot, deltas, tape.transposed_inputs))
        return np.concatenate(by_layer, axis=None)

    def backpropagate(self, tape: Tape, seed: Array) -> Array:
        """Return the gradient of Σ seed·output by the weights, (size,)."""
        return self.gradient(tape, self.pull_back(tape, seed).deltas)

    def gradient_with_slopes(self, tape: Tape, unit: Pullback, by_value: Array, by_slope: Array) -> Array:
        """Return the gradient by the weights of Σ by_value·f(x) + Σ by_slope·∇f(x), for a scalar f.

        A penalty on ∇f needs this. The method is double backpropagation (Drucker and Le Cun, 1992).

        unit: the pull-back of a seed of ones.
        by_value: (1, samples), the cost's derivative by f.
        by_slope: (inputs, k), its derivative by ∇f at the first k samples.
        """
        if self._activation.bend or not self._depth:
            return self._general_gradient(tape, unit, by_value, by_slope)
        return self._piecewise_linear_gradient(tape, unit, by_value, by_slope)

    def _piecewise_linear_gradient(
        self, tape: Tape, unit: Pullback, by_value: Array, by_slope: Array
    ) -> Array:
        """Return `gradient_with_slopes` for a ReLU or a leaky ReLU, with one more forward pass.

        Between its kinks f is linear. So the two sums together are f of the mixed input
        by_value·x + by_slope, with each unit's slope held as it is at x.
        """
        mixed = tape.inputs[0] * by_value
        mixed[:-1, : by_slope.shape[1]] += by_slope
        parts = []
        for layer in range(self._depth - 1):
            parts.append(unit.deltas[layer].dot(mixed.T))
            following = tape.mixed[layer % 2]
            units = tape.matrices[layer].dot(mixed, following[:-1])
            units *= unit.slopes[layer]
            following[-1] = by_value
            mixed = following

        # The last hidden layer's delta is the output's weights times its slopes. So one product serves both.
        last_hidden, output = tape.matrices[-2:]
        shared = unit.slopes[-1].dot(mixed.T)
        by_last_hidden = output.T[:-1] * shared
        by_output_weights = np.vecdot(last_hidden, shared)
        by_output_bias = by_value.dot(tape.ones[0])
        return np.concatenate([*parts, by_last_hidden, by_output_weights, by_output_bias], axis=None)

    def _general_gradient(self, tape: Tape, unit: Pullback, by_value: Array, by_slope: Array) -> Array:
        """Return `gradient_with_slopes` where the units' slopes may depend on the weights too.

        by_slope·∇f is the derivative of f along by_slope. That direction, the tangent, is carried up
        through the layers. Each curved layer adds a term in σ″, which is then carried back down.
        """
        penalised = np.s_[..., : by_slope.shape[1]]
        tangent = by_slope
        parts = []
        bends = []
        for layer, (matrix, below) in enumerate(zip(tape.matrices, tape.inputs, strict=True)):
            mixed = below * by_value
            mixed[:-1][penalised] += tangent
            parts.append(unit.deltas[layer].dot(mixed.T))
            if layer < self._depth and self._activation.bend:
                tangent = matrix[:, :-1].dot(tangent)
                curvature = self._activation.bend(tape.units[layer][penalised])
                bends.append(unit.deltas[layer][penalised] * curvature * tangent)
                tangent *= unit.slopes[layer][penalised]

        for layer in reversed(range(self._depth)):
            parts[layer] += bends[layer].dot(tape.inputs[layer][penalised].T)
            if layer > 0:
                from_above = tape.matrices[layer].T.dot(bends[layer])[:-1]
                bends[layer - 1] += from_above * unit.slopes[layer - 1][penalised]
        return np.concatenate(parts, axis=None)


@large_cache(8)
def _kept_tape(network: Network, count: int, dtype: np.dtype[Any], thread: int) -> Tape:
    """Return a tape to reuse. Each thread has its own, as the window may replay an update during a run."""
    weights = np.empty(network.size, dtype)
    return Tape(weights, network.matrices(weights), count)
