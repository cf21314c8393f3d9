"""What all of this lab's networks share: the pairs, their scaling, the first weights and the step rule."""

import math
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.core.errors import Halted
from estlab.engine.labs.bayes.problem import BATCH_STREAM, SET_STREAM, WEIGHT_STREAM, BayesPairs, Problem
from estlab.engine.labs.bayes.scaling import Scaling
from estlab.engine.numerics.network import Network
from estlab.engine.numerics.optimisers import Learner, adam, sgd
from estlab.engine.numerics.sampling import stream

_HIDDEN_LAYERS = 2
_ADAM_BETAS = (0.9, 0.99)
_PILOT_PAIRS = 4000  # They set the scaling, when every batch has fresh pairs.
_FAINT = 0.1  # Some first weights are shrunk by this factor: see `Teacher.first_learner`.
_DIVERGED_WEIGHT_NORM = 1e5


class ScaledPairs(NamedTuple):
    """Pairs in the networks' units."""

    inputs: Array  # (features, samples)
    targets: Array  # (entries of θ, samples)


class Teacher:
    """It gives a network pairs, and moves its weights. A subclass adds the cost.

    Making one is quick. The costly parts are made on first use, by whichever thread trains.
    """

    def __init__(self, problem: Problem, outputs: int) -> None:
        self.problem = problem
        self.settings = problem.settings
        self.network = Network(problem.feature_count, _HIDDEN_LAYERS, self.settings.width, outputs, "relu")

    @cached_property
    def known_pairs(self) -> BayesPairs:
        """Give the fixed set, or else a first sample of fresh pairs."""
        count = _PILOT_PAIRS if self.settings.method == "fresh" else self.settings.pairs
        return self.problem.sample(stream(self.settings.seed, SET_STREAM), count)

    @cached_property
    def _scaling(self) -> Scaling:
        theta, x = self.known_pairs
        return Scaling(self.problem.features(x), theta, self.problem.line_feature_count)

    def _scaled(self, pairs: BayesPairs) -> ScaledPairs:
        inputs, line = self._scaling.prepare(self.problem.features(pairs.x))
        targets = (pairs.theta - line) / self._scaling.unit
        return ScaledPairs(inputs, targets.astype(np.float32))

    @cached_property
    def _fixed_set(self) -> ScaledPairs:
        return self._scaled(self.known_pairs)

    def batch(self, iteration: int) -> ScaledPairs:
        """Give the pairs that the networks learn from in this iteration."""
        settings = self.settings
        if settings.method == "full_batch":
            return self._fixed_set
        rng = stream(settings.seed, BATCH_STREAM, iteration)
        if settings.method == "fresh":
            return self._scaled(self.problem.sample(rng, settings.batch))
        chosen = rng.integers(settings.pairs, size=settings.batch)
        return ScaledPairs(self._fixed_set.inputs[:, chosen], self._fixed_set.targets[:, chosen])

    def first_learner(self) -> Learner:
        """Give a network that is near the straight line, and hardly looks at the line's unused inputs."""
        weights = self.network.first_weights(stream(self.settings.seed, WEIGHT_STREAM), first_bias_sd=1.0)
        first_layer, *_, last_layer = self.network.matrices(weights)
        last_layer *= _FAINT
        first_layer[:, self.problem.line_feature_count : -1] *= _FAINT
        return Learner(weights)

    def outputs(self, learner: Learner, x: Array) -> Array:
        """Give a network's outputs in the units of θ, as (outputs, samples). x is (observations, samples)."""
        inputs, line = self._scaling.prepare(self.problem.features(x))
        return line + self._scaling.unit * self.network(learner.weights, inputs)

    def _moved(self, learner: Learner, gradient: Array, iteration: int) -> Learner:
        """Give the learner after one more step of the chosen rule, with `iteration` steps done before it."""
        progress = iteration / self.settings.iterations
        # The rate falls to 0 by cosine annealing.
        rate = self.settings.step_size * (1 + math.cos(math.pi * progress)) / 2
        if self.settings.optimiser == "adam":
            moved = adam(learner, gradient, rate, *_ADAM_BETAS)
        else:
            moved = sgd(learner, gradient, rate)
        if not moved.weights.dot(moved.weights) < _DIVERGED_WEIGHT_NORM**2:
            raise Halted(f"Training diverged in iteration {iteration + 1:,}: step_size is too large.")
        return moved
