import numpy as np
import pytest
from scipy import stats
from support import averages, begin, finish, panel_of, records

from estlab.engine.core.errors import InputError
from estlab.engine.core.run import Run
from estlab.engine.files.resources import presets
from estlab.engine.labs.bayes.costs import COSTS, cost_slope, mean_cost
from estlab.engine.labs.bayes.radar import Radar
from estlab.engine.labs.bayes.scalar import Scalar
from estlab.engine.labs.bayes.settings import BayesSettings
from estlab.engine.numerics.sources import Source

LAWS = {"gaussian": stats.norm, "laplace": stats.laplace, "student_t": stats.t(3), "cauchy": stats.cauchy}
OWN = dict(zip(("mmse", "mae", "map"), COSTS, strict=True))


def scalar(**values):
    return Scalar(BayesSettings.of(values))


def risks(run):
    return {row.pop("estimator"): row for row in records(run, "risks")}


@pytest.mark.parametrize("name", LAWS)
def test_sources_match_scipy(name):
    source, law, z = Source(name), LAWS[name], np.array([-7.0, -0.3, 0.1, 2.0])
    assert source.log_density(z) == pytest.approx(law.logpdf(z))
    assert -z * source.weight(z) == pytest.approx(
        (law.logpdf(z + 1e-6) - law.logpdf(z - 1e-6)) / 2e-6, rel=1e-5
    )
    assert source.quantile(law.cdf(z)) == pytest.approx(z)
    assert stats.kstest(source.sample(np.random.default_rng(0), (5000,)), law.cdf).pvalue > 1e-3


@pytest.mark.parametrize("noise", LAWS)
@pytest.mark.parametrize(("n", "scale"), [(1, 1.0), (1, 0.01), (1, 30.0), (7, 1.5), (49, 0.4)])
def test_the_posterior_matches_brute_force(noise, n, scale):
    problem = scalar(noise=noise, n=n, noise_scale=scale)
    s, x = problem.settings, problem.sample(np.random.default_rng(n), 4)[1]
    theta = np.linspace(-8, 8, 80_001)
    prior = np.dot(
        s.prior_weights, stats.norm.pdf(theta, np.c_[list(s.prior_means)], np.c_[list(s.prior_sds)])
    )
    exact = problem.exact(x)
    for row, observations in enumerate(x.T):
        logs = np.log(prior) + LAWS[noise].logpdf((observations[:, None] - theta) / scale).sum(axis=0)
        mass = np.exp(logs - logs.max()) / np.exp(logs - logs.max()).sum()
        mean = mass @ theta
        close = 0.01 * (mass @ (theta - mean) ** 2) ** 0.5 + 2e-4
        expected = {
            "mmse": mean,
            "mae": theta[np.searchsorted(mass.cumsum(), 0.5)],
            "map": theta[mass.argmax()],
        }
        assert {key: exact.estimates[key][0, row] for key in expected} == pytest.approx(expected, abs=close)
        miss = np.abs(exact.estimates["linear"][0, row] - theta)
        costs = mass @ miss**2, mass @ miss, mass @ (miss >= problem.delta)
        assert exact.expected_costs(exact.estimates["linear"])[:, row] == pytest.approx(
            costs, rel=0.005, abs=0.004
        )


@pytest.mark.parametrize("x", [40.0, -1e4, 1e7])
def test_an_observation_far_in_the_tails(x):
    def mean(**values):
        return scalar(**values).exact(np.array([[x]])).estimates["mmse"].item()

    # The widest component takes over. Laplace noise pulls it by its variance, and Cauchy noise lets go.
    assert mean() == pytest.approx(-0.3 + 0.81 / 1.81 * (x + 0.3))
    assert mean(noise="laplace", prior_weights=[1], prior_means=[0], prior_sds=[2]) == pytest.approx(
        4 * np.sign(x), abs=1e-3
    )
    assert mean(noise="cauchy") == pytest.approx(scalar().prior.mean, abs=7 / abs(x) + 1e-3)
    posterior = panel_of(begin("bayes", observation=x), "posterior")
    curve = next(mark for mark in posterior.marks if mark.name == "Posterior")
    assert np.trapezoid(curve.y, curve.x) == pytest.approx(1, abs=0.01)


def test_the_radar_posterior_is_the_gaussian_mixtures():
    """Against the gain form of each component's update, and against a grid."""
    problem = Radar(BayesSettings.of({"scenario": "radar"}))
    x = 10_000 + np.array([[100.0], [-300], [250], [-50]])
    prior, design, posterior = problem.prior, problem.design, problem.posterior(x)
    spread = design @ prior.covariance @ design.T + 400**2 * np.eye(4)
    gain = prior.covariance @ design.T @ np.linalg.inv(spread)
    evidence = prior.weights[0] * [
        stats.multivariate_normal(design @ m, spread).pdf(x[:, 0]) for m in prior.means[0]
    ]
    assert posterior.weights[0] == pytest.approx(evidence / evidence.sum())
    assert posterior.means[0] == pytest.approx(prior.means[0] + (x.T - prior.means[0] @ design.T) @ gain.T)
    assert posterior.covariance == pytest.approx(prior.covariance - gain @ design @ prior.covariance)

    grid = np.reshape(np.meshgrid(np.linspace(8000, 12_000, 801), np.linspace(-450, 450, 901)), (2, -1))
    mass = np.dot(
        prior.weights[0], [stats.multivariate_normal(m, prior.covariance).pdf(grid.T) for m in prior.means[0]]
    )
    mass *= stats.norm.pdf(x - design @ grid, scale=400).prod(axis=0)
    mass /= mass.sum()
    exact = problem.exact(x)
    medians = [np.quantile(axis, 0.5, weights=mass, method="inverted_cdf") for axis in grid]
    for key, expected in (("mmse", grid @ mass), ("map", grid[:, mass.argmax()]), ("mae", medians)):
        assert (np.abs(exact.estimates[key][:, 0] - expected) <= [5, 1]).all()
    miss = np.abs(exact.estimates["map"] - grid) / problem.units
    costs = (miss**2).sum(axis=0) @ mass, miss.sum(axis=0) @ mass, (miss.max(axis=0) >= problem.delta) @ mass
    assert exact.expected_costs(exact.estimates["map"])[:, 0] == pytest.approx(costs, abs=0.003)


