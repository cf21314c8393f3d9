"""Linear estimators of y from x. Equation numbers are those of Shlezinger and Routtenberg's note.

These are the fast and stable forms. engine/labs/linear/equations.py has them as the note prints them.
A covariance is held as a root R, with C = R·Rᵀ. Errors are then sums of squares, which stay accurate
at high SNR, and Ĉ_yx·Ĉ_xx⁻¹ is the regression of y's root on x's.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.linalg import LinAlgError

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.numerics.least_squares import regress, solve, squared_norm

_NEGLIGIBLE = 1e-12  # of the largest singular value


@dataclass(frozen=True)
class Prior:
    """y ~ N(mean, root·rootᵀ)."""

    mean: Array  # (N_y,)
    root: Array  # (N_y, N_y)
    precision: Array  # C⁻¹, or the pseudo-inverse if C is singular
    is_singular: bool = False

    @classmethod
    def of(cls, mean: Array, covariance: Array) -> Self:
        return cls(mean, np.linalg.cholesky(covariance), np.linalg.inv(covariance))

    @classmethod
    def of_root(cls, mean: Array, root: Array) -> Self:
        """Take a root with any number of columns, of a covariance that may be singular."""
        axes, sds, _ = np.linalg.svd(side_by_side(root, np.zeros((len(mean), len(mean)))), False)
        kept = sds > _NEGLIGIBLE * sds[0]
        return cls(mean, axes * sds, axes[:, kept] / sds[kept] ** 2 @ axes[:, kept].T, not kept.all())


@dataclass(frozen=True)
class Moments:
    """The means and covariances of x and y, true or sampled.

    C_yy = Y·Yᵀ, C_xy = X[:, :j]·Yᵀ and C_xx = X·Xᵀ + noise_sd²·I. So the first j columns of X are what
    y explains, and the others are what it does not.
    """

    x_mean: Array  # (..., N_x)
    y_mean: Array  # (..., N_y)
    x_root: Array  # X: (..., N_x, k)
    y_root: Array  # Y: (..., N_y, j), j ≤ k, of rank j
    noise_sd: float

    @property
    def explained(self) -> Array:
        return self.x_root[..., : self.y_root.shape[-1]]

    @property
    def unexplained(self) -> Array:
        return self.x_root[..., self.y_root.shape[-1] :]


@dataclass(frozen=True)
class TrainingSet(Moments):
    """The sample moments (8) and (9) of `count` pairs: all that a linear estimator uses of them."""

    count: int
    fitted_matrix: Array  # Ĥ
    fitted_noise_mean: Array  # μ̂

    @classmethod
    def of(cls, sample: Moments, count: int, y_inverse: Array) -> Self:
        """Eq. (12): Ĥ = Ĉ_xy·Ĉ_yy⁻¹ and μ̂ = x̄ − Ĥ·ȳ. `y_inverse` is the pseudo-inverse of Y."""
        matrix = sample.explained @ y_inverse
        noise_mean = sample.x_mean - apply(matrix, sample.y_mean)
        return cls(**vars(sample), count=count, fitted_matrix=matrix, fitted_noise_mean=noise_mean)

    @classmethod
    def of_deviations(cls, x_mean: Array, y_mean: Array, x: Array, y: Array, count: int) -> Self:
        """Take rows whose sums of products are the sample covariances, such as (xₜ − x̄)/√n_t."""
        left, sds, right = np.linalg.svd(y, full_matrices=False)
        kept = sds > _NEGLIGIBLE * sds[0]
        left, sds, right = left[:, kept], sds[kept], right[kept]
        explained = left.T @ x
        x_root = np.vstack([explained, np.linalg.qr(x - left @ explained, mode="r")]).T
        return cls.of(Moments(x_mean, y_mean, x_root, right.T * sds, 0.0), count, right / sds[:, None])


@dataclass(frozen=True)
class Rule:
    """Eq. (17): ŷ = gain·x + offset."""

    gain: Array  # (..., N_y, N_x)
    offset: Array  # (..., N_y)

    @classmethod
    def through(cls, gain: Array, x_mean: Array, y_mean: Array) -> Self:
        """ŷ = gain·(x − x_mean) + y_mean."""
        return cls(gain, y_mean - apply(gain, x_mean))

    def __call__(self, x: Array) -> Array:
        return apply(self.gain, x) + self.offset


def apply(matrices: Array, vectors: Array) -> Array:
    return (matrices @ vectors[..., None])[..., 0]


def side_by_side(*blocks: Array) -> Array:
    """Join matrices along their columns, broadcasting the batch."""
    batch = np.broadcast_shapes(*(block.shape[:-2] for block in blocks))
    return np.concatenate([np.broadcast_to(b, (*batch, *b.shape[-2:])) for b in blocks], axis=-1)


def mse(rule: Rule, moments: Moments) -> Array:
    """E‖ŷ − y‖²: the risk (3) under true moments, the training error (5) under sampled ones."""
    error = rule.gain @ moments.x_root
    error[..., : moments.y_root.shape[-1]] -= moments.y_root
    bias = rule(moments.x_mean) - moments.y_mean
    return squared_norm(error) + moments.noise_sd**2 * squared_norm(rule.gain) + np.vecdot(bias, bias)


def lmmse(moments: Moments, rank: int | None = None) -> Rule:
    """ŷ = C_yx·C_xx⁻¹·(x − μ_x) + μ_y.

    On true moments this is the oracle (21). On a training set it is the discriminative rule (20).
    """
    gain = regress(moments.y_root, moments.x_root, moments.noise_sd**2, rank)
    return Rule.through(gain, moments.x_mean, moments.y_mean)


def model_based(matrix: Array, noise_mean: Array, prior: Prior, noise_sd: float) -> Rule:
    """Eq. (15): the best rule if x = matrix·y + w, with w ~ N(noise_mean, noise_sd²·I)."""
    raise_if_cancelled()
    x_mean = matrix @ prior.mean + noise_mean
    n_x, n_y = matrix.shape[-2:]
    if n_y <= n_x and not prior.is_singular:
        with suppress(LinAlgError):  # form (b) is the cheaper, and form (a) the more accurate
            information = matrix.mT @ matrix
            information += noise_sd**2 * prior.precision
            return Rule.through(solve(information, matrix.mT, 1e9), x_mean, prior.mean)
    return lmmse(Moments(x_mean, prior.mean, matrix @ prior.root, prior.root, noise_sd))


def generative(data: TrainingSet, prior: Prior, noise_sd: float) -> Rule:
    """Eq. (16): fit the model, then believe it."""
    return model_based(data.fitted_matrix, data.fitted_noise_mean, prior, noise_sd)


def generative_fitted_noise(data: TrainingSet, prior: Prior) -> Rule:
    """Eq. (15) with the covariance of the residuals x − Ĥy − μ̂ in place of σ²·I."""
    matrix, noise_mean = data.fitted_matrix, data.fitted_noise_mean
    x_root = side_by_side(matrix @ prior.root, data.unexplained)
    fitted = Moments(matrix @ prior.mean + noise_mean, prior.mean, x_root, prior.root, 0.0)
    return lmmse(fitted, rank=data.count - 1)


def ridge(data: TrainingSet, shrinkage: float | None) -> Rule:
    """Eq. (20) with Ĉ_xx + λ·I, where λ is `shrinkage` times the mean eigenvalue of Ĉ_xx.

    None picks, for each training set, the shrinkage with the largest marginal likelihood.
    """
    raise_if_cancelled()
    left, values, right = np.linalg.svd(data.x_root, full_matrices=False)
    along = data.y_root @ right[..., : data.y_root.shape[-1]].mT  # y in the principal directions of x
    eigenvalues = values**2
    scale = eigenvalues.sum(axis=-1, keepdims=True) / data.x_root.shape[-2]
    if shrinkage is None:
        outside = along @ right
        outside[..., : data.y_root.shape[-1]] -= data.y_root
        energies = (along**2).sum(axis=-2)
        penalty = scale * likeliest_shrinkage(
            eigenvalues / scale, energies, squared_norm(outside), data.count - 1
        )
    else:
        penalty = scale * shrinkage
    gain = (along * (values / (eigenvalues + penalty))[..., None, :]) @ left.mT
    return Rule.through(gain, data.x_mean, data.y_mean)


_SHRINKAGES = np.logspace(-16, 2, 109)


def likeliest_shrinkage(eigenvalues: Array, energies: Array, residual: Array, freedom: int) -> Array:
    """Empirical Bayes for y = A·x + e with white Gaussian A and e, whose variances stand as 1 to λ.

    Cross-validation would do as well, except at n_t = N_x + 1, where it often picks λ = 0.
    """
    inflation = 1 + eigenvalues[..., None, :] / _SHRINKAGES[:, None]
    variance = (energies[..., None, :] / inflation).sum(axis=-1) + residual[..., None]
    cost = freedom * np.log(variance) + np.log(inflation).sum(axis=-1)
    return _SHRINKAGES[cost.argmin(axis=-1), None]


def generative_noiseless(data: TrainingSet, matrix: Array) -> Rule:
    """Eq. (30), the generative rule as σ → 0: the pseudo-inverse of the true H."""
    gain = regress(np.eye(matrix.shape[-1]), matrix)
    return Rule.through(gain, data.x_mean, data.y_mean)


def discriminative_noiseless(data: TrainingSet, matrix: Array) -> Rule:
    """Eq. (31), the discriminative rule as σ → 0: Ĉ_yy·Hᵀ·(H·Ĉ_yy·Hᵀ)⁻¹."""
    return Rule.through(regress(data.y_root, matrix @ data.y_root), data.x_mean, data.y_mean)
