"""The tables of whole runs on generated settings, against calculations that share no code with the labs."""

import numpy as np
import pytest
from scipy import optimize, special, stats
from support import begin, finish, panel_of, records
from sweeps import sweep


def a_law(rng, seed):
    name, degrees = ("gaussian", "laplace", "student_t", "cauchy")[seed % 4], rng.uniform(1.5, 12)
    laws = {"gaussian": stats.norm(), "laplace": stats.laplace(), "cauchy": stats.cauchy()}
    return name, degrees, laws.get(name, stats.t(degrees))


def by_estimator(run, table):
    return {row.pop("estimator"): row for row in records(run, table)}


def a_scalar_problem(seed):
    rng = np.random.default_rng(seed)
    unit, count = 10 ** rng.uniform(-3, 3), rng.integers(1, 5)
    weights, sds = rng.dirichlet(np.ones(count)), unit * 10 ** rng.uniform(-1, 0.3, count)
    means = unit * (rng.uniform(-100, 100) + rng.uniform(-3, 3, count))
    (name, degrees, law), scale = a_law(rng, seed), unit * 10 ** rng.uniform(-1, 0.5)
    settings = {"prior_weights": weights.tolist(), "prior_means": means.tolist(), "prior_sds": sds.tolist()}
    settings |= {"noise": name, "degrees": degrees, "noise_scale": scale, "seed": seed}
    theta = np.linspace((means - 9 * sds).min(), (means + 9 * sds).max(), 20_001)
    prior = special.softmax(
        special.logsumexp(stats.norm.logpdf(theta[:, None], means, sds), axis=1, b=weights)
    )
    return rng, settings, theta, prior, lambda x: law.logpdf((x - theta) / scale)


@pytest.mark.parametrize("seed", sweep(range(12), quick=4))
def test_bayes_guesses_for_typed_observations_match_a_grid(seed):
    rng, settings, theta, prior, log_likelihood = a_scalar_problem(seed)
    observations = rng.choice(theta, rng.integers(1, 6), p=prior)
    found = by_estimator(begin("bayes", **settings, observations=observations.tolist()), "example")
    with np.errstate(divide="ignore"):
        mass = special.softmax(np.log(prior) + sum(map(log_likelihood, observations)))
    mean, cell = mass @ theta, theta[1] - theta[0]
    assert found["mmse"]["estimate"] == pytest.approx(
        mean, abs=cell + 2e-3 * (mass @ (theta - mean) ** 2) ** 0.5
    )
    # A median in a valley, or one of two equal peaks, can lie far off and still be as good.
    assert np.interp(found["mae"]["estimate"], theta, mass.cumsum() - mass / 2) == pytest.approx(
        0.5, abs=2e-3
    )
    assert np.interp(found["map"]["estimate"], theta, mass) > 0.99 * mass.max()


