"""The lesson pane."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from PySide6.QtCore import QByteArray, QSizeF, Qt, QTimer, QUrl, Signal
from PySide6.QtGui import QFontInfo, QResizeEvent, QShowEvent, QTextDocument
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QTextBrowser

from engine.charts import PALETTE
from gui.theme import Theme, svg_image
from gui.typeset import EQUATION_SIZE, Picture, Typeset, typeset_lesson

_MARGIN = 12


class LessonPane(QTextBrowser):
    link_followed = Signal(str)  # what follows "try:"

    def __init__(self, theme: Theme) -> None:
        super().__init__(openLinks=False)
        self.setObjectName("large")
        self.setMinimumWidth(280)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)  # or the width would flicker
        self.document().setDocumentMargin(_MARGIN)
        self._theme, self._lab = theme, ""
        self._lessons: dict[str, Future[Typeset]] = {}
        self._pool = ThreadPoolExecutor(1, "estlab-typeset")
        self._soon = QTimer(self, singleShot=True, interval=60)
        self._soon.timeout.connect(self._lay_out)
        self.anchorClicked.connect(self._follow)
        theme.changed.connect(self._soon.start)

    def show_lab(self, name: str) -> None:
        self._lab = name
        self._soon.start()

    def close_pool(self) -> None:
        self._soon.stop()
        self._pool.shutdown(cancel_futures=True)

    def _follow(self, url: QUrl) -> None:
        if url.scheme() == "try":
            self.link_followed.emit(url.toString().removeprefix("try:"))

    def _lay_out(self) -> None:
        if not self.isVisible():
            return
        if self._lab not in self._lessons:
            self._lessons[self._lab] = self._pool.submit(typeset_lesson, self._lab)
        if not self._lessons[self._lab].done():
            self._soon.start()
            return
        lesson, bar = self._lessons[self._lab].result(), self.verticalScrollBar()
        share = bar.value() / max(bar.maximum(), 1)
        for number, picture in enumerate(lesson.pictures):
            address = QUrl(f"picture:{number}")
            self.document().addResource(
                QTextDocument.ResourceType.ImageResource, address, self._draw(picture)
            )
        accent = self._theme.colours.accent
        self.document().setDefaultStyleSheet(f"a {{ color: {accent}; }} p, li {{ margin: 6px 0; }}")
        self.setHtml(lesson.html)
        bar.setValue(round(share * bar.maximum()))

    def _draw(self, picture: Picture) -> Any:
        """Equations take the size of the text and diagrams the width of the pane, but neither overflows."""
        svg = picture.svg.replace("currentColor", self._theme.colours.text)
        for name, shades in PALETTE.items():
            svg = svg.replace(f"var(--{name})", shades[self._theme.dark])
        natural = QSizeF(QSvgRenderer(QByteArray(svg.encode())).defaultSize())
        text_size = QFontInfo(self._theme.font()).pixelSize()
        wanted = 1.25 * text_size / EQUATION_SIZE if picture.is_equation else text_size / 9
        scale = min(wanted, (self.viewport().width() - 2 * _MARGIN - 2) / natural.width())
        image = svg_image(svg, (natural * scale * self.devicePixelRatioF()).toSize())
        image.setDevicePixelRatio(self.devicePixelRatioF())
        return image

    def loadResource(self, kind: int, name: QUrl | str) -> None:
        """A lesson loads nothing by itself."""

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._soon.start()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._soon.start()
