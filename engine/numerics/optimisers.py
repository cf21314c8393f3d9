"""SGD and Adam, as functions from one learner to the next."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from estlab.engine.core import Array

_EPSILON = 1e-8  # Kingma and Ba's ε, which keeps the step finite where the gradient is 0.
# This is added to every gradient. A dead unit's moments would otherwise decay into subnormal numbers,
# with which the processor is slow.
_GRADIENT_FLOOR = 1e-15
_WARM_UP = 9  # After n iterations, an average keeps at most n/(n + 9) of itself.


class Learner(NamedTuple):
    """A network's weights, and what Adam remembers of their gradients."""

    weights: Array
    momentum: Array | float = 0.0  # Adam's m is the running mean of the gradient.
    power: Array | float = 0.0  # Adam's v is the running mean of its square.
    steps: int = 0  # Adam has taken this many steps in a row.


def sgd(learner: Learner, gradient: Array, rate: float) -> Learner:
    """Return the learner after the step θ ← θ − μ·g. It forgets what Adam knew."""
    return Learner(learner.weights - rate * gradient)


def adam(learner: Learner, gradient: Array, rate: float, beta1: float, beta2: float) -> Learner:
    """Return the learner after step n of Adam (Kingma and Ba, 2015).

        m ← β₁·m + (1 − β₁)·g        m̂ = m/(1 − β₁ⁿ)
        v ← β₂·v + (1 − β₂)·g²       v̂ = v/(1 − β₂ⁿ)
        θ ← θ − μ·m̂/(√v̂ + ε)

    The code applies the two corrections to μ and ε, which are single numbers, and works in place.
    """
    steps = learner.steps + 1
    constants = _constants(beta1, beta2, gradient.dtype)
    gradient = gradient + constants.floor  # This copy can be overwritten.

    momentum = constants.one_minus_beta1 * gradient
    momentum += constants.beta1 * learner.momentum

    gradient *= gradient
    gradient *= constants.one_minus_beta2
    power = gradient + constants.beta2 * learner.power

    momentum_correction = 1 - beta1**steps
    root_power_correction = (1 - beta2**steps) ** 0.5
    step = np.sqrt(power)
    step += _EPSILON * root_power_correction
    np.divide(momentum, step, out=step)
    step *= rate * root_power_correction / momentum_correction
    return Learner(learner.weights - step, momentum, power, steps)


class _Constants(NamedTuple):
    floor: Array
    beta1: Array
    one_minus_beta1: Array
    beta2: Array
    one_minus_beta2: Array


@lru_cache(maxsize=16)
def _constants(beta1: float, beta2: float, dtype: np.dtype[Any]) -> _Constants:
    """Return Adam's numbers as arrays of the gradient's type, with which numpy is twice as quick."""
    numbers = _GRADIENT_FLOOR, beta1, 1 - beta1, beta2, 1 - beta2
    return _Constants(*(np.array(number, dtype) for number in numbers))


def averaged(average: Array, weights: Array, keep: float, iteration: int) -> Array:
    """Return the running average of the weights after this iteration: keep·average + (1 − keep)·weights.

    Early on it keeps less, so that the untrained weights are quickly forgotten.
    """
    if not keep:
        return weights
    updated = average - weights
    updated *= min(keep, iteration / (iteration + _WARM_UP))
    updated += weights
    return updated
