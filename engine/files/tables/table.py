"""Named columns of numbers, as every format gives them, and their conversion to the arrays that labs read."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.wording import counted
from estlab.engine.files.tables.cells import NO_VALUE
from estlab.engine.files.tables.rows import JOINT, Packed
from estlab.engine.lab_common.columns import EMPTY, MAX_COLUMNS, NOT_A_NUMBER, packed_texts, tidy_name

MAX_ROWS = 2_000_000
MAX_CELLS = 60_000_000
MAX_BYTES = 600_000_000
NUMBER_KINDS = "fiubc"  # These are numpy's floats, integers, unsigned integers, booleans and complex numbers.
LARGEST = 1e100  # A larger number counts as no value, so that sums of squares cannot overflow.

# Meters write 9.9E+37 or 9.91E+37 for a value past their range.
_OVERLOAD_ABOVE = 9.89e37
_OVERLOAD_UP_TO = 1e38
_PREVIEW_ROWS = 12
_PREVIEW_TEXT = "U40"  # The preview keeps 40 characters of a cell.
_QUOTED_CHARACTERS = 30


def check_size(path: Path, rows: int = 1, columns: int = 1) -> None:
    """Refuse a table of this size if it is past a limit."""
    too_large = f"{path} has more than the limit of"
    if columns > MAX_COLUMNS:
        advice = "If the samples run along the rows, add #samples across to its name."
        raise InputError(f"{too_large} {MAX_COLUMNS:,} columns. {advice}")
    if rows > MAX_ROWS:
        raise InputError(f"{too_large} {MAX_ROWS:,} rows. To read a part, add #rows 1-100000 to its name.")
    check_cell_count(path, rows * columns)


def check_cell_count(path: Path, count: int) -> None:
    """Refuse a file with too many cells, whatever their shape."""
    if count > MAX_CELLS:
        raise InputError(f"{path} has more than the limit of {MAX_CELLS:,} cells.")


@dataclass
class Column:
    name: str  # It may be empty, or the same as another column's.
    values: Array  # Real or complex, with NaN for a cell that is no number.
    cells: Packed | None = None  # The cells as they were written, if they came as text.
    doubt: str = ""  # The message that refuses this column if it is used, because it has two readings.
    is_aside: bool = False  # It is no measurement, and so is not chosen by default.


@dataclass(frozen=True)
class _RealColumn:
    """A column as the labs get it. A complex column gives two of them."""

    name: str
    values: Array
    source: Column
    is_aside: bool


@dataclass(frozen=True)
class _Gaps:
    """The cells of one column that have no value."""

    rows: Array  # Their indices.
    texts: Array  # What each holds.
    is_text: Array  # Whether that is something else than an empty cell or a sign such as NA.


@dataclass
class ParsedTable:
    """Columns, and an account of where they were found."""

    columns: list[Column]
    lines: Array  # Each row's number in the file. Values past the last of these rows are left out.
    remarks: list[str] = field(default_factory=list)  # Phrases that tell the user how the file was read.
    header_row: int = -1  # It is 0 if there is none, and −1 if the format has no rows of text.
    sheets: list[str] = field(default_factory=list)  # The one that was read comes first.
    unread: list[str] = field(default_factory=list)  # The variables or rows that were left out.
    are_columns_chosen: bool = False  # The user named the columns, so all are taken by default.

    def as_data_file(self, path: Path) -> DataFile:
        """Return the table as the arrays that `estlab.engine.lab_common.columns` describes.

        The path only names the result: nothing is read from it.
        """
        names = _unique_names(column.name for column in self.columns)
        complex_names = []
        columns = []
        for name, column in zip(names, self.columns, strict=True):
            columns += _real_columns(name, column, len(self.lines))
            if np.iscomplexobj(column.values):
                complex_names.append(name)
        check_size(path, len(self.lines), len(columns))

        arrays = self._cell_arrays(columns)
        if arrays["why"].all():
            raise InputError(f"{path} holds no numbers.")
        arrays |= {
            "lines": self.lines.astype(np.int32),
            "names": np.array(_unique_names(column.name for column in columns), str),
            "doubts": np.array([column.source.doubt for column in columns], str),
            "aside": np.flatnonzero([column.is_aside for column in columns]),
            "complex": np.array(complex_names, str),
            "header_row": np.array(self.header_row),
            "sheets": np.array(self.sheets, str),
            "unread": np.array(self.unread, str),
        }
        if self.are_columns_chosen:
            arrays["columns_are_chosen"] = np.array(True)

        remarks = [f"{counted(len(self.lines), 'row')} of {counted(len(columns), 'column')}"]
        if complex_names:
            remarks.append("complex numbers as their real and imaginary parts")
        return DataFile(str(path), arrays, ", ".join(remarks + self.remarks) + ".")

    def _cell_arrays(self, columns: list[_RealColumn]) -> dict[str, Array]:
        """Return the arrays that hold each cell's value, or else why it has none and what it holds."""
        row_count = len(self.lines)
        values = np.empty((row_count, len(columns)), order="F")  # In this order, columns are quick to fill.
        why = np.zeros((row_count, len(columns)), np.uint8)
        preview = np.full((min(row_count, _PREVIEW_ROWS), len(columns)), "", _PREVIEW_TEXT)
        first_texts = [""] * len(columns)
        arrays = {}
        for place, column in enumerate(columns):
            gaps = _gaps_in(column.source, row_count)
            values[:, place] = column.values
            values[gaps.rows, place] = np.nan
            why[gaps.rows, place] = np.where(gaps.is_text, NOT_A_NUMBER, EMPTY)
            is_previewed = gaps.rows < _PREVIEW_ROWS
            preview[gaps.rows[is_previewed], place] = gaps.texts[is_previewed]
            if gaps.is_text.any():
                first = gaps.is_text.argmax()
                line = self.lines[gaps.rows[first]]
                first_texts[place] = f"row {line:,} has {gaps.texts[first][:_QUOTED_CHARACTERS]}"
                arrays[f"texts {place}"] = packed_texts(gaps.texts[gaps.is_text])
        return arrays | {
            "values": np.ascontiguousarray(values),
            "why": why,
            "preview": preview,
            "first_texts": np.array(first_texts, str),
        }


