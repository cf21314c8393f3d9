"""The motion within a phase. A panel's marks are where it ends, and its `starts` are where it begins."""

from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Flow, Mark, Panel, Points, Span, View

PHASE_SECONDS = 1.0  # A motion takes so long, unless the run plays faster.
_MOVING_FIELDS = ("x", "y", "dx", "dy", "sizes", "values")
_TRIPS = 3  # Points that leave in turn each travel for a third of the motion.


def moves(panel: Panel) -> bool:
    """Return whether anything in the panel moves."""
    if panel.starts or panel.start_frame:
        return True
    for mark in panel.marks:
        if isinstance(mark, Flow) and (mark.flights or any(moves(box.panel) for box in mark.boxes)):
            return True
    return False


def in_turn(share: float, count: int) -> Array:
    """Return each point's share of its way at this share of the motion, if they leave one after another.

    Points that cross over all at once would meet half way, and look as if they had collapsed.
    """
    delays = np.linspace(0, _TRIPS - 1, count)
    return (_TRIPS * share - delays).clip(0, 1)


def view_at(view: View, fraction: float) -> View:
    """Return the view at a fraction of its motion's time, from 0 to 1. At 1 it is the view itself."""
    return view.mapped(lambda panel: panel_at(panel, fraction))


def panel_at(panel: Panel, fraction: float) -> Panel:
    """Return the panel at a fraction of its motion's time."""
    if fraction >= 1 or not moves(panel):
        return panel
    # This is the smoothstep function. It starts and ends slowly, so that the eye can pick the motion up.
    share = fraction**2 * (3 - 2 * fraction)
    starts = {start.name: start for start in panel.starts}
    marks: list[Mark] = []
    for mark in panel.marks:
        if isinstance(mark, Flow):
            boxes = tuple(replace(box, panel=panel_at(box.panel, fraction)) for box in mark.boxes)
            flights = tuple(replace(flight, share=share) for flight in mark.flights)
            marks.append(replace(mark, boxes=boxes, flights=flights))
        elif mark.name in starts:
            marks.append(_between(starts[mark.name], mark, share))
        else:
            marks.append(mark)
    return replace(panel, marks=tuple(marks), frame=_frame_at(panel, share), starts=(), start_frame=None)


def _frame_at(panel: Panel, share: float) -> tuple[Span, Span] | None:
    """Return the limits that lie this share of the way from the panel's `start_frame` to its frame."""
    if panel.start_frame is None or panel.frame is None:
        return panel.frame
    start = np.array(panel.start_frame)
    (left, right), (bottom, top) = (start + share * (np.array(panel.frame) - start)).tolist()
    return (left, right), (bottom, top)


def _between(start: Mark, end: Mark, share: float) -> Mark:
    """Return the mark that lies this share of the way along a straight line from `start` to `end`."""
    along = in_turn(share, len(end.x)) if isinstance(end, Points) and end.in_turn else share
    moved = {}
    for field in _MOVING_FIELDS:
        before = getattr(start, field, None)
        if before is not None:
            moved[field] = before + along * (getattr(end, field) - before)
    return replace(end, **moved)
