"""Shows one panel: its axes, its margins, its marks and its guides. `Plot` adds the mouse to it."""

from dataclasses import replace
from typing import NamedTuple

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetrics, QPainter, QResizeEvent

from estlab.engine.core.charts import Axis, Flow, Image, Panel, Sheet, Story, VerticalRule
from estlab.engine.core.panel_state import Zoom
from estlab.gui.controls import DIMMED
from estlab.gui.plot.area import Area, Ranges
from estlab.gui.plot.axes import TickAxis
from estlab.gui.plot.flow import paint_flow
from estlab.gui.plot.gallery import Gallery
from estlab.gui.plot.guides import Guides
from estlab.gui.plot.marks import MarksItem
from estlab.gui.plot.sheet import paint_sheet
from estlab.gui.plot.story import paint_story
from estlab.gui.theme import Theme

_AREA_COLUMN = 1  # pyqtgraph puts the area in this column. The colour bar lies in the gap after it.


class _Margins(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


class _Frame(NamedTuple):
    """All of a panel that decides how its axes are set up."""

    x: Axis
    y: Axis
    colour_axis: Axis
    has_axes: bool
    has_colour_bar: bool
    is_picture: bool

    @classmethod
    def of(cls, panel: Panel) -> "_Frame":
        has_axes = not (panel.is_picture or panel.bare)
        return cls(panel.x, panel.y, panel.colour_axis, has_axes, panel.has_colour_bar, panel.is_picture)


class StillPlot(pg.PlotWidget):
    def __init__(self, theme: Theme, zoomable: bool) -> None:
        # pyqtgraph resizes the widget while it builds it, and that needs these.
        self.panel: Panel | None = None
        self.area = Area()
        self._axes = {side: TickAxis(side, theme) for side in ("bottom", "left", "right")}
        super().__init__(viewBox=self.area, axisItems=self._axes, enableMenu=False)

        self.moving: Panel | None = None  # It is painted in place of the panel while a phase moves.
        self.hint = ""  # It says why there is nothing to see.
        self._theme = theme
        self._zoomable = zoomable
        self._frame: _Frame | None = None
        # The layout has this width of the colour bar, and these margins.
        self._fitted: tuple[float, _Margins] | None = None
        self._marks = MarksItem(theme)
        self.area.addItem(self._marks, ignoreBounds=True)
        self.area.ranges_changed.connect(self._fit_left_axis)
        self.getPlotItem().hideButtons()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumSize(40, 30)
        # The guides are painted outside any item, so Qt cannot know when they change.
        self.setCacheMode(self.CacheModeFlag.CacheNone)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)

    @property
    def is_zoomed(self) -> bool:
        return self.area.is_zoomed

    def show_panel(self, panel: Panel, whole: Ranges, restyle: bool) -> None:
        """The `whole` ranges show everything. With `restyle`, the theme has changed.

        A zoom stays for as long as the axes measure the same things.
        """
        has_new_axes = self.panel is None or (self.panel.x, self.panel.y) != (panel.x, panel.y)
        self.panel = panel
        self.area.whole = whole
        frame = _Frame.of(panel)
        if restyle or frame != self._frame:
            self._set_up_axes(frame)
        if has_new_axes:
            self.area.reset_zoom()
        else:
            self.follow_data()
        if frame.has_colour_bar:
            self._axes["right"].setRange(*panel.colour_limits)
            self._axes["right"].make_room(*panel.colour_limits)
        self._fit_margins()
        self._marks.show_panel(self.moving or panel)

    def show_moving(self, panel: Panel | None) -> None:
        """Paint this moment of a motion in place of the panel. None ends the motion."""
        self.moving = panel
        shown = panel or self.panel
        if shown is None:
            return
        self._marks.show_panel(shown)
        if shown.frame and shown.frame != self.area.whole:  # The frame moves too.
            self.area.whole = shown.frame
            self.follow_data()

    def follow_data(self) -> None:
        if self.panel is not None:
            self.area.follow(exactly=self.panel.is_picture or self.panel.frame is not None)

    def dim(self, on: bool) -> None:
        """Show that the marks are out of date."""
        self._marks.setOpacity(DIMMED if on else 1.0)

    def as_shown(self, panel: Panel) -> Panel:
        """Give the panel with the ranges on screen as its frame, if the user has zoomed."""
        return replace(panel, frame=self.area.ranges) if self.is_zoomed else panel

    def zoom(self) -> Zoom | None:
        """Give what is in sight, if the user has zoomed."""
        return Zoom.of(self.panel, *self.area.ranges) if self.panel and self.is_zoomed else None

    def zoom_to(self, zoom: Zoom) -> None:
        if self.panel and not self.panel.is_picture and (ranges := zoom.frame_in(self.panel)):
            self.area.zoom_to(ranges)

    def pixel_of(self, x: float) -> float:
        """Give the x pixel of a value on the x axis."""
        assert self.panel is not None
        return self.area.pixel_across(self.panel, x)

    def gallery(self) -> Gallery:
        assert self.panel is not None
        return Gallery(self._theme, self.panel, QRectF(self.rect()))

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._fit_margins()

    def drawBackground(self, painter: QPainter, rect: QRectF) -> None:
        super().drawBackground(painter, rect)
        if self.panel and self._frame and self._frame.has_axes:
            guides = Guides(painter, self._theme, self.area, self.panel)
            guides.paint_grid(self._axes["bottom"].positions(), self._axes["left"].positions())
            guides.paint_rules()

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        if self.panel is None:
            return
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        guides = Guides(painter, self._theme, self.area, self.panel)
        guides.paint_tags(self.width())
        if self.hint:
            guides.paint_hint(self.hint)
        if self.panel.has_colour_bar:
            guides.paint_colour_bar()
        if self.panel.is_picture:
            self._paint_without_axes(painter, guides, self.moving or self.panel)

    def _paint_without_axes(self, painter: QPainter, guides: Guides, panel: Panel) -> None:
        """Paint the marks that are laid out in pixels, and not on axes."""
        room = QRectF(self.rect())
        painter.setOpacity(self._marks.opacity())
        for mark in panel.marks:
            if isinstance(mark, Image):
                guides.paint_name(mark)
            elif isinstance(mark, Sheet):
                paint_sheet(painter, self._theme, mark, room)
            elif isinstance(mark, Story):
                paint_story(painter, self._theme, mark, room)
            elif isinstance(mark, Flow):
                paint_flow(painter, self._theme, mark, room)
        if panel.slots:
            self.gallery().paint(painter)

    def _set_up_axes(self, frame: _Frame) -> None:
        self._frame = frame
        self.setBackground(self._theme.colours.card)
        zoomable = self._zoomable and not frame.is_picture
        self.area.setMouseEnabled(zoomable, zoomable)
        for side, axis, is_shown in (
            ("bottom", frame.x, frame.has_axes),
            ("left", frame.y, frame.has_axes),
            ("right", frame.colour_axis, frame.has_colour_bar),
        ):
            self._axes[side].show_axis(axis)
            self.getPlotItem().showAxis(side, is_shown)
        self._axes["right"].unlinkFromView()

    def _fit_left_axis(self) -> None:
        _, y = self.area.ranges
        self._axes["left"].make_room(*y)
        self._fit_margins()  # Those of a square plot depend on the axis's width.

    def _fit_margins(self) -> None:
        if self.panel is None:
            return
        line = QFontMetrics(self._theme.plot_font()).height()
        bar_width = line if self.panel.has_colour_bar else 0
        margins = _least_margins(self.panel, line)
        if self.panel.square:
            margins = self._squared(self.panel, margins, bar_width)
        if (bar_width, margins) != self._fitted:
            self._fitted = bar_width, margins
            item = self.getPlotItem()
            item.layout.setColumnSpacing(_AREA_COLUMN, bar_width)
            item.layout.setContentsMargins(*margins)
            item.setGeometry(QRectF(self.rect()))  # Wider margins may have stretched it.
        self.getPlotItem().layout.activate()  # Qt would wait for the next turn of the event loop.

    def _squared(self, panel: Panel, margins: _Margins, bar_width: float) -> _Margins:
        """Widen two opposite margins, so that the area is a square in the middle."""
        width = self.width() - margins.left - margins.right
        height = self.height() - margins.top - margins.bottom
        if not panel.bare:
            width -= self._axes["left"].fixedWidth
            height -= self._axes["bottom"].fixedHeight
        if panel.has_colour_bar:
            width -= bar_width + self._axes["right"].fixedWidth
        extra = abs(width - height) / 2
        if width > height:
            return margins._replace(left=margins.left + extra, right=margins.right + extra)
        return margins._replace(top=margins.top + extra, bottom=margins.bottom + extra)


def _least_margins(panel: Panel, line: float) -> _Margins:
    """Leave room for the rules' tags above, the last tick's label at the right, and matrices' names below."""
    if panel.bare:
        return _Margins(left=0, top=0, right=4, bottom=4)
    has_tag = any(isinstance(mark, VerticalRule) and mark.name for mark in panel.marks)
    return _Margins(
        left=2,
        top=line + 5 if has_tag else line / 2,
        right=2 if panel.has_colour_bar else 1.1 * line,
        bottom=line + 3 if panel.is_picture else 3,
    )
