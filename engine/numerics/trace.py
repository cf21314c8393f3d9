"""A growing table that never changes: appending gives a new one, which shares the old one's rows."""

from typing import NamedTuple, Self

import numpy as np

from estlab.engine.core import Array

_CHUNK_ROWS = 128  # Appending copies the tail, so the tail is kept shorter than this.


class Trace(NamedTuple):
    """Rows of `width` numbers. Every state of a run can hold its own history at little cost."""

    width: int
    chunks: tuple[Array, ...] = ()  # The older rows lie in arrays of (_CHUNK_ROWS, width).
    tail: tuple[tuple[float, ...], ...] = ()  # The newest rows wait here until they fill a chunk.

    @property
    def length(self) -> int:
        """The number of rows."""
        return _CHUNK_ROWS * len(self.chunks) + len(self.tail)

    def append(self, row: tuple[float, ...]) -> Self:
        """Return a trace with one more row."""
        tail = (*self.tail, row)
        if len(tail) < _CHUNK_ROWS:
            return type(self)(self.width, self.chunks, tail)
        return type(self)(self.width, (*self.chunks, np.array(tail, float)))

    def array(self) -> Array:
        """Return all the rows, as (length, width)."""
        return np.concatenate(self._blocks())

    def continues(self, earlier: "Trace") -> bool:
        """Tell whether this trace starts with all the rows of `earlier`."""
        if earlier.length > self.length:
            return False
        for ours, theirs in zip(self._blocks(), earlier._blocks(), strict=False):
            is_shared = ours is theirs
            if not is_shared and not np.array_equal(ours[: len(theirs)], theirs, equal_nan=True):
                return False
        return True

    def _blocks(self) -> list[Array]:
        """Return the chunks, and then the tail as an array."""
        return [*self.chunks, np.reshape(self.tail, (len(self.tail), self.width))]
