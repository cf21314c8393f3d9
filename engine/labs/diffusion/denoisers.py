"""The data of one run, the range of its noise levels, and its four denoisers.

A clean point θ is seen as x = θ + σ·w. Everything here is in the data's units, and samples are columns.
"""

from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri

from estlab.engine.core import Array
from estlab.engine.lab_common.points.data import PointData
from estlab.engine.lab_common.points.measures import Judge
from estlab.engine.lab_common.points.mixtures import Mixture, even_shares
from estlab.engine.lab_common.points.region import Region
from estlab.engine.labs.diffusion.settings import TRAILED, DiffusionSettings
from estlab.engine.numerics.diffusion import Batch, Denoiser, MixtureDenoiser, NetworkDenoiser, log_uniform
from estlab.engine.numerics.neighbours import squared_distances
from estlab.engine.numerics.wave_network import fanned

_HIDDEN_LAYERS = 4
_WAVE_RADIANS_PER_SD = np.geomspace(1, 14, 24)

# Noise of three times the data's sd hides their shape, so the sampler can start from a Gaussian.
_HIGHEST_IN_SDS = 3
# The last step removes noise of this share of a mode's sd. That makes the mode only 3% too thin.
_LOWEST_IN_MODE_SDS = 0.25
# At this share of the usual gap between training points, a denoiser can tell nearly all of them apart.
_LOWEST_IN_GAPS = 0.05
_LOWEST_IN_SDS = 1e-5  # Single precision would lose much smaller noise.
# Around this share of the data's sd, a small error leaves a sample between two modes.
_DECISIVE_IN_SDS = 0.12
_FAR = 1e6  # A diverging network's guesses are held within this, so that the sampler does not overflow.


class Denoisers:
    """It holds nothing that changes as the run goes on. The network's weights are given to each call."""

    def __init__(self, settings: DiffusionSettings) -> None:
        dimensions = 1 if settings.is_on_line else 2
        self.data = PointData(settings, partial(_held_noise, dimensions))
        self.judge = Judge(self.data)
        self.region = Region(self.data)

        law = self.data.law
        training_set = self.data.training_set
        self.exact = MixtureDenoiser(law.centres, law.sd)
        # `source` is the law that the network learns from, and `best` is the exact denoiser for that law.
        self.source = law if training_set is None else Mixture(training_set, 0.0)
        self.best = MixtureDenoiser(self.source.centres, self.source.sd)

        # Round noise stays round when the axes turn. So the network works along the principal axes, where
        # the components are uncorrelated, and its linear rule is the full linear MMSE rule.
        self.mean = self.source.centres.mean(axis=1, keepdims=True)
        centred = self.source.centres - self.mean
        covariance = centred @ centred.T / self.source.components + self.source.sd**2 * np.eye(dimensions)
        variances, self._axes = np.linalg.eigh(covariance)
        self.sd = float(variances.mean()) ** 0.5
        self._variances = variances.clip(min=(_LOWEST_IN_SDS * self.sd) ** 2)

        self.highest = _HIGHEST_IN_SDS * self.sd
        self.lowest = min(_LOWEST_IN_MODE_SDS * law.sd, self.sd)
        self.gap = np.nan  # Only a training set has a usual distance between neighbours.
        if training_set is not None:
            self.gap = _median_gap(training_set)
            self.lowest = max(min(self.lowest, _LOWEST_IN_GAPS * self.gap), _LOWEST_IN_SDS * self.sd)

        frequencies = fanned(_WAVE_RADIANS_PER_SD, dimensions) if settings.waves else None
        self.learned = NetworkDenoiser(
            np.zeros(dimensions), self._variances, _HIDDEN_LAYERS, settings.width, frequencies
        )

    def named(self, name: str, weights: Array) -> Denoiser:
        """Return the denoiser of this name. Only the network uses the weights."""
        denoisers: dict[str, Denoiser] = {
            "network": partial(self.network, weights),
            "linear": self.linear,
            "exact": self.exact,
            "memorised": self.best,
        }
        return denoisers[name]

    def linear(self, x: Array, sigma: float) -> Array:
        """Return m + C·(C + σ²I)⁻¹·(x − m), with the mean m and the covariance C of the training data."""
        return self._from_axes(self.learned.linear(self._along_axes(x), sigma))

    @np.errstate(all="ignore")
    def network(self, weights: Array, x: Array, sigma: float) -> Array:
        """Return the guesses of the network with these weights."""
        guesses = self.learned(weights, self._along_axes(x), sigma)
        return self._from_axes(np.fmin(np.fmax(guesses, -_FAR), _FAR))  # Unlike clip, these also replace NaN.

    def pure_noise(self, standard: Array) -> Array:
        """Return the sampler's start, N(m, C + σ²I) at the highest σ, from standard normal columns."""
        sds = np.sqrt(self._variances + self.highest**2)
        return self._from_axes(sds[:, None] * standard)

    def pairs(self, rng: Generator, count: int) -> Batch:
        """Return pairs to train on, along the principal axes and in single precision."""
        clean = self._along_axes(self.source.sample(rng, count)).astype(np.float32)
        return Batch(clean, self._training_levels(rng, count), rng.standard_normal(clean.shape, np.float32))

    def _training_levels(self, rng: Generator, count: int) -> Array:
        """Return (count,) noise levels. Half are log-uniform, and half lie where a point picks its mode."""
        anywhere = log_uniform(self.lowest, self.highest, count, rng)
        decisive = _DECISIVE_IN_SDS * self.sd * np.exp(rng.standard_normal(count, np.float32))
        is_usable = (self.lowest <= decisive) & (decisive <= self.highest)
        return np.where(is_usable & (rng.random(count) < 0.5), decisive, anywhere)

    def _along_axes(self, points: Array) -> Array:
        """Return the points' components along the data's principal axes, measured from their mean."""
        return self._axes.T @ (points - self.mean)

    def _from_axes(self, components: Array) -> Array:
        """Undo `_along_axes`."""
        return self.mean + self._axes @ components


def _held_noise(dimensions: int, rng: Generator, count: int) -> Array:
    """Return standard normal columns. The first few leave trails, so they are spread evenly over that law.

    The very first is the one that is followed by default. It has a middling size, which gives it a long way.
    """
    noise = rng.standard_normal((dimensions, count))
    shares = np.roll(even_shares(TRAILED), TRAILED // 3)
    if dimensions == 1:
        noise[0, :TRAILED] = ndtri(shares)
    else:  # In the plane, the length has a Rayleigh law.
        turn = rng.uniform(0, 2 * np.pi)
        rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
        noise[:, :TRAILED] = rotation @ fanned(np.sqrt(-2 * np.log(1 - shares)), dimensions).T
    return noise


def _median_gap(points: Array) -> float:
    """Return the median distance from one of these columns to the nearest other one."""
    rows = (points - points.mean(axis=1, keepdims=True)).T
    squared = squared_distances(rows, rows)
    np.fill_diagonal(squared, np.inf)
    return float(np.median(squared.min(axis=1).clip(0))) ** 0.5
