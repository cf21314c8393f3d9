"""A piece of a lesson's Markdown, as tall as its text."""

from collections.abc import Mapping
from concurrent.futures import Executor, Future
from functools import partial
from math import ceil

from PySide6.QtCore import QByteArray, QSizeF, Qt, QTimer, QUrl, Signal
from PySide6.QtGui import QFontInfo, QImage, QMouseEvent, QResizeEvent, QTextDocument, QWheelEvent
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QFrame, QSizePolicy, QTextBrowser

from engine.core.charts import PALETTE
from engine.core.data_file import DataFile
from engine.lessons.typeset import EQUATION_SIZE, Picture, Typeset, typeset
from gui.theme import Theme, svg_image

_TALLEST = 4  # times the room's width


def draw(picture: Picture, ink: str, dark: bool, text_size: float, room: float, ratio: float) -> QImage:
    """Equations take the size of the text and figures the width of the room, but neither overflows."""
    if picture.kind == "bitmap":
        image = QImage.fromData(picture.data)
        natural, wanted = QSizeF(image.size()), 1.0
    else:
        svg = picture.data.decode(errors="replace").replace("currentColor", ink)
        for name, shades in PALETTE.items():
            svg = svg.replace(f"var(--{name})", shades[dark])
        natural = QSizeF(QSvgRenderer(QByteArray(svg.encode())).defaultSize())
        wanted = {"equation": 1.25, "inline": 1.12, "drawing": EQUATION_SIZE / 9}[picture.kind]
        wanted *= text_size / EQUATION_SIZE
    if natural.isEmpty():
        return QImage()
    wanted = (picture.share * room or picture.pixels) / natural.width() or wanted
    scale = min(wanted, room / natural.width(), _TALLEST * room / natural.height())
    size = (natural * scale * ratio).expandedTo(QSizeF(1, 1)).toSize()
    smooth = Qt.TransformationMode.SmoothTransformation
    image = image.scaled(size, mode=smooth) if picture.kind == "bitmap" else svg_image(svg, size)
    image.setDevicePixelRatio(ratio)
    return image


class Prose(QTextBrowser):
    link_followed = Signal(str)  # what follows "try:"
    clicked = Signal()

    def __init__(self, theme: Theme, pool: Executor, files: Mapping[str, DataFile]) -> None:
        super().__init__(openLinks=False)
        self.setObjectName("prose")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().setDocumentMargin(1)
        self.setFixedHeight(0)
        self._theme, self._pool, self._files = theme, pool, files
        self._text, self._typeset = "", Future[Typeset]()
        self._soon = QTimer(self, singleShot=True, interval=30)
        self._soon.timeout.connect(self._lay_out)
        self.anchorClicked.connect(self._follow)
        theme.changed.connect(self._soon.start)

    @property
    def ready(self) -> bool:
        return not self._soon.isActive()

    def show_markdown(self, text: str) -> None:
        """Equations are typeset on another thread, since the first one takes half a second."""
        if text != self._text:
            self._text, self._typeset, work = text, Future(), partial(typeset, text, self._files)
            if any(sign in text for sign in ("$", "\\", "```math")):
                self._typeset = self._pool.submit(work)
            else:
                self._typeset.set_result(work())
            self.setFocusPolicy(Qt.FocusPolicy.TabFocus if "](try:" in text else Qt.FocusPolicy.NoFocus)
            self._lay_out()

    def _follow(self, url: QUrl) -> None:
        if url.scheme() == "try":
            self.link_followed.emit(url.toString().removeprefix("try:"))

    def _lay_out(self) -> None:
        if not self._text or self._typeset.cancelled():
            return
        if not self._typeset.done():
            self._soon.start()
            return
        text, theme, document = self._typeset.result(), self._theme, self.document()
        look = theme.colours.text, theme.dark, QFontInfo(theme.font()).pixelSize()
        for number, picture in enumerate(text.pictures):
            image = draw(picture, *look, max(self.width() - 6, 10), self.devicePixelRatioF())
            document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(f"picture:{number}"), image)
        rules = "p, li { margin: 6px 0; } td, th { padding: 2px 6px; } pre { white-space: pre-wrap; }"
        document.setDefaultStyleSheet(f"a {{ color: {theme.colours.accent}; }} {rules}")
        document.setDefaultFont(theme.font())
        self.setHtml(text.html)
        document.setTextWidth(self.width())
        self.setFixedHeight(ceil(document.size().height()))

    def loadResource(self, kind: int, name: QUrl | str) -> None:
        """A lesson loads nothing by itself."""

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._lay_out()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # the pane scrolls

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        self.clicked.emit()
