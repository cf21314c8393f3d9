"""Moment matching: choose θ so that the mean of T(Z, θ)ᵖ is the mean of Xᵖ, for each p in `orders`.

`equations.moment_equation` has this as the slides print it. Points in the plane are first projected onto
each of the model's directions, so there is one moment for each order and direction.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.labs.classical.common.study import Fit
from estlab.engine.labs.classical.unpaired.descent import Evaluation, half_sum_of_squares, minimise
from estlab.engine.labs.classical.unpaired.failures import judged
from estlab.engine.labs.classical.unpaired.quantiles import bulk_of
from estlab.engine.labs.classical.unpaired.transformation import Transformation

_TOLERANCE = 1e-5  # A descent stops when it has less than this left to gain, in squared standard errors.
_TINY = 1e-300  # It keeps a standard error above 0.
_NO_EFFECT = 1e-7  # In relative units, a smaller singular value of the moments' slopes counts as 0.
_SAME = 1e-9  # Two moments are the same if they differ by less than this share.


class _Moments(NamedTuple):
    values: Array  # (trials, moments)
    slopes: Array  # (trials, parameters, moments)


def moment_matching(model: Transformation, x: Array, z: Array, orders: Sequence[int]) -> Fit:
    """Give the θ that solves the moment equations, by Gauss-Newton.

    With more equations than parameters, it is their least-squares solution. Each then counts by one over
    its standard error, which is the generalised method of moments with a diagonal weight.
    """
    projected = model.directions @ x
    origin = _origin(projected, orders)
    powers = np.concatenate(_powers(projected - origin, orders), axis=1)
    wanted = powers.mean(axis=-1)
    stderr = powers.std(axis=-1) / x.shape[-1] ** 0.5 + _TINY

    def objective(theta: Array, trials: Array) -> Evaluation:
        moments = _moments(model, z[trials], theta, orders, origin[trials])
        misses = (moments.values - wanted[trials]) / stderr[trials]
        return half_sum_of_squares(misses, moments.slopes / stderr[trials, None])

    return judged(model, objective, minimise(objective, model.starts(x, z), _TOLERANCE, model.descents))


def _powers(values: Array, orders: Sequence[int]) -> list[Array]:
    """Give valuesᵖ for each order. Products are much quicker than numpy's powers."""
    powers = [np.ones_like(values)]
    while len(powers) <= max(orders):
        powers.append(powers[-1] * values)
    return [powers[order] for order in orders]


def _origin(x: Array, orders: Sequence[int]) -> Array:
    """Give the point about which the moments are taken, as (trials, directions, 1).

    The orders 1 to k say the same about any origin, and one among the data keeps them accurate. Other sets
    of orders depend on the origin, so theirs is 0, as on the slides.
    """
    centre = bulk_of(x).centre
    are_the_first = list(orders) == list(range(1, len(orders) + 1))
    return centre if are_the_first else np.zeros_like(centre)


def _moments(model: Transformation, z: Array, theta: Array, orders: Sequence[int], origin: Array) -> _Moments:
    """Give the means of yᵖ, where y = T(z, θ) − origin, and their slopes: the means of p·yᵖ⁻¹·∂y/∂θ."""
    y = model.directions @ model(z, theta) - origin
    y_slopes = model.directions @ model.slopes(z, theta)
    sums = []
    slopes = []
    for order, lower_power in zip(orders, _powers(y, [order - 1 for order in orders]), strict=True):
        sums.append(np.vecdot(y, lower_power))
        slopes.append(order * np.vecdot(y_slopes, lower_power[:, None]))
    count = y.shape[-1]
    return _Moments(np.concatenate(sums, axis=-1) / count, np.concatenate(slopes, axis=-1) / count)


@np.errstate(all="ignore")
def moments_suffice(model: Transformation, orders: Sequence[int]) -> bool:
    """Tell whether these moments pin down, near the true θ, all of it that the law of X does.

    They do if their slopes by θ have a high enough rank.
    """
    z = model.ideal_sample()
    truth = model.truth[None]
    x = model.directions @ model(z, truth)
    origin = _origin(x, orders)
    # The rank must not depend on units. So each moment is measured against its own size, and each parameter
    # by how far it moves the samples.
    sizes = np.concatenate([np.abs(power).mean(axis=-1) for power in _powers(x - origin, orders)], axis=1)
    moves = np.abs(model.directions @ model.slopes(z, truth)).mean(axis=(0, 2, 3)) / np.abs(x - origin).mean()
    slopes = _moments(model, z, truth, orders, origin).slopes[0] / sizes / moves[:, None]
    rank = np.linalg.matrix_rank(np.nan_to_num(slopes), tol=_NO_EFFECT)
    return rank >= len(model.names) - len(model.unidentified())


@np.errstate(all="ignore")
def signs_hidden_from_moments(model: Transformation, orders: Sequence[int]) -> list[str]:
    """Name the parameters whose sign changes the law of X, and none of these moments."""

    def moments_at(theta: Array) -> Array:
        return _moments(model, model.ideal_sample(), theta[None], orders, origin=np.zeros(1)).values

    hidden = []
    for number, name in enumerate(model.names):
        flipped = model.truth.copy()
        flipped[number] *= -1
        if np.allclose(moments_at(flipped), moments_at(model.truth), rtol=_SAME, atol=0):
            is_twin = np.allclose(model.nearest_twin(flipped[None]), model.truth, rtol=_SAME, atol=0)
            if not is_twin:
                hidden.append(name)
    return hidden
