"""The scalar scenario: n observations xᵢ = θ + scale·Zᵢ of one number θ. Samples are columns."""

from typing import Any

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.labs.bayes.costs import SQUARED
from estlab.engine.labs.bayes.line_mixture import LineMixture
from estlab.engine.labs.bayes.posterior import Posterior
from estlab.engine.labs.bayes.problem import BayesPairs, Exact, Problem
from estlab.engine.labs.bayes.risk_nodes import GAUSSIAN_REACH, Integrands, Nodes, points_around, quadrature
from estlab.engine.labs.bayes.risk_samples import RiskSampler
from estlab.engine.labs.bayes.settings import BayesSettings

PRIOR_SDS_SHOWN = 3.5  # The plots show this many sds of each component of the prior.
_CURVE_POINTS = 601
# A curve goes on beyond the prior until only this chance of noise is left, or for this many noise scales.
_CURVE_TAIL = 0.005
_CURVE_REACH = 12
# So does the integral for a risk. Its reach is in widths of the whole problem.
_RISK_TAIL = 1e-30
_RISK_REACH = 1e5


class Scalar(Problem):
    def __init__(self, settings: BayesSettings) -> None:
        super().__init__(settings)
        weights = np.array(settings.prior_weights)
        self.prior = LineMixture(
            np.log(weights / weights.sum()), np.array(settings.prior_means), np.array(settings.prior_sds)
        )
        self.noise = settings.noise_law
        self.scale = settings.noise_scale
        self.n = settings.n
        self.units = np.ones((1, 1))
        self.delta = settings.delta * self.prior.sd
        self.feature_count = 1 if self.n == 1 else 1 + self.n
        self.line_feature_count = 1

    @property
    def _noise_is_gaussian(self) -> bool:
        return self.noise.name == "gaussian"

    @property
    def _variance_of_average(self) -> float:
        """Give the variance of the noise in the mean of the n observations."""
        return self.scale**2 * self.noise.variance / self.n

    def sample(self, rng: Generator, count: int) -> BayesPairs:
        theta = self.prior.sample(rng, count)[None]
        return BayesPairs(theta, theta + self.scale * self.noise.sample(rng, (self.n, count)))

    def posterior(self, x: Array) -> Posterior:
        """Give the posterior for each column of x."""
        return Posterior(self.prior, self.noise, self.scale, x.T)

    def exact(self, x: Array) -> Exact:
        return self._exact_from(self.posterior(x), x)

    def _exact_from(self, posterior: Posterior, x: Array) -> Exact:
        """Do the work of `exact`, with the posterior of x at hand."""
        estimates = posterior.estimates()
        estimates["linear"] = self.prior.linear_estimate(x.mean(axis=0), self._variance_of_average)
        return Exact(
            {key: values[None] for key, values in estimates.items()},
            lambda guess: posterior.expected_costs(guess[0], self.delta),
        )

    def centre(self, x: Array) -> Array:
        """Give one number for each column of x: its mean in Gaussian noise, and otherwise its median."""
        return x.mean(axis=0) if self._noise_is_gaussian else np.median(x, axis=0)

    @property
    def centre_name(self) -> str:
        """Give what the plots call the result of `centre`."""
        if self.n == 1:
            return "x"
        return "Mean of x" if self._noise_is_gaussian else "Median of x"

    def features(self, x: Array) -> Array:
        """Give the centre, and then the sorted offsets from it. The observations' order says nothing."""
        if self.n == 1:
            return x
        in_order = np.sort(x, axis=0)
        if self._noise_is_gaussian:
            centre = self.centre(x)
        else:
            # The middle one or two have the median of them all, and are quicker to search.
            centre = self.centre(in_order[(self.n - 1) // 2 : self.n // 2 + 1])
        return np.vstack([centre, in_order - centre])

    def told(self) -> dict[str, Any]:
        return {
            "signal_mean": np.array([self.prior.mean]),
            "signal_covariance": np.array([[self.prior.sd**2]]),
            "noise_variance": self.scale**2 * self.noise.variance,
            "prior_weights": self.prior.weights,
            "prior_means": self.prior.means,
            "prior_sds": self.prior.sds,
            "noise": self.noise.name,
            "noise_scale": self.scale,
            "degrees": self.settings.degrees,
        }

    def grid(self) -> Array:
        """Give the values of the observations' centre at which the estimators' curves are drawn."""
        low, high = self.prior.span(PRIOR_SDS_SHOWN)
        reach = self.scale / self.n**0.5 * min(self.noise.reach(_CURVE_TAIL), _CURVE_REACH)
        return np.linspace(low - reach, high + reach, _CURVE_POINTS)

    def nodes(self, rng: Generator) -> Nodes:
        if self._noise_is_gaussian:
            return self._nodes_along_the_mean(rng)
        if self.n == 1:
            return self._nodes_along_one_observation()
        return RiskSampler(self.prior, self.noise, self.scale, self.n, self.delta).nodes(rng)

    @property
    def _blurred_sds(self) -> Array:
        """Give the width of each component of the prior, once the mean of the noise has blurred it."""
        return np.hypot(self.prior.sds, self.scale / self.n**0.5)

    def _nodes_along_the_mean(self, rng: Generator) -> Nodes:
        """In Gaussian noise, the mean of the observations is a sufficient statistic for θ."""

        def observe(means: Array) -> Array:
            scatter = self.scale * rng.standard_normal((self.n, len(means)))
            return means + (scatter - scatter.mean(axis=0))

        law_of_mean = LineMixture(self.prior.log_weights, self.prior.means, self._blurred_sds)
        return self._nodes_along(law_of_mean, observe)

    def _nodes_along_one_observation(self) -> Nodes:
        """In other noise p(x) has no formula, but it is the integral that scales the posterior."""

        def integrands(points: Array) -> Integrands:
            x = points[None]
            posterior = self.posterior(x)
            return Integrands(np.exp(posterior.cells.log_total), self._exact_from(posterior, x).costs())

        problem_width = np.ptp(self.prior.span(1)) + self.scale
        noise_reach = min(self.scale * self.noise.reach(_RISK_TAIL), _RISK_REACH * problem_width)
        reaches = GAUSSIAN_REACH * self.prior.sds + noise_reach
        points, weights = quadrature(points_around(self.prior.means, self._blurred_sds, reaches), integrands)
        return Nodes(points[None], weights[:, None])

    def risks(self, exact: Exact, guesses: dict[str, Array]) -> dict[str, Array]:
        """With heavy tails, much of the line's MSE lies beyond any node. It is then taken as 1/(1/V + 1/v).

        V is the prior's variance, and v is that of the mean of the noise.
        """
        risks = super().risks(exact, guesses)
        if "linear" in risks and not self._noise_is_gaussian:
            line_mse = 1 / (self.prior.sd**-2 + 1 / self._variance_of_average)
            least_mse = risks["mmse"][SQUARED]
            # No line beats the MMSE. So if a simulation puts the MMSE above this value, the two tie.
            risks["linear"][SQUARED] = line_mse if line_mse > least_mse.mean() else least_mse
        return risks
