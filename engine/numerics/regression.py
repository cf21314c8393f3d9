"""Least squares on one table of rows, for the data lab and for `import estlab`.

Each column is first put in standard units, so that no unit matters. Rows may be real or complex.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.numerics.principal_axes import PrincipalAxes
from estlab.engine.numerics.row_sums import FAINTEST_EIGENVALUE, RowSums, blocks, is_well_conditioned, root_of
from estlab.engine.numerics.scale import ARITHMETIC_ERROR, Scale, StandardUnits

_SAFE_VARIANCES = (1e-250, 1e250)  # Beyond these, products of the numbers may underflow or overflow.
# An axis is taken for rounding only if it is also shorter than this, in standard units.
_MOST_FROM_ARITHMETIC = 1e-4
_MOST_FROM_WRITING = 0.01
_CLEAR_GAP = 0.01  # An axis that is mere rounding is at most this share of the shortest real one.
_SPARE_ROWS = 5  # With fewer rows than this beyond the number of columns, a short axis may be chance.


class Coefficients(NamedTuple):
    """ŷ = x·weights + intercepts, in the rows' own units."""

    intercepts: Array  # (N_y,)
    weights: Array  # (N_x, N_y)


class _Units(NamedTuple):
    x: StandardUnits
    y: StandardUnits


class _RoundingSds(NamedTuple):
    """The sd of each column's rounding, in standard units."""

    by_arithmetic: Array
    by_writing: Array


@dataclass(frozen=True, eq=False)
class Regression:
    """Rows of x and y, as (n, N_x) and (n, N_y) of one type. A rule is a W with ŷ = x·W in standard units."""

    x: Array
    y: Array
    rounding: Array | None = None  # (N_x + N_y,): the sd of the error from writing each column to a file
    earlier: RowSums | None = None  # If the sums of the first rows are at hand, they are not made again.

    @property
    def n_x(self) -> int:
        return self.x.shape[1]

    @cached_property
    def sums(self) -> RowSums:
        return self.earlier.extended(self.x, self.y) if self.earlier else RowSums.of(self.x, self.y)

    @cached_property
    def _can_use_sums(self) -> bool:
        """Whether sums of products are worth having, and safe. With few rows, the rows are quicker."""
        if len(self.x) <= self.n_x:
            return False
        variances = self.sums.scatter.diagonal().real / len(self.x)
        lowest, highest = _SAFE_VARIANCES
        return bool(((lowest < variances) & (variances < highest)).all())

    @cached_property
    def units(self) -> _Units:
        """The mean and the sd of each column of x and of y, which turn them into standard units."""
        if not self._can_use_sums:
            return _Units(Scale(self.x), Scale(self.y))
        sums = self.sums
        sds = np.sqrt(sums.scatter.diagonal().real / sums.count)
        parts = np.s_[: self.n_x], np.s_[self.n_x :]
        return _Units(*(StandardUnits(sums.origin[part], sums.middle[part], sds[part]) for part in parts))

    def standard(self, rows: Array | slice) -> Array:
        """Return these rows of x and y in standard units, side by side."""
        return np.hstack([self.units.x(self.x[rows]), self.units.y(self.y[rows])])

    @cached_property
    def _correlations(self) -> Array:
        """The correlations of all the columns of x and y, from the sums."""
        per_unit = np.concatenate([self.units.x.per_unit, self.units.y.per_unit])
        return self.sums.scatter * np.outer(per_unit / len(self.x), per_unit)

    @cached_property
    def principal(self) -> PrincipalAxes:
        """The decomposition of the standard rows over √n, whose squared lengths are variances."""
        principal = self._decomposed()
        return principal.without(self.is_rounding(principal, self.units.x, np.s_[: self.n_x]))

    def _decomposed(self) -> PrincipalAxes:
        """Return the decomposition from products, which is quick, or else from the SVD of the rows."""
        count = len(self.x)
        if self._can_use_sums and (quick := PrincipalAxes.by_column_products(self._correlations, self.n_x)):
            return quick
        root = root_of(self.standard(rows) / count**0.5 for rows in blocks(0, count))
        x, y = np.hsplit(root, [self.n_x])
        if count <= self.n_x and (quick := PrincipalAxes.by_row_products(x, y)):
            return quick
        return PrincipalAxes.by_svd(x, y)

    def _rounding_sds(self, units: StandardUnits, columns: slice) -> _RoundingSds:
        """Return how far rounding may have moved these columns. `columns` are their places in `rounding`."""
        by_arithmetic = ARITHMETIC_ERROR * np.abs(units.mean) * units.per_unit
        by_writing = np.zeros_like(by_arithmetic)
        if self.rounding is not None and len(self.x) > len(units.sd) + _SPARE_ROWS:
            by_writing = 2 * self.rounding[columns] * units.per_unit
        return _RoundingSds(
            by_arithmetic.clip(max=_MOST_FROM_ARITHMETIC), by_writing.clip(max=_MOST_FROM_WRITING)
        )

    def _has_clearly_independent_columns(self) -> bool:
        """Return whether the sums show that no column is nearly a blend of others, up to rounding."""
        if not self._can_use_sums:
            return False
        largest_rounding = np.max(self._rounding_sds(self.units.x, np.s_[: self.n_x]))
        return is_well_conditioned(self._correlations, floor=float(largest_rounding) ** 2)

    def is_rounding(self, principal: PrincipalAxes, units: StandardUnits, columns: slice) -> Array:
        """Return, for each axis, whether the columns differ along it only by rounding, as °C and °F do.

        A rule would give such columns huge weights that cancel. `columns` are their places in `rounding`.
        """

        def is_within(standard_sds: Array) -> Array:
            if principal.lengths.min(initial=np.inf) > standard_sds.max():  # This is the usual case.
                return np.zeros(len(principal.lengths), bool)
            return principal.lengths**2 <= np.abs(principal.axes) ** 2 @ standard_sds**2

        sds = self._rounding_sds(units, columns)
        # Where the lengths fade away with no gap, as in a spectrum, rounding is only part of the noise.
        is_faint = is_within(sds.by_writing)
        shortest_real = principal.lengths[~is_faint].min(initial=1)
        is_past_a_gap = principal.lengths < _CLEAR_GAP * shortest_real
        return is_within(sds.by_arithmetic) | (is_faint & is_past_a_gap)

    def in_own_units(self, rule: Array) -> Coefficients:
        """Return the coefficients of a rule that is given in standard units."""
        weights = self.units.x.per_unit[:, None] * rule * self.units.y.sd
        return self.through_the_means(weights)

    def least_squares(self) -> Coefficients:
        """Return the least-squares fit, with all the digits that the rows allow.

        Sums of products lose digits. One step of iterative refinement, which fits the residuals, wins them
        back (Björck's corrected semi-normal equations).
        """
        principal = self.principal
        first = self.in_own_units(principal.weights())
        variances = principal.lengths**2
        if variances.min(initial=1) <= FAINTEST_EIGENVALUE * variances.max(initial=0):
            return first  # It came from the SVD, and the step itself would lose digits.

        x_units, y_units = self.units
        products = np.zeros_like(first.weights)
        for rows in blocks(0, len(self.x)):
            x = x_units.deviations(self.x[rows])
            residuals = y_units.deviations(self.y[rows]) - x @ first.weights
            products += x.conj().T @ (residuals * y_units.per_unit)
        products *= x_units.per_unit[:, None] / len(self.x)
        correction = principal.axes.conj().T @ (principal.axes @ products / variances[:, None])
        return self.through_the_means(first.weights + self.in_own_units(correction).weights)

    def through_the_means(self, weights: Array) -> Coefficients:
        """Return these weights, with the intercepts that turn the mean of x into the mean of y."""
        return Coefficients(self.units.y.mean - self.units.x.mean @ weights, weights)


