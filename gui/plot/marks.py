"""Paints a panel's marks. One item draws them all, which is much cheaper than an item each."""

from functools import cache

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen, QPolygonF, QTransform

from engine.charts import BAND_OPACITY, DIVERGING, FAINT_OPACITY, Image, Line, Marker, Panel, Style
from gui.theme import Theme

Pixels = NDArray[np.float64]

_FAR = 30_000  # Qt's rasteriser fails beyond about 32,767 pixels
_ARM = 0.36
_PLUS = [(-_ARM, -1.2), (_ARM, -1.2), (_ARM, -_ARM)]
_CORNERS: dict[Marker, list[tuple[float, float]]] = {
    "square": [(-0.88, -0.88), (0.88, -0.88), (0.88, 0.88), (-0.88, 0.88)],
    "triangle": [(0, -1.3), (1.15, 0.8), (-1.15, 0.8)],
    "wedge": [(0, 1.3), (1.15, -0.8), (-1.15, -0.8)],
    "diamond": [(0, -1.3), (1.15, 0), (0, 1.3), (-1.15, 0)],
    "plus": [(z.real, z.imag) for turn in (1, 1j, -1, -1j) for z in (complex(*p) * turn for p in _PLUS)],
}


@cache
def colour_map() -> pg.ColorMap:
    return pg.ColorMap(None, [QColor(colour) for colour in DIVERGING])


@cache
def _marker_path(marker: Marker, radius: float) -> QPainterPath:
    path = QPainterPath()
    if marker == "circle":
        path.addEllipse(QPointF(), 1, 1)
    else:
        path.addPolygon(QPolygonF([QPointF(*p) for p in _CORNERS["plus" if marker == "cross" else marker]]))
        path.closeSubpath()
    return QTransform().scale(radius, radius).rotate(45 * (marker == "cross")).map(path)


def draw_curve(painter: QPainter, theme: Theme, style: Style, x: Pixels, y: Pixels) -> None:
    pen = QPen(_colour(theme, style), theme.line_width * style.weight)
    pen.setCapStyle(Qt.PenCapStyle.FlatCap)
    pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    if style.dash:
        pen.setDashPattern(style.dash)
    if style.joined:
        painter.strokePath(pg.arrayToQPath(x, y, connect="finite"), pen)


def draw_markers(painter: QPainter, theme: Theme, style: Style, x: Pixels, y: Pixels) -> None:
    if style.marker is None:
        return
    colour, radius = _colour(theme, style), (1.2 + theme.line_width * 1.1) * style.weight**0.5
    painter.setPen(QPen(colour, 0.75 * theme.line_width) if style.hollow else QPen(Qt.PenStyle.NoPen))
    painter.setBrush(QColor(theme.colours.card) if style.hollow else colour)
    path = _marker_path(style.marker, radius)
    for left, top in np.column_stack([x, y])[np.isfinite(y)].tolist():
        painter.drawPath(path.translated(left, top))


def _colour(theme: Theme, style: Style, opacity: float = 1.0) -> QColor:
    return theme.ink(style.colour, opacity * (FAINT_OPACITY if style.faint else 1.0))


class MarksItem(pg.GraphicsObject):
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
        if self._panel is None:
            return
        to_pixels = painter.transform()
        painter.resetTransform()
        for mark in self._panel.marks:
            if isinstance(mark, Image):
                self._image(painter, self._panel, mark, to_pixels)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        panel, lines = self._panel, [mark for mark in self._panel.marks if isinstance(mark, Line)]

        def across(values: Pixels) -> Pixels:
            return (panel.x.place(values) * to_pixels.m11() + to_pixels.dx()).clip(-_FAR, _FAR)

        def down(values: Pixels) -> Pixels:
            return (panel.y.place(values) * to_pixels.m22() + to_pixels.dy()).clip(-_FAR, _FAR)

        for line in lines:  # every band lies under every curve
            if line.low is not None and line.high is not None:
                self._spread(painter, line.style, across(line.x), down(line.low), down(line.high))
        for line in lines:
            x, y = across(line.x), np.where(np.isfinite(panel.y.place(line.y)), down(line.y), np.nan)
            draw_curve(painter, self._theme, line.style, x, y)
            draw_markers(painter, self._theme, line.style, x, y)

    def _image(self, painter: QPainter, panel: Panel, image: Image, to_pixels: QTransform) -> None:
        rows, columns = image.values.shape
        levels = (127.5 + 127.5 * image.values / (panel.colour_limit or 1.0)).clip(0, 255).astype(np.uint8)
        picture = QImage(
            np.ascontiguousarray(levels).data, columns, rows, columns, QImage.Format.Format_Indexed8
        )
        picture.setColorTable(_colour_table())
        painter.drawImage(to_pixels.mapRect(QRectF(image.left, 0, columns, rows)), picture)

    def _spread(self, painter: QPainter, style: Style, x: Pixels, low: Pixels, high: Pixels) -> None:
        """A band over each run of points, and a whisker for a point on its own."""
        known = np.flatnonzero(np.isfinite(low + high))
        if not known.size or np.abs(high - low)[known].max() < 0.5:
            return
        breaks = np.flatnonzero(np.diff(known) > 1) + 1 if style.joined else np.arange(1, len(known))
        for run in np.split(known, breaks):
            if len(run) == 1:
                painter.setPen(QPen(_colour(self._theme, style), 0.6 * self._theme.line_width))
                painter.drawLine(QLineF(x[run[0]], low[run[0]], x[run[0]], high[run[0]]))
            else:
                outline = np.r_[x[run], x[run[::-1]]], np.r_[low[run], high[run[::-1]]]
                painter.fillPath(pg.arrayToQPath(*outline), _colour(self._theme, style, BAND_OPACITY))


@cache
def _colour_table() -> list[int]:
    return [QColor(*colour).rgb() for colour in colour_map().getLookupTable(nPts=256, alpha=False).tolist()]
