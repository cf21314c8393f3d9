"""What the training and the tables need from a scenario. Samples are columns."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.labs.bayes.line_mixture import LineMixture
from estlab.engine.labs.bayes.risk_nodes import GAUSSIAN_REACH, Integrands, Nodes, points_around, quadrature
from estlab.engine.labs.bayes.settings import BayesSettings
from estlab.engine.numerics.sampling import stream

# Each use of random numbers has its own stream, so that none of them changes another.
BATCH_STREAM = 0
WEIGHT_STREAM = 1
SET_STREAM = 2
NODE_STREAM = 3
EXAMPLE_STREAM = 4
OWN_STREAM = 5
DRAWS_STREAM = 6


class BayesPairs(NamedTuple):
    theta: Array  # (entries of θ, samples)
    x: Array  # (observations, samples)


class Exact(NamedTuple):
    """What the true densities say about some samples of x."""

    estimates: dict[str, Array]  # (entries of θ, samples) for each of mmse, mae, map and linear
    # It turns guesses in that shape into G(U, X), as (costs, samples).
    expected_costs: Callable[[Array], Array]

    def costs(self) -> Array:
        """Give G(U, X) for the exact estimates themselves, as (estimators, costs, samples)."""
        return np.array([self.expected_costs(guess) for guess in self.estimates.values()])


class Problem(ABC):
    """A prior for θ, and a law of x given θ."""

    units: Array  # (entries of θ, 1): the error in each entry that counts as 1 in a cost
    delta: float  # The 0-1 cost's δ is measured in those units.
    feature_count: int  # `features` gives this many rows.
    line_feature_count: int  # The straight line that a network corrects uses this many of the first.

    def __init__(self, settings: BayesSettings) -> None:
        self.settings = settings

    @abstractmethod
    def sample(self, rng: Generator, count: int) -> BayesPairs:
        """Draw θ from the prior, and then x given θ."""

    @abstractmethod
    def exact(self, x: Array) -> Exact:
        """Give the exact estimates and costs for x, which is (observations, samples)."""

    @abstractmethod
    def features(self, x: Array) -> Array:
        """Give all that x says about θ, in a form that is easier to learn from: (features, samples)."""

    @abstractmethod
    def told(self) -> dict[str, Any]:
        """Give the model, for a user's estimator. With it one could work out the exact answer."""

    @abstractmethod
    def nodes(self, rng: Generator) -> Nodes:
        """Choose weighted observations on which to measure risks."""

    def example(self, number: int) -> BayesPairs:
        """Give nature's draw with this number, which is a single pair."""
        return self.sample(stream(self.settings.seed, EXAMPLE_STREAM, number), 1)

    @cached_property
    def risk_nodes(self) -> Nodes:
        """Give the nodes that all estimators share, which makes a gap more accurate than either risk."""
        return self.nodes(stream(self.settings.seed, NODE_STREAM))

    def risks(self, exact: Exact, guesses: dict[str, Array]) -> dict[str, Array]:
        """Give each estimator's risks as (costs, repeats). `exact` and the guesses are for `risk_nodes`."""
        return {key: exact.expected_costs(guess) @ self.risk_nodes.weights for key, guess in guesses.items()}

    def _nodes_along(self, statistic: LineMixture, observe: Callable[[Array], Array]) -> Nodes:
        """Give a quadrature over the one statistic of x that decides the exact estimators' costs.

        `statistic` is its law. `observe` draws an x for each of some values of it.
        """

        def integrands(points: Array) -> Integrands:
            return Integrands(np.exp(statistic.log_density(points)), self.exact(observe(points)).costs())

        ends = points_around(statistic.means, statistic.sds, GAUSSIAN_REACH * statistic.sds)
        points, weights = quadrature(ends, integrands)
        return Nodes(observe(points), weights[:, None])
