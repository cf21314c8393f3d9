"""Paints a flow, which is a diagram of boxes and arrows, and finds the box under the mouse."""

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter, QTransform

from estlab.engine.core.charts import Flow
from estlab.engine.core.flows import box_places, flattened
from estlab.gui.plot.marks import paint_marks
from estlab.gui.theme import Theme


def paint_flow(painter: QPainter, theme: Theme, flow: Flow, room: QRectF) -> None:
    """The engine measures a flow upwards from its bottom left corner, and Qt measures downwards."""
    panel = flattened(flow, room.width(), room.height(), theme.line_height())
    to_pixels = QTransform(1, 0, 0, -1, room.left(), room.bottom())
    paint_marks(painter, theme, panel, to_pixels)


def opened_at(theme: Theme, flow: Flow, room: QRectF, spot: QPointF) -> str:
    """Give the key of the tab that a click on this pixel shows, or "" if there is none."""
    places = box_places(flow, room.width(), room.height(), theme.line_height())
    across = spot.x() - room.left()
    up = room.bottom() - spot.y()
    for box in flow.boxes:
        (left, right), (bottom, top) = places[box.panel.key]
        if left <= across <= right and bottom <= up <= top:
            return box.opens
    return ""
