"""What each student gets back. The window lays it out as a PDF."""

import re
from collections.abc import Iterator
from contextlib import suppress

from estlab.engine.core.charts import short
from estlab.engine.core.errors import InputError
from estlab.engine.core.run import Run
from estlab.engine.course.gradebook import Gradebook, Row
from estlab.engine.course.hand_ins import FEEDBACK
from estlab.engine.course.report import Part, answer_part, labels_of
from estlab.engine.labs import Experiment
from estlab.engine.lessons.lesson import Lesson, Question, Student, filled_in


def experiment_behind(sheet: Lesson, question: Question, row: Row) -> Experiment | None:
    """Give the settings that this student's copy of the question spoke of."""
    verdict = row.verdict
    student = Student("", verdict.id or row.id, verdict.first_id) if verdict else Student("", row.id)
    scene = next(sheet.steps[number].scene for number, each in sheet.questions() if each is question)
    return scene.experiment_for(student) if scene else None


def answer_text(row: Row, question: Question) -> str:
    answer = row.verdict.answers.get(question.id, "") if row.verdict else ""
    return f"{answer:.10g}" if isinstance(answer, float) else str(answer)


def model_solution(book: Gradebook, row: Row, question: Question) -> str:
    """Give Markdown with the right answer for this student, and the sheet's own solution."""
    experiment = experiment_behind(book.sheet, question, row)
    expected = row.verdict.expected.get(question.id, "") if row.verdict else ""
    if question.answer is not None and not (expected or question.reads_results):  # It was not answered.
        with suppress(InputError):
            found = question.expected(Run.begin(experiment.build()) if experiment else None)
            expected = short(found, 4) if isinstance(found, int | float) else found or ""
    text = f"**{expected.rstrip('.')}.** {question.solution}" if expected else question.solution
    return filled_in(text.strip(), experiment)


def feedback_parts(book: Gradebook, row: Row, with_solutions: bool) -> Iterator[Part]:
    """The checks' findings name other students, so they stay with the marker."""
    total, labels = book.total(row), labels_of(book.sheet)
    yield Part("title", book.sheet.title)
    yield Part("fact", f"Feedback for {row.name}" + (f", ID {row.id}" if row.id else ""))
    yield Part(
        "heading",
        "Not every answer is marked yet" if total is None else f"Total: {total:g} of {book.out_of:g}",
    )
    for step in (step for step in book.sheet.steps if step.questions):
        for question in step.questions:
            mark, experiment = book.mark(row, question), experiment_behind(book.sheet, question, row)
            score = "not marked" if mark is None else f"{mark:g} of {question.marks:g}"
            yield Part("heading", f"{labels[question.id]}. {step.title}: {score}")
            yield Part("markdown", filled_in(question.ask, experiment))
            if row.verdict and row.verdict.lesson:
                yield answer_part(question, answer_text(row, question), experiment)
            if comment := book.typed(row, question).comment.strip():
                yield Part("comment", comment)
            if with_solutions and (solution := model_solution(book, row, question)):
                yield Part("markdown", f"*Solution:* {solution}")


def feedback_names(book: Gradebook) -> Iterator[tuple[str, Row]]:
    """Name each file as the course site named the hand-in, so that the site knows whom it is for."""
    taken = set()
    for number, row in enumerate(book.rows, 1):
        if row.verdict or book.total(row) is not None:
            sender = row.verdict.sender if row.verdict else None
            stem = sender.prefix if sender else f"{row.name} {row.id}".strip()
            stem = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "-", stem)[-150:].lstrip(". ")
            stem += f"_{number}" if stem.casefold() in taken else ""
            taken.add(stem.casefold())
            yield f"{stem}_{FEEDBACK}.pdf", row
