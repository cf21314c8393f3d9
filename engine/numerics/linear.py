"""Linear estimators of y from x. Equation numbers are those of Shlezinger and Routtenberg's note.

These are the fast and stable forms. engine/labs/linear/equations.py has them as the note prints them.
A covariance is held as a root R, with C = R·Rᵀ. Errors are then sums of squares, which stay accurate
at high SNR, and Ĉ_yx·Ĉ_xx⁻¹ is the regression of y's root on x's.

x has N_x entries and y has N_y. In a shape, "..." stands for the batch: one problem for each trial.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.linalg import LinAlgError

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.numerics.least_squares import regress, solve, squared_norm
from estlab.engine.numerics.principal_axes import misfit_and_complexity

# A singular value below this share of the largest is taken for rounding error.
_NEGLIGIBLE = 1e-12
# A solve with this condition number keeps about 7 of its 16 digits.
_MAX_CONDITION = 1e9
# The shrinkages that the ridge chooses from, six to a decade: from rounding error to nearly ignoring x.
_SHRINKAGES = np.logspace(-16, 2, 109)


@dataclass(frozen=True)
class Prior:
    """The law y ~ N(mean, C), with C = root·rootᵀ."""

    mean: Array  # (N_y,)
    root: Array  # (N_y, N_y)
    precision: Array  # C⁻¹, or the pseudo-inverse if C is singular
    is_singular: bool = False

    @classmethod
    def of(cls, mean: Array, covariance: Array) -> Self:
        """Give the prior with this mean (N_y,) and this positive definite covariance (N_y, N_y)."""
        return cls(mean, np.linalg.cholesky(covariance), np.linalg.inv(covariance))

    @classmethod
    def of_root(cls, mean: Array, root: Array) -> Self:
        """Give the prior whose covariance, which may be singular, has this root (N_y, any number)."""
        # Columns of zeros leave the covariance as it is, and make the SVD give all N_y axes.
        padded = side_by_side(root, np.zeros((len(mean), len(mean))))
        axes, sds, _ = np.linalg.svd(padded, full_matrices=False)
        kept = sds > _NEGLIGIBLE * sds[0]
        precision = axes[:, kept] / sds[kept] ** 2 @ axes[:, kept].T
        return cls(mean, axes * sds, precision, is_singular=not kept.all())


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
    noise_sd: float | Array  # It may differ between the trials of a batch.

    @property
    def y_rank(self) -> int:
        """j, the rank of C_yy."""
        return int(self.y_root.shape[-1])

    @property
    def explained(self) -> Array:
        """A root (..., N_x, j) of the part of C_xx that a straight line in y explains."""
        return self.x_root[..., : self.y_rank]

    @property
    def unexplained(self) -> Array:
        """A root (..., N_x, k − j) of the rest of X·Xᵀ."""
        return self.x_root[..., self.y_rank :]


@dataclass(frozen=True)
class TrainingSet(Moments):
    """The sample moments (8) and (9) of `count` pairs: all that a linear estimator uses of them."""

    count: int
    fitted_matrix: Array  # Ĥ: (..., N_x, N_y)
    fitted_noise_mean: Array  # μ̂: (..., N_x)

    @classmethod
    def of(cls, sample: Moments, count: int, y_inverse: Array) -> Self:
        """Give the sample moments with the model of Eq. (12): Ĥ = Ĉ_xy·Ĉ_yy⁻¹ and μ̂ = x̄ − Ĥ·ȳ.

        y_inverse: the pseudo-inverse of Y, (..., j, N_y).
        """
        matrix = sample.explained @ y_inverse
        noise_mean = sample.x_mean - apply(matrix, sample.y_mean)
        return cls(**vars(sample), count=count, fitted_matrix=matrix, fitted_noise_mean=noise_mean)

    @classmethod
    def of_deviations(cls, x_mean: Array, y_mean: Array, x: Array, y: Array, count: int) -> Self:
        """Give one training set, with no batch, from its means and the deviations from them.

        x (rows, N_x) and y (rows, N_y) are rows whose sums of products are the sample covariances,
        such as (xₜ − x̄)/√n_t.
        """
        left, sds, right = np.linalg.svd(y, full_matrices=False)
        kept = sds > _NEGLIGIBLE * sds[0]
        basis = left[:, kept]  # These orthonormal columns span those of y.
        sds = sds[kept]
        axes = right[kept]
        explained = basis.T @ x
        unexplained = np.linalg.qr(x - basis @ explained, mode="r")
        x_root = np.vstack([explained, unexplained]).T
        sample = Moments(x_mean, y_mean, x_root, axes.T * sds, noise_sd=0.0)
        return cls.of(sample, count, y_inverse=axes / sds[:, None])


@dataclass(frozen=True)
class Rule:
    """A linear estimator, Eq. (17): ŷ = gain·x + offset."""

    gain: Array  # (..., N_y, N_x)
    offset: Array  # (..., N_y)
    belief: Moments | None = None  # It takes these for the truth. Its MSE under them is the one it claims.

    @classmethod
    def believing(cls, gain: Array, belief: Moments) -> Self:
        """Give the rule ŷ = gain·(x − x_mean) + y_mean, with the means of these moments."""
        return cls(gain, belief.y_mean - apply(gain, belief.x_mean), belief)

    @cached_property
    def noise_gain(self) -> Array:
        """‖gain‖², as (...): the MSE that white noise of variance 1 causes."""
        return squared_norm(self.gain)

    def __call__(self, x: Array) -> Array:
        """Give the estimates (..., N_y) for the observations x (..., N_x)."""
        return apply(self.gain, x) + self.offset


def apply(matrices: Array, vectors: Array) -> Array:
    """Give each matrix (..., m, n) times its vector (..., n), as (..., m)."""
    return (matrices @ vectors[..., None])[..., 0]


def side_by_side(*blocks: Array) -> Array:
    """Give the matrices joined along their columns. One with no batch is repeated for every trial."""
    batch = np.broadcast_shapes(*(block.shape[:-2] for block in blocks))
    batched = [np.broadcast_to(block, (*batch, *block.shape[-2:])) for block in blocks]
    return np.concatenate(batched, axis=-1)


def mse(rule: Rule, moments: Moments) -> Array:
    """Give E‖ŷ − y‖², as (...): the risk (3) under true moments, the training error (5) under sampled ones.

    It is the error's variance plus its squared bias, ‖E ŷ − E y‖².
    """
    bias = rule(moments.x_mean) - moments.y_mean
    return error_variance(rule, moments) + np.vecdot(bias, bias)


def error_variance(rule: Rule, moments: Moments) -> Array:
    """Give the trace of the covariance of ŷ − y, as (...).

    With the gain A, it is ‖A·X − [Y, 0]‖² + noise_sd²·‖A‖².
    """
    error_root = rule.gain @ moments.x_root
    error_root[..., : moments.y_rank] -= moments.y_root
    return squared_norm(error_root) + moments.noise_sd**2 * rule.noise_gain


def lmmse(moments: Moments, rank: int | None = None) -> Rule:
    """Give the linear rule with the least MSE under these moments: ŷ = C_yx·C_xx⁻¹·(x − μ_x) + μ_y.

    On true moments this is the oracle (21). On a training set it is the discriminative rule (20).
    rank: that of C_xx, where it is known to be singular.
    """
    gain = regress(moments.y_root, moments.x_root, moments.noise_sd**2, rank)
    return Rule.believing(gain, moments)


def model_based(matrix: Array, noise_mean: Array, prior: Prior, noise_sd: float | Array) -> Rule:
    """Give the best rule if x = H·y + w, with H = `matrix` (..., N_x, N_y) and w ~ N(noise_mean, σ²·I).

    This is Eq. (15). Its gain has two equal forms: C·Hᵀ·(H·C·Hᵀ + σ²·I)⁻¹, which is the more accurate,
    and (Hᵀ·H + σ²·C⁻¹)⁻¹·Hᵀ, which is the cheaper when y has no more entries than x.
    """
    raise_if_cancelled()
    x_mean = matrix @ prior.mean + noise_mean
    model = Moments(x_mean, prior.mean, matrix @ prior.root, prior.root, noise_sd)
    n_x, n_y = matrix.shape[-2:]
    if n_y <= n_x and not prior.is_singular:
        information = matrix.mT @ matrix
        information += np.multiply.outer(noise_sd**2, prior.precision)
        with suppress(LinAlgError):  # An ill-conditioned matrix falls through to the accurate form.
            gain = solve(information, matrix.mT, _MAX_CONDITION)
            return Rule.believing(gain, model)
    return lmmse(model)


def generative(data: TrainingSet, prior: Prior, noise_sd: float) -> Rule:
    """Give the generative rule, Eq. (16): Eq. (15) with the fitted Ĥ and μ̂ in place of H and μ."""
    return model_based(data.fitted_matrix, data.fitted_noise_mean, prior, noise_sd)


def generative_learned_prior(data: TrainingSet, noise_sd: float) -> Rule:
    """Give the generative rule with the sample moments ȳ and Ĉ_yy in place of the prior's μ_y and C."""
    return lmmse(Moments(data.x_mean, data.y_mean, data.explained, data.y_root, noise_sd))


