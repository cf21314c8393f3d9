"""Shows how a table was read, and lets the user pick its columns."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QSpinBox,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from engine.attached import Attached
from engine.errors import InputError
from engine.files.attachments import attach
from engine.files.tables import split_options, with_options
from engine.labs import preview_of
from engine.settings import Setting, Settings, spell
from engine.typed import read_typed
from gui.controls import named, text_label
from gui.session import Session
from gui.tasks import Task
from gui.theme import plain

_CHECKED, _UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked


class ColumnList(QListWidget):
    """A tick goes to every selected column, so a hundred can be picked with Shift."""

    def __init__(self, setting: Setting, names: list[str]) -> None:
        super().__init__()
        self._single = setting.control.longest == 1
        self.setAccessibleName(setting.control.label)
        self.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        for name in names:
            QListWidgetItem(name, self).setCheckState(_UNCHECKED)
        self.itemChanged.connect(self._spread)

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


class ColumnsDialog(QDialog):
    def __init__(self, parent: QWidget | None, session: Session, setting: Setting, value: str) -> None:
        super().__init__(parent.window() if parent else None)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._session, self._setting, self._value = session, setting, value
        table, rows, numeric = preview_of(value)
        self.setWindowTitle(table.name)
        about, self.account, self.message = text_label(), text_label(), text_label("error")
        about.setText(
            plain(f"{table.about} These are the first rows as they were read. Grey is not a number.")
        )
        self.grid = self._preview(table, rows)
        self._buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel, self
        )
        self._buttons.accepted.connect(self.use)
        self._buttons.rejected.connect(self.reject)
        self._soon = QTimer(self, singleShot=True, interval=120)
        self._soon.timeout.connect(self._check)

        self.lists: dict[str, ColumnList] = {}
        self.entries: dict[str, QLineEdit] = {}
        roles = QGridLayout()
        picks = (getattr(session.settings, key) for key in setting.control.roles)
        still_there = {name for names in picks for name in names if isinstance(name, str)} <= set(numeric)
        for place, role in enumerate(map(session.settings.setting, setting.control.roles)):
            roles.addWidget(label := QLabel(role.control.label), 0, place)
            label.setToolTip(plain(role.control.help))
            if role.control.widget == "columns":
                self.lists[role.key] = picker = ColumnList(role, numeric)
                picker.tick(getattr(session.settings, role.key) if still_there else ())
                picker.itemChanged.connect(lambda item, picker=picker: self._picked(picker))
                roles.addWidget(picker, 1, place)
            else:
                self.entries[role.key] = entry = named(
                    QLineEdit(spell(getattr(session.settings, role.key))), role.control.label
                )
                entry.setPlaceholderText("Such as -200; 9999")
                entry.textChanged.connect(self._soon.start)
                roles.addWidget(entry, 1, place, Qt.AlignmentFlag.AlignTop)
        column = QVBoxLayout(self)
        column.addWidget(about)
        column.addLayout(self._reading(table))
        column.addWidget(self.grid, 1)
        column.addLayout(roles, 1 if self.lists else 0)
        for widget in (self.account, self.message, self._buttons):
            column.addWidget(widget)
        next(iter(self.lists.values()), self.grid).setFocus()
        self.resize(860, 600)
        self._check()

    def _reading(self, table: Attached) -> QHBoxLayout:
        """Lets the user overrule the sheet and the header, while the file is still there."""
        row, path = QHBoxLayout(), Path(table)
        self.sheet, self.header = named(QComboBox(), "Sheet"), named(QSpinBox(), "Row of the names")
        self.sheet.addItems(sheets := table.arrays.get("sheets", np.array([])).tolist())
        self.header.setRange(0, 10**6)
        self.header.setSpecialValueText("None")
        self.header.setKeyboardTracking(False)
        self.header.setValue(header_row := int(table.arrays.get("header_row", -1)))
        is_open = header_row >= 0 and path.is_absolute() and split_options(path)[0].is_file()
        for text, widget, offered in (
            ("Sheet", self.sheet, is_open and len(sheets) > 1),
            ("Names are in row", self.header, is_open),
        ):
            for each in (QLabel(text), widget):
                row.addWidget(each)  # also if hidden: with no parent it would outlive the dialog
                if not offered:
                    each.hide()
        row.addStretch()
        self.sheet.activated.connect(
            lambda: self._read_again(with_options(path, self.sheet.currentText(), None))
        )
        self.header.valueChanged.connect(
            lambda n: self._read_again(with_options(path, self.sheet.currentText(), n))
        )
        return row

    def _read_again(self, path: Path) -> None:
        def show(table: Attached) -> None:
            self.reject()
            ColumnsDialog(self.parentWidget(), self._session, self._setting, table).open()

        Task(self, f"Reading {path.name}", partial(attach, self._setting, path), show, self._refuse)

    def _refuse(self, message: str) -> None:
        self.message.setText(plain(message))

    def _preview(self, table: Attached, rows: list[list[tuple[str, bool]]]) -> QTableWidget:
        grid = named(QTableWidget(len(rows), len(rows[0])), "The first rows")
        grid.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        grid.setTabKeyNavigation(False)
        grid.setHorizontalHeaderLabels(table.arrays["names"].tolist())
        grid.setVerticalHeaderLabels(list(map(str, table.arrays["lines"][: len(rows)].tolist())))
        grid.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        for row, cells in enumerate(rows):
            for column, (text, is_number) in enumerate(cells):
                grid.setItem(row, column, item := QTableWidgetItem(text))
                if is_number:
                    item.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
                else:
                    item.setForeground(
                        self.palette().color(QPalette.ColorGroup.Disabled, QPalette.ColorRole.WindowText)
                    )
        grid.resizeColumnsToContents()
        return grid

    def _picked(self, picker: ColumnList) -> None:
        """A column has one role."""
        for other in self.lists.values():
            if other is not picker:
                other.tick(set(other.ticked) - set(picker.ticked))
        self._soon.start()

    def _changes(self) -> dict[str, Any]:
        settings = self._session.settings
        typed = {key: read_typed(settings.setting(key), entry.text()) for key, entry in self.entries.items()}
        changes = {
            self._setting.key: self._value,
            **typed,
            **{key: picker.ticked for key, picker in self.lists.items()},
        }
        return settings.with_table(changes)

    def _check(self) -> Settings | None:
        try:
            settings, refusal = self._session.settings.changed(self._changes()), ""
        except InputError as error:
            settings, refusal = None, str(error)
        for key, picker in self.lists.items():
            if settings and not picker.ticked and not picker.hasFocus():  # what stands for none is shown
                picker.tick(settings.in_use(key))
        self.account.setText(plain(settings.remark() if settings else ""))
        self.message.setText(plain(refusal))
        self._buttons.button(QDialogButtonBox.StandardButton.Ok).setEnabled(settings is not None)
        return settings

    def use(self) -> None:
        try:
            self._session.change(self._changes())
        except InputError as error:
            self.message.setText(plain(str(error)))
        else:
            self.accept()
