"""Tells whether saved numbers agree with a rerun's, which another processor may have rounded otherwise."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.lab import Cell, Lab, Table
from estlab.engine.numerics.trace import Trace
from estlab.engine.workspace.trees import leaves, traces

ROUNDING = 1e-6  # Processors differ by less than this share in a Monte Carlo run with no iterative fit.
DRIFT = 0.02  # They differ by less than this share after a few iterations of training.

# Iterative fits enlarge rounding errors, so their results are compared more loosely. The lab's score may
# differ by so many standard errors, and any other number by this share of the largest in its column.
_STANDARD_ERRORS = 1.5
_LOOSE_SHARE = 0.25
_MISCOUNT = 2  # So many fits may fail on one processor and not on another.

_NOTHING = ROUNDING**2  # A smaller difference never counts, even between numbers near 0.


def tables_agree(saved: Table, rerun: Table, share: float = ROUNDING) -> bool:
    """Tell whether every text is the same, and every number is the same within `share` of its size."""
    if not _have_same_shape(saved, rerun):
        return False
    for saved_row, rerun_row in _differing_rows(saved, rerun):
        # A number that is tiny beside the rest of its row is a rounding error itself.
        row_size = _largest(cell for cell in rerun_row if isinstance(cell, float))
        slack = share**2 * max(1, row_size)
        if not all(_are_close(a, b, share, slack) for a, b in zip(saved_row, rerun_row, strict=True)):
            return False
    return True


def tables_agree_roughly(
    saved: Table, rerun: Table, lab: Lab[Any, Any] | None = None, share: float = _LOOSE_SHARE
) -> bool:
    """Tell whether every number is the same within `share` of the largest in its column.

    The lab's score must agree more closely: within its standard error, or else within `share` of itself.
    """
    if not _have_same_shape(saved, rerun):
        return False
    differing = _differing_rows(saved, rerun)
    if not differing:
        return True
    column_sizes = [_largest(column) for column in zip(*rerun.rows, strict=True)]
    for saved_row, rerun_row in differing:
        cells = dict(zip(rerun.columns, rerun_row, strict=True))
        standard_error = cells.get(lab.score_error) if lab else None
        for name, a, b, size in zip(rerun.columns, saved_row, rerun_row, column_sizes, strict=True):
            if lab and name == lab.score and isinstance(standard_error, float):
                agree = _are_close(a, b, ROUNDING, _STANDARD_ERRORS * standard_error + _NOTHING)
            elif lab and name in (lab.score, lab.typical_score):
                agree = _are_close(a, b, share, _NOTHING)
            else:
                agree = _are_roughly_close(a, b, share, size)
            if not agree:
                return False
    return True


def log_rows_agree(saved: Array, replayed: Array) -> bool:
    """Compare rows of a training log, each of shape (iterations, quantities)."""
    if saved.shape != replayed.shape:
        return False
    return bool(np.allclose(saved, replayed, rtol=2 * DRIFT, atol=DRIFT / 4, equal_nan=True))


def logs_agree(saved: Any, replayed: Any) -> bool:
    """Compare the first log of two training states. States with no log agree."""
    first_logs = next(zip(traces(saved), traces(replayed), strict=True), None)
    if first_logs is None:
        return True
    saved_log, replayed_log = first_logs
    return log_rows_agree(saved_log.array(), replayed_log.array())


def states_agree(saved: Any, replayed: Any) -> bool:
    """Tell whether each number, array and log of two training states is the same within `DRIFT`."""
    saved_parts = list(leaves(saved))
    replayed_parts = list(leaves(replayed))
    return len(saved_parts) == len(replayed_parts) and all(map(_parts_agree, saved_parts, replayed_parts))


def _parts_agree(saved: Any, replayed: Any) -> bool:
    """Compare two logs row by row, and two arrays by the length of their difference."""
    if saved is None or replayed is None:  # A run may lack a part, such as a rival that it does not train.
        return saved is replayed
    if isinstance(saved, Trace) or isinstance(replayed, Trace):
        return log_rows_agree(saved.array(), replayed.array())
    saved = np.asarray(saved, float)
    replayed = np.asarray(replayed, float)
    if saved.shape != replayed.shape:
        return False
    compared = ~(np.isinf(replayed) & (saved == replayed))  # A risk may be infinite in both.
    distance = np.linalg.norm(saved[compared] - replayed[compared])
    allowed = DRIFT * np.linalg.norm(replayed[compared]) + ROUNDING
    return bool(np.isfinite(allowed) and distance <= allowed)


def _have_same_shape(a: Table, b: Table) -> bool:
    return list(a.columns) == list(b.columns) and list(map(len, a.rows)) == list(map(len, b.rows))


def _differing_rows(a: Table, b: Table) -> list[tuple[Sequence[Cell], Sequence[Cell]]]:
    """Give the pairs of rows that are not the very same. Only those need the slow look at each cell."""
    return [(one, other) for one, other in zip(a.rows, b.rows, strict=True) if tuple(one) != tuple(other)]


def _largest(cells: Iterable[Cell]) -> float:
    """Give the largest size of a number among the cells, or 0."""
    return max((abs(cell) for cell in cells if isinstance(cell, int | float)), default=0)


def _are_close(a: Cell, b: Cell, share: float, slack: float) -> bool:
    """Numbers may differ by `share` of their size or by `slack`. Other cells must be equal."""
    if isinstance(a, int | float) and isinstance(b, int | float):
        return math.isclose(a, b, rel_tol=share, abs_tol=slack)
    return a == b


def _are_roughly_close(a: Cell, b: Cell, share: float, column_size: float) -> bool:
    if not (isinstance(a, int | float) and isinstance(b, int | float)):
        return True  # A remark, or whether a number is given at all, may depend on a threshold.
    slack = share * column_size + _NOTHING
    is_count = isinstance(b, int)
    return _are_close(a, b, share, max(slack, _MISCOUNT) if is_count else slack)
