from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from classroom import LEAST_SQUARES
from support import begin, finish, panel_of, records

from estlab.engine import cli
from estlab.engine.core.errors import InputError
from estlab.engine.core.own_code import RUNNER
from estlab.engine.files.exports import panel_bytes
from estlab.engine.files.tables import read_table
from estlab.engine.labs import LABS
from estlab.engine.labs.measured.influence import Influence
from estlab.engine.numerics.calibration import Calibration
from estlab.engine.numerics.linear_theory import discriminative_excess
from estlab.engine.numerics.repeats import Groups, copies
from estlab.engine.numerics.sampling import stream
from estlab.engine.workspace.work import LabWork, RunSnapshot, Work
from estlab.engine.workspace.work_reader import read_work
from estlab.engine.workspace.work_writer import work_bytes

X, Y = ["a", "b", "c", "d", "e"], ["u", "v"]
ALL = ["generative", "generative_mismatched", "discriminative", "generative_fitted_noise", "ridge"]


def sensor_rows(count=3000, seed=0):
    """x = Hy + noise that is somewhat correlated, so the generative rule is nearly right."""
    rng = stream(seed)
    y = rng.normal(size=(count, 2)) @ [[1, 0.5], [0, 1]]
    return np.hstack(
        [
            y @ stream(99).normal(size=(2, 5))
            + 0.5 * rng.normal(size=(count, 5))
            + 0.5 * rng.normal(size=(count, 1)),
            y,
        ]
    )


@pytest.fixture
def table(tmp_path):
    def make(rows, names=X + Y, name="rows.csv"):
        np.savetxt(tmp_path / name, rows, "%.17g", ",", header=",".join(names), comments="")
        return read_table(tmp_path / name)

    return make


def study(file, **values):
    return finish("measured", **{"file": file, "targets": Y, "trials": 20, "n_t_sweep": [12, 60]} | values)


def column(run, name, key):
    return [row[key] for row in records(run, name)]


def test_least_squares_follows_its_exact_learning_curve(table):
    run = study(
        table(sensor_rows(20_000)), estimators=["discriminative"], n_t_sweep=[14, 30, 100], trials=500
    )
    best = run.state.fitted[0].best_linear
    for row in records(run, "mse"):
        assert (
            abs(row["mse"] - best * discriminative_excess(np.array(5), np.array(row["x"])))
            < 4 * row["stderr"]
        )


def test_the_rules_are_the_notes_formulas():
    rows = sensor_rows(40)
    data, z = Calibration(rows[:, :5], rows[:, 5:]), (rows - rows.mean(0)) / rows.std(0)
    x, y = z[:, :5], z[:, 5:]
    h, prior = np.linalg.lstsq(y, x)[0].T, y.T @ y / 40
    noise = np.mean((x - y @ h.T) ** 2)
    for mismatch in (0, 0.7):
        c = (1 - mismatch) * prior + mismatch * np.eye(2)
        assert (
            pytest.approx(c @ h.T @ np.linalg.inv(h @ c @ h.T + noise * np.eye(5)))
            == data.generative(mismatch).T
        )
    assert data.discriminative() == pytest.approx(np.linalg.lstsq(x, y)[0])
    assert data.generative_fitted_noise() == pytest.approx(data.discriminative())
    ones = np.c_[x, np.ones(40)]
    misses = [
        y[n] - ones[n] @ np.linalg.lstsq(np.delete(ones, n, 0), np.delete(y, n, 0))[0] for n in range(40)
    ]
    assert Influence(data).left_out_errors(Groups.singles(40)) == pytest.approx(
        np.mean(np.square(misses), axis=0)
    )


def test_a_change_of_units_changes_no_answer(table):
    rows, scales = sensor_rows(300), np.array([1e-9, 1, 1e12, 3.6, -1, 1e-30, 1e30])
    plain = study(table(rows), estimators=ALL, n_t_sweep=[4, 12, 60])
    other = study(
        table(np.add(rows, [0, 1e4, 0, 273.15, 0, 50, 0]) * scales), estimators=ALL, n_t_sweep=[4, 12, 60]
    )
    assert column(other, "mse", "median") == pytest.approx(column(plain, "mse", "median"), rel=1e-7)
    gains = [np.reshape(column(run, "coefficients", "value"), (5, 2, 6))[..., 1:] for run in (plain, other)]
    assert gains[1] * scales[:5] / scales[5:, None] == pytest.approx(gains[0], rel=1e-7)


