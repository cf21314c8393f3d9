"""Takes tables that are in memory: arrays, dicts, and whatever narwhals reads, such as pandas and polars."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.errors import InputError
from estlab.engine.files.tables.table import NUMBER_KINDS
from estlab.engine.lab_common.columns import tidy_name

NamedColumns = dict[str, Array]


def named_columns(key: str, table: Any) -> NamedColumns | None:
    """Return a table's columns by their names, or None if it has no names. `key` is for messages."""
    if isinstance(table, Mapping):
        pairs = list(table.items())
    elif isinstance(table, np.ndarray) and table.dtype.names:
        pairs = [(name, table[name]) for name in table.dtype.names]
    else:
        frame = _as_frame(key, table) if _is_foreign(table) else None
        if frame is None:
            return None
        pairs = [(series.name, series.to_native()) for series in frame.iter_columns()]
    columns = {tidy_name(str(name)): plain_array(key, values) for name, values in pairs}
    if len(columns) < len(pairs):
        raise InputError(f"{key} has two columns of one name.", key)
    shapes = {column.shape for column in columns.values()}
    if len(shapes) != 1 or any(len(shape) > 1 for shape in shapes):
        raise InputError(f"{key} must have columns of one length, with one value in each row.", key)
    return columns


def index_of(table: Any) -> Any:
    """Return the index of a pandas table or series. Anything else has None."""
    if not _is_foreign(table):
        return None
    import narwhals

    wrapped = narwhals.from_native(table, allow_series=True, pass_through=True)
    return None if wrapped is table else narwhals.maybe_get_index(wrapped)


def plain_array(key: str, values: Any) -> Array:
    """Return values as a numpy array. What is masked or null is NaN among numbers, and otherwise None."""
    if _is_foreign(values):
        values = _from_series(values)
    try:
        array = np.asanyarray(values)
    except ValueError:
        raise InputError(f"{key} must have rows of one length.", key) from None
    if array.size and isinstance(np.asarray(array).flat[0], Mapping):
        raise InputError(
            f"{key} holds dicts. Give a DataFrame, or a dict that has a list for each column.", key
        )
    if not np.ma.is_masked(array):
        return np.asarray(array)
    if array.dtype.kind in NUMBER_KINDS:
        return np.where(np.ma.getmaskarray(array), np.nan, np.asarray(array))
    return np.where(np.ma.getmaskarray(array), None, np.asarray(array).astype(object))  # type: ignore[call-overload]


def numbers(key: str, values: Any) -> Array:
    """Return values as real or complex numbers in double precision, with NaN for each gap."""
    array = plain_array(key, values)
    if array.dtype.kind in NUMBER_KINDS:
        return array.astype(complex if array.dtype.kind == "c" else float, copy=False)
    if array.dtype.kind == "O":
        is_complex = any(isinstance(cell, complex | np.complexfloating) for cell in array.flat)
        with suppress(TypeError, ValueError):
            return array.astype(complex if is_complex else float)
    raise InputError(f"{key} must hold only numbers.", key)


def as_rows(key: str, table: Any) -> tuple[Array, tuple[str, ...] | None]:
    """Return a table's numbers as one array, and its columns' names if it has any."""
    columns = named_columns(key, table)
    if columns is None:
        return numbers(key, table), None
    return _side_by_side(key, columns, list(columns)), tuple(columns)


def by_name(key: str, table: Any, names: Sequence[str] | None) -> Array:
    """Return a table's numbers. If it has names and `names` are given, those columns are picked by name."""
    if names is None:
        rows, _ = as_rows(key, table)
        return rows
    columns = named_columns(key, table) or _one_named_row(key, table, names)
    return numbers(key, table) if columns is None else _side_by_side(key, columns, names)


def _one_named_row(key: str, values: Any, names: Sequence[str]) -> NamedColumns | None:
    """Return the entries of a pandas series that is one row of a table, such as `frame.iloc[0]`."""
    index = index_of(values)
    if index is None:
        return None
    if len(names) == 1 and names[0] not in index:  # Then the series is that one column.
        return None
    return named_columns(key, dict(values.items()))


def _side_by_side(key: str, columns: NamedColumns, names: Sequence[str]) -> Array:
    """Return the columns of these names, in that order, as (rows, names)."""
    picked = [_column(key, columns, name) for name in names]
    return np.array(picked).T


def _column(key: str, columns: NamedColumns, name: str) -> Array:
    """Return one column's numbers. The labs call the parts of a complex column z "z real" and "z imag"."""
    if name in columns:
        try:
            return numbers(key, columns[name])
        except InputError:
            raise InputError(f"{key}: column {name} must hold only numbers.", key) from None
    whole, _, part = name.rpartition(" ")
    if whole in columns and part in ("real", "imag"):
        return getattr(_column(key, columns, whole), part)
    raise InputError(f"{key} has no column {name}, which the rule was fitted with.", key)


def _is_foreign(value: Any) -> bool:
    """Return whether it may belong to a library of tables. Only then is narwhals worth its import."""
    return not (isinstance(value, np.ndarray | Mapping | Sequence) or np.isscalar(value) or value is None)


def _as_frame(key: str, table: Any) -> Any:
    """Return narwhals's view of a table, or None if it is no table."""
    import narwhals

    try:
        frame = narwhals.from_native(table, pass_through=True)
    except narwhals.exceptions.DuplicateError:
        raise InputError(f"{key} has two columns of one name.", key) from None
    if isinstance(frame, narwhals.LazyFrame):
        return frame.collect()
    if isinstance(frame, narwhals.DataFrame):
        return frame
    is_arrow_batch = hasattr(table, "__arrow_c_stream__") and hasattr(table, "schema")
    return narwhals.from_arrow(table, backend="pyarrow") if is_arrow_batch else None


def _from_series(values: Any) -> Any:
    """Return a column of pandas, polars or Arrow as a masked array. Anything else is returned as it is."""
    import narwhals

    series = narwhals.from_native(values, series_only=True, pass_through=True)
    if not isinstance(series, narwhals.Series):
        return values
    array = series.to_numpy()
    return np.ma.masked_array(array, series.is_null().to_numpy()) if array.ndim == 1 else array
