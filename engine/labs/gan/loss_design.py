"""What any pair φ, ψ asks of D and of G, found by searching over the scores t.

Let r be the generated density over the real one. At each x, D maximises its reward φ(t) + r·ψ(t), and the
best t is ω(r). The largest reward is convex in r, so by Jensen's inequality its mean is least at r = 1.
That is G's only minimum unless the reward is a straight line around r = 1, where ω would be flat.

So a pair is a correct design if ω exists, changes at r = 1, and can be reached by climbing the reward.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from estlab.engine.core import Array
from estlab.engine.core.charts import short
from estlab.engine.numerics.gan_losses import Term

LOG_RATIOS = np.linspace(-7, 7, 281)  # A pair is judged at these values of log r.
EVEN = len(LOG_RATIOS) // 2  # This is the place of r = 1.
_RATIOS = np.exp(LOG_RATIOS)
_PLAINEST_RATIO = 2  # A message gives the example that is nearest to this.

_SCORES = np.sinh(np.linspace(-14.5, 14.5, 2001))  # They lie close together near 0, and reach a million.
_FIRST_SCORES = 1.0  # An untrained D gives scores of about this size.
_OVERFLOW = 1e300
_GRIDS_A_SEARCH = 6
_REFINED_POINTS = 21  # Each grid after the first is then ten times as fine.

# Smaller differences are taken for rounding. All but _SAME_SCORE are relative.
_SAME_AS_TOP = 1e-12
_SAME_SCORE = 1e-5
_SAME_PSI = 1e-10
_SAME_REWARD = 1e-6


class Design(NamedTuple):
    """The verdict on a pair φ, ψ."""

    best: Array | None  # It has the best t for each of LOG_RATIOS, or is None if some ratio has no best t.
    flaw: str  # It is empty for a correct design.


class _Landscape(NamedTuple):
    """D's reward, with a row for each ratio and a column for each score."""

    t: Array
    rewards: Array
    slopes: Array
    top: Array  # (ratios, 1), each row's highest reward

    def is_clearly_below(self, level: Array) -> Array:
        """Tell where the reward is below `level` by more than rounding."""
        return level - self.rewards > _SAME_REWARD * (np.abs(self.rewards) + np.abs(self.top))


@lru_cache(maxsize=16)
@np.errstate(all="ignore")
def design(phi: Term, psi: Term) -> Design:
    """Return the pair's best scores, and the first flaw that it has."""
    t = _usable_scores(phi, psi)
    on_real = phi(t)
    on_fake = psi(t)
    rewards = on_real.value + _RATIOS[:, None] * on_fake.value
    slopes = on_real.slope + _RATIOS[:, None] * on_fake.slope
    landscape = _Landscape(t, rewards, slopes, rewards.max(axis=1, keepdims=True))

    flaw = _no_best_score(landscape)
    if flaw:
        return Design(None, flaw)
    best = best_scores(phi, psi, _RATIOS)
    return Design(best, _no_signal(psi, best) or _several_peaks(landscape) or _no_slope(landscape, best))


def _no_best_score(landscape: _Landscape) -> str:
    """Return the flaw of a reward that is highest at an end of the scores, if it has that flaw."""
    nearly_top = (landscape.top - _SAME_AS_TOP * np.abs(landscape.top))[:, 0]
    runs_down = landscape.rewards[:, 0] >= nearly_top
    runs_up = landscape.rewards[:, -1] >= nearly_top
    row = _example(runs_down | runs_up)
    if row is None:
        return ""
    if runs_down[row] and runs_up[row]:
        return "D has no single best score: it does as well at −∞ as at +∞"
    way = "+∞" if runs_up[row] else "−∞"
    return f"D has no best score. Where r = {short(_RATIOS[row], 2)}, nothing stops t on its way to {way}"


