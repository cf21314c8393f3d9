"""Students' own estimators in the Bayes and the classical lab."""

from dataclasses import replace

import numpy as np
import pytest
from support import begin

import estlab
from estlab.engine.core.errors import InputError
from estlab.engine.core.own_code import RUNNER
from estlab.engine.course.agreement import states_agree
from estlab.engine.course.replay import Checker, Finding
from estlab.engine.lab_common.own import Functions
from estlab.engine.labs import LABS
from estlab.engine.workspace.work import LabWork, RunSnapshot, Work
from estlab.engine.workspace.work_reader import read_work
from estlab.engine.workspace.work_writer import save_work

BRIEF = {"bayes": {"iterations": 2, "batch": 8}, "classical": {"n": 200, "n_sweep": [], "trials": 3}}


@pytest.fixture(autouse=True)
def _forget_the_code():
    yield
    RUNNER.forget()


def rows_of(table, **wanted):
    rows = (dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True))
    return {row["estimator"]: row for row in rows if wanted.items() <= row.items()}


def test_the_posterior_mean_from_what_it_is_told_has_the_bayes_risk():
    def posterior_mean(x, y, told):
        spread = told.prior_sds**2 + told.noise_variance

        def rule(new):
            shares = (
                told.prior_weights / spread**0.5 * np.exp(-((new - told.prior_means) ** 2) / (2 * spread))
            )
            means = told.prior_means + told.prior_sds**2 / spread * (new - told.prior_means)
            return (shares * means).sum(axis=1) / shares.sum(axis=1)

        return rule

    result = estlab.run("bayes", own={"exact": posterior_mean}, noise_scale=0.7, **BRIEF["bayes"])
    risks, curves = rows_of(result.summary), result.tables["estimates"]
    for cost in list(result.summary)[1:]:
        assert risks["exact"][cost] == pytest.approx(risks["mmse"][cost], rel=1e-6)
    mine, theirs = (curves["estimate"][curves["estimator"] == name] for name in ("exact", "mmse"))
    assert mine == pytest.approx(theirs, abs=1e-3)  # The lab integrates numerically.


@pytest.mark.parametrize(
    ("values", "variance"),
    [({"n": 1}, 1), ({"n": 5}, 1), ({"n": 1, "noise": "laplace"}, 2), ({"n": 6, "noise": "laplace"}, 2)],
)
def test_guessing_the_first_observation_costs_the_variance_of_the_noise(values, variance):
    own = {"first": lambda x, y, told: lambda new: new[:, 0]}
    tables = estlab.run("bayes", own=own, **BRIEF["bayes"], **values).tables
    error = rows_of(tables["risk_errors"])["first"]["squared"] if values["n"] > 1 else 1e-4
    assert abs(rows_of(tables["risks"])["first"]["squared"] - variance) < 4 * error < 0.25 * variance


def test_guessing_the_radars_prior_mean_costs_one_variance_in_each_entry():
    own = {"blind": lambda x, y, told: lambda new: np.tile(told.signal_mean, (len(new), 1))}
    tables = estlab.run("bayes", own=own, scenario="radar", **BRIEF["bayes"]).tables
    error = rows_of(tables["risk_errors"])["blind"]["squared"]
    assert abs(rows_of(tables["risks"])["blind"]["squared"] - 2) < 4 * error < 0.2


def test_the_sample_mean_is_the_mle_and_the_median_loses_half_of_pi():
    own = {"mean": lambda x, z, told: (x.mean(), x.std()), "median": lambda x, z, told: (np.median(x), 1)}
    values = {"n": 201, "n_sweep": [], "trials": 1500, "estimators": ["mle"]}
    rows = rows_of(estlab.run("classical", own=own, **values).tables["current"], parameter="location")
    assert rows["mean"]["mse"] == pytest.approx(rows["mle"]["mse"], rel=1e-4)  # The MLE is found by a search.
    assert abs(rows["median"]["mse"] - np.pi / 2 * rows["crlb"]["mse"]) < 4 * rows["median"]["stderr"]
    alone = rows_of(estlab.run("classical", **values).tables["current"], parameter="location")
    assert alone["mle"]["mse"] == rows["mle"]["mse"]


def test_least_squares_on_every_tap_finds_the_echo():
    own = {"all taps": lambda x, y, told: np.linalg.lstsq(x, y)[0]}
    table = estlab.run("classical", own=own, scenario="echo", n=2000, n_sweep=[], trials=60).tables["current"]
    rows = rows_of(table, parameter="gain_1")
    assert rows["all taps"]["mse"] == pytest.approx(rows["least_squares"]["mse"], rel=0.2)


@pytest.mark.parametrize("scenario", ["formula", "rotation", "mean", "echo"])
def test_an_estimate_that_is_no_number_counts_as_a_failure(scenario):
    def fit(x, z, told):
        return np.full(x.shape[1] if scenario == "echo" else len(told.parameters), np.nan)

    result = estlab.run("classical", own={"none": fit}, scenario=scenario, **BRIEF["classical"])
    assert rows_of(result.summary)["none"]["failed"] == 3
    assert "none" in repr(result)


