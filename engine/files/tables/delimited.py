"""CSV, TSV, columns of text, and serial logs."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from engine.errors import InputError
from engine.files.disk import read_text
from engine.files.tables.grid import Row, table_of
from engine.files.tables.layout import Layout, sampled
from engine.files.tables.numbers import JOINT, is_number
from engine.files.tables.reading import SEPARATORS, Reading
from engine.files.tables.table import MAX_BYTES, Table, check_size

_TIME = r"(?:[\d/.-]{8,10}[ T])?\d\d?:\d\d:\d\d(?:[.:]\d+)?"
_STAMP = re.compile(rf"\[({_TIME})\]:?\s*(?![,;])|({_TIME})(?:\s*-?>\s*|:\s+)")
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


def _separator(path: Path, lines: Sequence[str]) -> str:
    """The one under which the names match the numbers, and then the one that finds the most digits."""
    head = [line[:_LONGEST_SAMPLED] for line in lines[:100]]
    sample = [line[:_LONGEST_SAMPLED] for line in sampled(lines)]

    def layout(separator: str) -> Layout:
        def split(line: str) -> str:
            with suppress(InputError):
                return JOINT.join(next(_rows(path, [line], separator))[1])
            return ""

        return Layout(list(map(split, head)), list(map(split, sample)), separator == " ")

    def merit(name: str) -> tuple[bool, int]:
        found = layouts[name]
        wide = (
            at for at, row in enumerate(found.rows) if JOINT in row and len(found.names(at)) == found.width
        )
        return any(map(found.words, wide)), found.digits

    used = [name for name, sign in SEPARATORS.items() if name == "none" or sign in "".join(sample)]
    layouts = {name: layout(SEPARATORS[name]) for name in used}
    most = max(found.count for found in layouts.values())
    names = [
        name for name in used if 4 * layouts[name].count > most and (layouts[name].splits or name == "none")
    ]
    if (by_digits := max(names, key=lambda name: layouts[name].digits, default="none")) in (
        "tab",
        "semicolon",
    ):
        return by_digits
    best = max(names, key=merit, default="none")
    body = [line.strip() for line in sample if line.strip() and not line.startswith("#")]
    for name in ("comma", "space") if best == "none" and body else ():
        if all(SEPARATORS[name] in line and is_number(line.partition(SEPARATORS[name])[2]) for line in body):
            advice = f"Add #separator none or #separator {name} to the file's name."
            raise InputError(f"{path}: {body[0][:30]} could be one number or two. {advice}")
    return best


def _pairs(line: str) -> dict[str, str]:
    """The values in a line such as temp:21.5, hum:40. Its time stamp has no name."""
    stamp = _STAMP.match(line) or re.match(rf"({_TIME})\s+", line)
    before, *parts = _LABEL.split(line[stamp.end() if stamp else 0 : _LONGEST_SAMPLED])
    if re.search(r"[\d,;\t#]", before) or not parts or len(set(parts[::2])) < len(parts[::2]):
        return {}
    pairs = {name: value.strip(" \t,;|") for name, value in zip(parts[::2], parts[1::2], strict=True)}
    return {"": stamp[stamp.lastindex or 0]} | pairs if stamp else pairs


def _labelled(lines: Sequence[str]) -> Iterator[Row] | None:
    """The rows of a log whose lines mostly name their values, under those names."""
    sample = [_pairs(line) for line in sampled(lines) if line.strip()]
    good = [pairs for pairs in sample if pairs and all(is_number(pairs[name]) for name in pairs if name)]
    seen = Counter(name for pairs in good for name in pairs)
    names = [name for name, count in seen.items() if count > 1]
    if 2 * sum(set(pairs) <= set(names) for pairs in good) <= len(sample):
        return None
    rows = ((number, _pairs(line)) for number, line in enumerate(lines, 1))
    return iter([(0, names), *((number, [pairs.get(name, "") for name in names]) for number, pairs in rows)])


def lines_of(path: Path) -> list[str]:
    text = read_text(path, MAX_BYTES).rstrip("\0\x1a")  # as a logger leaves when its power goes
    if text.count(JOINT) > len(text) // 100 + 1:
        raise InputError(f"{path} is not a text file. Save it as .csv, .xlsx, .npz or .mat.")
    return text.replace(JOINT, "").replace("\r\n", "\n").replace("\r", "\n").split("\n")


def read_delimited(path: Path, reading: Reading) -> Table:
    if reading.sheet:
        raise InputError(f"{path} has no sheets, and #{reading.sheet} is no way to read it. Try #row 1.")
    lines = lines_of(path)
    if not reading.rows:  # quickly, before every row is read
        check_size(path, len(lines) - lines.count("") - 1000, 1)
    kinds = [line for line in lines if line.startswith(("# type: ", "# ndims: "))]
    if kinds and kinds != ["# type: matrix"] and any(line.startswith("# name: ") for line in lines[:9]):
        raise InputError(
            f"{path} is in Octave's text format. In Octave, save it with save('-v7', 'name.mat')."
        )
    if not reading.separator and (labelled := _labelled(lines)):
        table = table_of(path, labelled, reading)
        table.remarks[0] = "names from the labels"
        return table
    name = reading.separator or _separator(path, lines)
    if not (reading.samples == "across" or reading.columns) and name not in ("space", "none"):
        check_size(path, 1, lines[len(lines) // 2].strip(",;\t").count(SEPARATORS[name]) // 10)
    table = table_of(path, _rows(path, lines, SEPARATORS[name]), reading, spaced=name == "space")
    if name != "none":
        table.remarks.insert(0, f"separated by {name}s")
    return table
