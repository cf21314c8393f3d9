"""The dialogs around the user's work as a whole: whose it is, and saving, replacing and recovering it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from estlab.engine.lessons.lesson import Student
from estlab.engine.workspace import recovery
from estlab.engine.workspace.work import Work
from estlab.engine.workspace.work_schema import SUFFIX
from estlab.engine.workspace.work_writer import save_work
from estlab.engine.workspace.workspace import Workspace
from estlab.gui import dialogs
from estlab.gui.course.autosave import Autosave
from estlab.gui.course.identity import IdentityDialog
from estlab.gui.tasks import Task

Then = Callable[[], object]


class WorkDialogs(QObject):
    about_to_save = Signal()  # A field that is being typed into should commit its text.
    reported = Signal(str)

    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        super().__init__(window)
        self._window, self._workspace, self._lessons = window, workspace, workspace.lessons
        self._refuse = partial(dialogs.refuse, window)
        self.autosave = Autosave(self, workspace)
        self.autosave.failed.connect(self.reported)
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
        self.when_saved(partial(self._workspace.load, work, path))

    def save(self, then: Then = lambda: None) -> None:
        if self._workspace.path:
            self._save_to(self._workspace.path, then)
        else:
            self.ask_to_save(then)

    def ask_to_save(self, then: Then = lambda: None) -> None:
        kinds, name = {SUFFIX[1:]: "Estimation Lab work"}, self._workspace.file_name(SUFFIX)
        dialogs.ask_to_save(self._window, "Save your work", kinds, name, partial(self._save_to, then=then))

    def _save_to(self, path: Path, then: Then) -> None:
        self.about_to_save.emit()
        if not self._lessons.keep_typing():
            self._refuse("Nothing was saved: one of your answers needs mending first.")
            return

        def done(_: None) -> None:
            self._workspace.note_saved(path)
            self.autosave.clear()
            self.reported.emit(f"Saved {path}")
            then()

        save = partial(save_work, self._workspace.snapshot(), path)
        Task(self._window, f"Saving {path.name}", save, done)

    def with_student(self, then: Then) -> None:
        """Answers, code and drafts need an owner first, or a recovery copy of them would open for anybody."""
        if self._lessons.student:
            then()
        else:
            self.ask_student(then)

    def ask_student(self, then: Then = lambda: None) -> None:
        known = self._lessons.student
        if not self._lessons.keep_typing():
            return

        def given(student: Student) -> None:
            def go_on() -> None:
                self._lessons.sign_in(student)
                then()

            if known is None and (copy := self._copy_of(student)):
                question = "Unsaved work under this ID was left when the app last ended. Recover it?"
                recover = partial(self._recover, copy, student)
                dialogs.ask(self._window, question, {"Recover": recover, "Not now": go_on})
            else:
                go_on()

        IdentityDialog(self._window, given).ask(known, self._lessons.id_chose_settings)

    def _copy_of(self, student: Student | None) -> Path | None:
        return next((path for path in self.autosave.orphans() if recovery.belongs_to(path, student)), None)

    def ask_to_recover(self) -> None:
        def given(student: Student) -> None:
            if copy := self._copy_of(student):
                self._recover(copy, student)
            else:
                under = "under this ID" if student.key else "without an ID"
                self._refuse(
                    f"No unsaved work was left {under} in the last {recovery.KEPT_DAYS} days. If you have "
                    f"just come from another computer, try again in {recovery.SILENT_SECONDS} seconds."
                )

        IdentityDialog(self._window, given).ask_only_the_id()

    def _recover(self, copy: Path, student: Student) -> None:
        def show(work: Work, held_back: str) -> None:
            self._workspace.load(work)
            if held_back:  # The copy stays, for another try.
                self._refuse(held_back)
            else:
                self.autosave.adopt(copy)
                self.reported.emit("Your work is back. Save it now.")

        read = partial(recovery.read_copy, copy, student)
        Task(self._window, "Recovering", read, lambda found: self.when_saved(partial(show, *found)))
