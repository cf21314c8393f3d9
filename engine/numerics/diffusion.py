"""Diffusion: an MMSE denoiser, applied again and again, turns noise into data.

A clean vector θ is seen as x = θ + σ·w, with w standard normal. The best denoiser is D(x, σ) = E[θ | x].
A network learns it from pairs, and the sampler follows it from a large σ down to 0. The notation and the
network's scaling are those of Karras et al. (2022). Samples are columns, as in network.py.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.numerics.network import Network
from estlab.engine.numerics.optimisers import Learner, adam

Denoiser = Callable[[Array, float], Array]  # D(x, σ), where x and D are (dimensions, samples)

_BETA1 = 0.9
_BETA2 = 0.99
_LOG_LEVEL_UNIT = 2.0  # log σ spans about 8, and this brings it near the size of the other inputs.
_FULLY_DAMPED = 40.0  # More would lead to subnormal numbers, with which the processor is slow.
_LEAST_EXPONENT = -100.0  # The same holds for the weights of a posterior, in double precision.
_WEIGHTS_AT_ONCE = 50_000  # So many of those weights fit in the processor's cache.


class Batch(NamedTuple):
    """Training pairs. Each has a noise level of its own, and the denoiser sees clean + sigma·noise."""

    clean: Array  # θ, (dimensions, samples)
    sigma: Array  # σ > 0, (samples,)
    noise: Array  # (dimensions, samples)


class NetworkDenoiser:
    """The linear MMSE rule, corrected by a network F. Its weights are a separate vector.

    Each component has the data's mean m and variance s², and so x has the variance v = s² + σ². Then

        D(x, σ) = m + (s²/v)·(x − m) + (σ·s/√v)·F(u, log σ),    u = (x − m)/√v.

    The first two terms are the linear rule, and σ·s/√v is the sd of its error. So at every noise level,
    F's input and its target both have the variance 1.
    """

    def __init__(
        self,
        mean: Array,
        variances: Array,
        depth: int,
        width: int,
        frequencies: Array | None = None,
    ) -> None:
        """`mean` and `variances` are (dimensions,). At least one variance must be above 0.

        frequencies: (waves, dimensions). For each row ω, F also gets the sine and cosine of ω·u. These
            Fourier features let a small network learn fine detail (Tancik et al., 2020).
        """
        dimensions = len(mean)
        if frequencies is None:
            frequencies = np.empty((0, dimensions))
        self._mean = mean.astype(np.float32)[:, None]
        self._variances = variances.astype(np.float32)[:, None]
        self._typical_sd = float(variances.mean()) ** 0.5
        self._frequencies = frequencies.astype(np.float32)
        inputs = dimensions + 2 * len(frequencies) + 1
        self.network = Network(inputs, depth, width, dimensions, "leaky_relu")

    def first_weights(self, rng: Generator) -> Array:
        """Return weights to start from. The last layer is 0, so the untrained denoiser is the linear rule."""
        weights = self.network.first_weights(rng)
        output_layer = self.network.matrices(weights)[-1]
        output_layer[...] = 0
        return weights

    def linear(self, x: Array, sigma: Array | float) -> Array:
        """Return the linear rule's estimate m + (s²/v)·(x − m). σ is one number, or one for each sample."""
        gain = self._variances / (self._variances + sigma**2)
        return self._mean + gain * (x - self._mean)

    def linear_error_sd(self, sigma: Array | float) -> Array:
        """Return σ·s/√v, the sd of the linear rule's error, with a row for each component."""
        return sigma * np.sqrt(self._variances / (self._variances + sigma**2))

    def __call__(self, weights: Array, x: Array, sigma: Array | float) -> Array:
        """Return D(x, σ), (dimensions, samples). σ > 0 is one number, or one for each sample."""
        correction = self.network(weights, self._inputs(x, sigma))
        return self.linear(x, sigma) + self.linear_error_sd(sigma) * correction

    def loss_and_gradient(self, weights: Array, batch: Batch) -> tuple[float, Array]:
        """Return the mean of ((D − θ)/(σ·s/√v))² over the batch and the components, and its gradient.

        This is the denoiser's squared error as a share of the linear rule's, so it starts near 1.
        """
        clean, sigma, noise = batch
        x = clean + sigma * noise
        # F's target is (θ − linear rule)/(σ·s/√v). In this form, no digits are lost where σ is small.
        sds = np.sqrt(self._variances)
        standardised = np.divide(clean - self._mean, sds, out=np.zeros_like(x), where=sds > 0)
        target = (sigma * standardised - sds * noise) / np.sqrt(self._variances + sigma**2)

        tape = self.network.forward(weights, self._inputs(x, sigma), reuse=True)
        error = tape.output - target
        loss = float(np.vdot(error, error)) / error.size
        return loss, self.network.backpropagate(tape, error * (2 / error.size))

    def _inputs(self, x: Array, sigma: Array | float) -> Array:
        """Return F's inputs, (inputs, samples): u, log σ, and the sines and cosines of ω·u."""
        sigma = np.atleast_1d(np.asarray(sigma, np.float32))
        noisy_variances = self._variances + sigma**2
        u = ((x - self._mean) / np.sqrt(noisy_variances)).astype(np.float32, copy=False)

        level = np.log(sigma / self._typical_sd) / _LOG_LEVEL_UNIT
        inputs = [u, np.broadcast_to(level, (1, x.shape[1]))]

        if len(self._frequencies):
            # Noise of variance q in a wave's phase shrinks its mean by e^(−q/2). Each wave is damped by
            # as much, so that F is not shown waves that hold only noise.
            phases = self._frequencies @ u
            phase_variances = self._frequencies**2 @ (sigma**2 / noisy_variances)
            damping = np.exp(-0.5 * phase_variances.clip(max=_FULLY_DAMPED))
            inputs += [damping * np.sin(phases), damping * np.cos(phases)]
        return np.concatenate(inputs)


