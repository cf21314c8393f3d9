"""The manual in a window of its own, with its list of pages and a search."""

import re
from concurrent.futures import Executor
from html import unescape
from pathlib import PurePosixPath

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import QFontInfo, QKeySequence, QShortcut, QTextCursor
from PySide6.QtWidgets import QGridLayout, QLineEdit, QListWidget, QWidget

from estlab.engine.files.manual import anchor, manual_pages
from estlab.engine.files.resources import presets
from estlab.engine.labs import LABS
from estlab.engine.lessons.lesson import file_key
from estlab.engine.lessons.library import figure_file
from estlab.engine.lessons.typeset import Typeset
from estlab.gui.controls import named
from estlab.gui.course.prose import MarkdownView
from estlab.gui.theme import Theme

_FIRST = ("window", *LABS, "geometry", "glossary", "own-estimators", "tables", "course", "lessons")


class PageView(MarkdownView):
    def __init__(self, theme: Theme, pool: Executor) -> None:
        super().__init__(theme, pool, {})
        self.document().setDocumentMargin(18)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self._target: tuple[str, str] | None = None

    def go_to(self, section: str, words: str) -> None:
        """Scroll to a heading or to some words, as soon as the page is laid out."""
        self._target = section, words
        self._lay_out()

    def find_next(self, words: str) -> None:
        if not self.find(words):
            self.moveCursor(QTextCursor.MoveOperation.Start)
            self.find(words)

    def _fit(self, text: Typeset) -> None:
        bar = self.verticalScrollBar()
        share = bar.value() / max(bar.maximum(), 1)
        self._set(text, max(QFontInfo(self._theme.font()).pixelSize(), 15))
        bar.setValue(0 if self._target else round(share * bar.maximum()))
        section, words = self._target or ("", "")
        self._target = None
        if section:
            self.scrollToAnchor(section)
        elif words:
            self.find_next(words)

    def _width(self) -> int:
        return self.viewport().width()

    def _rules(self, size: int) -> str:
        colours = self._theme.colours
        return (
            "p, li { margin: 7px 0; } h2, h3 { margin-top: 20px; } table { border-collapse: collapse; }"
            f"td, th {{ padding: 4px 8px; border-bottom: 1px solid {colours.border}; text-align: left; }}"
            f"th, pre {{ background-color: {colours.window}; }}"
        )

    def _html(self, html: str) -> str:
        """Headings become the targets of links, and the name of a preset opens it."""

        def heading(found: re.Match[str]) -> str:
            name = anchor(unescape(re.sub(r"<[^>]*>", "", found[2].replace("<sub>", "_"))))
            return f'{found[1]}<a name="{name}"></a>{found[2]}'

        def preset(found: re.Match[str]) -> str:
            return f'<a href="try:{found[1]}">{found[0]}</a>' if found[1] in presets() else found[0]

        return re.sub(r"<code>([\w-]+)</code>", preset, re.sub(r"(<h\d>)(.*)(?=</h\d>)", heading, html))


class Manual(QWidget):
    def __init__(self, window: QWidget, theme: Theme, pool: Executor) -> None:
        super().__init__(window, Qt.WindowType.Window)
        self.setWindowTitle("Manual")
        self._pages = manual_pages()
        self._names = [name for name in dict.fromkeys((*_FIRST, *self._pages)) if name in self._pages]
        self.search = named(QLineEdit(placeholderText="Search", clearButtonEnabled=True), "Search")
        self.list, self.text = named(QListWidget(), "Pages"), named(PageView(theme, pool), "Page")
        self.list.addItems([self._pages[name].title for name in self._names])
        self.list.setWordWrap(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        grid = QGridLayout(self)
        for row, widget in enumerate((self.search, self.list)):
            widget.setFixedWidth(200)
            grid.addWidget(widget, row, 0)
        grid.addWidget(self.text, 0, 1, 2, 1)
        self.resize((window.size() * 0.9).boundedTo(QSize(1060, 900)))

        self.list.currentRowChanged.connect(self._show_row)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(lambda: self.text.find_next(self.search.text()))
        self.text.anchorClicked.connect(self._follow)
        QShortcut(QKeySequence.StandardKey.Find, self).activated.connect(self.search.setFocus)
        QShortcut(QKeySequence.StandardKey.Cancel, self).activated.connect(self.close)

    def open_at(self, name: str, section: str = "") -> None:
        self.show()
        self.raise_()
        self.activateWindow()
        self.search.clear()
        self.list.setCurrentRow(self._names.index(name) if name in self._names else 0)
        self.text.go_to(section, "")
        self.text.setFocus()

    def _show_row(self, row: int) -> None:
        page = self._pages[self._names[row]]
        self.text.files = {file_key(name): figure_file(name, data) for name, data in page.pictures().items()}
        self.text.show_markdown(page.text)
        self.text.go_to("", self.search.text())

    def _filter(self, words: str) -> None:
        """Leave in the list the pages that have these words, and show the first place that has them."""
        rows = [row for row, name in enumerate(self._names) if self._pages[name].mentions(words)]
        for row in range(self.list.count()):
            self.list.setRowHidden(row, row not in rows)
        if rows and self.list.currentRow() not in rows:
            self.list.setCurrentRow(rows[0])
        elif rows and not self.text.ready:
            self.text.go_to("", words)
        elif rows and words:
            self.text.moveCursor(QTextCursor.MoveOperation.Start)
            self.text.find_next(words)

    def _follow(self, url: QUrl) -> None:
        name = PurePosixPath(url.path()).stem or self._names[self.list.currentRow()]
        if url.isRelative() and name in self._names:
            self.open_at(name, url.fragment())
