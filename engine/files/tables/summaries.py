"""Leaves out a table's last rows if arithmetic proves that they sum up the others, as totals do."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.errors import InputError
from estlab.engine.files.tables.rows import JOINT
from estlab.engine.files.tables.table import LARGEST, ParsedTable

_TOTAL = r"(grand )?(totals?|sums?|mean|average|avg|summe|gesamt|mittelwert|moyenne|somme)"
# For each pattern of a label: the figures of a column that a row with that label may hold.
_FIGURES: dict[str, Callable[[Array], list[float]]] = {
    _TOTAL: lambda column: [column.sum(), column.mean()],
    r"st(d|andard)?\.? ?dev\w*|std|sd": lambda column: [column.std(), column.std(ddof=1)],
    "var(iance)?": lambda column: [column.var(), column.var(ddof=1)],
    "median": lambda column: [np.median(column)],
    "min(imum)?": lambda column: [column.min()],
    "max(imum)?": lambda column: [column.max()],
    "count": lambda column: [len(column)],
}
_LABEL = re.compile("|".join(_FIGURES), re.IGNORECASE)

_MOST_SUMMARY_ROWS = 8
_FEWEST_SUMMED_ROWS = 2
_LABELLED_TOLERANCE = 0.01  # It is relative. The label is evidence too, so the figure need not be exact.
_HALF_A_DIGIT = 0.501  # Rounding moves a figure by half of its last digit, and binary fractions add a little.

# With no label the numbers are the only evidence, so they must agree too well for chance.
_UNLABELLED_TOLERANCE = 1e-9
_FEWEST_UNLABELLED_ROWS = 6
_FEWEST_AGREEING_DIGITS = 6


def drop_summary_rows(path: Path, table: ParsedTable) -> None:
    """Take the summary off the table's end, and remark on it. Refuse a "Total" that is not one."""
    labels = _labels_at_end(table)
    count = _count_labelled_summaries(path, table, labels) if labels else _count_unlabelled_sums(table)
    if count:
        table.remarks.append(f"without the summary from row {table.lines[-count]:,} on")
        table.lines = table.lines[:-count]


def _labels_at_end(table: ParsedTable) -> list[str]:
    """Return the labels, such as Mean and Max, of the last rows that all have one."""
    row_count = len(table.lines)
    label_of_row: dict[int, str] = {}
    for column in table.columns:
        if column.cells is None or not np.isnan(column.values[-_MOST_SUMMARY_ROWS:]).any():
            continue
        last_cells = column.cells.rsplit(JOINT, _MOST_SUMMARY_ROWS)[-_MOST_SUMMARY_ROWS:]
        for row, cell in enumerate(last_cells, row_count - len(last_cells)):
            label = cell.strip(" :.=")
            # A word that comes twice in its column is a category, such as "std" for a standard.
            if _LABEL.fullmatch(label) and column.cells.split(JOINT).count(cell) == 1:
                label_of_row[row] = label
    first = row_count
    while first - 1 in label_of_row and first > _FEWEST_SUMMED_ROWS:
        first -= 1
    return [label_of_row[row] for row in range(first, row_count)]


def _count_labelled_summaries(path: Path, table: ParsedTable, labels: list[str]) -> int:
    """Return the number of labelled rows if every figure in them is what its label says, and else 0."""
    count = len(labels)
    if all(_is_summed_up(column, labels) for column in _columns_with_values(table, count)):
        return count
    # Max and Min may be people's names, but a wrong total is too suspicious to be taken as data.
    if any(re.fullmatch(_TOTAL, label, re.IGNORECASE) for label in labels):
        cause = f"row {table.lines[-count]:,} is labelled {labels[0]}, but does not sum up the rows above"
        raise InputError(f"{path}, {cause}: {_advice(table, count)}.")
    return 0


def _count_unlabelled_sums(table: ParsedTable) -> int:
    """Return 1 if the last row holds the sums of the others, and else 0. A doubtful case gets a remark."""
    columns = _columns_with_values(table, 1)
    if len(table.lines) < _FEWEST_UNLABELLED_ROWS or not columns:
        return 0
    for column in columns:
        if not np.isclose(np.nansum(column[:-1]), column[-1], rtol=_UNLABELLED_TOLERANCE, atol=0):
            return 0
    if sum(_significant_digits(column[-1]) for column in columns) >= _FEWEST_AGREEING_DIGITS:
        return 1
    table.remarks.append(f"with a last row that equals the sums ({_advice(table, 1)})")
    return 0


def _columns_with_values(table: ParsedTable, last_count: int) -> list[Array]:
    """Return the real parts of the columns that have a value in their last rows, with NaN for no value."""
    return [
        np.where(abs(column.values) < LARGEST, column.values.real, np.nan)
        for column in table.columns
        if (abs(column.values[-last_count:]) < LARGEST).any()
    ]


def _is_summed_up(column: Array, labels: list[str]) -> bool:
    """Return whether the column's last values are what their labels say of the values above them."""
    above = column[: -len(labels)]
    above = above[np.isfinite(above)]
    if len(above) < _FEWEST_SUMMED_ROWS:
        return False
    for label, value in zip(labels, column[-len(labels) :], strict=True):
        if np.isnan(value):
            continue
        pattern = next(pattern for pattern in _FIGURES if re.fullmatch(pattern, label, re.IGNORECASE))
        _, _, decimals = f"{value:.10g}".partition(".")
        rounding = _HALF_A_DIGIT / 10 ** len(decimals)
        if not np.isclose(_FIGURES[pattern](above), value, rtol=_LABELLED_TOLERANCE, atol=rounding).any():
            return False
    return True


def _significant_digits(value: float) -> int:
    """Return how many digits the value needs, up to 10. So 1200 has 2."""
    return len(f"{abs(value):.10g}".replace(".", "").strip("0"))


def _advice(table: ParsedTable, last_count: int) -> str:
    """Return the words that tell the user how to leave out the last rows, and how to keep them."""
    first = table.lines[0]
    last = table.lines[-last_count - 1]
    return f"add #rows {first}-{last} to the file's name to leave it out, or add #rows {first}- to keep it"
