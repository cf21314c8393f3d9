"""The mixture against dense algebra, and the network against the rules that it should and should not beat."""

import numpy as np
import pytest
from picture_files import folder_of_faces
from PIL import Image
from scipy.stats import multivariate_normal
from support import begin, finish, panel_of, records

from estlab.engine.core.errors import InputError
from estlab.engine.files.pictures import read_folder, read_picture
from estlab.engine.lab_common.bundled import bundled_arrays
from estlab.engine.lab_common.picture_sets import picture_set
from estlab.engine.labs.restore import degradations as d
from estlab.engine.labs.restore.learners import default_groups
from estlab.engine.labs.restore.linear_restoration import GaussianRule
from estlab.engine.labs.restore.mixture import PictureMixture, groups_of
from estlab.engine.labs.restore.mixture_rule import MixtureRule
from estlab.engine.labs.restore.quantized_rule import QuantizedRule
from estlab.engine.numerics.picture_space import Space, as_rows
from estlab.engine.numerics.sampling import stream

PIXELS, CODES, LEADING = 12, 7, 4
NO_SEARCH = {"priors": ["mixture"], "projections_sweep": [], "blur_sd_sweep": [], "count": 20}


def small_problem(noise_sd):
    """Give the rules, an observation, and each component's chance, mean and covariance by dense formulas."""
    rng = stream(3)
    basis = np.linalg.qr(rng.normal(size=(PIXELS, CODES)))[0].T
    space = Space(rng.normal(size=PIXELS), basis, np.linspace(2, 0.2, CODES), 0.03)
    means, roots = 0.8 * rng.normal(size=(3, LEADING)), rng.normal(size=(3, 2, LEADING))
    roots *= np.array([1, 0.1, 0.5])[:, None, None]
    mixture = PictureMixture(np.array([0.6, 0.1, 0.3]), means, roots, rng.uniform(0.05, 0.4, LEADING))
    mask = d.Mask(np.arange(PIXELS) % 4 > 0, 1)
    f, root = mask(np.eye(PIXELS)).T, np.sqrt(space.variances)[:, None] * basis
    y, parts = f @ (space.mean + means.mean(axis=0) @ root[:LEADING]), []
    for weight, mean, w in zip(mixture.weights, means, roots, strict=True):
        of_codes = np.eye(CODES)
        of_codes[:LEADING, :LEADING] = w.T @ w + np.diag(mixture.shared)
        m, c = space.mean + mean @ root[:LEADING], root.T @ of_codes @ root + space.rest * np.eye(PIXELS)
        of_y = f @ c @ f.T + noise_sd**2 * np.eye(len(f))
        gain = c @ f.T @ np.linalg.inv(of_y)
        parts.append(
            (weight * multivariate_normal(f @ m, of_y).pdf(y), m + gain @ (y - f @ m), c - gain @ f @ c)
        )
    chances, centres, covariances = map(np.array, zip(*parts, strict=True))
    linear = GaussianRule([space], mask, noise_sd)
    return linear, MixtureRule(linear, mixture), y[None], chances / chances.sum(), centres, covariances


@pytest.mark.parametrize("noise_sd", [0, 0.1, 1, 30])
def test_the_posterior_is_the_dense_one(noise_sd):
    linear, rule, y, chances, centres, covariances = small_problem(noise_sd)
    posterior, mean = rule.posterior(linear(y)), chances @ centres
    assert np.sort(chances)[1] > 0.05
    assert posterior.chances[0] == pytest.approx(chances, abs=1e-8)
    assert rule.mean(posterior)[0] == pytest.approx(mean, abs=1e-8)
    assert rule.likeliest(posterior)[0] == pytest.approx(centres[chances.argmax()], abs=1e-8)

    count, rng = 40_000, stream(4)
    apart = rule.drawn(posterior, linear.drawn_errors(count, rng), rng) - mean
    covariance = np.tensordot(chances, covariances, 1) + (chances * (centres - mean).T) @ (centres - mean)
    for values, expected in ((apart, 0), (apart[:, :, None] * apart[:, None], covariance)):
        assert (np.abs(values.mean(axis=0) - expected) < 4.5 * values.std(axis=0) / count**0.5 + 1e-8).all()


