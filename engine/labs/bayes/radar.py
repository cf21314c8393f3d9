"""θ = (position, speed) from ranges x_k = position + speed·t_k + Gaussian noise, under a mixture prior."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import expit, ndtr, softmax

from estlab.engine.core import Array

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(10)


@dataclass(frozen=True)
class PlaneMixture:
    """Each row is a mixture of one or two Gaussians in the plane, which share one covariance."""

    weights: Array  # (rows, components)
    means: Array  # (rows, components, 2)
    covariance: Array

    @property
    def sds(self) -> Array:
        return np.sqrt(np.diag(self.covariance))

    @property
    def mean(self) -> Array:
        return np.einsum("rk,rkd->rd", self.weights, self.means)

    def total_covariance(self) -> Array:
        """Give the covariance of the first row's whole mixture."""
        apart = self.means[0] - self.mean[0]
        return self.covariance + (self.weights[0] * apart.T) @ apart

    def sample(self, rng: Generator, count: int) -> Array:
        """Draw (count, 2) from the first row's mixture."""
        chosen = np.searchsorted(self.weights[0, :-1].cumsum(), rng.random(count))
        return self.means[0, chosen] + rng.standard_normal((count, 2)) @ np.linalg.cholesky(self.covariance).T

    def _squares(self, apart: Array) -> Array:
        return np.vecdot(apart @ np.linalg.inv(self.covariance), apart)

    def density(self, theta: Array) -> Array:
        parts = self.weights * np.exp(-np.minimum(self._squares(theta[..., None, :] - self.means), 1200) / 2)
        return parts.sum(axis=-1) / (2 * np.pi * np.linalg.det(self.covariance) ** 0.5)

    def mode(self) -> Array:
        """It lies between the heavier mean and half way to the other, where the slope has one root."""
        rows, heavier = np.arange(len(self.means)), self.weights.argmax(axis=1)
        start, way = self.means[rows, heavier], self.means[rows, 1 - heavier] - self.means[rows, heavier]
        log_odds = np.log(np.maximum(self.weights.min(axis=1), 1e-300) / self.weights.max(axis=1))
        share, squared_length = np.zeros(len(rows)), self._squares(way)
        for step in 0.5 ** np.arange(2, 42):
            tried = share + step
            share = np.where(expit(log_odds + squared_length * (tried - 0.5)) > tried, tried, share)
        return start + share[:, None] * way

    def median(self) -> Array:
        """Find each entry's median by bisection."""
        low, high = self.means.min(axis=1), self.means.max(axis=1)
        for _ in range(40):
            middle = (low + high) / 2
            short = (self.weights[..., None] * ndtr((middle[:, None] - self.means) / self.sds)).sum(
                axis=1
            ) < 0.5
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        return (low + high) / 2

    def expected_costs(self, guess: Array, units: Array, delta: float) -> Array:
        """Give the three costs of errors in `units`, as (3, rows). The 0-1 cost is 0 within a box."""
        sds, apart = self.sds, guess[:, None] - self.means
        z = apart / sds
        squared = ((apart**2 + sds**2) / units**2).sum(axis=-1)
        absolute = ((z * (2 * ndtr(z) - 1) + (2 / np.pi) ** 0.5 * np.exp(-(z**2) / 2)) * sds / units).sum(
            axis=-1
        )
        half, rho = delta * units / sds, self.covariance[0, 1] / sds.prod()
        inside = sum(
            across * up * _both_below(z[..., 0] + across * half[0], z[..., 1] + up * half[1], rho)
            for across in (-1, 1)
            for up in (-1, 1)
        )
        return (self.weights * np.array([squared, absolute, 1 - inside])).sum(axis=-1).clip(0)


def _both_below(h: Array, k: Array, rho: float) -> Array:
    """Give the distribution function of two standard normals, by Sheppard's integral over the correlation.

    Evenly spaced looks keep |rho| below 0.87, where a few nodes are enough.
    """
    angle = np.arcsin(rho)
    sines = np.sin(angle * (_NODES + 1) / 2)
    exponents = ((h * k)[..., None] * sines - (h * h + k * k)[..., None] / 2) / (1 - sines**2)
    return ndtr(h) * ndtr(k) + angle / (4 * np.pi) * np.exp(np.maximum(exponents, -100)) @ _WEIGHTS


def radar_posterior(prior: PlaneMixture, design: Array, noise_sd: float, x: Array) -> PlaneMixture:
    """The rows of `design` are (1, t_k), and x is (rows, looks)."""
    covariance = np.linalg.inv(np.linalg.inv(prior.covariance) + design.T @ design / noise_sd**2)
    surprise = x[:, None] - prior.means @ design.T
    moves = surprise @ design @ covariance / noise_sd**2
    # The evidence as two sums of squares, which stay accurate when the noise is small.
    misfit = ((surprise - moves @ design.T) ** 2).sum(axis=-1) / noise_sd**2
    misfit += np.vecdot(moves @ np.linalg.inv(prior.covariance), moves)
    return PlaneMixture(softmax(np.log(prior.weights) - misfit / 2, axis=-1), prior.means + moves, covariance)


def radar_linear(prior: PlaneMixture, design: Array, noise_sd: float, x: Array) -> Array:
    """The best linear estimate is the posterior mean under a Gaussian prior with the same moments."""
    gaussian = PlaneMixture(np.ones((1, 1)), prior.mean[None], prior.total_covariance())
    return radar_posterior(gaussian, design, noise_sd, x).mean
