"""Chooses which rows must stay together, and whether to hold out random rows or the last ones."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.errors import InputError
from estlab.engine.lab_common.columns import Selection, names_of, places_of, tidy_name
from estlab.engine.labs.measured.clues import Column, column_at, columns_of, is_named_as_time, times_in
from estlab.engine.labs.measured.replicates import FEWEST_GROUPS, kinship, near_copies
from estlab.engine.labs.measured.series import is_clock, is_sorted, memory
from estlab.engine.numerics.repeats import Groups, copies
from estlab.engine.numerics.scale import Scale

_FEWEST_VALUES = 12  # of a chosen column that also names the specimens; fewer are levels or classes
_MOST_CLUES = 3  # of each kind
_COPIES = "Some rows are copies of others."


@dataclass(frozen=True, eq=False)
class Split:
    groups: Groups  # each stays on one side
    why: str
    order: Array | None = None  # of a series: its rows from first to last, group after group

    @property
    def kind(self) -> str:
        if self.order is not None:
            return "ordered"
        return "groups" if self.groups.largest > 1 else "random"

    @cached_property
    def moments(self) -> Array:
        """Give each row a number that its group shares. In a series, it rises with time."""
        if self.order is None:
            return self.groups.of_row
        moments = np.empty(len(self.order), int)
        moments[self.order] = np.cumsum(np.diff(self.groups.of_row[self.order], prepend=-1) != 0)
        return moments

    def past(self, wanted: int) -> int:
        """How many rows of a series can train: the fewest whole groups with that many rows, but never all."""
        ends = np.bincount(self.moments).cumsum()[:-1]
        return int(ends[min(int(np.searchsorted(ends, wanted)), len(ends) - 1)])


def fewest_held_out(count: int) -> int:
    return max(2, min(count // 10, 200))


@lru_cache(maxsize=1)
def values_of(selection: Selection) -> Array:
    return selection.values()


@lru_cache(maxsize=2)
def named_groups(selection: Selection, name: str) -> Groups:
    """Give the groups in the column that the user names. Raises InputError."""
    table, name = selection.table, tidy_name(name)
    if name not in names_of(table):
        places_of(table, [name], "group")  # refuses it, with a hint
    labels = column_at(selection, names_of(table).index(name)).labels
    where = f"group: {table.name}, column {name}"
    if (gaps := np.isnan(labels)).any():
        row = table.arrays["lines"][selection.reasons == 0][gaps.argmax()]
        raise InputError(f"{where} is empty in row {row}. Each row needs the name of its group.", "group")
    groups = Groups(labels)
    if len(labels) - groups.largest < 2:
        raise InputError(f"{where} puts nearly all rows in one group, so none are left to train on.", "group")
    return groups


@lru_cache(maxsize=4)
def split_of(selection: Selection, n_x: int, kind: str, group: str) -> Split:
    """kind and group: the settings `split` and `group`."""
    groups, reasons = Groups(np.arange(selection.count)), []
    if group:
        groups, reasons = named_groups(selection, group), [f"You grouped the rows by {tidy_name(group)}."]
    if kind == "auto":
        return _Search(selection, n_x, groups, reasons).split(finds_groups=not group)
    if kind == "ordered":
        return Split(groups, " ".join([*reasons, "You chose the last rows."]), groups.members)
    largest = fewest_held_out(selection.count)
    with_copies = groups.joined(copies(values_of(selection), largest, even_by_chance=True))
    if with_copies.count < groups.count and with_copies.largest <= max(largest, groups.largest):
        groups, reasons = with_copies, [*reasons, _COPIES]
    return Split(groups, " ".join(["You chose a random split.", *reasons]))


class _Series(NamedTuple):
    order: Array  # of the rows
    why: str


def _runs(labels: Array) -> int:
    """Count the stretches of equal labels."""
    return int(np.count_nonzero(np.diff(labels))) + 1


def _in_order_of(times: Array) -> Array:
    """Rows of the same time keep their order, or are turned round with a file that has the newest first."""
    places = np.arange(len(times))[:: -1 if (np.diff(times) <= 0).all() else 1]
    return places[np.argsort(times[places], kind="stable")]


class _Search:
    """Looks for replicates and then for a series. Each finding adds a sentence to the reasons."""

    def __init__(self, selection: Selection, n_x: int, groups: Groups, reasons: list[str]) -> None:
        self._selection, self._n_x, self._groups, self._reasons = selection, n_x, groups, reasons
        # Three quarters of the rows can always train, unless the user's own groups are larger.
        self._largest = max(selection.count // 4, groups.largest)
        self._rows = Scale(values := values_of(selection))(values)
        self._columns = list(columns_of(selection))

    def split(self, *, finds_groups: bool) -> Split:
        values = values_of(self._selection)
        self._join_copies(values, _COPIES)
        if finds_groups:
            self._join_copies(values[:, : self._n_x], "Some rows have the same observations.")
            x, y = np.split(self._rows, [self._n_x], axis=1)
            # The targets help to tell specimens apart, unless they are measured roughly, so both ways are
            # tried. In a large and wide table they would add too little for the time.
            for targets in (y[:, :0],) if self._n_x >= 10 and x.size > 1e6 else (y, y[:, :0]):
                near = near_copies(x, targets, self._groups, self._largest)
                self._join(near, "Some rows are nearly equal.")
            self._join_labels()
        if series := self._series(self._groups, self._rows) or self._series_through_groups():
            return Split(self._groups, " ".join([*self._reasons, series.why]), series.order)
        return Split(self._groups, " ".join(self._reasons) or "No replicates and no series were found.")

    def _join(self, groups: Groups, why: str) -> None:
        joined = self._groups.joined(groups)
        if joined.count < self._groups.count and joined.largest <= self._largest:
            self._groups = joined
            if why not in self._reasons:
                self._reasons.append(why)

    def _join_copies(self, values: Array, why: str) -> None:
        groups = copies(values, self._selection.count // 4)
        if groups.largest > 1 and (series := self._series_of_targets):
            # A series of rounded numbers passes through the same values again. A true copy follows its
            # original, or is part of a pasted block, in which each row is the next group.
            group = Groups(groups.of_row[series.order]).of_row
            steps = np.diff(group)[group[1:] <= np.maximum.accumulate(group)[:-1]]
            if np.isin(steps, (0, 1)).mean() < 0.9:
                groups = copies(values, self._selection.count // 4, odds=1e5)
        self._join(groups, why)

    def _join_labels(self) -> None:
        found = [(strength, column) for column in self._columns if (strength := self._kinship(column))]
        for _, column in sorted(found, key=lambda pair: -pair[0])[:_MOST_CLUES]:
            labels, groups, series = column.labels, Groups(column.labels), self._series_of_targets
            # In a series, a label that keeps coming back, such as the hour, does not name a specimen.
            if not series or min(_runs(labels), _runs(labels[series.order])) < 2 * groups.count:
                self._join(groups, f"Rows with the same {column.name} are alike.")

    @cached_property
    def _series_of_targets(self) -> _Series | None:
        """Row by row, whatever the groups."""
        return self._series(Groups(np.arange(len(self._rows))), self._rows[:, self._n_x :])

    def _series_through_groups(self) -> _Series | None:
        """A few long groups, such as months, are one series if it runs on between them without a jump."""
        if self._groups.largest == 1 or not (series := self._series_of_targets):
            return None
        crosses = np.diff(self._groups.of_row[series.order]) != 0
        if crosses.sum() >= self._groups.count:
            return None
        before, after = self._rows[series.order[:-1][crosses]], self._rows[series.order[1:][crosses]]
        typical = 2 * self._rows.shape[1]  # the squared distance between unrelated rows
        return series if np.median(((after - before) ** 2).sum(axis=1)) < typical / 5 else None

    def _kinship(self, column: Column) -> float:
        places, labels = self._selection.places, column.labels
        is_other = np.array(places) != column.place
        is_target = column.place in places[self._n_x :]
        if column.texts is None and not is_target and (labels != labels.round()).any():
            return 0.0
        sizes = np.unique(labels, return_counts=True)[1]
        fewest = FEWEST_GROUPS if is_other.all() else _FEWEST_VALUES
        if not fewest <= len(sizes) < len(labels) or sizes.max() > self._largest:
            return 0.0
        is_x = np.arange(len(places)) < self._n_x
        is_y = np.zeros_like(is_x) if is_target else ~is_x
        return kinship(labels, self._rows, is_x & is_other, is_y, is_quantity=column.texts is None)

    def _may_be_swept(self, column: Column) -> bool:
        """A target or a lone observation that rises in equal steps was set by the experimenter."""
        places = self._selection.places
        return column.place in places[self._n_x if self._n_x > 1 else 0 :] and not is_named_as_time(column)

    @cached_property
    def _times(self) -> list[tuple[Column, Array]]:
        """Dates come first, since a column that merely counts may not be a time."""
        others = (column for column in self._columns if not self._may_be_swept(column))
        found = [
            (column, times) for column in others if (times := times_in(column)) is not None and np.ptp(times)
        ]
        return sorted(found, key=lambda pair: pair[0].texts is None)[:_MOST_CLUES]

    def _series(self, groups: Groups, values: Array) -> _Series | None:
        """The order of time, if in that order the values of each group follow from those before."""
        clocks = {column.place for column, _ in self._times}

        def memory_along(order: Array, *, is_dated: bool = False) -> float:
            rows = groups.first_rows[order]
            others = ((column, column.labels[rows]) for column in self._columns if column.place not in clocks)
            keys = [labels for column, labels in others if self._is_key(column, labels)]
            return memory(values[rows], keys[:_MOST_CLUES], is_dated=is_dated)

        order, along = np.arange(groups.count), "the file's order"
        strength = memory_along(order)
        for column, times in self._times:
            by_time, is_dated = _in_order_of(times[groups.first_rows]), column.texts is not None
            found = memory_along(by_time, is_dated=is_dated)
            # A number that is named as a time may go round, as the hour does. Then the file knows better.
            if found and (is_dated or found > 0.99 * strength):
                order, along, strength = by_time, f"the order of {column.name}", found
                break
        if not strength:
            return None
        rows = np.argsort(np.argsort(order)[groups.of_row], kind="stable")
        return _Series(rows, f"In {along}, the rows form a series (autocorrelation {strength:.2f}).")

    def _is_key(self, column: Column, labels: Array) -> bool:
        """Whether the rows are sorted by it. Text counts only if it names a few kinds of rows."""
        if column.texts is None:
            return is_sorted(labels) or (self._may_be_swept(column) and is_clock(labels))
        return len(column.texts) <= 8 and 1 < _runs(labels) <= len(column.texts)
