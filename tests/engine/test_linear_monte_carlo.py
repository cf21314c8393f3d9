"""The fast Monte Carlo against brute force and against closed forms."""

import numpy as np
import pytest
from plain_linear import SHAPES, brute_force
from support import NO_SWEEPS, at_current, averages, finish, panel_of, records

from estlab.engine.core.charts import Line
from estlab.engine.files.resources import presets
from estlab.engine.labs.linear.estimators import ESTIMATORS
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.sweeps import SWEEPS, list_key

BASE = {
    "n_x": 5,
    "n_y": 3,
    "n_t": 25,
    "snr_db": 8.0,
    "signal_variance": 1.5,
    "correlation_length": 2.0,
    "signal_mean": 0.7,
    "noise_mean": -2.0,
    "mismatch": 0.6,
    "mean_mismatch": 0.4,
    "noise_mismatch_db": 4.0,
    "noise_correlation": 0.0,
    "nonlinearity": "none",
    "strength": 0.8,
    "matrix": "random",
}


CASES = [
    *({"nonlinearity": name} for name in SHAPES),
    *({"matrix": name, "nonlinearity": "sign"} for name in ("fixed", "identity", "blur")),
    {"n_x": 3, "n_y": 6},
    {"noise_correlation": 0.9, "snr_db": 0.0},
    {"noise_correlation": 0.99, "n_x": 12, "n_t": 6, "matrix": "blur"},
    {"noise_correlation": 0.6, "n_x": 2, "nonlinearity": "tanh"},
    {"n_x": 12, "n_y": 8, "n_t": 5},
    {"n_x": 12, "n_y": 3, "n_t": 7, "nonlinearity": "tanh"},
    {"n_x": 2, "n_y": 9, "n_t": 12, "nonlinearity": "relu"},
    {"n_x": 9, "n_t": 2, "nonlinearity": "clip"},
    {"n_y": 1, "nonlinearity": "sign", "strength": 1.0, "snr_db": 20.0},
    {"n_y": 2, "nonlinearity": "quantizer", "strength": 1.0, "snr_db": 30.0, "correlation_length": 50.0},
]


@pytest.mark.parametrize("changes", CASES, ids=str)
def test_agrees_with_brute_force(changes):
    expected = brute_force(BASE | changes)
    found = averages(finish(**BASE | NO_SWEEPS | changes, trials=1500, estimators=list(expected)))
    for name, errors in expected.items():
        mean, stderr = found[name]
        assert abs(mean - errors.mean()) < 4 * np.hypot(errors.std() / len(errors) ** 0.5, stderr), name


@pytest.mark.parametrize(("n_t", "snr_db"), [(16, 0.0), (40, 70.0), (10**6, 10.0)])
def test_discriminative_error_matches_its_closed_form(n_t, snr_db):
    found = at_current(n_x=7, n_y=4, n_t=n_t, snr_db=snr_db, matrix="fixed", trials=6000)
    expected = found["oracle"]["mse"] * (1 + 1 / n_t) * (n_t - 2) / (n_t - 7 - 2)
    assert abs(found["discriminative"]["mse"] - expected) < 4 * found["discriminative"]["stderr"]


def test_oracle_of_a_scalar_channel():
    oracle = at_current(n_x=1, n_y=1, matrix="identity", snr_db=0, signal_variance=3, trials=5)["oracle"]
    assert (oracle["mse"], oracle["stderr"]) == (pytest.approx(3 / 4), 0)


def test_error_bars_match_the_scatter_over_seeds():
    runs = [finish(**NO_SWEEPS, n_x=4, n_y=3, n_t=20, trials=100, seed=seed) for seed in range(80)]
    means, stderrs = np.transpose([averages(run)["generative"] for run in runs])
    ratio = means.std(ddof=1) / stderrs.mean()
    assert abs(ratio - 1) < 4 / np.sqrt(2 * 79)


def test_table_gives_no_mean_or_error_bar_that_does_not_exist():
    sweeps = {"snr_sweep": [], "n_t_sweep": list(range(2, 20))}
    run = finish(n_x=10, n_y=6, trials=40, estimators=list(ESTIMATORS), neural_steps=5, **sweeps)
    for row in records(run, "mse"):
        inverts = row["estimator"] in ("discriminative", "generative_fitted_noise")
        assert ("mean is infinite" in row["note"]) == (inverts and 10 <= row["x"] <= 12)
        assert (row["mse"] is None) == row["note"].startswith(("the mean is infinite", "the mean comes"))
        assert (inverts and 8 <= row["x"] <= 14) == ("infinite" in row["note"])
        assert (row["stderr"] is None) == bool(row["note"])
        assert 0 < row["q25"] <= row["median"] <= row["q75"]


