from pathlib import Path

import numpy as np
import pytest
from picture_files import least_difference
from support import begin, finish, panel_of, records

from estlab.engine.core.charts import Touch
from estlab.engine.files.exports import panel_bytes
from estlab.engine.lab_common.picture_sets import MODELS, picture_set
from estlab.engine.labs import LABS
from estlab.engine.labs.restore.settings import SEVERITY, TASKS
from estlab.engine.lessons.typeset import typeset


def summary(run):
    return {name: numbers for name, *numbers in run.lab.summary(run.state).rows}


def restored(task, **values):
    return finish("restore", task=task, **{f"{SEVERITY[task]}_sweep": [], "count": 20} | values)


def test_the_shipped_data_are_small_and_held_out_pictures_are_new():
    folder = Path(__file__).parents[2] / "resources/data"
    assert sum(file.stat().st_size for file in folder.iterdir()) < 15e6
    for name, count in (("faces", 5000), ("clothes", 10_000)):
        pictures = picture_set(name)
        assert (len(pictures.training), len(pictures.held_out)) == (count, 200)
        assert least_difference(pictures.held_out, pictures.training) >= 0.007


@pytest.mark.parametrize(("model", "least"), [("gan", 0.6), ("vae", 0.25)])
def test_training_soon_covers_more_than_a_gaussian(shared_runs, model, least):
    found = summary(run := shared_runs.finish("images", model=model, iterations=1500))
    assert panel_of(run, "real").answer.startswith(f"{found['generator'][0]:.0%} of real pictures")
    assert panel_of(run, "nearest").answer.startswith("Most of G's samples are not copies")
    assert found["gaussian"][0] < 0.15 < least < found["generator"][0] <= 1
    assert found["real"][0] == pytest.approx(1 - 2**-5, abs=0.025)  # 4 standard errors
    assert found["generator"][1] > found["real"][1]


def test_a_tiny_training_set_is_learned_by_heart():
    found = summary(run := finish("images", training_size=10, iterations=1200))
    assert panel_of(run, "nearest").answer.startswith("Most of G's samples are copies")
    assert found["generator"][1] < found["real"][1] / 3
    assert found["generator"][0] < 0.2


@pytest.mark.parametrize("model", ["vae", "diffusion"])
def test_divergence_halts_with_a_sound_state(model):
    run = finish("images", model=model, rate=1, iterations=200)
    assert "diverged" in run.halted
    assert "lower learning rate" in run.halted
    assert np.isfinite(panel_of(run, "samples").marks[0].pixels).all()


@pytest.mark.parametrize("model", ["gan", "diffusion"])
def test_the_walk_joins_its_ends_and_sliders_move_only_your_own(model):
    run = finish("images", model=model, iterations=30, walk_from=3, walk_to=7, blend=1)
    samples, walk, (own,) = (panel_of(run, key).marks for key in ("ends", "walk", "own"))
    for found, number in ((walk[0], 3), (walk[-1], 7), (own, 7)):
        assert found.pixels == pytest.approx(samples[number - 1].pixels, abs=1e-4)
    moved = run.branch(LABS["images"].build(run.lab.settings.changed({"z2": 3})), 30)
    assert np.abs(panel_of(moved, "own").marks[0].pixels - own.pixels).max() > 0.01
    assert (panel_of(moved, "walk").marks[4].pixels == walk[4].pixels).all()


@pytest.mark.parametrize("task", TASKS)
def test_every_task_reports_the_psnr_of_its_pictures(task):
    run = restored(task)
    found, arrays = summary(run), run.lab.archives(run.state)["images"]
    for name, (psnr, stderr, count) in found.items():
        truth = arrays["truth_2" if name.endswith("_2") else "truth"]
        each = -10 * np.log10(((arrays[name] - truth) ** 2).mean((1, 2, 3)))
        assert (psnr, stderr, count) == pytest.approx((each.mean(), each.std(ddof=1) / 20**0.5, 20), abs=1e-3)
        assert 0 <= arrays[name].min() <= arrays[name].max() <= 1
    assert found["mixture"][0] > found["lmmse"][0] + (-1 if task == "inpaint" else 0.3)
    by_picture = next(mark for mark in panel_of(run, "sweep").marks if mark.name == "LMMSE")
    assert (len(by_picture.y), by_picture.y.mean()) == pytest.approx((20, found["lmmse"][0]))
    assert min(found[name][0] for name in ("lmmse", "gan", "vae")) > found["naive"][0] + 5
    assert all(found[f"{model}_limit"][0] > found[model][0] for model in ("gan", "vae"))
    if task in ("deblur", "colorize", "projections"):
        assert found["vae"][0] > found["lmmse"][0] + 2
    if task in ("inpaint", "dequantize"):
        assert found["lmmse"][0] > found["gan"][0]


def test_the_gan_wins_with_few_projections_and_loses_with_many():
    run = restored("projections", projections_sweep=[2, 300], priors=["gan"])
    psnr = {(row["x"], row["method"]): row["psnr"] for row in records(run, "psnr")}
    assert psnr[2, "gan"] < 22 < psnr[25, "lmmse"] < psnr[25, "gan"] < psnr[300, "gan"] < psnr[300, "lmmse"]


def test_the_lowest_cost_is_the_restoration_that_is_shown():
    run = begin("restore", task="inpaint", priors=["gan"]).seek(121)
    last = [row["cost"] for row in records(run, "search") if row["step"] == 120]
    first = [row["cost"] for row in records(run, "search") if row["step"] == 0]
    assert min(last) < min(first)
    (shown,) = (mark for mark in panel_of(run, "pictures").marks if mark.name == "GAN")
    assert (shown.pixels == panel_of(run, "restarts").marks[np.argmin(last)].pixels).all()
    assert panel_bytes(panel_of(run, "pictures"), "pdf").startswith(b"%PDF")


def test_a_stroke_hides_pixels_and_a_shifted_one_brings_them_back():
    entry = LABS["restore"]
    settings = entry.settings.of({"task": "inpaint", "hole": 0})
    settings = settings.changed(entry.touched(settings, Touch("mask", (0, 0.25), (1, 0.25), False)))
    assert {pixel // 32 for pixel in settings.mask} == {6, 7, 8, 9}
    observed = panel_of(begin("restore", **dict(settings)).seek(1), "pictures").marks[0].pixels
    assert not observed[6:10].any()
    assert observed[:6].any(axis=-1).all()
    assert entry.touched(settings, Touch("mask", (0, 0.25), (1, 0.25), True)) == {"mask": []}


def legend_entries(run):
    view = run.seek(1).view()
    return [*view.legend, *(entry for panel in view.panels() for entry in panel.legend)]


def test_every_method_has_a_formula_that_can_be_typeset():
    runs = [begin("images", model=model) for model in MODELS]
    runs.append(begin("restore", priors=[*MODELS, "mixture"], network=True))
    runs += [
        begin("restore", dataset="clothes", priors=["gan"], task=task) for task in ("inpaint", "dequantize")
    ]
    runs.append(begin("restore", dataset="photos"))
    entries = [entry for run in runs for entry in legend_entries(run)]
    assert {entry.key for entry in entries if not entry.formula} == {"copies", "trained_on", "spare"}
    for formula in {entry.formula for entry in entries if entry.formula}:
        assert "<code>" not in typeset(formula, {}).html  # That is how a faulty equation is shown.
