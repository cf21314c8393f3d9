"""A class's marks on one sheet: the automatic ones, with the marker's own over them."""

import csv
import io
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from estlab.engine.core.errors import InputError
from estlab.engine.course.typed_marks import Typed, TypedMarks, checksum
from estlab.engine.course.verdicts import Verdict, runs_of_words, spellings, words_of
from estlab.engine.files.exports import as_text
from estlab.engine.lessons.lesson import Lesson, Question, Student, read_number


@dataclass(frozen=True)
class Row:
    name: str
    id: str
    verdict: Verdict | None  # A student on the class list who handed nothing in has none.
    remark: str = ""  # about the class list
    known_as: tuple[str, ...] = ()  # Typed marks find their student by these, whatever the file is called.

    @property
    def status(self) -> str:
        if self.verdict is None:
            return "Missing"
        if not self.verdict.lesson:
            return "No work"
        return "Problem" if self.verdict.problems else "Note" if self.findings() else ""

    def findings(self, question: str = "") -> list[str]:
        """List what was found about the whole hand-in, and about this question."""
        if (verdict := self.verdict) is None:
            return ["This student is on the class list, and has handed nothing in."]
        notes = (note for note in verdict.notes if question in (verdict.about.get(note) or [question]))
        return [*verdict.problems, *filter(None, [self.remark]), *notes]


def sheets_in(verdicts: Sequence[Verdict]) -> list[Lesson]:
    """List the lessons that were handed in, the commonest first.

    Where the marker has no copy of one, the version that most students hold stands for it.
    """
    sheets = [v.sheet for v in verdicts if v.sheet and any(v.sheet.questions())]
    titles, texts = Counter(s.title for s in sheets), Counter(s.text for s in sheets)
    versions = {sheet.title: sheet for sheet in sorted(sheets, key=lambda sheet: texts[sheet.text])}
    return [versions[title] for title, _ in titles.most_common()]


class Gradebook:
    def __init__(
        self, sheet: Lesson, verdicts: Sequence[Verdict], class_list: Sequence[Student], typed: TypedMarks
    ) -> None:
        self.sheet, self._typed = sheet, typed
        self.questions = [question for _, question in sheet.questions()]
        self.out_of = sum(question.marks for question in self.questions)
        rows = _with_class_list(list(_on_sheet(sheet.title, verdicts)), class_list)
        uses = Counter(label for row in rows for label in _labels(row))
        rows = [replace(row, known_as=tuple(k for k in _labels(row) if uses[k] == 1)) for row in rows]
        self.rows = sorted(
            map(_with_a_label, rows), key=lambda row: (row.verdict is None, words_of(row.name))
        )

    def typed(self, row: Row, question: Question) -> Typed:
        return self._typed.get(self.sheet.title, row.known_as, question.id)

    def automatic(self, row: Row, question: Question) -> float | None:
        return row.verdict.marks.get(question.id) if row.verdict else None

    def is_outdated(self, row: Row, question: Question) -> bool:
        """Tell whether the mark was typed for another answer than the one that is handed in now."""
        typed = self.typed(row, question)
        return typed.mark is not None and typed.answer != _checksum(row, question)

    def mark(self, row: Row, question: Question) -> float | None:
        """None is still to be marked."""
        if self.is_outdated(row, question):
            return None
        typed = self.typed(row, question).mark
        return self.automatic(row, question) if typed is None else min(typed, question.marks)

    def give(self, row: Row, question: Question, mark: str) -> None:
        """An empty mark gives the automatic one back."""
        try:
            number = read_number(mark) if mark.strip() else None
        except InputError:
            number = -1
        if number is not None and not 0 <= number <= question.marks:
            raise InputError(f"A mark is a number from 0 to {question.marks:g}.")
        typed = Typed(mark=number, comment=self.typed(row, question).comment, answer=_checksum(row, question))
        self._typed.put(self.sheet.title, row.known_as, question.id, typed)

    def comment(self, row: Row, question: Question, comment: str) -> None:
        typed = self.typed(row, question).model_copy(update={"comment": comment})
        self._typed.put(self.sheet.title, row.known_as, question.id, typed)

    def total(self, row: Row) -> float | None:
        """There is none until every answer has a mark."""
        marks = [mark for question in self.questions if (mark := self.mark(row, question)) is not None]
        return round(sum(marks), 6) if len(marks) == len(self.questions) else None

    def unmarked(self) -> list[tuple[int, int]]:
        """Give the place of each question and row that waits for a mark, one question after another."""
        return [
            (number, place)
            for number, question in enumerate(self.questions)
            for place, row in enumerate(self.rows)
            if row.verdict and self.mark(row, question) is None
        ]

    def csv_bytes(self) -> bytes:
        """A course site matches the IDs, so only one that looks like a formula is changed."""
        text = io.StringIO()
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(("id", "name", "total"))
        for row in self.rows:
            total = self.total(row)
            whole = total is not None and total == int(total)
            writer.writerow((as_text(row.id), as_text(row.name), int(total or 0) if whole else total))
        return text.getvalue().encode("utf-8-sig", errors="replace")


