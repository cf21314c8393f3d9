"""From rows of cells to named columns of numbers, as the layout says or the user overrules it."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import numpy as np

from estlab.engine.core.cancel import report_progress
from estlab.engine.core.errors import InputError
from estlab.engine.files.tables import numbers
from estlab.engine.files.tables.ends import starts_with_names, without_summaries
from estlab.engine.files.tables.layout import Block, Layout, cells_of, is_passed_over, sampled
from estlab.engine.files.tables.numbers import JOINT, is_number
from estlab.engine.files.tables.reading import MARKS, Reading, span
from estlab.engine.files.tables.table import Column, Table, check_size

Row = tuple[int, Sequence[str]]  # with its number in the file

_INDEX = re.compile(r"(Unnamed: \d+(\.\d+)?|\.\.\.1|level_\d|[Ii]ndex)?")  # as pandas and R name theirs
_CHUNK_CELLS = 50_000


def table_of(
    path: Path, source: Iterable[Row], reading: Reading, spaced: bool = False, has_notes: bool = False
) -> Table:
    """has_notes: whether cells to the right of the table are notes, as in a spreadsheet."""
    lines, rows, wanted = [], [], span(reading.rows)
    for line, cells in source:
        if wanted.stop and line > wanted.stop:
            break
        if line % 1000 == 0:
            report_progress(0, 0)
        lines.append(line)
        rows.append(JOINT.join(cells[span(reading.columns)] if reading.columns else cells))
    if reading.samples == "across":
        return _turned(path, rows[bisect_left(lines, wanted.start + 1) :], reading)
    remarks: list[str] = []
    layout, block = _block(path, lines, rows, reading, spaced, remarks)
    names = _names(layout, block, has_notes)
    check_size(path, len(block.rows), width := len(names))
    for at in (at for at in block.rows if rows[at].count(JOINT) + 1 != width):
        cells = cells_of(rows[at])
        # Between spaces an empty cell leaves no trace. Only a log's last line is known to be cut short.
        is_misfit = not has_notes if len(cells) > width else spaced and at != block.rows[-1]
        if is_misfit and any(map(is_number, layout.over_numbers(cells)[: 1 if spaced else None])):
            advice = "A name may be missing, or a cell may hold the separator without quotes."
            raise InputError(f"{path}, row {lines[at]:,} has {len(cells)} cells, not {width}. {advice}")
        rows[at] = JOINT.join(cells[:width] + [""] * (width - len(cells)))
    header_row = 0 if block.header is None else lines[block.header]
    columns = _columns(names, [rows[at] for at in block.rows], reading.decimal, remarks)
    for place, column in enumerate(columns):
        is_index = any(names) and all(_INDEX.fullmatch(name) for name in names[: place + 1])
        is_beside = not column.name and 2 * np.isfinite(column.values).sum() < len(block.rows)
        column.is_aside = bool(np.isfinite(column.values).any() and (is_index or is_beside))
    table = Table(columns, np.array(lines)[block.rows], remarks, header_row, is_chosen=bool(reading.columns))
    if not reading.rows:
        beside = {block.rows[0] - 1, block.rows[-1] + 1} - {block.header}
        table.unread = [f"row {lines[at]:,}" for at in sorted(beside) if layout.is_like_data(at)]
        remarks += [f"without {row}, which starts with a word" for row in table.unread]
        without_summaries(path, table)
    header = f"header in row {header_row}" if header_row else "no header"
    remarks[:0] = header, f"data in rows {table.lines[0]:,} to {table.lines[-1]:,}"
    return table


def _turned(path: Path, rows: list[str], reading: Reading) -> Table:
    signals = [cells_of(row) for row in rows if not is_passed_over(row)]
    longest = max(map(len, signals), default=0)
    signals = [cells for cells in signals if 2 * len(cells) > longest or reading.rows]  # without titles
    check_size(path, longest, len(signals))
    turned = enumerate(zip_longest(*signals, fillvalue=""), span(reading.columns).start + 1)
    table = table_of(path, turned, replace(reading, rows="", columns="", samples=""))
    return replace(table, remarks=["turned so that the samples run down", *table.remarks])


def _block(
    path: Path, lines: list[int], rows: list[str], reading: Reading, spaced: bool, remarks: list[str]
) -> tuple[Layout, Block]:
    """Take the rows that the user named, or the table under the row that they named, or else the longest."""
    header = bisect_left(lines, int(reading.row)) if int(reading.row or 0) else None
    first = max(bisect_left(lines, span(reading.rows).start + 1), 0 if header is None else header + 1)
    sample = sampled(rows[first:]) if header is None else rows[first : first + 10]
    layout = Layout(rows, sample, spaced)
    blocks = layout.blocks(first, header) if layout.numeric else []
    if not blocks:
        raise InputError(f"{path} holds no numbers{' in those rows' if first else ''}.")
    if reading.rows:
        data = [at for at in range(first, len(rows)) if not is_passed_over(rows[at])]
        return layout, Block(data, header if reading.row else layout.header(range(first)))
    block = max(blocks, key=lambda block: len(block.rows)) if header is None else blocks[0]
    others = [other for other in blocks if other is not block and other.header is not None]
    for other in others if header is None and block.header is not None else ():
        above, below = sorted((block, other), key=lambda each: each.rows[0])
        if all(map(cells_of, rows[above.rows[-1] : below.rows[0]])) and len(other.rows) > 3:
            raise InputError(
                f"{path}, row {lines[below.header or 0]:,} could start another table, or be a note among the "
                f"data. Add #rows {lines[above.rows[0]]}-{lines[above.rows[-1]]} to its name for the first "
                f"table, or #rows {lines[above.rows[0]]}- for all the rows."
            )
    if others:
        remarks.append("one of several tables" if header else "the longest of several tables")
    if block.segments > 1:
        remarks.append(f"{block.segments:,} segments with the same names joined")
    if reading.row:
        block.header = header
    elif block.header is None:
        top = block.rows[0] - layout.is_like_data(block.rows[0] - 1)  # such as x,1,2,3
        if starts_with_names(layout, sorted({top, *block.rows[:50]})):
            both = f"add #row {lines[top]} to the file's name if they are names, or #row 0 if they are data"
            if cells_of(rows[top]) == ["0", "1"]:
                raise InputError(f"{path}, row {lines[top]:,} has 0 and 1: {both}.")
            block.header, block.rows = top, [at for at in block.rows if at != top]
            remarks.append("numbers among the names (add #row 0 to the file's name if they are data)")
    return layout, block


def _names(layout: Layout, block: Block, has_notes: bool) -> list[str]:
    """Give a name for each column. It is empty for a column that has none."""
    widest = max(len(cells_of(layout.rows[at])) for at in block.rows[:1000])
    width = layout.width if layout.spaced or has_notes else widest
    if block.header is None:
        return [""] * width
    names = layout.names(block.header)
    return names + [""] * (min(width, layout.rows[block.header].count(JOINT) + 1) - len(names))


def _columns(names: list[str], rows: list[str], decimal: str, remarks: list[str]) -> list[Column]:
    """A column that does not prove its decimal mark takes that of the others."""
    width, step = len(names), _CHUNK_CELLS // len(names) + 1
    chunks = []
    for start in range(0, len(rows), step):
        report_progress(start, 2 * len(rows))
        cells = JOINT.join(rows[start : start + step]).split(JOINT)
        chunks.append([JOINT.join(cells[place::width]) for place in range(width)])
    texts = [JOINT.join(parts) for parts in zip(*chunks, strict=True)]
    del chunks
    bare = list(map(numbers.without_unit, texts))
    proven = [{MARKS[decimal]} if decimal else numbers.proven_marks(text) for text in bare]
    everywhere = set[str]().union(*proven)
    if "," in everywhere:
        remarks.append("decimal commas")
    columns: list[Column] = []
    for name, written, text, marks in zip(names, texts, bare, proven, strict=True):
        report_progress(width + len(columns), 2 * width)
        values = numbers.to_numbers(text, "," if (marks or everywhere) == {","} else ".")
        doubt = "" if decimal else numbers.doubt_about(text, marks or everywhere)
        columns.append(Column(name, values, written or " ", doubt))
    return columns
