"""The first and last rows of a block, whose numbers may be names or totals and not data."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.errors import InputError
from estlab.engine.files.tables.layout import Layout, cells_of
from estlab.engine.files.tables.numbers import JOINT, is_word, to_number
from estlab.engine.files.tables.table import LARGEST, Table

_TOTAL = r"(grand )?(totals?|sums?|mean|average|avg|summe|gesamt|mittelwert|moyenne|somme)"
_MEANINGS: dict[str, Callable[[Array], list[Any]]] = {  # what a row with each label may hold
    _TOTAL: lambda column: [column.sum(), column.mean()],
    r"st(d|andard)?\.? ?dev\w*|std|sd": lambda column: [column.std(), column.std(ddof=1)],
    "var(iance)?": lambda column: [column.var(), column.var(ddof=1)],
    "median": lambda column: [np.median(column)],
    "min(imum)?": lambda column: [column.min()],
    "max(imum)?": lambda column: [column.max()],
    "count": lambda column: [len(column)],
}
_LAST = 8  # rows that may sum up the others
_PAST_CHANCE = 6  # digits


def starts_with_names(layout: Layout, rows: list[int]) -> bool:
    """Whether the first row is unlike the rest: x, 1, 2, or pandas' 0, 1, 2, or wavelengths in order."""
    some = [layout.over_numbers(cells_of(layout.rows[at])) for at in rows]
    top, rest = np.split(np.array([list(map(to_number, cells)) for cells in some], complex).real, [1])
    known, rest = abs(top[0]) < LARGEST, rest[(abs(rest) < LARGEST).all(axis=1)]
    if not rest.size:
        return False
    first, is_far = top[0][known], (abs(top[0] - rest.mean(axis=0)) > 3.5 * np.ptp(rest, axis=0))[known]
    if any(is_word(cell) or re.fullmatch(r"[\d.,]+ ?[^\W\d]+", cell) for cell in some[0]):
        return bool((is_far | (first % 1 == 0)).all())
    if list(filter(None, some[0])) == [str(n) for n in range(len(first))] and len(first) > 1:
        return bool((rest % 1).any() or not some[0][0])
    is_in_order = abs(np.sign(np.diff(first)).sum()) == len(first) - 1
    return bool(len(first) > 3 and len(rest) > 2 and is_in_order and is_far.mean() >= 0.75)


def _sums_up(label: str, value: float, column: Array) -> bool:
    """Whether it is what its label says of the column, as rounded as it is written."""
    if len(column := column[abs(column) < LARGEST]) < 2:
        return False
    found = next(figures for word, figures in _MEANINGS.items() if re.fullmatch(word, label, re.I))(column)
    return bool(np.isclose(found, value, 0.01, 0.501 / 10 ** len(f"{value:.10g}".partition(".")[2])).any())


def without_summaries(path: Path, table: Table) -> None:
    """Leaves out the last rows only where arithmetic proves that they sum up the others."""
    labels: dict[int, str] = {}
    end = count = len(table.lines)
    for text in (column.cells for column in table.columns if np.isnan(column.values[-_LAST:]).any()):
        for back, cell in enumerate(text.rsplit(JOINT, _LAST)[: -_LAST - 1 : -1], 1):
            if re.fullmatch("|".join(_MEANINGS), label := cell.strip(" :.="), re.I):
                labels |= {count - back: label} if text.split(JOINT).count(cell) == 1 else {}
    while end - 1 in labels and end > 2:
        end -= 1
    ended = (c.values for c in table.columns if (abs(c.values[min(end, count - 1) :]) < LARGEST).any())
    columns = [np.where(abs(values) < LARGEST, values.real, np.nan) for values in ended]
    first, last = table.lines[0], table.lines[min(end, count - 1) - 1]
    both = f"add #rows {first}-{last} to the file's name to leave it out, or add #rows {first}- to keep it"
    if end == count > 5 and columns and all(np.isclose(np.nansum(c[:-1]), c[-1], 1e-9, 0) for c in columns):
        if sum(len(f"{abs(c[-1]):.10g}".replace(".", "").strip("0")) for c in columns) >= _PAST_CHANCE:
            end -= 1
        else:
            table.remarks.append(f"with a last row that equals the sums ({both})")
    elif not all(
        _sums_up(labels[at], c[at], c[:end])
        for c in columns
        for at in range(end, count)
        if np.isfinite(c[at])
    ):
        if any(re.fullmatch(_TOTAL, labels[at], re.I) for at in range(end, count)):
            cause = f"row {table.lines[end]:,} is labelled {labels[end]}, but does not sum up the rows above"
            raise InputError(f"{path}, {cause}: {both}.")
        end = count
    if end < count:
        table.remarks.append(f"without the summary from row {table.lines[end]:,} on")
        table.lines = table.lines[:end]
