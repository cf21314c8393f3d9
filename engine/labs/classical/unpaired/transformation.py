"""What the estimators need from a model X = T(Z, θ).

Samples are (trials, dimensions, count), and θ is (trials, parameters). Two values of θ are *twins* if they
give X the same law, as a scale and its negative do.
"""

from abc import ABC, abstractmethod

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.numerics.sources import Source

_IDEAL_SAMPLES = 400


class Transformation(ABC):
    names: tuple[str, ...]  # Each parameter has a name.
    directions = np.ones((1, 1))  # (directions, dimensions): samples are compared along each of these
    has_density = True  # If T is one-to-one, f(x | θ) follows from the density of Z.
    simulated = True  # Simulated data come from `truth`, and not from the user's file.
    descents = 1  # A fit follows this many of the starts, since each may lead to another optimum.

    def __init__(self, source: Source, truth: Array) -> None:
        """The truth makes data and bounds, and shows the model's symmetries. No estimator starts from it."""
        self.source = source
        self.truth = truth  # (parameters,)

    # The model itself.

    @abstractmethod
    def __call__(self, z: Array, theta: Array) -> Array:
        """Give T(z, θ)."""

    @abstractmethod
    def slopes(self, z: Array, theta: Array) -> Array:
        """Give ∂T/∂θ, as (trials, parameters, dimensions, count)."""

    @abstractmethod
    def invert(self, x: Array, theta: Array) -> Array:
        """Give the z for which T(z, θ) = x, or NaN where there is none."""

    def sample(self, rng: Generator, trials: int, count: int) -> Array:
        """Draw samples of Z."""
        return self.source.sample(rng, (trials, 1, count))

    def ideal_sample(self) -> Array:
        """Give one trial of Z with no randomness in it: evenly spaced quantiles of its law."""
        return self.source.even_quantiles(_IDEAL_SAMPLES)[None, None]

    # The likelihood. By the change of variables, f(x | θ) = g(z)/|det ∂T/∂z|, where g is the density of Z.

    def log_density(self, x: Array, theta: Array) -> Array:
        """Give log f(x | θ), as (trials, count)."""
        return self.log_density_at(self.invert(x, theta), theta)

    @abstractmethod
    def log_density_at(self, z: Array, theta: Array) -> Array:
        """Give log f(x | θ) at x = T(z, θ), as (trials, count)."""

    @abstractmethod
    def scores_at(self, z: Array, theta: Array) -> Array:
        """Give the score ∂ log f(x | θ)/∂θ at x = T(z, θ), as (trials, parameters, count)."""

    @abstractmethod
    def crlb(self) -> Array:
        """Give each parameter's Cramér-Rao bound for one sample, or NaN where it does not exist."""

    @cached_property
    def tail_index(self) -> float:
        """Give the order below which X has moments."""
        return self.source.degrees

    def proportional_parameters(self) -> tuple[str, ...]:
        """Name the parameters whose moment estimates are known to grow in proportion to a huge sample."""
        return self.names

    # First guesses. Each method gives a list of values of θ.

    @abstractmethod
    def starts(self, x: Array, z: Array) -> list[Array]:
        """Guess from the two unrelated sets. The first `descents` of the guesses resist outliers."""

    def robust_starts(self, x: Array, z: Array) -> list[Array]:
        """Guess for an estimator that ignores outliers."""
        return self.starts(x, z)[: self.descents]

    def likely_starts(self, x: Array) -> list[Array]:
        """Guess for an estimator that is told the density, and needs every x to be possible."""
        return self.starts(x, self.ideal_sample())

    def paired_starts(self, x: Array, z: Array) -> list[Array]:
        """Guess for an estimator that is told which z gave each x."""
        return self.starts(x, z)

    # What the data cannot tell.

    @abstractmethod
    def twins(self, theta: Array) -> list[Array]:
        """List the twins of θ, with θ among them."""

    def nearest_twin(self, theta: Array, to: Array | None = None) -> Array:
        """Give the twin of θ that is nearest to the truth, or to `to`. An estimate is scored by that one."""
        goal = self.truth if to is None else to
        twins = np.array(self.twins(theta))
        nearest = np.abs(twins - goal).sum(axis=-1).argmin(axis=0)
        return twins[nearest, np.arange(len(theta))]

    def unidentified(self) -> list[str]:
        """Name the parameters that can change a little without changing the law of X."""
        return []

    def ambiguity(self) -> str:
        """Say which far-off values of θ are twins of the truth, if that needs saying."""
        return ""
