"""One H and many training sets, seen along one direction of y. With N_x = N_y = 1 nothing is left out."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property, large_cache
from estlab.engine.core.charts import Span
from estlab.engine.lab_common.estimators import Estimator
from estlab.engine.labs.linear.bias_variance import Split, split_of
from estlab.engine.labs.linear.estimators import ESTIMATORS, LINEAR_RULES
from estlab.engine.labs.linear.plan import Point
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.world import knowledge_at, pairs_from, sensor_of, training_truth
from estlab.engine.numerics.linear import Moments, Rule, TrainingSet, lmmse, mse, side_by_side
from estlab.engine.numerics.sampling import stream, white_rows

DRAWN_PAIRS = 200  # Further pairs count too, through their moments.

# These are the address of this file's random streams, and of each purpose within it.
_STREAM = 4
_MATRIX = 0
_SETS = 1
_SPLIT = 2
_CURVE = 3
_TESTS = 4

# Bias and variance come from as many training sets as this much arithmetic allows, within these limits.
_SPLIT_WORK = 1e7
_FEWEST_SPLIT_SETS = 8
_MOST_SPLIT_SETS = 4000
_MOST_FAN_SETS = 25

# The sensor's curve is exact if y has one entry. Otherwise each of its points is a mean over many y.
_EXACT_CURVE_POINTS = 200
_AVERAGED_CURVE_POINTS = 30
_FEWEST_CURVE_ROWS = 100


class Move(NamedTuple):
    """A training pair that was dragged, and its new place in the picture."""

    pair: int  # Pairs are counted from 1, as on screen.
    across: float
    up: float


class Gaussian(NamedTuple):
    """The mean (d,) of a random vector, and a root (d, any number) of its covariance."""

    mean: Array
    root: Array

    def along(self, directions: Array) -> "Gaussian":
        """Give the same for the vector's coordinates along these rows."""
        return Gaussian(directions @ self.mean, directions @ self.root)

    @property
    def sds(self) -> Array:
        """The sd of each entry."""
        return np.linalg.norm(self.root, axis=1)


class Slice(NamedTuple):
    """A rule's estimate in the picture: offset + slope·t, and a part with this sd that t does not explain."""

    offset: float
    slope: float
    scatter: float

    def at(self, t: Array) -> Array:
        return self.offset + self.slope * t


@dataclass(frozen=True)
class Fitted:
    """One training set: its first pairs as points of the picture, and the rules that all its pairs give."""

    across: Array
    up: Array
    rules: dict[str, Rule]


