"""Summaries of samples that outliers hardly move. They work along the last axis."""

from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array


class Bulk(NamedTuple):
    """Where most of the samples lie. Both fields keep the samples' last axis, with the length 1."""

    centre: Array  # The centre is the median.
    spread: Array  # The spread is half of the interquartile range, or 1 if that is 0.

    def size_at(self, x: Array) -> Array:
        """Give a unit for an error at x: the spread near the centre, and the distance from it far out."""
        return np.hypot(x - self.centre, self.spread)


def quantiles(samples: Array, shares: Array) -> Array:
    """Give (..., shares), by linear interpolation. It is several times quicker than numpy's own."""
    ordered = np.sort(samples, axis=-1)
    count = samples.shape[-1]
    place = shares * (count - 1)
    below = np.minimum(place.astype(int), count - 2)
    return ordered[..., below] + (place - below) * (ordered[..., below + 1] - ordered[..., below])


def bulk_of(samples: Array) -> Bulk:
    """Give the samples' centre and spread."""
    low, median, high = np.split(quantiles(samples, np.array([0.25, 0.5, 0.75])), 3, axis=-1)
    # If over a quarter of the samples are outliers, a quartile lies among them. The median distance does not.
    median_distance = quantiles(np.abs(samples - median), np.array([0.5]))
    largest_spread = np.where(median_distance > 0, 2 * median_distance, np.inf)
    spread = np.minimum((high - low) / 2, largest_spread)
    return Bulk(median, np.where(spread > 0, spread, 1.0))
