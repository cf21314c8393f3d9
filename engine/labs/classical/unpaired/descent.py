"""Minimises many small problems at once, one for each trial, by damped Newton steps.

With g the gradient of the cost and H a positive stand-in for its Hessian, a step is

    θ ← θ − length·H⁻¹·g

It is kept only if the cost falls. The length adapts, as in a line search. For a sum of squares with the
Jacobian J, H is JᵀJ, and this is the Gauss-Newton method.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled

_ROUNDS = 120  # A descent that still gains after so many steps has failed.
_MOST_GROWTH = 3  # After a step that gained, the length grows by at most this factor.
_SHRINKAGE = 0.25  # After a step that did not, the length is multiplied by this.
_LIGHT_RIDGE = 1e-13  # It only keeps a matrix from being singular.
_FIRM_RIDGE = 1e-7  # It also ignores the directions in which the cost is nearly flat.
_COST_ROUNDING = 1e-12  # A promised gain below this share of the cost may be rounding.
# A descent has converged if its squared distance to the optimum is below this, in standard errors.
# That is far from 0, because a cost with a kink has a slope even at its optimum.
_NEAR_ENOUGH = 4.0
_SLOPE_ROUNDING = 1e-9  # This share of the cost is added to that distance, for costs that are huge.


class Evaluation(NamedTuple):
    cost: Array  # (problems,)
    gradient: Array  # (problems, parameters)
    curvature: Array  # (problems, parameters, parameters): a positive stand-in for the Hessian


# It takes θ as (problems, parameters), and the number of the trial that each θ belongs to.
Objective = Callable[[Array, Array], Evaluation]


class Descent(NamedTuple):
    """Where descents ended. The leading axes are (descents, trials), or (trials,) after `best`."""

    theta: Array  # (..., parameters); NaN where the start had no finite cost
    converged: Array
    cost: Array  # It is infinite where θ is NaN.
    curvature: Array  # (..., parameters, parameters)

    def best(self, cost: Array) -> "Descent":
        """Keep each trial's descent with the least of this cost, which is (descents, trials)."""
        chosen = cost.argmin(axis=0), np.arange(cost.shape[1])
        return Descent(self.theta[chosen], self.converged[chosen], self.cost[chosen], self.curvature[chosen])


def half_sum_of_squares(residuals: Array, slopes: Array) -> Evaluation:
    """Give the cost ½‖r‖², its gradient Jᵀr, and Gauss and Newton's curvature JᵀJ.

    The residuals r are (problems, points). Their slopes Jᵀ are (problems, parameters, points).
    """
    cost = np.vecdot(residuals, residuals) / 2
    return Evaluation(cost, np.vecdot(slopes, residuals[:, None]), slopes @ slopes.mT)


def solve_damped(matrices: Array, right: Array, ridge: float = _LIGHT_RIDGE) -> Array:
    """Give A⁻¹·B for stacks of positive matrices A. It stays finite where a direction has no curvature.

    A is first scaled to a diagonal of ones, so that one ridge suits parameters in any units.
    """
    scale = np.sqrt(np.abs(np.diagonal(matrices, axis1=-2, axis2=-1)))[..., None]
    scale = np.where(scale > 0, scale, 1.0)
    scaled = matrices / scale / scale.mT
    scaled[~np.isfinite(scaled)] = 0
    damped = scaled + ridge * np.eye(matrices.shape[-1])
    return np.linalg.solve(damped, np.nan_to_num(right / scale)) / scale


def minimise(
    objective: Objective, starts: Sequence[Array], tolerance: float, descents: int = 1, bfgs: bool = False
) -> Descent:
    """Give each trial's lowest end, of those that `descend` finds."""
    ends = descend(objective, starts, tolerance, descents, _ROUNDS, bfgs)
    return ends.best(ends.cost)


@np.errstate(all="ignore")
def descend(
    objective: Objective,
    starts: Sequence[Array],
    tolerance: float,
    descents: int,
    rounds: int,
    bfgs: bool = False,
) -> Descent:
    """Give the ends of the descents from each trial's cheapest starts, as (descents, trials, ...).

    starts: each is a first θ for every trial, as (trials, parameters).
    tolerance: a descent stops when its next step promises to gain less than this.
    rounds: the most steps that a descent takes.
    bfgs: whether to learn the Hessian from the steps. The objective's curvature then only starts things off.
    """
    search = _Search(objective, starts, descents, bfgs)
    for _ in range(rounds):
        search.take_a_step(tolerance)
        if not search.moving.size:
            break
    return search.ends()


class _EvaluatedPoints(NamedTuple):
    """Values of θ with their evaluations. Each field has one row for each point."""

    theta: Array
    cost: Array  # It is infinite where the evaluation is not finite.
    gradient: Array
    curvature: Array

    def rows(self, chosen: Array) -> "_EvaluatedPoints":
        """Give a copy of the chosen points."""
        return _EvaluatedPoints(*(field[chosen] for field in self))

    def overwrite(self, chosen: Array, others: "_EvaluatedPoints") -> None:
        """Put other points in place of the chosen ones."""
        for field, new in zip(self, others, strict=True):
            field[chosen] = new


