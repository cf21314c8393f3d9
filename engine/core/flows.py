"""Turns a flow into simple marks that fill a room, so that the window and a figure draw it alike.

Lengths are in any one unit, in which a line of text is `line` high, and y points up.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import (
    DASHED,
    Arrows,
    Box,
    Flight,
    Flow,
    Heat,
    Layout,
    Line,
    Link,
    Mark,
    Panel,
    Points,
    Span,
    Style,
    Words,
    plain_panel,
)
from estlab.engine.core.motion import in_turn

Rect = tuple[Span, Span]

_LABEL, _GAP_ACROSS, _GAP_DOWN, _EDGE = 1.15, 1.15, 0.75, 0.15  # in lines


def box_places(flow: Flow, width: float, height: float, line: float) -> dict[str, Rect]:
    """Each box is square, unless its key is repeated along its row, and has its label above it."""

    def side_in(rows: Layout) -> float:
        columns, room = len(rows[0]), 2 * _EDGE * line
        across = (width - room - (columns - 1) * _GAP_ACROSS * line) / columns
        return min(across, (height - room + _GAP_DOWN * line) / len(rows) - (_LABEL + _GAP_DOWN) * line)

    rows = max(flow.layouts, key=side_in)
    side, columns = max(side_in(rows), 1e-3 * line), len(rows[0])
    spare = (width - 2 * _EDGE * line - side) / max(columns - 1, 1)
    across = min(spare, side + max(0.6 * side, _GAP_ACROSS * line))
    spare = (height - (2 * _EDGE + _LABEL) * line - side) / max(len(rows) - 1, 1)
    down = min(spare, side + (_LABEL + 3 * _GAP_DOWN) * line)
    left = (width - side - (columns - 1) * across) / 2
    top = (height - _LABEL * line + side + (len(rows) - 1) * down) / 2
    return {
        key: (
            (left + row.index(key) * across, left + (row.index(key) + row.count(key) - 1) * across + side),
            (top - number * down - side, top - number * down),
        )
        for number, row in enumerate(rows)
        for key in row
        if key
    }


def flattened(flow: Flow, width: float, height: float, line: float) -> Panel:
    places, boxes = box_places(flow, width, height, line), {box.panel.key: box for box in flow.boxes}
    marks: list[Mark] = []
    for key, box in boxes.items():
        marks += (_moved_into(mark, box.panel, places[key]) for mark in box.panel.marks)
        marks += _frame(box, places[key], line)
    for link in flow.links:
        marks += _arrow(link, places[link.source], places[link.target], line)
    marks += (_in_flight(flight, boxes, places) for flight in flow.flights)
    return plain_panel("", "", *marks, frame=((0, width), (0, height)), colour_range=(0, 1), bare=True)


def _placed(x: Array | float, y: Array | float, panel: Panel, place: Rect) -> tuple[Array, Array]:
    """What lies outside the panel's limits becomes NaN."""
    sides = []
    for values, (low, high), (start, end) in zip((x, y), panel.limits(), place, strict=True):
        share = (np.asarray(values) - low) / (high - low)
        sides.append(np.where(np.abs(share - 0.5) <= 0.5001, start + share * (end - start), np.nan))
    return sides[0] + 0 * sides[1], sides[1] + 0 * sides[0]


def _moved_into(mark: Mark, panel: Panel, place: Rect) -> Mark:
    """A heat map fills its box."""
    if isinstance(mark, Heat):
        low, high = panel.colour_range or (0, 1)
        return replace(mark, values=(mark.values - low) / (high - low), box=place)
    assert isinstance(mark, Line | Points | Words)
    x, y = _placed(mark.x, mark.y, panel, place)
    return replace(mark, x=float(x), y=float(y)) if isinstance(mark, Words) else replace(mark, x=x, y=y)


def _frame(box: Box, place: Rect, line: float) -> Iterator[Mark]:
    (left, right), (bottom, top) = place
    style = Style(box.colour, weight=1.1) if box.lit else Style("grey", weight=0.5, faint=True)
    yield Line(
        "", (), style, np.array([left, right, right, left, left]), np.array([top, top, bottom, bottom, top])
    )
    colour = box.colour if box.lit else "grey"
    yield Words(box.panel.title, (left + right) / 2, top + 0.6 * line, colour, bold=box.lit)


def _arrow(link: Link, source: Rect, target: Rect, line: float) -> Iterator[Mark]:
    """It joins the nearest sides or corners of two boxes, and passes beside their labels."""
    ends = []
    for (low, high), (other_low, other_high) in zip(source, target, strict=True):
        if high < other_low:
            ends.append((high + 0.12 * line, other_low - 0.12 * line))
        elif other_high < low:
            ends.append((low - 0.12 * line, other_high + 0.12 * line))
        else:
            first, last = max(low, other_low), min(high, other_high)
            ends.append((last - 0.12 * (last - first) if not ends else (first + last) / 2,) * 2)
    x, y = np.array(ends)[:, :: -1 if link.backwards else 1]
    style = (
        Style("green" if link.backwards else "ink", weight=1.1)
        if link.lit
        else Style("grey", weight=0.6, faint=True)
    )
    head = min(0.5 * line / np.hypot(*np.diff([x, y])[:, 0]), 1) if link.backwards else 1
    if link.backwards:
        yield Line("", (), replace(style, dash=(DASHED[1], 1)), x, y)
    dx, dy = head * np.diff(x), head * np.diff(y)
    yield Arrows("", (), style, x[1] - dx, y[1] - dy, dx, dy)


def _in_flight(flight: Flight, boxes: dict[str, Box], places: dict[str, Rect]) -> Points:
    """The points leave one after another, and look as they do at their last stop."""
    points, legs = flight.stops[-1][1], len(flight.stops) - 1
    stops = np.array([_placed(p.x, p.y, boxes[key].panel, places[key]) for key, p in flight.stops])
    along, each = legs * in_turn(flight.share, len(points.x)), np.arange(len(points.x))
    start, end = (stops[rounded(along).astype(int), :, each].T for rounded in (np.floor, np.ceil))
    x, y = start + along % 1 * (end - start)
    return replace(points, x=x, y=y)
