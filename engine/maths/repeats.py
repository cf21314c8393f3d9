"""Rows that a table holds more than once, and a split that keeps each with its copies."""

import hashlib

import numpy as np
from numpy.random import Generator

from engine.maths import Array


def fingerprints(rows: Array) -> Array:
    digests = (hashlib.blake2b(row.tobytes(), digest_size=8).digest() for row in rows)
    return np.frombuffer(b"".join(digests), "<u8")


class Repeats:
    """A row that occurs more than `most` times is a common value and no copy, so it stands alone."""

    def __init__(self, rows: Array, most: int) -> None:
        _, first, kind, counts = np.unique(fingerprints(rows), True, True, True)
        self.group = np.where(counts[kind] <= most, first[kind], np.arange(len(rows)))  # by its first row
        self._members = np.argsort(self.group, kind="stable")
        _, self._starts, self._sizes = np.unique(self.group[self._members], True, return_counts=True)
        self.copies = len(rows) - len(self._sizes)

    def multiplicities(self) -> Array:
        return np.bincount(self.group)[self.group]

    def split(self, rng: Generator, training: int, held_out: int) -> tuple[Array, Array]:
        """That many rows in random order, and whole groups of at most that many others."""
        groups = rng.choice(len(self._sizes), min(len(self._sizes), held_out), replace=False)
        groups = groups[self._sizes[groups].cumsum() <= held_out]
        starts, sizes = self._starts[groups], self._sizes[groups]
        apart = self._members[np.repeat(starts + sizes - sizes.cumsum(), sizes) + np.arange(sizes.sum())]
        drawn = rng.choice(len(self.group), training + len(apart), replace=False)
        return drawn[~np.isin(drawn, apart)][:training], np.sort(apart)
