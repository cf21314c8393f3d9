"""Checks and marks a batch of handed-in files: one row each, whatever is wrong with any of them."""

import csv
import hashlib
import io
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from engine.cancel import Cancelled, raise_if_cancelled, report_progress, time_limit
from engine.course.lesson import Lesson, Question, Scene, read_number
from engine.course.lesson_text import student_text
from engine.course.library import SHIPPED, shipped_lesson
from engine.course.replay import Checker, Finding
from engine.course.work import Answer, Sitting, Work, changed_locks
from engine.course.work_file import MAX_BYTES, SUFFIX, read_work
from engine.errors import InputError
from engine.files.disk import read_bytes
from engine.files.exports import as_text
from engine.lab import Cell, Table
from engine.own_code import RUNNER, CodeError

MOST_FILES = 2000
# Seconds for rerunning the run behind one answer, and any other run. A longer one is checked in part.
_FOR_AN_ANSWER, _FOR_ANOTHER_RUN = 30.0, 1.5
_FOR_A_FILE = 300.0
_COLUMNS = ("file", "name", "id", "status", "real", "code", "marks", "out_of", "by_hand", "problems", "notes")


@dataclass
class Verdict:
    file: str
    name: str = ""
    id: str = ""
    real: str = ""
    code: str = ""
    answers: dict[str, Cell] = field(default_factory=dict)
    marks: dict[str, float | None] = field(default_factory=dict)  # None is left to the marker
    out_of: float = 0
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    shared_if_copied: list[tuple[str, str]] = field(default_factory=list)  # what it is, and its value


def handed_in(source: Path) -> list[Path]:
    """Course sites put each student's file in a folder of its own, so those are searched too."""
    if not source.is_dir():
        if not source.exists():
            raise InputError(f"There is no file or folder {source}.")
        return [source]
    found = (path for path in source.rglob("*") if path.suffix.lower() == SUFFIX and path.is_file())
    files = sorted(path for path in found if not path.name.startswith("._"))  # macOS's companions in a zip
    if not 0 < len(files) <= MOST_FILES:
        raise InputError(f"{source} holds {len(files) or 'no'} {SUFFIX} files; it takes 1 to {MOST_FILES:,}.")
    return files


def verify(
    source: Path,
    lesson: Lesson | None,
    run_code: bool,
    seen: Callable[[Verdict], object] = lambda verdict: None,
) -> list[Verdict]:
    files, checker, verdicts = handed_in(source), Checker(), []
    for done, path in enumerate(files):
        report_progress(done, len(files))
        verdicts.append(
            verdict := Verdict(path.relative_to(source).as_posix() if source.is_dir() else path.name)
        )
        try:
            with time_limit(_FOR_A_FILE):
                _examine(verdict, path, lesson, checker, run_code)
        except Cancelled:
            raise_if_cancelled()
            verdict.problems.append(f"It could not be checked within {_FOR_A_FILE:.0f} s.")
        except InputError as error:
            verdict.problems.append(str(error).replace(str(path), "The file"))
        except Exception as error:  # a changed file can break any assumption of any lab
            verdict.problems.append(f"The file is damaged: {type(error).__name__}: {str(error)[:200]}")
        seen(verdict)
    _flag_copies(verdicts)
    return verdicts


def _examine(verdict: Verdict, path: Path, lesson: Lesson | None, checker: Checker, run_code: bool) -> None:
    content = read_bytes(path, MAX_BYTES)
    verdict.shared_if_copied.append(("is the same file as", hashlib.blake2b(content).hexdigest()))
    work = read_work(path, content, try_views=False)
    if work.student:
        verdict.name, verdict.id = work.student.name, work.student.id
        verdict.shared_if_copied.append(("has the same ID as", work.student.key))
    stamps = (answer.stamp for sitting in work.sittings for answer in sitting.answers.values())
    verdict.shared_if_copied += [("shares saved answers with", stamp) for stamp in stamps]
    with RUNNER.allowing(getattr(kept.run.lab.settings, "code", "") for _, kept in work.runs() if run_code):
        if sitting := _sitting_to_mark(work, lesson):
            _mark(verdict, work, sitting, lesson or _shipped_original(sitting.lesson))
        elif lesson:
            verdict.problems.append(f"It does not hold the lesson {lesson.title}.")
        _check_runs(verdict, work, checker, run_code)


def _sitting_to_mark(work: Work, lesson: Lesson | None) -> Sitting | None:
    if lesson is None:
        return max(work.sittings, key=lambda s: (s.lesson.hand_in, len(s.answers)), default=None)
    alike = (s for s in work.sittings if s.lesson.title == lesson.title)
    return max(alike, key=lambda s: len(s.answers), default=None)


def _shipped_original(lesson: Lesson) -> Lesson | None:
    return next((each for each in map(shipped_lesson, SHIPPED) if each.title == lesson.title), None)


