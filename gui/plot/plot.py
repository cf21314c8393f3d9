"""The plotting area of one panel: ranges, zoom, rules that can be dragged, and the read-out."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QLineF, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QMouseEvent, QPainter, QPen, QResizeEvent, QWheelEvent

from estlab.engine.core import Array
from estlab.engine.core.charts import (
    Axis,
    Flow,
    Image,
    Line,
    Panel,
    Points,
    Sheet,
    Span,
    Story,
    Touch,
    VerticalRule,
)
from estlab.engine.core.panel_state import Zoom
from estlab.gui.controls import DIMMED
from estlab.gui.plot.axes import TickAxis
from estlab.gui.plot.colours import colour_bar
from estlab.gui.plot.flow import opened_at, paint_flow
from estlab.gui.plot.gallery import Gallery
from estlab.gui.plot.marks import MarksItem
from estlab.gui.plot.readout import Readout, read_out, stops
from estlab.gui.plot.sheet import paint_sheet
from estlab.gui.plot.story import paint_story
from estlab.gui.theme import Theme, plain, static_text

_GRAB = 8  # pixels
# These marks fill their panel.
_FILLERS: dict[type, Callable[..., None]] = {Sheet: paint_sheet, Story: paint_story, Flow: paint_flow}


def _furniture(panel: Panel) -> tuple[bool, ...]:
    return panel.has_colour_bar, panel.bare, panel.is_picture


class Plot(pg.PlotWidget):
    rule_dragged = Signal(str, float, object)  # the setting, its new value, and the gesture
    point_hovered = Signal(object)  # the number of a linked point, or None
    touched = Signal(object, object)  # a Touch, and the gesture
    tab_wanted = Signal(str)
    zoomed = Signal()
    double_clicked = Signal()

    def __init__(self, theme: Theme, zoomable: bool) -> None:
        self.panel: Panel | None = None
        self.moving: Panel | None = None  # It is painted in place of the panel while a phase moves.
        self._axes = {side: TickAxis(side, theme) for side in ("bottom", "left", "right")}
        super().__init__(axisItems=self._axes, enableMenu=False)
        self._theme, self._zoomable = theme, zoomable
        self.is_zoomed = False
        self.hint = ""  # why there is nothing to see
        self._limits: tuple[Span, Span] = ((0, 1), (0, 1))
        self._margins: tuple[float, ...] = ()
        self._drag: tuple[str, object] | None = None
        self._stroke: tuple[Touch, QRectF | None, object] | None = None
        self._mouse: QPoint | None = None
        self._hover_x: float | None = None
        self._ringed: int | None = None
        self._readout = Readout(self)
        self._marks = MarksItem(theme)
        self._box = self.getPlotItem().getViewBox()
        self._box.addItem(self._marks, ignoreBounds=True)
        self._box.disableAutoRange()
        self._box.sigRangeChangedManually.connect(self._note_zoom)
        self.getPlotItem().hideButtons()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumSize(40, 30)
        # The grid and the tags are painted outside any item, so Qt cannot know when they change.
        self.setCacheMode(self.CacheModeFlag.CacheNone)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)

    def show_panel(self, panel: Panel, limits: tuple[Span, Span], restyle: bool) -> None:
        old, self.panel, self._limits = self.panel, panel, limits
        new_axes = old is None or (old.x, old.y) != (panel.x, panel.y)
        if new_axes or restyle or (old and _furniture(old) != _furniture(panel)):
            self._style(panel)
        if new_axes:
            self.reset_zoom()
        elif self._drag is None and self._stroke is None:
            self._follow()
        if panel.colour_range and panel.has_colour_bar:
            self._axes["right"].setRange(*panel.colour_range)
            self._axes["right"].make_room(*panel.colour_range)
        self._fit_margins()
        self.show_moving(self.moving)
        self._update_readout()

    def show_moving(self, panel: Panel | None) -> None:
        self.moving = panel
        if shown := panel or self.panel:
            self._marks.show_panel(shown)

    def dim(self, on: bool) -> None:
        self._marks.setOpacity(DIMMED if on and self._stroke is None else 1.0)

    def ring(self, point: int | None) -> None:
        if point != self._ringed:
            self._ringed = point
            if self._linked():
                self.viewport().update()

    def as_shown(self, panel: Panel) -> Panel:
        x, y = self._box.viewRange()
        return replace(panel, frame=(tuple(x), tuple(y))) if self.is_zoomed else panel

    def zoom_to(self, zoom: Zoom) -> None:
        if self.panel and not self.panel.is_picture and (frame := zoom.frame_in(self.panel)):
            self._set_range(*frame)
            self._note_zoom()

    def reset_zoom(self) -> None:
        self.is_zoomed = False
        self._set_range(*self._limits)
        self.zoomed.emit()

    def pixel_of(self, x: float) -> float:
        assert self.panel is not None
        return self._box.mapViewToScene(QPointF(float(self.panel.x.place(np.array(float(x)))), 0)).x()

    def read_next(self, by: int) -> None:
        """Moves the read-out as the mouse would. With 0, or past the last point, it goes."""
        area, start = self._area(), self._mouse.x() if self._mouse else -by * math.inf
        pixels = sorted(map(self.pixel_of, stops(self.panel)), reverse=by < 0) if self.panel and by else []
        ahead = (x for x in pixels if area.left() < x < area.right() and by * (x - start) > 2)
        self._hover(next((QPoint(round(x), round(area.top()) + _GRAB) for x in ahead), None))

    def gallery(self) -> Gallery:
        assert self.panel is not None
        return Gallery(self._theme, self.panel, QRectF(self.rect()))

    def _handle_under(self, spot: QPointF) -> tuple[Touch, QRectF | None] | None:
        """Find the touch that a press here would make, and the picture's place if it is on one."""
        if self.panel is None:
            return None
        handle, point, place = "", None, None
        if self.panel.slots:
            if found := self.gallery().at(spot):
                handle, place = found[0].handle, found[1]
        elif self._area().contains(spot):
            handle, at = self.panel.handle, self._box.mapSceneToView(spot)
            for mark in self.panel.marks:
                if isinstance(mark, Points) and mark.handle and (near := self._nearest(mark, at)) is not None:
                    handle, point = mark.handle, near
        here = self._touched_at(spot, place)
        return (Touch(handle, here, here, False, point), place) if handle else None

    def _tab_under(self, spot: QPointF) -> str:
        flows = (mark for mark in (self.panel.marks if self.panel else ()) if isinstance(mark, Flow))
        return next((opened_at(self._theme, flow, QRectF(self.rect()), spot) for flow in flows), "")

    def _touched_at(self, spot: QPointF, place: QRectF | None) -> tuple[float, float]:
        assert self.panel is not None
        if place is not None:
            return (spot.x() - place.left()) / place.width(), (spot.y() - place.top()) / place.height()
        at, (across, up) = self._box.mapSceneToView(spot), self._box.viewRange()
        x, y = float(np.clip(at.x(), *across)), float(np.clip(at.y(), *up))
        return self.panel.x.value_at(x), self.panel.y.value_at(y)

    def _touch(self, event: QMouseEvent, last: Touch, place: QRectF | None, gesture: object) -> None:
        here = self._touched_at(event.position(), place)
        shifted = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        self._stroke = replace(last, start=last.end, end=here, shifted=shifted), place, gesture
        self.touched.emit(self._stroke[0], gesture)

    def _note_zoom(self) -> None:
        self.is_zoomed = any(self._box.mouseEnabled())  # A drag on a table zooms nothing.
        self._axes["left"].make_room(*self._box.viewRange()[1])
        self.zoomed.emit()

    def _follow(self) -> None:
        """Keep the y range while it nearly fits, so that the axes stay still as a run settles."""
        if self.is_zoomed or self.panel is None:
            return
        (x, (low, high)), (old_x, (old_low, old_high)) = self._limits, self._box.viewRange()
        slack = 0.0 if self.panel.is_picture or self.panel.frame else high - low
        fits = all(-0.03 * slack <= spare <= 0.12 * slack for spare in (low - old_low, old_high - high))
        if not fits or list(x) != old_x:
            self._set_range(x, (low, high))

    def _set_range(self, x: Span, y: Span) -> None:
        widths = {"x": x[1] - x[0], "y": y[1] - y[0]}
        bounds: dict[str, float] = {}
        for name, width in widths.items():
            bounds |= {f"min{name.upper()}Range": width / 1000, f"max{name.upper()}Range": width * 8}
        self._box.setLimits(**bounds)
        self._box.setRange(xRange=x, yRange=y, padding=0)
        self._axes["left"].make_room(*y)

    def _style(self, panel: Panel) -> None:
        zoomable, item = self._zoomable and not panel.is_picture, self.getPlotItem()
        self.setBackground(self._theme.colours.card)
        self._box.setMouseEnabled(zoomable, zoomable)
        for side, axis in (("bottom", panel.x), ("left", panel.y), ("right", Axis(""))):
            item.showAxis(
                side, panel.has_colour_bar if side == "right" else not (panel.is_picture or panel.bare)
            )
            self._axes[side].show_axis(axis)
        self._axes["right"].unlinkFromView()

    def _fit_margins(self) -> None:
        """Room for tags, labels and the colour bar. A square plot is centred in what is left."""
        if (panel := self.panel) is None:
            return
        line, layout = QFontMetrics(self._theme.font(0.95)).height(), self.getPlotItem().layout
        has_tag = any(isinstance(mark, VerticalRule) and mark.name for mark in panel.marks)
        bar = line * panel.has_colour_bar
        left, right = 2.0, 2.0 if bar else 1.1 * line
        top, bottom = line + 5 if has_tag else line / 2, line * panel.is_picture + 3.0
        if panel.bare:
            left, right, top, bottom = 0.0, 4.0, 0.0, 4.0
        if panel.square:
            sides = self._axes["left"].fixedWidth + (self._axes["right"].fixedWidth if bar else 0)
            sides, below = (0, 0) if panel.bare else (sides, self._axes["bottom"].fixedHeight)
            spare = (self.width() - left - right - bar - sides) - (self.height() - top - bottom - below)
            left, right = left + max(spare, 0) / 2, right + max(spare, 0) / 2
            top, bottom = top + max(-spare, 0) / 2, bottom + max(-spare, 0) / 2
        if (bar, left, top, right, bottom) != self._margins:
            self._margins = bar, left, top, right, bottom
            layout.setColumnSpacing(1, bar)
            layout.setContentsMargins(left, top, right, bottom)
            self.getPlotItem().setGeometry(QRectF(self.rect()))  # wider margins may have stretched it

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._fit_margins()

    def drawBackground(self, painter: QPainter, rect: QRectF) -> None:
        super().drawBackground(painter, rect)
        if self.panel is None or self.panel.is_picture or self.panel.bare:
            return
        area, ((left, right), (low, high)) = self._area(), self._box.viewRange()
        xs = [
            area.left() + area.width() * (x - left) / (right - left) for x in self._axes["bottom"].positions()
        ]
        ys = [area.top() + area.height() * (high - y) / (high - low) for y in self._axes["left"].positions()]
        painter.setPen(QPen(QColor(self._theme.colours.grid), 1))
        painter.drawLines([QLineF(x, area.top(), x, area.bottom()) for x in xs])
        painter.drawLines([QLineF(area.left(), y, area.right(), y) for y in ys])
        for rule in self._rules():
            x, colours = self.pixel_of(rule.x), self._theme.colours
            pen = QPen(QColor(colours.muted), self._theme.line_width / 2)
            pen.setStyle(Qt.PenStyle.SolidLine if rule.setting else Qt.PenStyle.DotLine)
            painter.setPen(pen)
            painter.drawLine(QLineF(x, area.top() - 4, x, area.bottom()))

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        if self.panel is None:
            return
        area, colours = self._area(), self._theme.colours
        painter.setFont(self._theme.font(0.95))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if self._hover_x is not None:
            x = self._box.mapViewToScene(QPointF(self._hover_x, 0)).x()
            painter.setPen(QPen(QColor(colours.muted), 1, Qt.PenStyle.DashLine))
            painter.drawLine(QLineF(x, area.top(), x, area.bottom()))
        taken: list[QRectF] = []
        for rule in sorted(self._rules(), key=lambda rule: rule.setting is None):
            if rule.name:
                self._tag(painter, rule, taken)
        painter.setPen(QColor(colours.muted))
        upper = area.adjusted(0, 0, 0, -area.height() / 2)  # a lone level runs through the middle
        painter.drawText(upper, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.hint)
        painter.setPen(QColor(colours.text))
        for mark in (self.moving or self.panel).marks:
            if isinstance(mark, Image):
                self._name_image(painter, mark)
            elif paint := _FILLERS.get(type(mark)):
                painter.setOpacity(self._marks.opacity())
                paint(painter, self._theme, mark, QRectF(self.rect()))
        if self.panel.slots:
            painter.setOpacity(self._marks.opacity())
            self.gallery().paint(painter)
        if self.panel.has_colour_bar:
            line = painter.fontMetrics().height()
            bar = QRectF(area.right() + 0.35 * line, area.top(), 0.65 * line, area.height())
            painter.drawImage(bar, colour_bar(self._theme, self.panel))
        if (linked := self._linked()) and self._ringed is not None:
            spot = self._box.mapViewToScene(QPointF(linked.x[self._ringed], linked.y[self._ringed]))
            width = self._theme.line_width
            painter.setBrush(Qt.BrushStyle.NoBrush)
            for colour, thickness in ((colours.card, 2.4 * width), (colours.text, 1.2 * width)):
                painter.setPen(QPen(QColor(colour), thickness))
                if area.contains(spot):
                    painter.drawEllipse(spot, 4 * width, 4 * width)

    def _name_image(self, painter: QPainter, image: Image) -> None:
        left, right = self.pixel_of(image.left), self.pixel_of(image.left + image.values.shape[1])
        natural = static_text(image.name, self._theme.font(0.95)).size().width()
        font = self._theme.font(0.95 * min(max((right - left) / natural, 0.65), 1))
        text = static_text(image.name, font)
        painter.setFont(font)
        painter.drawStaticText(
            QPointF((left + right - text.size().width()) / 2, self._area().bottom() + 2), text
        )

    def _linked(self) -> Points | None:
        marks = self.panel.marks if self.panel else ()
        return next((mark for mark in marks if isinstance(mark, Points) and mark.linked), None)

    def _nearest(self, points: Points | None, spot: QPointF) -> int | None:
        if points is None or not len(points.x):
            return None
        width, height = self._box.viewPixelSize()
        apart = np.hypot((points.x - spot.x()) / width, (points.y - spot.y()) / height)
        return int(apart.argmin()) if apart.min() <= 2 * _GRAB else None

    def _tag(self, painter: QPainter, rule: VerticalRule, taken: list[QRectF]) -> None:
        """A rule's label sits above the plot, where it covers nothing, and is its handle."""
        text, colours = static_text(rule.name, painter.font()), self._theme.colours
        width, height = text.size().width() + 12, painter.fontMetrics().height() + 2
        left = min(max(self.pixel_of(rule.x) - width / 2, 0), self.width() - width - 1)
        tag = QRectF(left, self._area().top() - height - 2, width, height)
        for other in taken:
            if tag.intersects(other):
                tag.moveLeft(other.right() if tag.center().x() > other.center().x() else other.left() - width)
        taken.append(tag)
        if rule.setting:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colours.muted))
            painter.drawRoundedRect(tag, height / 2, height / 2)
        painter.setPen(QColor(colours.card if rule.setting else colours.muted))
        painter.drawStaticText(tag.topLeft() + QPointF(6, 1), text)

    def _area(self) -> QRectF:
        return self._box.mapRectToScene(self._box.rect())

    def _rules(self) -> list[VerticalRule]:
        area, marks = self._area(), self.panel.marks if self.panel else ()
        rules = [mark for mark in marks if isinstance(mark, VerticalRule)]
        return [rule for rule in rules if area.left() <= self.pixel_of(rule.x) <= area.right()]

    def _setting_under(self, point: QPoint) -> str | None:
        reach = 4 * _GRAB if point.y() < self._area().top() else _GRAB
        near = (
            r.setting for r in self._rules() if r.setting and abs(self.pixel_of(r.x) - point.x()) <= reach
        )
        return next(near, None)

    def _update_readout(self) -> None:
        hover_x, html = None, ""
        if self.panel and self.panel.slots and self._mouse is not None:
            found = self.gallery().at(QPointF(self._mouse))
            html = plain(found[0].name) if found and not found[0].label and self.panel.slots > 1 else ""
        elif self.panel and self._mouse is not None and self._area().contains(QPointF(self._mouse)):
            spot = self._box.mapSceneToView(QPointF(self._mouse))
            hover_x, html = read_out(self.panel, self._theme, spot.x(), spot.y())
        if hover_x != self._hover_x:
            self._hover_x = hover_x
            self.viewport().update()
        self._readout.show(html, self._mouse, self._marks_in_pixels)

    def _marks_in_pixels(self) -> Array:
        """Give places along every curve and at every point, as rows of x and y."""
        found, to_pixels = [np.empty((0, 2))], self._box.childGroup.sceneTransform()
        for mark in self.panel.marks if self.panel else ():
            if self.panel and isinstance(mark, Line | Points) and (count := len(mark.x)):
                along = np.linspace(0, count - 1, 100 if isinstance(mark, Line) else count)
                x, y = (
                    np.interp(along, range(count), v)
                    for v in (self.panel.x.place(mark.x), self.panel.y.place(mark.y))
                )
                found.append(
                    np.c_[x * to_pixels.m11() + to_pixels.dx(), y * to_pixels.m22() + to_pixels.dy()]
                )
        return np.vstack(found)

    def _hover(self, point: QPoint | None) -> None:
        self._mouse = point
        self.point_hovered.emit(
            None if point is None else self._nearest(self._linked(), self._box.mapSceneToView(QPointF(point)))
        )
        self._update_readout()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.parentWidget().setFocus()
        setting = self._setting_under(event.position().toPoint())
        self._hover(None)
        if setting and event.button() == Qt.MouseButton.LeftButton:
            self._drag = setting, object()
        elif event.button() == Qt.MouseButton.LeftButton and (tab := self._tab_under(event.position())):
            self.tab_wanted.emit(tab)
        elif event.button() == Qt.MouseButton.LeftButton and (under := self._handle_under(event.position())):
            self._touch(event, *under, object())
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        if self._stroke is not None:
            self._touch(event, *self._stroke)
            return
        if self._drag is not None and self.panel is not None:
            low, high = self._box.viewRange()[0]
            position = min(max(self._box.mapSceneToView(QPointF(point)).x(), low), high)
            position = (
                round(position, 2 - math.floor(math.log10(high - low) - 0.3))
                if not self.panel.x.log
                else position
            )
            self.rule_dragged.emit(self._drag[0], self.panel.x.value_at(position), self._drag[1])
            return
        if event.buttons() == Qt.MouseButton.NoButton:
            shapes = Qt.CursorShape
            can_press = self._handle_under(event.position()) or self._tab_under(event.position())
            usual = shapes.PointingHandCursor if can_press else shapes.ArrowCursor
            self.viewport().setCursor(shapes.SizeHorCursor if self._setting_under(point) else usual)
            self._hover(point)
        super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._stroke is None and self._drag is None:
            super().mouseReleaseEvent(event)
            return
        self._stroke = self._drag = None
        self._follow()

    def wheelEvent(self, event: QWheelEvent) -> None:
        panel = self.panel
        if panel and panel.slots and panel.handle and (found := self.gallery().at(event.position())):
            here = self._touched_at(event.position(), found[1])
            self.touched.emit(
                Touch(panel.handle, here, here, False, notches=event.angleDelta().y() / 120), self
            )
        else:
            super().wheelEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._handle_under(event.position()):
            self.mousePressEvent(event)
        else:
            self.double_clicked.emit()

    def leaveEvent(self, event: QEvent) -> None:
        self._hover(None)
        super().leaveEvent(event)

    def hideEvent(self, event: Any) -> None:
        self._hover(None)
        super().hideEvent(event)
