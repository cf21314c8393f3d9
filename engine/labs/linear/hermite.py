"""The moments of φ(v) for a Gaussian vector v, split into a straight line and what is left.

Each entry is expanded in the orthonormal Hermite polynomials: φ(mean + sd·z) = Σ aₖ·hₖ(z), for a standard
normal z. The order 0 is the mean, and the order 1 is the straight line (Stein's lemma). By Mehler's formula,
two entries with the correlation ρ have the covariance Σ aₖ·bₖ·ρᵏ. The orders from 2 on are what is left.
"""

from dataclasses import dataclass

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.numerics.least_squares import diagonal
from estlab.engine.numerics.sampling import safe_root
from estlab.engine.numerics.shapes import Shape

# Means over z are sums on a fine even grid. It copes with jumps and kinks, where Gauss-Hermite rules do not.
_POINTS = 2048
_REACH_SDS = 9.0
_GRID = (np.arange(_POINTS) + 0.5) * 2 * _REACH_SDS / _POINTS - _REACH_SDS
# Functions on the grid are held times these roots of the normal weights. Then E f·g is a dot product.
_ROOT_WEIGHTS = np.exp(-(_GRID**2) / 4) * (2 * _REACH_SDS / _POINTS / np.sqrt(2 * np.pi)) ** 0.5

# The series is summed term by term until ρᵏ is this small, within these limits on the order.
_DECAYED = 0.01
_MIN_ORDER = 16
_MAX_ORDER = 512
_LATER_ORDERS = 8  # This many stand for all the orders after that.
_LOWEST_EXPONENT = -60  # Smaller powers would be subnormal numbers once multiplied, which are slow.
_BATCH_CELLS = 16_384  # The N×N matrices that are summed together have so many cells, to stay in the cache.


@dataclass(frozen=True)
class Expansion:
    """φ(v) = mean + slope·(v − E v) + r, where r has mean 0 and is uncorrelated with v."""

    mean: Array  # (trials, N)
    slope: Array  # (trials, N)
    remainder_root: Array  # (trials, N, N): a root of Cov(r)


@dataclass(frozen=True)
class _Series:
    """Σ aₖ·aₖᵀ·ρᵏ over the even or the odd orders k, for one trial. All products with ρ are entrywise."""

    coefficients: Array  # (terms, N): the aₖ
    later: Array  # (N, N): it stands for all the terms after these
    square: Array  # (N, N): ρ²
    first_power: Array  # (N, N): ρᵏ of the first term


