"""Lays out and paints a panel's pictures."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QImage, QPainter, QPen

from engine.core.charts import Panel, Picture
from gui.theme import Theme

_WORDS = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip
_FILL = 0.95  # of a slot


class Gallery:
    def __init__(self, theme: Theme, panel: Panel, room: QRectF) -> None:
        self._theme, self._font = theme, theme.font(0.95)
        self._pictures = pictures = [mark for mark in panel.marks if isinstance(mark, Picture)]
        self._line = line = QFontMetricsF(self._font).height()
        above, below = line * any(p.label for p in pictures), line * any(p.caption for p in pictures)
        room = room.adjusted(0, above, -4, 0)  # only the first row has labels
        rows, columns, side = panel.slot_grid(room.width(), room.height(), below)
        side = max(side, 2.0)
        # Words need more room than a small picture does.
        self._pitch = pitch = min(room.width() / columns, max(side, 7 * line * bool(above), 2.6 * below))
        corner = room.center() - QPointF(columns * pitch / 2, rows * (side + below) / 2)
        self.places: list[QRectF] = []
        for picture in pictures:
            (row, column), (tall, wide, _) = divmod(picture.slot, columns), picture.pixels.shape
            scale = _FILL * (
                min(room.width() / wide, side / tall) if panel.slots == 1 else side / max(tall, wide)
            )
            place = QRectF(0, 0, wide * scale, tall * scale)
            place.moveCenter(corner + QPointF((column + 0.5) * pitch, row * (side + below) + side / 2))
            self.places.append(QRectF(place.toRect()))

    def at(self, spot: QPointF) -> tuple[Picture, QRectF] | None:
        return next(
            (pair for pair in zip(self._pictures, self.places, strict=True) if pair[1].contains(spot)), None
        )

    def paint(self, painter: QPainter) -> None:
        theme, line = self._theme, self._line
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for picture, place in zip(self._pictures, self.places, strict=True):
            painter.setRenderHint(
                QPainter.RenderHint.SmoothPixmapTransform, picture.pixels.shape[1] > place.width()
            )
            painter.drawImage(place, _image(picture))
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
