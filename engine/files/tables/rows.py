"""Rows of cells, before anything is known about what they hold.

A file may have 60 million cells, and a string for each would fill the memory. So a row or a column is kept
"packed": as one string, with NUL between its cells. A regular expression then writes that joint as \\0.
"""

import re
from collections.abc import Sequence

JOINT = "\0"
Packed = str
NumberedRow = tuple[int, Sequence[str]]  # A row's number in the file, from 1, and its cells.

_PADDING = JOINT + " \t"
_COMMENT = re.compile(
    r"""
      [#%]+ (\s|\0|$)                   # a sign that stands alone, as in "# gain 2"
    | [#] [^\W\d]{2} [^\0!?]* (\0|$)    # a sign and a word, but no spreadsheet's error such as #REF!
    | [-=*_]{3} [-=*_+\0 ]* $           # a ruled line
    """,
    re.VERBOSE,
)
# A sample has at most about this many rows and characters, so that judging a large file stays quick.
_SAMPLE_ROWS = 300
_SAMPLE_CHARACTERS = 50_000
_FEWEST_SAMPLE_ROWS = 10


def cells_of(row: Packed) -> list[str]:
    """Return the row's cells, without the empty ones at its end. A blank row has none."""
    row = row.rstrip(_PADDING)
    return row.split(JOINT) if row else []


def count_cells(row: Packed) -> int:
    """Return how many cells the row has, empty ones included."""
    return row.count(JOINT) + 1


def is_blank(row: Packed) -> bool:
    return not row.strip(_PADDING)


def is_blank_or_comment(row: Packed) -> bool:
    return is_blank(row) or _COMMENT.match(row) is not None


def sample_of(rows: Sequence[str]) -> Sequence[str]:
    """Return rows from all over the file, so that the longest table outweighs any titles and settings."""
    if not rows:
        return rows
    usual_length = len(rows[len(rows) // 2]) + 1
    count = min(_SAMPLE_ROWS, _FEWEST_SAMPLE_ROWS + _SAMPLE_CHARACTERS // usual_length)
    step = len(rows) // count
    if step % 2 == 0:  # If every other row is blank, an even step could meet only those.
        step += 1
    return rows[::step]
