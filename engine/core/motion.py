"""The motion within a phase. A panel's marks are where it ends, and its `starts` are where it begins."""

from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Flow, Mark, Panel, Points, View

PHASE_SECONDS = 1.0  # how long a motion takes, unless the run plays faster
_MOVING = ("x", "y", "dx", "dy", "sizes", "values")


def moves(panel: Panel) -> bool:
    flows = (mark for mark in panel.marks if isinstance(mark, Flow))
    return bool(panel.starts) or any(f.flights or any(moves(box.panel) for box in f.boxes) for f in flows)


def in_turn(share: float, count: int) -> Array:
    """Give each point's share of its way, if they leave one after another.

    Points that cross over all at once would meet half way, and look as if they had collapsed.
    """
    return (3 * share - np.linspace(0, 2, count)).clip(0, 1)


def view_at(view: View, fraction: float) -> View:
    """Give the view at a fraction of its motion, from 0 to 1. At 1 it is the view itself."""
    return view.mapped(lambda panel: panel_at(panel, fraction))


def panel_at(panel: Panel, fraction: float) -> Panel:
    """The motion starts and ends slowly, so that the eye can pick it up."""
    if fraction >= 1 or not moves(panel):
        return panel
    share, starts = fraction**2 * (3 - 2 * fraction), {start.name: start for start in panel.starts}

    def moved(mark: Mark) -> Mark:
        if isinstance(mark, Flow):
            boxes = tuple(replace(box, panel=panel_at(box.panel, fraction)) for box in mark.boxes)
            return replace(mark, boxes=boxes, flights=tuple(replace(f, share=share) for f in mark.flights))
        if (start := starts.get(mark.name)) is None:
            return mark
        part = in_turn(share, len(mark.x)) if isinstance(mark, Points) and mark.in_turn else share
        ends = ((key, getattr(start, key, None), getattr(mark, key, None)) for key in _MOVING)
        return replace(mark, **{key: a + part * (b - a) for key, a, b in ends if a is not None})

    return replace(panel, marks=tuple(map(moved, panel.marks)), starts=())
