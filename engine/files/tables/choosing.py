"""Chooses which of a file's rows are the table to read: those that the user names, or the longest table."""

from bisect import bisect_left
from dataclasses import dataclass, field
from pathlib import Path

from estlab.engine.core.errors import InputError
from estlab.engine.files.tables.header import find_header, has_numbers_as_names
from estlab.engine.files.tables.layout import FEW_ROWS, TableRows, find_tables
from estlab.engine.files.tables.reading import Reading
from estlab.engine.files.tables.rows import (
    Packed,
    cells_of,
    count_cells,
    is_blank,
    is_blank_or_comment,
    sample_of,
)
from estlab.engine.files.tables.shape import RowKind, RowShape, usual_shape

_ROWS_UNDER_HEADER = 10  # Only so many give the shape under a named header, since another table may follow.
_ROWS_COMPARED = 50  # A first row of numbers is compared with this many rows, to see whether it is names.


@dataclass(frozen=True)
class FileRows:
    """The rows of one file or sheet."""

    path: Path
    rows: list[Packed]
    lines: list[int]  # Each row's number in the file. They may skip, as a quoted cell can take several lines.

    def index_of(self, line: int) -> int:
        """Return the index of the first row that has this number or a higher one."""
        return bisect_left(self.lines, line)

    def span_of(self, table: TableRows) -> str:
        """Return the table's rows of data as the user would write them, such as "17-136"."""
        return f"{self.lines[table.data[0]]}-{self.lines[table.data[-1]]}"


@dataclass(frozen=True)
class ChosenTable:
    rows: TableRows
    shape: RowShape
    remarks: list[str] = field(default_factory=list)


def choose_table(file: FileRows, reading: Reading, is_spaced: bool) -> ChosenTable:
    """Return the rows that the user named, the table under the header that they named, or the longest."""
    start = file.index_of(reading.row_slice.start + 1)
    header_line = int(reading.row or 0)
    if header_line:
        header = file.index_of(header_line)
        start = max(start, header + 1)
        shape = usual_shape(file.rows[start : start + _ROWS_UNDER_HEADER], is_spaced)
    else:
        header = None
        shape = usual_shape(sample_of(file.rows[start:]), is_spaced)

    tables = find_tables(file.rows, shape, start, header) if shape.number_places else []
    if not tables:
        where = " in those rows" if start else ""
        raise InputError(f"{file.path} holds no numbers{where}.")
    if reading.rows:
        data = [index for index in range(start, len(file.rows)) if not is_blank_or_comment(file.rows[index])]
        if not reading.row:
            header = _header_above(file, data, shape)
        return ChosenTable(TableRows(data, header), shape)

    if header is None:
        chosen = _longest(file, tables, shape)
    else:
        remarks = ["one of several tables"] if _other_tables(tables, tables[0]) else []
        chosen = ChosenTable(tables[0], shape, remarks)
    if chosen.rows.segment_count > 1:
        chosen.remarks.append(f"{chosen.rows.segment_count:,} segments with the same names joined")
    if reading.row:
        chosen.rows.header = header
    elif chosen.rows.header is None:
        _take_numbers_as_names(file, chosen)
    return chosen


def _header_above(file: FileRows, data: list[int], shape: RowShape) -> int | None:
    """Return the header of rows that the user named, unless it belongs to a table of another width."""
    header = find_header(file.rows, range(data[0]), shape)
    if header is None:
        return None
    skipped = [row for row in file.rows[header + 1 : data[0]] if shape.kind_of(row) is RowKind.DATA]
    cell_counts = {count_cells(row) for row in (file.rows[header], *skipped)}
    is_foreign = bool(skipped) and count_cells(file.rows[data[0]]) not in cell_counts
    return None if is_foreign else header


def _other_tables(tables: list[TableRows], chosen: TableRows) -> list[TableRows]:
    """Return the tables that are not read. A few rows of numbers with no names are settings, and no table."""
    others = [table for table in tables if table is not chosen]
    return [table for table in others if table.header is not None or len(table.data) > FEW_ROWS]


def _longest(file: FileRows, tables: list[TableRows], shape: RowShape) -> ChosenTable:
    """Return the table with the most rows, with a remark on how to read the next one."""
    longest = max(tables, key=lambda table: len(table.data))
    others = _other_tables(tables, longest)
    if not others:
        return ChosenTable(longest, shape)
    for other in others:
        _refuse_if_one_table(file, longest, other)
    second = max(others, key=lambda table: len(table.data))
    advice = f"add #rows {file.span_of(second)} to the file's name for the next longest"
    own_shape = usual_shape(sample_of([file.rows[index] for index in longest.data]), shape.is_spaced)
    return ChosenTable(longest, own_shape, [f"the longest of several tables ({advice})"])


def _refuse_if_one_table(file: FileRows, chosen: TableRows, other: TableRows) -> None:
    """Refuse two tables that could as well be one, with a note among its rows that looks like names."""
    upper, lower = sorted((chosen, other), key=lambda table: table.data[0])
    if upper.header is None or lower.header is None or len(other.data) <= FEW_ROWS:
        return
    between = file.rows[upper.data[-1] : lower.data[0]]
    if any(map(is_blank, between)) or upper.cell_counts.isdisjoint(lower.cell_counts):
        return
    raise InputError(
        f"{file.path}, row {file.lines[lower.header]:,} could start another table, or be a note among the "
        f"data. Add #rows {file.span_of(upper)} to its name for the first table, or "
        f"#rows {file.lines[upper.data[0]]}- for all the rows."
    )


def _take_numbers_as_names(file: FileRows, chosen: ChosenTable) -> None:
    """Make the top row the header of a table that has none, if its numbers are names such as wavelengths."""
    table = chosen.rows
    top = table.data[0]
    if top > 0 and chosen.shape.resembles_data(file.rows[top - 1]):
        top -= 1
    compared = sorted({top, *table.data[:_ROWS_COMPARED]})
    if not has_numbers_as_names([file.rows[index] for index in compared], chosen.shape):
        return
    if cells_of(file.rows[top]) == ["0", "1"]:  # These are pandas' names, but also a likely first point.
        line = file.lines[top]
        advice = f"add #row {line} to the file's name if they are names, or #row 0 if they are data"
        raise InputError(f"{file.path}, row {line:,} has 0 and 1: {advice}.")
    table.header = top
    table.data = [index for index in table.data if index != top]
    chosen.remarks.append("numbers among the names (add #row 0 to the file's name if they are data)")
