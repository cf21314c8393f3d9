"""Estimators of θ in X = T(Z, θ). Each takes x as (trials, dimensions, n), and fits every trial at once."""

from collections.abc import Sequence

import numpy as np

from estlab.engine.core import Array
from estlab.engine.labs.classical.common.study import Fit
from estlab.engine.labs.classical.unpaired.descent import Descent, Objective, minimise, solve_damped, squares
from estlab.engine.labs.classical.unpaired.game import Game
from estlab.engine.labs.classical.unpaired.transformations import Transformation, centre_and_spread

_SLACK = 0.1  # in units of a log-likelihood
_VAGUE = 1e4  # times the variance at the true θ
ROUNDING = 1e-12  # of the samples' size


@np.errstate(all="ignore")
def _judged(model: Transformation, objective: Objective, found: Descent, paired: bool = False) -> Fit:
    """Use the true θ to find failures that a descent cannot see. It never changes an estimate.

    A fit with a higher cost than the true θ has missed the optimum. One at which the data hardly determine
    a parameter, although they do at the true θ, has run away towards an optimum at infinity.
    """
    if not model.simulated:
        return Fit(found.theta, found.converged)
    trials, unit = len(found.theta), np.eye(len(model.names))
    truth, slack = np.tile(model.truth, (trials, 1)), ROUNDING**2 if paired else _SLACK
    if not paired:
        truth = model.nearest_twin(truth, to=found.theta)
    true_cost, _, true_curvature = objective(truth, np.arange(trials))
    variance, true_variance = (
        np.diagonal(solve_damped(each, unit), axis1=1, axis2=2) / (np.diagonal(each, axis1=1, axis2=2) > 0)
        for each in (found.curvature, true_curvature)
    )
    growth = variance / true_variance
    vague = growth > _VAGUE * growth.min(axis=1, keepdims=True)  # outliers raise every variance alike
    ran_away = (vague & (np.abs(found.theta) > 10 * np.abs(truth))).any(axis=1)
    return Fit(found.theta, found.converged & ~(found.cost > true_cost + slack) & ~ran_away)


def maximum_likelihood(model: Transformation, x: Array) -> Fit:
    """It is told the density of Z. The scores' outer product stands in for the Hessian."""

    def objective(theta: Array, rows: Array) -> tuple[Array, Array, Array]:
        z = model.invert(x[rows], theta)
        scores = model.scores_at(z, theta)
        return -model.log_density_at(z, theta).sum(axis=1), -scores.sum(axis=2), scores @ scores.mT

    found = minimise(objective, model.likely_starts(x), 1e-6, model.descents, secant=True)
    return _judged(model, objective, found)


def _powers(values: Array, orders: Sequence[int]) -> list[Array]:
    found = [np.ones_like(values)]
    while len(found) <= max(orders):
        found.append(found[-1] * values)
    return [found[order] for order in orders]


def _moment_origin(x: Array, orders: Sequence[int]) -> Array:
    """The first k moments say the same about any origin. One among the data keeps them accurate."""
    return centre_and_spread(x)[0] * (list(orders) == list(range(1, len(orders) + 1)))


def moment_slopes(
    model: Transformation, z: Array, theta: Array, orders: Sequence[int], origin: Array
) -> tuple[Array, Array]:
    """Give the k moments of T(z, θ) along the views, and their slopes as (trials, parameters, k)."""
    y, slopes = model.views @ model(z, theta) - origin, model.views @ model.slopes(z, theta)
    lower = _powers(y, [order - 1 for order in orders])
    by_theta = [order * np.vecdot(slopes, power[:, None]) for order, power in zip(orders, lower, strict=True)]
    return np.hstack([np.vecdot(y, power) for power in lower]) / y.shape[-1], np.concatenate(
        by_theta, axis=-1
    ) / y.shape[-1]


def moment_matching(model: Transformation, x: Array, z: Array, orders: Sequence[int]) -> Fit:
    """With more moments than parameters, each counts by one over its standard error."""
    origin = _moment_origin(model.views @ x, orders)
    powers = np.concatenate(_powers(model.views @ x - origin, orders), axis=1)
    wanted, errors = powers.mean(axis=-1), powers.std(axis=-1) / x.shape[-1] ** 0.5 + 1e-300

    def objective(theta: Array, rows: Array) -> tuple[Array, Array, Array]:
        moments, slopes = moment_slopes(model, z[rows], theta, orders, origin[rows])
        return squares((moments - wanted[rows]) / errors[rows], slopes / errors[rows, None])

    return _judged(model, objective, minimise(objective, model.starts(x, z), 1e-5, model.descents))


@np.errstate(all="ignore")
def moments_suffice(model: Transformation, orders: Sequence[int]) -> bool:
    """Tell whether they pin down, nearby, all of θ that the law of X does."""
    z, truth = model.ideal_sample(), model.truth[None]
    y = model.views @ model(z, truth)
    origin = _moment_origin(y, orders)
    sizes = np.concatenate([np.abs(power).mean(axis=-1) for power in _powers(y - origin, orders)], axis=1)
    slopes = moment_slopes(model, z, truth, orders, origin)[1][0] / sizes
    reach = np.abs(model.views @ model.slopes(z, truth)).mean(axis=(0, 2, 3)) / np.abs(y - origin).mean()
    rank = np.linalg.matrix_rank(np.nan_to_num(slopes / reach[:, None]), tol=1e-7)
    return rank >= len(model.names) - len(model.unidentified())


@np.errstate(all="ignore")
def signs_hidden_from_moments(model: Transformation, orders: Sequence[int]) -> list[str]:
    """Name the parameters whose sign changes the law of X, and none of these moments."""
    z, origin = model.ideal_sample(), np.zeros(1)
    true = moment_slopes(model, z, model.truth[None], orders, origin)[0]
    hidden = []
    for name, flipped in zip(model.names, model.truth * (1 - 2 * np.eye(len(model.names))), strict=True):
        same = np.allclose(moment_slopes(model, z, flipped[None], orders, origin)[0], true, rtol=1e-9, atol=0)
        if same and not np.allclose(model.nearest_twin(flipped[None]), model.truth, rtol=1e-9, atol=0):
            hidden.append(name)
    return hidden


def paired_fit(model: Transformation, x: Array, z: Array) -> Fit:
    """Fit least squares, when it is known which z gave which x."""
    spread = np.linalg.norm(x, axis=(1, 2))[:, None]

    def objective(theta: Array, rows: Array) -> tuple[Array, Array, Array]:
        misses = (model(z[rows], theta) - x[rows]).reshape(len(rows), -1) / spread[rows]
        return squares(misses, model.slopes(z[rows], theta).reshape(*theta.shape, -1) / spread[rows, None])

    return _judged(model, objective, minimise(objective, model.paired_starts(x, z), 1e-31), paired=True)


def adversarial_matching(model: Transformation, x: Array, z: Array) -> Fit:
    """Solve min_θ max_D of the cross-entropy game."""
    game = Game(model, x, z)
    return _judged(model, game, minimise(game, model.robust_starts(x, z), 5e-3, model.descents))
