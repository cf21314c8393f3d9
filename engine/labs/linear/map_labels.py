"""Where to write "NAME wins" on the winner map, so that the words lie inside that rival's region."""

from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array

_LETTER = 0.021  # This share of the map's width is about one letter while presenting.
_STEPS_PER_CELL = 4  # The middle of the words is tried at this many places in each cell.


class Placing(NamedTuple):
    """Lines of text on the grid. Each is one row of cells high, and all are centred on one column."""

    lines: list[str]
    column: float
    top_row: int
    # The tightest line has this many cells to spare. If it does not fit, the number is negative.
    spare: float


def place_label(name: str, region: Array) -> Placing | None:
    """Give the best place for a rival's label, or None if the grid is too small for any.

    region: (columns, rows), true in the cells where the rival leads.
    The best place fits on the fewest lines, and is nearest to the region's middle row. If none fits, it is
    the one that sticks out the least.
    """
    _, rows_in_region = np.nonzero(region)
    middle_row = rows_in_region.mean()
    placings = _placings(name, region)
    fitting = [placing for placing in placings if placing.spare > 0]
    if fitting:
        return min(fitting, key=lambda placing: (len(placing.lines), abs(placing.top_row - middle_row)))
    return min(
        placings, key=lambda placing: (-placing.spare, abs(placing.top_row - middle_row)), default=None
    )


def _placings(name: str, region: Array) -> list[Placing]:
    """List the roomiest column for each way to break the label into lines, and for each top row."""
    columns, rows = region.shape
    middles = np.linspace(0, columns - 1, _STEPS_PER_CELL * (columns - 1) + 1)
    to_edge = np.minimum(middles, columns - 1 - middles)
    room = np.minimum(_to_outside(region, middles), to_edge[:, None])
    placings = []
    for lines in ([f"{name} wins"], [name, "wins"], [*name.split(), "wins"]):
        half_widths = [_LETTER * columns * len(line) / 2 for line in lines]
        for top_row in range(len(lines), rows - 1):
            spare_by_line = [room[:, top_row - line] - half for line, half in enumerate(half_widths)]
            spare = np.min(spare_by_line, axis=0)
            spare[to_edge < max(half_widths)] = -np.inf  # Words may leave the region, but never the map.
            placings.append(Placing(lines, float(middles[spare.argmax()]), top_row, float(spare.max())))
    return placings


def _to_outside(region: Array, middles: Array) -> Array:
    """Give the distance sideways from each middle to the region's border, in cells: (middles, rows)."""
    to_column = np.abs(middles[:, None] - np.arange(len(region)))
    to_cell_outside = np.where(region, np.inf, to_column[:, :, None])
    return to_cell_outside.min(axis=1) - 0.5
