"""The posterior of a scalar θ with a Gaussian mixture as its prior, from x_i = θ + scale·Z_i."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import logsumexp

from engine.cancel import raise_if_cancelled
from engine.maths import Array
from engine.maths.sources import Source

_BELL = np.r_[-14, -9, np.linspace(-6.5, 6.5, 41), 9, 14]  # the far nodes keep mass out of wide gaps
_SPIKE = np.sinh(np.linspace(-6, 6, 61)) / 2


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

    def sample(self, rng: Generator, count: int) -> Array:
        chosen = np.searchsorted(np.exp(self.log_weights[:-1]).cumsum(), rng.random(count))
        return self.means[chosen] + self.sds[chosen] * rng.standard_normal(count)

    def log_density(self, theta: Array) -> Array:
        parts = np.moveaxis(np.array(np.broadcast_arrays(self.log_weights, self.means, self.sds)), -1, 0)[
            ..., None
        ]
        logs = [w - np.log(sd * (2 * np.pi) ** 0.5) - ((theta - mean) / sd) ** 2 / 2 for w, mean, sd in parts]
        top = np.max(logs, axis=0)
        return top + np.log(sum(np.exp(np.maximum(log - top, -50)) for log in logs))


class Posterior:
    """One for each row of x: (rows, n).

    It is integrated by Simpson's rule, in logarithms, on nodes around each component's own posterior
    mode and around the data. So neither a narrow peak nor an observation far in the tails is missed.
    """

    def __init__(self, prior: ScalarPrior, noise: Source, scale: float, x: Array) -> None:
        self._prior, self._noise, self._scale, self._x = prior, noise, scale, x
        if noise.name == "gaussian":
            self._prior, self._x = _conjugate(prior, x.mean(axis=1), scale**2 / x.shape[1]), x[:, :0]
            grids = [self._prior.means[..., None] + self._prior.sds[:, None] * _BELL]
        else:
            narrow = (prior.sds**-2 + x.shape[1] * noise.information / scale**2) ** -0.5
            modes = self._modes()[..., None]
            grids = [modes + widths[:, None] * _BELL for widths in (prior.sds, narrow)]
            grids.append(np.median(x, axis=1)[:, None] + scale / x.shape[1] ** 0.5 * _SPIKE)
        ends = np.sort(np.hstack([grid.reshape(len(x), -1) for grid in grids]), axis=1)
        self.nodes = np.repeat(ends, 2, axis=1)[:, :-1]
        self.nodes[:, 1::2] = (ends[:, 1:] + ends[:, :-1]) / 2

        logs = self._log_joint(self.nodes)
        top = logs.max(axis=1, keepdims=True)
        self._peak = logs.argmax(axis=1)
        density = np.exp(np.maximum(logs - top, -700))
        masses = _simpson(self.nodes, density)
        total = masses.sum(axis=1, keepdims=True)
        self._log_total, density = top + np.log(total), density / total
        self._below = _from_zero(masses / total)
        centre = _pick(self.nodes, self._peak)[:, None]  # moments about it do not cancel
        apart = self.nodes - centre
        shift, square = (
            (np.diff(ends) / 6 * _weighted_triples(density * apart**p)).sum(axis=1) for p in (1, 2)
        )
        self.mean, self.variance = centre[:, 0] + shift, np.maximum(square - shift**2, 0)
        self._area = _from_zero(np.diff(self.nodes) * (self._below[:, 1:] + self._below[:, :-1]) / 2)

    def _log_joint(self, theta: Array) -> Array:
        logs = self._prior.log_density(theta)
        for column in self._x.T:
            raise_if_cancelled()
            logs += self._noise.log_density((column[:, None] - theta) / self._scale)
        return logs

    def _modes(self) -> Array:
        """Of each component times the likelihood, by reweighted least squares: (rows, components)."""
        prior, x = self._prior, self._x[:, None]
        modes = np.tile(prior.means, (len(x), 1))
        for _ in range(25):
            weights = (
                self._noise.weight(np.hypot((x - modes[..., None]) / self._scale, 0.01)) / self._scale**2
            )
            modes = (prior.means / prior.sds**2 + (weights * x).sum(axis=-1)) / (
                prior.sds**-2 + weights.sum(axis=-1)
            )
        return modes

    def density(self, theta: Array) -> Array:
        return np.exp(self._log_joint(theta) - self._log_total)

    def quantile(self, share: float) -> Array:
        upper = (self._below < share).sum(axis=1).clip(1, self.nodes.shape[1] - 1)
        (left, right), (low, high) = (
            (_pick(a, upper - 1), _pick(a, upper)) for a in (self.nodes, self._below)
        )
        return left + (share - low) / (high - low) * (right - left)

    def mode(self) -> Array:
        last = self.nodes.shape[1] - 1
        best, left, right = (_pick(self.nodes, (self._peak + step).clip(0, last)) for step in (0, -3, 3))
        reach = np.maximum(best - left, right - best)
        for _ in range(6):
            tried = best[:, None] + reach[:, None] * np.linspace(-1, 1, 9)
            best, reach = _pick(tried, self._log_joint(tried).argmax(axis=1)), reach / 4
        return best

    def expected_costs(self, guess: Array, delta: float) -> Array:
        """G(U, X) under the squared, absolute and 0-1 costs: (3, rows). One row takes any number of U."""
        squared = (guess - self.mean) ** 2 + self.variance
        absolute = 2 * self._integrals(guess)[1] - (guess - self.mean)
        return np.array(
            [squared, absolute, 1 - self._integrals(guess + delta)[0] + self._integrals(guess - delta)[0]]
        )

    def _integrals(self, at: Array) -> tuple[Array, Array]:
        """The distribution function, and its integral."""
        upper = (self.nodes < at[:, None]).sum(axis=1).clip(1, self.nodes.shape[1] - 1)
        (left, right), (low, high) = (
            (_pick(a, upper - 1), _pick(a, upper)) for a in (self.nodes, self._below)
        )
        inside = np.clip(at, left, right) - left
        below = low + (high - low) * inside / np.maximum(right - left, 1e-300)
        return below, _pick(self._area, upper - 1) + inside * (low + below) / 2 + np.maximum(at - right, 0)


def _conjugate(prior: ScalarPrior, average: Array, variance: float) -> ScalarPrior:
    """Gaussian noise leaves a Gaussian mixture for each row."""
    total, apart = prior.sds**2 + variance, average[:, None] - prior.means
    evidence = prior.log_weights - (np.log(total) + apart**2 / total) / 2
    evidence -= evidence.max(axis=1, keepdims=True)
    evidence -= logsumexp(evidence, axis=1, keepdims=True)
    return ScalarPrior(
        evidence, prior.means + prior.sds**2 / total * apart, prior.sds * (variance / total) ** 0.5
    )


def _weighted_triples(values: Array) -> Array:
    return values[:, :-1:2] + 4 * values[:, 1::2] + values[:, 2::2]


def _simpson(nodes: Array, values: Array) -> Array:
    """The integral between each pair of neighbours, under the parabola through its cell."""
    left, middle, right = values[:, :-1:2], values[:, 1::2], values[:, 2::2]
    whole = left + 4 * middle + right
    first = ((5 * left + 8 * middle - right) / 4).clip(0, whole)
    return np.stack([first, whole - first], axis=-1).reshape(len(nodes), -1) * np.diff(nodes) / 3


def _from_zero(parts: Array) -> Array:
    return np.pad(parts.cumsum(axis=1), ((0, 0), (1, 0)))


def _pick(table: Array, columns: Array) -> Array:
    return table[np.arange(len(table)), columns]
