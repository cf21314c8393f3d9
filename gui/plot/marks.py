"""Paints a panel's marks. One item paints them all, which is much cheaper than an item for each."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter, QTransform

from estlab.engine.core import Array
from estlab.engine.core.charts import Arrows, Heat, Image, Line, Mark, Panel, Points, Words
from estlab.gui.plot.colours import colour_picture
from estlab.gui.plot.images import draw_image
from estlab.gui.plot.strokes import Pixels, draw_arrows, draw_band, draw_curve, draw_markers, draw_points
from estlab.gui.theme import Theme, static_text

_FARTHEST = 30_000  # Qt's rasteriser fails beyond about 32,767 pixels.


class MarksItem(pg.GraphicsObject):
    """The item of a plot's scene that holds the marks. It always covers what is in view."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self._panel: Panel | None = None

    def show_panel(self, panel: Panel) -> None:
        self._panel = panel
        self.update()

    def boundingRect(self) -> QRectF:
        return self.viewRect() or QRectF()

    def viewTransformChanged(self) -> None:
        self.prepareGeometryChange()
        super().viewTransformChanged()

    def paint(self, painter: QPainter, *_: object) -> None:
        if self._panel is not None:
            to_pixels = painter.transform()
            painter.resetTransform()  # Otherwise the axes' scales would stretch the lines and markers too.
            paint_marks(painter, self._theme, self._panel, to_pixels)


def paint_marks(painter: QPainter, theme: Theme, panel: Panel, to_pixels: QTransform) -> None:
    """Paint the marks that lie on axes. `to_pixels` takes positions on the axes to pixels."""
    marks_painter = _MarksPainter(painter, theme, panel, to_pixels)
    for mark in panel.marks:  # All that has an area lies under every curve.
        marks_painter.paint_area(mark)
    for mark in panel.marks:
        marks_painter.paint_strokes(mark)


class _MarksPainter:
    def __init__(self, painter: QPainter, theme: Theme, panel: Panel, to_pixels: QTransform) -> None:
        self._painter = painter
        self._theme = theme
        self._panel = panel
        self._to_pixels = to_pixels
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def paint_area(self, mark: Mark) -> None:
        """Paint a matrix, a heat map, or a curve's band or shading."""
        if isinstance(mark, Image):
            rows, columns = mark.values.shape
            self._paint_values(mark, mark.values, QRectF(mark.left, 0, columns, rows))
        elif isinstance(mark, Heat):
            (left, right), (bottom, top) = mark.box
            top_row_first = mark.values.T[::-1]
            self._paint_values(mark, top_row_first, QRectF(left, bottom, right - left, top - bottom))
        elif isinstance(mark, Line) and mark.low is not None and mark.high is not None:
            self._paint_band(mark, mark.low, mark.high)
        elif isinstance(mark, Line) and mark.filled:
            self._paint_band(mark, np.zeros_like(mark.y), mark.y)

    def paint_strokes(self, mark: Mark) -> None:
        """Paint a curve, points, words or arrows."""
        if isinstance(mark, Line):
            x = self._across(mark.x)
            has_place = np.isfinite(self._panel.y.place(mark.y))
            y = np.where(has_place, self._down(mark.y), np.nan)
            draw_curve(self._painter, self._theme, mark.style, x, y)
            draw_markers(self._painter, self._theme, mark.style, x, y)
        elif isinstance(mark, Points):
            draw_points(self._painter, self._theme, mark, self._across(mark.x), self._down(mark.y))
        elif isinstance(mark, Words):
            self._paint_words(mark)
        elif isinstance(mark, Arrows):
            tails = self._across(mark.x) + 1j * self._down(mark.y)
            tips = self._across(mark.x + mark.dx) + 1j * self._down(mark.y + mark.dy)
            draw_arrows(self._painter, self._theme, mark.style, tails, tips)

    def _across(self, x: Array) -> Pixels:
        pixels = self._panel.x.place(x) * self._to_pixels.m11() + self._to_pixels.dx()
        return pixels.clip(-_FARTHEST, _FARTHEST)

    def _down(self, y: Array) -> Pixels:
        pixels = self._panel.y.place(y) * self._to_pixels.m22() + self._to_pixels.dy()
        return pixels.clip(-_FARTHEST, _FARTHEST)

    def _paint_band(self, line: Line, low: Array, high: Array) -> None:
        x = self._across(line.x)
        draw_band(self._painter, self._theme, line.style, x, self._down(low), self._down(high))

    def _paint_values(self, mark: Image | Heat, values: Array, place: QRectF) -> None:
        """A heat map is smoothed, and a matrix keeps its square cells."""
        painter = self._painter
        image = colour_picture(self._theme, self._panel, mark, values)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        draw_image(painter, self._theme, self._to_pixels.mapRect(place), image, smooth=isinstance(mark, Heat))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def _paint_words(self, words: Words) -> None:
        x = float(self._across(np.array(words.x)))
        y = float(self._down(np.array(words.y)))
        if not np.isfinite(x + y):
            return
        font = self._theme.plot_font(words.bold)
        text = static_text(words.name, font)
        self._painter.setFont(font)
        self._painter.setPen(self._theme.ink(words.colour))
        self._painter.drawStaticText(QPointF(x - text.size().width() / 2, y - text.size().height() / 2), text)
