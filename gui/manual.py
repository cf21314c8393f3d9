"""The manual in a window of its own, with its list of pages and a search."""

import re
from concurrent.futures import Executor
from html import unescape
from pathlib import PurePosixPath
from typing import NamedTuple

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import QKeySequence, QShortcut, QTextCursor
from PySide6.QtWidgets import QLineEdit, QListWidget, QWidget

from estlab.engine.files.manual import anchor, manual_pages
from estlab.engine.files.resources import presets
from estlab.engine.labs import LABS
from estlab.engine.lessons.lesson import file_key
from estlab.engine.lessons.library import figure_file
from estlab.engine.lessons.typeset import Typeset
from estlab.gui.controls import named
from estlab.gui.layouts import column_of, row_of
from estlab.gui.prose import MarkdownView
from estlab.gui.theme import Theme

# These pages lead the list, and the others follow.
_FIRST_PAGES = ("window", *LABS, "geometry", "glossary", "own-estimators", "tables", "course", "lessons")

# These are in pixels.
_SMALLEST_TYPE = 15
_LIST_WIDTH = 200
_LARGEST_WINDOW = QSize(1060, 900)


class _Target(NamedTuple):
    """Where to scroll: to a section's heading, or else to some words, or else to the top."""

    section: str
    words: str


class PageView(MarkdownView):
    """One page of the manual."""

    def __init__(self, theme: Theme, pool: Executor) -> None:
        super().__init__(theme, pool, {})
        self.document().setDocumentMargin(18)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self._target: _Target | None = None

    def go_to(self, section: str = "", words: str = "") -> None:
        """Scroll to a heading or to some words, as soon as the page is laid out."""
        self._target = _Target(section, words)
        self._lay_out()

    def find_first(self, words: str) -> None:
        self.moveCursor(QTextCursor.MoveOperation.Start)
        self.find(words)

    def find_next(self, words: str) -> None:
        """Select the next place with these words, and after the last start again."""
        if not self.find(words):
            self.find_first(words)

    def _fit(self, text: Typeset) -> None:
        """With no target, the reader stays at the same share of the page."""
        bar = self.verticalScrollBar()
        share_read = bar.value() / max(bar.maximum(), 1)
        self._set_text(text, max(self._usual_type_size(), _SMALLEST_TYPE))
        target = self._target
        self._target = None
        if target is None:
            bar.setValue(round(share_read * bar.maximum()))
            return
        bar.setValue(0)
        if target.section:
            self.scrollToAnchor(target.section)
        elif target.words:
            self.find_next(target.words)

    def _text_width(self) -> int:
        return self.viewport().width()

    def _style_rules(self, type_size: int) -> str:
        colours = self._theme.colours
        return (
            "p, li { margin: 7px 0; } h2, h3 { margin-top: 20px; } table { border-collapse: collapse; }"
            f"td, th {{ padding: 4px 8px; border-bottom: 1px solid {colours.border}; text-align: left; }}"
            f"th, pre {{ background-color: {colours.window}; }}"
        )

    def _restyled(self, html: str) -> str:
        """Make headings the targets of links, and let the name of a preset open it."""
        html = re.sub(r"(?P<tag><h\d>)(?P<title>.*)(?=</h\d>)", _anchored_heading, html)
        return re.sub(r"<code>(?P<name>[\w-]+)</code>", _linked_if_preset, html)


def _anchored_heading(heading: re.Match[str]) -> str:
    as_typed = unescape(re.sub(r"<[^>]*>", "", heading["title"].replace("<sub>", "_")))
    return f'{heading["tag"]}<a name="{anchor(as_typed)}"></a>{heading["title"]}'


def _linked_if_preset(code: re.Match[str]) -> str:
    if code["name"] in presets():
        return f'<a href="try:{code["name"]}">{code.group()}</a>'
    return code.group()


class Manual(QWidget):
    def __init__(self, window: QWidget, theme: Theme, pool: Executor) -> None:
        super().__init__(window, Qt.WindowType.Window)
        self.setWindowTitle("Manual")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)  # On a fine screen, its pixels take 30 MB.
        self._pages = manual_pages()
        self._row_names = [name for name in _FIRST_PAGES if name in self._pages]
        self._row_names += [name for name in self._pages if name not in _FIRST_PAGES]

        self.search = named(QLineEdit(placeholderText="Search", clearButtonEnabled=True), "Search")
        self.search.setFixedWidth(_LIST_WIDTH)
        self.list = named(QListWidget(), "Pages")
        self.list.setFixedWidth(_LIST_WIDTH)
        self.list.addItems([self._pages[name].title for name in self._row_names])
        self.list.setWordWrap(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.text = named(PageView(theme, pool), "Page")
        row_of(column_of(self.search, self.list), self.text, on=self, grows=self.text)
        self.resize((window.size() * 0.9).boundedTo(_LARGEST_WINDOW))

        self.list.currentRowChanged.connect(self._show_row)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(lambda: self.text.find_next(self.search.text()))
        self.text.anchorClicked.connect(self._follow)
        QShortcut(QKeySequence.StandardKey.Find, self).activated.connect(self.search.setFocus)
        QShortcut(QKeySequence.StandardKey.Cancel, self).activated.connect(self.close)

    def open_at(self, name: str, section: str = "") -> None:
        """Show the page of this name, or the first page if there is none."""
        self.show()
        self.raise_()
        self.activateWindow()
        self.search.clear()
        self.list.setCurrentRow(self._row_names.index(name) if name in self._row_names else 0)
        self.text.go_to(section=section)
        self.text.setFocus()

    def _show_row(self, row: int) -> None:
        page = self._pages[self._row_names[row]]
        self.text.files = {file_key(name): figure_file(name, data) for name, data in page.pictures().items()}
        self.text.show_markdown(page.text)
        self.text.go_to(words=self.search.text())

    def _filter(self, words: str) -> None:
        """Leave in the list the pages that have these words, and show the first place that has them."""
        rows = [row for row, name in enumerate(self._row_names) if self._pages[name].mentions(words)]
        for row in range(self.list.count()):
            self.list.setRowHidden(row, row not in rows)
        if not rows:
            return
        if self.list.currentRow() not in rows:
            self.list.setCurrentRow(rows[0])
        elif not self.text.ready:
            self.text.go_to(words=words)
        elif words:
            self.text.find_first(words)

    def _follow(self, url: QUrl) -> None:
        """Follow a link to a page, or to a section of this one. Links to the web lead nowhere."""
        name = PurePosixPath(url.path()).stem or self._row_names[self.list.currentRow()]
        if url.isRelative() and name in self._row_names:
            self.open_at(name, url.fragment())
