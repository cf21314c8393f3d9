"""Rows that belong together, such as copies, and a split that keeps each group whole."""

import hashlib

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array

_ALWAYS_COPIES = 8  # of one row


def fingerprints(rows: Array) -> Array:
    digests = (hashlib.blake2b(row.tobytes(), digest_size=8).digest() for row in rows)
    return np.frombuffer(b"".join(digests), "<u8")


class Groups:
    """Rows with the same label are one group. Groups are numbered in the order of their first rows."""

    def __init__(self, labels: Array) -> None:
        _, first, kind = np.unique(labels, return_index=True, return_inverse=True)
        self.first_rows, self.of_row, self.sizes = np.unique(
            first[kind], return_inverse=True, return_counts=True
        )
        self.members = np.argsort(self.of_row, kind="stable")  # the rows, group after group
        self.starts = self.sizes.cumsum() - self.sizes  # of each group among the members
        self.count, self.largest = len(self.sizes), int(self.sizes.max())

    @staticmethod
    def linked(count: int, rows: Array, partners: Array) -> "Groups":
        """The groups among `count` rows in which each of `rows` is with its partner."""
        # Only this lab needs scipy.sparse, so the app starts without it.
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        links = coo_array((np.ones(len(rows), bool), (rows, partners)), shape=(count, count))
        return Groups(connected_components(links, directed=False)[1])

    def joined(self, other: "Groups") -> "Groups":
        """Rows are together if they are together in either."""
        rows = np.arange(len(self.of_row))
        partners = np.concatenate([groups.first_rows[groups.of_row] for groups in (self, other)])
        return Groups.linked(len(rows), np.tile(rows, 2), partners)

    def split(self, rng: Generator, training: int, most_held_out: int) -> tuple[Array, Array]:
        """That many rows in random order, and rows of other groups. The largest group must fit too."""
        count = len(self.of_row)
        room = max(min(count - training, most_held_out), self.largest)
        groups = rng.choice(self.count, min(self.count, room), replace=False)
        groups = groups[self.sizes[groups].cumsum() <= room]
        starts, sizes = self.starts[groups], self.sizes[groups]
        apart = self.members[np.repeat(starts + sizes - sizes.cumsum(), sizes) + np.arange(sizes.sum())]
        drawn = rng.choice(count, training + len(apart), replace=False)
        held_out = rng.choice(apart, most_held_out, replace=False) if len(apart) > most_held_out else apart
        return drawn[~np.isin(drawn, apart)][:training], np.sort(held_out)


def _share_of_equal_pairs(values: Array) -> float:
    counts = np.unique(values, return_counts=True)[1]
    return float(counts @ (counts - 1)) / (len(values) * (len(values) - 1))


def copies(rows: Array, largest: int, *, odds: float = 10, even_by_chance: bool = False) -> Groups:
    """Groups of up to `largest` equal rows. A row that occurs more often is a common value and stands alone.

    Columns with few values, such as yes or no, give equal rows by chance. So equal rows are copies only
    if there are `odds` times as many as independent columns would give. With `even_by_chance`, a few of a
    kind are kept together all the same.
    """
    equal = Groups(fingerprints(rows + 0.0))  # adding 0 makes −0 equal to 0
    if equal.largest == 1:
        return equal
    by_chance = np.prod([_share_of_equal_pairs(column) for column in rows.T])
    if _share_of_equal_pairs(equal.of_row) < odds * by_chance:
        largest = min(largest, _ALWAYS_COPIES) if even_by_chance else 1
    is_copy = equal.sizes[equal.of_row] <= largest
    return Groups(np.where(is_copy, equal.first_rows[equal.of_row], np.arange(len(rows))))
