"""Says at the start that some work was left unsaved. It never says whose."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame

from estlab.engine.workspace.workspace import Workspace
from estlab.gui.controls import command_button, text_label
from estlab.gui.layouts import row_of
from estlab.gui.preferences import Preferences
from estlab.gui.recovery.autosave import Autosave

_WORDS = "The app ended while some work was unsaved. If it was yours, you can get it back."


class RecoveryNotice(QFrame):
    def __init__(
        self,
        workspace: Workspace,
        autosave: Autosave,
        preferences: Preferences,
        recover: Callable[[], object],
    ) -> None:
        super().__init__()
        self.setObjectName("notice")
        self._preferences = preferences
        self._newest_copy = next((path.stem for path in autosave.orphans()), "")
        words = text_label(html=_WORDS)
        self.recover = command_button("Recover…", recover)
        self.dismiss = command_button("Not mine", self._dismiss)
        row_of(words, self.recover, self.dismiss, on=self, grows=words, margins=(8, 4, 4, 4))
        for event in (workspace.loaded, workspace.saved, workspace.lessons.signed_in):
            event.connect(self.hide)
        if not self._newest_copy or self._newest_copy == preferences.get("dismissed", ""):
            self.hide()

    def _dismiss(self) -> None:
        """Do not mention this copy again. It stays for its owner, under File."""
        self._preferences.put("dismissed", self._newest_copy)
        self.hide()
