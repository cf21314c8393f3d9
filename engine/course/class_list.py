"""The students on a class list, as a course site or a spreadsheet saves it."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from string import digits

from estlab.engine.core.errors import InputError
from estlab.engine.course.hand_ins import MOST_STUDENTS
from estlab.engine.course.list_columns import (
    Columns,
    heading_row,
    holds_given_ids,
    identifying_columns,
    proposed_columns,
)
from estlab.engine.course.list_file import ListFile, ListRow, read_list_file
from estlab.engine.course.names import id_sign, words_of

_MAX_BYTES = 5_000_000
_ROOM_FOR_OTHER_ROWS = 30  # Titles, headings and Canvas's own rows are no students.
_TEST_STUDENT = {"test", "student"}  # Canvas enrols one in every course.
_GUARDS = "#'"  # Brightspace and spreadsheets put one before an ID, so that it stays text.

# Moodle adds such as " - 2 hours 5 mins late" to the status. The words are English, German, Dutch,
# Portuguese and Catalan, from Moodle's language packs.
_LATE = re.compile(r"(?<= - )'?\d[^-]*\b(late|zu spät|später|laat|atrasado|tard)\b")


@dataclass(frozen=True, eq=False)
class ListedStudent:
    rows: tuple[int, ...]  # These index the file's rows. A student may be listed twice.
    name: str
    id: str
    id_signs: frozenset[str]  # A user name, an e-mail address or a participant number counts as an ID.
    late: str = ""  # These are the list's own words, such as "2 hours late".


class ClassList:
    def __init__(self, file: ListFile, given_ids: Collection[str]) -> None:
        """`given_ids` are the IDs in the students' work, which help to find the headings and the columns."""
        self.file = file
        self._given_ids = set(map(id_sign, given_ids)) - {""}
        self.heading_row = heading_row(file.rows, self._given_ids)
        self.first_row = 0 if self.heading_row is None else self.heading_row + 1
        below = enumerate(file.rows[self.first_row :], self.first_row)
        self._rows = {index: row for index, row in below if _may_be_a_student(row)}
        width = max(len(row.cells) for row in file.rows[self.heading_row :])
        headings = ListRow([], "") if self.heading_row is None else file.rows[self.heading_row]
        self.headings = [headings.cell(column) for column in range(width)]
        self._identifying = identifying_columns(list(self._rows.values()), width)
        self._prefixes = [self._common_prefix(column) for column in range(width)]
        self.choose(proposed_columns(self.headings, list(self._rows.values()), self._given_ids))

    def choose(self, columns: Columns) -> None:
        """Read the students with these columns."""
        self.columns = columns
        self.students = self._students()
        rows = list(self._rows.values())
        # Moodle's worksheet, for one, does not have the IDs that students know.
        self.has_given_ids = columns.id is not None and holds_given_ids(rows, columns.id, self._given_ids)

    def _students(self) -> list[ListedStudent]:
        """Give a student for each row. Rows with the same ID and name are one student's."""
        rows_by_student: dict[tuple[str, str], list[int]] = {}
        for index, row in self._rows.items():
            name_parts = [row.cell(column) for column in self.columns.names]
            name = " ".join(part for part in name_parts if part)
            student_id = "" if self.columns.id is None else row.cell(self.columns.id).lstrip(_GUARDS)
            has_whole_name = bool(words_of(name)) and all(name_parts)
            if (student_id or has_whole_name) and set(words_of(name)) != _TEST_STUDENT:
                rows_by_student.setdefault((name, student_id), []).append(index)
        return [
            ListedStudent(tuple(rows), name, student_id, self._id_signs(rows[0]), self._lateness(rows[0]))
            for (name, student_id), rows in rows_by_student.items()
        ]

    def _id_signs(self, index: int) -> frozenset[str]:
        """Give all that could stand for this student in a path or in their work, except for the name."""
        signs: set[str] = set()
        for column in {*self._identifying, self.columns.id} - {*self.columns.names}:
            if column is not None:
                cell = self._rows[index].cell(column)
                user_name, _, _ = cell.partition("@")
                signs.update(map(id_sign, (cell, user_name, cell.removeprefix(self._prefixes[column]))))
        return frozenset(signs - {""})

    def _common_prefix(self, column: int) -> str:
        """Give the word that stands before every number in a column, as in "Participant 8810"."""
        cells = (row.cell(column) for row in self._rows.values())
        prefixes = {cell.rstrip(digits) for cell in cells if cell}
        return prefixes.pop() if len(prefixes) == 1 else ""

    def _lateness(self, index: int) -> str:
        found = _LATE.search(" ".join(self._rows[index].cells))
        return found[0] if found else ""


def states_highest_marks(row: ListRow) -> bool:
    """Tell whether this is the row in which Canvas gives each column's highest mark."""
    return any(cell.strip() == "Points Possible" for cell in row.cells)


def _may_be_a_student(row: ListRow) -> bool:
    return any(cell.strip() for cell in row.cells) and not states_highest_marks(row)


def read_class_list(path: Path, given_ids: Collection[str]) -> ClassList:
    """Read a list, with the columns that it proposes. `given_ids` are the IDs in the students' work."""
    file = read_list_file(path, _MAX_BYTES)
    count = sum(map(_may_be_a_student, file.rows))
    if not 0 < count <= MOST_STUDENTS + _ROOM_FOR_OTHER_ROWS:
        raise InputError(
            f"{path} has {count:,} rows, and a class list takes 1 to {MOST_STUDENTS:,} students."
        )
    class_list = ClassList(file, given_ids)
    if not class_list.students:
        raise InputError(f'{path} has no column of names or IDs. Give them the headings "Name" and "ID".')
    return class_list
