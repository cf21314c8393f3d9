"""Looks through a table for rows that are not independent: copies, replicates, specimens and series."""

from collections.abc import Iterator

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.lab_common.columns import Selection
from estlab.engine.labs.measured.clues import LabelledColumn, columns_of
from estlab.engine.labs.measured.few_specimens import (
    MOST_SPECIMENS,
    are_specimens,
    clear_clusters,
    holds_codes,
)
from estlab.engine.labs.measured.kinship import kinship
from estlab.engine.labs.measured.replicates import FEWEST_GROUPS, near_copies
from estlab.engine.labs.measured.time_order import TimeOrders, TimeSeries, count_runs
from estlab.engine.numerics.repeats import Groups, copies
from estlab.engine.numerics.scale import Scale

COPIES = "Some rows are copies of others."

_MOST_LABELS = 3  # At most this many columns are taken to name the specimens.
_FIRST_LOOK = 200  # A column with many values in this many rows is passed over without reading it all.
# With this many observations and this many cells, the targets add too little to the search for their time.
_WIDE = 10
_LARGE = 1e6
_IN_STEP = 0.9  # Repeated rows are true copies if this share of them follow their originals.
_ODDS_IN_A_SERIES = 1e5  # A rounded series meets its own values far more often than independent rows do.
_SMALL_JUMP = 0.2  # A jump is smooth if its square is below this share of that between unrelated rows.


