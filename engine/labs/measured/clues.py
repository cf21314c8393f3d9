"""What a table's columns say of its rows, whether they are chosen or not: labels, and times."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.lab_common.columns import NOT_A_NUMBER, Selection, names_of, texts_of
from estlab.engine.labs.measured.series import is_clock

_DATE = re.compile(r"(\d{1,4})[-/.](\d\d?)[-/.](\d{1,4})(?:[ T]+(\d\d?)[:.](\d\d)(?:[:.](\d\d))?)?")
_NAME_OF_A_TIME = re.compile(r"(date|time|datetime|timestamp|year|day)(?![a-z])", re.IGNORECASE)
_YEAR_MONTH_DAY = ((2, 1, 0), (2, 0, 1), (0, 1, 2))  # their places in 31/12/2026, 12/31/2026 and 2026-12-31


class Column(NamedTuple):
    """In the usable rows."""

    place: int
    name: str
    labels: Array  # equal for equal cells, and NaN for an empty one. A number stands for itself
    texts: list[str] | None  # if it has no numbers: its different texts, which the labels count


def column_at(selection: Selection, place: int) -> Column:
    table, used = selection.table, selection.reasons == 0
    name, numbers = names_of(table)[place], table.arrays["values"][used, place]
    is_text = table.arrays["why"][used, place] == NOT_A_NUMBER
    if not is_text.any():
        return Column(place, name, numbers, None)
    counted: dict[str, int] = {}
    codes = [
        counted.setdefault(text.casefold(), len(counted)) for text in texts_of(table, place)[used][is_text]
    ]
    has_numbers = not np.isnan(numbers).all()
    numbers[is_text] = np.add(codes, np.nanmax(numbers) + 1 if has_numbers else 0)
    return Column(place, name, numbers, None if has_numbers else list(counted))


def columns_of(selection: Selection) -> Iterator[Column]:
    """Each column that has a first cell. A gap takes the cell above it, as in merged cells."""
    for place in range(len(names_of(selection.table))):
        raise_if_cancelled()
        column = column_at(selection, place)
        filled = ~np.isnan(column.labels)
        if filled[0]:
            above = np.maximum.accumulate(np.where(filled, np.arange(len(filled)), 0))
            yield column._replace(labels=column.labels[above])


def is_named_as_time(column: Column) -> bool:
    return bool(_NAME_OF_A_TIME.match(column.name))


def times_in(column: Column) -> Array | None:
    """Numbers that rise with time, if the column holds dates, is named as a time, or counts evenly."""
    if column.texts is None:
        return column.labels if is_named_as_time(column) or is_clock(np.sort(column.labels)) else None
    parts = []
    for text in column.texts:
        if not (date := _DATE.match(text.upper())):
            return None
        parts.append([int(part) for part in date.groups("0")])
    fields, readings = np.array(parts, float), []
    for places in _YEAR_MONTH_DAY:
        year, month, day = fields[:, places].T
        if ((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all():
            readings.append(((year * 12 + month) * 31 + day) * 86400 + fields[:, 3:] @ [3600, 60, 1])
    # If 03/04 may be in March or in April, the right reading spreads the dates over the shorter time.
    return min(readings, key=np.ptp)[column.labels.astype(int)] if readings else None
