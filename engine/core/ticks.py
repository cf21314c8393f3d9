"""Where an axis has its ticks, on screen and in figures alike."""

from functools import lru_cache

import numpy as np

from estlab.engine.core.charts import Axis, short


@lru_cache(maxsize=512)
def ticks(axis: Axis, low: float, high: float, most: int) -> list[tuple[float, str]]:
    """Choose at most `most` round values between two positions, each with its label."""
    most = max(most, 2)
    if axis.log and high - low >= 0.8:
        decades = np.arange(np.floor(max(low, -300)), np.ceil(min(high, 300)) + 1)
        choices = [(decades[:, None] + np.log10(steps)).ravel() for steps in ([1, 2, 5], [1, 3])]
        choices += [decades[decades % every == 0] for every in (1, 2, 3, 5, 10, 50, 200)]
        inside = (choice[(choice >= low) & (choice <= high)] for choice in choices)
        positions = next((choice for choice in inside if len(choice) <= most), decades[:0])
        return [(float(position), _decade_label(axis.value_at(position))) for position in positions]
    first, last = axis.value_at(low), axis.value_at(high)
    if not last > first:
        return []
    unit = 10.0 ** np.floor(np.log10((last - first) / (most + 1)))
    values = np.zeros(0)
    for multiple in (1, 2, 5, 10, 20):
        step = max(multiple * unit, 1.0) if axis.whole else multiple * unit
        finer, values = values, np.arange(np.ceil(first / step), np.floor(last / step) + 1) * step + 0.0
        if len(values) <= most:
            break
    if len(values) < 2 <= len(finer):  # one tick gives no scale
        values = finer[[0, -1]]
    return [(float(p), short(v, 9)) for p, v in zip(axis.place(values), values, strict=True)]


def _decade_label(value: float) -> str:
    if 0.99e-2 <= value < 0.99e4:
        return short(value)
    mantissa, exponent = f"{value:.0e}".split("e")
    power = "10" + str(int(exponent)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return power if mantissa == "1" else f"{mantissa}·{power}"
