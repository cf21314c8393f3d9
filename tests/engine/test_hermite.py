import numpy as np
import pytest

from estlab.engine.labs.linear.hermite import expand
from estlab.engine.numerics.formula import compile_formula
from estlab.engine.numerics.shapes import NAMED_SHAPES, quantizer

# Pairs of these directions are correlated anywhere from −1 to 1, and very nearly 1.
ANGLES = np.array([0, 0, 0.01, 0.05, 0.2, 0.8, np.pi / 2, 2.5, np.pi - 0.03, np.pi])
ROOT = np.c_[np.cos(ANGLES), np.sin(ANGLES)]


def moments(shape, mean, root):
    found = expand(shape, mean[None], root[None])
    line = found.slope[0, :, None] * root
    return found.mean[0], line @ line.T + found.remainder_root[0] @ found.remainder_root[0].T


def test_sign_follows_the_arcsine_law():
    _, covariance = moments(np.sign, np.zeros(len(ROOT)), ROOT)
    np.testing.assert_allclose(covariance, 2 / np.pi * np.arcsin((ROOT @ ROOT.T).clip(-1, 1)), atol=5e-4)


def test_relu_follows_the_arc_cosine_kernel():
    mean, covariance = moments(NAMED_SHAPES["relu"], np.zeros(len(ROOT)), ROOT)
    angle = np.abs(ANGLES[:, None] - ANGLES)
    expected = (np.sin(angle) + (np.pi - angle) * np.cos(angle)) / (2 * np.pi)
    np.testing.assert_allclose(covariance + np.outer(mean, mean), expected, atol=1e-5)


@pytest.mark.parametrize(
    "shape", [*NAMED_SHAPES.values(), quantizer(1), quantizer(4), compile_formula("sin(2*v)")]
)
def test_any_shape_agrees_with_sampling(shape):
    rng, count = np.random.default_rng(1), 200_000
    mean, root = rng.normal(0, 0.5, len(ROOT)), ROOT * rng.uniform(0.3, 1.6, (len(ROOT), 1))
    values = shape(mean + rng.normal(size=(count, 2)) @ root.T)
    found_mean, covariance = moments(shape, mean, root)
    assert (abs(found_mean - values.mean(0)) < 5 * values.std(0) / count**0.5).all()
    centred = values - values.mean(0)
    sampled = centred.T @ centred / count
    stderr = np.sqrt(((centred**2).T @ centred**2 / count - sampled**2).clip(0) / count)
    assert (abs(covariance - sampled) < 5 * stderr + 0.003).all()  # a jump falls between grid points


def test_a_sensor_that_sees_nothing_is_constant():
    mean, covariance = moments(np.cos, np.zeros(2), np.array([[1.0], [0.0]]))
    assert (mean[1], *covariance[1]) == pytest.approx((1, 0, 0), abs=1e-12)


@pytest.mark.parametrize("entries", [3, 70])
def test_a_trial_is_the_same_alone_and_among_others_whose_series_have_other_lengths(entries):
    rng = np.random.default_rng(2)
    mean = rng.normal(size=(5, entries))
    root = rng.normal(size=(5, entries, entries)) + np.array([0, 9, 1, 30, 2])[:, None, None]
    together = expand(np.sign, mean, root).remainder_root
    for trial, found in enumerate(together):
        (alone,) = expand(np.sign, mean[[trial]], root[[trial]]).remainder_root
        np.testing.assert_allclose(found @ found.T, alone @ alone.T, atol=1e-12)
