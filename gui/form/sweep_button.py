"""The switch beside a setting that plots the results against it."""

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QToolButton

from estlab.gui.controls import keep_keys
from estlab.gui.form.typed import ListField, NumberField
from estlab.gui.theme import Theme, tooltip


class SweepButton(QToolButton):
    """It stands for the switch of the list that holds the swept values."""

    def __init__(self, field: NumberField, values: ListField, theme: Theme) -> None:
        super().__init__()
        self._field = field
        self._values = values
        self._theme = theme
        keep_keys(self)
        self.setObjectName("sweep")
        self.setCheckable(True)
        self.setAccessibleName(f"Sweep {field.setting.control.label}")
        self.setToolTip(tooltip("Plot against this setting", "Its values are in the group Sweeps."))
        self.clicked.connect(self._turn)
        theme.changed.connect(self._restyle)
        self._restyle()
        field.add_beside_slider(self)

    def refresh(self) -> None:
        self.setChecked(bool(self._values.value()))
        self.setEnabled(self._values.isEnabled())

    def _turn(self, on: bool) -> None:
        self._values.turn(on)
        self.refresh()
        self._field.show_message(self._values.refusal)

    def _restyle(self) -> None:
        side = self._theme.font().pointSize() + 6
        self.setIcon(self._theme.icon("sweep"))
        self.setIconSize(QSize(side, side))
