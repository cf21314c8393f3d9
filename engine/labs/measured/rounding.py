"""How finely the numbers in a table were written."""

from decimal import Decimal

import numpy as np

from estlab.engine.core import Array

_MOST_READ = 100  # of each column


def _step(column: Array) -> float:
    """Give the unit of the largest numbers' last digit. Whole numbers may be counts, which are exact."""
    if (column == column.round()).all():
        return 0.0
    written = [Decimal(repr(number)).normalize() for number in column.tolist() if number]
    digits = max(len(number.as_tuple().digits) for number in written)
    step = 10.0 ** (max(number.adjusted() for number in written) + 1 - digits)
    with np.errstate(over="ignore"):
        single = column.astype(np.float32)
    if (single == column).all() or (single.astype(str).astype(float) == column).all():
        return max(step, float(np.spacing(np.abs(single).max())))
    return step


def rounding_sds(rows: Array) -> Array:
    """For each column, the sd of the error that writing it with a limited number of digits left in it."""
    return np.array([_step(column) for column in rows[:: len(rows) // _MOST_READ + 1].T]) / 12**0.5
