"""The three costs of an error e = U − θ, whose entries are rows and whose samples are columns."""

import numpy as np

from estlab.engine.core import Array

COSTS = ("squared", "absolute", "zero_one")


def mean_cost(cost: str, error: Array, delta: float) -> float:
    size = np.abs(error)
    if cost == "zero_one":
        return float((size.max(axis=0) >= delta).mean())
    return float((size * size if cost == "squared" else size).sum() / size.shape[1])


def cost_slope(cost: str, error: Array, delta: float) -> Array:
    """Give the gradient by U. The 0-1 cost has none, so δ·(1 − exp(−‖e‖²/2δ²)) stands in for it."""
    if cost == "zero_one":
        return error / delta * np.exp(-np.minimum((error * error).sum(axis=0) / (2 * delta**2), 20))
    return 2 * error if cost == "squared" else np.sign(error)
