"""A growing table that never changes: appending gives a new one, which shares the old one's rows."""

from typing import NamedTuple, Self

import numpy as np

from engine.maths import Array

_CHUNK = 128


class Trace(NamedTuple):
    width: int
    chunks: tuple[Array, ...] = ()
    tail: tuple[tuple[float, ...], ...] = ()

    def append(self, row: tuple[float, ...]) -> Self:
        tail = (*self.tail, row)
        if len(tail) < _CHUNK:
            return type(self)(self.width, self.chunks, tail)
        return type(self)(self.width, (*self.chunks, np.array(tail)))

    def array(self) -> Array:
        return np.concatenate([*self.chunks, np.reshape(self.tail, (-1, self.width))])
