"""Turns columns of text into columns of numbers. Units and decimal marks are judged by whole columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.cancel import report_progress
from estlab.engine.files.tables.cells import meanings_of, to_number, unit_of
from estlab.engine.files.tables.reading import DECIMAL_MARKS
from estlab.engine.files.tables.rows import JOINT, Packed
from estlab.engine.files.tables.table import Column

_CELL_END = r"(?![^\0])"
_CELL_WITH_DIGIT = re.compile(r"(?<![^\0])[^\0\d]*\d[^\0]*")
_FROM_FIRST_DIGIT = re.compile(r"\d[^\0]*")  # It matches once in each cell that has a digit.
_TWO_MEANINGS = r" *[+-]?[1-9]\d{0,2}[.,]\d{3} *" + _CELL_END  # Such as 1,250.

# If more than this share of a column's values have two meanings, the few others may be stray cells.
_MOST_UNCLEAR_SHARE = 0.7
_CHARACTERS_JUDGED = 200_000  # Only the start of a long column is searched for doubts, to save time.


@dataclass(frozen=True)
class ParsedColumns:
    columns: list[Column]
    has_decimal_commas: bool


def parse_columns(names: Sequence[str], texts: Sequence[Packed], decimal: str = "") -> ParsedColumns:
    """Return the columns as numbers. `decimal` is "point" or "comma" if the user has chosen the mark.

    Otherwise a column takes the mark that its own cells prove, or else the one that the other columns prove.
    """
    bare_texts = [_without_unit(text) for text in texts]
    if decimal:
        own_marks = [{DECIMAL_MARKS[decimal]} for _ in texts]
    else:
        own_marks = [_proven_marks(text) for text in bare_texts]
    all_marks = set[str]().union(*own_marks)

    columns: list[Column] = []
    for name, written, bare, proven in zip(names, texts, bare_texts, own_marks, strict=True):
        report_progress(len(names) + len(columns), 2 * len(names))  # Splitting the rows was the first half.
        marks = proven or all_marks
        values = _to_numbers(bare, "," if marks == {","} else ".")
        doubt = "" if decimal else _doubt_about(bare, marks)
        columns.append(Column(name, values, written, doubt))
    return ParsedColumns(columns, has_decimal_commas="," in all_marks)


def _without_unit(column: Packed) -> Packed:
    """Return the cells without their unit if every number has the same one, and else unchanged."""
    first = _CELL_WITH_DIGIT.search(column)
    unit = unit_of(first.group()) if first else ""
    if not unit:
        return column
    stripped, count = re.subn(rf"(?<=\d) ?{re.escape(unit)} *{_CELL_END}", "", column)
    return stripped if count == len(_FROM_FIRST_DIGIT.findall(column)) else column


def _proven_marks(column: Packed) -> set[str]:
    """Return the decimal marks that some cell proves, as 0,5 and 1.234,5 prove the comma."""
    proven: set[str] = set()
    for sign in ".,":
        if sign not in column:
            continue
        # The pattern skips dates, times and cells with two meanings, which is quicker than a loop.
        cell_with_sign = rf"\0(?!{_TWO_MEANINGS})(?P<cell>[^\0/:{sign}]*\{sign}[^\0]*)"
        for found in re.finditer(cell_with_sign, JOINT + column):
            meanings = meanings_of(found["cell"])
            if len(meanings) == 1:
                proven.update(meanings)
                break
    return proven


def _doubt_about(column: Packed, marks: set[str]) -> str:
    """Return a message with both meanings of a cell such as 1,250, or no text if the proven marks decide."""
    thousands_sign = "." if "," in marks else ","
    if len(marks) < 2 and thousands_sign not in column:
        return ""
    distinct_cells = {cell.strip() for cell in column[:_CHARACTERS_JUDGED].split(JOINT)}
    numbers = [cell for cell in distinct_cells if meanings_of(cell)]
    unclear = [cell for cell in numbers if len(set(meanings_of(cell).values())) == 2]
    if not unclear:
        return ""
    # One stray cell, or another column, must not make every value a thousand times larger.
    shows_thousands = any(cell.count(".") + cell.count(",") > 1 for cell in numbers)
    if len(marks) == 1 and (shows_thousands or len(unclear) <= _MOST_UNCLEAR_SHARE * len(numbers)):
        return ""
    first = min(unclear, key=column.find)
    both = " or ".join(f"{float(meaning):g}" for meaning in meanings_of(first).values())
    return f"{first} could be {both}. Add #decimal point or #decimal comma to the file's name."


def _to_numbers(column: Packed, decimal_mark: str) -> Array:
    """Return the column's real or complex numbers, with NaN for each cell that is no number."""
    thousands_sign = "," if decimal_mark == "." else "."
    if thousands_sign in column or "_" in column:  # `float` would misread these: it takes 1_0 for 10.
        numbers = [to_number(cell, decimal_mark) for cell in column.split(JOINT)]
    else:
        numbers = _to_numbers_quickly(column, decimal_mark)
    try:
        return np.array(numbers, float)
    except TypeError:
        return np.array(numbers, complex)


def _to_numbers_quickly(column: Packed, decimal_mark: str) -> list[complex | None]:
    """Return each cell's number. `float` reads nearly all, and only the rest go to the slow `to_number`."""
    cells = column.split(JOINT)
    plain = column.replace(",", ".").replace("D", "e")  # Fortran writes 1.0D+03.
    floats = map(float, cells if plain == column else plain.split(JOINT))
    numbers: list[complex | None] = []
    while len(numbers) < len(cells):
        try:
            numbers.extend(floats)  # After an error, this goes on from the next cell.
        except ValueError:
            numbers.append(to_number(cells[len(numbers)], decimal_mark))
    return numbers
