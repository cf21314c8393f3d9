"""Losses from typed formulas, and what any pair φ, ψ asks of D and of G.

Let r be the generated density over the real one. At each x, D maximises its reward φ(t) + r·ψ(t), and the
best t is ω(r). The largest reward is convex in r, so by Jensen's inequality its mean is least at r = 1.
That is G's only minimum unless the reward is a straight line around r = 1, where ω would be flat.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import short
from estlab.engine.numerics.formula import formula_function
from estlab.engine.numerics.gan_losses import Loss, Term

REACH = 10.0  # A formula must work for every t up to this size.
_LOG_RATIOS = np.linspace(-7, 7, 281)
_EVEN = len(_LOG_RATIOS) // 2  # where r = 1
_SCORES = np.sinh(np.linspace(-14.5, 14.5, 2001))  # close together near 0, and out to a million
_STEP = 1e-5  # of the central difference, as a share of 1 + |t|
_SIDES = np.array([0.0, -1.0, 1.0])


class Design(NamedTuple):
    best: Array | None  # the best t for each of _LOG_RATIOS, if there always is one
    flaw: str  # why the pair does not design a correct generator, or nothing if it does


@lru_cache(maxsize=32)
def typed_term(text: str) -> Term:
    """Make φ or ψ from a formula in t. Raises ValueError, with the cause, if it cannot be used."""
    formula = formula_function(text, ("t",), "-exp(-t/2)")

    @np.errstate(all="ignore")
    def term(t: Array) -> tuple[Array, Array]:
        step = _STEP * (1 + np.abs(t, dtype=float))
        around = t + np.multiply.outer(_SIDES, step)
        value, below, above = np.broadcast_to(formula({"t": around}), around.shape)
        return value.astype(t.dtype), ((above - below) / (2 * step)).astype(t.dtype)

    t = np.linspace(-REACH, REACH, 2001)
    if (broken := t[~np.isfinite(term(t)).all(axis=0)]).size:
        place = short(round(broken[np.abs(broken).argmin()], 2) + 0.0)
        raise ValueError(
            f"has no value or no slope near t = {place}. D's raw output t can be any number, "
            "so write sigmoid(t) where you need one between 0 and 1"
        )
    return term


@lru_cache(maxsize=16)
def typed_loss(phi_text: str, psi_text: str) -> Loss:
    phi, psi = typed_term(phi_text), typed_term(psi_text)
    if is_mirrored(phi_text, psi_text):  # The game is the same in −t, and every plot expects real data high.
        phi, psi = _mirror(phi), _mirror(psi)
    best = design(phi, psi).best
    if best is None:
        return Loss(phi, psi, None, balance=None, plateau=np.nan)
    below, above = best_scores(phi, psi, np.exp([-1e-6, 1e-6]))
    jumps = abs(above - below) > 1e-2 * (1 + abs(below))
    return Loss(
        phi,
        psi,
        lambda r: np.interp(np.log(r), _LOG_RATIOS, best),
        balance=None if jumps else float(best[_EVEN]),
        plateau=float(below + above) / 2,
    )


def is_mirrored(phi_text: str, psi_text: str) -> bool:
    """Tell whether the optimal D scores real data below generated data."""
    best, flaw = design(typed_term(phi_text), typed_term(psi_text))
    return best is not None and not flaw and bool(best[0] < best[-1])


def _mirror(term: Term) -> Term:
    def mirrored(t: Array) -> tuple[Array, Array]:
        value, slope = term(-t)
        return value, -slope

    return mirrored


@lru_cache(maxsize=16)
@np.errstate(all="ignore")
def design(phi: Term, psi: Term) -> Design:
    ratios, t = np.exp(_LOG_RATIOS), _usable_scores(phi, psi)
    rewards = phi(t)[0] + ratios[:, None] * psi(t)[0]
    top = rewards.max(axis=1, keepdims=True)

    endless = rewards[:, [0, -1]] >= top - 1e-12 * np.abs(top)
    if (row := _example(endless.any(axis=1))) is not None:
        if endless[row].all():
            return Design(None, "D has no single best score: it does as well at −∞ as at +∞")
        way = "+∞" if endless[row, 1] else "−∞"
        return Design(
            None,
            f"D has no best score. Where r = {short(ratios[row], 2)}, nothing stops t on its way to {way}",
        )

    best = best_scores(phi, psi, ratios)
    on_fake = psi(best)[0]
    flat = (np.abs(best - best[_EVEN]) < 1e-5) | np.isclose(on_fake, on_fake[_EVEN], rtol=1e-10, atol=0)
    if flat[_EVEN - 1] and flat[_EVEN + 1]:
        low, high = (short(r, 2) for r in ratios[flat][[0, -1]])
        where = "whatever r is" if flat.all() else f"for every r from {low} to {high}"
        return Design(best, f"D's best score is the same {where}, so G is not told that it is wrong")

    # In a valley there is a higher reward on both sides.
    from_left, from_right = (np.maximum.accumulate(side, axis=1) for side in (rewards, rewards[:, ::-1]))
    valleys = np.minimum(from_left, from_right[:, ::-1]) - rewards > 1e-6 * (np.abs(rewards) + np.abs(top))
    if (row := _example(valleys.any(axis=1))) is not None:
        ratio = short(ratios[row], 2)
        return Design(
            best, f"Where r = {ratio}, D's reward has more than one peak, and D can climb a wrong one"
        )
    return Design(best, "")


def _usable_scores(phi: Term, psi: Term) -> Array:
    """Keep the stretch of scores around 0 in which neither term overflows."""
    broken = _SCORES[~(np.abs([phi(_SCORES)[0], psi(_SCORES)[0]]) < 1e300).all(axis=0)]
    low, high = broken[broken < 0].max(initial=-np.inf), broken[broken > 0].min(initial=np.inf)
    return _SCORES[(low < _SCORES) & (high > _SCORES)]


@np.errstate(all="ignore")
def best_scores(phi: Term, psi: Term, ratios: Array) -> Array:
    """Search a grid, and then ever finer ones between the best point's neighbours."""
    t, rows = _usable_scores(phi, psi)[None], np.arange(len(ratios))
    for _ in range(6):
        rewards = np.nan_to_num(phi(t)[0] + ratios[:, None] * psi(t)[0], nan=-np.inf)
        places = (rewards.argmax(axis=1) + np.array([[-1], [0], [1]])).clip(0, t.shape[1] - 1)
        low, best, high = np.broadcast_to(t, rewards.shape)[rows, places]
        t = np.linspace(low, high, 21, axis=1)
    return best


def _example(holds: Array) -> int | None:
    """Choose a ratio for which something holds. The nearest to 2 makes the plainest example."""
    rows = np.flatnonzero(holds)
    return int(rows[np.abs(_LOG_RATIOS[rows] - np.log(2)).argmin()]) if rows.size else None
