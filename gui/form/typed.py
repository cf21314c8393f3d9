"""Fields whose value is typed: a text, a number with its slider, or a list of numbers."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from estlab.engine.core.errors import InputError
from estlab.engine.core.setting_text import parse_setting
from estlab.engine.core.settings import spell
from estlab.gui.controls import Slider, keep_keys, named, release_keys, text_label
from estlab.gui.form.field import Field, check_box
from estlab.gui.form.scales import nearest_stop, slider_values
from estlab.gui.layouts import row_of
from estlab.gui.theme import rich, tooltip


class Entry(QLineEdit):
    """A box to type in. Escape drops the text. Once nothing is pending, the keys go back to the window."""

    def __init__(self, revert: Callable[[], None]) -> None:
        super().__init__()
        self._revert = revert
        keep_keys(self)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._revert()
        else:
            super().keyPressEvent(event)
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape) and not self.isModified():
            release_keys(self)


class TypedField(Field):
    """Refused text stays in the box, to be mended."""

    def build(self) -> None:
        entry = self.make_entry()
        self.add_row(entry, grows=entry)

    def make_entry(self) -> Entry:
        self.entry = named(Entry(self.revert), self.setting.control.label)
        self.entry.editingFinished.connect(self.commit)
        return self.entry

    def show_value(self, value: Any) -> None:
        self.entry.setText(spell(value))
        self.entry.setCursorPosition(0)

    def show_message(self, text: str) -> None:
        super().show_message(text)
        if bool(self.entry.property("refused")) != bool(text):
            self.entry.setProperty("refused", bool(text))
            self.entry.style().polish(self.entry)  # The style sheet reads the property only now.

    def commit(self) -> None:
        """Send what was typed to the session."""
        if not self.entry.isModified():
            return
        try:
            self._session.change({self.setting.key: parse_setting(self.setting, self.entry.text())})
        except InputError as error:
            self.show_message(str(error))
        else:
            self.show_value(self._shown)


class NumberField(TypedField):
    """A number in a narrow box, above a slider if the setting has a range for one."""

    def build(self) -> None:
        entry = self.make_entry()
        entry.setAlignment(Qt.AlignmentFlag.AlignRight)
        entry.setMinimumWidth(52)
        entry.setMaximumWidth(78)
        if unit := self.setting.control.unit:
            self.add_row(text_label("muted", rich(unit)), entry)
        else:
            self.add_row(entry)
        self.slider: Slider | None = None
        if self.setting.control.slider:
            self._stops = slider_values(self.setting)
            self.slider = named(Slider(), self.setting.control.label)
            self.slider.setRange(0, len(self._stops) - 1)
            self.slider.valueChanged.connect(self._slide)
            self._below = row_of(self.slider, grows=self.slider)
            self.column.addLayout(self._below)

    def add_beside_slider(self, widget: QWidget) -> None:
        self._below.addWidget(widget)

    def show_value(self, value: Any) -> None:
        super().show_value(value)
        if self.slider:
            self.slider.show_value(nearest_stop(self._stops, value))

    def _slide(self, stop: int) -> None:
        assert self.slider is not None
        self.propose(self._stops[stop], self.slider.gesture)


class ListField(TypedField):
    """A list of numbers that can be switched off and on again."""

    def build(self) -> None:
        self._chosen: tuple[float, ...] = ()  # The user's own values come back when it is switched on.
        self.switch = check_box(self.setting.control.label)
        self.switch.clicked.connect(self.turn)
        self.column.addWidget(self.switch)
        self.column.addWidget(self.make_entry())
        how = "Type 0, 5, 10 or a range, first:step:last." if self.setting.control.longest > 1 else ""
        self.entry.setToolTip(tooltip(self.setting.control.help, how))

    def show_value(self, value: Any) -> None:
        super().show_value(value)
        if value:
            self._chosen = () if value == self._session.settings.suggested(self.setting.key) else value
        self.switch.setChecked(bool(value))
        self.entry.setVisible(bool(value))

    def turn(self, on: bool) -> None:
        """Fill the list with the user's last values or else the suggested ones, or empty it."""
        if on:
            self.propose(self._chosen or self._session.settings.suggested(self.setting.key))
        else:
            self.propose(())
