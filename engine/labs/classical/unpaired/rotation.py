"""The model X = gain·R(angle)·Z in the plane. The angle is in degrees."""

import math

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.labs.classical.unpaired.transformation import Transformation
from estlab.engine.numerics.sources import Source

_ANGLE, _GAIN = range(2)  # θ has these entries.
_DIRECTIONS = 5  # With four, some angles would look the same after a turn of 45°.
_CLEAR = 4.0  # Beyond this many standard errors, the long axis of Z cannot be mistaken.
_FAR_SAMPLES = 4  # Under heavy tails, the directions of so many of the farthest are tried as the angle.
_OFFSETS = (22.5, 45, 67.5)  # With the first guess of the angle, these fill a quarter turn evenly.
_IDEAL_SIDE = 30  # The ideal sample is a square grid with so many quantiles along each side.


def _rotation(degrees: Array) -> Array:
    """Give the matrices R, as (trials, 2, 2)."""
    cos = np.cos(np.radians(degrees))
    sin = np.sin(np.radians(degrees))
    return np.moveaxis(np.array([[cos, -sin], [sin, cos]]), -1, 0)


def _split(theta: Array) -> tuple[Array, Array]:
    """Give the angle as (trials,), and the gain as (trials, 1, 1), to go with matrices."""
    return theta[:, _ANGLE], theta[:, _GAIN, None, None]


def _as_complex(samples: Array) -> Array:
    """Give the points as complex numbers, (trials, count). T is then a product with one number."""
    return samples[:, 0] + 1j * samples[:, 1]


def _mean_direction(points: Array, fold: int) -> Array:
    """Give each trial's mean of exp(i·fold·angle). Points that are 1/fold of a turn apart count alike."""
    return (np.sign(points) ** fold).mean(axis=1)


def _turn_between(z: Array, x: Array, fold: int) -> Array:
    """Give the angle from the points z to the points x, which is known up to 1/fold of a turn."""
    return np.angle(_mean_direction(x, fold) * _mean_direction(z, fold).conj(), deg=True) / fold


