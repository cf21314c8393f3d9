"""Densities on a line, cut into cells that are small enough for Simpson's rule."""

from collections.abc import Callable

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled

SIMPSON = np.array([1, 4, 1]) / 6
THIRDS = np.array([[0], [0.5], [1]])  # a cell's left end, middle and right end, as shares of its width
_QUARTERS = np.array([[0.25], [0.75]])
_TOLERANCE = 1e-5
_MOST_HALVINGS = 60


class Cells:
    """It holds several densities, each known up to a factor. Within a cell, a density is a parabola.

    The cells of all the densities lie in one list, in order. So a hard density gets many cells, and
    costs the others nothing.
    """

    def __init__(self, log_density: Callable[[Array, Array], Array], ends: Array) -> None:
        """`log_density(rows, points)` gives each column of points under the density of that number.

        `ends` has a row of first cell ends for each density, with one on or near each peak.
        """
        count, ends = len(ends), np.sort(ends, axis=1)
        rows, places = np.nonzero(np.diff(ends) > 0)
        left, width = ends[rows, places], np.diff(ends)[rows, places]
        logs = log_density(rows, left + width * THIRDS)
        for halving in range(_MOST_HALVINGS + 1):
            raise_if_cancelled()
            self.rows, self.left, self.width, self.logs = rows, left, width, logs
            self.first = np.searchsorted(rows, np.arange(count))
            self._integrate()
            rough = self._rough()
            if halving == _MOST_HALVINGS or not rough.any():
                break
            quarters = log_density(rows[rough], left[rough] + width[rough] * _QUARTERS)
            low, middle, high = logs[:, rough]
            copies = 1 + rough
            rows, left, width, logs = (a.repeat(copies, axis=-1) for a in (rows, left, width / copies, logs))
            second = copies.cumsum()[rough] - 1
            left[second] += width[second]
            logs[:, second - 1], logs[:, second] = (low, quarters[0], middle), (middle, quarters[1], high)
        self.last = np.append(self.first[1:], len(rows)) - 1
        self._below = self._before(self._mass)
        self._area = self._before(self.width * self._below + self._within(slice(None), 1.0)[1])

    def _integrate(self) -> None:
        top = np.maximum.reduceat(self.logs.max(axis=0), self.first)
        heights = np.exp(np.maximum(self.logs - top[self.rows], -600))
        total = self._sum(heights)
        self.log_total, self._heights = top + np.log(total), heights / total[self.rows]
        self._mass = self.width * (SIMPSON @ self._heights)
        points = self.left + self.width * THIRDS
        self.mean = self._sum(self._heights * points)
        self._squares = (points - self.mean[self.rows]) ** 2
        self.variance = self._sum(self._heights * self._squares)

    def _sum(self, values: Array) -> Array:
        return np.add.reduceat(self.width * (SIMPSON @ values), self.first)

    def _rough(self) -> Array:
        """Mark the cells where the logarithm changes much, unless they can hold very little."""
        low, middle, high = self.logs
        rounding = 1e-15 * np.abs(middle)
        slope = np.maximum(np.abs(high - low) / 2 - rounding, 0)
        bend = middle - (low + high) / 2
        error = np.minimum((slope**2 + 3 * np.maximum(np.abs(bend) - rounding, 0)) ** 2 / 180, 1)
        # A parabola through the logarithms finds a peak that hides between the nodes.
        summit = np.minimum(slope / np.maximum(2 * bend, 1e-100), 1)
        peak = middle + summit * (slope - bend * summit) - self.log_total[self.rows]
        # Little mass can hold much of the variance, if it lies far out.
        leverage = 1 + self._squares.max(axis=0) / np.maximum(self.variance, 1e-100)[self.rows]
        share = self.width * np.exp(peak.clip(-600, 100)) * leverage
        # With the root of its share, a thin tail keeps some digits of its own.
        return (error * np.sqrt(share) > _TOLERANCE) & (self.width > 1e-14 * np.abs(self.left))

    def _before(self, parts: Array) -> Array:
        """Sum over the earlier cells of the same density."""
        places = np.arange(len(parts)) - self.first[self.rows]
        table = np.zeros((len(self.first), places.max() + 2))
        table[self.rows, places + 1] = parts
        return table.cumsum(axis=1)[self.rows, places]

    def _within(self, cell: Array | slice, share: Array | float) -> tuple[Array, Array]:
        """Give the mass in the first `share` of a cell, and the integral of that mass."""
        (low, middle, high), width = self._heights[:, cell], self.width[cell]
        linear, square = (4 * middle - 3 * low - high) * share, 2 * (low + high - 2 * middle) * share**2
        length = width * share
        return length * (low + linear / 2 + square / 3), length**2 * (low / 2 + linear / 6 + square / 12)

    def _find(self, starts: Array, values: Array) -> Array:
        """Find the last cell of each density that starts at or below its value."""
        low, high = self.first, self.last
        for _ in range(int((high - low).max()).bit_length()):
            middle = (low + high + 1) // 2
            reached = starts[middle] <= values
            low, high = np.where(reached, middle, low), np.where(reached, high, np.maximum(middle - 1, low))
        return low

    def integrals(self, at: Array) -> tuple[Array, Array]:
        """Give the distribution function and its integral. The last axis of `at` is the density."""
        cell = self._find(self.left, at)
        past, width = np.maximum(at - self.left[cell], 0), self.width[cell]
        inside = np.minimum(past, width)
        mass, area = self._within(cell, inside / width)
        return self._below[cell] + mass, self._area[cell] + inside * self._below[cell] + area + past - inside

    def quantile(self, share: float) -> Array:
        cell = self._find(self._below, np.array(share))
        wanted = share - self._below[cell]
        inside = wanted / self._mass[cell]
        for _ in range(3):  # The density is nearly level in a cell, so each step gains a digit or more.
            inside = (inside + (wanted - self._within(cell, inside)[0]) / self._mass[cell]).clip(0, 1)
        return self.left[cell] + inside * self.width[cell]

    def peaks(self, count: int) -> tuple[Array, Array]:
        """Find the nodes on the highest peaks, and how far off each summit may be, as (count, rows)."""
        logs, rows = self.logs[:2].T.ravel(), self.rows.repeat(2)
        is_peak = (logs >= np.roll(logs, 1)) & (logs >= np.roll(logs, -1))
        is_peak[2 * self.first] = True  # so that every density has one
        nodes = np.flatnonzero(is_peak)
        nodes = nodes[np.lexsort((-logs[nodes], rows[nodes]))]
        bounds = np.searchsorted(rows[nodes], np.arange(len(self.first) + 1))
        cell, half = np.divmod(nodes[np.minimum(bounds[:-1] + np.c_[:count], bounds[1:] - 1)], 2)
        neighbours = np.clip([cell - 1, cell, cell + 1], self.first, self.last)
        return self.left[cell] + half * self.width[cell] / 2, self.width[neighbours].max(axis=0) / 2
