"""Says at the start that some work was left unsaved. It never says whose."""

from PySide6.QtWidgets import QFrame, QHBoxLayout

from gui.controls import command_button, text_label
from gui.course.desk import Desk
from gui.preferences import Preferences


class RecoveryNotice(QFrame):
    def __init__(self, desk: Desk, preferences: Preferences) -> None:
        super().__init__()
        self.setObjectName("notice")
        self._preferences, self._newest = (
            preferences,
            next((path.stem for path in desk.autosave.orphans()), ""),
        )
        words = text_label()
        words.setText("The app ended while some work was unsaved. If it was yours, you can get it back.")
        self.recover, self.dismiss = (
            command_button("Recover…", desk.ask_to_recover),
            command_button("Not mine", self._dismiss),
        )
        row = QHBoxLayout(self)
        row.setContentsMargins(8, 4, 4, 4)
        row.addWidget(words, 1)
        row.addWidget(self.recover)
        row.addWidget(self.dismiss)
        desk.changed.connect(self.hide)
        if self._newest in ("", preferences.get("dismissed", "")):
            self.hide()

    def _dismiss(self) -> None:
        """The copy stays for its owner, under File."""
        self._preferences.put("dismissed", self._newest)
        self.hide()
