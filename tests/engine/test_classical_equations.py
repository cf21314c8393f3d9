"""The slides' formulas, as printed, against the forms that the lab runs."""

import numpy as np
import pytest
from scipy import optimize, stats

from estlab.engine.labs.classical import ClassicalSettings, equations
from estlab.engine.labs.classical.echo.filters import lms_step
from estlab.engine.labs.classical.echo.room import Room
from estlab.engine.labs.classical.large_numbers import running_estimates
from estlab.engine.labs.classical.unpaired.study import Unpaired


def one_fit(estimator, **values):
    study = Unpaired(ClassicalSettings.of(values))
    data = study.data(np.random.default_rng(0), 1, 2000)
    return data.x.ravel(), data.z.ravel(), study.fit(estimator, data).theta[0]


@pytest.mark.parametrize(
    ("values", "t"),
    [
        ({"moments": [1, 2]}, lambda z, theta: theta[0] + theta[1] * z),
        ({"moments": [1, 3]}, lambda z, theta: theta[0] + theta[1] * z),
        ({"moments": [2, 4]}, lambda z, theta: theta[0] + theta[1] * z),
        ({"moments": [2, 4], "scenario": "nonlinear"}, lambda z, theta: theta[0] * z + theta[1] * z**3),
    ],
)
def test_moment_matching_solves_the_moment_equations(values, t):
    x, z, theta = one_fit("moments", **values)
    for p in values["moments"]:
        of_data, of_model = equations.moment_equation(t, x, z, theta, p)
        assert of_model == pytest.approx(of_data, rel=1e-3)


def test_the_mle_is_the_top_of_the_likelihood():
    x, _, theta = one_fit("mle", source="cauchy")

    def cost(theta):
        return -equations.log_likelihood(lambda x, theta: stats.cauchy.pdf(x, *theta), x, theta)

    assert theta == pytest.approx(optimize.minimize(cost, [3, 2], method="Nelder-Mead").x, abs=1e-3)


def test_the_two_estimates_of_a_mean():
    x = np.random.default_rng(0).normal(2, 1, 30)
    first, second = running_estimates(x[None])
    for n in (1, 7, 30):
        assert first[0, n - 1] == pytest.approx(equations.first_estimate_of_mean(x[:n]))
        assert second[0, n - 1] == pytest.approx(equations.second_estimate_of_mean(x[:n]))


def test_the_room_is_the_slides_echo_and_lms_is_their_sgd():
    past, y = Room(np.array([0, 0.5, 0, -0.2]), 0.0, 0.0).record(np.random.default_rng(0), 1, 20)
    x = past[0, :, 0]
    assert y[0, 9] == pytest.approx(equations.microphone(np.zeros(20), x, [0.5, -0.2], [1, 3], 9))

    def gradient(sample, h):
        def g(h):
            return (y[0, 9] - h @ sample) ** 2 / 2

        return np.array([(g(h + nudge) - g(h - nudge)) / 2e-6 for nudge in 1e-6 * np.eye(4)])

    h = np.array([0.1, 0.2, 0.3, 0.4])
    assert lms_step(h, past[0, 9], y[0, 9], 0.05) == pytest.approx(
        equations.sgd_step(h, 0.05, gradient, past[0, 9])
    )