def test_nearly_collinear_columns_agree_with_exact_arithmetic(table):
    rng = stream(1)
    a, b, noise = rng.normal(size=(3, 50))
    rows = np.c_[1e3 + a, 1e3 + a + 1e-8 * b, b + 0.01 * noise]
    exact = np.array([[Fraction(value) for value in row] for row in rows])
    (p, q, r), (_, s, t), _ = (centred := exact - exact.mean(0)).T @ centred
    expected = [float((s * r - q * t) / (p * s - q * q)), float((p * t - q * r) / (p * s - q * q))]
    run = study(table(rows, ["a", "b", "u"]), targets=["u"], estimators=["discriminative"], n_t_sweep=[10])
    assert column(run, "coefficients", "value")[1:] == pytest.approx(expected, rel=1e-6)


def test_a_column_that_repeats_another_in_other_units_does_no_harm(table):
    rows = sensor_rows(200)
    both = study(table(np.c_[rows, 32 + 1.8 * rows[:, 0]], [*X, *Y, "f"]), estimators=["discriminative"])
    assert column(both, "mse", "median") == pytest.approx(
        column(study(table(rows), estimators=["discriminative"]), "mse", "median")
    )


@pytest.mark.parametrize("split", ["random", "ordered"])
def test_nothing_of_a_held_out_row_reaches_a_fit(table, split):
    rows, values = (
        sensor_rows(100),
        {"split": split, "trials": 1, "estimators": [*ALL, "neural"], "neural_steps": 5},
    )
    (before,) = study(table(rows), **values).state.example
    assert split == "random" or before.rows.min() >= 75
    rows[before.rows, 5:] += 1e3  # every held-out target
    rows[before.rows[1:], :5] *= 1e3  # and every held-out observation but one
    (after,) = study(table(rows), **values).state.example
    assert all((after.estimates[key][0] == before.estimates[key][0]).all() for key in before.estimates)


@pytest.mark.parametrize("split", ["auto", "random"])
def test_a_table_that_is_pasted_twice_scores_as_if_its_rows_were_new(table, split):
    rows = stream(3).normal(size=(40, 21))  # the target is noise, so no rule can score much below 1
    file, values = table(np.vstack([rows, rows]), [f"c{n}" for n in range(21)]), {"targets": ["c20"]}
    kept = study(file, n_t=60, n_t_sweep=[60], estimators=["discriminative"], split=split, **values)
    (honest,) = records(kept, "mse")
    assert honest["mse"] - 3 * kept.state.tally.stderr()[-1, 0] > 1
    ones = np.c_[rows[:, :20], np.ones(40)]
    rules = (np.linalg.lstsq(np.delete(ones, n, 0), np.delete(rows[:, 20], n))[0] for n in range(40))
    misses = [rows[n, 20] - ones[n] @ rule for n, rule in enumerate(rules)]
    assert kept.state.fitted[0].best_linear == pytest.approx(np.mean(np.square(misses)) / rows[:, 20].var())
    assert "40 groups" in kept.view().note


@pytest.mark.parametrize("seed", range(5))
def test_a_split_keeps_copies_together_and_common_values_apart(seed):
    rng = stream(seed)
    rows = rng.permutation(np.repeat(np.arange(31.0), [*rng.integers(1, 5, 30), 40]))[:, None]
    repeats, times_held_out = copies(rows, 4, even_by_chance=True), np.zeros(len(rows))
    for _ in range(400):
        training, held_out = repeats.split(rng, len(rows) - 30, 30)
        assert len({*training, *held_out}) == len(rows) - 30 + len(held_out) >= len(rows) - 3
        assert set(rows[training, 0]) & set(rows[held_out, 0]) <= {30}
        times_held_out[held_out] += 1
    share = 29 / len(rows)
    assert np.abs(times_held_out / 400 - share).max() < 5 * (share * (1 - share) / 400) ** 0.5


