"""Turns a flow into simple marks that fill a room, so that the window and a figure draw it alike.

Lengths are in any one unit, in which a line of text is `line` high, and y points up.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import (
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

Rect = tuple[Span, Span]  # Its left and right, and its bottom and top.

# These lengths are counted in lines of text.
_LABEL = 1.15  # A box's label takes this height above it.
_LABEL_MIDDLE = 0.6
_GAP_ACROSS = 1.15  # These two are the least room for an arrow between two boxes.
_GAP_DOWN = 1.0
_EDGE = 0.15  # It keeps the outer frames from being cut.
_CLEARANCE = 0.12  # An arrow stops so far short of a box.
_HEAD = 0.5  # A dashed arrow ends in a solid head of this length.

_WIDEST_GAP = 0.6  # Boxes stand at most this share of their side apart, however wide the room is.
_ROUNDING = 1e-4  # A point so little outside its box's limits still lies on the frame.


def flattened(flow: Flow, width: float, height: float, line: float) -> Panel:
    """Return a bare panel of this size, which shows the flow with lines, points, arrows and words."""
    places = box_places(flow, width, height, line)
    boxes = {box.panel.key: box for box in flow.boxes}
    marks: list[Mark] = []
    for key, box in boxes.items():
        marks += (_moved_into(mark, box.panel, places[key]) for mark in box.panel.marks)
        marks += _frame(box, places[key], line)
    for link in flow.links:
        marks += _arrow(link, places[link.source], places[link.target], line)
    marks += (_in_flight(flight, boxes, places) for flight in flow.flights)
    return plain_panel("", "", *marks, frame=((0, width), (0, height)), colour_range=(0, 1), bare=True)


def box_places(flow: Flow, width: float, height: float, line: float) -> dict[str, Rect]:
    """Return each box's place, by its key. A box is square, unless its key is repeated along its row."""
    rows = max(flow.layouts, key=lambda layout: _largest_side(layout, width, height, line))
    side = max(_largest_side(rows, width, height, line), 1e-3 * line)  # A tiny room still gives a size.
    gaps_across = len(rows[0]) - 1
    gaps_down = len(rows) - 1

    # The boxes spread over the room, but not so far that they cease to look like one diagram.
    spare_width = width - 2 * _EDGE * line - side
    widest_step = side + max(_WIDEST_GAP * side, _GAP_ACROSS * line)
    step_across = min(spare_width / max(gaps_across, 1), widest_step)
    spare_height = height - (2 * _EDGE + _LABEL) * line - side
    tallest_step = side + (_LABEL + 2 * _GAP_DOWN) * line
    step_down = min(spare_height / max(gaps_down, 1), tallest_step)

    leftmost = (width - side - gaps_across * step_across) / 2
    topmost = (height - _LABEL * line + side + gaps_down * step_down) / 2
    places = {}
    for row_number, row in enumerate(rows):
        top = topmost - row_number * step_down
        for key in filter(None, row):
            left = leftmost + row.index(key) * step_across
            right = left + (row.count(key) - 1) * step_across + side
            places[key] = ((left, right), (top - side, top))
    return places


def _largest_side(rows: Layout, width: float, height: float, line: float) -> float:
    """Return the side of the largest boxes that fit into the room in this layout."""
    columns = len(rows[0])
    edges = 2 * _EDGE * line
    by_width = (width - edges - (columns - 1) * _GAP_ACROSS * line) / columns
    by_height = (height - edges + _GAP_DOWN * line) / len(rows) - (_LABEL + _GAP_DOWN) * line
    return min(by_width, by_height)


def _placed(x: Array | float, y: Array | float, panel: Panel, place: Rect) -> tuple[Array, Array]:
    """Return where points on a panel's axes lie in the room. Those outside its limits become NaN."""
    x_limits, y_limits = panel.limits()
    across, up = place
    x = _rescaled(x, x_limits, across)
    y = _rescaled(y, y_limits, up)
    is_outside = np.isnan(x) | np.isnan(y)
    return np.where(is_outside, np.nan, x), np.where(is_outside, np.nan, y)


