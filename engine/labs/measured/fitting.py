"""Splits the rows, fits every estimator to some, and scores it on others."""

from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.lab_common.columns import Selection
from estlab.engine.lab_common.estimators import LEARNERS, Pairs, Told, own_estimators
from estlab.engine.labs.measured.calibration import Calibration
from estlab.engine.labs.measured.rounding import rounding_sds
from estlab.engine.labs.measured.settings import MeasuredSettings
from estlab.engine.labs.measured.splitting import values_of
from estlab.engine.numerics.sampling import stream
from estlab.engine.numerics.scale import Scale
from estlab.engine.numerics.tally import Tally

_MOST_HELD_OUT, _MOST_SHOWN = 2000, 200
_SPLIT_STREAM, _FIT_STREAM = 0, 1
_WORST = 1e100  # so that a rule that explodes still has a variance


class Example(NamedTuple):
    """The first trial at the current size."""

    rows: Array  # held out, among the usable ones
    estimates: Mapping[str, Array]


class Fitted(NamedTuple):
    """On all usable rows."""

    coefficients: Mapping[str, Array]
    predictions: Mapping[str, Array]  # for each row of `apply_to`
    best_linear: float  # the error of least squares when it has every row that it may learn from


class MeasuredState(NamedTuple):
    tally: Tally
    example: tuple[Example, ...] = ()  # one, after the first step
    fitted: tuple[Fitted, ...] = ()  # one, after the second


@lru_cache(maxsize=4)
def _spreads(selection: Selection, n_x: int) -> tuple[Array, Array]:
    sds = np.concatenate([Scale(column[:, None]).sd for column in values_of(selection).T])
    return sds[:n_x], sds[n_x:]


@lru_cache(maxsize=4)
def _rounding(selection: Selection) -> Array:
    return rounding_sds(values_of(selection))


