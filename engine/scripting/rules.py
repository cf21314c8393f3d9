"""Fitted rules, and the two estimators of Shlezinger and Routtenberg's note on a user's own arrays.

Samples are rows. They may be complex, and ᴴ is the conjugate transpose.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from estlab.engine.core import Array
from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import Learned
from estlab.engine.numerics.regression import Coefficients, Regression, cautious_fit, model_based_weights
from estlab.engine.scripting.frames import as_rows, by_name, numbers

_ROUNDING = 1e-7  # A correlation may be off by this much, which is about the error of single precision.

Names = tuple[str, ...] | None


@dataclass(frozen=True, eq=False)
class LinearRule:
    """ŷ = gain·x + offset. Call it on rows of new x, or on one x. A row with a gap gets NaN."""

    gain: Array  # (N_y, N_x)
    offset: Array  # (N_y,)
    is_scalar: bool = field(default=False, repr=False)  # There is one target, and no axis for it.
    names: Names = None  # If it has the names of its observations, a table's columns are matched to them.
    missing: tuple[float, ...] = field(default=(), repr=False)  # These numbers in x stand for a gap.

    def __call__(self, x: Any) -> Array:
        estimates = _new_rows(x, self.gain.shape[1], self.names, self.missing) @ self.gain.T + self.offset
        return estimates[..., 0] if self.is_scalar else estimates


@dataclass(frozen=True, eq=False)
class CurvedRule:
    """The rule of a network, or of your own estimator. It is called as a `LinearRule` is."""

    names: tuple[str, ...]
    function: Callable[[Array], Array] = field(repr=False)  # It takes only rows that have no gap.
    n_y: int = field(repr=False)
    missing: tuple[float, ...] = field(repr=False)

    def __call__(self, x: Any) -> Array:
        rows = _new_rows(x, len(self.names), self.names, self.missing)
        estimates = np.full((*rows.shape[:-1], self.n_y), np.nan)
        is_whole = np.isfinite(rows).all(axis=-1)
        if is_whole.any():
            estimates[is_whole] = self.function(rows[is_whole])
        return estimates[..., 0] if self.n_y == 1 else estimates


def _new_rows(x: Any, n_x: int, names: Names, missing: tuple[float, ...]) -> Array:
    """Return what a rule is called on as (..., N_x), with NaN in each gap, or raise InputError."""
    rows = by_name("x", x, names)
    if n_x == 1 and rows.ndim < 2:
        rows = rows[..., None]
    if rows.shape[-1:] != (n_x,):
        raise InputError(f"x must have {n_x} columns, as in training, and has the shape {rows.shape}.", "x")
    return np.where(np.isin(rows, missing), np.nan, rows) if missing else rows


def rule_of(learned: Learned) -> LinearRule | CurvedRule:
    """Return what a lab has learned, as a rule that takes a user's tables."""
    n_y = len(learned.targets)
    if callable(learned.rule):
        return CurvedRule(learned.observations, learned.rule, n_y, learned.missing)
    intercepts, *weights = learned.rule.copy()  # Each row after the first belongs to one observation.
    return LinearRule(np.array(weights).T, intercepts, n_y == 1, learned.observations, learned.missing)


@dataclass(frozen=True)
class _Pairs:
    """A user's training pairs, both real or both complex."""

    x: Array  # (n_t, N_x)
    y: Array  # (n_t, N_y)
    x_names: Names
    y_names: Names
    is_scalar: bool

    def rule(self, coefficients: Coefficients) -> LinearRule:
        return LinearRule(coefficients.weights.T, coefficients.intercepts, self.is_scalar, self.x_names)


def discriminative(x: Any, y: Any) -> LinearRule:
    """Fit the estimator itself, by Eq. (20): ŷ = ȳ + Ĉ_yx·Ĉ_xx⁻¹·(x − x̄).

    With too few pairs to fix the rule, it gives the one of least norm. Copies of a column share its weight.

    Args:
        x: The observations, as (n_t, N_x). It may be an array or a table, and real or complex.
        y: The targets, as (n_t, N_y) or (n_t,).
    """
    pairs = _pairs(x, y)
    return pairs.rule(_least_squares(pairs.x, pairs.y))


