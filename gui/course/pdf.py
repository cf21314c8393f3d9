"""Lays out the parts of a report or of feedback as a PDF."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

from PySide6.QtCore import QBuffer, QMarginsF, QRectF, QSizeF, Qt, QUrl
from PySide6.QtGui import (
    QFont,
    QGuiApplication,
    QImage,
    QPageLayout,
    QPageSize,
    QPainter,
    QPalette,
    QPdfWriter,
    QTextDocument,
)

from estlab.engine import VERSION
from estlab.engine.core.data_file import DataFile
from estlab.engine.course.report import Part
from estlab.engine.lessons.typeset import typeset
from estlab.gui.typeset_pictures import draw

_DPI, _MARGIN_MM, _FOOTER = 96, 15, 20
_INSET = 18  # Without it, the first line of a page also shows at the foot of the one before.
_SHARPER = 3
_TALLEST = 1.0  # A figure is at most so high, as a share of the page's width.
_LOOKS = {
    "title": "<h1>{}</h1>",
    "heading": "<h3 style='margin-top: 18px'>{}</h3>",
    "fact": "<p><b>{}</b></p>",
    "answer": "<blockquote style='white-space: pre-wrap'>{}</blockquote>",
    "comment": "<p style='white-space: pre-wrap; color: #b3261e'><b>Comment:</b> {}</p>",
    "missing": "<p style='color: #b3261e'>{}</p>",
    "code": "<pre style='white-space: pre-wrap; font-size: 8.5pt'>{}</pre>",
    "small": "<p style='color: #555e6b; font-size: 8pt'>{}</p>",
}


class _Document(QTextDocument):
    def __init__(self, writer: QPdfWriter) -> None:
        super().__init__()
        self.documentLayout().setPaintDevice(writer)
        self.setDefaultFont(QFont(QGuiApplication.font().family(), 10))
        self.setDefaultStyleSheet(
            "blockquote { color: #0060a8; } p { margin: 6px 0; } td, th { padding: 2px 6px; }"
        )
        self.setDocumentMargin(_INSET)
        self._width, self._images = writer.width() - 2 * _INSET, 0

    def fill(self, parts: Iterable[Part], files: Mapping[str, DataFile]) -> None:
        self.setHtml("".join(self._html(part, files) for part in parts))

    def _html(self, part: Part, files: Mapping[str, DataFile]) -> str:
        if part.kind == "figure":
            image = QImage.fromData(part.png).convertToFormat(QImage.Format.Format_RGB32)
            width = self._width * min(0.9, _TALLEST * image.width() / image.height())
            return f"<p align=center><img {self._source(image, width)}></p>"
        if part.kind != "markdown":
            return _LOOKS[part.kind].format(escape(part.text))
        text = typeset(part.text, files)
        html = text.html
        for number, picture in enumerate(text.pictures):
            image = draw(picture, "#000000", False, 13, self._width, _SHARPER)
            image.setDevicePixelRatio(1)
            html = html.replace(f'src="picture:{number}"', self._source(image, image.width() / _SHARPER))
        return html

    def _source(self, image: QImage, width: float) -> str:
        self._images += 1
        self.addResource(QTextDocument.ResourceType.ImageResource, QUrl(f"image:{self._images}"), image)
        return f'src="image:{self._images}" width="{width:.0f}"'


def pdf_bytes(parts: Sequence[Part], files: Mapping[str, DataFile]) -> bytes:
    """The pages are painted here, since Qt's own printing stores plots as large, blurred JPEGs."""
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setResolution(_DPI)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF(*[_MARGIN_MM] * 4), QPageLayout.Unit.Millimeter)
    writer.setTitle(parts[0].text)
    writer.setCreator(f"Estimation Lab {VERSION}")
    document, page = _Document(writer), QSizeF(writer.width(), writer.height() - _FOOTER)
    document.fill(parts, files)
    document.setPageSize(page)
    context: Any = document.documentLayout().PaintContext()
    context.palette = QPalette(Qt.GlobalColor.white)  # The text is black, also if the window is dark.
    with QPainter(writer) as painter:
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
        for number in range(document.pageCount()):
            if number:
                writer.newPage()
            footer = QRectF(0, page.height(), page.width(), _FOOTER)
            painter.setFont(document.defaultFont())
            painter.drawText(
                footer, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom, str(number + 1)
            )
            painter.save()
            painter.translate(0, -number * page.height())
            context.clip = area = QRectF(0, number * page.height(), page.width(), page.height())
            painter.setClipRect(area)
            document.documentLayout().draw(painter, context)
            painter.restore()
    return bytes(buffer.data().data())