def expand(shape: Shape, mean: Array, root: Array) -> Expansion:
    """Give the expansion of φ = `shape` for v ~ N(mean, root·rootᵀ).

    mean: (trials, N). root: (trials, N, k).
    """
    sd = np.sqrt((root**2).sum(axis=-1))
    inverse_sd = np.divide(1, sd, out=np.zeros_like(sd), where=sd > 0)
    directions = root * inverse_sd[..., None]
    correlations = (directions @ directions.mT).clip(-1, 1)

    line_basis = _basis()[:2]
    trials, entries = mean.shape
    batch = max(1, _BATCH_CELLS // entries**2)
    lines = []
    remainders: list[Array] = []
    for first in range(0, trials, batch):
        evens = []
        odds = []
        for trial in range(trials)[first : first + batch]:  # One at a time, the grid stays in the cache.
            raise_if_cancelled()
            on_grid = shape(mean[trial, :, None] + sd[trial, :, None] * _GRID) * _ROOT_WEIGHTS
            line = on_grid @ line_basis.T  # This gives a₀ and a₁ of each entry.
            lines.append(line)
            even, odd = _mehler_series(on_grid - line @ line_basis, correlations[trial])
            evens.append(even)
            odds.append(odd)
        remainders.extend(_sums(evens) + _sums(odds))
    level, slope_in_z = np.moveaxis(np.array(lines), -1, 0)
    covariance = np.array(remainders)
    return Expansion(level, slope_in_z * inverse_sd, safe_root(covariance, covariance))


@large_cache(1)
def _basis() -> Array:
    """Give the orthonormal Hermite polynomials on the grid, (orders, points), by their recurrence."""
    rows = [_ROOT_WEIGHTS, _GRID * _ROOT_WEIGHTS]
    for k in range(1, _MAX_ORDER - 1):
        rows.append((_GRID * rows[k] - k**0.5 * rows[k - 1]) / (k + 1) ** 0.5)
    return np.array(rows)


def _mehler_series(remainder: Array, correlation: Array) -> tuple[_Series, _Series]:
    """Give Mehler's series from the order 2 on, for each entry's remainder on the grid (N, points).

    The even orders see only the even part of a function, and the odd orders only the odd part. So the two
    are kept apart, each on half the grid.
    """
    correlation = correlation.copy()
    diagonal(correlation)[...] = 1  # Rounding, or an entry that does not vary, may have left another value.
    order = _order_for(correlation)
    half = _POINTS // 2
    right = remainder[:, half:]
    mirrored_left = remainder[:, half - 1 :: -1]
    square = correlation**2
    later_decay = _later_decay(square, order)

    def series(first_order: int, folded: Array, first_power: Array) -> _Series:
        coefficients = _basis()[first_order:order:2, half:] @ folded.T
        # The later orders are known in total, by Parseval's identity. That makes the sum exact at ρ = ±1.
        later = (folded @ folded.T / 2 - coefficients.T @ coefficients) * later_decay
        return _Series(coefficients, later, square, first_power)

    even = series(2, right + mirrored_left, square)
    odd = series(3, right - mirrored_left, square * correlation)
    return even, odd


def _sums(series: list[_Series]) -> Array:
    """Give the sum of each series, as (series, N, N), by Horner's rule in ρ².

    The series take each step together, since for a small N a call to numpy costs more than its arithmetic.
    The longest begins, and each of the others joins in at its own last term.
    """
    lengths = np.array([len(each.coefficients) for each in series])
    longest_first = np.argsort(-lengths)
    ranked = [series[index] for index in longest_first]
    square = np.array([each.square for each in ranked])
    total = np.array([each.later for each in ranked])
    coefficients = np.zeros((lengths.max(), *total.shape[:-1]))  # (terms, series, N)
    for rank, each in enumerate(ranked):
        coefficients[: len(each.coefficients), rank] = each.coefficients

    for term in reversed(range(lengths.max())):
        raise_if_cancelled()
        joined = np.count_nonzero(lengths > term)
        rows = coefficients[term, :joined]
        total[:joined] *= square[:joined]
        total[:joined] += rows[:, :, None] * rows[:, None, :]

    sums = np.empty_like(total)
    sums[longest_first] = total
    return sums * np.array([each.first_power for each in series])


def _order_for(correlation: Array) -> int:
    """Give the even order at which the largest correlation between two entries has decayed."""
    between_entries = np.abs(correlation)
    diagonal(between_entries)[...] = 0
    # The limits keep the logarithm finite and away from 0. Beyond them, the limits on the order decide.
    largest = np.clip(between_entries.max(), 0.5, 0.999)
    needed = np.log(_DECAYED) / np.log(largest)
    return 2 * int(np.clip(needed, _MIN_ORDER, _MAX_ORDER) / 2)


def _later_decay(square: Array, order: int) -> Array:
    """Give the mean of |ρ|^(k − order) over the orders k that are not summed, from ρ² (N, N).

    It weighs them as for a jump in φ, whose energy falls as k^(−3/2). The share of that energy that lies
    beyond k is then √(order/k), and the orders used here are those at evenly spaced shares.
    """
    shares = (np.arange(_LATER_ORDERS) + 0.5) / _LATER_ORDERS
    powers = np.rint(order * (shares**-2 - 1) / 2)
    log_square = np.log(np.maximum(square, 1e-300))
    return np.exp(np.maximum(powers[:, None, None] * log_square, _LOWEST_EXPONENT)).mean(axis=0)
