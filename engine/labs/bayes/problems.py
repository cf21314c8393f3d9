"""The two scenarios, as the training and the tables need them. Samples are columns."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from engine.labs.bayes.settings import BayesSettings
from engine.maths import Array
from engine.maths.posterior import Posterior, ScalarPrior
from engine.maths.radar import PlaneMixture, radar_linear, radar_posterior
from engine.maths.sampling import stream
from engine.maths.sources import Source

JUDGED = 1000  # observations behind each risk
_JUDGED_STREAM, _EXAMPLE_STREAM = 3, 4


class Exact(NamedTuple):
    estimates: dict[str, Array]  # mmse, mae, map and linear
    expected_costs: Callable[[Array], Array]  # G(U, X) under each cost: (3, samples)


class Problem(ABC):
    units: Array  # what one unit of error is in each entry of θ, for the costs: (entries, 1)
    delta: float  # in those units
    features: int
    line_features: int

    def __init__(self, settings: BayesSettings) -> None:
        self.settings = settings

    @abstractmethod
    def sample(self, rng: Generator, count: int) -> tuple[Array, Array]:
        """θ, and then x."""

    @abstractmethod
    def exact(self, x: Array) -> Exact: ...

    @abstractmethod
    def describe(self, x: Array) -> Array:
        """The same information as x, in a form that is easier to learn from."""

    def example(self, number: int) -> tuple[Array, Array]:
        return self.sample(stream(self.settings.seed, _EXAMPLE_STREAM, number), 1)

    @abstractmethod
    def rank(self, x: Array) -> Array:
        """The one number that says most about how hard x is."""

    @cached_property
    def judged(self) -> Array:
        """Evenly spaced in rank among many, so a mean over them is nearly a quadrature."""
        among = 200 if self.features == 1 else 40
        x = self.sample(stream(self.settings.seed, _JUDGED_STREAM), among * JUDGED)[1]
        return x[:, np.argsort(self.rank(x))[among // 2 :: among]]


class Scalar(Problem):
    def __init__(self, settings: BayesSettings) -> None:
        super().__init__(settings)
        s, weights = settings, np.array(settings.prior_weights)
        self.prior = ScalarPrior(
            np.log(weights / weights.sum()), np.array(s.prior_means), np.array(s.prior_sds)
        )
        self.noise = Source(s.noise, s.degrees)
        self.units, self.delta = np.ones((1, 1)), s.delta * self.prior.sd
        self.features, self.line_features = s.n + (s.n > 1), 1

    def sample(self, rng: Generator, count: int) -> tuple[Array, Array]:
        theta = self.prior.sample(rng, count)[None]
        return theta, theta + self.settings.noise_scale * self.noise.sample(rng, (self.settings.n, count))

    def rank(self, x: Array) -> Array:
        return self.centre(x)

    def centre(self, x: Array) -> Array:
        return x.mean(axis=0) if self.noise.name == "gaussian" else np.median(x, axis=0)

    def describe(self, x: Array) -> Array:
        """The order of the observations says nothing."""
        if len(x) == 1:
            return x
        centre = self.centre(x)
        return np.vstack([centre, np.sort(x, axis=0) - centre])

    def posterior(self, x: Array) -> Posterior:
        return Posterior(self.prior, self.noise, self.settings.noise_scale, x.T)

    def exact(self, x: Array) -> Exact:
        posterior, prior, s = self.posterior(x), self.prior, self.settings
        # Where the noise has no variance, any gain but 0 has an infinite MSE.
        gain = prior.sd**2 / (prior.sd**2 + s.noise_scale**2 * self.noise.variance / s.n)
        linear = prior.mean + gain * (x.mean(axis=0) - prior.mean)
        found = {
            "mmse": posterior.mean,
            "mae": posterior.quantile(0.5),
            "map": posterior.mode(),
            "linear": linear,
        }
        return Exact(
            {key: values[None] for key, values in found.items()},
            lambda u: posterior.expected_costs(u[0], self.delta),
        )


class Radar(Problem):
    """Position and speed have other units, so each error counts in prior sds."""

    def __init__(self, settings: BayesSettings) -> None:
        super().__init__(settings)
        s = settings
        self.prior = PlaneMixture(
            np.array([[s.approaching_share, 1 - s.approaching_share]]),
            np.array([[[s.mean_position, -s.mean_speed], [s.mean_position, s.mean_speed]]]),
            np.diag([s.position_sd**2, s.speed_sd**2]),
        )
        self.times = s.look_interval * np.arange(s.looks)
        self.design = np.column_stack([np.ones(s.looks), self.times])
        self.units, self.delta = np.sqrt(np.diag(self.prior.total_covariance()))[:, None], s.delta
        self.features = self.line_features = min(s.looks, 2)
        self._line_fit = np.linalg.pinv(self.design)[: self.features]

    def sample(self, rng: Generator, count: int) -> tuple[Array, Array]:
        theta = self.prior.sample(rng, count).T
        return theta, self.design @ theta + self.settings.range_noise * rng.standard_normal(
            (len(self.times), count)
        )

    def describe(self, x: Array) -> Array:
        """With Gaussian noise, the least-squares line holds all that the ranges say."""
        return self._line_fit @ x

    def rank(self, x: Array) -> Array:
        return self.posterior(x).weights[:, 0]

    def posterior(self, x: Array) -> PlaneMixture:
        return radar_posterior(self.prior, self.design, self.settings.range_noise, x.T)

    def exact(self, x: Array) -> Exact:
        posterior = self.posterior(x)
        linear = radar_linear(self.prior, self.design, self.settings.range_noise, x.T)
        found = {"mmse": posterior.mean, "mae": posterior.median(), "map": posterior.mode(), "linear": linear}
        return Exact(
            {key: values.T for key, values in found.items()},
            lambda u: posterior.expected_costs(u.T, self.units[:, 0], self.delta),
        )
