"""Equal mixtures of round Gaussians, and the centres of the built-in data. A curve is very many in a row."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property

_CURVE_CENTRES = 2000
_MOST_SUMMED = 500  # A density on a line adds up at most this many Gaussians, to stay quick.
_TAIL_SDS = 5  # The table of quantiles reaches this far beyond the outer centres.
_TABLE_POINTS = 2000


def even_shares(count: int) -> Array:
    """Return the middles of `count` equal parts of [0, 1]."""
    return (np.arange(count) + 0.5) / count


@dataclass(frozen=True)
class Mixture:
    """The law of a centre, picked at random, plus N(0, sd²·I)."""

    centres: Array  # (dimensions, components)
    sd: float

    @property
    def components(self) -> int:
        """The number of centres."""
        return self.centres.shape[1]

    def sample(self, rng: Generator, count: int) -> Array:
        """Return (dimensions, count) samples, in the precision of the centres."""
        picks = (rng.random(count) * self.components).astype(int)
        chosen = self.centres.take(picks, axis=1)
        return chosen + self.sd * rng.standard_normal(chosen.shape, chosen.dtype)

    def density(self, x: Array) -> Array:
        """Return the density of a sample's first entry at each x."""
        standard = (x[:, None] - self._first_entries) / self.sd
        return np.exp(-(standard**2) / 2).mean(axis=1) / (self.sd * np.sqrt(2 * np.pi))

    @property
    def peak(self) -> float:
        """The highest value of `density` at a centre, which is nearly its highest anywhere."""
        return float(self.density(self._first_entries).max())

    def below(self, x: Array) -> Array:
        """Return the probability that a sample's first entry is below each x."""
        return ndtr((x[:, None] - self._first_entries) / self.sd).mean(axis=1)

    def quantile(self, share: Array) -> Array:
        """Return the inverse of `below` at each share, by interpolation in a table."""
        reach = _TAIL_SDS * self.sd
        x = np.linspace(self.centres.min() - reach, self.centres.max() + reach, _TABLE_POINTS)
        return np.interp(share, self.below(x), x)

    @cached_property
    def _first_entries(self) -> Array:
        """The centres' first entries, or some of their quantiles if they are many."""
        entries = self.centres[0]
        if len(entries) <= _MOST_SUMMED:
            return entries
        return np.quantile(entries, even_shares(_MOST_SUMMED))


_ALONG = even_shares(_CURVE_CENTRES)


def _polar(radius: Array | float, angle: Array) -> Array:
    """Return the points at these radii and angles, as (2, points)."""
    return radius * np.array([np.cos(angle), np.sin(angle)])


def _moons() -> Array:
    """Return the centres of two half circles that reach into each other."""
    upper = _polar(1.5, np.pi * _ALONG[::2]) - [[0.75], [0.375]]
    return np.concatenate([upper, -upper], axis=1)


def _spiral() -> Array:
    """Return the centres of a spiral, from a fifth of its largest radius outwards."""
    # Its length grows about as the square of the angle, so the root spaces the centres evenly along it.
    share = np.sqrt(0.04 + 0.96 * _ALONG)
    return _polar(2.2 * share, 3.5 * np.pi * share)


CENTRES: dict[str, Array] = {
    "mixture": np.array([[-2.0, 1.0, 1.0]]),  # The repeated centre gets two thirds of the samples.
    "two_gaussians": np.array([[-1.5, 1.5], [-1.0, 1.0]]),
    "line": np.outer([2.0, 1.2], 2 * _ALONG - 1),
    "circle": _polar(2.0, 2 * np.pi * _ALONG),
    "moons": _moons(),
    "spiral": _spiral(),
    "ring8": _polar(2.0, np.arange(8) * np.pi / 4),
    "grid25": np.mgrid[-4:5:2, -4:5:2].reshape(2, -1).astype(float),
}
