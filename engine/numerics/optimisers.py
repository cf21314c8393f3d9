"""SGD and Adam, as functions from one learner to the next."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from estlab.engine.core import Array


class Learner(NamedTuple):
    weights: Array
    momentum: Array | float = 0.0
    power: Array | float = 0.0
    steps: int = 0  # of Adam, in a row


def sgd(learner: Learner, gradient: Array, rate: float) -> Learner:
    return Learner(learner.weights - rate * gradient)


def adam(learner: Learner, gradient: Array, rate: float, beta1: float, beta2: float) -> Learner:
    """Kingma and Ba's rule."""
    steps = learner.steps + 1
    unbiased = (1 - beta2**steps) ** 0.5
    floor, keep1, add1, keep2, add2 = _constants(beta1, beta2, gradient.dtype)
    gradient = gradient + floor  # a dead unit's moments would decay into subnormal numbers, which are slow
    momentum = add1 * gradient
    momentum += keep1 * learner.momentum
    gradient *= gradient
    gradient *= add2
    power = gradient + keep2 * learner.power
    step = np.sqrt(power)
    step += 1e-8 * unbiased
    np.divide(momentum, step, out=step)
    step *= rate * unbiased / (1 - beta1**steps)
    return Learner(learner.weights - step, momentum, power, steps)


@lru_cache(maxsize=16)
def _constants(beta1: float, beta2: float, dtype: np.dtype[Any]) -> list[Array]:
    """numpy is twice as quick with numbers that are already arrays of the right type."""
    return [np.array(number, dtype) for number in (1e-15, beta1, 1 - beta1, beta2, 1 - beta2)]
