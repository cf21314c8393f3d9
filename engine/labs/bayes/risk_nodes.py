"""Bayesian risks by quadrature, where one number says all that matters of the observations.

A risk is ∫ G(U(x), x)·p(x) dx. Adaptive Simpson's rule turns it into a weighted sum over a few x.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.labs.bayes.cells import SIMPSON
from estlab.engine.labs.bayes.costs import COSTS, ZERO_ONE

GAUSSIAN_REACH = 14  # A Gaussian has less than 1e-43 of its mass beyond this many sds.
LEAST_CHANCE = 1e-8  # A 0-1 risk below this is mostly rounding.
_TOLERANCE = 3e-4  # A cell may differ from a straight line by this share of a risk.
# These two limit the time that a hard problem can take.
_MOST_HALVINGS = 40
_MOST_CELLS = 3000
# `points_around` takes fine steps in t up to _NEAR, which is 12 widths from the centre, and then coarse ones.
_NEAR = 2.5
_FINE_STEP = 0.07
_COARSE_STEP = 0.3
_SECOND_DIFFERENCE = np.array([1, -2, 1])


class Nodes(NamedTuple):
    """Observations, with weights that make a risk the weighted sum of G(U, X) over them.

    Each column of weights gives a whole estimate of a risk. A quadrature has one column. A simulation has
    several, its repeats, whose scatter gives the standard error.
    """

    x: Array  # (n, nodes)
    weights: Array  # (nodes, repeats)

    @property
    def simulated(self) -> bool:
        return self.weights.shape[1] > 1


class Integrands(NamedTuple):
    density: Array  # (points,): p(x), up to a factor
    costs: Array  # (estimators, costs, points): G(U, X)


def points_around(centres: Array, widths: Array, reaches: Array) -> Array:
    """Give sorted points that crowd around each centre, and lie ever wider apart out to its reach.

    They are centre ± 2·width·sinh(t), for steps in t.
    """
    points = []
    for centre, width, reach in zip(centres, widths, reaches, strict=True):
        last = np.arcsinh(reach / (2 * width))
        near = np.arange(0, min(last, _NEAR), _FINE_STEP)
        far = np.arange(_NEAR, last, _COARSE_STEP)
        distances = 2 * width * np.sinh(np.concatenate([near, far, [last]]))
        points += [centre - distances, centre + distances]
    return np.unique(np.concatenate(points))


def quadrature(ends: Array, integrands: Callable[[Array], Integrands]) -> tuple[Array, Array]:
    """Give points, and weights that sum to 1. The cells between `ends` are halved until every risk settles.

    A rare event that carries a risk thus gets as many points as a common one.
    """

    def evaluate(points: Array) -> Array:
        """Give the density as row 0, and below it a row of density times cost for each risk."""
        density, costs = integrands(points)
        return np.vstack([density, density * costs.reshape(-1, len(points))])

    middles = (ends[1:] + ends[:-1]) / 2
    points = np.sort(np.concatenate([ends, middles]))
    values = evaluate(points)
    for _ in range(_MOST_HALVINGS):
        cells = _cells(points)
        rough = _rough_cells(points, values)
        if not rough.any() or len(rough) > _MOST_CELLS:
            break
        # A rough cell gets a new point before its middle, and another before its right end.
        places = cells[1:, rough].ravel()
        added = (points[places - 1] + points[places]) / 2
        points = np.insert(points, places, added)
        values = np.insert(values, places, evaluate(added), axis=1)
    weights = _simpson_weights(points)
    density = values[0]
    total = (values @ weights)[0]
    return points, weights * density / total


def _cells(points: Array) -> Array:
    """Give the indices of each cell's left end, middle and right end, as (3, cells)."""
    left_ends = np.arange(0, len(points) - 1, 2)
    return left_ends + np.arange(3)[:, None]


def _simpson_weights(points: Array) -> Array:
    """Give each point's weight. An end that two cells share gets a weight from both."""
    widths = np.diff(points[::2])
    return np.bincount(_cells(points).ravel(), np.outer(SIMPSON, widths).ravel())


def _rough_cells(points: Array, values: Array) -> Array:
    """Mark the cells in which any row of `values` bends much, compared with that row's whole integral."""
    totals = values @ _simpson_weights(points)
    zero_one_rows = slice(1 + ZERO_ONE, None, len(COSTS))
    totals[zero_one_rows] += LEAST_CHANCE * totals[0]
    bends = np.abs(_SECOND_DIFFERENCE @ values[:, _cells(points)])
    widths = np.diff(points[::2])
    return (bends * widths > _TOLERANCE * totals[:, None]).any(axis=0)
