"""Where a view's panels lie. Lengths are in any one unit, in which a line of text is `line` high."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from estlab.engine.core.charts import Panel, Sheet, View

# These are widths of a story, in heights of a line.
WIDE_STORY = 36  # From here on, its equations stand beside its sentence.
_ROOMY_STORY = 26
_NARROWEST_STORY = 17

_TITLE_LINES = 1.2  # A panel's title takes this height, so a square plot is that much narrower than high.
_MINOR = 0.6  # A panel with less than this share of the first one's width is a side panel.
_SHEET_EXTRA_ROWS = 2.5  # A sheet's title and heading are as high as this many of its rows.
_PLOT_ROWS = 8.0  # Stacked with sheets, any other panel counts as this many rows.

# A story usually needs so many lines. The narrower it is, the more its words wrap.
_LINES_OF_A_WIDE_STORY = 6.7
_LINES_OF_A_ROOMY_STORY = 8.6
_LINES_OF_A_NARROW_STORY = 10.6

# These are shares of a row's height.
_SQUEEZED_SQUARE = 0.9  # A square panel that is narrower than this wastes the room above and below it.
_FULL_SQUARE = 1.15  # At this width a square plot fills the height, with its axis beside it.
_NARROWEST_SQUARE_LEADER = 0.84  # It gives up a little of its size, if that leaves a story a roomy width.
_TALLEST_STORY_ON_TOP = 0.8

# These are shares of a row's width.
_WIDEST_SQUARE = 0.58
# Neither side may vanish, even if a line of a large font is higher than a small figure.
_NARROWEST_LEADER = 0.1
_NARROWEST_STACK = 0.22


class Place(NamedTuple):
    left: float
    top: float
    width: float
    height: float


Places = dict[str, Place]  # Each panel's key leads to its place.


class _TextSize(NamedTuple):
    """What is known about the size of text."""

    line: float
    measure_story: Callable[[float], float] | None  # It gives the height that the story needs at a width.

    def story_height(self, width: float) -> float:
        """Give a story's usual height, which keeps the plots still as its words change, or more if needed."""
        usual = _usual_story_height(width, self.line)
        return max(usual, self.measure_story(width)) if self.measure_story else usual


def panel_places(
    view: View,
    width: float,
    height: float,
    line: float,
    measure_story: Callable[[float], float] | None = None,
) -> Places:
    """Share a rectangle among the panels in the view's rows, with no gaps.

    `measure_story` gives the height that the view's story needs at a width.
    """
    text = _TextSize(line, measure_story)
    heights = _row_heights(view, width, height, text)
    places: Places = {}
    for row, (top, row_height) in zip(view.rows, _pieces(heights, 0, height), strict=True):
        places |= _row_places(row, Place(0, top, width, row_height), text)
    return places


def _row_heights(view: View, width: float, height: float, text: _TextSize) -> list[float]:
    """A story that is alone in its row takes the height that its words need. The others share the rest."""
    rows = view.rows
    shares = view.heights if len(view.heights) == len(rows) else [1.0] * len(rows)
    is_story = [len(rows) > 1 and len(row) == 1 and row[0].is_story for row in rows]
    story_height = min(text.story_height(width), height / 2)
    rest = height - story_height * is_story.count(True)
    other_shares = sum(share for share, story in zip(shares, is_story, strict=True) if not story)
    unit = rest / (other_shares or 1)
    return [story_height if story else unit * share for share, story in zip(shares, is_story, strict=True)]


def _pieces(shares: Sequence[float], start: float, length: float) -> list[tuple[float, float]]:
    """Cut a length in proportion to the shares, and give the start and the length of each piece."""
    edges = accumulate((length * share / sum(shares) for share in shares), initial=start)
    return [(low, high - low) for low, high in pairwise(edges)]


def _usual_story_height(width: float, line: float) -> float:
    """Give the height that most stories need."""
    width_in_lines = width / line
    if width_in_lines >= WIDE_STORY:
        return _LINES_OF_A_WIDE_STORY * line
    if width_in_lines >= _ROOMY_STORY:
        return _LINES_OF_A_ROOMY_STORY * line
    return _LINES_OF_A_NARROW_STORY * line


def _row_places(panels: Sequence[Panel], area: Place, text: _TextSize) -> Places:
    """Set the panels side by side, unless the first leads, or is square and would be squeezed."""
    first, *others = panels
    if first.leads and others:
        return _beside_leader(first, others, area, text)

    shares = [panel.width for panel in panels]
    is_squeezed = area.width * first.width / sum(shares) < _SQUEEZED_SQUARE * area.height
    are_equals = all(panel.square and panel.width > _MINOR * first.width for panel in panels)
    if len(panels) == 3 and first.square and is_squeezed and not are_equals:
        first_width = min(_WIDEST_SQUARE * area.width, _FULL_SQUARE * area.height)
        rest = area._replace(left=first_width, width=area.width - first_width)
        return {first.key: area._replace(width=first_width)} | _stacked(others, rest, text)

    pieces = zip(panels, _pieces(shares, 0, area.width), strict=True)
    return {panel.key: area._replace(left=left, width=width) for panel, (left, width) in pieces}


def _beside_leader(leader: Panel, others: Sequence[Panel], area: Place, text: _TextSize) -> Places:
    """Put the leader at the right, and stack the others at its left.

    If that would leave a story too narrow, the story goes above them all.
    """
    line = text.line
    leader_width = area.width / 2
    if leader.square:
        leaving_room = max(area.width - _ROOMY_STORY * line, _NARROWEST_SQUARE_LEADER * area.height)
        leader_width = min(area.height - _TITLE_LINES * line, leaving_room)

    places = {}
    top_panel, *lower_panels = others
    if top_panel.is_story and lower_panels and area.width - leader_width < _NARROWEST_STORY * line:
        story_height = min(text.story_height(area.width), _TALLEST_STORY_ON_TOP * area.height)
        places[top_panel.key] = area._replace(height=story_height)
        area = area._replace(top=area.top + story_height, height=area.height - story_height)
        others = lower_panels
        leader_width = min(leader_width, area.height - _TITLE_LINES * line)

    leader_width = max(leader_width, _NARROWEST_LEADER * area.width)
    stack_width = max(area.width - leader_width, _NARROWEST_STACK * area.width)
    places[leader.key] = area._replace(left=stack_width, width=area.width - stack_width)
    return places | _stacked(others, area._replace(width=stack_width), text)


def _stacked(panels: Sequence[Panel], area: Place, text: _TextSize) -> Places:
    """Set the panels one under another. A story on top takes what it needs, up to half of the height."""
    shares = [_height_in_rows(panel) for panel in panels]
    if panels[0].is_story and len(panels) > 1:
        story_share = min(text.story_height(area.width) / area.height, 0.5)
        shares[0] = sum(shares[1:]) * story_share / (1 - story_share)
    pieces = zip(panels, _pieces(shares, area.top, area.height), strict=True)
    return {panel.key: area._replace(top=top, height=height) for panel, (top, height) in pieces}


def _height_in_rows(panel: Panel) -> float:
    for mark in panel.marks:
        if isinstance(mark, Sheet):
            return len(mark.rows) + _SHEET_EXTRA_ROWS
    return _PLOT_ROWS
