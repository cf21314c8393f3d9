"""Where two estimators' curves cross, with a 95% interval."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from estlab.engine.core import Array
from estlab.engine.labs.linear.plan import Sweep
from estlab.engine.labs.linear.results import Results
from estlab.engine.labs.linear.sweeps import SWEEPS

_FINE = 501


class Crossing(NamedTuple):
    x: float
    low: float
    high: float
    first_wins_above: bool


def crossings(results: Results, sweep: Sweep, first: int, second: int) -> Iterator[Crossing]:
    """Curves cross where each surely wins on one side, and both have a mean all the way between."""
    gaps, axis = results.gaps(first, second).at(sweep.rows), SWEEPS[sweep.key].axis
    places, db = axis.place(np.array(sweep.values, float)), np.where(gaps.by_median, np.nan, gaps.db)
    for left, right in pairwise(np.flatnonzero(gaps.decided).tolist()):
        between = slice(left, right + 1)
        if db[left] * db[right] > 0 or gaps.by_median[between].any():
            continue
        fine, straight, smooth = read_between(places, db, left, right)
        at, reach = int(np.abs(smooth).argmin()), np.interp(fine, places[between], gaps.reach[between])
        low, high = fine[0], fine[-1]
        if np.isfinite(reach).all() and np.isfinite(db[max(left - 1, 0) : right + 2]).sum() > 2:
            # The two readings differ by about as much as either can be wrong, so the interval holds both.
            unsure = (np.minimum(straight, smooth) <= reach) & (np.maximum(straight, smooth) >= -reach)
            unsure[at] = unsure[np.abs(straight).argmin()] = True
            ends = np.flatnonzero(unsure)[[0, -1]] + (-1, 1)
            low, high = fine[ends.clip(0, _FINE - 1)]
        x, low, high = (float(f"{axis.value_at(float(place)):.6g}") for place in (fine[at], low, high))
        yield Crossing(x, low, high, bool(db[right] > 0))


def read_between(places: Array, values: Array, left: int, right: int) -> tuple[Array, Array, Array]:
    """Give close places between two points, and the values there by straight lines and by a cubic."""
    fine, around = np.linspace(places[left], places[right], _FINE), np.arange(len(places))
    around = around[(left - 1 <= around) & (around <= right + 1) & np.isfinite(values)]
    cubic = Polynomial.fit(places[around], values[around], min(3, len(around) - 1))
    return fine, np.interp(fine, places[around], values[around]), cubic(fine)