def generative_cautious(data: TrainingSet, prior: Prior, training_noise_sd: float, noise_sd: float) -> Rule:
    """Give a generative rule that allows for the error of its fitted H. It is this project's, not the note's.

    It is Bayesian linear regression of x on y, where each entry of H has the prior N(0, h²). With σ for the
    noise in training, λ = σ²/(n_t·h²) and d = μ_y − ȳ:
        H̃ = Ĉ_xy·(Ĉ_yy + λ·I)⁻¹,
        δ² = σ²/n_t · (1 + tr[(C + d·dᵀ)·(Ĉ_yy + λ·I)⁻¹]).
    On a new y, the error of the fitted model acts as more white noise, of variance δ². So the rule is
    Eq. (15) with H̃ for H, and with δ² added to the variance of the noise in use.
    h² is taken from the pairs: it is the power per entry of x that y explains, over the power of y.
    """
    if not data.explained.any():  # Then h² = 0, and both rules give the prior's mean.
        return generative(data, prior, noise_sd)
    n_x = data.x_root.shape[-2]
    entry_variance = squared_norm(data.explained) / (n_x * squared_norm(data.y_root))  # h²
    variance_of_noise_mean = training_noise_sd**2 / data.count
    penalty = variance_of_noise_mean / entry_variance  # λ
    y_inverse = regress(np.eye(data.y_rank), data.y_root, penalty)  # G = Yᵀ·(Ĉ_yy + λ·I)⁻¹
    matrix = data.explained @ y_inverse
    noise_mean = data.x_mean - apply(matrix, data.y_mean)

    # With Q·Qᵀ = C + d·dᵀ, the trace splits into two sums of squares, which rounding cannot make negative.
    new_y = side_by_side(prior.root, (prior.mean - data.y_mean)[..., None])  # Q
    reached = y_inverse @ new_y
    from_noise = variance_of_noise_mean * (1 + squared_norm(reached))
    from_unseen = entry_variance * squared_norm(new_y - data.y_root @ reached)
    return model_based(matrix, noise_mean, prior, np.sqrt(noise_sd**2 + from_noise + from_unseen))


