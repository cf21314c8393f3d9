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
    QListWidget,
    QListWidgetItem,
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
from estlab.gui.form.reading import ReadingBar, in_words_of_the_bar
from estlab.gui.layouts import column_of
from estlab.gui.tasks import Task
from estlab.gui.theme import plain

_CHECKED, _UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked
_SHOWN_LINES = 500


class ColumnList(QListWidget):
    """A tick goes to every selected column, so a hundred can be picked with Shift."""

    def __init__(self, setting: Setting) -> None:
        super().__init__()
        self._single = setting.control.longest == 1
        self.setAccessibleName(setting.control.label)
        self.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.itemChanged.connect(self._spread)

    def offer(self, names: list[str], ticked: Any) -> None:
        self.clear()
        self.addItems(names)
        self.tick(ticked)

    @property
    def rows(self) -> list[QListWidgetItem]:
        return [self.item(row) for row in range(self.count())]

    @property
    def ticked(self) -> list[str]:
        return [item.text() for item in self.rows if item.checkState() == _CHECKED]

    def tick(self, names: Any) -> None:
        self.blockSignals(True)
        for item in self.rows:
            item.setCheckState(_CHECKED if item.text() in names else _UNCHECKED)
        self.blockSignals(False)

    def _spread(self, item: QListWidgetItem) -> None:
        moved = (
            {each.text() for each in self.selectedItems()}
            if item.isSelected() and not self._single
            else {item.text()}
        )
        others = set() if self._single else set(self.ticked)
        self.tick(others | moved if item.checkState() == _CHECKED else others - moved)


