"""Paints a table of numbers, in type that shrinks or grows to fit."""

from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

from engine.charts import Sheet
from gui.theme import Theme

_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


def paint_sheet(painter: QPainter, theme: Theme, sheet: Sheet, room: QRectF) -> None:
    texts, metrics, colours = sheet.texts(), QFontMetricsF(theme.font(bold=True)), theme.colours
    widths = [
        max(map(metrics.horizontalAdvance, column)) + metrics.height() / 2
        for column in zip(*texts, strict=True)
    ]
    height = min(room.height() / len(texts), 2.4 * metrics.height())
    lines = height / metrics.height()
    scale = min(room.width() / sum(widths), lines, max(1.0, lines / 2))
    widths = [width * room.width() / sum(widths) for width in widths]
    winners = sheet.winners()
    for number, line in enumerate(texts):
        row, left, top = sheet.rows[number - 1] if number else None, room.left(), room.top() + number * height
        painter.setPen(QColor(colours.grid))
        if row:
            painter.drawLine(QLineF(left, top, room.right(), top))
        for column, (text, width) in enumerate(zip(line, widths, strict=True)):
            place, strong = QRectF(left, top, width, height), (number, column) in winners
            if strong:
                painter.fillRect(place.adjusted(4, 1, 0, 0), QColor(colours.tint))
            painter.setFont(theme.font(0.97 * scale, bold=strong))
            painter.setPen(
                QColor(colours.muted)
                if row is None
                else QColor(colours.text)
                if column
                else theme.ink(row.colour)
            )
            painter.drawText(place.adjusted(0, 0, -4, 0), _RIGHT if column else _LEFT, text)
            left += width
