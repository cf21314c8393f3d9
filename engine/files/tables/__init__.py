"""Users' tables of measurements: delimited text, workbooks, sound, and NumPy or MATLAB arrays."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.files.tables.arrays import read_arrays
from estlab.engine.files.tables.delimited import read_delimited
from estlab.engine.files.tables.reading import CHOICES, Reading, split_options
from estlab.engine.files.tables.table import Table
from estlab.engine.files.tables.workbook import read_workbook

__all__ = ["SUFFIXES", "choices_for", "is_text_file", "read_table", "split_options"]

_Reader = Callable[[Path, Reading], Table]
_READERS: dict[str, _Reader] = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".dat", ".lvm", ".log", ".asc"), read_delimited),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), read_workbook),
    **dict.fromkeys((".npy", ".npz", ".mat", ".wav"), read_arrays),
}
_SAVE_AGAIN = (".numbers", ".xlsb", ".h5", ".hdf5", ".tdms", ".parquet")
SUFFIXES = tuple(_READERS)


def _reader(path: Path) -> _Reader:
    return _READERS.get(path.suffix.lower(), read_delimited)


def is_text_file(path: Path) -> bool:
    return _reader(path) is read_delimited


def choices_for(path: Path) -> list[str]:
    """List the reader's choices that mean something for this file's format."""
    unused: dict[_Reader, list[str]] = {
        read_workbook: ["separator"],
        read_arrays: ["row", "separator", "decimal"],
    }
    return [key for key in CHOICES if key not in unused.get(_reader(path), [])]


def read_table(named: Path, usual_variable: str = "") -> DataFile:
    path, reading = split_options(named)
    if path.suffix.lower() in _SAVE_AGAIN:
        raise InputError(f"{path} is in a format that is not read. Save it as .csv, .xlsx or .npz.")
    return _reader(path)(path, replace(reading, usual_variable=usual_variable)).as_data_file(named)
