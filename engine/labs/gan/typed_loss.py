"""A loss from the two formulas that the user types for φ and ψ."""

from functools import lru_cache

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import short
from estlab.engine.labs.gan.loss_design import EVEN, LOG_RATIOS, best_scores, design
from estlab.engine.numerics.formula import formula_function
from estlab.engine.numerics.gan_losses import Loss, Reward, Term, mirrored

_CHECKED_SCORES = np.linspace(-10, 10, 2001)  # A formula must work for all of these.
_STEP = 1e-5  # The central difference steps this share of 1 + |t| to each side.
_HERE_BELOW_ABOVE = np.array([0.0, -1.0, 1.0])

# The best score jumps at r = 1 if it differs by more than _JUMP·(1 + |t|) between these two ratios.
_AROUND_EVEN = np.exp([-1e-6, 1e-6])
_JUMP = 1e-2


@lru_cache(maxsize=32)
def typed_term(text: str) -> Term:
    """Return φ or ψ from a formula in t, with its slope by central differences in double precision.

    Raises ValueError, with the cause, if the formula cannot be used.
    """
    formula = formula_function(text, ("t",), "-exp(-t/2)")

    @np.errstate(all="ignore")
    def term(t: Array) -> Reward:
        step = _STEP * (1 + np.abs(t, dtype=float))
        around = t + np.multiply.outer(_HERE_BELOW_ABOVE, step)
        # A formula without t gives a single number.
        value, below, above = np.broadcast_to(formula({"t": around}), around.shape)
        slope = (above - below) / (2 * step)
        return Reward(value.astype(t.dtype), slope.astype(t.dtype))

    broken = _CHECKED_SCORES[~np.isfinite(term(_CHECKED_SCORES)).all(axis=0)]
    if broken.size:
        nearest_to_zero = broken[np.abs(broken).argmin()]
        raise ValueError(
            f"has no value or no slope near t = {short(round(nearest_to_zero, 2))}. "
            "D's raw output t can be any number, so write sigmoid(t) where you need one between 0 and 1"
        )
    return term


def is_mirrored(phi_text: str, psi_text: str) -> bool:
    """Tell whether the pair is correct, but its optimal D scores real data below generated data."""
    best, flaw = design(typed_term(phi_text), typed_term(psi_text))
    if best is None or flaw:
        return False
    return bool(best[0] < best[-1])


@lru_cache(maxsize=16)
def typed_loss(phi_text: str, psi_text: str) -> Loss:
    """Return the game of these formulas, with the optimal D that `design` finds for it.

    A mirrored pair is played in −t. That is the same game, and every plot expects real data to score high.
    """
    phi = typed_term(phi_text)
    psi = typed_term(psi_text)
    if is_mirrored(phi_text, psi_text):
        phi = mirrored(phi)
        psi = mirrored(psi)

    best = design(phi, psi).best
    if best is None:
        return Loss(phi, psi, omega=None, even_score=np.nan, is_even_score_unique=False)

    def omega(r: Array) -> Array:
        return np.interp(np.log(r), LOG_RATIOS, best)

    below, above = best_scores(phi, psi, _AROUND_EVEN)
    if abs(above - below) > _JUMP * (1 + abs(below)):  # As for the hinge, every t between them is as good.
        return Loss(phi, psi, omega, even_score=float(below + above) / 2, is_even_score_unique=False)
    return Loss(phi, psi, omega, even_score=float(best[EVEN]))
