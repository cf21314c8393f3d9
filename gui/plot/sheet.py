"""Paints a table of numbers, in the largest type that fits."""

from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

from estlab.engine.core.charts import Sheet
from estlab.gui.theme import Theme

_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_TALLEST_ROW = 2.4  # lines
_SMALLEST = 0.8  # of the usual type


def paint_sheet(painter: QPainter, theme: Theme, sheet: Sheet, room: QRectF) -> None:
    """In a narrow panel each label goes above its numbers."""
    texts, colours, winners = sheet.texts(), theme.colours, sheet.winners()
    metrics, count = QFontMetricsF(theme.font(bold=True)), len(texts)
    label, *numbers = (
        max(map(metrics.horizontalAdvance, column)) + metrics.height() / 2
        for column in zip(*texts, strict=True)
    )
    lines = room.height() / metrics.height()
    beside = min(room.width() / (label + sum(numbers)), lines / count, 1.2)
    above = min(room.width() / max(label, sum(numbers)), lines / (2 * count - 1), 1.0)
    stacked = beside < min(_SMALLEST, 0.77 * above)
    widths = [0.0 if stacked else label, *numbers]
    widths = [width * room.width() / sum(widths) for width in widths]
    height = min(lines / (2 * count - 1), 1.2) if stacked else min(lines / count, _TALLEST_ROW)
    height, top = height * metrics.height(), room.top()
    for number, line in enumerate(texts):
        left, below = room.left(), top + height * (stacked and number > 0)
        if number:
            painter.setPen(QColor(colours.grid))
            painter.drawLine(QLineF(left, top, room.right(), top))
        for column, (text, width) in enumerate(zip(line, widths, strict=True)):
            place, wins = QRectF(left, below, width, height), (number, column) in winners
            if wins:
                painter.fillRect(place.adjusted(4, 1, 0, 0), QColor(colours.tint))
            painter.setFont(theme.font(0.97 * (above if stacked else beside), bold=wins))
            painter.setPen(QColor(colours.text if number else colours.muted))
            if column:
                painter.drawText(place.adjusted(0, 0, -4, 0), _RIGHT, text)
            elif number or not stacked:
                if number:
                    painter.setPen(theme.ink(sheet.rows[number - 1].colour))
                painter.drawText(QRectF(left, top, room.width(), height), _LEFT, text)
            left += width
        top = below + height
