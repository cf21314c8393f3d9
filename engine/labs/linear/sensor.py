"""The measurement x = g(Hy) + w: its true moments, and training sets drawn from it.

A training set is drawn as its sample moments, which are all that a linear estimator uses.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.labs.linear.hermite import Expansion, expand
from estlab.engine.numerics.least_squares import regress, squared_norm
from estlab.engine.numerics.linear import Moments, Prior, TrainingSet, apply, side_by_side
from estlab.engine.numerics.sampling import Sample, WhiteSamples, growing_samples, stream, white_beside
from estlab.engine.numerics.shapes import Shape

_ENDLESS_PAIRS = 10**15  # So many stand for n_t → ∞.


@dataclass(frozen=True)
class TrainingDraw:
    """The sample moments of the parts of x, from which a training set at any SNR and strength follows.

    The columns of all the roots line up, so the root of a sum of parts is the sum of their roots.
    """

    count: int
    y: Sample
    y_inverse: Array  # It is the pseudo-inverse of y's root.
    straight: Sample  # The straight part of x is Hy.
    bent: Sample | None  # The bent part is s·φ(Hy/s). A linear sensor has none.
    noise: Sample  # This noise has the mean 0 and σ = 1.

    def training_set(self, strength: float, noise_mean: float, noise_sd: float) -> TrainingSet:
        """Give the training set of each trial, for x = (1 − α)·Hy + α·s·φ(Hy/s) + w with α = `strength`."""
        if self.bent is None:
            parts = [self.straight]
        else:
            parts = [self.straight.scaled(1 - strength), self.bent.scaled(strength)]
        x_mean = noise_sd * self.noise.mean + noise_mean
        x_root = noise_sd * self.noise.root
        for part in parts:
            x_mean += part.mean
            x_root[..., : part.root.shape[-1]] += part.root
        sample = Moments(x_mean, self.y.mean, x_root, self.y.root, noise_sd=0.0)
        return TrainingSet.of(sample, self.count, self.y_inverse)


class _Bend(NamedTuple):
    """A sensor's φ, and the moments of φ(Hy/s)."""

    shape: Shape
    expansion: Expansion


class _Sources(NamedTuple):
    """The sample moments of what is random in a training set."""

    white_y: Sample  # The white z gives y = mean + root·z.
    bent: Sample | None  # The bent part is s·φ(Hy/s).
    white_noise: Sample


