"""Every claim in the images lab's sentences, at random settings, against distances between its pictures."""

import re

import numpy as np
import pytest
from plain_gan import plain_network
from scipy.spatial.distance import cdist
from support import finish, panel_of


def numbers(text):
    return [float(number) for number in re.findall(r"\d+(?:\.\d+)?", text.replace(",", ""))]


def covered_percent(real, samples):
    reach = np.sort(cdist(real, real), axis=1)[:, 5]
    return 100 * np.mean(cdist(real, samples).min(axis=1) < reach)


def random_settings(seed):
    rng = np.random.default_rng(seed)
    return {
        "seed": seed,
        "dataset": ["faces", "clothes"][seed // 2 % 2],
        "model": ["gan", "vae", "diffusion"][seed % 3],
        "training_size": round(np.exp(rng.uniform(np.log(2), np.log(20_000)))),
        "rate": 10 ** rng.uniform(-5, -2),
        "decay_after": int(rng.integers(60)),
        "r1": rng.uniform(0, 10),
        "decoder_sd": 10 ** rng.uniform(-1.3, 0.3),
        "batch": round(2 ** rng.uniform(0, 9)),
        "latent_size": int(rng.integers(1, 65)),
        "walk_from": int(rng.integers(1, 3)),
        "iterations": int(rng.integers(1, 60)),
    }


@pytest.mark.parametrize("seed", range(6))
def test_the_sentences_say_what_plain_distances_show(seed):
    run = finish("images", **random_settings(seed))
    answers, settings, pictures = run.view().answers(), run.lab.settings, run.lab.trainer.pictures
    units = pictures.space.units
    weights, latent = run.state.average.astype(float), run.lab.trainer.judge.latent
    if settings.model == "diffusion":
        generated = run.lab.trainer.model(run.state.average)(latent)
        samples = (generated - pictures.space.mean) @ pictures.space.basis[:128].T
    else:
        samples = (
            plain_network([settings.latent_size, 256, 256, 128], "leaky_relu", weights, latent).T * units
        )
    training = pictures.codes * units
    real = training[-1000:]

    covered = covered_percent(real, samples)
    assert numbers(answers["real"]) == pytest.approx(
        [covered, covered_percent(real, training[:1000])], abs=0.6
    )
    ours, gaussian = numbers(answers["coverage"])
    assert ours == numbers(answers["real"])[0]
    fitted = np.random.default_rng(0).normal(training.mean(axis=0), training.std(axis=0), (1000, 128))
    share = max(gaussian / 100, 0.005)
    # One sample covers about five pictures at once, which multiplies the binomial variance of each draw.
    error = 100 * np.sqrt(2 * 5 * share * (1 - share) / 1000)
    assert gaussian == pytest.approx(covered_percent(real, fitted), abs=4 * error)

    seen = training[: settings.training_size]
    to_training = cdist(samples[:100], seen).min(axis=1)
    new = np.median(cdist(pictures.space.codes(pictures.held_out)[:100] * units, seen).min(axis=1))
    assert numbers(answers["nearest"]) == pytest.approx([np.median(to_training), new], rel=0.05)
    says_copies = answers["nearest"].startswith("Most of G's samples are copies")
    assert says_copies == (np.mean(to_training < new / 2) > 0.5)

    walk = [picture.pixels for picture in panel_of(run, "walk").marks]
    assert ("changes smoothly" in answers["walk"]) != np.allclose(walk[0], walk[-1], atol=1e-6)