def generative(
    x: Any,
    y: Any,
    mean: ArrayLike | None = None,
    covariance: ArrayLike | None = None,
    noise_variance: float | None = None,
    cautious: bool = False,
) -> LinearRule:
    """Fit the model x = Hy + w by Eq. (12), and give the best rule for that model, Eq. (15).

    Args:
        x: The observations, as (n_t, N_x). It may be an array or a table, and real or complex.
        y: The targets, as (n_t, N_y) or (n_t,).
        mean: The prior mean of y, as (N_y,). With None, it is learned from the pairs.
        covariance: The prior covariance E[(y − mean)·(y − mean)ᴴ], as (N_y, N_y). With None, it is learned.
        noise_variance: σ², the variance of each entry of w. It must be given.
        cautious: Count the error of the fitted H as more noise. This rule is ours, and not the note's.
    """
    pairs = _pairs(x, y)
    count, n_y = pairs.y.shape
    y_mean = pairs.y.mean(axis=0)
    y_root = (pairs.y - y_mean) / count**0.5
    prior_mean = y_mean if mean is None else checked_mean(mean, n_y, pairs.y_names)
    prior_root = y_root if covariance is None else covariance_root(covariance, n_y, pairs.y_names)
    if noise_variance is None:
        raise InputError("noise_variance must be given. GenerativeRegressor can fit it.", "noise_variance")
    variance = checked_amount("noise_variance", noise_variance)
    if (pairs.y == pairs.y[0]).all():
        raise InputError("y never changes, so H cannot be fitted.", "y")

    noise_mean, sensor = _least_squares(pairs.y, pairs.x)
    if cautious:
        new_y = np.vstack([prior_root, prior_mean - y_mean])
        shrinkage, doubt = cautious_fit(sensor, y_root, count, new_y, variance)
        sensor = shrinkage @ sensor
        noise_mean = pairs.x.mean(axis=0) - y_mean @ sensor
        variance += doubt
    weights = model_based_weights(sensor, prior_root, variance)
    x_mean = prior_mean @ sensor + noise_mean
    return pairs.rule(Coefficients(prior_mean - x_mean @ weights, weights))


def _least_squares(inputs: Array, outputs: Array) -> Coefficients:
    """Return the regression of the outputs on the inputs, both as rows."""
    fit = Regression(inputs, outputs)
    coefficients = fit.least_squares()
    if len(inputs) > inputs.shape[1]:
        return coefficients
    # Many rules fit so few rows. The one of least norm in the user's own units lies in the span of the rows.
    span, _ = np.linalg.qr((fit.principal.axes * fit.units.x.sd).conj().T)
    return fit.through_the_means(span @ (span.conj().T @ coefficients.weights))


def _pairs(x: Any, y: Any) -> _Pairs:
    """Return the pairs as matrices, or raise InputError."""
    x, x_names = as_rows("x", x)
    y, y_names = as_rows("y", y)
    _check_finite("x", x)
    _check_finite("y", y)
    are_tables = x.ndim in (1, 2) and y.ndim in (1, 2) and x.size > 0 and y.size > 0
    if not (are_tables and len(x) == len(y) > 1):
        shapes = f"Their shapes are {x.shape} and {y.shape}"
        raise InputError(f"x and y must have one row for each pair, and at least two pairs. {shapes}.", "x")
    kind = np.result_type(x, y)
    x_rows = x.reshape(len(x), -1).astype(kind, copy=False)
    y_rows = y.reshape(len(y), -1).astype(kind, copy=False)
    return _Pairs(x_rows, y_rows, x_names, y_names, is_scalar=y.ndim == 1)


def _check_finite(key: str, values: Array) -> None:
    if not np.isfinite(values).all():
        raise InputError(f"{key} holds NaN, infinity or a masked value. Leave those rows out.", key)


def _check_shape(key: str, values: Array, shape: tuple[int, ...]) -> None:
    """Raise InputError unless a part of the prior has this shape, and is finite."""
    if values.shape != shape:
        raise InputError(f"{key} must have the shape {shape}, to suit y, and has {values.shape}.", key)
    if not np.isfinite(values).all():
        raise InputError(f"{key} holds NaN or infinity.", key)


def checked_amount(key: str, value: Any) -> float:
    """Return one real number from 0, or raise InputError."""
    number = numbers(key, value)
    if number.ndim or number.imag or not 0 <= number.real < np.inf:
        raise InputError(f"{key} must be one number, 0 or more.", key)
    return float(number.real)


def checked_mean(mean: Any, n_y: int, names: Names) -> Array:
    """Return the prior mean as (N_y,), or raise InputError. Its entries go by name, if they have names."""
    values = np.atleast_1d(by_name("mean", mean, names))
    _check_shape("mean", values, (n_y,))
    return values


def covariance_root(covariance: Any, n_y: int, names: Names) -> Array:
    """Return rows R such that white noise times R has this covariance, or raise InputError."""
    matrix, own_names = as_rows("covariance", covariance)
    matrix = np.atleast_2d(matrix)
    _check_shape("covariance", matrix, (n_y, n_y))
    if names and own_names and set(names) == set(own_names):
        order = [own_names.index(name) for name in names]
        matrix = matrix[np.ix_(order, order)]

    # As a correlation, it can be checked and decomposed whatever the units of y are.
    sds = np.sqrt(np.abs(matrix.diagonal()))
    units = np.where(sds > 0, sds, 1)
    correlation = matrix / np.outer(units, units)
    variances, axes = np.linalg.eigh(correlation)
    asymmetry = np.abs(correlation - correlation.conj().T).max()
    if max(asymmetry, -variances[0]) > _ROUNDING * n_y:
        symmetric = "Hermitian" if np.iscomplexobj(matrix) else "symmetric"
        raise InputError(f"covariance must be {symmetric}, with no negative eigenvalue.", "covariance")
    return (sds[:, None] * axes * np.sqrt(variances.clip(0))).T