def _checksum(row: Row, question: Question) -> str:
    return checksum(row.verdict.answers.get(question.id) if row.verdict else None)


def _on_sheet(title: str, verdicts: Sequence[Verdict]) -> Iterator[Verdict]:
    """Give each student's verdict on this sheet. One who handed in only another sheet keeps a row."""
    by_owner = {v.owner: v for v in sorted(verdicts, key=lambda verdict: verdict.lesson == title)}
    for verdict in by_owner.values():
        if verdict.lesson in (title, ""):
            yield verdict
        else:
            problem = f"The file holds {verdict.lesson}, and not this sheet."
            yield replace(verdict, lesson="", answers={}, marks={}, expected={}, problems=[problem], notes=[])


def _with_class_list(verdicts: Sequence[Verdict], class_list: Sequence[Student]) -> list[Row]:
    """Match by ID, and then by name, since an ID may be mistyped and a PDF alone has none."""
    by_id = {student.key: student for student in class_list if student.key}
    given = {verdict.key for verdict in verdicts}
    missing = [student for student in class_list if not (student.key and student.key in given)]
    by_name = defaultdict(list)
    for student in missing:
        for spelling in spellings(student.name):
            by_name[spelling].append(student)
    rows = []
    for verdict in verdicts:
        name = verdict.name or PurePosixPath(verdict.file).stem
        if listed := by_id.get(verdict.key):
            differs = listed.name and not set(words_of(listed.name)) & set(words_of(name))
            remark = f"The work is signed {name}, and the class list has this ID under {listed.name}."
            rows.append(
                Row(name if differs else listed.name or name, listed.id, verdict, remark * bool(differs))
            )
            continue
        found = {s for each in _names_of(verdict) for s in by_name.get(each, ()) if s in missing}
        if len(found) == 1:
            missing.remove(listed := found.pop())
            remark = f"The ID {verdict.id} is not on the class list, so the student was found by name."
            rows.append(Row(listed.name, listed.id or verdict.id, verdict, remark * bool(verdict.id)))
        else:
            rows.append(
                Row(name, verdict.id, verdict, "This student is not on the class list." * bool(class_list))
            )
    return [*rows, *(Row(student.name, student.id, None) for student in missing)]


def _names_of(verdict: Verdict) -> set[str]:
    names = spellings(verdict.name) | spellings(verdict.sender.name if verdict.sender else "")
    return names or runs_of_words(PurePosixPath(verdict.file).stem)


def _labels(row: Row) -> list[str]:
    """A label that two students share is of no use, so each student has several."""
    verdict, labels = row.verdict, []
    if verdict and verdict.sender:
        labels.append(f"{verdict.sender.account} {''.join(words_of(verdict.sender.name))}")
    if verdict and verdict.key:
        labels.append(f"ID {verdict.key} of {' '.join(sorted(words_of(verdict.name)))}")
    ids = (verdict.id, row.id, verdict.first_id) if verdict else (row.id,)
    labels += [f"ID {key}" for each in ids if (key := Student("", each).key)]
    if verdict and not (verdict.sender or verdict.key):
        labels.append(f"file {PurePosixPath(verdict.file).name}")
    return list(dict.fromkeys(labels))


def _with_a_label(row: Row) -> Row:
    return row if row.known_as else replace(row, known_as=(row.verdict.owner if row.verdict else row.name,))
