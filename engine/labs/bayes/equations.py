"""Bayesian estimation as the slides print it, for a scalar θ.

Each integral is a sum over `theta`, a fine and even grid of values. `likelihood` is f(X|θ) and `prior` is
p(θ) on that grid. The lab runs the faster forms in `posterior.py` and `training.py`, which also find peaks
that a grid would miss. tests/engine/test_bayes_equations.py shows that the two agree.
"""

from collections.abc import Callable

import numpy as np

from estlab.engine.core import Array


def integral(values: Array, theta: Array) -> float:
    """∫ values dθ."""
    return float(np.trapezoid(values, theta))


def posterior(theta: Array, likelihood: Array, prior: Array) -> Array:
    """Bayes' rule: f(θ|X) = f(X|θ)·p(θ) / ∫ f(X|θ)·p(θ) dθ."""
    return likelihood * prior / integral(likelihood * prior, theta)


def expected_cost(
    cost: Callable[[float, Array], Array], u: float, theta: Array, likelihood: Array, prior: Array
) -> float:
    """G(U, X) = ∫ C(U, θ)·f(θ|X) dθ. The best estimate is the U with the least G."""
    return integral(cost(u, theta) * posterior(theta, likelihood, prior), theta)


def mmse_estimate(theta: Array, likelihood: Array, prior: Array) -> float:
    """θ̂_MMSE(X) = E[ϑ|X] = ∫ θ·f(θ|X) dθ. It is the best for C = ‖U − θ‖²."""
    return integral(theta * posterior(theta, likelihood, prior), theta)


def mae_estimate(theta: Array, likelihood: Array, prior: Array) -> float:
    """θ̂_MAE(X) = the U at which ∫ f(θ|X) dθ, from −∞ to U, is ½. It is the best for C = |U − θ|."""
    step = theta[1] - theta[0]
    chance_below = np.cumsum(posterior(theta, likelihood, prior)) * step
    return float(theta[np.searchsorted(chance_below, 1 / 2)])


def map_estimate(theta: Array, likelihood: Array, prior: Array) -> float:
    """θ̂_MAP(X) = arg max f(X|θ)·p(θ). It is the best for the 0-1 cost, as δ → 0."""
    return float(theta[np.argmax(likelihood * prior)])


def sgd_step(alpha: Array, mu: float, jacobian: Array, cost_gradient: Array) -> Array:
    """αₜ = αₜ₋₁ − μ·[J_α u(Xₜ, αₜ₋₁)]ᵀ·∇_U C(u(Xₜ, αₜ₋₁), θₜ), for one pair (Xₜ, θₜ).

    alpha: the weights of the network u, as (weights,).
    jacobian: the slope of each output of u by each weight, as (entries of θ, weights).
    cost_gradient: ∇_U C at the network's output, as (entries of θ,).
    """
    return alpha - mu * jacobian.T @ cost_gradient
