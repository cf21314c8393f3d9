"""Mixtures of one or two Gaussians in the plane: the radar's prior, and its posteriors."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import expit, ndtr, softmax

from estlab.engine.core import Array

_BISECTIONS = 40  # They shrink an interval to 1e-12 of its length.
# Evenly spaced looks keep the correlation below 0.87 in size, where ten Gauss-Legendre nodes are enough.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(10)
# These three keep an exponential from underflowing, and a logarithm from seeing 0.
_LARGEST_SQUARE = 1200
_LEAST_EXPONENT = -100
_LEAST_WEIGHT = 1e-300


@dataclass(frozen=True)
class PlaneMixture:
    """Several mixtures, whose components all share one covariance. A prior is a single mixture."""

    weights: Array  # (mixtures, components)
    means: Array  # (mixtures, components, 2)
    covariance: Array  # (2, 2)

    @property
    def sds(self) -> Array:
        """Give the sd of each entry within one component, as (2,)."""
        return np.sqrt(np.diag(self.covariance))

    @property
    def mean(self) -> Array:
        """Give each mixture's mean, as (mixtures, 2)."""
        return np.einsum("mk,mkd->md", self.weights, self.means)

    def total_covariance(self) -> Array:
        """Give a single mixture's covariance: that within a component, plus that of the components' means."""
        apart = self.means[0] - self.mean[0]
        return self.covariance + (self.weights[0] * apart.T) @ apart

    def sample(self, rng: Generator, count: int) -> Array:
        """Draw (count, 2) from a single mixture."""
        component = np.searchsorted(self.weights[0, :-1].cumsum(), rng.random(count))
        scatter = rng.standard_normal((count, 2)) @ np.linalg.cholesky(self.covariance).T
        return self.means[0, component] + scatter

    def _squared_length(self, vectors: Array) -> Array:
        """Give the squared Mahalanobis length vᵀ·C⁻¹·v of each vector along the last axis."""
        return np.vecdot(vectors @ np.linalg.inv(self.covariance), vectors)

    def density(self, theta: Array) -> Array:
        """Give a single mixture's density at points θ, which are (..., 2)."""
        squares = self._squared_length(theta[..., None, :] - self.means)
        parts = self.weights * np.exp(-np.minimum(squares, _LARGEST_SQUARE) / 2)
        return parts.sum(axis=-1) / (2 * np.pi * np.linalg.det(self.covariance) ** 0.5)

    def given(self, x: Array, design: Array, noise_sd: float) -> "PlaneMixture":
        """Give a single prior's posterior for each row of x = design·θ + white Gaussian noise.

        This is the conjugate update, in its information form. With H the design and C the covariance, each
        component gets the covariance P = (C⁻¹ + HᵀH/σ²)⁻¹, and its mean m moves by P·Hᵀ·(x − H·m)/σ².
        """
        covariance = np.linalg.inv(np.linalg.inv(self.covariance) + design.T @ design / noise_sd**2)
        surprises = x[:, None] - self.means @ design.T
        moves = surprises @ design @ covariance / noise_sd**2
        # The evidence for a component is written as two sums of squares, which stay accurate in small noise.
        misfit = ((surprises - moves @ design.T) ** 2).sum(axis=-1) / noise_sd**2
        misfit += self._squared_length(moves)
        weights = softmax(np.log(self.weights) - misfit / 2, axis=-1)
        return PlaneMixture(weights, self.means + moves, covariance)

    def mode(self) -> Array:
        """Give the highest point of each mixture of two, as (mixtures, 2).

        It lies a share s < ½ of the way from the heavier mean to the lighter one. The slope is 0 where s
        equals the lighter component's share of the density. Bisection finds the one such s.
        """
        mixtures = np.arange(len(self.means))
        heavier = self.weights.argmax(axis=1)
        start = self.means[mixtures, heavier]
        way = self.means[mixtures, 1 - heavier] - start
        squared_length = self._squared_length(way)
        log_odds = np.log(np.maximum(self.weights.min(axis=1), _LEAST_WEIGHT) / self.weights.max(axis=1))

        share = np.zeros(len(mixtures))
        step = 1 / 4
        for _ in range(_BISECTIONS):
            tried = share + step
            still_rising = expit(log_odds + squared_length * (tried - 0.5)) > tried
            share = np.where(still_rising, tried, share)
            step /= 2
        return start + share[:, None] * way

    def has_tied_modes(self) -> Array:
        """Tell for each mixture of two whether it has two equally high peaks.

        That needs equal weights, and means that are more than two sds apart.
        """
        first_weight, second_weight = self.weights.T
        apart = self._squared_length(self.means[:, 0] - self.means[:, 1]) > 2**2
        return np.isclose(first_weight, second_weight) & apart

    def chance_below(self, limits: Array) -> Array:
        """Give the chance that each entry lies below its limit. Both are (mixtures, 2)."""
        return (self.weights[..., None] * ndtr((limits[:, None] - self.means) / self.sds)).sum(axis=1)

    def median(self) -> Array:
        """Give each entry's median, as (mixtures, 2), by bisection between the components' means."""
        low = self.means.min(axis=1)
        high = self.means.max(axis=1)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            too_low = self.chance_below(middle) < 0.5
            low = np.where(too_low, middle, low)
            high = np.where(too_low, high, middle)
        return (low + high) / 2

    def expected_costs(self, guess: Array, units: Array, delta: float) -> Array:
        """Give G(U, X) under each cost, as (costs, mixtures), for guesses as (mixtures, 2).

        Each entry's error is measured in its `units`. The 0-1 cost is 0 if both errors are below δ.
        """
        sds = self.sds
        offsets = guess[:, None] - self.means  # (mixtures, components, 2)
        z = offsets / sds
        squared = ((offsets**2 + sds**2) / units**2).sum(axis=-1)
        # This is E|z + W| for a standard normal W: the mean of a folded normal law.
        folded_mean = z * (2 * ndtr(z) - 1) + (2 / np.pi) ** 0.5 * np.exp(-(z**2) / 2)
        absolute = (folded_mean * sds / units).sum(axis=-1)
        correlation = self.covariance[0, 1] / sds.prod()
        zero_one = 1 - _chance_in_box(z, delta * units / sds, correlation)
        return (self.weights * np.array([squared, absolute, zero_one])).sum(axis=-1).clip(0)


def _chance_in_box(centre: Array, half_sides: Array, correlation: float) -> Array:
    """Give the chance that two standard normals lie in a box, whose centre is (..., 2)."""
    left, bottom = np.moveaxis(centre - half_sides, -1, 0)
    right, top = np.moveaxis(centre + half_sides, -1, 0)
    return (
        _chance_both_below(left, bottom, correlation)
        - _chance_both_below(left, top, correlation)
        - _chance_both_below(right, bottom, correlation)
        + _chance_both_below(right, top, correlation)
    )


def _chance_both_below(h: Array, k: Array, correlation: float) -> Array:
    """Give the chance that two standard normals lie below h and k, by Sheppard's formula.

    It is Φ(h)·Φ(k) + (1/2π)·∫ exp((h·k·sin t − (h² + k²)/2) / cos²t) dt, from 0 to arcsin(correlation).
    """
    angle = np.arcsin(correlation)
    sines = np.sin(angle * (_NODES + 1) / 2)
    exponents = ((h * k)[..., None] * sines - (h * h + k * k)[..., None] / 2) / (1 - sines**2)
    integral = angle / (4 * np.pi) * np.exp(np.maximum(exponents, _LEAST_EXPONENT)) @ _WEIGHTS
    return ndtr(h) * ndtr(k) + integral