class Trainable(Protocol):
    """A denoiser that can learn. `loss_and_gradient` takes its weights and a batch."""

    def loss_and_gradient(self, weights: Array, batch: Batch) -> tuple[float, Array]: ...


def learn(denoiser: Trainable, learner: Learner, batch: Batch, rate: float) -> tuple[Learner, float]:
    """Return the learner after one step of Adam on the batch, and the loss that it had before."""
    loss, gradient = denoiser.loss_and_gradient(learner.weights, batch)
    return adam(learner, gradient, rate, _BETA1, _BETA2), loss


def falling_rate(rate: float, iteration: int, iterations: int) -> float:
    """Return the learning rate after `iteration` steps. It falls in a line to 0 over the second half."""
    return rate * min(1.0, 2 * (1 - iteration / iterations))


def log_uniform(lowest: float, highest: float, count: int, rng: Generator) -> Array:
    """Return (count,) noise levels to train on, with as many in each octave."""
    return np.exp(rng.uniform(np.log(lowest), np.log(highest), count)).astype(np.float32)


def noise_levels(highest: float, lowest: float, steps: int) -> Array:
    """Return the sampler's (steps + 1,) noise levels: a geometric series from highest to lowest, and 0."""
    return np.append(np.geomspace(highest, lowest, steps), 0.0)


class SamplerStep(NamedTuple):
    """One step of the sampler. The arrays are (dimensions, samples)."""

    sigma: float  # The step starts from this noise level.
    next_sigma: float
    x: Array  # The step starts from these samples.
    denoised: Array  # D(x, σ)
    next_x: Array


def trail(denoise: Denoiser, start: Array, levels: Array, second_order: bool = True) -> Iterator[SamplerStep]:
    """Yield each step from `start`, which is noise of the sd levels[0], down to the last level.

    A step keeps the share σ′/σ of what the denoiser takes for noise (DDIM: Song et al., 2021):

        x′ = D + (σ′/σ)·(x − D).

    With `second_order`, 1.5·D − 0.5·(the previous D) stands in for D, which looks half a step ahead along
    geometric levels (DPM-Solver++ 2M: Lu et al., 2022). The first step has no previous D, and a step to
    σ′ = 0 gives D itself.
    """
    x = start
    previous = None
    for sigma, next_sigma in pairwise(levels.tolist()):
        denoised = denoise(x, sigma)
        aim = denoised
        if second_order and previous is not None and next_sigma > 0:
            aim = 1.5 * denoised - 0.5 * previous
        next_x = aim + (next_sigma / sigma) * (x - aim)
        yield SamplerStep(sigma, next_sigma, x, denoised, next_x)
        x = next_x
        previous = denoised


