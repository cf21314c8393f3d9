"""The data lab's sentences against plain fits, and its silence where a table cannot support a winner."""

import re

import numpy as np
import pytest
from support import finish, panel_of, records

from estlab.engine.files.tables import read_table
from estlab.engine.labs.measured.influence import Influence
from estlab.engine.labs.measured.rows import Rows
from estlab.engine.numerics.regression import Regression
from estlab.engine.numerics.sampling import stream

LABELS = {"generative": "Generative", "discriminative": "Discriminative"}


@pytest.fixture
def run_on(tmp_path):
    def run(x, y, names=None, **settings):
        header = ",".join([*(names or [f"x{n}" for n in range(x.shape[1])]), "y"])
        np.savetxt(tmp_path / "rows.csv", np.c_[x, y], "%.17g", ",", header=header, comments="")
        usual = {"file": read_table(tmp_path / "rows.csv"), "trials": 10, "n_t_sweep": [6]}
        return finish("measured", **usual | settings)

    return run


def answer_of(run):
    return run.view().answers()["mse_vs_n_t"]


def plain_errors(x, y, training, held_out):
    """The mean squared error of each rule, in the units of y, straight from the note's equations."""
    u, new = ((x[rows] - x[training].mean(0)) / x[training].std(0) for rows in (training, held_out))
    v = (y[training] - y[training].mean()) / y[training].std()
    h = v @ u / len(v)
    noise = np.mean((u - np.outer(v, h)) ** 2)
    rules = {"generative": h / (h @ h + noise), "discriminative": np.linalg.lstsq(u, v, 1e-10)[0]}
    estimates = {key: y[training].mean() + y[training].std() * new @ rule for key, rule in rules.items()}
    return {key: np.mean((found - y[held_out]) ** 2) for key, found in estimates.items()}


@pytest.mark.parametrize("seed", range(40))
def test_every_claim_agrees_with_plain_fits(run_on, seed):
    rng = stream(seed, 1)
    count = int(rng.choice([20, 60, 300]))
    rows = rng.normal(size=(count, rng.integers(2, 8)))
    if seed % 3 == 0:
        rows = rows.cumsum(0)
    x = rows[:, 1:] + rng.choice([0, 3]) * rng.normal(size=(count, 1))
    y = 10 ** rng.uniform(-2, 2) * (rng.choice([0.1, 1]) * rows[:, 0] + rng.choice([0, 1, 1]) * x[:, 0])
    trials = int(rng.choice([3, 20, 60]))
    run = run_on(
        x, y, estimators=list(LABELS), n_t=int(np.exp(rng.uniform(1.2, 6))), trials=trials, seed=seed
    )
    said = answer_of(run)

    size = int(re.match(r"With (\d+) training rows", said)[1])
    table = Rows(run.lab.settings)
    errors = [plain_errors(x, y, training[:size], held) for training, held in map(table.split, range(trials))]
    scores = {key: np.array([trial[key] for trial in errors]) for key in LABELS}
    guesses = {"guessing the mean": y.var()}
    if table.series:
        past, future = (y[part] for part in table.series)
        guesses["guessing the mean"] = np.mean((future - past.mean()) ** 2)
        guesses["repeating the last value"] = np.mean((future - past[-1]) ** 2)
    assert [row["mse"] * y.var() for row in records(run, "guesses")] == pytest.approx(list(guesses.values()))

    is_median = {entry.key: "median" in entry.value for entry in run.view().legend}
    shown = {key: np.median(found) if is_median[key] else found.mean() for key, found in scores.items()}
    note = panel_of(run, "mse_vs_n_t").note
    if found := re.search(r"The (\w+) rule takes the lead between (\d+) and (\d+) rows", note):
        for at, leads in ((int(found[2]), False), (int(found[3]), True)):
            pairs = [plain_errors(x, y, rows[:at], held) for rows, held in map(table.split, range(trials))]
            medians = {key: np.median([trial[key] for trial in pairs]) for key in LABELS}
            assert (min(medians, key=medians.get) == found[1]) == leads

    best_guess = min(guesses, key=guesses.get)
    if "no estimator" in said:
        assert best_guess in said
        assert ("clearly" in said) == (min(shown.values()) < guesses[best_guess])
        return
    (winner,) = (key for key, label in LABELS.items() if f"rows, {label}" in said)
    (loser,) = set(LABELS) - {winner}
    error, sd = (
        float(n.replace(",", "")) for n in re.search(r"of (\S+) in y, whose sd is (\S+)\.", said).groups()
    )
    assert (error, sd) == pytest.approx((shown[winner] ** 0.5, y.std()), rel=0.05)
    assert shown[winner] < guesses[best_guess]
    assert ("typically" in said) == is_median[winner]
    assert ("so far" in said) == (trials < 10)
    if "does best" in said:
        assert np.median(scores[winner]) < np.median(scores[loser])
        assert (scores[winner] < scores[loser]).mean() > 0.5


