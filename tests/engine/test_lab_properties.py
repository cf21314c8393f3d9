"""Whole runs of four labs on generated settings, against the plain formulas.

The Bayes and classical labs have a file of their own.
"""

import numpy as np
import pytest
from plain_gan import PLAIN_ACTIVATIONS, PLAIN_TERMS, plain_network, plain_training
from plain_linear import SHAPES, brute_force
from scipy.ndimage import gaussian_filter1d
from support import NO_SWEEPS, averages, finish, records

from estlab.engine.core.settings import Edit
from estlab.engine.files.tables import read_table
from estlab.engine.lab_common.picture_sets import picture_set
from estlab.engine.labs.measured.fitting import TableStudy
from estlab.engine.labs.restore.problem import problem_at


def one_of(rng, options):
    return list(options)[rng.integers(len(options))]


@pytest.mark.parametrize("seed", range(9))
def test_linear_errors_match_raw_samples(seed):
    rng = np.random.default_rng(seed)
    n_x, n_y = rng.integers(1, 6, 2).tolist()
    settings = {
        "n_x": n_x,
        "n_y": n_y,
        "n_t": max(n_x, n_y) + int(rng.integers(9, 30)),  # Nearer the peak, a standard error says little.
        "snr_db": rng.uniform(-10, 25),
        "signal_variance": 10 ** rng.uniform(-1, 1),
        "correlation_length": rng.uniform(0.1, 6),
        "signal_mean": rng.uniform(-1, 1),
        "noise_mean": rng.uniform(-50, 50),
        "mismatch": rng.random(),
        "mean_mismatch": rng.uniform(-2, 2),
        "noise_mismatch_db": rng.uniform(-10, 10),
        "noise_correlation": rng.uniform(0, 0.95),
        "nonlinearity": list(SHAPES)[seed % len(SHAPES)],
        "strength": rng.random(),
        "matrix": one_of(rng, ["random", "fixed", "identity", "blur"]),
    }
    expected = brute_force(settings, trials=800)
    found = averages(finish(**settings | NO_SWEEPS, trials=800, seed=seed, estimators=list(expected)))
    for name, errors in expected.items():
        mean, stderr = found[name]
        assert abs(mean - errors.mean()) < 4 * np.hypot(errors.std() / len(errors) ** 0.5, stderr), name


def plain_rules(x, y, mismatch):
    """Give each rule's intercepts and weights in the units of the file, as one matrix."""
    u, v = (x - x.mean(0)) / x.std(0), (y - y.mean(0)) / y.std(0)
    h = np.linalg.lstsq(v, u)[0].T
    noise = np.mean((u - v @ h.T) ** 2) * np.eye(len(h))
    gains = {"discriminative": np.linalg.lstsq(u, v, 1e-9)[0]}
    for name, share in (("generative", 0), ("generative_mismatched", mismatch)):
        prior = (1 - share) * v.T @ v / len(v) + share * np.eye(v.shape[1])
        gains[name] = np.linalg.solve(h @ prior @ h.T + noise, h @ prior)
    weights = {name: gain * y.std(0) / x.std(0)[:, None] for name, gain in gains.items()}
    return {name: np.vstack([y.mean(0) - x.mean(0) @ w, w]) for name, w in weights.items()}


@pytest.mark.parametrize("seed", range(16))
def test_measured_rules_and_errors_match_plain_fits(seed, tmp_path):
    rng = np.random.default_rng(seed)
    n_x, n_y, count = rng.integers([1, 1, 40], [9, 4, 200]).tolist()
    y = rng.standard_t(6, (count, n_y))
    x = np.tanh(y) @ rng.normal(size=(n_y, n_x)) + 10 ** rng.uniform(-1, 0.5) * rng.normal(size=(count, n_x))
    rows = (np.c_[x, y] + rng.uniform(-50, 50, n_x + n_y)) * 10 ** rng.uniform(-6, 6, n_x + n_y)
    (x, y), names = np.hsplit(rows, [n_x]), list("abcdefghijk"[: n_x + n_y])
    np.savetxt(tmp_path / "a.csv", rows, "%.17g", ",", header=",".join(names), comments="")
    mismatch, sizes = rng.random(), rng.integers(n_y + 3, 30, 2).tolist()
    whole = plain_rules(x, y, mismatch)
    settings = {"file": read_table(tmp_path / "a.csv"), "observations": names[:n_x], "targets": names[n_x:]}
    settings |= {"split": one_of(rng, ["auto", "random", "ordered"]), "mismatch": mismatch, "seed": seed}
    run = finish("measured", **settings, estimators=list(whole), n_t=sizes[0], n_t_sweep=sizes, trials=5)

    for name, rule in whole.items():
        found = [row["value"] for row in records(run, "coefficients") if row["estimator"] == name]
        assert found == pytest.approx(rule.T.ravel(), rel=1e-6, abs=0)
    splits = [TableStudy(run.lab.settings).rows.split(trial) for trial in range(5)]
    assert not any(set(training) & set(held_out) for training, held_out in splits)
    assert {row["x"] for row in records(run, "mse")} == set(sizes)
    for row in records(run, "mse"):
        errors = []
        for training, held_out in splits:
            rule = plain_rules(x[training[: row["x"]]], y[training[: row["x"]]], mismatch)[row["estimator"]]
            errors.append(np.mean(((rule[0] + x[held_out] @ rule[1:] - y[held_out]) / y.std(0)) ** 2))
        if row["mse"] is not None:  # At the peak there is no mean to give.
            assert row["mse"] == pytest.approx(np.mean(errors), rel=1e-6)
        else:
            assert abs(row["x"] - n_x) < 5