def test_fitting_finds_groups_and_their_shapes():
    rng, sizes = stream(5), (3000, 1000)
    groups = [
        rng.normal(size=(sizes[0], 3)) * (1, 0.1, 0.1) + (0, 3, 0),
        rng.normal(size=(sizes[1], 3)) * 0.5,
    ]
    points = np.concatenate(groups)
    found = PictureMixture.fitted(points, np.ones(3), groups_of(points, np.ones(3), 2, rng), 2)
    for k, group in zip(np.argsort(-found.weights), groups, strict=True):
        assert found.weights[k] == pytest.approx(len(group) / sum(sizes), abs=0.002)
        assert found.means[k] == pytest.approx(group.mean(axis=0), abs=0.01)
        covariance = found.roots[k].T @ found.roots[k] + np.diag(found.shared)
        assert covariance == pytest.approx(np.cov(group.T), abs=0.01)


@pytest.mark.parametrize("dataset", ["faces", "clothes"])
def test_the_groups_that_ship_are_those_of_the_fit(dataset):
    # Another processor's rounding may move a few pictures.
    assert (bundled_arrays("groups")[dataset] == default_groups(dataset)).mean() > 0.98


@pytest.mark.parametrize(("dataset", "bits"), [("faces", 1), ("faces", 4), ("clothes", 2), ("clothes", 3)])
def test_the_leverages_that_ship_are_those_of_the_fit(dataset, bits):
    pictures = picture_set(dataset)
    rule = QuantizedRule(pictures.training, pictures.space, d.Quantizer(bits))
    assert bundled_arrays("leverages")[f"{dataset}-{bits}"] == pytest.approx(rule.leverages(), abs=1e-3)


def test_leverages_are_the_diagonal_of_the_ridges_hat_matrix():
    pictures, quantize = picture_set("clothes"), d.Quantizer(2)
    rule = QuantizedRule(pictures.training[:240], pictures.space, quantize)
    inputs = quantize(as_rows(pictures.training[40:240])).astype(float)
    left, lengths, _ = np.linalg.svd(inputs - inputs.mean(axis=0), full_matrices=False)
    penalty = 5000 * 0.012 / 4**2
    assert rule.leverages() == pytest.approx(
        left**2 @ (lengths**2 / (lengths**2 + penalty)) + 1 / 200, abs=1e-4
    )


@pytest.mark.parametrize("task", ["projections", "dequantize"])
def test_one_component_is_the_lmmse_rule(task):
    run = begin("restore", dataset="clothes", task=task, components=1, **NO_SEARCH).seek(1)
    example = run.lab.archives(run.state)["example"]
    assert example["mixture"] == pytest.approx(example["lmmse"], abs=1e-4)


def test_left_out_estimates_are_as_wrong_as_those_of_new_pictures():
    pictures, quantize = picture_set("clothes"), d.Quantizer(1)
    rule, truth = (
        QuantizedRule(pictures.training[:1500], pictures.space, quantize),
        as_rows(pictures.held_out),
    )
    basis = pictures.space.basis[: len(rule.root)]
    new = (((rule(quantize(truth)).pictures - truth) @ basis.T) ** 2).sum(axis=1)
    left_out = ((np.subtract(*rule.left_out) @ rule.root) ** 2).sum(axis=1)
    assert abs(left_out.mean() - new.mean()) < 4 * new.std() / len(new) ** 0.5


def means(run):
    return {name: psnr for name, psnr, *_ in run.lab.summary(run.state).rows}


