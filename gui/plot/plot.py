"""A plot that answers the mouse: it reads out values, and lets rules and handles be dragged."""

import math

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QHideEvent, QMouseEvent, QPainter, QWheelEvent

from estlab.engine.core.charts import Panel, Points
from estlab.gui.plot.area import Ranges
from estlab.gui.plot.guides import Guides
from estlab.gui.plot.readout import Readout
from estlab.gui.plot.still import StillPlot
from estlab.gui.plot.targets import RuleDrag, Stroke, Targets
from estlab.gui.plot.values import PointedValues, read_out, readable_xs
from estlab.gui.theme import Theme, plain

_ANGLE_OF_A_NOTCH = 120  # Qt measures the wheel in eighths of a degree.
_SAME_PLACE = 2  # The keys skip a point that is within this many pixels of the last.


class Plot(StillPlot):
    rule_dragged = Signal(str, float, object)  # It carries the setting, its new value and the gesture.
    touched = Signal(object, object)  # It carries a Touch and the gesture.
    point_hovered = Signal(object)  # It carries the number of a linked point, or None.
    tab_wanted = Signal(str)
    double_clicked = Signal()

    def __init__(self, theme: Theme, zoomable: bool) -> None:
        super().__init__(theme, zoomable)
        self._held: RuleDrag | Stroke | None = None
        self._pointer: QPointF | None = None  # The mouse or the keys read values at this pixel.
        self._reading_x: float | None = None
        self._ringed: int | None = None
        self._readout = Readout(self)

    def targets(self) -> Targets:
        assert self.panel is not None
        return Targets(self._theme, self.area, self.panel, QRectF(self.rect()))

    def show_panel(self, panel: Panel, whole: Ranges, restyle: bool) -> None:
        super().show_panel(panel, whole, restyle)
        self._update_readout()

    def follow_data(self) -> None:
        """The axes stay still under what the mouse holds."""
        if self._held is None:
            super().follow_data()

    def dim(self, on: bool) -> None:
        """What the mouse is drawing on or moving stays bright."""
        super().dim(on and not isinstance(self._held, Stroke))

    def ring(self, point: int | None) -> None:
        """Ring the linked point of this number, or none."""
        if point != self._ringed:
            self._ringed = point
            if self._linked_points():
                self.viewport().update()

    def read_next(self, by: int) -> None:
        """Move the read-out to the next point on the right (1) or left (−1). Past the last, it goes."""
        if self.panel is None:
            return
        inside = self.area.in_pixels()
        start = self._pointer.x() if self._pointer else -by * math.inf
        pixels = (self.pixel_of(x) for x in readable_xs(self.panel))
        ahead = [x for x in pixels if inside.left() < x < inside.right() and by * (x - start) > _SAME_PLACE]
        if ahead:
            nearest = min(ahead) if by > 0 else max(ahead)
            self._point_at(QPointF(nearest, inside.top() + 8))
        else:
            self.stop_reading()

    def stop_reading(self) -> None:
        self._point_at(None)

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        super().drawForeground(painter, rect)
        if self.panel is None:
            return
        guides = Guides(painter, self._theme, self.area, self.panel)
        if self._reading_x is not None:
            guides.paint_reading_line(self._reading_x)
        if self._ringed is not None and (linked := self._linked_points()):
            guides.paint_ring(linked, self._ringed)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.parentWidget().setFocus()
        self.stop_reading()
        if event.button() != Qt.MouseButton.LeftButton or not self._press_target(event):
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if isinstance(self._held, Stroke):
            self._continue_stroke(self._held, event)
        elif isinstance(self._held, RuleDrag):
            value = self.targets().dragged_value(event.position())
            self.rule_dragged.emit(self._held.setting, value, self._held.gesture)
        else:
            if self.panel and event.buttons() == Qt.MouseButton.NoButton:
                self.viewport().setCursor(self._cursor_at(event.position()))
                self._point_at(event.position())
            super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._held is None:
            super().mouseReleaseEvent(event)
        else:
            self._held = None
            self.follow_data()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """On a handle, it is only a second press."""
        if self.panel and self.targets().stroke_at(event.position()):
            self.mousePressEvent(event)
        else:
            self.double_clicked.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        notches = event.angleDelta().y() / _ANGLE_OF_A_NOTCH
        touch = self.targets().wheel_touch(event.position(), notches) if self.panel else None
        if touch:
            self.touched.emit(touch, self)  # All turns of the wheel on this plot are one gesture.
        else:
            super().wheelEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        self.stop_reading()
        super().leaveEvent(event)

    def hideEvent(self, event: QHideEvent) -> None:
        self.stop_reading()
        super().hideEvent(event)

    def _press_target(self, event: QMouseEvent) -> bool:
        """Take the rule, the box or the handle under the mouse. Return False if there is none."""
        if self.panel is None:
            return False
        targets = self.targets()
        if drag := targets.rule_at(event.position()):
            self._held = drag
        elif tab := targets.tab_at(event.position()):
            self.tab_wanted.emit(tab)
        elif stroke := targets.stroke_at(event.position()):
            self._continue_stroke(stroke, event)
        else:
            return False
        return True

    def _continue_stroke(self, stroke: Stroke, event: QMouseEvent) -> None:
        shifted = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        stroke = self.targets().continued(stroke, event.position(), shifted)
        self._held = stroke
        self.touched.emit(stroke.touch, stroke.gesture)

    def _cursor_at(self, pixel: QPointF) -> Qt.CursorShape:
        targets = self.targets()
        if targets.rule_at(pixel):
            return Qt.CursorShape.SizeHorCursor
        if targets.stroke_at(pixel) or targets.tab_at(pixel):
            return Qt.CursorShape.PointingHandCursor
        return Qt.CursorShape.ArrowCursor

    def _linked_points(self) -> Points | None:
        marks = self.panel.marks if self.panel else ()
        return next((mark for mark in marks if isinstance(mark, Points) and mark.linked), None)

    def _point_at(self, pixel: QPointF | None) -> None:
        self._pointer = pixel
        linked = self._linked_points()
        self.point_hovered.emit(self.area.point_near(linked, pixel) if linked and pixel else None)
        self._update_readout()

    def _update_readout(self) -> None:
        reading = PointedValues()
        if self.panel and self._pointer:
            reading = self._reading_at(self.panel, self._pointer)
        if reading.x != self._reading_x:
            self._reading_x = reading.x
            self.viewport().update()
        if self.panel and self._pointer and reading.html:
            self._readout.show(reading.html, self._pointer.toPoint(), self.area.data_pixels(self.panel))
        else:
            self._readout.hide()

    def _reading_at(self, panel: Panel, pixel: QPointF) -> PointedValues:
        """Read the values at a pixel. Among several pictures, name the one that has no label."""
        if panel.slots:
            placed = self.targets().picture_at(pixel)
            if placed and not placed.picture.label and panel.slots > 1:
                return PointedValues(plain(placed.picture.name))
        elif self.area.in_pixels().contains(pixel):
            return read_out(panel, self._theme, *self.area.position_at(pixel))
        return PointedValues()
