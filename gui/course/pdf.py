"""Lays out the parts of a report or of feedback as a PDF."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from html import escape
from typing import Any

from PySide6.QtCore import QBuffer, QMarginsF, QRectF, QSizeF, Qt, QThread, QUrl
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

_DPI = 96  # Lengths below are in pixels of this size.
_MARGIN_MM = 15
_FOOTER_HEIGHT = 20
_INSET = 18  # Without it, the first line of a page also shows at the foot of the one before.
_FONT_POINTS = 10
_FONT_PIXELS = 13  # the same size, which equations take too
_OVERSAMPLING = 3  # Equations are pictures, with so many dots to a pixel.
_FIGURE_SHARE = 0.9  # of the text's width

_STYLE_SHEET = "blockquote { color: #0060a8; } p { margin: 6px 0; } td, th { padding: 2px 6px; }"
_HTML_OF_KIND = {
    "title": "<h1>{}</h1>",
    "heading": "<h3 style='margin-top: 18px'>{}</h3>",
    "fact": "<p><b>{}</b></p>",
    "answer": "<blockquote style='white-space: pre-wrap'>{}</blockquote>",
    "comment": "<p style='white-space: pre-wrap; color: #b3261e'><b>Comment:</b> {}</p>",
    "missing": "<p style='color: #b3261e'>{}</p>",
    "code": "<pre style='white-space: pre-wrap; font-size: 8.5pt'>{}</pre>",
    "small": "<p style='color: #555e6b; font-size: 8pt'>{}</p>",
}


def pdf_bytes(parts: Sequence[Part], files: Mapping[str, DataFile]) -> bytes:
    """Give an A4 PDF whose title is the first part. `files` holds the lesson's figures."""
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setResolution(_DPI)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF() + _MARGIN_MM, QPageLayout.Unit.Millimeter)
    writer.setTitle(parts[0].text)
    writer.setCreator(f"Estimation Lab {VERSION}")

    document = _Document(writer)
    document.fill(parts, files)
    document.setPageSize(QSizeF(writer.width(), writer.height() - _FOOTER_HEIGHT))
    # The pages are painted here, since Qt's own printing stores plots as large, blurred JPEGs.
    with QPainter(writer) as painter:
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
        for number in range(document.pageCount()):
            if number:
                writer.newPage()
            document.paint_page(painter, number)
    return bytes(buffer.data().data())


def pdf_bytes_in_background(parts: Sequence[Part], files: Mapping[str, DataFile]) -> bytes:
    """Do the same from a Python thread. Qt's layout starts timers, which only a QThread may do."""
    result: Future[bytes] = Future()

    class Layout(QThread):
        def run(self) -> None:
            try:
                result.set_result(pdf_bytes(parts, files))
            except Exception as error:
                result.set_exception(error)

    thread = Layout()
    thread.start()
    thread.wait()
    return result.result()


class _Document(QTextDocument):
    def __init__(self, writer: QPdfWriter) -> None:
        super().__init__()
        self.documentLayout().setPaintDevice(writer)
        self.setDefaultFont(QFont(QGuiApplication.font().family(), _FONT_POINTS))
        self.setDefaultStyleSheet(_STYLE_SHEET)
        self.setDocumentMargin(_INSET)
        self._text_width = writer.width() - 2 * _INSET
        self._image_count = 0

    def fill(self, parts: Iterable[Part], files: Mapping[str, DataFile]) -> None:
        self.setHtml("".join(self._html(part, files) for part in parts))

    def paint_page(self, painter: QPainter, number: int) -> None:
        """Paint one page, counted from 0, with its number at the foot."""
        page = self.pageSize()
        footer = QRectF(0, page.height(), page.width(), _FOOTER_HEIGHT)
        painter.setFont(self.defaultFont())
        painter.drawText(footer, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom, str(number + 1))

        # The document is one tall strip, of which the page shows a piece.
        piece = QRectF(0, number * page.height(), page.width(), page.height())
        context: Any = self.documentLayout().PaintContext()
        context.palette = QPalette(Qt.GlobalColor.white)  # The text is black, also if the window is dark.
        context.clip = piece
        painter.save()
        painter.translate(0, -piece.top())
        painter.setClipRect(piece)
        self.documentLayout().draw(painter, context)
        painter.restore()

    def _html(self, part: Part, files: Mapping[str, DataFile]) -> str:
        if part.kind == "figure":
            return self._figure_html(part.png)
        if part.kind == "markdown":
            return self._markdown_html(part.text, files)
        return _HTML_OF_KIND[part.kind].format(escape(part.text))

    def _figure_html(self, png: bytes) -> str:
        """Centre a figure. A tall one shrinks until it is no higher than the text is wide."""
        image = QImage.fromData(png).convertToFormat(QImage.Format.Format_RGB32)
        width = self._text_width * min(_FIGURE_SHARE, image.width() / image.height())
        return f"<p align=center><img {self._added(image, width)}></p>"

    def _markdown_html(self, markdown: str, files: Mapping[str, DataFile]) -> str:
        text = typeset(markdown, files)
        html = text.html
        for number, picture in enumerate(text.pictures):
            image = draw(picture, "#000000", False, _FONT_PIXELS, self._text_width, _OVERSAMPLING)
            image.setDevicePixelRatio(1)
            html = html.replace(f'src="picture:{number}"', self._added(image, image.width() / _OVERSAMPLING))
        return html

    def _added(self, image: QImage, width: float) -> str:
        """Add an image to the document, and give the attributes of a tag that shows it at this width."""
        self._image_count += 1
        address = f"image:{self._image_count}"
        self.addResource(QTextDocument.ResourceType.ImageResource, QUrl(address), image)
        return f'src="{address}" width="{width:.0f}"'
