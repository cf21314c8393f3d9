"""The GAN's hand-derived pieces, against autograd, quadrature and scipy."""

from functools import partial

import autograd.numpy as anp
import numpy as np
import pytest
from autograd import elementwise_grad, grad
from plain_gan import PLAIN_TERMS, plain_network
from scipy import optimize, stats

from estlab.engine.lab_common.points.latent import pushed_density
from estlab.engine.lab_common.points.measures import find_modes, mode_widths, sliced_distance, sorted_slices
from estlab.engine.lab_common.points.mixtures import CENTRES, Mixture
from estlab.engine.lab_common.points.region import smoothed_density
from estlab.engine.numerics.gan import Game, Noise, judge, update_discriminator, update_generator
from estlab.engine.numerics.gan_losses import LOSSES
from estlab.engine.numerics.network import ACTIVATIONS, Network
from estlab.engine.numerics.optimisers import Learner, adam, sgd
from estlab.engine.numerics.trace import Trace
from estlab.engine.numerics.wave_network import WaveNetwork


def count_modes(samples, mixture):
    modes = find_modes(samples, mixture)
    return len(modes.covered), modes.good


def mode_spread(samples, mixture):
    return mode_widths(samples, mixture).spread


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("depth", [0, 1, 3])
@pytest.mark.parametrize(("minimax", "r1", "lipschitz"), [(True, 0, 0), (False, 0.7, 0), (False, 0.3, 2.0)])
def test_gradients_match_autograd(loss, activation, depth, minimax, r1, lipschitz):
    rng, (phi, psi) = np.random.default_rng(depth), PLAIN_TERMS[loss]
    g_sizes, d_sizes = [3, *[5] * depth, 2], [2, *[4] * depth, 1]
    networks = Network(3, depth, 5, 2, activation), Network(2, depth, 4, 1, activation)
    game = Game(*networks, LOSSES[loss], minimax, r1, lipschitz, sgd)
    g, d = rng.normal(0, 0.5, game.generator.size), rng.normal(0, 0.9, game.discriminator.size)
    noise = Noise(rng.normal(size=(2, 9)), rng.random(9), *rng.normal(size=(2, 3, 9)))
    generate, score = (partial(plain_network, sizes, activation) for sizes in (g_sizes, d_sizes))

    def d_loss(d):
        fake, slope = generate(g, noise.d_latent), elementwise_grad(partial(score, d))
        between = anp.sqrt(anp.sum(slope(fake + noise.mix * (noise.real - fake)) ** 2, axis=0) + 1e-300)
        penalty = r1 / 2 * anp.sum(slope(noise.real) ** 2) / 9 + lipschitz * anp.mean(
            anp.maximum(between - 1, 0) ** 2
        )
        return penalty - anp.mean(phi(score(d, noise.real))) - anp.mean(psi(score(d, fake)))

    def sample_loss(x):
        return psi(score(d, x)) if minimax else -phi(score(d, x))

    def g_loss(g):
        return anp.mean(sample_loss(generate(g, noise.g_latent)))

    for update, plain, weights in (
        (update_discriminator(game, g, Learner(d), noise, 0.1), d_loss, d),
        (update_generator(game, Learner(g), d, noise, 0.1), g_loss, g),
    ):
        assert update.loss + update.penalty == pytest.approx(plain(weights))
        assert update.gradient == pytest.approx(grad(plain)(weights), abs=1e-9)
        assert update.after.weights == pytest.approx(weights - 0.1 * update.gradient)
    assert judge(game, d, noise.real).by_sample == pytest.approx(
        elementwise_grad(sample_loss)(noise.real), abs=1e-9
    )


@pytest.mark.parametrize("activation", ["leaky_relu", "tanh"])
@pytest.mark.parametrize(("dimensions", "depth"), [(1, 2), (2, 0), (2, 1), (2, 4)])
def test_a_d_with_waves_matches_autograd(activation, dimensions, depth):
    rng, network = np.random.default_rng(depth), WaveNetwork(dimensions, depth, 4, activation)
    game = Game(Network(1, 0, 1, dimensions, "relu"), network, LOSSES["wasserstein"], True, 0.3, 2.0, sgd)
    g, d = rng.normal(size=game.generator.size), rng.normal(0, 0.5, network.size)
    noise = Noise(rng.normal(size=(dimensions, 9)), rng.random(9), *rng.normal(size=(2, 1, 9)))
    fake = game.generator(g, noise.d_latent)

    def score(d, x):
        angles = anp.dot(network.frequencies.astype(float), x)
        inputs = anp.concatenate([x, 0.2 * anp.sin(angles), 0.2 * anp.cos(angles)])
        return plain_network([len(inputs), *[4] * depth, 1], activation, d, inputs)

    def d_loss(d):
        slope = elementwise_grad(partial(score, d))
        between = anp.sqrt(anp.sum(slope(fake + noise.mix * (noise.real - fake)) ** 2, axis=0))
        penalty = 0.15 * anp.sum(slope(noise.real) ** 2) / 9 + 2 * anp.mean(anp.maximum(between - 1, 0) ** 2)
        return penalty - anp.mean(score(d, noise.real)) + anp.mean(score(d, fake))

    assert update_discriminator(game, g, Learner(d), noise, 0.1).gradient == pytest.approx(grad(d_loss)(d))
    assert judge(game, d, fake).by_sample == pytest.approx(-elementwise_grad(partial(score, d))(fake))


def test_adam_matches_autograds():
    from autograd.misc.optimizers import adam as reference

    def gradient(w, _=None):
        return w**3 - 1

    start = np.array([2.0, -1.0, 0.3])
    learner = Learner(start)
    for _ in range(30):
        learner = adam(learner, gradient(learner.weights), 0.05, 0.5, 0.9)
    assert learner.weights == pytest.approx(
        reference(gradient, start, num_iters=30, step_size=0.05, b1=0.5, b2=0.9)
    )


