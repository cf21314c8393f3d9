"""The regressors inside scikit-learn, and scikit-learn's regressors inside the labs."""

import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LassoCV, LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import estlab

NAMES = {"generative": "Generative", "discriminative": "Discriminative", "ridge": "Ridge"}
COVARIANCE = np.array([[4.0, 1.0], [1.0, 1.0]])


def pairs(count):
    rng = np.random.default_rng(0)
    y = rng.multivariate_normal([3, -1], COVARIANCE, count)
    return y @ rng.normal(size=(2, 5)) + 7 + 0.5 * rng.normal(size=(count, 5)), y


@pytest.mark.parametrize("name", NAMES.values())
def test_each_passes_scikit_learns_checks(name):
    outcomes = check_estimator(getattr(estlab, f"{name}Regressor")(), on_skip=None)
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 40


def test_told_nothing_they_are_the_data_labs_rules():
    x, y = pairs(40)
    x = x * [1e-3, 1, 50, 1, 1]
    settings = {"targets": ["column 6", "column 7"], "trials": 1, "n_t_sweep": [9], "split": "random"}
    for key, rule in estlab.run("measured", file=np.c_[x, y], **settings).rules.items():
        assert getattr(estlab, f"{NAMES[key]}Regressor")().fit(x, y).predict(x) == pytest.approx(rule(x))


def test_told_everything_the_generative_one_is_equation_15_and_knows_its_error():
    x, y = pairs(20_000)
    told = {"mean": [3, -1], "covariance": COVARIANCE, "noise_variance": 0.25}
    few = estlab.GenerativeRegressor(**told).fit(x[:9], y[:9])
    assert few.predict(x[:50]) == pytest.approx(estlab.generative(x[:9], y[:9], **told)(x[:50]))
    named = pd.DataFrame(y[:9], columns=["u", "v"])
    turned = estlab.GenerativeRegressor(**told | {"mean": {"v": -1, "u": 3}}).fit(x[:9], named)
    assert turned.intercept_ == pytest.approx(few.intercept_)

    estimates, sds = estlab.GenerativeRegressor(**told).fit(x, y).predict(x, return_std=True)
    scored = 1000  # rows, from which the sds are estimated
    assert ((estimates - y) / sds).std(axis=0) == pytest.approx(1, abs=4 / (2 * scored) ** 0.5)
    one, its_sds = estlab.GenerativeRegressor().fit(x, y[:, 0]).predict(x[:3], return_std=True)
    assert one.shape == its_sds.shape == (3,)


TOLD = {"mean": [3, -1], "covariance": COVARIANCE, "noise_variance": 1}


@pytest.mark.parametrize(
    ("arguments", "count", "training_spread", "shared_noise"),
    [
        ({}, 6, 1, 0),
        ({"cautious": True}, 10, 1, 0),
        ({}, 20, 1, 3),  # The model is wrong, since it takes the noise for white.
        (TOLD, 10, 5, 0),  # The rows reach far beyond the prior, as a calibration's may.
        (TOLD | {"cautious": True}, 10, 0.3, 0),
    ],
)
def test_an_interval_of_1_96_sds_holds_95_percent_of_new_targets(
    arguments, count, training_spread, shared_noise
):
    rng = np.random.default_rng(0)

    def draw(matrix, rows, spread):
        y = rng.multivariate_normal([3, -1], spread**2 * COVARIANCE, rows)
        return y @ matrix + rng.normal(size=(rows, 8)) + shared_noise * rng.normal(size=(rows, 1)), y

    held, sd_ratios = [], []
    for matrix in rng.normal(size=(25, 2, 8)):
        regressor = estlab.GenerativeRegressor(**arguments).fit(*draw(matrix, count, training_spread))
        x, y = draw(matrix, 400, 1)
        estimates, sds = regressor.predict(x, return_std=True)
        held.append(np.mean(abs(estimates - y) < 1.96 * sds))
        sd_ratios.append(np.mean(((estimates - y) / sds) ** 2) ** -0.5)
    assert np.mean(held) > max(0.88, 0.95 - 3 * np.std(held) / len(held) ** 0.5)
    assert np.median(sd_ratios) < 1.7


def test_the_cautious_one_is_the_data_labs_rule_and_the_functions():
    x, y = pairs(12)
    settings = {"targets": ["column 6", "column 7"], "trials": 1, "n_t_sweep": [6], "split": "random"}
    (rule,) = estlab.run(
        "measured", file=np.c_[x, y], estimators=["generative_cautious"], **settings
    ).rules.values()
    assert estlab.GenerativeRegressor(cautious=True).fit(x, y).predict(x) == pytest.approx(rule(x))

    y = y / y.std(axis=0)  # The regressor puts the targets in standard units, and the function does not.
    told = estlab.GenerativeRegressor(**TOLD, cautious=True).fit(x, y)
    assert told.predict(x) == pytest.approx(estlab.generative(x, y, **TOLD, cautious=True)(x))


@pytest.mark.parametrize("count", [2, 3, 30])
def test_the_sds_exist_for_two_rows_and_for_a_target_that_varies_in_one(count):
    x, y = pairs(count)
    y[1:, 1] = 0
    for arguments in ({}, TOLD, {"cautious": True, "mean": [0, 0]}):
        _, sds = estlab.GenerativeRegressor(**arguments).fit(x, y).predict(x, return_std=True)
        assert (np.isfinite(sds) & (sds > 0)).all()


def test_the_ridge_can_be_searched_in_a_pipeline_and_agrees_with_scikit_learns():
    x, y = pairs(40)
    pipeline = make_pipeline(StandardScaler(), estlab.RidgeRegressor())
    search = GridSearchCV(pipeline, {"ridgeregressor__shrinkage": [0.01, 100]}).fit(x, y)
    theirs = make_pipeline(StandardScaler(), Ridge(0.01 * 40)).fit(x, y)
    assert search.predict(x) == pytest.approx(theirs.predict(x))


def test_a_mask_is_refused_and_not_dropped():
    x, y = pairs(9)
    with pytest.raises(ValueError, match="NaN"):
        estlab.RidgeRegressor().fit(np.ma.masked_equal(x, x[0, 0]), y)


def test_without_scikit_learn_the_message_says_what_to_install(monkeypatch):
    monkeypatch.delitem(sys.modules, "estlab.engine.scripting.regressors", raising=False)
    monkeypatch.setitem(sys.modules, "sklearn.base", None)
    with pytest.raises(ImportError, match=r"pip install .scikit-learn"):
        estlab.RidgeRegressor()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_model_races_with_the_automatic_sizes_and_is_left_as_it_was():
    x, y = pairs(17)
    own = {"lasso": LassoCV(), "plain": LinearRegression()}
    result = estlab.run(
        "measured", file=np.c_[x, y], targets=["column 6", "column 7"], own=own, trials=1, n_t=12
    )
    scores = result.tables["mse"]
    plain, built_in = (scores["median"][scores["estimator"] == key] for key in ("plain", "discriminative"))
    assert plain == pytest.approx(built_in)
    assert result.rules["lasso"](x).shape == y.shape
    assert not any(hasattr(model, "coef_") for model in own.values())


def test_a_models_failure_names_the_size_and_a_class_is_refused():
    with pytest.raises(ValueError, match='"lasso" was given 3 training rows'):
        estlab.run("measured", own={"lasso": LassoCV()}, n_t=3, n_t_sweep=[3])
    with pytest.raises(estlab.InputError, match=r"as in LassoCV\(\)"):
        estlab.run("measured", own={"lasso": LassoCV})
