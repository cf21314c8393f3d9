"""Tells a series, in which each row follows from those before it, from independent rows that are sorted."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled

_LAGS = 8  # a log may take several sensors in turn
_FALSE_ALARMS = 1e-3
_WEAKEST, _SMALLEST = 0.2, 0.01  # an autocorrelation, and its share of a column's variance
_FEWEST_ROWS = 12


def is_clock(column: Array) -> bool:
    """Whether it moves in equal steps, apart from a few gaps."""
    steps = np.diff(column)
    usual = np.median(steps)
    return bool(usual != 0 and np.isclose(steps, usual, rtol=0.01, atol=0).mean() > 0.9)


def is_sorted(column: Array) -> bool:
    """Whether the rows seem sorted by it, as a whole or within blocks."""
    steps = np.diff(column)
    rises, falls = (steps > 0).sum(), (steps < 0).sum()
    return bool(rises + falls and min(rises, falls) <= 0.15 * (rises + falls) and not is_clock(column))


def _curves_in(key: Array) -> Array:
    """Columns that can together follow any smooth function of the key."""
    _, kind, counts = np.unique(key, return_inverse=True, return_counts=True)
    ranks = (2 * counts.cumsum() - counts)[kind] / len(key) - 1
    centred = key - np.median(key)
    degree = int(np.clip(len(key) // 20, 1, 7))
    powers = np.vander(centred / np.abs(centred).max(), min(degree, 3) + 1)
    return np.hstack([np.polynomial.legendre.legvander(ranks, degree), powers])


def memory(rows: Array, keys: Sequence[Array], *, is_dated: bool) -> float:
    """The strongest autocorrelation that no sorting explains, or 0 if none is beyond chance.

    rows: standardised, in their order. keys: the columns that they are sorted by.
    Sorting makes neighbours alike too, but only through the key. So what the keys explain is taken out first,
    and so is a steady rise, since the key may not be in the table. Between dates, a rise is a drift in time.
    """
    count = len(rows)
    if count < _FEWEST_ROWS:
        return 0.0
    places = (np.arange(count) + 0.5) / count
    trends = [np.ones(count)] if is_dated else [np.ones(count), places, ndtri(places)]
    basis, sizes, _ = np.linalg.svd(np.column_stack([*trends, *map(_curves_in, keys)]), full_matrices=False)
    basis = basis[:, sizes > 1e-9 * sizes[0]]
    weakest = max(_WEAKEST, -ndtri(_FALSE_ALARMS / rows.shape[1]) / count**0.5)
    strongest = 0.0
    for column in rows.T:
        raise_if_cancelled()
        rest = column - basis @ (column @ basis)
        for lag in range(1, min(_LAGS, count // 50 + 1) + 1):
            products = rest[lag:] * rest[:-lag]
            # The last test is for two outliers that happen to be neighbours.
            least = max(weakest * (rest @ rest), _SMALLEST * count, 2 * (products @ products) ** 0.5)
            if (total := products.sum()) > least:
                strongest = max(strongest, float(total / (rest @ rest)))
    return strongest
