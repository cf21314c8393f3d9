"""Paints a panel's marks. One item draws them all, which is much cheaper than an item each."""

from functools import lru_cache
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen, QPolygonF, QTransform

from estlab.engine.core.charts import (
    BAND_OPACITY,
    DOT_OPACITY,
    FAINT_OPACITY,
    Arrows,
    Heat,
    Image,
    Line,
    Marker,
    Panel,
    Points,
    Style,
    Words,
)
from estlab.gui.plot.colours import colour_picture
from estlab.gui.theme import Theme, static_text

Pixels = NDArray[np.float64]

_FAR = 30_000  # Qt's rasteriser fails beyond about 32,767 pixels
_ARM = 0.36
_PLUS = [(-_ARM, -1.2), (_ARM, -1.2), (_ARM, -_ARM)]
_CORNERS: dict[Marker, list[tuple[float, float]]] = {
    "square": [(-0.88, -0.88), (0.88, -0.88), (0.88, 0.88), (-0.88, 0.88)],
    "triangle": [(0, -1.3), (1.15, 0.8), (-1.15, 0.8)],
    "wedge": [(0, 1.3), (1.15, -0.8), (-1.15, -0.8)],
    "diamond": [(0, -1.3), (1.15, 0), (0, 1.3), (-1.15, 0)],
    "star": [(z.real, z.imag) for z in (-1j * (0.65 if n % 2 else 1.5) * 1j ** (0.4 * n) for n in range(10))],
    "plus": [(z.real, z.imag) for turn in (1, 1j, -1, -1j) for z in (complex(*p) * turn for p in _PLUS)],
}


@lru_cache(maxsize=1024)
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
        painter.strokePath(pg.arrayToQPath(*_without_needless_points(x, y), connect="finite"), pen)


