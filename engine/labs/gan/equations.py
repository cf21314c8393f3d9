"""One iteration of a GAN, as the slides "Data-Driven Bayesian and Non-Bayesian Parameter Estimation" set it.

    min_θ max_ϑ J(θ, ϑ) = (1/n)·Σ φ(D(Xᵢ, ϑ)) + (1/m)·Σ ψ(D(G(Zⱼ, θ), ϑ))

G has the parameters θ, and D has ϑ. The Xᵢ and the Zⱼ are columns. D is the network's raw output, so
under cross-entropy φ(D) = log sigmoid(D) and ψ(D) = log(1 − sigmoid(D)).

The lab runs engine/numerics/gan.py, which is faster and adds Adam, the penalties and the non-saturating
loss. tests/engine/test_gan_equations.py shows that the two agree.
"""

import numpy as np

from estlab.engine.core import Array
from estlab.engine.numerics.gan_losses import Term
from estlab.engine.numerics.network_equations import PlainNetwork, backpropagate, forward, moved


def objective(g: PlainNetwork, d: PlainNetwork, phi: Term, psi: Term, x: Array, z: Array) -> float:
    """Return J(θ, ϑ) = (1/n)·Σ φ(D(Xᵢ, ϑ)) + (1/m)·Σ ψ(D(G(Zⱼ, θ), ϑ))."""
    y = forward(g, z).output
    return float(phi(forward(d, x).output).value.mean() + psi(forward(d, y).output).value.mean())


def discriminator_step(
    g: PlainNetwork, d: PlainNetwork, phi: Term, psi: Term, x: Array, z: Array, mu: float
) -> PlainNetwork:
    """Return D after ϑ ← ϑ + μ·∇_ϑ J, where, with Yⱼ = G(Zⱼ, θ),

    ∇_ϑ J = (1/n)·Σ φ′(D(Xᵢ))·∇_ϑ D(Xᵢ) + (1/m)·Σ ψ′(D(Yⱼ))·∇_ϑ D(Yⱼ).
    """
    n = x.shape[1]
    m = z.shape[1]
    y = forward(g, z).output
    by_real_score = phi(forward(d, x).output).slope / n
    by_generated_score = psi(forward(d, y).output).slope / m
    gradients = backpropagate(d, np.hstack([x, y]), np.hstack([by_real_score, by_generated_score]))
    return moved(d, gradients, mu)


def generator_step(g: PlainNetwork, d: PlainNetwork, psi: Term, z: Array, mu: float) -> PlainNetwork:
    """Return G after θ ← θ − μ·∇_θ J, where, with Yⱼ = G(Zⱼ, θ),

    ∇_θ J = (1/m)·Σ [J_θ G(Zⱼ)]ᵀ·∇_Y D(Yⱼ)·ψ′(D(Yⱼ)), and J_θ G is the Jacobian.

    No real sample appears in it: G learns from D's slope alone.
    """
    m = z.shape[1]
    y = forward(g, z).output
    by_score = psi(forward(d, y).output).slope / m
    by_sample = backpropagate(d, y, by_score).by_input
    return moved(g, backpropagate(g, z, by_sample), -mu)


def iteration(
    g: PlainNetwork, d: PlainNetwork, phi: Term, psi: Term, x: Array, z: Array, fresh_z: Array, mu: float
) -> tuple[PlainNetwork, PlainNetwork]:
    """Return G and D after one iteration. D climbs J, and then G descends it against the new D."""
    d = discriminator_step(g, d, phi, psi, x, z, mu)
    g = generator_step(g, d, psi, fresh_z, mu)
    return g, d
