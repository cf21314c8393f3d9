"""Lays out and paints a panel's pictures."""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QImage, QPainter, QPen

from estlab.engine.core.charts import Panel, Picture
from estlab.gui.plot.images import draw_image
from estlab.gui.theme import Theme

_CENTRED = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip
_FILL = 0.95  # A picture takes this share of its slot, which leaves a gap to the next.
# Words need more width than a small picture does. These are in heights of a line.
_LABEL_WIDTH = 7
_CAPTION_WIDTH = 2.6
_SMALL_PICTURE = 64  # Up to this many pixels across, a picture is never blurred when it is enlarged.
_EVEN_ENLARGEMENT = 2.5  # From here on, the pixels of a larger one come out as even squares too.


class PlacedPicture(NamedTuple):
    picture: Picture
    place: QRectF


class Gallery:
    """A panel's pictures in a grid of slots, which is centred in `room`."""

    def __init__(self, theme: Theme, panel: Panel, room: QRectF) -> None:
        self._theme = theme
        self._line = theme.line_height()
        pictures = panel.pictures
        above = self._line if any(picture.label for picture in pictures) else 0.0
        below = self._line if any(picture.caption for picture in pictures) else 0.0

        room = room.adjusted(0, 0, -4, 0)
        rows, columns, slot_width = panel.slot_grid(room.width(), room.height(), above + below)
        slot_width = max(slot_width, 2.0)
        row_height = above + slot_width * panel.slot_shape + below
        wanted_width = max(slot_width, _LABEL_WIDTH * above, _CAPTION_WIDTH * below)
        self._column_width = min(room.width() / columns, wanted_width)
        half_grid = QPointF(columns * self._column_width / 2, rows * row_height / 2)
        # A picture is centred in its row, and then moved so that its label and its caption fit.
        corner = room.center() - half_grid + QPointF(0, (above - below) / 2)

        self.placed: list[PlacedPicture] = []
        for picture in pictures:
            row, column = divmod(picture.slot, columns)
            pixels_down, pixels_across, _ = picture.pixels.shape
            width = _FILL * slot_width
            place = QRectF(0, 0, width, width * pixels_down / pixels_across)
            place.moveCenter(corner + QPointF((column + 0.5) * self._column_width, (row + 0.5) * row_height))
            self.placed.append(PlacedPicture(picture, QRectF(place.toRect())))

    def at(self, spot: QPointF) -> PlacedPicture | None:
        """Give the picture under this pixel, if any."""
        return next((placed for placed in self.placed if placed.place.contains(spot)), None)

    def paint(self, painter: QPainter) -> None:
        theme = self._theme
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for picture, place in self.placed:
            draw_image(painter, theme, place, _image(picture), _is_smoothed(picture, place))
            if picture.divider is not None:
                self._paint_divider(painter, place, picture.divider)
            ink = theme.ink(picture.colour or "ink")
            if picture.colour:
                painter.setPen(QPen(ink, 1.4 * theme.line_width, j=Qt.PenJoinStyle.MiterJoin))
                painter.drawRect(place)
            painter.setPen(ink)
            self._write(painter, picture.label, place, top=place.top() - self._line - 1)
            painter.setPen(QColor(theme.colours.text))
            self._write(painter, picture.caption, place, top=place.bottom() + 1)

    def _paint_divider(self, painter: QPainter, place: QRectF, share: float) -> None:
        """Paint an upright line with a knob. It is white with a dark edge, to show on any picture."""
        x = place.left() + share * place.width()
        width = self._theme.line_width
        for colour, thickness in (("black", 2 * width), ("white", width)):
            painter.setPen(QPen(QColor(colour), thickness, c=Qt.PenCapStyle.FlatCap))
            painter.drawLine(QPointF(x, place.top()), QPointF(x, place.bottom()))
            painter.setPen(QPen(QColor(colour), thickness + 0.8 * self._line, c=Qt.PenCapStyle.RoundCap))
            painter.drawPoint(QPointF(x, place.center().y()))

    def _write(self, painter: QPainter, text: str, place: QRectF, top: float) -> None:
        """Centre a line of text on a picture. It gets smaller only if it would run into its neighbours."""
        if not text:
            return
        font = self._theme.plot_font()
        needed = QFontMetricsF(font).horizontalAdvance(text) + 6
        font.setPointSizeF(font.pointSizeF() * min(1.0, max(self._column_width, 4) / needed))
        painter.setFont(font)
        painter.drawText(QRectF(place.left(), top, place.width(), self._line), _CENTRED, text)


def _is_smoothed(picture: Picture, place: QRectF) -> bool:
    _, pixels_across, _ = picture.pixels.shape
    enlargement = place.width() / pixels_across
    return enlargement < (_EVEN_ENLARGEMENT if pixels_across > _SMALL_PICTURE else 1)


def _image(picture: Picture) -> QImage:
    """Give the picture as an 8-bit image, which is clear where it has NaN."""
    rows, columns, _ = picture.pixels.shape
    rgba = np.empty((rows, columns, 4), np.uint8)
    rgba[..., :3] = 255 * np.nan_to_num(picture.pixels) + 0.5
    rgba[..., 3] = np.where(np.isfinite(picture.pixels[..., 0]), 255, 0)
    return QImage(rgba.data, columns, rows, QImage.Format.Format_RGBA8888).copy()