def _real_columns(name: str, column: Column, row_count: int) -> list[_RealColumn]:
    """Return the column itself, or its two parts if it is complex. A part that never varies is set aside."""
    values = column.values[:row_count]
    if not np.iscomplexobj(values):
        return [_RealColumn(name, values, column, column.is_aside)]
    parts = []
    for part_name, part in (("real", values.real), ("imag", values.imag)):
        is_constant = bool((part == part[:1]).all())
        parts.append(_RealColumn(f"{name} {part_name}", part, column, column.is_aside or is_constant))
    return parts


def _gaps_in(column: Column, row_count: int) -> _Gaps:
    """Return the cells that hold no number, too large a number, or a meter's code for an overload."""
    values = column.values[:row_count]
    sizes = np.abs(values.astype(complex if np.iscomplexobj(values) else float))
    is_overload = (sizes > _OVERLOAD_ABOVE) & (sizes <= _OVERLOAD_UP_TO)
    is_gap = np.isnan(sizes) | (sizes >= LARGEST) | is_overload
    if column.cells is not None and is_gap.any():
        texts = [cell.strip() for cell in compress(column.cells.split(JOINT), is_gap)]
    else:
        texts = [str(size) for size in sizes[is_gap]]
    is_text = [text.casefold() not in NO_VALUE for text in texts]
    return _Gaps(np.flatnonzero(is_gap), np.array(texts, object), np.array(is_text, bool))


def _unique_names(names: Iterable[str]) -> list[str]:
    """Return tidy names that all differ. If the third is empty it is "column 3", and if a repeat "a (3)"."""
    unique: list[str] = []
    taken: set[str] = set()
    for number, written in enumerate(names, 1):
        name = tidy_name(written) or f"column {number}"
        if name in taken:
            name = f"{name} ({number})"
        while name in taken:
            name += "+"
        unique.append(name)
        taken.add(name)
    return unique
