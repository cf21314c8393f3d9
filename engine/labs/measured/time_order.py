"""Finds the order of time in a table, if its rows form a series."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.labs.measured.clues import LabelledColumn, times_in
from estlab.engine.labs.measured.series import is_clock, is_sorted, memory
from estlab.engine.numerics.repeats import Groups

_MOST_TIMES = 3  # At most this many columns are tried as the time.
_MOST_KEYS = 3  # The rows are taken to be sorted by at most this many columns.
_MOST_KINDS = 8  # A text that the rows are sorted by names at most this many kinds.
_ROWS_TO_TELL_A_RISE = 40  # In fewer, a random walk looks like a steady rise. A series is the safer guess.
_NO_WEAKER = 0.99  # To win, a column's order needs this share of the autocorrelation in the file's order.


class TimeSeries(NamedTuple):
    order: Array  # It lists the rows from the first to the last, group after group.
    why: str


class _Time(NamedTuple):
    column: LabelledColumn
    values: Array


def count_runs(labels: Array) -> int:
    """Return the number of stretches of equal labels."""
    return int(np.count_nonzero(np.diff(labels))) + 1


class TimeOrders:
    """Tries the file's own order, and that of each column which may be a time."""

    def __init__(
        self, columns: Sequence[LabelledColumn], observations: Sequence[int], targets: Sequence[int]
    ) -> None:
        """The observations and the targets are given by their places in the table."""
        self._columns = columns
        self._observations = observations
        # An experimenter may have set these columns by hand.
        self._settable = {*targets, *observations} if len(observations) == 1 else set(targets)

    def series(self, groups: Groups, rows: Array) -> TimeSeries | None:
        """Return the order in which each group's first row follows from those before, if there is one."""
        order = np.arange(groups.count)
        along = "the file's order"
        strength = self._memory(rows, groups.first_rows, is_dated=False)
        for time in self._times:
            by_time = _in_order_of(time.values[groups.first_rows])
            found = self._memory(rows, groups.first_rows[by_time], is_dated=time.column.is_text)
            # A number that is named as a time may go round, as the hour does. Then the file knows better.
            if found and (time.column.is_text or found > _NO_WEAKER * strength):
                order = by_time
                along = f"the order of {time.column.name}"
                strength = found
                break
        if not strength:
            return None
        why = f"In {along}, the rows form a series (autocorrelation {strength:.2f})."
        return TimeSeries(groups.rows_of(order), why)

    def _memory(self, rows: Array, order: Array, *, is_dated: bool) -> float:
        """Return the autocorrelation of the rows in that order, beyond what sorting explains."""
        clocks = {time.column.place for time in self._times}
        keys = []
        for column in self._columns:
            labels = column.labels[order]
            if column.place not in clocks and self._is_sorting_key(column, labels):
                keys.append(labels)
        # A steady rise may come from sorting, or from an observation that was raised in even steps.
        # Between dates it is a drift in time.
        has_ramp = not clocks.isdisjoint(self._observations)
        ignores_rise = not is_dated and (has_ramp or len(order) >= _ROWS_TO_TELL_A_RISE)
        return memory(rows[order], keys[:_MOST_KEYS], ignores_rise=ignores_rise)

    @cached_property
    def _times(self) -> list[_Time]:
        """The columns that may be the time. Dates come first, since a column that counts may be no time."""
        times = []
        for column in self._columns:
            values = None if self._may_be_swept(column) else times_in(column)
            if values is not None and np.ptp(values) > 0:
                times.append(_Time(column, values))
        times.sort(key=lambda time: not time.column.is_text)
        return times[:_MOST_TIMES]

    def _may_be_swept(self, column: LabelledColumn) -> bool:
        """Return whether even steps would be the experimenter's: in a target, or in a lone observation."""
        return column.place in self._settable and not column.is_named_as_time

    def _is_sorting_key(self, column: LabelledColumn, labels: Array) -> bool:
        """Return whether the rows are sorted by the column, whose labels are given in their order."""
        if column.texts is None:
            return is_sorted(labels) or (self._may_be_swept(column) and is_clock(labels))
        return 1 < count_runs(labels) <= len(column.texts) <= _MOST_KINDS


def _in_order_of(times: Array) -> Array:
    """Return the rows by their time. Ties keep the file's order, turned round if it has the newest first."""
    rows = np.arange(len(times))
    if (np.diff(times) <= 0).all():
        rows = rows[::-1]
    return rows[np.argsort(times[rows], kind="stable")]
