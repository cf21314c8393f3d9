"""Means, standard errors and quartiles of a stream of trials, in constant memory."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import stdtrit

from estlab.engine.core import Array

EXACT_QUANTILES = 256
FEWEST_FOR_BAND = 40
_BINS = 64


def band_width(count: int) -> float:
    """Half of a 95% interval for a mean of that many, in standard errors (Student's t)."""
    return float(stdtrit(max(count - 1, 1), 0.975))


def trials_for_band(skewness: Array) -> Array:
    """Count the trials that Student's interval needs to hold the mean of values with that skewness.

    Skewed values give a low mean and a narrow interval together. The interval misses in about
    5% + skewness²/(4·trials) of the runs, and a few trials understate their skewness.
    """
    return FEWEST_FOR_BAND + 15 * skewness**2


@dataclass(frozen=True)
class Histogram:
    """Counts in bins that the first trials made equally likely, which suits any scale and any tail."""

    edges: Array  # (..., bins + 1)
    below: Array  # how many values are at most each edge

    @classmethod
    def of(cls, values: Array) -> Self:
        edges = np.moveaxis(np.quantile(values, np.linspace(0, 1, _BINS + 1), axis=-1), 0, -1)
        return cls(edges, np.zeros_like(edges)).add(values)

    def add(self, values: Array) -> Self:
        return replace(self, below=self.below + (values[..., None, :] <= self.edges[..., None]).sum(axis=-1))

    def value_at(self, rank: float) -> Array:
        upper = (self.below < rank).sum(axis=-1, keepdims=True).clip(1, _BINS)
        pair = np.concatenate([upper - 1, upper], axis=-1)
        edges, below = np.take_along_axis(self.edges, pair, -1), np.take_along_axis(self.below, pair, -1)
        share = (rank - below[..., 0]) / np.maximum(below[..., 1] - below[..., 0], 1)
        return edges[..., 0] + share.clip(0, 1) * (edges[..., 1] - edges[..., 0])


@dataclass(frozen=True)
class Tally:
    """Statistics for a grid (points, series) of quantities. Series 0 is the reference for ratios."""

    count: int
    mean: Array
    scatter: Array  # Σ (value − mean)²
    co_scatter: Array  # Σ (value − mean)·(reference − its mean)
    largest: Array
    spread: Array | Histogram  # the values themselves while they are few

    @classmethod
    def empty(cls, points: int, series: int) -> Self:
        zeros = np.zeros((points, series))
        return cls(0, zeros, zeros, zeros, zeros - np.inf, np.empty((points, series, 0)))

    @classmethod
    def of(cls, values: Array) -> Self:
        """Tally trials that are all at hand. It keeps them, so its quartiles and skewness are exact."""
        return cls.empty(*values.shape[:2]).add(values, most_kept=values.shape[-1])

    def add(self, values: Array, most_kept: int = EXACT_QUANTILES) -> Self:
        """values: (points, series, trials). Chan's update, which does not cancel as sums of squares do."""
        added = values.shape[-1]
        count = self.count + added
        # Measured from the first value, a constant has no scatter at all.
        mean = values[..., 0] + (values - values[..., :1]).mean(axis=-1)
        centred, shift, weight = values - mean[..., None], mean - self.mean, self.count * added / count
        spread: Array | Histogram
        if isinstance(self.spread, Histogram):
            spread = self.spread.add(values)
        else:
            kept = np.concatenate([self.spread, values], axis=-1)
            spread = Histogram.of(kept) if count > most_kept else kept
        return type(self)(
            count,
            self.mean + shift * (added / count),
            self.scatter + np.vecdot(centred, centred) + weight * shift**2,
            self.co_scatter + np.vecdot(centred, centred[:, :1]) + weight * shift * shift[:, :1],
            np.maximum(self.largest, values.max(axis=-1)),
            spread,
        )

    def stderr(self) -> Array:
        pairs = self.count * (self.count - 1)
        return np.sqrt(self.scatter / pairs) if pairs else self.scatter * np.nan

    def quartiles(self) -> Array:
        """q25, the median and q75: (3, points, series)."""
        levels = (0.25, 0.5, 0.75)
        if isinstance(self.spread, Histogram):
            return np.array([self.spread.value_at(level * self.count) for level in levels])
        return np.quantile(self.spread, levels, axis=-1)

    def skewness(self) -> Array:
        """The third standardised moment: exact while the trials are few, and then from the histogram."""
        if isinstance(self.spread, Histogram):
            cubes = self._binned_cubes(self.spread)
        else:
            centred = self.spread - self.mean[..., None]
            cubes = np.vecdot(centred * centred, centred)
        scale = self.scatter**1.5
        return self.count**0.5 * np.divide(cubes, scale, out=np.zeros_like(scale), where=scale > 0)

    def _binned_cubes(self, histogram: Histogram) -> Array:
        """The last bin is too wide to stand for its values, but they hold all the scatter that is left."""
        edges = histogram.edges[..., :-1] - self.mean[..., None]
        middles = (edges[..., 1:] + edges[..., :-1]) / 2
        squares = np.diff(histogram.below[..., :-1]) * middles**2
        largest = self.largest - self.mean
        left = (self.scatter - squares.sum(axis=-1) - largest**2).clip(0)
        return np.vecdot(squares, middles) + left * (edges[..., -1] + largest) / 2 + largest**3


def mean_and_stderr(values: Array) -> tuple[float, float]:
    """Sum up one series of independent values. What there are too few values for is NaN."""
    if not len(values):
        return np.nan, np.nan
    tally = Tally.of(values.astype(float)[None, None])
    return tally.mean.item(), tally.stderr().item()
