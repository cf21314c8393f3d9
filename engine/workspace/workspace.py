"""All of the user's open work. The widgets are views of it, and tests can drive it with no window."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.lab import LabEntry
from estlab.engine.core.own_code import RUNNER
from estlab.engine.lessons.lesson import Student
from estlab.engine.workspace.events import Event
from estlab.engine.workspace.lesson_player import LessonPlayer
from estlab.engine.workspace.open_labs import OpenLabs
from estlab.engine.workspace.work import Work


@dataclass
class Draft:
    """The lesson in the editor, which may have mistakes in it."""

    text: str = ""
    files: dict[str, DataFile] = field(default_factory=dict)  # A key has the form "kind:name".
    path: Path | None = None
    text_on_disk: str = ""

    @property
    def unsaved(self) -> str:
        """The text if it differs from that on disk, and otherwise ""."""
        return self.text if self.text != self.text_on_disk else ""

    def files_in_use(self) -> dict[str, DataFile]:
        """Give the files that the text still names."""
        in_use = {}
        for key, file in self.files.items():
            _, _, name = key.partition(":")
            if name in self.text:
                in_use[key] = file
        return in_use


class _Deeds(NamedTuple):
    """What the user has done that is worth saving. Playing a preset or a lesson's step is not."""

    student: Student | None
    answer_stamps: set[str]
    code: str
    draft: str
    changes_of_settings: int
    steps_trained_by_lab: dict[str, int]


class Workspace:
    def __init__(self, entries: Mapping[str, LabEntry]) -> None:
        self.labs = OpenLabs(entries)
        self.lessons = LessonPlayer(self.labs)
        self.code = ""  # It is the editor's text, whether or not that has been run.
        self.draft = Draft()
        self.path: Path | None = None  # The work was last opened from this file, or saved in it.
        self.experiment_path: Path | None = None  # This experiment was the last to be opened or saved.
        self.loaded: Event[[]] = Event()
        self.saved: Event[[]] = Event()
        self._saved_deeds: _Deeds | None = self._deeds()  # It is None for recovered work.

    @property
    def unsaved(self) -> bool:
        return self._deeds() != self._saved_deeds or bool(self.lessons.pending)

    def version(self) -> object:
        """Give a value that changes whenever the work does, or None while nothing is unsaved."""
        if not self.unsaved:
            return None
        runs = [(session.settings, session.run.finished) for session in self.labs.sessions.values()]
        steps = [attempt.step for attempt in self.lessons.attempts]
        return self._deeds(), self.lessons.student, runs, steps, self.lessons.pending

    def snapshot(self) -> Work:
        """Give all that is saved. It never changes, so another thread can write it."""
        return Work(
            student=self.lessons.student,
            labs={name: session.snapshot() for name, session in self.labs.sessions.items()},
            lab=self.labs.current.entry.name,
            attempts=self.lessons.attempts,
            code=self.code,
            draft=self.draft.unsaved,
        )

    def to_recover(self) -> tuple[Work, Path | None]:
        """Give the work for a recovery copy, and the file that it was opened from.

        It has the answers that are still being typed. With no owner, it has no answers and no code.
        """
        work = self.snapshot()
        lessons = self.lessons
        if lessons.student is None:
            work = replace(work, attempts=(), code="")
        elif typing := lessons.sound_typing():
            other_attempts = work.attempts[1:] if lessons.under_way else work.attempts
            work = replace(work, attempts=(lessons.with_answers(typing), *other_attempts))
        origin = self.path or self.experiment_path
        return work, origin.resolve() if origin else None

    def load(self, work: Work | None, path: Path | None = None) -> None:
        """Put this work in place of everything. With none, start afresh. With no path, it is unsaved."""
        is_saved = work is None or path is not None
        if work is None:
            first_lab = next(iter(self.labs.entries))
            work = Work(student=None, labs={}, lab=first_lab)
        self.lessons.restore(None, ())
        RUNNER.forget()  # Otherwise the new labs could run code that was approved in the old ones.
        self.labs.replace(work.labs, work.lab)
        self.lessons.restore(work.student, work.attempts)
        self.code = work.code
        self.draft = Draft(work.draft)
        for attempt in work.attempts:
            self.draft.files.update(attempt.lesson.files)
        self.path = path
        self.experiment_path = None
        self.loaded.emit()
        self._saved_deeds = self._deeds() if is_saved else None

    def note_saved(self, path: Path) -> None:
        self.path = path
        self._saved_deeds = self._deeds()
        self.saved.emit()

    def file_name(self, suffix: str) -> str:
        """Suggest a name for a file. It leaves out the student's ID, which opens the recovery copy."""
        if self.path:
            return self.path.stem + suffix
        student = self.lessons.student
        name = re.sub(r"\W+", "-", student.name).strip("-") if student else ""
        return (name or "work") + suffix

    def run_code(self, code: str) -> None:
        """Run a student's estimator beside the others. Nothing else in the workspace lets code run."""
        if not self.labs.current.settings.code_key():
            taking_code = (name for name, entry in self.labs.entries.items() if entry.settings.code_key())
            self.labs.show(next(taking_code))
        session = self.labs.current
        RUNNER.approve(code)
        changes = session.settings.with_code(code)
        if session.settings.changed(changes) == session.settings:
            session.apply(session.settings)  # The same code runs again.
        else:
            session.change(changes)

    def _deeds(self) -> _Deeds:
        """Give what is worth saving now. `unsaved` compares it with what it was at the last save."""
        sessions = self.labs.sessions
        stamps = {answer.stamp for attempt in self.lessons.attempts for answer in attempt.answers.values()}
        steps_trained = {}
        for name, session in sessions.items():
            is_users_own = session.revision > 0 or self.path is not None
            if is_users_own and session.run.lab.replay == "training" and session.run.furthest:
                steps_trained[name] = session.run.furthest
        return _Deeds(
            student=self.lessons.student if stamps or self.path else None,
            answer_stamps=stamps,
            code=self.code,
            draft=self.draft.unsaved,
            changes_of_settings=sum(session.revision for session in sessions.values()),
            steps_trained_by_lab=steps_trained,
        )
