"""CSV, TSV, columns of text, and serial logs."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from estlab.engine.core.errors import InputError
from estlab.engine.files.disk import read_text
from estlab.engine.files.tables.grid import Row, table_of
from estlab.engine.files.tables.layout import Layout, sampled
from estlab.engine.files.tables.numbers import JOINT, is_number
from estlab.engine.files.tables.reading import SEPARATORS, Reading
from estlab.engine.files.tables.table import MAX_BYTES, Table, check_size

_TIME = r"(?:[\d/.-]{8,10}[ T])?\d\d?:\d\d:\d\d(?:[.:]\d+)?(?:Z| [AP]M)?"
_STAMP = re.compile(rf"\[({_TIME})\]:?\s+|(\[ *\d+\.\d+\]):?\s+|({_TIME})(?:\s*-?>\s*|:\s+)")
_BARE_STAMP = re.compile(rf"({_TIME})\s+(?![-+]\d\d:?[03]0\b)(?=-?\d)")
_LABEL = re.compile(r"([^\W\d][^\s,;|:=]{0,40}) ?[:=]\s*")
_LONGEST_SAMPLED = 20_000  # characters of a line


def _spaced(line: str) -> str:
    """Between wide gaps, a name such as Output voltage is one cell."""
    line = line.strip().replace("\t", " ")
    names = re.split(" {2,}", line) if line[:1].isalpha() and '"' not in line else []
    is_aligned = len(names) > 1 and not any(map(is_number, line.split()))
    return " ".join(f'"{name}"' for name in names) if is_aligned else line


def _rows(path: Path, lines: Sequence[str], separator: str) -> Iterator[Row]:
    def prepared(line: str) -> str:
        if stamp := _STAMP.match(line) or (separator in ",;" and _BARE_STAMP.match(line)):
            line = f'"{stamp[stamp.lastindex or 0]}"{separator}{line[stamp.end() :]}'
        return (_spaced(line) if separator == " " else line) + "\n"

    reader, first = csv.reader(map(prepared, lines), delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in reader:
            # A stray quote would swallow the rows up to the next one, without a word.
            inside = (line for cell in cells for line in cell.split("\n")[1:])
            if reader.line_num > first and any(
                line.count(separator) >= max(len(cells) - 1, 1) for line in inside
            ):
                raise csv.Error
            yield first, cells
            first = reader.line_num + 1
    except csv.Error:
        raise InputError(f"{path}, row {first:,}: a quotation mark opens here and is not closed.") from None


def _layout(path: Path, head: Sequence[str], sample: Sequence[str], separator: str) -> Layout:
    def split(line: str) -> str:
        with suppress(InputError):
            return JOINT.join(next(_rows(path, [line[:_LONGEST_SAMPLED]], separator))[1])
        return ""

    return Layout(list(map(split, head)), list(map(split, sample)), separator == " ")


def _separator(path: Path, lines: Sequence[str]) -> str:
    """Pick the one that finds the most digits. Text has commas and spaces too, so there the names decide."""
    sample = [line for line in sampled(lines) if line.strip()]
    used = [name for name, sign in SEPARATORS.items() if name == "none" or any(sign in n for n in sample)]
    found = {name: _layout(path, lines[:100], sample, SEPARATORS[name]) for name in used}
    most = max(layout.count for layout in found.values())
    names = [name for name in used if 4 * found[name].count > most and (found[name].splits or name == "none")]
    best = max(names, key=lambda name: found[name].digits, default="none")
    if best not in ("tab", "semicolon"):
        best = max(names, key=lambda name: (found[name].has_names(), found[name].digits), default="none")
    body = [line.strip() for line in sample if not line.startswith("#")]
    for name in (name for name in names if best == "none" and name in ("comma", "space")):
        if all(SEPARATORS[name] in line for line in body):
            if not all(map(is_number, body)):
                return name
            advice = f"Add #separator none or #separator {name} to the file's name."
            raise InputError(f"{path}: {body[0][:30]} could be one number or two. {advice}")
    return best


def _pairs(line: str) -> dict[str, str]:
    """Read a line such as temp:21.5, hum:40. What stands first, such as a time, has no name."""
    start = stamp.end() if (stamp := _STAMP.match(line)) else 0
    before, *parts = (part.strip(" \t,;|") for part in _LABEL.split(line[start:_LONGEST_SAMPLED]))
    pairs = dict(zip(parts[::2], parts[1::2], strict=True))
    if (
        not pairs
        or re.search(r"[,;\t#]" if parts[2:] else r"[\d,;\t#]", before)
        or 2 * len(pairs) < len(parts)
    ):
        return {}
    return {"": first} | pairs if (first := stamp[stamp.lastindex or 0] if stamp else before) else pairs


def _labelled(path: Path, lines: Sequence[str]) -> Iterator[Row] | None:
    """Give the rows of a log whose lines mostly name their values, under those names."""
    sample = [_pairs(line) for line in sampled(lines) if line.strip()]
    good = [pairs for pairs in sample if pairs and all(is_number(pairs[name]) for name in pairs if name)]
    names = [name for name, count in Counter(name for pairs in good for name in pairs).items() if count > 1]
    if 2 * sum(set(pairs) <= set(names) for pairs in good) <= len(sample):
        return None
    if len(set(names) - {""}) > 1 and all(len(set(pairs) - {""}) == 1 for pairs in good):
        raise InputError(f"{path} has each name:value on its own line. Put a sample's values on one line.")
    rows = ([pairs.get(name, "") for name in names] for pairs in map(_pairs, lines))
    return enumerate(chain([names], rows))


def lines_of(path: Path, whole: bool = False) -> list[str]:
    """If the `whole` file is to be data, too many lines are refused before each takes memory of its own."""
    text = read_text(path, MAX_BYTES).rstrip("\0\x1a")  # as a logger leaves when its power goes
    if text.count(JOINT) > len(text) // 100 + 1:
        raise InputError(f"{path} is not a text file. Save it as .csv, .xlsx, .npz or .mat.")
    text = text.replace(JOINT, "").replace("\r\n", "\n").replace("\r", "\n")
    if whole:  # Blank lines do not count, and there is room for a heading.
        check_size(
            path, (single := text.replace("\n\n", "\n")).count("\n") - 2 * single.count("\n\n") - 1000, 1
        )
    return text.split("\n")


def read_delimited(path: Path, reading: Reading) -> Table:
    if reading.sheet:
        raise InputError(f"{path} has no sheets, and #{reading.sheet} is no way to read it. Try #row 1.")
    lines = lines_of(path, whole=not reading.rows)
    kinds = [line for line in lines if line.startswith(("# type: ", "# ndims: "))]
    if kinds and kinds != ["# type: matrix"] and any(line.startswith("# name: ") for line in lines[:9]):
        raise InputError(f"{path} is in Octave's text format. Save it with save('-v7', 'name.mat').")
    if not reading.separator and (labelled := _labelled(path, lines)):
        table = table_of(path, labelled, reading)
        table.remarks[0] = "names from the labels"
        return table
    name = reading.separator or _separator(path, lines)
    if not (reading.samples == "across" or reading.columns):  # quickly, and with room for padding
        check_size(path, 1, lines[len(lines) // 2].strip(",;\t ").count(SEPARATORS[name]) // 50)
    table = table_of(path, _rows(path, lines, SEPARATORS[name]), reading, spaced=name == "space")
    if name != "none":
        table.remarks.insert(0, f"separated by {name}s")
    return table