def model_based_weights(sensor: Array, prior_root: Array, noise_variance: float) -> Array:
    """Return the best W for the model x = y·sensor + white noise, as (N_x, N_y). This is Eq. (15).

    sensor: Hᵀ, as (N_y, N_x). prior_root: rows R, as (any, N_y), such that y is white noise times R.
    The mean squared error of x·W is ‖R·sensor·W − R‖² + σ²·‖W‖², so this is a ridge regression.
    """
    return PrincipalAxes.by_svd(prior_root @ sensor, prior_root).weights(noise_variance)


class CautiousFit(NamedTuple):
    """What the cautious rule changes in a model that was fitted by least squares."""

    shrinkage: Array  # (N_y, N_y). H̃ᵀ is this times Ĥᵀ.
    doubt: float  # δ², the variance of the white noise that the fit's error is worth


def cautious_fit(
    sensor: Array, y_root: Array, count: int, new_y: Array, noise_variance: float
) -> CautiousFit:
    """Return H̃ and δ² of `linear.generative_cautious`, for one table of rows, which may be complex.

    sensor: Ĥᵀ, the fit by least squares to `count` rows, as (N_y, N_x).
    y_root: rows (any, N_y) whose sums of products are Ĉ_yy.
    new_y: rows (any, N_y) whose sums of products are C + d·dᴴ, the second moment of a new y about ȳ.
    """
    explained_power = np.linalg.norm(y_root @ sensor) ** 2
    if not (noise_variance and explained_power):  # With no noise or no signal, the fit has no error.
        return CautiousFit(np.eye(len(sensor)), 0.0)
    entry_variance = explained_power / (sensor.shape[1] * np.linalg.norm(y_root) ** 2)  # h²
    variance_of_noise_mean = noise_variance / count
    covariance = y_root.conj().T @ y_root
    penalty = variance_of_noise_mean / entry_variance * np.eye(len(covariance))  # λ·I
    inverse = np.linalg.pinv(covariance + penalty, hermitian=True)
    doubt = variance_of_noise_mean * (1 + np.vdot(new_y, new_y @ inverse).real)
    return CautiousFit(inverse @ covariance, float(doubt))
