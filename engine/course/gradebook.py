"""A class's marks on one sheet: the automatic ones, with the marker's own over them."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple, Self

from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import Cell
from estlab.engine.course.names import words_of
from estlab.engine.course.people import Person
from estlab.engine.course.report import labels_of
from estlab.engine.course.store import Kind, Store, StoreEntry
from estlab.engine.course.typed_marks import WHOLE, MarkPlace, TypedMarks, checksum
from estlab.engine.course.verdicts import Verdict
from estlab.engine.files.exports import as_text
from estlab.engine.lessons.lesson import Lesson, Question, Student, read_number

_DECIMALS = 6  # Rounding to these removes the noise of sums such as 0.1 + 0.2.


def spell_mark(mark: float | None) -> str:
    """Write a mark with no needless zeros. No mark gives no text."""
    return "" if mark is None else f"{mark:.{_DECIMALS}f}".rstrip("0").rstrip(".")


def sum_of(marks: Sequence[float]) -> float:
    return round(sum(marks), _DECIMALS)


def as_number(mark: float | None) -> Cell:
    """Give a mark for a CSV file, in which a whole number should have no decimals."""
    return int(mark) if mark is not None and mark == int(mark) else mark


class Status(StrEnum):
    """What the class's list says of a student. The first that applies is shown."""

    MISSING = "Missing"
    NO_MATCH = "No match"
    NO_WORK = "No work"
    PROBLEM = "Problem"
    UNCHECKED = "Unchecked"
    TWO_MARKS = "Two marks"
    NOTE = "Note"
    FINE = ""


@dataclass(frozen=True, eq=False)
class Row:
    """One person on one sheet."""

    person: Person
    verdict: Verdict | None  # A student on the class list who handed nothing in has none.

    @property
    def name(self) -> str:
        return self.person.name

    @property
    def id(self) -> str:
        return self.person.id

    @property
    def has_work(self) -> bool:
        """Whether there are saved answers to this sheet, and not only a PDF or a damaged file."""
        return self.verdict is not None and self.verdict.sheet is not None

    @property
    def late(self) -> str:
        """The sign that shows the hand-in to be late. It is empty if there is none."""
        return self.person.lateness(self.verdict) if self.verdict else ""

    def answer(self, question: Question) -> Cell:
        return self.verdict.answers.get(question.id, "") if self.verdict else ""


class Adjustment(NamedTuple):
    """A change of a student's total, such as −2 marks or −10% of what they earned."""

    amount: float
    is_percent: bool

    @classmethod
    def read(cls, text: str) -> Self:
        text = text.strip()
        try:
            return cls(read_number(text.removesuffix("%").strip()), text.endswith("%"))
        except InputError:
            raise InputError(
                "An adjustment is a number of marks or a share, such as -2, +1 or -10%."
            ) from None

    def applied_to(self, marks: float) -> float:
        """Give the adjusted marks, which are never below 0."""
        change = marks * self.amount / 100 if self.is_percent else self.amount
        return max(marks + change, 0)


def sheets_in(verdicts: Sequence[Verdict]) -> list[Lesson]:
    """List the lessons with questions that were handed in, the commonest first.

    Where the marker has no copy of one, the version that most students hold stands for it.
    """
    sheets = [verdict.sheet for verdict in verdicts if verdict.sheet and any(verdict.sheet.questions())]
    titles = Counter(sheet.title for sheet in sheets)
    texts = Counter(sheet.text for sheet in sheets)
    return [
        max((sheet for sheet in sheets if sheet.title == title), key=lambda sheet: texts[sheet.text])
        for title, _ in titles.most_common()
    ]


