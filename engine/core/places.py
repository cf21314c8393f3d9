"""Where a view's panels lie. Lengths are in any one unit, in which a line of text is `line` high."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from estlab.engine.core.charts import Panel, Sheet, View

WIDE_STORY = 36  # In lines. From this width on, a story's equations stand beside its sentence.
_NARROWEST_STORY, _ROOMY = 17, 26  # lines


class Place(NamedTuple):
    left: float
    top: float
    width: float
    height: float


def panel_places(view: View, width: float, height: float, line: float) -> dict[str, Place]:
    """A story that is alone in its row takes the height that its words need."""
    rows = view.rows
    shares = view.heights if len(view.heights) == len(rows) else (1.0,) * len(rows)
    stories = [len(rows) > 1 and len(row) == 1 and row[0].is_story for row in rows]
    told = min(_story_height(width, line), 0.5 * height)
    unit = (height - told * sum(stories)) / (
        sum(s for s, t in zip(shares, stories, strict=True) if not t) or 1
    )
    heights = [told if story else unit * share for share, story in zip(shares, stories, strict=True)]
    places: dict[str, Place] = {}
    for row, (top, size) in zip(rows, _pieces(heights, 0, height), strict=True):
        places |= _row(row, Place(0, top, width, size), line)
    return places


def _pieces(shares: Sequence[float], start: float, length: float) -> list[tuple[float, float]]:
    edges = accumulate((length * share / sum(shares) for share in shares), initial=start)
    return [(low, high - low) for low, high in pairwise(edges)]


def _story_height(width: float, line: float) -> float:
    lines = width / line
    return line * (6.7 if lines >= WIDE_STORY else 8.6 if lines >= 26 else 10.6)


def _row(panels: Sequence[Panel], area: Place, line: float) -> dict[str, Place]:
    """Side by side, unless the first leads, or is square and would be squeezed."""
    first, *others = panels
    if first.leads and others:
        return _led(first, others, area, line)
    widths = [panel.width for panel in panels]
    if len(panels) == 3 and first.square and area.width * first.width / sum(widths) < 0.9 * area.height:
        split = min(0.58 * area.width, 1.15 * area.height)
        beside = area._replace(left=split, width=area.width - split)
        return {first.key: area._replace(width=split), **_stacked(others, beside, line)}
    spans = zip(panels, _pieces(widths, 0, area.width), strict=True)
    return {panel.key: area._replace(left=left, width=width) for panel, (left, width) in spans}


def _led(first: Panel, others: Sequence[Panel], area: Place, line: float) -> dict[str, Place]:
    """The leading panel is at the right. If that leaves a story too narrow, it goes above them all."""
    places = {}
    size = 0.5 * area.width
    if first.square:
        size = min(area.height - 1.2 * line, max(area.width - _ROOMY * line, 0.84 * area.height))
    if others[0].is_story and len(others) > 1 and area.width - size < _NARROWEST_STORY * line:
        told = min(_story_height(area.width, line), 0.8 * area.height)
        places[others[0].key] = area._replace(height=told)
        area, others = area._replace(top=area.top + told, height=area.height - told), others[1:]
        size = min(size, area.height - 1.2 * line)
    size = max(size, 0.1 * area.width)  # A line of a large font may be higher than a small figure.
    beside = area._replace(width=max(area.width - size, 0.22 * area.width))
    places[first.key] = area._replace(left=beside.width, width=area.width - beside.width)
    return places | _stacked(others, beside, line)


def _stacked(panels: Sequence[Panel], area: Place, line: float) -> dict[str, Place]:
    """Sheets share the height by their numbers of rows."""
    shares = [next((len(m.rows) + 2.5 for m in p.marks if isinstance(m, Sheet)), 8.0) for p in panels]
    if panels[0].is_story and len(panels) > 1:
        told = min(_story_height(area.width, line) / area.height, 0.5)
        shares[0] = sum(shares[1:]) * told / (1 - told)
    spans = zip(panels, _pieces(shares, area.top, area.height), strict=True)
    return {panel.key: area._replace(top=top, height=height) for panel, (top, height) in spans}
