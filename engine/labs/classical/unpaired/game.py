"""The cross-entropy game between X and T(Z, θ), against a discriminator D that is solved for exactly.

    J(θ, w) = mean of log D(X) + mean of log(1 − D(T(Z, θ))) − ridge·‖w‖²/2

D(x) = sigmoid(w·features(x)) is a logistic regression on fixed tanh units. So J is concave in w, and Newton's
method finds D's best reply to any θ. `training.py` plays the same game by gradient steps, as a GAN does.
"""

from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.labs.classical.unpaired.descent import Evaluation
from estlab.engine.labs.classical.unpaired.quantiles import Bulk, bulk_of
from estlab.engine.labs.classical.unpaired.transformation import Transformation

_UNIT_CENTRES = np.linspace(-3.5, 3.5, 8, dtype=np.float32)[:, None]  # After `squash`, 3.5 is 17 spreads.
_RIDGE = 1e-4  # It keeps the weights finite when D can tell the two sets apart without fail.
_MOST_STEPS_A_REPLY = 25
_REPLY_TOLERANCE = 0.02  # D stops when a step gains less than this, in the units of a log-likelihood.
_FARTHEST_SPREADS = 1e15  # The square of a much larger number overflows in single precision.
_TINY = 1e-30  # It keeps a logarithm from seeing 0.


class Squashed(NamedTuple):
    values: Array
    slopes: Array  # Each value is differentiated by its own sample.


def squash(samples: Array, bulk: Bulk) -> Squashed:
    """Give asinh((x − centre)/spread), which is of unit size for a discriminator, whatever the tails."""
    in_spreads = (samples - bulk.centre) / bulk.spread
    standard = in_spreads.clip(-_FARTHEST_SPREADS, _FARTHEST_SPREADS).astype(np.float32)
    return Squashed(np.arcsinh(standard), 1 / bulk.spread / np.sqrt(1 + standard * standard))


def _features(squashed: Array) -> Array:
    """Give (trials, features, count): a row of ones, and then the tanh units of each direction in turn."""
    trials, directions, count = squashed.shape
    features = np.ones((trials, 1 + directions * len(_UNIT_CENTRES), count), np.float32)
    units = features[:, 1:]
    units[...] = (squashed[:, :, None] - _UNIT_CENTRES).reshape(trials, -1, count)
    np.tanh(units, out=units)
    return features


def _belief(weights: Array, features: Array) -> Array:
    """Give D's belief that each sample is real, as (trials, 1, count). The sigmoid is written as a tanh."""
    return 0.5 + 0.5 * np.tanh((weights.mT / 2).astype(np.float32) @ features)


def _logistic_curvature(features: Array, belief: Array) -> Array:
    """Give the mean of D·(1 − D)·features·featuresᵀ, which is one set's part of −∂²J/∂w²."""
    return (features * (belief * (1 - belief))) @ features.mT / features.shape[-1]


def _mean_log_over_guessing(chance_of_right_label: Array) -> Array:
    """Give the mean of log(2·chance) for each trial. It is 0 for a D that only guesses."""
    return np.log(2 * chance_of_right_label + _TINY).mean(axis=(1, 2), dtype=float)


class _Reply(NamedTuple):
    """D's best reply in each trial."""

    value: Array  # (trials,): J less its value when D guesses
    weights: Array  # (trials, features, 1)
    curvature: Array  # (trials, features, features): −∂²J/∂w²


class UnpairedGame:
    """An objective for `descent`: the value of the game at θ, when D replies as well as it can.

    It is scaled like a log-likelihood, so it rises by about ½ when θ is one standard error off.
    """

    def __init__(self, model: Transformation, x: Array, z: Array) -> None:
        self._model = model
        self._z = z
        projected = model.directions @ x
        self._bulk = bulk_of(projected)
        self._real = _features(squash(projected, self._bulk).values)
        # The harmonic mean of n and m acts as the number of samples.
        self._scale = 2 / (1 / x.shape[-1] + 1 / z.shape[-1])

    def __call__(self, theta: Array, trials: Array) -> Evaluation:
        """Give the value, with its gradient Cᵀ·w and the curvature Cᵀ·A⁻¹·C, where A is D's own curvature.

        C is `_coupling`. With that curvature, a step of θ foresees D's next reply.
        """
        model = self._model
        z = self._z[trials]
        bulk = Bulk(self._bulk.centre[trials], self._bulk.spread[trials])
        squashed = squash(model.directions @ model(z, theta), bulk)
        fake = _features(squashed.values)
        reply = self._best_reply(self._real[trials], fake)

        moves = model.directions @ model.slopes(z, theta) * squashed.slopes[:, None]
        coupling = _coupling(fake, _belief(reply.weights, fake), moves)
        gradient = (coupling.mT @ reply.weights)[..., 0]
        curvature = coupling.mT @ np.linalg.solve(reply.curvature, coupling)
        return Evaluation(self._scale * reply.value, self._scale * gradient, self._scale * curvature)

    def _best_reply(self, real: Array, fake: Array) -> _Reply:
        """Give the best D for these features, by Newton's method from w = 0."""
        count, size, n = real.shape
        m = fake.shape[-1]
        reply = _Reply(np.empty(count), np.zeros((count, size, 1)), np.empty((count, size, size)))
        trials = np.arange(count)  # A trial leaves this list once D stops gaining in it.
        for _ in range(_MOST_STEPS_A_REPLY):
            raise_if_cancelled()
            w = reply.weights[trials]
            on_real = _belief(w, real)
            on_fake = _belief(w, fake)
            gradient = real @ (1 - on_real).mT / n - fake @ on_fake.mT / m - _RIDGE * w
            of_data = _logistic_curvature(real, on_real) + _logistic_curvature(fake, on_fake)
            curvature = _RIDGE * np.eye(size) + of_data
            step = np.linalg.solve(curvature, gradient)
            decrement = (step * gradient).sum(axis=(1, 2))  # A Newton step gains half of this.

            logs = _mean_log_over_guessing(on_real) + _mean_log_over_guessing(1 - on_fake)
            reply.value[trials] = logs - _RIDGE / 2 * (w * w).sum(axis=(1, 2)) + decrement / 2
            reply.weights[trials] = w + step
            reply.curvature[trials] = curvature

            gaining = decrement * self._scale > _REPLY_TOLERANCE
            if not gaining.any():
                break
            if not gaining.all():
                trials = trials[gaining]
                real = real[gaining]
                fake = fake[gaining]
        return reply


def _coupling(fake: Array, belief: Array, moves: Array) -> Array:
    """Give how ∂J/∂w changes with θ while D's beliefs are held, as (trials, features, parameters).

    `moves` is the slope of each squashed sample by θ, as (trials, parameters, directions, count).
    """
    trials, parameters, directions, count = moves.shape
    unit_slopes = (1 - fake[:, 1:] ** 2).reshape(trials, directions, len(_UNIT_CENTRES), count)
    believed_moves = moves.astype(np.float32).swapaxes(1, 2) * belief[:, None]
    of_units = (unit_slopes @ believed_moves.mT / -count).reshape(trials, -1, parameters)
    return np.insert(of_units.astype(float), 0, 0, axis=1)  # The row of ones does not move.
