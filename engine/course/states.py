"""Labs' states as trees of plain values and arrays. A file can name only the records that are listed here."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from engine.labs.bayes.training import State as BayesState
from engine.labs.classical.adversarial_fit import State as FitState
from engine.labs.classical.echo_lab import State as EchoState
from engine.labs.gan.training import State as GanState
from engine.labs.images.training import State as ImagesState
from engine.labs.measured.fitting import Example, Fitted
from engine.labs.measured.fitting import State as MeasuredState
from engine.labs.restore.results import Scored
from engine.labs.restore.results import State as RestoreState
from engine.maths import Array
from engine.maths.optimisers import Learner
from engine.maths.tally import Histogram, Tally
from engine.maths.trace import Trace

# These names, and the names of the records' fields, are part of the file format.
RECORDS: dict[str, type] = {
    "tally": Tally,
    "histogram": Histogram,
    "learner": Learner,
    "bayes": BayesState,
    "fit": FitState,
    "echo": EchoState,
    "gan": GanState,
    "images": ImagesState,
    "restore": RestoreState,
    "scored": Scored,
    "measured": MeasuredState,
    "example": Example,
    "fitted": Fitted,
}
_NAMES = {record: name for name, record in RECORDS.items()}


def _fields(value: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value._asdict()


def encode(value: Any, store: Callable[[Array], int]) -> Any:
    """As JSON. `store` keeps an array and gives its number."""
    if isinstance(value, np.ndarray):
        return {"array": store(value)}
    if isinstance(value, np.generic) or (isinstance(value, float) and not math.isfinite(value)):
        return {"scalar": store(np.array(value))}
    if isinstance(value, Trace):
        tail = np.array(value.tail, float).reshape(len(value.tail), value.width)
        return {"trace": [*map(store, value.chunks), store(tail)]}
    if type(value) in _NAMES:
        return {_NAMES[type(value)]: {name: encode(part, store) for name, part in _fields(value).items()}}
    if isinstance(value, Mapping):
        return {"map": {name: encode(part, store) for name, part in value.items()}}
    if type(value) is tuple:
        return [encode(part, store) for part in value]
    if type(value) in (int, float):
        return value
    raise TypeError(f"A state holds a {type(value).__name__}, which is not among the RECORDS.")


def decode(tree: Any, load: Callable[[int], Array]) -> Any:
    if isinstance(tree, list):
        return tuple(decode(part, load) for part in tree)
    if type(tree) in (int, float):
        return tree
    ((kind, content),) = tree.items()
    if kind in ("array", "scalar"):
        return load(content) if kind == "array" else load(content)[()]
    if kind == "trace":
        *chunks, tail = map(load, content)
        return Trace(tail.shape[1], tuple(chunks), tuple(map(tuple, tail.tolist())))
    parts = {name: decode(part, load) for name, part in content.items()}
    return parts if kind == "map" else RECORDS[kind](**parts)


def leaves(state: Any) -> Iterator[Any]:
    """Its numbers, arrays and traces, in a fixed order."""
    if type(state) in _NAMES:
        state = _fields(state)
    if isinstance(state, Mapping) or type(state) is tuple:
        for part in state.values() if isinstance(state, Mapping) else state:
            yield from leaves(part)
    else:
        yield state


def has_sizes_of(first: Any, state: Any) -> bool:
    """Whether each array of a run's first state has its like in this one."""
    pairs = zip(leaves(first), leaves(state), strict=True)
    return all(np.shape(a) == np.shape(b) for a, b in pairs if isinstance(a, np.ndarray))


def traces(state: Any) -> list[Trace]:
    """The logs of a training run, which are fields of its state."""
    return (
        [part for part in _fields(state).values() if isinstance(part, Trace)] if type(state) in _NAMES else []
    )


def follows_from(later: Any, earlier: Any) -> bool:
    """Whether the later state's logs continue the earlier one's, bit for bit."""
    return all(long.continues(short) for long, short in zip(traces(later), traces(earlier), strict=True))
