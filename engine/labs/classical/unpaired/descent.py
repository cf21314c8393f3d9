"""Minimises many small problems at once, one for each trial."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled

# From θ and the trials that it belongs to: the cost, its gradient, and a positive stand-in for its Hessian.
Objective = Callable[[Array, Array], tuple[Array, Array, Array]]

_ROUNDS = 120
_FLAT = 4.0  # a squared distance to the optimum in standard errors, which allows for a kink there


def solve_damped(matrices: Array, right: Array, ridge: float = 1e-13) -> Array:
    """Solve with positive matrices in any units. It stays finite where a direction has no curvature."""
    scale = np.sqrt(np.abs(np.diagonal(matrices, axis1=-2, axis2=-1)))[..., None]
    scale = np.where(scale > 0, scale, 1.0)
    unit = np.nan_to_num(matrices / scale / scale.mT, posinf=0, neginf=0)
    return np.linalg.solve(unit + ridge * np.eye(matrices.shape[-1]), np.nan_to_num(right / scale)) / scale


class Descent(NamedTuple):
    theta: Array  # (..., parameters); NaN where the start had no cost
    converged: Array
    cost: Array  # infinite where the start had none
    curvature: Array

    def best(self, cost: Array) -> "Descent":
        """Keep each trial's start with the least of this cost, which is (starts, trials)."""
        chosen = cost.argmin(axis=0), np.arange(cost.shape[1])
        return Descent(*(part[chosen] for part in self))


def minimise(
    objective: Objective, starts: Sequence[Array], tolerance: float, descents: int = 1, secant: bool = False
) -> Descent:
    """Keep the best end of the descents from each trial's cheapest starts."""
    ends = descend(objective, starts, tolerance, descents, secant)
    return ends.best(ends.cost)


@np.errstate(all="ignore")
def descend(
    objective: Objective,
    starts: Sequence[Array],
    tolerance: float,
    descents: int,
    secant: bool = False,
    rounds: int = 0,
) -> Descent:
    """Take Newton steps until `tolerance` is left to gain. The result is (descents, trials, ...).

    With `secant`, the objective's curvature only starts things off, and BFGS learns the rest.
    """
    trials = np.arange(len(starts[0]))

    def evaluate(theta: Array, owners: Array) -> tuple[Array, Array, Array, Array]:
        raise_if_cancelled()
        cost, gradient, curvature = objective(theta, owners)
        sound = np.isfinite(cost + gradient.sum(axis=1) + curvature.sum(axis=(1, 2)))
        return theta, np.where(sound, cost, np.inf), gradient, curvature

    firsts = [np.array(part) for part in zip(*(evaluate(start, trials) for start in starts), strict=True)]
    cheapest = np.argsort(firsts[1], axis=0, kind="stable")[:descents]
    theta, cost, gradient, curvature = (np.concatenate(part[cheapest, trials]) for part in firsts)
    rows, length, learnt = np.flatnonzero(cost < np.inf), np.ones(len(theta)), curvature.copy()
    for _ in range(rounds or _ROUNDS):
        step = -length[rows, None] * solve_damped(learnt[rows], gradient[rows, :, None])[..., 0]
        promise = -np.vecdot(step, gradient[rows])
        going = promise > tolerance + 1e-12 * np.abs(cost[rows])
        rows, step, promise = rows[going], step[going], promise[going]
        if not rows.size:
            break
        found = evaluate(theta[rows] + step, rows % len(trials))
        astray = (cost[rows] <= found[1]) & (found[1] < np.inf)
        if astray.any() and not secant:
            # A straight step leaves a crooked valley. A second one returns to its floor.
            back = solve_damped(found[3][astray], found[2][astray, :, None], 1e-7)[..., 0]
            for part, new in zip(
                found, evaluate(found[0][astray] - back, rows[astray] % len(trials)), strict=True
            ):
                part[astray] = new
        gain, change = cost[rows] - found[1], found[2] - gradient[rows]
        better, believed = gain > 0, learnt[rows] / length[rows, None, None]
        for kept, new in zip((theta, cost, gradient, curvature, learnt), (*found, found[3]), strict=True):
            kept[rows[better]] = new[better]
        # The next step aims at the bottom of the parabola that this one has traced.
        length[rows] *= np.where(better, 0.5 / np.maximum(1 - gain / promise, 1 / 6), 0.25)
        if secant:
            bent = better & (np.vecdot(change, step) > 0)
            learnt[rows[bent]], length[rows[bent]] = _bfgs(believed, step, change)[bent], 1.0
    # Steps also become short against a wall or in a crooked valley, where the slope is still steep.
    left = np.vecdot(solve_damped(curvature, gradient[..., None], 1e-7)[..., 0], gradient)
    converged = (cost < np.inf) & (left < _FLAT + 1e-9 * np.abs(cost))
    converged[rows] = False
    theta[cost == np.inf] = np.nan
    return Descent(
        *(part.reshape(*cheapest.shape, *part.shape[1:]) for part in (theta, converged, cost, curvature))
    )


def _bfgs(curvature: Array, step: Array, change: Array) -> Array:
    def outer(vectors: Array) -> Array:
        return vectors[:, :, None] * vectors[:, None] / np.vecdot(vectors, step)[:, None, None]

    return curvature - outer((curvature @ step[..., None])[..., 0]) + outer(change)


def squares(residuals: Array, slopes: Array) -> tuple[Array, Array, Array]:
    """Make half a sum of squares an objective, from (trials, k) and (trials, parameters, k)."""
    return np.vecdot(residuals, residuals) / 2, np.vecdot(slopes, residuals[:, None]), slopes @ slopes.mT
