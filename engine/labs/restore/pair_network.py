"""The discriminative route: a network learns from (degraded, clean) pairs to correct a linear estimate.

    new codes = û + û·slopes + trust·perceptron(û)

û is the linear rule's estimate of the codes. Ridge regression gives the slopes, and the perceptron learns
the error that they leave. Some pairs are spare: they are kept out of both fits, and decide how much of each
correction is applied.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.labs.restore.linear_restoration import LEADING, CodePairs, Estimate, LinearRestorer
from estlab.engine.numerics.network import Network
from estlab.engine.numerics.optimisers import Learner, adam

_SIZE = 128  # The perceptron has this many inputs, and as many outputs.
_DEPTH = 2
_WIDTH = 256
_BATCH = 128
_RATE = 0.005  # Adam's step size falls from this to 0, in a straight line.
_ADAM_BETAS = (0.9, 0.99)
_WEIGHT_DECAY = 0.3  # It is applied apart from the gradient, as in AdamW.
_SLOPE_RIDGE = 20.0
_SPARE = 300  # So many pairs are spare, but at most an eighth.


class Losses(NamedTuple):
    """The perceptron's squared error, as a share of that before any training."""

    training: float
    spare: float


def _trust(correction: Array, error: Array) -> float:
    """Give the share t in [0, 1] that minimises ‖error − t·correction‖²."""
    return float(np.clip(np.vdot(correction, error) / (np.vdot(correction, correction) + 1e-20), 0, 1))


def _trusted_slopes(estimated: Array, errors: Array, code_sizes: Array, spare: int) -> Array:
    """Give (codes, codes): the ridge regression of the errors on the estimates, times the trust in it.

    The first `spare` pairs decide the trust, by the error in the pictures and not in the codes.
    """
    x = estimated[spare:]
    ridge = _SLOPE_RIDGE * np.eye(len(code_sizes))
    slopes = np.linalg.solve(x.T @ x + ridge, x.T @ errors[spare:]).astype(np.float32)
    raise_if_cancelled()
    return slopes * _trust(estimated[:spare] @ slopes * code_sizes, errors[:spare] * code_sizes)


def _input_scales(estimated: Array, code_sizes: Array) -> Array:
    """Give what each code is multiplied by as an input. The inputs then have a mean square of 1.

    Larger codes stay larger, since full whitening would waste the network on fine noise.
    """
    scales = np.sqrt(code_sizes / (estimated.std(axis=0) + 1e-4))
    scales /= np.sqrt(np.mean((estimated * scales) ** 2)) + 1e-12
    return scales


def _targets(errors: Array, root: Array, leading: Array) -> Array:
    """Give (pairs, _SIZE): the leading codes' errors, along the directions of the largest errors.

    The directions are orthonormal among pictures, so the perceptron's loss is the pictures' squared error.
    The targets are scaled to an sd of 1.
    """
    values, vectors = np.linalg.eigh(root[leading] @ root[leading].T)
    picture_errors = errors[:, leading] @ (vectors * np.sqrt(values.clip(0)))
    _, directions = np.linalg.eigh(picture_errors.T @ picture_errors)  # The largest are last.
    targets = picture_errors @ directions[:, -_SIZE:]
    return (targets / (targets.std() + 1e-12)).astype(np.float32)


class PairNetwork:
    def __init__(
        self, rule: LinearRestorer, pairs: CodePairs, steps: int, streams: Callable[[int], Generator]
    ) -> None:
        """Fit the slopes, and prepare `steps` steps of training. Step n draws from `streams(n)`."""
        self._rule = rule
        self.steps = steps
        self._streams = streams
        self._spare = min(_SPARE, len(pairs.true) // 8)  # They are the first pairs.

        code_sizes = np.linalg.norm(rule.root, axis=1)  # Each code moves the picture this far.
        errors = pairs.true - pairs.estimated
        self._slopes = _trusted_slopes(pairs.estimated, errors, code_sizes, self._spare)
        errors -= pairs.estimated @ self._slopes

        leading = np.argsort(-code_sizes, kind="stable")[:LEADING]
        self._input_codes = leading[:_SIZE]
        self._input_scales = _input_scales(
            pairs.estimated[:, self._input_codes], code_sizes[self._input_codes]
        )
        self._inputs = self._as_inputs(pairs.estimated)
        self._targets = _targets(errors, rule.root, leading)
        # Ridge regression turns outputs back into codes. The targets are orthogonal, so it divides.
        self._to_codes = (self._targets.T @ errors) / ((self._targets**2).sum(axis=0)[:, None] + 1)

        self._network = Network(_SIZE, _DEPTH, _WIDTH, _SIZE, "leaky_relu")
        weights = self._network.first_weights(streams(0))
        last_layer = self._network.matrices(weights)[-1]
        last_layer[:] = 0  # It starts by correcting nothing.
        self._first = Learner(weights)
        self._latest = self._first

    def _as_inputs(self, codes: Array) -> Array:
        return (codes[:, self._input_codes] * self._input_scales).astype(np.float32)

    def _outputs(self, weights: Array, inputs: Array) -> Array:
        """Give the perceptron's output for each row of inputs."""
        return self._network(weights, inputs.T).T

    def weights_after(self, steps: int) -> Array:
        """Give the weights after so many steps. Training goes on from where it stopped, if it can."""
        learner = self._latest
        if learner.steps > steps:
            learner = self._first
        while learner.steps < steps:
            raise_if_cancelled()
            learner = self._step(learner)
            self._latest = learner
        return learner.weights

    def _step(self, learner: Learner) -> Learner:
        """Give the learner after one step of AdamW on the squared error of a random batch."""
        batch = self._streams(learner.steps + 1).integers(self._spare, len(self._inputs), _BATCH)
        tape = self._network.forward(learner.weights, self._inputs[batch].T)
        by_output = (tape.output - self._targets[batch].T) / _BATCH
        rate = _RATE * (1 - learner.steps / self.steps)
        learner = adam(learner, self._network.backpropagate(tape, by_output), rate, *_ADAM_BETAS)
        learner.weights[:] *= 1 - rate * _WEIGHT_DECAY
        return learner

    def losses(self, weights: Array) -> Losses:
        """Give the loss on the first _SPARE training pairs, and on the spare ones."""

        def loss(pairs: slice) -> float:
            targets = self._targets[pairs]
            left = targets - self._outputs(weights, self._inputs[pairs])
            return float((np.sum(left**2) + 1e-12) / (np.sum(targets**2) + 1e-12))

        return Losses(loss(slice(self._spare, self._spare + _SPARE)), loss(slice(self._spare)))

    def restore(self, weights: Array, linear: Estimate) -> Array:
        """Give (pictures, pixels): the linear rule's pictures, with both corrections."""
        trust = _trust(self._outputs(weights, self._inputs[: self._spare]), self._targets[: self._spare])
        learned = trust * self._outputs(weights, self._as_inputs(linear.codes)) @ self._to_codes
        return linear.pictures + self._rule.shift(linear.codes @ self._slopes + learned)
