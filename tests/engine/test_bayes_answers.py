"""The Bayesian lab's sentences, over the range of the sliders, against grids and simulations."""

import re

import numpy as np
import pytest
from scipy import special, stats
from support import begin, finish, panel_of

NAMES = ("MMSE", "MAE", "MAP")
THETA = np.linspace(-6, 6, 4001)
PRIOR = stats.norm.pdf(THETA[:, None], (-1.5, -0.3, 2.0), (0.5, 0.9, 0.35)) @ (0.45, 0.2, 0.35)
PRIOR /= PRIOR.sum()
PRIOR_SD = (PRIOR @ (THETA - PRIOR @ THETA) ** 2) ** 0.5


def numbers(sentence):
    found = re.findall(r"(?<![\w-])−?\d[\d,]*(?:\.\d+)?(?:e[−+]\d+)?", sentence)
    return [float(text.replace("−", "-").replace(",", "")) for text in found]


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def scalar_sliders(seed):
    rng = np.random.default_rng(seed)
    return {
        "noise": ("gaussian", "laplace", "student_t", "cauchy")[seed % 4],
        "degrees": log_uniform(rng, 1, 30),
        "noise_scale": log_uniform(rng, 0.05, 10),
        "delta": log_uniform(rng, 0.02, 1),
        "n": round(log_uniform(rng, 1, 50)),
        "seed": seed,
    }


def radar_sliders(seed):
    rng = np.random.default_rng(seed)
    return {
        "scenario": "radar",
        "approaching_share": rng.uniform(0.01, 0.99),
        "mean_speed": rng.uniform(0, 300),
        "speed_sd": rng.uniform(5, 150),
        "looks": round(log_uniform(rng, 1, 20)),
        "range_noise": log_uniform(rng, 10, 2000),
        "seed": seed,
    }


def log_noise(values, error):
    z = error / values["noise_scale"]
    if values["noise"] in ("gaussian", "laplace"):
        return -(z**2) / 2 if values["noise"] == "gaussian" else -abs(z)
    degrees = 1 if values["noise"] == "cauchy" else values["degrees"]
    return -(degrees + 1) / 2 * np.log1p(z**2 / degrees)


def guesses_and_costs(logs, delta):
    """For one posterior on THETA: the three guesses, and their costs as (guesses, costs)."""
    mass = special.softmax(logs)
    below = mass.cumsum() - mass / 2
    top = np.clip(logs.argmax(), 1, len(THETA) - 2)
    guesses = np.array([mass @ THETA, np.interp(0.5, below, THETA), THETA[top]])
    misses = np.abs(guesses[:, None] - THETA)
    hits = np.interp(guesses + delta, THETA, below) - np.interp(guesses - delta, THETA, below)
    return guesses, np.column_stack([misses**2 @ mass, misses @ mass, 1 - hits])


