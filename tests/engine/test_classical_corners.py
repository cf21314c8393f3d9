"""The classical fits and bounds on generated settings, against calculations that share no code with them."""

import numpy as np
import pytest
from scipy import optimize, stats
from support import finish, panel_of, records

from estlab.engine.labs.classical import ClassicalSettings
from estlab.engine.labs.classical.common.errors import errors_of
from estlab.engine.labs.classical.unpaired.derivatives import Jet
from estlab.engine.labs.classical.unpaired.study import Unpaired
from estlab.engine.numerics.formula import formula_function

LAWS = {"gaussian": stats.norm, "laplace": stats.laplace, "student_t": stats.t(3), "cauchy": stats.cauchy}
LIGHT = ["gaussian", "laplace"]
# Each formula rises with z for positive parameters: its sources, and θ from an offset, a size and a shape.
FAMILIES = {
    "a + b*exp(c*z)": (["gaussian"], lambda at, size, shape: (at * size, size, shape)),
    "exp(a + b*z)": (LIGHT, lambda at, size, shape: (np.log(size), shape)),
    "a*z + b*z**3": (list(LAWS), lambda at, size, shape: (size * shape, size)),
    "a*sinh(b*z + c)": (LIGHT, lambda at, size, shape: (size, shape, at / 3)),
    "(z + a)/b": (list(LAWS), lambda at, size, shape: (30 * at, size)),
    "a/(1 + exp(-b*z - c))": (["gaussian"], lambda at, size, shape: (size, shape, at / 3)),
    "c*sinh((asinh(z) + a)/b)": (list(LAWS), lambda at, size, shape: (at / 3, shape, size)),
}


def study(**values):
    return Unpaired(ClassicalSettings.of(values))


def typed(formula, *theta, **values):
    return study(scenario="formula", formula=formula, **dict(zip("abc", theta, strict=False)), **values)


def generated(seed):
    rng = np.random.default_rng(seed)
    formula = list(FAMILIES)[seed % len(FAMILIES)]
    sources, theta = FAMILIES[formula]
    theta = theta(rng.uniform(-3, 3), 10 ** rng.uniform(-4, 2.5), rng.uniform(0.5, 1.2))
    return formula, np.array(theta), str(rng.choice(sources)), rng


def curve(formula, z, theta):
    return eval(formula, vars(np) | {"z": z} | dict(zip("abc", theta, strict=False)))


@np.errstate(all="ignore")
def log_density(formula, source, x, theta):
    """By bisection and a complex step."""
    low, high = np.full((2, len(x)), [[-1.0], [1.0]]) * np.arcsinh(40 if source in LIGHT else 1e12)
    sign = np.sign(curve(formula, 0.1, theta) - curve(formula, -0.1, theta))
    for _ in range(60):
        middle = (low + high) / 2
        above = sign * (curve(formula, np.sinh(middle), theta) - x) > 0
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    slope = curve(formula, np.sinh(low) + 1e-30j, theta).imag * 1e30
    return LAWS[source].logpdf(np.sinh(low)) - np.log(np.abs(slope))


@pytest.mark.parametrize("seed", range(14))
def test_typed_fits_reach_the_optimum_at_any_scale(seed):
    formula, theta, source, rng = generated(seed)
    made = typed(formula, *theta, source=source)
    data = made.data(rng, 12, 400)
    mle, game, paired = (made.fit(key, data) for key in ("mle", "adversarial", "paired"))
    assert (paired.theta == theta).all()
    assert mle.converged.all()
    assert game.converged.mean() > 0.8
    sd = np.sqrt(made.crlb / 400)
    assert (np.median(np.abs(mle.theta - theta), axis=0) < 2 * sd).all()
    assert (np.median(np.abs(game.theta - theta), axis=0) < 8 * sd).all()

    def cost(shift):
        return -log_density(formula, source, data.x[0, 0], theta + shift * sd).sum()

    simplex = np.vstack([np.zeros(len(theta)), 0.5 * np.eye(len(theta))])
    options = {"initial_simplex": simplex, "xatol": 0.05, "fatol": 0.01}
    peer = optimize.minimize(cost, simplex[0], method="Nelder-Mead", options=options)
    assert cost((mle.theta[0] - theta) / sd) < peer.fun + 0.05


