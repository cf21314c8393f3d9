"""Finds replicates, which are rows that measure the same specimen, by how close they lie.

Rows are standardised. The random numbers here are fixed, so a table always gets the same groups.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.numerics.neighbours import squared_distances
from estlab.engine.numerics.repeats import Groups
from estlab.engine.numerics.sampling import stream, thinned

FEWEST_GROUPS = 5  # Fewer may be kinds of rows, such as species. `few_specimens.py` tells those apart.
MOST_COMPARED = 2000  # Where a sample of the rows is enough, it has at most this many.
LOOSEST = 0.3  # At most this share of the variance may lie within groups of replicates.

_ALL_PAIRS = 2000  # Among this many rows every pair is compared. Among more, only those in one leaf are.
_LEAF = 200  # A leaf of a tree holds at most this many rows. See `_leaves`.
_TREES = 4
_CLEAR_GAP = 4.5  # Short and long links are two heaps if their logarithms lie this many sds apart.
_WIDE_GAP = np.log(20)  # They are also two heaps if the long ones are 20 times as long.
_SMALL_SAMPLE = 5  # A few lengths fall into two heaps by chance, so their sd is raised by this over n.
_MOST_TIES = 0.05  # With more rows equal by chance, the values are too coarse to tell what is near.
_SHORTEST = 1e-12  # Links shorter than this differ only by rounding.


class _Links(NamedTuple):
    """A link from each row but the first to the nearest row before it."""

    rows: Array
    partners: Array
    lengths: Array


def has_few_values(rows: Array) -> Array:
    """Return, for each column, whether it names a category, as 0 and 1 do. Rows agree on those by chance."""
    sample = np.sort(thinned(rows, MOST_COMPARED), axis=0)
    distinct = (np.diff(sample, axis=0) != 0).sum(axis=0) + 1
    return distinct < FEWEST_GROUPS


def share_within(rows: Array, groups: Groups) -> float:
    """Return the share of the rows' variance that lies within the groups."""
    within = (groups.within(rows) ** 2).sum() / (len(rows) - groups.count)
    return float(within / rows.var(axis=0).sum())


def near_copies(x: Array, y: Array, known: Groups, largest: int) -> Groups:
    """Return the known groups, joined wherever rows lie much closer to each other than to the rest.

    In a random order, each row is linked to the nearest row before it. The first scan of a specimen then
    has a long link, and every other scan a short one. Independent rows give one heap of lengths, not two.
    y may have no columns. No group grows beyond `largest` rows.
    """
    is_measured = ~has_few_values(x)
    if not is_measured.any() or is_measured.sum() + y.shape[1] < 2 or known.count <= FEWEST_GROUPS:
        return known
    rng = stream(0)
    order = rng.permutation(known.first_rows)
    rows = x[order] if is_measured.all() else x[np.ix_(order, is_measured)]
    if y.size:
        rows = np.hstack([rows, y[order]])
    links = _links(rows, rng)
    if (links.lengths == 0).mean() > _MOST_TIES:
        return known

    found = known
    for reach in _ends_of_heaps(links.lengths):
        is_short = links.lengths <= reach
        linked = Groups.linked(len(x), order[links.rows[is_short]], order[links.partners[is_short]])
        groups = known.joined(linked)
        if groups.count < FEWEST_GROUPS or groups.largest > largest:
            break
        if share_within(rows, Groups(groups.of_row[order])) >= LOOSEST:
            break
        found = groups
    return found


def _links(rows: Array, rng: Generator) -> _Links:
    """Return each row's link to the nearest row before it. In a large table, a few are not the nearest."""
    partners = np.zeros(len(rows), int)
    squares = np.full(len(rows), np.inf)
    # Added to a table of distances, this keeps a row from choosing itself or a later row.
    bar_to_later_rows = np.triu(np.full((_LEAF, _LEAF), np.inf))
    for candidates in _sets_to_search(rows, rng):
        raise_if_cancelled()
        seekers = candidates[-_LEAF:]
        points = rows[candidates]
        table = squared_distances(points[-_LEAF:], points)
        table[:, -_LEAF:] += bar_to_later_rows[: len(seekers), : len(seekers)]
        nearest = table.argmin(axis=1)
        found = table[np.arange(len(seekers)), nearest]
        is_closer = found < squares[seekers]
        partners[seekers[is_closer]] = candidates[nearest[is_closer]]
        squares[seekers[is_closer]] = found[is_closer]
    gaps = rows[partners[1:]]
    gaps -= rows[1:]
    return _Links(np.arange(1, len(rows)), partners[1:], np.sqrt(np.vecdot(gaps, gaps)))


def _sets_to_search(rows: Array, rng: Generator) -> Iterator[Array]:
    """Yield rising sets of rows. In each, the last _LEAF rows look for a partner among those before them."""
    for end in range(min(len(rows), _ALL_PAIRS), 0, -_LEAF):
        yield np.arange(end)
    if len(rows) > _ALL_PAIRS:
        for _ in range(_TREES):
            yield from _leaves(rows, rng)


def _leaves(rows: Array, rng: Generator) -> list[Array]:
    """Return the leaves of a random projection tree: small sets of rows, in which close rows tend to meet.

    Each level halves every set along a random direction.
    """
    depth = int(np.ceil(np.log2(len(rows) / _LEAF)))
    parts = [np.arange(len(rows))]
    for heights in rng.normal(size=(depth, rows.shape[1])) @ rows.T:
        raise_if_cancelled()
        halves = []
        for part in parts:
            middle = len(part) // 2
            ranked = part[np.argpartition(heights[part], middle)]
            halves += [ranked[:middle], ranked[middle:]]
        parts = halves
    return [np.sort(part) for part in parts]


def _ends_of_heaps(lengths: Array) -> Iterator[float]:
    """Yield the longest length of each heap that a clear gap parts from longer ones, the shortest first.

    There may be several, as when scans lie within samples, and samples within specimens.
    """
    lengths = np.sort(lengths[lengths > 0])
    while len(lengths) >= FEWEST_GROUPS:
        short = _size_of_lower_heap(np.log(lengths.clip(_SHORTEST)))
        if not short:
            return
        reach = float(lengths[short - 1])
        yield reach
        lengths = lengths[lengths > reach]


def _size_of_lower_heap(values: Array) -> int:
    """Return how many of the sorted values form the lower of two clear heaps, or 0 if they form one.

    The cut is Otsu's: the one with the largest variance between the two parts.
    """
    below = np.arange(1, len(values))
    above = len(values) - below
    between = (values - values.mean()).cumsum()[:-1] ** 2 / (below * above)
    lower, upper = np.split(values, [between.argmax() + 1])
    gap = upper.mean() - lower.mean()
    sd = np.sqrt((lower.var() + upper.var()) / 2) * (1 + _SMALL_SAMPLE / len(values))
    return len(lower) if gap > min(_CLEAR_GAP * sd, _WIDE_GAP) else 0
