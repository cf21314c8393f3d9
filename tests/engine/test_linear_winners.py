"""Who wins where: the map, the crossings, the sentence, and when a run has had enough trials."""

import re

import numpy as np
import pytest
from scipy.optimize import brentq
from support import NO_SWEEPS, begin, finish, panel_of, records

from estlab.engine.core.charts import Heat, Line, Touch, VerticalRule, Words
from estlab.engine.core.errors import InputError
from estlab.engine.labs import LABS, Experiment
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.sweeps import MAP_AXES
from estlab.engine.numerics.linear_theory import discriminative_excess
from estlab.engine.workspace.session import Session

SMALL = {"n_x": 4, "n_y": 4, "n_t": 20, "snr_db": 5, "matrix": "fixed", "snr_sweep": []}
MAPPED = SMALL | {"map": ["mismatch", "n_t"], "trials": 400}


@pytest.fixture(scope="module")
def mapped():
    return finish(**MAPPED)


def answer(run, key="mse_vs_n_t"):
    return panel_of(run, key).answer


def marks(panel, kind):
    return {mark.name: mark for mark in panel.marks if isinstance(mark, kind)}


def mismatched_risk(mismatch, covariance, matrix, noise):
    """With endless pairs, the mismatched rule is Eq. (15) with the true H."""
    told = (1 - mismatch) * covariance + mismatch * np.eye(4)
    gain = told @ matrix.T @ np.linalg.inv(matrix @ told @ matrix.T + noise * np.eye(4))
    error = gain @ matrix - np.eye(4)
    return np.trace(error @ covariance @ error.T) + noise * (gain**2).sum()


def test_cells_of_the_map_match_the_closed_forms(mapped):
    covariance = np.exp(-abs(np.subtract.outer(range(4), range(4))) / 5)
    world = covariance, np.random.RandomState(12).randn(4, 4), 10**-0.5
    rows = records(mapped, "map")
    assert len({(row["x"], row["y"]) for row in rows}) == 17 * 17
    for row in rows:
        if row["estimator"] == "discriminative" and row["stderr"]:
            exact = mismatched_risk(0, *world) * discriminative_excess(np.array(4), np.array(row["y"]))
            assert abs(row["mse"] - exact) < 4 * row["stderr"]
        elif row["y"] > 400:
            assert row["mse"] == pytest.approx(mismatched_risk(row["x"], *world), rel=0.03)


