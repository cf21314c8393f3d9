"""Data for a GAN: equal mixtures of round Gaussians. A curve is very many of them in a row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

from estlab.engine.core import Array

_ALONG = (np.arange(2000) + 0.5) / 2000


@dataclass(frozen=True)
class Mixture:
    centres: Array  # (dimensions, components)
    sd: float

    def sample(self, rng: Generator, count: int) -> Array:
        chosen = self.centres.take((rng.random(count) * self.centres.shape[1]).astype(int), axis=1)
        return chosen + self.sd * rng.standard_normal(chosen.shape, chosen.dtype)

    @cached_property
    def _few(self) -> Array:
        """The centres on a line, or if they are many, 500 of their quantiles."""
        line = self.centres[0]
        return line if len(line) <= 500 else np.quantile(line, (np.arange(500) + 0.5) / 500)

    def density(self, x: Array) -> Array:
        """It is for one dimension only."""
        standard = (x[:, None] - self._few) / self.sd
        return np.exp(-(standard**2) / 2).mean(axis=1) / (self.sd * np.sqrt(2 * np.pi))

    @property
    def peak(self) -> float:
        """Nearly the highest density, in one dimension."""
        return float(self.density(self._few).max())

    def below(self, x: Array) -> Array:
        """Give the distribution function of the first entry."""
        return ndtr((x[:, None] - self._few) / self.sd).mean(axis=1)

    def quantile(self, share: Array) -> Array:
        """It is for one dimension only."""
        x = np.linspace(self.centres.min() - 5 * self.sd, self.centres.max() + 5 * self.sd, 2000)
        return np.interp(share, self.below(x), x)


def _polar(radius: Array | float, angle: Array) -> Array:
    return radius * np.array([np.cos(angle), np.sin(angle)])


def _moons() -> Array:
    upper = _polar(1.5, np.pi * _ALONG[::2]) - [[0.75], [0.375]]
    return np.concatenate([upper, -upper], axis=1)


def _spiral() -> Array:
    share = np.sqrt(0.04 + 0.96 * _ALONG)  # even along the curve
    return _polar(2.2 * share, 3.5 * np.pi * share)


CENTRES: dict[str, Array] = {
    "mixture": np.array([[-2.0, 1.0, 1.0]]),  # one third and two thirds
    "two_gaussians": np.array([[-1.5, 1.5], [-1.0, 1.0]]),
    "line": np.outer([2.0, 1.2], 2 * _ALONG - 1),
    "circle": _polar(2.0, 2 * np.pi * _ALONG),
    "moons": _moons(),
    "spiral": _spiral(),
    "ring8": _polar(2.0, np.arange(8) * np.pi / 4),
    "grid25": np.mgrid[-4:5:2, -4:5:2].reshape(2, -1).astype(float),
}