@pytest.mark.parametrize("seed", range(16))
def test_the_guesses_that_are_named(seed):
    values = scalar_sliders(seed)
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2) + values["noise_scale"] * rng.normal(size=values["n"])
    run = begin("bayes", **values, observations=x.tolist())
    panels = {
        panel.key: panel
        for panel in run.lab.view(
            run.state, wanted={"posterior", "tracks", "joint", "expected_cost"}
        ).panels()
    }
    logs = np.log(PRIOR) + log_noise(values, x[:, None] - THETA).sum(axis=0)
    guesses, costs = guesses_and_costs(logs, values["delta"] * PRIOR_SD)
    sd = costs[0, 0] ** 0.5

    said = numbers(panels["posterior"].answer)
    assert len(said) == (1 if "agree" in panels["posterior"].answer else 3)
    assert np.abs(said - guesses).max() < 0.02 * sd + 0.003
    assert numbers(panels["posterior"].subtitle) == pytest.approx([sd], rel=0.06)
    # The note says that MMSE and MAE are at the lowest points of their curves.
    marks = {mark.name: mark for mark in panels["expected_cost"].marks}
    for name, curve in (("MMSE", "Squared cost"), ("MAE", "Absolute cost")):
        assert marks[name].y[0] <= marks[curve].y.min() * (1 + 1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_the_winners_that_are_named(seed):
    values = scalar_sliders(seed) | {"n": 1}
    panel = panel_of(begin("bayes", **values), "risks")
    xs = 3 * np.sinh(np.linspace(-1, 1, 500) * np.arcsinh(2 + 5 * values["noise_scale"]))
    if values["noise"] in ("student_t", "cauchy"):
        far = xs[-1] * np.geomspace(1.1, 1e4, 60)
        xs = np.concatenate([-far[::-1], xs, far])
    logs = np.log(PRIOR) + log_noise(values, xs[:, None] - THETA)
    chances = special.softmax(special.logsumexp(logs, axis=1) + np.log(np.gradient(xs)))
    costs = [guesses_and_costs(row, values["delta"] * PRIOR_SD)[1] for row in logs]
    risks = np.tensordot(chances, costs, 1) + 1e-8
    excess = risks / risks.min(axis=0) - 1

    for column, cost in enumerate(("squared", "absolute", "0-1")):
        claim = re.search(
            rf"(\w+(?: and \w+)?) (wins |are close in )?the {cost} cost",
            panel.answer.replace("cost and", "cost,"),
        )
        everyone = "equally well" in panel.answer or claim[1] == "all"
        for name, above_the_best in zip(NAMES, excess[:, column], strict=True):
            if everyone or name in claim[1].split():
                assert above_the_best < 0.003, panel.answer
            else:
                assert above_the_best > 0.0003, panel.answer
    assert "MAP loses" in panel.note or excess[2, 2] < 0.003
    assert "MAP loses" not in panel.note or (3, 3) not in panel.marks[0].winners()


@pytest.mark.parametrize("seed", [0, 2, 4, 5, 6, 7])
def test_the_networks_mse_is_that_on_new_pairs(seed):
    values = radar_sliders(seed) if seed > 4 else scalar_sliders(seed)
    method = ("fresh", "full_batch")[seed % 2]
    run = finish("bayes", **values, iterations=20, method=method, pairs=60, width=8)
    trainer = run.lab.trainer
    theta, x = trainer.problem.sample(np.random.default_rng(seed), 40_000)
    squares = (((trainer.estimates(run.state, x)["neural_mmse"] - theta) / trainer.problem.units) ** 2).sum(0)

    answer = panel_of(run, "risk").answer
    said = numbers(answer)
    if "above" in answer and len(said) == 2:  # The MSE is left out where it rounds to the least possible.
        said = [said[1], *said]
    doubt = 0.05 if "about" in answer else 0.005
    assert said[0] == pytest.approx(squares.mean(), abs=4 * squares.std() / 200 + doubt * said[0]), answer
    if "above" in answer:
        assert said[0] == pytest.approx(said[2] * (1 + said[1] / 100), rel=0.015)
    elif "times" in answer:
        assert said[0] == pytest.approx(said[2] * said[1], rel=0.06)


@pytest.mark.parametrize("seed", range(10))
def test_the_radars_chance_is_that_of_a_negative_speed(seed):
    values = radar_sliders(seed)
    run = begin("bayes", **values)
    panels = {
        panel.key: panel
        for panel in run.lab.view(
            run.state, wanted={"posterior", "tracks", "joint", "expected_cost"}
        ).panels()
    }
    ranges = next(mark for mark in panels["tracks"].marks if mark.name == "Measured")
    # Given the speed, the ranges are Gaussian, since the position's prior is.
    speed = np.linspace(-1200, 1200, 48_000)
    covariance = 1000**2 + values["range_noise"] ** 2 * np.eye(values["looks"])
    logs = stats.multivariate_normal(cov=covariance).logpdf(ranges.y - 10_000 - speed[:, None] * ranges.x)
    share = values["approaching_share"]
    kinds = stats.norm.logpdf(
        speed[:, None], [-values["mean_speed"], values["mean_speed"]], values["speed_sd"]
    )
    mass = special.softmax(logs + special.logsumexp(kinds, b=[share, 1 - share], axis=1))

    answer = panels["posterior"].answer
    percent, mean, mode = numbers(answer)
    assert percent == pytest.approx(np.clip(100 * mass[speed < 0].sum(), 1, 99), abs=0.6), answer
    assert [mean, mode] == pytest.approx([mass @ speed, speed[mass.argmax()]], abs=0.6)


def test_a_second_peak_of_the_same_height_is_named():
    twins = {"prior_weights": [1, 1], "prior_means": [-1, 1], "prior_sds": [0.2, 0.2]}
    radar = {"scenario": "radar", "looks": 1, "approaching_share": 0.5}
    for values, tied in (
        (twins | {"observation": 0}, True),
        (twins | {"observation": 0.01}, False),
        (twins | {"observation": 0, "prior_sds": [2, 2]}, False),
        (radar, True),
        (radar | {"mean_speed": 30}, False),
    ):
        assert ("Another peak" in panel_of(begin("bayes", **values), "posterior").answer) == tied


def test_a_gap_of_rounding_is_no_defeat_for_map():
    panel = panel_of(begin("bayes", noise_scale=0.05), "risks")
    assert ("equally well" in panel.answer, panel.note) == (True, "")
    assert "MAP loses" in panel_of(begin("bayes", delta=1), "risks").note


def test_learning_follows_one_network_beside_the_exact_answer():
    run = finish("bayes", iterations=30, method="full_batch", pairs=20)
    (tab,) = (tab for tab in run.lab.tabs if tab.key == "learning")
    fit, progress = (panel_of(run, key) for key in tab.rows[0])
    assert [mark.name for mark in fit.marks] == ["Pairs", "MMSE", "Neural MMSE"]

    theta, x = run.lab.trainer.known_pairs
    on_its_pairs = ((run.lab.trainer.estimates(run.state, x)["neural_mmse"] - theta) ** 2).mean()
    risks = {row[0]: row[1] for row in run.lab.summary(run.state).rows}
    last_heights = [mark.y[-1] for mark in progress.marks]
    assert last_heights == pytest.approx([risks["mmse"], on_its_pairs, risks["neural_mmse"]], rel=1e-4)


@pytest.mark.parametrize("panels", [("posterior", "joint"), ("fit", "risk")])
def test_the_first_picture_does_not_wait_for_the_risks(panels):
    lab = begin("bayes", noise="laplace", n=3, seed=81).lab
    assert {panel.key for panel in lab.view(lab.start(), wanted=panels).panels()} == set(panels)
    assert "risk_nodes" not in vars(lab.trainer.problem)
