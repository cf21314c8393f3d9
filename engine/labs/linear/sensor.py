"""The measurement x = g(Hy) + w: its true moments, and training sets drawn from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from estlab.engine.core import Array
from estlab.engine.labs.linear.hermite import Expansion, expand
from estlab.engine.numerics.least_squares import regress, squared_norm
from estlab.engine.numerics.linear import Moments, Prior, TrainingSet, apply, side_by_side
from estlab.engine.numerics.sampling import Sample, WhiteSamples, growing_samples, stream, white_beside
from estlab.engine.numerics.shapes import Shape

_ENDLESS = 10**15


@dataclass(frozen=True)
class TrainingDraw:
    """The sample moments of y, Hy, s·φ(Hy/s) and unit noise, from which any SNR and strength follow."""

    count: int
    y: Sample
    y_inverse: Array
    straight: Sample
    bent: Sample | None
    noise: Sample

    def training_set(self, strength: float, noise_mean: float, noise_sd: float) -> TrainingSet:
        x_mean = noise_sd * self.noise.mean + noise_mean
        x_root = noise_sd * self.noise.root
        parts = [self.straight]
        if self.bent is not None:
            parts = [self.straight.scaled(1 - strength), self.bent.scaled(strength)]
        for part in parts:
            x_mean += part.mean
            x_root[..., : part.root.shape[-1]] += part.root
        sample = Moments(x_mean, self.y.mean, x_root, self.y.root, 0.0)
        return TrainingSet.of(sample, self.count, self.y_inverse)


class Sensor:
    """g(u) = (1 − α)·u + α·s·φ(u/s) on u = Hy, where s² is the mean power of u and α is the strength.

    matrix: (trials, N_x, N_y), or (1, N_x, N_y) for the same H in every trial. No shape means g(u) = u.
    noise_root: a root of the noise's correlations, unless it is white.
    """

    def __init__(
        self, matrix: Array, prior: Prior, shape: Shape | None, noise_root: Array | None = None
    ) -> None:
        self.matrix, self.prior, self._noise_root = matrix, prior, noise_root
        self._mean, self._root = matrix @ prior.mean, matrix @ prior.root
        power = squared_norm(self._root) + np.vecdot(self._mean, self._mean)
        self._scale = np.sqrt(power / matrix.shape[-2])[:, None]  # s: (trials, 1)
        self._bend: tuple[Shape, Expansion] | None = None
        if shape is not None:
            self._bend = shape, expand(shape, self._mean / self._scale, self._root / self._scale[..., None])

    def sense(self, y: Array, strength: float) -> Array:
        """g(Hy) for each row of y, in the first trial."""
        u = np.atleast_2d(y) @ self.matrix[0].T
        if self._bend is None:
            return u
        return (1 - strength) * u + strength * self._scale[0] * self._bend[0](u / self._scale[0])

    def coloured(self, white: Array) -> Array:
        """Give rows of white noise the correlations of this sensor's."""
        return white if self._noise_root is None else white @ self._noise_root.T

    def truth(self, strength: float, noise_mean: float, noise_sd: float) -> Moments:
        mean, root = self._mean, self._root
        if self._bend is not None:
            _, expansion = self._bend
            mean = (1 - strength) * mean + strength * self._scale * expansion.mean
            root = side_by_side(
                (1 - strength + strength * expansion.slope[..., None]) * root,
                strength * self._scale[..., None] * expansion.remainder_root,
            )
        if self._noise_root is not None:
            root, noise_sd = side_by_side(root, noise_sd * self._noise_root), 0.0
        return Moments(mean + noise_mean, self.prior.mean, root, self.prior.root, noise_sd)

    def draws(self, seed: int, trials: int, counts: Sequence[int]) -> Iterator[TrainingDraw]:
        """One training set a trial, for each of the ascending `counts`."""
        for count, (white, bent, noise) in zip(counts, self._samples(seed, trials, counts), strict=True):
            y = Sample(self.prior.mean + white.mean @ self.prior.root.T, self.prior.root @ white.root)
            straight = Sample(apply(self.matrix, y.mean), self.matrix @ y.root)
            if self._noise_root is not None:
                noise = Sample(self.coloured(noise.mean), self._noise_root @ noise.root)
            yield TrainingDraw(count, y, regress(np.eye(y.root.shape[-1]), y.root), straight, bent, noise)

    def _samples(
        self, seed: int, trials: int, counts: Sequence[int]
    ) -> Iterator[tuple[Sample, Sample | None, Sample]]:
        """Whitened y, s·φ(Hy/s) and white noise."""
        n_x, n_y = self.matrix.shape[-2:]

        def split(joint: Sample) -> tuple[Sample, Sample]:
            head = Sample(joint.mean[:, :n_y], joint.root[:, :n_y, :n_y])
            return head, Sample(joint.mean[:, n_y:], joint.root[:, n_y:])

        if self._bend is None:
            gaussian = WhiteSamples(seed, trials, n_y + n_x)
            for count in counts:
                white, noise = split(gaussian.of(count))
                yield white, None, noise
            return

        shape, expansion = self._bend
        rng = stream(seed)
        v_mean, v_root = self._mean / self._scale, self._root / self._scale[..., None]

        def draw(count: int) -> Array:
            # The straight line is taken out here and put back below, which keeps the scatter accurate.
            white = rng.standard_normal((count, trials, n_y)).swapaxes(0, 1)
            swing = white @ v_root.mT
            line = expansion.mean[:, None] + expansion.slope[:, None] * swing
            return np.concatenate([white, shape(v_mean[:, None] + swing) - line], axis=-1)

        line_root = expansion.slope[..., None] * v_root
        for count, joint in zip(counts, growing_samples(draw, trials, n_y + n_x, counts), strict=True):
            white, remainder = split(joint)
            root = remainder.root.copy()
            root[..., : white.root.shape[-1]] += line_root @ white.root
            mean = expansion.mean + apply(line_root, white.mean) + remainder.mean
            bent = Sample(self._scale * mean, self._scale[..., None] * root)
            yield white, bent, white_beside(stream(seed, count), n_x, count, joint)


def endless_training_set(truth: Moments, prior: Prior) -> TrainingSet:
    """Give what a training set tends to as n_t → ∞."""
    x_root = side_by_side(truth.x_root, truth.noise_sd * np.eye(truth.x_root.shape[-2]))
    sample = Moments(truth.x_mean, truth.y_mean, x_root, truth.y_root, 0.0)
    return TrainingSet.of(sample, _ENDLESS, prior.root.T @ prior.precision)
