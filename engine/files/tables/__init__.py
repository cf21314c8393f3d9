"""Reads users' tables of measurements: delimited text, workbooks, sound, and NumPy or MATLAB arrays.

A file becomes a table in three steps, and each can be used alone.

1. `delimited` or `workbook` gives its rows, as cells of text.
2. `grid` finds the data and the names among those rows, and turns the cells into numbers.
3. `table` stores the columns as the arrays that the labs read.

Arrays hold numbers already, so `arrays` goes straight to the last step.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.files.tables.arrays import read_arrays
from estlab.engine.files.tables.delimited import read_delimited
from estlab.engine.files.tables.reading import CHOICES, Reading, split_options
from estlab.engine.files.tables.table import ParsedTable
from estlab.engine.files.tables.workbook import read_workbook

__all__ = ["SUFFIXES", "choices_for", "is_text_file", "read_table", "split_options"]

_Reader = Callable[[Path, Reading], ParsedTable]
_READERS: dict[str, _Reader] = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".dat", ".lvm", ".log", ".asc"), read_delimited),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), read_workbook),
    **dict.fromkeys((".npy", ".npz", ".mat", ".wav"), read_arrays),
}
_IDLE_CHOICES: dict[_Reader, list[str]] = {
    read_delimited: [],
    read_workbook: ["separator"],
    read_arrays: ["row", "separator", "decimal"],
}
_UNREAD_SUFFIXES = (".numbers", ".xlsb", ".h5", ".hdf5", ".tdms", ".parquet")
SUFFIXES = tuple(_READERS)


def read_table(named: Path, usual_variable: str = "") -> DataFile:
    """Return the table in a file. The user's choices may follow its name, as in `scope.csv#row 7`.

    In a file of several arrays, `usual_variable` names the one whose length the others must have.
    """
    path, reading = split_options(named)
    if path.suffix.lower() in _UNREAD_SUFFIXES:
        raise InputError(f"{path} is in a format that is not read. Save it as .csv, .xlsx or .npz.")
    if path.is_file() and path.stat().st_size == 0:
        raise InputError(f"{path} is empty.")
    read = _reader_of(path)
    table = read(path, replace(reading, usual_variable=usual_variable))
    return table.as_data_file(named)


def is_text_file(path: Path) -> bool:
    """Return whether a file of this name is read as lines of text."""
    return _reader_of(path) is read_delimited


def choices_for(path: Path) -> list[str]:
    """Return the keys of the choices that mean something for this file's format."""
    idle = _IDLE_CHOICES[_reader_of(path)]
    return [key for key in CHOICES if key not in idle]


def _reader_of(path: Path) -> _Reader:
    """Return the reader for the file's suffix. An unknown one is text, as instruments invent their own."""
    return _READERS.get(path.suffix.lower(), read_delimited)
