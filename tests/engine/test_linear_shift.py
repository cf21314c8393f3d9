"""The rules at another SNR than they learned at, the two added rules, and the error that each claims."""

import re
from dataclasses import replace

import numpy as np
import pytest
from linear_claims import Simulation
from support import NO_SWEEPS, at_current, begin, finish, panel_of, records

from estlab.engine.course.replay import _results_agree
from estlab.engine.lab_common.estimators import LEARNERS
from estlab.engine.lab_common.own import Functions, stand_in
from estlab.engine.labs.linear.estimators import ESTIMATORS, LINEAR_RULES
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.lessons.typeset import typeset

SMALL = {"n_x": 5, "n_y": 3, "n_t": 20, "snr_db": 3}
CAUTIOUS = "generative_cautious"


@pytest.mark.parametrize(
    "changes",
    [
        {"snr_shift_db": -10, "noise_mismatch_db": 4, "signal_mean": 2, "noise_mean": -1},
        {"snr_shift_db": 15, "noise_correlation": 0.6, "matrix": "fixed"},
        {"snr_shift_db": -6, "nonlinearity": "tanh", "matrix": "blur", "snr_db": 10},
        {"snr_shift_db": 8, "n_x": 12, "n_y": 9, "n_t": 5},
    ],
    ids=["noisier", "cleaner", "bent", "singular"],
)
def test_errors_and_claims_are_those_of_the_textbook_formulas(changes):
    values = SMALL | {"estimators": LINEAR_RULES, "auto_shrinkage": False, "trials": 800} | changes
    simulation = Simulation(dict(LinearSettings.of(values)), trials=800)
    for key, row in at_current(**values).items():
        expected = {"mse": simulation.errors(key)}
        expected["claimed"] = expected["mse"] if key == "oracle" else simulation.claims(key)
        for column, samples in expected.items():
            stderr = samples.std() * (2 / len(samples)) ** 0.5
            assert row[column] == pytest.approx(samples.mean(), abs=4 * stderr + 1e-9), (key, column)


@pytest.mark.parametrize("n_t", [7, 8, 9, 30])
@pytest.mark.parametrize("shift", [-10, 0, 20])
def test_with_a_random_matrix_the_cautious_rule_knows_its_error_and_beats_the_plain_one(n_t, shift):
    """Its prior on H is then right. With 8 unknowns, Ĉ_yy is singular or nearly so up to 9 pairs."""
    values = {"n_x": 12, "n_y": 8, "n_t": n_t, "snr_shift_db": shift, "trials": 400}
    rows = at_current(**values, estimators=["generative", CAUTIOUS])
    assert rows[CAUTIOUS]["mse"] < rows["generative"]["mse"]
    assert rows[CAUTIOUS]["claimed"] == pytest.approx(rows[CAUTIOUS]["mse"], rel=0.1)


def test_a_students_code_can_adapt_least_squares_from_the_two_noise_levels():
    def least_squares(x, y, extra_noise):
        dx, dy = x - x.mean(0), y - y.mean(0)
        gain = np.linalg.solve(dx.T @ dx + len(x) * extra_noise * np.eye(x.shape[1]), dx.T @ dy)
        return lambda x_new: (x_new - x.mean(0)) @ gain + y.mean(0)

    def adapted(x, y, told):
        assert (told.training_noise_variance, told.noise_variance) == pytest.approx((0.1, 1))
        return least_squares(x, y, told.noise_variance - told.training_noise_variance)

    code = Functions({"plain": lambda x, y, told: least_squares(x, y, 0), "adapted": adapted})
    rows = at_current(**SMALL | {"snr_db": 10}, snr_shift_db=-10, code=code, trials=40)
    assert rows["plain"]["mse"] == pytest.approx(rows["discriminative"]["mse"], rel=1e-9)
    assert rows["oracle"]["mse"] < rows["adapted"]["mse"] < rows["plain"]["mse"]
    assert rows["adapted"]["claimed"] is None


def test_the_network_learns_at_one_snr_and_is_scored_at_the_other():
    values = SMALL | {"n_t": 300, "estimators": ["neural"], "neural_steps": 60, "trials": 1, "snr_sweep": []}
    run = finish(**values, n_t_sweep=[], snr_shift_sweep=[-15, 0], show_training_error=True)
    noisier, unshifted = (row["mse"] for row in records(run, "mse"))
    assert noisier > 2 * unshifted
    first, second = (row["mse"] for row in records(run, "overlays"))
    assert first == pytest.approx(second)


def test_overlays_follow_the_shift():
    values = SMALL | {"matrix": "fixed", "snr_sweep": [], "n_t_sweep": [10**6], "trials": 5}
    run = finish(**values, snr_shift_db=-10, show_asymptotes=True, show_exact=True)
    errors = {row["estimator"]: row["mse"] for row in records(run, "mse")}
    for row in records(run, "overlays"):
        expected = None if row["overlay"] == "exact" else pytest.approx(errors[row["estimator"]], rel=0.01)
        assert row["mse"] == expected


def test_a_run_that_was_saved_without_claims_keeps_its_tables_and_replays():
    run = finish(**SMALL | NO_SWEEPS, trials=20)
    old = replace(run.state, claims=None)
    assert run.lab.summary(old).columns[-1] == "note"
    assert _results_agree(run.lab, old, run.state)
    assert "Restart" in panel_of(replace(run, state=old), "claims").note


def test_the_view_draws_the_claims_of_the_table():
    run = finish(**SMALL, snr_sweep=[], n_t_sweep=[20, 40], trials=50, scale="linear")
    claimed = [row["claimed"] for row in records(run, "mse") if row["estimator"] == "generative"]
    (line,) = (mark for mark in panel_of(run, "claims").marks if mark.name == "Generative, claimed")
    assert line.y.tolist() == claimed


@pytest.mark.parametrize("lab", ["linear", "measured"])
def test_every_rule_has_a_formula_that_typesets(lab):
    if lab == "linear":
        keys = list(ESTIMATORS)
        values = SMALL | NO_SWEEPS | {"show_high_snr": True}
    else:
        keys = [learner.key for learner in LEARNERS]
        values = {"n_t_sweep": [40]}
    run = begin(lab, **values, estimators=keys, neural_steps=1, code=stand_in(("mine",)), trials=1).seek(1)
    formulas = {entry.key: entry.formula for entry in run.view().legend if entry.formula}
    assert {*keys, "mine"} <= set(formulas)
    assert "not the note's" in formulas[CAUTIOUS]
    for formula in formulas.values():
        assert formula.startswith("$$")
        assert "**It is told**" in formula
        assert lab == "linear" or "true prior" not in formula
        page = typeset(formula, {})
        assert len(page.pictures) == formula.replace("$$", "$").count("$") // 2
        assert not re.search(r"[$\\]", page.html)
