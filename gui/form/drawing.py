"""The field that holds a drawing pad."""

from typing import Any

from estlab.engine.core.errors import InputError
from estlab.engine.core.settings import Setting
from estlab.engine.workspace.session import Session
from estlab.gui.controls import command_button
from estlab.gui.form.field import Field
from estlab.gui.form.pad import Pad
from estlab.gui.theme import Theme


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
            count = len(self.pad.points)
            is_full = count == self.setting.control.longest
            self.show_message(f"The drawing is full, at {count:,} points." if is_full else "")
