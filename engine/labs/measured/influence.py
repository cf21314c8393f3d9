"""What would happen to least squares without each row or group, found without fitting it again.

The formulas are those of regression diagnostics (Belsley, Kuh and Welsch, 1980). A row's leverage h is
its entry on the diagonal of the hat matrix, which turns y into ŷ. If the row is left out, its residual e
grows to e/(1 − h).
"""

import numpy as np
from scipy.special import stdtrit

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.numerics.regression import Regression
from estlab.engine.numerics.repeats import Groups
from estlab.engine.numerics.row_sums import BLOCK, blocks

_FULL_LEVERAGE = 1 - 1e-6  # Such a row is fitted exactly, whatever its target.
_FALSE_ALARMS = 1e-3  # With this chance, each test names a row in a table of Gaussian rows.
_MOST_OF_THE_VARIANCE = 0.75  # A row with this share of a column's variance doubles that column's sd.
_MUCH_WORSE = 0.5  # A row that adds this share to the other rows' squared error has moved the fit.
_EXACT_FIT = 1e-12  # An error below this share of the variance is rounding.


class Influence:
    """The residuals and leverages of a least-squares fit, in standard units."""

    def __init__(self, fit: Regression) -> None:
        self._fit = fit
        self._count = len(fit.x)
        self._residuals = np.empty(fit.y.shape)
        self._leverages = np.empty(self._count)
        self._largest_squares = np.empty(self._count)  # Each is the square of a row's largest standard value.
        weights = fit.principal.weights()
        for rows in blocks(0, self._count):
            x = fit.units.x(fit.x[rows])
            y = fit.units.y(fit.y[rows])
            whitened = x @ self._whitening
            self._residuals[rows] = y - x @ weights
            self._leverages[rows] = (1 + np.vecdot(whitened, whitened)) / self._count
            self._largest_squares[rows] = np.maximum(np.abs(x).max(axis=1), np.abs(y).max(axis=1)) ** 2

    @cached_property
    def _whitening(self) -> Array:
        """(N_x, rank): it turns standard x into uncorrelated columns of variance 1."""
        return self._fit.principal.axes.T / self._fit.principal.lengths

    def left_out_errors(self, groups: Groups) -> Array:
        """Return each target's mean squared error when each group is predicted from all others (PRESS).

        It is NaN if some group cannot be left out without changing what the rule can fit.
        """
        alone = groups.first_rows[groups.sizes == 1]
        misses = self._residuals[alone] / _one_minus(self._leverages[alone])[:, None]
        total = (misses**2).sum(axis=0)
        for size in np.unique(groups.sizes[groups.sizes > 1]).tolist():
            same_size = groups.rows_of(np.flatnonzero(groups.sizes == size)).reshape(-1, size)
            at_once = max(BLOCK // size, 1)
            for first in range(0, len(same_size), at_once):
                raise_if_cancelled()
                total += (self._group_misses(same_size[first : first + at_once]) ** 2).sum(axis=(0, 1))
        return total / self._count

    def _group_misses(self, rows: Array) -> Array:
        """Return the errors on each group's rows when it is left out, as (groups, size, N_y).

        They are (I − B)⁻¹·e, where B is the group's block of the hat matrix. With B = U·S²·Uᵀ, that is
        e + U·(S²/(1 − S²))·Uᵀ·e. rows: (groups, size).
        """
        whitened = self._fit.units.x(self._fit.x[rows]) @ self._whitening
        hat_root = np.concatenate([np.ones((*rows.shape, 1)), whitened], axis=-1) / self._count**0.5
        axes, lengths, _ = np.linalg.svd(hat_root, full_matrices=False)
        growth = lengths**2 / _one_minus(lengths**2)
        residuals = self._residuals[rows]
        return residuals + axes @ (growth[..., None] * (axes.mT @ residuals))

    def decisive_rows(self) -> Array:
        """Return the rows that each decide the fit alone."""
        return np.flatnonzero(self._dominates_a_column() | self._spoils_the_others())

    def _dominates_a_column(self) -> Array:
        """Return, for each row, whether it holds most of some column's variance, beyond chance (Grubbs)."""
        share = self._largest_squares / (self._count - 1)
        cells = self._fit.x.size + self._fit.y.size
        return share > max(_MOST_OF_THE_VARIANCE, _share_by_chance(self._count - 2, cells))

    def _spoils_the_others(self) -> Array:
        """Return, for each row, whether it makes the fit much worse on the other rows, beyond chance."""
        freedom = self._count - len(self._fit.principal.lengths) - 2
        if freedom < 1:
            return np.zeros(self._count, bool)
        total = (self._residuals**2).sum(axis=0)
        # Without a row, the total falls by e²/(1 − h). The share h of that is the other rows' gain.
        fall = self._residuals**2 / _one_minus(self._leverages)[:, None]
        gain_of_others = self._leverages[:, None] * fall
        is_outlier = fall > total * _share_by_chance(freedom, fall.size)
        matters = gain_of_others > _MUCH_WORSE * (total - fall) + _EXACT_FIT * self._count
        return (is_outlier & matters).any(axis=1)


def _one_minus(leverages: Array) -> Array:
    """Return 1 − h, and NaN where the fit passes through the rows whatever their targets are."""
    return np.where(leverages < _FULL_LEVERAGE, 1 - leverages, np.nan)


def _share_by_chance(freedom: int, tests: int) -> float:
    """Return the share of a sum of Gaussian squares that one term seldom passes, in that many tests.

    The other terms have `freedom` degrees of freedom. It is Student's t test, with Bonferroni's correction.
    """
    t = stdtrit(freedom, _FALSE_ALARMS / (2 * tests))
    return float(t**2 / (t**2 + freedom))
