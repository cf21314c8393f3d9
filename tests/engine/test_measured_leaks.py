"""Noise must not score as skill, honest tables must keep their score, and rounding must not get a weight."""

import numpy as np
import pytest
from support import begin, finish, records

from estlab.engine.core.errors import InputError
from estlab.engine.files.tables import read_table
from estlab.engine.labs.measured.influence import Influence
from estlab.engine.numerics.calibration import Calibration
from estlab.engine.numerics.repeats import Groups
from estlab.engine.numerics.sampling import stream

HOURS = (np.datetime64("2026-01-01T00:00") + np.arange(600) * 60).astype(str)


@pytest.fixture
def table(tmp_path):
    def make(x, y, digits="%.17g", **first):
        names = [*first, *(f"x{n}" for n in range(x.shape[1])), "y"]
        cells = [*(np.array(c, str) for c in first.values()), *np.char.mod(digits, np.c_[x, y]).T]
        (path := tmp_path / "rows.csv").write_text(
            "\n".join(map(",".join, [names, *zip(*cells, strict=True)]))
        )
        return read_table(path)

    return make


def split_of(file, **values):
    return begin("measured", file=file, **values).lab.settings.chosen_split


def ridge(file, size, **values):
    run = finish("measured", file=file, estimators=["ridge"], n_t_sweep=[size], n_t=size, trials=30, **values)
    return records(run, "mse")[0], run


def scans(specimens=30, each=5, width=40, x_noise=0.01, y_noise=0.0):
    """Shuffled, and with a target that has nothing to do with x."""
    rng = stream(1)
    group = rng.permutation(np.arange(specimens).repeat(each))
    x = rng.normal(size=(specimens, width))[group] + x_noise * rng.normal(size=(len(group), width))
    return x, rng.normal(size=specimens)[group] + y_noise * rng.normal(size=len(group)), group


def walks(count=600, width=13):
    rows = stream(2).normal(size=(count, width)).cumsum(0)
    return rows[:, 1:], rows[:, 0]


@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"each": 9, "x_noise": 0},
        {"each": 2, "specimens": 60},
        {"each": 40, "specimens": 8},
        {"x_noise": 0.3, "y_noise": 0.3},
        {"x_noise": 1.0},
        {"width": 10, "y_noise": 0.7},
        {"specimens": 800, "each": 3, "width": 12, "y_noise": 0.01},
    ],
)
def test_unlabelled_replicates_are_found(table, shape):
    x, y, group = scans(**shape)
    assert (split_of(table(x, y)).groups.of_row == Groups(group).of_row).all()


@pytest.mark.parametrize("label", ["S{}", "{}07"])
def test_a_label_finds_replicates_that_are_not_close(table, label):
    x, y, group = scans(x_noise=1.5, y_noise=0.5)
    split = split_of(table(x, y, specimen=list(map(label.format, group))))
    assert (split.groups.count, split.why) == (30, "Rows with the same specimen are alike.")


def test_replicates_of_noise_score_as_noise_and_the_lab_says_why(table):
    file = table(*scans()[:2])
    (honest, run), (leaky, _) = ridge(file, 75), ridge(file, 75, split="random")
    tally = run.state.tally  # these trials are too few for the table to give an error bar
    assert honest["mse"] + 3 * tally.stderr()[tally.mean == honest["mse"]].item() > 1
    assert leaky["mse"] < 0.2
    (said,) = records(run, "split")
    assert (said["split"], said["groups"]) == ("groups", 30)
    assert "nearly equal" in said["reason"]
    assert said["reason"] in run.view().note
    assert not run.state.fitted[0].best_linear < 1


@pytest.mark.parametrize("order", ["as measured", "newest first", "shuffled"])
@pytest.mark.parametrize("form", ["{}-{}-{} {}", "{2}/{1}/{0} {3}", "{1}/{2}/{0} {3}"])
def test_a_series_holds_out_its_latest_rows(table, order, form):
    rows = {"newest first": np.arange(600)[::-1], "shuffled": stream(3).permutation(600)}.get(
        order, np.arange(600)
    )
    (x, y), times = walks(), [form.format(*hour.replace("T", "-").split("-")) for hour in HOURS[rows]]
    assert (rows[split_of(table(x[rows], y[rows], when=times)).order] == np.arange(600)).all()


