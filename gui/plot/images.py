"""Draws an image in a plot, smoothed or with square pixels."""

from math import ceil

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainter

from estlab.gui.theme import Theme

_LONGEST_SIDE_PX = 2000  # A zoom can make an image far larger than the page.


def draw_image(painter: QPainter, theme: Theme, place: QRectF, image: QImage, smooth: bool) -> None:
    """Each PDF viewer enlarges an image in its own way, so for paper it is enlarged here."""
    if theme.on_paper:
        image = _enlarged(image, place, smooth)
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
    painter.drawImage(place, image)


def _enlarged(image: QImage, place: QRectF, smooth: bool) -> QImage:
    """Enlarge it by a whole factor, until none of its pixels is larger than one of the page's."""
    across = ceil(min(abs(place.width()), _LONGEST_SIDE_PX) / image.width())
    down = ceil(min(abs(place.height()), _LONGEST_SIDE_PX) / image.height())
    mode = Qt.TransformationMode.SmoothTransformation if smooth else Qt.TransformationMode.FastTransformation
    width = max(across, 1) * image.width()
    height = max(down, 1) * image.height()
    return image.scaled(width, height, Qt.AspectRatioMode.IgnoreAspectRatio, mode)
