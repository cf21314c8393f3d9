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
from estlab.gui.form.field import Field
from estlab.gui.form.typed import Entry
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
            self._build_row(grid, row)
        self.column.addLayout(grid)

    def _build_row(self, grid: QGridLayout, row: int) -> None:
        """Add a row's widgets under the headings. They stay hidden until the table is that long."""
        entries = []
        for column, setting in enumerate(self._columns):
            entry = Entry(self.revert)
            entry.setAlignment(Qt.AlignmentFlag.AlignRight)
            entry.setAccessibleName(f"{setting.control.label} {row + 1}")
            entry.editingFinished.connect(self.commit)
            grid.addWidget(entry, row + 1, column)
            entries.append(entry)
        remover = tool_button("Remove this row", partial(self._remove, row))
        remover.setText("−")
        grid.addWidget(remover, row + 1, len(self._columns))
        self.entries.append(entries)
        self.removers.append(remover)

    def value(self) -> Any:
        """Return the values row by row."""
        columns = [getattr(self._session.settings, setting.key) for setting in self._columns]
        return list(zip(*columns, strict=True))

    def show_value(self, value: Any) -> None:
        for row, entries in enumerate(self.entries):
            is_used = row < len(value)
            for column, entry in enumerate(entries):
                entry.setText(spell(value[row][column]) if is_used else "")
                entry.setVisible(is_used)
            self.removers[row].setVisible(is_used)
            self.removers[row].setEnabled(len(value) > 1)
        self.adder.setEnabled(len(value) < len(self.entries))

    def commit(self) -> None:
        """Send what was typed to the session. Refused text stays in its box, to be mended."""
        used_rows = self.entries[: len(self._shown)]
        if not any(entry.isModified() for entries in used_rows for entry in entries):
            return
        try:
            self._change([self._typed_row(entries) for entries in used_rows])
        except InputError as error:
            self.show_message(str(error))
        else:
            self.show_value(self._shown)

    def _typed_row(self, entries: list[Entry]) -> list[Any]:
        """Return a row's numbers. Each box holds one number, though its setting is a list."""
        pairs = zip(self._columns, entries, strict=True)
        return [parse_setting(replace(setting, is_list=False), entry.text()) for setting, entry in pairs]

    def _change(self, rows: Any) -> None:
        keys = [setting.key for setting in self._columns]
        columns = zip(*rows, strict=True)
        self._session.change(dict(zip(keys, columns, strict=True)))

    def _add(self) -> None:
        """Add a row like the last. A whole number goes one further, since a repeat may be refused."""
        new_row = []
        for setting in self._columns:
            values = getattr(self._session.settings, setting.key)
            new_row.append(max(values) + 1 if setting.kind is int else values[-1])
        self._propose_rows([*self._shown, new_row])

    def _remove(self, row: int) -> None:
        self._propose_rows(self._shown[:row] + self._shown[row + 1 :])

    def _propose_rows(self, rows: Any) -> None:
        try:
            self._change(rows)
        except InputError as error:
            self.show_message(str(error))
