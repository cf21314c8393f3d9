"""The Bayesian lab against independent calculations, on generated settings far from the presets."""

import numpy as np
import pytest
from scipy import special, stats
from support import begin, panel_of, records
from sweeps import sweep

from estlab.engine.core.errors import InputError
from estlab.engine.labs.bayes.plane_mixture import PlaneMixture
from estlab.engine.labs.bayes.risk_samples import RiskSampler
from estlab.engine.labs.bayes.settings import BayesSettings
from estlab.engine.labs.bayes.training import Trainer

NOISES = ("gaussian", "laplace", "student_t", "cauchy")
RARE = {"prior_weights": [0.999, 0.001], "prior_means": [0, 0], "prior_sds": [0.01, 10]}
WIDE = {"prior_weights": [1], "prior_means": [0], "prior_sds": [10]}


def generated(seed, **fixed):
    rng = np.random.default_rng(seed)
    count = rng.integers(1, 5)
    values = {
        "prior_weights": (10 ** rng.uniform(-4, 0, count)).tolist(),
        "prior_means": (rng.normal(size=count) * 10 ** rng.uniform(-1, 1.5)).tolist(),
        "prior_sds": (10 ** rng.uniform(-2.5, 1.5, count)).tolist(),
        "noise": NOISES[seed % 4],
        "degrees": 10 ** rng.uniform(0, 2),
        "noise_scale": 10 ** rng.uniform(-2, 1),
        "n": int(rng.choice([1, 2, 3, 4, 7, 20])),
        "delta": 10 ** rng.uniform(-2, 0),
    }
    return Trainer(BayesSettings.of(values | fixed))


def law(s):
    return {"gaussian": stats.norm, "laplace": stats.laplace, "cauchy": stats.cauchy}.get(s.noise) or stats.t(
        s.degrees
    )


def around(centres, widths, count):
    """A grid that is fine near each centre and reaches far, with its trapezoid weights."""
    offsets = np.sinh(np.linspace(-12, 12, count))[:, None]
    grid = np.unique(np.asarray(centres) + np.asarray(widths) * offsets)
    return grid, np.gradient(grid)


def log_joint(s, x, theta):
    parts = stats.norm.logpdf(theta, np.c_[list(s.prior_means)], np.c_[list(s.prior_sds)])
    prior = special.logsumexp(parts, b=np.c_[list(s.prior_weights)] / sum(s.prior_weights), axis=0)
    z = (np.c_[x] - theta) / s.noise_scale
    return prior + (-abs(z) if s.noise == "laplace" else law(s).logpdf(z)).sum(axis=0)  # scipy's underflows


def check_posterior(problem, x):
    s, exact = problem.settings, problem.exact(x[:, None])
    found = {key: value.item() for key, value in exact.estimates.items()}
    narrowest = min(*s.prior_sds, s.noise_scale / s.n)
    theta = around([*s.prior_means, *x, found["map"]], max(narrowest, np.ptp([*x, 0]) / 1e4), 1501)[0]
    theta = np.union1d(theta, around(s.prior_means, s.prior_sds, 1501)[0])
    theta = np.interp(np.arange(0, len(theta) - 1, 0.25), np.arange(len(theta)), theta)
    logs = log_joint(s, x, theta)
    mass = special.softmax(logs + np.log(np.gradient(theta).clip(1e-300)))
    mean, below = mass @ theta, mass.cumsum() - mass / 2
    variance = mass @ (theta - mean) ** 2
    assert found["mmse"] == pytest.approx(mean, abs=1e-3 * variance**0.5)
    assert np.interp(found["mae"], theta, below) == pytest.approx(0.5, abs=1e-3)
    assert log_joint(s, x, np.array([found["map"]]))[0] > logs.max() - 1e-3
    for guess in found.values():
        edges = np.interp([guess - problem.delta, guess + problem.delta], theta, below)
        costs = exact.expected_costs(np.array([[guess]]))[:, 0]
        assert costs[:2] == pytest.approx([mass @ (theta - guess) ** 2, mass @ abs(theta - guess)], rel=2e-3)
        assert costs[2] == pytest.approx(1 - np.ptp(edges), abs=1e-3)


