"""From rows of cells to named columns of numbers: finds the header, and passes over what is not data."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise, zip_longest
from pathlib import Path

import numpy as np

from engine.attached import Attached
from engine.cancel import report_progress
from engine.errors import InputError
from engine.files.tables.numbers import JOINT, convert, is_number, is_text, marks_in, to_number, without_unit
from engine.labs.columns import MAX_COLUMNS, tidy_name
from engine.maths import Array

MAX_CELLS, MAX_ROWS, MAX_BYTES = 60_000_000, 2_000_000, 600_000_000
SAMPLE = 100  # rows from which the layout is judged

Row = tuple[int, Sequence[str]]  # with its number in the file

_PREVIEWED, _CHUNK_CELLS = 12, 25_000
_UNIT = re.compile(
    r"[\[(].*[\])]|%|°[CF]|[kmµμun]?(m|g|s|V|A|K|Pa|Hz|W|N|l|L)|h|min|dB|pp[mb]|\w{1,3}/\w{1,3}\^?[²³23]?"
)
_WORD = re.compile(r"[^\W\d]")
_COMMENT = re.compile(r"#(\s|$)")
_TOTAL = re.compile(
    r"(grand )?(total|sum|mean|average|avg|median|std|min|max|count|summe|gesamt|mittelwert|moyenne)\W*"
)


def check_size(path: Path, rows: int, columns: int) -> None:
    for count, limit, what in (
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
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

    def attached(self, path: Path) -> Attached:
        if not np.isfinite(self.values).any():
            raise InputError(f"{path} holds no numbers.")
        blank, (rows, columns) = [""] * len(self.names), self.values.shape
        texts = {
            "names": _unique(self.names),
            "doubts": self.doubts or blank,
            "first_texts": self.first_texts or blank,
        }
        arrays = {"values": self.values, "why": self.why, "lines": self.lines.astype(np.int32)}
        arrays |= {key: np.array(value, str) for key, value in (*texts.items(), ("preview", self.preview))}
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


def _filled(cells: Sequence[str]) -> int:
    """The width without trailing separators."""
    return next((len(cells) - n for n, cell in enumerate(reversed(cells)) if cell.strip()), 0)


def _layout(sample: Sequence[Row]) -> tuple[int | None, int]:
    """The places of the header, if there is one, and of the first row of data."""
    rows = [cells for _, cells in sample]
    tail = rows[len(rows) // 3 :]  # clear of titles
    numbers = Counter(n for cells in tail for n, cell in enumerate(cells) if is_number(cell))
    texts = Counter(n for cells in tail for n, cell in enumerate(cells) if is_text(cell))
    numeric = [n for n in numbers if numbers[n] >= texts[n]]

    def among(cells: Sequence[str]) -> list[str]:
        return [cells[n].strip() for n in sorted(numeric) if n < len(cells) and cells[n].strip()]

    def may_head(cells: Sequence[str]) -> bool:
        names = among(cells)
        return 2 * len(names) > len(numeric) and 2 * sum(map(is_text, names)) >= len(names)

    def is_units(cells: Sequence[str]) -> bool:
        return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in among(cells)) > len(among(cells))

    def must_head(cells: Sequence[str]) -> bool:
        """Unlike a row of bad values."""
        names = among(cells)
        return (
            may_head(cells)
            and len(set(names)) == len(names)
            and all(is_text(n) and _WORD.search(n) for n in names)
        )

    def is_data(cells: Sequence[str]) -> bool:
        values = among(cells)
        return 2 * sum(is_number(cell) for cell in values) > len(values) and 2 * len(values) > len(numeric)

    header, start, run = None, 0, 0  # run: rows like data since that header, which may be a title's numbers
    for at, cells in enumerate(rows):
        if run == (1 if len(numeric) == 1 and header is not None else 3):
            break
        if header == at - 1 and may_head(cells) and is_units(cells) and not is_units(rows[at - 1]):
            start = at + 1
        elif (must_head(cells) and (header is None or cells != rows[header])) or (
            header is None and not run and may_head(cells)
        ):
            header, start, run = at, at + 1, 0
        else:
            run += is_data(cells)
    if header is not None:
        return header, start
    first = next((at for at, cells in enumerate(rows) if is_data(cells)), 0)
    # Wavelengths may head their columns, beside a name or two.
    named = any(map(is_text, among(rows[first]))) or (
        _is_axis(among(rows[first])) and not any(_is_axis(among(r)) for r in rows[first + 1 :])
    )
    return (first, first + 1) if named else (None, first)


def _is_axis(cells: Sequence[str]) -> bool:
    steps = [b - a for a, b in pairwise(n for n in map(to_number, cells) if n is not None)]
    return len(steps) >= 5 and min(steps) > 0 and max(steps) < 1.2 * min(steps)


def _without_totals(rows: Iterator[Row], remarks: list[str]) -> Iterator[Row]:
    """A spreadsheet's last rows may sum up the others."""
    held: list[Row] = []
    for row in rows:
        held.append(row)
        if len(held) > 6:
            yield held.pop(0)
    while held and any(_TOTAL.fullmatch(cell.strip().casefold()) for cell in held[-1][1][:3]):
        remarks.append(f"without the summary in row {held.pop()[0]:,}")
    yield from held