def test_the_mean_has_the_least_squared_error_and_a_draw_about_twice_that():
    run = finish("restore", **NO_SEARCH | {"projections": 4, "count": 200})
    images = run.lab.archives(run.state)["images"]
    names = "mixture", "mixture_map", "mixture_draw"
    mean, peak, draw = (((images[name] - images["truth"]) ** 2).mean(axis=(1, 2, 3)) for name in names)
    shown = [row.values[0] for row in panel_of(run, "choices").marks[0].rows]
    assert shown == pytest.approx([1000 * errors.mean() for errors in (mean, peak, draw)], rel=1e-4)
    assert mean.mean() < peak.mean()
    assert abs(np.mean(draw - 2 * mean)) < 4 * np.std(draw - 2 * mean) / 200**0.5


def test_pairs_beat_a_wrong_model_only_if_they_are_true():
    values = NO_SEARCH | {"task": "deblur", "network": True, "network_steps": 150, "assumed_blur": 1.3}
    run = finish("restore", assumed_blur_sweep=[1], training_sweep=[100, 20_000], **values)
    found, simulated = means(run), means(finish("restore", pairs="assumed", **values))
    assert found["network"] > max(found["lmmse"], found["mixture"], simulated["network"]) + 4
    swept = {(row["sweep"], row["x"], row["method"]): row["psnr"] for row in records(run, "psnr")}
    assert swept["assumed_blur", 1, "mixture"] > swept["assumed_blur", 1.3, "mixture"] + 4
    assert swept["training", 100, "network"] + 1 < swept["training", 5000, "network"] == found["network"]
    assert "Network wins" in panel_of(run, "training").answer
    first, *_, last = records(run, "network")
    assert last["step"] == 150
    assert last["spare_loss"] < first["spare_loss"]
    # Training that starts again gives the same bits as training that goes on.
    assert (run.seek(0).seek(3).state.network == begin("restore", **values).seek(3).state.network).all()
    example, images = (run.lab.archives(run.state)[name]["network"] for name in ("example", "images"))
    assert example == pytest.approx(images[0], abs=1e-4)


@pytest.mark.parametrize("task", ["denoise", "dequantize", "separate"])
def test_a_small_folder_gets_every_learner_or_a_clear_limit(tmp_path, task):
    values = NO_SEARCH | {"dataset": read_folder(folder_of_faces(tmp_path / "set")), "task": task}
    values |= {"denoise_sd_sweep": [], "bits_sweep": [], "noise_sd_sweep": []}
    found = means(finish("restore", network=True, network_steps=30, components=7, **values))
    assert min(found["mixture"], found["network"]) > found["lmmse"] - 2
    with pytest.raises(InputError, match="components is 8, and 36 training pictures support at most 7"):
        begin("restore", components=8, **values)


def test_a_picture_is_measured_against_the_prior(tmp_path):
    pictures = {"face": picture_set("faces").held_out[7], "portrait": bundled_arrays("photos")["astronaut"]}
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(tmp_path / f"{name}.jpg", quality=95, subsampling=0)
        run = begin("restore", picture=read_picture(tmp_path / f"{name}.jpg"), **NO_SEARCH).seek(1)
        assert ("outside this prior" in run.view().note) == (name == "portrait")


@pytest.mark.parametrize("bits", range(1, 9))
def test_a_bytes_cell_is_the_one_that_the_quantizer_gives(bits):
    quantize = d.Quantizer(bits)
    every_byte = np.arange(256, dtype=np.uint8)[None]
    middles = (quantize.cell_numbers(every_byte) + 0.5) / 2**bits
    assert middles.tolist() == quantize(as_rows(every_byte)).tolist()


def test_pictures_that_all_quantize_alike_are_restored_as_their_mean():
    pictures, quantize = picture_set("clothes"), d.Quantizer(1)
    dark = pictures.training[:200] // 4
    rule = QuantizedRule(dark, pictures.space, quantize)
    estimate = rule(quantize(as_rows(dark[:1]))).pictures
    assert estimate[0] == pytest.approx(as_rows(dark[40:]).mean(axis=0), abs=0.01)
    assert np.isfinite(rule.error(slice(0, 5))).all()
