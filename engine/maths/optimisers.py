"""SGD and Adam, as functions from one learner to the next."""

from typing import NamedTuple

import numpy as np

from engine.maths import Array


class Learner(NamedTuple):
    weights: Array
    momentum: Array | float = 0.0
    power: Array | float = 0.0
    steps: int = 0  # of Adam, in a row


def sgd(learner: Learner, gradient: Array, rate: float) -> Learner:
    return Learner(learner.weights - rate * gradient)


def adam(learner: Learner, gradient: Array, rate: float, beta1: float, beta2: float) -> Learner:
    """Kingma and Ba's rule."""
    count = learner.steps + 1
    gradient = gradient + 1e-15  # a dead unit's moments would decay into subnormal numbers, which are slow
    momentum = beta1 * learner.momentum + (1 - beta1) * gradient
    gradient *= gradient
    power = beta2 * learner.power + (1 - beta2) * gradient
    unbiased = (1 - beta2**count) ** 0.5
    step = np.sqrt(power)
    step += 1e-8 * unbiased
    np.divide(momentum, step, out=step)
    step *= rate * unbiased / (1 - beta1**count)
    return Learner(learner.weights - step, momentum, power, count)
