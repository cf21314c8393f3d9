"""Standard laws of Z: N(0, 1), Laplace with the density exp(−|z|)/2, Student's t, and Cauchy."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri, stdtrit

from estlab.engine.core import Array
from estlab.engine.core.settings import Control

SOURCE_NAMES = {"gaussian": "Gaussian", "laplace": "Laplace", "student_t": "Student t", "cauchy": "Cauchy"}
DEGREES = Control("Problem", "Degrees of freedom", limits=(1, 100), slider=(1, 30), log=True)


@dataclass(frozen=True)
class Source:
    name: str
    student_degrees: float = 3.0

    @property
    def degrees(self) -> float:
        """Moments exist below this order."""
        return {"student_t": self.student_degrees, "cauchy": 1.0}.get(self.name, math.inf)

    @property
    def variance(self) -> float:
        if self.degrees == math.inf:
            return 2.0 if self.name == "laplace" else 1.0
        return self.degrees / (self.degrees - 2) if self.degrees > 2 else math.inf

    @property
    def information(self) -> float:
        """Fisher's, about a shift."""
        return 1.0 if self.degrees == math.inf else (self.degrees + 1) / (self.degrees + 3)

    @property
    def scale_information(self) -> float:
        """Fisher's, about a scale of 1."""
        if self.degrees < math.inf:
            return 2 * self.degrees / (self.degrees + 3)
        return 1.0 if self.name == "laplace" else 2.0

    def sample(self, rng: Generator, shape: tuple[int, ...]) -> Array:
        if self.degrees < math.inf:
            return rng.standard_t(self.degrees, shape)
        return rng.laplace(size=shape) if self.name == "laplace" else rng.standard_normal(shape)

    def log_density(self, z: Array) -> Array:
        if (v := self.degrees) < math.inf:
            constant = math.lgamma((v + 1) / 2) - math.lgamma(v / 2) - math.log(v * math.pi) / 2
            return constant - (v + 1) / 2 * np.log1p(z * z / v)
        return -math.log(2) - np.abs(z) if self.name == "laplace" else -(math.log(2 * math.pi) + z * z) / 2

    def weight(self, z: Array) -> Array:
        """The slope of the log density is −z times this."""
        if (v := self.degrees) < math.inf:
            return (v + 1) / (v + z * z)
        return 1 / np.maximum(np.abs(z), 1e-12) if self.name == "laplace" else np.ones_like(z)

    def quantile(self, share: Array) -> Array:
        """It is accurate far into the lower tail. The laws are symmetric."""
        if self.degrees < math.inf:
            return stdtrit(self.degrees, share)
        if self.name == "laplace":
            return np.sign(0.5 - share) * np.log(2 * np.minimum(share, 1 - share))
        return ndtri(share)
