"""A plain text editor with line numbers, and a pane that gives it buttons and a message."""

import keyword
import re
from collections.abc import Callable, Mapping

from PySide6.QtCore import QRect, Qt, Signal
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
from PySide6.QtWidgets import QFrame, QLabel, QPlainTextEdit, QTextEdit, QWidget

from estlab.engine.core.charts import Colour
from estlab.gui.controls import command_button, named, say, text_label
from estlab.gui.layouts import column_of, row_of
from estlab.gui.theme import Theme

Syntax = Mapping[str, Colour]  # later patterns paint over earlier ones
PYTHON: Syntax = {
    rf"\b({'|'.join(keyword.kwlist)})\b": "blue",
    r"\b\d[\d._e]*": "vermilion",
    r"""#.*|"[^"]*"|'[^']*'""": "grey",
}
MARKDOWN: Syntax = {
    r"^\w+(?= =)|^\[.*\]$": "green",
    r"\$[^$]*\$|\\\(.*?\\\)|\\\[.*?\\\]": "purple",
    r"^#+ .*": "blue",
    r"^```.*|%%.*?%%|<!--.*?-->": "grey",
}
_INDENT = "    "


class _Colouring(QSyntaxHighlighter):
    def __init__(self, document: QTextDocument, theme: Theme, syntax: Syntax) -> None:
        super().__init__(document)
        self._theme, self._syntax = theme, syntax
        theme.changed.connect(self.rehighlight)

    def highlightBlock(self, text: str) -> None:
        for pattern, colour in self._syntax.items():
            for found in re.finditer(pattern, text[:1000]):
                self.setFormat(found.start(), len(found[0]), self._theme.ink(colour))
        if self._syntax is PYTHON:
            was_in_docstring, quotes = self.previousBlockState() == 1, text.count('"""')
            self.setCurrentBlockState((was_in_docstring + quotes) % 2)
            if was_in_docstring or quotes:
                self.setFormat(
                    0 if was_in_docstring else text.index('"""'), len(text), self._theme.ink("grey")
                )


class _Gutter(QWidget):
    def __init__(self, editor: "Editor") -> None:
        super().__init__(editor)
        self._editor = editor

    def paintEvent(self, event: QPaintEvent) -> None:
        self._editor.paint_numbers(self)


