"""Models X = T(Z, θ). Samples are (trials, dimensions, count), and θ is (trials, parameters)."""

import math
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from numpy.random import Generator

from engine.maths import Array
from engine.maths.sources import Source


def sorted_quantiles(samples: Array, shares: Array) -> Array:
    """Along the last axis. It is several times quicker than numpy's, and passes NaN on."""
    ordered, place = np.sort(samples, axis=-1), shares * (samples.shape[-1] - 1)
    below = np.minimum(place.astype(int), samples.shape[-1] - 2)
    return ordered[..., below] + (place - below) * (ordered[..., below + 1] - ordered[..., below])


def centre_and_spread(samples: Array) -> tuple[Array, Array]:
    """The median, and half the interquartile range or else 1, with the last axis kept."""
    low, middle, high = np.moveaxis(sorted_quantiles(samples, np.array([0.25, 0.5, 0.75])), -1, 0)[..., None]
    return middle, np.where(high > low, (high - low) / 2, 1.0)


class Transformation(ABC):
    names: tuple[str, ...]
    views = np.ones((1, 1))  # the directions along which samples are compared
    has_density = True

    def __init__(self, source: Source, truth: Array) -> None:
        """The truth makes data and bounds, and shows the model's symmetries. No estimator starts from it."""
        self.source, self.truth = source, truth

    @abstractmethod
    def __call__(self, z: Array, theta: Array) -> Array: ...

    @abstractmethod
    def slopes(self, z: Array, theta: Array) -> Array:
        """∂T/∂θ: (trials, parameters, dimensions, count)."""

    @abstractmethod
    def invert(self, x: Array, theta: Array) -> Array: ...

    @abstractmethod
    def log_density_at(self, z: Array, theta: Array) -> Array:
        """log f(x | θ) at x = T(z, θ): (trials, count)."""

    @abstractmethod
    def scores_at(self, z: Array, theta: Array) -> Array:
        """Its gradient by θ with x held: (trials, parameters, count)."""

    @abstractmethod
    def starts(self, x: Array, z: Array) -> list[Array]:
        """First guesses from the two sets. The first of them resists outliers."""

    def likely_starts(self, x: Array) -> list[Array]:
        """For an estimator that is told the density, and needs every x to be possible."""
        return self.starts(x, self.ideal_sample())

    @abstractmethod
    def twins(self, theta: Array) -> list[Array]:
        """The values that give X the same law as θ does, with θ among them."""

    def nearest_twin(self, theta: Array) -> Array:
        """Unpaired data cannot tell twins apart, so an estimate is scored by the one nearest to the truth."""
        twins = np.array(self.twins(theta))
        return twins[np.abs(twins - self.truth).sum(axis=-1).argmin(axis=0), np.arange(len(theta))]

    def unidentified(self) -> list[str]:
        """The parameters that can change a little without changing the law of X."""
        return []

    def ambiguity(self) -> str:
        """A sentence on far-off values of θ that give the same law, if there are any worth a word."""
        return ""

    def sample(self, rng: Generator, trials: int, count: int) -> Array:
        return self.source.sample(rng, (trials, 1, count))

    def quadrature(self) -> tuple[Array, Array]:
        nodes, weights = self.source.quadrature(600)
        return nodes[None, None], weights

    def ideal_sample(self) -> Array:
        """Evenly spaced quantiles, for an estimator that is told the density."""
        return self.source.quantile((np.arange(400) + 0.5) / 400)[None, None]

    def log_density(self, x: Array, theta: Array) -> Array:
        return self.log_density_at(self.invert(x, theta), theta)

    def _slope_of_log(self, z: Array) -> Array:
        return -z * self.source.weight(z)

    @cached_property
    @np.errstate(all="ignore")
    def crlb(self) -> Array:
        """For one sample. NaN where it does not exist."""
        missing = np.full(len(self.names), np.nan)
        if not self.has_density:
            return missing
        z, weights = self.quadrature()
        scores = self.scores_at(z, self.truth[None])[0]
        information = (scores * weights) @ scores.T
        scale = np.sqrt(np.diag(information))
        # The bound needs a score with no mean. That fails where θ moves an edge of the density.
        if not (np.isfinite(information).all() and (np.abs(scores @ weights) <= 0.01 * scale).all()):
            return missing
        scale = np.where(scale > 0, scale, 1.0)
        bound = np.diag(np.linalg.pinv(information / np.outer(scale, scale), 1e-8, hermitian=True)) / scale**2
        far = weights < 1e-5 * weights.max()
        endless = scores[:, far] ** 2 @ weights[far] > 0.2 * np.diag(information)  # its integral diverges
        return np.where(np.isin(self.names, self.unidentified()) | endless, np.nan, bound)

    @cached_property
    def tail(self) -> float:
        """X has moments below this order."""
        return self.source.degrees


