"""A square to draw points on."""

import math
from collections.abc import Iterable

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from estlab.gui.theme import Theme

_POINTS_ACROSS = 80  # A stroke from one side to the other leaves so many points.
_DECIMALS = 2  # A drawing is saved as text, and more would be finer than a pixel.


class Pad(QWidget):
    """Its x and y both run over `limits`, with y upwards. It takes at most `most` points."""

    drawn = Signal()

    def __init__(self, theme: Theme, limits: tuple[float, float], most: int) -> None:
        super().__init__()
        self._theme = theme
        self._low, self._high = limits
        self._most = most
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
        """Return the point under the mouse. Outside the pad, it is the nearest point on the edge."""
        spot = event.position()
        return self._value(spot.x() / self.width()), self._value(1 - spot.y() / self.height())

    def _value(self, share: float) -> float:
        inside = min(max(share, 0), 1)
        return round(self._low + inside * (self._high - self._low), _DECIMALS)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.show_points([*self.points, self._at(event)])

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """Points are evenly spaced, however fast the mouse moves."""
        if not (event.buttons() & Qt.MouseButton.LeftButton and self.points):
            return
        x, y = self.points[-1]
        to_x, to_y = self._at(event)
        count = int(math.hypot(to_x - x, to_y - y) * _POINTS_ACROSS / (self._high - self._low))
        stroke = []
        for step in range(1, count + 1):
            share = step / count
            next_x = round(x + share * (to_x - x), _DECIMALS)
            next_y = round(y + share * (to_y - y), _DECIMALS)
            stroke.append((next_x, next_y))
        self.show_points(self.points + stroke)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.drawn.emit()

    def hasHeightForWidth(self) -> bool:
        return True

    def heightForWidth(self, width: int) -> int:
        return width

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = self._theme.colours
        side = self.width()
        pixels_per_unit = side / (self._high - self._low)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours.border))
            painter.setBrush(QColor(colours.card))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)
            painter.setPen(QColor(colours.grid))
            middle = side / 2
            painter.drawLine(QLineF(middle, 1, middle, side - 1))
            painter.drawLine(QLineF(1, middle, side - 1, middle))
            painter.setPen(QPen(self._theme.ink("blue"), 5, c=Qt.PenCapStyle.RoundCap))
            for x, y in self.points:
                painter.drawPoint(QPointF(x - self._low, self._high - y) * pixels_per_unit)
