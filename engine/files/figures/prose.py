"""Draws the panels that hold only text: a sheet of numbers, or a story."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from estlab.engine.core.charts import Sheet, Story
from estlab.engine.files.figures.style import POINTS_PER_INCH, RULING, PanelRoom, font_size, on_white
from estlab.engine.files.figures.text import count_lines, literal, width_of, wrapped

# These lengths are multiples of the font size.
SHEET_ROW_HEIGHT = 2.0
_TIGHTEST_SHEET_ROW = 1.5
_BETWEEN_SHEET_COLUMNS = 1.2
_STORY_LINE_HEIGHT = 1.3

_SHEET_CELL_PADDING = 0.02  # As a share of the cell's width.
_SHRINKING = 0.93  # A story's font shrinks by this factor until its words fit.
_SMALLEST_STORY_SIZE = 4  # In points.
_NEXT_PHASE = "  ›  "


def draw_sheet(axes: Axes, sheet: Sheet, room: PanelRoom) -> None:
    """Draw the sheet from the top of the axes, with its heading and its winners in bold."""
    texts = sheet.texts()
    gap = _BETWEEN_SHEET_COLUMNS * font_size() / POINTS_PER_INCH
    widths = [
        width_of("\n".join(column), font_size(), bold=True) + gap for column in zip(*texts, strict=True)
    ]
    points_per_row = POINTS_PER_INCH * room.height / len(texts)
    size = min(font_size(), font_size() * room.width / sum(widths), points_per_row / _TIGHTEST_SHEET_ROW)
    if SHEET_ROW_HEIGHT * size < points_per_row:  # The axes shrink, so that the rows do not drift apart.
        axes.set_box_aspect(len(texts) * SHEET_ROW_HEIGHT * size / POINTS_PER_INCH / room.width)
        axes.set_anchor("N")

    table = axes.table(
        [[literal(text) for text in row] for row in texts],
        colWidths=widths,
        bbox=Bbox.unit(),
        edges="B",
    )
    table.auto_set_font_size(False)
    table.set_fontsize(size)
    winners = sheet.winners()
    for (row, column), cell in table.get_celld().items():
        is_heading = row == 0
        is_label = column == 0 and not is_heading
        cell.PAD = _SHEET_CELL_PADDING
        cell.set_edgecolor(RULING)
        cell.set_text_props(
            weight="bold" if is_heading or (row, column) in winners else "normal",
            color=on_white(sheet.rows[row - 1].colour if is_label else "ink"),
            ha="left" if column == 0 else "right",
        )


def draw_story(axes: Axes, story: Story, room: PanelRoom) -> None:
    """Write the phases, the sentence and the equations. Between phases, there is no line of phases."""
    size = _story_size(story, room)
    line = 1
    if story.phase:
        _write_phases(axes, story, size)
        line += 1
    for text in wrapped(story.name, room.width, size).splitlines():
        _write(axes, text, line, size)
        line += 1
    for text in wrapped("\n".join(story.equations), room.width, size).splitlines():
        _write(axes, text, line, size, color=on_white("blue"))
        line += 1


def _story_size(story: Story, room: PanelRoom) -> float:
    """Return the font size at which the story fits its room."""
    size = font_size()
    while size > _SMALLEST_STORY_SIZE:
        text = wrapped("\n".join([story.name, *story.equations]), room.width, size)
        lines = 1 + count_lines(text)  # The first is for the phases.
        height = lines * _STORY_LINE_HEIGHT * size / POINTS_PER_INCH
        phases_width = width_of(_NEXT_PHASE.join(story.phases), size, bold=True)
        if height <= room.height and phases_width <= room.width:
            break
        size *= _SHRINKING
    return size


def _write_phases(axes: Axes, story: Story, size: float) -> None:
    """Write `Draw › Score › Loss` with the current phase in bold. In the window these are buttons."""
    indent = 0.0
    for number, phase in enumerate(story.phases):
        if number > 0:
            _write(axes, _NEXT_PHASE, 1, size, indent, color=on_white("grey"))
            indent += width_of(_NEXT_PHASE, size)
        is_current = phase == story.phase
        width = width_of(phase, size, bold=True)  # So no word moves when another becomes the current one.
        colour = on_white("blue" if is_current else "grey")
        weight = "bold" if is_current else "normal"
        _write(axes, phase, 1, size, indent + width / 2, ha="center", color=colour, weight=weight)
        indent += width


def _write(axes: Axes, text: str, line: int, size: float, indent: float = 0, **look: Any) -> None:
    """Write on a line of the axes, counted from 1 at the top. The indent is in inches."""
    axes.annotate(
        literal(text),
        xy=(0, 1),
        xycoords="axes fraction",
        xytext=(POINTS_PER_INCH * indent, -line * _STORY_LINE_HEIGHT * size),
        textcoords="offset points",
        size=size,
        in_layout=False,
        **look,
    )