def reference_bound(formula, source, theta, reach):
    """The squared differences of the log density, summed over a fine grid of z."""
    steps = np.linspace(-1, 1, 6000) * np.arcsinh(reach / 1e-3)
    z = 1e-3 * np.sinh(steps)
    chances, x = LAWS[source].pdf(z) * 1e-3 * np.cosh(steps) * (steps[1] - steps[0]), curve(formula, z, theta)
    scores = np.array(
        [
            (log_density(formula, source, x, theta + h) - log_density(formula, source, x, theta - h))
            / (2 * h.sum())
            for h in np.diag(1e-6 * theta)
        ]
    )
    return np.diag(np.linalg.inv(scores * chances @ scores.T))


@pytest.mark.parametrize("seed", range(14))
def test_typed_bounds_match_a_sum_over_z(seed):
    formula, theta, source, _ = generated(seed)
    expected = reference_bound(formula, source, theta, {"gaussian": 7.5, "laplace": 15}.get(source, 1e5))
    assert typed(formula, *theta, source=source).crlb == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(("a", "b"), [(1, 1000), (0.01, 1000), (1e-3, 0.5), (-1, -50)])
@pytest.mark.parametrize("source", ["gaussian", "cauchy"])
def test_a_narrow_peak_of_the_density_has_its_bound(a, b, source):
    expected = reference_bound("a*z + b*z**3", source, np.array([a, b]), 8 if source == "gaussian" else 1e5)
    assert study(scenario="nonlinear", a=a, b=b, source=source).crlb == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("c", [0.01, 0.3, 1, 3])
def test_the_bound_of_a_shifted_log_normal_is_the_textbooks(c):
    b, w = 0.5, np.exp(c * c)
    cross = [w**0.5 / (b * c) ** 2, -2 * w**0.5 / (b * c)]
    information = [
        [(1 + c * c) * w * w / (b * c) ** 2, *cross],
        [cross[0], 1 / (b * c) ** 2, 0],
        [cross[1], 0, 2 / c**2],
    ]
    expected = np.diag(np.linalg.inv(information))
    assert typed("a + b*exp(c*z)", 1000, b, c).crlb == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("formula", "source"),
    [
        ("a + b*z^3", "gaussian"),  # a pole of the density
        ("a + b*(z - 1.3)^3", "student_t"),
        ("a + b*z^5", "laplace"),
        ("a + z + sin(z)", "gaussian"),
        ("a + b*sign(z)*abs(z)^0.5", "gaussian"),  # the integral diverges slowly
        ("a + z + b*clip(z, -1, 1)", "gaussian"),  # two jumps, which cancel in the mean score
        ("a + max(z, 2*z)", "gaussian"),
        ("a + z + sign(z)", "gaussian"),  # a gap
        ("a + exp(z)", "laplace"),  # an edge
        ("a + exp(0.6*z)", "laplace"),
        ("a*atan(z)", "cauchy"),
        ("a*z - 0.02*z^3", "gaussian"),  # a fold in the tail
    ],
)
def test_a_density_that_is_not_regular_has_no_bound(formula, source):
    made = typed(formula, source=source)
    assert np.isnan(made.crlb).all()
    assert "no CRLB" in " ".join(made.notes)


def test_a_pole_or_a_jump_that_stays_put_leaves_the_bound():
    assert typed("b*z^3").crlb == pytest.approx([9 * 0.5**2 / 2], rel=1e-3)
    assert typed("(a + b*z)^3").crlb == pytest.approx([0.25, 0.125], rel=1e-3)
    assert typed("max(a*z, b*z)").crlb == pytest.approx([1, 0.25], rel=1e-3)


@pytest.mark.parametrize("source", ["gaussian", "laplace", "student_t"])
def test_the_bound_of_a_rotation_is_the_variance_of_its_score(source):
    model = study(scenario="rotation", source=source, degrees=9, aspect=0.7).model
    squares = model.scores_at(model.sample(np.random.default_rng(0), 1, 200_000), model.truth[None])[0] ** 2
    assert (np.abs(squares.mean(axis=1) - 1 / model.crlb()) < 4 * squares.std(axis=1) / 200_000**0.5).all()


