"""The law from which the importance sampling of risks draws its noise. It makes misleading draws common."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import logsumexp

from estlab.engine.core import Array
from estlab.engine.labs.bayes.risk_nodes import points_around
from estlab.engine.numerics.sources import Source

# The weights undo each of these choices. So they change the standard error of a risk, and not its mean.
_TRUE_SHARE = 0.4  # This share of the draws comes from the true noise, which keeps every weight bounded.
_FAVOUR = 4  # A law for outliers or for another component gets this many times the draws of any other.
_OUTLIER_LAWS = 4  # They stretch the noise by the largest of the distances.
_MEAN_OUTLIER_COUNT = 2
_LARGEST_OUTLIER_SHARE = 0.6
_REACH = 100  # The grid reaches this many times as far as the farthest rival.
_LOG_RATIO_LIMITS = (-100, 600)  # They keep a ratio of densities from underflowing or overflowing.


class WeightedNoise(NamedTuple):
    z: Array  # (n, draws)
    weights: Array  # (draws,). They sum to 1, and make the draws stand for the true noise.


class ConfusingNoise:
    """A mixture of the true noise f with laws of two kinds that mislead an estimator.

    Under a rival's law, ∝ √(f(z)·f(z − d)), the value θ + d fits the observations as well as θ does.
    Under an outliers' law, a few observations come from f stretched wide.
    Each such law is held as a histogram on one grid, so that it is easy to draw from and to evaluate.
    """

    def __init__(self, noise: Source, n: int, distances: Array, to_components: Array) -> None:
        """Rivals stand at ± each of the rising `distances`, and at `to_components`, all in noise scales."""
        self._noise = noise
        self._n = n
        rivals = np.concatenate([-distances, distances, to_components])
        centres = np.concatenate([[0], rivals])
        reaches = np.full_like(centres, _REACH * np.abs(rivals).max())
        self._ends = points_around(centres, np.ones_like(centres), reaches)
        self._widths = np.diff(self._ends)

        middles = (self._ends[1:] + self._ends[:-1]) / 2
        logs = self._unscaled_log_densities(middles, rivals, stretches=distances[-_OUTLIER_LAWS:])
        logs -= logsumexp(logs, b=self._widths, axis=1, keepdims=True)
        self._distributions = (np.exp(logs) * self._widths).cumsum(axis=1)  # (laws, bins)
        # A bin at each end stands for all that lies beyond the grid, where these laws have no mass.
        self._logs_by_bin = np.pad(logs, ((0, 0), (1, 1)), constant_values=-np.inf).T.copy()

        favoured = len(to_components) + _OUTLIER_LAWS
        shares = np.concatenate([np.ones(2 * len(distances)), np.full(favoured, _FAVOUR)])
        self._shares = np.concatenate([[_TRUE_SHARE], (1 - _TRUE_SHARE) * shares / shares.sum()])

    def _unscaled_log_densities(self, z: Array, rivals: Array, stretches: Array) -> Array:
        """Give each law's log density up to a constant, as (laws, points). Rivals come first."""
        log_density = self._noise.log_density
        true = log_density(z)
        with_rival = (true + log_density(z - rivals[:, None])) / 2
        outlier_share = min(_MEAN_OUTLIER_COUNT / self._n, _LARGEST_OUTLIER_SHARE)
        outlier = log_density(z / stretches[:, None]) + np.log(outlier_share / stretches[:, None])
        with_outliers = np.logaddexp(true + np.log(1 - outlier_share), outlier)
        return np.vstack([with_rival, with_outliers])

    def sample(self, rng: Generator, count: int) -> WeightedNoise:
        """Draw `count` sets of n values. Each law gives its fixed share of the sets.

        A set's weight is its true density over its density under the whole mixture. In multiple importance
        sampling, this is called the balance heuristic.
        """
        n = self._n
        bounds = np.floor(np.concatenate([[0], self._shares.cumsum()[:-1] * count, [count]]))
        counts = np.diff(bounds).astype(int)
        true_count = counts[0]
        misleading_counts = counts[1:]

        parts = [self._noise.sample(rng, (n, true_count))]
        for distribution, size in zip(self._distributions, misleading_counts, strict=True):
            bins = np.searchsorted(distribution[:-1], rng.random((n, size)))
            parts.append(self._ends[bins] + self._widths[bins] * rng.random((n, size)))
        z = np.hstack(parts)

        true_logs = self._noise.log_density(z).sum(axis=0)  # (sets,)
        misleading_logs = sum(self._logs_by_bin[bins] for bins in np.searchsorted(self._ends, z))
        ratios = np.exp((misleading_logs - true_logs[:, None]).clip(*_LOG_RATIO_LIMITS))  # (sets, laws)
        weights = 1 / (true_count + ratios @ misleading_counts)
        return WeightedNoise(z, weights / weights.sum())