class Geometry:
    """A flat picture of an estimation problem of any size.

    Its vertical axis is vᵀy, where v, called `up`, is a principal axis of the oracle's errors.
    Its horizontal axis is t = aᵀx, where a, called `across`, is the unit vector along which the oracle reads
    vᵀy from x. So the oracle is a straight line in the picture.
    """

    def __init__(self, settings: LinearSettings, direction: int) -> None:
        self.settings = settings
        self.estimators = linear_rules(settings)
        self._point = Point.of(settings)
        self._sensor = sensor_of(settings, self._seed(_MATRIX), trials=1)
        self.told = knowledge_at(settings, self._point, self._sensor)
        truth = self.told.truth
        self.oracle = _single(lmmse(truth))

        # Both roots have a column for each independent source, so that their product is the cross-covariance.
        self._x = _law_of_x(truth)
        self._y = Gaussian(truth.y_mean, _widened(truth.y_root, self._x.root.shape[1]))

        self.directions = _principal_axes(self.errors_of(self.oracle).root)
        self._up = self.directions[direction - 1]
        self._across = _unit_reading(self.oracle.gain.T @ self._up)
        # These are the true laws of a pair's place in the picture. They differ if the SNR shifts.
        self._law_in_use = self._place_of(self._x)
        self.pair_law = self._place_of(_law_of_x(training_truth(self._point, self._sensor)))

        self.split_sets = _affordable_sets(settings)
        self.fan_sets = min(_MOST_FAN_SETS, self.split_sets // 4)  # These are fitted one by one, so fewer.
        # Each picture has caches of its own, which go when it does.
        self._drawn = lru_cache(2)(self._draw)
        self.fitted = lru_cache(2)(self._fit)
        self.slices = lru_cache(3 * _MOST_FAN_SETS)(self._slices)
        self.sensor_curve = lru_cache(1)(self._sensor_curve)

    def _place_of(self, x: Gaussian) -> Gaussian:
        """Give the law of (t, vᵀy), where x has this law."""
        return Gaussian(
            np.array([self._across @ x.mean, self._up @ self._y.mean]),
            np.array([self._across @ x.root, self._up @ self._y.root]),
        )

    def slice_of(self, rule: Rule) -> Slice:
        """Give a rule's line in the picture: the regression of its estimate vᵀŷ on t, under the true law."""
        t_mean, _ = self._law_in_use.mean
        t_root, _ = self._law_in_use.root
        estimate_root = self._up @ rule.gain @ self._x.root
        slope = float(estimate_root @ t_root / (t_root @ t_root))
        offset = float(self._up @ rule(self._x.mean) - slope * t_mean)
        return Slice(offset, slope, scatter=float(np.linalg.norm(estimate_root - slope * t_root)))

    def errors_of(self, rule: Rule) -> Gaussian:
        """Give the mean and the covariance of ŷ − y, on new pairs."""
        return Gaussian(rule(self._x.mean) - self._y.mean, rule.gain @ self._x.root - self._y.root)

    def risk(self, rule: Rule) -> float:
        """Give a rule's exact MSE on new pairs."""
        return mse(rule, self.told.truth).item()

    def tests(self, number: int, count: int) -> tuple[Array, Array]:
        """Give the rows of x and y in a numbered set of new pairs, which no rule has seen."""
        size = self.settings.n_x + self.settings.n_y
        white = stream(self._seed(_TESTS, number)).standard_normal((count, size))
        return pairs_from(self._point, self._sensor, white, self._point.noise_sd_in_use)

    @cached_property
    def splits(self) -> dict[str, Split]:
        """Each estimator's bias and variance with this H, by its key."""
        data = self._training_sets(self._seed(_SPLIT), self.split_sets, self.settings.n_t)
        floor = self.risk(self.oracle)
        return {
            estimator.key: split_of(estimator, self.settings, data, self.told, floor)
            for estimator in self.estimators
        }

    def _seed(self, *address: int) -> int:
        return int(stream(self.settings.seed, _STREAM, *address).integers(2**63))

    def _training_sets(self, seed: int, sets: int, pairs: int) -> TrainingSet:
        """Give the moments of a batch of training sets, each of this many pairs."""
        (draw,) = self._sensor.draws(seed, sets, [pairs])
        return draw.training_set(self._point.strength, self._point.noise_mean, self._point.noise_sd)

    def _draw(self, number: int) -> tuple[Array, Array, TrainingSet | None]:
        """Give the rows of x and y that a numbered training set shows, and the moments of its other pairs."""
        n_t = self.settings.n_t
        seed = self._seed(_SETS, number)
        has_rest = n_t >= DRAWN_PAIRS + 2  # Sample moments need two pairs.
        shown = DRAWN_PAIRS if has_rest else n_t
        white = stream(seed, _STREAM, _SETS).standard_normal((shown, self.settings.n_x + self.settings.n_y))
        x, y = pairs_from(self._point, self._sensor, white, self._point.noise_sd)
        rest = self._training_sets(seed, 1, n_t - shown) if has_rest else None
        return x, y, rest

    def _fit(self, number: int, moves: tuple[Move, ...] = ()) -> Fitted:
        """Give a numbered training set and its rules. A dragged pair moves only along the picture's axes."""
        x, y, rest = self._drawn(number)
        x = x.copy()
        y = y.copy()
        for move in moves:
            row = move.pair - 1
            if 0 <= row < len(x):
                x[row] += (move.across - x[row] @ self._across) * self._across
                y[row] += (move.up - y[row] @ self._up) * self._up
        data = _pooled(x, y, rest)
        rules = {estimator.key: _single(estimator.fit(data, self.told)) for estimator in self.estimators}
        return Fitted(x @ self._across, y @ self._up, rules)

    def _slices(self, number: int) -> dict[str, Slice]:
        """Give each estimator's line for a numbered training set, with no pair dragged."""
        return {key: self.slice_of(rule) for key, rule in self._fit(number).rules.items()}

    def _sensor_curve(self, ends: Span) -> tuple[Array, Array]:
        """Give the mean of t at evenly spaced values of vᵀy, and those values."""
        settings = self.settings
        points = _EXACT_CURVE_POINTS if settings.n_y == 1 else _AVERAGED_CURVE_POINTS
        heights = np.linspace(*ends, points)
        _, height_root = self.pair_law.root
        # On average, y moves by this much for each unit of vᵀy.
        per_height = self._y.root @ height_root / (height_root @ height_root)

        white = white_rows(
            stream(self._seed(_CURVE)), max(_FEWEST_CURVE_ROWS, 2 * settings.n_y), settings.n_y
        )
        y = self._y.mean + white @ self._sensor.prior.root.T
        at_height_zero = y - np.outer(y @ self._up, per_height)
        means = []
        for height in heights:
            sensed = self._sensor.sense(at_height_zero + height * per_height, settings.strength)
            means.append((sensed.mean(axis=0) + settings.noise_mean) @ self._across)
        return np.array(means), heights


def linear_rules(settings: LinearSettings) -> list[Estimator]:
    """List the estimators that run and are sure to be straight lines."""
    return [ESTIMATORS[key] for key in settings.estimators if key in LINEAR_RULES]


def geometry_of(settings: LinearSettings) -> Geometry:
    """Give the picture for these settings. Dragging a pair or showing another set keeps the same one."""
    return _geometry(settings.plain(), min(settings.direction, settings.n_y))


_geometry = large_cache(2)(Geometry)


def _affordable_sets(settings: LinearSettings) -> int:
    """Give the number of training sets to average, from a rough cost of drawing and fitting one."""
    size = settings.n_x + settings.n_y
    pairs_drawn = 0 if settings.linear else settings.n_t
    cost = size * (size**1.5 + pairs_drawn)
    return int(np.clip(_SPLIT_WORK / cost, _FEWEST_SPLIT_SETS, _MOST_SPLIT_SETS))


def _law_of_x(truth: Moments) -> Gaussian:
    """Give the mean and a root of x's covariance, with the first trial's H."""
    x_root = truth.x_root[0]
    return Gaussian(truth.x_mean[0], side_by_side(x_root, truth.noise_sd * np.eye(len(x_root))))


def _single(rule: Rule) -> Rule:
    """Give the rule without the batch of one trial that the true moments bring."""
    return Rule(rule.gain.reshape(rule.gain.shape[-2:]), rule.offset.reshape(-1))


def _widened(root: Array, columns: int) -> Array:
    """Give a root with columns of zeros added, up to this many columns."""
    return np.pad(root, ((0, 0), (0, columns - root.shape[1])))


def _principal_axes(root: Array) -> Array:
    """Give a covariance's principal axes as rows, the widest first. Each has its largest entry positive."""
    axes, _, _ = np.linalg.svd(root, full_matrices=False)
    return np.array([axis * np.sign(axis[np.abs(axis).argmax()]) for axis in axes.T])


def _unit_reading(weights: Array) -> Array:
    """Give the unit vector along these weights on x. It is x's first axis if x has no other, or all are 0."""
    if len(weights) == 1 or not weights.any():
        return np.eye(len(weights))[0]
    return weights / np.linalg.norm(weights)


def _pooled(x: Array, y: Array, rest: TrainingSet | None) -> TrainingSet:
    """Give the training set of these rows together with the pairs whose moments `rest` holds.

    The scatter of the whole is that within each part, plus that between their means.
    """
    rows = np.hstack([x, y])
    count = len(rows)
    mean = rows.mean(axis=0)
    deviations = rows - mean
    if rest is not None:
        x_root = rest.x_root[0]
        rest_root = np.vstack([x_root, _widened(rest.y_root[0], x_root.shape[1])])
        shift = np.concatenate([rest.x_mean[0], rest.y_mean[0]]) - mean
        count += rest.count
        between = np.sqrt(len(rows) * rest.count / count) * shift
        deviations = np.vstack([deviations, np.sqrt(rest.count) * rest_root.T, between])
        mean += shift * rest.count / count
    deviations = deviations / np.sqrt(count)
    n_x = x.shape[1]
    return TrainingSet.of_deviations(mean[:n_x], mean[n_x:], deviations[:, :n_x], deviations[:, n_x:], count)
