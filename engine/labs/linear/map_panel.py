"""The winner map: the gap between two estimators over two settings.

A *place* is where a value lies along its axis: the value itself, or its logarithm on a logarithmic axis.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from contourpy import contour_generator

from estlab.engine.core import Array
from estlab.engine.core.charts import Heat, LegendEntry, Line, Mark, Panel, Span, Style, Touch, Words
from estlab.engine.core.ticks import round_values
from estlab.engine.labs.linear.answer import map_answer
from estlab.engine.labs.linear.comparison import LEVEL_DB, Gaps
from estlab.engine.labs.linear.curve_statistics import CurveStatistics
from estlab.engine.labs.linear.map_labels import place_label
from estlab.engine.labs.linear.map_plan import MapGrid
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.sweep_panels import held_text
from estlab.engine.labs.linear.sweeps import SWEEPS
from estlab.engine.numerics.tally import Tally

MAP = "map"
_PIXELS_A_SIDE = 65
_BORDER_SHARE = 0.025
_CLICK_STEPS = 40  # A click chooses among at least this many round values along a linear axis.
_LEAST_COLOUR_END_DB = 0.1
_COLOUR_KNEE_DB = 0.3  # Larger gaps are coloured by their logarithm, so a peak does not pale the rest.

_BREAK_EVEN = LegendEntry(
    "break_even", "Break-even", Style("ink", weight=1.2), "The lead changes sides near this line."
)
_UNDECIDED = LegendEntry(
    "undecided",
    "Too close to call",
    Style("grey", marker="cross", weight=0.4, joined=False),
    "The trials so far cannot tell which has the lower mean error here.",
)
_MEDIANS = LegendEntry(
    "medians",
    "Medians compared",
    Style("grey", marker="circle", weight=0.4, hollow=True, joined=False),
    "An estimator has no reliable mean error here, so the colour compares medians.",
)
_HERE = LegendEntry(
    "here",
    "Your setting",
    Style("ink", marker="diamond", weight=3, hollow=True, joined=False),
    "Click or drag on the map to move it.",
    marks_setting=True,
)


def map_panel(curves: CurveStatistics, grid: MapGrid, cells: Tally) -> Panel:
    """Give the map of the trials that `cells` holds, with the current setting marked on it."""
    settings = curves.settings
    gaps = grid.statistics(cells).gaps(0, 1).at(grid.rows)
    drawing = _MapDrawing(grid, gaps)
    x_now = np.array([getattr(settings, grid.x_key)], float)
    y_now = np.array([getattr(settings, grid.y_key)], float)
    heat = drawing.heat()
    marks: list[Mark] = [
        heat,
        *drawing.break_even(),
        *drawing.doubts(),
        *drawing.labels(),
        _HERE.line(x_now, y_now),
    ]
    legend = [_HERE, _BREAK_EVEN, _UNDECIDED]
    if gaps.by_median.any():
        legend.append(_MEDIANS)
    x_frame = _frame(drawing.x_places, drawing.x_axis.place(x_now))
    y_frame = _frame(drawing.y_places, drawing.y_axis.place(y_now))
    return Panel(
        MAP,
        "The gap in dB",
        drawing.x_axis,
        drawing.y_axis,
        tuple(marks),
        tuple(legend),
        subtitle=held_text(settings, *settings.map),
        colour_range=_colour_range(gaps),
        colour_label=heat.name,
        colour_knee=_COLOUR_KNEE_DB,
        frame=(x_frame, y_frame),
        width=1.45,
        answer=map_answer(curves, grid, gaps),
        handle=MAP,
    )


def map_touched(settings: LinearSettings, touch: Touch) -> Mapping[str, Any]:
    """Give both settings of the map the round values that are nearest to the mouse."""
    changes: dict[str, Any] = {}
    for key, value in zip(settings.map, touch.end, strict=False):
        axis = SWEEPS[key].axis
        low, *_, high = settings.map_values(key)
        if axis.log:
            rounded = float(f"{value:.2g}")
        else:
            decimals = -math.floor(math.log10((high - low) / _CLICK_STEPS))
            rounded = round(value, decimals)
        on_map = min(max(rounded, low), high)
        changes[key] = round(on_map) if axis.whole else on_map + 0.0  # Adding 0 turns −0 into 0.
    return changes


class _MapDrawing:
    """The marks that show the gaps (xs, ys) from the first rival to the second on a grid."""

    def __init__(self, grid: MapGrid, gaps: Gaps) -> None:
        self._grid = grid
        self._gaps = gaps
        self._first, self._second = (series.estimator for series in grid.series)
        self._tags = (self._first.key, self._second.key)  # Hiding either rival hides the map.
        self.x_axis = SWEEPS[grid.x_key].axis
        self.y_axis = SWEEPS[grid.y_key].axis
        self.x_places = self.x_axis.place(np.array(grid.xs, float))
        self.y_places = self.y_axis.place(np.array(grid.ys, float))

    def heat(self) -> Heat:
        """Give the gap as a field in the leader's colour."""
        pixels = _pixel_weights(self.x_places).T @ self._gaps.db @ _pixel_weights(self.y_places)
        box = _ends(self.x_places), _ends(self.y_places)
        colours = self._second.style.colour, self._first.style.colour
        return Heat(f"Lead of {self._first.label} in dB", self._tags, pixels, box, colours=colours)

    def break_even(self) -> Iterator[Line]:
        """Yield the contour on which the gap is 0, unless one side surely wins nowhere."""
        if not (self._gaps.first_wins.any() and self._gaps.second_wins.any()):
            return
        contours = contour_generator(
            self.x_places, self.y_places, self._gaps.db.T, line_type="ChunkCombinedNan"
        )
        # This type of line comes as a single array of places, with NaN between its pieces.
        (places,), *_ = contours.lines(0.0)
        x_places, y_places = np.asarray(places).T
        x = np.array([self.x_axis.value_at(place) for place in x_places])
        y = np.array([self.y_axis.value_at(place) for place in y_places])
        yield self._line(_BREAK_EVEN, x, y)

    def doubts(self) -> Iterator[Line]:
        """Yield a small mark in each cell that is undecided, or that compares medians."""
        x, y = np.meshgrid(np.array(self._grid.xs, float), np.array(self._grid.ys, float), indexing="ij")
        undecided = ~(self._gaps.decided | self._gaps.by_median)
        for entry, cells in ((_UNDECIDED, undecided), (_MEDIANS, self._gaps.by_median)):
            if cells.any():
                yield self._line(entry, x[cells], y[cells])

    def labels(self) -> Iterator[Words]:
        """Yield the name of each rival that surely wins somewhere, once the grid is the finest."""
        if not self._grid.is_finest:
            return
        if self._gaps.first_wins.any():
            yield from self._label(self._first.label, self._gaps.db > LEVEL_DB)
        if self._gaps.second_wins.any():
            yield from self._label(self._second.label, self._gaps.db < -LEVEL_DB)

    def _label(self, name: str, region: Array) -> Iterator[Words]:
        """Yield the lines of a winner's name inside its region of the map, if they fit there."""
        placing = place_label(name, region)
        if placing is None:
            return
        x_place = np.interp(placing.column, range(len(self.x_places)), self.x_places)
        x = self.x_axis.value_at(float(x_place))
        for number, line in enumerate(placing.lines):
            yield Words(line, x, self._grid.ys[placing.top_row - number], bold=True, tags=self._tags)

    def _line(self, entry: LegendEntry, x: Array, y: Array) -> Line:
        return Line(entry.label, (entry.key, *self._tags), entry.style, x, y)


def _pixel_weights(places: Array) -> Array:
    """Give the weights (cells, pixels) that interpolate from the cells to the middles of even pixels.

    The cells themselves are uneven where a setting takes whole numbers.
    """
    middles = places[0] + np.ptp(places) * (np.arange(_PIXELS_A_SIDE) + 0.5) / _PIXELS_A_SIDE
    return np.array([np.interp(middles, places, one_cell) for one_cell in np.eye(len(places))])


def _colour_range(gaps: Gaps) -> Span:
    """Give round ends for the colour bar, in dB, which hold every gap."""
    largest = np.abs(gaps.db[np.isfinite(gaps.db)]).max(initial=_LEAST_COLOUR_END_DB)
    end = min(value for value in round_values(largest, 10 * largest) if value >= largest)
    return -end, end


def _ends(places: Array) -> Span:
    return float(places.min()), float(places.max())


def _frame(cell_places: Array, current_place: Array) -> Span:
    """Give the ends of an axis that shows all the cells and the current setting."""
    low, high = _ends(np.append(cell_places, current_place))
    border = _BORDER_SHARE * (high - low)
    return low - border, high + border
