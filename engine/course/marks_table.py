"""The table that `estlab verify` prints and writes: a row for each student and sheet."""

from dataclasses import dataclass
from typing import NamedTuple

from estlab.engine.core.lab import Cell, Table
from estlab.engine.course.classwork import Classwork
from estlab.engine.course.gradebook import Gradebook, Row, as_number, sum_of
from estlab.engine.course.store import Kind
from estlab.engine.lessons.lesson import Question

_PRINTED = ("file", "name", "id", "lesson", "status", "real", "code", "marks", "out_of", "by_hand")
_TEXT_COLUMNS = {
    "adjustment": Kind.ADJUSTMENT,
    "adjustment_reason": Kind.REASON,
    "overall_comment": Kind.COMMENT,
}

Cells = dict[str, Cell]  # It maps each column's name to one row's cell.


class Typable(NamedTuple):
    """What a cell means to the store, if the marker types into it."""

    kind: Kind
    question: Question | None = None


@dataclass(frozen=True)
class MarksLine:
    """One row of the table."""

    row: Row
    book: Gradebook | None  # There is none if nobody handed in a lesson with questions.

    @property
    def lesson(self) -> str:
        if self.book:
            return self.book.sheet.title
        return self.row.verdict.lesson if self.row.verdict else ""

    def typable_columns(self) -> dict[str, Typable]:
        """Give the columns whose typed cells go into the store."""
        if self.book is None:
            return {}
        columns = {name: Typable(kind) for name, kind in _TEXT_COLUMNS.items()}
        columns |= {f"{question.id} mark": Typable(Kind.MARK, question) for question in self.book.questions}
        if not self.row.has_work:
            columns["marks"] = Typable(Kind.MARK)
        return columns

    def cells(self) -> Cells:
        verdict = self.row.verdict
        cells: Cells = {
            "file": verdict.file if verdict else "",
            "name": self.row.name,
            "id": self.row.id,
            "status": self._status(),
            "real": verdict.real if verdict else "",
            "code": verdict.code if verdict else "",
            "marks": None,
            "out_of": None,
            "by_hand": None,
            "problems": " ".join(verdict.problems) if verdict else "",
            "notes": " ".join(self.notes()),
            "lesson": self.lesson,
        }
        return cells | self._marks(self.book) if self.book else cells

    def _status(self) -> str:
        if self.row.verdict is None:
            return "missing"
        return "failed" if self.row.verdict.problems else "ok"

    def notes(self) -> list[str]:
        """Give the verdict's notes, and the reasons why a typed mark does not count or is in doubt."""
        notes = list(self.row.verdict.notes) if self.row.verdict else []
        if self.book:
            for question in (*self.book.questions, None):
                notes += self.book.doubts(self.row, question)
            if self.book.lacks_reason(self.row):
                notes.append("The adjustment needs a reason.")
        return notes

    def _marks(self, book: Gradebook) -> Cells:
        row = self.row
        marks = {question: book.mark(row, question) for question in book.questions}
        given = [mark for mark in marks.values() if mark is not None]
        cells: Cells = {"out_of": as_number(book.out_of)}
        if book.is_marked_by_question(row):
            cells["marks"] = as_number(sum_of(given)) if given else None
            cells["by_hand"] = len(marks) - len(given)
        else:
            cells["marks"] = as_number(book.mark(row, None))
        for question, mark in marks.items():
            cells[f"{question.id} answer"] = row.answer(question)
            cells[f"{question.id} mark"] = as_number(mark)
        cells["late"] = row.late
        cells |= {name: book.text(row, kind) for name, kind in _TEXT_COLUMNS.items()}
        cells["final_mark"] = as_number(book.total(row))
        return cells


def lines_of(classwork: Classwork) -> list[MarksLine]:
    """Give the rows in the order of their files. Whoever has no work stands with the commonest sheet."""
    lines = [MarksLine(row, book) for book in classwork.books for row in book.rows if row.has_work]
    with_work = {line.row.person for line in lines}
    if classwork.books:
        book = classwork.books[0]
        lines += (MarksLine(row, book) for row in book.rows if row.person not in with_work)
    else:
        for person in classwork.people:
            lines += (MarksLine(Row(person, verdict), None) for verdict in person.verdicts)
            if not person.verdicts:
                lines.append(MarksLine(Row(person, None), None))
    return sorted(lines, key=_order)


def _order(line: MarksLine) -> tuple[bool, str, str]:
    """Sort by file, with those who sent none at the end."""
    verdict = line.row.verdict
    return verdict is None, verdict.file if verdict else line.row.name, line.lesson


def brief_table(lines: list[MarksLine]) -> Table:
    """Give the columns that fit in a terminal."""
    return Table(_PRINTED, [[cells[name] for name in _PRINTED] for cells in map(MarksLine.cells, lines)])
