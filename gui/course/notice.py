"""Says at the start that some work was left unsaved. It never says whose."""

from PySide6.QtWidgets import QFrame, QHBoxLayout

from engine.workspace.workspace import Workspace
from gui.controls import command_button, text_label
from gui.course.work_dialogs import WorkDialogs
from gui.preferences import Preferences


class RecoveryNotice(QFrame):
    def __init__(self, workspace: Workspace, work: WorkDialogs, preferences: Preferences) -> None:
        super().__init__()
        self.setObjectName("notice")
        self._preferences, self._newest = (
            preferences,
            next((path.stem for path in work.autosave.orphans()), ""),
        )
        words = text_label()
        words.setText("The app ended while some work was unsaved. If it was yours, you can get it back.")
        self.recover, self.dismiss = (
            command_button("Recover…", work.ask_to_recover),
            command_button("Not mine", self._dismiss),
        )
        row = QHBoxLayout(self)
        row.setContentsMargins(8, 4, 4, 4)
        row.addWidget(words, 1)
        row.addWidget(self.recover)
        row.addWidget(self.dismiss)
        workspace.loaded.connect(self.hide)
        workspace.saved.connect(self.hide)
        workspace.lessons.signed_in.connect(self.hide)
        if self._newest in ("", preferences.get("dismissed", "")):
            self.hide()

    def _dismiss(self) -> None:
        """The copy stays for its owner, under File."""
        self._preferences.put("dismissed", self._newest)
        self.hide()
