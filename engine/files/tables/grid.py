"""Turns the rows of a text file or a sheet into named columns of numbers."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import numpy as np

from estlab.engine.core.cancel import report_progress
from estlab.engine.core.errors import InputError
from estlab.engine.files.tables.cells import is_number
from estlab.engine.files.tables.choosing import ChosenTable, FileRows, choose_table
from estlab.engine.files.tables.header import names_in
from estlab.engine.files.tables.numbers import parse_columns
from estlab.engine.files.tables.reading import Reading
from estlab.engine.files.tables.rows import (
    JOINT,
    NumberedRow,
    Packed,
    cells_of,
    count_cells,
    is_blank_or_comment,
)
from estlab.engine.files.tables.summaries import drop_summary_rows
from estlab.engine.files.tables.table import Column, ParsedTable, check_size

# What pandas and R call a column of row numbers. No name at all matches too.
_INDEX_NAME = re.compile(r"(Unnamed: \d+(\.\d+)?|\.\.\.1|level_\d|[Ii]ndex)?")
_CELLS_AT_ONCE = 50_000  # Only so many cells are separate strings at one time, to save memory.
_ROWS_BETWEEN_REPORTS = 1000
_ROWS_MEASURED = 1000  # The widest of this many first rows gives the table's width.


def table_of(
    path: Path,
    source: Iterable[NumberedRow],
    reading: Reading,
    *,
    is_spaced: bool = False,
    is_sheet: bool = False,
) -> ParsedTable:
    """Return the table that is found among the rows. `path` is only for messages.

    `is_spaced` says that spaces separated the cells. `is_sheet` says that they come from a spreadsheet, where
    cells to the right of the table are notes.
    """
    file = _packed_rows(path, source, reading)
    if reading.samples == "across":
        return _turned_table(file, reading)

    chosen = choose_table(file, reading, is_spaced)
    names = _column_names(file, chosen, is_sheet)
    check_size(path, len(chosen.rows.data), len(names))
    rows = _rows_of_one_width(file, chosen, len(names), is_sheet)
    parsed = parse_columns(names, _columns_of(rows, len(names)), reading.decimal)
    set_aside_non_measurements(parsed.columns)

    table = ParsedTable(
        parsed.columns,
        lines=np.array(file.lines)[chosen.rows.data],
        remarks=list(chosen.remarks),
        header_row=0 if chosen.rows.header is None else file.lines[chosen.rows.header],
        are_columns_chosen=bool(reading.columns),
    )
    if parsed.has_decimal_commas:
        table.remarks.append("decimal commas")
    if not reading.rows:
        table.unread = _neighbours_like_data(file, chosen)
        table.remarks += [f"without {row}, which starts with a word" for row in table.unread]
        drop_summary_rows(path, table)
    header = f"header in row {table.header_row}" if table.header_row else "no header"
    table.remarks = [header, f"data in rows {table.lines[0]:,} to {table.lines[-1]:,}", *table.remarks]
    return table


def _packed_rows(path: Path, source: Iterable[NumberedRow], reading: Reading) -> FileRows:
    """Return the chosen columns of every row up to the last chosen one. Earlier rows may hold the names."""
    last_line = reading.row_slice.stop
    columns = reading.column_slice
    rows = []
    lines = []
    for line, cells in source:
        if last_line and line > last_line:
            break
        if line % _ROWS_BETWEEN_REPORTS == 0:
            report_progress(0, 0)
        rows.append(JOINT.join(cells[columns] if reading.columns else cells))
        lines.append(line)
    return FileRows(path, rows, lines)


def _turned_table(file: FileRows, reading: Reading) -> ParsedTable:
    """Return the table of a file in which each row is one signal, by reading its columns as rows."""
    start = file.index_of(reading.row_slice.start + 1)
    signals = [cells_of(row) for row in file.rows[start:] if not is_blank_or_comment(row)]
    longest = max(map(len, signals), default=0)
    if not reading.rows:  # A row of half that length or less is a title.
        signals = [cells for cells in signals if 2 * len(cells) > longest]
    check_size(file.path, longest, len(signals))
    turned = enumerate(zip_longest(*signals, fillvalue=""), reading.column_slice.start + 1)
    table = table_of(file.path, turned, replace(reading, rows="", columns="", samples=""))
    table.remarks.insert(0, "turned so that the samples run down")
    return table


def _column_names(file: FileRows, chosen: ChosenTable, is_sheet: bool) -> list[str]:
    """Return a name for each column of the table. It is empty for a column that has none."""
    if chosen.shape.is_spaced or is_sheet:
        width = chosen.shape.width
    else:
        width = max(len(cells_of(file.rows[index])) for index in chosen.rows.data[:_ROWS_MEASURED])
    if chosen.rows.header is None:
        return [""] * width
    header = file.rows[chosen.rows.header]
    names = names_in(header, chosen.shape)
    return _padded(names, min(width, count_cells(header)))


def _padded(cells: list[str], width: int) -> list[str]:
    return cells + [""] * (width - len(cells))


def _rows_of_one_width(file: FileRows, chosen: ChosenTable, width: int, is_sheet: bool) -> list[Packed]:
    """Return the rows of data, each with `width` cells. Refuse one whose numbers may have changed places."""
    shape = chosen.shape
    rows = []
    for index in chosen.rows.data:
        row = file.rows[index]
        if count_cells(row) == width:
            rows.append(row)
            continue
        cells = cells_of(row)
        is_too_long = len(cells) > width and not is_sheet
        # Between spaces, any cell may be the missing one. Only a log's last line is simply cut short.
        is_too_short = len(cells) <= width and shape.is_spaced and index != chosen.rows.data[-1]
        values = shape.at_number_places(cells)
        # A note may have any length. Between spaces, only its first word shows that it is a note.
        is_data = is_number(values[0]) if shape.is_spaced else any(map(is_number, values))
        if is_data and (is_too_long or is_too_short):
            cause = f"row {file.lines[index]:,} has {len(cells)} cells, not {width}"
            advice = "A name may be missing, or a cell may hold the separator without quotes."
            raise InputError(f"{file.path}, {cause}. {advice}")
        rows.append(JOINT.join(_padded(cells[:width], width)))
    return rows


def _columns_of(rows: list[Packed], width: int) -> list[Packed]:
    """Return the columns of rows that all have `width` cells."""
    rows_at_once = _CELLS_AT_ONCE // width + 1
    pieces: list[list[Packed]] = [[] for _ in range(width)]
    for start in range(0, len(rows), rows_at_once):
        report_progress(start, 2 * len(rows))  # Parsing the numbers is the second half.
        cells = JOINT.join(rows[start : start + rows_at_once]).split(JOINT)
        for place, column_pieces in enumerate(pieces):
            column_pieces.append(JOINT.join(cells[place::width]))
    return [JOINT.join(column_pieces) for column_pieces in pieces]


def set_aside_non_measurements(columns: list[Column]) -> None:
    """Mark the columns of row numbers at the left, and nameless ones with a few settings beside the data."""
    is_index = any(column.name for column in columns)  # With no header, a missing name marks no index.
    for column in columns:
        # The first column that has another name ends the index.
        is_index = is_index and _INDEX_NAME.fullmatch(column.name) is not None
        number_count = int(np.isfinite(column.values).sum())
        holds_settings = not column.name and 2 * number_count < len(column.values)
        column.is_aside = number_count > 0 and (is_index or holds_settings)


def _neighbours_like_data(file: FileRows, chosen: ChosenTable) -> list[str]:
    """Return the rows just above and under the table that look like data, each as words such as "row 3"."""
    table = chosen.rows
    found = []
    for index in (table.data[0] - 1, table.data[-1] + 1):
        is_other_row = 0 <= index < len(file.rows) and index != table.header
        if is_other_row and chosen.shape.resembles_data(file.rows[index]):
            found.append(f"row {file.lines[index]:,}")
    return found