def test_a_drift_fools_the_random_split_and_not_the_ordered_one(table):
    rows = sensor_rows(2000)
    rows[:, :5] += (
        np.linspace(0, 6, 2000)[:, None] ** 2 * [1, 0, 0, 0, 0] * np.sin(np.linspace(0, 1.5, 2000))[:, None]
    )
    rows[1500:, 5:] += 2
    random, ordered = (
        column(study(table(rows), split=s, n_t_sweep=[500]), "mse", "mse")[1] for s in ("random", "ordered")
    )
    assert ordered > 2 * random


def test_the_crossover_lies_where_the_curves_change_places(table):
    run = study(table(sensor_rows()), n_t_sweep=[], trials=200)
    (crossover,) = records(run, "crossovers")
    mse = {(row["x"], row["estimator"]): row["median"] for row in records(run, "mse")}
    first, last = min(mse)[0], max(mse)[0]
    assert first <= crossover["below"] < crossover["n_t"] < crossover["above"] <= last
    assert (mse[first, "generative"] < mse[first, "discriminative"], crossover["winner"]) == (
        True,
        "discriminative",
    )
    assert mse[last, "generative"] > mse[last, "discriminative"]


def test_predictions_match_columns_by_name_and_follow_the_exported_rule(table):
    new = sensor_rows(4, seed=5)[:, :5]
    new[2, 1] = -999
    run = study(
        table(sensor_rows(200)),
        missing=[-999],
        apply_to=table(np.c_[new[:, ::-1], new[:, 0]], [*X[::-1], "other"], "new.csv"),
    )
    rule = np.reshape(column(run, "coefficients", "value"), (3, 2, 6))
    found = np.reshape(np.array(column(run, "predictions", "value"), float), (3, 4, 2))
    expected = np.c_[np.ones(4), new] @ rule.mT
    expected[:, 2] = np.nan
    assert found == pytest.approx(expected, nan_ok=True)
    with pytest.raises(InputError, match=r"apply_to: new\.csv has no column b"):
        study(table(sensor_rows(200)), apply_to=table(new[:, :1], ["a"], "new.csv"))


def test_a_students_rule_gets_the_same_rows_and_its_results_reopen_without_it(table):
    RUNNER.approve(LEAST_SQUARES)
    file = table(sensor_rows(200))
    run = study(file, code=LEAST_SQUARES, estimators=["discriminative"], apply_to=file)
    RUNNER.forget()
    Path(file).unlink()
    work = Work(None, {"measured": LabWork(RunSnapshot.whole(LABS["measured"], run))}, "measured")
    run = read_work(Path("memory"), work_bytes(work)).labs["measured"].current.run
    for name, key in (("mse", "median"), ("predictions", "value")):
        built_in, own = (
            [r[key] for r in records(run, name) if r["estimator"] == e] for e in ("discriminative", "own")
        )
        assert own == pytest.approx(built_in)
        assert own


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"observations": ["a", "k"]}, "observations: rows.csv, column k is constant"),
        ({"targets": ["w"]}, "targets: rows.csv has no column w"),
        ({"observations": ["a", "u"]}, "u is also one of the observations"),
        ({"n_t_sweep": [19]}, "n_t_sweep may go up to 18"),
        ({"observations": ["a", "k"], "missing": [1]}, "too few rows; 6 are needed. 0 of 20 rows"),
    ],
)
def test_bad_choices_are_refused_by_name(table, values, cause):
    with pytest.raises(InputError, match=cause):
        study(table(np.c_[sensor_rows(20), np.ones(20)], [*X, *Y, "k"]), **{"n_t_sweep": []} | values)


def test_rare_values_and_wild_names_do_no_harm(tmp_path, table, capsys):
    rows = sensor_rows(30)
    rows[:, [0, 6]] = 0
    rows[3, [0, 6]] = 1  # constant in most training sets
    file = table(rows, ["=cmd()", "<b>", "$x", "d", "e", "u", "$\\frac$"])
    run = study(file, targets=[], n_t_sweep=[2, 3, 20], estimators=ALL)
    assert np.isfinite(column(run, "mse", "median")).all()
    assert panel_bytes(panel_of(run, "estimates"), "png")
    assert (
        cli.main(["run", "measured-tecator", "--set", f"file={file}", "--out", str(tmp_path / "out")], None)
        == 0
    )
    assert ",'=cmd()," in (tmp_path / "out/coefficients.csv").read_text()
    assert "All 30 rows are used" in capsys.readouterr().out


