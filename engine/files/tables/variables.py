"""Turns nested variables, as MATLAB and NumPy store them, into plain arrays with names."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from estlab.engine.core import Array

MATLAB_OBJECTS = "MATLAB's tables and strings"  # They cannot be read, and are listed under this name.

_MOST_SPARSE_CELLS = 10**7  # A larger sparse matrix is not filled in, to save memory.
_MOST_CELL_ITEMS = 100  # A larger cell array is not split into variables.


def plain_arrays(variables: Mapping[str, Any]) -> dict[str, Array]:
    """Return every array inside the variables. What cannot be read gives an empty array.

    A struct's field is named `run.y`, and a cell array's item `runs{2}`.
    """
    arrays: dict[str, Array] = {}
    for name, value in variables.items():
        arrays.update(_arrays_in(name, value))
    return arrays


def _arrays_in(name: str, value: Any) -> Iterator[tuple[str, Array]]:
    """Yield each array in one variable with its name, going down into structs and cell arrays."""
    if type(value).__name__ == "MatlabOpaque":  # Importing the class would load SciPy for every file.
        yield MATLAB_OBJECTS, np.array([])
        return
    is_sparse = hasattr(value, "toarray")
    if is_sparse and math.prod(value.shape) < _MOST_SPARSE_CELLS:
        value = value.toarray()
    array = np.asarray(value)
    if array.dtype.names:
        for key in array.dtype.names:
            is_struct = array[key].dtype == object  # Else it is a NumPy record, whose fields are columns.
            yield from _arrays_in(f"{name}.{key}" if is_struct else key, array[key])
    elif array.dtype == object:
        yield from _arrays_in_cells(name, array)
    else:
        yield name, array


def _arrays_in_cells(name: str, cells: Array) -> Iterator[tuple[str, Array]]:
    """Yield one array if every cell holds one number, and else the arrays in each cell."""
    if cells.size > 1 and all(map(_is_single_value, cells.flat)):
        values = [np.ravel(item)[0] for item in cells.flat]
        yield name, np.array(values).reshape(cells.shape)
    elif cells.ndim > 0 and cells.size <= _MOST_CELL_ITEMS:
        for number, item in enumerate(cells.flat, 1):
            yield from _arrays_in(f"{name}{{{number}}}" if cells.size > 1 else name, item)
    else:
        yield name, np.array([])


def _is_single_value(item: Any) -> bool:
    return np.size(item) == 1 and np.asarray(item).dtype != object
