"""The shape of a file's usual row of data, and what each row is when it is compared with that shape."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from estlab.engine.files.tables.cells import is_number, is_word
from estlab.engine.files.tables.rows import JOINT, Packed, cells_of, is_blank, is_blank_or_comment

_MARGIN_SHARE = 0.25  # The first column is a margin if at least this share of its cells are empty.


class RowKind(Enum):
    """What a row is. The examples are for data such as `1.5, 2, 3`."""

    DATA = auto()
    PARTIAL = auto()  # Data that lack half of their numbers or more: `1.5, ERR, `.
    LABELLED = auto()  # Data with a word for their ID: `blank, 2, 3`.
    TEXT = auto()  # A title, a setting, a note, or names.
    COMMENT = auto()
    BLANK = auto()


@dataclass(frozen=True)
class RowShape:
    """What the rows of data have in common. A "place" is the index of a cell in its row."""

    is_spaced: bool  # Spaces separate the cells, so an empty cell leaves no trace.
    number_places: list[int]  # Where most of the rows have a number. It is empty if no row has one.
    width: int  # The usual number of cells, without the empty ones at the end.
    row_count: int  # How many rows of the sample have this shape.
    digit_count: int  # How many characters the numbers of those rows take.
    has_margin: bool  # The first column is often empty.
    has_ids: bool  # The first column holds whole numbers or text, and so may identify the rows.
    has_row_names: bool  # Those IDs are all different.

    def at_number_places(self, cells: Sequence[str]) -> list[str]:
        """Return the cells that stand where the data have numbers. A missing cell is empty."""
        return [cells[place].strip() if place < len(cells) else "" for place in self.number_places]

    def resembles_data(self, row: Packed) -> bool:
        """Return whether the row is as wide as the data and ends in a number, as `x, 1, 2` may."""
        cells = cells_of(row)
        return len(cells) == self.width > 1 and is_number(cells[-1]) and not is_blank_or_comment(row)

    def kind_of(self, row: Packed) -> RowKind:
        """Return what the row is. The shape must have `number_places`."""
        if is_blank_or_comment(row):
            return RowKind.BLANK if is_blank(row) else RowKind.COMMENT
        cells = row.split(JOINT)
        first = self.number_places[0]
        last = self.number_places[-1]
        has_label = (self.has_margin or first == 0) and is_word(cells[0])
        # Two cells settle nearly every row, which keeps a wide table quick.
        if not has_label and len(cells) > last and is_number(cells[first]) and is_number(cells[last]):
            return RowKind.DATA

        values = self.at_number_places(cells)
        number_count = sum(map(is_number, values))
        if has_label or is_word(values[0]):
            has_other_numbers = number_count >= max(len(values) - 1, 1)
            return RowKind.LABELLED if has_other_numbers and self._may_be_id(cells[0]) else RowKind.TEXT
        if 2 * number_count > len(values):
            return RowKind.DATA
        if self.is_spaced and len(cells) != self.width:
            return RowKind.TEXT
        has_only_missing_values = len(cells) >= self.width and not any(map(is_word, values))
        return RowKind.PARTIAL if number_count or has_only_missing_values else RowKind.TEXT

    def _may_be_id(self, cell: str) -> bool:
        """Return whether a word at the start of a row may belong to the data, unlike a setting's name."""
        if cell.strip().endswith((":", "=")):
            return False
        is_bad_value = any(map(is_number, cell.split()))  # Such as "about 5".
        return self.has_ids or is_bad_value


@dataclass(frozen=True)
class _SampledRow:
    cells: list[str]
    number_places: list[int]

    @property
    def weight(self) -> float:
        """The count of its numbers, times the share of its filled cells that are numbers."""
        filled_count = len(self.cells) - self.cells.count("")
        return len(self.number_places) ** 2 / filled_count


def usual_shape(sample: Sequence[Packed], is_spaced: bool) -> RowShape:
    """Return the shape of the rows that hold most of the sample's numbers."""
    rows = _heaviest_group(sample)
    votes = Counter(place for row in rows for place in row.number_places)
    number_places = sorted(place for place, count in votes.items() if 2 * count > len(rows))
    widths = Counter(len(row.cells) for row in rows)
    first_cells = [row.cells[0].strip() for row in rows]
    starts_with_measurements = 0 in number_places and re.search(r"[-.,]", "".join(first_cells)) is not None
    return RowShape(
        is_spaced,
        number_places,
        width=max(widths, key=lambda width: widths[width], default=0),
        row_count=len(rows),
        digit_count=sum(len(row.cells[place].strip(" ,")) for row in rows for place in row.number_places),
        has_margin=first_cells.count("") >= _MARGIN_SHARE * len(rows),
        has_ids=not starts_with_measurements,
        has_row_names=not starts_with_measurements and len(set(first_cells)) == len(rows),
    )


def _heaviest_group(sample: Sequence[Packed]) -> list[_SampledRow]:
    """Group the rows by the places of their first and last number. Return the group of most weight."""
    groups: dict[tuple[int, int], list[_SampledRow]] = defaultdict(list)
    for row in sample:
        if is_blank_or_comment(row):
            continue
        cells = cells_of(row)
        places = [place for place, cell in enumerate(cells) if is_number(cell)]
        if places:
            groups[places[0], places[-1]].append(_SampledRow(cells, places))
    return max(groups.values(), key=lambda group: sum(row.weight for row in group), default=[])
