"""Rows that belong together, such as copies, and a split that keeps each group whole."""

import hashlib

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array

_FEW_COPIES = 8  # Keeping this many equal rows together does no harm, even if they are equal by chance.


def fingerprints(rows: Array) -> Array:
    """Return a 64-bit hash of each row's bytes, so that equal rows can be found by sorting."""
    digests = (hashlib.blake2b(row.tobytes(), digest_size=8).digest() for row in rows)
    return np.frombuffer(b"".join(digests), "<u8")


class Groups:
    """Rows with the same label are one group. Groups are numbered in the order of their first rows."""

    def __init__(self, labels: Array) -> None:
        _, first_with_label, label_of_row = np.unique(labels, return_index=True, return_inverse=True)
        found = np.unique_all(first_with_label[label_of_row])
        self.first_rows = found.values  # (groups,)
        self.sizes = found.counts  # (groups,)
        self.of_row = found.inverse_indices  # (rows,): the number of each row's group
        self.members = np.argsort(self.of_row, kind="stable")  # (rows,): the rows, group after group
        self.starts = self.sizes.cumsum() - self.sizes  # (groups,): where each begins in `members`
        self.count = len(self.sizes)
        self.largest = int(self.sizes.max())

    @staticmethod
    def singles(count: int) -> "Groups":
        """Return the groups in which each of `count` rows is alone."""
        return Groups(np.arange(count))

    @staticmethod
    def linked(count: int, rows: Array, partners: Array) -> "Groups":
        """Return the smallest groups among `count` rows in which each of `rows` is with its partner."""
        # Only the data lab needs scipy.sparse, so the app starts without it.
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        links = coo_array((np.ones(len(rows), bool), (rows, partners)), shape=(count, count))
        _, labels = connected_components(links, directed=False)
        return Groups(labels)

    def joined(self, other: "Groups") -> "Groups":
        """Return the groups in which rows are together if they are together in either."""
        if other.largest == 1:
            return self
        rows = np.arange(len(self.of_row))
        partners = np.concatenate([self.first_rows[self.of_row], other.first_rows[other.of_row]])
        return Groups.linked(len(rows), np.tile(rows, 2), partners)

    def means(self, rows: Array) -> Array:
        """Return the mean of each group's rows, as (groups, columns)."""
        return np.add.reduceat(rows[self.members], self.starts) / self.sizes[:, None]

    def within(self, rows: Array) -> Array:
        """Return each row less the mean of its group."""
        return rows - self.means(rows)[self.of_row]

    def rows_of(self, groups: Array) -> Array:
        """Return the rows of these groups, one group after another."""
        sizes = self.sizes[groups]
        starts_in_result = sizes.cumsum() - sizes
        shifts = np.repeat(self.starts[groups] - starts_in_result, sizes)
        return self.members[np.arange(sizes.sum()) + shifts]

    def split(self, rng: Generator, training: int, most_held_out: int) -> tuple[Array, Array]:
        """Return `training` rows in random order, and held-out rows from other groups.

        There must be that many rows outside the largest group.
        """
        count = len(self.of_row)
        room = max(min(count - training, most_held_out), self.largest)
        shuffled = rng.choice(self.count, min(self.count, room), replace=False)
        set_aside = self.rows_of(shuffled[self.sizes[shuffled].cumsum() <= room])

        drawn = rng.choice(count, training + len(set_aside), replace=False)
        training_rows = drawn[~np.isin(drawn, set_aside)][:training]
        if len(set_aside) > most_held_out:
            set_aside = rng.choice(set_aside, most_held_out, replace=False)
        return training_rows, np.sort(set_aside)


def copies(rows: Array, largest: int, *, odds: float = 10, even_by_chance: bool = False) -> Groups:
    """Return groups of up to `largest` equal rows. A row that occurs more often is common, and stays alone.

    Columns with few values, such as yes or no, give equal rows by chance. So equal rows are copies only
    if there are `odds` times as many as independent columns would give. With `even_by_chance`, a few of a
    kind are kept together all the same.
    """
    if _share_of_equal_pairs(rows[:, 0]) == 0:  # This is much quicker than comparing whole rows.
        return Groups.singles(len(rows))
    equal = Groups(fingerprints(rows + 0.0))  # Adding 0 makes −0 equal to 0.
    if equal.largest == 1:
        return equal
    by_chance = np.prod([_share_of_equal_pairs(column) for column in rows.T])
    if _share_of_equal_pairs(equal.of_row) < odds * by_chance:
        largest = min(largest, _FEW_COPIES) if even_by_chance else 1
    is_copy = equal.sizes[equal.of_row] <= largest
    return Groups(np.where(is_copy, equal.first_rows[equal.of_row], np.arange(len(rows))))


def _share_of_equal_pairs(values: Array) -> float:
    """Return the chance that two of the values, picked at random, are equal."""
    counts = np.unique_counts(values).counts
    return float(counts @ (counts - 1)) / (len(values) * (len(values) - 1))
