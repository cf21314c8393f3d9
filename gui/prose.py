"""Widgets that show Markdown with equations and figures.

`MarkdownView` scrolls, `Prose` is as tall as its text, and `FittedText` fits its type to its room.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, Future
from math import ceil, inf

from PySide6.QtCore import QSize, QSizeF, Qt, QTimer, QUrl, Signal
from PySide6.QtGui import QFontInfo, QMouseEvent, QResizeEvent, QShowEvent, QTextDocument, QWheelEvent
from PySide6.QtWidgets import QFrame, QSizePolicy, QTextBrowser

from estlab.engine.core.data_file import DataFile
from estlab.engine.lessons.typeset import Typeset, typeset
from estlab.gui.theme import SMALLEST_PRESENTED_TYPE, Theme
from estlab.gui.typeset_pictures import VectorPictures, is_figure, picture_image, picture_size

_SIGNS_OF_MATHS = ("$", "\\", "```math")
_RETRY_MS = 30  # A view looks this often whether its text has been typeset.
_FIGURE_HEIGHT_STEP = 8  # pixels between the heights that are tried for a figure


class MarkdownView(QTextBrowser):
    """It shows Markdown in the theme's type, and scrolls.

    A subclass can change `_fit`, `_text_width`, `_style_rules` and `_restyled`.
    """

    link_followed = Signal(str)  # It carries what follows "try:".

    def __init__(self, theme: Theme, pool: Executor, files: Mapping[str, DataFile]) -> None:
        """Equations are typeset in the `pool`. `files` holds the figures that the text may name."""
        super().__init__(openLinks=False)
        self.files = files
        self._theme = theme
        self._pool = pool
        self._markdown = ""
        self._typeset: Future[Typeset] = Future()
        self._lay_out_soon = QTimer(self, singleShot=True, interval=_RETRY_MS)
        self._lay_out_soon.timeout.connect(self._lay_out)
        self.anchorClicked.connect(self._follow)
        theme.changed.connect(self._lay_out_soon.start)
        self._vectors = VectorPictures(self.document(), theme.colours.text) if theme.on_paper else None

    @property
    def ready(self) -> bool:
        """Whether the newest text is on screen."""
        return not self._lay_out_soon.isActive()

    def show_markdown(self, text: str) -> None:
        """Equations are typeset on another thread, since the first one takes half a second."""
        if text == self._markdown:
            return
        self._markdown = text
        if any(sign in text for sign in _SIGNS_OF_MATHS):
            self.clear()
            self._typeset = self._pool.submit(typeset, text, self.files)
        else:
            self._typeset = Future()
            self._typeset.set_result(typeset(text, self.files))
        self._lay_out()

    def loadResource(self, kind: int, name: QUrl | str) -> None:
        """Load nothing, so that a text cannot reach a file by naming it."""

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._lay_out()

    def _fit(self, text: Typeset) -> None:
        """Choose a size of type, and set the text in it."""
        self._set_text(text, self._usual_type_size())

    def _text_width(self) -> int:
        return self.width()

    def _style_rules(self, type_size: int) -> str:
        """Give the CSS for text in type of this many pixels."""
        return "p, li { margin: 6px 0; } td, th { padding: 2px 6px; }"

    def _restyled(self, html: str) -> str:
        """Give the HTML as it is to be shown."""
        return html

    def _usual_type_size(self) -> int:
        return QFontInfo(self._theme.font()).pixelSize()

    def _follow(self, url: QUrl) -> None:
        if url.scheme() == "try":
            self.link_followed.emit(url.toString().removeprefix("try:"))

    def _lay_out(self) -> None:
        """Fit the text if it has been typeset, and otherwise try again soon."""
        if self._typeset.cancelled():
            return
        if self._typeset.done():
            self._lay_out_soon.stop()  # Laying it out again would lose what a search has selected.
            self._fit(self._typeset.result())
        elif self._markdown:
            self._lay_out_soon.start()

    def _set_text(
        self, text: Typeset, type_size: int, figure_height: float = inf, trial: bool = False
    ) -> float:
        """Set the text in type of this many pixels, and give its height. A `trial` draws no pictures."""
        document = self.document()
        width = self._text_width()
        room = max(width - 2 * document.documentMargin() - 4, 10)
        sizes = [picture_size(picture, type_size, room, figure_height) for picture in text.pictures]
        html = _with_sizes(text.html, sizes)
        if self._vectors:
            self._vectors.pictures = text.pictures
            html = re.sub(r'<a href="try:[^"]*"', "<a", html)  # Such a link works only in the app.
        elif not trial:
            self._add_pictures(text, sizes)

        font = self._theme.font()
        font.setPixelSize(type_size)
        document.setDefaultFont(font)
        common_rules = f"a {{ color: {self._theme.colours.accent}; }} pre {{ white-space: pre-wrap; }}"
        document.setDefaultStyleSheet(f"{common_rules} {self._style_rules(type_size)}")
        self.setHtml(self._restyled(html))
        document.setTextWidth(width)
        return document.size().height()

    def _add_pictures(self, text: Typeset, sizes: list[QSizeF]) -> None:
        theme = self._theme
        for number, (picture, size) in enumerate(zip(text.pictures, sizes, strict=True)):
            image = picture_image(picture, theme.colours.text, theme.dark, size, self.devicePixelRatioF())
            address = QUrl(f"picture:{number}")
            self.document().addResource(QTextDocument.ResourceType.ImageResource, address, image)


class _Frameless(MarkdownView):
    def __init__(self, theme: Theme, pool: Executor, files: Mapping[str, DataFile]) -> None:
        super().__init__(theme, pool, files)
        self.setObjectName("prose")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().setDocumentMargin(1)


class Prose(_Frameless):
    """It is as tall as its text.

    It only asks for that height, which its layout grants in a later turn of the event loop. Setting the
    height while it is being resized would start the layout again from inside itself.
    """

    clicked = Signal()

    def __init__(self, theme: Theme, pool: Executor, files: Mapping[str, DataFile]) -> None:
        self._text_height = 0
        super().__init__(theme, pool, files)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(0, self._text_height)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # The pane around it scrolls.

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        self.clicked.emit()

    def _fit(self, text: Typeset) -> None:
        has_links = 'href="try:' in text.html
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus if has_links else Qt.FocusPolicy.NoFocus)
        height = ceil(self._set_text(text, self._usual_type_size()))
        if height != self._text_height:
            self._text_height = height
            self.updateGeometry()


class FittedText(_Frameless):
    """Its type is the largest that fits. A text that is too long for the smallest type scrolls."""

    # The sizes of type that are tried, in pixels.
    largest = 22
    smallest = SMALLEST_PRESENTED_TYPE

    def __init__(self, theme: Theme, pool: Executor) -> None:
        super().__init__(theme, pool, {})
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.centred = False  # Each line is in the middle of the width.
        self.above = 0.0  # This share of the spare height goes above the text.
        self.type_size = 0  # It is the size that was chosen.
        self.overflows = False  # The text is too long for the smallest type.

    def refit(self) -> None:
        """Fit the text now, after a change to one of the attributes above."""
        self._lay_out_soon.stop()
        self._lay_out()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Fitting takes several trials, so it waits until the size has settled."""
        QTextBrowser.resizeEvent(self, event)
        self._lay_out_soon.start()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._lay_out_soon.start()

    def _fit(self, text: Typeset) -> None:
        """Choose the type with the figures at half of the height, and then let them take what is left."""
        if not self.isVisible():
            return
        figures = sum(is_figure(picture) for picture in text.pictures)
        least_height = self.height() // (2 * max(figures, 1))
        type_sizes = range(self.largest, self.smallest, -1)
        self.type_size = _first_that(lambda size: self._fits(text, size, least_height), type_sizes)

        figure_height = least_height
        if figures:
            heights = range(self.height(), least_height, -_FIGURE_HEIGHT_STEP)
            figure_height = _first_that(lambda height: self._fits(text, self.type_size, height), heights)
        self._share_out(self.height() - self._set_text(text, self.type_size, figure_height))

    def _fits(self, text: Typeset, type_size: int, figure_height: int) -> bool:
        height = self._set_text(text, type_size, figure_height, trial=True)
        return height <= self.height() and self.document().size().width() <= self.width() + 1

    def _share_out(self, spare_height: float) -> None:
        """Put a share of the spare height above the text. If height is lacking, offer a scroll bar."""
        policy = Qt.ScrollBarPolicy
        self.overflows = spare_height < 0
        self.setVerticalScrollBarPolicy(
            policy.ScrollBarAlwaysOn if self.overflows else policy.ScrollBarAlwaysOff
        )
        frame = self.document().rootFrame()
        margins = frame.frameFormat()
        margins.setTopMargin(max(spare_height * self.above, 1))
        frame.setFrameFormat(margins)

    def _style_rules(self, type_size: int) -> str:
        colours = self._theme.colours
        gap = round(0.6 * type_size)
        self.document().setIndentWidth(1.5 * type_size)  # Qt's CSS has no rule for the indent of a list.
        return (
            f"p, li, table {{ margin: {gap}px 0; }} td, th {{ padding: {gap // 3}px {gap}px; }}"
            f"th {{ text-align: left; color: {colours.muted}; border-bottom: 1px solid {colours.border}; }}"
            f"table {{ border-collapse: collapse; }} td.card {{ background-color: {colours.tint}; }}"
            f"td p {{ margin: 0; }} td.card {{ padding: {2 * gap // 3}px {type_size}px; }}"
            f"table.card {{ margin: {gap}px 0 0 0; }} p.equation {{ margin: {4 * gap // 3}px 0; }}"
        )

    def _restyled(self, html: str) -> str:
        """Turn each quotation into a card, and centre tables and the figures on a line of their own."""
        html = html.replace("<table>", '<table align="center">')
        html = html.replace("<blockquote>", '<table class="card" width="100%"><tr><td class="card">')
        html = html.replace("</blockquote>", "</td></tr></table>")
        html = re.sub(r"<p>(?=(\s*<img [^>]*>)+\s*</p>)", '<p align="center">', html)
        return html.replace("<p>", '<p align="center">') if self.centred else html


def _with_sizes(html: str, sizes: list[QSizeF]) -> str:
    """Give each picture in the HTML its width and height."""

    def sized(tag: re.Match[str]) -> str:
        size = sizes[int(tag["number"])].toSize()
        return f'{tag.group()} width="{size.width()}" height="{size.height()}"'

    return re.sub(r'<img src="picture:(?P<number>\d+)"', sized, html)


def _first_that(fits: Callable[[int], bool], sizes: range) -> int:
    """Find the first of the falling sizes that fits, by bisection. If none does, give the range's stop."""
    number = bisect_left(sizes, True, key=fits)
    return sizes[number] if number < len(sizes) else sizes.stop
