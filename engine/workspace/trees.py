"""States and results as JSON trees, with their arrays stored apart. docs/saved-work.md lists the nodes.

A *record* is a dataclass or a named tuple. A file can name only the records that its reader is given,
so opening one never runs code.
"""

import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.lab import Table
from estlab.engine.numerics.trace import Trace

_LONG_COLUMN = 100  # A column of more numbers than this is much smaller as an array than as JSON.


class Unread(NamedTuple):
    """A record of other numerics, which is only carried along."""

    kind: str
    fields: Mapping[str, Any]


def encode(root: Any, records: Mapping[str, type], store: Callable[[Array], int]) -> Any:
    """Turn a value into what JSON can hold. `store` keeps an array and gives its number."""
    record_names = {record: name for name, record in records.items()}

    def trees_of(parts: Mapping[str, Any]) -> dict[str, Any]:
        return {name: tree_of(part) for name, part in parts.items()}

    def tree_of(value: Any) -> Any:
        if value is None or type(value) in (bool, int) or isinstance(value, str):
            return value
        if isinstance(value, float) and math.isfinite(value):
            return float(value)
        if isinstance(value, np.ndarray):
            return {"array": store(value)}
        if isinstance(value, np.generic | float):  # JSON has no NaN or infinity, and no types of number.
            return {"scalar": store(np.array(value))}
        if isinstance(value, Trace):
            tail = np.array(value.tail, float).reshape(len(value.tail), value.width)
            return {"trace": [store(rows) for rows in (*value.chunks, tail)]}
        if isinstance(value, Table):
            columns = [_packed(column) for column in zip(*value.rows, strict=True)]
            return {"table": tree_of([value.columns, *columns])}
        if isinstance(value, Unread):
            return {value.kind: trees_of(value.fields)}
        if type(value) in record_names:
            return {record_names[type(value)]: trees_of(_fields(value))}
        if isinstance(value, Mapping):
            return {"map": trees_of(value)}
        if type(value) in (tuple, list):
            return [tree_of(part) for part in value]
        raise TypeError(f"A {type(value).__name__} cannot be saved, since it is not among the records.")

    return tree_of(root)


def decode(root: Any, records: Mapping[str, type] | None, load: Callable[[int], Array]) -> Any:
    """Undo `encode`, with tuples for lists. With no `records`, each record is left Unread."""

    def values_of(trees: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value_of(tree) for name, tree in trees.items()}

    def value_of(tree: Any) -> Any:
        if isinstance(tree, list):
            return tuple(map(value_of, tree))
        if not isinstance(tree, dict):
            return tree
        ((kind, content),) = tree.items()
        if kind == "array":
            return load(content)
        if kind == "scalar":
            return load(content)[()]
        if kind == "trace":
            *chunks, tail = map(load, content)
            _, width = tail.shape
            return Trace(width, tuple(chunks), tuple(map(tuple, tail.tolist())))
        if kind == "table":
            names, *columns = value_of(content)
            return Table(names, list(zip(*map(_unpacked, columns), strict=True)))
        if kind == "map":
            return values_of(content)
        if records is None:
            return Unread(kind, values_of(content))
        return records[kind](**values_of(_known_fields(records[kind], content)))

    return value_of(root)


def leaves(state: Any) -> Iterator[Any]:
    """Yield a state's numbers, arrays and traces, in a fixed order."""
    parts = _fields(state) or state
    if isinstance(parts, Mapping):
        parts = tuple(parts.values())
    if type(parts) is tuple:
        for part in parts:
            yield from leaves(part)
    else:
        yield state


def has_sizes_of(first: Any, state: Any) -> bool:
    """Tell whether each array of a run's first state has one of the same shape in this state."""
    pairs = zip(leaves(first), leaves(state), strict=True)
    return all(wanted.shape == np.shape(found) for wanted, found in pairs if isinstance(wanted, np.ndarray))


def traces(state: Any) -> list[Trace]:
    """Find the logs of a training run, which are fields of its state."""
    return [part for part in _fields(state).values() if isinstance(part, Trace)]


def follows_from(later: Any, earlier: Any) -> bool:
    """Tell whether the later state's logs continue the earlier one's, bit for bit."""
    return all(long.continues(short) for long, short in zip(traces(later), traces(earlier), strict=True))


def _fields(value: Any) -> dict[str, Any]:
    """Give a record's fields by name. Any other value has none, and a Trace counts as one value."""
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "_asdict") and not isinstance(value, Trace):
        return value._asdict()
    return {}


def _known_fields(record: type, trees: Mapping[str, Any]) -> Mapping[str, Any]:
    """Leave out the fields that a dataclass does not have, such as those of a later release's charts."""
    if not dataclasses.is_dataclass(record):
        return trees
    known = {field.name for field in dataclasses.fields(record)}
    return {name: tree for name, tree in trees.items() if name in known}


def _packed(column: tuple[Any, ...]) -> Array | list[Any]:
    """Give a long column of numbers as an array, in which NaN is an empty cell, and any other as a list."""
    kinds = set(map(type, column))
    if len(column) > _LONG_COLUMN and kinds == {int}:
        return np.array(column, int)
    if len(column) > _LONG_COLUMN and kinds <= {float, type(None)}:
        return np.array(column, float)
    return [cell.item() if isinstance(cell, np.generic) else cell for cell in column]


def _unpacked(column: Any) -> Any:
    """Undo `_packed`."""
    if isinstance(column, np.ndarray):
        return [None if math.isnan(cell) else cell for cell in column.tolist()]
    return column
