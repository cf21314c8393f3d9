"""How finely the numbers in a table were written."""

from decimal import Decimal

import numpy as np

from estlab.engine.core import Array
from estlab.engine.numerics.sampling import thinned

_MOST_READ = 100  # The digits of at most this many numbers in each column are counted.


def rounding_sds(rows: Array) -> Array:
    """Return, for each column, the sd of the error from writing it with a limited number of digits."""
    sample = thinned(rows, _MOST_READ)
    steps = np.array([_last_digit(column) for column in sample.T])
    return steps / 12**0.5  # The error is uniform over one step.


def _last_digit(column: Array) -> float:
    """Return the unit of the largest numbers' last digit. Whole numbers may be counts, so they get 0."""
    if (column == column.round()).all():
        return 0.0
    written = [Decimal(repr(number)).normalize() for number in column.tolist() if number]
    digits = max(len(number.as_tuple().digits) for number in written)
    first_digit = max(number.adjusted() for number in written)
    step = 10.0 ** (first_digit + 1 - digits)

    with np.errstate(over="ignore"):
        single = column.astype(np.float32)
    was_single_precision = (single == column).all() or (single.astype(str).astype(float) == column).all()
    if was_single_precision:
        return max(step, float(np.spacing(np.abs(single).max())))
    return step