@pytest.mark.parametrize(("count", "is_walk"), [(30, True), (200, True), (30, False)])
def test_unrelated_columns_seldom_get_a_winner(run_on, count, is_walk):
    tables = stream(2).normal(size=(25, count, 11))
    tables = tables.cumsum(axis=1) if is_walk else tables
    runs = [run_on(rows[:, 1:], rows[:, 0]) for rows in tables]
    said = list(map(answer_of, runs))
    assert sum("no estimator" not in sentence for sentence in said) <= 2
    assert sum("lead" in panel_of(run, "mse_vs_n_t").note for run in runs) <= 2
    assert not is_walk or any("too short to tell" in sentence for sentence in said)


def test_a_series_that_x_really_follows_gets_a_winner_beside_the_last_value(run_on):
    rng = stream(3)
    y = rng.normal(size=400).cumsum()
    run = run_on(y[:, None] + 0.3 * rng.normal(size=(400, 2)), y, n_t=200)
    assert "leaves an RMS error of 0.2" in answer_of(run)
    (repeated,) = (mark for mark in panel_of(run, "estimates").marks if "last_value" in mark.tags)
    assert (repeated.x.tolist(), repeated.y.tolist()) == ([300, 400], [y[299], y[299]])


@pytest.mark.parametrize(
    ("scans", "x_noise", "y_noise"),
    [
        ([20, 20], 0.02, 0),
        ([20, 20, 20], 0.02, 0),
        ([20, 20, 20, 20], 0, 0),
        ([20, 20, 20, 20], 0.2, 0.05),
        ([20, 20, 20], 0.6, 0),
        ([40, 10, 10, 5, 5], 0.02, 0.02),
        ([150] * 6, 0.2, 0.05),
    ],
)
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_a_few_specimens_of_noise_stay_whole_and_get_no_winner(run_on, scans, x_noise, y_noise, is_shuffled):
    rng = stream(4)
    specimen = np.arange(len(scans)).repeat(scans)
    specimen = rng.permutation(specimen) if is_shuffled else specimen
    x = rng.normal(size=(len(scans), 10))[specimen] + x_noise * rng.normal(size=(len(specimen), 10))
    y = rng.normal(size=len(scans))[specimen] + y_noise * rng.normal(size=len(specimen))
    run = run_on(x, y, n_t_sweep=[])
    assert "no estimator" in answer_of(run)
    assert records(run, "split")[0]["groups"] == len(scans)
    for training, held_out in map(Rows(run.lab.settings).split, range(5)):
        assert set(specimen[training]).isdisjoint(specimen[held_out])


def test_a_few_kinds_are_not_specimens(run_on):
    rng = stream(5)
    kind = rng.integers(3, size=150)
    within = rng.normal(size=(150, 4))
    x = within + 6 * np.eye(4)[kind]
    related = within[:, 0] + 8 * kind + 0.5 * rng.normal(size=150)
    for y in (related, kind):
        assert records(run_on(x, y), "split")[0]["split"] == "random"


