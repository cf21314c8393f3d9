"""From rows of cells to named columns of numbers."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress, count, islice, zip_longest
from pathlib import Path

import numpy as np

from engine.attached import Attached
from engine.cancel import report_progress
from engine.errors import InputError
from engine.files.tables.layout import SAMPLE, Row, blocks, filled, find_header, without_summaries
from engine.files.tables.numbers import (
    JOINT,
    convert,
    doubt_about,
    is_number,
    is_text,
    marks_in,
    mostly_two_readings,
    without_unit,
)
from engine.labs.columns import MAX_COLUMNS, NOT_A_NUMBER, packed_texts, tidy_name
from engine.maths import Array

MAX_CELLS, MAX_ROWS, MAX_BYTES = 60_000_000, 2_000_000, 600_000_000

_PREVIEWED, _CHUNK_CELLS = 12, 25_000


def check_size(path: Path, rows: int, columns: int) -> None:
    for size, limit, what in (
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if size > limit:
            raise InputError(f"{path} has more than the limit of {limit:,} {what}.")


@dataclass
class Columns:
    """See labs.columns for what each array means."""

    names: list[str]
    values: Array
    why: Array
    lines: Array
    preview: list[list[str]]
    remarks: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    first_texts: list[str] = field(default_factory=list)
    sheets: list[str] = field(default_factory=list)  # of a workbook: first the one that was read
    header_row: int = -1  # 0 if there is none, and −1 if the format has no such thing
    texts: dict[int, Array] = field(default_factory=dict)  # by the column's place

    def attached(self, path: Path | str) -> Attached:
        if not np.isfinite(self.values).any():
            raise InputError(f"{path} holds no numbers.")
        blank, (rows, columns) = [""] * len(self.names), self.values.shape
        texts = {
            "names": _unique(self.names),
            "doubts": self.doubts or blank,
            "first_texts": self.first_texts or blank,
        }
        arrays = {"values": self.values, "why": self.why, "lines": self.lines.astype(np.int32)}
        arrays |= {
            key: np.array(value, str)
            for key, value in (*texts.items(), ("preview", self.preview), ("sheets", self.sheets))
        }
        arrays["header_row"] = np.array(self.header_row)
        arrays |= {f"texts {place}": packed for place, packed in self.texts.items()}
        size = f"{rows:,} row{'s' * (rows > 1)} of {columns:,} column{'s' * (columns > 1)}"
        return Attached(str(path), arrays, ", ".join([size, *self.remarks]) + ".")


def _unique(names: Iterable[str]) -> list[str]:
    found: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        name = stem = tidy_name(name) or f"column {number}"
        while name in found:
            name = f"{stem} ({number})" if name == stem else f"{name}+"
        found[name] = None
    return list(found)


@dataclass(frozen=True)
class Source:
    path: Path
    rows: int  # about, for a progress bar
    header_row: int | None = None  # as the user says; 0 is none
    ragged: bool = True  # whether a short row only lacks its last cells
    has_margin: bool = False  # whether cells right of the table are notes, as in a spreadsheet


def columns_of(source: Source, rows: Iterable[Row], remarks: list[str]) -> Columns:
    """The longest table in the file, or the one at the header that the user named."""
    comments: list[Row] = []
    found: list[tuple[int, Columns | InputError]] = []
    for block in blocks((row for row in rows if row[0] >= (source.header_row or 0)), comments):
        counter = count()
        counted = (row for row, _ in zip(block, counter, strict=False))
        try:
            table: Columns | InputError = _table(source, counted, comments, list(remarks))
        except _Misfit as error:
            table = error
            deque(counted, 0)
        found.append((next(counter), table))
        if source.header_row:
            break
        found = [max(found, key=lambda pair: pair[0])] + [(0, InputError(""))] * (len(found) > 1)
    if not found:
        raise InputError(f"{source.path} holds no numbers.")
    if isinstance(table := found[0][1], InputError):
        raise table
    table.remarks += [f"the longest of several tables, to row {table.lines[-1]:,}"] * (len(found) > 1)
    return table


class _Misfit(InputError):
    """It matters only if this table is the one to read."""


def _head(source: Source, sample: list[Row], comments: Sequence[Row]) -> tuple[Row | None, list[Row]]:
    """The header, and the sample from the first row of data on."""
    above = [row for row in comments if row[0] < sample[0][0]]
    if source.header_row == 0:
        return None, sample
    if source.header_row and not (above and above[0][0] == source.header_row):
        return sample[0], sample[1:]
    header, first = find_header([cells for _, cells in sample])
    if header is None and above:  # where numpy and many loggers put the names
        (line, cells), width = above[0 if source.header_row else -1], len(sample[first][1])
        cells = cells[len(cells) > width and len(cells[0].strip()) == 1 :]
        if (
            len(cells) == width
            and not any(map(is_number, cells))
            and len(cells[0].strip()) > (width > 1 and cells[0] in "#%")
        ):
            return (line, cells), sample[first:]
    return None if header is None else sample[header], sample[first:]


def _names(source: Source, header: Row | None, sample: Sequence[Row]) -> list[str]:
    """One for each column, and empty for a column that has none."""
    widths = Counter(filled(cells) for _, cells in sample)
    usual = widths.most_common(1)[0][0]
    if header is None:
        return [""] * (max(widths) if source.ragged and not source.has_margin else usual)
    names = list(header[1][: filled(header[1])])
    if len(names[0]) > 1:
        names[0] = names[0].lstrip("#% ")
    labels = [cells[0].strip() for _, cells in sample]
    counts = labels == [str(n) for n in range(1, len(labels) + 1)]
    if len(header[1]) == usual - 1 == min(widths) - 1 and (counts or all(map(is_text, labels))):
        return ["", *names]  # R writes no name above its rows' names
    return names + [""] * (min(usual if source.has_margin else max(widths), len(header[1])) - len(names))


def _table(source: Source, rows: Iterator[Row], comments: Sequence[Row], remarks: list[str]) -> Columns:
    header, sample = _head(source, list(islice(rows, SAMPLE)), comments)
    if not sample:
        raise _Misfit(f"{source.path} has a header, and no rows of numbers.")
    width = len(names := _names(source, header, sample))
    check_size(source.path, 1, width)
    remarks.append(f"header in row {header[0]}" if header else "no header")
    remarks += [f"data from row {sample[0][0]}"] * (sample[0][0] != (header[0] if header else 0) + 1)

    data, chunks, lines, total = without_summaries(chain(sample, rows), remarks), [], [], 0
    while chunk := list(islice(data, _CHUNK_CELLS // width + 1)):
        report_progress(total := total + len(chunk), max(source.rows, total))
        check_size(source.path, total, width)
        for line, cells in chunk:
            if len(cells) != width:
                _check_width(source, line, cells, width)
        columns = list(islice(zip_longest(*(cells for _, cells in chunk), fillvalue=""), width))
        chunks.append(
            [JOINT.join(cells) for cells in columns] + [JOINT * (len(chunk) - 1)] * (width - len(columns))
        )
        lines.append(np.array([line for line, _ in chunk]))
    preview = [
        [*(cell.strip()[:40] for cell in cells), *[""] * width][:width]
        for _, cells in sample[: min(_PREVIEWED, total)]
    ]
    table = Columns(
        names,
        np.empty((total, width)),
        np.empty((total, width), np.uint8),
        np.concatenate(lines),
        preview,
        remarks,
    )
    table.header_row = header[0] if header else 0
    _convert(table, [without_unit(parts) for parts in zip(*chunks, strict=True)])
    _drop_bare_total(table)
    return table


def _check_width(source: Source, line: int, cells: Sequence[str], width: int) -> None:
    too_long = filled(cells) > width and not source.has_margin
    # Between spaces an empty cell leaves no trace. Only a log's last line is known to be cut short.
    shifted = not source.ragged and len(cells) < width and is_number(cells[0]) and line < source.rows
    if too_long or shifted:
        advice = "A name may be missing from the header, or a cell may hold the separator without quotes."
        raise _Misfit(f"{source.path}, row {line:,} has {filled(cells)} cells, not {width}. {advice}")


def _drop_bare_total(table: Columns) -> None:
    last = table.values[-1]
    known = np.isfinite(last) & (last != 0)
    if (
        len(table.values) > 5
        and known.any()
        and np.allclose(np.nansum(table.values[:-1], axis=0)[known], last[known], 1e-6, 0)
    ):
        table.remarks.append(f"without the sums in row {table.lines[-1]:,}")
        table.values, table.why, table.lines = table.values[:-1], table.why[:-1], table.lines[:-1]
        table.preview = table.preview[: len(table.lines)]


def _convert(table: Columns, columns: Sequence[Sequence[str]]) -> None:
    """A column that does not prove its decimal mark takes that of the others."""
    evidence = []
    for parts in columns:
        report_progress(0, 0)
        found = [marks_in(part) for part in parts]
        evidence.append(
            (
                set[str]().union(*(proven for proven, _ in found)),
                next((cell for _, cell in found if cell), ""),
            )
        )
    everywhere = set[str]().union(*(proven for proven, _ in evidence))
    table.remarks += ["decimal commas"] * ("," in everywhere)
    for column, (parts, (proven, unclear)) in enumerate(zip(columns, evidence, strict=True)):
        report_progress(column, len(columns))
        marks = proven or everywhere
        mark, start, first_text = "," if marks == {","} else ".", 0, ""
        doubtful = bool(unclear) and len(marks) > 1
        if unclear and mark not in unclear and not doubtful:
            # One stray cell, or another column, must not make every value a thousand times larger.
            doubtful = not marks or mostly_two_readings(parts)
            table.remarks += [f"thousands separators, as in {unclear}"] * (
                not doubtful and "thousands" not in table.remarks[-1]
            )
        table.doubts.append(doubt_about(unclear) if doubtful else "")
        for part in parts:
            values, why, first = convert(part, mark)
            some = np.s_[start : start + len(values), column]
            table.values[some], table.why[some] = values, why
            first_text = first_text or (
                f"row {table.lines[start + first[0]]:,} has {first[1][:30]}" if first else ""
            )
            start += len(values)
        table.first_texts.append(first_text)
        if first_text:
            cells = chain.from_iterable(part.split(JOINT) for part in parts)
            table.texts[column] = packed_texts(compress(cells, table.why[:, column] == NOT_A_NUMBER))
