"""Says at the start that some work was left unsaved. It never says whose."""

from PySide6.QtWidgets import QFrame

from estlab.engine.workspace.workspace import Workspace
from estlab.gui.controls import command_button, text_label
from estlab.gui.course.work_dialogs import WorkDialogs
from estlab.gui.layouts import row_of
from estlab.gui.preferences import Preferences


class RecoveryNotice(QFrame):
    def __init__(self, workspace: Workspace, work: WorkDialogs, preferences: Preferences) -> None:
        super().__init__()
        self.setObjectName("notice")
        self._preferences = preferences
        self._newest = next((path.stem for path in work.autosave.orphans()), "")
        words = text_label(
            html="The app ended while some work was unsaved. If it was yours, you can get it back."
        )
        self.recover = command_button("Recover…", work.ask_to_recover)
        self.dismiss = command_button("Not mine", self._dismiss)
        row_of(words, self.recover, self.dismiss, on=self, grows=words, margins=(8, 4, 4, 4))
        workspace.loaded.connect(self.hide)
        workspace.saved.connect(self.hide)
        workspace.lessons.signed_in.connect(self.hide)
        if self._newest in ("", preferences.get("dismissed", "")):
            self.hide()

    def _dismiss(self) -> None:
        """The copy stays for its owner, under File."""
        self._preferences.put("dismissed", self._newest)
        self.hide()