@pytest.mark.parametrize(
    ("lab", "scenario"),
    [(lab, name) for lab in BRIEF for name in LABS[lab].settings.setting("scenario").control.options],
)
def test_every_template_runs_and_no_name_of_the_lab_can_be_taken(lab, scenario):
    settings, names = LABS[lab].settings.of({"scenario": scenario}), {}
    exec(settings.code_template(), names)
    result = estlab.run(lab, own={"mine": names["fit"]}, scenario=scenario, **BRIEF[lab])
    assert "mine" in result.summary["estimator"]
    for name in set(result.summary["estimator"].tolist()) - {"mine"}:
        with pytest.raises(InputError, match="in use"):
            settings.changed({"code": f"own = {{{name!r}: print}}"})


def test_a_rule_in_place_of_an_estimate_is_explained():
    with pytest.raises(InputError, match="estimate itself: 2 real numbers, not a function"):
        estlab.run("classical", own={"mine": lambda x, z, told: print}, mode="fit")


@pytest.mark.parametrize(
    ("lab", "body", "steps"),
    [("bayes", "lambda new: new / 2", 1), ("bayes", "lambda new: new / 2", 20), ("classical", "x[:2]", 1)],
)
def test_saved_results_show_without_the_code_and_marking_checks_them(lab, body, steps, tmp_path):
    code = f"own = {{'mine': lambda x, y, told: {body}}}"
    values = BRIEF[lab] | ({"iterations": 30} if lab == "bayes" else {"estimators": ["mle"]})
    RUNNER.approve(code)
    run = begin(lab, **values, code=code).seek(steps)
    save_work(Work(None, {lab: LabWork(RunSnapshot.whole(LABS[lab], run))}, lab), tmp_path / "a.estlab")
    RUNNER.forget()
    kept = read_work(tmp_path / "a.estlab").labs[lab].current
    assert "mine" in {tag for panel in kept.run.view().panels() for tag in panel.tags()}
    assert Checker().check(kept, 1e6, with_code=False) is Finding.CODE_NOT_RUN

    better = code.replace(body, "lambda new: new / 1.5" if lab == "bayes" else "(3, 2)")
    with RUNNER.allowing([code, better]):
        assert Checker().check(kept, 1e6, with_code=True) is Finding.REAL
        forged = replace(begin(lab, **values, code=better).seek(steps), lab=run.lab)
        assert Checker().check(RunSnapshot.whole(LABS[lab], forged), 1e6, with_code=True) is Finding.CHANGED


RULES = {
    "median": lambda new: np.median(new, axis=1),
    "last, shrunk": lambda new: 1 + 1e-4 * new[:, -1],
    "clipped": lambda new: new.mean(axis=1).clip(-3, 3),
    "wavy": lambda new: np.sin(new[:, 0]),
    "square": lambda new: new[:, 0].clip(max=0) ** 2,
}


# A t law has moments only below its degrees. The median of n Cauchy numbers has a mean from n = 3, and a
# variance from n = 5.
@pytest.mark.parametrize(
    ("rule", "degrees", "n", "infinite"),
    [
        ("median", 1, 1, 2),
        ("median", 1, 3, 1),
        ("median", 1, 5, 0),
        ("last, shrunk", 2, 2, 1),
        ("last, shrunk", 2.2, 1, 0),
        ("clipped", 1, 1, 0),
        ("wavy", 1, 1, 0),
        ("square", 3, 1, 1),
    ],
)
def test_a_risk_that_is_infinite_gets_no_number(rule, degrees, n, infinite):
    own = {"mine": lambda x, y, told: RULES[rule]}
    run = begin("bayes", noise="student_t", degrees=degrees, n=n, code=Functions(own), **BRIEF["bayes"]).seek(
        1
    )
    (risks,) = (row[1:] for row in run.lab.summary(run.state).rows if row[0] == "mine")
    assert [risk is None for risk in risks] == [cost < infinite for cost in range(3)]
    (sheet,) = (panel for panel in run.view().panels() if panel.key == "risks")
    assert ("infinite MSE" in sheet.answer, sheet.marks[0].texts()[-1].count("∞")) == (infinite > 0, infinite)
    assert states_agree(run.state.own, run.state.own)
    other = run.state.own["mine"]._replace(risks=np.array([np.inf, np.inf, np.inf]))
    assert not states_agree(run.state.own, {"mine": other})
    assert not states_agree({"mine": other}, run.state.own)


@pytest.mark.parametrize("scenario", ["information", "location_scale"])
@pytest.mark.parametrize(("degrees", "has_band"), [(6, False), (7, True)])
def test_an_estimator_that_may_follow_a_heavy_tail_gets_no_band(scenario, degrees, has_band):
    def medians(x, z, told):
        return np.full(len(told.parameters), np.median(x))

    settings = {"scenario": scenario, "source": "student_t", "degrees": degrees, "n": 30, "n_sweep": []}
    result = estlab.run("classical", **settings, estimators=["mle"], trials=600, own={"mine": medians})
    row = rows_of(result.tables["current"], parameter="location")["mine"]
    assert np.isfinite(row["mse"])
    assert np.isfinite(row["ratio_high"]) == has_band
