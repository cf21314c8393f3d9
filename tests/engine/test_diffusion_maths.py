"""The denoiser, its training and the sampler that every diffusion model shares."""

from functools import partial

import numpy as np
import pytest

from estlab.engine.numerics import diffusion
from estlab.engine.numerics.diffusion import Batch, NetworkDenoiser
from estlab.engine.numerics.optimisers import Learner

MEAN = np.array([1.0, -2.0, 0.5])
VARIANCES = np.array([4.0, 1.0, 0.01])


def denoiser_and_batch(rng, variances=VARIANCES):
    denoiser = NetworkDenoiser(MEAN, variances, 2, 8, rng.normal(0, 2, (3, 3)))
    clean = MEAN[:, None] + np.sqrt(variances)[:, None] * rng.standard_normal((3, 40))
    return denoiser, Batch(clean, diffusion.log_uniform(0.05, 5, 40, rng), rng.standard_normal((3, 40)))


def test_the_untrained_denoiser_is_the_linear_rule():
    rng = np.random.default_rng(0)
    denoiser, batch = denoiser_and_batch(rng)
    gain = np.diag(VARIANCES) @ np.linalg.inv(np.diag(VARIANCES) + 0.7**2 * np.eye(3))
    expected = MEAN[:, None] + gain @ (batch.clean - MEAN[:, None])
    assert denoiser(denoiser.first_weights(rng), batch.clean, 0.7) == pytest.approx(expected, abs=1e-6)


def test_the_loss_is_the_error_as_a_share_of_the_linear_rules_and_has_that_gradient():
    rng = np.random.default_rng(1)
    denoiser, batch = denoiser_and_batch(rng)
    weights = denoiser.network.first_weights(rng).astype(float)

    def plain_loss(weights):
        estimate = denoiser(weights, batch.clean + batch.sigma * batch.noise, batch.sigma)
        linear_mse = 1 / (1 / VARIANCES[:, None] + 1 / batch.sigma**2)
        return ((estimate - batch.clean) ** 2 / linear_mse).mean()

    loss, gradient = denoiser.loss_and_gradient(weights, batch)
    direction = 1e-7 * rng.standard_normal(len(weights))
    slope = (plain_loss(weights + direction) - plain_loss(weights - direction)) / 2
    assert loss == pytest.approx(plain_loss(weights), rel=1e-5)
    assert gradient @ direction == pytest.approx(slope, rel=1e-4)


def test_a_component_that_never_varies_is_estimated_as_its_mean():
    rng = np.random.default_rng(2)
    denoiser, batch = denoiser_and_batch(rng, np.array([4.0, 1.0, 0.0]))
    learner, loss = diffusion.learn(denoiser, Learner(denoiser.first_weights(rng)), batch, 0.1)
    assert np.isfinite(loss)
    assert (denoiser(learner.weights, batch.noise, 0.3)[2] == MEAN[2]).all()


def test_training_on_two_points_finds_their_posterior_mean():
    rng = np.random.default_rng(3)
    denoiser = NetworkDenoiser(np.zeros(1), np.ones(1), 2, 32)
    learner = Learner(denoiser.first_weights(rng))
    for iteration in range(1500):
        clean = rng.choice(np.float32([-1, 1]), (1, 128))
        noise = rng.standard_normal((1, 128), np.float32)
        batch = Batch(clean, diffusion.log_uniform(0.3, 3, 128, rng), noise)
        learner, _ = diffusion.learn(denoiser, learner, batch, diffusion.falling_rate(0.01, iteration, 1500))
    x = np.linspace(-2, 2, 41)[None]
    exact = np.tanh(x / 0.6**2)
    assert abs(denoiser.linear(x, 0.6) - exact).mean() > 0.2
    assert abs(denoiser(learner.weights, x, 0.6) - exact).mean() < 0.04


@pytest.mark.parametrize(("second_order", "order"), [(False, 1), (True, 2)])
def test_the_sampler_nears_the_exact_flow_of_a_gaussian_at_its_order(second_order, order):
    """For θ ~ N(0, 1), the flow keeps x/√(1 + σ²) constant."""

    def error(steps):
        levels = diffusion.noise_levels(20, 1e-3, steps)
        end = diffusion.sample(lambda x, sigma: x / (1 + sigma**2), np.ones((1, 1)), levels, second_order)
        return abs(end.item() * np.hypot(1, 20) - 1)

    assert np.log2(error(64) / error(128)) == pytest.approx(order, abs=0.15)


def test_one_step_gives_the_blurred_mean_and_many_give_the_modes():
    def denoise(x, sigma):
        return np.tanh(x / sigma**2)

    start = 20 * np.random.default_rng(4).standard_normal((1, 500))
    levels = partial(diffusion.noise_levels, 20, 0.01)
    assert abs(diffusion.sample(denoise, start, levels(1))).max() < 0.2
    steps = list(diffusion.trail(denoise, start, levels(32)))
    assert [step.sigma for step in steps] + [0] == levels(32).tolist()
    assert steps[-1].next_x == pytest.approx(np.sign(start))
