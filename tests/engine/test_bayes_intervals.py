"""The 95% intervals, against independent draws and closed forms."""

import re

import numpy as np
import pytest
from scipy import stats
from support import begin

from estlab.engine.labs.bayes.intervals import credible_ends, quantile_cost_slope

WEIGHTS, MEANS, SDS = np.array([[0.45, 0.2, 0.35], [-1.5, -0.3, 2.0], [0.5, 0.9, 0.35]])
NOISES = {"gaussian": stats.norm, "laplace": stats.laplace, "cauchy": stats.cauchy}


def finished(**values):
    run = begin("bayes", **{"scenario": "interval", "iterations": 600, "batch": 256} | values)
    return run.seek(run.lab.steps)


def rows_of(run, name="coverage"):
    table = run.lab.tables(run.state)[name]
    return [dict(zip(table.columns, row, strict=True)) for row in table.rows]


def coverages(run):
    return {row["estimator"]: row["coverage"] for row in rows_of(run)}


def ends_on_a_grid(x, noise, scale, shift):
    """Bayes' rule by brute force, with none of the lab's code."""
    theta = np.linspace(-6, 6, 601) + shift
    prior = stats.norm.pdf(theta[:, None], MEANS + shift, SDS) @ WEIGHTS
    below = (NOISES[noise].pdf(x[:, None], theta, scale) * prior).cumsum(axis=1)
    below /= below[:, -1:]
    return np.array([theta[(below < share).sum(axis=1)] for share in (0.025, 0.975)])


@pytest.mark.parametrize(
    ("noise", "scale", "shift", "training"),
    [
        ("gaussian", 1.0, 1.5, {}),
        ("cauchy", 0.5, -1.0, {}),
        ("laplace", 3.0, 0.4, {"method": "full_batch", "pairs": 30}),
    ],
)
def test_each_coverage_and_its_sentence_agree_with_independent_draws(noise, scale, shift, training):
    run = finished(noise=noise, noise_scale=scale, prior_error=shift, **training)
    rng = np.random.default_rng(5)
    count = 6000
    component = rng.choice(3, count, p=WEIGHTS)
    theta = rng.normal(MEANS[component], SDS[component])
    x = NOISES[noise].rvs(theta, scale, random_state=rng)
    ends = {
        "credible": ends_on_a_grid(x, noise, scale, 0),
        "neural_interval": run.lab.trainer.learned_ends(run.state, x[None]),
        "wrong_prior": ends_on_a_grid(x, noise, scale, shift),
    }
    _, *said = re.split(r"holds θ|network's|prior's", run.view().answers()["draws"])
    for row, words in zip(rows_of(run), said, strict=True):
        lower, upper = ends[row["estimator"]]
        held = (lower <= theta) & (theta <= upper)
        assert row["coverage"] == pytest.approx(held.mean(), abs=4 * stats.sem(held))
        grid_error = 0.005
        assert row["width"] == pytest.approx(
            (upper - lower).mean(), abs=4 * stats.sem(upper - lower) + grid_error
        )
        assert words.startswith(f" {row['coverage']:.0%}")


def test_gaussian_intervals_have_their_closed_form():
    gaussian = {"prior_weights": [1], "prior_means": [0], "prior_sds": [1]}
    run = finished(**gaussian, prior_error=2.0, iterations=1)
    x = np.array([[-3.0, 0.0, 40.0]])
    half_width = stats.norm.ppf(0.975) * 0.5**0.5
    ends = credible_ends(run.lab.trainer.posterior(x))
    assert ends == pytest.approx(x / 2 + [[-half_width], [half_width]], abs=2e-3)
    # The wrong prior moves each interval by half of its own shift.
    below = stats.norm.cdf([1 - half_width, 1 + half_width], scale=0.5**0.5)
    assert coverages(run)["wrong_prior"] == pytest.approx(np.ptp(below), abs=1e-3)


@pytest.mark.parametrize(
    "values",
    [
        {"noise_scale": 1e-4},
        {"noise_scale": 1e4, "noise": "cauchy"},
        {"prior_weights": [1, 1e-4], "prior_means": [1e6, 0], "prior_sds": [1e-3, 50], "noise": "student_t"},
        {"observations": [1, 2, 3]},  # left over from the scalar scenario
    ],
)
def test_the_exact_interval_keeps_its_promise_in_the_corners(values):
    assert coverages(finished(**values, iterations=1))["credible"] == pytest.approx(0.95, abs=1e-3)


def test_many_pairs_keep_the_promise_and_few_break_it():
    exact, learned = rows_of(finished(iterations=1500))
    assert learned["coverage"] == pytest.approx(0.95, abs=0.01)
    assert learned["width"] == pytest.approx(exact["width"], rel=0.03)
    assert coverages(finished(method="full_batch", pairs=30, iterations=1500))["neural_interval"] < 0.8


def test_the_slope_is_that_of_the_quantile_cost():
    ends = np.array([[-1.0, 2.0], [0.5, 3.0]])
    theta = np.array([[0.0, 1.0]])
    tau = np.array([[0.025], [0.975]])

    def cost(u):
        return np.maximum(tau * (theta - u), (tau - 1) * (theta - u))

    assert quantile_cost_slope(ends, theta) == pytest.approx((cost(ends + 0.01) - cost(ends)) / 0.01)


def test_a_miss_far_beyond_its_column_still_shows():
    run = begin("bayes", scenario="interval", iterations=1, prior_error=100.0).seek(1)
    _, misses, *_ = (mark for mark in run.view().rows[0][1].marks if "wrong_prior" in mark.tags)
    lengths = misses.x[1::3] - misses.x[::3]
    assert len(lengths) == 100
    assert lengths.min() > 0.02


def test_the_stacks_grow_and_count_the_bars_that_miss():
    run = begin("bayes", scenario="interval", iterations=40, prior_error=2.0)
    assert [rows_of(run.seek(step))[0]["draws"] for step in (0, 20, 40)] == [1, 50, 100]
    run = run.seek(40)
    marks = run.view().rows[0][1].marks
    for middle, row in zip((0.5, 1.5, 2.5), rows_of(run), strict=True):
        key = row["estimator"]
        draws = [draw for draw in rows_of(run, "draws") if draw["estimator"] == key]
        assert row["misses"] == sum(not draw["lower"] <= draw["theta"] <= draw["upper"] for draw in draws)
        hits, misses, _, _, count = (mark for mark in marks if key in mark.tags)
        assert count.name == f"{row['misses']} of 100 missed"
        assert (len(misses.x), len(hits.x)) == (3 * row["misses"], 3 * (100 - row["misses"]))
        assert ((hits.x[::3] <= middle) & (middle <= hits.x[1::3])).all()
        assert ((misses.x[::3] > middle) | (middle > misses.x[1::3])).all()


def test_the_wrong_priors_curves_are_its_intervals():
    run = finished(iterations=1, prior_error=-2.0)
    (curves,) = (mark for mark in run.view().rows[0][0].marks if "wrong_prior" in mark.tags)
    x = curves.x.reshape(2, -1)[0, 80:180:10]
    assert curves.y.reshape(2, -1)[:, 80:180:10] == pytest.approx(
        ends_on_a_grid(x, "gaussian", 1, -2), abs=0.02
    )
