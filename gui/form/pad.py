"""A square to draw points on."""

import math
from collections.abc import Iterable

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QWidget

from estlab.gui.theme import Theme

_STEPS = 80  # points across the pad, along a stroke


class Pad(QWidget):
    drawn = Signal()

    def __init__(self, theme: Theme, limits: tuple[float, float], most: int) -> None:
        super().__init__()
        self._theme, self._limits, self._most = theme, limits, most
        self.points: list[tuple[float, float]] = []
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setAccessibleName("Drawing pad")

    def show_points(self, points: Iterable[tuple[float, float]]) -> None:
        self.points = list(points)[: self._most]
        self.update()

    def clear(self) -> None:
        self.show_points(())
        self.drawn.emit()

    def _at(self, event: QMouseEvent) -> tuple[float, float]:
        (low, high), spot = self._limits, event.position()
        x, y = (min(max(share, 0), 1) for share in (spot.x() / self.width(), 1 - spot.y() / self.height()))
        return round(low + x * (high - low), 2), round(low + y * (high - low), 2)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.show_points([*self.points, self._at(event)])

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """Points are evenly spaced, however fast the mouse moves."""
        if event.buttons() & Qt.MouseButton.LeftButton and self.points:
            (x, y), (to_x, to_y) = self.points[-1], self._at(event)
            count = int(math.hypot(to_x - x, to_y - y) * _STEPS / (self._limits[1] - self._limits[0]))
            shares = (step / count for step in range(1, count + 1))
            stroke = [(round(x + s * (to_x - x), 2), round(y + s * (to_y - y), 2)) for s in shares]
            self.show_points(self.points + stroke)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.drawn.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.setFixedHeight(self.width())

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, (low, high), side = self._theme.colours, self._limits, self.width()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours.border))
            painter.setBrush(QColor(colours.card))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)
            painter.setPen(QColor(colours.grid))
            painter.drawLines(
                [QLineF(side / 2, 1, side / 2, side - 1), QLineF(1, side / 2, side - 1, side / 2)]
            )
            painter.setPen(QPen(self._theme.ink("blue"), 5, c=Qt.PenCapStyle.RoundCap))
            for x, y in self.points:
                painter.drawPoint(QPointF(x - low, high - y) * (side / (high - low)))