def _mark(verdict: Verdict, work: Work, sitting: Sitting, trusted: Lesson | None) -> None:
    """A key in the student's own file could be anything, so it gives no marks."""
    lesson = trusted or sitting.lesson
    if trusted is None:
        verdict.notes.append("Give your own copy of the lesson to get marks, and to check against its locks.")
    elif student_text(trusted) != student_text(sitting.lesson):
        verdict.notes.append("Its lesson differs from yours, or from the shipped one. That one was used.")
    if lesson.hand_in and any(q.answer is not None or q.solution for _, q in sitting.lesson.questions()):
        verdict.notes.append("Its copy of the lesson holds the answers.")
    if lesson.needs_student and work.student is None:
        verdict.problems.append("It has no student ID.")
    for number, question in lesson.questions():
        answer, scene = sitting.answers.get(question.id, Answer("")), lesson.steps[number].scene
        verdict.answers[question.id], verdict.marks[question.id] = answer.text, None
        verdict.out_of += question.marks
        if scene and answer.text:
            changes = changed_locks(scene, work.student, answer.evidence)
            verdict.problems += [f"Answer {question.id} was given with {change}." for change in changes]
        try:
            if question.kind == "number" and answer.text:
                verdict.answers[question.id] = read_number(answer.text)
            if trusted and (right := _is_right(question, answer, scene)) is not None:
                verdict.marks[question.id] = question.marks * right
        except InputError as error:
            verdict.notes.append(f"Answer {question.id} is left to you: {error}")


def _is_right(question: Question, answer: Answer, scene: Scene | None) -> bool | None:
    if not answer.text:
        return False
    run = answer.evidence.run if answer.evidence else None
    if question.reads_results and scene and run and run.index < scene.goal(run.lab).steps:
        run = run.seek(
            scene.goal(run.lab).steps
        )  # the key is the step's result, however early the answer came
    return question.is_right(answer.text, run)


def _check_runs(verdict: Verdict, work: Work, checker: Checker, run_code: bool) -> None:
    """A long run that no answer rests on, such as the one that the app opens with, casts no doubt on them."""
    has_answers = any(name.startswith("answer") for name, _ in work.runs())
    worst, partly, code_state = Finding.REAL, [], "not checked" if work.code else "none"
    for name, kept in work.runs():
        if getattr(kept.run.lab.settings, "code", ""):
            code_state = "not checked" if not run_code else "failed" if code_state == "failed" else "run"
        is_answer = name.startswith("answer")
        seconds = _FOR_AN_ANSWER if is_answer else _FOR_ANOTHER_RUN
        try:
            finding = checker.check(kept, seconds, run_code)
        except CodeError as error:
            finding, code_state = checker.check(kept, seconds, with_code=False), "failed"
            verdict.problems.append(f"The code behind {name} fails. {error}")
        if finding is Finding.CHANGED:
            verdict.problems.append(f"The results of {name} are not what its settings give.")
        if finding is not Finding.PARTLY or is_answer or not has_answers:
            partly += [name] * (finding is Finding.PARTLY)
            worst = max(worst, finding)
    verdict.real, verdict.code = ("yes", "partly", "no")[worst], code_state
    if partly:
        verdict.notes.append(
            f"Checked only in part, for want of time or of stored states: {', '.join(partly)}."
        )


def _flag_copies(verdicts: Sequence[Verdict]) -> None:
    holders = defaultdict(list)
    for verdict in verdicts:
        for sign in verdict.shared_if_copied:
            holders[sign].append(verdict.file)
    for verdict in verdicts:
        twins: dict[str, str] = {}
        for sign in verdict.shared_if_copied:
            twins = dict.fromkeys((file for file in holders[sign] if file != verdict.file), sign[0]) | twins
        verdict.problems += [f"Duplicate: it {how} {file}." for file, how in sorted(twins.items())[:5]]


def marks_table(verdicts: Sequence[Verdict]) -> Table:
    questions = list(dict.fromkeys(key for verdict in verdicts for key in verdict.answers))
    rows = []
    for v in verdicts:
        given = [mark for mark in v.marks.values() if mark is not None]
        totals = (
            (sum(given) if given else None, v.out_of, len(v.marks) - len(given)) if v.marks else (None,) * 3
        )
        status = "failed" if v.problems else "ok"
        each = (cell for key in questions for cell in (v.answers.get(key), v.marks.get(key)))
        rows.append(
            (
                v.file,
                v.name,
                v.id,
                status,
                v.real,
                v.code,
                *totals,
                " ".join(v.problems),
                " ".join(v.notes),
                *each,
            )
        )
    return Table((*_COLUMNS, *(f"{key} {part}" for key in questions for part in ("answer", "mark"))), rows)


def marks_bytes(table: Table) -> bytes:
    """Text is quoted, so that no spreadsheet splits it. Excel needs the byte-order mark."""

    def guarded(cell: Cell) -> Cell:
        loses_digits = isinstance(cell, str) and re.fullmatch(
            r"0\d+|\d{12,}|\d+[eE]\d+|\d+[-/]\d+([-/]\d+)?", cell
        )
        return f"'{cell}" if loses_digits else as_text(cell)

    text = io.StringIO()
    rows = (map(guarded, row) for row in (table.columns, *table.rows))
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")