def test_map_starts_coarse_and_sharpens(mapped):
    early = [mapped.seek(step) for step in (1, 2, 3)]
    assert [len(records(run, "map")) // 2 for run in early] == [25, 81, 289]
    first, last = (marks(panel_of(run, "map"), Line)["Too close to call"] for run in (early[-1], mapped))
    assert len(last.x) < len(first.x) / 2
    assert len(records(finish(**MAPPED | {"trials": 2}), "map")) == 2 * 289


def test_break_even_line_passes_through_the_crossing_of_its_slice(mapped):
    panel, (crossing,) = panel_of(mapped, "map"), records(mapped, "crossovers")[-1:]
    line = marks(panel, Line)["Break-even"]
    order = np.argsort(line.y)
    assert np.interp(20, line.y[order], line.x[order]) == pytest.approx(crossing["x"], abs=0.06)
    words = marks(panel, Words)
    assert words["Mismatched generative wins"].y < words["Discriminative wins"].y
    (heat,) = marks(panel, Heat).values()
    assert heat.values[0, 0] > 0 > heat.values[-1, -1]
    assert heat.colours == ("green", "vermilion")
    assert f"{crossing['x']:.2g}" in marks(panel_of(mapped, "mse_vs_mismatch"), VerticalRule)
    assert {row["sweep"] for row in records(mapped, "mse")} == {"n_t"}


@pytest.mark.parametrize("axes", list(zip(MAP_AXES, MAP_AXES[1:] + MAP_AXES[:1], strict=True)), ids=str)
def test_a_touch_sets_both_settings_and_leaves_the_map_as_it_is(axes):
    values = SMALL | {"map": axes, "nonlinearity": "tanh" if "strength" in axes else "none", "trials": 50}
    run = begin(**values).seek(1)
    cell, settings = records(run, "map")[25], run.lab.settings
    changes = LABS["linear"].touched(settings, Touch("map", (0, 0), (cell["x"], cell["y"]), False))
    assert [changes[key] for key in axes] == pytest.approx([cell["x"], cell["y"]], rel=0.05, abs=0.01)
    moved = begin(**dict(settings.changed(changes))).seek(1)
    assert records(moved, "map") == records(run, "map")


def test_map_stays_sharp_while_the_setting_moves_on_it():
    session = Session(Experiment(LABS["linear"], LinearSettings.of(MAPPED)))

    def heat_after(changes):
        session.change(changes)
        return panel_of(session.run.seek(1), "map").heat.values

    try:
        session.wait()
        settled = panel_of(session.run, "map").heat.values
        assert (heat_after({"mismatch": 0.2, "n_t": 50}) == settled).all()
        assert (heat_after({"mismatch": 0.3}) == settled).all()
        assert (heat_after({"snr_db": 6}) != settled).all()
    finally:
        session.close()


def test_map_says_where_there_is_no_crossing_or_no_mean():
    run = finish(**MAPPED | {"map": ["snr_db", "noise_correlation"], "rivals": ["oracle", "discriminative"]})
    assert answer(run, "map").endswith("On this map, Oracle wins in every cell.")
    assert "Break-even" not in marks(panel_of(run, "map"), Line)
    run = finish(**MAPPED | {"n_t": 5, "n_t_sweep": [3, 30]})
    assert {4, 5, 6} <= set(marks(panel_of(run, "map"), Line)["Medians compared"].y)
    assert answer(run, "map").startswith("Discriminative has an infinite mean error here. By their medians")
    assert "changes neither" in answer(finish(**MAPPED | {"map": ["strength", "n_t"], "trials": 5}), "map")


def test_interval_of_a_crossing_holds_that_of_a_long_fine_run():
    def crossing(**values):
        (row,) = records(finish(**SMALL | NO_SWEEPS | values), "crossovers")
        return row

    rivals = {"estimators": ["generative_mismatched", "discriminative"], "n_t": 30}
    near = crossing(**rivals, mismatch_sweep=np.linspace(0, 1, 11).tolist(), trials=1000, seed=99)["x"]
    fine = np.linspace(near - 0.06, near + 0.06, 4).tolist()
    truth = crossing(**rivals, mismatch_sweep=fine, trials=30_000, seed=99)["x"]
    rows = [crossing(**rivals, mismatch_sweep=[0, 0.3, 0.6, 1], trials=400, seed=seed) for seed in range(40)]
    assert sum(not row["low"] < truth < row["high"] for row in rows) <= 6
    assert np.median([row["high"] - row["low"] for row in rows]) < 0.15


def test_curves_that_touch_or_coincide_do_not_cross():
    estimators = ["oracle", "model_based", "generative", "generative_mismatched"]
    run = finish(**SMALL, estimators=estimators, mismatch=0, mean_mismatch_sweep=[-1, 0, 1], trials=300)
    assert records(run, "crossovers") == []
    assert answer(run) == "Mismatched generative and Generative are level."


def test_sentence_gives_the_pairs_that_the_closed_form_gives(mapped):
    oracle, generative, _, discriminative = (row["mse"] for row in records(mapped, "current"))
    pairs = brentq(lambda n: oracle * discriminative_excess(np.array(4), np.array(n)) - generative, 7, 1e4)
    pattern = (
        r"Generative beats Discriminative by (\S+) dB. Discriminative needs about (\d+) pairs to match it, "
        r"but beats Mismatched generative once mismatch m goes above about (\S+)\."
    )
    gap, needed, mismatch = map(float, re.fullmatch(pattern, answer(mapped)).groups())
    assert gap == round(10 * np.log10(discriminative / generative), 1)
    assert needed == pytest.approx(pairs, rel=0.08)
    assert mismatch == pytest.approx(records(mapped, "crossovers")[-1]["x"], abs=0.005)


def test_sentence_claims_no_more_than_the_trials_show():
    assert "may still be chance" in answer(finish(**SMALL, trials=2))
    alone = SMALL | {"trials": 300, "estimators": ["oracle", "generative"]}
    assert "does not match it with 430 pairs either" in answer(finish(**alone))
    assert "every point" in answer(finish(**alone | {"snr_sweep": [0, 9], "n_t_sweep": []}), "mse_vs_snr_db")
    assert answer(finish(**SMALL, trials=5, estimators=["oracle"])) == ""


def test_automatic_run_stops_when_its_bands_are_thin_and_given_trials_run_in_full():
    values = SMALL | {"n_t_sweep": [14, 40, 400]}
    run = finish(**values)
    assert run.finished
    assert run.progress.done == run.progress.total == records(run, "mse")[0]["trials"] < 10_000
    panel = panel_of(run, "mse_vs_n_t")
    low, high = panel.limits()[1]
    assert all(
        (line.high - line.y < 0.02 * (high - low)).all() for line in marks(panel, Line).values() if line.name
    )
    assert run.seek(run.index + 5).index == run.seek(2).seek(run.lab.steps, threads=1).index == run.index
    assert not run.seek(run.index - 1).finished
    assert records(finish(**values, trials=12_000), "mse")[0]["trials"] == 12_000


@pytest.mark.parametrize(
    "values",
    [{"map": ["n_t"]}, {"map": ["n_t", "n_t"]}, {"map": ["n_t", "seed"]}, {"rivals": ["ridge"]}],
    ids=str,
)
def test_a_pair_must_be_two_known_names(values):
    with pytest.raises(InputError, match=f"^{next(iter(values))} must"):
        LinearSettings.of(values)


def test_rivals_that_a_file_names_are_run():
    settings = LABS["linear"].settings.of({"rivals": ["generative", "ridge"]})
    assert settings.compared == ("generative", "ridge")
