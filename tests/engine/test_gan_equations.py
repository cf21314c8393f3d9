"""The textbook forms of backpropagation and of a GAN's iteration, against the labs' fast forms."""

import numpy as np
import pytest
from support import begin

from estlab.engine.labs.gan.equations import discriminator_step, iteration, objective
from estlab.engine.numerics.gan_losses import LOSSES
from estlab.engine.numerics.network import ACTIVATIONS, Network
from estlab.engine.numerics.network_equations import Layer, PlainNetwork, backpropagate, forward

SIGMAS = {
    "relu": (lambda a: np.maximum(a, 0), lambda a: a > 0),
    "leaky_relu": (lambda a: np.maximum(a, 0.2 * a), lambda a: np.where(a > 0, 1, 0.2)),
    "tanh": (np.tanh, lambda a: 1 / np.cosh(a) ** 2),
}


def plain(network, weights, activation):
    layers = [Layer(matrix[:, :-1], matrix[:, -1:]) for matrix in network.matrices(weights.astype(float))]
    return PlainNetwork(layers, *SIGMAS[activation])


def flat(layers):
    return np.concatenate([np.hstack(layer).ravel() for layer in layers])


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("depth", [0, 1, 4])
def test_the_fast_network_is_the_textbooks(activation, depth):
    rng = np.random.default_rng(depth)
    network = Network(3, depth, 5, 2, activation)
    weights = rng.normal(size=network.size)
    x = rng.normal(size=(3, 7))
    by_output = rng.normal(size=(2, 7))

    tape = network.forward(weights, x)
    textbook = plain(network, weights, activation)
    gradients = backpropagate(textbook, x, by_output)
    assert tape.output == pytest.approx(forward(textbook, x).output)
    assert network.backpropagate(tape, by_output) == pytest.approx(flat(gradients.by_layer))
    assert network.by_input(tape, network.pull_back(tape, by_output)) == pytest.approx(gradients.by_input)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_an_iteration_of_the_lab_is_the_slides(loss, activation):
    mu = 0.05
    networks = {"g_activation": activation, "d_activation": activation, "g_depth": 2, "batch": 16}
    as_on_the_slides = {"generator_loss": "minimax", "optimiser": "sgd", "r1": 0, "lipschitz": 0}
    run = begin("gan", loss=loss, d_rate=mu, g_rate=mu, **networks, **as_on_the_slides).seek(2)
    trainer = run.lab.trainer
    g = plain(trainer.generator, run.state.g.weights, activation)
    d = plain(trainer.discriminator, run.state.d.weights, activation)
    (noise,) = run.lab.draw(2)
    game = LOSSES[loss].phi, LOSSES[loss].psi, noise.real, noise.d_latent

    new_g, new_d = iteration(g, d, *game, noise.g_latent, mu)
    after = run.seek(3).state
    assert after.g.weights == pytest.approx(flat(new_g.layers), abs=1e-6)
    assert after.d.weights == pytest.approx(flat(new_d.layers), abs=1e-6)
    assert np.abs(flat(new_d.layers) - flat(d.layers)).max() > 1e-3
    d_loss = after.log.array()[-1, 0]
    assert objective(g, d, *game) == pytest.approx(-d_loss, abs=1e-5)
    assert objective(g, discriminator_step(g, d, *game, 1e-4), *game) > objective(g, d, *game)
