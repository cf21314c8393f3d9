"""One update of D, and one of G. Each returns all that it computed, so its phases can be shown.

engine/labs/gan/equations.py has the same iteration as the slides print it. Here both players descend:
D's loss is −J plus its penalties. Samples are columns, and t is D's raw output.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.numerics.gan_losses import Loss
from estlab.engine.numerics.network import Network
from estlab.engine.numerics.optimisers import Learner

Player = Literal["D", "G"]


@dataclass(frozen=True)
class Game:
    """The two networks, and the rules by which they learn."""

    generator: Network
    discriminator: Network
    loss: Loss
    minimax: bool  # If not, G has the non-saturating loss.
    r1: float  # γ in γ/2 · mean ‖∇t(x)‖², on real samples
    lipschitz: float  # λ in λ · mean max(0, ‖∇t‖ − 1)², between real and generated samples
    optimise: Callable[[Learner, Array, float], Learner]  # It takes a learner, its gradient and the rate.
    frozen: Array | None = None  # D's weights at these places do not learn yet.

    @property
    def has_penalty(self) -> bool:
        """Whether D's slopes are penalised."""
        return self.r1 > 0 or self.lipschitz > 0

    def d_equilibrium(self) -> float:
        """Return D's loss once G matches the data and D is optimal, or NaN if D has no optimum."""
        t = np.array(self.loss.even_score)
        return -float(self.loss.phi(t).value + self.loss.psi(t).value)

    def g_equilibrium(self) -> float:
        """Return G's loss at that point, or NaN unless exactly one D is optimal."""
        if not self.loss.is_even_score_unique:
            return np.nan
        return float(self.loss.generator_term(np.array(self.loss.even_score), self.minimax).value)

    def score_equilibrium(self) -> float:
        """Return the value of D at that point, or NaN unless exactly one D is optimal."""
        if not self.loss.is_even_score_unique:
            return np.nan
        return float(self.loss.output(np.array(self.loss.even_score)))


class Noise(NamedTuple):
    """The random numbers of one update of each player."""

    real: Array  # (dimensions, batch)
    mix: Array  # (batch,), uniform on [0, 1]: where the Lipschitz penalty looks between two samples
    d_latent: Array  # (latent size, batch)
    g_latent: Array  # (latent size, batch)


class Update(NamedTuple):
    """All that one update computed, in the order of its five phases.

    `scores`, `terms` and `pulls` have an entry for each real sample, and then one for each generated sample.
    """

    player: Player
    latent: Array
    real: Array | None  # None in an update of G
    fake: Array
    scores: Array  # These are D's raw outputs t.
    terms: Array  # Each sample adds one term ℓ to the loss.
    loss: float  # The terms are summed, and divided by the batch size.
    penalty: float
    pulls: Array  # ∂ℓ/∂t
    gradient: Array  # The loss plus the penalty is differentiated by the player's weights.
    rate: float
    before: Learner
    after: Learner


class Judgement(NamedTuple):
    """What D makes of some generated samples, from G's point of view."""

    scores: Array  # (samples,), raw outputs t
    terms: Array  # (samples,), G's loss ℓ on each
    pulls: Array  # (samples,), ∂ℓ/∂t
    by_sample: Array  # (dimensions, samples), the gradient of ℓ by the sample's position


class _Penalty(NamedTuple):
    value: float
    # The penalty is differentiated by ∇t, for the samples up to the last one that is penalised.
    by_slope: Array


def update_discriminator(game: Game, g: Array, d: Learner, noise: Noise, rate: float) -> Update:
    """Return one step of D down −mean φ(t(x)) − mean ψ(t(G(z))) + penalties. G has the weights `g`."""
    network = game.discriminator
    count = len(noise.mix)

    # One forward pass scores the real samples, the generated ones, and any points between them.
    fake = game.generator.forward(g, noise.d_latent, reuse=True).output
    inputs = [noise.real, fake]
    if game.lipschitz:
        inputs.append(fake + noise.mix * (noise.real - fake))
    tape = network.forward(d.weights, np.concatenate(inputs, axis=1), reuse=True)
    scores = tape.output[0, : 2 * count]

    on_real = game.loss.phi(scores[:count])
    on_fake = game.loss.psi(scores[count:])
    negated = np.negative(np.concatenate([on_real.value, on_fake.value, on_real.slope, on_fake.slope]))
    terms = negated[: 2 * count]
    pulls = negated[2 * count :]
    loss = float(terms.dot(tape.ones[0, : 2 * count])) / count

    by_score = pulls[None] / count
    if game.lipschitz:  # The points between add to the penalty only.
        by_score = np.concatenate([by_score, np.zeros((1, count), by_score.dtype)], axis=1)
    if game.has_penalty:
        unit = network.pull_back(tape, tape.ones)
        penalty, by_slope = _penalty(game, network.by_input(tape, unit), count)
        gradient = network.gradient_with_slopes(tape, unit, by_score, by_slope)
    else:
        penalty = 0.0
        gradient = network.backpropagate(tape, by_score)
    if game.frozen is not None:
        gradient[game.frozen] = 0

    after = game.optimise(d, gradient, rate)
    return Update(
        "D", noise.d_latent, noise.real, fake, scores, terms, loss, penalty, pulls, gradient, rate, d, after
    )


def _penalty(game: Game, slopes: Array, count: int) -> _Penalty:
    """Return the R1 penalty (Mescheder et al., 2018) plus the one-sided Lipschitz penalty.

    slopes: ∇t at `count` real samples, then at as many generated ones, then at any points between them.
    """
    at_real = slopes[:, :count].copy()
    by_slope = game.r1 / count * at_real
    value = float(np.vdot(by_slope, at_real)) / 2
    if game.lipschitz:
        between = slopes[:, 2 * count :]
        length = np.maximum(np.sqrt((between * between).sum(axis=0)), 1)  # A slope below 1 costs nothing.
        value += game.lipschitz * float(np.mean((length - 1) ** 2))
        by_slope = np.pad(by_slope, ((0, 0), (0, 2 * count)))
        by_slope[:, 2 * count :] = 2 * game.lipschitz / count * (1 - 1 / length) * between
    return _Penalty(value, by_slope)


def update_generator(game: Game, g: Learner, d: Array, noise: Noise, rate: float) -> Update:
    """Return one step of G down the mean of its loss. D has the weights `d`."""
    count = len(noise.mix)
    tape = game.generator.forward(g.weights, noise.g_latent, reuse=True)
    scores, terms, pulls, by_sample = judge(game, d, tape.output)
    loss = float(terms.dot(tape.ones[0])) / count
    gradient = game.generator.backpropagate(tape, by_sample / count)
    after = game.optimise(g, gradient, rate)
    return Update(
        "G", noise.g_latent, None, tape.output, scores, terms, loss, 0.0, pulls, gradient, rate, g, after
    )


def judge(game: Game, d: Array, fake: Array) -> Judgement:
    """Return G's loss on the samples `fake`, (dimensions, samples), carried back through D to each."""
    network = game.discriminator
    tape = network.forward(d, fake, reuse=True)
    terms, pulls = game.loss.generator_term(tape.output, game.minimax)
    by_sample = network.by_input(tape, network.pull_back(tape, pulls))
    return Judgement(tape.output[0], terms[0], pulls[0], by_sample)
