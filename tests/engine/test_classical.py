import numpy as np
import pytest
from scipy import optimize, signal, stats
from support import begin, finish, records

from estlab.engine.core.errors import InputError
from estlab.engine.labs.classical import ClassicalSettings
from estlab.engine.labs.classical.echo.filters import normal_equations
from estlab.engine.labs.classical.echo.room import Room
from estlab.engine.labs.classical.unpaired import descent, estimators
from estlab.engine.labs.classical.unpaired.study import Unpaired

LAWS = {"gaussian": stats.norm, "laplace": stats.laplace, "student_t": stats.t(3), "cauchy": stats.cauchy}
FISHER = {"gaussian": (1, 2), "laplace": (1, 1), "student_t": (2 / 3, 1), "cauchy": (0.5, 0.5)}
MODELS = ("location_scale", "nonlinear", "rotation", "formula")


def study(**values):
    return Unpaired(ClassicalSettings.of(values))


def run(**values):
    return finish("classical", **{"n_sweep": [], "n": 400, "trials": 300} | values)


def rows(run):
    return {(row["estimator"], row["parameter"]): row for row in records(run, "current")}


@pytest.mark.parametrize("source", LAWS)
def test_the_crlb_of_location_and_scale(source):
    expected = 4 / np.array(FISHER[source])
    assert study(source=source).crlb == pytest.approx(expected, rel=1e-3)
    assert study(source=source, scenario="formula", formula="a + b*z", a=3, b=2).crlb == pytest.approx(
        expected, rel=2e-3
    )


def test_the_crlb_of_a_rotation_and_of_a_log_normal():
    assert study(scenario="rotation", aspect=0.5).crlb == pytest.approx(
        [np.degrees(1 / 1.5) ** 2, 1], rel=1e-3
    )
    assert study(scenario="formula", formula="exp(a + b*z)").crlb == pytest.approx([0.25, 0.125], rel=1e-3)


@pytest.mark.parametrize("scenario", MODELS)
@pytest.mark.parametrize("source", ["gaussian", "student_t"])
def test_slopes_scores_and_inverses_match_differences(scenario, source):
    model = study(scenario=scenario, source=source).model
    z, theta = model.sample(np.random.default_rng(0), 1, 30), model.truth[None]
    x = model(z, theta)
    assert model.invert(x, theta) == pytest.approx(z, abs=1e-5)
    for number, h in enumerate(1e-4 * np.eye(2)):
        assert model.slopes(z, theta)[:, number] == pytest.approx(
            (model(z, theta + h) - model(z, theta - h)) / 2e-4, abs=1e-5
        )
        change = (model.log_density(x, theta + h) - model.log_density(x, theta - h)) / 2e-4
        assert model.scores_at(z, theta)[:, number] == pytest.approx(change, abs=0.02)


@pytest.mark.parametrize("source", LAWS)
@pytest.mark.parametrize("outliers", [0, 0.05])
def test_the_mle_matches_scipys(source, outliers):
    made = study(source=source, outlier_share=outliers)
    data = made.data(np.random.default_rng(1), 4, 201)
    fit = made.fit("mle", data)
    law, fixed = (stats.t, {"fdf": 3}) if source == "student_t" else (LAWS[source], {})
    assert fit.converged.all()
    assert fit.theta == pytest.approx(np.array([law.fit(x[0], **fixed)[-2:] for x in data.x]), abs=0.01)


def test_newton_finds_the_saddle_that_nested_optimisers_find():
    made = study(source="laplace")
    x, _, z = made.data(np.random.default_rng(3), 1, 300)
    low, middle, high = np.quantile(x, (0.25, 0.5, 0.75))

    def features(v):
        units = np.tanh(
            np.arcsinh((v.ravel() - middle) / (high - low) * 2) - np.linspace(-3.5, 3.5, 8)[:, None]
        )
        return np.vstack([units, np.ones(v.size)])

    def value(theta):
        real, fake = features(x), features(theta[0] + theta[1] * z)

        def loss(w):
            slope = fake @ stats.logistic.cdf(w @ fake) / 300 - real @ stats.logistic.cdf(-w @ real) / 300
            return np.logaddexp(0, -w @ real).mean() + np.logaddexp(
                0, w @ fake
            ).mean() + 5e-5 * w @ w, slope + 1e-4 * w

        return -optimize.minimize(loss, np.zeros(9), jac=True, tol=1e-9).fun

    saddle = optimize.minimize(value, [3, 2], method="Nelder-Mead", options={"xatol": 1e-3, "fatol": 1e-7}).x
    assert estimators.adversarial_matching(made.model, x, z).theta[0] == pytest.approx(saddle, abs=0.01)


