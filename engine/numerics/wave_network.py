"""A discriminator that is also given sines and cosines of x, with which it can see fine detail.

Such inputs are called Fourier features (Tancik et al., 2020).
"""

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.numerics.network import Network, Pullback, Tape

_WAVES = 16
_RADIANS_PER_UNIT = np.geomspace(2, 60, _WAVES)
_HEIGHT = 0.2  # Every wave has this amplitude h.
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)  # Turning by it keeps the directions of similar waves far apart.


def fanned(frequencies: Array, dimensions: int) -> Array:
    """Return (waves, dimensions) vectors of these lengths, on a line or in all directions of the plane."""
    angles = _GOLDEN_ANGLE * np.arange(len(frequencies))
    directions = np.column_stack([np.cos(angles), np.sin(angles)]) if dimensions == 2 else 1
    return (frequencies[:, None] * directions).astype(np.float32)


class WaveNetwork(Network):
    """A scalar network of the inputs x, h·sin(F·x) and h·cos(F·x). Its callers see only x."""

    def __init__(self, dimensions: int, depth: int, width: int, activation: str) -> None:
        super().__init__(dimensions + 2 * _WAVES, depth, width, 1, activation)
        self._without_waves = Network(dimensions, depth, width, 1, activation)
        self.frequencies = fanned(_RADIANS_PER_UNIT, dimensions)  # F, (waves, dimensions)

        # These are the rows of the three kinds of input.
        self._x = slice(dimensions)
        self._sines = slice(dimensions, -_WAVES)
        self._cosines = slice(-_WAVES, None)

        first_layer_places = self.matrices(np.arange(self.size))[0]
        # These places in the vector of weights belong to the waves.
        self.wave_weights = first_layer_places[:, dimensions:-1].ravel()

    def first_weights(self, rng: Generator, first_bias_sd: float = 0.0) -> Array:
        """Return the first weights of a network without waves, with zeros for the waves."""
        plain = self._without_waves.first_weights(rng, first_bias_sd)
        weights = np.zeros(self.size, plain.dtype)
        weights[np.delete(np.arange(self.size), self.wave_weights)] = plain
        return weights

    def forward(self, weights: Array, x: Array, reuse: bool = False) -> Tape:
        """Return the tape of a forward pass over x and its waves."""
        angles = self.frequencies.dot(x)
        inputs = np.concatenate([x, np.sin(angles), np.cos(angles)])
        inputs[len(x) :] *= _HEIGHT
        return super().forward(weights, inputs, reuse)

    def by_input(self, tape: Tape, pullback: Pullback) -> Array:
        """Return the gradient by x, through the waves too, with sin′ = cos and cos′ = −sin."""
        by_inputs = super().by_input(tape, pullback)
        by_angles = (
            by_inputs[self._sines] * tape.x[self._cosines] - by_inputs[self._cosines] * tape.x[self._sines]
        )
        return by_inputs[self._x] + self.frequencies.T.dot(by_angles)

    def gradient_with_slopes(self, tape: Tape, unit: Pullback, by_value: Array, by_slope: Array) -> Array:
        """Return the network's own result, once the direction `by_slope` in x is carried to the waves."""
        inputs = tape.x[:, : by_slope.shape[1]]
        turn = self.frequencies.dot(by_slope)
        along_inputs = np.concatenate([by_slope, turn * inputs[self._cosines], -turn * inputs[self._sines]])
        return super().gradient_with_slopes(tape, unit, by_value, along_inputs)