class SplitSearch:
    """Each finding joins some of `groups`, and adds a sentence to `reasons`."""

    def __init__(self, selection: Selection, values: Array, n_x: int, groups: Groups) -> None:
        """values: the usable rows, with the observations first. groups: those that are known already."""
        self.groups = groups
        self.reasons: list[str] = []
        self._places = np.array(selection.places)
        self._values = values
        self._n_x = n_x
        self._rows = Scale(values)(values)
        self._x, self._y = np.hsplit(self._rows, [n_x])
        self._columns = list(columns_of(selection))
        self._orders = TimeOrders(self._columns, selection.places[:n_x], selection.places[n_x:])
        # A larger group is more likely a kind of row. Only the test for a few specimens can accept one.
        self._largest = max(len(values) // 4, groups.largest)

    def join_copies(self) -> None:
        self._join(self._copies_in(self._values), COPIES)

    def join_replicates(self) -> None:
        """Join the rows that seem to measure the same specimen."""
        self._join(self._copies_in(self._values[:, : self._n_x]), "Some rows have the same observations.")
        # The targets help to tell specimens apart, unless they are measured roughly. So both ways are tried.
        if self._n_x < _WIDE or self._x.size <= _LARGE:
            self._join_near_copies(self._y)
        no_targets = self._y[:, :0]
        self._join_near_copies(no_targets)
        self._join_by_labels()
        self._join_few_specimens()

    def series(self) -> TimeSeries | None:
        """Return the order of time, if the groups found so far form a series."""
        return self._orders.series(self.groups, self._rows) or self._series_through_groups()

    def _join(self, groups: Groups, why: str, largest: int = 0) -> None:
        """Join the groups with those found so far, unless one would grow too large."""
        joined = self.groups.joined(groups)
        if joined.count < self.groups.count and joined.largest <= max(self._largest, largest):
            self.groups = joined
            if why not in self.reasons:
                self.reasons.append(why)

    def _copies_in(self, values: Array) -> Groups:
        """Return the groups of equal rows, unless they are equal by chance."""
        largest = len(values) // 4
        groups = copies(values, largest)
        if groups.largest == 1 or not self._series_of_targets:
            return groups
        # In a series, a true copy follows its original. Or it lies in a pasted block, in which each row
        # repeats the next group.
        in_time = Groups(groups.of_row[self._series_of_targets.order]).of_row
        is_repeat = in_time[1:] <= np.maximum.accumulate(in_time)[:-1]
        is_same_or_next_group = np.isin(np.diff(in_time), (0, 1))
        if is_same_or_next_group[is_repeat].mean() >= _IN_STEP:
            return groups
        return copies(values, largest, odds=_ODDS_IN_A_SERIES)

    def _join_near_copies(self, targets: Array) -> None:
        self._join(near_copies(self._x, targets, self.groups, self._largest), "Some rows are nearly equal.")

    def _join_by_labels(self) -> None:
        """Join the rows that share a label, for the columns under which rows are most alike."""
        strengths = {column.place: self._kinship(column) for column in self._columns}
        labelling = [column for column in self._columns if strengths[column.place] > 0]
        labelling.sort(key=lambda column: -strengths[column.place])
        for column in labelling[:_MOST_LABELS]:
            groups = Groups(column.labels)
            if not self._keeps_coming_back(groups):
                self._join(groups, f"Rows with the same {column.name} are alike.")

    def _keeps_coming_back(self, groups: Groups) -> bool:
        """Return whether the labels go round in a series, as the hour does. Then they name no specimens."""
        if not self._series_of_targets:
            return False
        in_time = groups.of_row[self._series_of_targets.order]
        return min(count_runs(groups.of_row), count_runs(in_time)) >= 2 * groups.count

    def _kinship(self, column: LabelledColumn) -> float:
        """Return how alike the rows with one value in this column are, or 0 if it cannot be a label."""
        if not self._may_be_label(column):
            return 0.0
        sizes = np.unique_counts(column.labels).counts
        # A chosen column with few values holds levels or classes.
        fewest = MOST_SPECIMENS + 1 if column.place in self._places else FEWEST_GROUPS
        if not fewest <= len(sizes) < len(column.labels) or sizes.max() > self._largest:
            return 0.0
        is_x = np.arange(len(self._places)) < self._n_x
        is_y = np.zeros_like(is_x) if self._is_target(column) else ~is_x
        is_other = self._places != column.place
        return kinship(column.labels, self._rows, is_x & is_other, is_y, is_quantity=not column.is_text)

    def _is_target(self, column: LabelledColumn) -> bool:
        return column.place in self._places[self._n_x :]

    def _may_be_label(self, column: LabelledColumn) -> bool:
        """Return whether it holds texts or whole numbers, or is a target, which all scans may share."""
        return (
            column.is_text or self._is_target(column) or bool((column.labels == column.labels.round()).all())
        )

    def _join_few_specimens(self) -> None:
        """Join the rows into a few large groups, if those are specimens."""
        is_code = holds_codes(self._values)
        x_is_code, y_is_code = np.split(is_code, [self._n_x])
        if x_is_code.all():
            return
        x = self._x[:, ~x_is_code] if x_is_code.any() else self._x
        for groups in self._few_groups(self._rows[:, ~is_code] if is_code.any() else self._rows):
            if are_specimens(groups, x, self._y, y_is_codes=bool(y_is_code.all())):
                self._join(groups, "The rows seem to be scans of a few specimens.", groups.largest)
                return

    def _few_groups(self, measured: Array) -> Iterator[Groups]:
        """Yield the ways to part the rows into a few groups: by a label, and by their measured values."""
        for column in self._columns:
            if len(np.unique(column.labels[:_FIRST_LOOK])) <= MOST_SPECIMENS and self._may_be_label(column):
                yield Groups(column.labels)
        # The finest clusters come first, since two specimens that are alike may pass for one.
        yield from reversed(list(clear_clusters(measured)))

    @cached_property
    def _series_of_targets(self) -> TimeSeries | None:
        """The series that the targets form row by row, whatever the groups."""
        return self._orders.series(Groups.singles(len(self._y)), self._y)

    def _series_through_groups(self) -> TimeSeries | None:
        """Return the series if it runs on without a jump through a few long groups, such as months."""
        if self.groups.largest == 1 or not self._series_of_targets:
            return None
        order = self._series_of_targets.order
        borders = np.flatnonzero(np.diff(self.groups.of_row[order]))
        if len(borders) >= self.groups.count:  # Some group comes back.
            return None
        jumps = self._rows[order[borders + 1]] - self._rows[order[borders]]
        between_unrelated = 2 * self._rows.shape[1]  # Two standard values differ with the variance 2.
        is_smooth = np.median(np.vecdot(jumps, jumps)) < _SMALL_JUMP * between_unrelated
        return self._series_of_targets if is_smooth else None
