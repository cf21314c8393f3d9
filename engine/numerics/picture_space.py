"""Pictures as vectors: their principal components, and a network that generates their coefficients.

A batch of pictures is (count, side, side, channels). Stored pictures are bytes. Flattened to (count, pixels)
and scaled to [0, 1], they are called rows. There, "pixels" counts each channel of each pixel.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import eigh

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.numerics.network import Network

SIDE = 32  # A set's pictures have this many pixels along each side.
MAX_RANK = 1024  # The Gaussian model of a set keeps this many components, which for grey pictures is all.
CODE_SIZE = 128  # The networks work in this many of the leading components.
DEPTH = 2  # A generator has this many hidden layers.
WIDTH = 256  # Each of them has this many units.
LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)  # Rec. 601 weighs red, green and blue so.

_LEAST_VARIANCE = 2e-6  # Rounding to bytes leaves about this much.
_UNIT_FLOOR = 1e-4  # A component with less variance than this is scaled as if it had this much.
LEAST_UNIT = _UNIT_FLOOR**0.125  # No entry of `Space.units` is smaller.
_LEAST_REST = 1e-8  # It keeps the covariance invertible.


def as_rows(pictures: Array) -> Array:
    """Give pictures of bytes as rows of numbers from 0 to 1."""
    rows = pictures.reshape(len(pictures), math.prod(pictures.shape[1:])).astype(np.float32)
    rows /= 255
    return rows


def as_pictures(rows: Array) -> Array:
    """Give rows as (..., SIDE, SIDE, channels), clipped to [0, 1]."""
    return rows.reshape(*rows.shape[:-1], SIDE, SIDE, -1).clip(0, 1)


def is_grey(pixels: Array) -> bool:
    """Tell whether every pixel has the same value in all its channels, which are the last axis."""
    return bool((pixels == pixels[..., :1]).all())


def in_blocks(rows: Array, most: int = 1000) -> list[Array]:
    """Split rows into nearly equal blocks of at most `most`, so that few are held as real numbers at once."""
    return np.array_split(rows, len(rows) // most + 1)


def with_channels(rows: Array, channels: int) -> Array:
    """Give rows with 1 channel or 3. Colour becomes its luminance, and grey is repeated."""
    if rows.shape[-1] == SIDE * SIDE * channels:
        return rows
    if channels == 1:
        return rows.reshape(*rows.shape[:-1], SIDE * SIDE, 3) @ LUMINANCE
    return rows.repeat(3, axis=-1)


def resized(pixels: Array, height: int, width: int) -> Array:
    """Give a picture of bytes as (height, width, channels) in [0, 1]. Each pixel is the mean of its area."""
    old_height, old_width, _ = pixels.shape
    planes = pixels.transpose(2, 0, 1).astype(np.float32, order="C") / 255
    new_planes = _area_shares(old_height, height) @ planes @ _area_shares(old_width, width).T
    return new_planes.transpose(1, 2, 0)


def _area_shares(old: int, new: int) -> Array:
    """Give (new, old): the share of each new pixel that each old one covers, along one side."""
    edges = np.linspace(0, old, new + 1)[:, None]
    cells = np.arange(old)
    overlaps = np.minimum(edges[1:], cells + 1) - np.maximum(edges[:-1], cells)
    return (overlaps.clip(0) * new / old).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Space:
    """A Gaussian model of pictures, from their principal components (PCA).

    x = mean + Σ √varianceᵢ·cᵢ·basisᵢ + √rest·e, where c and e are standard normal.
    """

    mean: Array  # (pixels,)
    basis: Array  # (components, pixels), with orthonormal rows or rows of zeros
    variances: Array  # (components,), with the largest first
    rest: float  # Each pixel has this variance beyond the components.

    @classmethod
    def fitted(cls, pictures: Array) -> Self:
        """Give the model of pictures in bytes.

        Components too small to matter are left out. Rows of zeros then make up the CODE_SIZE that the
        networks need.
        """
        count = len(pictures)
        pixels = pictures[0].size
        mean = (pictures.reshape(count, -1).mean(axis=0) / 255).astype(np.float32)
        if count <= pixels:
            # The pictures' inner products have the covariance's eigenvalues, and make the smaller matrix.
            rows = as_rows(pictures) - mean.astype(float)
            values, vectors = _leading_eigenvectors(rows @ rows.T, count)
            basis = (vectors @ rows / np.sqrt(count * values[: len(vectors), None])).astype(np.float32)
            # So few pictures are explained in full, and a new one would not be. It strays about as far as
            # each of these does from the span of the others.
            unseen = count * (count - 1) / (1 / values[:-1]).sum()
        else:
            values, basis = _leading_eigenvectors(_scatter(pictures, mean), count)
            unseen = 0.0
        rank = len(basis)
        padding = max(CODE_SIZE - rank, 0)
        variances = np.pad(values[:rank], (0, padding)).astype(np.float32)
        rest = float(max(values[rank:].sum(), unseen)) / pixels + _LEAST_REST
        return cls(mean, np.pad(basis, ((0, padding), (0, 0))), variances, rest)

    @cached_property
    def units(self) -> Array:
        """Give (CODE_SIZE,): what each coefficient is divided by, before a network sees it.

        It is only the fourth root of the sd. Dividing by the sd would waste the networks on fine noise.
        """
        return np.maximum(self.variances[:CODE_SIZE], _UNIT_FLOOR) ** 0.125

    def codes(self, pictures: Array) -> Array:
        """Give (count, CODE_SIZE): the leading coefficients of pictures in bytes, divided by `units`."""
        basis = (self.basis[:CODE_SIZE] / self.units[:, None]).T
        return np.concatenate([(as_rows(block) - self.mean) @ basis for block in in_blocks(pictures)])

    @property
    def code_variances(self) -> Array:
        """Give (CODE_SIZE,): the variance of each of the `codes` over the training pictures."""
        return self.variances[:CODE_SIZE] / self.units**2

    @cached_property
    def patterns(self) -> Array:
        """Give (CODE_SIZE, pixels), with which a picture is about mean + codes·patterns."""
        return self.basis[:CODE_SIZE] * self.units[:, None]

    def generator(self, weights: Array) -> "PictureGenerator":
        """Give the generator whose network has these weights, and was trained on this space's `codes`."""
        return PictureGenerator(weights, self.mean, self.patterns)

    def with_channels(self, channels: int) -> Self:
        """Give the model of the same pictures in grey or colour. Its basis is then no longer orthonormal."""
        mean = with_channels(self.mean, channels)
        rest = self.rest
        if len(mean) < len(self.mean):  # Luminance averages the independent rests of three channels.
            rest *= float(LUMINANCE @ LUMINANCE)
        return replace(self, mean=mean, basis=with_channels(self.basis, channels), rest=rest)


