"""Diffusion on pictures: its denoiser, the images lab that trains it, and restoration with it as a prior."""

from types import SimpleNamespace

import numpy as np
import pytest
from picture_files import folder_of_faces
from support import begin, finish, panel_of

from estlab.engine.core.errors import InputError
from estlab.engine.files.archives import npz_bytes
from estlab.engine.files.pictures import read_folder, read_generator
from estlab.engine.files.resources import presets
from estlab.engine.lab_common.picture_sets import diffusion_of, picture_set
from estlab.engine.labs.restore import degradations, diffusion_rule
from estlab.engine.labs.restore.diffusion_rule import DiffusionRule
from estlab.engine.labs.restore.linear_restoration import GaussianRule
from estlab.engine.labs.restore.settings import SEVERITY, TASKS
from estlab.engine.numerics.neighbours import nearest
from estlab.engine.numerics.picture_diffusion import PictureDenoiser, Shape
from estlab.engine.numerics.picture_space import as_rows

VARIANCES = np.append(np.geomspace(9, 0.01, 120), np.zeros(8))


def summary(run):
    return {name: first for name, first, *_ in run.lab.summary(run.state).rows}


def restored(task="projections", **values):
    return finish("restore", task=task, **{f"{SEVERITY[task]}_sweep": [], "priors": ["diffusion"]} | values)


def saved(run, folder, **changes):
    arrays = run.lab.archives(run.state)["generator"] | changes
    (folder / "g.npz").write_bytes(npz_bytes({name: a for name, a in arrays.items() if a is not None}))
    return read_generator(folder / "g.npz")


def test_the_untrained_denoiser_is_the_linear_rule():
    rng = np.random.default_rng(0)
    denoiser = PictureDenoiser(VARIANCES, Shape(2, 8))
    x = rng.standard_normal((128, 5))
    expected = (VARIANCES / (VARIANCES + 0.4**2))[:, None] * x
    assert denoiser(denoiser.first_weights(rng), x, 0.4) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("moved", [np.s_[:-128], np.s_[-128:]], ids=["network", "doubts"])
def test_the_loss_is_that_of_the_legend_and_has_its_gradient(moved):
    rng = np.random.default_rng(1)
    denoiser = PictureDenoiser(VARIANCES, Shape(2, 8))
    weights = rng.normal(0, 0.1, denoiser.size)
    batch = denoiser.batch(rng.standard_normal((50, 128)) * VARIANCES**0.5, 20, rng)

    def plain_loss(weights):
        error = denoiser(weights, batch.clean + batch.sigma * batch.noise, batch.sigma) - batch.clean
        return (error**2 * (1 / batch.sigma**2 + 1 / VARIANCES.mean())).mean()

    loss, gradient = denoiser.loss_and_gradient(weights, batch)
    direction = np.zeros(denoiser.size)
    direction[moved] = 1e-7 * rng.standard_normal(denoiser.size)[moved]
    slope = (plain_loss(weights + direction) - plain_loss(weights - direction)) / 2
    assert loss == pytest.approx(plain_loss(weights), rel=1e-5)
    assert gradient @ direction == pytest.approx(slope, rel=1e-4)


def test_the_noise_that_is_shown_leaves_the_codes_as_they_are():
    model = diffusion_of("", "clothes")
    codes = np.random.default_rng(2).standard_normal((128, 3))
    rows = model.noisy_rows(codes, 2.0)
    found, *_ = np.linalg.lstsq(model.patterns.T, (rows - model.mean).T)
    assert found == pytest.approx(codes, abs=0.01)
    assert (rows - model.rows(codes)).std() > 0.3


@pytest.fixture(scope="module")
def trained():
    return finish("images", model="diffusion", iterations=1100)


def test_training_soon_covers_more_than_a_gaussian_and_does_not_copy(trained):
    found = summary(trained)
    assert found["gaussian"] < 0.15 < 0.3 < found["generator"]
    assert panel_of(trained, "real").answer.startswith(f"{found['generator']:.0%} of real pictures")
    assert panel_of(trained, "nearest").answer.startswith("Most of G's samples are not copies")


def test_a_sentence_names_the_iteration_of_an_older_measure(trained):
    assert "Measured at" not in panel_of(trained, "real").answer
    then, later = (trained.seek(index).view().answers() for index in (1000, 1010))
    for panel in ("real", "nearest", "coverage"):
        assert later[panel] == f"{then[panel]} (Measured at iteration 1,000.)"


def test_the_strip_ends_in_the_first_samples(trained):
    guesses = {picture.slot: picture.pixels for picture in panel_of(trained, "guesses").marks}
    first, second, *_ = panel_of(trained, "samples").marks
    assert guesses[8] == pytest.approx(first.pixels, abs=1e-4)
    assert guesses[17] == pytest.approx(second.pixels, abs=1e-4)


