"""The exact law of the eigenvalues of HᵀH, for a matrix H of independent standard normals."""

import math
from functools import lru_cache

import numpy as np

from estlab.engine.core import Array

_STEP = 0.01


@lru_cache(maxsize=32)
def eigenvalue_law(rows: int, columns: int) -> tuple[Array, Array]:
    """Give nodes and weights, such that the mean of Σ f(λ) over the eigenvalues is weights · f(nodes).

    The density is that of the Laguerre orthogonal ensemble (Adler, Forrester, Nagao and van Moerbeke,
    2000): a sum of squared Laguerre functions, and a correction that integrates one of them.
    """
    rank, surplus = min(rows, columns), abs(rows - columns)
    # The singular values are spaced evenly, except near 0, where a high SNR needs them ever closer.
    even = np.arange(-25, rows**0.5 + columns**0.5 + 8, _STEP)
    singular = np.logaddexp(0, even)
    nodes, widths = singular**2, 2 * singular * _STEP / (1 + np.exp(-even))
    squares, before_last, last = _laguerre_functions(nodes, rank, surplus)

    before_last, last = before_last * widths / singular, last * widths / singular
    # This is the trapezoid rule up to each node, with the first correction of Euler and Maclaurin.
    below = np.cumsum(before_last) - before_last / 2 - np.gradient(before_last) / 12
    coupling = ((rank - 1) * (rank - 1 + surplus)) ** 0.5 / 4
    weights = squares * widths - coupling * last * (2 * below - before_last.sum())
    if rank % 2:
        weights += last / last.sum()
    return np.append(nodes, 0.0), np.append(weights, columns - rank)


def _laguerre_functions(x: Array, count: int, order: int) -> tuple[Array, Array, Array]:
    """Of the first `count`, give the sum of the squares of all but the last, and then the last two."""
    # Half of the weight is applied before the recurrence and half after it, or it would underflow.
    half = np.exp((order * np.log(x) - x - math.lgamma(order + 1)) / 4)
    squares, before, now = np.zeros_like(x), np.zeros_like(x), half
    for k in range(count - 1):
        squares += (half * now) ** 2
        following = (2 * k + 1 + order - x) * now - (k * (k + order)) ** 0.5 * before
        before, now = now, following / ((k + 1) * (k + 1 + order)) ** 0.5
    return squares, half * before, half * now
