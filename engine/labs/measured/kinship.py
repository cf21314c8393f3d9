"""Tells whether a column of labels names specimens, by whether rows with the same label are alike."""

from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.labs.measured.replicates import FEWEST_GROUPS, MOST_COMPARED, has_few_values
from estlab.engine.numerics.sampling import stream

# By chance, half of the rows are nearer to their mate than to a stranger. These shares are clearly more.
_CLEAR_IN_X = 0.65
_CLEAR_IN_Y = 0.55
_STANDARD_ERRORS = 4.4  # The share in x must also lie this far above a half, as many columns are tried.
_DECIMALS = 12  # Distances that agree this far are a tie.


class _Trios(NamedTuple):
    """Rows, each with a mate that has the same label and a stranger that has the next label."""

    rows: Array
    mates: Array
    strangers: Array


def kinship(labels: Array, rows: Array, is_x: Array, is_y: Array, *, is_quantity: bool) -> float:
    """Return a number above 0 if rows with the same label are clearly alike, in x and in y. More is closer.

    rows: standardised. is_x and is_y pick their columns. The stranger has the next label up, so a rounded
    measurement, whose equal values are no more alike than neighbouring values, is not taken for a label.
    If the label is a quantity, what a straight line in it explains does not count either.
    """
    trios = _trios(labels)
    if len(trios.rows) < 2 * FEWEST_GROUPS:
        return 0.0
    values = rows[np.array(trios)]  # (3, trios, columns)
    own, mates, _ = values
    restates_label = has_few_values(own) & (own == mates).all(axis=0)
    if is_quantity:
        values = _without_line(values, labels[np.array(trios)])

    in_x = _share_nearer_to_mate(values[..., is_x & ~restates_label])
    in_y = _share_nearer_to_mate(values[..., is_y]) if is_y.any() else 1.0
    standard_error = 0.5 / len(trios.rows) ** 0.5
    needed_in_x = max(_CLEAR_IN_X, 0.5 + _STANDARD_ERRORS * standard_error)
    needed_in_y = max(_CLEAR_IN_Y, 0.5 + 1 / len(np.unique(labels)))
    return in_x + in_y if in_x > needed_in_x and in_y > needed_in_y else 0.0


def _trios(labels: Array) -> _Trios:
    """Return a trio for each row that has a mate, or for a sample of them. They are the same every time."""
    rng = stream(0)
    order = rng.permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    _, starts, kinds, sizes = np.unique_all(labels[order])  # A kind is one distinct label.

    # These are places in `order`, where each kind of label is one stretch.
    places = np.flatnonzero(sizes[kinds] > 1)[:: len(labels) // MOST_COMPARED + 1]
    own = kinds[places]
    other = np.where(own + 1 < len(sizes), own + 1, own - 1)
    # A row's mate is the next row in its stretch, and that of the last row is the first.
    mates: Array = starts[own] + (places - starts[own] + 1) % sizes[own]
    strangers: Array = starts[other] + rng.integers(sizes[other])
    return _Trios(order[places], order[mates], order[strangers])


def _without_line(values: Array, labels: Array) -> Array:
    """Return the values less their least-squares line in the labels. values: (3, trios, columns)."""
    centred = labels - labels.mean()
    slopes = np.tensordot(centred, values, 2) / (centred**2).sum()
    return values - centred[..., None] * slopes


def _share_nearer_to_mate(values: Array) -> float:
    """Return the share of rows that are nearer to their mate than to their stranger. A tie counts half."""
    own, mates, strangers = values
    lead = ((strangers - own) ** 2).sum(axis=1) - ((mates - own) ** 2).sum(axis=1)
    return float(np.sign(lead.round(_DECIMALS)).mean() + 1) / 2
