"""A mixture of Gaussians on a line. It is the prior of a scalar θ, and its posterior in Gaussian noise."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import logsumexp

from estlab.engine.core import Array

_NEGLIGIBLE_LOG = -50  # A term of exp(−50) times the largest is lost in the rounding of their sum.


@dataclass(frozen=True)
class LineMixture:
    """p(θ) = Σ weightₖ·N(θ; meanₖ, sdₖ²).

    The result of `given` holds many mixtures. Its weights and means are then (mixtures, components), and
    only `log_density` applies to it.
    """

    log_weights: Array  # (components,)
    means: Array  # (components,)
    sds: Array  # (components,)

    @property
    def weights(self) -> Array:
        return np.exp(self.log_weights)

    @property
    def mean(self) -> float:
        return float(self.weights @ self.means)

    @property
    def sd(self) -> float:
        """The whole mixture's sd, by the law of total variance."""
        variance = self.weights @ (self.sds**2 + (self.means - self.mean) ** 2)
        return float(variance) ** 0.5

    def linear_estimate(self, average: Array, noise_variance: float) -> Array:
        """Give the linear MMSE estimate from average = θ + noise: m + V/(V + v)·(average − m).

        m and V are the mixture's mean and variance, and v is the noise's variance. If v is infinite, the
        estimate is m, since any use of the average would give an infinite MSE.
        """
        gain = self.sd**2 / (self.sd**2 + noise_variance)
        return self.mean + gain * (average - self.mean)

    def span(self, sds: float) -> tuple[float, float]:
        """Give the range that holds every component out to this many of its sds."""
        low = (self.means - sds * self.sds).min()
        high = (self.means + sds * self.sds).max()
        return float(low), float(high)

    def sample(self, rng: Generator, count: int) -> Array:
        """Draw (count,) values: first a component for each, and then a value from it."""
        component = np.searchsorted(self.weights[:-1].cumsum(), rng.random(count))
        return self.means[component] + self.sds[component] * rng.standard_normal(count)

    def log_density(self, theta: Array) -> Array:
        """Give log p(θ), in the shape of θ. With many mixtures, the last axis of θ runs over them."""
        log_heights = self.log_weights - np.log(self.sds * (2 * np.pi) ** 0.5)
        logs = [
            log_height - ((theta - mean) / sd) ** 2 / 2
            for log_height, mean, sd in zip(log_heights.T, self.means.T, self.sds, strict=True)
        ]
        # The sum is taken relative to its largest term, so that it cannot underflow far from the means.
        largest = np.max(logs, axis=0)
        return largest + np.log(sum(np.exp(np.maximum(log - largest, _NEGLIGIBLE_LOG)) for log in logs))

    def given(self, averages: Array, noise_variance: float) -> "LineMixture":
        """Give the posterior for each of averages = θ + Gaussian noise, by the conjugate update.

        Each component moves towards the average and gets narrower. Its weight is multiplied by the density
        that it gave to that average.
        """
        total_variances = self.sds**2 + noise_variance
        surprises = averages[:, None] - self.means
        log_weights = self.log_weights - (np.log(total_variances) + surprises**2 / total_variances) / 2
        log_weights -= log_weights.max(axis=1, keepdims=True)
        log_weights -= logsumexp(log_weights, axis=1, keepdims=True)
        means = self.means + self.sds**2 / total_variances * surprises
        sds = self.sds * (noise_variance / total_variances) ** 0.5
        return LineMixture(log_weights, means, sds)