def test_plot_shows_medians_at_the_peak_and_says_why():
    run = finish(n_x=10, n_y=6, n_t=11, n_t_sweep=[5, 11, 40], trials=60, scale="linear")
    panel = panel_of(run, "mse_vs_n_t")
    lines = {mark.name: mark for mark in panel.marks if isinstance(mark, Line)}
    row = next(row for row in records(run, "current") if row["estimator"] == "discriminative")
    medians = lines["Discriminative, median"]
    assert np.isnan(lines["Discriminative"].y).tolist() == [False, True, False]
    assert [*medians.x, *medians.low, *medians.y, *medians.high] == [
        11,
        row["q25"],
        row["median"],
        row["q75"],
    ]
    assert "median" in panel.note
    assert "infinite" in panel.note
    assert run.lab.view(run.state).legend[3].value.startswith("median")


def test_pseudo_inverse_of_a_square_random_matrix_has_no_mean():
    def rule_30(**changes):
        run = finish(n_x=6, n_y=6, n_t_sweep=[], trials=200, show_high_snr=True, **changes)
        return next(row for row in records(run, "overlays") if row["estimator"] == "rule_30")

    assert rule_30()["mse"] is None
    assert rule_30(matrix="fixed")["stderr"] > 0


@pytest.mark.parametrize("nonlinearity", ["none", "tanh"])
def test_asymptotes_are_where_much_data_leads(nonlinearity):
    settings = BASE | {
        "matrix": "fixed",
        "nonlinearity": nonlinearity,
        "snr_sweep": [],
        "n_t": 200_000,
        "n_t_sweep": [200_000],
    }
    run = finish(**settings, trials=8, show_asymptotes=True, estimators=list(ESTIMATORS))
    reached = averages(run)
    limits = records(run, "overlays")
    assert len(limits) == 7
    for limit in limits:
        mean, stderr = reached[limit["estimator"]]
        assert abs(mean - limit["mse"]) < 5 * stderr + 1e-4 * mean


def test_training_error_matches_its_closed_form_and_vanishes_when_interpolating():
    run = finish(
        n_x=6, n_y=3, matrix="fixed", snr_sweep=[], n_t_sweep=[7, 20], trials=3000, show_training_error=True
    )
    oracle = records(run, "current")[0]["mse"]
    few, more = (row for row in records(run, "overlays") if row["estimator"] == "discriminative")
    assert few["mse"] == 0
    assert abs(more["mse"] - oracle * (20 - 6 - 1) / 20) < 4 * more["stderr"]


SWEPT = {
    "snr_shift_db": -7.0,
    "snr_db": 20.0,
    "n_t": 14,
    "mismatch": 0.1,
    "strength": 0.3,
    "n_x": 9,
    "n_y": 6,
    "mean_mismatch": -3.0,
    "noise_mismatch_db": 15.0,
    "noise_correlation": 0.95,
    "blur_width": 0.3,
    "bits": 1,
    "signal_variance": 0.2,
    "correlation_length": 20.0,
    "signal_mean": 3.0,
    "noise_mean": 5.0,
    "shrinkage": 3.0,
}


@pytest.mark.parametrize("key", SWEEPS)
def test_a_sweep_gives_what_the_setting_itself_gives(key):
    value, estimators = SWEPT[key], ["generative", "generative_mismatched", "discriminative", "ridge"]
    base = BASE | {"nonlinearity": "quantizer", "matrix": "blur", "auto_shrinkage": False, "trials": 500}
    base |= NO_SWEEPS | {"estimators": estimators}
    direct = averages(finish(**base | {key: value}, seed=2))
    swept = records(finish(**base | {list_key(key): [value]}), "mse")
    assert [(row["sweep"], row["x"]) for row in swept] == [(key, value)] * 4
    for row in swept:
        mean, stderr = direct[row["estimator"]]
        assert abs(row["mse"] - mean) < 4 * np.hypot(row["stderr"] or stderr, stderr)


