"""A plain text editor with line numbers, indenting and coloured syntax."""

import keyword
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontDatabase,
    QKeyEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QSyntaxHighlighter,
    QTextCursor,
    QTextDocument,
    QTextFormat,
)
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit, QWidget

from estlab.engine.core.charts import Colour
from estlab.gui.theme import Theme


class Syntax(NamedTuple):
    colours: Mapping[str, Colour]  # by regular expression. Later ones paint over earlier ones.
    has_docstrings: bool = False


PYTHON = Syntax(
    {
        rf"\b({'|'.join(keyword.kwlist)})\b": "blue",
        r"\b\d[\d._e]*": "vermilion",  # numbers
        r"""#.*|"[^"]*"|'[^']*'""": "grey",  # comments and strings
    },
    has_docstrings=True,
)
MARKDOWN = Syntax(
    {
        r"^\w+(?= =)|^\[.*\]$": "green",  # TOML's keys and tables
        r"\$[^$]*\$|\\\(.*?\\\)|\\\[.*?\\\]": "purple",  # maths
        r"^#+ .*": "blue",  # headings
        r"^```.*|%%.*?%%|<!--.*?-->": "grey",  # fences and comments
    }
)

_INDENT = 4  # spaces
_LONGEST_COLOURED = 1000  # letters of a line. The patterns would be slow on a huge one.
_DOCSTRING_QUOTES = '"""'
_ENDS_OUTSIDE_DOCSTRING = 0  # Qt keeps one such number for each line.
_ENDS_INSIDE_DOCSTRING = 1


class _Highlighter(QSyntaxHighlighter):
    def __init__(self, document: QTextDocument, theme: Theme, syntax: Syntax) -> None:
        super().__init__(document)
        self._theme = theme
        self._syntax = syntax
        theme.changed.connect(self.rehighlight)

    def highlightBlock(self, line: str) -> None:
        for pattern, colour in self._syntax.colours.items():
            for found in re.finditer(pattern, line[:_LONGEST_COLOURED]):
                self.setFormat(found.start(), found.end() - found.start(), self._theme.ink(colour))
        if self._syntax.has_docstrings:
            self._highlight_docstring(line)

    def _highlight_docstring(self, line: str) -> None:
        starts_inside = self.previousBlockState() == _ENDS_INSIDE_DOCSTRING
        quotes = line.count(_DOCSTRING_QUOTES)
        ends_inside = starts_inside if quotes % 2 == 0 else not starts_inside
        self.setCurrentBlockState(_ENDS_INSIDE_DOCSTRING if ends_inside else _ENDS_OUTSIDE_DOCSTRING)
        if starts_inside or quotes:
            start = 0 if starts_inside else line.index(_DOCSTRING_QUOTES)
            self.setFormat(start, len(line), self._theme.ink("grey"))


class _Gutter(QWidget):
    """The strip with the line numbers."""

    def __init__(self, editor: "Editor", theme: Theme) -> None:
        super().__init__(editor)
        self._editor = editor
        self._theme = theme

    def paintEvent(self, event: QPaintEvent) -> None:
        editor = self._editor
        line = editor.firstVisibleBlock()
        with QPainter(self) as painter:
            painter.setPen(QColor(self._theme.colours.muted))
            painter.setFont(editor.font())
            while line.isValid():
                place = editor.blockBoundingGeometry(line).translated(editor.contentOffset())
                if place.top() > self.height():
                    break
                place.setRight(self.width() - 6)
                painter.drawText(place, Qt.AlignmentFlag.AlignRight, str(line.blockNumber() + 1))
                line = line.next()


class Editor(QPlainTextEdit):
    def __init__(self, theme: Theme, syntax: Syntax) -> None:
        super().__init__()
        self._theme = theme
        self._gutter = _Gutter(self, theme)
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setFamilies(["Consolas", font.family(), "DejaVu Sans Mono"])
        font.setStyleHint(QFont.StyleHint.Monospace)
        self.setFont(font)
        _Highlighter(self.document(), theme, syntax)
        self.updateRequest.connect(self._fit_gutter)
        self.document().contentsChange.connect(lambda *_: self.setExtraSelections([]))

    @property
    def text(self) -> str:
        return self.toPlainText()

    def replace_text(self, text: str) -> None:
        """Replace all the text, in one step that can be undone."""
        cursor = self.textCursor()
        cursor.select(QTextCursor.SelectionType.Document)
        cursor.insertText(text)
        self.moveCursor(QTextCursor.MoveOperation.Start)

    def mark_line(self, number: int) -> None:
        """Go to a line, counted from 1, and tint it as a mistake until the text changes."""
        line = self.document().findBlockByNumber(min(number, self.blockCount()) - 1)
        tint = QColor(self._theme.colours.error)
        tint.setAlphaF(0.22)
        mark: Any = QTextEdit.ExtraSelection()  # PySide's type hints lack its fields.
        mark.cursor = QTextCursor(line)
        mark.format.setBackground(tint)
        mark.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
        self.setTextCursor(mark.cursor)
        self.setExtraSelections([mark])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        cursor = self.textCursor()
        before_cursor = cursor.block().text()[: cursor.positionInBlock()]
        if event.key() == Qt.Key.Key_Backtab:
            self._shift_lines(rightwards=False)
        elif event.key() == Qt.Key.Key_Tab and cursor.hasSelection():
            self._shift_lines(rightwards=True)
        elif event.key() == Qt.Key.Key_Tab:
            cursor.insertText(" " * (_INDENT - len(before_cursor) % _INDENT))
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.insertPlainText("\n" + " " * _indent_after(before_cursor))
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_gutter()

    def _shift_lines(self, rightwards: bool) -> None:
        """Indent the selected lines by one level more or less, in one step that can be undone."""
        cursor = self.textCursor()
        document = self.document()
        first = document.findBlock(cursor.selectionStart()).blockNumber()
        last = document.findBlock(cursor.selectionEnd()).blockNumber()
        cursor.beginEditBlock()
        for number in range(first, last + 1):
            line = document.findBlockByNumber(number)
            if rightwards:
                QTextCursor(line).insertText(" " * _INDENT)
            else:
                for _ in range(min(_INDENT, _indent_of(line.text()))):
                    QTextCursor(line).deleteChar()
        cursor.endEditBlock()

    def _fit_gutter(self) -> None:
        width = self.fontMetrics().horizontalAdvance(f"{self.blockCount():02}") + 10
        if width != self.viewportMargins().left():
            self.setViewportMargins(width, 0, 0, 0)
        self._gutter.setGeometry(
            QRect(self.contentsRect().topLeft(), self.viewport().geometry().bottomLeft())
        )
        self._gutter.update()


def _indent_of(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _indent_after(line: str) -> int:
    """Give the indent of the next line. A colon opens a block only in a function, and not in prose."""
    indent = _indent_of(line)
    opens_block = line.startswith("def ") or (indent > 0 and line.endswith(":"))
    return indent + _INDENT if opens_block else indent
