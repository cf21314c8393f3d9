"""Asks whose work this is."""

from collections.abc import Callable

from PySide6.QtWidgets import QFormLayout, QLabel, QLineEdit, QWidget

from estlab.engine.lessons.lesson import Student
from estlab.gui.dialogs import CANCEL, OK, Dialog

_WHY = (
    "Your name and ID go into your saved work and your report. If the app is ever killed, the ID is what "
    "brings your unsaved work back, for you alone. A lecturer may use any word."
)
_CORRECT = (
    "You can correct a slip in your name or ID. Your answers stay, and so do the settings that the first ID "
    "chose. Your teacher sees both IDs. For another person's work, choose File ▸ New work."
)
_RECOVER = "Give the ID that the lost work was under. Leave it empty if you had given none."


class IdentityDialog(Dialog):
    def __init__(self, parent: QWidget, given: Callable[[Student], object]) -> None:
        super().__init__(parent)
        self.name, self.id = QLineEdit(maxLength=100), QLineEdit(maxLength=60)
        self._why, self._needs_both = QLabel(_WHY, wordWrap=True), True
        self._buttons = self.button_box(OK | CANCEL)
        self._buttons.accepted.connect(self.accept)
        self.accepted.connect(
            lambda: given(Student(" ".join(self.name.text().split()), self.id.text().strip()))
        )
        self._form = QFormLayout(self)
        self._form.addRow(self._why)
        for label, entry in (("&Name", self.name), ("Student &ID", self.id)):
            self._form.addRow(label, entry)
            entry.textChanged.connect(self._check)
        self._form.addRow(self._buttons)
        self._form.setSizeConstraint(QFormLayout.SizeConstraint.SetFixedSize)
        self._why.setFixedWidth(400)

    def ask(self, known: Student | None, has_answers: bool) -> None:
        self.name.setText(known.name if known else "")
        self.id.setText(known.id if known else "")
        self._why.setText(_CORRECT if has_answers else _WHY)
        self._check()
        self.name.setFocus()
        self.open()

    def ask_only_the_id(self) -> None:
        self._needs_both = False
        self._why.setText(_RECOVER)
        self._form.setRowVisible(self.name, False)
        self.id.setFocus()
        self.open()

    def _check(self) -> None:
        complete = bool(self.name.text().strip() and self.id.text().strip()) or not self._needs_both
        self._buttons.button(OK).setEnabled(complete)
