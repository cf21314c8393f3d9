"""First guesses for a typed T: curves through a few points, found without knowing the scale of θ.

Parameters in which T is linear, such as a and b in a + b·exp(c·z), are solved for exactly.
The others are tried on a wide grid, and the best few of those curves are then improved.
"""

from itertools import product

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.labs.classical.unpaired.descent import Descent, descend, minimise, solve_damped, squares
from estlab.engine.labs.classical.unpaired.transformations import (
    Transformation,
    centre_and_spread,
    sorted_quantiles,
)

BULK = np.linspace(0.1, 0.9, 9)  # quantiles that resist outliers
WHOLE = np.r_[0.005, 0.03, BULK, 0.97, 0.995]
_COARSE = (np.arange(101) + 0.5) / 101
_PAIRS = 25
_DESCENTS, _ROUNDS = 4, 20
_POINTS_AT_ONCE = 100_000
# The sizes that are tried with either sign, by how many parameters need the grid.
_SIZES = ((), np.geomspace(1e-3, 1e3, 19), (0.003, 0.1, 0.4, 1, 2.5, 10, 300), (0.1, 1, 4, 100))


class CurveSearch:
    @np.errstate(all="ignore")
    def __init__(self, model: Transformation) -> None:
        self._model, self._linear = model, _linear_parameters(model)
        self.is_linear = bool(self._linear.all())
        sizes = np.array(_SIZES[(~self._linear).sum()])
        values = [(1.0,) if linear else np.r_[sizes, -sizes] for linear in self._linear]
        grid = np.array(list(product(*values)))
        self._grid = grid[np.isfinite(model(model.ideal_sample()[..., 20::40], grid)).all(axis=(1, 2))]
        if not len(self._grid):
            self._grid = grid

    def through(self, x: Array, z: Array) -> list[Array]:
        """Fit curves through some pairs. Those in the middle are close enough to follow a T that waves."""
        order, found = z.argsort(axis=-1), []
        for reach in (0.46,) if self._model.has_density else (0.46, 0.1):
            chosen = order[..., (np.linspace(0.5 - reach, 0.5 + reach, _PAIRS) * z.shape[-1]).astype(int)]
            at, wanted = (np.take_along_axis(v, chosen, axis=-1)[:, 0] for v in (z, x))
            centre, spread = centre_and_spread(wanted)
            found += list(
                self._fit(self._grid, at[None], wanted, 1 / np.hypot(wanted - centre, spread), 1e-20).theta
            )
        return found

    def same_law(self, theta: Array, start: Array) -> Array:
        """Find a value near `start` that gives X the same law as θ does, or NaN."""
        model, z = self._model, self._model.source.quantile(_COARSE[2::4])
        wanted = np.sort(model(z[None, None], theta))[:, 0]
        centre, spread = centre_and_spread(wanted)
        weights = 1 / np.hypot(wanted - centre, spread)

        def objective(theta: Array, rows: Array) -> tuple[Array, Array, Array]:
            return self._squares(theta, z[model(z[None, None], theta).argsort()], wanted[rows], weights[rows])

        ends = descend(objective, [start], 1e-24, 1, rounds=_ROUNDS)
        return np.where(ends.cost[0, :, None] < 1e-20, ends.theta[0], np.nan)

    @np.errstate(all="ignore")
    def covering(self, x: Array) -> list[Array]:
        """A likelihood needs a T that is one-to-one and reaches every x, which a match may not be or do."""
        model, spread = self._model, centre_and_spread(x)[1][:, 0]
        matches = [self.matching(x, model.ideal_sample(), shares) for shares in (BULK, WHOLE)]
        extremes = np.column_stack([x.min(axis=(1, 2)), x.max(axis=(1, 2))])
        ends = model.source.quantile(np.array([[[0.01 / x.shape[-1]]]])) * [1, -1]

        bulk = model.source.quantile(BULK)[None, None]

        def stretched(theta: Array) -> Array:
            z = ends * np.sign(np.diff(model(np.array([[[-0.5, 0.5]]]), theta)))

            def objective(theta: Array, rows: Array) -> tuple[Array, Array, Array]:
                short = (model(z[rows], theta)[:, 0] - extremes[rows]) / spread[rows]
                uncovered = short * [1, -1] > 0
                slopes = model.slopes(z[rows], theta)[:, :, 0] / spread[rows, None]
                cost, gradient, bend = squares(
                    np.where(uncovered, short, 0), np.where(uncovered[:, None], slopes, 0)
                )
                # Of all the steps that reach the extremes, this picks the one that moves the bulk least.
                moves = model.slopes(bulk, theta)[:, :, 0] / spread[rows, None]
                return cost, gradient, bend + 1e-6 * moves @ moves.mT

            return minimise(objective, [theta], 1e-24).theta

        # Terms of opposite sign can fold T, as in z − z³.
        return [*matches, np.abs(matches[0]), *map(stretched, matches)]

    @np.errstate(all="ignore")
    def matching(self, x: Array, z: Array, shares: Array) -> Array:
        """Find the θ that best matches these quantiles of the two sets."""
        model, wanted = self._model, sorted_quantiles(x, shares)[:, 0]
        # A quantile is as uncertain as its neighbours are far.
        gaps = np.abs(np.gradient(wanted, shares, axis=1)) + 1e-3 * centre_and_spread(x)[1][:, 0]
        weights = 1 / (gaps * np.sqrt(shares * (1 - shares)))
        if model.has_density:
            rising = np.broadcast_to(sorted_quantiles(z, shares)[:, 0], wanted.shape)
            both = [self._fit(self._grid, v[None], wanted, weights, 1e-5) for v in (rising, rising[:, ::-1])]
            ends = Descent(*map(np.concatenate, zip(*both, strict=True)))
        else:
            ends = self._match_folded(sorted_quantiles(z, _COARSE), shares, wanted, weights)
        # Of twins, the most positive is taken, unless lopsided samples of Z clearly favour another.
        positivity = np.array([np.array(model.twins(theta)).sum(axis=-1) for theta in ends.theta])
        return ends.best(ends.cost * np.where(positivity[:, 0] < positivity.max(axis=1), 4, 1)).theta

    def _match_folded(self, z: Array, shares: Array, wanted: Array, weights: Array) -> Descent:
        """If T folds, then which z gives a quantile of X depends on θ."""
        model, places = self._model, (shares * len(_COARSE)).astype(int)
        mixes = np.array(list(product(*((1, 0.2, -1) if linear else (1,) for linear in self._linear))))
        grid = (self._grid[:, None] * mixes).reshape(-1, len(self._linear))
        ranks = model(model.source.quantile(_COARSE)[None, None], grid)[:, 0].argsort()[:, places]
        firsts = self._cheapest(grid, z[:, 0, ranks].swapaxes(0, 1), wanted, weights)

        def objective(theta: Array, rows: Array) -> tuple[Array, Array, Array]:
            chosen = np.take_along_axis(z[rows], model(z[rows], theta).argsort()[..., places], axis=-1)
            return self._squares(theta, chosen, wanted[rows], weights[rows])

        return descend(objective, firsts, 1e-4, len(firsts), rounds=_ROUNDS)

    @np.errstate(all="ignore")
    def _fit(self, grid: Array, z: Array, x: Array, weights: Array, tolerance: float) -> Descent:
        """Here z is (1, trials, points), and x and the weights are (trials, points)."""
        firsts, z = self._cheapest(grid, z, x, weights), z[0, :, None]

        def objective(theta: Array, rows: Array) -> tuple[Array, Array, Array]:
            points = z[rows], x[rows], weights[rows]
            return self._squares(self._solved(theta, *points), *points)

        ends = descend(objective, firsts, tolerance, _DESCENTS, rounds=_ROUNDS)
        return ends._replace(theta=np.array([self._solved(theta, z, x, weights) for theta in ends.theta]))

    def _cheapest(self, grid: Array, z: Array, x: Array, weights: Array) -> list[Array]:
        """Pick each trial's best few curves. Here z is (the grid's rows or 1, trials, points)."""
        z, thetas, costs = np.broadcast_to(z, (len(grid), *x.shape)), [], []
        at_once = max(_POINTS_AT_ONCE // x.size, 1)
        for first in range(0, len(grid), at_once):
            raise_if_cancelled()
            part = grid[first : first + at_once]
            at = z[first : first + at_once].reshape(-1, 1, x.shape[1])
            wanted, weight = np.tile(x, (len(part), 1)), np.tile(weights, (len(part), 1))
            thetas.append(self._solved(part.repeat(len(x), axis=0), at, wanted, weight))
            costs.append((((self._model(at, thetas[-1])[:, 0] - wanted) * weight) ** 2).sum(axis=1))
        best = np.concatenate(costs).reshape(len(grid), -1).argsort(axis=0, kind="stable")[:_DESCENTS]
        return list(np.concatenate(thetas).reshape(len(grid), len(x), -1)[best, np.arange(len(x))])

    def _solved(self, theta: Array, z: Array, x: Array, weights: Array) -> Array:
        """Give θ the best values of its linear parameters."""
        if not self._linear.any():
            return theta
        theta = np.where(self._linear, 0.0, theta)
        terms = self._model.slopes(z, theta)[:, self._linear, 0] * weights[:, None]
        rest = (x - self._model(z, theta)[:, 0]) * weights
        theta[:, self._linear] = solve_damped(terms @ terms.mT, terms @ rest[..., None])[..., 0]
        return theta

    def _squares(self, theta: Array, z: Array, x: Array, weights: Array) -> tuple[Array, Array, Array]:
        misses, slopes = self._model(z, theta)[:, 0] - x, self._model.slopes(z, theta)[:, :, 0]
        return squares(misses * weights, slopes * weights[:, None])


def _linear_parameters(model: Transformation) -> Array:
    """Find the largest set of parameters whose slopes stay the same when they all change, as a mask."""
    z, count = model.ideal_sample()[..., 20::40], len(model.names)
    theta, other = np.array([[0.7, 1.1, 0.9]])[:, :count], np.array([[-1.3, -0.4, -2.3]])[:, :count]
    for mask in map(np.array, sorted(product((True, False), repeat=count), key=sum, reverse=True)):
        slopes = [model.slopes(z, np.where(mask, values, theta))[:, mask] for values in (theta, other, 0)]
        if np.allclose(slopes[1:], slopes[0], rtol=1e-9, atol=0):
            break
    return mask
