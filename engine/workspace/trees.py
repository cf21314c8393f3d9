"""States and results as JSON trees, with their arrays stored apart.

A file can name only the records that its reader is given, so opening one never runs code.
"""

import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.lab import Table
from estlab.engine.numerics.trace import Trace


class Unread(NamedTuple):
    """A record of other numerics, which is only carried along."""

    kind: str
    fields: Mapping[str, Any]


def _fields(value: Any) -> dict[str, Any] | None:
    """Give the fields of a dataclass or a named tuple. Any other value has None."""
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value._asdict() if hasattr(value, "_asdict") and not isinstance(value, Trace) else None


def encode(root: Any, records: Mapping[str, type], store: Callable[[Array], int]) -> Any:
    """Turn a value into JSON. `store` keeps an array and gives its number."""
    names = {record: name for name, record in records.items()}

    def each(parts: Mapping[str, Any]) -> dict[str, Any]:
        return {name: tree(part) for name, part in parts.items()}

    def tree(value: Any) -> Any:
        if value is None or type(value) in (bool, int) or isinstance(value, str):
            return value
        if isinstance(value, float) and math.isfinite(value):
            return float(value)
        if isinstance(value, np.ndarray):
            return {"array": store(value)}
        if isinstance(value, np.generic | float):
            return {"scalar": store(np.array(value))}
        if isinstance(value, Trace):
            tail = np.array(value.tail, float).reshape(len(value.tail), value.width)
            return {"trace": [*map(store, value.chunks), store(tail)]}
        if isinstance(value, Table):
            return {
                "table": [tree(value.columns), *(tree(_packed(c)) for c in zip(*value.rows, strict=True))]
            }
        if isinstance(value, Unread):
            return {value.kind: each(value.fields)}
        if type(value) in names:
            return {names[type(value)]: each(_fields(value) or {})}
        if isinstance(value, Mapping):
            return {"map": each(value)}
        if type(value) in (tuple, list):
            return [tree(part) for part in value]
        raise TypeError(f"A {type(value).__name__} cannot be saved, since it is not among the records.")

    return tree(root)


def decode(root: Any, records: Mapping[str, type] | None, load: Callable[[int], Array]) -> Any:
    """Undo `encode`. With no records, each is left Unread."""

    def value(tree: Any) -> Any:
        if isinstance(tree, list):
            return tuple(map(value, tree))
        if not isinstance(tree, dict):
            return tree
        ((kind, content),) = tree.items()
        if kind == "array":
            return load(content)
        if kind == "scalar":
            return load(content)[()]
        if kind == "trace":
            *chunks, tail = map(load, content)
            return Trace(tail.shape[1], tuple(chunks), tuple(map(tuple, tail.tolist())))
        if kind == "table":
            names, *columns = value(content)
            return Table(names, list(zip(*map(_unpacked, columns), strict=True)))
        # A field of a chart that this release does not have is left out.
        known: Any = getattr((records or {}).get(kind), "__dataclass_fields__", content)
        parts = {name: value(part) for name, part in content.items() if name in known}
        if kind == "map":
            return parts
        return Unread(kind, parts) if records is None else records[kind](**parts)

    return value(root)


def _packed(column: tuple[Any, ...]) -> Any:
    """A long column of numbers is much smaller as an array, in which NaN is an empty cell."""
    kinds = set(map(type, column))
    if len(column) > 100 and (kinds == {int} or kinds <= {float, type(None)}):
        return np.array(column, int if kinds == {int} else float)
    return [cell.item() if isinstance(cell, np.generic) else cell for cell in column]


def _unpacked(column: Any) -> Any:
    if isinstance(column, np.ndarray):
        return [None if math.isnan(cell) else cell for cell in column.tolist()]
    return column


def leaves(state: Any) -> Iterator[Any]:
    """Yield a state's numbers, arrays and traces, in a fixed order."""
    parts = _fields(state) or state
    if isinstance(parts, Mapping) or type(parts) is tuple:
        for part in parts.values() if isinstance(parts, Mapping) else parts:
            yield from leaves(part)
    else:
        yield state


def has_sizes_of(first: Any, state: Any) -> bool:
    """Tell whether each array of a run's first state has its like in this one."""
    pairs = zip(leaves(first), leaves(state), strict=True)
    return all(np.shape(a) == np.shape(b) for a, b in pairs if isinstance(a, np.ndarray))


def traces(state: Any) -> list[Trace]:
    """Find the logs of a training run, which are fields of its state."""
    return [part for part in (_fields(state) or {}).values() if isinstance(part, Trace)]


def follows_from(later: Any, earlier: Any) -> bool:
    """Tell whether the later state's logs continue the earlier one's, bit for bit."""
    return all(long.continues(short) for long, short in zip(traces(later), traces(earlier), strict=True))
