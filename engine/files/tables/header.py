"""Finds a table's header, which is the row that holds the names of its columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from estlab.engine.files.tables.cells import is_fault, is_number, is_word, to_number
from estlab.engine.files.tables.rows import (
    JOINT,
    Packed,
    cells_of,
    count_cells,
    is_blank,
    is_blank_or_comment,
)
from estlab.engine.files.tables.shape import RowShape
from estlab.engine.files.tables.table import LARGEST

ROWS_SEARCHED = 100  # A header is looked for in this many rows.

_UNIT = re.compile(
    r"""
      [\[(] .* [\])]                                        # anything in brackets
    | [kMmµμun]? (m|g|s|V|A|K|Pa|Hz|W|N|l|L|bar|Ohm|Ω)      # a symbol, with a prefix or without
    | % | (°|deg)[ ]?[CF]? | h | min | dB\w? | pp[mb] | rpm | psi
    | \w{1,3} / \w{1,3} \^? [²³23]?                         # a ratio, such as m/s^2
    | (?i: (sec(ond)?|volt|amp(ere)?|watt|degree) s? )
    """,
    re.VERBOSE,
)
_NUMBERED_CHANNELS = re.compile(r"[^\0\d]+(\0\d)+\0*")  # Such as: time, 1, 2.
_COMMENT_SIGN = re.compile(r"^[#%]+ *(?=[^\0])")
# This matches a "#" or a "Data:" that stands in a cell of its own.
_LEADING_SIGN_AND_LABEL = re.compile(r"^([#%]\0)?([^\0]*:\0)?")
_JOINT_BEFORE_BRACKET = re.compile(r"\0(?=[\[(])")
WIDE_GAP = re.compile(" {2,}")
_NUMBER_AND_LETTERS = re.compile(r"[\d.,]+ ?[^\W\d]+")  # Such as 850 nm.

# A value is far from a column if it differs from the mean by more than this many times the column's range.
_FAR_RANGES = 3.5
# Numbers in order are taken for wavelengths only on this much evidence, since data may be in order by chance.
_FEWEST_WAVELENGTHS = 4
_FEWEST_ROWS_BELOW = 3
_LEAST_FAR_SHARE = 0.75


def names_in(row: Packed, shape: RowShape) -> list[str]:
    """Return the row's cells as names, each at the place of the column that it names."""
    row = _COMMENT_SIGN.sub("", row)
    if shape.is_spaced and (count_cells(row) > shape.width or is_blank_or_comment(row)):
        row = _LEADING_SIGN_AND_LABEL.sub("", row)
        row = _JOINT_BEFORE_BRACKET.sub(" ", row)  # "Time (s)" is one name.
    names = [cell.strip() for cell in cells_of(row)]

    # Some instruments align the names with spaces, whatever separates the data. One gap could be in a title.
    if len(names) == 1 and shape.width > 2:
        aligned = WIDE_GAP.split(names[0])
        if len(aligned) == shape.width:
            return aligned
    lacks_one_name = count_cells(row) == shape.width - 1 and (shape.is_spaced or JOINT in row)
    if lacks_one_name and shape.has_row_names:  # R gives its column of row names no name.
        return ["", *names]
    return names


def words_among(cells: Sequence[str]) -> list[str]:
    """Return the cells that could be names. Beside a true word, one such as "Error" is a name too."""
    if not any(map(is_word, cells)):
        return []
    return [cell for cell in cells if is_word(cell) or is_fault(cell)]


def words_over_numbers(row: Packed, shape: RowShape) -> list[str]:
    """Return the words over the columns of numbers, or none if the row cannot hold their names or units."""
    names = names_in(row, shape)
    cells = shape.at_number_places(names)
    if any(map(is_number, cells)) or (shape.is_spaced and len(names) != shape.width):
        return []
    words = words_among(cells)
    named_count = len(words)
    if not cells[0]:  # A column of row numbers needs no name.
        named_count += 1
    return words if 2 * named_count > len(cells) else []


@dataclass(frozen=True)
class _Candidate:
    """A row with words over the columns of numbers."""

    index: int
    names: list[str]
    words: list[str]

    @property
    def holds_units(self) -> bool:
        units = [word for word in self.words if _UNIT.fullmatch(word)]
        return 2 * len(units) >= len(self.words)

    @property
    def repeats_a_word(self) -> bool:
        return len(set(self.words)) < len(self.words)


