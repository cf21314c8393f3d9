"""Finds rows that measure the same specimen: by how close they lie, or by a label that they share.

Rows are standardised. The random numbers here are fixed, so a table always gets the same groups.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.numerics.neighbours import squared_distances
from estlab.engine.numerics.repeats import Groups
from estlab.engine.numerics.sampling import stream

FEWEST_GROUPS = 5  # fewer are kinds of rows, such as species, and not specimens

_ALL_PAIRS, _LEAF, _TREES = 2000, 200, 4
_CLEAR_GAP, _WIDE_GAP = 4.5, np.log(20)  # between short and long links: in sds, or as a ratio
_LOOSEST = 0.3  # the share of the variance that may lie within groups
_MOST_TIES = 0.05  # with more rows equal by chance, the values are too coarse to tell what is near
_MOST_COMPARED = 2000


def _has_few_values(rows: Array) -> Array:
    """For each column, whether it names a category, as 0 and 1 do. Rows agree on those by chance."""
    some = np.sort(rows[:: len(rows) // _MOST_COMPARED + 1], axis=0)
    return (np.diff(some, axis=0) != 0).sum(axis=0) + 1 < FEWEST_GROUPS


def _leaves(rows: Array, rng: Generator) -> Iterator[Array]:
    """Halves the rows along random directions, until each part is small. Close rows tend to stay together."""
    depth = int(np.ceil(np.log2(len(rows) / _LEAF)))
    parts = [np.arange(len(rows))]
    for heights in rng.normal(size=(depth, rows.shape[1])) @ rows.T:
        raise_if_cancelled()
        ranked = (part[np.argpartition(heights[part], len(part) // 2)] for part in parts)
        parts = [half for part in ranked for half in (part[: len(part) // 2], part[len(part) // 2 :])]
    return map(np.sort, parts)


def _nearest_earlier(rows: Array, rng: Generator) -> tuple[Array, Array]:
    """For each row but the first, the nearest row before it and how far. A large table may miss some."""
    partners, squares = np.zeros(len(rows), int), np.full(len(rows), np.inf)
    searches = [[np.arange(min(len(rows), _ALL_PAIRS))]]
    if len(rows) > _ALL_PAIRS:
        searches += [list(_leaves(rows, rng)) for _ in range(_TREES)]
    only_earlier = np.triu(np.full((len(searches[0][0]),) * 2, np.inf))
    for leaf in (leaf for leaves in searches for leaf in leaves):
        raise_if_cancelled()
        table = squared_distances(points := rows[leaf], points)
        table += only_earlier[: len(leaf), : len(leaf)]
        nearest = table.argmin(axis=1)
        found = table[np.arange(len(leaf)), nearest]
        closer = found < squares[leaf]
        partners[leaf[closer]], squares[leaf[closer]] = leaf[nearest[closer]], found[closer]
    return partners[1:], np.linalg.norm(rows[1:] - rows[partners[1:]], axis=1)


def _longest_short_link(lengths: Array) -> float | None:
    """If the logarithms of the lengths form two clear heaps (by Otsu's rule), where the lower one ends."""
    logs = np.log((lengths := np.sort(lengths)).clip(1e-12))
    below = np.arange(1, len(logs))
    between = (logs - logs.mean()).cumsum()[:-1] ** 2 / (below * below[::-1])
    short, long = np.split(logs, [between.argmax() + 1])
    gap, scatter = long.mean() - short.mean(), np.sqrt((short.var() + long.var()) / 2)
    scatter *= 1 + 5 / len(logs)  # a few lengths fall into two heaps by chance
    return float(lengths[len(short) - 1]) if gap > min(_CLEAR_GAP * scatter, _WIDE_GAP) else None


def _is_tight(rows: Array, groups: Groups) -> bool:
    means = np.add.reduceat(rows[groups.members], groups.starts) / groups.sizes[:, None]
    within = ((rows - means[groups.of_row]) ** 2).sum() / (len(rows) - groups.count)
    return bool(within < _LOOSEST * rows.var(axis=0).sum())


def near_copies(x: Array, y: Array, known: Groups, largest: int) -> Groups:
    """Joins the known groups wherever rows lie much closer to each other than to the rest.

    In a random order, each row is linked to the nearest row before it. The first scan of a specimen then
    has a long link, and every other scan a short one. Independent rows give one heap of lengths, not two.
    y may have no columns.
    """
    measured, rng = ~_has_few_values(x), stream(0)
    if not measured.any() or measured.sum() + y.shape[1] < 2 or known.count <= FEWEST_GROUPS:
        return known
    order = rng.permutation(known.first_rows)
    rows = np.hstack([x[np.ix_(order, measured)], y[order]])
    partners, lengths = _nearest_earlier(rows, rng)
    if (lengths == 0).mean() > _MOST_TIES:
        return known
    found, reach = known, 0.0
    # Scans may lie within samples, and samples within specimens, so the longer links are tried again.
    while (lengths > reach).sum() >= FEWEST_GROUPS and (
        end := _longest_short_link(lengths[lengths > reach])
    ) is not None:
        short = np.flatnonzero(lengths <= (reach := end))
        groups = known.joined(Groups.linked(len(x), order[short + 1], order[partners[short]]))
        if groups.count < FEWEST_GROUPS or groups.largest > largest:
            break
        if not _is_tight(rows, Groups(groups.of_row[order])):
            break
        found = groups
    return found


def kinship(labels: Array, rows: Array, is_x: Array, is_y: Array, *, is_quantity: bool) -> float:
    """Above 0 if rows with the same label are clearly alike, in x and also in y. Higher is more alike.

    A row is compared with another of its label, and with one of the next label up. So a rounded measurement,
    whose equal values are no more alike than neighbouring values, is not taken for a label. If the label is
    a quantity, what a straight line in it explains does not count either. is_x and is_y pick the columns.
    """
    rng = stream(0)
    order = rng.permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    _, starts, kind, sizes = np.unique(labels[order], True, True, True)
    places = np.flatnonzero(sizes[kind] > 1)[:: len(labels) // _MOST_COMPARED + 1]
    if len(places) < 2 * FEWEST_GROUPS:
        return 0.0
    own = kind[places]
    other = np.where(own + 1 < len(sizes), own + 1, own - 1)
    mates = starts[own] + (places - starts[own] + 1) % sizes[own]
    trios = order[np.array([places, mates, starts[other] + rng.integers(sizes[other])])]

    def wins(values: Array) -> float:
        """The share of rows that are nearer to their mate than to the stranger."""
        if is_quantity:
            line = labels[trios] - labels[trios].mean()
            values = values - line[..., None] * np.tensordot(line, values, 2) / (line**2).sum()
        mate, stranger = ((values[1:] - values[0]) ** 2).sum(axis=-1)
        return float(np.mean(np.sign((stranger - mate).round(12))) + 1) / 2

    x, y = rows[trios][..., is_x], rows[trios][..., is_y]
    restates_label = _has_few_values(x[0]) & (x[0] == x[1]).all(axis=0)
    in_x, in_y = wins(x[..., ~restates_label]), wins(y) if is_y.any() else 1.0
    beyond_chance = max(0.65, 0.5 + 2.2 / len(places) ** 0.5)
    return in_x + in_y if in_x > beyond_chance and in_y > max(0.55, 0.5 + 1 / len(sizes)) else 0.0
