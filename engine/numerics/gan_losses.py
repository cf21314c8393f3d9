"""The games min_G max_D  E φ(D(x)) + E ψ(D(G(z))).

φ and ψ take the network's raw output t, and return their value and their derivative. Only under
cross-entropy does D differ from t.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from estlab.engine.core import Array

Term = Callable[[Array], tuple[Array, Array]]

_SURE, _ONE = np.array(-40, np.float32), np.array(1, np.float32)


@dataclass(frozen=True)
class Loss:
    phi: Term
    psi: Term
    omega: Callable[[Array], Array] | None  # the optimal D, from r = generated density / real density
    balance: float | None  # the t of the optimal D where r = 1, if only one is optimal
    output: Callable[[Array], Array] = lambda t: t
    needs_lipschitz: bool = False
    plateau: float = 0.0  # one of the optimal t where r = 1, if there are many

    @property
    def even_score(self) -> float:
        """Give an optimal t where r = 1. It is NaN if there is none."""
        return self.plateau if self.balance is None else self.balance

    def generator_term(self, t: Array, minimax: bool) -> tuple[Array, Array]:
        """G minimises ψ, or else maximises φ, which does not flatten where D is sure."""
        if minimax:
            return self.psi(t)
        value, slope = self.phi(t)
        return -value, -slope


def _log_sigmoid(t: Array) -> tuple[Array, Array]:
    """Below −40 it equals t to the last bit. scipy's `log_expit` takes twice as long."""
    odds = np.exp(np.negative(np.maximum(t, _SURE)))
    return np.minimum(np.negative(np.log1p(odds)), t), odds / (odds + _ONE)


def _log_one_minus_sigmoid(t: Array) -> tuple[Array, Array]:
    value, slope = _log_sigmoid(np.negative(t))
    return value, np.negative(slope)


def _minus_exp(t: Array, factor: float) -> tuple[Array, Array]:
    value = -np.exp(factor * t)
    return value, factor * value


LOSSES = {
    "cross_entropy": Loss(
        _log_sigmoid,
        _log_one_minus_sigmoid,
        lambda r: 1 / (1 + r),
        balance=0.0,
        output=expit,
    ),
    "least_squares": Loss(
        lambda t: (-((1 - t) ** 2) / 2, 1 - t),
        lambda t: (-(t**2) / 2, -t),
        lambda r: 1 / (1 + r),
        balance=0.5,
    ),
    "exponential": Loss(
        lambda t: _minus_exp(t, -0.5),
        lambda t: _minus_exp(t, 0.5),
        lambda r: -np.log(r),
        balance=0.0,
    ),
    "hinge": Loss(
        lambda t: (np.minimum(t - 1, 0), (t < 1).astype(t.dtype)),
        lambda t: (np.minimum(-1 - t, 0), -(t > -1).astype(t.dtype)),
        lambda r: np.sign(1 - r),
        balance=None,
    ),
    "wasserstein": Loss(
        lambda t: (t, np.ones_like(t)),
        lambda t: (-t, -np.ones_like(t)),
        None,
        balance=None,
        needs_lipschitz=True,
    ),
}
