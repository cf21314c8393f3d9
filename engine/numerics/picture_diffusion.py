"""A diffusion model of pictures. It works on their codes, as the GAN and the VAE do: see picture_space.py.

diffusion.py has the method and the sampler. Here is a denoiser that suits pictures, and how it is trained.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.numerics import diffusion
from estlab.engine.numerics.diffusion import Batch, SamplerStep
from estlab.engine.numerics.network import Network
from estlab.engine.numerics.picture_space import CODE_SIZE, LEAST_UNIT
from estlab.engine.numerics.sampling import stream

SAMPLING_STEPS = 16

# The network sees the sines and cosines of log σ at these frequencies.
_LEVEL_FREQUENCIES = np.arange(1, 5, dtype=np.float32)[:, None]
_INPUTS = CODE_SIZE + 1 + 2 * len(_LEVEL_FREQUENCIES)
_DOUBT_SPEED = 8  # Adam moves every weight about equally fast, and log r² has far to go.
# These two keep a model that is diverging from overflowing. A sound one comes nowhere near them.
_WIDEST_DOUBT = 30  # log r² stays within this of the logarithm of the code's variance.
_LARGEST_CODE = 1e3

_LOWEST_LEVEL = 0.12  # The lowest σ is this many typical sds of a code. Below it, D changes x little.
_MIDDLE_LEVEL = 0.75  # In training, the median σ is this many typical sds.
_LEVEL_SPREAD = 0.8  # In training, log σ has this sd.
_HIGHEST_LEVEL = 1.5  # The highest σ is this many sds of the largest code.


class Shape(NamedTuple):
    """The hidden layers of a denoiser's network."""

    depth: int
    width: int


LIVE_SHAPE = Shape(2, 256)  # It trains in seconds, in the images lab.
SHIPPED_SHAPE = Shape(3, 384)  # It trains in minutes, and is the restore lab's built-in prior.


class PictureDenoiser:
    """A network guesses the clean codes, and the linear rule for the prior N(m, r²) corrects its guess m:

        D(x, σ) = m + r²/(r² + σ²)·(x − m),    m = network(x, σ).

    The doubt r is learned too, one for each code. At first m is 0 and r is the code's sd, so the untrained
    denoiser is the linear MMSE rule. Unlike `NetworkDenoiser`, it need not carry the noise through its
    hidden layers in order to subtract it. With 128 codes, that would take up most of their units.

    The weights are one vector: those of the network, and then one for each r.
    """

    def __init__(self, variances: Array, shape: Shape) -> None:
        """`variances` is (CODE_SIZE,), of the codes. Their mean is 0."""
        self.variances = variances.astype(np.float32)[:, None]
        self._network = Network(_INPUTS, shape.depth, shape.width, CODE_SIZE, "leaky_relu")
        self.size = self._network.size + CODE_SIZE
        self._typical_sd = float(variances.mean()) ** 0.5
        # Each output's unit is the geometric mean of its code's own sd and the typical one.
        self._output_units = np.sqrt(np.sqrt(self.variances) * self._typical_sd)
        self.lowest_level = _LOWEST_LEVEL * self._typical_sd
        self.highest_level = _HIGHEST_LEVEL * float(variances.max()) ** 0.5

    def first_weights(self, rng: Generator) -> Array:
        """Return the weights with which D is the linear rule."""
        weights = self._network.first_weights(rng)
        output_layer = self._network.matrices(weights)[-1]
        output_layer[...] = 0
        return np.concatenate([weights, np.zeros(CODE_SIZE, np.float32)])

    def __call__(self, weights: Array, x: Array, sigma: Array | float) -> Array:
        """Return D(x, σ), (CODE_SIZE, samples). σ > 0 is one number, or one for each sample."""
        guess = self._output_units * self._network(weights[:-CODE_SIZE], self._inputs(x, sigma))
        return guess + self._gains(weights, sigma) * (x - guess)

    def batch(self, codes: Array, size: int, rng: Generator, evenly: bool = False) -> Batch:
        """Return training pairs, drawn from codes that are (pictures, CODE_SIZE).

        Their σ is log-normal about the middle levels, at which a picture takes shape. That gives good
        samples soonest. A long training can afford to spread them `evenly` over the octaves.
        """
        clean = codes[rng.integers(len(codes), size=size)].T
        if evenly:
            sigma = diffusion.log_uniform(self.lowest_level, self.highest_level, size, rng)
        else:
            spread = np.exp(_LEVEL_SPREAD * rng.standard_normal(size, np.float32))
            sigma = _MIDDLE_LEVEL * self._typical_sd * spread
        return Batch(clean, sigma, rng.standard_normal(clean.shape, np.float32))

    def loss_and_gradient(self, weights: Array, batch: Batch) -> tuple[float, Array]:
        """Return the mean of (D − θ)²·(1/σ² + 1/s²) over the batch and the codes, and its gradient.

        s is the typical sd of a code. The factor makes all noise levels count about equally.
        """
        clean, sigma, noise = batch
        x = clean + sigma * noise
        tape = self._network.forward(weights[:-CODE_SIZE], self._inputs(x, sigma), reuse=True)
        guess = self._output_units * tape.output
        gains = self._gains(weights, sigma)
        correction = gains * (x - guess)
        error = guess + correction - clean
        by_denoised = error * (1 / sigma**2 + 1 / self._typical_sd**2) * (2 / error.size)

        # With the gain g, ∂D/∂m = 1 − g and ∂D/∂(log r²) = (1 − g)·g·(x − m).
        by_guess = by_denoised * (1 - gains)
        by_network = self._network.backpropagate(tape, by_guess * self._output_units)
        by_doubts = _DOUBT_SPEED * np.vecdot(by_guess, correction)
        return float(np.vdot(by_denoised, error)) / 2, np.concatenate([by_network, by_doubts])

    def _gains(self, weights: Array, sigma: Array | float) -> Array:
        """Return r²/(r² + σ²), with a row for each code."""
        log_shares = (_DOUBT_SPEED * weights[-CODE_SIZE:, None]).clip(-_WIDEST_DOUBT, _WIDEST_DOUBT)
        doubts = self.variances * np.exp(log_shares)
        return doubts / (doubts + sigma**2)

    def _inputs(self, x: Array, sigma: Array | float) -> Array:
        """Return the network's inputs: the codes, and ½·log(σ/s) with its sines and cosines.

        Each code is the linear rule's estimate, divided by the code's sd. So one that holds only noise is
        near 0, and does not distract the network.
        """
        level = np.log(np.atleast_1d(sigma) / self._typical_sd) / 2
        phases = _LEVEL_FREQUENCIES * level
        inputs = np.empty((_INPUTS, x.shape[1]), np.float32)
        inputs[:CODE_SIZE] = x * (np.sqrt(self.variances) / (self.variances + sigma**2))
        inputs[CODE_SIZE:] = np.vstack([level, np.sin(phases), np.cos(phases)])
        return inputs


