"""Asks for the hand-ins, the answer key and the class list."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QPushButton, QWidget

from estlab.engine import VERSION
from estlab.gui import dialogs
from estlab.gui.controls import text_label
from estlab.gui.course.marking.widgets import plain_label, push_button
from estlab.gui.layouts import column_of, row_of

HAND_INS = "Hand-ins (*.zip *.estlab *.pdf)"

_FOLDER = ""  # This pattern asks for a folder.
_TEXT_WIDTH_PX = 480
_PATH_HEIGHT_PX = 44


class FileChoice(QWidget):
    """It says what a file is for, and has a button for each way to choose it."""

    changed = Signal()

    def __init__(self, title: str, about: str, patterns: dict[str, str], is_optional: bool) -> None:
        """`patterns` holds the file dialog's pattern for each button's label."""
        super().__init__()
        self.path: Path | None = None
        self.buttons: dict[str, QPushButton] = {}
        for label, pattern in patterns.items():
            ask = partial(dialogs.ask_to_open, self, title, pattern, self.choose)
            self.buttons[label.replace("&", "")] = push_button(label, ask)
        self._remove = push_button("Remove", partial(self.choose, None))
        self._shown_path = plain_label("muted")
        self._shown_path.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._shown_path.setMinimumHeight(_PATH_HEIGHT_PX)

        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setColumnMinimumWidth(0, _TEXT_WIDTH_PX)
        grid.addWidget(text_label(html=f"<b>{title}</b><br>{about}"), 0, 0)
        grid.addLayout(row_of(*self.buttons.values(), self._remove), 0, 1)
        grid.addWidget(self._shown_path, 1, 0, 1, 2)
        self._remove.setVisible(is_optional)
        self.choose(None)

    def choose(self, path: Path | None) -> None:
        self.path = path
        self._shown_path.setText(f"✓ {path}" if path else "")
        self._remove.setEnabled(path is not None)
        self.changed.emit()


class FilesPage(QWidget):
    start_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.source = FileChoice(
            "Hand-ins",
            "The zip from your course site as you downloaded it, or a folder.",
            {"&Zip or file…": HAND_INS, "&Folder…": _FOLDER},
            is_optional=False,
        )
        self.key = FileChoice(
            "Answer key",
            f"estlab-{VERSION}-teachers.zip, or your own lesson with its answers.",
            {"Answer &key…": "Answer keys (*.zip *.md)"},
            is_optional=True,
        )
        self.class_list = FileChoice(
            "Class list",
            "Optional. Give your course site's file of grades, and you get it back with the totals.",
            {"Class &list…": "Class lists (*.csv *.tsv *.txt *.xls *.xlsx *.ods)"},
            is_optional=True,
        )
        choices = (self.source, self.key, self.class_list)
        self.buttons: dict[str, QPushButton] = {}
        for choice in choices:
            self.buttons |= choice.buttons

        self.run_code = QCheckBox("&Run the students' code too. It can do whatever you can on this computer.")
        self.start = push_button("&Start marking", self.start_wanted.emit)
        self.start.setEnabled(False)
        self.source.changed.connect(lambda: self.start.setEnabled(self.source.path is not None))

        form = column_of(*choices, self.run_code, 16, row_of(None, self.start))
        column_of(None, row_of(None, form, None), None, on=self)
