"""First guesses for a typed T: curves x = T(z, θ) through a few points, found without knowing θ's scale.

A fit is weighted least squares, by variable projection (Golub and Pereyra):

1. The parameters in which T is linear, such as a and b in a + b·exp(c·z), are solved for exactly.
2. The others are tried on a wide grid.
3. The best few of those curves are improved by Gauss-Newton steps.

With pairs, the points are some of the pairs. Without, they are quantiles: a T that rises turns each quantile
of Z into the same quantile of X.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.labs.classical.unpaired.descent import (
    Descent,
    Evaluation,
    descend,
    half_sum_of_squares,
    minimise,
    solve_damped,
)
from estlab.engine.labs.classical.unpaired.quantiles import bulk_of, quantiles
from estlab.engine.labs.classical.unpaired.transformation import Transformation

# The quantiles that are matched.
BULK_SHARES = np.linspace(0.1, 0.9, 9)  # These resist outliers.
WHOLE_SHARES = np.concatenate([[0.005, 0.03], BULK_SHARES, [0.97, 0.995]])  # These see the tails too.
_COARSE_SHARES = (np.arange(101) + 0.5) / 101  # Their quantiles stand in for a whole set of Z.
_FEW_SHARES = _COARSE_SHARES[2::4]
_PROBES = slice(20, None, 40)  # This picks ten of the ideal samples, spread over all of them.

# The grid tries these sizes with either sign. The more parameters need it, the fewer sizes each gets.
_GRID_SIZES = {
    0: (),
    1: tuple(np.geomspace(1e-3, 1e3, 19)),
    2: (0.003, 0.1, 0.4, 1, 2.5, 10, 300),
    3: (0.1, 1, 4, 100),
}
_LINEAR_MIXES = (1, 0.2, -1)  # These values of a linear parameter give a folded T different shapes.
_DESCENTS = 4  # This many of the grid's best curves are improved.
_ROUNDS = 20  # A guess need not be exact, since the estimator's own descent follows.
_POINTS_AT_ONCE = 100_000  # It limits the memory that the grid takes, and the wait for Stop.

_PAIRS_PER_CURVE = 25
# The pairs lie within this share of the median z: nearly all of them, or only those in the middle.
_WIDE_REACH = 0.46
_NARROW_REACH = 0.1

# A descent stops when it has less than this left to gain.
_QUANTILE_TOLERANCE = 1e-5
_FOLDED_TOLERANCE = 1e-4
_PAIRS_TOLERANCE = 1e-20
_EXACT_TOLERANCE = 1e-24
_EXACT_COST = 1e-20  # A curve with a lower cost passes through its points, but for rounding.

_LEAST_GAP_IN_SPREADS = 1e-3  # It keeps the weight of a quantile finite where samples are tied.
_TWIN_HANDICAP = 4  # A twin that is not the most positive one must have a cost this many times lower.
_BEYOND_THE_SAMPLES = 0.01  # T is stretched to give the extremes of x where Z has this chance over n left.
_KEEP_THE_BULK = 1e-6  # So small a weight only chooses among steps that are equally good.

# Two unrelated values of θ with no special number in them, for telling which parameters are linear.
_SOME_THETA = np.array([[0.7, 1.1, 0.9]])
_OTHER_THETA = np.array([[-1.3, -0.4, -2.3]])


class _CurvePoints(NamedTuple):
    """The points that each trial's curve should pass through."""

    z: Array  # (trials, 1, points)
    x: Array  # (trials, points)
    weights: Array  # (trials, points): each miss is multiplied by its weight

    def of(self, trials: Array) -> "_CurvePoints":
        """Give the points of these trials."""
        return _CurvePoints(self.z[trials], self.x[trials], self.weights[trials])


