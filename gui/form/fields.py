"""One widget for each kind of setting."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QWidget

from estlab.engine.core.errors import InputError
from estlab.engine.core.setting_text import parse_setting
from estlab.engine.core.settings import Setting, spell
from estlab.engine.workspace.session import Session
from estlab.gui.controls import (
    Choice,
    Slider,
    command_button,
    keep_keys,
    named,
    release_keys,
    say,
    text_label,
)
from estlab.gui.form.pad import Pad
from estlab.gui.form.scales import nearest_stop, slider_values
from estlab.gui.layouts import FLUSH, column_of, row_of
from estlab.gui.theme import Theme, rich, tooltip


class Field(QWidget):
    """Shows a setting, sends changes to the session, and says beside itself why one was refused."""

    def __init__(self, setting: Setting, session: Session) -> None:
        super().__init__()
        self.setting, self._session = setting, session
        self._shown: Any = None
        self.refusal = ""
        self.message = text_label("error")
        self.message.hide()
        self.column = column_of(on=self, margins=FLUSH, gap=1)
        self.build()
        self.column.addWidget(self.message)
        self._locked: bool | None = None
        self.show_lock(False)

    def keys(self) -> list[str]:
        table = self.setting.control.table
        return [s.key for s in self._session.settings.columns(table)] if table else [self.setting.key]

    def show_lock(self, locked: bool) -> None:
        if locked != self._locked:
            self._locked, setting = locked, self.setting
            about = (
                "This step of the lesson locks it." if locked else f"{setting.key} is {setting.expects()}."
            )
            self.setToolTip(tooltip(setting.control.help, about))
            self.setEnabled(not locked)

    def build(self) -> None:
        raise NotImplementedError

    def show_value(self, value: Any) -> None:
        raise NotImplementedError

    def value(self) -> Any:
        return getattr(self._session.settings_in_force, self.setting.key)

    def refresh(self) -> None:
        value = self.value()
        if value != self._shown or not self.message.isHidden():
            self._shown = value
            self.show_message("")
            self.show_value(value)

    def show_message(self, text: str) -> None:
        self.refusal = text
        say(self.message, text)

    def propose(self, value: Any, gesture: object = None) -> None:
        try:
            self._session.change({self.setting.key: value}, gesture)
        except InputError as error:
            self.show_value(self._shown)
            self.show_message(str(error))

    def revert(self) -> None:
        self.show_message("")
        self.show_value(self._shown)

    def add_row(self, *widgets: QWidget, stretch: int = 0) -> None:
        """Add the label, and then the widgets. `stretch` is the position that takes the spare room."""
        self.label = text_label(html=rich(self.setting.control.label))
        self.label.setWordWrap(False)
        parts = self.label, *widgets
        self.column.addLayout(row_of(*parts, grows=parts[stretch], gap=5))


class Entry(QLineEdit):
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
        self.add_row(self.make_entry(), stretch=1)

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
            self.entry.style().polish(self.entry)

    def commit(self) -> None:
        if not self.entry.isModified():
            return
        try:
            self._session.change({self.setting.key: parse_setting(self.setting, self.entry.text())})
        except InputError as error:
            self.show_message(str(error))
        else:
            self.show_value(self._shown)


class NumberField(TypedField):
    def build(self) -> None:
        entry, unit = self.make_entry(), text_label("muted", rich(self.setting.control.unit))
        entry.setAlignment(Qt.AlignmentFlag.AlignRight)
        entry.setMinimumWidth(52)
        entry.setMaximumWidth(78)
        self.add_row(*([unit] if self.setting.control.unit else []), entry)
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
        self.propose(self._stops[stop], self.slider and self.slider.gesture)


class ListField(TypedField):
    """A list of numbers that can be switched off and on again."""

    def build(self) -> None:
        self._chosen: tuple[float, ...] = ()
        self.switch = _check_box(self.setting.control.label)
        self.switch.clicked.connect(self.turn)
        self.column.addWidget(self.switch)
        self.column.addWidget(self.make_entry())
        how = "Type 0, 5, 10 or a range, first:step:last." * (self.setting.control.longest > 1)
        self.entry.setToolTip(tooltip(self.setting.control.help, how))

    def show_value(self, value: Any) -> None:
        super().show_value(value)
        if value:
            self._chosen = () if value == self._session.settings.suggested(self.setting.key) else value
        self.switch.setChecked(bool(value))
        self.entry.setVisible(bool(value))

    def turn(self, on: bool) -> None:
        self.propose((self._chosen or self._session.settings.suggested(self.setting.key)) if on else ())


class SwitchField(Field):
    def build(self) -> None:
        self.switch = _check_box(self.setting.control.label)
        self.switch.clicked.connect(self._switch)
        self.column.addWidget(self.switch)

    def show_value(self, value: Any) -> None:
        self.switch.setChecked(value)

    def _switch(self, on: bool) -> None:
        self.propose(on)


class ChoiceField(Field):
    def build(self) -> None:
        self.box = keep_keys(named(QComboBox(), self.setting.control.label))
        for value, label in self.setting.control.options.items():
            self.box.addItem(label, value)
        self.box.activated.connect(self._choose)
        self.add_row(self.box)

    def show_value(self, value: Any) -> None:
        self.box.setCurrentIndex(self.box.findData(value))

    def _choose(self, index: int) -> None:
        self.propose(self.box.itemData(index))


class PairField(Field):
    """Two different options, in order. If it is empty by default, it can be switched off."""

    def build(self) -> None:
        control = self.setting.control
        self.boxes = [Choice(f"{control.label}, {place}") for place in ("first", "second")]
        for place, box in enumerate(self.boxes):
            if not (place or self.setting.default):
                box.addItem("Nothing", "")
            for value, label in control.options.items():
                box.addItem(_unicode(label), value)
            box.activated.connect(partial(self._choose, place))
        self.add_row(self.boxes[0], stretch=1)
        self._second = QWidget()
        row_of(text_label(html="and"), self.boxes[1], on=self._second, grows=self.boxes[1], margins=FLUSH)
        self.column.addWidget(self._second)

    def value(self) -> Any:
        return self._session.settings_in_force.in_use(self.setting.key)

    def show_value(self, value: Any) -> None:
        for box, option in zip(self.boxes, value or ("", ""), strict=True):
            box.setCurrentIndex(box.findData(option))
        self._second.setVisible(bool(value))

    def _choose(self, place: int, index: int) -> None:
        """Choosing the option that the other box holds swaps the two."""
        chosen = self.boxes[place].itemData(index)
        old = self._shown or tuple(self.setting.control.options)
        other = old[place] if chosen == old[1 - place] else old[1 - place]
        self.propose([] if not chosen else [other, chosen] if place else [chosen, other])


class ChoicesField(Field):
    def build(self) -> None:
        self.boxes = {value: _check_box(label) for value, label in self.setting.control.options.items()}
        for box in self.boxes.values():
            box.clicked.connect(self._choose)
            self.column.addWidget(box)

    def show_value(self, value: Any) -> None:
        for option, box in self.boxes.items():
            box.setChecked(option in value)

    def _choose(self) -> None:
        self.propose([option for option, box in self.boxes.items() if box.isChecked()])


class DrawingField(Field):
    """An empty pad is refused like any bad value: it stays, with its message, and the run goes on."""

    def __init__(self, setting: Setting, session: Session, theme: Theme) -> None:
        assert setting.control.limits is not None
        self.pad = Pad(theme, setting.control.limits, setting.control.longest)
        super().__init__(setting, session)

    def build(self) -> None:
        self.clear = command_button("Clear", self.pad.clear)
        self.pad.drawn.connect(self._commit)
        self.add_row(self.clear)
        self.column.addWidget(self.pad)

    def show_value(self, value: Any) -> None:
        self.pad.show_points(value)

    def _commit(self) -> None:
        try:
            self._session.change({self.setting.key: self.pad.points})
        except InputError:
            self.show_message(
                "The drawing is empty. Draw at least one point; until then the old one is used."
            )
        else:
            full = len(self.pad.points) == self.setting.control.longest
            self.show_message(f"The drawing is full, at {len(self.pad.points):,} points." * full)


def _unicode(label: str) -> str:
    """Check boxes and lists take no markup, so their subscripts are Unicode's."""
    return label.replace("_t", "ₜ").replace("_x", "ₓ").replace("_y", "ᵧ")


def _check_box(label: str) -> QCheckBox:
    return keep_keys(QCheckBox(_unicode(label)))


def field_for(setting: Setting, session: Session, theme: Theme) -> Field:
    if setting.kind is tuple:
        return DrawingField(setting, session, theme)
    if setting.control.widget == "pair":
        return PairField(setting, session)
    if setting.control.options:
        return (ChoicesField if setting.is_list else ChoiceField)(setting, session)
    if setting.is_list:
        return ListField(setting, session)
    kinds: dict[type, type[Field]] = {
        bool: SwitchField,
        str: TypedField,
        int: NumberField,
        float: NumberField,
    }
    return kinds[setting.kind](setting, session)
