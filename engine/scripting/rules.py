"""The two estimators of Shlezinger and Routtenberg's note, on a user's own arrays. Samples are rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from estlab.engine.core import Array
from estlab.engine.core.errors import InputError
from estlab.engine.numerics import linear
from estlab.engine.numerics.linear import Prior, Rule, TrainingSet

_ROUNDING = 1e-7  # of a correlation; single precision has about this much


@dataclass(frozen=True)
class LinearRule:
    """ŷ = gain·x + offset. Call it on rows of new x, or on one x."""

    gain: Array  # (N_y, N_x)
    offset: Array  # (N_y,)
    is_scalar: bool = False  # y had no second axis, so the estimates have none

    def __call__(self, x: ArrayLike) -> Array:
        x, n_x = _numbers("x", x, finite=False), self.gain.shape[1]
        x = x[..., None] if n_x == 1 and x.ndim < 2 else x
        if x.shape[-1:] != (n_x,):
            raise InputError(f"x must have {n_x} columns, as in training, and has the shape {x.shape}.", "x")
        estimates = x @ self.gain.T + self.offset
        return estimates[..., 0] if self.is_scalar else estimates


def discriminative(x: ArrayLike, y: ArrayLike) -> LinearRule:
    """Fit the estimator itself, by Eq. (20): ŷ = ȳ + Ĉ_yx·Ĉ_xx⁻¹·(x − x̄).

    With too few pairs to fix the rule, it gives the one of least norm. Copies of a column share its weight.

    Args:
        x: The observations, as (n_t, N_x).
        y: The targets, as (n_t, N_y) or (n_t,).
    """
    x, targets = _pairs(x, y)
    deviations = x - x.mean(axis=0)
    # Each column is scaled first, so that one in small units is not mistaken for rounding.
    sizes = np.where(np.ptp(x, axis=0) > 0, np.linalg.norm(deviations, axis=0), np.inf)
    if len(x) <= x.shape[1]:  # The least norm is meant in the user's own units.
        sizes = np.where(np.isinf(sizes), np.inf, np.linalg.norm(deviations))
    rounding = np.finfo(float).eps * max(len(x), 4 * (np.linalg.norm(x, axis=0) / sizes).max())
    left, values, right = np.linalg.svd(deviations / sizes, full_matrices=False)
    kept = values > rounding * values[0]
    gain = (targets - targets.mean(axis=0)).T @ left[:, kept] / values[kept] @ right[kept] / sizes
    return _as_given(Rule.through(gain, x.mean(axis=0), targets.mean(axis=0)), y)


def generative(
    x: ArrayLike, y: ArrayLike, mean: ArrayLike, covariance: ArrayLike, noise_variance: float
) -> LinearRule:
    """Fit the model x = Hy + w by Eq. (12), and give the best rule for that model, Eq. (15).

    Args:
        x: The observations, as (n_t, N_x).
        y: The targets, as (n_t, N_y) or (n_t,).
        mean: The prior mean of y, as (N_y,).
        covariance: The prior covariance of y, as (N_y, N_y).
        noise_variance: σ², the variance of each entry of w.
    """
    x, targets = _pairs(x, y)
    prior, variance = _prior(mean, covariance, targets.shape[1]), _numbers("noise_variance", noise_variance)
    if variance.ndim or variance < 0:
        raise InputError("noise_variance must be one number, 0 or more.", "noise_variance")
    if not np.ptp(targets, axis=0).any():
        raise InputError("y never changes, so H cannot be fitted.", "y")
    means = x.mean(axis=0), targets.mean(axis=0)
    deviations = (x - means[0]) / len(x) ** 0.5, (targets - means[1]) / len(x) ** 0.5
    data = TrainingSet.of_deviations(*means, *deviations, len(x))
    return _as_given(linear.generative(data, prior, float(variance) ** 0.5), y)


def _as_given(rule: Rule, y: ArrayLike) -> LinearRule:
    return LinearRule(rule.gain, rule.offset, np.ndim(y) == 1)


def _numbers(name: str, given: ArrayLike, finite: bool = True) -> Array:
    try:
        if np.iscomplexobj(given):
            raise TypeError
        values = np.asarray(given, float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of real numbers.", name) from None
    if finite and not np.isfinite(values).all():
        raise InputError(f"{name} holds NaN or infinity.", name)
    return values


def _pairs(x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    x, y = _numbers("x", x), _numbers("y", y)
    if not (x.ndim in (1, 2) and y.ndim in (1, 2) and x.size and y.size and len(x) == len(y) > 1):
        shapes = f"Their shapes are {x.shape} and {y.shape}"
        raise InputError(f"x and y must have one row for each pair, and at least two pairs. {shapes}.", "x")
    return x.reshape(len(x), -1), y.reshape(len(y), -1)


def _prior(mean: ArrayLike, covariance: ArrayLike, n_y: int) -> Prior:
    mean = np.atleast_1d(_numbers("mean", mean))
    covariance = np.atleast_2d(_numbers("covariance", covariance))
    for name, given, shape in (("mean", mean, (n_y,)), ("covariance", covariance, (n_y, n_y))):
        if given.shape != shape:
            raise InputError(f"{name} must have the shape {shape}, to suit y, and has {given.shape}.", name)
    sds = np.sqrt(np.abs(np.diag(covariance)))
    units = np.where(sds > 0, sds, 1)
    correlation = covariance / np.outer(units, units)
    variances, axes = np.linalg.eigh(correlation)
    if max(np.abs(correlation - correlation.T).max(), -variances[0]) > _ROUNDING * n_y:
        raise InputError("covariance must be symmetric, with no negative eigenvalue.", "covariance")
    return Prior.of_root(mean, sds[:, None] * axes * np.sqrt(variances.clip(0)))
