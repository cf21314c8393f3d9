"""The usable rows of a table, how each trial parts them, and how an estimate of them is scored."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.lab_common.columns import Selection
from estlab.engine.labs.measured.picking import values_of
from estlab.engine.labs.measured.rounding import rounding_sds
from estlab.engine.labs.measured.settings import MeasuredSettings
from estlab.engine.numerics.calibration import Calibration
from estlab.engine.numerics.sampling import stream
from estlab.engine.numerics.scale import Scale

_MOST_HELD_OUT = 2000  # One trial is scored on at most this many rows.
_SPLIT_STREAM = 0
_CELLS_AT_ONCE = 500_000
_WORST_SCORE = 1e100  # A rule that explodes gets this, so that its scores still have a variance.


class TrialRows(NamedTuple):
    """Rows, counted among the usable ones."""

    training: Array
    held_out: Array


class _ColumnFacts(NamedTuple):
    """Each has one entry for each column, with the observations first."""

    sds: Array
    rounding: Array


@lru_cache(maxsize=4)
def _column_facts(selection: Selection) -> _ColumnFacts:
    """Return each column's sd, and the sd of the error with which its numbers were rounded."""
    values = values_of(selection)
    # A few columns are taken at a time, so that a large table is never copied whole.
    parts = np.array_split(values, min(values.size // _CELLS_AT_ONCE + 1, values.shape[1]), axis=1)
    return _ColumnFacts(np.concatenate([Scale(part).sd for part in parts]), rounding_sds(values))


class Rows:
    """The usable rows as x and y. They are read on first use, so that the window's thread need not wait."""

    def __init__(self, settings: MeasuredSettings) -> None:
        self._settings = settings
        self._selection = settings.picked.selection
        self._n_x = len(settings.picked.observations)

    @property
    def x(self) -> Array:
        return values_of(self._selection)[:, : self._n_x]

    @property
    def y(self) -> Array:
        return values_of(self._selection)[:, self._n_x :]

    @cached_property
    def x_sds(self) -> Array:
        """The observations' sds in all usable rows. They scale the plots, and never a fit."""
        return _column_facts(self._selection).sds[: self._n_x]

    @cached_property
    def y_sds(self) -> Array:
        """The targets' sds in all usable rows. They scale the scores, and never a fit."""
        return _column_facts(self._selection).sds[self._n_x :]

    @cached_property
    def sizes(self) -> list[int]:
        """All the training sizes that a trial tries, the smallest first."""
        return sorted({self._settings.current_size, *self._settings.sweep})

    @cached_property
    def series(self) -> TrialRows | None:
        """If the rows form a series: its past, which may train, and its future. Both are in order of time."""
        order = self._settings.chosen_split.order
        return None if order is None else TrialRows(*np.split(order, [self._settings.most_rows]))

    def split(self, trial: int) -> TrialRows:
        """Return one trial's rows. Each size takes the first of the training rows."""
        rng = stream(self._settings.seed, _SPLIT_STREAM, trial)
        largest = self.sizes[-1]
        if self.series:
            past, future = self.series
            scored = rng.choice(len(future), min(len(future), _MOST_HELD_OUT), replace=False)
            # A stretch of rows ends anywhere in the past and grows backwards, wrapping round within it.
            stretch = (rng.integers(len(past)) - np.arange(largest)) % len(past)
            return TrialRows(past[stretch], future[np.sort(scored)])
        groups = self._settings.chosen_split.groups
        if groups.largest > 1:
            return TrialRows(*groups.split(rng, largest, _MOST_HELD_OUT))
        count = self._selection.count
        drawn = rng.choice(count, min(count, largest + _MOST_HELD_OUT), replace=False)
        return TrialRows(drawn[:largest], np.sort(drawn[largest:]))

    def calibration(self, rows: Array | slice = np.s_[:]) -> Calibration:
        """Return these rows as a training set."""
        split = self._settings.chosen_split
        values = values_of(self._selection)[rows]
        return Calibration(
            values[:, : self._n_x],
            values[:, self._n_x :],
            rounding=_column_facts(self._selection).rounding,
            groups=split.group_numbers[rows],
            is_series=split.order is not None,
        )

    def score(self, estimates: Array, truth: Array) -> float:
        """Return the mean squared error of each target over its variance, averaged over the targets."""
        with np.errstate(over="ignore", invalid="ignore"):
            errors = (estimates - truth) / self.y_sds
            return float(np.fmin(np.vdot(errors, errors) / errors.size, _WORST_SCORE))