@pytest.mark.parametrize("source", LAWS)
@pytest.mark.parametrize("aspect", [0.1, 0.9, 1])
def test_no_angle_is_likelier_than_the_mles(source, aspect):
    rng = np.random.default_rng(0)
    made = study(scenario="rotation", source=source, aspect=aspect, angle=rng.uniform(-180, 180), gain=0.01)
    data = made.data(rng, 6, 100)
    for x, (angle, gain) in zip(data.x, made.fit("mle", data).theta, strict=True):
        z = (x[0] + 1j * x[1]) * np.exp(-1j * np.radians(angle + np.arange(0, 180, 0.25)))[:, None]
        gains = gain * np.array([1, 0.9, 1.1])[:, None, None]
        logs = LAWS[source].logpdf([z.real / gains, z.imag / gains / aspect]) - np.log(gains)
        assert logs.sum(axis=(0, 3)).max() < logs[:, 0, 0].sum() + 0.01


@pytest.mark.parametrize(
    "formula",
    [
        "sqrt(a + z^2) * cbrt(z + b) / (2 + cos(a*z))",
        "log(a + cosh(b*z)) - atan(z/a) + asinh(b*z)^3",
        "abs(z - a)^b + a^z + sin(-z*b) * tanh(a*z) + sinh(+z) * exp(b*z)",
        "clip(a*z, -b, 1) * max(z, b) + min(a, z^4) + floor(z) + sign(z)*round(z)",
    ],
)
def test_exact_derivatives_match_differences(formula):
    function, at = (
        formula_function(formula, "zab", ""),
        {"z": np.array([-1.3, 0.2, 0.7, 2.1]), "a": 1.2, "b": 0.6},
    )

    def jet(name="z", shift=0.0):
        return function({key: Jet(value + shift * (key == name), {key: 1.0}) for key, value in at.items()})

    for name in at:
        above, below = jet(name, 1e-6), jet(name, -1e-6)
        assert jet().first[name] == pytest.approx((above.value - below.value) / 2e-6, abs=1e-6)
        assert jet().second[name] == pytest.approx((above.first["z"] - below.first["z"]) / 2e-6, abs=1e-6)


def test_a_fit_that_runs_away_is_counted_and_drawn_as_a_median():
    settings = {"formula": "a + b*sinh(c*z)", "b": 3, "c": 0.5, "n": 100, "n_sweep": [], "trials": 40}
    done = finish("classical", scenario="formula", estimators=["adversarial"], **settings)
    row = next(
        r for r in records(done, "current") if (r["estimator"], r["parameter"]) == ("adversarial", "b")
    )
    assert (row["failed"] > 0, row["trials"], "use the median" in row["note"]) == (True, 40, True)
    assert "hollow mark" in done.view().note
    assert "Adversarial, median" in [getattr(mark, "name", "") for mark in done.view().rows[0][1].marks]


@pytest.mark.parametrize("estimator", ["mle", "moments", "adversarial"])
def test_a_fit_that_stops_at_a_false_optimum_is_counted(estimator, monkeypatch):
    made = study(scenario="rotation", source="laplace", aspect=0.5)
    data = made.data(np.random.default_rng(0), 5, 500)
    for name in ("starts", "likely_starts"):
        monkeypatch.setattr(made.model, name, lambda *_: [np.tile([120.0, 2.0], (5, 1))])
    fit = made.fit(estimator, data)
    assert (fit.converged == (np.abs(fit.theta[:, 0] - 30) < 20)).all()


def test_the_paired_fit_keeps_a_small_error_beside_a_large_location():
    made = study(location=1e6, scale=1e-4, outlier_share=0.1)
    theta = made.fit("paired", made.data(np.random.default_rng(0), 50, 200)).theta
    assert theta[:, 0].mean() - 1e6 == pytest.approx(0.1 * 20 * 1e-4, rel=0.05)


def test_density_matching_survives_more_outliers_than_a_quartile_does():
    made = study(outlier_share=0.35)
    fit = made.fit("adversarial", made.data(np.random.default_rng(0), 20, 500))
    assert np.abs(fit.theta - [3, 2]).max() < 0.7


