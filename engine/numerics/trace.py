"""A growing table that never changes: appending gives a new one, which shares the old one's rows."""

from typing import NamedTuple, Self

import numpy as np

from estlab.engine.core import Array

_CHUNK = 128


class Trace(NamedTuple):
    width: int
    chunks: tuple[Array, ...] = ()
    tail: tuple[tuple[float, ...], ...] = ()

    def append(self, row: tuple[float, ...]) -> Self:
        tail = (*self.tail, row)
        if len(tail) < _CHUNK:
            return type(self)(self.width, self.chunks, tail)
        return type(self)(self.width, (*self.chunks, np.array(tail, float)))

    @property
    def length(self) -> int:
        return _CHUNK * len(self.chunks) + len(self.tail)

    def continues(self, earlier: "Trace") -> bool:
        whole, rest = len(earlier.chunks), np.reshape(earlier.tail, (len(earlier.tail), self.width))
        if earlier.length > self.length:
            return False
        beside = (
            self.chunks[whole]
            if whole < len(self.chunks)
            else np.reshape(self.tail, (len(self.tail), self.width))
        )
        pairs = [*zip(self.chunks, earlier.chunks, strict=False), (beside[: len(rest)], rest)]
        return all(a is b or np.array_equal(a, b, equal_nan=True) for a, b in pairs)

    def array(self) -> Array:
        return np.concatenate([*self.chunks, np.reshape(self.tail, (len(self.tail), self.width))])
