"""Checks and marks handed-in files. Each gets a verdict, whatever is wrong with any of them."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from estlab.engine.core.cancel import Cancelled, raise_if_cancelled, report_progress, time_limit
from estlab.engine.core.errors import InputError
from estlab.engine.core.own_code import RUNNER
from estlab.engine.course.automatic_marks import AutomaticMarks
from estlab.engine.course.hand_ins import HandedFile, handed_in
from estlab.engine.course.people import people_of
from estlab.engine.course.replay import Checker
from estlab.engine.course.run_checks import check_runs
from estlab.engine.course.verdicts import Verdict
from estlab.engine.files.disk import short_cause
from estlab.engine.lessons.lesson import Lesson
from estlab.engine.lessons.library import BUNDLED, bundled_lesson
from estlab.engine.lessons.student_copy import student_text
from estlab.engine.workspace.work import LessonAttempt, Work
from estlab.engine.workspace.work_reader import read_work

_GIVE_UP_MINUTES = 30  # This only guards against a file whose check would never end.


def verify(source: Path, lesson: Lesson | None, run_code: bool) -> list[Verdict]:
    """Give a verdict on each student's work on each sheet, in a file, a folder or a zip."""
    return Marker([lesson] if lesson else [], run_code).verify(handed_in(source))


class Marker:
    """It remembers each file that it has examined, so a late hand-in costs only its own check."""

    def __init__(self, keys: Sequence[Lesson], run_code: bool) -> None:
        self.keys = {lesson.title: lesson for lesson in keys}
        self._run_code = run_code
        self._checker = Checker()
        self._examined: dict[str, list[Verdict]] = {}  # by the digest of the file

    def works_like(self, keys: Sequence[Lesson], run_code: bool) -> bool:
        """Tell whether a new marker with these choices would give the same verdicts."""
        same_keys = [lesson.text for lesson in keys] == [lesson.text for lesson in self.keys.values()]
        return same_keys and run_code == self._run_code

    def verify(self, files: Sequence[HandedFile]) -> list[Verdict]:
        """Give a verdict on each student's latest work on each sheet, with no class list."""
        people = people_of(self.examine(files), files)
        verdicts = [verdict for person in people for verdict in person.verdicts]
        return sorted(verdicts, key=lambda verdict: verdict.file)

    def examine(
        self, files: Sequence[HandedFile], seen: Callable[[], object] = lambda: None
    ) -> list[Verdict]:
        """Give a verdict on each sheet in each file of saved work. `seen` is called after each file."""
        verdicts = []
        for done, file in enumerate(files):
            report_progress(done, len(files))
            if file.is_work:
                verdicts += self._examine(file)
            seen()
        return verdicts

    def _examine(self, file: HandedFile) -> list[Verdict]:
        """Give the file's verdicts. If the check breaks down, the one verdict says why."""
        unmarked = Verdict(file)
        try:
            with time_limit(60 * _GIVE_UP_MINUTES):
                content = file.read()
                unmarked.digest = hashlib.blake2b(content).hexdigest()
                if unmarked.digest not in self._examined:
                    work = read_work(Path("The file"), content, try_views=False)
                    unmarked.student = work.student
                    self._examined[unmarked.digest] = self._verdicts_on(work, file, unmarked.digest)
            return [replace(verdict, source=file) for verdict in self._examined[unmarked.digest]]
        except Cancelled:
            raise_if_cancelled()  # If the marker did not cancel, then the time ran out.
            problem = f"Its check was given up after {_GIVE_UP_MINUTES} minutes."
        except InputError as error:
            problem = str(error)
        except Exception as error:  # A changed file can break any assumption of any lab.
            problem = f"The file is damaged: {type(error).__name__}: {short_cause(error)}"
        unmarked.problems.append(problem)
        return [unmarked]

    def _verdicts_on(self, work: Work, file: HandedFile, digest: str) -> list[Verdict]:
        """Give a verdict for each lesson to mark or, if there is none, one on the runs alone."""
        attempts = self._attempts_to_mark(work)
        stamps = {answer.stamp for attempt in work.attempts for answer in attempt.answers.values()}
        codes = [snapshot.run.lab.settings.own_code for _, snapshot in work.runs()] if self._run_code else []
        one_or_more: list[LessonAttempt | None] = [*attempts] or [None]
        verdicts = []
        with RUNNER.allowing(codes):
            for attempt in one_or_more:
                verdict = Verdict(file, work.student, digest=digest, stamps=stamps)
                if attempt:
                    self._mark(verdict, attempt)
                elif self.keys:
                    wanted = next(iter(self.keys)) if len(self.keys) == 1 else "of any of your answer keys"
                    verdict.problems.append(f"It does not hold the lesson {wanted}.")
                check_runs(verdict, work, attempt, self._checker, self._run_code)
                if others := [other.lesson.title for other in attempts if other is not attempt]:
                    verdict.note(f"The file also has a row for {', '.join(others)}.")
                verdicts.append(verdict)
        return verdicts

    def _attempts_to_mark(self, work: Work) -> list[LessonAttempt]:
        """Choose each answered sheet, or else the lesson with most answers. With keys, only theirs count."""
        attempts = [each for each in work.attempts if each.lesson.title in self.keys or not self.keys]
        attempts.sort(key=lambda each: (each.lesson.hand_in, len(each.answers)), reverse=True)
        sheets: dict[str, LessonAttempt] = {}
        for attempt in attempts:
            if attempt.lesson.hand_in and attempt.answers:
                sheets.setdefault(attempt.lesson.title, attempt)
        return [sheets[title] for title in sorted(sheets)] or attempts[:1]

    def _mark(self, verdict: Verdict, attempt: LessonAttempt) -> None:
        """Mark by the marker's copy of the lesson, or by the app's. The student's copy could say anything."""
        trusted = self.keys.get(attempt.lesson.title) or _bundled_original(attempt.lesson)
        sheet = trusted or attempt.lesson
        verdict.sheet = sheet
        verdict.last_answered = max((_seconds(answer.time) for answer in attempt.answers.values()), default=0)
        verdict.notes += _notes_on_lesson(attempt.lesson, trusted)
        if sheet.needs_student and verdict.student is None:
            verdict.problems.append("It has no student ID.")
        if verdict.student and verdict.student.first_id:
            verdict.note(f"The ID was corrected from {verdict.student.first_id}, which chose the settings.")
        marks = AutomaticMarks(verdict, sheet, self._checker, self._run_code)
        marks.give(attempt, key_is_trusted=trusted is not None)


def _notes_on_lesson(students_copy: Lesson, trusted: Lesson | None) -> list[str]:
    notes = []
    if trusted is None:
        notes.append("Give your own copy of the lesson to get marks, and to check its locks.")
    elif trusted.hand_in and not trusted.has_key:
        notes.append("There is no answer key. Give the teacher's file to get automatic marks.")
    if trusted and student_text(trusted) != student_text(students_copy):
        notes.append("Its lesson differs from yours, or from the built-in one. That one was used.")
    if (trusted or students_copy).hand_in and students_copy.has_key:
        notes.append("Its copy of the lesson holds the answers.")
    return notes


def _bundled_original(lesson: Lesson) -> Lesson | None:
    """Give the app's own lesson of the same title, if it has one."""
    return next((each for each in map(bundled_lesson, BUNDLED) if each.title == lesson.title), None)


def _seconds(time: str) -> float:
    """Turn an ISO time into seconds, or into 0 if it is no time."""
    try:
        return datetime.fromisoformat(time).timestamp()
    except (ValueError, OSError, OverflowError):
        return 0.0
