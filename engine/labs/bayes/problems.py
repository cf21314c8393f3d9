"""The two scenarios, as the training and the tables need them. Samples are columns."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.labs.bayes.posterior import Posterior, ScalarPrior
from estlab.engine.labs.bayes.radar import PlaneMixture, radar_linear, radar_posterior
from estlab.engine.labs.bayes.risk_nodes import Nodes, line_nodes, rungs
from estlab.engine.labs.bayes.risk_samples import risk_samples
from estlab.engine.labs.bayes.settings import BayesSettings
from estlab.engine.numerics.sampling import stream
from estlab.engine.numerics.sources import Source

_JUDGED_STREAM, _EXAMPLE_STREAM = 3, 4
_GRID = 601


class Exact(NamedTuple):
    estimates: dict[str, Array]  # mmse, mae, map and linear
    expected_costs: Callable[[Array], Array]  # G(U, X) under each cost: (3, samples)
    log_evidence: Array | None = None  # log p(x) up to a constant, where it has no closed form

    def costs(self) -> Array:
        """Give a row for each estimator under each cost."""
        return np.vstack([self.expected_costs(guess) for guess in self.estimates.values()])


class Problem(ABC):
    units: Array  # what one unit of error is in each entry of θ, for the costs: (entries, 1)
    delta: float  # in those units
    features: int
    line_features: int

    def __init__(self, settings: BayesSettings) -> None:
        self.settings = settings

    @abstractmethod
    def sample(self, rng: Generator, count: int) -> tuple[Array, Array]:
        """Draw θ, and then x."""

    @abstractmethod
    def exact(self, x: Array) -> Exact: ...

    @abstractmethod
    def describe(self, x: Array) -> Array:
        """Give the same information as x, in a form that is easier to learn from."""

    @abstractmethod
    def told(self) -> dict[str, Any]:
        """Give the model, for a user's estimator. With it one could work out the exact answer."""

    def example(self, number: int) -> tuple[Array, Array]:
        return self.sample(stream(self.settings.seed, _EXAMPLE_STREAM, number), 1)

    @abstractmethod
    def nodes(self, rng: Generator) -> Nodes:
        """Choose observations and weights, such that a risk is the weighted sum of G(U, X) over them."""

    @cached_property
    def judged(self) -> Nodes:
        return self.nodes(stream(self.settings.seed, _JUDGED_STREAM))

    def risks(self, exact: Exact, guesses: dict[str, Array]) -> dict[str, Array]:
        """Turn each estimator's guesses at the judged observations into risks, as (costs, repeats)."""
        return {key: exact.expected_costs(guess) @ self.judged.weights for key, guess in guesses.items()}

    def _gaussian_nodes(self, statistic: ScalarPrior, observe: Callable[[Array], Array]) -> Nodes:
        """Integrate over the one statistic of x that decides the errors. It is a Gaussian mixture."""

        def integrands(points: Array) -> tuple[Array, Array]:
            return np.exp(statistic.log_density(points)), self.exact(observe(points)).costs()

        points, weights = line_nodes(rungs(statistic.means, statistic.sds, 14 * statistic.sds), integrands)
        return Nodes(observe(points), weights[:, None])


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

    def nodes(self, rng: Generator) -> Nodes:
        prior, n, scale = self.prior, self.settings.n, self.settings.noise_scale
        widths = np.hypot(prior.sds, scale / n**0.5)
        if self.noise.name == "gaussian":

            def observe(means: Array) -> Array:
                scatter = scale * rng.standard_normal((n, len(means)))
                return means + (scatter - scatter.mean(axis=0))

            return self._gaussian_nodes(ScalarPrior(prior.log_weights, prior.means, widths), observe)
        if n > 1:
            return risk_samples(prior, self.noise, scale, n, self.delta, rng)

        def integrands(points: Array) -> tuple[Array, Array]:
            exact = self.exact(points[None])
            assert exact.log_evidence is not None
            return np.exp(exact.log_evidence), exact.costs()

        tail = min(
            -scale * float(self.noise.quantile(np.array(1e-30))), 1e5 * (np.ptp(prior.span(1)) + scale)
        )
        points, weights = line_nodes(rungs(prior.means, widths, 14 * prior.sds + tail), integrands)
        return Nodes(points[None], weights[:, None])

    def risks(self, exact: Exact, guesses: dict[str, Array]) -> dict[str, Array]:
        found = super().risks(exact, guesses)
        if "linear" in found and self.noise.name != "gaussian":
            # With heavy tails, much of this risk lies beyond any node, so it comes from the variances.
            # If a simulation cannot tell it from the MMSE, the two tie, since no line can do better.
            known, least = 1 / (self.prior.sd**-2 + 1 / self._mean_noise_variance), found["mmse"][0]
            found["linear"][0] = known if known > least.mean() else least
        return found

    @property
    def _mean_noise_variance(self) -> float:
        return self.settings.noise_scale**2 * self.noise.variance / self.settings.n

    def told(self) -> dict[str, Any]:
        s, prior = self.settings, self.prior
        return {
            "signal_mean": np.array([prior.mean]),
            "signal_covariance": np.array([[prior.sd**2]]),
            "noise_variance": s.noise_scale**2 * self.noise.variance,
            "prior_weights": np.exp(prior.log_weights),
            "prior_means": prior.means,
            "prior_sds": prior.sds,
            "noise": s.noise,
            "noise_scale": s.noise_scale,
            "degrees": s.degrees,
        }

    def grid(self) -> Array:
        """Give the values of the observations' centre at which the estimators' curves are drawn."""
        (low, high), s = self.prior.span(3.5), self.settings
        reach = s.noise_scale / s.n**0.5 * min(-float(self.noise.quantile(np.array(0.005))), 12)
        return np.linspace(low - reach, high + reach, _GRID)

    def centre(self, x: Array) -> Array:
        return x.mean(axis=0) if self.noise.name == "gaussian" else np.median(x, axis=0)

    def describe(self, x: Array) -> Array:
        """The order of the observations says nothing."""
        if len(x) == 1:
            return x
        in_order = np.sort(x, axis=0)
        middle = in_order[(len(x) - 1) // 2 : len(x) // 2 + 1]  # These few have the median of them all.
        centre = self.centre(x if self.noise.name == "gaussian" else middle)
        return np.vstack([centre, in_order - centre])

    def posterior(self, x: Array) -> Posterior:
        return Posterior(self.prior, self.noise, self.settings.noise_scale, x.T)

    def exact(self, x: Array) -> Exact:
        posterior, prior = self.posterior(x), self.prior
        gain = prior.linear_gain(self._mean_noise_variance)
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
            None if self.noise.name == "gaussian" else posterior.cells.log_total,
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

    def told(self) -> dict[str, Any]:
        return {
            "signal_mean": self.prior.mean[0],
            "signal_covariance": self.prior.total_covariance(),
            "noise_variance": self.settings.range_noise**2,
            "prior_weights": self.prior.weights[0],
            "prior_means": self.prior.means[0],
            "prior_sds": self.prior.sds,
            "times": self.times,
        }

    def describe(self, x: Array) -> Array:
        """With Gaussian noise, the least-squares line holds all that the ranges say."""
        return self._line_fit @ x

    def nodes(self, rng: Generator) -> Nodes:
        """The statistic is the one that best tells the two kinds of aircraft apart, in its own sds."""
        design, prior, noise = self.design, self.prior, self.settings.range_noise
        root = np.hstack([design @ np.linalg.cholesky(prior.covariance), noise * np.eye(len(design))])
        first, second = prior.means[0] @ design.T
        apart = np.linalg.lstsq(root, second - first, rcond=1e-15)[0]
        distance = np.linalg.norm(apart)
        direction = apart / distance if distance else np.eye(len(apart))[0]

        def observe(points: Array) -> Array:
            white = rng.standard_normal((len(direction), len(points)))
            return first[:, None] + root @ (white + np.outer(direction, points - direction @ white))

        statistic = ScalarPrior(np.log(prior.weights[0]), np.array([0, distance]), np.ones(2))
        return self._gaussian_nodes(statistic, observe)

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
