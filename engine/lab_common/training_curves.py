"""What the labs that train networks share: their length, and their curves over iterations."""

from collections.abc import Callable

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import LegendEntry, Line, Style
from estlab.engine.core.settings import Control
from estlab.engine.numerics.trace import Trace

Row = tuple[float, ...]
MOST_POINTS = 128
ITERATIONS = Control(
    "Run",
    "Iterations",
    "The length of the run. Raising it carries on from where the run is.",
    limits=(1, 200_000),
    slider=(10, 100_000),
    log=True,
    effect="extend",
)


def training_line(name: str, entry: LegendEntry, x: Array, y: Array) -> Line:
    """A few iterations are drawn as dots, or the first would not show."""
    style = Style(entry.style.colour, marker="circle", weight=0.6) if len(x) <= 12 else entry.style
    return Line(name, (entry.key,), style, x, y)


def measured_to(iteration: int, log: Trace, measure: Callable[[int, Array], Row], weights: Array) -> Array:
    """Give the rows so far, and a last one for this iteration. Each row starts with its own iteration."""
    rows = log.array()
    return rows if len(rows) and rows[-1, 0] == iteration else np.vstack([rows, measure(iteration, weights)])


def axis_end(done: int, last: int) -> int:
    """The axis grows in jumps, so that it mostly stands still."""
    ends = (end for power in range(1, 8) for end in (10**power, 2 * 10**power, 5 * 10**power))
    return min(next(end for end in ends if end >= done), last)


def binned(log: Array) -> tuple[Array, Array]:
    """Each bin's last iteration, and its means. A player that was frozen has no rows in them."""
    starts = np.arange(0, len(log), 1 << (max(len(log) - 1, 0) // MOST_POINTS).bit_length())
    known = ~np.isnan(log)
    means = np.add.reduceat(np.where(known, log, 0), starts) / np.add.reduceat(known, starts, dtype=int)
    return np.append(starts, len(log))[1:].astype(float), means
