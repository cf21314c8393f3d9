"""Control variates tighten the bands, and leave them honest."""

import numpy as np
import pytest
from support import NO_SWEEPS, finish, records

from estlab.engine.labs.linear import LinearLab
from estlab.engine.labs.linear.control_variates import controls_of, spectral_controls
from estlab.engine.labs.linear.curve_statistics import CurveStatistics
from estlab.engine.labs.linear.matrices import exponential_covariance
from estlab.engine.labs.linear.plan import Plan
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.state import TrialBlock
from estlab.engine.labs.linear.trials import run_trials
from estlab.engine.labs.linear.wishart import eigenvalue_law

SIZE = {"n_x": 16, "n_y": 16, "n_t": 60}


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (16, 16), (17, 16), (17, 40), (41, 17), (400, 399)])
def test_law_of_the_eigenvalues_has_the_known_moments(rows, columns):
    nodes, weights = eigenvalue_law(rows, columns)
    traces = [columns, rows * columns, rows * columns * (rows + columns + 1)]
    assert [weights @ nodes**power for power in range(3)] == pytest.approx(traces, rel=1e-6)
    if rows > columns + 1:
        assert weights[:-1] @ (1 / nodes[:-1]) == pytest.approx(columns / (rows - columns - 1), rel=1e-6)


@pytest.mark.parametrize(("n_x", "n_y", "variance"), [(5, 5, 1.0), (4, 7, 1000.0), (6, 5, 0.001)])
def test_controls_have_the_mean_zero(n_x, n_y, variance):
    matrices = np.random.default_rng(0).standard_normal((20_000, n_x, n_y))
    covariance = exponential_covariance(n_y, variance, 5)
    controls = spectral_controls(matrices, covariance, np.linalg.inv(covariance), np.array([1e4, 1, 1e-2]))
    assert (abs(controls.mean(-1)) < 4 * controls.std(-1) / 20_000**0.5).all()


def test_a_white_prior_gives_the_oracle_almost_exactly():
    matrices = np.random.default_rng(0).standard_normal((10_000, 16, 16))
    risks = (0.1 / (0.1 + 0.3 * np.linalg.svd(matrices, compute_uv=False) ** 2)).sum(1) * 0.3
    values = {"correlation_length": 0, "signal_variance": 0.3, "snr_db": 10, "trials": 400}
    oracle = records(finish(**NO_SWEEPS | SIZE | values, estimators=["oracle"]), "current")[0]
    assert abs(oracle["mse"] - risks.mean()) < 4 * risks.std() / 100
    assert oracle["stderr"] < 0.2 * risks.std() / 400**0.5


def test_tighter_bands_still_hold_the_mean():
    """Each run draws from one large set of trials, whose means are then the exact truth."""
    settings = LinearSettings.of(SIZE | {"snr_db": 10, "snr_sweep": [30], "n_t_sweep": [], "trials": 400})
    plan, rng, runs = Plan(settings), np.random.default_rng(0), 200
    errors, controls = run_trials(plan, 0, 4000), controls_of(plan, 0, 4000)
    controls -= controls.mean(axis=-1, keepdims=True)
    missed, narrowing = 0, []
    for chosen in rng.integers(4000, size=(runs, 400)):
        block = TrialBlock(errors[..., chosen], errors[..., chosen], controls[..., chosen], None)
        state = LinearLab(settings).start().add(block)
        results = CurveStatistics(plan, state)
        missed += abs(results.mean - errors.mean(axis=-1)) > results.band_width * results.stderr
        narrowing.append(results.stderr / state.errors.stderr())
    assert np.max(missed) / runs < 0.05 + 4 * (0.05 * 0.95 / runs) ** 0.5
    assert np.nanmedian(narrowing, axis=0).max() < 0.55
