"""The slides' formulas, as printed, against the forms that the lab runs."""

import numpy as np
import pytest
from scipy import stats

from estlab.engine.labs.bayes import equations
from estlab.engine.labs.bayes.costs import COSTS, cost_slope
from estlab.engine.labs.bayes.scalar import Scalar
from estlab.engine.labs.bayes.settings import BayesSettings
from estlab.engine.labs.bayes.training import Trainer

LAWS = {"gaussian": stats.norm, "laplace": stats.laplace, "student_t": stats.t(3), "cauchy": stats.cauchy}


@pytest.mark.parametrize("noise", LAWS)
def test_the_three_estimators_and_their_costs(noise):
    settings = BayesSettings.of({"noise": noise, "n": 3})
    problem = Scalar(settings)
    x = np.array([[-0.9], [0.4], [1.8]])
    theta = np.linspace(-8, 8, 40_001)
    likelihood = LAWS[noise].pdf(x - theta).prod(axis=0)
    components = stats.norm.pdf(theta[:, None], settings.prior_means, settings.prior_sds)
    densities = theta, likelihood, components @ settings.prior_weights

    posterior = problem.posterior(x)
    printed = {
        "mmse": equations.mmse_estimate(*densities),
        "mae": equations.mae_estimate(*densities),
        "map": equations.map_estimate(*densities),
    }
    assert {key: guess.item() for key, guess in posterior.estimates().items()} == pytest.approx(
        printed, abs=1e-3
    )
    assert posterior.density(theta) == pytest.approx(equations.posterior(*densities), abs=1e-3)

    costs = (lambda u, t: (u - t) ** 2, lambda u, t: abs(u - t), lambda u, t: abs(u - t) >= problem.delta)
    expected = [equations.expected_cost(cost, 0.3, *densities) for cost in costs]
    assert posterior.expected_costs(np.array([0.3]), problem.delta)[:, 0] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("scenario", ["scalar", "radar"])
def test_the_plain_step_on_one_pair_is_the_slides(scenario):
    values = {"scenario": scenario, "optimiser": "plain", "batch": 1, "width": 5, "step_size": 0.1}
    trainer = Trainer(BayesSettings.of(values))
    state = trainer.start()
    pair = trainer.batch(0)
    stepped = trainer.step(state, pair)

    def u(alpha):
        return trainer.network(alpha, pair.inputs.astype(float))[:, 0]

    alpha = state.learners[0].weights.astype(float)
    jacobian = np.transpose([(u(alpha + h) - u(alpha - h)) / 2e-6 for h in 1e-6 * np.eye(len(alpha))])
    error = u(alpha) - pair.targets[:, 0]
    for cost, gradient in (("squared", 2 * error), ("absolute", np.sign(error))):
        assert cost_slope(cost, error[:, None], 1)[:, 0] == pytest.approx(gradient)
        printed = equations.sgd_step(alpha, 0.1, jacobian, gradient)
        assert np.abs(printed - alpha).max() > 1e-3
        assert stepped.learners[COSTS.index(cost)].weights == pytest.approx(printed, abs=1e-6)
