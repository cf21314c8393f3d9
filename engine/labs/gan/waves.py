"""A discriminator that is also given sines and cosines of x, with which it can see fine detail."""

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.numerics.network import Network, Pullback, Tape

_WAVES = 16
_FREQUENCIES = np.geomspace(2, 60, _WAVES)  # in radians for each unit of x
_HEIGHT = 0.2
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)  # Turning by it keeps the directions of similar waves far apart.


class WaveNetwork(Network):
    """Its inputs are x, h·sin(Fx) and h·cos(Fx). Slopes go in and come out by x alone."""

    def __init__(self, dimensions: int, depth: int, width: int, activation: str) -> None:
        super().__init__(dimensions + 2 * _WAVES, depth, width, 1, activation)
        self._plain = Network(dimensions, depth, width, 1, activation)
        angles = _GOLDEN_ANGLE * np.arange(_WAVES)
        directions = np.column_stack([np.cos(angles), np.sin(angles)]) if dimensions == 2 else 1
        self.frequencies = (_FREQUENCIES[:, None] * directions).astype(np.float32)
        self._parts = slice(dimensions), slice(dimensions, -_WAVES), slice(-_WAVES, None)
        self.wave_weights = self.matrices(np.arange(self.size))[0][:, dimensions:-1].ravel()  # their places

    def first_weights(self, rng: Generator, first_bias_sd: float = 0.0) -> Array:
        """Start as the same function as a network without waves."""
        plain = self._plain.first_weights(rng, first_bias_sd)
        weights = np.zeros(self.size, plain.dtype)
        weights[np.delete(np.arange(self.size), self.wave_weights)] = plain
        return weights

    def forward(self, weights: Array, x: Array, reuse: bool = False) -> Tape:
        angles = self.frequencies.dot(x)
        inputs = np.concatenate([x, np.sin(angles), np.cos(angles)])
        inputs[len(x) :] *= _HEIGHT
        return super().forward(weights, inputs, reuse)

    def by_input(self, tape: Tape, pullback: Pullback) -> Array:
        (x, sin, cos), slopes = self._parts, super().by_input(tape, pullback)
        return slopes[x] + self.frequencies.T.dot(slopes[sin] * tape.x[cos] - slopes[cos] * tape.x[sin])

    def gradient_with_slopes(self, tape: Tape, unit: Pullback, by_value: Array, by_slope: Array) -> Array:
        (_, sin, cos), inputs = self._parts, tape.x[:, : by_slope.shape[1]]
        turn = self.frequencies.dot(by_slope)
        by_inputs = np.concatenate([by_slope, turn * inputs[cos], -turn * inputs[sin]])
        return super().gradient_with_slopes(tape, unit, by_value, by_inputs)