def _rescaled(values: Array | float, limits: Span, target: Span) -> Array:
    """Return the values mapped linearly from `limits` to `target`, with NaN for those outside."""
    low, high = limits
    start, end = target
    share = (np.asarray(values) - low) / (high - low)
    is_inside = (share >= -_ROUNDING) & (share <= 1 + _ROUNDING)
    return np.where(is_inside, start + share * (end - start), np.nan)


def _moved_into(mark: Mark, panel: Panel, place: Rect) -> Mark:
    """Return a mark of a box's panel at its place in the room. A heat map fills the box."""
    if isinstance(mark, Heat):
        low, high = panel.colour_range or (0, 1)
        return replace(mark, values=(mark.values - low) / (high - low), box=place)
    assert isinstance(mark, Line | Points | Words)
    x, y = _placed(mark.x, mark.y, panel, place)
    if isinstance(mark, Words):
        return replace(mark, x=float(x), y=float(y))
    return replace(mark, x=x, y=y)


def _frame(box: Box, place: Rect, line: float) -> Iterator[Mark]:
    """Yield a box's outline and its label."""
    (left, right), (bottom, top) = place
    style = Style(box.colour, weight=1.1) if box.lit else Style("grey", weight=0.5, faint=True)
    x = np.array([left, right, right, left, left])
    y = np.array([top, top, bottom, bottom, top])
    yield Line("", (), style, x, y)
    yield Words(box.panel.title, (left + right) / 2, top + _LABEL_MIDDLE * line, style.colour, bold=box.lit)


def _arrow(link: Link, source: Rect, target: Rect, line: float) -> Iterator[Mark]:
    """Yield the marks of an arrow that joins the nearest sides or corners of two boxes, clear of labels."""
    source_across, source_up = source
    target_across, target_up = target
    x = _arrow_ends(source_across, target_across, line)
    y = _arrow_ends(source_up, target_up, line)
    if x[0] == x[1]:  # An upright arrow would run through the label of the lower box.
        y[y.argmin()] += _LABEL * line
    if link.lit:
        style = Style("green" if link.backwards else "ink", weight=1.1)
    else:
        style = Style("grey", weight=0.6, faint=True)
    if not link.backwards:
        yield Arrows("", (), style, x[:1], y[:1], np.diff(x), np.diff(y))
        return

    # An arrow cannot be dashed, so a dashed line gets a short arrow as its head.
    x = x[::-1]
    y = y[::-1]
    yield Line("", (), replace(style, dash=(2, 1)), x, y)
    head_share = np.minimum(_HEAD * line / np.hypot(np.diff(x), np.diff(y)), 1)
    dx = head_share * np.diff(x)
    dy = head_share * np.diff(y)
    yield Arrows("", (), style, x[1:] - dx, y[1:] - dy, dx, dy)


def _arrow_ends(source: Span, target: Span, line: float) -> Array:
    """Return an arrow's start and end along one axis. If the boxes overlap on it, both lie midway."""
    source_low, source_high = source
    target_low, target_high = target
    clearance = _CLEARANCE * line
    if source_high < target_low:
        return np.array([source_high + clearance, target_low - clearance])
    if target_high < source_low:
        return np.array([source_low - clearance, target_high + clearance])
    first = max(source_low, target_low)
    last = min(source_high, target_high)
    return np.full(2, (first + last) / 2)


def _in_flight(flight: Flight, boxes: dict[str, Box], places: dict[str, Rect]) -> Points:
    """Return the points on their way. They leave one after another, and look as at their last stop."""
    _, arrived = flight.stops[-1]
    count = len(arrived.x)
    # The axes are the stop, x or y, and the point.
    stops = np.array([_placed(at.x, at.y, boxes[key].panel, places[key]) for key, at in flight.stops])
    legs_done = (len(stops) - 1) * in_turn(flight.share, count)
    each = np.arange(count)
    behind = stops[np.floor(legs_done).astype(int), :, each].T
    ahead = stops[np.ceil(legs_done).astype(int), :, each].T
    x, y = behind + (legs_done % 1) * (ahead - behind)
    return replace(arrived, x=x, y=y)
