"""Standard units: each column less its mean, over its standard deviation (sd). Samples are rows."""

import numpy as np

from estlab.engine.core import Array

# A few steps of arithmetic may leave this share of a number wrong.
ARITHMETIC_ERROR = 4 * np.finfo(float).eps
_SMALLEST_SD = 1e-300  # The inverse of a much smaller number overflows.


class StandardUnits:
    """Turns rows into standard units and back. Every array has one entry for each column.

    Rows are first measured from `origin`, which is one of them. That subtraction is exact for close
    numbers, so a large offset costs no digits. `middle` is their mean, measured from there.
    A column that is constant, but for rounding, becomes 0 in any rows.
    """

    def __init__(self, origin: Array, middle: Array, sd: Array) -> None:
        self.origin = origin
        self.middle = middle
        self.mean = origin + middle
        self.sd = sd
        self.varies = sd > _SMALLEST_SD + ARITHMETIC_ERROR * np.abs(origin)
        self.per_unit = np.divide(1, sd, np.zeros_like(sd), where=self.varies)

    def deviations(self, rows: Array) -> Array:
        """Return the rows less the mean."""
        deviations = rows - self.origin
        deviations -= self.middle
        return deviations

    def __call__(self, rows: Array) -> Array:
        """Return the rows in standard units."""
        standard = self.deviations(rows)
        standard *= self.per_unit
        return standard

    def undo(self, rows: Array) -> Array:
        """Return standard rows in their own units."""
        return self.mean + rows * self.sd


class Scale(StandardUnits):
    """The standard units of some rows, which may be real or complex."""

    def __init__(self, rows: Array) -> None:
        deviations = rows - rows[0]
        reach = np.abs(deviations).max(axis=0)
        middle = deviations.mean(axis=0)
        deviations -= middle
        deviations /= np.where(reach > 0, reach, 1)  # Then no square overflows.
        squares = np.einsum("ij,ij->j", deviations.conj(), deviations).real
        super().__init__(rows[0], middle, reach * np.sqrt(squares / len(rows)))
