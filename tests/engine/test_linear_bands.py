"""A band holds the truth, or is not drawn."""

import numpy as np
import pytest
from support import NO_SWEEPS, at_current, finish, panel_of, records

from estlab.engine.core.charts import Line
from estlab.engine.lab_common.error_bars import NO_BAND, Statistics
from estlab.engine.labs.linear.comparison import Comparison
from estlab.engine.labs.linear.plan import Plan
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.state import JointMoments
from estlab.engine.labs.linear.trials import run_trials
from estlab.engine.numerics.linear_theory import trials_for_tail
from estlab.engine.numerics.tally import Tally

RUNS = 200
MOST_MISSES = 0.05 + 4 * (0.05 * 0.95 / RUNS) ** 0.5


def results_of(plan, errors):
    tally = Tally.empty(*errors.shape[:2]).add(errors)
    return Comparison(plan, tally, JointMoments.of(tally))


def shares(statistics, truth):
    """Of the runs, which are the rows: those with a band, and those with a band that misses."""
    missed = abs(statistics.mean - truth) > statistics.band_width * statistics.stderr
    return statistics.banded.mean(axis=0), missed.mean(axis=0)


@pytest.mark.parametrize("trials", [5, 60, 250, 2500])
def test_bands_hold_the_means_of_known_laws(trials):
    rng, size = np.random.default_rng(trials), (RUNS, trials)
    laws = [
        (rng.normal(9, 1, size), 9),
        (rng.exponential(size=size), 1),
        (rng.lognormal(0, 2, size), np.exp(2)),
        (1 / rng.chisquare(5, size), 1 / 3),
    ]
    tally = Tally.empty(RUNS, len(laws)).add(np.stack([values for values, _ in laws], axis=1))
    statistics = Statistics(tally, np.full(tally.mean.shape, 2), np.array([0, 0, 0, trials_for_tail(5)]))
    drawn, missed = shares(statistics, [mean for _, mean in laws])
    assert missed.max() < MOST_MISSES
    assert (drawn[0] > 0.8) == (trials >= 60)
    assert (drawn[1] > 0.8) == (trials >= 250)


@pytest.mark.parametrize(
    "changes",
    [
        {"n_x": 3, "n_y": 3, "snr_db": 70},
        {"n_x": 3, "n_y": 2, "snr_db": 40, "noise_mismatch_db": -30},
        {"n_x": 2, "n_y": 3, "snr_db": 60, "correlation_length": 0},
        {"n_x": 3, "n_y": 2, "n_t": 8, "matrix": "fixed"},
        {"n_x": 3, "n_y": 3, "n_t": 4, "matrix": "blur", "snr_db": 50},
        {"n_x": 2, "n_y": 2, "n_t": 22, "matrix": "identity", "nonlinearity": "sign", "snr_db": 60},
        {"n_x": 3, "n_y": 3, "snr_db": 40, "snr_shift_db": -30},
        {"n_x": 3, "n_y": 3, "n_t": 12, "snr_db": 20, "snr_shift_db": 30},
    ],
    ids=str,
)
def test_short_runs_hold_the_mean_of_a_long_one(changes):
    plan = Plan(LinearSettings.of(NO_SWEEPS | changes))
    errors = run_trials(plan, 0, RUNS * 150)
    missed = []
    for part in np.split(errors, RUNS, axis=-1):
        results = results_of(plan, part)
        reach = results.band_width * results.stderr + 1e-12
        missed.append(abs(results.mean - errors.mean(axis=-1)) > reach)
    assert np.mean(missed, axis=0).max() < MOST_MISSES


@pytest.mark.parametrize("trials", [60, 100, 200])
def test_the_first_runs_to_earn_a_band_hold_the_mean_too(trials):
    """Only a run that has missed the large errors looks so little skewed. Student's interval fails it."""
    values = np.random.default_rng(0).lognormal(0, 0.8, (6000, 1, trials))
    statistics = Statistics(Tally.of(values), np.full((6000, 1), 2))
    misses = abs(statistics.mean - np.exp(0.8**2 / 2))[statistics.banded]
    assert len(misses) > 100
    assert np.mean(misses <= statistics.reach[statistics.banded]) > 0.93


