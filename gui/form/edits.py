"""The changes that were made during the run."""

from PySide6.QtWidgets import QLabel, QWidget

from estlab.engine.workspace.session import Session
from estlab.gui.controls import command_button, text_label
from estlab.gui.layouts import column_of, row_of
from estlab.gui.theme import plain

_MOST_SHOWN = 4


class EditList(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.text = text_label("muted")
        self.clear = command_button("Clear", self._clear)
        self.clear.setToolTip("Run again with the last settings throughout")
        title = QLabel("<b>Edits during the run</b>")
        column_of(row_of(title, self.clear, grows=title), self.text, on=self, margins=(4, 4, 0, 0), gap=2)

    def refresh(self) -> None:
        edits = self._session.settings.edits
        lines = [str(edit) for edit in edits[-_MOST_SHOWN:]]
        if len(edits) > _MOST_SHOWN:
            lines.insert(0, f"{len(edits) - _MOST_SHOWN} earlier, then")
        self.text.setText("<br>".join(map(plain, lines)))
        self.setVisible(bool(edits))

    def _clear(self) -> None:
        settings = self._session.settings
        self._session.apply(settings.at(settings.edits[-1].iteration))
