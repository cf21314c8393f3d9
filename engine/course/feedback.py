"""What each student gets back, and the model solutions. The window lays feedback out as a PDF."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from estlab.engine.core.errors import InputError
from estlab.engine.core.run import Run
from estlab.engine.course.automatic_marks import spell_expected
from estlab.engine.course.gradebook import Gradebook, Row, spell_mark
from estlab.engine.course.hand_ins import FEEDBACK
from estlab.engine.course.report import Part, answer_part
from estlab.engine.course.store import Kind
from estlab.engine.labs import Experiment
from estlab.engine.lessons.lesson import PLACEHOLDER, Question, Step, filled_in

_FORBIDDEN_IN_NAMES = re.compile(r'[\x00-\x1f<>:"/\\|?*]')  # Windows takes none of these.
_LONGEST_NAME = 150


class StudentsQuestion:
    """A question as one student saw it, with their settings. Those are unknown until their ID is."""

    def __init__(self, book: Gradebook, row: Row, question: Question) -> None:
        self._row = row
        self._question = question
        self.step: Step = next(step for step in book.sheet.steps if question in step.questions)
        scene = self.step.scene
        student = book.settings_student(row)
        self.experiment: Experiment | None = scene.experiment_for(student) if scene else None
        self._unknown_settings = set(scene.vary) if scene and student is None else set()

    def filled_in(self, text: str) -> str:
        """Replace each {{setting}} by the student's value, or by three dots if that is unknown."""
        known = PLACEHOLDER.sub(lambda found: "…" if found[1] in self._unknown_settings else found[0], text)
        return filled_in(known, self.experiment)

    def answer_text(self) -> str:
        answer = self._row.answer(self._question)
        return f"{answer:.10g}" if isinstance(answer, float) else str(answer)

    def model_solution(self) -> str:
        """Give Markdown: this student's right answer, if that is known, and the sheet's solution."""
        expected = self._expected().rstrip(".")
        solution = self._question.solution
        return self.filled_in(f"**{expected}.** {solution}".strip() if expected else solution.strip())

    def _expected(self) -> str:
        question = self._question
        verdict = self._row.verdict
        if verdict and question.id in verdict.expected:
            return verdict.expected[question.id]
        # It was not answered, so there is no run. A key that needs only the settings can still be given.
        is_formula = question.kind == "number" and isinstance(question.answer, str)
        names_used = re.findall(r"\w+", str(question.answer)) if is_formula else []
        needs_id = not self._unknown_settings.isdisjoint(names_used)
        if question.answer is None or question.reads_results or needs_id:
            return ""
        with suppress(InputError):
            start = Run.begin(self.experiment.build()) if is_formula and self.experiment else None
            return spell_expected(question.expected(start))
        return ""


def feedback_parts(book: Gradebook, row: Row, with_solutions: bool) -> Iterator[Part]:
    """Yield a student's feedback. The checks' findings name other students, so they stay with the marker."""
    yield Part("title", book.sheet.title)
    yield Part("fact", f"Feedback for {row.name}, ID {row.id}" if row.id else f"Feedback for {row.name}")
    yield from _overall(book, row)
    has_one_total = book.mark(row, None) is not None
    for question in book.questions:
        comment = book.text(row, Kind.COMMENT, question).strip()
        if has_one_total and not (comment or with_solutions):
            continue
        theirs = StudentsQuestion(book, row, question)
        heading = f"{book.labels[question.id]}. {theirs.step.title}"
        yield Part("heading", heading if has_one_total else f"{heading}: {_score(book, row, question)}")
        yield Part("markdown", theirs.filled_in(question.ask))
        if row.has_work:
            yield answer_part(question, theirs.answer_text(), theirs.experiment)
        if comment:
            yield Part("comment", comment)
        if with_solutions and (solution := theirs.model_solution()):
            yield Part("markdown", f"*Solution:* {solution}")


def _overall(book: Gradebook, row: Row) -> Iterator[Part]:
    """Yield the total, how it was adjusted, and the comment on the whole sheet."""
    total = book.total(row)
    if total is None:
        yield Part("heading", "Not every answer is marked yet")
    else:
        yield Part("heading", f"Total: {spell_mark(total)} of {book.out_of:g}")
    if total is not None and (adjustment := book.adjustment(row)):
        change = f"{adjustment.amount:+g}{'%' if adjustment.is_percent else ''}".replace("-", "−")
        reason = book.text(row, Kind.REASON).strip()
        yield Part("fact", f"You earned {spell_mark(book.earned(row))}, adjusted by {change}: {reason}")
    if comment := book.text(row, Kind.COMMENT).strip():
        yield Part("comment", comment)


def _score(book: Gradebook, row: Row, question: Question) -> str:
    mark = book.mark(row, question)
    return "not marked" if mark is None else f"{spell_mark(mark)} of {question.marks:g}"


def feedback_names(book: Gradebook) -> Iterator[tuple[str, Row]]:
    """Yield a file name for each student who handed in or has a total.

    It starts as the course site named the hand-in, so that the site knows whom it is for. But one student's
    feedback must not go to an account that several share.
    """
    rows = [row for row in book.rows if row.verdict or book.total(row) is not None]
    accounts = {row: row.person.own_account for row in rows}
    users = Counter(sender.account for sender in accounts.values() if sender)
    taken = set()
    for number, row in enumerate(rows, 1):
        sender = accounts[row]
        stem = sender.prefix if sender and users[sender.account] == 1 else f"{row.name} {row.id}".strip()
        stem = _FORBIDDEN_IN_NAMES.sub("-", stem)[-_LONGEST_NAME:].lstrip(". ")
        if stem.casefold() in taken:
            stem += f"_{number}"
        taken.add(stem.casefold())
        yield f"{stem}_{FEEDBACK}.pdf", row