class Editor(QPlainTextEdit):
    def __init__(self, theme: Theme, syntax: Syntax) -> None:
        self._gutter: _Gutter | None = None
        super().__init__()
        self._theme, self._gutter = theme, _Gutter(self)
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setFamilies(["Consolas", font.family(), "DejaVu Sans Mono"])
        font.setStyleHint(QFont.StyleHint.Monospace)
        self.setFont(font)
        _Colouring(self.document(), theme, syntax)
        self.updateRequest.connect(self._fit_gutter)
        self.document().contentsChange.connect(lambda *_: self.setExtraSelections([]))

    @property
    def text(self) -> str:
        return self.toPlainText()

    def replace_text(self, text: str) -> None:
        """Replace it in one step that can be undone."""
        cursor = self.textCursor()
        cursor.select(QTextCursor.SelectionType.Document)
        cursor.insertText(text)
        self.moveCursor(QTextCursor.MoveOperation.Start)

    def mark_line(self, line: int) -> None:
        mark, tint = QTextEdit.ExtraSelection(), QColor(self._theme.colours.error)
        tint.setAlphaF(0.22)
        mark.cursor = QTextCursor(self.document().findBlockByNumber(min(line, self.blockCount()) - 1))  # type: ignore[attr-defined]
        mark.format.setBackground(tint)  # type: ignore[attr-defined]
        mark.format.setProperty(QTextFormat.Property.FullWidthSelection, True)  # type: ignore[attr-defined]
        self.setTextCursor(mark.cursor)  # type: ignore[attr-defined]
        self.setExtraSelections([mark])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        cursor = self.textCursor()
        before = cursor.block().text()[: cursor.positionInBlock()]
        if event.key() == Qt.Key.Key_Backtab or (event.key() == Qt.Key.Key_Tab and cursor.hasSelection()):
            self._shift(event.key() == Qt.Key.Key_Tab)
        elif event.key() == Qt.Key.Key_Tab:
            cursor.insertText(_INDENT[len(before) % 4 :])
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            indent = before[: len(before) - len(before.lstrip(" "))]
            self.insertPlainText(
                "\n" + indent + _INDENT * bool((indent and before.endswith(":")) or before[:4] == "def ")
            )
        else:
            super().keyPressEvent(event)

    def _shift(self, rightwards: bool) -> None:
        cursor, document = self.textCursor(), self.document()
        first, last = (
            document.findBlock(at).blockNumber() for at in (cursor.selectionStart(), cursor.selectionEnd())
        )
        cursor.beginEditBlock()
        for block in map(document.findBlockByNumber, range(first, last + 1)):
            if rightwards:
                QTextCursor(block).insertText(_INDENT)
            for _ in range(0 if rightwards else min(4, len(block.text()) - len(block.text().lstrip(" ")))):
                QTextCursor(block).deleteChar()
        cursor.endEditBlock()

    def _fit_gutter(self) -> None:
        if self._gutter:
            width = self.fontMetrics().horizontalAdvance(f"{self.blockCount():02}") + 10
            if width != self.viewportMargins().left():
                self.setViewportMargins(width, 0, 0, 0)
            self._gutter.setGeometry(
                QRect(self.contentsRect().topLeft(), self.viewport().geometry().bottomLeft())
            )
            self._gutter.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_gutter()

    def paint_numbers(self, gutter: QWidget) -> None:
        block = self.firstVisibleBlock()
        with QPainter(gutter) as painter:
            painter.setPen(QColor(self._theme.colours.muted))
            painter.setFont(self.font())
            while block.isValid():
                place = self.blockBoundingGeometry(block).translated(self.contentOffset())
                if place.top() > gutter.height():
                    break
                place.setRight(gutter.width() - 6)
                painter.drawText(place, Qt.AlignmentFlag.AlignRight, str(block.blockNumber() + 1))
                block = block.next()


class EditorPane(QFrame):
    wanted, closed = Signal(), Signal()

    def __init__(
        self, theme: Theme, title: str, syntax: Syntax, commands: Mapping[str, Callable[[], object]]
    ) -> None:
        super().__init__()
        self.setObjectName("pane")
        self.editor, self.message = Editor(theme, syntax), text_label("error")
        self.editor.setAccessibleName(title)
        self.output = named(QPlainTextEdit(readOnly=True), "What the code printed")
        self.output.setFont(self.editor.font())
        self.output.setFixedHeight(90)
        self.buttons = {
            label: command_button(label, act) for label, act in {**commands, "Close": self.put_away}.items()
        }
        name = QLabel(f"<b>{title}</b>")
        header = row_of(name, *self.buttons.values(), grows=name, gap=4)
        column_of(
            header, self.editor, self.message, self.output, on=self, grows=self.editor, margins=(6, 6, 6, 6)
        )
        self.message.hide()
        self.output.hide()
        self.hide()

    def show_mistake(self, message: str, line: int | None = None) -> None:
        say(self.message, message)
        if line:
            self.editor.mark_line(line)

    def show_output(self, text: str) -> None:
        if text != self.output.toPlainText():
            self.output.setPlainText(text)
        self.output.setVisible(bool(text))

    def reset(self, text: str) -> None:
        """Undo cannot bring back what was there, which may be somebody else's."""
        self.editor.setPlainText(text)
        self.show_mistake("")
        self.show_output("")
        self.put_away()

    def put_away(self) -> None:
        if not self.isHidden():
            self.hide()
            self.closed.emit()