class Gradebook:
    """Where a method takes a question, None stands for the whole sheet."""

    def __init__(self, sheet: Lesson, people: Sequence[Person], store: Store) -> None:
        self.sheet = sheet
        self.questions = [question for _, question in sheet.questions()]
        self.labels = labels_of(sheet)
        self.out_of = sum(question.marks for question in self.questions)
        rows = [Row(person, _verdict_on(sheet.title, person)) for person in people]
        self.rows = sorted(rows, key=lambda row: (row.verdict is None, words_of(row.name)))
        self._typed = TypedMarks(store, sheet.title, people)

    @property
    def short_title(self) -> str:
        """The title without its subtitle, such as "Sheet 1"."""
        return self.sheet.title.partition(":")[0].strip()

    # Marks

    def highest(self, question: Question | None) -> float:
        return question.marks if question else self.out_of

    def automatic(self, row: Row, question: Question | None) -> float | None:
        return row.verdict.marks.get(question.id) if row.verdict and question else None

    def typed_mark(self, row: Row, question: Question | None) -> float | None:
        """Give the mark that a marker typed, even if it is outdated."""
        return self._entry(row, Kind.MARK, question).mark

    def is_outdated(self, row: Row, question: Question | None) -> bool:
        """Tell whether a mark was typed for another answer than the one that is handed in now."""
        entry = self._entry(row, Kind.MARK, question)
        return entry.mark is not None and entry.answer != _checksum(row, question)

    def mark(self, row: Row, question: Question | None) -> float | None:
        """Give the mark that counts. Only a student with no saved work can have one for the whole sheet."""
        if self.is_outdated(row, question) or (question is None and row.has_work):
            return None
        typed = self.typed_mark(row, question)
        return self.automatic(row, question) if typed is None else min(typed, self.highest(question))

    def give(
        self, row: Row, question: Question | None, text: str, is_blind: bool = False, is_stale: bool = False
    ) -> None:
        """Take a typed mark, or raise an InputError. An empty one gives the automatic mark back.

        A mark from a spreadsheet `is_blind` if that did not show the mark which it replaces. It `is_stale` if
        the spreadsheet showed another answer.
        """
        mark = self._read_mark(question, text) if text.strip() else None
        answer = "of an earlier version" if is_stale else _checksum(row, question)
        self._typed.put(_place(row, Kind.MARK, question), mark=mark, answer=answer, is_blind=is_blind)

    def _read_mark(self, question: Question | None, text: str) -> float:
        with suppress(InputError):
            mark = read_number(text)
            if 0 <= mark <= self.highest(question):
                return mark
        raise InputError(f"A mark is a number from 0 to {self.highest(question):g}.")

    def rival_mark(self, row: Row, question: Question | None) -> float | None:
        """Give the mark that lost, if two were typed for one answer and neither marker saw the other's."""
        rival = self._typed.rival(_place(row, Kind.MARK, question))
        return rival.mark if rival else None

    # Comments, and the other texts that a marker types

    def text(self, row: Row, kind: Kind, question: Question | None = None) -> str:
        return self._entry(row, kind, question).text

    def write(self, row: Row, kind: Kind, text: str, question: Question | None = None) -> None:
        """Keep a text. An adjustment that cannot be read raises an InputError."""
        if kind is Kind.ADJUSTMENT and text.strip():
            Adjustment.read(text)
        if text != self.text(row, kind, question):
            self._typed.put(_place(row, kind, question), text=text)

    def _entry(self, row: Row, kind: Kind, question: Question | None) -> StoreEntry:
        return self._typed.get(_place(row, kind, question))

    def settings_student(self, row: Row) -> Student | None:
        """Give the student whose ID chose the settings: from the work, or as the marker read it in the PDF.

        The class list's ID is never used, since the student may have typed another.
        """
        if row.verdict and row.verdict.student:
            return row.verdict.student
        typed_id = self.text(row, Kind.SETTINGS_ID).strip()
        return Student("", typed_id) if typed_id else None

    # Totals

    def earned(self, row: Row) -> float | None:
        """Give the marks before any adjustment. There are none until every answer has a mark."""
        if (whole := self.mark(row, None)) is not None:
            return whole
        marks = [mark for question in self.questions if (mark := self.mark(row, question)) is not None]
        return sum_of(marks) if len(marks) == len(self.questions) else None

    def adjustment(self, row: Row) -> Adjustment | None:
        text = self.text(row, Kind.ADJUSTMENT)
        with suppress(InputError):
            return Adjustment.read(text) if text else None
        return None

    def lacks_reason(self, row: Row) -> bool:
        return bool(self.text(row, Kind.ADJUSTMENT).strip()) and not self.text(row, Kind.REASON).strip()

    def total(self, row: Row) -> float | None:
        """Give the marks with their adjustment, or None while a mark or a reason is missing."""
        earned = self.earned(row)
        if earned is None or self.lacks_reason(row):
            return None
        adjustment = self.adjustment(row)
        return round(adjustment.applied_to(earned), _DECIMALS) if adjustment else earned

    def to_do(self, row: Row) -> list[Question | None]:
        """List the questions that wait for this student's marks. None is their one total, or a reason."""
        by_question = self.is_marked_by_question(row)
        waiting: list[Question | None] = []
        if by_question:
            waiting += (question for question in self.questions if self.mark(row, question) is None)
        needs_one_total = row.verdict and not by_question and self.earned(row) is None
        if needs_one_total or self.lacks_reason(row):
            waiting.append(None)
        return waiting

    def unfinished(self) -> list[Row]:
        """List the students for whom the marker has still something to do."""
        return [row for row in self.rows if self.to_do(row)]

    def is_marked_by_question(self, row: Row) -> bool:
        """Tell whether each answer needs a mark. A PDF needs one total, until an answer gets a mark."""
        if row.has_work:
            return True
        has_begun = any(self.typed_mark(row, question) is not None for question in self.questions)
        return has_begun and self.mark(row, None) is None

    # What the marker should know

    def status(self, row: Row) -> Status:
        verdict = row.verdict
        if verdict is None:
            return Status.MISSING
        if row.person.is_unknown:
            return Status.NO_MATCH
        if not row.has_work:
            return Status.NO_WORK
        if verdict.problems:
            return Status.PROBLEM
        if verdict.is_unchecked:
            return Status.UNCHECKED
        if any(self.rival_mark(row, question) is not None for question in self.questions):
            return Status.TWO_MARKS
        return Status.NOTE if verdict.notes_on(WHOLE) else Status.FINE

    def findings(self, row: Row, question: Question | None) -> list[str]:
        """List what was found about the hand-in and this question. The whole sheet has all findings."""
        verdict = row.verdict
        if verdict is None:
            return ["This student is on the class list, and has handed nothing in."]
        findings = list(verdict.problems)
        if row.late:
            findings.append(f"Late: {row.late}.")
        findings += verdict.notes_on(question.id) if question else verdict.notes
        for each in [question] if question else [*self.questions, None]:
            findings += self.doubts(row, each)
        return findings

    def doubts(self, row: Row, question: Question | None) -> list[str]:
        """Say why a typed mark should be looked at again."""
        what = f"Answer {self.labels[question.id]}" if question else "The hand-in"
        typed = spell_mark(self.typed_mark(row, question))
        doubts = []
        if self.is_outdated(row, question) and (question or not row.has_work):
            doubts.append(f"{what} has changed since it was given {typed}, so it needs its mark again.")
        if (rival := self.rival_mark(row, question)) is not None:
            later = typed or "none"
            doubts.append(f"{what} was marked twice: {spell_mark(rival)}, and then {later}, which counts.")
        return doubts

    def csv_bytes(self, each_question: bool = False) -> bytes:
        """Give a table of IDs, names and totals. A site matches the IDs, so they keep any leading zeros."""
        details = [*self.labels.values(), "adjustment", "reason", "late"] if each_question else []
        text = io.StringIO()
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(["id", "name", *details, "total"])
        for row in self.rows:
            cells: list[Cell] = [row.id, row.name]
            if each_question:
                cells += (as_number(self.mark(row, question)) for question in self.questions)
                cells += self._change(row), self.text(row, Kind.REASON), row.late
            cells.append(as_number(self.total(row)))
            writer.writerow(map(as_text, cells))
        return text.getvalue().encode("utf-8-sig", errors="replace")

    def _change(self, row: Row) -> Cell:
        """Give the adjustment in marks, so that a row's numbers add up to its total."""
        earned = self.earned(row)
        total = self.total(row)
        if earned is None or total is None or total == earned:
            return None
        return as_number(round(total - earned, _DECIMALS))


def _place(row: Row, kind: Kind, question: Question | None) -> MarkPlace:
    return MarkPlace(row.person, kind, question.id if question else WHOLE)


def _checksum(row: Row, question: Question | None) -> str:
    return checksum(row.answer(question) if question else None)


def _verdict_on(title: str, person: Person) -> Verdict | None:
    """Give the person's verdict on this sheet. One who handed in only another sheet has no work on it."""
    for verdict in person.verdicts:
        if verdict.lesson in (title, ""):
            return verdict
    if not person.verdicts:
        return None
    other = person.verdicts[-1]
    problem = f"The file holds {other.lesson}, and not this sheet."
    return replace(other, sheet=None, answers={}, marks={}, expected={}, problems=[problem], notes=[])
