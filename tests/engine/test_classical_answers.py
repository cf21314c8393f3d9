"""The classical lab's sentences, over the range of the sliders, against calculations of their own."""

import re

import numpy as np
import pytest
from scipy import signal, stats
from support import begin, finish, panel_of, records

from estlab.engine.labs.classical.echo.tune import tune

AMOUNT = r"(infinite|unsettled|unknown|too large to compute|−?[\d.,]+(?:e[−+]\d+)?)"


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def number(text):
    return float(text.replace("−", "-").replace(",", ""))


def amounts(sentence):
    """What a sentence gives for each estimator, in order."""
    return re.findall(rf"{AMOUNT}%? for ", sentence)


def many_trials(**values):
    return finish("classical", **{"n_sweep": [], "n": 40, "trials": 12} | values)


def estimates_of(run):
    """Every estimate, as (estimators, trials, parameters)."""
    return np.concatenate([estimates[0] for estimates, _ in run.state], axis=1)


@pytest.mark.parametrize("seed", range(12))
def test_the_ratio_to_the_bound(seed):
    rng = np.random.default_rng(seed)
    source = ("gaussian", "laplace", "student_t", "cauchy")[seed % 4]
    degrees = 1 if source == "cauchy" else log_uniform(rng, 1, 30)
    law = {"gaussian": stats.norm(), "laplace": stats.laplace()}.get(source, stats.t(degrees))
    values = {
        "location": rng.uniform(-5, 5),
        "scale": log_uniform(rng, 0.1, 10),
        "n": round(log_uniform(rng, 10, 1000)),
        "m_ratio": log_uniform(rng, 0.1, 10),
        "outlier_share": rng.choice([0, rng.uniform(0, 0.2)]),
        "outlier_distance": rng.uniform(0, 30),
    }
    run = many_trials(**values, source=source, degrees=degrees, seed=seed)
    panels = {panel.key: panel for panel in run.view().panels()}
    z = np.sinh(np.linspace(*np.arcsinh(law.ppf([1e-8, 1 - 1e-8])), 4000))
    slope = (law.logpdf(z + 1e-6) - law.logpdf(z - 1e-6)) / 2e-6
    mass = law.pdf(z) * np.gradient(z)
    information = {"location": mass @ slope**2, "scale": mass @ (1 + z * slope) ** 2}

    for column, name in enumerate(information):
        panel = panels[f"mse_{name}"]
        assert "(12 trials)" in panel.answer
        mses = ((estimates_of(run)[..., column] - values[name]) ** 2).mean(axis=1)
        crlb = values["scale"] ** 2 / values["n"] / information[name]
        drawn_as_medians = [mark.name for mark in panel.marks if mark.name.endswith("median")]
        labels = ["MLE", "Moments", "Adversarial"]
        if values["outlier_share"]:
            labels.append("Paired fit")
        for label, said, mse in zip(labels, amounts(panel.answer), mses[: len(labels)], strict=True):
            assert (said == "infinite") == (label == "Moments" and not np.isfinite(law.var()))
            assert (said in ("infinite", "unsettled")) == (f"{label}, median" in drawn_as_medians)
            if said not in ("infinite", "unsettled"):
                assert number(said) == pytest.approx(mse / crlb, rel=0.055)


@pytest.mark.parametrize(
    ("values", "parameter"),
    [
        ({"scenario": "rotation", "source": "cauchy"}, "angle"),  # An angle cannot be far off.
        ({"scenario": "formula", "formula": "exp(a + b*z)", "b": 0.6, "source": "laplace"}, "a"),
    ],
)
def test_an_estimate_that_does_not_follow_the_largest_sample_is_not_called_infinite(values, parameter):
    run = many_trials(**values, estimators=["moments"])
    assert np.nanmax(np.abs(estimates_of(run)[..., 0])) < 200
    assert amounts(panel_of(run, f"mse_{parameter}").answer) == ["unsettled"]
    assert "has no mean" not in run.view().note
    row = next(
        r for r in records(run, "current") if (r["estimator"], r["parameter"]) == ("moments", parameter)
    )
    assert "infinite" not in row["note"]


def test_a_mean_that_the_trials_cannot_support_is_not_quoted():
    def said(panel, **values):
        return amounts(panel_of(many_trials(**values), panel).answer)[-1]

    some_diverge = {"scenario": "echo", "step_size": 0.068, "n": 500}
    assert 0 < np.isnan(estimates_of(many_trials(**some_diverge))[1, :, 0]).mean() < 1
    assert said("mse_echo_left", **some_diverge) == "unknown"
    assert said("mse_mean", scenario="mean", location=1000) == "too large to compute"
    runs_away = {"scenario": "formula", "formula": "a + b*sinh(c*z)", "b": 3, "c": 0.5, "n": 100}
    assert said("mse_b", **runs_away, trials=40, estimators=["adversarial"]) == "unsettled"


