"""Reads a table from text: CSV, TSV, columns between spaces, and serial logs."""

from collections.abc import Sequence
from pathlib import Path

from estlab.engine.core.errors import InputError
from estlab.engine.files.disk import read_text
from estlab.engine.files.tables.grid import table_of
from estlab.engine.files.tables.logs import labelled_rows, labels_of_log
from estlab.engine.files.tables.reading import SEPARATORS, Reading
from estlab.engine.files.tables.rows import JOINT
from estlab.engine.files.tables.separators import find_separator, split_lines
from estlab.engine.files.tables.table import MAX_BYTES, ParsedTable, check_size

_CHARACTERS_PER_NUL = 100  # A file with more NULs than one in so many characters is binary.
_OCTAVE_HEADING_LINES = 9

# A file far past a limit is refused before it is split. These margins keep that from refusing a good one.
_ROOM_FOR_TITLES = 1000  # Lines.
_ROOM_FOR_PADDING = 50  # Separators for each column.


def read_delimited(path: Path, reading: Reading) -> ParsedTable:
    """Return the table in a text file."""
    if reading.sheet:
        raise InputError(f"{path} has no sheets, and #{reading.sheet} is no way to read it. Try #row 1.")
    lines = lines_of(path, limit_rows=not reading.rows)
    _refuse_octave_variables(path, lines)

    labels = [] if reading.separator else labels_of_log(path, lines)
    if labels:
        table = table_of(path, labelled_rows(lines, labels), reading)
        table.remarks[0] = "names from the labels"  # It replaces the remark on the header.
        return table

    name = reading.separator or find_separator(path, lines)
    separator = SEPARATORS[name]
    if reading.samples != "across" and not reading.columns:
        middle_line = lines[len(lines) // 2].strip(",;\t ")
        check_size(path, columns=middle_line.count(separator) // _ROOM_FOR_PADDING)
    table = table_of(path, split_lines(path, lines, separator), reading, is_spaced=name == "space")
    if name != "none":
        table.remarks.insert(0, f"separated by {name}s")
    return table


def lines_of(path: Path, limit_rows: bool = False) -> list[str]:
    """Return the file's lines. With `limit_rows`, too many are refused before they fill the memory."""
    text = read_text(path, MAX_BYTES).rstrip("\0\x1a")  # A logger leaves these when its power goes.
    if text.count(JOINT) > len(text) // _CHARACTERS_PER_NUL + 1:
        raise InputError(f"{path} is not a text file. Save it as .csv, .xlsx, .npz or .mat.")
    text = text.replace(JOINT, "").replace("\r\n", "\n").replace("\r", "\n")
    if limit_rows:
        check_size(path, rows=_fewest_filled_lines(text) - _ROOM_FOR_TITLES)
    return text.split("\n")


def _fewest_filled_lines(text: str) -> int:
    """Return a lower bound on the lines that are not empty, which is exact if no two empty ones meet."""
    single_spaced = text.replace("\n\n", "\n")
    return single_spaced.count("\n") - 2 * single_spaced.count("\n\n")


def _refuse_octave_variables(path: Path, lines: Sequence[str]) -> None:
    """Refuse Octave's text format unless it holds one matrix, since its variables would run together."""
    if not any(line.startswith("# name: ") for line in lines[:_OCTAVE_HEADING_LINES]):
        return
    declarations = [line for line in lines if line.startswith(("# type: ", "# ndims: "))]
    if declarations and declarations != ["# type: matrix"]:
        raise InputError(f"{path} is in Octave's text format. Save it with save('-v7', 'name.mat').")
