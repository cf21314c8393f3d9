"""Where a table lies among the rows of a file: its header, its data, and what is neither."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise

from engine.files.tables.numbers import is_number, is_text, to_number

SAMPLE = 100  # rows from which the layout is judged

Row = tuple[int, Sequence[str]]  # with its number in the file

_UNIT = re.compile(
    r"[\[(].*[\])]|%|(°|deg) ?[CF]?|[kMmµμun]?(m|g|s|V|A|K|Pa|Hz|W|N|l|L|bar|Ohm|Ω)|h|min|dB|pp[mb]|rpm|psi"
    r"|\w{1,3}/\w{1,3}\^?[²³23]?"
)
_WORD = re.compile(r"[^\W\d]")
_FAULT = re.compile(r"\b(err(or)?|over|under|fault|fail\w*|retry|timeout|invalid)\b", re.IGNORECASE)
_COMMENT = re.compile(r"[#%](\s|$)")
_SUMMARY = re.compile(
    r"(grand )?(totals?|sums?|mean|average|avg|median|st(d|andard)?\.? ?dev\w*|std|sd|var(iance)?|min(imum)?"
    r"|max(imum)?|count|summe|gesamt|mittelwert|moyenne|somme)\W*"
)
_LAST = 8  # rows that may sum up the others


def filled(cells: Sequence[str]) -> int:
    """The width without trailing separators."""
    return next((len(cells) - n for n, cell in enumerate(reversed(cells)) if cell.strip()), 0)


def _are_names(cells: Sequence[str]) -> bool:
    """Unlike a row of bad values."""
    return all(is_text(cell) and _WORD.search(cell) for cell in cells) and len(set(cells)) == len(cells)


def blocks(rows: Iterable[Row], comments: list[Row]) -> Iterator[Iterator[Row]]:
    """The file's tables. A new one starts where other names follow a blank row and some numbers."""
    number, gap, has_numbers, headers = 0, False, False, set[tuple[str, ...]]()

    def numbered() -> Iterator[tuple[int, Row]]:
        nonlocal number, gap, has_numbers, headers
        for line, cells in rows:
            if not any(map(str.strip, cells)):
                gap = True
                continue
            if _COMMENT.match(cells[0]):
                comments[SAMPLE:] = [(line, cells)]
                continue
            if gap or not has_numbers:
                words = tuple(cell.strip() for cell in cells if cell.strip())
                numeric = any(map(is_number, reversed(words)))
                if (
                    gap
                    and has_numbers
                    and not numeric
                    and len(words) > 1
                    and _are_names(words)
                    and words not in headers
                ):
                    number, has_numbers, headers = number + 1, False, set()
                headers |= set() if has_numbers or numeric else {words}
                has_numbers, gap = has_numbers or numeric, gap and not numeric and len(words) == 1
            yield number, (line, cells)

    return ((row for _, row in block) for _, block in groupby(numbered(), key=lambda pair: pair[0]))


def find_header(rows: Sequence[Sequence[str]]) -> tuple[int | None, int]:
    """The places of the header, if there is one, and of the first row of data."""
    tail = rows[len(rows) // 3 :]  # clear of titles
    numbers = Counter(n for cells in tail for n, cell in enumerate(cells) if is_number(cell))
    texts = Counter(n for cells in tail for n, cell in enumerate(cells) if is_text(cell))
    numeric = sorted(n for n in numbers if numbers[n] >= texts[n])
    width = Counter(map(filled, tail)).most_common(1)[0][0]

    def among(cells: Sequence[str]) -> list[str]:
        return [cells[n].strip() for n in numeric if n < len(cells) and cells[n].strip()]

    def may_head(cells: Sequence[str]) -> bool:
        names, corner = among(cells), not cells[0].strip()  # pandas leaves the corner empty
        if corner and list(cells[1:]) == [str(n) for n in range(len(cells) - 1)] and len(cells) > 2:
            return True
        if len(names) > 1 and all(map(_FAULT.search, names)):
            return False
        return 2 * len(names) + corner > len(numeric) and 2 * sum(map(is_text, names)) >= len(names)

    def is_units(cells: Sequence[str]) -> bool:
        return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in among(cells)) > len(among(cells))

    def is_data(cells: Sequence[str]) -> bool:
        values = among(cells)
        return 2 * sum(map(is_number, values)) > len(values) and 2 * len(values) > len(numeric)

    header, start, run = None, 0, 0  # run: rows like data since that header, which may be a title's numbers
    for at, cells in enumerate(rows):
        if run == (1 if len(numeric) == 1 and header is not None else 3):
            break
        if header is not None and at == start and may_head(cells) and not is_data(cells):
            # Words right under a header that fits the data are units. Under a title, they are the header.
            fits = width > 2 and width - 1 <= filled(rows[header]) <= max(width, filled(cells))
            if is_units(cells) or (fits and not any(map(is_number, among(cells)))):
                start = at + 1
                continue
        sure = may_head(cells) and _are_names(among(cells)) and (header is None or cells != rows[header])
        if sure or (header is None and not run and may_head(cells)):
            header, start, run = at, at + 1, 0
        else:
            run += is_data(cells)
    if header is not None:
        return header, start
    first = next((at for at, cells in enumerate(rows) if is_data(cells)), 0)
    named = any(map(is_text, among(rows[first]))) or _numbers_are_names(list(map(among, rows[first:])))
    return (first, first + 1) if named else (None, first)


def _numbers_are_names(rows: Sequence[Sequence[str]]) -> bool:
    """As pandas' 0, 1, 2 are, or wavelengths: in order, and unlike what stands under them."""
    table = [
        numbers
        for row in rows
        if None not in (numbers := list(map(to_number, row))) and len(row) == len(rows[0])
    ]
    if len(table) < 4 or None in map(to_number, rows[0]):
        return False
    first, *rest = ([number or 0.0 for number in row] for row in table)
    if list(rows[0]) == [str(n) for n in range(len(first))]:
        return len(first) > 1 and not all(number.is_integer() for row in rest for number in row)
    spans = [(min(column), max(column)) for column in zip(*rest, strict=True)]
    strange = sum(
        not low - 3 * (high - low) <= n <= high + 3 * (high - low)
        for n, (low, high) in zip(first, spans, strict=True)
    )
    in_order = len({(a > b) - (a < b) for a, b in pairwise(first)}) == 1 and first[0] != first[-1]
    return len(first) >= 4 and in_order and strange >= 0.75 * len(first)


def without_summaries(rows: Iterator[Row], remarks: list[str]) -> Iterator[Row]:
    """A spreadsheet's last rows may sum up the others. A label that the data have too is none of those."""
    held: list[Row] = []
    usual: set[str] = set()
    for count, row in enumerate(rows):
        held.append(row)
        if len(held) > _LAST:
            usual.update(held[0][1] if count < SAMPLE else ())
            yield held.pop(0)
    often = Counter(cell for _, cells in held for cell in set(cells))
    for place, (line, cells) in enumerate(held):
        labels = (cell for cell in cells if cell not in usual and often[cell] == 1)
        if (usual or place) and any(_SUMMARY.fullmatch(cell.strip().casefold()) for cell in labels):
            remarks.append(f"without the summary in row {line:,}")
        else:
            yield line, cells
