"""The linear lab's rules on measured rows, where neither the prior nor the noise level is given.

Equation numbers are those of Shlezinger and Routtenberg's note. The rows are real.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.numerics.linear import Prior, TrainingSet, likeliest_shrinkage
from estlab.engine.numerics.principal_axes import PrincipalAxes
from estlab.engine.numerics.regression import Regression, model_based_weights
from estlab.engine.numerics.row_sums import blocks, root_of
from estlab.engine.numerics.tridiagonal import TridiagonalFit

_FOLDS = 4
_SHRINKAGES = np.logspace(-12, 4, 65)  # The folds try these shares of the mean eigenvalue as penalties.
_NEARLY_ALL = 0.95  # With this many groups for each row, the few copies mislead nothing.
_WIDE = 40  # A wide table has at least so many observations for each target.


class Model(NamedTuple):
    """x = y·sensor + noise, in standard units."""

    sensor: Array  # Ĥᵀ: (N_y, N_x)
    noise_root: Array  # (any, N_x): a root of the residuals' covariance


@dataclass(frozen=True, eq=False)
class Calibration(Regression):
    """Training rows, and the rules that can be learned from them. Each rule is a W of (N_x, N_y)."""

    groups: Array | None = None  # (n,): a number that rows which belong together share
    is_series: bool = False  # In a series, those numbers rise with time.

    def growing(self, sizes: Iterable[int]) -> Iterator[Self]:
        """Yield the first rows, for each of these rising sizes. Each set builds on the sums of the last."""
        sums = None
        for size in sizes:
            groups = None if self.groups is None else self.groups[:size]
            data = replace(self, x=self.x[:size], y=self.y[:size], groups=groups, earlier=sums)
            yield data
            if size > self.n_x:  # Fewer rows are decomposed without their sums.
                sums = data.sums

    @cached_property
    def _fit(self) -> PrincipalAxes | TridiagonalFit:
        """The decomposition behind the rules. A wide table's principal axes would take half of a trial."""
        is_wide = self.n_x >= _WIDE * self.y.shape[1]
        if is_wide and not self._folds and self._has_clearly_independent_columns():
            return TridiagonalFit(self._correlations, self.n_x)
        return self.principal

    @cached_property
    def _roots(self) -> tuple[Array, Array]:
        """A few rows of x and of y, whose sums of products are the sample covariances."""
        return self._fit.roots()

    @cached_property
    def model(self) -> Model:
        """The regression of x on y, which is Eq. (12)."""
        x, y = self._roots
        reverse = PrincipalAxes.by_svd(y, x[:, :0])
        reverse = reverse.without(self.is_rounding(reverse, self.units.y, np.s_[self.n_x :]))
        whitening = reverse.axes.T / reverse.lengths
        whitened = y @ whitening
        sensor = whitening @ (whitened.T @ x)
        return Model(sensor, x - y @ sensor)

    @cached_property
    def noise_variance(self) -> float:
        """One σ² for all the observations that vary: the mean square of the model's residuals."""
        varying = max(int(self.units.x.varies.sum()), 1)
        return float(np.vdot(self.model.noise_root, self.model.noise_root)) / varying

    @property
    def training_set(self) -> TrainingSet:
        """The rows in the form that the linear lab's own rules take."""
        x, y = self._roots
        return TrainingSet.of_deviations(np.zeros(x.shape[1]), np.zeros(y.shape[1]), x, y, len(self.x))

    def prior(self, mismatch: float = 0.0) -> Prior:
        """Return the prior with the covariance (1 − m)·Ĉ_yy + m·I, where m is the mismatch."""
        return Prior.of_root(np.zeros(self.y.shape[1]), self.prior_root(mismatch).T)

    def prior_root(self, mismatch: float = 0.0) -> Array:
        """Return rows R, such that Rᵀ·R is the covariance of `prior`."""
        _, y = self._roots
        return root_of([np.vstack([(1 - mismatch) ** 0.5 * y, mismatch**0.5 * np.eye(y.shape[1])])])

    def discriminative(self) -> Array:
        """Return least squares, Eq. (20)."""
        return self._fit.weights()

    def generative(self, mismatch: float = 0.0) -> Array:
        """Return Eq. (15), with the fitted model, the noise σ²·I and the covariance of `prior`."""
        return model_based_weights(self.model.sensor, self.prior_root(mismatch), self.noise_variance)

    def generative_fitted_noise(self) -> Array:
        """Return Eq. (15) with the residuals' full covariance for the noise. It equals Eq. (20)."""
        _, y = self._roots
        signal_and_noise = np.vstack([y @ self.model.sensor, self.model.noise_root])
        return PrincipalAxes.by_svd(signal_and_noise, np.vstack([y, np.zeros_like(y)])).weights()

    def ridge(self, penalty: float | None = None) -> Array:
        """Return Eq. (20) with Ĉ_xx + λ·I. Unless it is given, λ is `ridge_penalty`."""
        return self._fit.weights(self.ridge_penalty if penalty is None else penalty)

    @cached_property
    def ridge_penalty(self) -> float:
        """λ with the largest marginal likelihood, or by cross-validation if the rows depend on each other.

        The likelihood would count each replicate as new evidence, and so shrink far too little.
        """
        fit = self._fit
        if not fit.weights().any():
            return 0.0  # Every penalty gives the weights 0.
        mean_eigenvalue = fit.total_variance / self.n_x
        if self._folds:
            return self._validated_penalty(self._folds, mean_eigenvalue * _SHRINKAGES)
        shrinkage = likeliest_shrinkage(
            lambda shares: fit.misfit_and_complexity(mean_eigenvalue * shares), len(self.x) - 1
        )
        return mean_eigenvalue * shrinkage.item()

    @cached_property
    def _folds(self) -> list[Array]:
        """Parts of the rows that keep each group whole, in the order of time, or none at all."""
        if self.groups is None:
            return []
        labels, group = np.unique(self.groups, return_inverse=True)
        if len(labels) < _FOLDS:
            return []
        if self.is_series:
            fold = group * _FOLDS // len(labels)
        elif len(labels) <= _NEARLY_ALL * len(group):
            fold = group % _FOLDS
        else:
            return []
        return [np.flatnonzero(fold == number) for number in range(_FOLDS)]

    def _validated_penalty(self, folds: list[Array], penalties: Array) -> float:
        """Return the penalty that best predicts each fold from the others. In a series, those are earlier."""
        roots = [root_of(self._fold_rows(fold[rows]) for rows in blocks(0, len(fold))) for fold in folds]
        errors = np.zeros(len(penalties))
        for number, scored in enumerate(roots):
            training = roots[:number]
            if not self.is_series:
                training += roots[number + 1 :]
            if training:
                errors += _fold_errors(np.vstack(training), scored, self.y.shape[1], penalties)
        return float(penalties[errors == errors.min()].max())

    def _fold_rows(self, rows: Array) -> Array:
        """Return the rows as [1, x on its principal axes, y]. Through the 1, a root keeps their means."""
        x, y = np.hsplit(self.standard(rows), [self.n_x])
        return np.hstack([np.ones((len(rows), 1)), x @ self.principal.axes.T, y])


def _fold_errors(training: Array, scored: Array, n_y: int, penalties: Array) -> Array:
    """Return each penalty's squared error on the scored rows, less a constant. Rows are [1, x, y]."""
    ones = training[:, 0]
    count = ones @ ones
    means = ones @ training[:, 1:] / count

    def centred(root: Array) -> Array:
        return root[:, 1:] - np.outer(root[:, 0], means)

    fit = PrincipalAxes.by_svd(*np.hsplit(root_of([centred(training)]), [-n_y]))
    x, y = np.hsplit(centred(scored), [-n_y])
    on_axes = x @ fit.axes.T
    gains = fit.lengths / (fit.lengths**2 + count * penalties[:, None])  # (penalties, rank)

    # ‖on_axes·diag(g)·along − y‖² = g·square·g − 2·g·cross + ‖y‖², which is cheap for each penalty.
    square = (on_axes.T @ on_axes) * (fit.along @ fit.along.T)
    cross = np.vecdot(on_axes.T @ y, fit.along)
    return np.vecdot(gains @ square - 2 * cross, gains)
