"""Three networks, one for each cost, trained on the same pairs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.core.errors import Halted
from estlab.engine.labs.bayes.costs import COSTS, cost_slope, mean_cost
from estlab.engine.labs.bayes.own import OwnScore, own_scores, unscored
from estlab.engine.labs.bayes.problems import Exact, Radar, Scalar
from estlab.engine.labs.bayes.scaling import Scaling
from estlab.engine.labs.bayes.settings import BayesSettings
from estlab.engine.numerics.network import Network
from estlab.engine.numerics.optimisers import Learner, adam, sgd
from estlab.engine.numerics.sampling import stream
from estlab.engine.numerics.trace import Trace

OWN_COST = dict(zip(("mmse", "mae", "map"), COSTS, strict=True))
_BATCH_STREAM, _WEIGHT_STREAM, _SET_STREAM = 0, 1, 2
_PILOT = 4000  # fresh pairs that set the scaling
_FIRST_DELTA, _NARROWING = 0.7, 0.3  # in units of the network's output, and as a share of the run
_MAX_WEIGHTS = 1e5


class Pairs(NamedTuple):
    """Both parts are in the network's units."""

    inputs: Array
    targets: Array


@dataclass(frozen=True, eq=False)
class BayesState:
    iteration: int
    learners: tuple[Learner, ...]
    recent: tuple[float, ...]  # the sums of the batches' costs since the last measurement, and their number
    measures: Trace  # the iteration, each network's risk, and each one's training error
    own: Mapping[str, OwnScore] = field(default_factory=dict)  # The first step fills it in.

    def scored(self) -> Mapping[str, OwnScore]:
        return self.own if self.iteration else {}


class Trainer:
    """Making one is quick. The costly parts are made on first use, by whichever thread trains."""

    def __init__(self, settings: BayesSettings) -> None:
        self.settings = settings
        self.problem: Radar | Scalar = Radar(settings) if settings.scenario == "radar" else Scalar(settings)
        self.network = Network(self.problem.features, 2, settings.width, len(self.problem.units), "relu")

    @cached_property
    def known(self) -> tuple[Array, Array]:
        """Draw the fixed set, or else a first sample of fresh pairs."""
        s = self.settings
        return self.problem.sample(stream(s.seed, _SET_STREAM), _PILOT if s.method == "fresh" else s.pairs)

    @cached_property
    def _scaling(self) -> Scaling:
        theta, x = self.known
        return Scaling(self.problem.describe(x), theta, self.problem.line_features)

    @cached_property
    def _to_cost_units(self) -> Array:
        return (self._scaling.unit / self.problem.units).astype(np.float32)

    @cached_property
    def _fixed_set(self) -> Pairs:
        return self._scaled(*self.known)

    @cached_property
    def exact(self) -> Exact:
        return self.problem.exact(self.problem.judged.x)

    @cached_property
    def exact_risks(self) -> dict[str, Array]:
        return self.problem.risks(self.exact, self.exact.estimates)

    def neural_risks(self, state: BayesState) -> dict[str, Array]:
        return self.problem.risks(self.exact, self.estimates(state, self.problem.judged.x))

    @cached_property
    def bayes_risks(self) -> Array:
        """Give each exact estimator's risk under its own cost."""
        return np.array([self.exact_risks[key][n].mean() for n, key in enumerate(OWN_COST)])

    def _scaled(self, theta: Array, x: Array) -> Pairs:
        inputs, line = self._scaling.split(self.problem.describe(x))
        return Pairs(inputs, ((theta - line) / self._scaling.unit).astype(np.float32))

    def estimates(self, state: BayesState, x: Array) -> dict[str, Array]:
        inputs, line = self._scaling.split(self.problem.describe(x))
        outputs = (self.network(learner.weights, inputs) for learner in state.learners)
        return {
            f"neural_{key}": line + self._scaling.unit * out
            for key, out in zip(OWN_COST, outputs, strict=True)
        }

    def start(self) -> BayesState:
        weights = self.network.first_weights(stream(self.settings.seed, _WEIGHT_STREAM), first_bias_sd=1.0)
        self.network.matrices(weights)[-1][:] *= 0.1  # so that each starts near the straight line
        self.network.matrices(weights)[0][:, self.problem.line_features : -1] *= 0.1
        return BayesState(
            0, (Learner(weights),) * len(COSTS), (0.0,) * 4, Trace(1 + 2 * len(COSTS)), unscored(self.problem)
        )

    def batch(self, iteration: int) -> Pairs:
        s = self.settings
        if s.method == "full_batch":
            return self._fixed_set
        rng = stream(s.seed, _BATCH_STREAM, iteration)
        if s.method == "fresh":
            return self._scaled(*self.problem.sample(rng, s.batch))
        chosen = rng.integers(s.pairs, size=s.batch)
        return Pairs(*(part[:, chosen] for part in self._fixed_set))

    @np.errstate(all="ignore")
    def step(self, state: BayesState, pairs: Pairs) -> BayesState:
        s, network, done, units = self.settings, self.network, state.iteration + 1, self._to_cost_units
        share = state.iteration / s.iterations
        rate = s.step_size * (1 + math.cos(math.pi * share)) / 2
        # A narrow 0-1 cost is flat almost everywhere, so δ starts wide and shrinks to its value.
        first, last = _FIRST_DELTA * float(units.max()), self.problem.delta
        delta = last * max(first / last, 1) ** max(1 - share / _NARROWING, 0)
        learners, errors = [], []
        for cost, learner in zip(COSTS, state.learners, strict=True):
            tape = network.forward(learner.weights, pairs.inputs, reuse=True)
            error = tape.output - pairs.targets
            # A cost that is a sum over entries has the same minimum in any units.
            slope = cost_slope(cost, error * units if cost == "zero_one" else error, delta)
            gradient = network.backpropagate(tape, slope / error.shape[1])
            learner = (
                adam(learner, gradient, rate, 0.9, 0.99)
                if s.optimiser == "adam"
                else sgd(learner, gradient, rate)
            )
            if not learner.weights.dot(learner.weights) < _MAX_WEIGHTS**2:
                raise Halted(f"Training diverged in iteration {done:,}: step_size is too large.")
            learners.append(learner)
            errors.append(mean_cost(cost, error * units, last))
        recent = tuple(map(sum, zip(state.recent, (*errors, 1), strict=True)))
        own = state.own if state.iteration else own_scores(self.problem, *self.known)
        state = BayesState(done, tuple(learners), recent, state.measures, own)
        if done % min(1 << (done // 8).bit_length(), s.iterations // 64 + 1) and done < s.iterations:
            return state
        return BayesState(done, state.learners, (0.0,) * 4, state.measures.append(self._measure(state)), own)

    def _measure(self, state: BayesState) -> tuple[float, ...]:
        risks = [found[n].mean() for n, found in enumerate(self.neural_risks(state).values())]
        if self.settings.method == "fresh":
            return state.iteration, *risks, *(total / state.recent[-1] for total in state.recent[:-1])
        inputs, targets = self._fixed_set
        errors = (
            (self.network(learner.weights, inputs) - targets) * self._to_cost_units
            for learner in state.learners
        )
        return (
            state.iteration,
            *risks,
            *(mean_cost(c, e, self.problem.delta) for c, e in zip(COSTS, errors, strict=True)),
        )


@large_cache(2)
def trainer_for(plain_settings: BayesSettings) -> Trainer:
    """Labs that differ only in what they show share a trainer, so that a drag computes nothing twice."""
    return Trainer(plain_settings)
