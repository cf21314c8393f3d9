"""Paints a table of numbers, in the largest type that fits."""

from typing import NamedTuple

from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter

from estlab.engine.core.charts import Sheet
from estlab.gui.theme import Theme

_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter

# These are in heights of a line.
_TALLEST_ROW = 2.4
_TALLEST_STACKED_LINE = 1.2

# These are multiples of the usual size of type.
_LARGEST_TYPE = 1.2
_SMALL_TYPE = 0.8

_GAIN_WORTH_STACKING = 1.3  # Stacked rows are harder to read, so they must allow type this much larger.


class _SheetLayout(NamedTuple):
    stacked: bool  # Each label stands above its numbers, and not beside them.
    type_scale: float
    label_width: float
    number_widths: list[float]
    line_height: float


def paint_sheet(painter: QPainter, theme: Theme, sheet: Sheet, room: QRectF) -> None:
    texts = sheet.texts()
    winners = sheet.winners()
    layout = _layout(theme, texts, room)
    colours = theme.colours
    usual_font = theme.font()
    usual_font.setPointSizeF(max(layout.type_scale * usual_font.pointSizeF(), 1))
    winner_font = QFont(usual_font)
    winner_font.setBold(True)

    top = room.top()
    for row, (label, *numbers) in enumerate(texts):
        is_heading = row == 0
        if not is_heading:
            painter.setPen(QColor(colours.grid))
            painter.drawLine(QLineF(room.left(), top, room.right(), top))

        if not (is_heading and layout.stacked):  # A stacked heading has no room for its label.
            painter.setFont(usual_font)
            painter.setPen(QColor(colours.muted) if is_heading else theme.ink(sheet.rows[row - 1].colour))
            painter.drawText(QRectF(room.left(), top, room.width(), layout.line_height), _LEFT, label)
            if layout.stacked:
                top += layout.line_height

        painter.setPen(QColor(colours.muted if is_heading else colours.text))
        left = room.left() + layout.label_width
        for column, (text, width) in enumerate(zip(numbers, layout.number_widths, strict=True), start=1):
            cell = QRectF(left, top, width, layout.line_height)
            wins = (row, column) in winners
            if wins:
                painter.fillRect(cell.adjusted(4, 1, 0, 0), QColor(colours.tint))
            painter.setFont(winner_font if wins else usual_font)
            painter.drawText(cell.adjusted(0, 0, -4, 0), _RIGHT, text)
            left += width
        top += layout.line_height


def _layout(theme: Theme, texts: list[list[str]], room: QRectF) -> _SheetLayout:
    """Put each label beside its numbers, or above them if the panel is too narrow for that."""
    metrics = QFontMetricsF(theme.font(bold=True))
    line = metrics.height()
    columns = zip(*texts, strict=True)
    label, *numbers = (max(map(metrics.horizontalAdvance, column)) + line / 2 for column in columns)

    row_height = room.height() / len(texts)
    stacked_height = room.height() / (2 * len(texts) - 1)
    scale_beside = min(room.width() / (label + sum(numbers)), row_height / line, _LARGEST_TYPE)
    scale_stacked = min(room.width() / max(label, sum(numbers)), stacked_height / line, 1.0)

    stacked = scale_beside < min(_SMALL_TYPE, scale_stacked / _GAIN_WORTH_STACKING)
    if stacked:
        label = 0.0
        scale = scale_stacked
        height = min(stacked_height, _TALLEST_STACKED_LINE * line)
    else:
        scale = scale_beside
        height = min(row_height, _TALLEST_ROW * line)
    stretch = room.width() / (label + sum(numbers))
    scale *= 0.97  # A font's widths do not scale exactly, so a little room is spared.
    return _SheetLayout(stacked, scale, stretch * label, [stretch * width for width in numbers], height)
