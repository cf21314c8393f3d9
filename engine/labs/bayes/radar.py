"""The radar scenario: θ = (position, speed), from ranges xₖ = position + speed·tₖ + Gaussian noise.

An aircraft that approaches has a negative speed. Samples are columns.
"""

from typing import Any

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.labs.bayes.line_mixture import LineMixture
from estlab.engine.labs.bayes.plane_mixture import PlaneMixture
from estlab.engine.labs.bayes.problem import BayesPairs, Exact, Problem
from estlab.engine.labs.bayes.risk_nodes import Nodes
from estlab.engine.labs.bayes.settings import BayesSettings

POSITION, SPEED = range(2)  # θ has these entries.


class Radar(Problem):
    """The prior has a Gaussian for each kind of aircraft: those that approach, and those that fly away.

    Position and speed have different units, so each error counts in sds of the whole prior.
    """

    def __init__(self, settings: BayesSettings) -> None:
        super().__init__(settings)
        approaching = [settings.mean_position, -settings.mean_speed]
        leaving = [settings.mean_position, settings.mean_speed]
        self.prior = PlaneMixture(
            weights=np.array([[settings.approaching_share, 1 - settings.approaching_share]]),
            means=np.array([[approaching, leaving]]),
            covariance=np.diag([settings.position_sd**2, settings.speed_sd**2]),
        )
        self.noise_sd = settings.range_noise
        self.times = settings.look_interval * np.arange(settings.looks)
        # The model is x = design·θ + noise.
        self.design = np.column_stack([np.ones(settings.looks), self.times])
        self.units = np.sqrt(np.diag(self.prior.total_covariance()))[:, None]
        self.delta = settings.delta
        self.feature_count = min(settings.looks, 2)  # One look gives no slope.
        self.line_feature_count = self.feature_count
        self._line_fit = np.linalg.pinv(self.design)[: self.feature_count]

    def sample(self, rng: Generator, count: int) -> BayesPairs:
        theta = self.prior.sample(rng, count).T
        noise = self.noise_sd * rng.standard_normal((len(self.times), count))
        return BayesPairs(theta, self.design @ theta + noise)

    def posterior(self, x: Array) -> PlaneMixture:
        """Give the posterior for each column of x."""
        return self.prior.given(x.T, self.design, self.noise_sd)

    def exact(self, x: Array) -> Exact:
        posterior = self.posterior(x)
        # The best linear estimate is the posterior mean under one Gaussian with the prior's moments.
        gaussian = PlaneMixture(np.ones((1, 1)), self.prior.mean[None], self.prior.total_covariance())
        estimates = {
            "mmse": posterior.mean,
            "mae": posterior.median(),
            "map": posterior.mode(),
            "linear": gaussian.given(x.T, self.design, self.noise_sd).mean,
        }
        return Exact(
            {key: values.T for key, values in estimates.items()},
            lambda guess: posterior.expected_costs(guess.T, self.units[:, 0], self.delta),
        )

    def features(self, x: Array) -> Array:
        """Give the least-squares line through the ranges. In Gaussian noise it holds all that they say."""
        return self._line_fit @ x

    def told(self) -> dict[str, Any]:
        return {
            "signal_mean": self.prior.mean[0],
            "signal_covariance": self.prior.total_covariance(),
            "noise_variance": self.noise_sd**2,
            "prior_weights": self.prior.weights[0],
            "prior_means": self.prior.means[0],
            "prior_sds": self.prior.sds,
            "times": self.times,
        }

    def nodes(self, rng: Generator) -> Nodes:
        """Integrate over Fisher's linear discriminant between the two kinds of aircraft, in its own sds.

        It alone sets the posterior's weights. The rest of x only shifts the posterior, which changes no cost.
        """
        # An approaching aircraft has x = its usual ranges + root·w, with w white. For the other kind,
        # w has the mean `apart`. So the discriminant is the part of w along that direction.
        spread_of_theta = self.design @ np.linalg.cholesky(self.prior.covariance)
        root = np.hstack([spread_of_theta, self.noise_sd * np.eye(len(self.times))])
        approaching, leaving = self.prior.means[0] @ self.design.T
        apart, *_ = np.linalg.lstsq(root, leaving - approaching, rcond=1e-15)
        distance = np.linalg.norm(apart)
        # If the two kinds give the same ranges, any direction will do.
        direction = apart / distance if distance else np.eye(len(apart))[0]

        def observe(discriminants: Array) -> Array:
            white = rng.standard_normal((len(direction), len(discriminants)))
            correction = np.outer(direction, discriminants - direction @ white)
            return approaching[:, None] + root @ (white + correction)

        law_of_discriminant = LineMixture(np.log(self.prior.weights[0]), np.array([0, distance]), np.ones(2))
        return self._nodes_along(law_of_discriminant, observe)
