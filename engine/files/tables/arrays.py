"""Variables in NumPy's and MATLAB's files, and the channels of a sound, side by side as columns."""

import io
import math
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.core.errors import InputError
from estlab.engine.core.processes import start_process
from estlab.engine.files.archives import read_npy, read_npz
from estlab.engine.files.disk import read_bytes
from estlab.engine.files.sounds import decode_wav
from estlab.engine.files.tables.delimited import read_delimited
from estlab.engine.files.tables.reading import Reading, span
from estlab.engine.files.tables.table import MAX_BYTES, Column, Table, check_size

_OBJECTS = "MATLAB's tables and strings"


def read_arrays(path: Path, reading: Reading) -> Table:
    suffix = path.suffix.lower()
    if suffix == ".npz":
        return _side_by_side(path, read_npz(path, "a NumPy archive", MAX_BYTES), reading)
    data = read_bytes(path, MAX_BYTES)
    if data.startswith(b"MATLAB 7.3") or data.startswith(b"\x89HDF"):
        raise InputError(f"{path} is in MATLAB's format 7.3 (HDF5). Save it with save(name, '-v7').")
    if suffix == ".mat":
        is_text = b"\0" not in data[:200]  # as save -ascii writes it
        return read_delimited(path, reading) if is_text else _side_by_side(path, _from_mat(path), reading)
    try:
        variables = (
            {"column": read_npy(io.BytesIO(data), len(data))}
            if suffix == ".npy"
            else {"channel": decode_wav(data)[1]}
        )
    except Exception as error:  # the libraries' errors share no base class
        raise InputError(f"{path} is damaged, or cannot be read: {str(error)[:120]}") from None
    return _side_by_side(path, variables, reading)


def _from_mat(path: Path) -> dict[str, Array]:
    """Read it in a process of its own, since a damaged file can crash the library."""
    process, ours = start_process(_send_mat, path)
    try:
        while not ours.poll(0.02):
            raise_if_cancelled()
        found = ours.recv()
    except (EOFError, OSError):
        found = f"{path} is damaged, or too large for the memory. Save it again."
    finally:
        process.kill()
        process.join()
        ours.close()
    if isinstance(found, str):
        raise InputError(found)
    return dict(found)


def _send_mat(pipe: Any, path: Path) -> None:
    """Give the variables, or else say why not."""
    from scipy.io import loadmat, whosmat

    warnings.simplefilter("ignore")
    try:
        with suppress(TypeError):  # it cannot list a file that has a table or a string
            check_size(path, sum(math.prod(shape) for _, shape, _ in whosmat(path)) // 1000, 1000)
        found = loadmat(path).items()
        pipe.send([pair for name, value in found if name[:2] != "__" for pair in _flattened(name, value)])
    except InputError as error:
        pipe.send(str(error))
    except Exception as error:  # its errors share no base class
        pipe.send(
            f"{path} is damaged, or cannot be read: {str(error)[:100]}. Save it with save(name, '-v7')."
        )


def _flattened(name: str, value: Any) -> Iterator[tuple[str, Array]]:
    """The fields of a struct or a record, and the cells of a cell array, are variables too."""
    if type(value).__name__ == "MatlabOpaque":
        yield _OBJECTS, np.array([])
    elif hasattr(value, "toarray") and math.prod(value.shape) < 10**7:  # a sparse matrix
        yield name, value.toarray()
    elif (value := np.asarray(value)).dtype.names:
        for key in value.dtype.names:
            yield from _flattened(f"{name}.{key}" if value[key].dtype == object else key, value[key])
    elif value.dtype != object:
        yield name, value
    elif value.size > 1 and all(
        np.size(item) == 1 and np.asarray(item).dtype != object for item in value.flat
    ):
        yield name, np.array([np.ravel(item)[0] for item in value.flat]).reshape(value.shape)
    elif value.ndim and value.size <= 100:
        for number, item in enumerate(value.flat, 1):
            yield from _flattened(f"{name}{{{number}}}" if value.size > 1 else name, item)
    else:
        yield name, np.array([])


def _side_by_side(path: Path, variables: dict[str, Array], reading: Reading) -> Table:
    every = dict(pair for name, value in variables.items() for pair in _flattened(name, value))
    usable = {
        name: a.T if reading.samples == "across" else a
        for name, a in every.items()
        if a.dtype.kind in "fiubc" and a.ndim in (1, 2) and a.size > 1
    }
    if not usable:
        message = f"{path} holds no vector or matrix of numbers, in one or two dimensions."
        if _OBJECTS in every:
            message += f" {_OBJECTS} cannot be read: save table2array(T), or use writetable."
        raise InputError(message)
    if reading.sheet and reading.sheet not in usable:
        raise InputError(f"{path} has no vector or matrix {reading.sheet}. It has: {', '.join(usable)}.")
    # The samples run down the rows that most variables share, or else along whatever length they share.
    lengths = {name: len(a) if len(a) > 1 else a.size for name, a in usable.items()}
    shared = Counter(lengths.values())
    either = Counter(n for a in usable.values() for n in set(a.shape) - {1})
    if max(shared.values()) == 1 < max(either.values()) and not reading.samples:
        shared = either
    rows = lengths.get(reading.sheet) or max(shared, key=lambda length: (shared[length], length))
    usual = [name for name in usable if name.rpartition(".")[2] == reading.usual_variable]
    if usual and not reading.sheet:
        rows = len(usable[usual[0]])
    kept = {
        name: (a if len(a) == rows else a.T).reshape(rows, -1)
        for name, a in usable.items()
        if rows in a.shape
    }
    lines = np.arange(1, rows + 1)[span(reading.rows)]
    check_size(path, len(lines), len(range(sum(a.shape[1] for a in kept.values()))[span(reading.columns)]))
    columns = [
        Column(f"{name} {n + 1}" if a.shape[1] > 1 else name, a[span(reading.rows), n])
        for name, a in kept.items()
        for n in range(a.shape[1])
    ][span(reading.columns)]
    unread = [name for name in every if name not in kept]
    remarks = [f"without {', '.join(unread[:5])} (not {rows:,} numbers long)"] if unread else []
    choices = sorted(usable, key=lambda name: (name != reading.sheet, name not in kept))
    return Table(columns, lines, remarks, sheets=choices if len(kept) < len(usable) else [], unread=unread)
