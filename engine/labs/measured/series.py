"""Tells a series, in which each row follows from those before it, from independent rows that are sorted."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled

_LAGS = 8  # A log may take several sensors in turn.
_ROWS_FOR_EACH_LAG = 50
_FALSE_ALARMS = 1e-3  # With this chance, each test finds a series in independent rows.
_WEAKEST = 0.2  # A weaker autocorrelation leaks too little to matter.
_SMALLEST_SHARE = 0.01  # So does one that carries less of the variance than this.
_FEWEST_ROWS = 12
_EVEN_STEPS = 0.9  # More than this share of a clock's steps are even.
_STEP_TOLERANCE = 0.01  # A step is even if it differs from the median step by at most this share.
_STEPS_BACK = 0.15  # A column that is sorted within blocks steps back at most this often.
_ROWS_FOR_EACH_DEGREE = 20
_HIGHEST_DEGREE = 7
_HIGHEST_POWER = 3
_NEGLIGIBLE = 1e-9  # A singular value below this share of the largest counts as 0.


def is_clock(column: Array) -> bool:
    """Return whether the column moves in equal steps, apart from a few gaps."""
    steps = np.diff(column)
    middle = len(steps) // 2
    usual = np.partition(steps, middle)[middle]
    is_usual = np.abs(steps - usual) <= _STEP_TOLERANCE * abs(usual)
    return bool(usual != 0 and is_usual.mean() > _EVEN_STEPS)


def is_sorted(column: Array) -> bool:
    """Return whether the rows seem sorted by this column, as a whole or within blocks."""
    rises = np.count_nonzero(column[1:] > column[:-1])
    falls = np.count_nonzero(column[1:] < column[:-1])
    if rises + falls == 0:
        return False
    return bool(min(rises, falls) <= _STEPS_BACK * (rises + falls)) and not is_clock(column)


def memory(rows: Array, keys: Sequence[Array], *, ignores_rise: bool) -> float:
    """Return the strongest autocorrelation that no sorting explains, or 0 if none is beyond chance.

    rows: (n, columns), standardised, in their order. keys: the columns that they are sorted by.
    Sorting makes neighbours alike too, but only through the key. So what the keys explain is taken out first.
    With `ignores_rise`, so is a steady rise, since the key may not be in the table.
    """
    if len(rows) < _FEWEST_ROWS:
        return 0.0
    trends = _trends(len(rows), keys, ignores_rise=ignores_rise)
    rest = rows - trends @ (trends.T @ rows)
    return _memory_of_one_column(rest) or _memory_of_all_columns(rest, trends)


def _trends(count: int, keys: Sequence[Array], *, ignores_rise: bool) -> Array:
    """Return orthonormal columns that span all that sorting could explain."""
    columns = [np.ones(count)]
    if ignores_rise:
        quantiles = (np.arange(count) + 0.5) / count
        columns += [quantiles, ndtri(quantiles)]  # These are a sorted uniform key and a sorted Gaussian one.
    columns += [_smooth_functions_of(key) for key in keys]
    basis, lengths, _ = np.linalg.svd(np.column_stack(columns), full_matrices=False)
    return basis[:, lengths > _NEGLIGIBLE * lengths[0]]


def _smooth_functions_of(key: Array) -> Array:
    """Return columns that can together follow any smooth function of the key.

    They are Legendre polynomials of its rank, and low powers of the key itself.
    """
    distinct = np.unique_all(key)
    middle_ranks = distinct.counts.cumsum() - distinct.counts / 2
    ranks = 2 * middle_ranks[distinct.inverse_indices] / len(key) - 1  # The ranks run from −1 to 1.
    centred = key - np.median(key)
    degree = int(np.clip(len(key) // _ROWS_FOR_EACH_DEGREE, 1, _HIGHEST_DEGREE))
    powers = np.vander(centred / np.abs(centred).max(), min(degree, _HIGHEST_POWER) + 1)
    return np.hstack([np.polynomial.legendre.legvander(ranks, degree), powers])


def _memory_of_one_column(rest: Array) -> float:
    """Return the largest autocorrelation of any column at any lag, among those beyond chance, or 0."""
    count, columns = rest.shape
    by_chance = -ndtri(_FALSE_ALARMS / columns) / count**0.5
    squares = np.einsum("ij,ij->j", rest, rest)
    needed = np.maximum(max(_WEAKEST, by_chance) * squares, _SMALLEST_SHARE * count)
    strongest = 0.0
    for lag in range(1, min(_LAGS, count // _ROWS_FOR_EACH_LAG + 1) + 1):
        raise_if_cancelled()
        totals = np.einsum("ij,ij->j", rest[lag:], rest[:-lag])
        for column in np.flatnonzero(totals > needed):
            if _is_widespread(rest[lag:, column] * rest[:-lag, column]):
                strongest = max(strongest, float(totals[column] / squares[column]))
    return strongest


def _memory_of_all_columns(rest: Array, trends: Array) -> float:
    """Return the columns' joint autocorrelation at lag 1, if it is beyond chance, or 0.

    In a short table no column may be clear alone, while many of them lean the same way.
    """
    freedom = len(rest) - trends.shape[1]
    products = np.vecdot(rest[1:], rest[:-1])
    squares = np.vdot(rest, rest)
    if freedom < 2 or products.sum() <= _SMALLEST_SHARE * rest.size or not _is_widespread(products):
        return 0.0
    # Taking out smooth trends leaves independent rows with a negative autocorrelation.
    expected = -(trends[1:] * trends[:-1]).sum() / freedom
    excess = products.sum() / squares - expected
    # Columns that move together count as fewer. The sd is ‖C‖ / (trace(C)·√n), for their covariance C.
    sd = np.linalg.norm(rest.T @ rest) / squares / freedom**0.5
    if excess <= max(_WEAKEST, -ndtri(_FALSE_ALARMS) * sd):
        return 0.0
    return float(products.sum() / squares)


def _is_widespread(products: Array) -> bool:
    """Return whether the sum comes from many neighbours, and not from two outliers that happen to meet."""
    return bool(products.sum() > 2 * np.linalg.norm(products))