@dataclass(frozen=True, eq=False)
class PictureDiffusion:
    """A trained denoiser of codes, and the pictures that they stand for: mean + codes·patterns."""

    denoiser: PictureDenoiser
    weights: Array
    mean: Array  # (pixels,)
    patterns: Array  # (CODE_SIZE, pixels)

    def denoise(self, x: Array, sigma: float) -> Array:
        """Return D(x, σ), (CODE_SIZE, samples)."""
        return self.denoiser(self.weights, x, sigma).clip(-_LARGEST_CODE, _LARGEST_CODE)

    def trail(self, latent: Array) -> Iterator[SamplerStep]:
        """Yield the sampler's steps from standard normal z, which is (CODE_SIZE, samples)."""
        return diffusion.trail(self.denoise, self._start(latent), self._levels)

    def codes(self, latent: Array) -> Array:
        """Return where the `trail` ends, (CODE_SIZE, samples)."""
        return diffusion.sample(self.denoise, self._start(latent), self._levels)

    def rows(self, codes: Array) -> Array:
        """Return (samples, pixels) for codes that are (CODE_SIZE, samples)."""
        return self.mean + codes.T @ self.patterns

    def noisy_rows(self, codes: Array, sigma: float) -> Array:
        """Return `rows` for codes that hold noise of this level, with the noise that they leave out.

        Outside the patterns, the model's pictures do not vary. So a sample there is pure noise, which the
        denoiser would ignore, and which only has to be drawn when it is shown. It is the same every time.
        """
        lengths = np.linalg.norm(self.patterns, axis=1)
        basis = self.patterns[lengths > 0] / lengths[lengths > 0, None]
        white = stream(0).standard_normal((codes.shape[1], len(self.mean)), np.float32)
        outside = white - white @ basis.T @ basis
        return self.rows(codes) + sigma * LEAST_UNIT * outside

    def __call__(self, latent: Array) -> Array:
        """Return the picture that each z becomes, as (samples, pixels)."""
        return self.rows(self.codes(latent))

    @property
    def _levels(self) -> Array:
        return diffusion.noise_levels(self.denoiser.highest_level, self.denoiser.lowest_level, SAMPLING_STEPS)

    def _start(self, latent: Array) -> Array:
        """Return noise with the variance that x has at the highest level."""
        return np.sqrt(self.denoiser.variances + self.denoiser.highest_level**2) * latent