@pytest.mark.parametrize("values", [{}, {"noise": "laplace", "n": 5}, {"scenario": "radar"}])
def test_the_table_matches_plain_simulation(values):
    run = begin("bayes", **values)
    problem = run.lab.trainer.problem
    theta, x = problem.sample(np.random.default_rng(5), 4000)
    table = risks(run)
    for key, guess in problem.exact(x).estimates.items():
        miss = np.abs(guess - theta) / problem.units
        for cost, each in zip(
            COSTS, ((miss**2).sum(0), miss.sum(0), miss.max(0) >= problem.delta), strict=True
        ):
            assert table[key][cost] == pytest.approx(each.mean(), abs=4 * each.std() / 4000**0.5)


@pytest.mark.parametrize("name", ["bayes-three-costs", "bayes-heavy-tails", "bayes-radar"])
def test_each_wins_its_own_cost_and_its_network_comes_close(shared_runs, name):
    table = risks(shared_runs.preset(name))
    for key, cost in OWN.items():
        assert min(table, key=lambda estimator: table[estimator][cost]) == key
        assert table[f"neural_{key}"][cost] < 1.005 * table[key][cost]


def test_with_a_gaussian_prior_all_are_one_line():
    table = risks(begin("bayes", prior_weights=[1], prior_means=[0], prior_sds=[1], n=4))
    assert [table[key]["squared"] for key in (*OWN, "linear")] == pytest.approx([1 / 5] * 4, rel=1e-3)


@pytest.mark.parametrize(("offset", "unit"), [(5000, 1000), (-3, 1e-3)])
def test_the_networks_adapt_to_the_priors_scale_and_offset(offset, unit):
    s = BayesSettings()
    moved = {
        "prior_means": [offset + unit * m for m in s.prior_means],
        "prior_sds": [unit * sd for sd in s.prior_sds],
    }
    table = risks(finish("bayes", **moved, noise_scale=unit, iterations=1500))
    assert all(table[f"neural_{key}"][cost] < 1.005 * table[key][cost] for key, cost in OWN.items())


def test_over_and_underfitting(shared_runs):
    def last(name):
        row = records(shared_runs.preset(name), "training")[-3]
        return row["training_error"] / row["bayes_risk"], row["risk"] / row["bayes_risk"]

    training, risk = last("bayes-overfit")
    assert training < 0.7 < 1.5 < risk
    assert min(last("bayes-underfit")) > 1.05


@pytest.mark.parametrize("cost", COSTS)
def test_cost_slopes(cost):
    error, nudge = np.array([[0.3], [-0.2]]), 1e-6 * np.eye(2)[..., None]

    def value(e):
        return 0.5 * (1 - np.exp(-(e**2).sum() / 0.5)) if cost == "zero_one" else mean_cost(cost, e, 0.5)

    assert cost_slope(cost, error, 0.5)[:, 0] == pytest.approx(
        [(value(error + h) - value(error - h)) / 2e-6 for h in nudge]
    )


def test_too_large_a_step_halts():
    assert "step_size is too large" in finish("bayes", optimiser="plain", step_size=10).halted


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"prior_means": [0, 1]}, "prior_means has 2 values and prior_weights has 3"),
        ({"prior_sds": [1, 0, 1]}, "prior_sds must be"),
        ({"prior_weights": [], "prior_means": [], "prior_sds": []}, "prior_weights needs at least one"),
        ({"noise_scale": 0}, "noise_scale must be"),
    ],
)
def test_bad_priors_are_refused_by_name(values, message):
    with pytest.raises(InputError, match=message):
        BayesSettings.of(values)


def test_components_keep_their_order():
    assert BayesSettings.of({"prior_means": [2, -1, 2]}).prior_means == (2, -1, 2)


def test_the_network_in_the_linear_lab_wins_and_loses():
    def mse(name):
        run = Run.begin(presets()[name].experiment(["n_t_sweep=[]", "trials=8"]).build())
        return averages(run.seek(8))

    wins, loses = mse("linear-neural-wins"), mse("linear-neural-loses")
    assert wins["neural"][0] + 2 * wins["neural"][1] < wins["oracle"][0]
    assert loses["neural"][0] - 2 * loses["neural"][1] > loses["discriminative"][0]


def test_with_plenty_of_pairs_the_network_finds_the_linear_oracle():
    values = {
        "n_x": 3,
        "n_y": 2,
        "n_t": 10**6,
        "matrix": "fixed",
        "signal_mean": 4,
        "noise_mean": -2,
        "trials": 6,
    }
    run = finish(**values, snr_sweep=[], n_t_sweep=[], estimators=["oracle", "neural"])
    (oracle, _), (neural, stderr) = averages(run).values()
    assert neural == pytest.approx(1.01 * oracle, abs=4 * stderr)
