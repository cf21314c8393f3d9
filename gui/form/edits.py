"""The changes that were made during the run."""

from PySide6.QtWidgets import QHBoxLayout, QLabel, QVBoxLayout, QWidget

from engine.workspace.session import Session
from gui.controls import command_button, text_label
from gui.theme import plain

_MOST_SHOWN = 4


class EditList(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.text = text_label("muted")
        self.clear = command_button("Clear", self._clear)
        self.clear.setToolTip("Run again with the last settings throughout")
        header = QHBoxLayout()
        header.addWidget(QLabel("<b>Edits during the run</b>"), 1)
        header.addWidget(self.clear)
        column = QVBoxLayout(self)
        column.setContentsMargins(4, 4, 0, 0)
        column.setSpacing(2)
        column.addLayout(header)
        column.addWidget(self.text)

    def refresh(self) -> None:
        edits = self._session.settings.edits
        earlier = [f"{len(edits) - _MOST_SHOWN} earlier, then"] * (len(edits) > _MOST_SHOWN)
        self.text.setText("<br>".join(plain(str(line)) for line in (*earlier, *edits[-_MOST_SHOWN:])))
        self.setVisible(bool(edits))

    def _clear(self) -> None:
        settings = self._session.settings
        self._session.apply(settings.at(settings.edits[-1].iteration))
