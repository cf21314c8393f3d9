"""The exact law of the eigenvalues of HᵀH, for a matrix H of independent standard normals."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array

# The singular values of H are laid on the grid ln(1 + eᵗ), for evenly spaced t. That is even too, except
# near 0, where a high SNR needs them ever closer.
_STEP = 0.01
_FIRST_T = -25
_BEYOND_EDGE = 8  # The largest singular value is near √rows + √columns, and the grid goes this much further.


class _Laguerre(NamedTuple):
    """What the density needs of the first n orthonormal Laguerre functions, each at every node."""

    squares: Array  # The squares of all but the last are summed.
    before_last: Array
    last: Array


@lru_cache(maxsize=32)
def eigenvalue_law(rows: int, columns: int) -> tuple[Array, Array]:
    """Give nodes and weights, such that the mean of Σ f(λ) over the eigenvalues is weights · f(nodes).

    The density is that of the Laguerre orthogonal ensemble (Adler, Forrester, Nagao and van Moerbeke,
    2000): a sum of squared Laguerre functions, and a correction that integrates one of them.
    The last node is 0. Its weight counts the eigenvalues that are 0 because H has fewer rows than columns.
    """
    rank = min(rows, columns)
    surplus = abs(rows - columns)
    t = np.arange(_FIRST_T, rows**0.5 + columns**0.5 + _BEYOND_EDGE, _STEP)
    singular_values = np.logaddexp(0, t)
    nodes = singular_values**2
    widths = 2 * singular_values * _STEP / (1 + np.exp(-t))  # Each width is dλ/dt times the step.

    laguerre = _laguerre_functions(nodes, count=rank, order=surplus)
    # The correction is made of the last two functions over √λ. Each is held as its mass at each node.
    before_last = laguerre.before_last * widths / singular_values
    last = laguerre.last * widths / singular_values
    # This is the trapezoid rule up to each node, with the first correction of Euler and Maclaurin.
    mass_below = np.cumsum(before_last) - before_last / 2 - np.gradient(before_last) / 12
    below_less_above = 2 * mass_below - before_last.sum()
    coupling = ((rank - 1) * (rank - 1 + surplus)) ** 0.5 / 4
    weights = laguerre.squares * widths - coupling * last * below_less_above
    if rank % 2:
        weights += last / last.sum()  # The density for an odd rank has this one more term.
    return np.append(nodes, 0.0), np.append(weights, columns - rank)


def _laguerre_functions(x: Array, count: int, order: int) -> _Laguerre:
    """Evaluate the first `count` Laguerre functions of this order at x, by their three-term recurrence.

    Each is an orthonormal Laguerre polynomial times the root of the weight x^order·e⁻ˣ/order!.
    """
    # Half of that root is applied before the recurrence and half after it, or it would underflow.
    half = np.exp((order * np.log(x) - x - math.lgamma(order + 1)) / 4)
    squares = np.zeros_like(x)
    previous = np.zeros_like(x)
    current = half
    for k in range(count - 1):
        squares += (half * current) ** 2
        following = (2 * k + 1 + order - x) * current - (k * (k + order)) ** 0.5 * previous
        previous = current
        current = following / ((k + 1) * (k + 1 + order)) ** 0.5
    return _Laguerre(squares, before_last=half * previous, last=half * current)
