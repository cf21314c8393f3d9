"""One H and many training sets, seen along one direction of y. With N_x = N_y = 1 nothing is left out."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.core.charts import Span
from estlab.engine.lab_common.estimators import Estimator, Sizes
from estlab.engine.labs.linear.estimators import ESTIMATORS
from estlab.engine.labs.linear.plan import Point
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.world import knowledge_at, pairs_from, sensor_of
from estlab.engine.numerics.linear import Rule, TrainingSet, lmmse, mse, side_by_side
from estlab.engine.numerics.linear_theory import finite_moments
from estlab.engine.numerics.sampling import stream, white_rows

DRAWN_PAIRS = 200  # Further pairs count too, through their moments.
_STREAM, _MATRIX, _SETS, _SPLIT, _CURVE, _TESTS = 4, 0, 1, 2, 3, 4
_SPLIT_WORK, _SPLIT_SETS, _FAN_SETS = 2e7, (8, 4000), 25

Moves = tuple[tuple[int, float, float], ...]  # pairs, counted from 1, and where they were dragged to


class Split(NamedTuple):
    """The parts of a rule's MSE. They are NaN if its mean over training sets is infinite."""

    floor: float
    squared_bias: float
    variance: float


class Slice(NamedTuple):
    """A rule's estimate in the picture: offset + slope·t, and a part with this sd that t does not explain."""

    offset: float
    slope: float
    scatter: float


@dataclass(frozen=True)
class Fitted:
    """One training set: its first pairs as points of the picture, and the rules that all its pairs give."""

    across: Array
    up: Array
    rules: dict[str, Rule]


