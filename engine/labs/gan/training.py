"""One iteration: D's updates, then G's. Playing and stepping through phases both run this code."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.core.errors import Halted
from estlab.engine.lab_common.training_curves import measured_to
from estlab.engine.labs.gan.data import EXPORTED, JUDGED, Data
from estlab.engine.labs.gan.loss_design import typed_loss
from estlab.engine.labs.gan.sample_statistics import count_modes, mode_spread, sliced_distance, sorted_slices
from estlab.engine.labs.gan.settings import GanSettings
from estlab.engine.labs.gan.waves import WaveNetwork
from estlab.engine.numerics.gan import Game, Noise, Update, update_discriminator, update_generator
from estlab.engine.numerics.gan_losses import LOSSES
from estlab.engine.numerics.network import Network
from estlab.engine.numerics.optimisers import Learner, adam, sgd
from estlab.engine.numerics.sampling import stream
from estlab.engine.numerics.trace import Trace

LOG = ("d_loss", "g_loss", "d_real", "d_generated", "d_gradient", "g_gradient")
MEASURES = ("iteration", "distance", "modes", "good", "spread")
_NOISE_STREAM, _WEIGHT_STREAM = 0, 1
_MAX_WEIGHTS, _MAX_SAMPLE = 1e5, 1e3


class GanState(NamedTuple):
    iteration: int
    g: Learner
    d: Learner
    average: Array  # of G's weights: the generator that is the result
    log: Trace  # a row of LOG for each iteration
    measures: Trace  # a row of MEASURES now and then


class Stage(NamedTuple):
    """What holds from one edit to the next."""

    start: int
    settings: GanSettings
    game: Game


class Trainer:
    def __init__(self, settings: GanSettings) -> None:
        s, self.settings, self.data = settings, settings, Data(settings)
        self.generator = Network(s.latent_size, s.g_depth, s.g_width, self.data.dimensions, s.g_activation)
        sizes = self.data.dimensions, s.d_depth, s.d_width
        self.discriminator = (
            WaveNetwork(*sizes, s.d_activation) if s.d_waves else Network(*sizes, 1, s.d_activation)
        )
        self._noise_block = lru_cache(maxsize=12)(partial(_noise_block, self.data, s.seed))
        self._starts = sorted({0, *(edit.iteration for edit in settings.edits)})
        self.stages = [Stage(at, settings.at(at), self._game(settings.at(at))) for at in self._starts]

    def _game(self, s: GanSettings) -> Game:
        loss = typed_loss(s.phi, s.psi) if s.loss == "typed" else LOSSES[s.loss]
        optimise = partial(adam, beta1=s.beta1, beta2=s.beta2) if s.optimiser == "adam" else sgd
        lipschitz = s.lipschitz if loss.needs_lipschitz else 0.0
        minimax = s.generator_loss == "minimax"
        return Game(self.generator, self.discriminator, loss, minimax, s.r1, lipschitz, optimise)

    def stage(self, iteration: int) -> Stage:
        return self.stages[bisect_right(self._starts, iteration) - 1]

    def start(self) -> GanState:
        seed = self.settings.seed
        g = self.generator.first_weights(stream(seed, _WEIGHT_STREAM, 0))
        self.generator.matrices(g)[-1][:, -1] = self.settings.g_start / self.data.scale
        d = self.discriminator.first_weights(stream(seed, _WEIGHT_STREAM, 1), first_bias_sd=1.0)
        measures = Trace(len(MEASURES)).append(self.measure(0, g))
        return GanState(0, Learner(g), Learner(d), g, Trace(len(LOG)), measures)

    def noise(self, iteration: int) -> list[Noise]:
        """Each update has an address, so a branch with other updates or losses meets the same noise."""
        s = self.stage(iteration).settings
        block, offset = divmod(iteration, _block_length(s.batch))
        return [
            self._noise_block(block, number, s.batch)[offset] for number in range(max(s.d_steps, s.g_steps))
        ]

    def updates(self, state: GanState, noises: list[Noise]) -> Iterator[Update]:
        """Iterate with numpy's warnings off: `step` judges overflow itself."""
        _, s, game = self.stage(state.iteration)
        decay = min(1.0, s.decay_after / (state.iteration + 1)) ** 2 if s.decay_after else 1.0
        if isinstance(self.discriminator, WaveNetwork) and state.iteration < s.waves_after:
            game = replace(game, held=self.discriminator.wave_weights)
        g, d = state.g, state.d
        for noise in noises[: s.d_steps]:
            update = update_discriminator(game, g.weights, d, noise, s.d_rate * decay)
            d = update.after
            yield update
        for noise in noises[: s.g_steps]:
            update = update_generator(game, g, d.weights, noise, s.g_rate * decay)
            g = update.after
            yield update

    @np.errstate(all="ignore")
    def step(self, state: GanState, noises: list[Noise]) -> GanState:
        _, s, game = self.stage(state.iteration)
        g, d, done = state.g, state.d, state.iteration + 1
        d_loss = g_loss = on_real = on_fake = d_gradient = g_gradient = math.nan
        for update in self.updates(state, noises):
            raise_if_cancelled()
            norm = _check(update, done)
            if update.real is None:
                g, g_loss, g_gradient = update.after, update.loss, norm
                if not s.d_steps:  # a frozen D scores no batch of its own
                    on_fake = float(game.loss.output(update.scores).mean())
            else:
                d, d_loss, d_gradient = update.after, update.loss, norm
                on_real, on_fake = (
                    game.loss.output(update.scores).reshape(2, -1).dot(_shares(s.batch)).tolist()
                )

        keep = min(s.average, done / (done + 9))  # early on, the average forgets the untrained G quickly
        average = g.weights + keep * (state.average - g.weights) if keep else g.weights
        measures = (
            state.measures.append(self.measure(done, average)) if _is_measured(done) else state.measures
        )
        log = state.log.append((d_loss, g_loss, on_real, on_fake, d_gradient, g_gradient))
        return GanState(done, g, d, average, log, measures)

    def generate(self, weights: Array, latent: Array) -> Array:
        """Give G's samples, in the data's units."""
        return self.generator(weights, latent) * self.data.scale

    def measures(self, state: GanState) -> Array:
        return measured_to(state.iteration, state.measures, self.measure, state.average)

    @np.errstate(all="ignore")
    def measure(self, iteration: int, weights: Array) -> tuple[float, ...]:
        """Work out a row of MEASURES."""
        data = self.data
        samples = self.generate(weights, data.held_latent[:, :JUDGED])
        covered, good = count_modes(samples, data.law) if data.has_modes else (math.nan, math.nan)
        spread = math.nan
        if covered > 0:
            spread = mode_spread(self.generate(weights, data.held_latent[:, -EXPORTED:]), data.law)
        return iteration, sliced_distance(sorted_slices(samples), data.real_slices), covered, good, spread


