"""Checks and marks one file of saved work. It gets a verdict, whatever is wrong with it."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from estlab.engine.core.cancel import Cancelled, raise_if_cancelled, time_limit
from estlab.engine.core.errors import InputError
from estlab.engine.core.own_code import RUNNER
from estlab.engine.core.run import THREADS
from estlab.engine.course.automatic_marks import AutomaticMarks
from estlab.engine.course.hand_ins import HandedFile
from estlab.engine.course.replay import Checker
from estlab.engine.course.run_checks import check_runs
from estlab.engine.course.verdicts import Verdict
from estlab.engine.files.disk import short_cause
from estlab.engine.lessons.lesson import Lesson
from estlab.engine.lessons.library import BUNDLED, bundled_lesson
from estlab.engine.lessons.student_copy import student_text
from estlab.engine.workspace.work import LessonAttempt, Work
from estlab.engine.workspace.work_reader import read_work

# An examiner sees only bytes. Its verdicts have this source, until the marker puts in the real one.
NO_FILE = HandedFile("", read=bytes)

_GIVE_UP_MINUTES = 30  # This only guards against a file whose check would never end.

_public_text = lru_cache(maxsize=8)(student_text)  # A whole class hands in the same lesson.


class Examiner:
    def __init__(self, keys: Mapping[str, Lesson], run_code: bool, threads: int = THREADS) -> None:
        """`keys` are the marker's own lessons, by their titles. Each rerun uses so many `threads`."""
        self._keys = keys
        self._run_code = run_code
        self._checker = Checker(threads)

    def examine(self, content: bytes) -> list[Verdict]:
        """Give the verdicts on a file's bytes. If the check breaks down, the one verdict says why."""
        unmarked = Verdict(NO_FILE)
        try:
            with time_limit(60 * _GIVE_UP_MINUTES):
                work = read_work(Path("The file"), content, try_views=False)
                unmarked.student = work.student
                return self._verdicts_on(work)
        except Cancelled:
            raise_if_cancelled()  # If the marker did not cancel, then the time ran out.
            problem = f"Its check was given up after {_GIVE_UP_MINUTES} minutes."
        except InputError as error:
            problem = str(error)
        except Exception as error:  # A changed file can break any assumption of any lab.
            problem = f"The file is damaged: {type(error).__name__}: {short_cause(error)}"
        unmarked.problems.append(problem)
        return [unmarked]

    def _verdicts_on(self, work: Work) -> list[Verdict]:
        """Give a verdict for each lesson to mark or, if there is none, one on the runs alone."""
        attempts = self._attempts_to_mark(work)
        stamps = {answer.stamp for attempt in work.attempts for answer in attempt.answers.values()}
        codes = [snapshot.run.lab.settings.own_code for _, snapshot in work.runs()] if self._run_code else []
        one_or_more: Sequence[LessonAttempt | None] = attempts or [None]
        verdicts = []
        with RUNNER.allowing(codes):
            for attempt in one_or_more:
                verdict = Verdict(NO_FILE, work.student, stamps=stamps)
                if attempt:
                    self._mark(verdict, attempt)
                elif self._keys:
                    verdict.problems.append(self._why_no_key_fits(work))
                check_runs(verdict, work, attempt, self._checker, self._run_code)
                if others := [other.lesson.title for other in attempts if other is not attempt]:
                    verdict.note(f"The file also has a row for {', '.join(others)}.")
                verdicts.append(verdict)
        return verdicts

    def _why_no_key_fits(self, work: Work) -> str:
        """Name the lessons that the work does hold, since the marker may have chosen the wrong key."""
        wanted = next(iter(self._keys)) if len(self._keys) == 1 else "of any of your answer keys"
        problem = f"It does not hold the lesson {wanted}."
        answered = [attempt.lesson.title for attempt in work.attempts if attempt.answers]
        return f"{problem} It has answers to {', '.join(answered)}." if answered else problem

    def _attempts_to_mark(self, work: Work) -> list[LessonAttempt]:
        """Choose each answered sheet, or else the lesson with most answers. With keys, only theirs count."""
        attempts = [each for each in work.attempts if each.lesson.title in self._keys or not self._keys]
        attempts.sort(key=lambda each: (each.lesson.hand_in, len(each.answers)), reverse=True)
        sheets: dict[str, LessonAttempt] = {}
        for attempt in attempts:
            if attempt.lesson.hand_in and attempt.answers:
                sheets.setdefault(attempt.lesson.title, attempt)
        return [sheets[title] for title in sorted(sheets)] or attempts[:1]

    def _mark(self, verdict: Verdict, attempt: LessonAttempt) -> None:
        """Mark by the marker's copy of the lesson, or by the app's. The student's copy could say anything."""
        trusted = self._keys.get(attempt.lesson.title) or _bundled_original(attempt.lesson)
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
    if trusted and _public_text(trusted) != _public_text(students_copy):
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
