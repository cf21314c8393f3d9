"""Reads a class list, as Moodle, Canvas or a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Collection
from pathlib import Path

from estlab.engine.core.errors import InputError
from estlab.engine.course.hand_ins import MOST_FILES
from estlab.engine.files.disk import read_text
from estlab.engine.lessons.lesson import Student

_MAX_BYTES = 5_000_000
# The likeliest heading comes first. Canvas has a number of its own under "ID".
_ID_HEADINGS = (
    r"id number|sis user id|student (id|n)|matri",
    r"\bid\b|number",
    r"user|login|identifier|mail",
)
_WHOLE_NAME = r"^(full |student )?name$|^student$"
_NAME_PARTS = (r"first|given|fore ?name|vorname", r"last ?name|surname|family|nachname")
_NOT_STUDENTS = ("points possible", "student, test")  # Canvas adds these rows.


def read_class_list(path: Path, handed_in: Collection[str]) -> list[Student]:
    """`handed_in` holds the keys of the IDs that students gave, which show the column to take."""
    rows = _rows(path)
    columns = range(len(rows[0]))
    hits = [sum(Student("", row[n]).key in handed_in for row in rows) for n in columns]
    headings = [cell.casefold().replace("_", " ") for cell in rows[0]]
    named = [n for pattern in _ID_HEADINGS for n in columns if re.search(pattern, headings[n])]
    has_headings = not any(Student("", cell).key in handed_in or cell.isdigit() for cell in rows[0])
    rows = rows[has_headings:]
    filled = [n for n in (*named * has_headings, *(n for n in columns if hits[n])) if any(r[n] for r in rows)]
    if not filled:
        raise InputError(f'{path} has no column of student IDs. Give that column the heading "ID".')
    at = max(filled, key=hits.__getitem__)
    names = _name_columns(headings if has_headings else [], rows, at)
    students = (Student(" ".join(filter(None, (row[n] for n in names))), row[at]) for row in rows)
    wanted = (s for s in students if (s.key or s.name) and s.name.casefold() not in _NOT_STUDENTS)
    return list({student.key or student.name: student for student in wanted}.values())


def _rows(path: Path) -> list[list[str]]:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} is a workbook. Save the class list from it as CSV.")
    text = read_text(path, _MAX_BYTES)
    separator = max(",;\t", key=text.strip().partition("\n")[0].count)
    try:
        lines = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))
    except csv.Error as error:
        raise InputError(f"{path} cannot be read as a class list: {error}.") from None
    rows = [[cell.strip().removeprefix("'") for cell in line] for line in lines if "".join(line).strip()]
    if not 0 < len(rows) <= MOST_FILES + 3:
        raise InputError(
            f"{path} has {len(rows):,} rows, and a class list takes 1 to {MOST_FILES:,} students."
        )
    return [(row + [""] * len(rows[0]))[: len(rows[0])] for row in rows]


def _name_columns(headings: list[str], rows: list[list[str]], id_column: int) -> list[int]:
    def first(pattern: str) -> list[int]:
        return [n for n, heading in enumerate(headings) if re.search(pattern, heading)][:1]

    given, family = map(first, _NAME_PARTS)
    if found := (given + (family or first(_WHOLE_NAME)) if given else first(_WHOLE_NAME) or family):
        return list(dict.fromkeys(found))
    others = (n for n in range(len(rows[0])) if n != id_column)
    return [n for n in others if not any(re.search(r"[\d@]", row[n]) for row in rows)][:2]
