"""What is known in closed form about the linear estimators' MSE over training sets."""

import math
from functools import lru_cache

import numpy as np

from estlab.engine.core import Array


def discriminative_excess(n_x: Array, n_t: Array) -> Array:
    """E[MSE of Eq. (20)] / MMSE for jointly Gaussian x and y. NaN unless n_t > N_x + 2."""
    slack = n_t - n_x - 2.0
    return (1 + 1 / n_t) * (n_t - 2) / np.where(slack > 0, slack, np.nan)


def inverse_tail(rows: int, columns: int) -> int:
    """The ν for which the squared pseudo-inverse of a Gaussian matrix has the tail of 1/χ²(ν)."""
    return abs(rows - columns) + 1


def finite_moments(tail: float) -> int:
    """For the tail of 1/χ²(ν): 0 if the mean is infinite, 1 if only the variance is, and else 2."""
    return (tail > 2) + (tail > 4)


@lru_cache(maxsize=4096)
def trials_for_tail(tail: float, floor: float = 0.0) -> float:
    """Count the trials that a 95% band needs for the mean of 1/(χ²(ν) + floor).

    A sample that has not yet met the rare large values cannot tell, so this comes from the law itself.
    Both constants are set by simulation, for a coverage of 93% or more.
    """
    unbounded = 2000 / (tail - 4) ** 2 if tail > 4 else math.inf
    if floor == 0 or unbounded < 10:
        return unbounded
    squares = np.geomspace(1e-8 * min(floor, 1), 200, 200)
    weights = squares ** (tail / 2) * np.exp(-squares / 2)
    weights /= weights.sum()
    values = squares / (squares + floor)  # as skewed as the inverse, and accurate for a large floor too
    values -= weights @ values
    return min(unbounded, 14 * float((weights @ values**3) ** 2 / (weights @ values**2) ** 3))
