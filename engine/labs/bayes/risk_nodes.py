"""Bayesian risks by quadrature, where one number says all that matters of the observations."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.labs.bayes.cells import SIMPSON, THIRDS

_TOLERANCE = 3e-4  # the share of a risk by which a cell may differ from a straight line
_MOST_HALVINGS, _MOST_CELLS = 40, 3000
_LEAST_CHANCE = 1e-8  # A 0-1 risk below this is mostly rounding.


class Nodes(NamedTuple):
    """Each column of weights gives a whole estimate of a risk. A quadrature has one, a simulation several."""

    x: Array  # (n, nodes)
    weights: Array  # (nodes, repeats)


def rungs(centres: Array, widths: Array, reaches: Array) -> Array:
    """Place points around each centre. They are close for a few widths, and then ever wider apart."""
    points = []
    for centre, width, reach in zip(centres, widths, reaches, strict=True):
        last = np.arcsinh(reach / (2 * width))
        steps = np.r_[np.arange(0, min(last, 2.5), 0.07), np.arange(2.5, last, 0.3), last]
        points += [centre - 2 * width * np.sinh(steps), centre + 2 * width * np.sinh(steps)]
    return np.unique(np.concatenate(points))


def line_nodes(ends: Array, integrands: Callable[[Array], tuple[Array, Array]]) -> tuple[Array, Array]:
    """Find points and weights, from cells that are halved until every risk settles.

    `integrands` gives the density at some points, and there the three costs of each estimator as rows.
    A rare event that carries a risk thus gets as many nodes as a common one.
    """

    def evaluate(points: Array) -> Array:
        density, costs = integrands(points)
        return np.vstack([density, density * costs])

    points = np.sort(np.r_[ends, (ends[1:] + ends[:-1]) / 2])
    values = evaluate(points)
    for halving in range(_MOST_HALVINGS + 1):
        width = np.diff(points[::2])
        cells = np.arange(0, len(points) - 1, 2) + (2 * THIRDS).astype(int)
        weights = np.bincount(cells.ravel(), np.outer(SIMPSON, width).ravel())
        totals = values @ weights
        totals[3::3] += _LEAST_CHANCE * totals[0]
        bend = np.abs(np.array([1, -2, 1]) @ values[:, cells])
        rough = (bend * width > _TOLERANCE * totals[:, None]).any(axis=0)
        if not rough.any() or halving == _MOST_HALVINGS or len(width) > _MOST_CELLS:
            break
        places = cells[1:, rough].ravel()
        added = (points[places - 1] + points[places]) / 2
        points, values = np.insert(points, places, added), np.insert(values, places, evaluate(added), axis=1)
    return points, weights * values[0] / totals[0]