def test_sweeps_follow_the_dimensions_until_their_values_are_chosen():
    note, small = LinearSettings.of({}), LinearSettings.of({"n_x": 2, "n_y": 2, "n_t": 8})
    assert (note, note.n_t_sweep[0], small.n_t_sweep[0]) == (LinearSettings(), 42, 7)
    assert note.changed({"n_x": 2, "n_y": 2, "n_t": 8}) == small
    assert not note.changed({"n_x": 2, "n_y": 2}).breaches(note, ["n_t_sweep"])
    for chosen in ((), (50, 60)):
        assert note.changed({"n_t_sweep": chosen}).changed({"n_x": 400}).n_t_sweep == chosen
    swept = note.changed({"n_x_sweep": note.suggested("n_x_sweep")}).changed({"n_y": 400})
    assert swept.n_t_sweep[0] > 405
    assert swept.n_x_sweep[-1] == 400


def test_another_estimator_or_overlay_changes_no_other_number():
    plain = at_current(**BASE, trials=50)
    busy = at_current(
        **BASE,
        trials=50,
        estimators=[key for key in ESTIMATORS if key != "neural"],
        show_asymptotes=True,
        show_high_snr=True,
    )
    assert all(busy[name] == row for name, row in plain.items())


def test_axes_show_the_tables_numbers():
    def curve(scale, trials=250):
        run = finish(**BASE, trials=trials, scale=scale, snr_sweep=[8.0, 20.0], n_t_sweep=[])
        return next(m for m in panel_of(run, "mse_vs_snr_db").marks if m.name == "Generative"), records(
            run, "mse"
        )

    line, rows = curve("linear")
    generative, oracle = (
        np.array([r["mse"] for r in rows if r["estimator"] == n]) for n in ("generative", "oracle")
    )
    assert line.y.tolist() == generative.tolist()
    # A band starts at three times Student's, whose t is 1.9695 here, and narrows to it.
    assert 1.9695 < (line.high - line.y)[0] / rows[1]["stderr"] <= 3 * 1.9695
    long_line, long_rows = curve("linear", trials=40_000)
    assert (long_line.high - long_line.y)[0] == pytest.approx(1.96 * long_rows[1]["stderr"], rel=1e-4)
    np.testing.assert_allclose(curve("db")[0].y, 10 * np.log10(generative))
    np.testing.assert_allclose(curve("ratio")[0].y, generative / oracle)


def test_one_trial_shows_the_fit_closing_on_the_truth():
    run = finish(**NO_SWEEPS, n_x=8, n_y=4, n_t=10**6, snr_db=60, trials=1)
    true, fitted = panel_of(run, "matrices").marks
    np.testing.assert_allclose(fitted.values, true.values, atol=1e-4)
    y, *estimates = panel_of(run, "signal").marks
    np.testing.assert_allclose([line.y for line in estimates], [y.y] * 4, atol=0.01)
    _, of_x, of_y = panel_of(run, "spectra").marks
    np.testing.assert_allclose(np.r_[of_x.y, of_y.y], np.ones(8 + 4), rtol=0.01)


def preset_medians(name, sweep, **changes):
    values = dict(presets()[name].experiment().settings) | {"trials": 40} | changes
    rows = [row for row in records(finish(**values), "mse") if row["sweep"] == sweep]
    return {key: {r["x"]: r["median"] for r in rows if r["estimator"] == key} for key in values["estimators"]}


def test_mismatch_preset_keeps_its_gap():
    at = {name: curve[10**6] for name, curve in preset_medians("linear-mismatch", "n_t").items()}
    assert (
        max(at["generative"], at["discriminative"]) < 1.001 * at["oracle"] < at["generative_mismatched"] / 2
    )


def test_nonlinear_preset_favours_the_discriminative_rule():
    at = {name: curve[1000] for name, curve in preset_medians("linear-nonlinear", "n_t").items()}
    assert at["discriminative"] < 1.1 * at["oracle"] < min(at["generative"], at["model_based"]) / 1.5


def test_few_samples_preset_has_a_peak_that_ridge_removes():
    curves = preset_medians("linear-few-samples", "n_t")
    assert max(curves["discriminative"], key=curves["discriminative"].get) == 31
    assert list(curves["ridge"].values()) == sorted(curves["ridge"].values(), reverse=True)


def test_high_snr_preset_keeps_its_ratio():
    at = {name: curve[80] for name, curve in preset_medians("linear-high-snr", "snr_db").items()}
    assert [at[name] / at["oracle"] for name in at] == pytest.approx([1, 1.456, 1.456, 1.456], rel=0.05)


def test_tall_and_wide_presets_move_the_peak():
    tall, wide = preset_medians("linear-tall", "n_t"), preset_medians("linear-wide", "n_t")
    assert tall["generative"][61] < tall["discriminative"][61] / 20
    assert wide["generative"][61] > max(wide["generative"][30], wide["discriminative"][61])
