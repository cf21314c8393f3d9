"""95% intervals for θ from one observation x: exact, learned from pairs, and made with a wrong prior.

The ends of intervals are (2, samples), with the lower end first.
"""

from dataclasses import dataclass, replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property, large_cache
from estlab.engine.labs.bayes.posterior import Posterior
from estlab.engine.labs.bayes.risk_nodes import Nodes
from estlab.engine.labs.bayes.scalar import Scalar
from estlab.engine.labs.bayes.settings import BayesSettings
from estlab.engine.labs.bayes.teaching import ScaledPairs, Teacher
from estlab.engine.numerics.optimisers import Learner

END_SHARES = np.array([0.025, 0.975])  # τ: these shares of the posterior lie below the two ends
_LEAST_WEIGHT = 1e-6  # Lighter nodes are left out. Together they hardly change a chance.


@dataclass(frozen=True, eq=False)
class IntervalState:
    iteration: int
    learner: Learner


def credible_ends(posterior: Posterior) -> Array:
    """Give the equal-tailed credible interval of each data set."""
    return np.array([posterior.quantile(share) for share in END_SHARES])


def quantile_cost_slope(ends: Array, theta: Array) -> Array:
    """Give the slope by U of the quantile ("pinball") cost max(τ·e, (τ − 1)·e), where e = θ − U.

    Its mean is P(θ < U) − τ, which is 0 when U is the τ-quantile of θ. θ is (1, samples).
    """
    return (theta < ends) - END_SHARES[:, None]


class IntervalTrainer(Teacher):
    """One network with two outputs, which learn the two ends."""

    problem: Scalar

    def __init__(self, settings: BayesSettings) -> None:
        one_observation = settings.changed({"n": 1})
        super().__init__(Scalar(one_observation), outputs=len(END_SHARES))

    def start(self) -> IntervalState:
        return IntervalState(0, self.first_learner())

    @np.errstate(all="ignore")
    def step(self, state: IntervalState, batch: ScaledPairs) -> IntervalState:
        """Give the state after one gradient step on the batch's mean quantile cost."""
        tape = self.network.forward(state.learner.weights, batch.inputs, reuse=True)
        slope = quantile_cost_slope(tape.output, batch.targets) / batch.targets.shape[1]
        gradient = self.network.backpropagate(tape, slope.astype(np.float32))
        return IntervalState(state.iteration + 1, self._moved(state.learner, gradient, state.iteration))

    def learned_ends(self, state: IntervalState, x: Array) -> Array:
        """Give the network's intervals for x as (1, samples). Its outputs may cross, so they are sorted."""
        return np.sort(self.outputs(state.learner, x), axis=0)

    def posterior(self, x: Array, prior_error: float = 0.0) -> Posterior:
        """Give the posterior for each x, from the true prior moved `prior_error` to the right."""
        problem = self.problem
        prior = replace(problem.prior, means=problem.prior.means + prior_error)
        return Posterior(prior, problem.noise, problem.scale, x.T)

    @cached_property
    def nodes(self) -> Nodes:
        """Give the weighted values of x over which a chance is averaged."""
        x, weights = self.problem.risk_nodes
        counts = weights[:, 0] > _LEAST_WEIGHT
        return Nodes(x[:, counts], weights[counts] / weights[counts].sum())

    @cached_property
    def posterior_at_nodes(self) -> Posterior:
        return self.posterior(self.nodes.x)

    def coverage(self, ends: Array) -> float:
        """Give the chance that a rule's interval holds θ, from its ends at the `nodes`.

        With F the true posterior's distribution function, it is ∫ [F(upper | x) − F(lower | x)]·p(x) dx.
        """
        below_lower, below_upper = self.posterior_at_nodes.cells.integrals(ends).mass
        return self.mean_over_x(below_upper - below_lower)

    def mean_over_x(self, values: Array) -> float:
        """Give ∫ values·p(x) dx, from the values at the `nodes`."""
        return (values @ self.nodes.weights).item()


@large_cache(2)
def interval_trainer_for(plain_settings: BayesSettings) -> IntervalTrainer:
    """Give a trainer. Labs that differ only in what they show share one, so a drag computes nothing twice."""
    return IntervalTrainer(plain_settings)