def test_its_file_makes_the_same_samples_and_restores(trained, tmp_path):
    file = saved(trained, tmp_path)
    latent = trained.lab.trainer.judge.latent[:, :20]
    shown = np.array([picture.pixels.ravel() for picture in panel_of(trained, "samples").marks])
    assert diffusion_of(file, "faces")(latent).clip(0, 1) == pytest.approx(shown, abs=1e-4)
    assert trained.lab.sample(trained.state, 7, seed=0).shape == (7, 3072)

    run = restored(diffusion_file=file, count=10)
    assert "The diffusion model is your g.npz." in run.view().note
    assert summary(run)["lmmse"] < summary(run)["diffusion"] < summary(restored(count=10))["diffusion"]
    with pytest.raises(InputError, match=r"holds a diffusion model\. Give it as diffusion_file"):
        begin("restore", gan_file=file)


@pytest.mark.parametrize("variances", [None, np.zeros(128, "f4"), -np.ones(128, "f4"), np.ones(9, "f4")])
def test_a_file_without_sound_variances_is_refused(trained, tmp_path, variances):
    with pytest.raises(InputError, match="do not make a generator"):
        saved(trained, tmp_path, variances=variances)


def test_a_model_of_a_few_grey_pictures_serves_them_and_other_sets(tmp_path):
    folder = read_folder(folder_of_faces(tmp_path / "set", range(30), mode="L"))
    assert "No diffusion model knows these pictures" in restored(dataset=folder).view().note
    file = saved(finish("images", dataset=folder, model="diffusion", iterations=20), tmp_path)
    for dataset, task in ((folder, "deblur"), (folder, "separate"), ("faces", "projections")):
        run = restored(task, dataset=dataset, diffusion_file=file, count=2)
        assert all(np.isfinite(picture.pixels).all() for picture in panel_of(run, "levels").marks)
        assert summary(run)["diffusion"] > 10


def test_the_second_step_is_the_posterior_mean_in_pixels(monkeypatch):
    """A denoiser with a fixed guess makes the last step a Gaussian problem, solved here by plain algebra."""
    monkeypatch.setattr(diffusion_rule, "STEPS", 2)
    rng = np.random.default_rng(3)
    space = picture_set("clothes").space
    shipped = diffusion_of("", "clothes")
    guess = rng.standard_normal((128, 1))
    prior = SimpleNamespace(**vars(shipped), denoise=lambda x, sigma: guess + 0 * x)
    degrade = degradations.Shrink((8, 8), 1)
    rule = GaussianRule([space], degrade, 0.05)
    y = degrade(as_rows(picture_set("clothes").held_out[:1]))
    diffusion = DiffusionRule(rule, [prior], [space])
    (found,) = diffusion.pictures(rule(y), diffusion.ends(rule(y), rng)[:, 0])

    mean = space.mean + guess[:, 0] @ space.patterns
    finer = np.sqrt(space.variances[128:, None]) * space.basis[128:]
    root = np.vstack([shipped.denoiser.lowest_level / 2**0.5 * space.patterns, finer]).astype(float)
    covariance = root.T @ root + space.rest * np.eye(1024)
    f = degrade(np.eye(1024)).T
    expected = mean + covariance @ f.T @ np.linalg.solve(
        f @ covariance @ f.T + 0.05**2 * np.eye(64), y[0] - f @ mean
    )
    assert found == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("task", [task for task in TASKS if task != "inpaint"])
def test_the_built_in_model_beats_the_linear_rule_on_faces(task):
    found = summary(restored(task, count=10))
    assert found["diffusion"] > found["lmmse"] + 2


def test_the_picture_on_screen_is_the_mean_of_its_runs_and_is_scored_as_it_is_shown():
    run = restored(image=3, count=4)
    archives = run.lab.archives(run.state)
    for method in ("diffusion", "diffusion_run"):
        assert archives["example"][method] == pytest.approx(archives["images"][method][2], abs=2e-3)
    example = run.lab._example
    assert example.diffusion_runs.ends.mean(axis=0) == pytest.approx(
        example.direct_estimates["diffusion"][0], abs=1e-4
    )


def test_choosing_it_leaves_the_other_methods_as_they_were():
    values = {"count": 3, "search_steps": 3}
    without = summary(restored(priors=["vae", "mixture"], **values))
    assert summary(restored(priors=["vae", "diffusion", "mixture"], **values)).items() > without.items()


def test_the_cat_comes_back_as_a_face():
    lab = presets()["restore-no-face"].experiment().build()
    state = lab.step(lab.start(), lab.draw(0))
    shown = lab.archives(state)["example"]
    faces = picture_set("faces")
    training = as_rows(faces.training)
    typical = np.median(nearest(as_rows(faces.held_out), training).distances)
    truth, run = nearest(
        np.array([shown["truth"].ravel(), shown["diffusion_run"].ravel()]), training
    ).distances
    assert truth > 4 * typical
    assert run < truth / 3
    view = lab.view(state)
    assert "outside this prior" in view.note
    side_by_side = next(panel for panel in view.panels() if panel.key == "pictures")
    assert side_by_side.answer.endswith("Naive is the observed picture itself.")
    observed = next(picture for picture in side_by_side.marks if picture.name == "Observed")
    assert shown["naive"] == pytest.approx(observed.pixels.clip(0, 1))
