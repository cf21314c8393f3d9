"""What every field of the form does, whatever its widgets."""

from typing import Any

from PySide6.QtWidgets import QCheckBox, QWidget

from estlab.engine.core.errors import InputError
from estlab.engine.core.settings import Setting
from estlab.engine.workspace.session import Session
from estlab.gui.controls import keep_keys, say, text_label
from estlab.gui.layouts import FLUSH, column_of, row_of
from estlab.gui.theme import rich, tooltip


class Field(QWidget):
    """Shows a setting, sends changes to the session, and says beside itself why one was refused.

    A kind of field gives `build` and `show_value`, and calls `propose` when the user changes it.
    """

    def __init__(self, setting: Setting, session: Session) -> None:
        super().__init__()
        self.setting = setting
        self.refusal = ""
        self._session = session
        self._shown: Any = None  # It is the last value that the session accepted.
        self._locked: bool | None = None
        self.message = text_label("error")
        self.message.hide()
        self.column = column_of(on=self, margins=FLUSH, gap=1)
        self.build()
        self.column.addWidget(self.message)
        self.show_lock(False)

    def build(self) -> None:
        """Make the widgets, and add them to `column`."""
        raise NotImplementedError

    def show_value(self, value: Any) -> None:
        """Make the widgets show this value, without proposing it."""
        raise NotImplementedError

    def keys(self) -> list[str]:
        """Return the settings that this field changes. A table has one for each column."""
        if table := self.setting.control.table:
            return [column.key for column in self._session.settings.columns(table)]
        return [self.setting.key]

    def value(self) -> Any:
        """Return the value that holds at the moment on screen."""
        return getattr(self._session.settings_in_force, self.setting.key)

    def refresh(self) -> None:
        """Follow the session. While the value stays the same, text that is being typed is left alone."""
        value = self.value()
        if value != self._shown or not self.message.isHidden():
            self._shown = value
            self.revert()

    def revert(self) -> None:
        """Drop what was typed or refused, and show the accepted value."""
        self.show_message("")
        self.show_value(self._shown)

    def propose(self, value: Any, gesture: object = None) -> None:
        """Ask the session for this value. Changes with the same gesture, such as one drag, undo together."""
        try:
            self._session.change({self.setting.key: value}, gesture)
        except InputError as error:
            self.show_value(self._shown)
            self.show_message(str(error))

    def show_message(self, text: str) -> None:
        self.refusal = text
        say(self.message, text)

    def show_lock(self, locked: bool) -> None:
        """Disable or enable the field, and make its tooltip say why."""
        if locked == self._locked:
            return
        self._locked = locked
        setting = self.setting
        about = "This step of the lesson locks it." if locked else f"{setting.key} is {setting.expects()}."
        self.setToolTip(tooltip(setting.control.help, about))
        self.setEnabled(not locked)

    def add_row(self, *widgets: QWidget, grows: QWidget | None = None) -> None:
        """Add the label, and then the widgets. The label takes the spare room, unless `grows` does."""
        self.label = text_label(html=rich(self.setting.control.label))
        self.label.setWordWrap(False)
        self.column.addLayout(row_of(self.label, *widgets, grows=grows or self.label, gap=5))


def with_unicode_subscripts(label: str) -> str:
    """Return the label for a check box or a list, which take no markup."""
    return label.replace("_t", "ₜ").replace("_x", "ₓ").replace("_y", "ᵧ")


def check_box(label: str) -> QCheckBox:
    return keep_keys(QCheckBox(with_unicode_subscripts(label)))
