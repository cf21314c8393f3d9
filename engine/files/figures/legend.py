"""A figure's one legend. It lists only what is drawn, and shows each entry as it is drawn."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

from estlab.engine.core import Array
from estlab.engine.core.charts import Arrows, Heat, LegendEntry, Line, Mark, Panel, Points, Span, Style
from estlab.engine.files.figures.style import POINTS_PER_INCH, line_height, line_look, small_size
from estlab.engine.files.figures.text import literal, width_of

# These lengths are multiples of the legend's font size.
_SAMPLE_LENGTH = 2.6  # It is long enough to show a pattern of dashes beside a marker.
_SAMPLE_TO_LABEL = 0.6
_BETWEEN_COLUMNS = 1.2
_BETWEEN_ROWS = 0.35
_BORDER = 0.3

_FIELD_MARKER = "square"  # An entry with this marker and no line is a patch of a heat map's colour.


def drawn_entries(panels: Iterable[Panel]) -> list[LegendEntry]:
    """Return the entries that have something in sight in any of the panels, in the style that it has."""
    entries: dict[str, LegendEntry] = {}
    marks_of: dict[str, list[Mark]] = {}
    for panel in panels:
        for entry in panel.legend:
            # A label may change between frames, and the longest must fit.
            if entry.key not in entries or len(entry.label) > len(entries[entry.key].label):
                entries[entry.key] = entry
        for mark in panel.marks:
            if _needs_entry(mark, panel):
                for entry in _entries_shown_by(mark, panel.legend):
                    marks_of.setdefault(entry.key, []).append(mark)
    drawn = (entry for entry in entries.values() if entry.key in marks_of)
    return [replace(entry, style=_as_drawn(entry.style, marks_of[entry.key])) for entry in drawn]


def _needs_entry(mark: Mark, panel: Panel) -> bool:
    """Return whether the mark is of a kind that a legend explains, and reaches into the panel's limits."""
    if isinstance(mark, Heat):
        return not panel.has_colour_bar  # The bar already says what the colours mean.
    if not isinstance(mark, Line | Points | Arrows):
        return False
    x_limits, y_limits = panel.limits()
    return _reaches_into(panel.x.place(mark.x), x_limits) and _reaches_into(panel.y.place(mark.y), y_limits)


def _reaches_into(positions: Array, limits: Span) -> bool:
    low, high = limits
    return bool((positions >= low).any() and (positions <= high).any())


def _entries_shown_by(mark: Mark, legend: Sequence[LegendEntry]) -> list[LegendEntry]:
    """Return the entries that the mark is an example of.

    Its tags may name more, since a mark that compares two curves is hidden with either of them.
    """
    tagged = [entry for entry in legend if entry.key in mark.tags]
    if not isinstance(mark, Line | Points | Arrows):
        return [entry for entry in tagged if entry.style.marker == _FIELD_MARKER and not entry.style.joined]
    in_own_style = [entry for entry in tagged if entry.style == mark.style]
    return in_own_style or tagged


def _as_drawn(style: Style, marks: Sequence[Mark]) -> Style:
    """Return an entry's style with only the line, the dashes and the marker that its marks have."""
    if any(isinstance(mark, Heat | Arrows) for mark in marks):
        return style
    dashes_of_lines = {mark.style.dash for mark in marks if isinstance(mark, Line) and mark.style.joined}
    if len(dashes_of_lines) == 1:  # With several, other entries say what each means.
        (dash,) = dashes_of_lines
        style = replace(style, dash=dash)
    markers = [marker for marker in map(_marker_of, marks) if marker]
    if not markers:
        return replace(style, marker=None, joined=True)
    if dashes_of_lines:
        return style
    # If none has the entry's own marker, the first stands for them all.
    own = [marker for marker in markers if (marker.marker, marker.hollow) == (style.marker, style.hollow)]
    shown = (own or markers)[0]
    return replace(style, marker=shown.marker, hollow=shown.hollow, joined=False)


def _marker_of(mark: Mark) -> Style | None:
    """Return the style of the mark's markers, or None if it has none. Small dots are full circles."""
    if isinstance(mark, Points) and mark.sizes is None:
        return replace(mark.style, marker="circle", hollow=False)
    if isinstance(mark, Line | Points) and mark.style.marker:
        return mark.style
    return None


def add_legend(figure: Figure, entries: Sequence[LegendEntry]) -> dict[str, Text]:
    """Add the legend under the panels. Return its labels by their keys, so that they can be changed."""
    if not entries:
        return {}
    legend = figure.legend(
        [Line2D([], [], **line_look(entry.style)) for entry in entries],
        [literal(entry.label) for entry in entries],
        loc="outside lower center",
        ncols=math.ceil(len(entries) / _row_count(entries, figure.get_figwidth())),
        frameon=False,
        fontsize=small_size(),
        handlelength=_SAMPLE_LENGTH,
        handletextpad=_SAMPLE_TO_LABEL,
        columnspacing=_BETWEEN_COLUMNS,
        labelspacing=_BETWEEN_ROWS,
        borderpad=_BORDER,
    )
    return {entry.key: label for entry, label in zip(entries, legend.get_texts(), strict=True)}


def legend_height(entries: Sequence[LegendEntry], width: float) -> float:
    """Return about how many inches high the legend of a figure of this width is."""
    return _row_count(entries, width) * (1 + _BETWEEN_ROWS) * line_height(small_size())


def _row_count(entries: Sequence[LegendEntry], width: float) -> int:
    """Return the fewest rows with which the legend fits the width."""
    label_widths = [width_of(entry.label, small_size()) for entry in entries]
    for rows in range(1, len(entries)):
        if _legend_width(label_widths, math.ceil(len(entries) / rows)) <= width:
            return rows
    return len(entries)


def _legend_width(label_widths: Sequence[float], column_count: int) -> float:
    """Return the width in inches. matplotlib fills one column after another, and the first are the longer."""
    beside_label = (_SAMPLE_LENGTH + _SAMPLE_TO_LABEL + _BETWEEN_COLUMNS) * small_size() / POINTS_PER_INCH
    columns = np.array_split(label_widths, column_count)
    return sum(float(column.max()) + beside_label for column in columns)