def _without_needless_points(x: Pixels, y: Pixels) -> tuple[Pixels, Pixels]:
    """Stroking costs by the point, so keep only those that hold the curve within about half a pixel."""
    if len(x) < 60:
        return x, y
    bends = np.fmin(np.sqrt(np.abs(np.diff(x + 1j * y, 2))), 1)  # Beside a gap, this is 1.
    needed = np.ones(len(x), bool)
    needed[1:-1] = np.diff(np.cumsum(bends) // 0.6, prepend=0) > 0
    needed[::6] = True
    return x[needed], y[needed]


def _radius(theme: Theme) -> float:
    return 1.2 + theme.line_width * 1.1


def draw_markers(painter: QPainter, theme: Theme, style: Style, x: Pixels, y: Pixels) -> None:
    if style.marker is None:
        return
    colour, radius = _colour(theme, style), _radius(theme) * style.weight**0.5
    painter.setPen(QPen(colour, 0.75 * theme.line_width) if style.hollow else QPen(Qt.PenStyle.NoPen))
    painter.setBrush(QColor(theme.colours.card) if style.hollow else colour)
    path = _marker_path(style.marker, radius)
    for left, top in np.column_stack([x, y])[np.isfinite(y)].tolist():
        painter.drawPath(path.translated(left, top))


def _draw_points(painter: QPainter, theme: Theme, points: Points, x: Pixels, y: Pixels) -> None:
    """Each is stamped on whole pixels, which is many times faster than filling a shape."""
    style, ratio = points.style, painter.device().devicePixelRatioF()
    if points.sizes is None:
        marker, radii = "circle", np.full(len(x), 0.8 * theme.line_width * style.weight)
        fill, edge, width = _colour(theme, style, DOT_OPACITY), QColor(0, 0, 0, 0), 0.0
    else:
        marker = style.marker or "circle"
        radii = np.round(4 * _radius(theme) * np.sqrt(points.sizes)) / 4
        fill, edge, width = _colour(theme, style), QColor(theme.colours.card), 0.8
        if style.hollow:
            fill, edge, width = QColor(0, 0, 0, 0), fill, 0.7 * theme.line_width
    known = np.isfinite(x + y) & (radii > 0)
    radii, look = radii[known], (fill.rgba(), edge.rgba(), width, ratio)
    stamps = {radius: _stamp(marker, radius, *look) for radius in set(radii.tolist())}
    left, top = (np.round(at[known] * ratio - _stamp_side(radii, width, ratio) / 2) / ratio for at in (x, y))
    corners = map(QPointF, left.tolist(), top.tolist())
    for corner, radius in zip(corners, radii.tolist(), strict=True):
        painter.drawImage(corner, stamps[radius])


def _stamp_side(radius: Any, edge_width: float, ratio: float) -> Any:
    return 2 * np.ceil((1.5 * radius + edge_width) * ratio)


@lru_cache(maxsize=1024)
def _stamp(marker: Marker, radius: float, fill: int, edge: int, edge_width: float, ratio: float) -> QImage:
    side = int(_stamp_side(radius, edge_width, ratio))
    image = QImage(side, side, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(side / 2, side / 2)
        painter.scale(ratio, ratio)
        painter.setPen(QPen(QColor.fromRgba(edge), edge_width))
        painter.setBrush(QColor.fromRgba(fill))
        painter.drawPath(_marker_path(marker, radius))
    image.setDevicePixelRatio(ratio)
    return image


def _draw_words(painter: QPainter, theme: Theme, words: Words, x: float, y: float) -> None:
    painter.setFont(font := theme.font(0.95, words.bold))
    painter.setPen(theme.ink(words.colour))
    text = static_text(words.name, font)
    if np.isfinite(x + y):
        painter.drawStaticText(QPointF(x - text.size().width() / 2, y - text.size().height() / 2), text)


def _draw_arrows(
    painter: QPainter, theme: Theme, style: Style, tails: NDArray[Any], tips: NDArray[Any]
) -> None:
    """Positions are complex numbers. A head shrinks with its arrow, so no gradient shows as nothing."""
    seen = np.abs(tips - tails) > 1
    tips, back = tips[seen], (tails - tips)[seen]
    barb = back * np.minimum((1.2 + 2.4 * style.weight) * theme.line_width / np.abs(back), 0.6)
    ends = np.column_stack(
        [tips + back, tips, tips + barb * np.exp(0.45j), tips, tips + barb * np.exp(-0.45j), tips]
    ).ravel()
    painter.setPen(QPen(_colour(theme, style), theme.line_width * style.weight))
    painter.drawLines([QLineF(a.real, a.imag, b.real, b.imag) for a, b in ends.reshape(-1, 2).tolist()])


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
        if self._panel is not None:
            to_pixels = painter.transform()
            painter.resetTransform()
            paint_marks(painter, self._theme, self._panel, to_pixels)


def paint_marks(painter: QPainter, theme: Theme, panel: Panel, to_pixels: QTransform) -> None:
    def across(values: Pixels) -> Pixels:
        return (panel.x.place(values) * to_pixels.m11() + to_pixels.dx()).clip(-_FAR, _FAR)

    def down(values: Pixels) -> Pixels:
        return (panel.y.place(values) * to_pixels.m22() + to_pixels.dy()).clip(-_FAR, _FAR)

    for mark in panel.marks:  # all that has an area lies under every curve
        if isinstance(mark, Image | Heat):
            _picture(painter, theme, panel, mark, to_pixels)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if isinstance(mark, Line) and mark.low is not None and mark.high is not None:
            _spread(painter, theme, mark.style, across(mark.x), down(mark.low), down(mark.high))
        elif isinstance(mark, Line) and mark.filled:
            _spread(painter, theme, mark.style, across(mark.x), down(0 * mark.y), down(mark.y))
    for mark in panel.marks:
        if isinstance(mark, Line):
            x, y = across(mark.x), np.where(np.isfinite(panel.y.place(mark.y)), down(mark.y), np.nan)
            draw_curve(painter, theme, mark.style, x, y)
            draw_markers(painter, theme, mark.style, x, y)
        elif isinstance(mark, Points):
            _draw_points(painter, theme, mark, across(mark.x), down(mark.y))
        elif isinstance(mark, Words):
            _draw_words(painter, theme, mark, float(across(np.array(mark.x))), float(down(np.array(mark.y))))
        elif isinstance(mark, Arrows):
            tails = across(mark.x) + 1j * down(mark.y)
            _draw_arrows(
                painter, theme, mark.style, tails, across(mark.x + mark.dx) + 1j * down(mark.y + mark.dy)
            )


def _picture(
    painter: QPainter, theme: Theme, panel: Panel, mark: Image | Heat, to_pixels: QTransform
) -> None:
    if isinstance(mark, Image):
        values, place = mark.values, QRectF(mark.left, 0, *mark.values.shape[::-1])
    else:
        (left, right), (bottom, top) = mark.box
        values, place = mark.values.T[::-1], QRectF(left, bottom, right - left, top - bottom)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, isinstance(mark, Heat))
    painter.drawImage(to_pixels.mapRect(place), colour_picture(theme, panel, mark, values))


def _spread(painter: QPainter, theme: Theme, style: Style, x: Pixels, low: Pixels, high: Pixels) -> None:
    """Draw a band over each run of points, and a whisker for a point on its own."""
    known = np.flatnonzero(np.isfinite(low + high))
    if not known.size or np.abs(high - low)[known].max() < 0.5:
        return
    breaks = np.flatnonzero(np.diff(known) > 1) + 1 if style.joined else np.arange(1, len(known))
    for run in np.split(known, breaks):
        if len(run) == 1:
            painter.setPen(QPen(_colour(theme, style), 0.6 * theme.line_width))
            painter.drawLine(QLineF(x[run[0]], low[run[0]], x[run[0]], high[run[0]]))
        else:
            outline = np.r_[x[run], x[run[::-1]]], np.r_[low[run], high[run[::-1]]]
            painter.fillPath(pg.arrayToQPath(*outline), _colour(theme, style, BAND_OPACITY))
