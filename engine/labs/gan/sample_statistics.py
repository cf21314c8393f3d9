"""Distances, modes and densities from samples, which are columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.labs.gan.mixtures import Mixture

_ANGLES = np.pi * (np.arange(16) + 0.5) / 16
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]).astype(np.float32)


def sorted_slices(samples: Array) -> Array:
    return np.sort(samples if len(samples) == 1 else _DIRECTIONS @ samples, axis=1)


def sliced_distance(slices: Array, others: Array) -> float:
    """The Wasserstein-1 distance of two samples of equal size; in the plane, its mean over 16 directions."""
    return float(np.abs(slices - others).mean())


class Modes(NamedTuple):
    covered: int  # modes that hold a fifth of their fair share as good samples
    good: float  # the share of samples within 3 sd of a centre


def count_modes(samples: Array, mixture: Mixture) -> Modes:
    modes, covered = good_modes(samples, mixture)
    return Modes(len(covered), float((modes >= 0).mean()))


def mode_spread(samples: Array, mixture: Mixture) -> float:
    """The median over the covered modes of their sd along the narrowest axis, over the true sd.

    Each mode's good samples are measured about their own mean, so a thin blob beside the centre is still
    thin. The result is NaN if no mode can be measured.
    """
    modes, covered = good_modes(samples, mixture)
    blobs = (samples.compress(modes == mode, axis=1).astype(float) for mode in covered)
    # As few points as there are dimensions always lie flat, whatever their law.
    centred = [blob - blob.mean(axis=1, keepdims=True) for blob in blobs if blob.shape[1] > len(blob)]
    if not centred:
        return np.nan
    variances = np.linalg.eigvalsh([blob @ blob.T / (blob.shape[1] - 1) for blob in centred])
    return float(np.median(np.sqrt(variances[:, 0].clip(0))) / mixture.sd)


def good_modes(samples: Array, mixture: Mixture) -> tuple[Array, Array]:
    """The mode of each sample, or -1 if it is not a good one, and the modes that are covered."""
    centres = mixture.centres.astype(samples.dtype)
    nearest = (samples.T @ centres - (centres**2).sum(axis=0) / 2).argmax(axis=1)
    good = ((samples - centres[:, nearest]) ** 2).sum(axis=0) / mixture.sd**2 < 9
    covered = np.flatnonzero(np.bincount(nearest[good]) >= len(good) / centres.shape[1] / 5)
    return np.where(good, nearest, -1), covered


def smoothed_density(samples: Array, axes: Sequence[Array], blur: float) -> Array:
    """Give a Gaussian kernel estimate on the grid of one or two axes. Axis i is coordinate i."""
    kernels = []
    for axis, values in zip(axes, samples, strict=True):
        apart = np.subtract.outer(
            (axis / blur).astype(np.float32), (values / blur).clip(-1e9, 1e9).astype(np.float32)
        )
        apart *= apart
        apart *= -0.5
        kernels.append(np.exp(np.maximum(apart, -30, out=apart), out=apart))  # subnormal numbers are slow
    total = kernels[0].sum(axis=1) if len(axes) == 1 else kernels[0] @ kernels[1].T
    return total.astype(float) / (samples.shape[1] * (blur * np.sqrt(2 * np.pi)) ** len(axes))


def pushed_density(values: Array, masses: Array, edges: Array) -> Array:
    """Give the density of G(z) in each cell, for scalar z, by a change of variables.

    values: G on a fine grid of z. masses: the probability between each pair of neighbours.
    """
    low, high = np.minimum(values[:-1], values[1:]), np.maximum(values[:-1], values[1:])
    below = ((edges[:, None] - low) / np.maximum(high - low, 1e-12)).clip(0, 1) @ masses
    return np.diff(below).clip(0) / np.diff(edges)
