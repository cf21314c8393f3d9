"""Estimators of θ in X = T(Z, θ). Each takes x as (trials, dimensions, n), and fits every trial at once."""

from collections.abc import Sequence

import numpy as np

from engine.cancel import raise_if_cancelled
from engine.maths import Array
from engine.maths.descent import Fit, minimise, solve_damped, squares
from engine.maths.transformations import Transformation, centre_and_spread

_UNITS = np.linspace(-3.5, 3.5, 8, dtype=np.float32)[:, None]
_RIDGE = 1e-4
_LONGEST_MOVE = 0.3  # of the samples, in the units of `squash`
_ROUNDS = 40


def maximum_likelihood(model: Transformation, x: Array) -> Fit:
    """It is told the density of Z. The scores' outer product stands in for the Hessian."""

    def objective(theta: Array, rows: Array) -> tuple[Array, Array, Array]:
        z = model.invert(x[rows], theta)
        scores = model.scores_at(z, theta)
        return -model.log_density_at(z, theta).sum(axis=1), -scores.sum(axis=2), scores @ scores.mT

    return minimise(objective, model.likely_starts(x), 1e-6, secant=True)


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
    """The moments of T(z, θ) along each view, (trials, k), and their slopes, (trials, parameters, k)."""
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

    return minimise(objective, model.starts(x, z), 1e-5)


@np.errstate(all="ignore")
def moments_suffice(model: Transformation, orders: Sequence[int]) -> bool:
    """Whether they pin down, nearby, all of θ that the law of X does."""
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
    """The parameters whose sign changes the law of X, and none of these moments."""
    z, origin, twins = model.ideal_sample(), np.zeros(1), np.vstack(model.twins(model.truth[None]))
    true = moment_slopes(model, z, model.truth[None], orders, origin)[0]
    hidden = []
    for name, flipped in zip(model.names, model.truth * (1 - 2 * np.eye(len(model.names))), strict=True):
        same = np.allclose(moment_slopes(model, z, flipped[None], orders, origin)[0], true, rtol=1e-9, atol=0)
        hidden += [name] * (same and not np.isclose(twins, flipped).all(axis=1).any())
    return hidden


def paired_fit(model: Transformation, x: Array, z: Array) -> Fit:
    """Least squares, when it is known which z gave which x."""
    spread = centre_and_spread(x)[1].max(axis=1)

    def objective(theta: Array, rows: Array) -> tuple[Array, Array, Array]:
        misses = (model(z[rows], theta) - x[rows]).reshape(len(rows), -1) / spread[rows]
        return squares(misses, model.slopes(z[rows], theta).reshape(*theta.shape, -1) / spread[rows, None])

    starts = model.starts(x, z)
    return minimise(objective, [*starts, *model.twins(starts[0])], 1e-22)


def squash(samples: Array, centre: Array, spread: Array) -> tuple[Array, Array]:
    """What a discriminator sees, which is of unit size whatever the tails, and its derivative."""
    standard = ((samples - centre) / spread).clip(-1e15, 1e15).astype(np.float32)
    return np.arcsinh(standard), (1 / spread).astype(np.float32) / np.sqrt(1 + standard * standard)


def _features(squashed: Array) -> Array:
    trials, views, count = squashed.shape
    features = np.ones((trials, views * len(_UNITS) + 1, count), np.float32)
    features[:, 1:] = (squashed[:, :, None] - _UNITS).reshape(trials, -1, count)
    np.tanh(features[:, 1:], out=features[:, 1:])
    return features


def _sigmoid(weights: Array, features: Array) -> Array:
    return 0.5 + 0.5 * np.tanh((weights.mT / 2).astype(np.float32) @ features)


@np.errstate(all="ignore")
def adversarial_matching(model: Transformation, x: Array, z: Array) -> Fit:
    """Solves min_θ max_w of the cross-entropy game, for a logistic D with weights w on fixed tanh units.

    Each round is a Newton step for D, and then a Gauss-Newton step for θ that foresees D's reply.
    """
    theta, (centre, spread) = model.starts(x, z)[0], centre_and_spread(model.views @ x)
    real, n, m = _features(squash(model.views @ x, centre, spread)[0]), x.shape[-1], z.shape[-1]
    rows, weights = np.arange(len(x)), np.zeros((*real.shape[:2], 1))
    for _ in range(_ROUNDS):
        raise_if_cancelled()
        squashed, stretch = squash(model.views @ model(z, theta[rows]), centre, spread)
        fake = _features(squashed)
        on_real, on_fake = _sigmoid(weights, real), _sigmoid(weights, fake)
        gradient = real @ (1 - on_real).mT / n - fake @ on_fake.mT / m - _RIDGE * weights
        curvature = (real * (on_real * (1 - on_real))) @ real.mT / n + (
            fake * (on_fake * (1 - on_fake))
        ) @ fake.mT / m
        curvature = curvature + _RIDGE * np.eye(len(weights[0]))
        change = solve_damped(curvature, gradient)
        gain = (change * gradient).sum(axis=(1, 2))
        weights += change / (1 + np.sqrt(gain))[:, None, None]

        # How D's gradient answers to θ.
        moves = ((model.views @ model.slopes(z, theta[rows])).astype(np.float32) * stretch[:, None]).swapaxes(
            1, 2
        )
        bends = (1 - fake[:, 1:] ** 2).reshape(len(rows), len(model.views), len(_UNITS), m)
        coupling = bends @ (moves * _sigmoid(weights, fake)[:, None]).mT
        coupling = np.pad(coupling.reshape(len(rows), -1, theta.shape[1]) / -m, ((0, 0), (1, 0), (0, 0)))
        reply = solve_damped(curvature, coupling)
        step = -solve_damped(coupling.mT @ reply, coupling.mT @ weights)
        move = np.sqrt(((step.mT.astype(np.float32)[:, None] @ moves) ** 2).mean(axis=(1, 2, 3)))
        step *= np.minimum(1, _LONGEST_MOVE / move)[:, None, None]
        theta[rows] += step[..., 0]
        weights += reply @ step

        going = (move > 0.05 / min(n, m) ** 0.5) | (gain > 0.2 / min(n, m))
        if not going.all():
            rows, weights, real, z, centre, spread = (
                part[going] for part in (rows, weights, real, z, centre, spread)
            )
        if not rows.size:
            break
    return Fit(theta, np.isfinite(theta).all(axis=1) & ~np.isin(np.arange(len(theta)), rows))
