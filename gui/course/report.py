"""Writes a student's report, and the two files that they hand in."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from estlab.engine.course.report import Part, labels_of, report_parts
from estlab.engine.course.submission import submission
from estlab.engine.files.disk import write_files
from estlab.engine.workspace.work import LessonAttempt
from estlab.engine.workspace.work_schema import SUFFIX
from estlab.engine.workspace.work_writer import work_bytes
from estlab.engine.workspace.workspace import Workspace
from estlab.gui import dialogs
from estlab.gui.course.pdf import pdf_bytes
from estlab.gui.tasks import Task

_MOST_LISTED = 12
_HAND_IN = "-hand-in"

Report = Callable[[str], object]


def _attempt(workspace: Workspace) -> LessonAttempt | None:
    return next((each for each in workspace.lessons.attempts if any(each.lesson.questions())), None)


def _when_complete(window: QWidget, workspace: Workspace, then: Callable[[], object]) -> None:
    lessons, attempt = workspace.lessons, _attempt(workspace)
    if not (attempt and (missing := attempt.unanswered(lessons.student))):
        then()
        return
    labels = labels_of(attempt.lesson)
    lines = [
        f"{labels[question.id]}, in the step “{attempt.lesson.steps[n].title}”" for n, question in missing
    ]
    if len(lines) > _MOST_LISTED:
        lines[_MOST_LISTED:] = [f"and {len(lines) - _MOST_LISTED} more"]
    back = partial(lessons.open, attempt.lesson, missing[0][0])
    question = "\n".join(["Not answered yet:", "", *lines])
    dialogs.ask(window, question, {"Go to the first": back, "Write it anyway": then})


def ask_to_report(window: QWidget, workspace: Workspace, report: Report) -> None:
    """Report on the current lesson if it has questions, and otherwise on the labs as they stand."""

    def write(path: Path) -> None:
        def finish(parts: list[Part]) -> None:
            write_files({path: pdf_bytes(parts, attempt.lesson.files if attempt else {})})
            report(f"Saved {path}")

        attempt = _attempt(workspace)
        parts = report_parts(workspace.snapshot(), attempt)
        Task(window, "Drawing the report's figures", lambda: list(parts), finish)

    if workspace.lessons.keep_typing():
        name = workspace.file_name(".pdf")
        ask = partial(dialogs.ask_to_save, window, "Write the report", {"pdf": "PDF"}, name, write)
        _when_complete(window, workspace, ask)


def ask_to_hand_in(window: QWidget, workspace: Workspace, report: Report) -> None:
    """Write the answers as a small work file, with the report beside it."""
    if not workspace.lessons.keep_typing():
        return
    if not ((attempt := _attempt(workspace)) and attempt.answers):
        dialogs.refuse(window, "There are no answers to hand in. Choose a sheet under Lesson, and answer it.")
        return
    work = workspace.snapshot()

    def write(path: Path) -> None:
        def finish(made: tuple[bytes, list[Part]]) -> None:
            pdf = path.with_suffix(".pdf")
            write_files({path: made[0], pdf: pdf_bytes(made[1], attempt.lesson.files)})
            report(f"Upload {path.name} and {pdf.name}. They are in {path.parent}")

        def make() -> tuple[bytes, list[Part]]:
            return work_bytes(submission(work, attempt)), list(report_parts(work, attempt))

        Task(window, "Writing your hand-in", make, finish)

    def chosen(path: Path) -> None:
        pdf, own = path.with_suffix(".pdf"), workspace.path
        if own and own.resolve() == path.resolve() and not own.stem.endswith(_HAND_IN):
            dialogs.refuse(window, f"{path.name} is your saved work, which holds more. Choose another name.")
        elif os.path.lexists(pdf) and not path.exists():
            dialogs.ask(window, f"{pdf.name} exists.", {"Replace it": partial(write, path)}, cautious=True)
        else:
            write(path)

    name = workspace.file_name("").removesuffix(_HAND_IN) + _HAND_IN + SUFFIX
    ask = partial(dialogs.ask_to_save, window, "Hand in", {SUFFIX[1:]: "Estimation Lab work"}, name, chosen)
    _when_complete(window, workspace, ask)
