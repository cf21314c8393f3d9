"""What one cell holds: a number in any of its spellings, a word, or the sign of a missing or faulty value."""

import cmath
import math
import re
from functools import lru_cache

from estlab.engine.core.setting_text import spellings

# What programs and people write for a missing value, in lower case. The last two are German.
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

_PLAIN_NUMBER = re.compile(r" *[-+]?[0-9]+[.,]?[0-9]*([eE][-+]?[0-9]{1,3})?")
_ACCOUNTANTS_MINUS = re.compile(r"\((?P<bracketed>[^-+()]+)\)|(?P<trailed>[^-+]+)-")  # (3) and 3- are −3.
_DECORATION = re.compile(r'^[$€£¥]\s*|\s*[$€£¥%;]$|^="|"$')  # Such as $3, 3 % and Excel's ="3".
_WITH_UNIT = re.compile(
    r"""
    (?P<number> .*\d ) [ ]?
    (?P<unit>
        (?![ij]$) [^\W\d]{1,4}                  # kg, but not the imaginary unit
      | [°*] [CF]?                              # °C, which serial logs write as *C
      | [^\W\d]{1,3} / [^\W\d]{1,3} (\^2)?      # m/s^2
    )
    """,
    re.VERBOSE,
)

# Circuit simulators write a complex number as (14dB,-53°), or as its two parts with a comma between them.
_POLAR = re.compile(r"\((?P<decibels>\S+)dB,(?P<degrees>\S+)°\)")
_TWO_PARTS = re.compile(r"\( *([^,]+\.[^,]+),([^,]+\.[^,]+)\)|(\S+e[-+]\d+),(\S+e[-+]\d+)")
_IMAGINARY_END = re.compile(r"\d[ij]\)?$")

_FAULT = re.compile(r"err(or)?|over\w*|ovf|under|fault|fail\w*|retry|timeout|invalid|inf", re.IGNORECASE)
_LETTER_OR_UNIT_SIGN = re.compile(r"[^\W\d]|[%°]")
_SPREADSHEET_ERROR_OR_DATE = re.compile(r"\s*(#[A-Z/0]+[!?]$|[\d./-]{8})")


def is_number(cell: str) -> bool:
    """Return whether the cell is a number, with a unit or without."""
    if _PLAIN_NUMBER.fullmatch(cell):  # Nearly every cell is settled by this quick test.
        return True
    return to_number(cell) is not None or unit_of(cell) != ""


def is_fault(cell: str) -> bool:
    """Return whether the cell is what an instrument writes for a failed reading, such as ERR."""
    return _FAULT.fullmatch(cell.strip()) is not None


def is_word(cell: str) -> bool:
    """Return whether the cell could be a name. A number, a date, and a missing or faulty value cannot."""
    if is_number(cell) or cell.strip().casefold() in NO_VALUE or is_fault(cell):
        return False
    return bool(_LETTER_OR_UNIT_SIGN.search(cell)) and not _SPREADSHEET_ERROR_OR_DATE.match(cell)


def unit_of(cell: str) -> str:
    """Return "kg" for "3 kg", and no text if the cell is not a number with a unit."""
    found = _WITH_UNIT.fullmatch(cell.strip())
    if found is None or to_number(found["number"]) is None:
        return ""
    return found["unit"]


def meanings_of(cell: str) -> dict[str, str]:
    """Return the cell's real number as Python writes it, under each decimal mark that can read it.

    So "1,250" gives {".": "1250", ",": "1.250"}, "0,5" gives {",": "0.5"}, and a word gives {}.
    """
    cell = cell.strip()
    negative = _ACCOUNTANTS_MINUS.fullmatch(cell)
    if negative:
        cell = "-" + (negative["bracketed"] or negative["trailed"])
    return spellings(_DECORATION.sub("", cell))


@lru_cache(maxsize=4096)
def to_number(cell: str, decimal_mark: str = ".") -> complex | None:
    """Return the cell's real or complex number, or None. The mark counts only if there are two meanings."""
    meanings = meanings_of(cell)
    if decimal_mark in meanings:
        return float(meanings[decimal_mark])
    if meanings:
        (only_meaning,) = meanings.values()
        return float(only_meaning)
    try:
        return _to_complex(cell.strip())
    except (ValueError, OverflowError):
        return None


def _to_complex(cell: str) -> complex | None:
    """Return the number in a cell such as 3-4i, (3.0,-4.0) or (14dB,-53°), or None if it has no such form."""
    polar = _POLAR.fullmatch(cell)
    if polar:
        magnitude = 10 ** (float(polar["decibels"]) / 20)
        return cmath.rect(magnitude, math.radians(float(polar["degrees"])))
    parts = _TWO_PARTS.fullmatch(cell)
    if parts:
        real, imaginary = (float(part) for part in parts.groups() if part)
        return complex(real, imaginary)
    if _IMAGINARY_END.search(cell):
        return complex(cell.replace(" ", "").replace("i", "j").replace(",", ".").replace("+-", "-"))
    return None
