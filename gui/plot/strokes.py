"""Draws curves, markers, dots, arrows and bands. All places are in pixels."""

from functools import lru_cache
from math import ceil
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from pyqtgraph.Qt.internals import PrimitiveArray
from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QPixmap, QPolygonF, QTransform

from estlab.engine.core.charts import BAND_OPACITY, DOT_OPACITY, FAINT_OPACITY, Marker, Points, Style
from estlab.gui.theme import Theme

Pixels = NDArray[np.float64]
Spots = NDArray[np.complex128]  # A pixel is x + iy here, so that a product can turn it.

_FEW_POINTS = 60  # A curve with fewer is drawn as it is.
_BEND_PER_POINT = 0.6  # This keeps a thinned curve within about half a pixel of the whole one.
_ALWAYS_KEPT = 6  # Every sixth point stays, however straight the curve is.
_BARB_RADIANS = 0.45  # A barb is one side of an arrow's head. It makes this angle with the shaft.
_LONGEST_BARB = 0.6  # A barb is at most this share of its arrow's length.
_STAR_TIP = 1.5  # No marker reaches further from its middle than a star does, counted in radii.
_FRAGMENT_FIELDS = 10  # Qt's PixmapFragment is a record of so many doubles.
_CLEAR = QColor(0, 0, 0, 0)


def _star_corners() -> list[complex]:
    """Give five tips and the five dents between them, from the top."""
    radii = [_STAR_TIP, 0.65] * 5
    return [-1j * radius * np.exp(2j * np.pi * n / 10) for n, radius in enumerate(radii)]


def _plus_corners() -> list[complex]:
    """Give the three corners of the upper arm, turned four times."""
    half_width = 0.36
    upper_arm = [complex(-half_width, -1.2), complex(half_width, -1.2), complex(half_width, -half_width)]
    return [corner * turn for turn in (1, 1j, -1, -1j) for corner in upper_arm]


# The corners of each marker as x + iy, with y downwards. Each looks as large as a circle of radius 1.
_CORNERS: dict[Marker, list[complex]] = {
    "square": [-0.88 - 0.88j, 0.88 - 0.88j, 0.88 + 0.88j, -0.88 + 0.88j],
    "triangle": [-1.3j, 1.15 + 0.8j, -1.15 + 0.8j],
    "wedge": [1.3j, 1.15 - 0.8j, -1.15 - 0.8j],
    "diamond": [-1.3j, 1.15, 1.3j, -1.15],
    "star": _star_corners(),
    "plus": _plus_corners(),
    "cross": [corner * np.exp(0.25j * np.pi) for corner in _plus_corners()],
}


class _Stamp(NamedTuple):
    """All that decides how a point looks, except its radius. The colours are ARGB."""

    marker: Marker
    fill: int
    edge: int
    edge_width: float
    pixel_ratio: float  # One of Qt's pixels is so many of the screen's.

    def side(self, radius: float) -> int:
        """Give the even number of the screen's pixels that holds any marker of this radius."""
        return 2 * ceil((_STAR_TIP * radius + self.edge_width) * self.pixel_ratio)

    def give_colours_to(self, painter: QPainter) -> None:
        edge = QPen(QColor.fromRgba(self.edge), self.edge_width)
        painter.setPen(edge if self.edge_width else QPen(Qt.PenStyle.NoPen))
        painter.setBrush(QColor.fromRgba(self.fill))


def draw_curve(painter: QPainter, theme: Theme, style: Style, x: Pixels, y: Pixels) -> None:
    """Join the points, with a gap at each NaN. A style that is not joined draws nothing."""
    if not style.joined:
        return
    pen = QPen(_colour(theme, style), theme.line_width * style.weight)
    pen.setCapStyle(Qt.PenCapStyle.FlatCap)
    pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    if style.dash:
        pen.setDashPattern(style.dash)
    painter.strokePath(pg.arrayToQPath(*_thinned(x, y), connect="finite"), pen)


def draw_markers(painter: QPainter, theme: Theme, style: Style, x: Pixels, y: Pixels) -> None:
    """Draw the style's marker, if it has one, at each point of a curve."""
    if style.marker is None:
        return
    colour = _colour(theme, style)
    if style.hollow:
        painter.setPen(QPen(colour, 0.75 * theme.line_width))
        painter.setBrush(QColor(theme.colours.card))
    else:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
    path = _marker_path(style.marker, _marker_radius(theme) * style.weight**0.5)
    for left, top in np.column_stack([x, y])[np.isfinite(y)].tolist():
        painter.drawPath(path.translated(left, top))


def draw_points(painter: QPainter, theme: Theme, points: Points, x: Pixels, y: Pixels) -> None:
    """On a screen, stamp an image of each point on whole pixels. That is many times faster than a shape."""
    ratio = painter.device().devicePixelRatioF()
    stamp, radii = _stamp_and_radii(theme, points, ratio)
    drawn = np.isfinite(x + y) & (radii > 0)
    radii = radii[drawn]
    if theme.on_paper:
        stamp.give_colours_to(painter)
        for left, top, radius in np.column_stack([x[drawn], y[drawn], radii]).tolist():
            painter.drawPath(_marker_path(stamp.marker, radius).translated(left, top))
        return
    centres = np.round(np.column_stack([x, y])[drawn] * ratio) / ratio
    for radius in np.unique(radii)[::-1].tolist():  # Small points come last, so that none is buried.
        _stamp_at(painter, _stamp_image(stamp, radius), centres[radii == radius], ratio)


