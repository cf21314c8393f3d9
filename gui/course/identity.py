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

_LONGEST_NAME = 100
_LONGEST_ID = 60
_TEXT_WIDTH = 400  # pixels


class IdentityDialog(Dialog):
    def __init__(self, parent: QWidget, given: Callable[[Student], object]) -> None:
        """`given` is called with the name and the ID, unless the user cancels."""
        super().__init__(parent)
        self.name = QLineEdit(maxLength=_LONGEST_NAME)
        self.id = QLineEdit(maxLength=_LONGEST_ID)
        self._needs_both = True
        self._why = QLabel(_WHY, wordWrap=True)
        self._why.setFixedWidth(_TEXT_WIDTH)
        self._buttons = self.button_box(OK | CANCEL)
        self._buttons.accepted.connect(self.accept)
        self.accepted.connect(lambda: given(self._student()))

        self._form = QFormLayout(self)
        self._form.addRow(self._why)
        for label, entry in (("&Name", self.name), ("Student &ID", self.id)):
            self._form.addRow(label, entry)
            entry.textChanged.connect(self._enable_ok)
        self._form.addRow(self._buttons)
        self._form.setSizeConstraint(QFormLayout.SizeConstraint.SetFixedSize)

    def ask(self, known: Student | None, has_answers: bool) -> None:
        """Ask for a name and an ID, or let the known ones be corrected."""
        self.name.setText(known.name if known else "")
        self.id.setText(known.id if known else "")
        self._why.setText(_CORRECT if has_answers else _WHY)
        self._enable_ok()
        self.name.setFocus()
        self.open()

    def ask_only_the_id(self) -> None:
        """Ask for the ID that opens a recovery copy. It may be left empty."""
        self._needs_both = False
        self._why.setText(_RECOVER)
        self._form.setRowVisible(self.name, False)
        self.id.setFocus()
        self.open()

    def _student(self) -> Student:
        """Give what was typed, without stray spaces."""
        return Student(" ".join(self.name.text().split()), self.id.text().strip())

    def _enable_ok(self) -> None:
        student = self._student()
        has_both = bool(student.name and student.id)
        self._buttons.button(OK).setEnabled(has_both or not self._needs_both)
