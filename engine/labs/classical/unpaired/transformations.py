"""Models X = T(Z, θ). Samples are (trials, dimensions, count), and θ is (trials, parameters)."""

import math
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.numerics.sources import Source

_CLEAR = 4.0  # standard errors, at which the long axis of Z cannot be mistaken
_FAR = 4  # samples, whose directions are tried as the angle of a rotation


def sorted_quantiles(samples: Array, shares: Array) -> Array:
    """Work along the last axis. This is several times quicker than numpy's, and passes NaN on."""
    ordered, place = np.sort(samples, axis=-1), shares * (samples.shape[-1] - 1)
    below = np.minimum(place.astype(int), samples.shape[-1] - 2)
    return ordered[..., below] + (place - below) * (ordered[..., below + 1] - ordered[..., below])


def centre_and_spread(samples: Array) -> tuple[Array, Array]:
    """Give the median, and half the interquartile range or else 1, with the last axis kept."""
    low, middle, high = np.moveaxis(sorted_quantiles(samples, np.array([0.25, 0.5, 0.75])), -1, 0)[..., None]
    # If over a quarter of the samples are outliers, a quartile lies among them. The median distance does not.
    distance = sorted_quantiles(np.abs(samples - middle), np.array([0.5]))
    spread = np.minimum((high - low) / 2, np.where(distance > 0, 2 * distance, np.inf))
    return middle, np.where(spread > 0, spread, 1.0)


class Transformation(ABC):
    names: tuple[str, ...]
    views = np.ones((1, 1))  # the directions along which samples are compared
    has_density = True
    simulated = True  # whether the data come from `truth`
    descents = 1  # how many of the starts a fit must follow, since each may lead to another optimum

    def __init__(self, source: Source, truth: Array) -> None:
        """The truth makes data and bounds, and shows the model's symmetries. No estimator starts from it."""
        self.source, self.truth = source, truth

    @abstractmethod
    def __call__(self, z: Array, theta: Array) -> Array: ...

    @abstractmethod
    def slopes(self, z: Array, theta: Array) -> Array:
        """Give ∂T/∂θ as (trials, parameters, dimensions, count)."""

    @abstractmethod
    def invert(self, x: Array, theta: Array) -> Array: ...

    @abstractmethod
    def log_density_at(self, z: Array, theta: Array) -> Array:
        """Give log f(x | θ) at x = T(z, θ), as (trials, count)."""

    @abstractmethod
    def scores_at(self, z: Array, theta: Array) -> Array:
        """Give its gradient by θ with x held, as (trials, parameters, count)."""

    @abstractmethod
    def starts(self, x: Array, z: Array) -> list[Array]:
        """Make first guesses from the two sets. The first of them resists outliers."""

    def robust_starts(self, x: Array, z: Array) -> list[Array]:
        """Make guesses for an estimator that ignores outliers."""
        return self.starts(x, z)[: self.descents]

    def likely_starts(self, x: Array) -> list[Array]:
        """Make guesses for an estimator that is told the density, and needs every x to be possible."""
        return self.starts(x, self.ideal_sample())

    def paired_starts(self, x: Array, z: Array) -> list[Array]:
        """Make guesses for an estimator that is told which z gave each x."""
        return self.starts(x, z)

    @abstractmethod
    def twins(self, theta: Array) -> list[Array]:
        """List the values that give X the same law as θ does, with θ among them."""

    def nearest_twin(self, theta: Array, to: Array | None = None) -> Array:
        """Unpaired data cannot tell twins apart, so an estimate is scored by the one nearest to the truth."""
        twins, goal = np.array(self.twins(theta)), self.truth if to is None else to
        return twins[np.abs(twins - goal).sum(axis=-1).argmin(axis=0), np.arange(len(theta))]

    def unidentified(self) -> list[str]:
        """Name the parameters that can change a little without changing the law of X."""
        return []

    def ambiguity(self) -> str:
        """Say which far-off values of θ give the same law, if that needs saying."""
        return ""

    def sample(self, rng: Generator, trials: int, count: int) -> Array:
        return self.source.sample(rng, (trials, 1, count))

    def ideal_sample(self) -> Array:
        """Give evenly spaced quantiles, for an estimator that is told the density."""
        return self.source.quantile((np.arange(400) + 0.5) / 400)[None, None]

    def log_density(self, x: Array, theta: Array) -> Array:
        return self.log_density_at(self.invert(x, theta), theta)

    def _slope_of_log(self, z: Array) -> Array:
        return -z * self.source.weight(z)

    @abstractmethod
    def crlb(self) -> Array:
        """Give the bound for one sample, or NaN where it does not exist."""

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

    def crlb(self) -> Array:
        return self.truth[1] ** 2 / np.array([self.source.information, self.source.scale_information])


