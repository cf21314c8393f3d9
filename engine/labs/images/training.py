"""One iteration of a GAN, a VAE or a diffusion model, on the pictures' principal components.

The GAN plays the game of engine/numerics/gan.py, and the VAE's loss is in vae.py. The diffusion model is
that of engine/numerics/picture_diffusion.py. Its generator G is the whole sampler.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.core.errors import Halted
from estlab.engine.lab_common.picture_sets import PictureSet, picture_set
from estlab.engine.lab_common.training_curves import measured_to, power_of_two_above
from estlab.engine.labs.images.judge import Measures, PictureJudge, judge_of
from estlab.engine.labs.images.settings import ImagesSettings
from estlab.engine.labs.images.vae import evidence
from estlab.engine.numerics import diffusion
from estlab.engine.numerics.diffusion import Batch
from estlab.engine.numerics.gan import Game, Noise, update_discriminator, update_generator
from estlab.engine.numerics.gan_losses import LOSSES
from estlab.engine.numerics.network import Network
from estlab.engine.numerics.optimisers import Learner, adam, averaged
from estlab.engine.numerics.picture_diffusion import LIVE_SHAPE, PictureDenoiser, PictureDiffusion
from estlab.engine.numerics.picture_space import CODE_SIZE, DEPTH, WIDTH, PictureGenerator, generator_network
from estlab.engine.numerics.sampling import stream
from estlab.engine.numerics.trace import Trace

LOSS_NAMES = {"gan": ("d_loss", "g_loss"), "vae": ("misfit", "divergence"), "diffusion": ("denoising",)}

_NOISE_STREAM = 0
_WEIGHT_STREAM = 1

_GAN_ADAM = partial(adam, beta1=0.5, beta2=0.99)
_VAE_ADAM = partial(adam, beta1=0.9, beta2=0.99)
_AVERAGE = 0.995  # The average of G's weights keeps this share of itself in each iteration.
_ENCODER_START = 0.1  # Its last layer is shrunk by this, so that its sds start near 1 and not near e^±3.
_MAX_WEIGHTS = 1e4  # Training has diverged once the norm of a network's weights passes this.
_MAX_DENOISING_LOSS = 1e3  # It has also diverged once a denoiser's loss, which starts below 1, passes this.

# G is measured every _FIRST_GAP iterations at first. Then the gap doubles whenever the run's length does.
_FIRST_GAP = 16
_FIRST_STRETCH = 200
_LONGEST_GAP = 256
_DIFFUSION_GAP = 250  # Each of its samples takes many passes through the network, so it is measured seldom.

Draw = Noise | Batch


class ImagesState(NamedTuple):
    """All that the run has learned and logged after some iterations."""

    iteration: int
    g: Learner  # In a diffusion model, this is the denoiser.
    other: Learner  # This is the discriminator or the encoder. A diffusion model has no weights here.
    average: Array  # This running average of G's weights is the run's result.
    losses: Trace  # It has a row of LOSS_NAMES for each iteration.
    measures: Trace  # It has a row of Measures for some of the iterations.


class _Learned(NamedTuple):
    """Both networks after one iteration, and the losses that they had before it."""

    g: Learner
    other: Learner
    losses: tuple[float, ...]


class Trainer:
    """The pictures and the networks of one run. The pictures are loaded when they are first needed."""

    def __init__(self, settings: ImagesSettings) -> None:
        self.settings = settings
        self.generator = generator_network(settings.latent_size)
        # D gives one score. The encoder gives a mean and an sd for each entry of z.
        outputs = 1 if settings.model == "gan" else 2 * settings.latent_size
        self._other = Network(CODE_SIZE, DEPTH, WIDTH, outputs, "leaky_relu")

    @cached_property
    def pictures(self) -> PictureSet:
        """The training pictures, the held-out ones, and their principal components."""
        return picture_set(self.settings.dataset)

    @cached_property
    def judge(self) -> PictureJudge:
        """What measures G."""
        settings = self.settings
        return judge_of(settings.dataset, settings.training_size, settings.z_size, settings.seed)

    @cached_property
    def _denoiser(self) -> PictureDenoiser:
        return PictureDenoiser(self.pictures.space.code_variances, LIVE_SHAPE)

    def model(self, weights: Array) -> PictureGenerator | PictureDiffusion:
        """Return the G that has these weights."""
        space = self.pictures.space
        if self.settings.is_diffusion:
            return PictureDiffusion(self._denoiser, weights, space.mean, space.patterns)
        return space.generator(weights)

    def start(self) -> ImagesState:
        """Return the untrained networks."""
        rng = stream(self.settings.seed, _WEIGHT_STREAM, 0)
        if self.settings.is_diffusion:
            g = self._denoiser.first_weights(rng)
            other = np.zeros(0, np.float32)
        else:
            g = self.generator.first_weights(rng)
            other = self._other.first_weights(stream(self.settings.seed, _WEIGHT_STREAM, 1))
        if self.settings.model == "vae":
            output_layer = self._other.matrices(other)[-1]
            output_layer *= _ENCODER_START
        losses = Trace(len(LOSS_NAMES[self.settings.model]))
        return ImagesState(0, Learner(g), Learner(other), g, losses, Trace(len(Measures._fields)))

    def noise(self, iteration: int) -> Draw:
        """Return an iteration's batch of pictures and its noise. A VAE takes `d_latent` as its noise ε."""
        settings = self.settings.at(iteration)
        rng = stream(settings.seed, _NOISE_STREAM, iteration)
        codes = self.pictures.codes[: settings.training_size]
        if settings.is_diffusion:
            return self._denoiser.batch(codes, settings.batch, rng)
        d_latent, g_latent = rng.standard_normal((2, settings.latent_size, settings.batch), np.float32)
        real = codes[rng.integers(len(codes), size=settings.batch)].T
        unused_mix = np.zeros(settings.batch)  # Only the Lipschitz penalty reads it, and this lab has none.
        return Noise(real, unused_mix, d_latent, g_latent)

    @np.errstate(all="ignore")
    def step(self, state: ImagesState, draw: Draw) -> ImagesState:
        """Return the state after one more iteration. Raises Halted if training diverges in it."""
        settings = self.settings.at(state.iteration)
        done = state.iteration + 1
        rate = settings.rate
        if settings.decay_after:
            rate *= min(1.0, settings.decay_after / done)

        if isinstance(draw, Batch):
            g, other, losses = self._learn_to_denoise(state, draw, rate)
        elif settings.model == "gan":
            g, other, losses = self._learn_as_gan(settings, state, draw, rate)
        else:
            g, other, losses = self._learn_as_vae(settings, state, draw, rate)
        most_loss = _MAX_DENOISING_LOSS if settings.is_diffusion else math.inf
        if not (sum(losses) < most_loss and _is_sound(g) and _is_sound(other)):
            raise Halted(
                f"Training diverged in iteration {done:,}: a loss or the weights blew up. "
                "Try a lower learning rate."
            )

        average = averaged(state.average, g.weights, _AVERAGE, done)
        measures = state.measures
        if _is_measured(settings, done):
            measures = measures.append(self._measure(done, average))
        return ImagesState(done, g, other, average, state.losses.append(losses), measures)

    def _learn_as_gan(
        self, settings: ImagesSettings, state: ImagesState, noise: Noise, rate: float
    ) -> _Learned:
        """Return one update of D and then one of G, under non-saturating cross-entropy with R1."""
        game = Game(
            self.generator,
            self._other,
            LOSSES["cross_entropy"],
            minimax=False,
            r1=settings.r1,
            lipschitz=0.0,
            optimise=_GAN_ADAM,
        )
        d = update_discriminator(game, state.g.weights, state.other, noise, rate)
        g = update_generator(game, state.g, d.after.weights, noise, rate)
        return _Learned(g.after, d.after, (d.loss, g.loss))

    def _learn_as_vae(
        self, settings: ImagesSettings, state: ImagesState, noise: Noise, rate: float
    ) -> _Learned:
        """Return one update of the decoder G and the encoder together."""
        # The decoder's sd is in pixel units, and the networks work in the components' own.
        precision = (self.pictures.space.units / settings.decoder_sd) ** 2
        found = evidence(
            self.generator,
            self._other,
            state.g.weights,
            state.other.weights,
            noise.real,
            noise.d_latent,
            precision,
        )
        g = _VAE_ADAM(state.g, found.by_decoder, rate)
        encoder = _VAE_ADAM(state.other, found.by_encoder, rate)
        return _Learned(g, encoder, (found.misfit, found.divergence))

    def _learn_to_denoise(self, state: ImagesState, batch: Batch, rate: float) -> _Learned:
        """Return one update of the denoiser."""
        denoiser, loss = diffusion.learn(self._denoiser, state.g, batch, rate)
        return _Learned(denoiser, state.other, (loss,))

    def samples(self, weights: Array, latent: Array) -> Array:
        """Return G's samples as principal components in pixel units, as (samples, CODE_SIZE)."""
        return self.model(weights).codes(latent).T * self.judge.units

    def measures(self, state: ImagesState) -> list[Measures]:
        """Return the measures so far, ending in those of this state."""
        rows = measured_to(state.iteration, state.measures, self._measure, state.average)
        return [Measures(*row) for row in rows.tolist()]

    def measures_to_show(self, state: ImagesState) -> list[Measures]:
        """Return the measures for the screen. While a diffusion model trains, they end in the last logged.

        Measuring it afresh for every frame would take longer than its training.
        """
        if not self.settings.is_diffusion:
            return self.measures(state)
        if state.iteration < self.settings.iterations:
            logged = [Measures(*row) for row in state.measures.array().tolist()]
        else:
            logged = self.measures(state)
        return [self._untrained, *logged]

    @cached_property
    def _untrained(self) -> Measures:
        return Measures(*self._measure(0, self.start().average))

    def _measure(self, iteration: int, weights: Array) -> tuple[float, ...]:
        """Return the Measures of the G with these weights, as a plain tuple that a state can hold."""
        samples = self.samples(weights, self.judge.latent)
        return iteration, self.judge.coverage(samples), self.judge.distance(samples)


def _is_sound(learner: Learner) -> bool:
    """Tell whether the weights are finite and of a moderate size."""
    return bool(learner.weights @ learner.weights < _MAX_WEIGHTS**2)


def _is_measured(settings: ImagesSettings, iteration: int) -> bool:
    """Tell whether G is measured after this iteration."""
    if settings.is_diffusion:
        return iteration % _DIFFUSION_GAP == 0
    gap = min(_FIRST_GAP * power_of_two_above(iteration // _FIRST_STRETCH), _LONGEST_GAP)
    return iteration % gap == 0
