"""Lays out and paints a panel's pictures."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QImage, QPainter, QPen

from estlab.engine.core.charts import Panel, Picture
from estlab.gui.theme import Theme

_WORDS = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip
_FILL = 0.95  # of a slot
_SMALL = 64  # pixels across


class Gallery:
    def __init__(self, theme: Theme, panel: Panel, room: QRectF) -> None:
        self._theme, self._font = theme, theme.font(0.95)
        self._pictures = pictures = panel.pictures
        self._line = line = QFontMetricsF(self._font).height()
        above, below = line * any(p.label for p in pictures), line * any(p.caption for p in pictures)
        room = room.adjusted(0, 0, -4, 0)
        rows, columns, side = panel.slot_grid(room.width(), room.height(), above + below)
        side = max(side, 2.0)
        height = above + side * panel.slot_shape + below
        # Words need more room than a small picture does.
        self._pitch = pitch = min(room.width() / columns, max(side, 7 * above, 2.6 * below))
        corner = room.center() - QPointF(columns * pitch / 2, (rows * height - above + below) / 2)
        self.places: list[QRectF] = []
        for picture in pictures:
            (row, column), (tall, wide, _) = divmod(picture.slot, columns), picture.pixels.shape
            place = QRectF(0, 0, _FILL * side, _FILL * side * tall / wide)
            place.moveCenter(corner + QPointF((column + 0.5) * pitch, (row + 0.5) * height))
            self.places.append(QRectF(place.toRect()))

    def at(self, spot: QPointF) -> tuple[Picture, QRectF] | None:
        return next(
            (pair for pair in zip(self._pictures, self.places, strict=True) if pair[1].contains(spot)), None
        )

    def paint(self, painter: QPainter) -> None:
        theme, line = self._theme, self._line
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for picture, place in zip(self._pictures, self.places, strict=True):
            # Pixels are drawn as squares once they are large enough to come out evenly.
            wide = picture.pixels.shape[1]
            is_smooth = place.width() < wide * (2.5 if wide > _SMALL else 1)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, is_smooth)
            painter.drawImage(place, _image(picture))
            if picture.divider is not None:
                self._divide(painter, place, picture.divider)
            ink = theme.ink(picture.colour or "ink")
            if picture.colour:
                painter.setPen(QPen(ink, 1.4 * theme.line_width, j=Qt.PenJoinStyle.MiterJoin))
                painter.drawRect(place)
            painter.setPen(ink)
            self._write(
                painter, picture.label, QRectF(place.left(), place.top() - line - 1, place.width(), line)
            )
            painter.setPen(QColor(theme.colours.text))
            self._write(
                painter, picture.caption, QRectF(place.left(), place.bottom() + 1, place.width(), line)
            )

    def _divide(self, painter: QPainter, place: QRectF, share: float) -> None:
        """It is white with a dark edge, so that it shows on any picture."""
        x, width = place.left() + share * place.width(), self._theme.line_width
        for colour, thickness in (("black", 2 * width), ("white", width)):
            painter.setPen(QPen(QColor(colour), thickness, c=Qt.PenCapStyle.FlatCap))
            painter.drawLine(QPointF(x, place.top()), QPointF(x, place.bottom()))
            painter.setPen(QPen(QColor(colour), thickness + 0.8 * self._line, c=Qt.PenCapStyle.RoundCap))
            painter.drawPoint(QPointF(x, place.center().y()))

    def _write(self, painter: QPainter, text: str, place: QRectF) -> None:
        """Only words that would run into their neighbours get smaller."""
        if text:
            font, width = QFont(self._font), QFontMetricsF(self._font).horizontalAdvance(text)
            font.setPointSizeF(font.pointSizeF() * min(1.0, max(self._pitch, 4) / (width + 6)))
            painter.setFont(font)
            painter.drawText(place, _WORDS, text)


def _image(picture: Picture) -> QImage:
    rows, columns, _ = picture.pixels.shape
    rgba = np.empty((rows, columns, 4), np.uint8)
    rgba[..., :3] = 255 * np.nan_to_num(picture.pixels) + 0.5
    rgba[..., 3] = 255 * np.isfinite(picture.pixels[..., 0])
    return QImage(rgba.data, columns, rows, QImage.Format.Format_RGBA8888).copy()