@pytest.mark.parametrize(
    "values", [*({"scenario": name} for name in MODELS), {"source": "cauchy"}, {"m_ratio": 4}]
)
def test_the_mle_meets_the_crlb_and_density_matching_the_fair_limit(values):
    found = rows(run(**values))
    for parameter in {name for _, name in found}:
        for estimator, bound in (("mle", "crlb"), ("adversarial", "fair_limit")):
            row = found[estimator, parameter]
            assert row["mse"] == pytest.approx(1.04 * found[bound, parameter]["mse"], abs=4 * row["stderr"])
            assert row["mse"] == pytest.approx(row["bias"] ** 2 + row["variance"])
        assert found["paired", parameter]["mse"] == 0


def test_outliers_ruin_all_but_density_matching():
    found = rows(run(outlier_share=0.05))
    assert found["mle", "location"]["bias"] == pytest.approx(0.05 * 20 * 2, abs=0.03)
    assert found["moments", "scale"]["mse"] > 1000 * found["adversarial", "scale"]["mse"]


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"source": "cauchy"}, "does not exist for p = 1, 2"),
        ({"source": "student_t", "moments": [1, 2, 3]}, "does not exist for p = 3"),
        ({"moments": [2, 4]}, "cannot tell the sign of location"),
        ({"scenario": "nonlinear", "moments": [1, 2]}, "These moments do not determine θ"),
        ({"scenario": "rotation", "aspect": 1}, "cannot be identified: other values of angle give"),
        ({"scenario": "rotation", "source": "cauchy"}, "no CRLB for angle"),
        ({"scenario": "formula", "formula": "(a + b)*z + c"}, "other values of a and b give"),
        ({"scenario": "formula", "formula": "a*z"}, "sign of a"),
        ({"scenario": "formula", "formula": "a + b*z^2"}, "not one-to-one"),
        ({"scenario": "mean", "source": "cauchy"}, "X has no mean"),
    ],
)
def test_it_says_what_does_not_exist(values, words):
    assert words in run(**values, trials=4).view().note


def test_a_missing_mean_is_an_empty_cell_beside_a_median():
    row = rows(run(source="cauchy", trials=20))["moments", "scale"]
    assert (row["mse"], row["stderr"], row["median"] > 0, "mean is infinite" in row["note"]) == (
        None,
        None,
        True,
        True,
    )


def test_fits_that_stop_short_are_counted_and_kept(monkeypatch):
    monkeypatch.setattr(descent, "_ROUNDS", 1)
    done = run(trials=20)
    row = rows(done)["adversarial", "scale"]
    assert (row["failed"] >= 15, row["trials"]) == (True, 20)
    assert f"Adversarial: {row['failed']} of 20 fits did not converge" in done.view().note


@pytest.mark.parametrize("scenario", MODELS)
def test_one_fit_ends_near_the_truth(scenario):
    done = finish("classical", scenario=scenario, mode="fit", n=1000)
    truth, fitted = (np.array(list(row.values())[1:]) for row in records(done, "fit")[:2])
    first, sd = (
        np.array(list(records(done, "path")[0].values())[1:]),
        (2 * study(scenario=scenario).crlb / 1000) ** 0.5,
    )
    assert (np.abs(fitted - truth) < 4 * sd).all()
    assert (np.abs(first - truth) > 6 * sd).all()


def test_the_echo_is_a_convolution_and_least_squares_is_numpys():
    room = Room(np.array([0, 0.5, 0, -0.2]), 0.6, 1e-3)
    past, y = room.record(np.random.default_rng(0), 1, 20_000)
    assert y[0, 3:] == pytest.approx(signal.lfilter(room.response, 1, past[0, :, 0])[3:], abs=0.01)
    assert np.cov(past[0].T) == pytest.approx(room.covariance, abs=0.06)
    (_, sums) = normal_equations(past, y, [10, 700])
    assert sums.solve()[0] == pytest.approx(np.linalg.lstsq(past[0, :700], y[0, :700])[0])


