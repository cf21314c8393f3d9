"""The sentence that says which of two estimators has the lower error at the current setting."""

import math
from typing import NamedTuple

from estlab.engine.core.wording import fixed
from estlab.engine.labs.linear.comparison import LEVEL_DB, Gaps
from estlab.engine.labs.linear.curve_statistics import CurveStatistics

_ROUGH_DB = 0.1  # A gap is written to this precision, so one that is less sure gets the word "about".
_SURELY_LEVEL_DB = 0.01  # A tie that is less sure than this may be chance too.


class Duel(NamedTuple):
    """Two columns in the order of their errors at the current setting, and the gap between them there."""

    leader: int
    trailer: int
    gap: Gaps  # Its dB are not negative.

    @classmethod
    def of(cls, curves: CurveStatistics, first: int, second: int) -> "Duel":
        gap = curves.gaps(first, second).at(curves.plan.current)
        if gap.db >= 0:
            return cls(first, second, gap)
        return cls(second, first, gap._replace(db=-gap.db))


def verdict(curves: CurveStatistics, first: int, second: int) -> str:
    """Say which of two columns wins, and by how much. It says "beats" only where that is sure."""
    duel = Duel.of(curves, first, second)
    gap = duel.gap
    leader = curves.estimator(duel.leader).label
    trailer = curves.estimator(duel.trailer).label

    if gap.by_median:
        missing = _missing_mean(curves, first, second)
        if gap.sure:
            return f"{missing} By their medians, {leader} beats {trailer} by {amount(gap)}."
        return f"{missing} The medians of {leader} and {trailer} are too close to tell apart."
    if gap.decided:
        return f"{leader} beats {trailer} by {amount(gap)}."
    if gap.db <= LEVEL_DB:
        both = f"{curves.estimator(first).label} and {curves.estimator(second).label}"
        standing = "level" if gap.margin < _SURELY_LEVEL_DB else "too close to tell apart"
        return f"{both} are {standing}."
    if gap.db > gap.margin:
        # The gap is no chance, but the leader has a tail that the trials may have missed.
        return f"{leader} leads {trailer} by {amount(gap)}, but rare large errors could change that."
    return f"{leader} leads {trailer} by {amount(gap)}, which may still be chance."


def amount(gap: Gaps) -> str:
    """Write the size of one gap, such as "1.6 dB", "0.03 dB" or "about 4.2 dB"."""
    return decibels(float(gap.db), float(gap.margin))


def decibels(db: float, margin: float) -> str:
    """Write the size of a gap that is not 0, and is sure to within the margin."""
    size = abs(db)
    first_digit_place = -math.floor(math.log10(float(f"{size:.1g}")))
    text = f"{fixed(size, max(1, first_digit_place))} dB"
    return text if margin <= _ROUGH_DB else f"about {text}"


def _missing_mean(curves: CurveStatistics, first: int, second: int) -> str:
    """Say which column has no mean to compare. If neither has, it names the one with the heavier tail."""
    row = curves.plan.current
    lacking = [column for column in (first, second) if curves.heavy[row, column]]
    column = min(lacking, key=lambda column: curves.moments[row, column])
    estimator = curves.estimator(column)
    if estimator.tail_is_guessed:
        return f"{estimator.label} may have no reliable mean error here."
    if curves.moments[row, column] == 0:
        return f"{estimator.label} has an infinite mean error here."
    return f"{estimator.label} has no reliable mean error here."