def _scatter(pictures: Array, mean: Array) -> Array:
    """Give Σ (x − mean)(x − mean)ᵀ over pictures in bytes, as (pixels, pixels)."""
    scatter = np.zeros((len(mean), len(mean)))
    for block in in_blocks(pictures, 2000):
        raise_if_cancelled()
        rows = as_rows(block) - mean
        scatter += rows.T @ rows
    return scatter


def _leading_eigenvectors(products: Array, count: int) -> tuple[Array, Array]:
    """Give all the eigenvalues of products / count, largest first, and the eigenvectors that matter, as rows.

    `products` is overwritten, since a copy would take 75 MB for colour pictures.
    """
    products /= count
    values, vectors = eigh(products.T, overwrite_a=True, check_finite=False, driver="evd")
    values = values[::-1].clip(1e-12)
    rank = min(int((values > _LEAST_VARIANCE).sum()), MAX_RANK)
    return values, vectors[:, ::-1][:, :rank].T.astype(np.float32)


def generator_network(latent_size: int) -> Network:
    """Give the shape of the network that turns z into a picture's codes."""
    return Network(latent_size, DEPTH, WIDTH, CODE_SIZE, "leaky_relu")


def latent_size_of(weights: Array) -> int:
    """Give the length of z for a generator's weights. Each entry of z adds WIDTH of them."""
    return (len(weights) - generator_network(0).size) // WIDTH


@dataclass(frozen=True, eq=False)
class PictureGenerator:
    """G(z) = mean + network(z) · patterns, for z ~ N(0, I)."""

    weights: Array
    mean: Array  # (pixels,)
    patterns: Array  # (CODE_SIZE, pixels)

    @property
    def latent_size(self) -> int:
        return latent_size_of(self.weights)

    @cached_property
    def network(self) -> Network:
        return generator_network(self.latent_size)

    def __call__(self, latent: Array) -> Array:
        """Give G(z) as (count, pixels), for latent vectors that are (latent size, count)."""
        return self.mean + self.codes(latent).T @ self.patterns

    def codes(self, latent: Array) -> Array:
        """Give network(z) as (CODE_SIZE, count)."""
        return self.network(self.weights, latent)

    def with_channels(self, channels: int) -> Self:
        """Give the generator of the same pictures in grey or in colour."""
        mean = with_channels(self.mean, channels)
        return replace(self, mean=mean, patterns=with_channels(self.patterns, channels))
