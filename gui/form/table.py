"""Lists that belong together, such as a prior's components, as one table."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QToolButton

from estlab.engine.core.errors import InputError
from estlab.engine.core.setting_text import parse_setting
from estlab.engine.core.settings import spell
from estlab.gui.controls import text_label, tool_button
from estlab.gui.form.fields import Entry, Field
from estlab.gui.theme import rich, tooltip


class TableField(Field):
    """A row comes or goes in every list at once, so their lengths always match."""

    def build(self) -> None:
        self._columns = self._session.settings.columns(self.setting.control.table)
        self.entries: list[list[Entry]] = []
        self.removers: list[QToolButton] = []
        self.adder = tool_button("Add a row", self._add)
        self.adder.setText("+")
        grid = QGridLayout()
        grid.setSpacing(3)
        for column, setting in enumerate(self._columns):
            heading = text_label("muted", rich(setting.control.label))
            heading.setToolTip(tooltip(setting.control.help, f"{setting.key} is {setting.expects()}."))
            grid.addWidget(heading, 0, column, Qt.AlignmentFlag.AlignRight)
        grid.addWidget(self.adder, 0, len(self._columns))
        for row in range(self.setting.control.longest):
            self.entries.append([Entry(self.revert) for _ in self._columns])
            for column, (entry, setting) in enumerate(zip(self.entries[row], self._columns, strict=True)):
                entry.setAlignment(Qt.AlignmentFlag.AlignRight)
                entry.setAccessibleName(f"{setting.control.label} {row + 1}")
                entry.editingFinished.connect(self.commit)
                grid.addWidget(entry, row + 1, column)
            self.removers.append(tool_button("Remove this row", partial(self._remove, row)))
            self.removers[row].setText("−")
            grid.addWidget(self.removers[row], row + 1, len(self._columns))
        self.column.addLayout(grid)

    def value(self) -> Any:
        """Give the values row by row."""
        return list(
            zip(*(getattr(self._session.settings, setting.key) for setting in self._columns), strict=True)
        )

    def show_value(self, value: Any) -> None:
        for row, entries in enumerate(self.entries):
            for column, entry in enumerate(entries):
                entry.setText(spell(value[row][column]) if row < len(value) else "")
                entry.setVisible(row < len(value))
            self.removers[row].setVisible(row < len(value))
            self.removers[row].setEnabled(len(value) > 1)
        self.adder.setEnabled(len(value) < len(self.entries))

    def commit(self) -> None:
        typed = self.entries[: len(self._shown)]
        if not any(entry.isModified() for entries in typed for entry in entries):
            return
        single = [replace(setting, is_list=False) for setting in self._columns]
        try:
            self._change(
                [[parse_setting(s, e.text()) for s, e in zip(single, row, strict=True)] for row in typed]
            )
        except InputError as error:
            self.show_message(str(error))
        else:
            self.show_value(self._shown)

    def _change(self, rows: Any) -> None:
        lists = zip(self._columns, zip(*rows, strict=True), strict=True)
        self._session.change({setting.key: values for setting, values in lists})

    def _add(self) -> None:
        """Like the last row, but one further on in whole-number columns, where a repeat may be refused."""
        like = zip(self._columns, zip(*self._shown, strict=True), strict=True)
        self._try([*self._shown, [max(values) + 1 if s.kind is int else values[-1] for s, values in like]])

    def _remove(self, row: int) -> None:
        self._try(self._shown[:row] + self._shown[row + 1 :])

    def _try(self, rows: Any) -> None:
        try:
            self._change(rows)
        except InputError as error:
            self.show_message(str(error))
