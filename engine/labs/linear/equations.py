"""The two estimators as Shlezinger and Routtenberg's note prints them. Each column is one sample.

So the training pairs are x (N_x, n_t) and y (N_y, n_t), and a mean is a column.

The lab runs the forms in engine/numerics/linear.py, which are faster and also work where an inverse
below does not exist. tests/engine/test_linear_rules.py shows that the two agree.
"""

import numpy as np
from numpy.linalg import inv

from estlab.engine.core import Array


def mean(a: Array) -> Array:
    """Give the sample mean, Eq. (8): ā = (1/n_t)·Σ aₜ."""
    return a.mean(axis=1, keepdims=True)


def covariance(a: Array, b: Array) -> Array:
    """Give the sample covariance, Eq. (9): Ĉ_ab = (1/n_t)·Σ (aₜ − ā)(bₜ − b̄)ᵀ."""
    return (a - mean(a)) @ (b - mean(b)).T / a.shape[1]


def fitted_model(x: Array, y: Array) -> tuple[Array, Array]:
    """Give the maximum-likelihood model, Eq. (12): Ĥ = Ĉ_xy·Ĉ_yy⁻¹ and μ̂ = x̄ − Ĥ·ȳ."""
    h = covariance(x, y) @ inv(covariance(y, y))
    return h, mean(x) - h @ mean(y)


def generative(x_new: Array, h: Array, mu: Array, mu_y: Array, c_yy: Array, variance: float) -> Array:
    """Give the generative estimate, Eq. (15): ŷ = μ_y + C_yy·Ĥᵀ·(Ĥ·C_yy·Ĥᵀ + σ²·I)⁻¹·(x − Ĥ·μ_y − μ̂).

    h and mu are the fitted model. The prior's mu_y and c_yy, and the noise's variance σ², are given.
    """
    gain = c_yy @ h.T @ inv(h @ c_yy @ h.T + variance * np.eye(len(h)))
    return mu_y + gain @ (x_new - h @ mu_y - mu)


def discriminative(x_new: Array, x: Array, y: Array) -> Array:
    """Give the discriminative estimate, Eq. (20): ŷ = ȳ + Ĉ_yx·Ĉ_xx⁻¹·(x − x̄)."""
    gain = covariance(y, x) @ inv(covariance(x, x))
    return mean(y) + gain @ (x_new - mean(x))
