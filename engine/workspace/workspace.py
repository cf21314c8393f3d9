"""All of the user's open work. The widgets are views of it, and tests can drive it with no window."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.lab import LabEntry
from estlab.engine.core.own_code import RUNNER
from estlab.engine.workspace.events import Event
from estlab.engine.workspace.lesson_player import LessonPlayer
from estlab.engine.workspace.open_labs import OpenLabs
from estlab.engine.workspace.work import Work


@dataclass
class Draft:
    """The lesson in the editor, which may have mistakes in it."""

    text: str = ""
    files: dict[str, DataFile] = field(default_factory=dict)  # that the text names
    path: Path | None = None
    text_on_disk: str = ""

    @property
    def unsaved(self) -> str:
        return self.text if self.text != self.text_on_disk else ""


class Workspace:
    def __init__(self, entries: Mapping[str, LabEntry]) -> None:
        self.labs = OpenLabs(entries)
        self.lessons = LessonPlayer(self.labs)
        self.code = ""  # It is the editor's text, whether or not that has been run.
        self.draft = Draft()
        self.path: Path | None = None  # of the saved work
        self.experiment_path: Path | None = None  # of the experiment that was last opened or saved
        self.loaded: Event[[]] = Event()
        self.saved: Event[[]] = Event()
        self._when_saved: object = self._deeds()

    def _deeds(self) -> object:
        """Sum up what the user has done. Playing a preset or a lesson's step is not worth saving."""
        stamps = {answer.stamp for each in self.lessons.attempts for answer in each.answers.values()}
        sessions = self.labs.sessions.values()
        trained = {
            (s.entry.name, s.run.furthest)
            for s in sessions
            if s.run.lab.replay == "training" and s.run.furthest and (s.revision or self.path)
        }
        student = self.lessons.student if stamps or self.path else None
        return student, stamps, self.code, self.draft.unsaved, sum(s.revision for s in sessions), trained

    @property
    def unsaved(self) -> bool:
        return self._deeds() != self._when_saved or bool(self.lessons.pending)

    def version(self) -> object:
        """Give a value that changes whenever the work does, or None while nothing is unsaved."""
        runs = [(session.settings, session.run.finished) for session in self.labs.sessions.values()]
        steps = [each.step for each in self.lessons.attempts]
        return (
            (self._deeds(), self.lessons.student, runs, steps, self.lessons.pending) if self.unsaved else None
        )

    def snapshot(self) -> Work:
        labs = {name: session.snapshot() for name, session in self.labs.sessions.items()}
        lessons, current = self.lessons, self.labs.current.entry.name
        return Work(lessons.student, labs, current, lessons.attempts, self.code, self.draft.unsaved)

    def to_recover(self) -> tuple[Work, Path | None]:
        """Give the work with the answers that are being typed, and the file that it was opened from."""
        work, lessons, origin = self.snapshot(), self.lessons, self.path or self.experiment_path
        if lessons.student is None:
            work = Work(None, work.labs, work.lab, draft=work.draft)
        elif typing := lessons.sound_typing():
            work = replace(work, attempts=(lessons.with_answers(typing), *work.attempts[lessons.under_way :]))
        return work, origin and origin.resolve()

    def load(self, work: Work | None, path: Path | None = None) -> None:
        """Put this work in place of everything. With none, start afresh. With no path, it is unsaved."""
        is_saved = work is None or path is not None
        work = work or Work(None, {}, next(iter(self.labs.entries)))
        self.lessons.restore(None, ())
        RUNNER.forget()  # Otherwise the new labs could run code that was approved in the old ones.
        self.labs.replace(work.labs, work.lab)
        self.lessons.restore(work.student, work.attempts)
        files = {key: file for each in work.attempts for key, file in each.lesson.files.items()}
        self.code = work.code
        self.draft = Draft(work.draft, files)
        self.path = path
        self.experiment_path = None
        self.loaded.emit()
        self._when_saved = self._deeds() if is_saved else None

    def note_saved(self, path: Path) -> None:
        self.path = path
        self._when_saved = self._deeds()
        self.saved.emit()

    def file_name(self, suffix: str) -> str:
        """Suggest a name. It leaves out the ID, which opens the recovery copy."""
        student = self.lessons.student
        name = re.sub(r"\W+", "-", student.name).strip("-") if student else ""
        return (self.path.stem if self.path else name or "work") + suffix

    def run_code(self, code: str) -> None:
        """Race a student's estimator. Nothing else in the workspace lets code run."""
        if not self.labs.current.settings.code_key():
            self.labs.show(next(name for name, lab in self.labs.entries.items() if lab.settings.code_key()))
        session = self.labs.current
        RUNNER.approve(code)
        changes = session.settings.with_code(code)
        if session.settings.changed(changes) == session.settings:
            session.apply(session.settings)
        else:
            session.change(changes)