def test_unrelated_walks_score_as_with_the_ordered_split(table):
    file = table(*walks())
    auto, ordered, random = (
        ridge(file, 300, split=split)[0]["mse"] for split in ("auto", "ordered", "random")
    )
    assert auto == ordered > 3 * random
    assert ridge(file, 540)[1].state.example[0].rows.min() == 540


@pytest.mark.parametrize(
    "first",
    [
        {"month": [f"M{n // 60}" for n in range(600)]},
        {"hour": [f"h{n % 24}" for n in range(600)]},
        {"time": np.arange(600) % 24},
        {"time": [f"{n % 24:02}.00.00" for n in range(600)]},
    ],
)
def test_other_columns_do_not_hide_a_series(table, first):
    assert (split_of(table(*walks(), **first)).order == np.arange(600)).all()


def test_a_series_that_is_pasted_twice_holds_out_both_copies_of_its_end(table):
    x, y = walks(200)
    split = split_of(table(np.tile(x, (2, 1)), np.tile(y, 2)))
    assert set(split.order[split.past(300) :] % 200) == set(range(150, 200))


def test_a_rounded_series_that_meets_its_own_values_has_no_copies(table):
    x, y = walks(width=4)
    assert (split_of(table((x / 3).round(), (y / 3).round())).order == np.arange(600)).all()


def independent_tables():
    rng = stream(4)
    x, kind = rng.normal(size=(400, 4)), np.sort(rng.integers(3, size=400))
    y, sweep = x.sum(1) + rng.normal(size=400), np.linspace(0, 5, 400)
    by_x, by_y, names = x[:, 0].argsort()[::-1], y.argsort(), {"kind": [f"k{n}" for n in kind]}
    by_two, level = np.lexsort((y, kind)), rng.integers(8, size=400)
    return {
        "sorted by y": (x[by_y], y[by_y], {}),
        "sorted by a skewed y, and numbered": (x[by_y], np.exp(y[by_y] / 2), {"n": np.arange(400)}),
        "sorted by x, with its square": (np.c_[x, x[:, 0] ** 2][by_x], (y + x[:, 0] ** 2)[by_x], {}),
        "sorted by a column that is gone": (x[by_x, 1:], y[by_x], {}),
        "sorted by two columns": (x[by_two], y[by_two], names),
        "three species": (x + 5 * kind[:, None] ** 2 % 3, y + 9 * (kind == 1), names),
        "standards": (sweep[:, None] ** [0.5, 1, 2] + 0.1 * x[:, :3], sweep, {}),
        "a short sweep": (np.c_[sweep, x[:, 0]][:25], (50 * sweep + y)[:25], {}),
        "ratings": (x[:, :2].round(), y.round(), {}),
        "categories": (np.c_[np.eye(8)[level], x[:, 0]], y + 3 * level, {"site": [f"s{n}" for n in level]}),
        "heavy tails": (np.exp(2 * x), np.exp(y), {}),
    }


@pytest.mark.parametrize("name", independent_tables())
def test_independent_rows_are_split_at_random(table, name):
    x, y, first = independent_tables()[name]
    assert split_of(table(x, y, **first)).kind == "random"


def test_the_sample_is_split_at_random():
    assert split_of("").kind == "random"


