"""A wide table is solved through a tridiagonal matrix. Its rules must be those of the textbook formulas."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from estlab.engine.numerics.calibration import Calibration
from estlab.engine.numerics.tridiagonal import TridiagonalFit


def standard_rows(count, n_x, n_y, noise):
    rng = np.random.default_rng(count + n_x)
    x = rng.normal(size=(count, n_x)) @ rng.normal(size=(n_x, n_x))
    y = x @ rng.normal(size=(n_x, n_y)) + noise * rng.normal(size=(count, n_y))
    return [(part - part.mean(axis=0)) / part.std(axis=0) for part in (x, y)]


def ridge_by_rows(x, y, penalty):
    """Least squares on the rows, with a row added for each weight."""
    padded_x = np.vstack([x, (len(x) * penalty) ** 0.5 * np.eye(x.shape[1])])
    padded_y = np.vstack([y, np.zeros((x.shape[1], y.shape[1]))])
    return np.linalg.lstsq(padded_x, padded_y)[0]


@pytest.mark.parametrize(("n_x", "n_y"), [(2, 1), (3, 4), (45, 2)])
def test_the_two_terms_give_the_gaussian_density_of_the_targets(n_x, n_y):
    x, y = standard_rows(60, n_x, n_y, noise=3)
    rows = np.hstack([x, y])
    ridges = np.array([1e-3, 1, 1e4])
    misfits, complexities = TridiagonalFit(rows.T @ rows, n_x).misfit_and_complexity(ridges)
    for ridge, misfit, complexity in zip(ridges, misfits, complexities, strict=True):
        density = multivariate_normal(cov=np.eye(60) + x @ x.T / ridge).logpdf(y.T).sum()
        assert -2 * density == pytest.approx(misfit + n_y * (complexity + 60 * np.log(2 * np.pi)))


@pytest.mark.parametrize(
    ("count", "n_x", "n_y", "noise"),
    [(60, 40, 1, 30), (400, 40, 1, 0.1), (500, 130, 3, 100), (90, 80, 2, 1e4)],
)
def test_a_wide_tables_rules_are_those_of_the_rows(count, n_x, n_y, noise, monkeypatch):
    x, y = standard_rows(count, n_x, n_y, noise)
    data = Calibration(x, y)
    assert isinstance(data._fit, TridiagonalFit)
    assert data.discriminative() == pytest.approx(ridge_by_rows(x, y, 0), rel=1e-5, abs=1e-8)
    assert data.ridge() == pytest.approx(ridge_by_rows(x, y, data.ridge_penalty), rel=1e-5, abs=1e-8)
    assert data.model.sensor == pytest.approx(np.linalg.lstsq(y, x)[0])

    monkeypatch.setattr("estlab.engine.numerics.calibration._WIDE", 10**6)
    by_axes = Calibration(x, y)
    assert data.ridge_penalty == pytest.approx(by_axes.ridge_penalty)
    assert data.generative(0.3) == pytest.approx(by_axes.generative(0.3))


def test_a_wide_table_with_a_rounded_copy_of_a_column_gets_no_huge_weights():
    x, y = standard_rows(300, 50, 1, noise=30)
    x[:, 0] = np.round(1.8 * x[:, 1] + 32, 3)
    rounding = np.zeros(51)
    rounding[0] = 0.001 / 12**0.5
    weights = Calibration(x, y, rounding).discriminative()
    assert weights[0] == pytest.approx(weights[1], rel=0.01)


def test_a_wide_table_with_an_exact_target_or_one_spare_row_is_fitted_exactly():
    for count, noise in ((200, 0), (41, 30)):
        x, y = standard_rows(count, 40, 1, noise)
        assert x @ Calibration(x, y).discriminative() == pytest.approx(y, abs=1e-6)
