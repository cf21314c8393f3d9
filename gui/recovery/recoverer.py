"""Brings back the work in a recovery copy, with the messages that go with it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from estlab.engine.lessons.lesson import Student
from estlab.engine.workspace import recovery
from estlab.engine.workspace.workspace import Workspace
from estlab.gui import dialogs
from estlab.gui.recovery.autosave import Autosave
from estlab.gui.tasks import Task

Then = Callable[[], object]


class Recoverer(QObject):
    reported = Signal(str)

    def __init__(
        self, window: QWidget, workspace: Workspace, autosave: Autosave, when_saved: Callable[[Then], None]
    ) -> None:
        """`when_saved` calls its argument once the open work may be replaced."""
        super().__init__(window)
        self._window = window
        self._workspace = workspace
        self._autosave = autosave
        self._when_saved = when_saved

    def recover(self, student: Student) -> None:
        """Bring back the work that was left under this ID, or say that there is none."""
        copy = self._autosave.orphan_of(student)
        if copy:
            self._read(copy, student)
            return
        under = "under this ID" if student.key else "without an ID"
        dialogs.refuse(
            self._window,
            f"No unsaved work was left {under} in the last {recovery.KEPT_DAYS} days. If you have "
            f"just come from another computer, try again in {recovery.SILENT_SECONDS} seconds.",
        )

    def offer(self, student: Student, otherwise: Then) -> None:
        """Offer the work that was left under this ID. If there is none, or it is not wanted, go on."""
        copy = self._autosave.orphan_of(student)
        if copy is None:
            otherwise()
            return
        question = "Unsaved work under this ID was left when the app last ended. Recover it?"
        recover = partial(self._read, copy, student)
        dialogs.ask(self._window, question, {"Recover": recover, "Not now": otherwise})

    def _read(self, copy: Path, student: Student) -> None:
        def done(recovered: recovery.Recovered) -> None:
            self._when_saved(partial(self._load, copy, recovered))

        Task(self._window, "Recovering", partial(recovery.read_copy, copy, student), done)

    def _load(self, copy: Path, recovered: recovery.Recovered) -> None:
        self._workspace.load(recovered.work)
        if recovered.held_back:  # The copy stays, for another try.
            dialogs.refuse(self._window, recovered.held_back)
        else:
            self._autosave.adopt(copy)
            self.reported.emit("Your work is back. Save it now.")
