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
from estlab.engine.lab_common.points.data import PointData
from estlab.engine.lab_common.points.latent import LatentLaw
from estlab.engine.lab_common.points.measures import MEASURES, Judge, Quality
from estlab.engine.lab_common.points.region import Region
from estlab.engine.lab_common.training_curves import measured_to, power_of_two_above
from estlab.engine.labs.gan.settings import GanSettings
from estlab.engine.labs.gan.typed_loss import typed_loss
from estlab.engine.numerics.gan import Game, Noise, Update, update_discriminator, update_generator
from estlab.engine.numerics.gan_losses import LOSSES
from estlab.engine.numerics.network import Network
from estlab.engine.numerics.optimisers import Learner, adam, averaged, sgd
from estlab.engine.numerics.sampling import stream
from estlab.engine.numerics.trace import Trace
from estlab.engine.numerics.wave_network import WaveNetwork

# Each comes from a player's last update in the iteration, and is NaN if there was none.
LOG = ("d_loss", "g_loss", "d_real", "d_generated", "d_gradient", "g_gradient")

_NOISE_STREAM = 0
_WEIGHT_STREAM = 1

# Training has diverged beyond these: the norm of a network's weights, and the rms of G's samples.
_MAX_WEIGHTS = 1e5
_MAX_SAMPLE = 1e3

# The noise of several iterations is drawn as one block, which saves a tenth of the time.
_BLOCK_SAMPLES = 4096
_MOST_BLOCK_ITERATIONS = 32
_KEPT_BLOCKS = 12  # An iteration needs one for each of up to 10 updates.

_MEASURED_AT_FIRST = 24  # After so many iterations, the gap doubles whenever the run's length does.
_MOST_ITERATIONS_UNMEASURED = 128


class GanState(NamedTuple):
    """All that the run has learned and logged after some iterations."""

    iteration: int
    g: Learner
    d: Learner
    average: Array  # This running average of G's weights is the run's result.
    log: Trace  # It has a row of LOG for each iteration.
    measures: Trace  # It has a row of MEASURES for some of the iterations.


class Period(NamedTuple):
    """What holds from the start, or from one edit of the settings, until the next edit."""

    start: int
    settings: GanSettings
    game: Game


class Trainer:
    """The data, the networks and the rules of one run. It holds nothing that changes as the run goes on."""

    def __init__(self, settings: GanSettings) -> None:
        self.settings = settings
        self.latent = LatentLaw(settings.latent_law, settings.latent_size, settings.seed)
        self.data = PointData(settings, self.latent.sample)
        self.judge = Judge(self.data)
        self.region = Region(self.data, settings.g_start)

        dimensions = self.data.dimensions
        self.generator = Network(
            settings.latent_size, settings.g_depth, settings.g_width, dimensions, settings.g_activation
        )
        self.discriminator = _discriminator(settings, dimensions)
        self._noise_block = lru_cache(_KEPT_BLOCKS)(
            partial(_noise_block, self.data, self.latent, settings.seed)
        )

        self._starts = sorted({0, *(edit.iteration for edit in settings.edits)})
        self.periods = [self._period_from(start) for start in self._starts]

    def _period_from(self, start: int) -> Period:
        """Return the settings in force once `start` iterations are done, and their game."""
        settings = self.settings.at(start)
        loss = typed_loss(settings.phi, settings.psi) if settings.loss == "typed" else LOSSES[settings.loss]
        tuned_adam = partial(adam, beta1=settings.beta1, beta2=settings.beta2)
        game = Game(
            self.generator,
            self.discriminator,
            loss,
            minimax=settings.generator_loss == "minimax",
            r1=settings.r1,
            lipschitz=settings.lipschitz if loss.needs_lipschitz else 0.0,
            optimise=tuned_adam if settings.optimiser == "adam" else sgd,
        )
        return Period(start, settings, game)

    def period(self, iteration: int) -> Period:
        """Return the period in force once so many iterations are done."""
        return self.periods[bisect_right(self._starts, iteration) - 1]

    def start(self) -> GanState:
        """Return the untrained networks."""
        seed = self.settings.seed
        g = self.generator.first_weights(stream(seed, _WEIGHT_STREAM, 0))
        output_layer = self.generator.matrices(g)[-1]
        output_layer[:, -1] = self.settings.g_start / self.data.scale  # The last column is the bias.
        d = self.discriminator.first_weights(stream(seed, _WEIGHT_STREAM, 1), first_bias_sd=1.0)
        measures = Trace(len(MEASURES)).append(self._measure(0, g))
        return GanState(0, Learner(g), Learner(d), g, Trace(len(LOG)), measures)

    def noise(self, iteration: int) -> list[Noise]:
        """Return the random numbers of each update in an iteration.

        Each update has a stream of its own, so a branch with other updates or losses meets the same noise.
        """
        settings = self.period(iteration).settings
        block, offset = divmod(iteration, _block_length(settings.batch))
        updates = range(max(settings.d_steps, settings.g_steps))
        return [self._noise_block(block, update, settings.batch)[offset] for update in updates]

    def updates(self, state: GanState, noises: list[Noise]) -> Iterator[Update]:
        """Yield the next iteration's updates in order. Turn numpy's warnings off, as they may overflow."""
        _, settings, game = self.period(state.iteration)
        decay = 1.0
        if settings.decay_after:
            decay = min(1.0, settings.decay_after / (state.iteration + 1)) ** 2
        if isinstance(self.discriminator, WaveNetwork) and state.iteration < settings.waves_after:
            game = replace(game, frozen=self.discriminator.wave_weights)

        g = state.g
        d = state.d
        for noise in noises[: settings.d_steps]:
            update = update_discriminator(game, g.weights, d, noise, settings.d_rate * decay)
            d = update.after
            yield update
        for noise in noises[: settings.g_steps]:
            update = update_generator(game, g, d.weights, noise, settings.g_rate * decay)
            g = update.after
            yield update

    @np.errstate(all="ignore")
    def step(self, state: GanState, noises: list[Noise]) -> GanState:
        """Return the state after one more iteration. Raises Halted if training diverges in it."""
        _, settings, game = self.period(state.iteration)
        done = state.iteration + 1
        g = state.g
        d = state.d
        logged = dict.fromkeys(LOG, math.nan)
        for update in self.updates(state, noises):
            raise_if_cancelled()
            gradient_norm = math.sqrt(update.gradient.dot(update.gradient))
            _halt_if_diverged(update, gradient_norm, done)
            if update.player == "D":
                d = update.after
                logged["d_loss"] = update.loss
                logged["d_gradient"] = gradient_norm
                logged["d_real"], logged["d_generated"] = _means_of_halves(game.loss.output(update.scores))
            else:
                g = update.after
                logged["g_loss"] = update.loss
                logged["g_gradient"] = gradient_norm
                if settings.d_steps == 0:  # A frozen D scores no batch of its own.
                    logged["d_generated"] = float(game.loss.output(update.scores).mean())

        average = averaged(state.average, g.weights, settings.average, done)
        measures = state.measures
        if _is_measured(done):
            measures = measures.append(self._measure(done, average))
        return GanState(done, g, d, average, state.log.append(tuple(logged.values())), measures)

    def generate(self, weights: Array, latent: Array) -> Array:
        """Return G(z) in the data's units, as (dimensions, samples)."""
        return self.generator(weights, latent) * self.data.scale

    def result(self, weights: Array) -> Array:
        """Return the samples that a run exports, from the G with these weights."""
        return self.judge.result(partial(self.generate, weights))

    def quality(self, weights: Array) -> Quality:
        """Return the measures of the G with these weights."""
        return self.judge.quality(partial(self.generate, weights))

    def measures(self, state: GanState) -> Array:
        """Return the rows of MEASURES so far, ending in one for this state."""
        return measured_to(state.iteration, state.measures, self._measure, state.average)

    def _measure(self, iteration: int, weights: Array) -> tuple[float, ...]:
        return self.quality(weights).row(iteration)


