"""What the labs that train networks share: their length, and their curves over iterations."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Axis, LegendEntry, Line, Mark, Panel, Style
from estlab.engine.core.settings import Control
from estlab.engine.numerics.trace import Trace

Row = tuple[float, ...]

MOST_POINTS = 128  # A curve of losses has at most this many.
_MOST_DOTS = 12  # A curve this short is drawn with dots, because a line through one point does not show.

ITERATIONS = Control(
    "Run",
    "Iterations",
    "The length of the run. Raising it carries on from where the run is.",
    limits=(1, 200_000),
    slider=(10, 100_000),
    log=True,
    effect="extend",
)


class Bins(NamedTuple):
    """A log of iterations, shortened for drawing."""

    ends: Array  # (bins,), the last iteration of each
    means: Array  # (bins, columns)


def training_line(name: str, entry: LegendEntry, x: Array, y: Array) -> Line:
    """Return the entry's curve of y over the iterations x."""
    style = Style(entry.style.colour, marker="circle", weight=0.6) if len(x) <= _MOST_DOTS else entry.style
    return Line(name, (entry.key,), style, x, y)


def iteration_panel(
    key: str, title: str, y: Axis, marks: Sequence[Mark], legend: Sequence[LegendEntry], done: int, last: int
) -> Panel:
    """Return a panel of curves over the iterations, behind which other runs can be drawn."""
    x = Axis("Iteration", whole=True, includes=(0, axis_end(done, last)))
    return Panel(key, title, x, y, tuple(marks), tuple(legend), compares=True)


def measured_to(iteration: int, log: Trace, measure: Callable[[int, Array], Row], weights: Array) -> Array:
    """Return the log's rows, ending in one for this iteration. Each row starts with its own iteration.

    A run measures only now and then. If the last row is missing, `measure` makes it from the weights.
    """
    rows = log.array()
    if len(rows) and rows[-1, 0] == iteration:
        return rows
    return np.vstack([rows, measure(iteration, weights)])


def axis_end(done: int, last: int) -> int:
    """Return the first of 10, 20, 50, 100, … that holds the iterations done, or `last` if that is less.

    An axis that grows in such jumps mostly stands still.
    """
    decade = 10
    while 5 * decade < done:
        decade *= 10
    end = next(step * decade for step in (1, 2, 5) if step * decade >= done)
    return min(end, last)


def power_of_two_above(number: int) -> int:
    """Return the least of 1, 2, 4, … that is greater than `number`."""
    return 1 << number.bit_length()


def binned(log: Array) -> Bins:
    """Return the means of a log, (iterations, columns), over at most MOST_POINTS bins.

    NaN marks an iteration in which a network was frozen. It is left out of the mean.
    """
    iterations_a_bin = power_of_two_above(max(len(log) - 1, 0) // MOST_POINTS)
    starts = np.arange(0, len(log), iterations_a_bin)
    ends = np.minimum(starts + iterations_a_bin, len(log))
    known = ~np.isnan(log)
    totals = np.add.reduceat(np.where(known, log, 0), starts)
    counts = np.add.reduceat(known, starts, dtype=int)
    return Bins(ends.astype(float), totals / counts)


def percent(share: float) -> str:
    """Return a share as a whole percentage, or with a decimal where it would read as all or none."""
    if 0 < share < 0.01 or 0.99 < share < 1:
        return f"{min(max(share, 0.001), 0.999):.1%}"
    return f"{share:.0%}"
