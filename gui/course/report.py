"""Writes a student's report, and the two files that they hand in."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtWidgets import QWidget

from estlab.engine.course.report import Part, labels_of, report_parts
from estlab.engine.course.submission import submission
from estlab.engine.files.disk import write_files
from estlab.engine.workspace.work import LessonAttempt, Work
from estlab.engine.workspace.work_schema import SUFFIX
from estlab.engine.workspace.work_writer import work_bytes
from estlab.engine.workspace.workspace import Workspace
from estlab.gui import dialogs
from estlab.gui.course.pdf import pdf_bytes
from estlab.gui.tasks import Task

_MOST_LISTED = 12  # unanswered questions in one message
_HAND_IN = "-hand-in"  # It ends the name of both files.

Announce = Callable[[str], object]  # It shows a message in the status bar.


def ask_to_report(window: QWidget, workspace: Workspace, announce: Announce) -> None:
    """Report on the current lesson if it has questions, and otherwise on the labs as they stand."""
    if not workspace.lessons.keep_typing():
        return
    write = partial(_write_report, window, workspace, announce)
    name = workspace.file_name(".pdf")
    ask = partial(dialogs.ask_to_save, window, "Write the report", {"pdf": "PDF"}, name, write)
    _when_complete(window, workspace, ask)


def ask_to_hand_in(window: QWidget, workspace: Workspace, announce: Announce) -> None:
    """Write the answers as a small work file, with the report beside it."""
    if not workspace.lessons.keep_typing():
        return
    attempt = _attempt_with_questions(workspace)
    if attempt is None or not attempt.answers:
        dialogs.refuse(window, "There are no answers to hand in. Choose a sheet under Lesson, and answer it.")
        return
    write = partial(_write_hand_in, window, workspace.snapshot(), attempt, announce)
    chosen = partial(_unless_something_is_lost, window, workspace, write)
    name = workspace.file_name("").removesuffix(_HAND_IN) + _HAND_IN + SUFFIX
    kinds = {SUFFIX.removeprefix("."): "Estimation Lab work"}
    _when_complete(window, workspace, partial(dialogs.ask_to_save, window, "Hand in", kinds, name, chosen))


def _attempt_with_questions(workspace: Workspace) -> LessonAttempt | None:
    """Give the current lesson if it has questions, or else another that has."""
    return next((each for each in workspace.lessons.attempts if any(each.lesson.questions())), None)


def _when_complete(window: QWidget, workspace: Workspace, then: Callable[[], object]) -> None:
    """Go on at once if all is answered. Otherwise list what is missing, and ask."""
    attempt = _attempt_with_questions(workspace)
    missing = attempt.unanswered(workspace.lessons.student) if attempt else []
    if attempt is None or not missing:
        then()
        return
    lesson = attempt.lesson
    labels = labels_of(lesson)
    lines = ["Not answered yet:", ""]
    for step, question in missing[:_MOST_LISTED]:
        lines.append(f"{labels[question.id]}, in the step “{lesson.steps[step].title}”")
    if len(missing) > _MOST_LISTED:
        lines.append(f"and {len(missing) - _MOST_LISTED} more")
    first_step, _ = missing[0]
    go_back = partial(workspace.lessons.open, lesson, first_step)
    dialogs.ask(window, "\n".join(lines), {"Go to the first": go_back, "Write it anyway": then})


def _write_report(window: QWidget, workspace: Workspace, announce: Announce, path: Path) -> None:
    """Draw the figures on another thread, and then lay out the PDF on this one."""
    attempt = _attempt_with_questions(workspace)
    work = workspace.snapshot()

    def finish(parts: list[Part]) -> None:
        write_files({path: pdf_bytes(parts, attempt.lesson.files if attempt else {})})
        announce(f"Saved {path}")

    Task(window, "Drawing the report's figures", lambda: list(report_parts(work, attempt)), finish)


def _unless_something_is_lost(
    window: QWidget, workspace: Workspace, write: Callable[[Path], None], path: Path
) -> None:
    """Write the hand-in, but not over the full saved work, nor unasked over an unrelated PDF."""
    saved = workspace.path
    pdf = path.with_suffix(".pdf")
    if saved and saved.resolve() == path.resolve() and not saved.stem.endswith(_HAND_IN):
        dialogs.refuse(window, f"{path.name} is your saved work, which holds more. Choose another name.")
    elif os.path.lexists(pdf) and not path.exists():
        dialogs.ask(window, f"{pdf.name} exists.", {"Replace it": partial(write, path)}, cautious=True)
    else:
        write(path)


class _HandIn(NamedTuple):
    work_file: bytes
    report: list[Part]


def _write_hand_in(
    window: QWidget, work: Work, attempt: LessonAttempt, announce: Announce, path: Path
) -> None:
    def make() -> _HandIn:
        return _HandIn(work_bytes(submission(work, attempt)), list(report_parts(work, attempt)))

    def finish(hand_in: _HandIn) -> None:
        pdf = path.with_suffix(".pdf")
        write_files({path: hand_in.work_file, pdf: pdf_bytes(hand_in.report, attempt.lesson.files)})
        announce(f"Upload {path.name} and {pdf.name}. They are in {path.parent}")

    Task(window, "Writing your hand-in", make, finish)