@pytest.mark.parametrize("seed", range(6))
def test_the_estimates_of_one_set(seed):
    rng = np.random.default_rng(seed)
    scale = log_uniform(rng, 0.1, 10)
    outlier = scale * rng.uniform(-5, 25)
    run = begin(
        "classical", mode="fit", n=round(log_uniform(rng, 10, 500)), scale=scale, outlier=outlier, seed=seed
    )
    panel = panel_of(run, "one_set")
    x = np.concatenate([mark.x for mark in panel.marks if mark.name in ("Samples of X", "Last sample")])
    assert number(amounts(panel.answer)[0]) == pytest.approx(x.std(), rel=0.006)
    moved, truth = re.search(rf"at {AMOUNT}, .* truth is {AMOUNT}\.", panel.answer).groups()
    assert [number(moved), number(truth)] == pytest.approx([outlier, scale], rel=0.006)


@pytest.mark.parametrize("iteration", [0, 7, 40])
def test_the_game_gives_its_latest_theta_and_then_the_mean_of_the_second_half(iteration):
    run = begin("classical", mode="fit", n=100, iterations=40).seek(iteration)
    path = np.array([(row["location"], row["scale"]) for row in records(run, "path")])
    said = re.findall(rf"= {AMOUNT}", panel_of(run, "samples").answer.replace(". ", " "))
    assert list(map(number, said)) == pytest.approx(path[min(iteration, 21) :].mean(axis=0), rel=0.006)


@pytest.mark.parametrize("seed", range(6))
def test_the_echo_that_the_gains_leave(seed):
    rng = np.random.default_rng(seed)
    values = {
        "near_sd": log_uniform(rng, 0.01, 3),
        "colour": rng.uniform(0, 0.95),
        "taps": int(rng.integers(25, 50)),
        "step_size": log_uniform(rng, 1e-4, 0.02),
    }
    if seed == 0:
        values = {"far_speaker": "tune"}
        x = tune() - tune().mean()
    else:
        x = signal.lfilter([1], [1, -values["colour"]], rng.standard_normal(100_000))
    run = begin("classical", scenario="echo", mode="fit", n=3000, seed=seed, **values)
    run = run.seek(int(rng.integers(1, 400)))
    answer = panel_of(run, "response").answer
    gains = {
        key: np.array([row[key] for row in records(run, "response")])
        for key in ("truth", "lms", "least_squares")
    }
    for said, key in zip(re.findall(rf"{AMOUNT}%", answer), ("lms", "least_squares"), strict=True):
        left = np.convolve(x, gains[key] - gains["truth"]).var() / np.convolve(x, gains["truth"]).var()
        assert number(said) == pytest.approx(100 * left, rel=0.1)
    assert ("whole recording" in answer) == (seed == 0)


def test_least_squares_says_when_it_was_fitted():
    run = begin("classical", scenario="echo", mode="fit", n=10_000)
    tables = {}
    for samples in range(300, 312):
        run = run.seek(samples)
        lag = re.search(r"as fitted after (\d+) samples", panel_of(run, "response").answer)
        tables[samples] = [row["least_squares"] for row in records(run, "response")]
        assert samples == 300 or bool(lag) == (tables[samples] == tables[samples - 1])
        assert not lag or tables.get(int(lag[1]), tables[300]) == tables[samples]


@pytest.mark.parametrize(
    "formula",
    [
        "a*z + b*z**3",
        "a*sin(b*z + c)",
        "a*b*sign(c*z) + z",
        "max(a*z, b*z)",
        "(exp(z) - a)*(exp(z) + b)",
        "a*tanh(b*exp(z))",
    ],
)
def test_the_symmetry_that_is_named_keeps_the_law(formula):
    truth = {"a": 1.3, "b": 0.6, "c": 0.9}
    model = begin("classical", scenario="formula", formula=formula, **truth).lab.study.model
    note = model.ambiguity()
    names = re.findall(r"\b[abc]\b", note.split(" gives")[0].split(", with")[0])
    sign = -1 if "sign" in note else 1
    sources = reversed(names) if "Exchanging" in note else names
    twin = truth | {name: sign * truth[source] for name, source in zip(names, sources, strict=True)}
    z = stats.norm.ppf((np.arange(100) + 0.5) / 100)

    def quantiles(theta):
        return np.sort(eval(formula, vars(np) | {"max": np.maximum, "z": z} | theta))

    assert twin != truth
    assert quantiles(twin) == pytest.approx(quantiles(truth))