class LocationScale(Transformation):
    names = "location", "scale"

    def __call__(self, z: Array, theta: Array) -> Array:
        return theta[:, :1, None] + theta[:, 1:, None] * z

    def slopes(self, z: Array, theta: Array) -> Array:
        return np.stack([np.ones_like(z), z], axis=1)

    def invert(self, x: Array, theta: Array) -> Array:
        return (x - theta[:, :1, None]) / theta[:, 1:, None]

    def log_density_at(self, z: Array, theta: Array) -> Array:
        return self.source.log_density(z[:, 0]) - np.log(theta[:, 1:])

    def scores_at(self, z: Array, theta: Array) -> Array:
        pull = -self._slope_of_log(z)
        return np.concatenate([pull, pull * z - 1], axis=1) / theta[:, 1:, None]

    def starts(self, x: Array, z: Array) -> list[Array]:
        def summaries(v: Array) -> list[tuple[Array, Array]]:
            middle, spread = (part[:, 0, 0] for part in centre_and_spread(v))
            v = v[:, 0]
            return [(middle, spread), (v.mean(1), v.std(1)), (middle, np.abs(v - middle[:, None]).mean(1))]

        pairs = zip(summaries(x), summaries(z), strict=True)
        return [
            np.column_stack([at - wide / z_wide * z_at, wide / z_wide])
            for (at, wide), (z_at, z_wide) in pairs
        ]

    def twins(self, theta: Array) -> list[Array]:
        return [theta, theta * [1, -1]]


class Rotation(Transformation):
    """X = gain · R(angle) · Z, with the angle in degrees. Z's second entry is scaled by `aspect`."""

    names = "angle", "gain"
    views = np.array([[math.cos(turn), math.sin(turn)] for turn in np.pi * np.arange(4) / 4])

    def __init__(self, source: Source, truth: Array, aspect: float) -> None:
        super().__init__(source, truth)
        self._axes = np.array([[1.0], [aspect]])
        self._fold = 4 if aspect == 1 else 2  # turns of the plane that leave Z's law alone

    @staticmethod
    def _turn(degrees: Array) -> Array:
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        return np.moveaxis(np.array([[cos, -sin], [sin, cos]]), -1, 0)

    def __call__(self, z: Array, theta: Array) -> Array:
        return theta[:, 1:, None] * self._turn(theta[:, 0]) @ z

    def slopes(self, z: Array, theta: Array) -> Array:
        by_angle = np.radians(theta[:, 1:, None]) * self._turn(theta[:, 0] + 90) @ z
        return np.stack([by_angle, self._turn(theta[:, 0]) @ z], axis=1)

    def invert(self, x: Array, theta: Array) -> Array:
        return self._turn(-theta[:, 0]) / theta[:, 1:, None] @ x

    def log_density_at(self, z: Array, theta: Array) -> Array:
        return (
            self.source.log_density(z / self._axes).sum(axis=1)
            - 2 * np.log(theta[:, 1:])
            - np.log(self._axes[1])
        )

    def scores_at(self, z: Array, theta: Array) -> Array:
        slope = self._slope_of_log(z / self._axes) / self._axes
        by_angle = np.radians(slope[:, 0] * z[:, 1] - slope[:, 1] * z[:, 0])
        return np.stack([by_angle, (-(slope * z).sum(axis=1) - 2) / theta[:, 1:]], axis=1)

    def starts(self, x: Array, z: Array) -> list[Array]:
        """From the mean direction, folded by the symmetry, and the median radius."""
        (x_way, x_size), (z_way, z_size) = (
            (
                np.exp(1j * self._fold * np.arctan2(v[:, 1], v[:, 0])).mean(axis=1),
                np.median(np.hypot(v[:, 0], v[:, 1]), axis=1),
            )
            for v in (x, z)
        )
        return [np.column_stack([np.angle(x_way * z_way.conj(), deg=True) / self._fold, x_size / z_size])]

    def twins(self, theta: Array) -> list[Array]:
        period = 360 / self._fold
        turns = range(-self._fold, self._fold)
        return [
            np.column_stack([theta[:, 0] % period + turn * period, np.abs(theta[:, 1])]) for turn in turns
        ]

    def unidentified(self) -> list[str]:
        return ["angle"] if self._fold == 4 and self.source.name == "gaussian" else []

    def ambiguity(self) -> str:
        return "" if self.unidentified() else f"The angle is known only up to {360 // self._fold}°."

    def sample(self, rng: Generator, trials: int, count: int) -> Array:
        return self._axes * self.source.sample(rng, (trials, 2, count))

    def _product(self, values: Array) -> Array:
        return (self._axes * np.reshape(np.meshgrid(values, values), (2, -1)))[None]

    def quadrature(self) -> tuple[Array, Array]:
        nodes, weights = self.source.quadrature(200)
        return self._product(nodes), np.outer(weights, weights).ravel()

    def ideal_sample(self) -> Array:
        return self._product(self.source.quantile((np.arange(30) + 0.5) / 30))
