"""The data lab's three rules as scikit-learn regressors. It is the only module that needs scikit-learn."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from estlab.engine.core import Array
from estlab.engine.core.errors import InputError
from estlab.engine.numerics.calibration import Calibration
from estlab.engine.numerics.held_out_errors import error_covariance
from estlab.engine.numerics.regression import Coefficients, cautious_fit, model_based_weights
from estlab.engine.scripting.frames import named_columns, plain_array
from estlab.engine.scripting.rules import checked_amount, checked_mean, covariance_root

try:
    from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    message = (
        'The regressors need scikit-learn 1.6 or later. Install it with: pip install "scikit-learn>=1.6"'
    )
    raise ImportError(message, name=error.name) from error


class _LinearRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """ŷ = coef_·x + intercept_. A subclass says how they are learned."""

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the observations X, as (n_t, N_x), and the targets y, as (n_t,) or (n_t, N_y)."""
        x, y = validate_data(
            self,
            _unmasked(X),
            _unmasked(y),
            dtype=float,
            multi_output=True,
            y_numeric=True,
            ensure_min_samples=2,
        )
        targets = y.reshape(len(y), -1).astype(float, copy=False)
        intercepts, weights = self._coefficients(Calibration(x, targets))
        if y.ndim == 1:
            self.coef_ = weights[:, 0]
            self.intercept_ = intercepts[0]
        else:
            self.coef_ = weights.T
            self.intercept_ = intercepts
        return self

    def predict(self, X: Any) -> Any:
        """Return the estimates for new observations."""
        check_is_fitted(self)
        x = validate_data(self, _unmasked(X), dtype=float, reset=False)
        return x @ self.coef_.T + self.intercept_

    def _coefficients(self, data: Calibration) -> Coefficients:
        """Return the intercepts and the weights, in the user's own units."""
        raise NotImplementedError


class DiscriminativeRegressor(_LinearRegressor):
    """Least squares, which is Eq. (20) of Shlezinger and Routtenberg's note.

    If many rules fit equally well, it takes the one with the smallest weights in standard units.
    """

    def _coefficients(self, data: Calibration) -> Coefficients:
        return data.least_squares()


class RidgeRegressor(_LinearRegressor):
    """Least squares with Ĉ_xx + λ·I, where each observation is scaled to the variance 1.

    Args:
        shrinkage: λ. With None, it is the one under which the training rows are most probable.

    Attributes:
        shrinkage_: The λ that was used.
    """

    def __init__(self, shrinkage: float | None = None) -> None:
        self.shrinkage = shrinkage

    def _coefficients(self, data: Calibration) -> Coefficients:
        if self.shrinkage is None:
            self.shrinkage_ = data.ridge_penalty
        else:
            self.shrinkage_ = checked_amount("shrinkage", self.shrinkage)
        return data.in_own_units(data.ridge(self.shrinkage_))


class GenerativeRegressor(_LinearRegressor):
    """Fits the model x = Hy + μ + w, and gives the posterior mean of y: Eqs. (12) and (15) of the note.

    Args:
        mean: The prior mean of y, as (N_y,). With None, it is that of the training targets.
        covariance: The prior covariance of y, as (N_y, N_y). With None, it is that of the training targets.
        noise_variance: The variance of each entry of w, in the units of x. With None, it is the same share
            of each observation's variance, and that share is fitted.
        cautious: Count the error of the fitted H as more noise. This rule is ours, and not the note's.

    Attributes:
        error_covariance_: E[(ŷ − y)·(ŷ − y)ᵀ] on new rows, as (N_y, N_y). It comes from cross-validation,
            so it holds with few rows, and where the model is wrong.
    """

    def __init__(
        self,
        mean: ArrayLike | None = None,
        covariance: ArrayLike | None = None,
        noise_variance: float | None = None,
        cautious: bool = False,
    ) -> None:
        self.mean = mean
        self.covariance = covariance
        self.noise_variance = noise_variance
        self.cautious = cautious

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the model. If the targets and the prior both have names, they are matched by those."""
        columns = named_columns("y", y)
        self._target_names = None if columns is None else tuple(columns)
        return super().fit(X, y)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Return the estimates. With `return_std`, also return the sd of each one's error, in that shape."""
        estimates = super().predict(X)
        if not return_std:
            return estimates
        sds = np.sqrt(self.error_covariance_.diagonal())
        return estimates, np.broadcast_to(sds, estimates.shape).copy()

    def _coefficients(self, data: Calibration) -> Coefficients:
        """Return the rule, and keep the covariance of its errors."""
        mean, root = self._told_prior(data.y.shape[1])

        def fit(x: Array, y: Array) -> Coefficients:
            return self._rule(Calibration(x, y), mean, root)

        self.error_covariance_ = error_covariance(fit, data.x, data.y, mean, root)
        return self._rule(data, mean, root)

    def _rule(self, data: Calibration, mean: Array | None, root: Array | None) -> Coefficients:
        """Return Eq. (15) for these rows. They stand in for a part of the prior that is None."""
        x_units, y_units = data.units
        # Eq. (15) needs white noise. Times `whitening`, x is in the units in which it is.
        if self.noise_variance is None:
            whitening = x_units.per_unit
            noise_variance = data.noise_variance
        else:
            whitening = np.ones(data.n_x)
            noise_variance = checked_amount("noise_variance", self.noise_variance)
        prior_mean = y_units.mean if mean is None else mean
        prior_root = data.prior_root() * y_units.sd if root is None else root

        # The sensor is Ĥᵀ. For now it takes y in standard units, and gives x in the user's own.
        sensor = data.model.sensor * x_units.sd
        if self.cautious:
            new_y = np.vstack([prior_root, prior_mean - y_units.mean]) * y_units.per_unit
            fitted = cautious_fit(sensor * whitening, data.prior_root(), len(data.x), new_y, noise_variance)
            sensor = fitted.shrinkage @ sensor
            noise_variance += fitted.doubt
        sensor = y_units.per_unit[:, None] * sensor

        weights = whitening[:, None] * model_based_weights(sensor * whitening, prior_root, noise_variance)
        x_mean = x_units.mean + (prior_mean - y_units.mean) @ sensor
        return Coefficients(prior_mean - x_mean @ weights, weights)

    def _told_prior(self, n_y: int) -> tuple[Array | None, Array | None]:
        """Return the prior's mean and a root of its covariance. A part that was not given is None."""
        names = self._target_names
        mean = None if self.mean is None else checked_mean(self.mean, n_y, names)
        root = None if self.covariance is None else covariance_root(self.covariance, n_y, names)
        if any(np.iscomplexobj(part) for part in (mean, root) if part is not None):
            raise InputError(
                "A regressor's prior must be real. estlab.generative takes complex arrays.", "mean"
            )
        return mean, root


def _unmasked(values: Any) -> Any:
    """Return a masked array with NaN in its gaps. scikit-learn would use the numbers under the mask."""
    return plain_array("X", values) if np.ma.isMaskedArray(values) else values