@pytest.mark.parametrize("seed", sweep(range(24), quick=12))
def test_posteriors_of_usual_and_of_scattered_observations(seed):
    problem, rng = generated(seed).problem, np.random.default_rng(seed)
    check_posterior(problem, problem.sample(rng, 1)[1][:, 0])
    check_posterior(problem, rng.uniform(*problem.prior.span(4), problem.settings.n))


def risks_of(trainer):
    return {key: risk.mean(axis=1) for key, risk in trainer.exact_risks.items()}


@pytest.mark.parametrize("seed", sweep(range(12), quick=4))
def test_quadrature_and_simulation_give_the_same_risks(seed):
    """Each method on the other's ground: they share the posterior, and nothing else."""
    trainer = generated(seed, **({"n": 1} if seed % 4 else {}))
    problem, s = trainer.problem, trainer.settings
    nodes = RiskSampler(problem.prior, problem.noise, s.noise_scale, s.n, problem.delta).nodes(
        np.random.default_rng(seed)
    )
    exact = problem.exact(nodes.x)
    for key in ("mmse", "mae", "map"):
        repeats = exact.expected_costs(exact.estimates[key]) @ nodes.weights
        error = repeats.std(axis=1, ddof=1) / repeats.shape[1] ** 0.5
        risks = risks_of(trainer)[key]
        assert (abs(repeats.mean(axis=1) - risks) <= 5 * error + 2e-3 * risks + [0, 0, 1e-8]).all()


@pytest.mark.parametrize("seed", sweep(range(16), quick=8))
def test_the_lines_risks_follow_from_the_laws(seed):
    """In Gaussian noise the line's error is a Gaussian mixture. With one observation, so it is given Z."""
    trainer = generated(seed, **({"n": 1} if seed % 4 else {}))
    s, prior, delta = trainer.settings, trainer.problem.prior, trainer.problem.delta
    scale = s.noise_scale / s.n**0.5
    variance = np.nan_to_num(law(s).var(), nan=np.inf, posinf=np.inf) * scale**2
    gain = prior.sd**2 / (prior.sd**2 + variance)
    z, widths = around([0], 1, 200_001)
    chances = np.outer(law(s).pdf(z) * widths, np.exp(prior.log_weights))
    means, sds = gain * scale * z[:, None] - (1 - gain) * (prior.means - prior.mean), (1 - gain) * prior.sds
    absolute = means * special.erf(means / sds / 2**0.5) + 2 * sds * stats.norm.pdf(means / sds)
    missed = special.ndtr((means - delta) / sds) + special.ndtr((-means - delta) / sds)
    expected = (1 - gain) * prior.sd**2, (chances * absolute).sum(), (chances * missed).sum()
    assert risks_of(trainer)["linear"] == pytest.approx(expected, rel=2e-3, abs=2e-9)


@pytest.mark.parametrize("scale", [1, 0.28, 0.2])
def test_two_spikes_are_confused_as_often_as_the_gaussian_tail_says(scale):
    spikes = {"prior_weights": [1, 1], "prior_means": [-1, 1], "prior_sds": [1e-6, 1e-6]}
    found = risks_of(Trainer(BayesSettings.of(spikes | {"noise_scale": 2 * scale, "n": 4})))
    wrong = special.ndtr(-1 / scale)
    assert found["map"] == pytest.approx([4 * wrong + 1e-12, 2 * wrong + 8e-7 * (1 - wrong), wrong], rel=3e-3)


def test_two_cauchy_observations_against_a_grid_over_both():
    trainer = Trainer(BayesSettings.of(WIDE | {"noise": "cauchy", "noise_scale": 0.5, "n": 2}))
    theta, (x, widths) = np.arange(-60, 60, 0.1), around([0], 3, 1601)
    likelihood = stats.cauchy.pdf(x[:, None], theta, 0.5) * widths[:, None]
    mass, moment = (
        (likelihood * 0.1 * stats.norm.pdf(theta, 0, 10) * theta**p) @ likelihood.T for p in (0, 1)
    )
    repeats = trainer.exact_risks["mmse"][0]
    error = repeats.std(ddof=1) / len(repeats) ** 0.5
    assert repeats.mean() == pytest.approx(100 * mass.sum() - (moment**2 / mass).sum(), abs=4 * error)
    assert error < 0.02 * repeats.mean()


def test_a_rare_component_carries_the_lines_risk():
    assert risks_of(Trainer(BayesSettings.of(RARE)))["linear"][0] == pytest.approx(0.0910, abs=5e-5)