def columns_of(
    path: Path, rows: Iterable[Row], expected_rows: int, remarks: list[str], ragged: bool = True
) -> Columns:
    """With `ragged`, a short row only lacks its last cells."""
    comments: list[Row] = []

    def without_comments() -> Iterator[Row]:
        for line, cells in rows:
            if cells and _COMMENT.match(cells[0]) and to_number(cells[-1]) is None:
                comments[SAMPLE:] = [(line, cells)]
            elif any(map(str.strip, cells)):
                yield line, cells

    filled = without_comments()
    sample = list(islice(filled, SAMPLE))
    if not sample:
        raise InputError(f"{path} holds no numbers.")
    header, first = _layout(sample)
    if header is None and (above := [row for row in comments if row[0] < sample[first][0]]):
        line, cells = above[-1]  # where numpy and many loggers put the names
        cells = cells[len(cells) > len(sample[first][1]) and cells[0] == "#" :]
        if len(cells) == len(sample[first][1]):
            sample, header, first = [(line, cells), *sample[first:]], 0, 1
    widths = Counter(_filled(cells) for _, cells in sample[first:] or sample)
    names = [] if header is None else list(sample[header][1][: _filled(sample[header][1])])
    # A column may have no name, if it has a place in the header.
    width = max(widths) if header is None and ragged else widths.most_common(1)[0][0]
    width = width if header is None else max(len(names), min(max(widths), len(sample[header][1])))
    check_size(path, 1, width)
    remarks += [
        f"header in row {sample[header][0]}"
        if header is not None
        else f"no header, from row {sample[first][0]}"
    ]
    names = [
        name.lstrip("#% ") if n == 0 and name[:1] in "#%" and name.strip("#% ") else name
        for n, name in enumerate(names)
    ]

    data = _without_totals(chain(sample[first:], filled), remarks)
    chunks: list[list[str]] = []
    lines: list[Array] = []
    count, preview = (
        0,
        [[*map(str.strip, cells), *[""] * width][:width] for _, cells in sample[first:][:_PREVIEWED]],
    )
    while chunk := list(islice(data, _CHUNK_CELLS // width + 1)):
        report_progress(count := count + len(chunk), max(expected_rows, count))
        check_size(path, count, width)
        for line, cells in chunk:
            if len(cells) != width and (
                _filled(cells) > width
                or (not ragged and len(cells) < width and to_number(cells[0]) is not None)
            ):
                advice = (
                    "A name may be missing from the header, or a cell may hold the separator without quotes."
                )
                raise InputError(f"{path}, row {line:,} has {_filled(cells)} cells, not {width}. {advice}")
        columns = list(islice(zip_longest(*(cells for _, cells in chunk), fillvalue=""), width))
        chunks.append(
            [JOINT.join(cells) for cells in columns] + [JOINT * (len(chunk) - 1)] * (width - len(columns))
        )
        lines.append(np.array([line for line, _ in chunk]))
    if not chunks:
        raise InputError(f"{path} has a header, and no rows of numbers.")
    table = Columns(
        [*names, *[""] * (width - len(names))],
        np.empty((count, width)),
        np.empty((count, width), np.uint8),
        np.concatenate(lines),
        [[cell[:40] for cell in row] for row in preview],
        remarks,
    )
    _convert(table, chunks)
    return table


def _convert(table: Columns, chunks: list[list[str]]) -> None:
    """A column that does not prove its decimal mark takes that of the others."""
    evidence = []
    columns = [without_unit(parts) for parts in zip(*chunks, strict=True)]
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
    for column, (proven, unclear) in enumerate(evidence):
        report_progress(column, len(evidence))
        marks = proven or everywhere
        mark, start, first_text = "," if marks == {","} else ".", 0, ""
        # With nothing to go by, 1.234 is what programs write. 1,234 could be either.
        doubtful = unclear and (len(marks) > 1 or (not marks and "," in unclear))
        readings = f"{to_number(unclear, '.')!r} or {to_number(unclear, ',')!r}".replace(
            ".0 ", " "
        ).removesuffix(".0")
        table.doubts.append(
            f"{unclear} could be {readings}. Save it without thousands separators, with decimal points."
            if doubtful
            else ""
        )
        for part in columns[column]:
            values, why, first = convert(part, mark)
            (
                table.values[start : start + len(values), column],
                table.why[start : start + len(values), column],
            ) = values, why
            first_text = first_text or (
                f"row {table.lines[start + first[0]]:,} has {first[1][:30]}" if first else ""
            )
            start += len(values)
        table.first_texts.append(first_text)