class _Search:
    """Descents in progress. Row r of each array belongs to the trial r modulo the number of trials."""

    def __init__(self, objective: Objective, starts: Sequence[Array], descents: int, bfgs: bool) -> None:
        self._objective = objective
        self._bfgs = bfgs
        self._trials = len(starts[0])
        self._here = self._cheapest(starts, descents)
        self._length = np.ones(len(self._here.cost))
        self._hessian = self._here.curvature.copy()  # The next step takes this for H.
        self.moving = np.flatnonzero(self._here.cost < np.inf)  # These rows have not stopped.

    def _evaluate(self, theta: Array, rows: Array) -> _EvaluatedPoints:
        """Give the cost, its gradient and its curvature at each θ. If any is not finite, the cost is ∞."""
        raise_if_cancelled()
        cost, gradient, curvature = self._objective(theta, rows % self._trials)
        finite = np.isfinite(cost + gradient.sum(axis=1) + curvature.sum(axis=(1, 2)))
        return _EvaluatedPoints(theta, np.where(finite, cost, np.inf), gradient, curvature)

    def _cheapest(self, starts: Sequence[Array], count: int) -> _EvaluatedPoints:
        """Give each trial's cheapest start, then each trial's second cheapest, and so on."""
        trials = np.arange(self._trials)
        evaluated = [self._evaluate(start, trials) for start in starts]
        every = _EvaluatedPoints(*(np.concatenate(fields) for fields in zip(*evaluated, strict=True)))
        ranking = np.argsort(every.cost.reshape(len(starts), -1), axis=0, kind="stable")
        return every.rows((ranking[:count] * self._trials + trials).ravel())

    def take_a_step(self, tolerance: float) -> None:
        """Stop the descents that have too little left to gain, and try one step of each of the others."""
        here = self._here
        rows = self.moving
        step = -self._length[rows, None] * _newton_direction(self._hessian[rows], here.gradient[rows])
        # The step would gain this much if the cost were a plane.
        promise = -np.vecdot(step, here.gradient[rows])
        worthwhile = promise > tolerance + _COST_ROUNDING * np.abs(here.cost[rows])
        self.moving = rows[worthwhile]
        if self.moving.size:
            self._try(self.moving, step[worthwhile], promise[worthwhile])

    def _try(self, rows: Array, step: Array, promise: Array) -> None:
        """Keep the steps that lower the cost, and adapt the length and the Hessian for the next ones."""
        here = self._here
        tried = self._evaluate(here.theta[rows] + step, rows)
        if not self._bfgs:
            self._return_to_the_valley(tried, rows)
        gain = here.cost[rows] - tried.cost
        better = gain > 0
        change_of_gradient = tried.gradient - here.gradient[rows]
        hessian_of_step = self._hessian[rows] / self._length[rows, None, None]

        here.overwrite(rows[better], tried.rows(better))
        self._hessian[rows[better]] = tried.curvature[better]
        # A parabola with the promised slope and the actual gain has its bottom this many steps away.
        to_the_bottom = 0.5 / np.maximum(1 - gain / promise, 0.5 / _MOST_GROWTH)
        self._length[rows] *= np.where(better, to_the_bottom, _SHRINKAGE)

        if self._bfgs:
            # The update keeps the Hessian positive only where the cost bent upwards along the step.
            usable = better & (np.vecdot(change_of_gradient, step) > 0)
            self._hessian[rows[usable]] = _bfgs_update(hessian_of_step, step, change_of_gradient)[usable]
            self._length[rows[usable]] = 1.0

    def _return_to_the_valley(self, tried: _EvaluatedPoints, rows: Array) -> None:
        """Give a second Newton step to the tried points whose cost rose, in place.

        A straight step leaves a crooked valley, and the second one returns to its floor.
        """
        rose = (self._here.cost[rows] <= tried.cost) & (tried.cost < np.inf)
        if rose.any():
            back = _newton_direction(tried.curvature[rose], tried.gradient[rose], _FIRM_RIDGE)
            tried.overwrite(rose, self._evaluate(tried.theta[rose] - back, rows[rose]))

    def ends(self) -> Descent:
        """Give where each descent stands, and whether that is an optimum.

        Steps also become short against a wall or in a crooked valley, where the slope is still steep.
        So Newton's decrement gᵀ·H⁻¹·g decides, which is the squared distance to the optimum.
        """
        theta, cost, gradient, curvature = self._here
        decrement = np.vecdot(_newton_direction(curvature, gradient, _FIRM_RIDGE), gradient)
        converged = (cost < np.inf) & (decrement < _NEAR_ENOUGH + _SLOPE_ROUNDING * np.abs(cost))
        converged[self.moving] = False
        theta[cost == np.inf] = np.nan

        def by_trial(field: Array) -> Array:
            return field.reshape(-1, self._trials, *field.shape[1:])

        return Descent(by_trial(theta), by_trial(converged), by_trial(cost), by_trial(curvature))


def _newton_direction(hessian: Array, gradient: Array, ridge: float = _LIGHT_RIDGE) -> Array:
    """Give H⁻¹·g, as (problems, parameters)."""
    return solve_damped(hessian, gradient[..., None], ridge)[..., 0]


def _bfgs_update(hessian: Array, step: Array, change_of_gradient: Array) -> Array:
    """Give H − (H·s)(H·s)ᵀ/(sᵀ·H·s) + y·yᵀ/(yᵀ·s), for the step s and the change y that it made."""

    def term(vectors: Array) -> Array:
        return vectors[:, :, None] * vectors[:, None] / np.vecdot(vectors, step)[:, None, None]

    expected_change = (hessian @ step[..., None])[..., 0]
    return hessian - term(expected_change) + term(change_of_gradient)
