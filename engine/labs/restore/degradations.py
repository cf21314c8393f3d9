"""The ways in which a picture is degraded: y = F(x) + noise.

Pictures x and observations y are rows: (length,) for one, or (count, length) for several.
Every linear F here has orthogonal rows, so F·Fᵀ is diagonal. That keeps the LMMSE estimate cheap.
"""

from abc import ABC, abstractmethod
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.numerics.picture_space import LUMINANCE, SIDE, as_pictures, with_channels

GREY = 0.5
Size = tuple[int, int]  # The height comes first.

_REACH = 64  # A blur's kernel ends this many pixels from its middle: 4 sds of the widest true blur.
_LEAST_RESPONSE = 1e-7  # A smaller one counts as 0, since its products would be subnormal numbers.
_SHOWN_RANGE = 3  # Projections from −1.5 to 1.5 are shown from black to white.


class Misfit(NamedTuple):
    squared: Array  # (count,): how far each candidate is from explaining y, squared
    gradient: Array  # It has the candidates' shape.


class Degradation(ABC):
    @abstractmethod
    def __call__(self, x: Array) -> Array:
        """Give F(x), with no noise."""

    @abstractmethod
    def misfit(self, x: Array, y: Array) -> Misfit:
        """Give each x's squared distance from explaining y, and its gradient."""

    def naive(self, y: Array, mean: Array) -> Array:
        """Give the simplest estimate of x, which knows at most the mean picture."""
        return y

    def shown(self, y: Array) -> Array:
        """Give one observation of a set's picture as (height, width, channels), to be looked at."""
        return as_pictures(y)


class Linear(Degradation):
    """F is a matrix, though it is seldom stored as one."""

    gains: Array | float = 1.0  # the diagonal of F·Fᵀ

    @abstractmethod
    def adjoint(self, y: Array) -> Array:
        """Give Fᵀ·y."""

    def misfit(self, x: Array, y: Array) -> Misfit:
        """Give ‖F·x − y‖², and its gradient 2·Fᵀ·(F·x − y)."""
        residual = self(x) - y
        return Misfit(np.vecdot(residual, residual), 2 * self.adjoint(residual))


class Identity(Linear):
    """F(x) = x, so only the noise degrades the picture."""

    def __call__(self, x: Array) -> Array:
        return x

    def adjoint(self, y: Array) -> Array:
        return y


class Mask(Linear):
    """y holds the pixels that are not hidden."""

    def __init__(self, hidden: Array, channels: int) -> None:
        """`hidden` is (height, width) of bool."""
        self._seen = ~hidden.ravel().repeat(channels)

    def __call__(self, x: Array) -> Array:
        return x[..., self._seen]

    def _filled(self, y: Array, shade: float) -> Array:
        """Give the picture with y in its seen pixels, and `shade` in the hidden ones."""
        x = np.full((*y.shape[:-1], len(self._seen)), shade, y.dtype)
        x[..., self._seen] = y
        return x

    def adjoint(self, y: Array) -> Array:
        return self._filled(y, 0.0)

    def naive(self, y: Array, mean: Array) -> Array:
        return self._filled(y, GREY)

    def shown(self, y: Array) -> Array:
        return as_pictures(self.adjoint(y))


class _BothAxes(NamedTuple):
    """The linear map X → down·X·acrossᵀ, on each channel X of a picture."""

    down: Array  # (new height, height)
    across: Array  # (new width, width)

    def __call__(self, rows: Array) -> Array:
        batch = rows.shape[:-1]
        new_height, height = self.down.shape
        _, width = self.across.shape
        half_done = (self.down @ rows.reshape(*batch, height, -1)).reshape(*batch, new_height, width, -1)
        done = np.tensordot(half_done, self.across, ([-2], [1]))  # (..., new height, channels, new width)
        return done.swapaxes(-1, -2).reshape(*batch, -1)

    def transposed(self) -> "_BothAxes":
        return _BothAxes(self.down.T, self.across.T)


class Separable(Linear):
    """F acts on the columns and on the rows of a picture, with one small matrix for each."""

    def __init__(self, forward: _BothAxes, to_pixels: _BothAxes, channels: int) -> None:
        self._forward = forward
        self._to_pixels = to_pixels
        down_gains = np.vecdot(forward.down, forward.down)
        across_gains = np.vecdot(forward.across, forward.across)
        self.gains = np.outer(down_gains, across_gains).ravel().repeat(channels)

    def __call__(self, x: Array) -> Array:
        return self._forward(x)

    def adjoint(self, y: Array) -> Array:
        return self._forward.transposed()(y)

    def as_pixels(self, y: Array) -> Array:
        """Give the degraded picture that y stands for, at the size of x."""
        return self._to_pixels(y)

    def naive(self, y: Array, mean: Array) -> Array:
        return self.as_pixels(y)

    def shown(self, y: Array) -> Array:
        return as_pictures(self.as_pixels(y))


@lru_cache(maxsize=4)
def _cosines(side: int) -> Array:
    """Give (side, side): the orthonormal discrete cosine transform, DCT-II."""
    matrix = np.cos(np.pi * np.outer(np.arange(side), np.arange(side) + 0.5) / side)
    return (matrix / np.linalg.norm(matrix, axis=1, keepdims=True)).astype(np.float32)


