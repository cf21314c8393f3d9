"""The discriminative route: a network learns from (degraded, clean) pairs to correct a linear estimate."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.labs.restore.linear_restoration import LEADING, Estimate, LinearRule
from estlab.engine.numerics.network import Network
from estlab.engine.numerics.optimisers import Learner, adam

_SIZE, _WIDTH, _BATCH = 128, 256, 128  # The size is that of the input, and of the output.
_RATE, _DECAY, _RIDGE = 0.005, 0.3, 20.0
_SPARE = 300  # at most, and an eighth of the pairs


def _trust(correction: Array, error: Array) -> float:
    """Give the share of a correction that leaves the least error."""
    return float(np.clip(np.vdot(correction, error) / (np.vdot(correction, correction) + 1e-20), 0, 1))


class PairNetwork:
    """Least squares gives a linear correction, and a perceptron then learns what that leaves.

    Some pairs are kept out of both fits, and decide how much of each correction is applied.
    """

    def __init__(
        self, rule: LinearRule, estimated: Array, true: Array, steps: int, streams: Callable[[int], Generator]
    ) -> None:
        """The pairs are given as their codes. Each step of training draws from a stream of its own."""
        self._rule, self.steps, self._streams = rule, steps, streams
        self._spare = spare = min(_SPARE, len(true) // 8)
        sizes, errors = np.linalg.norm(rule.root, axis=1), true - estimated
        x, ridge = estimated[spare:], _RIDGE * np.eye(len(sizes))
        slopes = np.linalg.solve(x.T @ x + ridge, x.T @ errors[spare:]).astype(np.float32)
        raise_if_cancelled()
        self._slopes = slopes * _trust(estimated[:spare] @ slopes * sizes, errors[:spare] * sizes)
        errors -= estimated @ self._slopes

        # Full whitening of the input would waste the network on fine noise.
        leading = np.argsort(-sizes, kind="stable")[:LEADING]
        self._read = leading[:_SIZE]
        self._units = np.sqrt(sizes[self._read] / (estimated[:, self._read].std(axis=0) + 1e-4))
        self._units /= np.sqrt(np.mean((estimated[:, self._read] * self._units) ** 2)) + 1e-12
        self._inputs = self._input(estimated)
        # The outputs are the directions in which the pictures are most wrong, so the loss is their MSE.
        values, vectors = np.linalg.eigh(rule.root[leading] @ rule.root[leading].T)
        wrong = errors[:, leading] @ (vectors * np.sqrt(values.clip(0)))
        targets = wrong @ np.linalg.eigh(wrong.T @ wrong)[1][:, -_SIZE:]
        self._targets = targets = (targets / (targets.std() + 1e-12)).astype(np.float32)
        self._to_codes = (targets.T @ errors) / ((targets**2).sum(axis=0)[:, None] + 1)

        self._network = Network(_SIZE, 2, _WIDTH, _SIZE, "leaky_relu")
        weights = self._network.first_weights(streams(0))
        self._network.matrices(weights)[-1][:] = 0  # It starts by correcting nothing.
        self._first = self._latest = Learner(weights)

    def _input(self, codes: Array) -> Array:
        return (codes[:, self._read] * self._units).astype(np.float32)

    def weights_after(self, steps: int) -> Array:
        """Training goes on from where it last stopped, unless that is too far."""
        learner, network = self._latest, self._network
        learner = learner if learner.steps <= steps else self._first
        while learner.steps < steps:
            raise_if_cancelled()
            batch = self._streams(learner.steps + 1).integers(self._spare, len(self._inputs), _BATCH)
            tape = network.forward(learner.weights, self._inputs[batch].T)
            slope = (tape.output - self._targets[batch].T) / _BATCH
            rate = _RATE * (1 - learner.steps / self.steps)
            learner = adam(learner, network.backpropagate(tape, slope), rate, 0.9, 0.99)
            learner.weights[:] *= 1 - rate * _DECAY
            self._latest = learner
        return learner.weights

    def losses(self, weights: Array) -> tuple[float, float]:
        """Give the perceptron's loss on training pairs and on the spare ones, over its loss at the start."""

        def loss(some: slice) -> float:
            targets, outputs = self._targets[some], self._network(weights, self._inputs[some].T).T
            return float((np.sum((targets - outputs) ** 2) + 1e-12) / (np.sum(targets**2) + 1e-12))

        return loss(np.s_[self._spare : self._spare + _SPARE]), loss(np.s_[: self._spare])

    def restore(self, weights: Array, linear: Estimate) -> Array:
        trust = _trust(self._network(weights, self._inputs[: self._spare].T).T, self._targets[: self._spare])
        learned = trust * self._network(weights, self._input(linear.codes).T).T @ self._to_codes
        return linear.pictures + self._rule.shift(linear.codes @ self._slopes + learned)
