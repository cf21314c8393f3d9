"""Integrals of densities on a line, by adaptive Simpson's rule.

The line is cut into cells. Within a cell, a density is taken to be the parabola through three nodes: the
cell's left end, its middle and its right end. A cell is halved until that parabola is good enough.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled

SIMPSON = np.array([1, 4, 1]) / 6  # Simpson's rule weighs a cell's three nodes so.
_NODE_SHARES = np.array([[0], [0.5], [1]])
_QUARTERS = np.array([[0.25], [0.75]])  # Halving a cell adds nodes at these shares of its width.
_TOLERANCE = 1e-5  # One cell may have this error, as `_rough_cells` measures it.
_MOST_HALVINGS = 60  # By then a cell has shrunk by more than the 53 bits of a float.
# Rounding would merge the nodes of a cell narrower than this share of its distance from 0.
_NARROWEST = 1e-14
_ROUNDING = 1e-15  # This share of a log density may be rounding.
_LEAST_LOG = -600  # The exponential of a much lower number underflows.
_GREATEST_LOG = 100  # It keeps the guess of a hidden peak from overflowing.
_TINY = 1e-100  # It stands for 0 in a divisor.
_QUANTILE_STEPS = 3  # The density is nearly level in a cell, so each step gains a digit or more.

# It takes the numbers of some densities, and points with a column for each. It gives the log density there.
LogDensity = Callable[[Array, Array], Array]


class Integrals(NamedTuple):
    mass: Array  # The density is integrated up to a point.
    area: Array  # That mass is integrated once more.


class Peaks(NamedTuple):
    places: Array  # Each peak's highest node stands here.
    reach: Array  # The summit lies at most this far from that node.


class Cells:
    """Several densities, each known up to a factor. They are scaled here so that each integrates to 1.

    The cells of all the densities lie in one list: those of density 0 from left to right, then those of
    density 1, and so on. So a hard density gets many cells, and costs the others nothing.
    """

    left: Array  # (cells,): each cell's left end
    log_total: Array  # (densities,): the log of each density's integral, before it was scaled
    mean: Array  # (densities,)
    variance: Array  # (densities,)

    def __init__(self, log_density: LogDensity, ends: Array) -> None:
        """`ends` is (densities, ends): the first cells' ends, with one on or near each peak."""
        self._count = len(ends)
        ends = np.sort(ends, axis=1)
        widths = np.diff(ends)
        owners, places = np.nonzero(widths > 0)
        self._owners = owners  # (cells,): the number of each cell's density
        self.left = ends[owners, places]
        self._width = widths[owners, places]
        self._logs = log_density(owners, self.left + self._width * _NODE_SHARES)  # (nodes, cells)

        self._integrate()
        for _ in range(_MOST_HALVINGS):
            raise_if_cancelled()
            rough = self._rough_cells()
            if not rough.any():
                break
            self._halve(rough, log_density)
            self._integrate()

        self._last = np.append(self._first[1:], len(self.left)) - 1
        self._mass_before = self._sum_of_earlier_cells(self._mass)
        areas = self._width * self._mass_before + self._within(slice(None), 1.0).area
        self._area_before = self._sum_of_earlier_cells(areas)

    def _integrate(self) -> None:
        """Scale each density so that it integrates to 1, and find its mean and its variance."""
        owners = self._owners
        # Each density's cells start at these indices.
        self._first = np.searchsorted(owners, np.arange(self._count))
        highest_log = np.maximum.reduceat(self._logs.max(axis=0), self._first)
        heights = np.exp(np.maximum(self._logs - highest_log[owners], _LEAST_LOG))
        total = self._simpson(heights)
        self.log_total = highest_log + np.log(total)
        self._heights = heights / total[owners]
        self._mass = self._width * (SIMPSON @ self._heights)

        nodes = self.left + self._width * _NODE_SHARES
        self.mean = self._simpson(self._heights * nodes)
        self._squared_distances = (nodes - self.mean[owners]) ** 2
        self.variance = self._simpson(self._heights * self._squared_distances)

    def _simpson(self, values: Array) -> Array:
        """Give an integral for each density, from values as (nodes, cells)."""
        return np.add.reduceat(self._width * (SIMPSON @ values), self._first)

    def _rough_cells(self) -> Array:
        """Mark the cells to halve: those where the log density changes much, unless they hold very little."""
        at_left, at_middle, at_right = self._logs
        rounding = _ROUNDING * np.abs(at_middle)
        slope = np.maximum(np.abs(at_right - at_left) / 2 - rounding, 0)
        bend = at_middle - (at_left + at_right) / 2
        # Simpson's rule errs by the fourth derivative over 180, where a cell's half width is the unit.
        # For the exponential of a parabola, that derivative is about this square times the density.
        fourth_derivative = (slope**2 + 3 * np.maximum(np.abs(bend) - rounding, 0)) ** 2
        relative_error = np.minimum(fourth_derivative / 180, 1)

        # A parabola through the logarithms finds a peak that hides between the nodes.
        summit = np.minimum(slope / np.maximum(2 * bend, _TINY), 1)
        log_peak = at_middle + summit * (slope - bend * summit) - self.log_total[self._owners]
        # Little mass can hold much of the variance, if it lies far out.
        leverage = 1 + self._squared_distances.max(axis=0) / np.maximum(self.variance, _TINY)[self._owners]
        share = self._width * np.exp(log_peak.clip(_LEAST_LOG, _GREATEST_LOG)) * leverage

        # With the root of its share, a thin tail keeps some digits of its own.
        inaccurate = relative_error * np.sqrt(share) > _TOLERANCE
        return inaccurate & (self._width > _NARROWEST * np.abs(self.left))

    def _halve(self, rough: Array, log_density: LogDensity) -> None:
        """Put two cells in place of each rough one. They keep its three nodes, and add two."""
        quarters = self.left[rough] + self._width[rough] * _QUARTERS
        at_first_quarter, at_third_quarter = log_density(self._owners[rough], quarters)
        at_left, at_middle, at_right = self._logs[:, rough]

        copies = np.where(rough, 2, 1)
        self._owners = self._owners.repeat(copies)
        self.left = self.left.repeat(copies)
        self._width = (self._width / copies).repeat(copies)
        self._logs = self._logs.repeat(copies, axis=1)

        right_half = copies.cumsum()[rough] - 1
        left_half = right_half - 1
        self.left[right_half] += self._width[right_half]
        self._logs[:, left_half] = at_left, at_first_quarter, at_middle
        self._logs[:, right_half] = at_middle, at_third_quarter, at_right

    def _sum_of_earlier_cells(self, values: Array) -> Array:
        """Give for each cell the sum of the values in the cells to its left, within the same density."""
        places = np.arange(len(values)) - self._first[self._owners]
        table = np.zeros((self._count, places.max() + 2))
        table[self._owners, places + 1] = values
        return table.cumsum(axis=1)[self._owners, places]

    def _within(self, cell: Array | slice, share: Array | float) -> Integrals:
        """Give the integrals from a cell's left end, over this share of its width."""
        at_left, at_middle, at_right = self._heights[:, cell]
        # At the end of that stretch, the parabola's height is at_left + linear + square.
        linear = (4 * at_middle - 3 * at_left - at_right) * share
        square = 2 * (at_left + at_right - 2 * at_middle) * share**2
        length = self._width[cell] * share
        mass = length * (at_left + linear / 2 + square / 3)
        area = length**2 * (at_left / 2 + linear / 6 + square / 12)
        return Integrals(mass, area)

    def _cell_of(self, starts: Array, values: Array) -> Array:
        """Give each density's last cell whose entry in `starts` is at most its value, by binary search."""
        low = self._first
        high = self._last
        for _ in range(int((high - low).max()).bit_length()):
            middle = (low + high + 1) // 2
            reached = starts[middle] <= values
            high = np.where(reached, high, np.maximum(middle - 1, low))
            low = np.where(reached, middle, low)
        return low

    def integrals(self, points: Array) -> Integrals:
        """Give the integrals from −∞ to these points, whose last axis runs over the densities."""
        cell = self._cell_of(self.left, points)
        width = self._width[cell]
        past_left_end = np.maximum(points - self.left[cell], 0)
        inside = np.minimum(past_left_end, width)
        within = self._within(cell, inside / width)
        mass = self._mass_before[cell] + within.mass
        area = self._area_before[cell] + inside * self._mass_before[cell] + within.area
        # Beyond the last cell the mass is 1, so the area grows by the distance.
        return Integrals(mass, area + past_left_end - inside)

    def quantile(self, share: float) -> Array:
        """Give the point below which this share of each density lies."""
        cell = self._cell_of(self._mass_before, np.array(share))
        wanted = share - self._mass_before[cell]
        inside = wanted / self._mass[cell]  # The search works in shares of the cell's width.
        for _ in range(_QUANTILE_STEPS):
            missing = wanted - self._within(cell, inside).mass
            inside = (inside + missing / self._mass[cell]).clip(0, 1)
        return self.left[cell] + inside * self._width[cell]

    def highest_peaks(self, count: int) -> Peaks:
        """Give each density's highest peaks, as (count, densities). With too few, the last is repeated."""
        # A cell's right end is the next one's left end, so two nodes of each cell list them all in order.
        logs = self._logs[:2].T.ravel()
        owners = self._owners.repeat(2)
        is_peak = (logs >= np.roll(logs, 1)) & (logs >= np.roll(logs, -1))
        is_peak[2 * self._first] = True  # Every density must have at least one.
        peaks = np.flatnonzero(is_peak)
        # They are sorted by density, and then with the highest first.
        peaks = peaks[np.lexsort((-logs[peaks], owners[peaks]))]

        bounds = np.searchsorted(owners[peaks], np.arange(self._count + 1))
        highest = bounds[:-1]
        lowest = bounds[1:] - 1
        chosen = peaks[np.minimum(highest + np.arange(count)[:, None], lowest)]
        cell, half_widths = np.divmod(chosen, 2)
        neighbours = np.clip([cell - 1, cell, cell + 1], self._first, self._last)
        places = self.left[cell] + half_widths * self._width[cell] / 2
        return Peaks(places, self._width[neighbours].max(axis=0) / 2)