class Sensor:
    """g(u) = (1 − α)·u + α·s·φ(u/s) on u = Hy, where s² is the mean power of u and α is the strength.

    matrix: H as (trials, N_x, N_y), or (1, N_x, N_y) for the same H in every trial.
    shape: φ. None means g(u) = u.
    noise_root: a root (N_x, N_x) of the noise's correlations, unless it is white.
    """

    def __init__(
        self, matrix: Array, prior: Prior, shape: Shape | None, noise_root: Array | None = None
    ) -> None:
        self.matrix = matrix
        self.prior = prior
        self.n_x, self.n_y = matrix.shape[-2:]
        self._noise_root = noise_root
        self._u_mean = matrix @ prior.mean
        self._u_root = matrix @ prior.root
        power = squared_norm(self._u_root) + np.vecdot(self._u_mean, self._u_mean)
        self._scale = np.sqrt(power / self.n_x)[:, None]  # (trials, 1): the scale s
        self._bend = None if shape is None else _Bend(shape, expand(shape, *self._scaled_input()))

    def _scaled_input(self) -> tuple[Array, Array]:
        """Give the mean and the root of v = u/s, which φ acts on."""
        return self._u_mean / self._scale, self._u_root / self._scale[..., None]

    def sense(self, y: Array, strength: float) -> Array:
        """Give g(Hy) as (rows, N_x) for the rows of y, with the first trial's H."""
        u = np.atleast_2d(y) @ self.matrix[0].T
        if self._bend is None:
            return u
        scale = self._scale[0]
        return (1 - strength) * u + strength * scale * self._bend.shape(u / scale)

    def coloured(self, white: Array) -> Array:
        """Give rows of white noise (..., N_x) with the correlations of this sensor's noise."""
        return white if self._noise_root is None else white @ self._noise_root.T

    def truth(self, strength: float, noise_mean: float, noise_sd: float) -> Moments:
        """Give the true moments of x and y in each trial."""
        x_mean = self._u_mean
        x_root = self._u_root
        if self._bend is not None:
            expansion = self._bend.expansion
            x_mean = (1 - strength) * x_mean + strength * self._scale * expansion.mean
            slope = 1 - strength + strength * expansion.slope[..., None]
            remainder_root = strength * self._scale[..., None] * expansion.remainder_root
            x_root = side_by_side(slope * x_root, remainder_root)
        white_sd = noise_sd
        if self._noise_root is not None:
            # `Moments` has a field for white noise only, so correlated noise goes into the root.
            x_root = side_by_side(x_root, noise_sd * self._noise_root)
            white_sd = 0.0
        return Moments(x_mean + noise_mean, self.prior.mean, x_root, self.prior.root, white_sd)

    def draws(self, seed: int, trials: int, counts: Sequence[int]) -> Iterator[TrainingDraw]:
        """Yield the draw of one training set in each trial, for each of the ascending `counts` of pairs."""
        if self._bend is None:
            all_sources = self._linear_sources(seed, trials, counts)
        else:
            all_sources = self._bent_sources(self._bend, seed, trials, counts)
        for count, sources in zip(counts, all_sources, strict=True):
            y_mean = self.prior.mean + sources.white_y.mean @ self.prior.root.T
            y = Sample(y_mean, self.prior.root @ sources.white_y.root)
            y_inverse = regress(np.eye(y.root.shape[-1]), y.root)
            straight = Sample(apply(self.matrix, y.mean), self.matrix @ y.root)
            noise = sources.white_noise
            if self._noise_root is not None:
                noise = Sample(self.coloured(noise.mean), self._noise_root @ noise.root)
            yield TrainingDraw(count, y, y_inverse, straight, sources.bent, noise)

    def _linear_sources(self, seed: int, trials: int, counts: Sequence[int]) -> Iterator[_Sources]:
        """Yield the sources for a linear sensor. All are Gaussian, so no pair needs to be drawn."""
        gaussian = WhiteSamples(seed, trials, self.n_y + self.n_x)
        for count in counts:
            white_y, white_noise = self._split(gaussian.of(count))
            yield _Sources(white_y, None, white_noise)

    def _bent_sources(self, bend: _Bend, seed: int, trials: int, counts: Sequence[int]) -> Iterator[_Sources]:
        """Yield the sources for a nonlinear sensor. Each y is drawn and put through φ, but the noise is not.

        φ's straight line is taken out of each draw, and put back into the moments. What is left is small,
        and would otherwise be lost in the rounding of the sums.
        """
        shape, expansion = bend
        rng = stream(seed)
        v_mean, v_root = self._scaled_input()

        def draw(count: int) -> Array:
            """Give new rows of z and of what the line leaves of φ(v): (trials, count, N_y + N_x)."""
            white_y = rng.standard_normal((count, trials, self.n_y)).swapaxes(0, 1)
            swing = white_y @ v_root.mT
            line = expansion.mean[:, None] + expansion.slope[:, None] * swing
            return np.concatenate([white_y, shape(v_mean[:, None] + swing) - line], axis=-1)

        line_root = expansion.slope[..., None] * v_root
        samples = growing_samples(draw, trials, self.n_y + self.n_x, counts)
        for count, joint in zip(counts, samples, strict=True):
            white_y, remainder = self._split(joint)
            mean = expansion.mean + apply(line_root, white_y.mean) + remainder.mean
            root = remainder.root.copy()
            root[..., : white_y.root.shape[-1]] += line_root @ white_y.root
            bent = Sample(self._scale * mean, self._scale[..., None] * root)
            yield _Sources(white_y, bent, white_beside(stream(seed, count), self.n_x, count, joint))

    def _split(self, joint: Sample) -> tuple[Sample, Sample]:
        """Give the moments of a joint sample's first N_y entries, and those of the other N_x."""
        n_y = self.n_y
        first = Sample(joint.mean[:, :n_y], joint.root[:, :n_y, :n_y])  # The root is lower triangular.
        others = Sample(joint.mean[:, n_y:], joint.root[:, n_y:])
        return first, others


def endless_training_set(truth: Moments, prior: Prior) -> TrainingSet:
    """Give what a training set tends to as n_t → ∞: its sample moments become the true ones."""
    n_x = truth.x_root.shape[-2]
    x_root = side_by_side(truth.x_root, truth.noise_sd * np.eye(n_x))
    # Every trial needs a root of its own.
    y_root = np.broadcast_to(truth.y_root, (len(x_root), *truth.y_root.shape))
    sample = Moments(truth.x_mean, truth.y_mean, x_root, y_root, noise_sd=0.0)
    return TrainingSet.of(sample, _ENDLESS_PAIRS, y_inverse=prior.root.T @ prior.precision)