def _discriminator(settings: GanSettings, dimensions: int) -> Network:
    """Return D's network, with waves if the settings ask for them."""
    if settings.d_waves:
        return WaveNetwork(dimensions, settings.d_depth, settings.d_width, settings.d_activation)
    return Network(dimensions, settings.d_depth, settings.d_width, 1, settings.d_activation)


def _means_of_halves(values: Array) -> list[float]:
    """Return the mean of the first half and of the second. A product is quicker than numpy's own mean."""
    return values.reshape(2, -1).dot(_equal_shares(len(values) // 2)).tolist()


@lru_cache(maxsize=8)
def _equal_shares(count: int) -> Array:
    return np.full(count, 1 / count, np.float32)


def _block_length(batch: int) -> int:
    """Return the number of iterations whose noise is drawn together."""
    return min(_BLOCK_SAMPLES // batch, _MOST_BLOCK_ITERATIONS)


def _noise_block(
    data: PointData, latent: LatentLaw, seed: int, block: int, update: int, batch: int
) -> list[Noise]:
    """Return the noise of one update, counted within its iteration, for each iteration of a block."""
    rng = stream(seed, _NOISE_STREAM, block, update)
    length = _block_length(batch)
    count = length * batch

    def by_iteration(columns: Array) -> Array:
        """Return (rows, count) as (length, rows, batch), with each batch in one piece of memory."""
        return columns.reshape(-1, length, batch).swapaxes(0, 1).copy()

    real = by_iteration(data.real_batch(rng, count))
    mix = rng.random(count, np.float32).reshape(length, batch)
    d_latent = by_iteration(latent.sample(rng, count))
    g_latent = by_iteration(latent.sample(rng, count))
    return list(map(Noise, real, mix, d_latent, g_latent))


def _is_measured(iteration: int) -> bool:
    """Tell whether G is measured after this iteration. The end of the run plays no part, so it can move."""
    gap = min(power_of_two_above(iteration // _MEASURED_AT_FIRST), _MOST_ITERATIONS_UNMEASURED)
    return iteration % gap == 0


def _halt_if_diverged(update: Update, gradient_norm: float, iteration: int) -> None:
    """Raise Halted, with the cause, if the update has overflowed. The tests are written so that NaN fails."""
    weights = update.after.weights
    if not np.vdot(update.fake, update.fake) < _MAX_SAMPLE**2 * update.fake.size:
        cause = f"G's samples have run off beyond {_MAX_SAMPLE:,.0f}"
    elif not math.isfinite(update.loss + update.penalty + gradient_norm):
        cause = f"{update.player}'s loss or its gradient overflowed"
    elif not weights.dot(weights) < _MAX_WEIGHTS**2:
        cause = f"{update.player}'s weights grew beyond {_MAX_WEIGHTS:,.0f}"
    else:
        return
    raise Halted(f"Training diverged in iteration {iteration:,}: {cause}.")
