"""Chooses which rows must stay together, and whether to hold out random rows or the last ones."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.core.errors import InputError
from estlab.engine.lab_common.columns import Selection, names_of, place_of
from estlab.engine.labs.measured.clues import column_at
from estlab.engine.labs.measured.picking import Picked, values_of
from estlab.engine.labs.measured.split_search import COPIES, SplitSearch
from estlab.engine.numerics.repeats import Groups, copies

_ENOUGH_HELD_OUT = 200  # However large the table is, no more rows than this must be held out.


@dataclass(frozen=True, eq=False)
class RowSplit:
    """How every trial parts the rows into those that train and those that are held out."""

    groups: Groups  # Each stays on one side.
    why: str  # These sentences tell the user the reason.
    order: Array | None = None  # In a series: the rows from the first to the last, group after group.

    @property
    def kind(self) -> str:
        if self.order is not None:
            return "ordered"
        return "groups" if self.groups.largest > 1 else "random"

    @cached_property
    def group_numbers(self) -> Array:
        """For each row, a number that its group shares. In a series, it rises with time."""
        if self.order is None:
            return self.groups.of_row
        starts_a_group = np.diff(self.groups.of_row[self.order], prepend=-1) != 0
        numbers = np.empty(len(self.order), int)
        numbers[self.order] = np.cumsum(starts_a_group)
        return numbers

    def past(self, wanted: int) -> int:
        """Return how many rows of a series train: the fewest whole groups with that many, but never all."""
        ends = np.bincount(self.group_numbers).cumsum()[:-1]
        enough = int(np.searchsorted(ends, wanted))
        return int(ends[min(enough, len(ends) - 1)])


def fewest_held_out(count: int) -> int:
    """Return how many of `count` rows can never train: a tenth, but at least 2 and at most 200."""
    return max(2, min(count // 10, _ENOUGH_HELD_OUT))


@lru_cache(maxsize=2)
def named_groups(selection: Selection, name: str) -> Groups:
    """Return the groups in the column that the user names, or raise InputError."""
    table = selection.table
    place = place_of(table, name, "group")
    labels = column_at(selection, place).labels
    where = f"group: {table.name}, column {names_of(table)[place]}"
    is_empty = np.isnan(labels)
    if is_empty.any():
        row = selection.file_rows[is_empty.argmax()]
        raise InputError(f"{where} is empty in row {row}. Each row needs the name of its group.", "group")
    groups = Groups(labels)
    if len(labels) - groups.largest < 2:
        raise InputError(f"{where} puts nearly all rows in one group, so none are left to train on.", "group")
    return groups


@lru_cache(maxsize=4)
def split_of(picked: Picked, kind: str, group: str) -> RowSplit:
    """Return the split for the settings `split` and `group`."""
    selection = picked.selection
    values = values_of(selection)
    if group:
        groups = named_groups(selection, group)
        reasons = [f"You grouped the rows by {group}."]
    else:
        groups = Groups.singles(selection.count)
        reasons = []

    if kind == "ordered":
        return RowSplit(groups, " ".join([*reasons, "You chose the last rows."]), groups.members)
    if kind == "random":
        return _random_split(values, groups, reasons)

    search = SplitSearch(selection, values, len(picked.observations), groups)
    search.join_copies()
    if not group:
        search.join_replicates()
    reasons += search.reasons
    if series := search.series():
        return RowSplit(search.groups, " ".join([*reasons, series.why]), series.order)
    return RowSplit(search.groups, " ".join(reasons) or "No repeats or time order were found.")


def _random_split(values: Array, groups: Groups, reasons: list[str]) -> RowSplit:
    """Return the split in which only the user's groups and exact copies stay together."""
    reasons = ["You chose a random split.", *reasons]
    largest = fewest_held_out(len(values))
    with_copies = groups.joined(copies(values, largest, even_by_chance=True))
    if with_copies.count < groups.count and with_copies.largest <= max(largest, groups.largest):
        return RowSplit(with_copies, " ".join([*reasons, COPIES]))
    return RowSplit(groups, " ".join(reasons))