@pytest.mark.parametrize("colour", [0, 0.6])
def test_echo_least_squares_meets_the_bound_and_lms_its_floor(colour):
    found = rows(run(scenario="echo", n=3000, colour=colour, step_size=0.005))
    for parameter in ("gain_1", "gain_3", "echo_left"):
        row = found["least_squares", parameter]
        assert row["mse"] == pytest.approx(found["crlb", parameter]["mse"], abs=4 * row["stderr"])
    lms, floor = found["lms", "gain_2"], 0.005 * 0.3**2 / (2 - 0.005 * 34)
    assert lms["mse"] == pytest.approx(floor, abs=4 * lms["stderr"])
    assert found["lms", "wrong_delays"]["mse"] == 0


def test_a_diverging_lms_is_counted_or_halts():
    assert rows(run(scenario="echo", step_size=0.5, trials=5))["lms", "gain_1"]["failed"] == 5
    assert "LMS diverged" in finish("classical", scenario="echo", mode="fit", step_size=0.5).halted


def test_one_canceller_finds_the_path():
    done = finish("classical", scenario="echo", mode="fit", n=1500)
    assert all(
        abs(row[key] - row["truth"]) < 0.1
        for row in records(done, "response")
        for key in ("lms", "least_squares")
    )
    assert begin("classical", scenario="echo", mode="fit").seek(1).view().rows


def test_the_two_estimators_of_a_mean():
    found = rows(run(scenario="mean", location=2, scale=1, n=50, trials=2000))
    mean, other = found["sample_mean", "mean"], found["exponential", "mean"]
    assert mean["mse"] == pytest.approx(1 / 50, abs=4 * mean["stderr"])
    assert other["bias"] == pytest.approx(np.exp(2.5) / 50 - 2, abs=4 * (other["variance"] / 2000) ** 0.5)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"scenario": "formula", "formula": "a*(z"}, "formula cannot be read"),
        ({"scenario": "formula", "formula": "a*x"}, "formula uses the unknown name x: use z, a, b, c"),
        ({"scenario": "formula", "formula": "2*z"}, "formula must use z, and at least one of"),
        ({"scenario": "formula", "formula": "a*log(z)"}, "formula has no usable value"),
        ({"scenario": "formula", "formula": "a*z.real"}, "formula may hold only"),
        ({"scenario": "formula", "formula": "z^a"}, "formula loses its value"),
        ({"scale": 0}, "scale must be"),
        ({"echo_delays": [1, 2]}, "echo_delays has 2 values and echo_gains has 3"),
        ({"scenario": "echo", "taps": 10}, "taps must be more than"),
        ({"n": 100_000, "m_ratio": 50}, "m_ratio times the largest n"),
    ],
)
def test_bad_settings_are_refused_by_name(values, message):
    with pytest.raises(InputError, match=message):
        ClassicalSettings.of(values)


@pytest.mark.parametrize("formula", ["a + exp(z)", "a*tanh(z)", "a + b*tanh(z)", "a - exp(z)"])
def test_the_mle_finds_a_start_when_the_range_of_x_depends_on_theta(formula):
    row = rows(run(scenario="formula", formula=formula, estimators=["mle"], trials=60))["mle", "a"]
    assert (row["trials"], row["failed"]) == (60, 0)


def test_an_overflow_counts_as_a_huge_error():
    row = rows(run(scenario="mean", source="cauchy", n=2000, trials=50))["exponential", "mean"]
    assert (row["trials"], row["failed"], row["median"] > 1e200) == (50, 0, True)


def test_the_share_of_outliers_is_right_at_small_n():
    x = study(outlier_share=0.05).data(np.random.default_rng(0), 2000, 50)[0]
    assert (x > 25).mean() == pytest.approx(0.05, abs=4 * 0.01 / 2000**0.5)


@pytest.mark.parametrize("mode", ["errors", "fit"])
def test_one_moved_sample_pulls_the_likelihood_and_the_moments_only(mode):
    def fits(outlier):
        done = run(n=100, trials=1, iterations=1, mode=mode, outlier=outlier)
        return {row["estimator"]: row for row in records(done, "moments")}

    near, far = fits(30), fits(130)
    assert far["mle"]["location"] - near["mle"]["location"] == pytest.approx(100 / 100, abs=0.01)
    assert far["data"]["moment_2"] - near["data"]["moment_2"] == pytest.approx((130**2 - 30**2) / 100)
    for moment in ("moment_1", "moment_2"):
        assert far["moments"][moment] == pytest.approx(far["data"][moment], rel=1e-3)
    assert far["adversarial"]["scale"] == pytest.approx(near["adversarial"]["scale"], abs=0.03)
