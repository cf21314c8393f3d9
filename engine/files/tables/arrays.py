"""Reads a table from arrays: the variables in NumPy's and MATLAB's files, or the channels of a sound."""

import io
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.errors import InputError
from estlab.engine.files.archives import read_npy, read_npz
from estlab.engine.files.disk import read_bytes, short_cause
from estlab.engine.files.sounds import opened_sound
from estlab.engine.files.tables.delimited import read_delimited
from estlab.engine.files.tables.matlab import read_matlab
from estlab.engine.files.tables.reading import Reading
from estlab.engine.files.tables.table import (
    MAX_BYTES,
    NUMBER_KINDS,
    Column,
    ParsedTable,
    check_cell_count,
    check_size,
)
from estlab.engine.files.tables.variables import MATLAB_OBJECTS, plain_arrays

_HDF5_STARTS = (b"MATLAB 7.3", b"\x89HDF")
_MATLAB_HEADER_BYTES = 200  # A binary .mat file has a NUL among these.
_MOST_NAMED = 5  # A remark names this many of the variables that are left out.


def read_arrays(path: Path, reading: Reading) -> ParsedTable:
    """Return the table in an npz, npy, mat or wav file."""
    suffix = path.suffix.lower()
    if suffix == ".npz":
        return side_by_side(path, read_npz(path, "a NumPy archive", MAX_BYTES), reading)
    if suffix == ".wav":
        return side_by_side(path, {"channel": _read_channels(path, reading)}, reading)
    data = read_bytes(path, MAX_BYTES)
    if suffix == ".npy":
        return side_by_side(path, {"column": _decode_npy(path, data)}, reading)
    if data.startswith(_HDF5_STARTS):
        raise InputError(f"{path} is in MATLAB's format 7.3 (HDF5). Save it with save(name, '-v7').")
    if b"\0" not in data[:_MATLAB_HEADER_BYTES]:  # MATLAB's `save -ascii` writes text under this suffix.
        return read_delimited(path, reading)
    return side_by_side(path, read_matlab(path), reading)


def _decode_npy(path: Path, data: bytes) -> Array:
    try:
        return read_npy(io.BytesIO(data), len(data))
    except Exception as error:  # NumPy's errors share no base class.
        raise InputError(f"{path} is damaged, or cannot be read: {short_cause(error)}") from None


def _read_channels(path: Path, reading: Reading) -> Array:
    """Return a sound up to the last chosen row, as (samples, channels). Full scale is 1."""
    with opened_sound(path, MAX_BYTES) as sound:
        count = min(sound.frames, reading.row_slice.stop or sound.frames)
        check_cell_count(path, count * sound.channels)
        return sound.read(count, always_2d=True)


def side_by_side(path: Path, variables: Mapping[str, Array], reading: Reading) -> ParsedTable:
    """Return the vectors and matrices of one length as a table's columns. `path` is only for messages."""
    arrays = plain_arrays(variables)
    usable = _vectors_and_matrices(path, arrays, reading)
    length = _sample_count(usable, reading)
    matrices = {}
    for name, array in usable.items():
        if length in array.shape:
            upright = array if len(array) == length else array.T
            matrices[name] = upright.reshape(length, -1)

    lines = np.arange(1, length + 1)[reading.row_slice]
    all_places = range(sum(matrix.shape[1] for matrix in matrices.values()))
    check_size(path, len(lines), len(all_places[reading.column_slice]))
    columns = []
    for name, matrix in matrices.items():
        columns += _columns_of(name, matrix[reading.row_slice])

    table = ParsedTable(columns[reading.column_slice], lines)
    table.unread = [name for name in arrays if name not in matrices]
    if table.unread:
        table.remarks.append(f"without {', '.join(table.unread[:_MOST_NAMED])} (not {length:,} numbers long)")
    if len(matrices) < len(usable):  # The user may choose another variable. Those that were read come first.
        table.sheets = sorted(usable, key=lambda name: (name != reading.sheet, name not in matrices))
    return table


def _vectors_and_matrices(path: Path, arrays: Mapping[str, Array], reading: Reading) -> dict[str, Array]:
    """Return the arrays of numbers that could be columns, turned if the user says that samples run across."""
    usable = {}
    for name, array in arrays.items():
        if array.dtype.kind in NUMBER_KINDS and array.ndim in (1, 2) and array.size > 1:
            usable[name] = array.T if reading.samples == "across" else array
    if not usable:
        message = f"{path} holds no vector or matrix of numbers, in one or two dimensions."
        if MATLAB_OBJECTS in arrays:
            message += f" {MATLAB_OBJECTS} cannot be read: save table2array(T), or use writetable."
        raise InputError(message)
    if reading.sheet and reading.sheet not in usable:
        raise InputError(f"{path} has no vector or matrix {reading.sheet}. It has: {', '.join(usable)}.")
    return usable


def _sample_count(arrays: Mapping[str, Array], reading: Reading) -> int:
    """Return the length of the chosen or the usual variable, or else the length that most variables have."""
    # MATLAB stores a vector as a matrix with one row.
    lengths = {name: len(array) if len(array) > 1 else array.size for name, array in arrays.items()}
    if reading.sheet:
        return lengths[reading.sheet]
    for name, array in arrays.items():
        if name.split(".")[-1] == reading.usual_variable:  # It may be a field of a struct.
            return len(array)

    votes = Counter(lengths.values())
    if max(votes.values()) == 1 and not reading.samples:
        # No two agree, so a matrix may have its samples along its rows.
        votes_either_way = Counter(side for array in arrays.values() for side in set(array.shape) - {1})
        if max(votes_either_way.values()) > 1:
            votes = votes_either_way
    return max(votes, key=lambda length: (votes[length], length))


def _columns_of(name: str, matrix: Array) -> list[Column]:
    """Return the matrix's columns, named "X 1", "X 2" and so on. A single column is just "X"."""
    if matrix.shape[1] == 1:
        return [Column(name, matrix[:, 0])]
    return [Column(f"{name} {number}", values) for number, values in enumerate(matrix.T, 1)]
