"""Proposes what the rows and columns of a class list mean. The marker can overrule the columns.

The cells say more than the headings, which may be in any language. So the headings mostly break ties.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import median

from estlab.engine.course.list_file import ListRow
from estlab.engine.course.names import id_sign

_ROWS_SEARCHED = 20  # The headings stand among so many first rows.
_SURE_HEADINGS = 2  # A row with so many known headings is no student's, even if it holds a number.
_LEAST_DISTINCT = 0.9  # This share of an identifying column's cells differ. A student may be listed twice.
_VALUE = re.compile(r"['#]?\w{0,2}\d{3,}\w?|\d+|\S+@\S+")  # No heading looks like an ID or an address.
_IDENTIFIER = re.compile(r"(?!\d+[.,]\d+$)(\S+|\D+ \d+)")  # Moodle writes "Participant 8810".

# The likeliest heading comes first. Canvas has a number of its own under "ID".
_ID_HEADINGS = (
    r"id number|sis user id|student (id|n)|matri|orgdefinedid",
    r"\bid\b|number",
    r"user|login|identifier|mail",
)
_WHOLE_NAME = r"^(full |student |vollständiger )?name$|^student$"
_GIVEN_NAME = r"first|given|fore ?name|vorname"
_FAMILY_NAME = r"last ?name|surname|family|nachname"
_KNOWN_HEADING = "|".join((*_ID_HEADINGS, _WHOLE_NAME, _GIVEN_NAME, _FAMILY_NAME))


@dataclass(frozen=True)
class Columns:
    """Where a list has each student's ID and name. Columns are counted from 0."""

    id: int | None
    names: tuple[int, ...]  # Their cells are joined in this order.


def _matches(pattern: str, heading: str) -> bool:
    return re.search(pattern, heading.strip().casefold().replace("_", " ")) is not None


def _filled(row: ListRow) -> list[str]:
    return [cell.strip() for cell in row.cells if cell.strip()]


def heading_row(rows: Sequence[ListRow], given_ids: Collection[str]) -> int | None:
    """Give the index of the row of headings, if there is one. Titles may stand above it.

    `given_ids` are the signs of the IDs in the students' work.
    """
    usual_width = median(len(_filled(row)) for row in rows if _filled(row))
    merits = {}  # A row's known headings count first, and then its filled cells.
    for index, row in enumerate(rows[:_ROWS_SEARCHED]):
        cells = _filled(row)
        known = sum(_matches(_KNOWN_HEADING, cell) for cell in cells)
        has_value = any(_VALUE.fullmatch(cell) or id_sign(cell) in given_ids for cell in cells)
        if has_value and known < _SURE_HEADINGS and len(cells) >= usual_width:
            break  # The students have begun.
        if cells:
            merits[index] = known, len(cells)
    return max(merits, key=lambda index: merits[index], default=None)


def identifying_columns(rows: Sequence[ListRow], width: int) -> list[int]:
    """Give the columns that tell the students apart, such as IDs, user names and e-mail addresses."""
    columns = []
    for column in range(width):
        cells = [row.cell(column) for row in rows if row.cell(column)]
        identifiers = {cell for cell in cells if _IDENTIFIER.fullmatch(cell)}
        is_distinct = len(identifiers) > _LEAST_DISTINCT * len(cells)
        if is_distinct and 2 * len(cells) >= len(rows):
            columns.append(column)
    return columns


def holds_given_ids(rows: Sequence[ListRow], column: int, given_ids: Collection[str]) -> bool:
    """Tell whether most students typed the ID that this column has for them."""
    return 2 * _hits(rows, column, given_ids) >= max(len(given_ids), 1)


def _hits(rows: Sequence[ListRow], column: int, given_ids: Collection[str]) -> int:
    """Count the given IDs that stand in this column."""
    return len({id_sign(row.cell(column)) for row in rows} & set(given_ids))


def proposed_columns(headings: Sequence[str], rows: Sequence[ListRow], given_ids: Collection[str]) -> Columns:
    """Propose the columns for the students' rows. A list with no headings has empty ones."""
    names = _names_by_heading(headings) or _names_by_content(rows, len(headings), given_ids)
    others = [column for column in range(len(headings)) if column not in names]
    filled = [column for column in others if any(row.cell(column) for row in rows)]
    by_heading = []
    for pattern in _ID_HEADINGS:
        by_heading += [column for column in filled if _matches(pattern, headings[column])]

    # The best column holds the IDs that the students typed. Of two such, the likelier heading wins.
    typed = [column for column in (*by_heading, *filled) if holds_given_ids(rows, column, given_ids)]
    if typed:
        return Columns(max(typed, key=lambda column: _hits(rows, column, given_ids)), names)
    by_content = [column for column in identifying_columns(rows, len(headings)) if column in filled]
    return Columns(next(iter(by_heading or by_content), None), names)


def _names_by_heading(headings: Sequence[str]) -> tuple[int, ...]:
    def first(pattern: str) -> tuple[int, ...]:
        return tuple(n for n, heading in enumerate(headings) if _matches(pattern, heading))[:1]

    given = first(_GIVEN_NAME)
    family = first(_FAMILY_NAME)
    whole = first(_WHOLE_NAME)
    if given:
        return tuple(dict.fromkeys(given + (family or whole)))  # Beside a given name, "Name" is the family's.
    return whole or family


def _names_by_content(rows: Sequence[ListRow], width: int, given_ids: Collection[str]) -> tuple[int, ...]:
    """Give the first column of varied words. If those are single words, the next column completes them."""

    def holds_names(column: int) -> bool:
        cells = [row.cell(column) for row in rows]
        if any(re.search(r"[\d@]", cell) for cell in cells) or holds_given_ids(rows, column, given_ids):
            return False
        return 2 * len(set(cells) - {""}) > len(cells)

    first = next(filter(holds_names, range(width)), None)
    if first is None:
        return ()
    single_words = sum(" " not in row.cell(first) for row in rows)
    is_half_a_name = 2 * single_words > len(rows)
    return (first, first + 1) if is_half_a_name and holds_names(first + 1) else (first,)
