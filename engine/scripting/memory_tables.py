"""Turns a table that is in memory into the arrays that labs read from a file."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.files.tables.grid import set_aside_non_measurements
from estlab.engine.files.tables.rows import JOINT
from estlab.engine.files.tables.table import NUMBER_KINDS, Column, ParsedTable, check_size
from estlab.engine.scripting.frames import index_of, named_columns, plain_array

# These are numpy's kinds of array for moments and for lengths of time.
_DATES = "M"
_DURATIONS = "m"
_NAME = Path("the table")  # Messages call it this, where they would name a file.


def as_data_file(key: str, table: Any) -> DataFile:
    """Return the table for the setting `key`. Its rows are counted from 1, as those of a file are."""
    named = named_columns(key, table)
    arrays = named or _numbered_columns(key, table)
    count = next(iter(arrays.values())).size
    try:
        check_size(_NAME, count, len(arrays))
        columns = [_column(name, values) for name, values in arrays.items()]
        if named:
            set_aside_non_measurements(columns)
            columns += _index_columns(key, table)
        # An array has no names that could mark an index, so all its columns are taken.
        whole = ParsedTable(columns, np.arange(1, count + 1), header_row=1, are_columns_chosen=not named)
        return whole.as_data_file(_NAME)
    except InputError as error:
        raise InputError(f"{key}: {error}", key) from None


def _numbered_columns(key: str, table: Any) -> dict[str, Array]:
    """Return an array's columns as "column 1", "column 2" and so on."""
    array = plain_array(key, table)
    if array.ndim not in (1, 2) or array.size == 0:
        kinds = "a path, an array with a row for each sample, a DataFrame, or a dict of columns"
        raise InputError(f"{key} must be {kinds}.", key)
    return {f"column {number}": values for number, values in enumerate(array.reshape(len(array), -1).T, 1)}


def _index_columns(key: str, table: Any) -> list[Column]:
    """Return the levels of a pandas index that have a name or hold dates. They may guide the split."""
    index = index_of(table)
    if index is None:
        return []
    columns = []
    for level, name in enumerate(index.names):
        values = plain_array(key, index.get_level_values(level).to_series())
        if name is not None or values.dtype.kind == _DATES:
            columns.append(_column("time" if name is None else str(name), values))
            columns[-1].is_aside = True
    return columns


def _column(name: str, values: Array) -> Column:
    """Return a column with its numbers, and with its texts if it has any. True is 1, and False is 0."""
    values = np.atleast_1d(values)
    if values.dtype.kind in NUMBER_KINDS:
        return Column(name, values)
    if values.dtype.kind == _DURATIONS:
        return Column(name, values / np.timedelta64(1, "s"))
    if values.dtype.kind == _DATES:
        dates = np.where(np.isnat(values), "", np.datetime_as_string(values))
        return Column(name, np.full(len(values), np.nan), JOINT.join(dates.tolist()))
    cells = values.tolist()
    texts = ("" if cell is None else str(cell).replace(JOINT, " ") for cell in cells)
    return Column(name, np.array([_number_in(cell) for cell in cells]), JOINT.join(texts))


def _number_in(cell: Any) -> complex:
    """Return the number that a cell holds or spells, as "1.5" does, and otherwise NaN."""
    if isinstance(cell, complex):
        return cell
    is_label = isinstance(cell, str) and "_" in cell  # Python would read the label "1_2" as 12.
    if not is_label:
        with suppress(TypeError, ValueError, OverflowError):
            return float(cell)
    return math.nan
