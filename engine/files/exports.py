"""Tables and panels as the bytes of a file, and the check that no export replaces the lab's input."""

import csv
import io
import os
import re
from contextlib import suppress
from pathlib import Path

from estlab.engine.core.charts import Panel
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import Cell, Table
from estlab.engine.core.settings import Settings
from estlab.engine.files.look import Look
from estlab.engine.files.panel_tables import panel_table
from estlab.engine.files.picture_formats import SUFFIXES
from estlab.engine.files.tables import split_options

FIGURE_FORMATS = ("png", "svg", "pdf")

# A spreadsheet may also split a cell at a semicolon, a tab or a line's end, and start a formula there.
_BEFORE_A_FORMULA = re.compile(r"(^|[;\t\r\n])(?=\s*[-=+@])")


def table_text(table: Table, delimiter: str = ",") -> str:
    """Return the table as CSV, in which no text can run as a formula."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    for row in (table.columns, *table.rows):
        writer.writerow(map(as_text, row))
    return text.getvalue()


def as_text(cell: Cell) -> Cell:
    """Return the cell with an apostrophe wherever a spreadsheet might start a formula."""
    return _BEFORE_A_FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell


def panel_bytes(panel: Panel, file_format: str, look: Look = Look()) -> bytes:
    """Return a file of one panel: its numbers for "csv", and else its figure."""
    if file_format == "csv":
        # Labels hold Greek letters, and Excel needs the byte-order mark to read them.
        return table_text(panel_table(panel)).encode("utf-8-sig")
    from estlab.engine.files.figures import figure_bytes  # matplotlib is slow to import.

    return figure_bytes([panel], file_format, look)


def is_input(path: Path, settings: Settings) -> bool:
    """Return whether the settings name this file, by any path, or a folder of pictures that holds it."""
    if not os.path.exists(path):  # noqa: PTH110, since Path.exists raises for a name that is too long.
        return False
    is_picture = path.suffix.lower() in SUFFIXES
    for _, value in settings:
        if not isinstance(value, DataFile):
            continue
        named, _ = split_options(Path(value))
        with suppress(OSError):  # The named file may be gone by now.
            if path.samefile(named) or (is_picture and path.resolve().is_relative_to(named.resolve())):
                return True
    return False


def refuse_to_replace_input(path: Path, settings: Settings) -> None:
    if is_input(path, settings):
        raise InputError(f"This would replace your file {path}, which the lab reads. Choose another name.")
