"""Standard laws of Z: N(0, 1), Laplace with the density exp(−|z|)/2, Student's t, and Cauchy.

All are symmetric about 0. Cauchy's law is Student's t with one degree of freedom.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri, stdtrit

from estlab.engine.core import Array
from estlab.engine.core.settings import Control

SOURCE_NAMES = {"gaussian": "Gaussian", "laplace": "Laplace", "student_t": "Student t", "cauchy": "Cauchy"}
DEGREES = Control("Problem", "Degrees of freedom", limits=(1, 100), slider=(1, 30), log=True)
_LEAST_SIZE = 1e-12  # It keeps Laplace's weight, 1/|z|, finite at 0.


@dataclass(frozen=True)
class Source:
    """One of the laws in SOURCE_NAMES. Below, f is its density and ν its degrees of freedom."""

    name: str
    student_degrees: float = 3.0  # Only Student's t uses it.

    @property
    def has_heavy_tails(self) -> bool:
        """Tell whether f falls only as a power of z, as that of Student's t does."""
        return self.name in ("student_t", "cauchy")

    @property
    def degrees(self) -> float:
        """Give ν, below which order all moments exist. It is infinite if the tails are not heavy."""
        if self.name == "student_t":
            return self.student_degrees
        return 1.0 if self.name == "cauchy" else math.inf

    @property
    def variance(self) -> float:
        """Give E[Z²], which may be infinite."""
        if self.has_heavy_tails:
            return self.degrees / (self.degrees - 2) if self.degrees > 2 else math.inf
        return 2.0 if self.name == "laplace" else 1.0

    @property
    def information(self) -> float:
        """Give Fisher's information about a shift of Z: E[(f′/f)²]."""
        return (self.degrees + 1) / (self.degrees + 3) if self.has_heavy_tails else 1.0

    @property
    def scale_information(self) -> float:
        """Give Fisher's information about a scale of Z, where that scale is 1: E[(1 + Z·f′/f)²]."""
        if self.has_heavy_tails:
            return 2 * self.degrees / (self.degrees + 3)
        return 1.0 if self.name == "laplace" else 2.0

    def sample(self, rng: Generator, shape: tuple[int, ...]) -> Array:
        """Draw an array of independent values."""
        if self.has_heavy_tails:
            return rng.standard_t(self.degrees, shape)
        if self.name == "laplace":
            return rng.laplace(size=shape)
        return rng.standard_normal(shape)

    def log_density(self, z: Array) -> Array:
        """Give log f(z), in the shape of z."""
        if self.has_heavy_tails:
            nu = self.degrees
            log_peak = math.lgamma((nu + 1) / 2) - math.lgamma(nu / 2) - math.log(nu * math.pi) / 2
            return log_peak - (nu + 1) / 2 * np.log1p(z * z / nu)
        if self.name == "laplace":
            return -math.log(2) - np.abs(z)
        return -(math.log(2 * math.pi) + z * z) / 2

    def weight(self, z: Array) -> Array:
        """Give −f′(z) / (z·f(z)), the weight of an error z in iteratively reweighted least squares."""
        if self.has_heavy_tails:
            return (self.degrees + 1) / (self.degrees + z * z)
        if self.name == "laplace":
            return 1 / np.maximum(np.abs(z), _LEAST_SIZE)
        return np.ones_like(z)

    def log_density_slope(self, z: Array) -> Array:
        """Give f′(z)/f(z), the slope of log f."""
        return -z * self.weight(z)

    def quantile(self, share: Array) -> Array:
        """Give the z below which this share of the law lies. It is accurate far into the lower tail."""
        if self.has_heavy_tails:
            return stdtrit(self.degrees, share)
        if self.name == "laplace":
            return np.sign(0.5 - share) * np.log(2 * np.minimum(share, 1 - share))
        return ndtri(share)

    def reach(self, chance: float) -> float:
        """Give the value that Z exceeds with this small chance."""
        return -float(self.quantile(np.array(chance)))

    def even_quantiles(self, count: int) -> Array:
        """Give `count` rising values that stand for the law: the middles of equally likely intervals."""
        return self.quantile((np.arange(count) + 0.5) / count)