def sample(denoise: Denoiser, start: Array, levels: Array, second_order: bool = True) -> Array:
    """Return where the `trail` ends, (dimensions, samples)."""
    x = start
    for step in trail(denoise, start, levels, second_order):
        x = step.next_x
    return x


class MixturePosterior(NamedTuple):
    """A mixture of round Gaussians that have one sd."""

    weights: Array  # (parts,), with the sum 1
    means: Array  # (dimensions, parts)
    sd: float


class PosteriorMoments(NamedTuple):
    """The first two moments of the posterior, for each of some noisy samples."""

    means: Array  # E[θ | x], (dimensions, samples)
    variances: Array  # E[‖θ − E[θ | x]‖² | x], (samples,). Their mean is the Bayes risk.


class MixtureDenoiser:
    """The exact E[θ | x], if θ is one of the equally likely centres cₖ plus N(0, τ²·I).

    With v = τ² + σ², the posterior is a mixture too. Its part k has

        the weight pₖ ∝ exp(−‖x − cₖ‖²/(2v)),   the mean cₖ + (τ²/v)·(x − cₖ),   and the variance τ²σ²/v.

    With τ = 0 the centres are a training set, and this is the denoiser with the least MSE on that set.
    """

    def __init__(self, centres: Array, sd: float) -> None:
        """`centres` is (dimensions, parts), and `sd` is τ."""
        self._centres = centres.astype(float)
        self._squared_lengths = (self._centres**2).sum(axis=0)
        self._centres_and_squares = np.vstack([self._centres, self._squared_lengths])
        self._variance = sd**2

    def __call__(self, x: Array, sigma: float) -> Array:
        """Return the posterior means, (dimensions, samples)."""
        return self.moments(x, sigma).means

    def posterior(self, point: Array, sigma: float) -> MixturePosterior:
        """Return the law of θ, given that x is this point of the shape (dimensions,)."""
        gain = self._gain(sigma)
        (weights,) = self._weights(point[:, None], sigma)
        return MixturePosterior(
            weights, gain * point[:, None] + (1 - gain) * self._centres, sigma * gain**0.5
        )

    def moments(self, x: Array, sigma: float) -> PosteriorMoments:
        """Return each posterior's mean, and its variance: that within the parts, plus that between them."""
        gain = self._gain(sigma)
        averages = self._averages(self._centres_and_squares, x, sigma)
        mean_centres = averages[:-1]
        between = averages[-1] - (mean_centres**2).sum(axis=0)
        variances = len(x) * gain * sigma**2 + (1 - gain) ** 2 * between.clip(0)
        return PosteriorMoments(gain * x + (1 - gain) * mean_centres, variances)

    def _gain(self, sigma: float) -> float:
        """Return τ²/v, the share of x − cₖ that is kept."""
        return self._variance / (self._variance + sigma**2)

    def _weights(self, x: Array, sigma: float) -> Array:
        """Return each pₖ, (samples, parts). The term ‖x‖² of the exponent is the same for all k."""
        exponents = x.T @ self._centres - self._squared_lengths / 2
        exponents -= exponents.max(axis=1, keepdims=True)
        exponents /= self._variance + sigma**2
        weights = np.exp(exponents.clip(min=_LEAST_EXPONENT, out=exponents), out=exponents)
        weights /= weights.sum(axis=1, keepdims=True)
        return weights

    def _averages(self, values: Array, x: Array, sigma: float) -> Array:
        """Return Σ pₖ·valuesₖ for each sample, (rows, samples), from values of the shape (rows, parts)."""
        samples_at_once = max(1, _WEIGHTS_AT_ONCE // values.shape[1])
        averages = []
        for first in range(0, x.shape[1], samples_at_once):
            raise_if_cancelled()
            averages.append(values @ self._weights(x[:, first : first + samples_at_once], sigma).T)
        return np.hstack(averages)
