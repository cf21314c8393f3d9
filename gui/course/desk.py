"""The user's work as a whole: whose it is, whether it is saved, and saving, opening and recovering it."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from engine.course import recovery
from engine.course.lesson import Student
from engine.course.work import Work
from engine.course.work_schema import SUFFIX
from engine.course.work_writer import save_work
from engine.own_code import RUNNER
from gui import dialogs
from gui.course.autosave import Autosave
from gui.course.identity import IdentityDialog
from gui.tasks import Task

if TYPE_CHECKING:
    from gui.window import Window

Then = Callable[[], object]


class Desk(QObject):
    changed = Signal()

    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window, self._tutor = window, window.tutor
        self.path: Path | None = None
        self._saved: object = self._deeds()
        self.autosave = Autosave(self, self._version, self._work_to_recover)

    def _deeds(self) -> object:
        """What the user has done. Playing a preset or a lesson's step is nothing to ask about on closing."""
        w, student = self._window, self._tutor.student
        stamps = {answer.stamp for sitting in self._tutor.sittings for answer in sitting.answers.values()}
        sessions = [page.session for page in w.pages.values()]
        trained = {
            (s.entry.name, s.run.furthest)
            for s in sessions
            if s.run.lab.replay == "training" and s.run.furthest and (s.revision or self.path)
        }
        revisions = sum(session.revision for session in sessions)
        return (
            student if stamps or self.path else None,
            stamps,
            w.code.code,
            w.source.unsaved,
            revisions,
            trained,
        )

    @property
    def unsaved(self) -> bool:
        return self._deeds() != self._saved or any(box.pending for box in self._window.lesson.boxes.values())

    def _version(self) -> object:
        runs = [(page.session.settings, page.session.run.finished) for page in self._window.pages.values()]
        steps = [sitting.step for sitting in self._tutor.sittings]
        typing = [box.typed for box in self._window.lesson.boxes.values() if box.pending]
        return (self._deeds(), self._tutor.student, runs, steps, typing) if self.unsaved else None

    def work(self) -> Work:
        w = self._window
        labs = {name: replace(page.session.kept(), sight=page.canvas.sight) for name, page in w.pages.items()}
        return Work(
            self._tutor.student,
            labs,
            w.session.entry.name,
            self._tutor.sittings,
            w.code.code,
            w.source.unsaved,
        )

    def _work_to_recover(self) -> tuple[Work, Path | None]:
        """Give the work with the answers that are being typed, and the file that it was opened from."""
        work = self.work()
        if typing := [
            (box.question, box.typed) for box in self._window.lesson.boxes.values() if box.has_sound_typing
        ]:
            work = replace(
                work, sittings=(self._tutor.with_answers(typing), *work.sittings[self._tutor.under_way :])
            )
        origin = self.path or self._window.documents.path
        return work if work.student else Work(None, work.labs, work.lab), origin and origin.resolve()

    def show(self, work: Work | None, path: Path | None) -> None:
        """In place of everything. With no work, the app starts afresh."""
        w = self._window
        self._tutor.restore(None, ())
        RUNNER.forget()  # first, or the new labs could run code that was approved in the old ones
        w.replace_labs(work)
        w.setProperty(dialogs.FOLDER_PROPERTY, str(path.parent) if path else "")
        self._tutor.restore(work.student if work else None, work.sittings if work else ())
        w.code.reset(work.code if work else "")
        w.source.reset(work.draft if work else "")
        if self._tutor.under_way:
            w.lesson.show()
        self.path = path
        self._saved = self._deeds()
        self.changed.emit()

    def when_saved(self, then: Then) -> None:
        """Goes on once the work is saved, or the user gives it up."""
        self._window.page.form.commit_typing()
        if self.unsaved:
            answers: dict[str, Then] = {"Save": partial(self.save, then), "Discard": then}
            dialogs.ask(self._window, "Your work has changes that are not saved.", answers)
        else:
            then()

    def new(self) -> None:
        self.when_saved(partial(self.show, None, None))

    def save(self, then: Then = lambda: None) -> None:
        if self.path:
            self._save_to(self.path, then)
        else:
            self.ask_to_save(then)

    def file_name(self, suffix: str) -> str:
        """Without the ID, which opens the recovery copy."""
        student = self._tutor.student
        name = re.sub(r"\W+", "-", student.name).strip("-") if student else ""
        return (self.path.stem if self.path else name or "work") + suffix

    def ask_to_save(self, then: Then = lambda: None) -> None:
        def chosen(path: Path) -> None:
            if path.suffix.lower() == SUFFIX:
                self._save_to(path, then)
            else:  # as with Dr. Lee, whose name seems to have a suffix
                wanted = path.with_name(path.name + SUFFIX)
                save = partial(self._save_to, wanted, then)
                dialogs.ask(
                    self._window, f"{wanted.name} exists.", {"Replace it": save}
                ) if wanted.exists() else save()

        kinds = {SUFFIX[1:]: "Estimation Lab work"}
        dialogs.ask_to_save(self._window, "Save your work", kinds, self.file_name(SUFFIX), chosen)

    def _save_to(self, path: Path, then: Then) -> None:
        self._window.page.form.commit_typing()
        if not self._tutor.keep_typing():
            self._window.documents.refuse("Nothing was saved: one of your answers needs mending first.")
            return

        def done(_: None) -> None:
            self.path = path
            self._saved = self._deeds()
            self.autosave.clear()
            self._window.report(f"Saved {path}")
            self.changed.emit()
            then()

        save = partial(save_work, self.work(), path)
        Task(self._window, f"Saving {path.name}", save, done, self._window.documents.refuse)

    def with_student(self, then: Then) -> None:
        """Answers, code and drafts need an owner first, or a recovery copy of them would open for anybody."""
        if self._tutor.student:
            then()
        else:
            self.ask_student(then)

    def ask_student(self, then: Then = lambda: None) -> None:
        known = self._tutor.student
        if not self._tutor.keep_typing():
            return

        def given(student: Student) -> None:
            def go_on() -> None:
                self._tutor.sign_in(student)
                self.changed.emit()
                then()

            if known is None and (copy := self._copy_of(student)):
                question = "Unsaved work under this ID was left when the app last ended. Recover it?"
                answers: dict[str, Then] = {
                    "Recover": partial(self._recover, copy, student),
                    "Not now": go_on,
                }
                dialogs.ask(self._window, question, answers)
            else:
                go_on()

        sittings = self._tutor.sittings
        fixed = known is not None and any(s.answers and s.lesson.varies for s in sittings)
        IdentityDialog(self._window, given).ask(known, fixed)

    def _copy_of(self, student: Student | None) -> Path | None:
        return next((path for path in self.autosave.orphans() if recovery.belongs_to(path, student)), None)

    def ask_to_recover(self) -> None:
        def given(student: Student) -> None:
            if copy := self._copy_of(student):
                self._recover(copy, student)
            else:
                under = "under this ID" if student.key else "without an ID"
                self._window.documents.refuse(
                    f"No unsaved work was left {under} in the last {recovery.KEPT_DAYS} days."
                )

        IdentityDialog(self._window, given).ask_only_the_id()

    def _recover(self, copy: Path, student: Student) -> None:
        def show(work: Work, held_back: str) -> None:
            self.show(work, None)
            self._saved = None
            if held_back:  # The copy stays, for another try.
                self._window.documents.refuse(held_back)
            else:
                self.autosave.adopt(copy)
                self._window.report("Your work is back. Save it now.")
            self.changed.emit()

        def ready(found: tuple[Work, str]) -> None:
            self.when_saved(partial(show, *found))

        Task(
            self._window,
            "Recovering",
            partial(recovery.read_copy, copy, student),
            ready,
            self._window.documents.refuse,
        )