@pytest.mark.parametrize("split", ["auto", "random", "ordered"])
@pytest.mark.parametrize("count", [2, 7])
def test_a_named_group_never_trains_and_scores(table, split, count):
    rows, site = stream(5).normal(size=(100, 3)), stream(6).integers(count, size=100)
    file = table(rows[:, :2], rows[:, 2], site=site * 10)
    run = finish("measured", file=file, group="site", split=split, n_t=5000, trials=2)
    study = run.lab._study
    assert study.picked.observations == ("x0", "x1")
    for training, held_out in map(study.rows.split, range(20)):
        assert len(set(training)) == study.rows.sizes[-1]
        assert set(site[held_out]).isdisjoint(site[training])
        assert len(held_out)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"group": "Site"}, "has no column Site. Did you mean site"),
        ({"group": "lab"}, "column lab puts nearly all rows in one group"),
        ({"group": "note"}, "column note is empty in row 3"),
        ({"group": "site", "n_t_sweep": [11]}, "n_t_sweep may go up to 10"),
    ],
)
def test_a_bad_group_column_is_refused_by_name(table, values, cause):
    rows = stream(7).normal(size=(20, 3))
    file = table(rows[:, :2], rows[:, 2], site=["a", "b"] * 10, lab=["A"] * 20, note=["ok", ""] * 10)
    with pytest.raises(InputError, match=cause):
        split_of(file, **values)


def test_leaving_out_groups_agrees_with_fitting_without_each():
    rng = stream(8)
    group = rng.permutation(np.arange(12).repeat([1, 1, 1, 2, 2, 3, 3, 3, 5, 5, 9, 20]))
    x, y = rng.normal(size=(55, 4)), rng.normal(size=(55, 2))
    ones = np.c_[x, np.ones(55)]
    misses = [
        y[group == n] - ones[group == n] @ np.linalg.lstsq(ones[group != n], y[group != n])[0]
        for n in range(12)
    ]
    assert Influence(Calibration(x, y)).left_out_errors(Groups(group)) == pytest.approx(
        (np.vstack(misses) ** 2).mean(0) / y.var(0)
    )


@pytest.mark.parametrize("is_series", [False, True])
def test_ridge_takes_the_weight_that_whole_folds_choose(is_series):
    x, y, group = scans(width=10)
    x, y = ((v - v.mean(0)) / v.std(0) for v in (x, (y + x[:, 0])[:, None]))
    fold = group * 4 // 30 if is_series else group % 4

    def rule(rows, penalty):
        a, b = x[rows] - x[rows].mean(0), y[rows] - y[rows].mean(0)
        return np.linalg.solve(a.T @ a / len(a) + penalty * np.eye(10), a.T @ b / len(a))

    def error(penalty):
        pairs = [(fold < n if is_series else fold != n, fold == n) for n in range(is_series, 4)]
        return sum(
            (((x[b] - x[a].mean(0)) @ rule(a, penalty) + y[a].mean() - y[b]) ** 2).sum() for a, b in pairs
        )

    best = min(np.logspace(-6, 4, 41), key=error)
    assert Calibration(x, y, groups=group, is_series=is_series).ridge() == pytest.approx(
        rule(fold >= 0, best)
    )


@pytest.mark.parametrize(
    ("offset", "digits"),
    [(1e5, "%.17g"), (1e9, "%.17g"), (1e5, "%.15g"), (1e5, "%.10g"), (1e5, "%.5f"), (0, "%.6g")],
)
def test_collinear_columns_share_their_weight_however_they_are_rounded(table, offset, digits):
    a, b, noise = stream(9).normal(size=(3, 200))
    x, y = offset + np.c_[a, 1.8 * a + 32, b, a + b], a + noise
    linear = ["generative", "discriminative", "generative_fitted_noise", "ridge"]
    run = finish("measured", file=table(x, y, digits), estimators=linear, n_t_sweep=[20], trials=2)
    rules = np.reshape([row["value"] for row in records(run, "coefficients")], (4, 5))
    assert np.abs(rules[:, 1:]).max() < 1
    plain = np.c_[np.ones(200), a, b]
    expected = plain @ np.linalg.lstsq(plain, y)[0]
    assert rules[1, 0] + x @ rules[1, 1:] == pytest.approx(expected, abs=1e-3)


def test_a_column_that_varies_only_by_rounding_gets_no_weight():
    a, b, noise = stream(10).normal(size=(3, 50))
    data = Calibration(np.c_[a, np.where(b > 0, 0.1 + 0.2, 0.3)], (a + noise)[:, None])
    assert data.units.x.sd[1] > 0 == data.least_squares().weights[1, 0]
