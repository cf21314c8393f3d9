"""Solves T(z, θ) = x for z, where T is a typed formula.

A table of T gives an interval that holds z. Newton's method then finds z, and falls back on bisection
whenever a step would leave that interval.
"""

from collections.abc import Callable

import numpy as np

from estlab.engine.core import Array
from estlab.engine.numerics.sources import Source

_TABLE_SIZE = 600
_FINEST = 0.01  # The table is even in z below this size, and even in log z above it.
# The table reaches twice as far as Z does with this chance, and at least this far, to take in outliers.
_FARTHEST_CHANCE = 1e-9
_LEAST_REACH = 2000
_ROUNDS = 40
_TOLERANCE = 1e-4  # A Newton step below this share of the table's interval is the last, and is still taken.
_RELATIVE_ROUNDING = 1e-15

# Both take z as (trials, 1, count) and θ. The first gives T, and the second gives T and ∂T/∂z.
Curve = Callable[[Array, Array], Array]
CurveWithSlope = Callable[[Array, Array], tuple[Array, Array]]


class Inverse:
    def __init__(self, source: Source, curve: Curve, curve_with_slope: CurveWithSlope) -> None:
        self._curve = curve
        self._curve_with_slope = curve_with_slope
        reach = np.arcsinh(max(2 * source.reach(_FARTHEST_CHANCE), _LEAST_REACH) / _FINEST)
        self._table_z = _FINEST * np.sinh(np.linspace(-reach, reach, _TABLE_SIZE))

    @np.errstate(all="ignore")
    def __call__(self, x: Array, theta: Array) -> Array:
        """Give z as (trials, 1, count), or NaN where T never reaches x or turns back first.

        x is (trials, 1, count), or one trial that serves for every θ.
        """
        wanted = np.broadcast_to(x[:, 0], (len(theta), x.shape[-1]))
        places, rises = self._look_up(wanted, theta)
        below = np.nan_to_num(places).astype(int).clip(max=_TABLE_SIZE - 2)
        low = self._table_z[below]
        high = self._table_z[below + 1]
        first_z = low + (places - below) * (high - low)
        return self._refined(first_z, low, high, wanted, theta, rises)[:, None]

    def _look_up(self, wanted: Array, theta: Array) -> tuple[Array, Array]:
        """Give each x's fractional index in the table, and for each trial 1 if T rises and −1 if it falls.

        Only the stretch around z = 0 is used, as far as T keeps its direction.
        """
        tables = self._curve(self._table_z[None, None], theta)[:, 0]
        middle = _TABLE_SIZE // 2
        rises = np.sign(tables[:, middle] - tables[:, middle - 1])
        indices = np.arange(_TABLE_SIZE)
        places = np.empty(wanted.shape)
        for trial, sign in enumerate(rises):
            rising_table = sign * tables[trial]
            turns = np.flatnonzero(~(np.diff(rising_table) > 0))
            first = turns[turns < middle].max(initial=-1) + 1
            last = turns[turns >= middle].min(initial=_TABLE_SIZE)
            stretch = slice(first, last + 1)
            places[trial] = np.interp(
                sign * wanted[trial], rising_table[stretch], indices[stretch], left=np.nan, right=np.nan
            )
        return places, rises

    def _refined(self, z: Array, low: Array, high: Array, wanted: Array, theta: Array, rises: Array) -> Array:
        """Improve z in place, between `low` and `high`. These and `wanted` are all (trials, count)."""
        first_width = high - low
        trials = np.arange(len(theta))  # A trial leaves this list once all its x are solved.
        for _ in range(_ROUNDS):
            here = z[trials]
            values, slopes = self._curve_with_slope(here[:, None], theta[trials])
            miss = values[:, 0] - wanted[trials]
            slope = slopes[:, 0]
            newton = here - miss / slope
            stepped = np.where((low <= newton) & (newton <= high), newton, here)
            rounding = _RELATIVE_ROUNDING * np.abs(wanted[trials])
            allowed = _TOLERANCE * np.abs(slope) * first_width[trials] + rounding
            unsolved = np.abs(miss) > allowed
            if not unsolved.any():
                z[trials] = stepped
                return z

            too_high = rises[trials, None] * miss > 0
            low = np.where(unsolved & ~too_high, here, low)
            high = np.where(unsolved & too_high, here, high)
            z[trials] = np.where(unsolved & (stepped == here), (low + high) / 2, stepped)

            going_on = unsolved.any(axis=1)
            trials = trials[going_on]
            low = low[going_on]
            high = high[going_on]
            unsolved = unsolved[going_on]
        z[trials] = np.where(unsolved, np.nan, z[trials])  # Such an x lies in a gap that T jumps over.
        return z