@pytest.mark.parametrize("seed", range(8))
def test_bayes_risks_match_a_simulation_of_the_rules_in_the_table(seed):
    rng, settings, theta, prior, _ = a_scalar_problem(4 * (seed // 2) + seed % 2)
    delta, count = 10 ** rng.uniform(-1.3, 0), 100_000
    run = begin("bayes", **settings, delta=delta)
    truth = rng.choice(theta, count, p=prior)
    noise = rng.standard_normal(count) if settings["noise"] == "gaussian" else rng.laplace(size=count)
    x, sd = truth + settings["noise_scale"] * noise, (prior @ (theta - prior @ theta) ** 2) ** 0.5
    curves = records(run, "estimates")
    # A jump of MAP, or a network's course beyond the grid, cannot be read from the table.
    for name in ("mmse", "mae", "linear"):
        risks = by_estimator(run, "risks")[name]
        grid, rule = np.transpose([(row["x"], row["estimate"]) for row in curves if row["estimator"] == name])
        slopes = np.diff(rule)[[0, -1]] / (grid[1] - grid[0])
        beyond = slopes[0] * (x - grid[0]).clip(max=0) + slopes[1] * (x - grid[-1]).clip(min=0)
        miss = np.abs(np.interp(x, grid, rule) + beyond - truth)
        for key, costs in {"squared": miss**2, "absolute": miss, "zero_one": miss >= delta * sd}.items():
            # The table is good to about 0.1%, and an event never seen here may have the chance 3/count.
            slack = 4 * costs.std() / count**0.5 + 2e-3 * costs.mean() + 3 / count * (key == "zero_one")
            assert risks[key] == pytest.approx(costs.mean(), abs=slack)


@pytest.mark.parametrize("seed", range(6))
def test_radar_guesses_match_a_grid(seed):
    rng = np.random.default_rng(seed)
    share, speed, speed_sd, position_sd, interval, noise = rng.uniform(
        (0.1, 0, 20, 200, 0.3, 200), (0.9, 300, 100, 2000, 3, 1000)
    )
    settings = {"approaching_share": share, "mean_speed": speed, "speed_sd": speed_sd, "range_noise": noise}
    settings |= {"position_sd": position_sd, "look_interval": interval, "looks": int(rng.integers(1, 8))}
    run = begin("bayes", scenario="radar", example=seed + 1, **settings)
    ranges = next(mark for mark in panel_of(run, "tracks").marks if mark.name == "Measured")
    axes = 10_000 + position_sd * np.linspace(-6, 6, 501), (speed + 6 * speed_sd) * np.linspace(-1, 1, 501)
    p, v = np.meshgrid(*axes, indexing="ij", sparse=True)
    kinds = share * stats.norm.pdf(v, -speed, speed_sd) + (1 - share) * stats.norm.pdf(v, speed, speed_sd)
    misfit = sum((x - p - v * t) ** 2 for t, x in zip(ranges.x, ranges.y, strict=True)) / noise**2
    mass = special.softmax(np.log(kinds) - ((p - 10_000) / position_sd) ** 2 / 2 - misfit / 2)
    found, peak = by_estimator(run, "estimates"), np.unravel_index(mass.argmax(), mass.shape)
    for number, (name, axis) in enumerate(zip(("position", "speed"), axes, strict=True)):
        margin, cell = mass.sum(axis=1 - number), axis[1] - axis[0]
        assert found["mmse"][name] == pytest.approx(margin @ axis, abs=cell / 10)
        assert found["mae"][name] == pytest.approx(axis[np.searchsorted(margin.cumsum(), 0.5)], abs=cell)
        assert found["map"][name] == pytest.approx(axis[peak[number]], abs=2 * cell)


@pytest.mark.parametrize("seed", range(12))
def test_classical_fits_of_one_set_match_scipys_and_the_textbooks(seed):
    rng = np.random.default_rng(seed)
    (name, degrees, law), scale, n = (
        a_law(rng, seed),
        10 ** rng.uniform(-3, 4),
        int(rng.integers(15, 150)) * 2 + 1,
    )
    location = scale * rng.uniform(-50, 50)
    settings = {"source": name, "degrees": degrees, "location": location, "scale": scale, "seed": seed}
    settings |= {
        "n": n,
        "m_ratio": 10 ** rng.uniform(-0.5, 1),
        "outlier": location + scale * rng.uniform(-40, 40),
    }
    run = finish("classical", **settings, n_sweep=[], trials=1, estimators=["mle"])
    dots = [mark.x for mark in panel_of(run, "one_set").marks if mark.name in ("Samples of X", "Last sample")]
    x, found = np.concatenate(dots), by_estimator(run, "moments")
    assert (len(x), x[-1]) == (n, settings["outlier"])

    def cost(theta):
        return n * theta[1] - law.logpdf(((x - location) / scale - theta[0]) / np.exp(theta[1])).sum()

    ours = (found["mle"]["location"] - location) / scale, np.log(found["mle"]["scale"] / scale)
    assert cost(ours) < optimize.minimize(cost, [0, 0], method="Nelder-Mead").fun + 0.01
    matched = found["moments"]["moment_1"], found["moments"]["moment_2"] - found["moments"]["moment_1"] ** 2
    assert matched[0] == pytest.approx(x.mean(), abs=0.01 * x.std() / n**0.5)
    assert matched[1] == pytest.approx(x.var(), rel=0.01)

    z = np.sinh(np.linspace(*np.arcsinh(law.ppf([1e-8, 1 - 1e-8])), 20_000))
    slope, mass = (law.logpdf(z + 1e-6) - law.logpdf(z - 1e-6)) / 2e-6, law.pdf(z) * np.gradient(z)
    bounds = [row["mse"] for row in records(run, "current") if row["estimator"] == "crlb"]
    information = np.array([mass @ slope**2, mass @ (1 + z * slope) ** 2])
    assert bounds == pytest.approx(scale**2 / n / information, rel=2e-3)


@pytest.mark.parametrize("seed", range(6))
def test_classical_errors_match_a_simulation_in_closed_form(seed):
    rng = np.random.default_rng(seed)
    n, m, scale = int(rng.integers(20, 80)), int(rng.integers(20, 200)), 10 ** rng.uniform(-3, 4)
    share, distance = rng.choice([0, rng.uniform(0, 0.3)]), rng.uniform(-15, 15)
    settings = {
        "n": n,
        "m_ratio": m / n,
        "scale": scale,
        "outlier_share": share,
        "outlier_distance": distance,
    }
    run = finish("classical", **settings, n_sweep=[], trials=1000, estimators=["mle", "moments"], seed=seed)
    x, z = rng.standard_normal((20_000, n)), rng.standard_normal((20_000, m))
    x += distance * (np.arange(n) < int(share * n) + (rng.random((20_000, 1)) < share * n % 1))
    stretch = x.std(axis=1) / z.std(axis=1)
    misses = {
        "mle": {"location": x.mean(axis=1), "scale": x.std(axis=1) - 1},
        "moments": {"location": x.mean(axis=1) - stretch * z.mean(axis=1), "scale": stretch - 1},
    }
    for row in (row for row in records(run, "current") if row["estimator"] in misses):
        miss = scale * misses[row["estimator"]][row["parameter"]]
        assert row["mse"] == pytest.approx((miss**2).mean(), abs=4 * (miss**2).std() / 950**0.5)
        assert row["bias"] == pytest.approx(miss.mean(), abs=4 * miss.std() / 950**0.5)
        assert (miss**2 < row["median"]).mean() == pytest.approx(0.5, abs=4 * 0.5 / 950**0.5)
