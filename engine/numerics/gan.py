"""One update of D, and one of G. Each returns all that it computed, so its phases can be shown."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.numerics.gan_losses import Loss
from estlab.engine.numerics.network import Network
from estlab.engine.numerics.optimisers import Learner


@dataclass(frozen=True)
class Game:
    generator: Network
    discriminator: Network
    loss: Loss
    minimax: bool
    r1: float  # γ in γ/2 · mean ‖∇t(x)‖², on real samples
    lipschitz: float  # λ in λ · mean max(0, ‖∇t‖ − 1)², between real and generated samples
    optimise: Callable[[Learner, Array, float], Learner]
    held: Array | None = None  # the places of D's weights that do not learn yet

    # The values once G matches the data and D is optimal. NaN where many D are optimal and disagree.

    def d_equilibrium(self) -> float:
        t = np.array(self.loss.even_score)
        return -float(self.loss.phi(t)[0] + self.loss.psi(t)[0])

    def g_equilibrium(self) -> float:
        t = self.loss.balance
        return np.nan if t is None else float(self.loss.generator_term(np.array(t), self.minimax)[0])

    def score_equilibrium(self) -> float:
        t = self.loss.balance
        return np.nan if t is None else float(self.loss.output(np.array(t)))


class Noise(NamedTuple):
    """The random numbers of one update of each player."""

    real: Array  # (dimensions, batch)
    mix: Array  # (batch,), uniform on [0, 1]
    d_latent: Array  # (latent size, batch)
    g_latent: Array


class Update(NamedTuple):
    """The five phases in order. Rows of `scores`, `terms` and `pulls` are real samples, then generated."""

    latent: Array
    real: Array | None  # None in an update of G
    fake: Array
    scores: Array  # raw outputs t
    terms: Array  # each sample's loss
    loss: float  # the sum of the terms over the batch size
    penalty: float
    pulls: Array  # each term's derivative by its score
    gradient: Array
    rate: float
    before: Learner
    after: Learner


def update_discriminator(game: Game, g: Array, d: Learner, noise: Noise, rate: float) -> Update:
    network, real, count = game.discriminator, noise.real, len(noise.mix)
    fake = game.generator.forward(g, noise.d_latent, reuse=True).output
    between = [fake + noise.mix * (real - fake)] if game.lipschitz else []

    tape = network.forward(d.weights, np.concatenate([real, fake, *between], axis=1), reuse=True)
    scores = tape.output[0, : 2 * count]

    (phi, phi_slope), (psi, psi_slope) = game.loss.phi(scores[:count]), game.loss.psi(scores[count:])
    both = np.negative(np.concatenate([phi, psi, phi_slope, psi_slope]))
    terms, pulls = both[: 2 * count], both[2 * count :]

    by_value = (np.concatenate([pulls, np.zeros_like(phi)]) if between else pulls)[None] / count
    if game.r1 or game.lipschitz:
        unit = network.pull_back(tape, tape.ones)
        penalty, by_slope = _penalty(game, network.by_input(tape, unit), count)
        gradient = network.gradient_with_slopes(tape, unit, by_value, by_slope)
    else:
        penalty, gradient = 0.0, network.gradient(tape, network.pull_back(tape, by_value).deltas)
    if game.held is not None:
        gradient[game.held] = 0

    loss, after = float(terms.dot(tape.ones[0, : 2 * count])) / count, game.optimise(d, gradient, rate)
    return Update(noise.d_latent, real, fake, scores, terms, loss, penalty, pulls, gradient, rate, d, after)


def _penalty(game: Game, slopes: Array, count: int) -> tuple[float, Array]:
    """The penalties on D's slopes, and their derivative by those slopes as far as any is penalised."""
    at_real = slopes[:, :count].copy()
    by_slope = game.r1 / count * at_real
    penalty = float(np.vdot(by_slope, at_real)) / 2
    if game.lipschitz:
        by_slope = np.pad(by_slope, ((0, 0), (0, 2 * count)))
        between = slopes[:, 2 * count :]
        length = np.maximum(np.sqrt((between * between).sum(axis=0)), 1)
        by_slope[:, 2 * count :] = 2 * game.lipschitz / count * (1 - 1 / length) * between
        penalty += game.lipschitz * float(np.mean((length - 1) ** 2))
    return penalty, by_slope


def update_generator(game: Game, g: Learner, d: Array, noise: Noise, rate: float) -> Update:
    count = len(noise.mix)
    tape = game.generator.forward(g.weights, noise.g_latent, reuse=True)
    scores, terms, pulls, by_sample = judge(game, d, tape.output)
    gradient = game.generator.gradient(tape, game.generator.pull_back(tape, by_sample / count).deltas)
    loss, after = float(terms.dot(tape.ones[0])) / count, game.optimise(g, gradient, rate)
    return Update(
        noise.g_latent, None, tape.output, scores, terms, loss, 0.0, pulls, gradient, rate, g, after
    )


def judge(game: Game, d: Array, fake: Array) -> tuple[Array, Array, Array, Array]:
    """For each generated sample: its score, G's loss on it, and that loss's derivatives by both."""
    tape = game.discriminator.forward(d, fake, reuse=True)
    terms, pulls = game.loss.generator_term(tape.output, game.minimax)
    by_sample = game.discriminator.by_input(tape, game.discriminator.pull_back(tape, pulls))
    return tape.output[0], terms[0], pulls[0], by_sample