class Geometry:
    """The picture's vertical axis is vᵀy, for a principal axis v of the oracle's errors.

    Its horizontal axis is t = aᵀx, where a is the unit vector along which the oracle reads vᵀy from x.
    """

    def __init__(self, settings: LinearSettings, direction: int) -> None:
        self.settings, self._point = settings, Point.of(settings)
        self._sensor = sensor_of(settings, settings.n_x, self._seed(_MATRIX), 1)
        self.told = knowledge_at(settings, self._point, self._sensor)
        self.estimators = linear_rules(settings)
        truth = self.told.truth
        self.best = _single(lmmse(truth))
        self.x_mean, self.y_mean = truth.x_mean[0], truth.y_mean
        # These are roots of the true covariances of x and y, over the same independent sources.
        self.x_root = side_by_side(truth.x_root[0], truth.noise_sd * np.eye(settings.n_x))
        self.y_root = np.pad(truth.y_root, ((0, 0), (0, self.x_root.shape[1] - settings.n_y)))
        self.axes = np.array(
            [_oriented(axis) for axis in np.linalg.svd(self.errors_of(self.best)[1], False)[0].T]
        )
        self.up = self.axes[direction - 1]
        reading = self.best.gain.T @ self.up
        self.across = (
            reading / np.linalg.norm(reading)
            if settings.n_x > 1 and reading.any()
            else np.eye(settings.n_x)[0]
        )
        self.mean = np.array([self.across @ self.x_mean, self.up @ self.y_mean])
        self.root = np.array([self.across @ self.x_root, self.up @ self.y_root])

        size = settings.n_x + settings.n_y
        cost = size * (size**1.5 + (0 if settings.linear else settings.n_t))
        self.split_sets = int(np.clip(_SPLIT_WORK / 2 / cost, *_SPLIT_SETS))
        self.fan_sets = min(_FAN_SETS, self.split_sets // 4)
        self._drawn = lru_cache(2)(self._draw)
        self.fitted = lru_cache(2)(self._fit)
        self.slices = lru_cache(3 * _FAN_SETS)(self._slices)
        self.sensor_curve = lru_cache(1)(self._sensor_curve)

    def _seed(self, *address: int) -> int:
        return int(stream(self.settings.seed, _STREAM, *address).integers(2**63))

    def _training_sets(self, seed: int, sets: int, pairs: int) -> TrainingSet:
        (draw,) = self._sensor.draws(seed, sets, [pairs])
        return draw.training_set(self._point.strength, self.settings.noise_mean, self._point.noise_sd)

    def _pairs(self, white: Array) -> tuple[Array, Array]:
        return pairs_from(self.settings, self._point, self._sensor, white)

    def _draw(self, number: int) -> tuple[Array, Array, TrainingSet | None]:
        """Give the pairs that are drawn as points, and the moments of the rest."""
        s, seed = self.settings, self._seed(_SETS, number)
        count = s.n_t if s.n_t < DRAWN_PAIRS + 2 else DRAWN_PAIRS
        x, y = self._pairs(stream(seed, _STREAM, _SETS).standard_normal((count, s.n_x + s.n_y)))
        return x, y, self._training_sets(seed, 1, s.n_t - count) if s.n_t > count else None

    def _fit(self, number: int, moves: Moves = ()) -> Fitted:
        x, y, rest = self._drawn(number)
        x, y = x.copy(), y.copy()
        for pair, across, up in moves:
            if 1 <= pair <= len(x):
                x[pair - 1] += (across - x[pair - 1] @ self.across) * self.across
                y[pair - 1] += (up - y[pair - 1] @ self.up) * self.up
        data = _pooled(x, y, rest)
        rules = {e.key: _single(e.fit(data, self.told)) for e in self.estimators}
        return Fitted(x @ self.across, y @ self.up, rules)

    def _slices(self, number: int) -> dict[str, Slice]:
        return {key: self.slice_of(rule) for key, rule in self._fit(number).rules.items()}

    def slice_of(self, rule: Rule) -> Slice:
        estimate, t = self.up @ rule.gain @ self.x_root, self.root[0]
        slope = float(estimate @ t / (t @ t))
        offset = float(self.up @ rule(self.x_mean) - slope * self.mean[0])
        return Slice(offset, slope, float(np.linalg.norm(estimate - slope * t)))

    def usual_gap(self, t: Array) -> float:
        """Give a distance from the oracle's line that most lines keep within, at these values of t."""
        sets = range(1, self.fan_sets + 1)
        lines = np.array([list(self.slices(n).values()) for n in sets]).reshape(len(sets), -1, 3)
        lines -= self.slice_of(self.best)
        gaps = np.abs(lines[..., :1] + lines[..., 1:2] * t).max(axis=-1)
        return 1.3 * float(np.quantile(gaps, 0.8, axis=0).max(initial=0)) or 1.0

    def errors_of(self, rule: Rule) -> tuple[Array, Array]:
        """Give the mean of ŷ − y, and a root of its covariance."""
        return rule(self.x_mean) - self.y_mean, rule.gain @ self.x_root - self.y_root

    def risk(self, rule: Rule) -> float:
        return float(mse(rule, self.told.truth)[0])

    def has_mean(self, estimator: Estimator) -> bool:
        s = self.settings
        return finite_moments(estimator.tail(Sizes(s.n_x, s.n_y, s.n_t, False))) > 0

    @cached_property
    def splits(self) -> dict[str, Split]:
        """The MSE is quadratic in the rule, so the mean rule's MSE separates its bias from its variance."""
        sets, floor, splits = self.split_sets, self.risk(self.best), {}
        data = self._training_sets(self._seed(_SPLIT), sets, self.settings.n_t)
        for estimator in self.estimators:
            rules = estimator.fit(data, self.told)
            total = float(mse(rules, self.told.truth).mean())
            usual = self.risk(Rule(rules.gain.mean(axis=0), rules.offset.mean(axis=0)))
            variance = np.clip((total - usual) * sets / (sets - 1), 0, max(total - floor, 0))
            parts = np.array([total - floor - variance, variance])
            parts[parts < 1e-9 * total] = 0  # This much is rounding.
            splits[estimator.key] = Split(floor, *(parts if self.has_mean(estimator) else parts * np.nan))
        return splits

    def _sensor_curve(self, ends: Span) -> tuple[Array, Array]:
        """Give the mean of t at values of vᵀy, and those values."""
        heights = np.linspace(*ends, 200 if self.settings.n_y == 1 else 30)
        s, rows = self.settings, max(100, 2 * self.settings.n_y)
        spread = white_rows(stream(self._seed(_CURVE)), rows, s.n_y) @ self._sensor.prior.root.T
        along = self.y_root @ self.root[1] / (self.root[1] @ self.root[1])  # how y follows vᵀy on average
        others = self.y_mean + spread - np.outer((self.y_mean + spread) @ self.up, along)
        sensed = (self._sensor.sense(others + height * along, s.strength) for height in heights)
        return np.array([(x.mean(axis=0) + s.noise_mean) @ self.across for x in sensed]), heights

    def tests(self, number: int, count: int) -> tuple[Array, Array]:
        """Give new pairs, which no rule has seen."""
        size = self.settings.n_x + self.settings.n_y
        return self._pairs(stream(self._seed(_TESTS, number)).standard_normal((count, size)))


def linear_rules(settings: LinearSettings) -> list[Estimator]:
    return [ESTIMATORS[key] for key in settings.estimators if not ESTIMATORS[key].needs_pairs]


def geometry_of(settings: LinearSettings) -> Geometry:
    return _geometry(settings.plain(), min(settings.direction, settings.n_y))


_geometry = large_cache(2)(Geometry)


def _single(rule: Rule) -> Rule:
    """Drop the batch of one that the true moments bring."""
    return Rule(rule.gain.reshape(rule.gain.shape[-2:]), rule.offset.reshape(-1))


def _oriented(vector: Array) -> Array:
    """Choose the sign that makes the largest entry positive."""
    return vector * np.sign(vector[np.abs(vector).argmax()])


def _pooled(x: Array, y: Array, rest: TrainingSet | None) -> TrainingSet:
    rows, count = np.hstack([x, y]), len(x)
    mean, deviations = rows.mean(axis=0), rows - rows.mean(axis=0)
    if rest is not None:
        x_root, y_root = rest.x_root[0], rest.y_root[0]
        root = np.vstack([x_root, np.pad(y_root, ((0, 0), (0, x_root.shape[1] - y_root.shape[1])))])
        gap, count = np.r_[rest.x_mean[0], rest.y_mean[0]] - mean, count + rest.count
        between = np.sqrt(len(x) * rest.count / count) * gap
        deviations = np.vstack([deviations, np.sqrt(rest.count) * root.T, between])
        mean += gap * rest.count / count
    n_x, deviations = x.shape[1], deviations / np.sqrt(count)
    return TrainingSet.of_deviations(mean[:n_x], mean[n_x:], deviations[:, :n_x], deviations[:, n_x:], count)
