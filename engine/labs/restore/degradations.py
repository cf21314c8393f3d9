"""The ways in which a picture is degraded: y = F(x) + noise. Pictures and observations are rows.

Every linear F here has orthogonal rows, which keeps the LMMSE estimate cheap.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.numerics.picture_space import LUMINANCE, SIDE, as_pictures, with_channels

GREY = 0.5
Size = tuple[int, int]  # height and width

_REACH = 64  # of a blur, in pixels


class Degradation(ABC):
    @abstractmethod
    def __call__(self, x: Array) -> Array: ...

    @abstractmethod
    def misfit(self, x: Array, y: Array) -> tuple[Array, Array]:
        """How far each x is from explaining y, squared, and the gradient of that by x."""

    def naive(self, y: Array, mean: Array) -> Array:
        """Undo F with no knowledge of pictures, or only of their mean."""
        return y

    def shown(self, y: Array) -> Array:
        """One observation as a picture."""
        return as_pictures(y)


class Linear(Degradation):
    """As it stands, the identity."""

    gains: Array | float = 1.0  # the diagonal of F Fᵀ

    def __call__(self, x: Array) -> Array:
        return x

    def adjoint(self, y: Array) -> Array:
        return y

    def misfit(self, x: Array, y: Array) -> tuple[Array, Array]:
        residual = self(x) - y
        return np.vecdot(residual, residual), 2 * self.adjoint(residual)


class Mask(Linear):
    def __init__(self, hidden: Array, channels: int) -> None:
        """hidden: (height, width) of bool."""
        self._seen = ~hidden.ravel().repeat(channels)

    def __call__(self, x: Array) -> Array:
        return x[..., self._seen]

    def adjoint(self, y: Array, fill: float = 0.0) -> Array:
        x = np.full((*y.shape[:-1], len(self._seen)), fill, y.dtype)
        x[..., self._seen] = y
        return x

    def naive(self, y: Array, mean: Array) -> Array:
        return self.adjoint(y, GREY)

    def shown(self, y: Array) -> Array:
        return as_pictures(self.adjoint(y))


def _along_both_axes(down: Array, across: Array, rows: Array) -> Array:
    """Give down·X·acrossᵀ for each channel X of each picture."""
    lead = rows.shape[:-1]
    half = (down @ rows.reshape(*lead, down.shape[1], -1)).reshape(*lead, len(down), across.shape[1], -1)
    return np.tensordot(half, across, ([-2], [1])).swapaxes(-1, -2).reshape(*lead, -1)


class _Separable(Linear):
    """F is a matrix for the columns and one for the rows. Two more turn y back into a picture."""

    def __init__(self, matrices: Sequence[Array], inverses: Sequence[Array], channels: int) -> None:
        (self._down, self._across), self._inverses = matrices, inverses
        self.gains = np.outer(*(np.vecdot(matrix, matrix) for matrix in matrices)).ravel().repeat(channels)

    def __call__(self, x: Array) -> Array:
        return _along_both_axes(self._down, self._across, x)

    def adjoint(self, y: Array) -> Array:
        return _along_both_axes(self._down.T, self._across.T, y)

    def naive(self, y: Array, mean: Array) -> Array:
        return _along_both_axes(self._inverses[0], self._inverses[1], y)

    def shown(self, y: Array) -> Array:
        return as_pictures(self.naive(y, y))


@lru_cache(maxsize=4)
def _cosines(side: int) -> Array:
    """Give the orthonormal DCT-II."""
    matrix = np.cos(np.pi * np.outer(np.arange(side), np.arange(side) + 0.5) / side)
    return (matrix / np.linalg.norm(matrix, axis=1, keepdims=True)).astype(np.float32)


class Blur(_Separable):
    """A Gaussian blur that reflects at the edges.

    The cosine transform makes it diagonal and keeps white noise white, so y holds the cosine
    coefficients of the blurred picture.
    """

    def __init__(self, sd: float, channels: int, size: Size = (SIDE, SIDE)) -> None:
        lags, matrices = np.arange(-_REACH, _REACH + 1), []
        kernel = np.exp(-0.5 * (lags / sd) ** 2)
        for side in size:
            response = np.cos(np.pi * np.outer(np.arange(side), lags) / side) @ kernel / kernel.sum()
            response = np.where(np.abs(response) > 1e-7, response, 0)  # no subnormal products
            matrices.append(response.astype(np.float32)[:, None] * _cosines(side))
        super().__init__(matrices, [_cosines(side).T for side in size], channels)

    def as_observed(self, blurred: Array) -> Array:
        """Give y for a picture that is blurred already."""
        return _along_both_axes(self._inverses[0].T, self._inverses[1].T, blurred)


class Shrink(_Separable):
    """The means of blocks. Where their number does not divide the side, they differ by a pixel."""

    def __init__(self, blocks: Size, channels: int, size: Size = (SIDE, SIDE)) -> None:
        members = [
            (np.arange(side) * count // side == np.arange(count)[:, None]).astype(np.float32)
            for count, side in zip(blocks, size, strict=True)
        ]
        super().__init__(
            [m / m.sum(axis=1, keepdims=True) for m in members], [m.T for m in members], channels
        )


class Projections(Linear):
    """On random orthonormal directions. With one seed, more projections add to the fewer."""

    def __init__(self, count: int, channels: int, rng: Generator) -> None:
        normals = rng.standard_normal((count, SIDE * SIDE * channels))
        self._matrix = (np.linalg.inv(np.linalg.cholesky(normals @ normals.T)) @ normals).astype(np.float32)

    def __call__(self, x: Array) -> Array:
        return x @ self._matrix.T

    def adjoint(self, y: Array) -> Array:
        return y @ self._matrix

    def naive(self, y: Array, mean: Array) -> Array:
        return mean + self.adjoint(y - self(mean))

    def shown(self, y: Array) -> Array:
        """A grey square for each number, and NaN where the last row is not full."""
        side = int(np.ceil(len(y) ** 0.5))
        shades = (GREY + y / 3).clip(0, 1)
        return np.pad(shades, (0, side * side - len(y)), constant_values=np.nan).reshape(side, side, 1)


class Luminance(Linear):
    gains = float(LUMINANCE @ LUMINANCE)

    def __call__(self, x: Array) -> Array:
        return with_channels(x, 1)

    def adjoint(self, y: Array) -> Array:
        return (y[..., None] * LUMINANCE).reshape(*y.shape[:-1], -1)

    def naive(self, y: Array, mean: Array) -> Array:
        return with_channels(y, 3)


class Blend(Linear):
    """The mean of two grey pictures, which lie one after the other in x."""

    gains = 0.5

    def __call__(self, x: Array) -> Array:
        return (x[..., : SIDE * SIDE] + x[..., SIDE * SIDE :]) / 2

    def adjoint(self, y: Array) -> Array:
        return np.concatenate([y, y], axis=-1) / 2

    def naive(self, y: Array, mean: Array) -> Array:
        return 2 * self.adjoint(y)


class Quantizer(Degradation):
    """Each value becomes the middle of its cell. Any x in the same cells explains y in full."""

    def __init__(self, bits: int) -> None:
        self.cells = 2**bits

    def __call__(self, x: Array) -> Array:
        return (np.floor(x * self.cells).clip(0, self.cells - 1) + 0.5) / self.cells

    def misfit(self, x: Array, y: Array) -> tuple[Array, Array]:
        outside = x - y
        outside -= outside.clip(-0.5 / self.cells, 0.5 / self.cells)
        return np.vecdot(outside, outside), 2 * outside
