"""What is known in closed form about the linear estimators' MSE over training sets.

A rule that inverts a random matrix now and then meets a nearly singular one, and has a huge error.
Such errors have the tail of 1/χ²(ν). Here that ν is called the *tail*: the smaller, the heavier.
"""

import math
from functools import lru_cache

import numpy as np

from estlab.engine.core import Array

# 1/χ²(ν) has a finite mean only if ν > 2, and a finite variance only if ν > 4.
_TAIL_WITHOUT_MEAN = 2
_TAIL_WITHOUT_VARIANCE = 4
# Both are set by simulation, so that a 95% band holds the mean in 93% of the runs or more.
_TRIALS_AT_THE_EDGE = 2000  # ν = 5 needs this many. It is the heaviest tail that has a variance.
_TRIALS_PER_SQUARED_SKEWNESS = 14
_NEGLIGIBLE_TRIALS = 10  # Every band waits for more trials than this anyway.


def discriminative_excess(n_x: Array, n_t: Array) -> Array:
    """Give the mean MSE of Eq. (20) divided by the oracle's, for jointly Gaussian x and y.

    It is (1 + 1/n_t)·(n_t − 2)/(n_t − N_x − 2), from the mean of an inverse Wishart matrix.
    It is NaN unless n_t > N_x + 2.
    """
    spare_pairs = n_t - n_x - 2.0
    return (1 + 1 / n_t) * (n_t - 2) / np.where(spare_pairs > 0, spare_pairs, np.nan)


def inverse_tail(rows: int, columns: int) -> int:
    """Give the tail ν of the squared pseudo-inverse of a Gaussian matrix of this size."""
    return abs(rows - columns) + 1


def finite_moments(tail: float) -> int:
    """Give 0 if an error with this tail has an infinite mean, 1 if only its variance is infinite, else 2."""
    if tail <= _TAIL_WITHOUT_MEAN:
        return 0
    if tail <= _TAIL_WITHOUT_VARIANCE:
        return 1
    return 2


@lru_cache(maxsize=4096)
def trials_for_tail(tail: float, floor: float = 0.0) -> float:
    """Give the trials that a 95% band needs for the mean of 1/(χ²(ν) + floor), where ν is `tail`.

    A sample that has not yet met the rare large values cannot tell, so this comes from the law itself.
    """
    if tail > _TAIL_WITHOUT_VARIANCE:
        without_floor = _TRIALS_AT_THE_EDGE / (tail - _TAIL_WITHOUT_VARIANCE) ** 2
    else:
        without_floor = math.inf
    if floor == 0 or without_floor < _NEGLIGIBLE_TRIALS:
        return without_floor
    return min(without_floor, _TRIALS_PER_SQUARED_SKEWNESS * _squared_skewness(tail, floor))


def _squared_skewness(tail: float, floor: float) -> float:
    """Give the squared skewness of 1/(χ²(ν) + floor), by a sum over values of χ² on a logarithmic grid."""
    squares = np.geomspace(1e-8 * min(floor, 1), 200, 200)
    # This is the density of χ²(ν) times the width of a cell, which grows in proportion to χ².
    weights = squares ** (tail / 2) * np.exp(-squares / 2)
    weights /= weights.sum()
    # This is 1 − floor/(χ² + floor). It is as skewed as the inverse, and accurate for a large floor too.
    values = squares / (squares + floor)
    values -= weights @ values
    return float((weights @ values**3) ** 2 / (weights @ values**2) ** 3)
