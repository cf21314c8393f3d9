"""Finds the values at a place on a plot, and words them as HTML for the read-out."""

import math
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Heat, Image, Line, Panel, short
from estlab.gui.theme import Theme, rich

_MOST_ROWS = 14
_DIGITS = 4


class PointedValues(NamedTuple):
    html: str = ""
    x: float | None = None  # If curves were read, this is the position at which.


class _Point(NamedTuple):
    line: Line
    number: int

    @property
    def y(self) -> float:
        return self.line.y[self.number]


def read_out(panel: Panel, theme: Theme, x: float, y: float) -> PointedValues:
    """Read the matrix or the heat map at the position (x, y), or else every curve at the nearest x."""
    for mark in panel.marks:
        if isinstance(mark, Heat):
            return PointedValues(_heat_text(panel, mark, x, y))
        if isinstance(mark, Image) and (text := _matrix_text(mark, x, y)):
            return PointedValues(text)
    return _curves_reading(panel, theme, x)


def readable_xs(panel: Panel) -> Array:
    """Give the x values at which curves are read, in order.

    Curves with markers were measured. If there are any, the dense points of a formula are left out.
    """
    lines = _named_lines(panel)
    measured = [line for line in lines if line.style.marker]
    return np.unique(np.concatenate([[], *(line.x for line in measured or lines)]))


def _named_lines(panel: Panel) -> list[Line]:
    return [mark for mark in panel.marks if isinstance(mark, Line) and mark.name and len(mark.x)]


def _matrix_text(image: Image, x: float, y: float) -> str:
    rows, columns = image.values.shape
    row = math.floor(rows - y)
    column = math.floor(x - image.left)
    if not (0 <= row < rows and 0 <= column < columns):
        return ""
    value = short(image.values[row, column], _DIGITS)
    return rich(f"{image.name}, row {row + 1}, column {column + 1}: {value}")


def _heat_text(panel: Panel, heat: Heat, x: float, y: float) -> str:
    (left, right), (bottom, top) = heat.box
    if not (left <= x <= right and bottom <= y <= top):
        return ""
    middles_across, middles_up = heat.middles()
    value = heat.values[np.abs(middles_across - x).argmin(), np.abs(middles_up - y).argmin()]
    place = f"{short(panel.x.value_at(x))}, {short(panel.y.value_at(y))}"
    shown = short(value) if np.isfinite(value) else "no samples here"
    return rich(f"{heat.name} at ({place}): {shown}")


def _curves_reading(panel: Panel, theme: Theme, position: float) -> PointedValues:
    """Give a table of the curves' values at the readable x nearest to a position, the highest first."""
    xs = readable_xs(panel)
    if not len(xs):
        return PointedValues()
    x = xs[np.abs(panel.x.place(xs) - position).argmin()]
    points = []
    for line in _named_lines(panel):
        numbers = np.flatnonzero((line.x == x) & np.isfinite(line.y))
        points += [_Point(line, number) for number in numbers.tolist()]
    points.sort(key=lambda point: -point.y)
    rows = "".join(_table_row(theme, point) for point in points[:_MOST_ROWS])
    heading = rich(f"{panel.x.label}: {short(x, _DIGITS)}")
    return PointedValues(f"<b>{heading}</b><table cellspacing=2>{rows}</table>", float(panel.x.place(x)))


def _table_row(theme: Theme, point: _Point) -> str:
    colour = theme.ink(point.line.style.colour).name()
    return (
        f'<tr><td style="color: {colour}">●</td><td>{rich(point.line.name)}</td>'
        f"<td align=right>&nbsp;<b>{short(point.y, _DIGITS)}</b></td>"
        f'<td style="color: {theme.colours.muted}">&nbsp;{_interval_text(point)}</td></tr>'
    )


def _interval_text(point: _Point) -> str:
    """Name the point's band or whisker, and give its ends. A point with neither gives ""."""
    line, number = point
    if line.low is None or line.high is None or not line.high[number] > line.low[number]:
        return ""
    if line.reference:
        kind = "range"
    elif line.style.joined:
        kind = "95%"
    else:
        kind = "quartiles"
    return f"{kind}: {short(line.low[number], _DIGITS)} to {short(line.high[number], _DIGITS)}"
