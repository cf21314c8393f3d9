"""The GAN that learns the same data beside the diffusion model, one iteration for each of the network's."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.lab_common.points.data import PointData
from estlab.engine.lab_common.points.latent import LatentLaw
from estlab.engine.lab_common.points.measures import Judge
from estlab.engine.labs.diffusion.settings import DiffusionSettings
from estlab.engine.numerics.gan import Game, Noise, update_discriminator, update_generator
from estlab.engine.numerics.gan_losses import LOSSES
from estlab.engine.numerics.network import Network
from estlab.engine.numerics.optimisers import Learner, adam, averaged
from estlab.engine.numerics.wave_network import WaveNetwork


class Recipe(NamedTuple):
    """What the GAN lab's presets differ in. A test ties these, and the constants below, to those presets."""

    latent_law: str
    latent_size: int
    d_depth: int
    r1: float
    g_rate: float
    average: float
    decay_after: float  # This and the next are shares of the run, so that they suit any length.
    waves_after: float | None = None  # With None, D has no waves.


RECIPES = {
    "plain": Recipe("normal", 2, d_depth=2, r1=0.01, g_rate=0.005, average=0.99, decay_after=0.275),
    "waves": Recipe(
        "clusters", 5, d_depth=2, r1=0.03, g_rate=0.004, average=0.99, decay_after=0.125, waves_after=0.25
    ),
    "deep": Recipe("normal", 2, d_depth=3, r1=0.05, g_rate=0.003, average=0.97, decay_after=0.375),
}
BATCH = 192
_G_DEPTH = 4
_WIDTH = 32
_D_RATE = 0.01
_ADAM = partial(adam, beta1=0.5, beta2=0.99)


class RivalState(NamedTuple):
    """What the GAN has learned."""

    g: Learner
    d: Learner
    average: Array  # This running average of G's weights is the generator that is judged.


class Rival:
    """The networks and the rules of the GAN. It holds nothing that changes as the run goes on."""

    def __init__(self, settings: DiffusionSettings) -> None:
        recipe = RECIPES[settings.gan]
        self._recipe = recipe
        self._iterations = settings.iterations
        self._latent = LatentLaw(recipe.latent_law, recipe.latent_size, settings.seed)
        self._data = PointData(settings, self._latent.sample)
        self.judge = Judge(self._data)

        dimensions = self._data.dimensions
        generator = Network(recipe.latent_size, _G_DEPTH, _WIDTH, dimensions, "relu")
        if recipe.waves_after is None:
            discriminator = Network(dimensions, recipe.d_depth, _WIDTH, 1, "leaky_relu")
            frozen = None
        else:
            discriminator = WaveNetwork(dimensions, recipe.d_depth, _WIDTH, "leaky_relu")
            frozen = discriminator.wave_weights
        loss = LOSSES["cross_entropy"]
        self.game = Game(
            generator, discriminator, loss, minimax=False, r1=recipe.r1, lipschitz=0.0, optimise=_ADAM
        )
        self._game_before_waves = replace(self.game, frozen=frozen)

    def start(self, rng: Generator) -> RivalState:
        """Return the untrained networks."""
        g = self.game.generator.first_weights(rng)
        d = self.game.discriminator.first_weights(rng, first_bias_sd=1.0)
        return RivalState(Learner(g), Learner(d), g)

    def noise(self, rng: Generator, count: int) -> Noise:
        """Return the random numbers for so many samples. An iteration takes BATCH of them."""
        real = self._data.real_batch(rng, count)
        mix = rng.random(count, np.float32)
        return Noise(real, mix, self._latent.sample(rng, count), self._latent.sample(rng, count))

    def step(self, state: RivalState, noise: Noise, done: int) -> RivalState:
        """Return the state after one update of D and one of G, when `done` iterations came before."""
        recipe = self._recipe
        waves_wait = recipe.waves_after is not None and done < recipe.waves_after * self._iterations
        game = self._game_before_waves if waves_wait else self.game
        decay = min(1.0, recipe.decay_after * self._iterations / (done + 1)) ** 2
        d = update_discriminator(game, state.g.weights, state.d, noise, _D_RATE * decay).after
        g = update_generator(game, state.g, d.weights, noise, recipe.g_rate * decay).after
        return RivalState(g, d, averaged(state.average, g.weights, recipe.average, done + 1))

    def generate(self, state: RivalState, latent: Array) -> Array:
        """Return the averaged G(z) in the data's units, as (dimensions, samples)."""
        return self.game.generator(state.average, latent).astype(float) * self._data.scale
