"""Writes the totals into the class list, so that the course site takes its own file back."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import mode

from estlab.engine.core.errors import InputError
from estlab.engine.core.wording import counted
from estlab.engine.course.class_list import ClassList, ListedStudent, states_highest_marks
from estlab.engine.course.gradebook import Gradebook, spell_mark
from estlab.engine.course.names import words_of
from estlab.engine.files.exports import as_text

_NUMBER = re.compile(r"-?\d+([.,]\d+)?")
_DECIMAL_NUMBER = re.compile(r"-?\d+([.,])\d{1,2}")
_GRADE_HEADINGS = ("grade", "mark", "marks", "points", "score", "total", "bewertung", "punkte")
# Brightspace and Blackboard write a column's highest mark into its heading.
_HIGHEST_IN_HEADING = re.compile(r"(?:MaxPoints|Total Pts): ?(\d+(?:[.,]\d+)?)")
_END_OF_LINE = "#"  # Brightspace ends each row with this cell, which must stay the last.
_POINTS_GRADE = " Points Grade"  # Brightspace takes a column for marks only if this follows its name.
_MOST_NAMED = 5  # A warning with more names would not fit under the preview.


@dataclass(frozen=True)
class FilledList:
    """A class list with the totals of a gradebook under one heading. If no column has it, one is added."""

    class_list: ClassList
    book: Gradebook
    heading: str

    @property
    def is_new(self) -> bool:
        return self.heading not in self.class_list.headings

    @property
    def column(self) -> int:
        """The place of the totals' column, from 0."""
        if not self.is_new:
            return self.class_list.headings.index(self.heading)
        last = len(self.class_list.headings) - 1
        return last if _is_from_brightspace(self.class_list) else last + 1

    def totals(self) -> dict[ListedStudent, str]:
        """Give each total that is known, written with the list's decimal mark."""
        decimal_mark = _decimal_mark(self.class_list)
        totals = {}
        for row in self.book.rows:
            total = self.book.total(row)
            if row.person.listed and total is not None:
                totals[row.person.listed] = spell_mark(total).replace(".", decimal_mark)
        return totals

    def cells(self) -> dict[int, str]:
        """Give the cells to write, by the index of their row. A student with no total keeps the old cell."""
        cells = {}
        heading_row = self.class_list.heading_row
        if self.is_new:
            rows = self.class_list.file.rows
            cells = {index: "" for index in range(heading_row or 0, len(rows)) if rows[index].cells}
            if heading_row is not None:
                cells[heading_row] = str(as_text(self.heading))
        for student, total in self.totals().items():
            cells |= dict.fromkeys(student.rows, total)
        return cells

    def check(self) -> None:
        """Refuse a column that cannot take the totals."""
        if not self.heading or not self.heading.isprintable():
            raise InputError("The column for the totals needs a name, on one line.")
        columns = self.class_list.columns
        if not self.class_list.students:
            raise InputError("These columns hold no student's name or ID.")
        if not self.is_new and self.column in (columns.id, *columns.names):
            raise InputError(
                f"The column {self.heading} says who the students are, so it cannot take the totals."
            )

    def content(self) -> bytes:
        self.check()
        return self.class_list.file.with_column(self.column, self.cells(), self.is_new)

    def preview(self) -> list[list[str]]:
        """Give the headings, and then the cells of each row under them, as the file will have them."""
        class_list = self.class_list
        column = self.column
        cells = self.cells()

        def shown(old: list[str], new: str | None) -> list[str]:
            row = old + [""] * (len(class_list.headings) - len(old))
            if self.is_new:
                row.insert(column, "")
            if new is not None:
                row[column] = new
            return row

        rows = enumerate(class_list.file.rows[class_list.first_row :], class_list.first_row)
        headings = shown(class_list.headings, self.heading)
        return [headings, *(shown(row.cells, cells.get(index)) for index, row in rows)]

    def warnings(self) -> list[str]:
        """Say what the marker should know before uploading the file."""
        warnings = []
        if worksheet := self.class_list.file.worksheet:
            warnings.append(
                f"The list is a workbook. Its sheet “{worksheet}” is saved as CSV, which course sites take."
            )
        if self.is_new:
            warnings.append(f"The list has no column {self.heading}, so it is added.")
        else:
            highest = highest_mark(self.class_list, self.column)
            if highest is not None and highest != self.book.out_of:
                warnings.append(
                    f"The site marks this column out of {highest:g}, and the sheet is out of "
                    f"{self.book.out_of:g}. Set the site's highest mark to {self.book.out_of:g}."
                )
            if replaced := self._replaced(self.totals()):
                warnings.append(f"This replaces {counted(replaced, 'other value')} in the column.")
        unlisted = [row.name for row in self.book.rows if row.person.listed is None]
        if unlisted:
            names = ", ".join(unlisted[:_MOST_NAMED]) + (" and more" if len(unlisted) > _MOST_NAMED else "")
            warnings.append(f"These hand-ins match no student on the list, and are left out: {names}.")
        return warnings

    def _replaced(self, totals: Mapping[ListedStudent, str]) -> int:
        """Count the students whose cell holds something other than their total."""
        count = 0
        for student, total in totals.items():
            old = self.class_list.file.rows[student.rows[0]].cell(self.column)
            if old and _number(old) != _number(total):
                count += 1
        return count


