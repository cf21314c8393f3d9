"""The three costs of an error e = U − θ. An array of errors is (entries of θ, samples)."""

import numpy as np

from estlab.engine.core import Array

COSTS = ("squared", "absolute", "zero_one")
SQUARED, ABSOLUTE, ZERO_ONE = range(len(COSTS))  # An array of costs or risks has these rows.
OWN_COST = {"mmse": "squared", "mae": "absolute", "map": "zero_one"}  # Each estimator is made for one cost.
_LARGEST_EXPONENT = 20  # It keeps a far error's slope clear of subnormal numbers, which are slow.


def mean_cost(cost: str, error: Array, delta: float) -> float:
    """Give the mean cost of the samples. The 0-1 cost is 1 if any entry of the error reaches δ."""
    size = np.abs(error)
    samples = size.shape[1]
    if cost == "squared":
        return float((size * size).sum() / samples)
    if cost == "absolute":
        return float(size.sum() / samples)
    return float((size.max(axis=0) >= delta).mean())


def cost_slope(cost: str, error: Array, delta: float) -> Array:
    """Give ∇_U C for each sample, in the shape of `error`.

    The 0-1 cost has no slope, so the smooth dip δ·(1 − exp(−‖e‖²/2δ²)) stands in for it.
    """
    if cost == "squared":
        return 2 * error
    if cost == "absolute":
        return np.sign(error)
    exponent = (error * error).sum(axis=0) / (2 * delta**2)
    return error / delta * np.exp(-np.minimum(exponent, _LARGEST_EXPONENT))
