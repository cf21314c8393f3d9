"""CSV, TSV and columns of text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from engine.errors import InputError
from engine.files.disk import read_text
from engine.files.tables.grid import MAX_BYTES, Columns, Source, check_size, columns_of
from engine.files.tables.layout import SAMPLE, Row
from engine.files.tables.numbers import JOINT, is_number, is_text

_SEPARATORS = {
    "\t": "tabs",
    ";": "semicolons",
    "|": "bars",
    ",": "commas",
    " ": "spaces",
}  # the first wins a tie
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_LONGEST_LINE = 1_000_000


def _aligned(line: str) -> str:
    """Between wide gaps, a name such as Time (s) is one cell."""
    names = re.split(" {2,}", line) if line[:1].isalpha() and '"' not in line else [line]
    return (
        " ".join(f'"{name}"' for name in names)
        if len(names) > 1 and not any(map(is_number, line.split()))
        else line
    )


def _rows(path: Path, text: str, separator: str) -> Iterator[Row]:
    def lines() -> Iterator[str]:
        for found in _LINE.finditer(text):
            if found.end() - found.start() > _LONGEST_LINE:
                raise InputError(f"{path} has a line past the limit of {_LONGEST_LINE:,} characters.")
            yield _aligned(found[0].strip().replace("\t", " ")) if separator == " " else found[0]

    reader, first = csv.reader(lines(), delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in reader:
            # A stray quote would swallow the rows up to the next one, without a word.
            if reader.line_num > first and any(
                line.count(separator) >= max(len(cells) - 1, 1)
                for cell in cells
                for line in cell.split("\n")[1:]
            ):
                raise csv.Error
            yield first, cells
            first = reader.line_num + 1
    except csv.Error:
        raise InputError(f"{path}, row {first:,}: a quotation mark opens here and is not closed.") from None


def _separator(path: Path, text: str) -> str:
    """The one that gives the most numbers. A sniffer would split decimal commas, and trip on titles."""

    def sample(separator: str) -> list[list[str]]:
        rows: list[list[str]] = []
        try:
            rows += (list(cells) for _, cells in islice(_rows(path, text, separator), SAMPLE) if any(cells))
        except InputError:
            return rows
        return rows

    def merit(separator: str) -> tuple[int, bool]:
        rows = samples[separator]
        width = Counter(map(len, rows[len(rows) // 3 :])).most_common(1)[0][0] if rows else 0
        if width < 2:
            return -1, False
        numbers = sum(is_number(cell) for cells in rows for cell in cells)
        return numbers, any(len(cells) == width and all(map(is_text, filter(None, cells))) for cells in rows)

    samples = {separator: sample(separator) for separator in _SEPARATORS}
    best = max(_SEPARATORS, key=merit)
    numbers, has_header = merit(best)
    if numbers <= 0:
        return "\t"
    lines = [cells[0] for cells in samples["\t"] if not cells[0].startswith("#")]
    # Lines such as 1,5 or 1 500 may be one number each.
    body = [line for line in lines if not all(map(is_text, line.split(best)))]
    if best in ", " and body and not has_header and not any(map(is_text, body)):
        if len(body) < len(lines) or not all(best in line for line in body):
            return "\t"
        advice = "Add a header row that names each column."
        raise InputError(f"{path}: {body[0][:30]} could be one number or two. {advice}")
    return best


def read_delimited(path: Path, header_row: int | None) -> Columns:
    text = read_text(path, MAX_BYTES).rstrip("\0\x1a")  # as a logger leaves when its power goes
    if JOINT in text:
        raise InputError(f"{path} is not a text file. The formats are CSV, TSV, xlsx, npz and MATLAB's mat.")
    count = (text.count("\n") or text.count("\r")) + (text[-1:] not in "\r\n")
    check_size(path, count // 2, 1)  # quickly, before every row is read; half of them may be blank
    # Past a long preamble, the middle of the file shows its separator better than the start does.
    middle = text.find("\n", len(text) // 2) + 1 if count > 4 * SAMPLE else 0
    separator = _separator(
        path, text[:200_000] if not middle else text[: text.find("\n") + 1] + text[middle : middle + 200_000]
    )
    remarks = [f"separated by {_SEPARATORS[separator]}"] * (separator in text)
    return columns_of(
        Source(path, count, header_row, ragged=separator != " "), _rows(path, text, separator), remarks
    )
