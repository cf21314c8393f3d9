"""The moments of φ(v) for a Gaussian vector v, split into a straight line and what is left."""

from dataclasses import dataclass

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.numerics.least_squares import diagonal
from estlab.engine.numerics.sampling import safe_root
from estlab.engine.numerics.shapes import Shape

# A fine even grid copes with jumps and kinks, where Gauss-Hermite rules do not.
_POINTS, _REACH = 2048, 9.0
_GRID = (np.arange(_POINTS) + 0.5) * 2 * _REACH / _POINTS - _REACH
_ROOT_WEIGHTS = np.exp(-(_GRID**2) / 4) * (2 * _REACH / _POINTS / np.sqrt(2 * np.pi)) ** 0.5
_MIN_ORDER, _MAX_ORDER = 16, 512


@dataclass(frozen=True)
class Expansion:
    """φ(v) = mean + slope·(v − E v) + r, where r has mean 0 and is uncorrelated with v."""

    mean: Array  # (trials, N)
    slope: Array  # (trials, N)
    remainder_root: Array  # (trials, N, N): a root of Cov(r)


def expand(shape: Shape, mean: Array, root: Array) -> Expansion:
    """For v ~ N(mean, root·rootᵀ) with mean (trials, N) and root (trials, N, k).

    The slope is Stein's lemma, and Cov(r) is Mehler's series in the correlations of v.
    """
    sd = np.sqrt((root**2).sum(axis=-1))
    inverse_sd = np.divide(1, sd, out=np.zeros_like(sd), where=sd > 0)
    directions = root * inverse_sd[..., None]
    correlations = (directions @ directions.mT).clip(-1, 1)
    lines, remainders = [], []
    for trial in range(len(mean)):  # one at a time, the grid stays in the processor's cache
        raise_if_cancelled()
        weighted = shape(mean[trial, :, None] + sd[trial, :, None] * _GRID) * _ROOT_WEIGHTS
        line = weighted @ _basis()[:2].T
        lines.append(line)
        remainders.append(_remainder_covariance(weighted - line @ _basis()[:2], correlations[trial]))
    level, tilt = np.moveaxis(np.array(lines), -1, 0)
    covariance = np.array(remainders)
    return Expansion(level, tilt * inverse_sd, safe_root(covariance, covariance))


@large_cache(1)
def _basis() -> Array:
    """The orthonormal Hermite polynomials times the roots of the weights: (order, grid)."""
    rows = [_ROOT_WEIGHTS, _GRID * _ROOT_WEIGHTS]
    for k in range(1, _MAX_ORDER - 1):
        rows.append((_GRID * rows[k] - k**0.5 * rows[k - 1]) / (k + 1) ** 0.5)
    return np.array(rows)


def _remainder_covariance(weighted: Array, correlation: Array) -> Array:
    """Σ a_k·a_kᵀ ∘ ρ^k over k ≥ 2. Odd and even orders are summed apart, each on half the grid."""
    diagonal(correlation)[...] = 0
    largest = np.abs(correlation).max()
    diagonal(correlation)[...] = 1
    needed = np.log(0.01) / np.log(np.clip(largest, 0.5, 0.999))
    order = 2 * int(np.clip(needed, _MIN_ORDER, _MAX_ORDER) / 2)

    half = _POINTS // 2
    right, left = weighted[:, half:], weighted[:, half - 1 :: -1]
    square = correlation**2
    tail_decay = _tail_decay(square, order)
    covariance = np.zeros_like(correlation)
    for first, folded in ((2, right + left), (3, right - left)):
        coefficients = _basis()[first:order:2, half:] @ folded.T
        # The orders left out are known in total, which is exact where ρ = ±1.
        series = (folded @ folded.T / 2 - coefficients.T @ coefficients) * tail_decay
        for row in coefficients[::-1]:  # Horner's rule in ρ²
            raise_if_cancelled()
            series *= square
            series += row[:, None] * row
        covariance += series * (square if first == 2 else square * correlation)
    return covariance


def _tail_decay(square: Array, order: int) -> Array:
    """The mean of |ρ|^(k − order) over the orders left out, whose energy falls as k^(−3/2) for a jump."""
    shares = (np.arange(8) + 0.5) / 8
    powers = np.rint(order * (shares**-2 - 1) / 2)
    log_square = np.log(np.maximum(square, 1e-300))
    return np.exp(np.maximum(powers[:, None, None] * log_square, -60)).mean(axis=0)