def find_header(rows: Sequence[Packed], above: range, shape: RowShape) -> int | None:
    """Return the index of the header among the rows `above` the data, or None if there is none.

    It is the nearest row that has a different word over each column of numbers, and is no row of units.
    """
    candidates = _candidates(rows, above, shape)
    if not candidates:
        return None
    nearest = candidates[0]
    before = nearest.index - 1
    if nearest.holds_units and before in above and _NUMBERED_CHANNELS.fullmatch(rows[before]):
        return before

    indices = {candidate.index for candidate in candidates}
    headers = []
    for candidate in candidates:
        is_units_under_names = candidate.holds_units and candidate.index - 1 in indices
        if not candidate.repeats_a_word and not is_units_under_names:
            headers.append(candidate)
    if not headers:
        return nearest.index
    if len(headers) > 1:
        lower, upper = headers[:2]
        has_known_units = any(other.holds_units for other in candidates if other is not upper)
        if not has_known_units and _may_be_units_of(lower, upper, shape):
            return upper.index
    return headers[0].index


def _candidates(rows: Sequence[Packed], above: range, shape: RowShape) -> list[_Candidate]:
    """Return the rows that could hold names or units, nearest to the data first."""
    found: list[_Candidate] = []
    for index in reversed(above[-ROWS_SEARCHED:]):
        row = rows[index]
        if found and is_blank(row):
            break
        if is_blank_or_comment(row) and index != above[-1]:  # NumPy writes the names as the last comment.
            continue
        words = words_over_numbers(row, shape)
        if words:
            found.append(_Candidate(index, names_in(row, shape), words))
    uncommented = [candidate for candidate in found if not is_blank_or_comment(rows[candidate.index])]
    found = uncommented or found
    # A row that is narrower than the nearest one is a title or a setting.
    return [candidate for candidate in found if len(candidate.names) >= len(found[0].names)]


def _may_be_units_of(lower: _Candidate, upper: _Candidate, shape: RowShape) -> bool:
    """Return whether `lower` stands under full names as their units would, but in unknown words."""
    if lower.index != upper.index + 1 or len(lower.names) != len(upper.names):
        return False
    # With only two cells, the upper row could be a setting and its value.
    return len(upper.names) > 2 and all(shape.at_number_places(upper.names))


def has_numbers_as_names(rows: Sequence[Packed], shape: RowShape) -> bool:
    """Return whether the first of these rows of numbers is so unlike the others that it must be their names.

    There are three such forms: `x, 1, 2`; pandas' `0, 1, 2`; and wavelengths in order.
    """
    cells = [shape.at_number_places(cells_of(row)) for row in rows]
    values = np.array([[to_number(cell) for cell in row] for row in cells], complex).real
    is_value = abs(values) < LARGEST
    below = values[1:][is_value[1:].all(axis=1)]
    if not below.size:
        return False
    top_cells = cells[0]
    top = values[0][is_value[0]]
    is_far = abs(values[0] - below.mean(axis=0)) > _FAR_RANGES * np.ptp(below, axis=0)
    is_far = is_far[is_value[0]]

    # The first form, x, 1, 2, has a word among its numbers.
    if any(is_word(cell) or _NUMBER_AND_LETTERS.fullmatch(cell) for cell in top_cells):
        is_whole = top % 1 == 0
        return bool((is_far | is_whole).all())

    # The second form, which pandas writes, is 0, 1, 2.
    counts_from_zero = [cell for cell in top_cells if cell] == [str(number) for number in range(len(top))]
    if counts_from_zero and len(top) > 1:
        has_fractions_below = bool((below % 1).any())
        return has_fractions_below or not top_cells[0]

    # The third form is wavelengths, which are in order and far from the values under them.
    if len(top) < _FEWEST_WAVELENGTHS or len(below) < _FEWEST_ROWS_BELOW:
        return False
    steps = np.diff(top)
    is_in_order = (steps > 0).all() or (steps < 0).all()
    return bool(is_in_order and is_far.mean() >= _LEAST_FAR_SHARE)
