"""The prior's covariance and the fixed measurement matrices."""

import numpy as np

from estlab.engine.core import Array


def exponential_covariance(size: int, variance: float, length: float) -> Array:
    """C[i, j] = variance · exp(−|i − j| / length). A length of 0 is white."""
    neighbour = np.exp(-1 / length) if length > 1e-2 else 0.0
    index = np.arange(size)
    correlation = neighbour ** np.abs(index[:, None] - index)
    return variance * _without_dust(correlation)


def correlation_root(size: int, neighbour: float) -> Array:
    """Give Cholesky's root of R[i, j] = neighbour^|i − j|."""
    index = np.arange(size)
    root = np.tril(neighbour ** np.abs(index[:, None] - index))
    root[:, 1:] *= (1 - neighbour**2) ** 0.5
    return _without_dust(root)


def seeded_gaussian(n_x: int, n_y: int, seed: int) -> Array:
    """The legacy generator is the one whose stream numpy never changes, and the authors' notebook's."""
    return np.random.RandomState(seed).randn(n_x, n_y)


def blur(n_x: int, n_y: int, width: float) -> Array:
    """N_x evenly spaced sensors, each a Gaussian-weighted average of y with sd `width` entries."""
    centres = (np.arange(n_x) + 0.5) * n_y / n_x - 0.5
    weights = _without_dust(np.exp(-0.5 * ((np.arange(n_y) - centres[:, None]) / width) ** 2))
    return weights / weights.sum(axis=1, keepdims=True)


def _without_dust(values: Array) -> Array:
    """Products of tiny entries are subnormal numbers, on which processors are very slow."""
    return np.where(values > 1e-30, values, 0.0)
