"""One iteration of a GAN or a VAE on the pictures' coefficients, and the measures of its generator."""

import math
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.core.errors import Halted
from estlab.engine.lab_common.picture_sets import PictureSet, picture_set
from estlab.engine.lab_common.training_curves import measured_to
from estlab.engine.labs.images.settings import ImagesSettings
from estlab.engine.labs.images.vae import evidence
from estlab.engine.numerics.gan import Game, Noise, update_discriminator, update_generator
from estlab.engine.numerics.gan_losses import LOSSES
from estlab.engine.numerics.neighbours import coverage, nearest, squared_reach
from estlab.engine.numerics.network import Network
from estlab.engine.numerics.optimisers import Learner, adam
from estlab.engine.numerics.picture_space import CODE_SIZE, DEPTH, WIDTH, generator_network
from estlab.engine.numerics.sampling import stream
from estlab.engine.numerics.trace import Trace

LOSS_NAMES = {"gan": ("d_loss", "g_loss"), "vae": ("misfit", "divergence")}
MEASURES = ("iteration", "coverage", "nearest")

_JUDGED, _SEARCHED = 1000, 100  # samples behind the coverage, and behind the distance to the training set
_AVERAGE = 0.995
_MAX_WEIGHTS = 1e4
_NOISE_STREAM, _WEIGHT_STREAM, _JUDGE_STREAM = range(3)


class ImagesState(NamedTuple):
    iteration: int
    g: Learner
    other: Learner  # the discriminator, or the encoder
    average: Array  # of G's weights: the generator that is the result
    losses: Trace
    measures: Trace  # a row of MEASURES now and then


class Judge:
    """Distances are between coefficients in pixel units, so they are those between pictures."""

    def __init__(self, pictures: PictureSet, training_size: int, latent_size: int, seed: int) -> None:
        space, rng = pictures.space, stream(seed, _JUDGE_STREAM)
        self.units, everything = space.units, pictures.codes * space.units
        self.seen = everything[:training_size]
        count = min(_JUDGED, len(everything) // 2)
        self._real, others = everything[-count:], everything[:count]
        self._reach = squared_reach(self._real)
        self.latent = rng.standard_normal((_JUDGED, latent_size), np.float32).T
        gaussian = rng.standard_normal((count, CODE_SIZE), np.float32) * np.sqrt(space.variances[:CODE_SIZE])
        self.real_coverage, self.gaussian_coverage = self.coverage(others), self.coverage(gaussian)
        self.held_out_distance = self.distance(space.codes(pictures.held_out) * space.units)

    def coverage(self, samples: Array) -> float:
        return coverage(self._real, self._reach, samples[: len(self._real)])

    def distance(self, samples: Array) -> float:
        return float(np.median(nearest(samples[:_SEARCHED], self.seen)[1]))


@large_cache(4)
def _judge(dataset: str, training_size: int, latent_size: int, seed: int) -> Judge:
    return Judge(picture_set(dataset), training_size, latent_size, seed)


class Trainer:
    def __init__(self, settings: ImagesSettings) -> None:
        self.settings, self.generator = settings, generator_network(settings.latent_size)
        outputs = 1 if settings.model == "gan" else 2 * settings.latent_size
        self._other = Network(CODE_SIZE, DEPTH, WIDTH, outputs, "leaky_relu")

    @cached_property
    def pictures(self) -> PictureSet:
        return picture_set(self.settings.dataset)

    @cached_property
    def judge(self) -> Judge:
        s = self.settings
        return _judge(s.dataset, s.training_size, s.latent_size, s.seed)

    def start(self) -> ImagesState:
        g = self.generator.first_weights(stream(self.settings.seed, _WEIGHT_STREAM, 0))
        other = self._other.first_weights(stream(self.settings.seed, _WEIGHT_STREAM, 1))
        if self.settings.model == "vae":
            self._other.matrices(other)[-1][:] *= 0.1  # its sds start near 1, and not near e^±3
        return ImagesState(0, Learner(g), Learner(other), g, Trace(2), Trace(len(MEASURES)))

    def noise(self, iteration: int) -> Noise:
        s, rng = self.settings.at(iteration), stream(self.settings.seed, _NOISE_STREAM, iteration)
        codes = self.pictures.codes[: s.training_size]
        latents = rng.standard_normal((2, s.latent_size, s.batch), np.float32)
        return Noise(codes[rng.integers(len(codes), size=s.batch)].T, np.zeros(s.batch), *latents)

    @np.errstate(all="ignore")
    def step(self, state: ImagesState, noise: Noise) -> ImagesState:
        s, done = self.settings.at(state.iteration), state.iteration + 1
        rate = s.rate * (min(1.0, s.decay_after / done) if s.decay_after else 1.0)
        g, other, losses = (self._gan if s.model == "gan" else self._vae)(s, state, noise, rate)
        if not (
            math.isfinite(sum(losses)) and all(n.weights @ n.weights < _MAX_WEIGHTS**2 for n in (g, other))
        ):
            raise Halted(f"Training diverged in iteration {done:,}: a loss or the weights overflowed.")
        average = state.average - g.weights
        average *= min(_AVERAGE, done / (done + 9))  # early on, the untrained G is quickly forgotten
        average += g.weights
        measured = done % min(16 << (done // 200).bit_length(), 256) == 0
        measures = state.measures.append(self._measure(done, average)) if measured else state.measures
        return ImagesState(done, g, other, average, state.losses.append(losses), measures)

    def _gan(
        self, s: ImagesSettings, state: ImagesState, noise: Noise, rate: float
    ) -> tuple[Learner, Learner, tuple[float, float]]:
        optimise = partial(adam, beta1=0.5, beta2=0.99)
        game = Game(self.generator, self._other, LOSSES["cross_entropy"], False, s.r1, 0.0, optimise)
        d = update_discriminator(game, state.g.weights, state.other, noise, rate)
        g = update_generator(game, state.g, d.after.weights, noise, rate)
        return g.after, d.after, (d.loss, g.loss)

    def _vae(
        self, s: ImagesSettings, state: ImagesState, noise: Noise, rate: float
    ) -> tuple[Learner, Learner, tuple[float, float]]:
        precision = (self.pictures.space.units / s.decoder_sd) ** 2
        weights = state.g.weights, state.other.weights
        found = evidence(self.generator, self._other, *weights, noise.real, noise.d_latent, precision)
        g = adam(state.g, found.by_decoder, rate, 0.9, 0.99)
        return g, adam(state.other, found.by_encoder, rate, 0.9, 0.99), (found.misfit, found.divergence)

    def samples(self, weights: Array, latent: Array) -> Array:
        """Give G's samples as the judge takes them."""
        return self.generator(weights, latent).T * self.judge.units

    def measures(self, state: ImagesState) -> Array:
        return measured_to(state.iteration, state.measures, self._measure, state.average)

    def _measure(self, iteration: int, weights: Array) -> tuple[float, ...]:
        samples = self.samples(weights, self.judge.latent)
        return iteration, self.judge.coverage(samples), self.judge.distance(samples)
