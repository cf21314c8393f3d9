"""θ = (position, speed) from ranges x_k = position + speed·t_k + Gaussian noise, under a mixture prior."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr, ndtri, softmax

from engine.maths import Array

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)


@dataclass(frozen=True)
class PlaneMixture:
    """Gaussians in the plane with one covariance. There is a mixture for each row."""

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
        """Of the first row."""
        apart = self.means[0] - self.mean[0]
        return self.covariance + (self.weights[0] * apart.T) @ apart

    def sample(self, rng: Generator, count: int) -> Array:
        """From the first row: (count, 2)."""
        chosen = np.searchsorted(self.weights[0, :-1].cumsum(), rng.random(count))
        return self.means[0, chosen] + rng.standard_normal((count, 2)) @ np.linalg.cholesky(self.covariance).T

    def _parts(self, theta: Array) -> Array:
        apart = theta[..., None, :] - self.means
        squares = np.vecdot(apart @ np.linalg.inv(self.covariance), apart)
        return self.weights * np.exp(-np.minimum(squares, 1200) / 2)

    def density(self, theta: Array) -> Array:
        return self._parts(theta).sum(axis=-1) / (2 * np.pi * np.linalg.det(self.covariance) ** 0.5)

    def mode(self) -> Array:
        """The highest of the points that mean shift reaches from the components."""
        climbers = self.means.swapaxes(0, 1)
        for _ in range(60):
            parts = self._parts(climbers)
            climbers = (parts[..., None] * self.means).sum(axis=-2) / parts.sum(axis=-1, keepdims=True)
        return climbers[self.density(climbers).argmax(axis=0), np.arange(len(self.means))]

    def median(self) -> Array:
        """Of each entry, by bisection."""
        low, high = self.means.min(axis=1), self.means.max(axis=1)
        for _ in range(40):
            middle = (low + high) / 2
            short = (self.weights[..., None] * ndtr((middle[:, None] - self.means) / self.sds)).sum(
                axis=1
            ) < 0.5
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        return (low + high) / 2

    def expected_costs(self, guess: Array, units: Array, delta: float) -> Array:
        """Squared, absolute and 0-1 cost of errors in `units`: (3, rows). The last is 0 within a box."""
        sds, apart = self.sds, guess[:, None] - self.means
        z = apart / sds
        squared = ((apart**2 + sds**2) / units**2).sum(axis=-1)
        absolute = ((z * (2 * ndtr(z) - 1) + (2 / np.pi) ** 0.5 * np.exp(-(z**2) / 2)) * sds / units).sum(
            axis=-1
        )

        # Over the position's share of the box, the chance that the speed is in it too.
        half, rho = delta * units / sds, self.covariance[0, 1] / sds.prod()
        low, high = (ndtr(z[..., :1] + side * half[0]) for side in (-1, 1))
        position = ndtri((low + (high - low) * (_NODES + 1) / 2).clip(1e-15, 1 - 1e-15))
        under, over = (
            ndtr((z[..., 1:] + s * half[1] - rho * position) / (1 - rho**2) ** 0.5) for s in (-1, 1)
        )
        inside = ((high - low) * (over - under)) @ _WEIGHTS / 2
        return (self.weights * np.array([squared, absolute, 1 - inside])).sum(axis=-1)


def radar_posterior(prior: PlaneMixture, design: Array, noise_sd: float, x: Array) -> PlaneMixture:
    """design: rows (1, t_k). x: (rows, looks)."""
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