def proposed_heading(class_list: ClassList, book: Gradebook) -> str:
    """Propose the column for the totals. If none is clearly this sheet's, it is a new one named after it.

    A column is clearly this sheet's if it is the only one for marks, the only one that names the sheet, or
    the only empty one with the sheet's highest mark.
    """

    def names_the_sheet(column: int) -> bool:
        # The words must stand together, since "Sheet 2 <Weight:1>" does not name sheet 1.
        title = " ".join(words_of(book.short_title))
        heading = " ".join(words_of(class_list.headings[column]))
        return f" {title} " in f" {heading} "

    def awaits_the_sheet(column: int) -> bool:
        has_marks = any(map(_NUMBER.fullmatch, _cells(class_list, column)))
        return not has_marks and highest_mark(class_list, column) == book.out_of

    for_marks = [column for column in range(len(class_list.headings)) if _is_for_marks(class_list, column)]
    named = list(filter(names_the_sheet, for_marks))
    awaiting = list(filter(awaits_the_sheet, for_marks))
    for candidates in (for_marks, named, awaiting):
        if len(candidates) == 1:
            return class_list.headings[candidates[0]]
    return book.short_title + _POINTS_GRADE if _is_from_brightspace(class_list) else book.short_title


def _is_from_brightspace(class_list: ClassList) -> bool:
    return set(_cells(class_list, len(class_list.headings) - 1)) == {_END_OF_LINE}


def _is_for_marks(class_list: ClassList, column: int) -> bool:
    heading = class_list.headings[column]
    if not heading or column in (class_list.columns.id, *class_list.columns.names):
        return False
    is_named_so = heading.casefold() in _GRADE_HEADINGS or heading.endswith(_POINTS_GRADE)
    return is_named_so or highest_mark(class_list, column) is not None


def highest_mark(class_list: ClassList, column: int) -> float | None:
    """Give the highest mark that the site expects in a column, if the list states one."""
    if stated := _HIGHEST_IN_HEADING.search(class_list.headings[column]):
        return _number(stated[1])
    for row in class_list.file.rows:
        if states_highest_marks(row):
            return _number(row.cell(column))
    # Moodle's worksheet repeats it for every student in the next column, with two decimals.
    beside = set(_cells(class_list, column + 1))
    if len(beside) == 1 and _DECIMAL_NUMBER.fullmatch(repeated := beside.pop()):
        return _number(repeated)
    return None


def _cells(class_list: ClassList, column: int) -> list[str]:
    """Give each student's cell in a column."""
    return [class_list.file.rows[student.rows[0]].cell(column) for student in class_list.students]


def _number(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def _decimal_mark(class_list: ClassList) -> str:
    """Give the mark that most numbers have. With none, semicolons show a language that uses the comma."""
    cells = (cell.strip() for row in class_list.file.rows for cell in row.cells)
    marks = [number[1] for cell in cells if (number := _DECIMAL_NUMBER.fullmatch(cell))]
    if marks:
        return mode(marks)
    return "," if class_list.file.separator == ";" else "."
