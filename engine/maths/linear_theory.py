"""What is known in closed form about the linear estimators' MSE over training sets."""

import numpy as np

from engine.maths import Array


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
