"""Shows how a table was read, and lets the user pick its columns."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeyEvent, QPalette
from PySide6.QtWidgets import (
    QGridLayout,
    QLabel,
    QLineEdit,
    QTableWidget,
    QTableWidgetItem,
    QTabWidget,
    QWidget,
)

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.setting_text import parse_setting
from estlab.engine.core.settings import FileName, Setting, spell
from estlab.engine.files.data_files import read_data_file
from estlab.engine.files.tables import is_text_file, split_options
from estlab.engine.files.tables.delimited import lines_of
from estlab.engine.lab_common.columns import numeric_names, preview_of
from estlab.engine.workspace.session import Session
from estlab.gui.controls import named, text_label
from estlab.gui.dialogs import CANCEL, OK, Dialog
from estlab.gui.form.column_list import ColumnList
from estlab.gui.form.reading import ReadingBar, in_words_of_the_bar
from estlab.gui.layouts import column_of
from estlab.gui.tasks import Task
from estlab.gui.theme import plain

# So much of the file's text is enough to see where its data start.
_SHOWN_LINES = 500
_SHOWN_LETTERS = 200
_CHECK_DELAY = 120  # The picks are checked after so many milliseconds of rest, since a check can be slow.


class ColumnsDialog(Dialog):
    """It also opens on a file that was refused, since another choice of how to read it may help."""

    def __init__(
        self, parent: QWidget | None, session: Session, setting: Setting, value: FileName, refusal: str = ""
    ) -> None:
        super().__init__(parent.window() if parent else None)
        self._session = session
        self._setting = setting
        self._file, _ = split_options(Path(value))
        self._value: FileName | None = None  # It is None while the file is refused.
        self.about = text_label()  # It says how the file was read.
        self.account = text_label()  # It says what the lab makes of the picked columns.
        self.message = text_label("error")
        self._buttons = self.button_box(OK | CANCEL)
        self._buttons.accepted.connect(self.use)
        self._soon = QTimer(self, singleShot=True, interval=_CHECK_DELAY)
        self._soon.timeout.connect(self._check)

        # Saved work holds the table as it was read, and the file itself may be gone.
        is_there = self._file.is_absolute() and self._file.is_file()
        self.reading = ReadingBar(Path(value))
        self.reading.chosen.connect(self._read_again)
        self.reading.refused.connect(self._refuse)
        self.grid = self._grid("The first rows")
        self.text = self._grid("The file")
        self.tabs = QTabWidget()
        self.text.horizontalHeader().hide()
        self.tabs.addTab(self.grid, "As it is read")
        self.tabs.addTab(self.text, "The file's text")
        self.tabs.setTabVisible(self.tabs.indexOf(self.text), is_there and is_text_file(self._file))
        self.tabs.currentChanged.connect(self._load_text)

        column = column_of(self.reading, self.about, on=self)
        self.reading.setVisible(is_there)
        column.addWidget(self.tabs, 3)
        column.addLayout(self._roles(), 2 if self.lists else 0)
        for widget in (self.account, self.message, self._buttons):
            column.addWidget(widget)
        next(iter(self.lists.values()), self.grid).setFocus()
        self.setWindowTitle(self._file.name)
        self.resize(860, 620)
        if refusal:
            self._refuse(refusal)
        else:
            self._show(value)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter after a choice of rows reads the file again, and must not also accept it unseen."""
        is_choice = self.focusWidget() in self.reading.entries.values()
        if not (is_choice and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)):
            super().keyPressEvent(event)

    def _grid(self, name: str) -> QTableWidget:
        grid = named(QTableWidget(), name)
        grid.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        grid.setTabKeyNavigation(False)
        grid.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        return grid

    def _roles(self) -> QGridLayout:
        """Return a list of columns, or a box to type in, for each setting that goes with the table."""
        self.lists: dict[str, ColumnList] = {}
        self.entries: dict[str, QLineEdit] = {}
        layout = QGridLayout()
        settings = self._session.settings
        for place, key in enumerate(self._setting.control.roles):
            role = settings.setting(key)
            label = QLabel(role.control.label)
            label.setToolTip(plain(role.control.help))
            layout.addWidget(label, 0, place)
            if role.control.widget == "columns":
                picker = ColumnList(role)
                picker.itemChanged.connect(lambda item, picker=picker: self._picked(picker))
                layout.addWidget(picker, 1, place)
                self.lists[key] = picker
            else:
                entry = named(QLineEdit(spell(getattr(settings, key))), role.control.label)
                entry.setPlaceholderText("Such as -200; 9999")
                entry.textChanged.connect(self._soon.start)
                layout.addWidget(entry, 1, place, Qt.AlignmentFlag.AlignTop)
                self.entries[key] = entry
        return layout

    def _read_again(self, path: Path) -> None:
        Task(
            self,
            f"Reading {path.name}",
            partial(read_data_file, self._setting, path),
            self._show,
            self._refuse,
        )

    def _refuse(self, message: str) -> None:
        self._value = None
        self.about.clear()
        self.grid.setRowCount(0)
        self.grid.setColumnCount(0)
        self._show_verdict(refusal=message)
        if self.tabs.isTabVisible(self.tabs.indexOf(self.text)):
            self.tabs.setCurrentWidget(self.text)

    def _load_text(self) -> None:
        """Show the file's text with its rows' numbers, from which the user can tell where the data lie."""

        def show(lines: list[str]) -> None:
            self.text.setColumnCount(1)
            lines = lines[:_SHOWN_LINES]
            self.text.setRowCount(len(lines))
            for row, line in enumerate(lines):
                self.text.setItem(row, 0, QTableWidgetItem(line[:_SHOWN_LETTERS].replace("\t", " → ")))
            self.text.horizontalHeader().setStretchLastSection(True)

        if not self.text.rowCount():
            Task(self, f"Reading {self._file.name}", partial(lines_of, self._file), show, self._refuse_text)

    def _refuse_text(self, message: str) -> None:
        self.tabs.setTabVisible(self.tabs.indexOf(self.text), False)
        self.message.setText(plain(in_words_of_the_bar(message)))

    def _show(self, value: FileName) -> None:
        """Show a table that has been read. An empty value stands for the lab's sample."""
        sample = self._setting.control.sample
        table = sample() if sample and not value else value
        assert isinstance(table, DataFile)
        self._value = value
        self.setWindowTitle(table.name)
        self.about.setText(plain(in_words_of_the_bar(f"{table.about} Grey is not a number.")))
        self.reading.offer_sheets(table.arrays.get("sheets", np.array([])).tolist())
        self._offer_columns(numeric_names(table))
        self._show_first_rows(table)
        self._check()

    def _offer_columns(self, names: list[str]) -> None:
        """List these columns for each role. The earlier picks stay only if all of them are still there."""
        settings = self._session.settings
        picks = {key: picker.ticked or getattr(settings, key) for key, picker in self.lists.items()}
        still_there = all(set(picked) <= set(names) for picked in picks.values())
        for key, picker in self.lists.items():
            picker.offer(names, picks[key] if still_there else ())

    def _show_first_rows(self, table: DataFile) -> None:
        rows = preview_of(table)
        self.tabs.setCurrentWidget(self.grid)
        self.grid.setRowCount(len(rows))
        self.grid.setColumnCount(len(rows[0]))
        self.grid.setHorizontalHeaderLabels(table.arrays["names"].tolist())
        self.grid.setVerticalHeaderLabels([str(line) for line in table.arrays["lines"][: len(rows)]])
        grey = self.palette().color(QPalette.ColorGroup.Disabled, QPalette.ColorRole.WindowText)
        for row, cells in enumerate(rows):
            for column, (text, is_number) in enumerate(cells):
                item = QTableWidgetItem(text)
                if is_number:
                    item.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
                else:
                    item.setForeground(grey)
                self.grid.setItem(row, column, item)
        self.grid.resizeColumnsToContents()

    def _picked(self, picker: ColumnList) -> None:
        """Untick this list's columns in the others, since a column has one role."""
        for other in self.lists.values():
            if other is not picker:
                other.tick(set(other.ticked) - set(picker.ticked))
        self._soon.start()

    def _changes(self) -> dict[str, Any]:
        """Return the changes of settings that the dialog now stands for."""
        settings = self._session.settings
        changes: dict[str, Any] = {self._setting.key: self._value}
        for key, entry in self.entries.items():
            changes[key] = parse_setting(settings.setting(key), entry.text())
        for key, picker in self.lists.items():
            changes[key] = picker.ticked
        return settings.with_table(changes)

    def _check(self) -> None:
        """Show what the lab would make of the picks, or why it would refuse them."""
        if self._value is None:
            return
        try:
            settings = self._session.settings.changed(self._changes())
        except InputError as error:
            self._show_verdict(refusal=str(error))
            return
        for key, picker in self.lists.items():
            if not picker.ticked and not picker.hasFocus():  # With no pick, the lab's own choice is shown.
                picker.tick(settings.in_use(key))
        self._show_verdict(account=settings.remark())

    def _show_verdict(self, account: str = "", refusal: str = "") -> None:
        self.account.setText(plain(in_words_of_the_bar(account)))
        self.message.setText(plain(in_words_of_the_bar(refusal)))
        self._buttons.button(OK).setEnabled(not refusal)

    def use(self) -> None:
        try:
            self._session.change(self._changes())
        except InputError as error:
            self.message.setText(plain(str(error)))
        else:
            self.accept()