def _blurred_cosines(side: int, sd: float) -> Array:
    """Give (side, side): the cosine transform, with each row scaled by the blur's frequency response."""
    lags = np.arange(-_REACH, _REACH + 1)
    kernel = np.exp(-0.5 * (lags / sd) ** 2)
    response = np.cos(np.pi * np.outer(np.arange(side), lags) / side) @ kernel / kernel.sum()
    response = np.where(np.abs(response) > _LEAST_RESPONSE, response, 0)
    return response.astype(np.float32)[:, None] * _cosines(side)


class Blur(Separable):
    """A Gaussian blur that reflects at the edges.

    The cosine transform makes it diagonal and keeps white noise white, so y holds the cosine
    coefficients of the blurred picture.
    """

    def __init__(self, sd: float, channels: int, size: Size = (SIDE, SIDE)) -> None:
        height, width = size
        forward = _BothAxes(_blurred_cosines(height, sd), _blurred_cosines(width, sd))
        self._transform = _BothAxes(_cosines(height), _cosines(width))
        super().__init__(forward, self._transform.transposed(), channels)

    def as_observed(self, blurred: Array) -> Array:
        """Give y for a picture that is blurred already."""
        return self._transform(blurred)


def _block_members(blocks: int, side: int) -> Array:
    """Give (blocks, side), with 1 where a pixel lies in a block and 0 elsewhere."""
    block_of_pixel = np.arange(side) * blocks // side
    return (block_of_pixel == np.arange(blocks)[:, None]).astype(np.float32)


class Shrink(Separable):
    """y holds the means of blocks. Where their number does not divide the side, they differ by a pixel."""

    def __init__(self, blocks: Size, channels: int, size: Size = (SIDE, SIDE)) -> None:
        down, across = map(_block_members, blocks, size)
        means = _BothAxes(down / down.sum(axis=1, keepdims=True), across / across.sum(axis=1, keepdims=True))
        super().__init__(means, _BothAxes(down.T, across.T), channels)


class Projections(Linear):
    """y holds projections on random orthonormal directions. With one seed, more of them add to the fewer."""

    def __init__(self, count: int, channels: int, rng: Generator) -> None:
        normals = rng.standard_normal((count, SIDE * SIDE * channels))
        # This is Gram-Schmidt, through the Cholesky factor of the rows' inner products.
        factor = np.linalg.cholesky(normals @ normals.T)
        self._matrix = (np.linalg.inv(factor) @ normals).astype(np.float32)

    def __call__(self, x: Array) -> Array:
        return x @ self._matrix.T

    def adjoint(self, y: Array) -> Array:
        return y @ self._matrix

    def naive(self, y: Array, mean: Array) -> Array:
        """Give the mean picture, corrected along the measured directions."""
        return mean + self.adjoint(y - self(mean))

    def shown(self, y: Array) -> Array:
        """Give a grid with a grey square for each number, and NaN where the grid is not full."""
        side = int(np.ceil(len(y) ** 0.5))
        shades = (GREY + y / _SHOWN_RANGE).clip(0, 1)
        return np.pad(shades, (0, side * side - len(y)), constant_values=np.nan).reshape(side, side, 1)


class Luminance(Linear):
    """y is the colour picture in grey."""

    gains = float(LUMINANCE @ LUMINANCE)

    def __call__(self, x: Array) -> Array:
        return with_channels(x, 1)

    def adjoint(self, y: Array) -> Array:
        return (y[..., None] * LUMINANCE).reshape(*y.shape[:-1], -1)

    def naive(self, y: Array, mean: Array) -> Array:
        return with_channels(y, 3)


class Blend(Linear):
    """y is the mean of two grey pictures, which lie one after the other in x."""

    gains = 0.5

    def __call__(self, x: Array) -> Array:
        first, second = np.split(x, 2, axis=-1)
        return (first + second) / 2

    def adjoint(self, y: Array) -> Array:
        return np.concatenate([y, y], axis=-1) / 2

    def naive(self, y: Array, mean: Array) -> Array:
        """Give y for both pictures."""
        return np.concatenate([y, y], axis=-1)


class Quantizer(Degradation):
    """The range [0, 1] is cut into equal cells, and each value becomes the middle of its cell."""

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self.cells = 2**bits
        self.half_width = 0.5 / self.cells

    def __call__(self, x: Array) -> Array:
        return (np.floor(x * self.cells).clip(0, self.cells - 1) + 0.5) / self.cells

    def cell_numbers(self, pictures: Array) -> Array:
        """Give the cell of each value, counted from 0, for pictures in bytes. It is the leading bits."""
        return pictures >> (8 - self.bits)

    def misfit(self, x: Array, y: Array) -> Misfit:
        """Give the squared distance of x from y's cells. Any x inside them explains y in full."""
        outside = x - y
        outside -= outside.clip(-self.half_width, self.half_width)
        return Misfit(np.vecdot(outside, outside), 2 * outside)
