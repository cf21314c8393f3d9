"""Sizes and draws the pictures of a typeset text: its equations, drawings and bitmaps."""

from collections.abc import Sequence
from functools import lru_cache
from math import inf

from PySide6.QtCore import QByteArray, QPointF, QRect, QRectF, QSizeF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetricsF,
    QImage,
    QPainter,
    QPyTextObject,
    QTextDocument,
    QTextFormat,
)
from PySide6.QtSvg import QSvgRenderer

from estlab.engine.core.charts import PALETTE
from estlab.engine.lessons.equations import EQUATION_SIZE, Letter
from estlab.engine.lessons.typeset import TypesetPicture
from estlab.gui.theme import shade_of, svg_image

_PAPER_OVERSAMPLING = 2  # A printer has finer dots than the page has pixels.
_TALLEST = 4  # No picture is higher than this many times the room's width.
# Each kind of SVG has its natural size beside text of this many pixels.
_NATURAL_TEXT_SIZE = {"equation": EQUATION_SIZE / 1.25, "inline": EQUATION_SIZE / 1.12, "drawing": 9}


def is_figure(picture: TypesetPicture) -> bool:
    """Tell a drawing or a bitmap from an equation."""
    return picture.kind in ("drawing", "bitmap")


def picture_size(
    picture: TypesetPicture, text_size: float, room: float, figure_height: float = inf
) -> QSizeF:
    """Give the size in pixels beside text of `text_size` pixels. It is never wider than the `room`.

    Equations follow the text. A figure has the width that its lesson gives it, or else grows to
    `figure_height` if that is given.
    """
    natural = _natural_size(picture)
    if natural.isEmpty():
        return QSizeF(0, 0)
    fills_height = is_figure(picture) and figure_height < inf
    given_width = picture.share * room or picture.pixels
    if given_width:
        scale = given_width / natural.width()
    elif fills_height:
        scale = inf
    elif picture.kind == "bitmap":
        scale = 1.0
    else:
        scale = text_size / _NATURAL_TEXT_SIZE[picture.kind]
    tallest = figure_height if fills_height else _TALLEST * room
    return natural * min(scale, room / natural.width(), tallest / natural.height())


def picture_image(picture: TypesetPicture, ink: str, dark: bool, size: QSizeF, ratio: float) -> QImage:
    """Draw the picture at a size, with `ratio` of the screen's pixels to each of Qt's."""
    if size.isNull():
        return QImage()
    pixels = (size * ratio).expandedTo(QSizeF(1, 1)).toSize()
    if picture.kind == "bitmap":
        image = QImage.fromData(picture.data).scaled(pixels, mode=Qt.TransformationMode.SmoothTransformation)
    else:
        image = svg_image(_coloured_svg(picture, ink, dark), pixels)
    image.setDevicePixelRatio(ratio)
    return image


def draw(
    picture: TypesetPicture, ink: str, dark: bool, text_size: float, room: float, ratio: float
) -> QImage:
    """Draw the picture at the size that it has beside text of `text_size` pixels."""
    return picture_image(picture, ink, dark, picture_size(picture, text_size, room), ratio)


class VectorPictures(QPyTextObject):
    """Draws a document's pictures in Qt's place, so that equations and drawings stay sharp in a PDF."""

    def __init__(self, document: QTextDocument, ink: str) -> None:
        super().__init__(document)
        self.pictures: Sequence[TypesetPicture] = ()  # Picture i is at the address picture:i.
        self._ink = ink
        document.documentLayout().registerHandler(QTextFormat.ObjectTypes.ImageObject, self)

    def intrinsicSize(self, document: QTextDocument, position: int, look: QTextFormat) -> QSizeF:
        image = look.toImageFormat()
        return QSizeF(image.width(), image.height())

    def drawObject(
        self,
        painter: QPainter,
        place: QRectF | QRect,
        document: QTextDocument,
        position: int,
        look: QTextFormat,
    ) -> None:
        picture = self.pictures[int(look.toImageFormat().name().removeprefix("picture:"))]
        painter.save()
        if picture.kind == "bitmap":
            painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
            painter.drawImage(place, _bitmap_for_paper(picture, place.width()))
        else:
            painter.setClipRect(place, Qt.ClipOperation.IntersectClip)
            svg = _coloured_svg(picture, self._ink, dark=False)
            renderer = QSvgRenderer(QByteArray(svg.encode()))
            renderer.render(painter, QRectF(place))
            if picture.letters:
                _write_unseen(painter, picture.letters, renderer.viewBoxF(), QRectF(place))
        painter.restore()


def _write_unseen(painter: QPainter, letters: Sequence[Letter], box: QRectF, place: QRectF) -> None:
    """Lay clear text over an equation's outlines, so that a PDF viewer can search and copy it.

    The letters have their places in the SVG's `box`, which was drawn at `place`.
    """
    font = QFont()
    font.setPixelSize(EQUATION_SIZE)
    metrics = QFontMetricsF(font)
    painter.setFont(font)
    painter.setPen(QColor(Qt.GlobalColor.transparent))
    painter.translate(place.topLeft())
    painter.scale(place.width() / box.width(), place.height() / box.height())
    painter.translate(-box.topLeft())
    for letter in letters:
        if width := metrics.horizontalAdvance(letter.text):
            painter.save()
            painter.translate(letter.left, letter.baseline)
            painter.scale(letter.width / width, letter.size / EQUATION_SIZE)
            painter.drawText(QPointF(), letter.text)
            painter.restore()


def _bitmap_for_paper(picture: TypesetPicture, width: float) -> QImage:
    """Give the bitmap with no more pixels than a printer can use at this width."""
    image = QImage.fromData(picture.data)
    most = round(_PAPER_OVERSAMPLING * width)
    if image.width() <= most:
        return image
    return image.scaledToWidth(most, Qt.TransformationMode.SmoothTransformation)


def _coloured_svg(picture: TypesetPicture, ink: str, dark: bool) -> str:
    """Give the SVG with `ink` for currentColor, and the palette's shades for names such as var(--blue)."""
    svg = picture.data.decode(errors="replace").replace("currentColor", ink)
    for colour in PALETTE:
        svg = svg.replace(f"var(--{colour})", shade_of(colour, dark))
    return svg


@lru_cache(maxsize=64)
def _natural_size(picture: TypesetPicture) -> QSizeF:
    if picture.kind == "bitmap":
        return QSizeF(QImage.fromData(picture.data).size())
    svg = _coloured_svg(picture, "black", dark=False)
    return QSizeF(QSvgRenderer(QByteArray(svg.encode())).defaultSize())