def draw_arrows(painter: QPainter, theme: Theme, style: Style, tails: Spots, tips: Spots) -> None:
    """Draw arrows longer than a pixel. A head shrinks with its arrow, so no gradient shows as nothing."""
    drawn = np.abs(tips - tails) > 1
    tails = tails[drawn]
    tips = tips[drawn]
    back = tails - tips
    barb_length = (1.2 + 2.4 * style.weight) * theme.line_width
    barb = back * np.minimum(barb_length / np.abs(back), _LONGEST_BARB)
    turn = np.exp(1j * _BARB_RADIANS)
    # Each arrow is three lines that end at its tip: the shaft, and the two sides of the head.
    starts = np.column_stack([tails, tips + barb * turn, tips + barb / turn]).ravel()
    lines = zip(starts.tolist(), np.repeat(tips, 3).tolist(), strict=True)
    painter.setPen(QPen(_colour(theme, style), theme.line_width * style.weight))
    painter.drawLines([QLineF(start.real, start.imag, end.real, end.imag) for start, end in lines])


def draw_band(painter: QPainter, theme: Theme, style: Style, x: Pixels, low: Pixels, high: Pixels) -> None:
    """Shade between `low` and `high` over each stretch of joined points. A lone point gets a whisker."""
    known = np.flatnonzero(np.isfinite(low + high))
    if not known.size or np.abs(high - low)[known].max() < 0.5:
        return
    breaks = np.flatnonzero(np.diff(known) > 1) + 1 if style.joined else np.arange(1, len(known))
    for stretch in np.split(known, breaks):
        if len(stretch) == 1:
            (point,) = stretch
            painter.setPen(QPen(_colour(theme, style), 0.6 * theme.line_width))
            painter.drawLine(QLineF(x[point], low[point], x[point], high[point]))
        else:
            backwards = stretch[::-1]
            outline = pg.arrayToQPath(np.r_[x[stretch], x[backwards]], np.r_[low[stretch], high[backwards]])
            painter.fillPath(outline, _colour(theme, style, BAND_OPACITY))


def _colour(theme: Theme, style: Style, opacity: float = 1.0) -> QColor:
    return theme.ink(style.colour, opacity * FAINT_OPACITY if style.faint else opacity)


def _marker_radius(theme: Theme) -> float:
    return 1.2 + 1.1 * theme.line_width


def _thinned(x: Pixels, y: Pixels) -> tuple[Pixels, Pixels]:
    """Give only the points that hold the curve's shape, since stroking costs by the point.

    A chord strays from a curve by its length squared times the second difference. So the square roots
    of the second differences are summed along the curve, and a point is kept each time the sum has grown
    by a fixed amount.
    """
    if len(x) < _FEW_POINTS:
        return x, y
    second_differences = np.abs(np.diff(x + 1j * y, 2))
    bends = np.fmin(np.sqrt(second_differences), 1)  # Beside a gap this is 1, so both its ends stay.
    kept = np.ones(len(x), bool)
    kept[1:-1] = np.diff(np.cumsum(bends) // _BEND_PER_POINT, prepend=0) > 0
    kept[::_ALWAYS_KEPT] = True
    return x[kept], y[kept]


def _stamp_and_radii(theme: Theme, points: Points, pixel_ratio: float) -> tuple[_Stamp, Pixels]:
    """Give the look that the points share, and the radius of each."""
    style = points.style
    if points.sizes is None:
        fill = _colour(theme, style, DOT_OPACITY)
        radii = np.full(len(points.x), 0.8 * theme.line_width * style.weight)
        return _Stamp("circle", fill.rgba(), _CLEAR.rgba(), 0.0, pixel_ratio), radii

    marker = style.marker or "circle"
    colour = _colour(theme, style).rgba()
    # Rounding to a quarter of a pixel lets many points share an image.
    radii = np.round(4 * _marker_radius(theme) * np.sqrt(points.sizes)) / 4
    if style.hollow:
        return _Stamp(marker, _CLEAR.rgba(), colour, 0.7 * theme.line_width, pixel_ratio), radii
    return _Stamp(marker, colour, QColor(theme.colours.card).rgba(), 0.8, pixel_ratio), radii


def _stamp_at(painter: QPainter, image: QPixmap, centres: Pixels, pixel_ratio: float) -> None:
    """Copy the image to each of the centres (n, 2). One call to Qt is 25 times faster than one for each."""
    fragments = PrimitiveArray(QPainter.PixmapFragment, _FRAGMENT_FIELDS)
    fragments.resize(len(centres))
    source = (0, 0, image.width(), image.height())
    scales = (1 / pixel_ratio, 1 / pixel_ratio)
    rotation = 0
    opacity = 1
    fields = fragments.ndarray()
    fields[:, :2] = centres
    fields[:, 2:] = (*source, *scales, rotation, opacity)
    first, count = fragments.drawargs()
    painter.drawPixmapFragments(first, count, image)


@lru_cache(maxsize=1024)
def _marker_path(marker: Marker, radius: float) -> QPainterPath:
    path = QPainterPath()
    if marker == "circle":
        path.addEllipse(QPointF(), 1, 1)
    else:
        path.addPolygon(QPolygonF([QPointF(corner.real, corner.imag) for corner in _CORNERS[marker]]))
        path.closeSubpath()
    return QTransform().scale(radius, radius).map(path)


@lru_cache(maxsize=1024)
def _stamp_image(stamp: _Stamp, radius: float) -> QPixmap:
    side = stamp.side(radius)
    image = QPixmap(side, side)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(side / 2, side / 2)
        painter.scale(stamp.pixel_ratio, stamp.pixel_ratio)
        stamp.give_colours_to(painter)
        painter.drawPath(_marker_path(stamp.marker, radius))
    return image
