"""The estimators against the note's equations, written out on raw samples."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.linalg import inv, pinv

from estlab.engine.labs.linear import equations
from estlab.engine.labs.linear.matrices import blur, exponential_covariance
from estlab.engine.numerics import linear
from estlab.engine.numerics.least_squares import regress
from estlab.engine.numerics.linear import Moments, Prior, TrainingSet
from estlab.engine.numerics.sampling import growing_samples

SIGMA = 0.4
SIZES = [(6, 4, 30), (4, 6, 30), (5, 5, 12), (6, 4, 6), (6, 8, 4), (3, 3, 2), (1, 1, 5)]


def test_many_chunks_that_another_thread_draws_give_the_moments_of_all_the_vectors():
    def draw(count):
        return rng.standard_normal((count, 400, 8)).swapaxes(0, 1)

    rng = np.random.default_rng(0)
    few, many = growing_samples(draw, 400, 8, [100, 2100])  # Each chunk has 64 vectors.
    rng = np.random.default_rng(0)
    vectors = draw(2100)[0]
    for sample, part in ((few, vectors[:100]), (many, vectors)):
        np.testing.assert_allclose(sample.mean[0], part.mean(axis=0), atol=1e-12)
        np.testing.assert_allclose(sample.root[0] @ sample.root[0].T, np.cov(part.T, bias=True), atol=1e-12)


class Case:
    def __init__(self, n_x, n_y, n_t):
        rng = np.random.default_rng([n_x, n_y, n_t])
        self.cov, self.mean = exponential_covariance(n_y, 1.5, 2.0), rng.normal(size=n_y)
        self.prior, self.h = Prior.of(self.mean, self.cov), rng.normal(size=(n_x, n_y))
        self.y = rng.multivariate_normal(self.mean, self.cov, n_t)
        self.x = self.y @ self.h.T + 2 + SIGMA * rng.normal(size=(n_t, n_x))
        self.xc, self.yc = (self.x - self.x.mean(0)).T, (self.y - self.y.mean(0)).T
        self.fit = self.xc @ pinv(self.yc, 1e-10)
        self.probe = rng.normal(size=n_x)

        (joint,) = growing_samples(lambda count: np.c_[self.y, self.x][None], 1, n_x + n_y, [n_t])
        y_root = joint.root[:, :n_y, :n_y]
        sample = Moments(joint.mean[:, n_y:], joint.mean[:, :n_y], joint.root[:, n_y:], y_root, 0.0)
        self.data = TrainingSet.of(sample, n_t, pinv(y_root))

    def centred(self, gain):
        return gain @ (self.probe - self.x.mean(0)) + self.y.mean(0)

    def equation_15(self, noise_cov):
        gain = self.cov @ self.fit.T @ pinv(self.fit @ self.cov @ self.fit.T + noise_cov, 1e-11)
        return self.mean + gain @ (self.probe - self.x.mean(0) - self.fit @ (self.mean - self.y.mean(0)))

    def check(self, rule, expected):
        np.testing.assert_allclose(rule(self.probe)[0], expected, rtol=1e-6, atol=1e-7)


@pytest.fixture(params=SIZES, ids=str)
def case(request):
    return Case(*request.param)


def test_discriminative_is_the_least_norm_fit(case):
    case.check(linear.lmmse(case.data), case.centred(case.yc @ pinv(case.xc, 1e-10)))


def test_generative_is_equation_15(case):
    case.check(
        linear.generative(case.data, case.prior, SIGMA), case.equation_15(SIGMA**2 * np.eye(len(case.h)))
    )


@pytest.mark.parametrize("sizes", SIZES[:3], ids=str)
def test_the_fast_forms_are_the_equations_as_printed(sizes):
    case = Case(*sizes)
    x, y, x_new = case.x.T, case.y.T, case.probe[:, None]
    h, mu = equations.fitted_model(x, y)
    np.testing.assert_allclose(case.data.fitted_matrix[0], h)
    np.testing.assert_allclose(case.data.fitted_noise_mean[0], mu[:, 0])
    printed = equations.generative(x_new, h, mu, case.mean[:, None], case.cov, SIGMA**2)
    case.check(linear.generative(case.data, case.prior, SIGMA), printed[:, 0])
    case.check(linear.lmmse(case.data), equations.discriminative(x_new, x, y)[:, 0])


def test_fitted_noise_uses_the_residuals(case):
    residual = case.xc - case.fit @ case.yc
    expected = case.equation_15(residual @ residual.T / len(case.x))
    case.check(linear.generative_fitted_noise(case.data, case.prior), expected)


def test_ridge_adds_to_the_diagonal(case):
    scatter = case.xc @ case.xc.T
    penalty = 0.05 * np.trace(scatter) / len(scatter) * np.eye(len(scatter))
    case.check(linear.ridge(case.data, 0.05), case.centred(case.yc @ case.xc.T @ inv(scatter + penalty)))


def test_high_snr_rules_are_equations_30_and_31(case):
    cov = case.yc @ case.yc.T
    weighted = cov @ case.h.T @ pinv(case.h @ cov @ case.h.T, 1e-11)
    case.check(linear.generative_noiseless(case.data, case.h[None]), case.centred(pinv(case.h)))
    case.check(linear.discriminative_noiseless(case.data, case.h[None]), case.centred(weighted))


def test_training_error_is_the_mean_over_the_pairs(case):
    rule = linear.generative(case.data, case.prior, SIGMA)
    errors = [np.sum((rule(x)[0] - y) ** 2) for x, y in zip(case.x, case.y, strict=True)]
    assert linear.mse(rule, case.data)[0] == pytest.approx(np.mean(errors))


def test_with_the_sample_prior_the_fitted_noise_rule_is_discriminative():
    case = Case(6, 4, 30)
    sample_prior = Prior.of(case.y.mean(0), case.yc @ case.yc.T / 30)
    rule = linear.generative_fitted_noise(case.data, sample_prior)
    case.check(rule, linear.lmmse(case.data)(case.probe)[0])


def exact_regression(targets, inputs, ridge):
    """Gauss-Jordan in rational arithmetic."""
    t, x = (np.vectorize(Fraction)(matrix) for matrix in (targets, inputs))
    system = np.c_[x @ x.T + Fraction(ridge) * np.eye(len(x), dtype=int), x @ t.T]
    for i in range(len(x)):
        system[i] /= system[i, i]
        others = np.arange(len(x)) != i
        system[others] -= np.outer(system[others, i], system[i])
    return system[:, len(x) :].T.astype(float)


@pytest.mark.parametrize("noise_sd", [1, 1e-3, 1e-5, 1e-7])
@pytest.mark.parametrize("shape", [(8, 3), (3, 8), (8, 8)])
def test_risk_stays_accurate_when_nearly_singular(shape, noise_sd):
    matrix = blur(*shape, 3.0)
    prior = Prior.of(np.zeros(shape[1]), exponential_covariance(shape[1], 1, 5))
    truth = Moments(np.zeros(shape[0]), prior.mean, (matrix @ prior.root)[None], prior.root, noise_sd)
    gain = exact_regression(prior.root, truth.x_root[0], noise_sd**2)
    expected = linear.mse(linear.Rule(gain, prior.mean), truth)
    for rule in (linear.lmmse(truth), linear.model_based(matrix[None], np.zeros(1), prior, noise_sd)):
        assert linear.mse(rule, truth) == pytest.approx(expected, rel=1e-5)


def test_regression_on_dependent_inputs_has_the_least_norm():
    inputs = np.array([[[1.0, 2, 3], [2, 4, 6]]])
    targets = np.array([[[1.0, 0, 1]]])
    np.testing.assert_allclose(regress(targets, inputs), targets @ pinv(inputs))