def _complex(samples: Array) -> Array:
    return samples[:, 0] + 1j * samples[:, 1]


class Rotation(Transformation):
    """X = gain · R(angle) · Z, with the angle in degrees. Z's second entry is scaled by `aspect`."""

    names = "angle", "gain"
    descents = 3
    # With four directions, some angles would look the same after a turn of 45°.
    views = np.array([[math.cos(turn), math.sin(turn)] for turn in np.pi * np.arange(5) / 5])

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
        """Guess from the median radius, and from the mean direction after folding the plane.

        Folding in two finds Z's long axis. Folding in four finds the corners of a Z that is nearly round,
        and cannot tell them apart, so it gives two starts.
        """
        x_points, z_points = _complex(x), _complex(z)
        gain = np.median(np.abs(x_points), axis=1) / np.median(np.abs(z_points), axis=1)

        def way(points: Array, fold: int) -> Array:
            return (np.sign(points) ** fold).mean(axis=1)

        long, corner = (np.angle(way(x_points, k) * way(z_points, k).conj(), deg=True) / k for k in (2, 4))
        if self._fold == 4:
            angles = [corner]
        elif abs(way(z_points, 2).mean()) * min(x.shape[-1], z.shape[-1]) ** 0.5 > _CLEAR:
            angles = [long]
        else:
            angles = [long, corner, corner + 90]
        return [np.column_stack([angle, gain]) for angle in angles]

    def likely_starts(self, x: Array) -> list[Array]:
        if self.source.name == "laplace":
            return [self._laplace_maximum(x)]
        starts = super().likely_starts(x)
        if self.source.name == "gaussian":
            return starts[:1]  # its likelihood has one peak
        # Under heavy tails, the likelihood has a narrow peak wherever a far sample lies on an axis.
        points = _complex(x)
        far = np.angle(np.take_along_axis(points, np.argsort(-np.abs(points))[:, :_FAR], 1), deg=True).T
        angles = [*far, *(starts[0][:, 0] + np.array([[22.5], [45], [67.5]]))]
        turns = range(0, 360 // self._fold, 90)
        return starts + [np.column_stack([angle + by, starts[0][:, 1]]) for angle in angles for by in turns]

    def _laplace_maximum(self, x: Array) -> Array:
        """The likelihood peaks at every angle that puts a sample on an axis. This tries them all.

        The best angle has the least Σ |z₁| + |z₂|/aspect. Each term is the distance of a point from the line
        at that angle, so running sums over the points, in order of their direction, give every total.
        """
        points = _complex(x)
        points = np.hstack([1j * points, points / self._axes[1]])
        points = np.where(np.angle(points) < 0, -points, points)
        points = np.take_along_axis(points, np.argsort(np.angle(points)), axis=1)
        passed = points.cumsum(axis=1)
        totals = ((passed[:, -1:] - 2 * passed) * np.sign(points).conj()).imag
        best = np.arange(len(x)), totals.argmin(axis=1)
        return np.column_stack([np.angle(points[best], deg=True), totals[best] / points.shape[1]])

    def paired_starts(self, x: Array, z: Array) -> list[Array]:
        """As complex numbers, x is a multiple of z."""
        x_points, z_points = _complex(x), _complex(z)
        factor = np.vecdot(z_points, x_points) / np.vecdot(z_points, z_points)
        return [np.column_stack([np.angle(factor, deg=True), np.abs(factor)])]

    def crlb(self) -> Array:
        source, aspect = self.source, self._axes[1, 0]
        by_angle = source.information * source.variance * (aspect**2 + aspect**-2) - 2
        angle = math.degrees(1) ** 2 / by_angle if 0 < by_angle < math.inf else math.nan
        return np.array([angle, self.truth[1] ** 2 / (2 * source.scale_information)])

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

    def ideal_sample(self) -> Array:
        values = self.source.quantile((np.arange(30) + 0.5) / 30)
        return (self._axes * np.reshape(np.meshgrid(values, values), (2, -1)))[None]