def test_the_linear_lab_takes_h_from_a_file(table):
    h = np.random.RandomState(12).randn(4, 3)
    small = {"trials": 20, "snr_sweep": [], "n_t_sweep": []}
    given = finish(matrix_file=table(h, ["p", "q", "r"]), **small)
    assert records(given, "current") == records(finish(matrix="fixed", n_x=4, n_y=3, **small), "current")
    with pytest.raises(InputError, match="n_x must be 4"):
        given.lab.settings.changed({"n_x": 5})
    h[2, 1] = np.nan
    with pytest.raises(InputError, match="row 4, column q is an empty cell"):
        begin(matrix_file=table(h, ["p", "q", "r"]))


@pytest.mark.parametrize("names", [["q"], ["q", "p"]])
def test_the_gan_learns_points_in_the_files_units(table, names):
    points = stream(2).normal([5e4, -0.003], [100, 0.001], (4000, 2))
    run = finish("gan", points_file=table(points, ["p", "q"]), point_columns=names)
    samples, wanted = np.array(run.lab.tables(run.state)["samples"].rows), points[:, ::-1][:, : len(names)]
    assert np.abs((samples.mean(0) - wanted.mean(0)) / wanted.std(0)).max() < 0.2
    assert samples.std(0) / wanted.std(0) == pytest.approx(1, abs=0.2)
    assert "All 4,000 rows" in run.view().note


def test_the_classical_lab_fits_unrelated_samples_of_a_skewed_law(table):
    rng = stream(3)
    x, z = 40 + 7 * rng.exponential(size=(900, 1)), rng.exponential(size=(2500, 1))
    run = finish("classical", x_file=table(x, ["x"]), z_file=table(z, ["z"], "z.csv"))
    found = {row["estimator"]: np.array([row["location"], row["scale"]]) for row in records(run, "fit")}
    assert set(found) == {"adversarial", "moments", "adversarial_stderr", "moments_stderr"}
    for key in ("adversarial", "moments"):
        assert (np.abs(found[key] - [40, 7]) < 4 * found[f"{key}_stderr"]).all()
    # The sd of a ratio of two sample sds, for a kurtosis of 9.
    assert found["moments_stderr"][1] == pytest.approx(7 * (2 / 900 + 2 / 2500) ** 0.5, rel=0.4)
    assert not {"truth", "optimal", "mle"} & {entry.key for entry in run.view().legend}


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"estimators": ["generative"]}, "no estimator beats guessing the mean"),
        ({"estimators": ["discriminative", "generative_fitted_noise"]}, "is level with"),
        ({"trials": 3}, "leads so far"),
        ({"targets": ["fat", "850 nm"]}, "% of the targets' variance"),
    ],
)
def test_the_sentence_claims_no_more_than_the_trials_show(values, said):
    assert (
        said in panel_of(finish("measured", **{"trials": 20, "n_t_sweep": [30]} | values), "estimates").answer
    )


def test_the_sentence_gives_the_error_in_the_units_of_the_target():
    run = finish("measured", trials=30, n_t_sweep=[30])
    rows, held_out = (mark.y for mark in reversed(panel_of(run, "split").marks))
    assert (len(rows), len(held_out)) == (30, 163)
    sd, (*_, ridge) = np.r_[rows, held_out].std(), records(run, "mse")
    said = f"Ridge discriminative does best. It leaves an RMS error of {ridge['mse'] ** 0.5 * sd:.2g} in fat"
    assert said in panel_of(run, "estimates").answer


@pytest.mark.parametrize("faintest", [1, 1e-3, 1e-5, 1e-8])
def test_least_squares_keeps_its_digits_however_faint_a_direction_is(faintest):
    rng = np.random.default_rng(0)
    turn = np.linalg.qr(rng.standard_normal((6, 6)))[0]
    x = rng.standard_normal((300, 6)) * np.geomspace(1, faintest, 6) @ turn
    y = x @ turn.T @ np.geomspace(1, 1 / faintest, 6)[:, None] + rng.standard_normal((300, 1))
    data = Calibration(x, y)
    expected = np.linalg.lstsq(np.c_[np.ones(300), x], y)[0]
    assert np.vstack(data.least_squares()) == pytest.approx(expected, rel=1e-6)
