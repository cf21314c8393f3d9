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
    h = np.linalg.lstsq(np.c_[y[:9], np.ones(9)], x[:9])[0][:2].T
    assert few.posterior_covariance_ == pytest.approx(
        np.linalg.inv(np.linalg.inv(COVARIANCE) + h.T @ h / 0.25)
    )

    estimates, sds = estlab.GenerativeRegressor(**told).fit(x, y).predict(x, return_std=True)
    assert ((estimates - y) / sds).std(axis=0) == pytest.approx(1, abs=4 / (2 * len(y)) ** 0.5)
    one, its_sds = estlab.GenerativeRegressor().fit(x, y[:, 0]).predict(x[:3], return_std=True)
    assert one.shape == its_sds.shape == (3,)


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
