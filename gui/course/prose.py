"""Markdown with equations and figures, in a widget that is as tall as its text or fits it to its room."""

import re
from bisect import bisect_left
from collections.abc import Mapping
from concurrent.futures import Executor, Future
from functools import lru_cache, partial
from math import ceil, inf

from PySide6.QtCore import QByteArray, QSizeF, Qt, QTimer, QUrl, Signal
from PySide6.QtGui import QFontInfo, QImage, QMouseEvent, QResizeEvent, QTextDocument, QWheelEvent
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QFrame, QSizePolicy, QTextBrowser

from estlab.engine.core.charts import PALETTE
from estlab.engine.core.data_file import DataFile
from estlab.engine.lessons.typeset import EQUATION_SIZE, Picture, Typeset, typeset
from estlab.gui.theme import Theme, svg_image

_TALLEST = 4  # times the room's width
_SMALLEST_TYPE = 16  # The back row can still read this many pixels.
_FIGURES = ("drawing", "bitmap")


def _svg(picture: Picture, ink: str, dark: bool) -> str:
    svg = picture.data.decode(errors="replace").replace("currentColor", ink)
    for name, shades in PALETTE.items():
        svg = svg.replace(f"var(--{name})", shades[dark])
    return svg


@lru_cache(maxsize=64)
def _natural_size(picture: Picture) -> QSizeF:
    if picture.kind == "bitmap":
        return QSizeF(QImage.fromData(picture.data).size())
    return QSizeF(QSvgRenderer(QByteArray(_svg(picture, "black", False).encode())).defaultSize())


def _size(picture: Picture, text_size: float, room: float, figure_height: float = inf) -> QSizeF:
    """Equations take the size of the text, and figures grow to a height if one is given. None overflows."""
    if (natural := _natural_size(picture)).isEmpty():
        return QSizeF(0, 0)
    by_kind = {"equation": 1.25, "inline": 1.12, "drawing": EQUATION_SIZE / 9}
    wanted = by_kind[picture.kind] * text_size / EQUATION_SIZE if picture.kind in by_kind else 1.0
    tallest = _TALLEST * room
    if picture.kind in _FIGURES and figure_height < inf:
        wanted, tallest = inf, figure_height
    wanted = (picture.share * room or picture.pixels) / natural.width() or wanted
    return natural * min(wanted, room / natural.width(), tallest / natural.height())


def _image(picture: Picture, ink: str, dark: bool, size: QSizeF, ratio: float) -> QImage:
    if size.isNull():
        return QImage()
    pixels = (size * ratio).expandedTo(QSizeF(1, 1)).toSize()
    if picture.kind == "bitmap":
        image = QImage.fromData(picture.data).scaled(pixels, mode=Qt.TransformationMode.SmoothTransformation)
    else:
        image = svg_image(_svg(picture, ink, dark), pixels)
    image.setDevicePixelRatio(ratio)
    return image


def draw(picture: Picture, ink: str, dark: bool, text_size: float, room: float, ratio: float) -> QImage:
    return _image(picture, ink, dark, _size(picture, text_size, room), ratio)


class MarkdownView(QTextBrowser):
    """It shows Markdown in the theme's type, and scrolls."""

    link_followed = Signal(str)  # It carries what follows "try:".

    def __init__(self, theme: Theme, pool: Executor, files: Mapping[str, DataFile]) -> None:
        super().__init__(openLinks=False)
        self.files = files
        self._theme, self._pool = theme, pool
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
            self._text, self._typeset, work = text, Future(), partial(typeset, text, self.files)
            if any(sign in text for sign in ("$", "\\", "```math")):
                self.clear()
                self._typeset = self._pool.submit(work)
            else:
                self._typeset.set_result(work())
            self._lay_out()

    def _follow(self, url: QUrl) -> None:
        if url.scheme() == "try":
            self.link_followed.emit(url.toString().removeprefix("try:"))

    def _lay_out(self) -> None:
        if self._typeset.done() and not self._typeset.cancelled():
            self._soon.stop()  # Laying it out again would lose what a search has selected.
            self._fit(self._typeset.result())
        elif self._text and not self._typeset.cancelled():
            self._soon.start()

    def _fit(self, text: Typeset) -> None:
        self._set(text, QFontInfo(self._theme.font()).pixelSize())

    def _rules(self, size: int) -> str:
        return "p, li { margin: 6px 0; } td, th { padding: 2px 6px; }"

    def _html(self, html: str) -> str:
        return html

    def _set(self, text: Typeset, size: int, figure_height: float = inf, drawn: bool = True) -> float:
        """Set the text in type of this many pixels, and give its height. A trial draws no pictures."""
        theme, document, width = self._theme, self.document(), self._width()
        room = max(width - 2 * document.documentMargin() - 4, 10)
        sizes = [_size(picture, size, room, figure_height) for picture in text.pictures]
        for number, picture in enumerate(text.pictures if drawn else ()):
            image = _image(picture, theme.colours.text, theme.dark, sizes[number], self.devicePixelRatioF())
            document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(f"picture:{number}"), image)

        def sized(found: re.Match[str]) -> str:
            pixels = sizes[int(found[1])].toSize()
            return f'{found[0]} width="{pixels.width()}" height="{pixels.height()}"'

        font = theme.font()
        font.setPixelSize(size)
        rules = f"a {{ color: {theme.colours.accent}; }} pre {{ white-space: pre-wrap; }} {self._rules(size)}"
        document.setDefaultStyleSheet(rules)
        document.setDefaultFont(font)
        self.setHtml(self._html(re.sub(r'<img src="picture:(\d+)"', sized, text.html)))
        document.setTextWidth(width)
        return document.size().height()

    def _width(self) -> int:
        return self.width()

    def loadResource(self, kind: int, name: QUrl | str) -> None:
        """A text loads nothing by itself."""

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._lay_out()


