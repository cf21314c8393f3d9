"""Standard units: each column less its mean, over its standard deviation. Samples are rows."""

import numpy as np

from estlab.engine.core import Array

# A few steps of arithmetic may leave this share of a number wrong.
ARITHMETIC = 4 * np.finfo(float).eps


class Scale:
    def __init__(self, rows: Array) -> None:
        """A column that is constant in these rows, but for rounding, becomes 0, here and in any others."""
        shifted = rows - rows[0]  # exact for close numbers, so a large offset costs no digits
        span = np.maximum(shifted.max(axis=0), -shifted.min(axis=0))
        self._first, self._middle = rows[0], shifted.mean(axis=0)
        shifted -= self._middle
        shifted /= np.where(span > 0, span, 1)  # so that no square overflows
        self.sd = span * np.sqrt(np.einsum("ij,ij->j", shifted, shifted) / len(rows))
        self.mean = self._first + self._middle
        self.per_unit = np.divide(
            1, self.sd, np.zeros_like(span), where=self.sd > 1e-300 + ARITHMETIC * np.abs(rows[0])
        )

    def __call__(self, rows: Array) -> Array:
        standard = rows - self._first
        standard -= self._middle
        standard *= self.per_unit
        return standard

    def undo(self, rows: Array) -> Array:
        return self.mean + rows * self.sd
