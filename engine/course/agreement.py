"""Tells whether saved numbers agree with a rerun's, which another processor may have rounded otherwise."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.lab import Cell, Lab, Table
from estlab.engine.numerics.trace import Trace
from estlab.engine.workspace.trees import leaves, traces

ROUNDING = 1e-6  # Processors differ by less than this in a Monte Carlo with no iterative fit.
DRIFT = 0.02  # They differ by less than this after a few iterations of training.
_ERRORS = 1.5  # Iterative fits amplify rounding, so their scores agree only within these standard errors.
_LOOSELY = 0.25  # Their other numbers agree within this share of the column's largest.
_MISCOUNT = 2  # So many fits may fail on one processor and not on another.


def _rows(saved: Table, rerun: Table) -> Iterator[tuple[Sequence[Cell], Sequence[Cell]]]:
    return zip(saved.rows, rerun.rows, strict=True)


def _same_shape(a: Table, b: Table) -> bool:
    return list(a.columns) == list(b.columns) and list(map(len, a.rows)) == list(map(len, b.rows))


def _largest(cells: Sequence[Cell]) -> float:
    return max((abs(cell) for cell in cells if isinstance(cell, int | float)), default=0)


def _close(a: Cell, b: Cell, share: float, floor: float) -> bool:
    if isinstance(a, int | float) and isinstance(b, int | float):
        return math.isclose(a, b, rel_tol=share, abs_tol=floor)
    return a == b


def tables_agree(saved: Table, rerun: Table, share: float = ROUNDING) -> bool:
    """Compare every cell. A number that is tiny beside the rest of its row has no digits to agree in."""
    if not _same_shape(saved, rerun):
        return False
    for theirs, ours in _rows(saved, rerun):
        floor = share**2 * max(1, _largest([cell for cell in ours if isinstance(cell, float)]))
        if not all(_close(a, b, share, floor) for a, b in zip(theirs, ours, strict=True)):
            return False
    return True


def tables_agree_roughly(
    saved: Table, rerun: Table, lab: Lab[Any, Any] | None = None, share: float = _LOOSELY
) -> bool:
    """Compare the score within its standard error, and every other number within a share of its column."""
    if not _same_shape(saved, rerun):
        return False
    score, error, typical = (lab.score, lab.score_error, lab.typical_score) if lab else ("", "", "")
    floors = [share * _largest(column) + ROUNDING**2 for column in zip(*rerun.rows, strict=True)]
    for theirs, ours in _rows(saved, rerun):
        stderr = dict(zip(rerun.columns, ours, strict=True)).get(error)
        for name, a, b, floor in zip(rerun.columns, theirs, ours, floors, strict=True):
            if name == score and isinstance(stderr, float):
                agree = _close(a, b, ROUNDING, _ERRORS * stderr + ROUNDING**2)
            elif name in (score, typical):
                agree = _close(a, b, share, ROUNDING**2)
            elif isinstance(a, int | float) and isinstance(b, int | float):
                agree = _close(a, b, share, max(floor, _MISCOUNT) if isinstance(b, int) else floor)
            else:  # A remark, or whether a number is given, may turn on a threshold.
                agree = True
            if not agree:
                return False
    return True


def rows_agree(a: Array, b: Array) -> bool:
    return a.shape == b.shape and bool(np.allclose(a, b, rtol=2 * DRIFT, atol=DRIFT / 4, equal_nan=True))


def logs_agree(a: Any, b: Any) -> bool:
    """Compare the first log of two training states."""
    return all(rows_agree(p.array(), q.array()) for p, q in list(zip(traces(a), traces(b), strict=True))[:1])


def states_agree(saved: Any, replayed: Any) -> bool:
    def agree(a: Any, b: Any) -> bool:
        if isinstance(a, Trace) or isinstance(b, Trace):
            return rows_agree(a.array(), b.array())
        a, b = np.asarray(a, float), np.asarray(b, float)
        if a.shape != b.shape:
            return False
        counted = ~(np.isinf(b) & (a == b))  # A risk may be infinite.
        a, b = a[counted], b[counted]
        return bool(np.linalg.norm(a - b) <= DRIFT * np.linalg.norm(b) + ROUNDING < np.inf)

    ours, theirs = list(leaves(saved)), list(leaves(replayed))
    return len(ours) == len(theirs) and all(map(agree, ours, theirs))
