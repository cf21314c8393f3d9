"""Each claim in the lab's sentences, against the pictures themselves and scipy's paired t test."""

import math
import re

import numpy as np
import pytest
from scipy.stats import ttest_rel
from support import begin, finish, panel_of, records

from estlab.engine.core.data_file import DataFile
from estlab.engine.lab_common.bundled import bundled_arrays
from estlab.engine.labs.restore import answers
from estlab.engine.labs.restore.results import RestoreState, Scored
from estlab.engine.labs.restore.settings import PHOTO_SEVERITY, SEVERITY, TASKS, RestoreSettings
from estlab.engine.numerics.sampling import stream
from estlab.engine.numerics.trace import Trace

LABELS = {
    "Naive": "naive",
    "LMMSE": "lmmse",
    "GAN": "gan",
    "VAE": "vae",
    "Diffusion": "diffusion",
    "Mixture": "mixture",
    "Network": "network",
}
NAME = f"({'|'.join(LABELS)})"


def on_slider(key, rng):
    """Give either end of a setting's slider, or a place between."""
    setting = RestoreSettings.setting(key)
    low, high = setting.control.slider
    share = np.clip(rng.uniform(-0.2, 1.2), 0, 1)
    value = low * (high / low) ** share if setting.control.log else low + share * (high - low)
    return round(value) if setting.kind is int else float(f"{value:.3g}")


def mse(estimate, truth):
    return ((estimate.astype(float) - truth) ** 2).mean(axis=(-3, -2, -1))


def decibels(arrays, methods):
    return {name: -10 * np.log10(np.maximum(mse(arrays[name], arrays["truth"]), 1e-10)) for name in methods}


def unbeaten(scores):
    """Give the best method, and those that it leads by under 0.05 dB or by what may be chance."""
    best = max(scores, key=lambda name: scores[name].mean())

    def is_beaten(name):
        return (
            np.mean(scores[best] - scores[name]) > 0.05
            and ttest_rel(scores[best], scores[name]).pvalue < 0.05
        )

    return {name for name in scores if not is_beaten(name)}


def check_verdict(sentence, scores):
    leading = unbeaten(scores)
    assert sentence.startswith(f"Over {len(scores['lmmse'])} ")
    assert ("no clear winner" in sentence) == (len(leading) > 1)
    said = {
        LABELS[label]: float(value)
        for label, value in re.findall(rf"{NAME} (?:has|wins with) (\S+)", sentence)
    }
    assert set(said) == leading
    if "lmmse" not in leading:
        said["lmmse"] = float(re.search(r"against (\S+) dB for LMMSE", sentence)[1])
    assert len(said) == sentence.count(" dB")  # No number goes unchecked.
    assert said == pytest.approx({name: scores[name].mean() for name in said}, abs=0.051)


def check_sweep(sentence, scores_by_point):
    said = {}
    for clause in sentence.split(": ")[1].removesuffix(".").split("; "):
        subject, places = clause.split(" at ")
        for place in re.split(", | and ", places):
            said[float(place.replace(",", ""))] = LABELS.get(subject.removesuffix(" wins"))
    expected = {}
    for x, scores in scores_by_point.items():
        leading = unbeaten(scores)
        expected[x] = leading.pop() if len(leading) == 1 else None
    assert said == expected


def check_shown(sentence, scores):
    best = max(scores.values())
    assert float(sentence.split()[-2]) == pytest.approx(best, abs=0.051)
    named = {LABELS[label] for label in re.findall(NAME, sentence)}
    assert named == {name for name, score in scores.items() if f"{score:.1f}" == f"{best:.1f}"}


def check_runs(sentence, scores):
    mean, *others = (np.mean(10 ** (-np.asarray(values) / 10)) for values in scores.values())
    stated = [float(ratio) for ratio in re.findall(r"(\S+) times", sentence)]
    assert stated == pytest.approx([other / mean for other in others], abs=0.051)


def test_verdicts_on_close_races_of_any_size():
    """Real runs are seldom close, so these scores are made up."""
    s = RestoreSettings.of({"projections_sweep": [2, 5, 10, 50]})
    methods = ["naive", "lmmse", "gan", "vae", "mixture"]
    kinds = set()
    for seed in range(150):
        rng = stream(seed)
        count = int(rng.choice([2, 3, 10, 200]))
        spread = rng.choice([0.01, 0.3, 3])
        points = {}
        for x in (25, 2, 5, 10, 50)[: rng.integers(1, 6)]:  # A run may be under way.
            shared = 30 + 3 * rng.normal(size=count)
            points[x] = {
                name: shared + spread * (0.5 * rng.normal() + rng.normal(size=count)) for name in methods
            }
        blocks = [
            Scored(x, {name: each[:, None] for name, each in at.items()}, {}) for x, at in points.items()
        ]
        state = RestoreState({}, Trace(0), tuple(blocks))
        sentence = answers.verdict_on_held_out(s, state)
        check_verdict(sentence, points[25])
        check_sweep(answers.who_wins(s, state, methods, "", "Projections"), points)
        kinds.add(("wins" in sentence, "against" in sentence))
    assert len(kinds) == 4