@pytest.mark.parametrize("trials", [20, 100, 1000])
def test_a_band_seldom_misses_the_true_mse(trials):
    """Errors that are Laplace have very skewed squares, and with few trials they must get no band."""
    rng, runs = np.random.default_rng(0), 1000
    found = [errors_of(rng.laplace(size=(trials, 1)), np.ones(trials, bool), np.inf) for _ in range(runs)]
    low, high = np.transpose([(errors.low, errors.high) for errors in found])
    assert ((low > 2) | (high < 2)).mean() < 0.05 + 3 * (0.95 * 0.05 / runs) ** 0.5
    assert trials < 1000 or np.isfinite(low).mean() > 0.9


@pytest.mark.parametrize("n", [20, 70, 500])
def test_the_share_of_wrong_delays_has_the_binomial_interval(n):
    done = finish("classical", scenario="echo", n=n, n_sweep=[], trials=60)
    line = next(mark for mark in panel_of(done, "mse_delays").marks if mark.name == "Least squares")
    exact = stats.binomtest(round(60 * line.y[0]), 60).proportion_ci()
    assert (line.low[0], line.high[0]) == pytest.approx(exact)


def test_the_interval_of_the_ratio_holds_the_true_ratio():
    held = []
    for seed in range(60):
        done = finish("classical", scenario="mean", n=10, n_sweep=[], trials=804, seed=seed)
        row = next(row for row in records(done, "current") if row["estimator"] == "sample_mean")
        held.append(row["ratio_low"] <= 1 <= row["ratio_high"])
    assert np.mean(held) > 0.95 - 3 * (0.95 * 0.05 / 60) ** 0.5
    sheet = panel_of(done, "bias_and_variance").marks[0]
    ratio, low, high = sheet.rows[0].values[2:5]
    assert (ratio, low, high) == pytest.approx((row["ratio"], row["ratio_low"], row["ratio_high"]))


def test_the_table_has_no_interval_where_the_plot_has_no_band():
    done = finish("classical", scenario="mean", n=10, n_sweep=[], trials=199, seed=2)
    row = next(row for row in records(done, "current") if row["estimator"] == "sample_mean")
    assert row["stderr"] > 0
    assert row["ratio_low"] is row["ratio_high"] is None


@pytest.mark.parametrize(
    ("values", "estimator"),
    [
        ({"source": "student_t", "degrees": 5}, "moments"),
        ({"source": "student_t", "degrees": 7}, "moments"),
        ({"scenario": "nonlinear"}, "adversarial"),
    ],
)
def test_the_bands_that_are_drawn_hold_the_mse_of_a_heavy_tailed_estimator(values, estimator):
    """Runs that have missed the rare wild fits are the likeliest to get a band, so only those count."""
    made = study(**values)
    rng = np.random.default_rng(0)
    theta, converged = made.fit(estimator, made.data(rng, 5000, 50))
    misses = (theta - made.truth)[:, 1:]
    true_mse = np.nanmean(misses**2)
    runs = rng.integers(len(misses), size=(400, 500))
    found = [errors_of(misses[rows], converged[rows], made.tail_index(estimator)) for rows in runs]
    held = [errors.low <= true_mse <= errors.high for errors in found if np.isfinite(errors.low)]
    assert bool(held) == (values.get("degrees") == 7)
    assert sum(held) >= 0.9 * len(held)


@pytest.mark.parametrize("estimator", ["mle", "moments", "adversarial"])
def test_errors_are_measured_to_a_twin_that_no_sign_gives(estimator):
    made = typed("a^z", 2)
    fit = made.fit(estimator, made.data(np.random.default_rng(0), 20, 500))
    assert np.abs(fit.theta - 2).max() < 0.5


def test_the_paired_fit_follows_a_wave():
    made = typed("a*sin(b*z + c)", 1, 5, 1)
    assert (made.fit("paired", made.data(np.random.default_rng(0), 10, 200)).theta == [1, 5, 1]).all()


def test_the_notes_claim_nothing_false():
    assert study(scenario="rotation").notes == ["The angle is known only up to 180°."]
    assert "does not exist" not in " ".join(typed("exp(a + b*z)", 0, 6).notes)
    assert typed("exp(a + b*z)", 0, 0.5, source="laplace").model.tail_index == 2
    assert "sign of c" in typed("a + b*exp(c*z)", 1, 1, 20).model.ambiguity()