class Study:
    def __init__(self, settings: MeasuredSettings) -> None:
        self.settings, self.picked = settings, settings.picked
        self.sizes = sorted({settings.current_size, *settings.sweep})
        chosen = [learner for learner in LEARNERS if learner.key in settings.estimators]
        self.estimators = {estimator.key: estimator for estimator in chosen + own_estimators(settings.code)}

    @property
    def rows(self) -> tuple[Array, Array]:
        values, n_x = values_of(self.picked.selection), len(self.picked.observations)
        return values[:, :n_x], values[:, n_x:]

    @cached_property
    def spreads(self) -> tuple[Array, Array]:
        """The sds of x and y over all usable rows. They scale the scores and the plots, and never a fit."""
        return _spreads(self.picked.selection, len(self.picked.observations))

    @cached_property
    def past_and_future(self) -> tuple[Array, Array] | None:
        """The rows of a series that may train, and those that are held out."""
        order, past = self.settings.chosen_split.order, self.settings.most_rows
        return None if order is None else (order[:past], order[past:])

    def split(self, trial: int) -> tuple[Array, Array]:
        """The rows to train on, of which each size takes the first, and the rows that are held out."""
        rng, groups = stream(self.settings.seed, _SPLIT_STREAM, trial), self.settings.chosen_split.groups
        count, largest = len(groups.of_row), self.sizes[-1]
        if self.past_and_future:
            past, future = self.past_and_future
            later = rng.choice(len(future), min(len(future), _MOST_HELD_OUT), replace=False)
            # A stretch of rows that ends anywhere in the past and grows backwards, wrapping round within it.
            return past[(rng.integers(len(past)) - np.arange(largest)) % len(past)], future[np.sort(later)]
        if groups.largest > 1:
            return groups.split(rng, largest, _MOST_HELD_OUT)
        order = rng.choice(count, min(count, largest + _MOST_HELD_OUT), replace=False)
        return order[:largest], np.sort(order[largest:])

    @cached_property
    def first_split(self) -> tuple[Array, Array]:
        """The rows that the first trial trains on at the current size, and those that it is scored on."""
        training, held_out = self.split(0)
        return training[: self.settings.current_size], held_out

    @cached_property
    def file_rows(self) -> Array:
        """Give the place of each usable row in the file."""
        selection = self.picked.selection
        return selection.table.arrays["lines"][selection.reasons == 0].astype(float)

    def _calibration(self, rows: Array | slice) -> Calibration:
        (x, y), split = self.rows, self.settings.chosen_split
        rounding = _rounding(self.picked.selection)
        return Calibration(x[rows], y[rows], split.moments[rows], split.order is not None, rounding)

    def _told(self, data: Calibration) -> Told:
        """Nothing is given here, so the prior and the noise level are those of the training rows."""
        s, noise_sd = self.settings, data.noise_variance**0.5
        prior, assumed = data.prior(), data.prior(s.mismatch)
        return Told(prior, noise_sd, assumed, noise_sd, None, s.neural_width, s.neural_steps)

    def _rule(self, key: str, data: Calibration) -> Array:
        """The usual rules have forms that also allow for rounded columns and for replicates."""
        careful: dict[str, Callable[[], Array]] = {
            "generative": data.generative,
            "generative_mismatched": lambda: data.generative(self.settings.mismatch),
            "discriminative": data.discriminative,
            "generative_fitted_noise": data.generative_fitted_noise,
            "ridge": data.ridge,
        }
        if key in careful:
            return careful[key]()
        return self.estimators[key].fit(data.moments, self._told(data)).gain.T

    def estimates(self, data: Calibration, x_new: Array, trial: int) -> dict[str, Array]:
        """Fit every estimator to the data, and give its estimates for the new rows."""
        scale_x, scale_y = data.scales
        standard, found = scale_x(x_new), {}
        for key, estimator in self.estimators.items():
            raise_if_cancelled()
            if estimator.needs_pairs:
                rng = stream(self.settings.seed, _FIT_STREAM, trial)
                pairs = Pairs(scale_x(data.raw_x), scale_y(data.raw_y), rng)
                found[key] = estimator.fit(pairs, self._told(data))(standard)
            else:
                found[key] = standard @ self._rule(key, data)
        return {key: scale_y.undo(estimates) for key, estimates in found.items()}

    def _error(self, estimates: Array, truth: Array) -> float:
        with np.errstate(over="ignore", invalid="ignore"):
            return float(np.fmin(np.mean(((estimates - truth) / self.spreads[1]) ** 2), _WORST))

    def trial(self, number: int) -> tuple[Array, Example]:
        """Give the errors as (sizes, estimators)."""
        (x, y), (training, held_out) = self.rows, self.split(number)
        x_new, truth = x[held_out], y[held_out]
        # At a smaller size, the groups that only larger ones train on are unseen too.
        used, spare = np.split(training, [self.settings.current_size])
        group = self.settings.chosen_split.groups.of_row
        spare = spare[:0] if self.past_and_future else spare[~np.isin(group[spare], group[used])]
        shown = np.concatenate(
            [held_out[:: len(held_out) // _MOST_SHOWN + 1], spare[: max(_MOST_SHOWN - len(held_out), 0)]]
        )
        errors, example = [], {}
        for size in self.sizes:
            data = self._calibration(training[:size])
            found = self.estimates(data, x_new, number)
            errors.append([self._error(estimates, truth) for estimates in found.values()])
            if size == self.settings.current_size and number == 0:
                example = self.estimates(data, x[shown], number)
        return np.array(errors), Example(shown, example)

    def fit_to_all(self) -> Fitted:
        s, (x, y) = self.settings, self.rows
        data, predictions = self._calibration(np.s_[:]), {}
        linear = [key for key, estimator in self.estimators.items() if not estimator.needs_pairs]
        if new := s.new_rows:
            predictions = {key: np.full((len(new.reasons), y.shape[1]), np.nan) for key in self.estimators}
            for key, estimates in self.estimates(data, new.values(), 0).items() if new.count else ():
                predictions[key][new.reasons == 0] = estimates
        if self.past_and_future:
            past, future = self._calibration(self.past_and_future[0]), self.past_and_future[1]
            scale_x, scale_y = past.scales
            best = self._error(scale_y.undo(scale_x(x[future]) @ past.discriminative()), y[future])
        else:
            best = float(data.left_out_errors().mean())
        return Fitted({key: data.in_file_units(self._rule(key, data)) for key in linear}, predictions, best)
