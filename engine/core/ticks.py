"""Where an axis has its ticks, on screen and in figures alike."""

import math
from functools import lru_cache

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Axis, short
from estlab.engine.core.charts.axis import LARGEST_EXPONENT

Tick = tuple[float, str]  # It has a position and a label.

# A log axis that covers fewer decades would have too few round ticks, so it gets evenly spaced values.
_FEWEST_DECADES = 0.8
_ALL_DIGITS = 9  # These tell apart the ticks of a deep zoom, and still hide rounding errors.
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@lru_cache(maxsize=512)
def ticks(axis: Axis, low: float, high: float, most: int) -> list[Tick]:
    """Return at most `most` ticks at round values, between the positions `low` and `high`."""
    most = max(most, 2)
    if axis.knee:
        return _ticks_around_zero(axis, high, most)
    if axis.log and high - low >= _FEWEST_DECADES:
        positions = _decade_positions(low, high, most)
        return [(float(position), _decade_label(axis.value_at(position))) for position in positions]
    values = _even_values(axis.value_at(low), axis.value_at(high), most, axis.whole)
    labels = [short(value, _ALL_DIGITS) for value in values]
    return list(zip(axis.place(values).tolist(), labels, strict=True))


def round_values(least: float, most: float) -> list[float]:
    """Return …, 0.5, 1, 2, 3, 5, 10, 20, … in the decades from that of `least` to that of `most`."""
    exponents = range(math.floor(math.log10(least)), math.floor(math.log10(most)) + 1)
    return [float(f"{digit}e{exponent}") for exponent in exponents for digit in (1, 2, 3, 5)]


def _ticks_around_zero(axis: Axis, end: float, most: int) -> list[Tick]:
    """Return ticks for an axis with a knee, from −end to end: at 0, at both ends, and where there is room."""
    least_gap = 2 * end / (most + 1)
    largest = axis.value_at(end)
    positions = [end]
    for value in reversed(round_values(min(axis.knee, largest / 10), largest)):
        position = axis.place(np.array(value)).item()
        has_room = least_gap <= position <= positions[-1] - least_gap
        if has_room and 2 * len(positions) + 3 <= most:  # It comes with its mirror image, and 0 is to come.
            positions.append(position)
    both_sides = sorted([0.0, *positions, *(-position for position in positions)])
    return [(position, short(axis.value_at(position))) for position in both_sides]


def _decade_positions(low: float, high: float, most: int) -> Array:
    """Return the logarithms of the finest round series that has at most `most` values in the range."""
    first = np.floor(max(low, -LARGEST_EXPONENT))
    last = np.ceil(min(high, LARGEST_EXPONENT))
    decades = np.arange(first, last + 1)
    series = [(decades[:, None] + np.log10(within)).ravel() for within in ([1, 2, 5], [1, 3])]
    series += [decades[decades % every == 0] for every in (1, 2, 3, 5, 10, 50, 200)]
    for positions in series:
        inside = positions[(positions >= low) & (positions <= high)]
        if len(inside) <= most:
            return inside
    return np.zeros(0)


def _even_values(first: float, last: float, most: int, whole: bool) -> Array:
    """Return the multiples in the range of the smallest round step that has at most `most` of them."""
    values = np.zeros(0)
    if not last > first:
        return values
    unit = 10.0 ** np.floor(np.log10((last - first) / (most + 1)))
    for multiple in (1, 2, 5, 10, 20):
        step = max(multiple * unit, 1.0) if whole else multiple * unit
        finer = values
        counts = np.arange(np.ceil(first / step), np.floor(last / step) + 1)
        values = counts * step + 0.0  # The sum turns −0 into 0.
        if len(values) <= most:
            break
    if len(values) < 2 <= len(finer):  # One tick gives no scale, so the finer step gives its two ends.
        return finer[[0, -1]]
    return values


def _decade_label(value: float) -> str:
    """Write 0.01 to 5,000 in full, and anything else as in 3·10⁻⁴."""
    if 0.99e-2 <= value < 0.99e4:  # The bounds allow for rounding.
        return short(value)
    mantissa, exponent = f"{value:.0e}".split("e")
    power = "10" + str(int(exponent)).translate(_SUPERSCRIPTS)
    return power if mantissa == "1" else f"{mantissa}·{power}"
