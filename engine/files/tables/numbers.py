"""Numbers as people write them. A column is kept as its cells joined by NUL, which is compact and quick."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from engine.labs.columns import EMPTY, NOT_A_NUMBER
from engine.maths import Array

JOINT = "\0"
LARGEST = 1e100
NO_VALUE = {
    "",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
    "-",
    "--",
    "---",
    "–",
    "—",
    "?",
    ".",
    "#nv",
    "k.a.",
}

_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_SPACED = re.compile(r"[+-]?\d{1,3}([ '’\u00a0\u202f\u2009]\d{3})+([.,]\d+)?")
_TWO_READINGS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = {  # by the decimal mark
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
_NEGATIVE = re.compile(r"\(([^-+()]+)\)|([^-+]+)-")  # as accountants write them
_PLAIN_FORMS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | dict.fromkeys(
    map(ord, "−–‐‑"), ord("-")
)
_WITH_UNIT = re.compile(r"(.*\d) ?([^\W\d]{1,4}|°[CF]?|[^\W\d]{1,3}/[^\W\d]{1,3})")
_SIGN = re.compile(r"^[$€£¥]\s*|\s*[$€£¥%]$")


def _bare(cell: str) -> str:
    cell = (cell if cell.isascii() else cell.translate(_PLAIN_FORMS)).strip()
    if found := _NEGATIVE.fullmatch(cell):
        cell = f"-{found[1] or found[2]}"
    cell = _SIGN.sub("", cell[2:-1] if cell.startswith('="') else cell)
    return re.sub(r"[^-+\d.,]", "", cell) if _SPACED.fullmatch(cell) else cell


def to_number(cell: str, mark: str = ".") -> float | None:
    """`mark` decides only where a cell has two readings, as 1,234 has."""
    cell = _bare(cell)
    if found := _TWO_READINGS.fullmatch(cell):
        return float(cell.replace(found[1], "." if found[1] == mark else ""))
    for decimal, grouped in _GROUPED.items():
        if grouped.fullmatch(cell):
            return float(cell.replace("," if decimal == "." else ".", "").replace(decimal, "."))
    return float(plain) if _PLAIN.fullmatch(plain := cell.replace(",", ".")) else None


def is_number(cell: str) -> bool:
    """With a unit or without."""
    found = _WITH_UNIT.fullmatch(cell := cell.strip())
    return to_number(found[1] if found and " " in cell else cell) is not None


def is_text(cell: str) -> bool:
    return cell.strip().casefold() not in NO_VALUE and not is_number(cell)


def without_unit(parts: Sequence[str]) -> Sequence[str]:
    """A column's cells without their unit, if every number has the same one."""
    first = re.search(r"(?<![^\0])[^\0\d]*\d[^\0]*", parts[0])
    found = first and _WITH_UNIT.fullmatch(first[0].strip())
    if not found or to_number(found[1]) is None:
        return parts
    stripped = [re.subn(rf"(?<=\d) ?{re.escape(found[2])} *(?![^\0])", "", part) for part in parts]
    numbers = sum(len(re.findall(r"\d[^\0]*", part)) for part in parts)
    return [part for part, _ in stripped] if sum(count for _, count in stripped) == numbers else parts


def marks_in(joined: str) -> tuple[set[str], str]:
    """The decimal marks that some cell proves, and a cell that has two readings."""
    proven, unclear = set(), ""
    for mark in [mark for mark in ".," if mark in joined]:
        other = "," if mark == "." else "."
        for found in re.finditer(rf"(?<![^\0])[^\0A-DF-Za-df-z/:]*\{mark}[^\0]*", joined):
            cell = _bare(found[0])
            if _TWO_READINGS.fullmatch(cell):
                unclear = unclear or cell
            elif to_number(cell) is not None:
                proven.add(other if _GROUPED[other].fullmatch(cell) else mark)
                break
    return proven, unclear


def mostly_two_readings(parts: Sequence[str]) -> bool:
    cells = [_bare(cell) for part in parts[:: len(parts) // 10 + 1] for cell in part.split(JOINT)]
    if any(
        len(cell) > 7 and pattern.fullmatch(cell)
        for cell in cells
        for pattern in _GROUPED.values()
        if cell.count(",") + cell.count(".") > 1
    ):
        return False  # as 1,234.5 proves
    different = {cell for cell in cells if to_number(cell) is not None}
    return sum(bool(_TWO_READINGS.fullmatch(cell)) for cell in different) > 0.7 * len(different)


def doubt_about(cell: str) -> str:
    readings = " or ".join(repr(to_number(cell, mark)).removesuffix(".0") for mark in ".,")
    return f"{cell} could be {readings}. Save the file with one decimal mark, and no thousands separators."


def convert(joined: str, mark: str) -> tuple[Array, Array, tuple[int, str] | None]:
    """The values, why each that is NaN is so, and the place and text of the first that is not a number."""
    cells = joined.split(JOINT)
    if ("," if mark == "." else ".") in joined or "_" in joined:
        known = {cell: to_number(cell, mark) for cell in set(cells)}
        values = np.array([known[cell] for cell in cells], float)
    else:
        values = _quickly(joined.replace(",", ".").split(JOINT) if mark == "," else cells)
    why, first = np.zeros(len(cells), np.uint8), None
    for at in np.flatnonzero(~(np.abs(values) < LARGEST)).tolist():
        values[at], why[at] = np.nan, EMPTY if cells[at].strip().casefold() in NO_VALUE else NOT_A_NUMBER
        first = first or ((at, cells[at].strip()) if why[at] == NOT_A_NUMBER else None)
    return values, why, first


def _quickly(cells: Sequence[str]) -> Array:
    """Python reads nearly every cell, and only the others need a closer look."""
    numbers: list[float | None] = []
    rest = map(float, cells)
    while len(numbers) < len(cells):
        try:
            numbers.extend(rest)
        except ValueError:
            numbers.append(_closer(cells[len(numbers)]))
    return np.array(numbers, float)


_closer = lru_cache(maxsize=256)(to_number)