class ColumnsDialog(Dialog):
    """It also opens on a file that was refused, since another choice of how to read it may help."""

    def __init__(
        self, parent: QWidget | None, session: Session, setting: Setting, value: FileName, refusal: str = ""
    ) -> None:
        super().__init__(parent.window() if parent else None)
        self._session, self._setting, self._file = session, setting, split_options(Path(value))[0]
        self._value: FileName | None = None
        self.about, self.account, self.message = text_label(), text_label(), text_label("error")
        self._buttons = self.button_box(OK | CANCEL)
        self._buttons.accepted.connect(self.use)
        self._soon = QTimer(self, singleShot=True, interval=120)
        self._soon.timeout.connect(self._check)

        # Saved work holds the table as it was read, and the file itself may be gone.
        is_there = self._file.is_absolute() and self._file.is_file()
        self.reading = ReadingBar(Path(value))
        self.reading.chosen.connect(self._read_again)
        self.reading.refused.connect(self._refuse)
        self.grid, self.text, self.tabs = self._grid("The first rows"), self._grid("The file"), QTabWidget()
        self.text.horizontalHeader().hide()
        self.tabs.addTab(self.grid, "As it is read")
        self.tabs.addTab(self.text, "The file's text")
        self.tabs.setTabVisible(1, is_there and is_text_file(self._file))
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
        self.lists: dict[str, ColumnList] = {}
        self.entries: dict[str, QLineEdit] = {}
        roles, settings = QGridLayout(), self._session.settings
        for place, role in enumerate(map(settings.setting, self._setting.control.roles)):
            roles.addWidget(label := QLabel(role.control.label), 0, place)
            label.setToolTip(plain(role.control.help))
            if role.control.widget == "columns":
                self.lists[role.key] = picker = ColumnList(role)
                picker.itemChanged.connect(lambda item, picker=picker: self._picked(picker))
                roles.addWidget(picker, 1, place)
            else:
                self.entries[role.key] = entry = named(
                    QLineEdit(spell(getattr(settings, role.key))), role.control.label
                )
                entry.setPlaceholderText("Such as -200; 9999")
                entry.textChanged.connect(self._soon.start)
                roles.addWidget(entry, 1, place, Qt.AlignmentFlag.AlignTop)
        return roles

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
        self.account.clear()
        self.grid.setRowCount(0)
        self.grid.setColumnCount(0)
        self.message.setText(plain(in_words_of_the_bar(message)))
        self._buttons.button(OK).setEnabled(False)
        if self.tabs.isTabVisible(1):
            self.tabs.setCurrentWidget(self.text)

    def _load_text(self) -> None:
        """With the rows' numbers, from which the user can tell where the data lie."""

        def show(lines: list[str]) -> None:
            self.text.setColumnCount(1)
            self.text.setRowCount(len(lines := lines[:_SHOWN_LINES]))
            for row, line in enumerate(lines):
                self.text.setItem(row, 0, QTableWidgetItem(line[:200].replace("\t", " → ")))
            self.text.horizontalHeader().setStretchLastSection(True)

        if not self.text.rowCount():
            Task(self, f"Reading {self._file.name}", partial(lines_of, self._file), show, self._refuse_text)

    def _refuse_text(self, message: str) -> None:
        self.tabs.setTabVisible(1, False)
        self.message.setText(plain(in_words_of_the_bar(message)))

    def _show(self, value: FileName) -> None:
        sample = self._setting.control.sample
        table = sample() if sample and not value else value
        assert isinstance(table, DataFile)
        rows, numeric = preview_of(table), numeric_names(table)
        picks = {
            key: picker.ticked or getattr(self._session.settings, key) for key, picker in self.lists.items()
        }
        still_there = {name for names in picks.values() for name in names} <= set(numeric)
        for key, picker in self.lists.items():
            picker.offer(numeric, picks[key] if still_there else ())
        self._value = value
        self.setWindowTitle(table.name)
        self.about.setText(plain(in_words_of_the_bar(f"{table.about} Grey is not a number.")))
        self.reading.offer_sheets(table.arrays.get("sheets", np.array([])).tolist())
        self.tabs.setCurrentWidget(self.grid)
        self.grid.setRowCount(len(rows))
        self.grid.setColumnCount(len(rows[0]))
        self.grid.setHorizontalHeaderLabels(table.arrays["names"].tolist())
        self.grid.setVerticalHeaderLabels(list(map(str, table.arrays["lines"][: len(rows)].tolist())))
        grey = self.palette().color(QPalette.ColorGroup.Disabled, QPalette.ColorRole.WindowText)
        for row, cells in enumerate(rows):
            for column, (text, is_number) in enumerate(cells):
                self.grid.setItem(row, column, item := QTableWidgetItem(text))
                if is_number:
                    item.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
                else:
                    item.setForeground(grey)
        self.grid.resizeColumnsToContents()
        self._check()

    def _picked(self, picker: ColumnList) -> None:
        """A column has one role."""
        for other in self.lists.values():
            if other is not picker:
                other.tick(set(other.ticked) - set(picker.ticked))
        self._soon.start()

    def _changes(self) -> dict[str, Any]:
        settings = self._session.settings
        typed = {
            key: parse_setting(settings.setting(key), entry.text()) for key, entry in self.entries.items()
        }
        changes = {
            self._setting.key: self._value,
            **typed,
            **{key: picker.ticked for key, picker in self.lists.items()},
        }
        return settings.with_table(changes)

    def _check(self) -> None:
        if self._value is None:
            return
        try:
            settings, refusal = self._session.settings.changed(self._changes()), ""
        except InputError as error:
            settings, refusal = None, str(error)
        for key, picker in self.lists.items():
            if settings and not picker.ticked and not picker.hasFocus():  # what stands for none is shown
                picker.tick(settings.in_use(key))
        self.account.setText(plain(in_words_of_the_bar(settings.remark() if settings else "")))
        self.message.setText(plain(in_words_of_the_bar(refusal)))
        self._buttons.button(OK).setEnabled(settings is not None)

    def use(self) -> None:
        try:
            self._session.change(self._changes())
        except InputError as error:
            self.message.setText(plain(str(error)))
        else:
            self.accept()
