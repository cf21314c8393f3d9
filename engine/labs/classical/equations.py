"""Non-Bayesian estimation as the slides print it, for scalar samples.

The lab runs faster forms, which fit many trials at once. tests/engine/test_classical_equations.py shows that
the two agree.
"""

from collections.abc import Callable, Sequence

import numpy as np

from estlab.engine.core import Array

Function = Callable[[Array, Array], Array]  # It takes some samples and θ.


def first_estimate_of_mean(x: Array) -> float:
    """μ̂₁ = (x₁ + … + x_N)/N."""
    return float(np.sum(x) / len(x))


def second_estimate_of_mean(x: Array) -> float:
    """μ̂₂ = (exp x₁ + … + exp x_N)/N². Any function of the measurements is an estimator."""
    return float(np.sum(np.exp(x)) / len(x) ** 2)


def log_likelihood(f: Function, x: Array, theta: Array) -> float:
    """log f(X|θ) for independent samples, each with the density f. θ̂_MLE is the θ at which it is largest."""
    return float(np.sum(np.log(f(x, theta))))


def moment_equation(t: Function, x: Array, z: Array, theta: Array, p: int) -> tuple[float, float]:
    """The two sides of (1/n)·Σ (Xᵢ)ᵖ = (1/m)·Σ (T(Zⱼ, θ))ᵖ. Moment matching solves it for p = p₁, p₂, …"""
    return float(np.sum(x**p) / len(x)), float(np.sum(t(z, theta) ** p) / len(z))


def microphone(w: Array, x: Array, gains: Sequence[float], delays: Sequence[int], t: int) -> float:
    """yₜ = wₜ + h₁·x(t − τ₁) + … + hₖ·x(t − τₖ)."""
    return float(w[t] + sum(h * x[t - tau] for h, tau in zip(gains, delays, strict=True)))


def sgd_step(theta: Array, mu: float, gradient: Function, sample: Array) -> Array:
    """θₜ = θₜ₋₁ − μ·∇_θ G(Xₜ, θₜ₋₁). LMS is this step, with G half the squared error of one sample."""
    return theta - mu * gradient(sample, theta)
