"""Divides a file's rows into tables.

A "run" is a stretch of rows of data with no row of text among them. Each run either goes on with the table
above it or starts another one. It starts another if it has new names, or if its rows have another length.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.files.tables.header import find_header, names_in, words_among
from estlab.engine.files.tables.rows import Packed, count_cells
from estlab.engine.files.tables.shape import RowKind, RowShape

FEW_ROWS = 3  # So few rows may be settings, or lines that were cut short, and not a table of their own.
_ROWS_BETWEEN_CHECKS = 1000  # Whether the user has cancelled is checked after this many rows.


@dataclass
class TableRows:
    """Which of a file's rows make one table. Each is given by its index among those rows."""

    data: list[int] = field(default_factory=list)
    header: int | None = None
    segment_count: int = 1  # The same names may be repeated, each time with more data under them.
    cell_counts: set[int] = field(default_factory=set)  # The lengths of its rows.


@dataclass
class _Run:
    data: list[int]
    cell_counts: set[int]

    def differs_from(self, above: "_Run | TableRows") -> bool:
        """Return whether it shares no length of row with the rows above, and is too long to be a mishap."""
        is_long = len(self.data) > min(FEW_ROWS, len(above.data))
        return is_long and self.cell_counts.isdisjoint(above.cell_counts)


def find_tables(
    rows: Sequence[Packed], shape: RowShape, start: int, first_header: int | None
) -> list[TableRows]:
    """Return the tables in `rows[start:]`, from the top. `first_header` is given if the user has named it."""
    kinds = _kinds_of(rows, shape, start)
    tables: list[TableRows] = []
    gap_start = 0
    for run in _runs(rows, kinds):
        gap = range(gap_start, run.data[0])
        is_apart = RowKind.BLANK in kinds[gap.start : gap.stop]
        has_full_row = any(kinds[index] is RowKind.DATA for index in run.data)
        if not has_full_row and (is_apart or not tables):  # These are settings, such as `Gain, 2, 2`.
            continue

        is_named_by_user = first_header is not None and not tables
        header = first_header if is_named_by_user else find_header(rows, gap, shape)
        names = _names_at(header, rows, shape)
        last = tables[-1] if tables else None
        if last and names and names == _names_at(last.header, rows, shape):
            last.segment_count += 1
        elif last is None or run.differs_from(last) or _are_new_names(names, shape, last, is_apart):
            header_counts = set() if header is None else {count_cells(rows[header])}
            tables.append(TableRows(header=header, cell_counts=header_counts))
        else:  # The gap holds notes or bad values. They are kept, so that they are counted as left out.
            last.data += [index for index in gap if kinds[index] not in (RowKind.BLANK, RowKind.COMMENT)]
        tables[-1].data += run.data
        tables[-1].cell_counts |= run.cell_counts
        gap_start = run.data[-1] + 1
    return tables


def _kinds_of(rows: Sequence[Packed], shape: RowShape, start: int) -> list[RowKind]:
    """Return the kind of each row. Those before `start` count as blank."""
    kinds = [RowKind.BLANK] * start
    for first in range(start, len(rows), _ROWS_BETWEEN_CHECKS):
        raise_if_cancelled()
        kinds += map(shape.kind_of, rows[first : first + _ROWS_BETWEEN_CHECKS])
    return kinds


def _runs(rows: Sequence[Packed], kinds: Sequence[RowKind]) -> Iterator[_Run]:
    """Yield the runs. One goes on past blank rows, unless a label or rows of another length come next."""
    run = None
    for stretch, follows_text in _stretches(kinds):
        part = _Run(stretch, {count_cells(rows[index]) for index in stretch})
        starts_with_label = kinds[stretch[0]] is RowKind.LABELLED
        if run is None:
            run = part
        elif follows_text or starts_with_label or part.differs_from(run):
            yield run
            run = part
        else:
            run.data += part.data
            run.cell_counts |= part.cell_counts
    if run is not None:
        yield run


def _stretches(kinds: Sequence[RowKind]) -> Iterator[tuple[list[int], bool]]:
    """Yield the rows of data between blank rows and text, each time with whether text came before them."""
    ends = (RowKind.BLANK, RowKind.TEXT)
    comment = RowKind.COMMENT
    stretch: list[int] = []
    follows_text = False
    for index, kind in enumerate(kinds):
        if kind in ends:
            if stretch:
                yield stretch, follows_text
                stretch = []
                follows_text = False
            follows_text = follows_text or kind is RowKind.TEXT
        elif kind is not comment:
            stretch.append(index)
    if stretch:
        yield stretch, follows_text


def _names_at(header: int | None, rows: Sequence[Packed], shape: RowShape) -> list[str]:
    return [] if header is None else names_in(rows[header], shape)


def _are_new_names(names: list[str], shape: RowShape, last: TableRows, is_apart: bool) -> bool:
    """Return whether these cells under the `last` table are new names, and not a note or bad values."""
    filled = [name for name in names if name]
    are_different_words = words_among(filled) == filled and len(set(filled)) == len(filled)
    if not are_different_words or len(filled) < min(shape.width, 2):
        return False
    if len(shape.number_places) > 1:
        return True
    # In a single column of numbers, a word may well be a bad value. So it takes another sign.
    return is_apart or (last.header is None and shape.width > 1)
