"""The size of a figure, and the cell of its grid that each panel gets. Lengths are in inches."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from matplotlib.gridspec import SubplotSpec

from estlab.engine.core.charts import LegendEntry, Panel, Sheet, Span, View
from estlab.engine.core.places import Place
from estlab.engine.core.wording import joined
from estlab.engine.files.figures.gallery import gallery_grid
from estlab.engine.files.figures.legend import legend_height
from estlab.engine.files.figures.prose import SHEET_ROW_HEIGHT
from estlab.engine.files.figures.style import POINTS_PER_INCH, PanelRoom, font_size, line_height, small_size
from estlab.engine.files.figures.text import count_lines, wrapped

_SIDE_MARGINS = 0.2  # Both together.
_LEAST_ROOM = 0.2  # A figure that is far too small must still be drawn.
_SCALE_WIDTH = 4  # A y axis or a colour bar, with its words, is about so many font sizes wide.
_LONGEST_SHORT_NOTE = 2  # In lines.
_NARROW_FIGURE = 5  # It lies between one column of a journal and two.
_LONG_NOTE_SHARE = 0.83  # It gives 5.5 points in a journal's column.
_TITLE_LINES = 2  # A title and the margins take the height of so many lines.

# These give a figure its height when the user has chosen no size.
_PLOT_SHAPE = 0.42  # A plot's height over its width, without its words.
_PLOT_WORDS_HEIGHT = 1.5
_SQUARE_SHAPE = 0.75  # This is less than 1, since the ticks and a colour bar take some of the width.
_LED_ROW_SHAPE = 0.56  # A row with a leading panel has the shape of a slide.
_STORY_HEIGHT = 1.5
_TALLEST_GALLERY = 4.0

_ROUNDING = 1e-6  # Edges that are this close are the same edge.


def room_in(place: Place, panel: Panel) -> PanelRoom:
    """Return what is left of a panel's place after its margins, its title and its note."""
    width = max(place.width - _SIDE_MARGINS, _LEAST_ROOM)
    return PanelRoom(width, max(place.height - _words_height(panel, width), _LEAST_ROOM))


def whole_note(panel: Panel, figure_width: float) -> str:
    """Return the words under a panel. The view's remark is left out if it would crowd a narrow figure."""
    note = joined([panel.remark, panel.note])
    is_crowded = figure_width < _NARROW_FIGURE and _is_long(note, figure_width - _SIDE_MARGINS)
    return panel.note if is_crowded else note


def _is_long(note: str, width: float) -> bool:
    return count_lines(wrapped(note, width, small_size())) > _LONGEST_SHORT_NOTE


def note_size(note: str, width: float) -> float:
    """Return the note's font size. A long note is set smaller, so that it leaves the plot its room."""
    return _LONG_NOTE_SHARE * small_size() if _is_long(note, width) else small_size()


def _words_height(panel: Panel, width: float) -> float:
    """Return the height of the panel's title, margins and note."""
    size = note_size(panel.note, width)
    note_lines = count_lines(wrapped(panel.note, width, size))
    return _TITLE_LINES * line_height(font_size()) + note_lines * line_height(size)


def natural_height(view: View, entries: Sequence[LegendEntry], width: float) -> float:
    """Return the height that suits these panels and this legend, in a figure of this width."""
    height = legend_height(entries, width)
    for row in view.rows:
        if row[0].leads and len(row) > 1:
            height += _LED_ROW_SHAPE * width
        else:
            unit = width / sum(panel.width for panel in row)
            height += max(_panel_height(panel, unit * panel.width) for panel in row)
    return height


def _panel_height(panel: Panel, width: float) -> float:
    """Return the height that suits a panel of this width, with its words."""
    words = _words_height(panel, width - _SIDE_MARGINS)
    if panel.slots:
        return words + gallery_grid(panel, PanelRoom(width - _SIDE_MARGINS, _TALLEST_GALLERY)).height
    if panel.is_story:
        return _STORY_HEIGHT
    for mark in panel.marks:
        if isinstance(mark, Sheet):
            return words + len(mark.texts()) * SHEET_ROW_HEIGHT * font_size() / POINTS_PER_INCH
    if panel.square:
        return words + _SQUARE_SHAPE * width
    return _PLOT_SHAPE * width + _PLOT_WORDS_HEIGHT


def has_axes(panel: Panel) -> bool:
    return not (panel.is_picture or panel.bare)


def width_beside_axes(panel: Panel) -> float:
    """Return about how much of the panel's width goes to the words of its y axis and of its colour bar."""
    scales = [has_axes(panel), panel.has_colour_bar]
    return scales.count(True) * _SCALE_WIDTH * font_size() / POINTS_PER_INCH


def cells_for(
    cell: SubplotSpec, panels: Sequence[Panel], places: Mapping[str, Place]
) -> dict[str, SubplotSpec]:
    """Return a part of the cell for each panel, by its key, so that the parts lie as the places do.

    The cell is cut into rows, or else into columns, and each part is cut again in the same way.
    """
    for into_rows in (True, False):
        strips = _strips(panels, places, into_rows)
        if len(strips) < 2:
            continue
        if into_rows:
            grid = cell.subgridspec(len(strips), 1, height_ratios=[strip.size for strip in strips])
        else:
            grid = cell.subgridspec(1, len(strips), width_ratios=[_inner_width(strip) for strip in strips])
        cells: dict[str, SubplotSpec] = {}
        for number, strip in enumerate(strips):
            cells |= cells_for(grid[number], strip.panels, places)
        return cells
    return {panel.key: cell for panel in panels}


class _Strip(NamedTuple):
    """A row or a column of whole panels."""

    size: float
    panels: list[Panel]


def _strips(panels: Sequence[Panel], places: Mapping[str, Place], into_rows: bool) -> list[_Strip]:
    """Return the most rows, or columns, that the panels can be divided into."""
    spans = [_span_of(places[panel.key], into_rows) for panel in panels]
    strips = []
    for start, end in pairwise(_edges_between(spans)):
        inside = [panel for panel, (low, _) in zip(panels, spans, strict=True) if start <= low < end]
        strips.append(_Strip(end - start, inside))
    return strips


def _inner_width(column: _Strip) -> float:
    """Return the column's share of the grid. For a single panel, matplotlib shares out only its axes."""
    if len(column.panels) > 1:
        return column.size
    return max(column.size - width_beside_axes(column.panels[0]), _LEAST_ROOM)


def _span_of(place: Place, downwards: bool) -> Span:
    if downwards:
        return place.top, place.top + place.height
    return place.left, place.left + place.width


def _edges_between(spans: Sequence[Span]) -> list[float]:
    """Return the positions at which a cut goes through none of the spans, with both outer ends."""
    if not spans:
        return []
    edges = []
    for start in sorted({low for low, _ in spans}):
        if not any(low < start < high - _ROUNDING for low, high in spans):
            edges.append(start)
    return [*edges, max(high for _, high in spans)]
