"""The prior's covariance, the noise's correlations and the fixed measurement matrices."""

import numpy as np

from estlab.engine.core import Array

_DUST = 1e-30
_WHITE_LENGTH = 1e-2  # At a shorter correlation length, even the neighbours' correlation is dust.


def exponential_covariance(size: int, variance: float, length: float) -> Array:
    """Give C (size, size) with C[i, j] = variance·exp(−|i − j|/length). A length of 0 is white."""
    neighbour = np.exp(-1 / length) if length > _WHITE_LENGTH else 0.0
    return variance * _without_dust(_falling_correlations(size, neighbour))


def correlation_root(size: int, neighbour: float) -> Array:
    """Give Cholesky's root (size, size) of R[i, j] = neighbour^|i − j|, in closed form.

    R is that of the process wᵢ = ρ·wᵢ₋₁ + √(1 − ρ²)·zᵢ with w₀ = z₀, and the root turns z into w.
    """
    root = np.tril(_falling_correlations(size, neighbour))
    root[:, 1:] *= (1 - neighbour**2) ** 0.5
    return _without_dust(root)


def seeded_gaussian(n_x: int, n_y: int, seed: int) -> Array:
    """Give a matrix (N_x, N_y) of standard normals, drawn as in the notebook of the note's authors.

    That uses numpy's legacy generator, whose stream never changes.
    """
    return np.random.RandomState(seed).randn(n_x, n_y)


def blur(n_x: int, n_y: int, width: float) -> Array:
    """Give H (N_x, N_y) for evenly spaced sensors, each a Gaussian average with sd `width` entries."""
    centres = (np.arange(n_x) + 0.5) * n_y / n_x - 0.5
    distances = (np.arange(n_y) - centres[:, None]) / width
    weights = _without_dust(np.exp(-0.5 * distances**2))
    return weights / weights.sum(axis=1, keepdims=True)


def _falling_correlations(size: int, neighbour: float) -> Array:
    """Give R (size, size) with R[i, j] = neighbour^|i − j|."""
    index = np.arange(size)
    return neighbour ** np.abs(index[:, None] - index)


def _without_dust(values: Array) -> Array:
    """Give the values with the tiniest set to 0. Their products are subnormal numbers, which are slow."""
    return np.where(values > _DUST, values, 0.0)