class Rotation(Transformation):
    """Z has two independent entries from the source, and the second is multiplied by `aspect`."""

    names = "angle", "gain"
    descents = 3
    directions = np.array(
        [[math.cos(turn), math.sin(turn)] for turn in np.pi * np.arange(_DIRECTIONS) / _DIRECTIONS]
    )

    def __init__(self, source: Source, truth: Array, aspect: float) -> None:
        super().__init__(source, truth)
        self._aspect = aspect
        self._widths = np.array([[1.0], [aspect]])  # Z's two entries are multiplied by these.
        self._period = 90 if aspect == 1 else 180  # A turn by so many degrees leaves Z's law alone.

    def __call__(self, z: Array, theta: Array) -> Array:
        angle, gain = _split(theta)
        return gain * _rotation(angle) @ z

    def slopes(self, z: Array, theta: Array) -> Array:
        angle, gain = _split(theta)
        # The slope of R by an angle in radians is R after a further quarter turn.
        by_angle = np.radians(gain) * _rotation(angle + 90) @ z
        by_gain = _rotation(angle) @ z
        return np.stack([by_angle, by_gain], axis=1)

    def invert(self, x: Array, theta: Array) -> Array:
        angle, gain = _split(theta)
        return _rotation(-angle) / gain @ x

    def sample(self, rng: Generator, trials: int, count: int) -> Array:
        return self._widths * self.source.sample(rng, (trials, 2, count))

    def ideal_sample(self) -> Array:
        values = self.source.even_quantiles(_IDEAL_SIDE)
        return (self._widths * np.reshape(np.meshgrid(values, values), (2, -1)))[None]

    def log_density_at(self, z: Array, theta: Array) -> Array:
        """Give the log density of z, less 2·log gain, by which T stretches areas. A rotation keeps them."""
        gain = theta[:, _GAIN, None]
        return self.source.log_density(z / self._widths).sum(axis=1) - 2 * np.log(gain) - np.log(self._aspect)

    def scores_at(self, z: Array, theta: Array) -> Array:
        gain = theta[:, _GAIN, None]
        # This is the slope of log g by z.
        slope = self.source.log_density_slope(z / self._widths) / self._widths
        by_angle = np.radians(slope[:, 0] * z[:, 1] - slope[:, 1] * z[:, 0])
        by_gain = (-(slope * z).sum(axis=1) - 2) / gain
        return np.stack([by_angle, by_gain], axis=1)

    def crlb(self) -> Array:
        """The two scores are uncorrelated, so each bound is one over the variance of its own score."""
        source = self.source
        about_angle = source.information * source.variance * (self._aspect**2 + self._aspect**-2) - 2
        angle_bound = math.degrees(1) ** 2 / about_angle if 0 < about_angle < math.inf else math.nan
        gain_bound = self.truth[_GAIN] ** 2 / (2 * source.scale_information)
        return np.array([angle_bound, gain_bound])

    def proportional_parameters(self) -> tuple[str, ...]:
        return ("gain",)

    def starts(self, x: Array, z: Array) -> list[Array]:
        """Guess the gain from the median radius, and the angle from the mean direction of the folded plane.

        Folding in two finds Z's long axis. Folding in four finds the corners of a Z that is nearly round.
        It cannot tell them apart, so it gives two guesses.
        """
        x_points = _as_complex(x)
        z_points = _as_complex(z)
        gain = np.median(np.abs(x_points), axis=1) / np.median(np.abs(z_points), axis=1)
        by_long_axis = _turn_between(z_points, x_points, fold=2)
        by_corners = _turn_between(z_points, x_points, fold=4)
        fewest = min(x.shape[-1], z.shape[-1])
        if self._aspect == 1:
            angles = [by_corners]
        elif abs(_mean_direction(z_points, fold=2).mean()) * fewest**0.5 > _CLEAR:
            angles = [by_long_axis]
        else:
            angles = [by_long_axis, by_corners, by_corners + 90]
        return [np.column_stack([angle, gain]) for angle in angles]

    def likely_starts(self, x: Array) -> list[Array]:
        if self.source.name == "laplace":
            return [self._laplace_maximum(x)]
        starts = super().likely_starts(x)
        if self.source.name == "gaussian":
            return starts[:1]  # Its likelihood has one peak.
        # Under heavy tails, the likelihood has a narrow peak wherever a far sample lies on an axis.
        first_angle, gain = starts[0].T
        points = _as_complex(x)
        farthest = np.take_along_axis(points, np.argsort(-np.abs(points))[:, :_FAR_SAMPLES], axis=1)
        angles = [*np.angle(farthest, deg=True).T, *(first_angle + offset for offset in _OFFSETS)]
        for angle in angles:
            for quarter_turn in range(0, self._period, 90):
                starts.append(np.column_stack([angle + quarter_turn, gain]))
        return starts

    def _laplace_maximum(self, x: Array) -> Array:
        """Give the MLE for Laplace Z. The likelihood peaks at every angle that puts a sample on an axis.

        The best angle has the least Σ |z₁| + |z₂|/aspect, and the best gain is the mean of those terms. Each
        term is the distance of a point from the line at that angle. So running sums over the points, in order
        of their direction, give the total at every peak.
        """
        samples = _as_complex(x)
        # The first half gives |z₁|, and the second |z₂|/aspect.
        points = np.hstack([1j * samples, samples / self._aspect])
        points = np.where(np.angle(points) < 0, -points, points)  # A point and its negative are as far off.
        points = np.take_along_axis(points, np.argsort(np.angle(points)), axis=1)
        passed = points.cumsum(axis=1)
        ahead_less_passed = passed[:, -1:] - 2 * passed
        totals = (ahead_less_passed * np.sign(points).conj()).imag
        best = np.arange(len(x)), totals.argmin(axis=1)
        return np.column_stack([np.angle(points[best], deg=True), totals[best] / points.shape[1]])

    def paired_starts(self, x: Array, z: Array) -> list[Array]:
        """Give the least-squares fit itself. As complex numbers, x is a multiple of z."""
        x_points = _as_complex(x)
        z_points = _as_complex(z)
        factor = np.vecdot(z_points, x_points) / np.vecdot(z_points, z_points)
        return [np.column_stack([np.angle(factor, deg=True), np.abs(factor)])]

    def twins(self, theta: Array) -> list[Array]:
        """List the twins from −360° to 360°, all with a positive gain."""
        angle, gain = theta.T
        turns = range(-360, 360, self._period)
        return [np.column_stack([angle % self._period + turn, np.abs(gain)]) for turn in turns]

    def unidentified(self) -> list[str]:
        is_round = self._aspect == 1 and self.source.name == "gaussian"
        return ["angle"] if is_round else []

    def ambiguity(self) -> str:
        return "" if self.unidentified() else f"The angle is known only up to {self._period}°."