def random_set_settings(task, rng):
    severity = SEVERITY[task]
    keys = [severity, "noise_sd", "blur_noise_sd", "image", "restarts", "tolerance", "search_rate"]
    if rng.random() < 0.5:
        keys += ["assumed_blur", "assumed_noise"]
    return {key: on_slider(key, rng) for key in keys} | {
        "task": task,
        "dataset": "faces" if task == "colorize" else "clothes",
        "priors": [str(rng.choice(["gan", "vae"])), "diffusion", "mixture"],
        "count": int(rng.integers(2, 6)),
        "search_steps": int(rng.integers(1, 10)),
        f"{severity}_sweep": [],
    }


@pytest.mark.parametrize("task", TASKS)
def test_every_sentence_of_a_run_on_a_set(task):
    rng = stream(26, list(TASKS).index(task))
    values = random_set_settings(task, rng)
    severity = SEVERITY[task]
    other = on_slider(severity, rng)
    methods = ["naive", "lmmse", *values["priors"]]
    run = finish("restore", **values | {f"{severity}_sweep": [other]})
    said = run.view().answers()
    images = run.lab.archives(run.state)["images"]
    check_verdict(said["pictures"], decibels(images, methods))

    if other != values[severity]:
        moved = finish("restore", **values | {severity: other})
        there = decibels(moved.lab.archives(moved.state)["images"], methods)
        check_sweep(said["sweep"], {values[severity]: decibels(images, methods), other: there})
        check_verdict(moved.view().answers()["sweep"], there)

    last = [row["cost"] for row in records(run, "search") if row["step"] == values["search_steps"]]
    number, unit = re.search(r"wins: ([\d.,]+)([kM]?) for", said["restarts"]).groups()
    lowest = float(number.replace(",", "")) * {"": 1, "k": 1e3, "M": 1e6}[unit]
    assert lowest == pytest.approx(min(last), rel=0.05)
    s = run.lab.settings
    tolerance = float(re.search(r"s = ([\d.]+)", panel_of(run, "cost").subtitle)[1])
    assert tolerance == pytest.approx(s.tolerance * math.hypot(s.noise * s.assumed_noise, 0.01), rel=0.05)

    assert ("posterior" in said) == (task not in ("dequantize", "separate"))
    if "posterior" in said:
        mean, *others = (
            mse(images[name], images["truth"]).mean() for name in ("mixture", "mixture_map", "mixture_draw")
        )
        ratios = [float(ratio) for ratio in re.findall(r"(\S+) times", said["posterior"])]
        assert ratios == pytest.approx([other / mean for other in others], abs=0.051)
        assert ("exact" in panel_of(run, "posterior").title) == ("assumed_noise" not in values)

    compared = ["diffusion", "diffusion_run", "mixture"][: 3 if "posterior" in said else 2]
    check_runs(said["runs"], decibels(images, compared))
    is_exact = "posterior" in said and "assumed_noise" not in values
    assert ("exact" in panel_of(run, "runs").title) == is_exact

    early = run.seek(1)
    example = early.lab.archives(early.state)["example"]
    check_shown(early.view().answers()["pictures"], decibels(example, methods))
    check_runs(early.view().answers()["runs"], decibels(example, compared))


def test_methods_that_give_the_same_picture_are_all_named():
    run = begin(
        "restore", dataset="clothes", priors=["mixture"], components=1, count=1, projections_sweep=[2]
    )
    said = run.seek(run.lab.steps).view().answers()
    assert said["pictures"].startswith("On this picture, LMMSE and Mixture come nearest")
    assert said["sweep"] == "A winner can be named once two held-out pictures have been scored."


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("task", PHOTO_SEVERITY)
def test_every_sentence_of_a_run_on_a_photograph(task, seed):
    rng = stream(27, seed)
    keys = PHOTO_SEVERITY[task], "noise_sd", "blur_noise_sd", "assumed_blur", "assumed_noise", "zoom"
    picture = DataFile("a.png", {"pixels": bundled_arrays("photos")["camera"][40:72, 90:130]})
    values = {key: on_slider(key, rng) for key in keys}
    run = finish("restore", dataset="photos", task=task, picture=picture, **values)
    said = run.view().answers()
    arrays = run.lab.archives(run.state)["example"]
    expected = decibels(arrays, ["naive", "lmmse", "mixture"])
    scores = [float(score) for score in re.findall(r"(\S+) dB", said["divided"])]
    assert scores == pytest.approx(list(expected.values()), abs=0.051)
    assert said["divided"].startswith("Doing nothing") == (arrays["naive"] == arrays["observed"]).all() or (
        values.get("lost") == 0
    )
    ratio = mse(arrays["mixture"], arrays["truth"]) / mse(arrays["lmmse"], arrays["truth"])
    assert float(re.search(r"(\S+) times", said["errors"])[1]) == pytest.approx(ratio, rel=0.05)
