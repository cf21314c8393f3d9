"""The posterior of a scalar θ with a Gaussian mixture as its prior, from x_i = θ + scale·Z_i."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import logsumexp

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.labs.bayes.cells import Cells
from estlab.engine.numerics.sources import Source

_BELL = np.array([-14, -8, -5, -3, -1.5, 0, 1.5, 3, 5, 8, 14])
_SPIKE = np.array([-64, -16, -4, -1, 1, 4, 16, 64])


@dataclass(frozen=True)
class ScalarPrior:
    """Components lie along the last axis."""

    log_weights: Array
    means: Array
    sds: Array

    @property
    def mean(self) -> float:
        return float(np.exp(self.log_weights) @ self.means)

    @property
    def sd(self) -> float:
        return float(np.exp(self.log_weights) @ (self.sds**2 + (self.means - self.mean) ** 2)) ** 0.5

    def linear_gain(self, noise_variance: float) -> float:
        """Give the best line's gain. Where the noise has no variance, any gain but 0 has an infinite MSE."""
        return self.sd**2 / (self.sd**2 + noise_variance)

    def span(self, sds: float) -> tuple[float, float]:
        """Give the range that holds every component out to this many of its sds."""
        return float((self.means - sds * self.sds).min()), float((self.means + sds * self.sds).max())

    def sample(self, rng: Generator, count: int) -> Array:
        chosen = np.searchsorted(np.exp(self.log_weights[:-1]).cumsum(), rng.random(count))
        return self.means[chosen] + self.sds[chosen] * rng.standard_normal(count)

    def log_density(self, theta: Array) -> Array:
        heights = self.log_weights - np.log(self.sds * (2 * np.pi) ** 0.5)
        logs = [
            height - ((theta - mean) / sd) ** 2 / 2
            for height, mean, sd in zip(heights.T, self.means.T, self.sds, strict=True)
        ]
        top = np.max(logs, axis=0)
        return top + np.log(sum(np.exp(np.maximum(log - top, -50)) for log in logs))


class Posterior:
    """It holds one posterior for each row of x, which is (rows, n).

    A peak can stand at each component of the prior and, with heavy tails, at each observation. So the
    cells start from all of those, and are halved until the integrals settle.
    """

    def __init__(self, prior: ScalarPrior, noise: Source, scale: float, x: Array) -> None:
        self._prior, self._noise, self._scale, self._x = prior, noise, scale, x
        self._rows = np.arange(len(x))
        if noise.name == "gaussian":
            self._prior = _conjugate(prior, x.mean(axis=1), scale**2 / x.shape[1])
            ends = [self._prior.means[..., None] + self._prior.sds[:, None] * _BELL]
        else:
            median, reach = np.median(x, axis=1, keepdims=True), _BELL[-1] * prior.sds.max()
            ends = [
                self._climb(prior.means)[..., None] + prior.sds[:, None] * _BELL,
                self._climb(median),
                x,
                median + scale / x.shape[1] ** 0.5 * _SPIKE,
                x.min(axis=1) - reach,
                x.max(axis=1) + reach,
            ]
        self.cells = Cells(self._log_joint, np.hstack([part.reshape(len(x), -1) for part in ends]))
        self.mean, self.variance = self.cells.mean, self.cells.variance

    def _log_joint(self, rows: Array, theta: Array) -> Array:
        prior = self._prior
        if self._noise.name == "gaussian":
            return ScalarPrior(prior.log_weights[rows], prior.means[rows], prior.sds).log_density(theta)
        logs = prior.log_density(theta)
        for column in self._x.T:
            raise_if_cancelled()
            logs += self._noise.log_density((column[rows] - theta) / self._scale)
        return logs

    def _climb(self, start: Array) -> Array:
        """Climb towards a mode of each component times the likelihood, by reweighted least squares."""
        prior, x = self._prior, self._x[:, None]
        modes = np.broadcast_to(start, (len(x), len(prior.means)))
        for _ in range(10):
            raise_if_cancelled()
            z = np.abs(x - modes[..., None]) / self._scale
            weights = self._noise.weight(z + 0.01) / self._scale**2
            modes = (prior.means / prior.sds**2 + (weights * x).sum(axis=-1)) / (
                prior.sds**-2 + weights.sum(axis=-1)
            )
        return modes

    def density(self, theta: Array) -> Array:
        """The last axis of θ runs over the rows. A single row takes any number of θ."""
        return np.exp(self._log_joint(self._rows, theta) - self.cells.log_total)

    def quantile(self, share: float) -> Array:
        return self.cells.quantile(share)

    def mode(self) -> Array:
        """Two peaks can be too close in height for the nodes to tell, so both are climbed."""
        best, reach = self.cells.peaks(2)
        for _ in range(7):
            tried = best + reach * np.linspace(-1, 1, 9)[:, None, None]
            highest = self._log_joint(self._rows, tried).argmax(axis=0)
            best, reach = np.take_along_axis(tried, highest[None], axis=0)[0], reach / 4
        return best[self._log_joint(self._rows, best).argmax(axis=0), self._rows]

    def expected_costs(self, guess: Array, delta: float) -> Array:
        """Give G(U, X) under the three costs, as (3, rows). One row takes any number of U."""
        below, area = self.cells.integrals(guess + np.array([[-delta], [0], [delta]]))
        miss = guess - self.mean
        return np.array([miss**2 + self.variance, 2 * area[1] - miss, 1 - below[2] + below[0]]).clip(0)


def _conjugate(prior: ScalarPrior, average: Array, variance: float) -> ScalarPrior:
    """Gaussian noise leaves a Gaussian mixture for each row."""
    total, apart = prior.sds**2 + variance, average[:, None] - prior.means
    evidence = prior.log_weights - (np.log(total) + apart**2 / total) / 2
    evidence -= evidence.max(axis=1, keepdims=True)
    evidence -= logsumexp(evidence, axis=1, keepdims=True)
    return ScalarPrior(
        evidence, prior.means + prior.sds**2 / total * apart, prior.sds * (variance / total) ** 0.5
    )