class CurveSearch:
    """Each public method gives θ as (trials, parameters), or a list of such guesses."""

    @np.errstate(all="ignore")
    def __init__(self, model: Transformation) -> None:
        self._model = model
        self._linear = _linear_parameters(model)  # (parameters,): true for each linear one
        self.is_linear = bool(self._linear.all())
        self._grid = self._make_grid()  # (curves, parameters)

    def _make_grid(self) -> Array:
        """Give every mix of sizes and signs at which T has values. The linear parameters are all 1."""
        sizes = _GRID_SIZES[int((~self._linear).sum())]
        signed_sizes = (*sizes, *(-size for size in sizes))
        choices = [(1.0,) if linear else signed_sizes for linear in self._linear]
        grid = np.array(list(product(*choices)))
        has_values = np.isfinite(self._model(self._model.ideal_sample()[..., _PROBES], grid)).all(axis=(1, 2))
        return grid[has_values] if has_values.any() else grid

    def through_pairs(self, x: Array, z: Array) -> list[Array]:
        """Give curves through some of the pairs (z, x).

        A T that is not one-to-one may wave. So it is also fitted to pairs in the middle, which lie close
        enough together to follow a wave.
        """
        order = z.argsort(axis=-1)
        reaches = [_WIDE_REACH] if self._model.has_density else [_WIDE_REACH, _NARROW_REACH]
        guesses = []
        for reach in reaches:
            ranks = (np.linspace(0.5 - reach, 0.5 + reach, _PAIRS_PER_CURVE) * z.shape[-1]).astype(int)
            chosen_z = np.take_along_axis(z, order[..., ranks], axis=-1)
            chosen_x = np.take_along_axis(x, order[..., ranks], axis=-1)[:, 0]
            points = _CurvePoints(chosen_z, chosen_x, _relative_weights(chosen_x))
            guesses += list(self._fit(points, _PAIRS_TOLERANCE).theta)
        return guesses

    @np.errstate(all="ignore")
    def matching_quantiles(self, x: Array, z: Array, shares: Array) -> Array:
        """Give the θ at which these quantiles of T(z, θ) best match those of x."""
        wanted = quantiles(x, shares)[:, 0]
        # A quantile's standard error is proportional to √(p·(1 − p)) times the quantile function's slope.
        slopes = np.abs(np.gradient(wanted, shares, axis=1)) + _LEAST_GAP_IN_SPREADS * bulk_of(x).spread[:, 0]
        weights = 1 / (slopes * np.sqrt(shares * (1 - shares)))
        if self._model.has_density:
            ends = self._match_one_to_one(z, shares, wanted, weights)
        else:
            ends = self._match_folded(z, shares, wanted, weights)
        # Of twins, the most positive is taken, unless lopsided samples of Z clearly favour another.
        handicaps = [np.where(self._has_more_positive_twin(theta), _TWIN_HANDICAP, 1) for theta in ends.theta]
        return ends.best(ends.cost * handicaps).theta

    def _has_more_positive_twin(self, theta: Array) -> Array:
        """Tell for each trial whether the entries of some twin have a larger sum."""
        return theta.sum(axis=-1) < np.sum(self._model.twins(theta), axis=-1).max(axis=0)

    def _match_one_to_one(self, z: Array, shares: Array, wanted: Array, weights: Array) -> Descent:
        """Fit both a T that rises and one that falls, which takes the quantiles of Z in reverse."""
        z_quantiles = np.broadcast_to(quantiles(z, shares), (len(wanted), 1, len(shares)))
        rising = self._fit(_CurvePoints(z_quantiles, wanted, weights), _QUANTILE_TOLERANCE)
        falling = self._fit(_CurvePoints(z_quantiles[..., ::-1], wanted, weights), _QUANTILE_TOLERANCE)
        return Descent(*(np.concatenate(fields) for fields in zip(rising, falling, strict=True)))

    def _match_folded(self, z: Array, shares: Array, wanted: Array, weights: Array) -> Descent:
        """Fit a T that is not one-to-one. Which z gives a quantile of X then depends on θ."""
        model = self._model
        coarse_z = quantiles(z, _COARSE_SHARES)
        ranks = (shares * len(_COARSE_SHARES)).astype(int)

        def places_of_quantiles(values_of_z: Array, theta: Array) -> Array:
            """Give the indices of the z whose T(z, θ) have the wanted ranks."""
            return model(values_of_z, theta).argsort()[..., ranks]

        # The linear parameters change that order too, so the grid tries a few values of each.
        mixes = np.array(list(product(*(_LINEAR_MIXES if linear else (1,) for linear in self._linear))))
        grid = (self._grid[:, None] * mixes).reshape(-1, len(self._linear))
        ideal_z = model.source.quantile(_COARSE_SHARES)[None, None]
        places = places_of_quantiles(ideal_z, grid)[:, 0]
        starts = self._best_curves(grid, coarse_z[:, 0, places].swapaxes(0, 1), wanted, weights)

        def objective(theta: Array, trials: Array) -> Evaluation:
            places = places_of_quantiles(coarse_z[trials], theta)
            chosen_z = np.take_along_axis(coarse_z[trials], places, axis=-1)
            return self._misfit(theta, _CurvePoints(chosen_z, wanted[trials], weights[trials]))

        return descend(objective, starts, _FOLDED_TOLERANCE, len(starts), _ROUNDS)

    @np.errstate(all="ignore")
    def covering(self, x: Array) -> list[Array]:
        """Give guesses for a likelihood, which needs a T that is one-to-one and reaches every x."""
        ideal_z = self._model.ideal_sample()
        of_bulk = self.matching_quantiles(x, ideal_z, BULK_SHARES)
        of_whole = self.matching_quantiles(x, ideal_z, WHOLE_SHARES)
        unfolded = np.abs(of_bulk)  # Terms of opposite sign can fold T, as in z − z³.
        return [of_bulk, of_whole, unfolded, self._stretched(of_bulk, x), self._stretched(of_whole, x)]

    def _stretched(self, start: Array, x: Array) -> Array:
        """Give a θ near `start` at which T reaches both the least and the greatest x."""
        model = self._model
        spread = bulk_of(x).spread[:, 0]
        extremes = np.column_stack([x.min(axis=(1, 2)), x.max(axis=(1, 2))])
        inwards = np.array([1, -1])  # Inwards is up from the least x, and down from the greatest.
        # The sign is 1 if T rises, and −1 if it falls.
        rises = np.sign(np.diff(model(np.array([[[-0.5, 0.5]]]), start)))
        far_z = -model.source.reach(_BEYOND_THE_SAMPLES / x.shape[-1]) * inwards * rises
        bulk_z = model.source.quantile(BULK_SHARES)[None, None]

        def objective(theta: Array, trials: Array) -> Evaluation:
            misses = (model(far_z[trials], theta)[:, 0] - extremes[trials]) / spread[trials]
            slopes = model.slopes(far_z[trials], theta)[:, :, 0] / spread[trials, None]
            falls_short = misses * inwards > 0  # Going beyond an extreme costs nothing.
            cost, gradient, curvature = half_sum_of_squares(
                np.where(falls_short, misses, 0), np.where(falls_short[:, None], slopes, 0)
            )
            # Of all the steps that reach the extremes, this picks the one that moves the bulk least.
            bulk_slopes = model.slopes(bulk_z, theta)[:, :, 0] / spread[trials, None]
            return Evaluation(cost, gradient, curvature + _KEEP_THE_BULK * bulk_slopes @ bulk_slopes.mT)

        return minimise(objective, [start], _EXACT_TOLERANCE).theta

    def twin_near(self, start: Array, of: Array) -> Array:
        """Give a θ near `start` at which X has the same quantiles as at `of`, or NaN if none is found."""
        model = self._model
        z = model.source.quantile(_FEW_SHARES)
        wanted = np.sort(model(z[None, None], of))[:, 0]
        weights = _relative_weights(wanted)

        def objective(theta: Array, trials: Array) -> Evaluation:
            z_in_order_of_x = z[model(z[None, None], theta).argsort()]
            return self._misfit(theta, _CurvePoints(z_in_order_of_x, wanted[trials], weights[trials]))

        ends = descend(objective, [start], _EXACT_TOLERANCE, 1, _ROUNDS)
        end = ends.best(ends.cost)
        return np.where(end.cost[:, None] < _EXACT_COST, end.theta, np.nan)

    @np.errstate(all="ignore")
    def _fit(self, points: _CurvePoints, tolerance: float) -> Descent:
        """Give the best few curves through the points, by the three steps at the top of this file."""
        starts = self._best_curves(self._grid, points.z[:, 0], points.x, points.weights)

        def objective(theta: Array, trials: Array) -> Evaluation:
            chosen = points.of(trials)
            return self._misfit(self._with_best_linear(theta, chosen), chosen)

        ends = descend(objective, starts, tolerance, _DESCENTS, _ROUNDS)
        return ends._replace(theta=np.array([self._with_best_linear(theta, points) for theta in ends.theta]))

    def _best_curves(self, grid: Array, z: Array, x: Array, weights: Array) -> list[Array]:
        """Give each trial's best few rows of the grid, with their linear parameters solved for.

        x and the weights are (trials, points). So is z, unless each row of the grid has its own.
        """
        trials, point_count = x.shape
        z = np.broadcast_to(z, (len(grid), trials, point_count))
        at_once = max(_POINTS_AT_ONCE // x.size, 1)
        thetas = []
        costs = []
        for first in range(0, len(grid), at_once):
            raise_if_cancelled()
            part = slice(first, first + at_once)
            # Each mix of a row of the grid and a trial is one small problem.
            copies = len(grid[part]), 1
            points = _CurvePoints(
                z[part].reshape(-1, 1, point_count), np.tile(x, copies), np.tile(weights, copies)
            )
            theta = self._with_best_linear(grid[part].repeat(trials, axis=0), points)
            thetas.append(theta)
            costs.append((self._weighted_misses(theta, points) ** 2).sum(axis=1))
        every_theta = np.concatenate(thetas).reshape(len(grid), trials, -1)
        ranking = np.concatenate(costs).reshape(len(grid), trials).argsort(axis=0, kind="stable")
        return list(every_theta[ranking[:_DESCENTS], np.arange(trials)])

    def _with_best_linear(self, theta: Array, points: _CurvePoints) -> Array:
        """Give θ with its linear parameters replaced by their weighted least-squares values."""
        if not self._linear.any():
            return theta
        theta = np.where(self._linear, 0.0, theta)
        terms = self._model.slopes(points.z, theta)[:, self._linear, 0] * points.weights[:, None]
        left_to_fit = -self._weighted_misses(theta, points)
        theta[:, self._linear] = solve_damped(terms @ terms.mT, terms @ left_to_fit[..., None])[..., 0]
        return theta

    def _weighted_misses(self, theta: Array, points: _CurvePoints) -> Array:
        """Give weight·(T(z, θ) − x), as (trials, points)."""
        return (self._model(points.z, theta)[:, 0] - points.x) * points.weights

    def _misfit(self, theta: Array, points: _CurvePoints) -> Evaluation:
        """Give half the sum of the squared weighted misses, with its derivatives."""
        slopes = self._model.slopes(points.z, theta)[:, :, 0] * points.weights[:, None]
        return half_sum_of_squares(self._weighted_misses(theta, points), slopes)


def _relative_weights(x: Array) -> Array:
    """Give weights under which a far point counts by its relative miss, and so cannot rule the fit."""
    return 1 / bulk_of(x).size_at(x)


def _linear_parameters(model: Transformation) -> Array:
    """Mark the largest set of parameters whose slopes stay the same when they all change together."""
    count = len(model.names)
    z = model.ideal_sample()[..., _PROBES]
    theta = _SOME_THETA[:, :count]

    def slopes_after(mask: Array, values: Array | float) -> Array:
        return model.slopes(z, np.where(mask, values, theta))[:, mask]

    largest_first = sorted(product((True, False), repeat=count), key=sum, reverse=True)
    for mask in map(np.array, largest_first):
        changed = [slopes_after(mask, _OTHER_THETA[:, :count]), slopes_after(mask, 0)]
        if np.allclose(changed, slopes_after(mask, theta), rtol=1e-9, atol=0):
            return mask
    return np.zeros(count, bool)
