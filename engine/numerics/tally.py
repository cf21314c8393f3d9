"""Means, standard errors and quartiles of a stream of trials, in constant memory.

Each trial gives a grid of values (points, series): the error of each estimator at each setting, say.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import stdtrit

from estlab.engine.core import Array

EXACT_QUANTILES = 256  # Up to this many trials are kept, and after that only their histogram.
FEWEST_FOR_BAND = 40
_TRIALS_PER_SQUARED_SKEWNESS = 15
_BINS = 64


def band_width(count: int) -> float:
    """Give half the width of a 95% interval for the mean of `count` values, in standard errors.

    It is the 97.5% point of Student's t.
    """
    return float(stdtrit(max(count - 1, 1), 0.975))


def trials_for_band(skewness: Array) -> Array:
    """Give the trials that Student's interval needs to hold the mean of values with that skewness.

    Skewed values give a low mean and a narrow interval together. The interval misses in about
    5% + skewness²/(4·trials) of the runs, and a few trials understate their skewness.
    """
    return FEWEST_FOR_BAND + _TRIALS_PER_SQUARED_SKEWNESS * skewness**2


@dataclass(frozen=True)
class Histogram:
    """Counts in bins that the first trials made equally likely, which suits any scale and any tail."""

    edges: Array  # (points, series, bins + 1)
    below: Array  # Each entry counts the values at or below its edge.

    @classmethod
    def of(cls, values: Array) -> Self:
        """Give the histogram of values (points, series, trials), with their own quantiles as its edges."""
        quantiles = np.quantile(values, np.linspace(0, 1, _BINS + 1), axis=-1)
        edges = np.moveaxis(quantiles, 0, -1)
        return cls(edges, np.zeros_like(edges)).add(values)

    def add(self, values: Array) -> Self:
        """Give the histogram that also counts these values (points, series, trials)."""
        is_below = values[..., None, :] <= self.edges[..., None]
        return replace(self, below=self.below + is_below.sum(axis=-1))

    def value_at(self, rank: float) -> Array:
        """Give the value (points, series) that `rank` of the trials lie below, interpolated in its bin."""
        upper = (self.below < rank).sum(axis=-1, keepdims=True).clip(1, _BINS)
        low_edge, low_count = self._edge(upper - 1)
        high_edge, high_count = self._edge(upper)
        share = (rank - low_count) / np.maximum(high_count - low_count, 1)
        return low_edge + share.clip(0, 1) * (high_edge - low_edge)

    def _edge(self, index: Array) -> tuple[Array, Array]:
        """Give the edges with these indices (points, series, 1), and the counts below them."""
        edge = np.take_along_axis(self.edges, index, -1)
        count = np.take_along_axis(self.below, index, -1)
        return edge[..., 0], count[..., 0]


@dataclass(frozen=True)
class Tally:
    """Running statistics, each as (points, series). Series 0 is the reference for ratios."""

    count: int
    mean: Array
    scatter: Array  # Σ (value − mean)²
    co_scatter: Array  # Σ (value − mean)·(reference − its mean)
    largest: Array
    spread: Array | Histogram  # The values themselves are kept while they are few.

    @classmethod
    def empty(cls, points: int, series: int) -> Self:
        """Give the tally of no trials."""
        zeros = np.zeros((points, series))
        return cls(0, zeros, zeros, zeros, largest=zeros - np.inf, spread=np.empty((points, series, 0)))

    @classmethod
    def of(cls, values: Array) -> Self:
        """Give the tally of values (points, series, trials). It keeps them, so its quartiles are exact."""
        points, series, trials = values.shape
        return cls.empty(points, series).add(values, most_kept=trials)

    def add(self, values: Array, most_kept: int = EXACT_QUANTILES) -> Self:
        """Give the tally that also holds these values (points, series, trials).

        This is Chan's update: the scatter of the whole is that within each part, plus that between their
        means. Unlike a running sum of squares, it loses no digits.
        """
        added = values.shape[-1]
        count = self.count + added
        # Measured from the first value, a constant has no scatter at all.
        added_mean = values[..., 0] + (values - values[..., :1]).mean(axis=-1)
        centred = values - added_mean[..., None]
        shift = added_mean - self.mean
        weight = self.count * added / count
        return type(self)(
            count=count,
            mean=self.mean + shift * (added / count),
            scatter=self.scatter + np.vecdot(centred, centred) + weight * shift**2,
            co_scatter=self.co_scatter + np.vecdot(centred, centred[:, :1]) + weight * shift * shift[:, :1],
            largest=np.maximum(self.largest, values.max(axis=-1)),
            spread=self._spread_with(values, most_kept),
        )

    def _spread_with(self, values: Array, most_kept: int) -> Array | Histogram:
        """Give all the values so far, or their histogram once there are more than `most_kept`."""
        if isinstance(self.spread, Histogram):
            return self.spread.add(values)
        kept = np.concatenate([self.spread, values], axis=-1)
        return Histogram.of(kept) if kept.shape[-1] > most_kept else kept

    def stderr(self) -> Array:
        """Give the standard error of each mean. It is NaN with fewer than two trials."""
        if self.count < 2:
            return self.scatter * np.nan
        return np.sqrt(self.scatter / (self.count * (self.count - 1)))

    def quartiles(self) -> Array:
        """Give the lower quartile, the median and the upper quartile, as (3, points, series)."""
        levels = (0.25, 0.5, 0.75)
        if isinstance(self.spread, Histogram):
            return np.array([self.spread.value_at(level * self.count) for level in levels])
        return np.quantile(self.spread, levels, axis=-1)

    def skewness(self) -> Array:
        """Give the third standardised moment: exact while the trials are few, and then from the histogram."""
        if isinstance(self.spread, Histogram):
            cubes = self._binned_cubes(self.spread)
        else:
            centred = self.spread - self.mean[..., None]
            cubes = np.vecdot(centred * centred, centred)
        scale = self.scatter**1.5
        return self.count**0.5 * np.divide(cubes, scale, out=np.zeros_like(scale), where=scale > 0)

    def _binned_cubes(self, histogram: Histogram) -> Array:
        """Give an estimate of Σ (value − mean)³, with each value at the middle of its bin.

        The last bin is too wide for that. Its values hold all the scatter that the other bins and the
        largest value leave, and are taken to lie halfway from its lower edge to the largest value.
        """
        edges = histogram.edges[..., :-1] - self.mean[..., None]
        middles = (edges[..., 1:] + edges[..., :-1]) / 2
        squares = np.diff(histogram.below[..., :-1]) * middles**2
        largest = self.largest - self.mean
        last_squares = (self.scatter - squares.sum(axis=-1) - largest**2).clip(0)
        last_cubes = last_squares * (edges[..., -1] + largest) / 2
        return np.vecdot(squares, middles) + last_cubes + largest**3


def mean_and_stderr(values: Array) -> tuple[float, float]:
    """Give the mean of independent values (count,) and its standard error. Too few values give NaN."""
    if not len(values):
        return np.nan, np.nan
    tally = Tally.of(values.astype(float)[None, None])
    return tally.mean.item(), tally.stderr().item()