@pytest.mark.parametrize("seed", range(15))
def test_gan_training_matches_autograd(seed):
    rng = np.random.default_rng(seed)
    whole = {"d_steps": (1, 4), "g_steps": (1, 3), "batch": (4, 20), "decay_after": (0, 4)}
    whole |= {
        "latent_size": (1, 4),
        "g_depth": (0, 3),
        "d_depth": (0, 3),
        "g_width": (2, 7),
        "d_width": (2, 7),
    }
    real = {"r1": 1, "lipschitz": 3, "d_rate": 0.03, "g_rate": 0.03, "average": 0.4, "beta1": 0.9}
    named = {
        "g_activation": PLAIN_ACTIVATIONS,
        "d_activation": PLAIN_ACTIVATIONS,
        "optimiser": ["adam", "sgd"],
    }
    named |= {"generator_loss": ["minimax", "non_saturating"], "data": ["gaussian", "moons", "ring8"]}
    settings = {key: int(rng.integers(*span)) for key, span in whole.items()}
    settings |= {key: rng.uniform(0, most) for key, most in real.items()}
    settings |= {key: one_of(rng, options) for key, options in named.items()}
    edit = Edit(int(rng.integers(1, 5)), (("g_rate", rng.uniform(0, 0.03)),))
    run = finish("gan", **settings, loss=list(PLAIN_TERMS)[seed % 5], edits=[edit], iterations=5, seed=seed)

    generate, last_loss = plain_training(run.lab, 5)
    s, latent = run.lab.settings, rng.normal(size=(settings["latent_size"], 50))
    sizes = [s.latent_size, *[s.g_width] * s.g_depth, len(generate(latent))]
    found, first = (
        plain_network(sizes, s.g_activation, w, latent) for w in (run.state.average, run.lab.start().average)
    )
    assert np.abs(found - generate(latent)).max() < 1e-6 + 1e-2 * np.abs(found - first).max()
    if s.loss != "wasserstein":  # That loss leaves D's offset free, and Adam lets rounding move it.
        assert run.state.log.array()[-1, 1] == pytest.approx(last_loss, abs=1e-4)


def a_degradation(task, rng):
    """Give the settings, and the matrix that takes a grey picture to the one that is observed."""
    noise = 10 ** rng.uniform(-2, -0.5)
    if task == "deblur":
        along = gaussian_filter1d(np.eye(32), sd := rng.uniform(0.4, 5), axis=0, radius=64)
        return {"blur_sd": sd, "blur_noise_sd": noise}, np.kron(along, along), noise
    if task == "inpaint":
        hole, painted, seen = int(rng.integers(1, 25)), rng.choice(1024, 30).tolist(), np.ones((32, 32))
        seen[(first := (32 - hole) // 2) : first + hole, first : first + hole] = seen.flat[painted] = 0
        return {"hole": hole, "mask": painted, "noise_sd": noise}, np.eye(1024)[seen.ravel() > 0], noise
    if task == "superresolve":
        side = int(rng.integers(2, 20))
        along = np.arange(32) * side // 32 == np.arange(side)[:, None]
        along = along / along.sum(axis=1, keepdims=True)
        return {"low_side": side, "noise_sd": noise}, np.kron(along, along), noise
    return {"denoise_sd": noise}, np.eye(1024), noise


@pytest.mark.parametrize(("seed", "task"), list(enumerate(["deblur", "inpaint", "superresolve", "denoise"])))
def test_restored_pictures_and_their_scores_match_the_dense_formula(seed, task):
    rng, pictures = np.random.default_rng(seed), picture_set("clothes")
    (settings, f, noise), told = a_degradation(task, rng), 10 ** rng.uniform(-0.3, 0.3)
    settings |= {f"{key}_sweep": [] for key in ("blur_sd", "hole", "low_side", "denoise_sd")}
    settings |= {"task": task, "dataset": "clothes", "priors": [], "assumed_noise": told, "count": 12}
    run = finish("restore", **settings, seed=seed)
    found = {name: each.reshape(12, -1) for name, each in run.lab.archives(run.state)["images"].items()}
    assert found["truth"] == pytest.approx(pictures.held_out[:12].reshape(12, -1) / 255, abs=1e-6)

    problem = problem_at(run.lab.settings)
    observed = problem.degrade.naive(problem.observe(found["truth"], range(12)), None)  # y, as a picture
    y = observed if task == "deblur" else observed @ f.T
    errors = y - found["truth"] @ f.T
    assert errors.std() / noise == pytest.approx(1, abs=4 / (2 * errors.size) ** 0.5)
    space = pictures.space
    cross = f @ ((space.basis.T * space.variances) @ space.basis + space.rest * np.eye(1024))
    weights = np.linalg.solve(cross @ f.T + (told * noise) ** 2 * np.eye(len(f)), (y - f @ space.mean).T)
    expected = (space.mean + weights.T @ cross).clip(0, 1)
    assert np.abs(found["lmmse"] - expected).max() < 1e-3
    scores = -10 * np.log10(np.mean((expected - found["truth"]) ** 2, axis=1))
    (row,) = (row for row in records(run, "psnr") if row["method"] == "lmmse")
    assert (row["psnr"], row["stderr"]) == pytest.approx(
        (scores.mean(), scores.std(ddof=1) / 12**0.5), abs=1e-2
    )
