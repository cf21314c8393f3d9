"""A pane with a text editor, its buttons, a message for mistakes, and what the code has printed."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QLabel, QPlainTextEdit

from estlab.gui.controls import command_button, named, say, text_label
from estlab.gui.course.text_editor import Editor, Syntax
from estlab.gui.layouts import WrappingRow, column_of, row_of
from estlab.gui.theme import Theme

# These are in pixels.
_LEAST_WIDTH = 290
_OUTPUT_HEIGHT = 90


class EditorPane(QFrame):
    wanted = Signal()  # It asks to be shown, since the window decides which pane makes room.
    closed = Signal()

    def __init__(
        self, theme: Theme, title: str, syntax: Syntax, commands: Mapping[str, Callable[[], object]]
    ) -> None:
        """Each of the `commands` gets a button with its key as the label."""
        super().__init__()
        self.setObjectName("pane")
        self.setMinimumWidth(_LEAST_WIDTH)
        self.editor = named(Editor(theme, syntax), title)
        self.message = text_label("error")
        self.output = named(QPlainTextEdit(readOnly=True), "What the code printed")
        self.output.setFont(self.editor.font())
        self.output.setMaximumHeight(_OUTPUT_HEIGHT)

        self.buttons = {label: command_button(label, act) for label, act in commands.items()}
        self.buttons["Close"] = command_button("Close", self.put_away)
        button_row = WrappingRow(gap=4)
        button_row.show_widgets(list(self.buttons.values()))
        name = QLabel(f"<b>{title}</b>")
        header = row_of(name, button_row, grows=name, gap=4)
        column_of(
            header, self.editor, self.message, self.output, on=self, grows=self.editor, margins=(6, 6, 6, 6)
        )
        for widget in (self.message, self.output, self):
            widget.hide()

    def show_mistake(self, message: str, line: int | None = None) -> None:
        """Show the message, and mark its line if that is known. An empty message clears the last."""
        say(self.message, message)
        if line:
            self.editor.mark_line(line)

    def show_output(self, text: str) -> None:
        if text != self.output.toPlainText():
            self.output.setPlainText(text)
        self.output.setVisible(bool(text))

    def reset(self, text: str) -> None:
        """Start again with this text. Undo cannot bring back the old one, which may be somebody else's."""
        self.editor.setPlainText(text)
        self.show_mistake("")
        self.show_output("")
        self.put_away()

    def put_away(self) -> None:
        if not self.isHidden():
            self.hide()
            self.closed.emit()
