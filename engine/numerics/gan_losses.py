"""The games min_G max_D  E φ(D(x)) + E ψ(D(G(z))).

φ and ψ take the network's raw output t. Only under cross-entropy does D differ from t: it is sigmoid(t).
r is the generated density over the real one, so r = 1 everywhere once G matches the data.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from estlab.engine.core import Array

# These are arrays because numpy is quicker with them than with Python's numbers.
_SURE = np.array(-40, np.float32)  # Below this t, log sigmoid(t) equals t to the last bit.
_ONE = np.array(1, np.float32)


class Reward(NamedTuple):
    """A function of the raw scores t, and its derivative. Both have the shape of t."""

    value: Array
    slope: Array


Term = Callable[[Array], Reward]


@dataclass(frozen=True)
class Loss:
    """One game: what D earns for its scores, and the optimal D that follows from it."""

    phi: Term  # D's reward on a real sample
    psi: Term  # D's reward on a generated sample
    omega: Callable[[Array], Array] | None  # It gives the optimal D, if that is a function of r.
    even_score: float  # This t is optimal where r = 1. It is NaN if none is.
    is_even_score_unique: bool = True  # If not, other values of t are as good there.
    output: Callable[[Array], Array] = lambda t: t  # D, from t
    needs_lipschitz: bool = False  # Without a limit on its slope, D has no maximum.

    def generator_term(self, t: Array, minimax: bool) -> Reward:
        """Return G's loss on samples with the scores t: ψ(t) if `minimax`, and otherwise −φ(t).

        The second is the non-saturating loss. Under cross-entropy, it stays steep where D is sure.
        """
        if minimax:
            return self.psi(t)
        value, slope = self.phi(t)
        return Reward(-value, -slope)


def mirrored(term: Term) -> Term:
    """Return the function t ↦ term(−t)."""

    def at_minus_t(t: Array) -> Reward:
        value, slope = term(np.negative(t))
        return Reward(value, np.negative(slope))

    return at_minus_t


def _log_sigmoid(t: Array) -> Reward:
    """Return log sigmoid(t) = −log(1 + e⁻ᵗ), without overflow. scipy's `log_expit` takes twice as long."""
    odds_against = np.exp(np.negative(np.maximum(t, _SURE)))
    value = np.minimum(np.negative(np.log1p(odds_against)), t)
    return Reward(value, odds_against / (odds_against + _ONE))


def _minus_exp(t: Array, factor: float) -> Reward:
    """Return −exp(factor·t)."""
    value = -np.exp(factor * t)
    return Reward(value, factor * value)


LOSSES = {
    "cross_entropy": Loss(
        phi=_log_sigmoid,
        psi=mirrored(_log_sigmoid),  # This holds because 1 − sigmoid(t) = sigmoid(−t).
        omega=lambda r: 1 / (1 + r),
        even_score=0.0,
        output=expit,
    ),
    "least_squares": Loss(
        phi=lambda t: Reward(-((1 - t) ** 2) / 2, 1 - t),
        psi=lambda t: Reward(-(t**2) / 2, -t),
        omega=lambda r: 1 / (1 + r),
        even_score=0.5,
    ),
    "exponential": Loss(
        phi=lambda t: _minus_exp(t, -0.5),
        psi=lambda t: _minus_exp(t, 0.5),
        omega=lambda r: -np.log(r),
        even_score=0.0,
    ),
    "hinge": Loss(
        phi=lambda t: Reward(np.minimum(t - 1, 0), (t < 1).astype(t.dtype)),
        psi=lambda t: Reward(np.minimum(-1 - t, 0), -(t > -1).astype(t.dtype)),
        omega=lambda r: np.sign(1 - r),
        even_score=0.0,
        is_even_score_unique=False,
    ),
    "wasserstein": Loss(
        phi=lambda t: Reward(t, np.ones_like(t)),
        psi=lambda t: Reward(-t, -np.ones_like(t)),
        omega=None,
        even_score=0.0,
        is_even_score_unique=False,
        needs_lipschitz=True,
    ),
}
