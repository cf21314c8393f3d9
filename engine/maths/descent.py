"""Minimises many small problems at once, one for each trial."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from engine.cancel import raise_if_cancelled
from engine.maths import Array

# From θ and the trials that it belongs to: the cost, its gradient, and a positive stand-in for its Hessian.
Objective = Callable[[Array, Array], tuple[Array, Array, Array]]

_ROUNDS = 80


class Fit(NamedTuple):
    theta: Array  # (trials, parameters); NaN where there is no estimate at all
    converged: Array  # (trials,)


def solve_damped(matrices: Array, right: Array) -> Array:
    """For positive matrices in any units. It stays finite where a direction has no curvature."""
    scale = np.sqrt(np.abs(np.diagonal(matrices, axis1=-2, axis2=-1)))[..., None]
    scale = np.where(scale > 0, scale, 1.0)
    unit = np.nan_to_num(matrices / scale / scale.mT, posinf=0, neginf=0) + 1e-7 * np.eye(matrices.shape[-1])
    return np.linalg.solve(unit, np.nan_to_num(right / scale)) / scale


@np.errstate(all="ignore")
def minimise(objective: Objective, starts: Sequence[Array], tolerance: float, secant: bool = False) -> Fit:
    """Newton steps from the best start, shortened until they help, until `tolerance` is left to gain.

    With `secant`, the objective's curvature only starts things off, and BFGS learns the rest.
    """
    rows = np.arange(len(starts[0]))
    theta, (cost, gradient, curvature) = starts[0].copy(), objective(starts[0], rows)
    cost = np.where(np.isnan(cost), np.inf, cost)

    def try_out(proposal: Array, rows: Array) -> Array:
        found = objective(proposal, rows)
        better = (found[0] < cost[rows]) & np.isfinite(found[1]).all(axis=1)
        for kept, new in zip((theta, cost, gradient, curvature), (proposal, *found), strict=True):
            kept[rows[better]] = new[better]
        return better

    for start in starts[1:]:
        try_out(start, rows)
    sound = np.isfinite(cost) & np.isfinite(gradient).all(axis=1)
    rows, length = rows[sound], np.ones(len(theta))
    for _ in range(_ROUNDS):
        raise_if_cancelled()
        step = -length[rows, None] * solve_damped(curvature[rows], gradient[rows, :, None])[..., 0]
        going = -np.vecdot(step, gradient[rows]) > tolerance + 1e-12 * np.abs(cost[rows])
        rows, step = rows[going], step[going]
        if not rows.size:
            break
        before = cost[rows], gradient[rows], curvature[rows]
        better = try_out(theta[rows] + step, rows)
        # A cost that falls as fast as its slope promised has a long way still to go.
        steep = before[0] - cost[rows] > -0.8 * np.vecdot(step, before[1])
        length[rows] *= np.select([~better, steep], [0.25, 3.0], 1.0)
        if secant:
            change, old = gradient[rows] - before[1], before[2] / length[rows, None, None]
            learnt = better & (np.vecdot(change, step) > 0)
            curvature[rows[learnt]], length[rows[learnt]] = _bfgs(old, step, change)[learnt], 1.0
    converged = sound.copy()
    converged[rows] = False
    return Fit(np.where(sound[:, None], theta, np.nan), converged)


def _bfgs(curvature: Array, step: Array, change: Array) -> Array:
    def outer(vectors: Array) -> Array:
        return vectors[:, :, None] * vectors[:, None] / np.vecdot(vectors, step)[:, None, None]

    return curvature - outer((curvature @ step[..., None])[..., 0]) + outer(change)


def squares(residuals: Array, slopes: Array) -> tuple[Array, Array, Array]:
    """An objective's three values for half a sum of squares: (trials, k) and (trials, parameters, k)."""
    return np.vecdot(residuals, residuals) / 2, np.vecdot(slopes, residuals[:, None]), slopes @ slopes.mT
