"""Tables in memory, and the rules and samples that a script takes away."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import estlab

QUICK = {"trials": 2, "n_t_sweep": [12], "n_t": 12}
LIBRARIES = {
    "dict": dict,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "batch": pa.record_batch,
}

# Longley's data, and NIST's certified intercept and slopes (Statistical Reference Datasets).
LONGLEY = """
60323 83.0 234289 2356 1590 107608 1947  61122 88.5 259426 2325 1456 108632 1948
60171 88.2 258054 3682 1616 109773 1949  61187 89.5 284599 3351 1650 110929 1950
63221 96.2 328975 2099 3099 112075 1951  63639 98.1 346999 1932 3594 113270 1952
64989 99.0 365385 1870 3547 115094 1953  63761 100.0 363112 3578 3350 116219 1954
66019 101.2 397469 2904 3048 117388 1955  67857 104.6 419180 2822 2857 118734 1956
68169 108.4 442769 2936 2798 120445 1957  66513 110.8 444546 4681 2637 121950 1958
68655 112.6 482704 3813 2552 123366 1959  69564 114.2 502601 3931 2514 125368 1960
69331 115.7 518173 4806 2572 127852 1961  70551 116.9 554894 4007 2827 130081 1962
"""
CERTIFIED = (
    *(-3482258.63459582, 15.0618722713733, -0.0358191792925910, -2.02022980381683),
    *(-1.03322686717359, -0.0511041056535807, 1829.15146461355),
)


def columns(count=60):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, count))
    flag = rng.random(count) < 0.5
    return {"a": a, "b": b, "flag": flag, "y": 1 + 2 * a - 3 * b + 5 * flag}


def test_least_squares_has_13_right_digits_on_longleys_data():
    y, x = np.hsplit(np.array(LONGLEY.split(), float).reshape(16, 7), [1])
    in_the_lab = estlab.run("measured", file=np.c_[x, y], **QUICK).rules["discriminative"]
    for rule in (estlab.discriminative(x, y), in_the_lab):
        np.testing.assert_allclose([*rule.offset, *rule.gain[0]], CERTIFIED, rtol=1e-13)
    np.testing.assert_allclose(estlab.DiscriminativeRegressor().fit(x, y).coef_[0], CERTIFIED[1:], rtol=1e-13)


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_table_keeps_its_names_its_flags_and_its_gaps(library):
    given = {name: values.tolist() for name, values in columns().items()}
    given["a"][3] = None
    given["flag"][7] = None
    table = LIBRARIES[library]({"note": [f"n{row}" for row in range(60)], **given})
    result = estlab.run("measured", file=table, **QUICK)
    assert result.tables["left_out"]["file_row"].tolist() == [4, 8]
    rule = result.rules["discriminative"]
    assert rule.names == ("a", "b", "flag")
    assert [*rule.offset, *rule.gain[0]] == pytest.approx([1, 2, -3, 5])

    expected = np.array(given["y"])
    expected[[3, 7]] = np.nan
    assert rule(LIBRARIES[library](dict(reversed(given.items())))) == pytest.approx(expected, nan_ok=True)
    again = estlab.run(result.lab, **result.settings)
    assert again.summary["median"].tolist() == result.summary["median"].tolist()


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_estimators_match_columns_by_name(library):
    *observations, (_, y) = columns().items()
    make = LIBRARIES[library]
    rule = estlab.discriminative(make(dict(observations)), y)
    assert rule(make({"y": y, **dict(reversed(observations))})) == pytest.approx(y)
    with pytest.raises(estlab.InputError, match="x has no column flag"):
        rule(make(dict(observations[:2])))


def test_one_row_and_a_prior_go_by_name_too():
    table = pd.DataFrame(columns()).astype(float)
    x, y = table[["y", "flag"]], table[["a", "b"]]
    rule = estlab.generative(x, y, y.mean(), y.cov(), 0.1)
    turned = y[["b", "a"]]
    assert estlab.generative(x, y, turned.mean(), turned.cov(), 0.1)(x) == pytest.approx(rule(x))
    for row in (table.iloc[5], table.iloc[5].to_dict(), x.to_numpy()[5]):
        assert rule(row) == pytest.approx(rule(x)[5])
    assert estlab.discriminative(table[["a"]], table["a"])(table["a"]) == pytest.approx(table["a"].to_numpy())


def test_masks_and_missing_value_codes_are_gaps():
    rows = np.column_stack(list(columns().values()))
    rows[0, 0] = -999
    masked = np.ma.masked_equal(rows, -999)
    for settings, new in (({"file": masked}, masked), ({"file": rows, "missing": [-999]}, rows)):
        rule = estlab.run("measured", **settings, **QUICK).rules["discriminative"]
        assert rule(new[:, :3]) == pytest.approx([np.nan, *rows[1:, 3]], nan_ok=True)


def test_a_complex_column_keeps_both_parts():
    a, b, *_ = columns().values()
    result = estlab.run("measured", file={"z": a + 1j * b, "y": a - 2 * b}, **QUICK)
    assert result.rules["discriminative"]({"z": [1 + 1j]}) == pytest.approx([-1])


@pytest.mark.parametrize("as_index", [False, True])
def test_dates_give_the_order_of_a_shuffled_series(as_index):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(200, 3)).cumsum(0))
    table["when"] = pd.date_range("2026-01-01", periods=200, freq="h", tz="Europe/Paris")
    table = table.sample(frac=1, random_state=0)
    result = estlab.run("measured", file=table.set_index("when") if as_index else table, targets=[2], **QUICK)
    assert result.tables["split"]["reason"][0].startswith("In the order of when")
    assert result.rules["ridge"].names == ("0", "1")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"a": ["x"] * 9}, "^file: the table holds no numbers"),
        (pd.DataFrame(np.eye(9, 2), columns=["a", "a"]), "two columns of one name"),
        (np.ones((3, 3, 3)), "must be a path, an array"),
        ([[1, 2], [3]], "rows of one length"),
        ([{"a": 1, "b": 2}] * 9, "holds dicts"),
        (pl.DataFrame({"a": np.ones((9, 2))}), "one value in each row"),
        ({}, "columns of one length"),
        (print, "must be a path, an array"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(table, cause):
    with pytest.raises(estlab.InputError, match=cause) as caught:
        estlab.run("measured", file=table)
    assert caught.value.key == "file"


def test_every_rule_gives_what_apply_to_gives_and_is_fitted_once():
    sizes = []

    def halved(x, y, told):
        sizes.append(len(x))
        return estlab.discriminative(x, y / 2)

    table = columns()
    everyone = ["generative", "discriminative", "ridge", "neural"]
    settings = {"file": table, "apply_to": table, "estimators": everyone, "neural_steps": 5}
    result = estlab.run("measured", own={"halved": halved}, **settings, **QUICK)
    predictions = result.tables["predictions"]
    sizes.clear()
    for name, rule in [*result.rules.items()] * 2:
        assert rule(table) == pytest.approx(predictions["value"][predictions["estimator"] == name], abs=1e-6)
    assert (len(result.rules), sizes) == (5, [60])

    copy = pickle.loads(pickle.dumps(result))
    assert copy.summary["median"].tolist() == result.summary["median"].tolist()
    assert pickle.loads(pickle.dumps(copy.rules["neural"]))(table) == pytest.approx(
        result.rules["neural"](table)
    )
    with pytest.raises(estlab.InputError, match='"halved" could not be pickled'):
        copy.rules["halved"](table)


@pytest.mark.parametrize(("n_t", "n_x", "n_y"), [(40, 5, 3), (40, 2, 4), (5, 9, 2), (3, 6, 4)])
def test_complex_pairs_follow_the_equations_with_conjugate_transposes(n_t, n_x, n_y):
    rng = np.random.default_rng(2)

    def draw(*shape):
        return rng.normal(size=shape) + 1j * rng.normal(size=shape)

    y, mean, root, new = draw(n_t, n_y) + 2j, draw(n_y), draw(n_y, n_y), draw(7, n_x)
    x = y @ draw(n_y, n_x) + draw(n_t, n_x)
    dx, dy = (x - x.mean(0)).T, (y - y.mean(0)).T
    gain = dy @ np.linalg.pinv(dx, 1e-10)
    assert estlab.discriminative(x, y)(new) == pytest.approx((new - x.mean(0)) @ gain.T + y.mean(0))

    h, c = dx @ np.linalg.pinv(dy, 1e-10), root @ root.conj().T
    gain = c @ h.conj().T @ np.linalg.inv(h @ c @ h.conj().T + 0.3 * np.eye(n_x))
    expected = mean + (new - x.mean(0) - h @ (mean - y.mean(0))) @ gain.T
    assert estlab.generative(x, y, mean, c, 0.3)(new) == pytest.approx(expected)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_least_squares_takes_the_smallest_and_largest_units(unit):
    *observations, y = columns().values()
    x = np.column_stack(observations) * [unit, 1, 1]
    assert estlab.discriminative(x, y)(x) == pytest.approx(y)


def test_samples_are_new_draws_from_the_law_of_the_exported_ones():
    points = {"p": np.random.default_rng(3).normal(500, 20, 400)}
    result = estlab.run("gan", points_file=points, iterations=50)
    exported = result.tables["samples"]["x1"]
    drawn = result.sample(4000, seed=1)
    assert drawn.shape == (4000, 1)
    assert abs(drawn.mean() - exported.mean()) < 4 * exported.std() * (1 / 4000 + 1 / len(exported)) ** 0.5
    assert drawn.std() == pytest.approx(exported.std(), rel=0.1)
    assert (drawn == result.sample(4000, seed=1)).all()
    assert (drawn != result.sample(4000, seed=2)).all()


def test_pictures_are_rows_of_pixels_and_other_labs_say_that_they_have_no_samples():
    result = estlab.run("images", iterations=1)
    pictures = result.sample(3).reshape(3, 32, 32, -1)
    assert 0 <= pictures.min() < pictures.max() <= 1
    with pytest.raises(estlab.InputError, match="count must be a whole number"):
        result.sample(-1)
    with pytest.raises(estlab.InputError, match="trains no generator"):
        estlab.run("measured", **QUICK).sample(3)