def _no_signal(psi: Term, best: Array) -> str:
    """Return the flaw of a best score that does not change around r = 1, if it has that flaw."""
    on_fake = psi(best).value
    has_same_score = np.abs(best - best[EVEN]) < _SAME_SCORE
    has_same_psi = np.isclose(on_fake, on_fake[EVEN], rtol=_SAME_PSI, atol=0)
    is_flat = has_same_score | has_same_psi
    if not (is_flat[EVEN - 1] and is_flat[EVEN + 1]):
        return ""
    flat_ratios = _RATIOS[is_flat]
    where = f"for every r from {short(flat_ratios[0], 2)} to {short(flat_ratios[-1], 2)}"
    if is_flat.all():
        where = "whatever r is"
    return f"D's best score is the same {where}, so G is not told that it is wrong"


def _several_peaks(landscape: _Landscape) -> str:
    """Return the flaw of a reward with a valley, which is a score with a higher reward on both sides."""
    highest_to_left = np.maximum.accumulate(landscape.rewards, axis=1)
    highest_to_right = np.maximum.accumulate(landscape.rewards[:, ::-1], axis=1)[:, ::-1]
    is_in_valley = landscape.is_clearly_below(np.minimum(highest_to_left, highest_to_right))
    row = _example(is_in_valley.any(axis=1))
    if row is None:
        return ""
    return (
        f"Where r = {short(_RATIOS[row], 2)}, D's reward has more than one peak, and D can climb a wrong one"
    )


def _no_slope(landscape: _Landscape, best: Array) -> str:
    """Return the flaw of a reward whose slope does not lead to its peak, as on a staircase.

    Only the scores that D must cross count: those between its first ones and its best ones.
    """
    t = landscape.t
    must_cross = (t >= min(best.min(), -_FIRST_SCORES)) & (t <= max(best.max(), _FIRST_SCORES))
    leads_to_peak = landscape.slopes * (best[:, None] - t) > 0
    is_stuck = must_cross & landscape.is_clearly_below(landscape.top) & ~leads_to_peak
    row = _example(is_stuck.any(axis=1))
    if row is None:
        return ""
    place = np.quantile(t[is_stuck[row]], 0.5, method="nearest")
    return (
        f"Where r = {short(_RATIOS[row], 2)}, D's reward has no slope towards its peak "
        f"at t = {short(place, 2)}, and D learns from slopes alone"
    )


def _example(holds: ArrayLike) -> int | None:
    """Return the place of a ratio for which something holds, or None if there is none."""
    rows = np.flatnonzero(holds)
    if not rows.size:
        return None
    return int(rows[np.abs(LOG_RATIOS[rows] - np.log(_PLAINEST_RATIO)).argmin()])


def _usable_scores(phi: Term, psi: Term) -> Array:
    """Return the stretch of _SCORES around 0 in which neither term overflows."""
    works = (np.abs(phi(_SCORES).value) < _OVERFLOW) & (np.abs(psi(_SCORES).value) < _OVERFLOW)
    broken = _SCORES[~works]
    low = broken[broken < 0].max(initial=-np.inf)
    high = broken[broken > 0].min(initial=np.inf)
    return _SCORES[(low < _SCORES) & (high > _SCORES)]


@np.errstate(all="ignore")
def best_scores(phi: Term, psi: Term, ratios: Array) -> Array:
    """Return the t that maximises φ(t) + r·ψ(t), for each ratio r.

    It searches a grid, and then ever finer ones between the best point's two neighbours.
    """
    rows = np.arange(len(ratios))
    t = _usable_scores(phi, psi)[None]
    for _ in range(_GRIDS_A_SEARCH):
        rewards = np.nan_to_num(phi(t).value + ratios[:, None] * psi(t).value, nan=-np.inf)
        peak = rewards.argmax(axis=1)
        t = np.broadcast_to(t, rewards.shape)
        best = t[rows, peak]
        left = t[rows, np.maximum(peak - 1, 0)]
        right = t[rows, np.minimum(peak + 1, t.shape[1] - 1)]
        t = np.linspace(left, right, _REFINED_POINTS, axis=1)
    return best