def generative_fitted_noise(data: TrainingSet, prior: Prior, noise_ratio: float = 1.0) -> Rule:
    """Give the generative rule with the covariance of the residuals x − Ĥy − μ̂ in place of σ²·I.

    noise_ratio: the sd of the noise in use over that in training. It scales the residuals.
    """
    x_mean = data.fitted_matrix @ prior.mean + data.fitted_noise_mean
    x_root = side_by_side(data.fitted_matrix @ prior.root, noise_ratio * data.unexplained)
    fitted = Moments(x_mean, prior.mean, x_root, prior.root, noise_sd=0.0)
    return lmmse(fitted, rank=data.count - 1)


def ridge(data: TrainingSet, shrinkage: float | None) -> Rule:
    """Give ridge regression: Eq. (20) with Ĉ_xx + λ·I, where λ is `shrinkage` times Ĉ_xx's mean eigenvalue.

    None picks, for each training set, the shrinkage with the largest marginal likelihood.
    With the SVD X = U·S·Vᵀ, the gain is [Y, 0]·V·S·(S² + λ·I)⁻¹·Uᵀ.
    """
    raise_if_cancelled()
    left, singular_values, right = np.linalg.svd(data.x_root, full_matrices=False)
    y_on_x_axes = data.y_root @ right[..., : data.y_rank].mT
    eigenvalues = singular_values**2
    n_x = data.x_root.shape[-2]
    mean_eigenvalue = eigenvalues.sum(axis=-1, keepdims=True) / n_x
    if shrinkage is None:
        y_outside = y_on_x_axes @ right  # Less Y, this is the part of y that no direction of x explains.
        y_outside[..., : data.y_rank] -= data.y_root
        energies = (y_on_x_axes**2).sum(axis=-2)
        residual = squared_norm(y_outside)
        terms = partial(misfit_and_complexity, eigenvalues / mean_eigenvalue, energies, residual)
        penalty = mean_eigenvalue * likeliest_shrinkage(terms, data.count - 1)
    else:
        penalty = mean_eigenvalue * shrinkage
    weights = singular_values / (eigenvalues + penalty)
    gain = (y_on_x_axes * weights[..., None, :]) @ left.mT
    return Rule.believing(gain, data)


def likeliest_shrinkage(terms: Callable[[Array], tuple[Array, Array]], freedom: int) -> Array:
    """Give the ridge's λ, as (..., 1), under which the training set is most probable (empirical Bayes).

    The model is y = A·x + e with white Gaussian A and e, whose variances stand as 1 to λ.
    Cross-validation would do as well, except at n_t = N_x + 1, where it often picks λ = 0.

    terms: it gives the misfit and the complexity of each λ, as `misfit_and_complexity` does.
    freedom: the number of pairs, less one for the mean.
    """
    misfit, complexity = terms(_SHRINKAGES)
    # Up to constants, this is minus the log-likelihood, with the variance of e at its likeliest value.
    cost = freedom * np.log(misfit) + complexity
    return _SHRINKAGES[cost.argmin(axis=-1), None]


def generative_noiseless(data: TrainingSet, matrix: Array) -> Rule:
    """Give the note's generative rule for σ → 0, Eq. (30). Its gain is the pseudo-inverse of the true H."""
    gain = regress(np.eye(matrix.shape[-1]), matrix)
    return Rule.believing(gain, data)


def discriminative_noiseless(data: TrainingSet, matrix: Array) -> Rule:
    """Give the note's discriminative rule for σ → 0, Eq. (31). Its gain is Ĉ_yy·Hᵀ·(H·Ĉ_yy·Hᵀ)⁻¹."""
    gain = regress(data.y_root, matrix @ data.y_root)
    return Rule.believing(gain, data)
