"""Asks for the hand-ins, the answer key and the class list."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QHBoxLayout, QLabel, QPushButton, QWidget

from estlab.engine import VERSION
from estlab.gui import dialogs
from estlab.gui.controls import text_label
from estlab.gui.layouts import column_of, row_of

HAND_INS = "Hand-ins (*.zip *.estlab *.pdf)"
_ROWS = {
    "source": ("Hand-ins", "The zip from Moodle or Canvas as you downloaded it, or a folder."),
    "key": ("Answer key", f"estlab-{VERSION}-teachers.zip, or your own lesson with its answers."),
    "class_list": ("Class list", "Optional. A CSV file with names and IDs shows who is missing."),
}
_BUTTONS = (
    ("source", "&Zip or file…", HAND_INS),
    ("source", "&Folder…", ""),
    ("key", "Answer &key…", "Answer keys (*.zip *.md)"),
    ("class_list", "Class &list…", "Class lists (*.csv *.tsv *.txt)"),
)


def push_button(label: str) -> QPushButton:
    return QPushButton(label, autoDefault=False)


class FilesPage(QWidget):
    source_chosen, start_wanted = Signal(object), Signal()

    def __init__(self) -> None:
        super().__init__()
        self.paths: dict[str, Path | None] = dict.fromkeys(_ROWS)
        self.buttons: dict[str, QPushButton] = {}
        self._chosen = {key: QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=True) for key in _ROWS}
        self._forget = {key: push_button("Remove") for key in ("key", "class_list")}
        self.run_code = QCheckBox("&Run the students' code too. It can do whatever you can on this computer.")
        self.start = push_button("&Start marking")
        self.start.clicked.connect(self.start_wanted)

        grid = QGridLayout()
        grid.setColumnMinimumWidth(0, 430)
        grid.setVerticalSpacing(6)
        for number, (key, (title, about)) in enumerate(_ROWS.items()):
            words, buttons = text_label(html=f"<b>{number + 1}. {title}</b><br>{about}"), QHBoxLayout()
            for _, label, pattern in (each for each in _BUTTONS if each[0] == key):
                button = self.buttons[label.replace("&", "")] = push_button(label)
                button.clicked.connect(partial(self._ask, key, title, pattern))
                buttons.addWidget(button)
            if key in self._forget:
                self._forget[key].clicked.connect(partial(self.choose, key, None))
                buttons.addWidget(self._forget[key])
            self._chosen[key].setObjectName("muted")
            self._chosen[key].setAlignment(Qt.AlignmentFlag.AlignTop)
            grid.addWidget(words, 2 * number, 0)
            grid.addLayout(buttons, 2 * number, 1)
            grid.addWidget(self._chosen[key], 2 * number + 1, 0, 1, 2)
            grid.setRowMinimumHeight(2 * number + 1, 44)
            self.choose(key, None)
        grid.addWidget(self.run_code, 6, 0, 1, 2)
        grid.setRowMinimumHeight(7, 16)
        grid.addWidget(self.start, 8, 1)

        column_of(None, row_of(None, grid, None), None, on=self)

    def choose(self, key: str, path: Path | None) -> None:
        self.paths[key] = path
        self._chosen[key].setText(f"✓ {path}" if path else "")
        if key in self._forget:
            self._forget[key].setEnabled(path is not None)
        self.start.setEnabled(self.paths["source"] is not None)

    def _ask(self, key: str, title: str, pattern: str) -> None:
        def chosen(path: Path) -> None:
            self.choose(key, path)
            if key == "source":
                self.source_chosen.emit(path)

        dialogs.ask_to_open(self, title, pattern, chosen)
