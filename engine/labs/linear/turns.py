"""What would change a verdict: more pairs for the loser, or another value of a setting.

A value between two measured points is named only where its interval is narrow. Otherwise the words fall back
on a point that was measured, which says less and is still true.
"""

import numpy as np

from estlab.engine.core import Array
from estlab.engine.lab_common.estimators import DISCRIMINATIVE
from estlab.engine.labs.linear.comparison import DECIBELS
from estlab.engine.labs.linear.crossings import Crossing, crossing_between, crossings, has_peak_between
from estlab.engine.labs.linear.curve_statistics import CurveStatistics
from estlab.engine.labs.linear.plan import ORACLE_COLUMN, Sweep
from estlab.engine.labs.linear.sweeps import SWEEPS
from estlab.engine.labs.linear.verdict import Duel
from estlab.engine.numerics.linear_theory import discriminative_excess

# An interval is narrow if its ends are within this ratio on a logarithmic axis.
_NARROW_RATIO = 1.3
# On any other axis, they must be within this share of the sweep's span.
_NARROW_SHARE = 0.1


def pairs_to_match(curves: CurveStatistics, duel: Duel) -> str:
    """Say how many pairs the loser needs to reach the winner's present error, as a phrase with no subject.

    It is empty if the sweep over n_t cannot tell. The duel must be decided.
    """
    plan = curves.plan
    n_t = curves.settings.n_t
    sweep = plan.sweep_of("n_t")
    if sweep is None or sweep.values[-1] <= n_t or not curves.estimator(duel.trailer).learns:
        return ""
    row_of = dict(zip(sweep.values, sweep.rows, strict=True)) | {n_t: plan.current}
    counts = sorted(row_of)
    now = counts.index(n_t)
    # These gaps are positive where the loser, with that many pairs, is below the winner's present error.
    gaps = curves.gaps_to_point(duel.trailer, plan.current, duel.leader).at([row_of[n] for n in counts])

    ahead = [index for index in range(now + 1, len(counts)) if gaps.first_wins[index]]
    if not ahead:
        stays_behind = gaps.second_wins[-1] and not (gaps.db[now:] > 0).any()
        return f"does not match it with {counts[-1]:,} pairs either" if stays_behind else ""
    enough = ahead[0]
    too_few = max((index for index in range(now, enough) if gaps.second_wins[index]), default=now)

    # Only a curve that falls smoothly from here on tells the fewest pairs that would do.
    has_peak = has_peak_between(curves.settings, "n_t", n_t, counts[enough])
    if not has_peak and not gaps.by_median[now:enough].any():
        crossing = crossing_between(SWEEPS["n_t"].axis, counts, gaps, too_few, enough)
        if _is_narrow(crossing, sweep):
            return f"needs about {max(round(crossing.round_x), n_t + 1):,} pairs to match it"
    return (
        _exact_match(curves, duel, int(counts[enough]))
        or f"needs at most {counts[enough]:,} pairs to match it"
    )


def _exact_match(curves: CurveStatistics, duel: Duel, enough: int) -> str:
    """Say from how many pairs on least squares matches the winner, if it lost and its closed form holds.

    The closed form covers the counts between the peak and the sweep, which no trial measured. It says nothing
    of those below the peak, so the words do not either.
    """
    settings = curves.settings
    row = curves.plan.current
    holds = curves.estimator(duel.trailer) is DISCRIMINATIVE and settings.linear and not settings.snr_shift_db
    gap = curves.gaps(ORACLE_COLUMN, duel.leader).at(row)
    if not holds or gap.by_median or np.isnan(gap.reach):
        return ""
    first = settings.n_x + 3  # With fewer pairs, the mean error is infinite.
    counts = np.arange(first, enough + 1)
    behind_oracle = DECIBELS * np.log(discriminative_excess(np.array(settings.n_x), counts))

    def pairs_for(db: Array) -> int:
        """Give the fewest pairs with which least squares is within this gap of the oracle."""
        return first + int((behind_oracle > db).sum())

    fewest = pairs_for(gap.db + gap.reach)
    likeliest = pairs_for(gap.db)
    most = pairs_for(gap.db - gap.reach)
    if not settings.n_t < likeliest <= enough or most > _NARROW_RATIO * fewest:
        return ""
    return f"matches it from about {likeliest:,} pairs on"


def overtaking(curves: CurveStatistics, sweep: Sweep, gainer: int, other: int, start: float) -> str:
    """Say where one column surely has a lower mean error than another, as in "at SNR = 20 dB".

    It names the place on the sweep that is nearest to the value `start`, and is empty if there is none.
    """
    swept = SWEEPS[sweep.key]
    gaps = curves.gaps(gainer, other).at(sweep.rows)
    values = np.array(sweep.values)
    winning = values[gaps.decided & (gaps.db > 0)]
    if not len(winning):
        return ""
    nearest = float(winning[np.abs(winning - start).argmin()])
    at_nearest = f"at {swept.name} = {swept.spell(nearest)}"

    is_upward = nearest > start
    is_beyond = values > nearest if is_upward else values < nearest
    if (is_beyond & (gaps.second_wins | gaps.by_median)).any():
        return at_nearest  # The word "once" would promise a lead that does not last.
    for crossing in crossings(curves, sweep, gainer, other):
        value = round(crossing.round_x) if swept.axis.whole else crossing.round_x
        is_on_the_way = start < value <= nearest if is_upward else nearest <= value < start
        if is_on_the_way and crossing.first_wins_above == is_upward and _is_narrow(crossing, sweep):
            side = "above" if is_upward else "below"
            return f"once {swept.name} goes {side} about {swept.spell(value)}"
    return at_nearest


def _is_narrow(crossing: Crossing, sweep: Sweep) -> bool:
    if SWEEPS[sweep.key].axis.log:
        return crossing.high <= _NARROW_RATIO * crossing.low
    return crossing.high - crossing.low <= _NARROW_SHARE * (sweep.values[-1] - sweep.values[0])