@pytest.mark.parametrize("wild", [(1000, 9300), (0, 9300), (1000, 0), (2.5, -2.5)])
def test_a_row_that_decides_the_fit_is_named_and_ringed(run_on, wild):
    x, noise = stream(6).normal(size=(2, 30))
    y = x + 0.1 * noise
    assert "alone" not in answer_of(run_on(x[:, None], y))
    x[6], y[6] = wild
    run = run_on(x[:, None], y)
    assert "Row 8 alone decides the fit" in answer_of(run)  # The names are in row 1.
    assert records(run, "decisive_rows") == [{"file_row": 8}]
    (ring,) = (mark for mark in panel_of(run, "rows").marks if "decisive_rows" in mark.tags)
    assert (*ring.x, *ring.y) == wild


def test_a_row_is_named_only_if_it_matters_and_never_missed_if_it_matters_much():
    rng = stream(7)
    named_in_all = 0
    for _ in range(150):
        x = rng.standard_t(3, size=(25, 2))
        y = x.sum(1, keepdims=True) + rng.standard_t(1.5, size=(25, 1))
        named = Influence(Regression(x, y)).decisive_rows()
        named_in_all += len(named)
        ones = np.c_[x, np.ones(25)]
        with_all = np.linalg.lstsq(ones, y)[0]
        for row in range(25):
            others = np.arange(25) != row
            growth = ((ones @ with_all - y)[others] ** 2).sum() / np.linalg.lstsq(ones[others], y[others])[1][
                0
            ]
            widening = (np.c_[x, y].std(0) / np.c_[x, y][others].std(0)).max()
            assert (growth > 1.5 or widening > 1.9) if row in named else (growth < 3 and widening < 2.1)
    assert named_in_all > 20


def test_the_best_rule_gets_a_scale_of_its_own_and_columns_keep_their_names(run_on):
    run = finish("measured", trials=20, n_t_sweep=[30])
    together, alone = (panel_of(run, key) for key in ("rule", "best_rule"))
    assert alone.tags() == {"ridge"}
    assert np.ptp(alone.limits()[1]) < np.ptp(together.limits()[1]) / 10
    assert (alone.marks[-1].x[0], alone.x.label[:25]) == (850, "Observation, from 850 nm ")

    x = stream(8).normal(size=(200, 12))
    run = run_on(x, x[:, 11] - 0.5 * x[:, 4] + 0.1 * stream(9).normal(size=200), names=list("abcdefghijkl"))
    assert [row.label for row in panel_of(run, "rule").marks[0].rows[:2]] == ["l", "e"]


def test_the_sizes_of_the_weights_are_those_of_the_curves():
    panel = panel_of(finish("measured", trials=20, n_t_sweep=[30]), "rule")
    said = re.search(r"size of ([\d,]+) for Discriminative, and ([\d,]+) for Ridge", panel.answer)
    for key, size in zip(("discriminative", "ridge"), said.groups(), strict=True):
        (curve,) = (mark for mark in panel.marks if key in mark.tags)
        assert int(size.replace(",", "")) == round(np.abs(curve.y).max())


def test_the_sentence_about_the_split_accounts_for_every_row():
    def counts(**settings):
        answer = panel_of(finish("measured", trials=1, **settings), "rows").answer
        return [int(number) for number in re.findall(r"\d+", answer)]

    assert counts(n_t=30, n_t_sweep=[30, 100]) == [193, 30, 93, 70]
    assert counts(n_t=100, n_t_sweep=[30, 100]) == [193, 100, 93]


def test_a_handful_of_training_rows_gets_no_band(run_on):
    x = stream(3).normal(size=(400, 1))
    y = x[:, 0] + stream(4).normal(size=400)
    run = run_on(x, y, trials=1000, n_t=10, n_t_sweep=[9, 10, 50], estimators=["generative"])
    assert all(row["stderr"] for row in records(run, "mse"))
    panel = panel_of(run, "mse_vs_n_t")
    (curve,) = (mark for mark in panel.marks if "generative" in mark.tags)
    assert np.isfinite(curve.low).tolist() == [False, True, True]
    assert "10 training rows" in panel.note
