"""Variables in NumPy's and MATLAB's files, side by side as columns."""

import io
import math
import multiprocessing
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from engine.cancel import raise_if_cancelled
from engine.charts import short
from engine.errors import InputError
from engine.files.archives import read_npz
from engine.files.disk import read_bytes
from engine.files.tables.grid import MAX_BYTES, Columns, check_size
from engine.files.tables.numbers import LARGEST
from engine.labs.columns import EMPTY, NOT_A_NUMBER
from engine.maths import Array


def read_numpy(path: Path) -> Columns:
    return _side_by_side(path, read_npz(path, "a NumPy archive", MAX_BYTES))


def read_mat(path: Path) -> Columns:
    """In a process of its own, since a damaged file can crash the library."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_send_mat, args=(path, theirs), daemon=True)
    process.start()
    theirs.close()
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
    return _side_by_side(path, found)


def _send_mat(path: Path, pipe: Any) -> None:
    """The variables, or else why not."""
    from scipy.io import loadmat, whosmat

    warnings.simplefilter("ignore")
    try:
        data = read_bytes(path, MAX_BYTES)
        if data.startswith(b"MATLAB 7.3"):
            advice = "Save it with save(name, '-v7')."
            raise InputError(f"{path} is in MATLAB's format 7.3, which is not read. {advice}")
        check_size(path, sum(math.prod(shape) for _, shape, _ in whosmat(io.BytesIO(data))) // 1000, 1000)
        pipe.send(
            {name: value for name, value in loadmat(io.BytesIO(data)).items() if not name.startswith("__")}
        )
    except InputError as error:
        pipe.send(str(error))
    except Exception as error:  # its errors share no base class
        advice = "Save plain numeric arrays with save('-v7'). A file of text needs a name that ends in .txt."
        pipe.send(f"{path} is damaged, or cannot be read: {str(error)[:100]}. {advice}")


def _flattened(variables: Mapping[str, Array]) -> Iterator[tuple[str, Array]]:
    """A record's fields, or a struct's, are variables too."""
    for name, value in variables.items():
        if isinstance(value, np.ndarray) and value.dtype.names:
            for key in value.dtype.names:
                is_struct = value[key].dtype == object and value.size == 1
                yield (f"{name}.{key}", np.asarray(value[key].item())) if is_struct else (key, value[key])
        else:
            yield name, np.asarray(value)


def _side_by_side(path: Path, variables: Mapping[str, Array]) -> Columns:
    every = dict(_flattened(variables))
    usable = {
        name: a for name, a in every.items() if a.dtype.kind in "fiub" and a.ndim in (1, 2) and a.size > 1
    }
    if not usable:
        raise InputError(f"{path} holds no vector or matrix of real numbers.")
    # The samples run down the rows that most variables share, or else along whatever length they share.
    firsts = Counter(len(a) if len(a) > 1 else a.size for a in usable.values())
    either = Counter(n for a in usable.values() for n in set(a.shape) if n > 1)
    lengths = firsts if max(firsts.values()) > 1 or max(either.values()) == 1 else either
    rows = len(usable["H"]) if "H" in usable else max(lengths, key=lambda n: (lengths[n], n))
    kept = {
        name: (a if len(a) == rows else a.T).reshape(rows, -1)
        for name, a in usable.items()
        if rows in a.shape
    }
    check_size(path, rows, sum(a.shape[1] for a in kept.values()))
    names = [
        f"{name} {n + 1}" if a.shape[1] > 1 else name for name, a in kept.items() for n in range(a.shape[1])
    ]
    values = np.concatenate(list(kept.values()), axis=1, dtype=float)
    why = np.where(np.isnan(values), np.uint8(EMPTY), np.uint8(NOT_A_NUMBER) * (np.abs(values) >= LARGEST))
    values[why > 0] = np.nan
    left = [name for name in every if name not in kept]
    remarks = [f"without {', '.join(left[:5])} (not {rows:,} real numbers long)"] * bool(left)
    preview = [["" if math.isnan(v) else short(v, 6) for v in row] for row in values[:12].tolist()]
    return Columns(names, values, why, np.arange(1, rows + 1), preview, remarks)