class _Frameless(MarkdownView):
    def __init__(self, theme: Theme, pool: Executor, files: Mapping[str, DataFile]) -> None:
        super().__init__(theme, pool, files)
        self.setObjectName("prose")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().setDocumentMargin(1)


class Prose(_Frameless):
    """It is as tall as its text."""

    clicked = Signal()

    def __init__(self, theme: Theme, pool: Executor, files: Mapping[str, DataFile]) -> None:
        super().__init__(theme, pool, files)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(0)

    def _fit(self, text: Typeset) -> None:
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus if 'href="try:' in text.html else Qt.FocusPolicy.NoFocus)
        self.setFixedHeight(ceil(self._set(text, QFontInfo(self._theme.font()).pixelSize())))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # The pane scrolls.

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        self.clicked.emit()


class FittedText(_Frameless):
    """Its type is the largest that fits. A text that is too long for the smallest type scrolls."""

    def __init__(self, theme: Theme, pool: Executor) -> None:
        super().__init__(theme, pool, {})
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.largest = 22  # in pixels
        self.centred = False  # Each line is in the middle of the width.
        self.above = 0.0  # This share of the spare height goes above the text.
        self.type_size = 0

    def refit(self) -> None:
        self._soon.stop()
        self._lay_out()

    def _fit(self, text: Typeset) -> None:
        """The type is chosen with the figures at half of the height. They then take what is left."""
        if not self.isVisible():
            return
        height, figures = self.height(), sum(picture.kind in _FIGURES for picture in text.pictures)
        sizes = range(max(self.largest, _SMALLEST_TYPE), _SMALLEST_TYPE, -1)
        heights = range(height, least := height // (2 * max(figures, 1)), -8)

        def fits(size: int, figure_height: int) -> bool:
            tall = self._set(text, size, figure_height, drawn=False)
            return tall <= height and self.document().size().width() <= self.width() + 1

        size = self.type_size = sizes.start - bisect_left(sizes, True, key=lambda each: fits(each, least))
        if figures:
            least = max(height - 8 * bisect_left(heights, True, key=partial(fits, size)), least)
        spare = height - self._set(text, size, least)
        policy = Qt.ScrollBarPolicy
        self.setVerticalScrollBarPolicy(policy.ScrollBarAlwaysOn if spare < 0 else policy.ScrollBarAlwaysOff)
        frame = self.document().rootFrame()
        margins = frame.frameFormat()
        margins.setTopMargin(1 + max(spare * self.above - 1, 0))
        frame.setFrameFormat(margins)

    def _rules(self, size: int) -> str:
        colours, gap = self._theme.colours, round(0.6 * size)
        self.document().setIndentWidth(1.5 * size)
        return (
            f"p, li, table {{ margin: {gap}px 0; }} td, th {{ padding: {gap // 3}px {gap}px; }}"
            f"th {{ text-align: left; color: {colours.muted}; border-bottom: 1px solid {colours.border}; }}"
            f"table {{ border-collapse: collapse; }} td.card {{ background-color: {colours.tint}; }}"
            f"td p {{ margin: 0; }} td.card {{ padding: {2 * gap // 3}px {size}px; }}"
            f"table.card {{ margin: {gap}px 0 0 0; }}"
        )

    def _html(self, html: str) -> str:
        """A quotation becomes a card, and a figure on a line of its own is centred."""
        html = html.replace("<table>", '<table align="center">')
        html = html.replace("<blockquote>", '<table class="card" width="100%"><tr><td class="card">')
        html = html.replace("</blockquote>", "</td></tr></table>")
        html = re.sub(r"<p>(?=(\s*<img [^>]*>)+\s*</p>)", '<p align="center">', html)
        return html.replace("<p>", '<p align="center">') if self.centred else html

    def resizeEvent(self, event: QResizeEvent) -> None:
        QTextBrowser.resizeEvent(self, event)
        self._soon.start()
