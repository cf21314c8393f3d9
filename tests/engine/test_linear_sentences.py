"""What the linear lab says is true. tests/benchmarks/bench_linear.py checks many more settings."""

import re

import numpy as np
import pytest
from linear_claims import Claims, random_settings
from support import NO_SWEEPS, finish, panel_of, records

import estlab

SMALL = {"n_x": 4, "n_y": 4, "matrix": "fixed", "snr_sweep": [], "trials": 400}


def answer(key="mse_vs_n_t", **values):
    return panel_of(finish(**values), key).answer


@pytest.mark.parametrize("seed", range(10))
def test_every_claim_holds_at_random_settings(seed):
    values = random_settings(np.random.default_rng(seed), largest=6)
    assert Claims(values | {"trials": 100}, trials=500).check()


@pytest.mark.parametrize(
    ("values", "form"),
    [
        ({"n_t": 20, "snr_db": 5, "mismatch_sweep": np.linspace(0, 1, 11).tolist()}, "wins_once"),
        ({"n_t": 20, "snr_db": 5, "mismatch_sweep": [0, 1]}, "wins_at"),
        ({"n_t": 40, "snr_db": 0}, "needs_about"),
        ({"n_t": 6}, "beats_by_median"),
        ({"n_t": 30, "snr_shift_db": -10, "snr_shift_sweep": [0]}, "is_behind_oracle"),
        ({"n_x": 8, "n_y": 8, "n_t": 22, "snr_db": 0, "snr_shift_sweep": [0, 30]}, "is_worse_than_unshifted"),
        ({"n_t": 30}, "claims_wrongly"),
        (
            {"n_x": 9, "matrix": "random", "snr_db": -5, "estimators": ["generative_cautious"]},
            "claims_rightly",
        ),
        ({"n_t": 5}, "claims_no_error"),
    ],
)
def test_each_kind_of_figure_is_given_where_it_can_be(values, form):
    assert form in Claims(SMALL | values, trials=2000).check()


def test_pairs_needed_are_not_read_across_the_peak():
    """Least squares has an infinite mean error from 12 to 14 pairs, between this setting and the sweep."""
    claims = Claims(SMALL | {"n_x": 12, "n_y": 12, "n_t": 7, "snr_db": 0}, trials=500)
    assert "matches_from" in claims.check()
    assert int(re.search(r"about (\d+) pairs", claims.answers["mse_vs_n_t"]).group(1)) > 14


def test_pairs_needed_are_a_bound_where_no_closed_form_holds():
    values = SMALL | {"n_x": 12, "n_y": 12, "n_t": 7, "snr_db": 0, "snr_shift_db": 1}
    assert "needs_at_most" in Claims(values, trials=500).check()


def test_curves_do_not_cross_at_a_peak_that_the_sweep_steps_over():
    values = SMALL | {"n_x": 12, "n_y": 12, "n_t_sweep": [6, 400], "snr_db": 0}
    run = finish(**values, estimators=["generative_mismatched", "discriminative"])
    few_mismatched, few_least_squares, many_mismatched, many_least_squares = (
        row["mse"] for row in records(run, "mse")
    )
    assert few_mismatched < few_least_squares
    assert many_mismatched > many_least_squares
    assert records(run, "crossovers") == []


def test_a_lead_that_does_not_last_is_named_by_one_point():
    """Least squares wins only near the generative rule's peak, at n_t = N_y + 1."""
    values = SMALL | {"n_x": 10, "n_y": 60, "snr_db": -10, "matrix": "random", "trials": 60}
    said = answer(**values, n_t_sweep=[30, 61, 66, 75, 100], estimators=["generative", "discriminative"])
    assert said.endswith("beats it at n_t = 66.")


def test_a_clear_gap_is_never_called_chance():
    apart = answer(n_x=4, n_y=7, n_t=17, snr_db=50, snr_sweep=[], n_t_sweep=[17], trials=1000)
    assert apart.startswith("Generative beats Discriminative by")
    square = {"n_x": 3, "n_y": 3, "n_t": 30, "snr_db": 40, "estimators": ["oracle", "discriminative"]}
    assert "chance" not in answer("mse_vs_snr_db", **NO_SWEEPS | square, trials=30)


def test_map_speaks_only_of_its_own_cells():
    values = SMALL | {"n_x": 12, "n_y": 3, "noise_correlation": 0.9, "snr_db": 0, "n_t": 17, "trials": 200}
    values |= {"map": ["snr_db", "n_t"], "n_t_sweep": [60, 600], "snr_sweep": [0, 20]}
    said = answer("map", **values, rivals=["generative", "discriminative"])
    assert said.endswith("Your setting is off the map. On the map, Discriminative wins in every cell.")


def test_a_better_rule_on_screen_is_named():
    """These are the settings of the preset "More pairs can hurt"."""
    run = finish(**NO_SWEEPS, n_t=24, estimators=["generative", "discriminative", "ridge"], trials=80)
    assert min(records(run, "current"), key=lambda row: row["mse"])["estimator"] == "ridge"
    assert "But Ridge discriminative beats Generative" in panel_of(run, "mse_vs_snr_db").answer


def test_a_users_rule_is_not_said_to_have_an_infinite_mean():
    code = "def fit(x, y, told):\n    return lambda x_new: 0 * x_new\n"
    values = SMALL | {"n_t": 5, "n_t_sweep": [5], "trials": 3, "estimators": ["oracle"]}
    result = estlab.run("linear", **values, code=code)
    assert "may have no reliable mean" in result.answers["mse_vs_n_t"]
    assert "infinite" not in result.answers["mse_vs_n_t"] + str(result.tables["current"])
