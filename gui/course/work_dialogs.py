"""The dialogs around the user's work as a whole: whose it is, and saving and replacing it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from estlab.engine.lessons.lesson import Student
from estlab.engine.workspace.work import Work
from estlab.engine.workspace.work_schema import SUFFIX
from estlab.engine.workspace.work_writer import save_work
from estlab.engine.workspace.workspace import Workspace
from estlab.gui import dialogs
from estlab.gui.course.identity import IdentityDialog
from estlab.gui.recovery.autosave import Autosave
from estlab.gui.recovery.recoverer import Recoverer
from estlab.gui.tasks import Task

Then = Callable[[], object]  # What to do afterwards. It is not called if the user cancels.


class WorkDialogs(QObject):
    about_to_save = Signal()  # A field that is being typed into should commit its text.
    reported = Signal(str)  # It carries a message for the status bar.

    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        super().__init__(window)
        self._window = window
        self._workspace = workspace
        self._lessons = workspace.lessons
        self.autosave = Autosave(self, workspace)
        self._recoverer = Recoverer(window, workspace, self.autosave, self.when_saved)
        self.autosave.failed.connect(self.reported)
        self._recoverer.reported.connect(self.reported)
        self._lessons.student_needed.connect(self.ask_student)

    def when_saved(self, then: Then) -> None:
        """Go on once the work is saved, or the user gives it up."""
        self.about_to_save.emit()
        if self._workspace.unsaved:
            answers: dict[str, Then] = {"Save": partial(self.save, then), "Discard": then}
            dialogs.ask(self._window, "Your work has changes that are not saved.", answers)
        else:
            then()

    def replace_with(self, work: Work | None = None, path: Path | None = None) -> None:
        """Open other work, or with none start afresh. The user may save first."""
        self.when_saved(partial(self._workspace.load, work, path))

    def save(self, then: Then = lambda: None) -> None:
        """Save to the work's file, and ask for one if it has none."""
        if self._workspace.path:
            self._save_to(self._workspace.path, then)
        else:
            self.ask_to_save(then)

    def ask_to_save(self, then: Then = lambda: None) -> None:
        kinds = {SUFFIX.removeprefix("."): "Estimation Lab work"}
        name = self._workspace.file_name(SUFFIX)
        dialogs.ask_to_save(self._window, "Save your work", kinds, name, partial(self._save_to, then=then))

    def with_student(self, then: Then) -> None:
        """Go on once the work has an owner. Without one, its recovery copy would open for anybody."""
        if self._lessons.student:
            then()
        else:
            self.ask_student(then)

    def ask_student(self, then: Then = lambda: None) -> None:
        """Ask for a name and an ID. Somebody new is offered any work that was left under that ID."""
        known = self._lessons.student
        if not self._lessons.keep_typing():
            return

        def sign_in(student: Student) -> None:
            self._lessons.sign_in(student)
            then()

        def greet(student: Student) -> None:
            self._recoverer.offer(student, otherwise=partial(sign_in, student))

        dialog = IdentityDialog(self._window, sign_in if known else greet)
        dialog.ask(known, self._lessons.id_chose_settings)

    def ask_to_recover(self) -> None:
        IdentityDialog(self._window, self._recoverer.recover).ask_only_the_id()

    def _save_to(self, path: Path, then: Then) -> None:
        self.about_to_save.emit()
        if not self._lessons.keep_typing():
            dialogs.refuse(self._window, "Nothing was saved: one of your answers needs mending first.")
            return

        def done(_: None) -> None:
            self._workspace.note_saved(path)
            self.autosave.clear()
            self.reported.emit(f"Saved {path}")
            then()

        Task(self._window, f"Saving {path.name}", partial(save_work, self._workspace.snapshot(), path), done)
