"""Paints a flow, and finds the box under the mouse."""

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QFontMetricsF, QPainter, QTransform

from estlab.engine.core.charts import Flow
from estlab.engine.core.flows import box_places, flattened
from estlab.gui.plot.marks import paint_marks
from estlab.gui.theme import Theme


def _lengths(theme: Theme, room: QRectF) -> tuple[float, float, float]:
    return room.width(), room.height(), QFontMetricsF(theme.font(0.95)).height()


def paint_flow(painter: QPainter, theme: Theme, flow: Flow, room: QRectF) -> None:
    upwards = QTransform(1, 0, 0, -1, room.left(), room.bottom())
    paint_marks(painter, theme, flattened(flow, *_lengths(theme, room)), upwards)


def opened_at(theme: Theme, flow: Flow, room: QRectF, spot: QPointF) -> str:
    """Give the tab that a click here shows, if any."""
    places = box_places(flow, *_lengths(theme, room))
    for box in flow.boxes:
        (left, right), (bottom, top) = places[box.panel.key]
        if left <= spot.x() - room.left() <= right and bottom <= room.bottom() - spot.y() <= top:
            return box.opens
    return ""
