"""Photographs at their own size: the patch prior, each task, the user's files, and bad input."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.stats import multivariate_normal
from support import begin, finish, panel_of

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.files.experiments import MAX_BYTES, experiment_text, parse_experiment
from estlab.engine.files.exports import panel_bytes
from estlab.engine.files.pictures import read_picture
from estlab.engine.files.results import ResultsFolder
from estlab.engine.lab_common.bundled import bundled_arrays
from estlab.engine.labs import LABS, Experiment
from estlab.engine.labs.restore.given_pictures import GRID
from estlab.engine.labs.restore.patch_prior import PATCH, built_in_prior
from estlab.engine.labs.restore.scores import psnr
from estlab.engine.labs.restore.settings import PHOTO_SEVERITY
from estlab.engine.numerics.sampling import stream

PART = bundled_arrays("photos")["astronaut"][30:111, 90:193]
MILD = {"denoise_sd": 0.1, "blur_sd": 1.5, "blur_noise_sd": 0.02, "bits": 2, "lost": 0.4}


def photo(pixels=PART, **values):
    return MILD | {"dataset": "photos", "picture": DataFile("a.png", {"pixels": pixels})} | values


def example(run):
    return run.lab.archives(run.state)["example"]


def test_the_prior_and_the_photographs_add_under_4_mb():
    folder = Path(__file__).parents[2] / "resources/data"
    assert sum((folder / name).stat().st_size for name in ("photos.npz", "patches.npz")) < 4e6


def test_a_patch_is_filtered_by_the_dense_formula_of_a_likely_component():
    prior, size = built_in_prior("mixture", 1), PATCH**2
    patches = np.lib.stride_tricks.sliding_window_view(PART[..., 1], (PATCH, PATCH))[::6, ::6].reshape(
        -1, size
    )
    patches = (patches / 255 + 0.1 * stream(1).normal(size=patches.shape)).astype(np.float32)
    patches -= patches.mean(axis=1, keepdims=True)
    clean = (prior.directions.mT * prior.variances[:, None]) @ prior.directions
    noisy, chosen = clean + 0.01 * np.eye(size), prior.likeliest(patches, 0.1)
    odds = np.log(prior.weights) + np.array([multivariate_normal(cov=c).logpdf(patches) for c in noisy]).T
    assert (odds.argmax(axis=1) == chosen).mean() > 0.95
    expected = clean[chosen] @ np.linalg.solve(noisy[chosen], patches[..., None])
    assert prior.filtered(patches, 0.1)[0] == pytest.approx(expected[..., 0], abs=2e-3)


@pytest.mark.parametrize(("stride", "shift"), [(2, 0), (3, 1), (3, 5)])
def test_without_noise_the_patches_add_up_to_the_picture(stride, shift):
    picture = stream(2).random((9, 14, 3), np.float32)
    assert built_in_prior("mixture", 3).denoised(picture, 1e-5, stride, shift) == pytest.approx(
        picture, abs=1e-3
    )


@pytest.mark.parametrize("task", PHOTO_SEVERITY)
def test_the_mixture_beats_one_gaussian_which_beats_doing_nothing(task):
    run = finish("restore", **photo(task=task))
    found, arrays = {name: value for name, value, *_ in run.lab.summary(run.state).rows}, example(run)
    assert arrays["truth"] == pytest.approx(PART / 255, abs=1e-6)
    for name, value in found.items():
        assert value == pytest.approx(-10 * np.log10(np.mean((arrays[name] - PART / 255) ** 2)), abs=1e-3)
    assert found["naive"] + 0.5 < found["lmmse"] < found["mixture"] - 0.1


def test_a_picture_that_is_degraded_already_is_restored_without_a_score(tmp_path):
    blurred = gaussian_filter(PART / 255, (1.5, 1.5, 0)) + 0.02 * stream(3).normal(size=PART.shape)
    Image.fromarray((255 * blurred.clip(0, 1)).round().astype(np.uint8)).save(tmp_path / "a.png")
    run = finish("restore", **photo(picture=read_picture(tmp_path / "a.png"), task="deblur", degraded=True))
    assert "truth" not in example(run)
    assert not any(mark.caption for mark in panel_of(run, "pictures").marks)
    assert float(run.view().note.split("σ = ")[1].rstrip(".")) == pytest.approx(0.02, abs=0.002)
    ResultsFolder(tmp_path / "out", Experiment(LABS["restore"], run.lab.settings)).write(run)
    saved = np.asarray(Image.open(tmp_path / "out/restored.png")) / 255
    assert psnr(saved.ravel(), PART.ravel() / 255) > psnr(blurred.ravel(), PART.ravel() / 255) + 2
    assert panel_bytes(panel_of(run, "divided"), "png").startswith(b"\x89PNG")


def test_a_small_picture_is_enlarged_and_unpainted_pixels_are_kept():
    small = PART[:20, :30, :1].repeat(3, axis=2)
    larger = example(finish("restore", **photo(small, task="superresolve", factor=3, degraded=True)))[
        "mixture"
    ]
    assert larger.reshape(20, 3, 30, 3).mean(axis=(1, 3)) == pytest.approx(small[..., 0] / 255, abs=0.08)
    run = finish(
        "restore", **photo(small, task="inpaint", degraded=True, noise_sd=0, photo_mask=[*range(640)])
    )
    assert example(run)["mixture"][1:] == pytest.approx(small[1:, :, :1] / 255, abs=1e-3)
    assert example(run)["mixture"][0].mean() == pytest.approx(small[0].mean() / 255, abs=0.05)


def test_a_large_photograph_is_shrunk_or_cropped(tmp_path):
    Image.fromarray(pixels := np.tile(PART[:40, :64], (1, 16, 1))).save(tmp_path / "a.png")
    values = photo(picture=read_picture(tmp_path / "a.png"))
    shrunk, cropped = finish("restore", **values), finish("restore", oversize="crop", crop_x=1, **values)
    halved = pixels.reshape(20, 2, 512, 2, 3).mean(axis=(1, 3))
    assert example(shrunk)["truth"] == pytest.approx(halved / 255, abs=1e-5)
    assert example(cropped)["truth"] == pytest.approx(pixels[:, 512:] / 255, abs=1e-6)
    assert "shrunk to 512 x 20" in shrunk.view().note
    assert panel_of(cropped, "picture").marks[0].handle == "crop"


@pytest.mark.parametrize("task", PHOTO_SEVERITY)
def test_the_smallest_picture_gives_finite_results(task):
    run = finish(
        "restore", **photo(PART[:8, :8], task=task, noise_sd=0, blur_noise_sd=0, denoise_sd=0, zoom=16)
    )
    assert all(np.isfinite(mark.pixels).all() for panel in run.view().panels() for mark in panel.marks)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (photo(PART[:7]), "picture has 103 x 7 pixels here, and one patch needs 8 x 8"),
        (photo(task="inpaint", lost=1), "lost hides every pixel"),
        (photo(task="inpaint", photo_mask=[*range(GRID**2)]), "photo_mask hides every pixel"),
        (photo(task="colorize"), "task colorize needs a prior of whole pictures"),
    ],
)
def test_bad_input_is_refused_with_its_cause(values, message):
    with pytest.raises(InputError, match=message):
        begin("restore", **values)


def test_the_largest_mask_fits_in_an_experiment_file():
    entry = LABS["restore"]
    wanted = Experiment(entry, entry.settings.of({"dataset": "photos", "photo_mask": [*range(GRID**2)]}))
    assert len(text := experiment_text(wanted)) < MAX_BYTES
    assert parse_experiment(text, "saved") == wanted