@pytest.mark.parametrize("name", [name for name, loss in LOSSES.items() if loss.omega])
@pytest.mark.parametrize("r", [0.05, 0.7, 3.0])
def test_omega_is_where_d_is_best(name, r):
    phi, psi = PLAIN_TERMS[name]
    best = optimize.minimize_scalar(lambda t: -phi(t) - r * psi(t), bounds=(-8, 8)).x
    assert LOSSES[name].output(best) == pytest.approx(LOSSES[name].omega(np.array(r)), abs=1e-4)


def test_cross_entropy_is_finite_where_d_is_sure():
    t = np.array([-500, 500], np.float32)
    assert [part.tolist() for part in LOSSES["cross_entropy"].phi(t)] == [[-500, 0], [1, 0]]


@pytest.mark.parametrize(("name", "count"), [("ring8", 8), ("grid25", 25)])
def test_true_data_cover_every_mode(name, count):
    mixture, n = Mixture(CENTRES[name], 0.05), 40_000
    covered, good = count_modes(mixture.sample(np.random.default_rng(0), n), mixture)
    share = stats.chi2(2).cdf(9)
    assert covered == count
    assert good == pytest.approx(share, abs=4 * (share * (1 - share) / n) ** 0.5)


def test_a_collapsed_generator_covers_one_mode():
    samples, ring = np.tile([[2.01], [0.0]], 100), Mixture(CENTRES["ring8"], 0.02)
    assert count_modes(samples, ring) == (1, 1)
    assert mode_spread(samples, ring) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("centres", [np.array([[-2.0, 1.0]]), CENTRES["two_gaussians"], CENTRES["ring8"]])
def test_true_data_have_the_spread_of_a_gaussian_cut_at_3_sd(centres):
    mixture, n, dimensions = Mixture(centres, 0.05), 40_000, len(centres)
    samples = mixture.sample(np.random.default_rng(0), n * centres.shape[1])
    exact = (stats.chi2(dimensions).expect(ub=9, conditional=True) / dimensions) ** 0.5
    assert mode_spread(samples, mixture) == pytest.approx(exact, abs=4 / (2 * n) ** 0.5)


@pytest.mark.parametrize(("name", "sd"), [("two_gaussians", 0.3), ("ring8", 0.001), ("grid25", 0.05)])
def test_the_spread_is_the_narrow_sd_whatever_a_modes_tilt_and_offset(name, sd):
    rng, n, blobs = np.random.default_rng(0), 2000, []
    for x, y in CENTRES[name].T:
        tilt, offset = np.exp(2j * np.pi * rng.random(2))
        blob = tilt * (0.6 * rng.normal(size=n) + 0.2j * rng.normal(size=n)) + 0.8 * offset
        blobs.append([x + sd * blob.real, y + sd * blob.imag])
    spread = mode_spread(np.hstack(blobs).astype(np.float32), Mixture(CENTRES[name], sd))
    assert spread == pytest.approx(0.2, rel=4 / (2 * n) ** 0.5)


def test_the_spread_is_a_median_that_leaves_out_strays_and_uncovered_modes():
    ring, cross = Mixture(CENTRES["ring8"], 0.02), np.array([[1, -1, 0, 0], [0, 0, 1, -1]]) * 2**0.5

    def blob(mode, sd, copies):
        return ring.centres[:, [mode]] + ring.sd * sd * np.tile(cross, copies)

    covered = [blob(0, 0.1, 100), blob(1, 0.3, 100), blob(2, 0.9, 100)]
    others = [blob(1, 10, 20), blob(3, 1, 2), blob(4, 1, 2)]
    assert mode_spread(np.hstack(covered + others), ring) == pytest.approx(0.3 * (400 / 399) ** 0.5)
    for too_few in (np.zeros((2, 50)), np.full((2, 50), np.nan), blob(0, 1, 1)[:, :2]):
        assert np.isnan(mode_spread(too_few, ring))


def test_distance_is_wassersteins():
    a, b = np.random.default_rng(0).normal(size=(2, 2, 500))
    one = sliced_distance(sorted_slices(a[:1]), sorted_slices(2 * b[:1]))
    assert one == pytest.approx(stats.wasserstein_distance(a[0], 2 * b[0]))
    shifted = sliced_distance(sorted_slices(a), sorted_slices(a + np.array([[3], [4]])))
    assert shifted == pytest.approx(5 * 2 / np.pi, rel=0.01)  # the mean of |cos|


def test_a_folded_generator_has_the_chi_squared_density():
    z, edges = np.linspace(-6, 6, 4001), np.linspace(0.2, 4, 20)
    density = pushed_density(z**2, np.diff(stats.norm.cdf(z)), edges)
    assert density == pytest.approx(np.diff(stats.chi2(1).cdf(edges)) / np.diff(edges), rel=1e-3)


def test_smoothed_density_keeps_its_axes_in_order():
    x, y = np.linspace(-2, 2, 5), np.linspace(-1, 1, 3)
    expected = np.outer(stats.norm(1, 0.5).pdf(x), stats.norm(-0.5, 0.5).pdf(y))
    assert smoothed_density(np.array([[1], [-0.5]]), [x, y], 0.5) == pytest.approx(expected, rel=1e-4)


def test_appending_to_a_trace_leaves_earlier_ones_alone():
    traces = [Trace(1)]
    for number in range(300):
        traces.append(traces[-1].append((number,)))
    traces[128].append((-1,))
    assert all(trace.array()[:, 0].tolist() == list(range(n)) for n, trace in enumerate(traces))
