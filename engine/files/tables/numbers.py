"""What a cell holds. A row or a column is kept as its cells joined by NUL, which is compact and quick."""

import cmath
import math
import re
from functools import lru_cache

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.setting_text import spellings

JOINT = "\0"
NO_VALUE = {"", *re.split(" ", "na n/a #n/a nan null none - -- --- – — ? . #nv k.a.")}

_USUAL = re.compile(r" *[-+]?[0-9]+[.,]?[0-9]*([eE][-+]?[0-9]{1,3})?")  # which is quick to tell
_FAULT = re.compile(r"\b(err(or)?|over\w*|ovf|under|fault|fail\w*|retry|timeout|invalid|inf)\b", re.I)
_NEGATIVE = re.compile(r"\(([^-+()]+)\)|([^-+]+)-")  # as accountants write them
_DRESS = re.compile(r'^[$€£¥]\s*|\s*[$€£¥%;]$|^="|"$')
_WITH_UNIT = re.compile(r"(.*\d) ?((?![ij]$)[^\W\d]{1,4}|[°*][CF]?|[^\W\d]{1,3}/[^\W\d]{1,3}(\^2)?)")
_POLAR = re.compile(r"\((\S+)dB,(\S+)°\)")  # as circuit simulators write it
_PAIR = re.compile(r"\( *([^,]+\.[^,]+),([^,]+\.[^,]+)\)|(\S+e[-+]\d+),(\S+e[-+]\d+)")
_TWO_MEANINGS = r" *[+-]?[1-9]\d{0,2}[.,]\d{3} *(?![^\0])"


def _spellings(cell: str) -> dict[str, str]:
    if found := _NEGATIVE.fullmatch(cell := cell.strip()):
        cell = f"-{found[1] or found[2]}"
    return spellings(_DRESS.sub("", cell))


@lru_cache(maxsize=4096)
def to_number(cell: str, mark: str = ".") -> complex | None:
    """`mark` decides only where a cell has two meanings, as 1,250 has."""
    if found := _spellings(cell := cell.strip()):
        return float(found.get(mark) or next(iter(found.values())))
    try:
        if polar := _POLAR.fullmatch(cell):
            return cmath.rect(10 ** (float(polar[1]) / 20), math.radians(float(polar[2])))
        if pair := _PAIR.fullmatch(cell):
            return complex(*map(float, filter(None, pair.groups())))
        if re.search(r"\d[ij]\)?$", cell):
            return complex(cell.replace(" ", "").replace("i", "j").replace(",", ".").replace("+-", "-"))
    except (ValueError, OverflowError):
        return None
    return None


def is_number(cell: str) -> bool:
    """Tell whether the cell is a number, with a unit or without."""
    if _USUAL.fullmatch(cell) or to_number(cell) is not None:
        return True
    return (found := _WITH_UNIT.fullmatch(cell.strip())) is not None and to_number(found[1]) is not None


def is_word(cell: str) -> bool:
    """It could be a name, unlike a number, a date, or the sign of a missing or faulty value."""
    if is_number(cell) or cell.strip().casefold() in NO_VALUE or _FAULT.fullmatch(cell.strip()):
        return False
    return bool(re.search(r"[^\W\d]|[%°]", cell)) and not re.match(r"\s*(#[A-Z/0]+[!?]$|[\d./-]{8})", cell)


def without_unit(column: str) -> str:
    """Give a column's cells without their unit, if every number has the same one."""
    first = re.search(r"(?<![^\0])[^\0\d]*\d[^\0]*", column)
    found = first and _WITH_UNIT.fullmatch(first[0].strip())
    if not found or to_number(found[1]) is None:
        return column
    stripped, count = re.subn(rf"(?<=\d) ?{re.escape(found[2])} *(?![^\0])", "", column)
    return stripped if count == len(re.findall(r"\d[^\0]*", column)) else column


def proven_marks(column: str) -> set[str]:
    """Give the decimal marks that some cell proves, as 0,5 and 1.234,5 prove the comma."""
    proven: set[str] = set()
    for mark in (mark for mark in ".," if mark in column):
        for cell in re.finditer(rf"\0(?!{_TWO_MEANINGS})([^\0/:{mark}]*\{mark}[^\0]*)", JOINT + column):
            if len(found := _spellings(cell[1])) == 1:
                proven |= set(found)
                break
    return proven


def doubt_about(column: str, marks: set[str]) -> str:
    """Names both meanings of a cell such as 1,250, unless the `marks` that are proven decide."""
    if len(marks) < 2 and ("." if "," in marks else ",") not in column:
        return ""
    cells = [_spellings(cell) | {"cell": cell.strip()} for cell in set(column[:200_000].split(JOINT))]
    numbers = [cell for cell in cells if len(cell) > 1]
    unclear = [cell for cell in numbers if len(cell) > 2 and cell["."] != cell[","]]
    if not unclear:
        return ""
    # One stray cell, or another column, must not make every value a thousand times larger.
    is_grouped = any(len(re.findall("[.,]", cell["cell"])) > 1 for cell in numbers)
    if len(marks) == 1 and (is_grouped or len(unclear) <= 0.7 * len(numbers)):
        return ""
    cell = min(unclear, key=lambda cell: column.find(cell["cell"]))
    both = " or ".join(f"{float(cell[mark]):g}" for mark in ".,")
    return f"{cell['cell']} could be {both}. Add #decimal point or #decimal comma to the file's name."


def to_numbers(column: str, mark: str) -> Array:
    """Give NaN where a cell is no number. Python reads nearly every cell, and the rest get a closer look."""
    cells = column.split(JOINT)
    if ("," if mark == "." else ".") in column or "_" in column:
        numbers = [to_number(cell, mark) for cell in cells]
    else:
        plain = column.replace(",", ".").replace("D", "e")
        numbers, rest = [], map(float, cells if plain == column else plain.split(JOINT))
        while len(numbers) < len(cells):
            try:
                numbers.extend(rest)
            except ValueError:
                numbers.append(to_number(cells[len(numbers)], mark))
    try:
        return np.array(numbers, float)
    except TypeError:
        return np.array(numbers, complex)
