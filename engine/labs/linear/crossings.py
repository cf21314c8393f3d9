"""Where two estimators' curves cross, with a 95% interval."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from estlab.engine.core import Array
from estlab.engine.core.charts import Axis
from estlab.engine.labs.linear.comparison import Gaps
from estlab.engine.labs.linear.curve_statistics import CurveStatistics
from estlab.engine.labs.linear.plan import Sweep
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.sweeps import SWEEPS

_READINGS = 501  # A gap is read at this many places between two points.
_TABLE_DIGITS = 6


class Crossing(NamedTuple):
    """A value of a setting at which a gap is 0, with the ends of its interval."""

    x: float
    low: float
    high: float
    first_wins_above: bool

    @property
    def round_x(self) -> float:
        """x with two digits, or with as many more as keep it inside its interval."""
        for digits in range(2, _TABLE_DIGITS):
            rounded = _to_digits(self.x, digits)
            if self.low <= rounded <= self.high:
                return rounded
        return self.x


def crossings(curves: CurveStatistics, sweep: Sweep, first: int, second: int) -> Iterator[Crossing]:
    """Yield the crossings of two columns' curves, from left to right.

    Curves cross between two points where opposite sides surely win, if both have a mean all the way
    between and neither can have a peak there.
    """
    gaps = curves.gaps(first, second).at(sweep.rows)
    for left, right in pairwise(np.flatnonzero(gaps.decided).tolist()):
        if gaps.db[left] * gaps.db[right] > 0 or gaps.by_median[left : right + 1].any():
            continue
        if not has_peak_between(curves.settings, sweep.key, sweep.values[left], sweep.values[right]):
            yield crossing_between(SWEEPS[sweep.key].axis, sweep.values, gaps, left, right)


def has_peak_between(settings: LinearSettings, key: str, low: float, high: float) -> bool:
    """Tell whether an error may peak strictly between two values of a setting.

    That happens where a matrix that a rule inverts is square: where two of N_x, N_y and n_t − 1 are equal.
    The errors on its two sides then say nothing of those between.
    """
    peaks = {
        "n_t": (settings.n_x + 1, settings.n_y + 1),
        "n_x": (settings.n_t - 1, settings.n_y),
        "n_y": (settings.n_t - 1, settings.n_x),
    }
    return any(low < peak < high for peak in peaks.get(key, ()))


def crossing_between(axis: Axis, values: Sequence[float], gaps: Gaps, left: int, right: int) -> Crossing:
    """Give the crossing between the points `left` and `right`, whose gaps have opposite signs.

    The gap is read between them in two ways: on a cubic through the nearest points, which gives the crossing,
    and on straight lines. The two differ by about as much as either can be wrong, so the interval holds every
    place where a gap between the two readings lies within the band of 0.
    """
    places = axis.place(np.array(values, float))
    db = np.where(gaps.by_median, np.nan, gaps.db)
    near = np.arange(max(left - 1, 0), min(right + 2, len(places)))
    near = near[np.isfinite(db[near])]

    fine = np.linspace(places[left], places[right], _READINGS)
    straight = np.interp(fine, places[near], db[near])
    cubic = Polynomial.fit(places[near], db[near], min(3, len(near) - 1))(fine)
    between = slice(left, right + 1)
    reach = np.interp(fine, places[between], gaps.reach[between])

    if np.isfinite(reach).all() and len(near) > 2:
        low, high = _unsure_stretch(straight, cubic, reach)
    else:
        # With no band, or no second reading, the crossing may be anywhere between the two points.
        low = 0
        high = _READINGS - 1

    def value_at(reading: int) -> float:
        return _to_digits(axis.value_at(float(fine[reading])), _TABLE_DIGITS)

    zero = int(np.abs(cubic).argmin())
    return Crossing(value_at(zero), value_at(low), value_at(high), first_wins_above=bool(db[right] > 0))


def _unsure_stretch(straight: Array, cubic: Array, reach: Array) -> tuple[int, int]:
    """Give the indices of the readings just before and just after those at which the gap may be 0."""
    may_be_zero = (np.minimum(straight, cubic) <= reach) & (np.maximum(straight, cubic) >= -reach)
    may_be_zero[np.abs(cubic).argmin()] = True
    may_be_zero[np.abs(straight).argmin()] = True
    unsure = np.flatnonzero(may_be_zero)
    return max(int(unsure.min()) - 1, 0), min(int(unsure.max()) + 1, _READINGS - 1)


def _to_digits(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")
