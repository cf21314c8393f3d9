"""Pictures as vectors: their principal components, and a network that generates their coefficients.

A batch of pictures is (count, side, side, channels) with values in [0, 1], or the same flattened to rows.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import eigh

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.numerics.network import Network

SIDE = 32
MAX_RANK = 1024  # components in the Gaussian model of a set: all of them, for grey pictures
CODE_SIZE = 128  # the leading components, in which the networks work
DEPTH, WIDTH = 2, 256
LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)  # Rec. 601

_LEAST_VARIANCE = 2e-6  # about what rounding to bytes leaves


def as_rows(pictures: Array) -> Array:
    """Turn pictures of bytes into rows of numbers from 0 to 1."""
    rows = pictures.reshape(len(pictures), math.prod(pictures.shape[1:])).astype(np.float32)
    rows /= 255
    return rows


def as_pictures(rows: Array) -> Array:
    return rows.reshape(*rows.shape[:-1], SIDE, SIDE, -1).clip(0, 1)


def with_channels(rows: Array, channels: int) -> Array:
    """Colour becomes its luminance, and grey is repeated."""
    if rows.shape[-1] == SIDE * SIDE * channels:
        return rows
    return (
        rows.reshape(*rows.shape[:-1], SIDE * SIDE, 3) @ LUMINANCE
        if channels == 1
        else rows.repeat(3, axis=-1)
    )


def resized(pixels: Array, height: int, width: int) -> Array:
    """Turn a picture in bytes into one in [0, 1], of which each pixel is the mean of its area."""

    def shares(old: int, new: int) -> Array:
        edges, cells = np.linspace(0, old, new + 1)[:, None], np.arange(old)
        overlaps = np.minimum(edges[1:], cells + 1) - np.maximum(edges[:-1], cells)
        return (overlaps.clip(0) * new / old).astype(np.float32)

    planes = pixels.transpose(2, 0, 1).astype(np.float32, order="C") / 255
    return (shares(len(pixels), height) @ planes @ shares(pixels.shape[1], width).T).transpose(1, 2, 0)


@dataclass(frozen=True, eq=False)
class Space:
    """A Gaussian model: x = mean + Σ √varianceᵢ·cᵢ·basisᵢ + √rest·e, with c and e standard normal."""

    mean: Array  # (pixels,)
    basis: Array  # (components, pixels), with orthonormal rows or rows of zeros
    variances: Array
    rest: float

    @classmethod
    def fitted(cls, pictures: Array) -> Self:
        """Fit it to bytes. Components too small to matter are left out, but never the networks' own."""
        count, pixels = len(pictures), pictures[0].size
        mean = (pictures.reshape(count, -1).mean(axis=0) / 255).astype(np.float32)
        if few := count <= pixels:  # then the pictures' inner products make the smaller matrix
            rows = as_rows(pictures) - mean.astype(float)
            products = rows @ rows.T
        else:
            products = np.zeros((pixels, pixels))
            for block in np.array_split(pictures, count // 2000 + 1):
                raise_if_cancelled()
                rows = as_rows(block) - mean
                products += rows.T @ rows
        products /= count
        values, vectors = eigh(products.T, overwrite_a=True, check_finite=False, driver="evd")
        values, vectors = values[::-1].clip(1e-12), vectors[:, ::-1]
        rank = min(int((values > _LEAST_VARIANCE).sum()), MAX_RANK)
        directions = vectors[:, :rank].T.astype(np.float32)
        basis = (
            (directions @ rows / np.sqrt(count * values[:rank, None])).astype(np.float32)
            if few
            else directions
        )
        # Few pictures are explained in full. The next will stray as each does from the span of the others.
        unseen = count * (count - 1) / (1 / values[:-1]).sum() if few else 0.0
        padding = max(CODE_SIZE - rank, 0)
        variances = np.pad(values[:rank], (0, padding)).astype(np.float32)
        rest = float(max(values[rank:].sum(), unseen)) / pixels + 1e-8
        return cls(mean, np.pad(basis, ((0, padding), (0, 0))), variances, rest)

    @cached_property
    def units(self) -> Array:
        """What each coefficient is divided by. Full whitening would waste the networks on fine noise."""
        return np.maximum(self.variances[:CODE_SIZE], 1e-4) ** 0.125

    def codes(self, pictures: Array) -> Array:
        """(count, CODE_SIZE), from bytes."""
        basis = (self.basis[:CODE_SIZE] / self.units[:, None]).T
        blocks = np.array_split(pictures, len(pictures) // 1000 + 1)
        return np.concatenate([(as_rows(block) - self.mean) @ basis for block in blocks])

    def generator(self, weights: Array) -> "PictureGenerator":
        return PictureGenerator(weights, self.mean, self.basis[:CODE_SIZE] * self.units[:, None])

    def with_channels(self, channels: int) -> Self:
        mean, basis = with_channels(self.mean, channels), with_channels(self.basis, channels)
        narrower = float(LUMINANCE @ LUMINANCE) if len(mean) < len(self.mean) else 1.0
        return replace(self, mean=mean, basis=basis, rest=self.rest * narrower)


def generator_network(latent_size: int) -> Network:
    return Network(latent_size, DEPTH, WIDTH, CODE_SIZE, "leaky_relu")


def latent_size_of(weights: Array) -> int:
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
        """Turn latent vectors, as (latent size, count), into pictures, as (count, pixels)."""
        return self.mean + self.network(self.weights, latent).T @ self.patterns

    def with_channels(self, channels: int) -> Self:
        mean, patterns = with_channels(self.mean, channels), with_channels(self.patterns, channels)
        return replace(self, mean=mean, patterns=patterns)
