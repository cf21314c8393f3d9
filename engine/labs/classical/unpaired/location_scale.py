"""The model X = location + scale·Z."""

from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.labs.classical.unpaired.quantiles import bulk_of
from estlab.engine.labs.classical.unpaired.transformation import Transformation


class _Summary(NamedTuple):
    centre: Array  # (trials,)
    width: Array  # (trials,)


def _split(theta: Array) -> tuple[Array, Array]:
    """Give the location and the scale as (trials, 1, 1), to go with samples."""
    return theta[:, :1, None], theta[:, 1:, None]


class LocationScale(Transformation):
    names = "location", "scale"

    def __call__(self, z: Array, theta: Array) -> Array:
        location, scale = _split(theta)
        return location + scale * z

    def slopes(self, z: Array, theta: Array) -> Array:
        return np.stack([np.ones_like(z), z], axis=1)

    def invert(self, x: Array, theta: Array) -> Array:
        location, scale = _split(theta)
        return (x - location) / scale

    def log_density_at(self, z: Array, theta: Array) -> Array:
        """Give log g(z) − log scale, by a change of variables from the source's density g."""
        _, scale = _split(theta)
        return (self.source.log_density(z) - np.log(scale))[:, 0]

    def scores_at(self, z: Array, theta: Array) -> Array:
        _, scale = _split(theta)
        pull = -self.source.log_density_slope(z)
        return np.concatenate([pull, pull * z - 1], axis=1) / scale

    def crlb(self) -> Array:
        """Z is symmetric, so the information matrix is diagonal, and each bound is one over its entry."""
        _, scale = self.truth
        return scale**2 / np.array([self.source.information, self.source.scale_information])

    def starts(self, x: Array, z: Array) -> list[Array]:
        """Give the θ that matches the two sets' centres and widths, for each way to measure them."""
        starts = []
        for of_x, of_z in zip(_summaries(x), _summaries(z), strict=True):
            scale = of_x.width / of_z.width
            starts.append(np.column_stack([of_x.centre - scale * of_z.centre, scale]))
        return starts

    def twins(self, theta: Array) -> list[Array]:
        return [theta, theta * [1, -1]]


def _summaries(samples: Array) -> list[_Summary]:
    """Measure each trial in three ways: one that resists outliers, and the Gaussian and the Laplace MLE."""
    values = samples[:, 0]
    median, spread = bulk_of(values)
    return [
        _Summary(median[:, 0], spread[:, 0]),
        _Summary(values.mean(axis=1), values.std(axis=1)),
        _Summary(median[:, 0], np.abs(values - median).mean(axis=1)),
    ]
