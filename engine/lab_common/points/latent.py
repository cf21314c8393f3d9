"""The law of the noise z that G starts from, and the density that G makes of it."""

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

from estlab.engine.core import Array
from estlab.engine.lab_common.points.mixtures import Mixture
from estlab.engine.numerics.sampling import stream

# Clusters leave gaps in z, in which G can pass from one mode to the next and leave no sample on the way.
_CLUSTERS = 64
_CLUSTER_SD = 0.1
_CLUSTER_STREAM = 4

_GRID_REACH = 2.0  # The grid that G bends covers z up to this size.
_GRID_LINES_EACH_WAY = 9
_LEAST_WIDTH = 1e-12  # It stands in for 0 where G is flat, to avoid dividing by it.


class LatentLaw:
    """Standard normal, uniform on [−1, 1], or small clusters around fixed standard normal points."""

    def __init__(self, name: str, size: int, seed: int) -> None:
        self.size = size
        self._name = name
        centres = stream(seed, _CLUSTER_STREAM).standard_normal((self.size, _CLUSTERS), np.float32)
        self._clusters = Mixture(centres, _CLUSTER_SD)

    @property
    def reach(self) -> float:
        """How far from 0 the plots follow an entry of z."""
        return 1.0 if self._name == "uniform" else 3.0

    @property
    def full_reach(self) -> float:
        """How far from 0 an entry of z can lie, but for a negligible probability."""
        return 1.0 if self._name == "uniform" else 5.0

    def sample(self, rng: Generator, count: int) -> Array:
        """Return (size, count) draws of z, in single precision."""
        if self._name == "uniform":
            return 2 * rng.random((self.size, count), np.float32) - 1
        if self._name == "clusters":
            return self._clusters.sample(rng, count)
        return rng.standard_normal((self.size, count), np.float32)

    def below(self, values: Array) -> Array:
        """Return the probability that the first entry of z is below each of these values."""
        if self._name == "uniform":
            return (values + 1) / 2
        if self._name == "clusters":
            return self._clusters.below(values)
        return ndtr(values)

    def padded(self, first_entries: Array) -> Array:
        """Return whole vectors z, (size, points), from their first entries. The other entries are 0."""
        rows = np.atleast_2d(first_entries)
        return np.pad(rows, ((0, self.size - len(rows)), (0, 0)))

    def grid(self, points: int = 120) -> Array:
        """Return straight lines in the first two entries of z, as columns. A NaN ends each line."""
        reach = min(self.reach, _GRID_REACH)
        along = np.append(np.linspace(-reach, reach, points), np.nan)
        if self.size == 1:
            return along[None]
        levels = np.linspace(-reach, reach, _GRID_LINES_EACH_WAY)
        horizontal = np.array(np.meshgrid(along, levels)).reshape(2, -1)
        horizontal[:, np.isnan(horizontal[0])] = np.nan
        vertical = horizontal[::-1]
        return self.padded(np.hstack([horizontal, vertical]))


def pushed_density(values: Array, masses: Array, edges: Array) -> Array:
    """Return the density of G(z) in each cell between `edges`, for a scalar z, by a change of variables.

    values: G on a fine grid of z. masses: the probability of z between each pair of neighbours.
    Each mass is spread evenly over the interval that G maps it to, so G may fold.
    """
    low = np.minimum(values[:-1], values[1:])
    high = np.maximum(values[:-1], values[1:])
    share_below_edge = ((edges[:, None] - low) / np.maximum(high - low, _LEAST_WIDTH)).clip(0, 1)
    below_edge = share_below_edge @ masses
    return np.diff(below_edge).clip(0) / np.diff(edges)