@pytest.mark.parametrize("seed", range(8))
def test_radar_risks_match_a_simulation_of_each_kind_of_aircraft(seed):
    rng = np.random.default_rng(seed)
    values = {
        "approaching_share": float(rng.choice([0.01, 0.3, 0.5, 0.99])),
        "mean_speed": float(rng.choice([0, 30, 200, 1000])),
        "speed_sd": 10 ** rng.uniform(0, 2.5),
        "position_sd": 10 ** rng.uniform(1, 5),
        "looks": int(rng.choice([1, 2, 5, 30])),
        "look_interval": 10 ** rng.uniform(-2, 1),
        "range_noise": 10 ** rng.uniform(0, 4),
        "delta": 10 ** rng.uniform(-2, 0),
    }
    trainer = Trainer(BayesSettings.of({"scenario": "radar"} | values))
    problem, found, count = trainer.problem, risks_of(trainer), 10_000
    prior, design, noise = problem.prior, problem.design, values["range_noise"]
    theta = (prior.means[0].repeat(count, axis=0) + prior.sds * rng.normal(size=(2 * count, 2))).T
    x = design @ theta + noise * rng.normal(size=(len(design), 2 * count))
    for key, guess in problem.exact(x).estimates.items():
        miss = abs(guess - theta) / problem.units
        costs = np.reshape([(miss**2).sum(0), miss.sum(0), miss.max(0) >= problem.delta], (3, 2, count))
        error = (costs.var(axis=2) @ prior.weights[0] ** 2 / count) ** 0.5
        assert (abs(costs.mean(axis=2) @ prior.weights[0] - found[key]) < 5 * error + [0, 0, 5 / count]).all()
    covariance = np.linalg.inv(np.linalg.inv(prior.total_covariance()) + design.T @ design / noise**2)
    assert found["linear"][0] == pytest.approx(np.diag(covariance) @ problem.units[:, 0] ** -2, rel=1e-3)


@pytest.mark.parametrize("distance", [0.0, 1.0, 1.99, 2.1, 9.0])
def test_the_radars_mode_and_its_box(distance):
    covariance = np.array([[1, -0.86], [-0.86, 1]])
    means = np.array([[0, 0], np.linalg.cholesky(covariance) @ [distance, 0]])
    mixture = PlaneMixture(np.array([[0.499, 0.501]]), means[None], covariance)
    line = np.outer(np.linspace(0, 1, 20_001), means[1])
    laws = [stats.multivariate_normal(mean, covariance) for mean in means]
    mode = line[(mixture.weights[0] @ [each.pdf(line) for each in laws]).argmax()]
    assert mixture.mode()[0] == pytest.approx(mode, abs=1e-3)
    half = np.array([9, 3.5])
    inside = mixture.weights[0] @ [each.cdf(mode + half, lower_limit=mode - half) for each in laws]
    assert mixture.expected_costs(mode[None], half, 1)[2, 0] == pytest.approx(1 - inside, abs=2e-5)


def test_typed_observations_are_the_example():
    run = begin("bayes", **WIDE, noise="cauchy", noise_scale=0.1, observations=[13.97, -12.05])
    found = {row["estimator"]: row["estimate"] for row in records(run, "example")}
    assert [found["mmse"], found["map"]] == pytest.approx([-0.62, -12.05], abs=0.01)
    marks = {mark.name: mark for mark in panel_of(run, "posterior").marks if hasattr(mark, "name")}
    assert marks["Observations"].x.tolist() == [13.97, -12.05]
    assert np.trapezoid(marks["Posterior"].y, marks["Posterior"].x) == pytest.approx(1, abs=0.02)
    panel = panel_of(run, "risks")
    assert "infinite MSE" in panel.note
    assert "standard errors" in panel.subtitle
    assert all(row["absolute"] > 0 for row in records(run, "risk_errors"))


def test_typed_observations_keep_their_repeats_and_set_n():
    typed = BayesSettings.of({"observation": 1}).changed({"observations": [2, -1, 2]})
    assert (typed.observations, typed.n, typed.observation) == ((2, -1, 2), 3, ())
    with pytest.raises(InputError, match="n is 2, but the number of observations is 3"):
        typed.changed({"n": 2})
