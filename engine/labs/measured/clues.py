"""What a table's columns say about its rows, whether they are chosen or not: labels, and times."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.lab_common.columns import NOT_A_NUMBER, Selection, names_of, texts_of
from estlab.engine.labs.measured.series import is_clock

# Three numbers, and perhaps a time of day, as in 31/12/2026 23:59 or 2026-12-31T23:59:59.
_DATE = re.compile(r"(\d{1,4})[-/.](\d\d?)[-/.](\d{1,4})(?:[ T]+(\d\d?)[:.](\d\d)(?:[:.](\d\d))?)?")
_NAME_OF_A_TIME = re.compile(r"(date|time|datetime|timestamp|year|day)(?![a-z])", re.IGNORECASE)
# The places of the year, the month and the day in 31/12/2026, in 12/31/2026 and in 2026-12-31.
_DATE_FORMS = ((2, 1, 0), (2, 0, 1), (0, 1, 2))
_SECONDS_A_DAY = 86400
_SECONDS_OF_CLOCK_FIELDS = (3600, 60, 1)


class LabelledColumn(NamedTuple):
    """One column of the table, in the usable rows."""

    place: int
    name: str
    labels: Array  # Equal cells have equal labels. A number is its own label, and an empty cell is NaN.
    texts: list[str] | None  # If the column has no numbers, label k stands for texts[k].

    @property
    def is_text(self) -> bool:
        return self.texts is not None

    @property
    def is_named_as_time(self) -> bool:
        return bool(_NAME_OF_A_TIME.match(self.name))


def column_at(selection: Selection, place: int) -> LabelledColumn:
    """Return the column at that place in the table. Texts that differ only in capitals are equal."""
    table = selection.table
    name = names_of(table)[place]
    labels = table.arrays["values"][:, place][selection.used]
    is_text = table.arrays["why"][:, place][selection.used] == NOT_A_NUMBER
    if not is_text.any():
        return LabelledColumn(place, name, labels, None)

    code_of_text: dict[str, int] = {}
    codes = []
    for text in texts_of(table, place)[selection.used][is_text]:
        codes.append(code_of_text.setdefault(text.casefold(), len(code_of_text)))
    if np.isnan(labels).all():
        labels[is_text] = codes
        return LabelledColumn(place, name, labels, list(code_of_text))
    labels[is_text] = np.nanmax(labels) + 1 + np.array(codes)  # Texts get labels above all the numbers.
    return LabelledColumn(place, name, labels, None)


def columns_of(selection: Selection) -> Iterator[LabelledColumn]:
    """Yield each column whose first cell is filled. A gap takes the cell above it, as merged cells do."""
    for place in range(len(names_of(selection.table))):
        raise_if_cancelled()
        column = column_at(selection, place)
        is_filled = ~np.isnan(column.labels)
        if is_filled.all():
            yield column
        elif is_filled[0]:
            last_filled = np.maximum.accumulate(np.where(is_filled, np.arange(len(is_filled)), 0))
            yield column._replace(labels=column.labels[last_filled])


def times_in(column: LabelledColumn) -> Array | None:
    """Return numbers that rise with time, if the column holds dates, is named as a time, or counts evenly."""
    if column.texts is not None:
        seconds = _seconds_of_dates(column.texts)
        return None if seconds is None else seconds[column.labels.astype(int)]
    if column.is_named_as_time or is_clock(np.sort(column.labels)):
        return column.labels
    return None


def _seconds_of_dates(texts: list[str]) -> Array | None:
    """Return a time for each text, or None unless all are dates. Only their order is exact."""
    numbers = []
    for text in texts:
        date = _DATE.match(text.upper())
        if not date:
            return None
        numbers.append([int(part) for part in date.groups("0")])
    dates, clocks = np.hsplit(np.array(numbers, float), 2)

    readings = []
    for form in _DATE_FORMS:
        year, month, day = dates[:, form].T
        if ((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all():
            days = (year * 12 + month) * 31 + day
            readings.append(days * _SECONDS_A_DAY + clocks @ _SECONDS_OF_CLOCK_FIELDS)
    # If 03/04 may be in March or in April, the right reading spreads the dates over the shorter time.
    return min(readings, key=np.ptp, default=None)