def test_a_band_narrows_to_students_interval():
    statistics = Statistics(Tally.of(np.random.default_rng(0).normal(9, 1, (1, 1, 1000))), np.array([[2]]))
    assert statistics.reach == pytest.approx(1.962 * statistics.stderr, rel=0.005)


@pytest.mark.parametrize("matrix", ["random", "fixed"])
def test_a_slight_bend_hides_no_tail(matrix):
    """Such errors are so skewed that the runs which look safe are the ones that have missed the tail."""
    corner = {"n_x": 3, "n_y": 4, "n_t": 5, "snr_db": 60, "nonlinearity": "cubic", "strength": 0.003}
    plan = Plan(LinearSettings.of(NO_SWEEPS | corner | {"matrix": matrix, "estimators": ["ridge"]}))
    assert not results_of(plan, np.random.default_rng(0).normal(9, 1, (1, 2, 2000))).banded[0, 1]


def test_mean_of_rare_matrices_gives_way_to_the_median():
    run = finish(n_x=4, n_y=4, snr_db=80, snr_sweep=[10, 80], n_t_sweep=[], trials=1000, show_exact=True)
    for row in records(run, "mse"):
        assert (
            (row["mse"] is None) == (row["stderr"] is None) == ("median" in row["note"]) == (row["x"] == 80)
        )
        assert row["median"] > 0
    assert [row["mse"] is None for row in records(run, "overlays")] == [False, True]
    panel = panel_of(run, "mse_vs_snr_db")
    lines = {mark.name: mark for mark in panel.marks if isinstance(mark, Line)}
    assert lines["Generative, median"].x.tolist() == [80]
    assert "needs more trials" in panel.note
    assert run.lab.view(run.state).legend[0].value.startswith("median")


@pytest.mark.parametrize(("trials", "has_band"), [(300, False), (20_000, True)])
def test_band_near_the_peak_waits_for_enough_trials(trials, has_band):
    row = at_current(n_x=3, n_y=2, n_t=9, matrix="fixed", trials=trials)["discriminative"]
    assert row["mse"] > 0
    assert (row["stderr"] is not None) == (row["note"] == "") == has_band


def test_few_trials_give_a_mean_and_say_that_it_has_no_band():
    run = finish(**NO_SWEEPS, trials=10)
    assert all(
        row["mse"] and row["stderr"] is None and "few" in row["note"] for row in records(run, "current")
    )
    panel = panel_of(run, "mse_vs_snr_db")
    assert panel.note == NO_BAND
    assert all(np.isnan(mark.low).all() for mark in panel.marks if isinstance(mark, Line))


def test_ratio_has_no_band_where_pairing_bares_a_tail():
    def generative(scale):
        run = finish(**NO_SWEEPS, n_x=4, n_y=5, n_t=16, snr_db=80, trials=1000, scale=scale)
        return next(mark for mark in panel_of(run, "mse_vs_snr_db").marks if mark.name == "Generative")

    assert np.isfinite(generative("db").low).all()
    assert np.isnan(generative("ratio").low).all()


def test_default_settings_have_every_band_long_before_the_end():
    assert all(row["stderr"] > 0 for row in records(finish(trials=600), "mse"))


def test_an_error_of_zero_in_every_trial_has_no_band():
    statistics = Statistics(Tally.empty(1, 2).add(np.array([[[0.0] * 99, [3.0] * 99]])), np.full((1, 2), 2))
    assert [statistics.cells(0, column)[:2] for column in (0, 1)] == [[0, None], [3, 0]]


def test_flat_sensors_with_a_few_unknowns_have_no_band_at_high_snr():
    settings = LinearSettings.of(
        NO_SWEEPS | {"n_x": 2, "n_y": 4, "nonlinearity": "sign", "snr_sweep": [0, 60]}
    )
    errors = np.random.default_rng(0).normal(9, 1, (3, 4, 1000))
    assert results_of(Plan(settings), errors).banded[:, 3].tolist() == [True, True, False]
