"""Three networks, one for each cost, trained on the same pairs.

With the plain step rule and a batch of one, a step is `equations.sgd_step`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property, large_cache
from estlab.engine.labs.bayes.costs import COSTS, OWN_COST, cost_slope, mean_cost
from estlab.engine.labs.bayes.own import OwnScore, own_scores, unscored
from estlab.engine.labs.bayes.problem import Exact
from estlab.engine.labs.bayes.radar import Radar
from estlab.engine.labs.bayes.scalar import Scalar
from estlab.engine.labs.bayes.settings import BayesSettings
from estlab.engine.labs.bayes.teaching import ScaledPairs, Teacher
from estlab.engine.numerics.optimisers import Learner
from estlab.engine.numerics.trace import Trace

_FIRST_DELTA = 0.7  # δ starts at this many sds of the network's targets.
_NARROWING = 0.3  # δ shrinks to its value over this share of the run.
# The risks are measured at first about this often while the iteration doubles, to suit a log axis.
# Later they are measured at an even spacing, which would give this many in the whole run.
_MEASURES_PER_DOUBLING = 4
_MEASURES_PER_RUN = 64
_NO_BATCHES = (0.0,) * (len(COSTS) + 1)  # `BayesState.recent` starts from this after each measurement.


class LearningLog(NamedTuple):
    """Each network's progress under its own cost."""

    iterations: Array  # (measurements,)
    risks: Array  # (networks, measurements)
    training_errors: Array  # (networks, measurements)


@dataclass(frozen=True, eq=False)
class BayesState:
    iteration: int
    learners: tuple[Learner, ...]  # Each cost has a network of its own.
    # It sums each network's costs since the last measurement, and then counts those batches.
    recent: tuple[float, ...]
    measures: Trace  # Each row has the iteration, each network's risk, and each one's training error.
    own: Mapping[str, OwnScore] = field(default_factory=dict)  # The first step fills it in.

    def scored(self) -> Mapping[str, OwnScore]:
        """Give the scores of the user's estimators. Before the first step there are none."""
        return self.own if self.iteration else {}

    def measured(self) -> LearningLog:
        """Give the columns of `measures` by name."""
        columns = self.measures.array().T
        return LearningLog(columns[0], *np.split(columns[1:], 2))


class Trainer(Teacher):
    """The three networks, and the risks that judge them."""

    problem: Radar | Scalar

    def __init__(self, settings: BayesSettings) -> None:
        problem = Radar(settings) if settings.scenario == "radar" else Scalar(settings)
        super().__init__(problem, outputs=len(problem.units))

    @cached_property
    def _to_cost_units(self) -> Array:
        """Give the factor that turns an error of the network's output into one in the costs' units."""
        return (self._scaling.unit / self.problem.units).astype(np.float32)

    def estimates(self, state: BayesState, x: Array) -> dict[str, Array]:
        """Give each network's guesses for x, as (entries of θ, samples)."""
        learners = zip(OWN_COST, state.learners, strict=True)
        return {f"neural_{key}": self.outputs(learner, x) for key, learner in learners}

    @cached_property
    def _exact_at_nodes(self) -> Exact:
        return self.problem.exact(self.problem.risk_nodes.x)

    @cached_property
    def exact_risks(self) -> dict[str, Array]:
        """Give each exact estimator's risks, as (costs, repeats)."""
        return self.problem.risks(self._exact_at_nodes, self._exact_at_nodes.estimates)

    def neural_risks(self, state: BayesState) -> dict[str, Array]:
        """Give each network's risks, as (costs, repeats)."""
        return self.problem.risks(self._exact_at_nodes, self.estimates(state, self.problem.risk_nodes.x))

    @cached_property
    def goal_risks(self) -> Array:
        """Give the risks that the networks aim at: that of MMSE, MAE and MAP, each under its own cost."""
        return np.array([self.exact_risks[key][row].mean() for row, key in enumerate(OWN_COST)])

    def start(self) -> BayesState:
        """Give the state before training. All three networks have the same weights."""
        learners = (self.first_learner(),) * len(COSTS)
        return BayesState(0, learners, _NO_BATCHES, Trace(1 + 2 * len(COSTS)), unscored(self.problem))

    @np.errstate(all="ignore")
    def step(self, state: BayesState, batch: ScaledPairs) -> BayesState:
        """Give the state after one gradient step of each network."""
        done = state.iteration + 1
        delta = self._training_delta(state.iteration / self.settings.iterations)

        learners = []
        batch_costs = []
        for cost, learner in zip(COSTS, state.learners, strict=True):
            gradient, error = self._gradient_and_error(cost, learner.weights, batch, delta)
            learners.append(self._moved(learner, gradient, state.iteration))
            batch_costs.append(mean_cost(cost, error, self.problem.delta))

        recent = tuple(total + new for total, new in zip(state.recent, (*batch_costs, 1), strict=True))
        own = state.own if state.iteration else own_scores(self.problem, self.known_pairs)
        state = BayesState(done, tuple(learners), recent, state.measures, own)
        if not self._is_measured(done):
            return state
        row = done, *self._risks_under_own_costs(state), *self._training_errors(state)
        return replace(state, recent=_NO_BATCHES, measures=state.measures.append(row))

    def _training_delta(self, progress: float) -> float:
        """Give the δ that the 0-1 network trains with, at this share of the run.

        A narrow 0-1 cost is flat almost everywhere. So δ starts wide, and shrinks geometrically to its value.
        """
        final = self.problem.delta
        first = _FIRST_DELTA * float(self._to_cost_units.max())
        narrowing_left = max(1 - progress / _NARROWING, 0)
        return final * max(first / final, 1) ** narrowing_left

    def _gradient_and_error(
        self, cost: str, weights: Array, batch: ScaledPairs, delta: float
    ) -> tuple[Array, Array]:
        """Give the gradient of the batch's mean cost by the weights, and the errors in the costs' units."""
        tape = self.network.forward(weights, batch.inputs, reuse=True)
        output_error = tape.output - batch.targets
        error = output_error * self._to_cost_units
        # A cost that is a sum over entries has the same minimum in any units, so it uses the network's own.
        slope = cost_slope(cost, error if cost == "zero_one" else output_error, delta)
        return self.network.backpropagate(tape, slope / error.shape[1]), error

    def _is_measured(self, iteration: int) -> bool:
        """Tell whether the risks are measured after this iteration. That costs more than a step does."""
        growing_gap = 2 ** (iteration // (2 * _MEASURES_PER_DOUBLING)).bit_length()
        widest_gap = self.settings.iterations // _MEASURES_PER_RUN + 1
        return iteration % min(growing_gap, widest_gap) == 0 or iteration >= self.settings.iterations

    def _risks_under_own_costs(self, state: BayesState) -> list[float]:
        """Give each network's risk under the cost that it trains on."""
        return [risks[row].mean() for row, risks in enumerate(self.neural_risks(state).values())]

    def _training_errors(self, state: BayesState) -> list[float]:
        """Give each network's mean cost on the fixed set, or on the batches since the last measurement."""
        if self.settings.method == "fresh":
            *totals, batches = state.recent
            return [total / batches for total in totals]
        inputs, targets = self._fixed_set
        costs = []
        for cost, learner in zip(COSTS, state.learners, strict=True):
            error = (self.network(learner.weights, inputs) - targets) * self._to_cost_units
            costs.append(mean_cost(cost, error, self.problem.delta))
        return costs


@large_cache(2)
def trainer_for(plain_settings: BayesSettings) -> Trainer:
    """Give a trainer. Labs that differ only in what they show share one, so a drag computes nothing twice."""
    return Trainer(plain_settings)
