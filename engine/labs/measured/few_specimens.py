"""Tells many scans of a few specimens from rows of a few kinds, such as species or classes.

Both form a few clusters. Within a kind, x still says something about y. Among the scans of a specimen it
says nothing, so the table has only as many facts to learn from as it has specimens.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from estlab.engine.core import Array
from estlab.engine.labs.measured.replicates import LOOSEST, MOST_COMPARED, share_within
from estlab.engine.numerics.neighbours import squared_distances
from estlab.engine.numerics.repeats import Groups
from estlab.engine.numerics.sampling import thinned

MOST_SPECIMENS = 11  # More are found as replicates, or by their kinship.

_FEWEST_SCANS = 3  # The average specimen has at least this many rows.
_LARGEST_SHARE = 0.75  # One cluster with more of the rows is the table itself, beside some outliers.
_NEAR_COPIES = 0.02  # Rows with less of x's variance within their clusters are scans, whatever y is.
_LOOSEST_IN_X = 0.85  # With more of it, a rule can hardly tell the specimens apart.
_FALSE_ALARMS = 0.01  # With this chance, scans seem to show a relation between x and y.
_APART = 2  # Means that are closer than this many radii may be two parts of one cluster.
# Clear clusters have a `_margin` above _MARGIN + _SMALL_SAMPLE / n, as a few rows form clusters by chance.
_MARGIN = 0.2
_SMALL_SAMPLE = 6
_ROUNDING = 1e-12  # A smaller variance, in standard units, is only rounding.


def holds_codes(values: Array) -> Array:
    """Return, for each column, whether it holds whole numbers in a short range, as classes and ratings do."""
    sample = thinned(values, MOST_COMPARED)
    return (sample == sample.round()).all(axis=0) & (np.ptp(sample, axis=0) < MOST_SPECIMENS)


def are_specimens(groups: Groups, x: Array, y: Array, *, y_is_codes: bool) -> bool:
    """Return whether these few groups are specimens. x and y are standardised."""
    count = len(x)
    if not 2 <= groups.count <= min(MOST_SPECIMENS, count // _FEWEST_SCANS):
        return False
    if groups.largest > _LARGEST_SHARE * count or share_within(y, groups) > LOOSEST:
        return False
    looseness = share_within(x, groups)
    if looseness < _NEAR_COPIES:
        return True
    return looseness < _LOOSEST_IN_X and not y_is_codes and not _are_related_within(groups, x, y)


def _are_related_within(groups: Groups, x: Array, y: Array) -> bool:
    """Return whether some observation is correlated with some target within the groups, beyond chance.

    By chance, a correlation has the sd 1/√(n − groups). The level has Bonferroni's correction for all pairs.
    """
    x = groups.within(x)
    y = groups.within(y)
    x_norms = np.sqrt((x**2).sum(axis=0) + _ROUNDING)
    y_norms = np.sqrt((y**2).sum(axis=0) + _ROUNDING)
    correlations = x.T @ y / np.outer(x_norms, y_norms)
    by_chance = -ndtri(_FALSE_ALARMS / (2 * correlations.size)) / (len(x) - groups.count) ** 0.5
    return bool(np.abs(correlations).max() > by_chance)


def clear_clusters(rows: Array) -> Iterator[Groups]:
    """Yield each way to part the rows into a few clusters with wide gaps between them, the coarsest first."""
    sample = thinned(rows, MOST_COMPARED)
    needed = _MARGIN + _SMALL_SAMPLE / len(rows)
    for centres in _farthest_first(sample):
        means = _nearest(sample, centres).means(sample)
        means = _nearest(sample, means).means(sample)  # This is one step of k-means.
        if len(means) > 1 and _lie_apart(sample, means) and _margin(sample, means) > needed:
            yield _nearest(rows, means)


def _nearest(rows: Array, centres: Array) -> Groups:
    """Return the groups of rows that have the same nearest centre."""
    return Groups(squared_distances(rows, centres).argmin(axis=1))


def _lie_apart(rows: Array, means: Array) -> bool:
    """Return whether any two means are much farther apart than a row usually is from its own."""
    usual_square = squared_distances(rows, means).min(axis=1).mean()
    between = squared_distances(means, means)[np.triu_indices(len(means), 1)]
    return bool(between.min() > _APART**2 * usual_square)


def _margin(rows: Array, means: Array) -> float:
    """Return how far the least clear row is from a border between two clusters.

    It is measured along the line between their means. It is 0 on the border, and 1 at the row's own mean.
    """
    squares = squared_distances(rows, means)
    own = squares.argmin(axis=1)
    leads = squares - squares.min(axis=1, keepdims=True)
    is_other = np.arange(len(means)) != own[:, None]
    return float((leads[is_other] / squared_distances(means, means)[own][is_other]).min())


def _farthest_first(rows: Array) -> Iterator[Array]:
    """Yield 2, 3, … of the rows as centres. Each new one is the farthest from the others (Gonzalez, 1985)."""
    centres = rows[:1]
    while len(centres) < MOST_SPECIMENS:
        squares = squared_distances(rows, centres).min(axis=1)
        if squares.max() < _ROUNDING * rows.shape[1]:
            return
        centres = np.vstack([centres, rows[squares.argmax()]])
        yield centres
