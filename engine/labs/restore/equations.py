"""Restoration with a generator, as the slides on parameter estimation print it under "Inverse Problems".

    X = G(Z), with Z Gaussian       Y = F(X)       from Y estimate Ẑ, then X̂ = G(Ẑ)

The slides leave open how Ẑ is estimated. Here it is the MAP estimate, when Y also has white noise of sd s.
Z, X and Y are single vectors. The lab runs the form in latent_search.py, which searches for many pictures
at once and seldom forms their pixels. tests/engine/test_picture_maths.py shows that the two agree.
"""

from collections.abc import Callable, Iterable

import numpy as np

from estlab.engine.core import Array

Function = Callable[[Array], Array]


def cost(z: Array, y: Array, f: Function, g: Function, s: float) -> float:
    """J(Z) = ‖Y − F(G(Z))‖²/s² + ‖Z‖², which is −2·log p(Z | Y) plus a constant."""
    return float(np.sum((y - f(g(z))) ** 2) / s**2 + np.sum(z**2))


def estimate(
    y: Array, f: Function, g: Function, s: float, starts: Iterable[Array], descend: Function
) -> Array:
    """X̂ = G(Ẑ), where Ẑ = argmin J(Z).

    J has many local minima. So `descend` goes down J from each of several starts, and the lowest end is Ẑ.
    """
    ends = [descend(start) for start in starts]
    z_hat = min(ends, key=lambda z: cost(z, y, f, g, s))
    return g(z_hat)


def side_by_side(g1: Function, g2: Function, z1_size: int) -> Function:
    """Separation: Z = (Z¹, Z²) and G(Z) = (G₁(Z¹), G₂(Z²)). One search gives X̂¹ = G₁(Ẑ¹) and X̂² = G₂(Ẑ²)."""
    return lambda z: np.concatenate([g1(z[:z1_size]), g2(z[z1_size:])])