@lru_cache(maxsize=8)
def _shares(count: int) -> Array:
    """A product with these is a mean, in a fraction of the time that numpy's own takes."""
    return np.full(count, 1 / count, np.float32)


def _block_length(batch: int) -> int:
    """Small batches are drawn for many iterations at once, which saves a tenth of the time."""
    return min(4096 // batch, 32)


def _noise_block(data: Data, seed: int, block: int, update: int, batch: int) -> list[Noise]:
    rng, length = stream(seed, _NOISE_STREAM, block, update), _block_length(batch)
    count = length * batch
    parts = (
        data.real_batch(rng, count),
        rng.random(count, np.float32),
        data.latent(rng, count),
        data.latent(rng, count),
    )
    batches = (part.reshape(*part.shape[:-1], length, batch).swapaxes(-2, 0).copy() for part in parts)
    return list(map(Noise, *batches))


def _is_measured(iteration: int) -> bool:
    """Often at first, and then every 128 iterations. The end of the run plays no part, so it can move."""
    return iteration % min(1 << (iteration // 24).bit_length(), 128) == 0


def _check(update: Update, iteration: int) -> float:
    """The norm of the gradient, unless training has diverged."""
    player, weights = "G" if update.real is None else "D", update.after.weights
    norm = math.sqrt(update.gradient.dot(update.gradient))
    if not np.vdot(update.fake, update.fake) < _MAX_SAMPLE**2 * update.fake.size:
        cause = f"G's samples have run off beyond {_MAX_SAMPLE:,.0f}"
    elif not math.isfinite(update.loss + update.penalty + norm):
        cause = f"{player}'s loss or its gradient overflowed"
    elif not weights.dot(weights) < _MAX_WEIGHTS**2:
        cause = f"{player}'s weights grew beyond {_MAX_WEIGHTS:,.0f}"
    else:
        return norm
    raise Halted(f"Training diverged in iteration {iteration:,}: {cause}.")
