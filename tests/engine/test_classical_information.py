"""The view Information, against scipy's densities and against trials of its own."""

import re

import numpy as np
import pytest
from scipy import stats
from support import begin

from estlab.engine.labs.classical.fisher.location import most_likely
from estlab.engine.numerics.sources import Source

LAWS = {
    "gaussian": stats.norm(),
    "laplace": stats.laplace(),
    "student_t": stats.t(3),
    "cauchy": stats.cauchy(),
}


def finished(**values):
    run = begin("classical", **{"scenario": "information", "n": 100, "location": 0.2} | values)
    return run.seek(run.lab.steps)


def current(run):
    table = run.lab.tables(run.state)["current"]
    rows = [dict(zip(table.columns, row, strict=True)) for row in table.rows]
    return {row["estimator"]: row for row in rows}


def numbers_in(sentence):
    return [
        float(text.replace("−", "-").replace(",", "")) for text in re.findall(r"−?\d+(?:[.,]\d+)?", sentence)
    ]


def marks_of(run, key, tag):
    (panel,) = (panel for panel in run.view().panels() if panel.key == key)
    return [mark for mark in panel.marks if tag in mark.tags]


@pytest.mark.parametrize("source", LAWS)
@pytest.mark.parametrize("n", [10, 21])
def test_no_theta_on_a_grid_is_likelier_than_the_mle(source, n):
    law = LAWS[source]
    x = 5 + 2 * law.rvs((150, n), random_state=n)
    found = law.logpdf((x - most_likely(Source(source), 2, x)[:, None]) / 2).sum(axis=1)
    on_grid = law.logpdf((x[..., None] - np.linspace(-5, 15, 401)) / 2).sum(axis=1)
    assert (found >= on_grid.max(axis=1) - 1e-6).all()


@pytest.mark.parametrize("source", LAWS)
def test_the_sentence_and_the_parabola_have_the_mean_log_likelihoods_curvature(source):
    law = LAWS[source]
    run = finished(source=source, scale=2.0)
    x = 2 * law.ppf((np.arange(200_000) + 0.5) / 200_000)
    step = 0.01
    left, middle, right = (law.logpdf((x - theta) / 2).mean() for theta in (-step, 0, step))
    curvature = -(left - 2 * middle + right) / step**2

    information, n, in_all, _, bound, mse, _, low, high, trials = numbers_in(
        run.view().answers()["log_likelihoods"]
    )
    assert (n, trials) == (100, 1000)
    assert [information, in_all / n, 1 / (n * bound)] == pytest.approx([curvature] * 3, rel=0.01)
    assert mse == pytest.approx(current(run)["mle"]["mse"], rel=0.01)
    assert mse - low == pytest.approx(1.96 * current(run)["mle"]["stderr"], rel=0.1)
    assert high - mse > mse - low
    for count, parabola in zip((10, 100), marks_of(run, "log_likelihoods", "parabola"), strict=True):
        assert parabola.y == pytest.approx(-count * curvature * (parabola.x - 0.2) ** 2 / 2, rel=0.01)


def test_each_gaussian_log_likelihood_is_the_parabola_moved_to_its_dot():
    curves, dots, _ = marks_of(finished(trials=4), "log_likelihoods", "chosen_n")
    offsets = curves.x.reshape(len(dots.x), -1) - dots.x[:, None]
    assert curves.y == pytest.approx((-25 * offsets**2 / 2).ravel(), nan_ok=True, abs=1e-9)


@pytest.mark.parametrize("source", ["gaussian", "cauchy"])
def test_the_peaks_scatter_as_the_bound_says(source):
    mle = current(finished(source=source, n=200, trials=4000))["mle"]
    assert mle["ratio"] == pytest.approx(1, abs=4 * mle["stderr"] * mle["ratio"] / mle["mse"])


@pytest.mark.parametrize(("source", "factor"), [("gaussian", 0.7), ("laplace", 0.3), ("gaussian", 0.0)])
def test_the_shrunken_curve_and_its_sentence_hold_in_runs_at_other_true_values(source, factor):
    run = finished(source=source, shrink_factor=factor)
    _, low, high = numbers_in(run.view().answers()["shrinking"])
    curve, _ = marks_of(run, "shrinking", "shrunken")

    def ratio_at(theta):
        return current(finished(source=source, shrink_factor=factor, location=theta))["shrunken"]["ratio"]

    assert max(ratio_at(0.9 * low), ratio_at(0.9 * high)) < 1 < min(ratio_at(1.1 * low), ratio_at(1.1 * high))
    assert ratio_at(float(curve.x[5])) == pytest.approx(curve.y[5])


def test_drawing_the_mean_directly_gives_the_law_of_the_samples_mean():
    run = finished(n=30, trials=3000)
    ((estimates, _),) = run.state
    x = np.random.default_rng(3).normal(0.2, 2, (3000, 30))
    for row, n in enumerate((10, 30)):
        assert stats.ks_2samp(estimates[row, 0, :, 0], x[:, :n].mean(axis=1)).pvalue > 0.001


def test_it_says_when_shrinking_never_wins():
    answer = finished(source="cauchy", n=10, shrink_factor=0.99).view().answers()["shrinking"]
    assert answer.endswith("beats the bound for no θ.")


def test_the_paired_fit_is_compared_only_where_it_can_err():
    def view(**values):
        return begin("classical", n=50, n_sweep=[], **values).seek(1).view()

    clean = view()
    assert clean.hidden_at_first() == {"paired"}
    assert "Paired" not in " ".join([clean.note, *clean.answers().values()])
    for other in view(outlier_share=0.1), view(estimators=["paired"]):
        assert not other.hidden_at_first()
        assert "Paired fit" in other.answers()["mse_location"]
