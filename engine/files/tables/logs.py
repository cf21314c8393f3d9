"""What a serial log adds to its values: a time stamp before each line, or a label before each value."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from estlab.engine.core.errors import InputError
from estlab.engine.files.tables.cells import is_number
from estlab.engine.files.tables.rows import NumberedRow, sample_of

LONGEST_JUDGED = 20_000  # Only so many characters of a line are searched, so that a huge one stays quick.

_TIME = r"(?:[\d/.-]{8,10}[ T])?\d\d?:\d\d:\d\d(?:[.:]\d+)?(?:Z| [AP]M)?"  # A date may come before it.
_STAMP = re.compile(
    rf"\[({_TIME})\]:?\s+"  # [09:15:00]
    r"|(\[ *\d+\.\d+\]):?\s+"  # [ 12.250], in seconds
    rf"|({_TIME})(?:\s*-?>\s*|:\s+)"  # 09:15:00 ->
)
# A time with only a space between it and a number, where that number is no time zone such as +01:00.
_BARE_STAMP = re.compile(rf"({_TIME})\s+(?![-+]\d\d:?[03]0\b)(?=-?\d)")
_LABEL = re.compile(r"([^\W\d][^\s,;|:=]{0,40}) ?[:=]\s*")
_CELLS_OR_COMMENT = re.compile(r"[,;\t#]")
_UNLABELLED = ""  # The name of what stands before a line's first label, such as its time.


def split_stamp(line: str, may_be_bare: bool = False) -> tuple[str, str]:
    """Return the line's time stamp, which is empty if it has none, and the rest of the line."""
    found = _STAMP.match(line)
    if found is None and may_be_bare:
        found = _BARE_STAMP.match(line)
    if found is None:
        return "", line
    stamp = next(group for group in found.groups() if group)
    return stamp, line[found.end() :]


def labels_of_log(path: Path, lines: Sequence[str]) -> list[str]:
    """Return the labels if most lines are like `temp:21.5, hum:40`, and else none."""
    sample = [_labelled_values(line) for line in sample_of(lines) if line.strip()]
    readings = [values for values in sample if _are_numbers(values)]
    counts = Counter(label for values in readings for label in values)
    labels = [label for label, count in counts.items() if count > 1]  # A setting's label comes only once.
    usual_readings = [values for values in readings if set(values) <= set(labels)]
    if 2 * len(usual_readings) <= len(sample):
        return []
    has_several_labels = len(set(labels) - {_UNLABELLED}) > 1
    if has_several_labels and all(len(set(values) - {_UNLABELLED}) == 1 for values in readings):
        raise InputError(f"{path} has each name:value on its own line. Put a sample's values on one line.")
    return labels


def labelled_rows(lines: Sequence[str], labels: list[str]) -> Iterator[NumberedRow]:
    """Yield the labels as row 0, and then each line's values in their order."""
    yield 0, labels
    for number, line in enumerate(lines, 1):
        values = _labelled_values(line)
        yield number, [values.get(label, "") for label in labels]


def _labelled_values(line: str) -> dict[str, str]:
    """Return {"temp": "21.5", "hum": "40"} for `temp:21.5, hum:40`, and {} for a line of another form."""
    stamp, rest = split_stamp(line[:LONGEST_JUDGED])
    before, *parts = (part.strip(" \t,;|") for part in _LABEL.split(rest))
    labels = parts[::2]
    values = dict(zip(labels, parts[1::2], strict=True))
    if not labels or len(values) < len(labels) or _CELLS_OR_COMMENT.search(before):
        return {}
    if len(labels) == 1 and re.search(r"\d", before):  # This is a row of numbers with a note at its end.
        return {}
    if stamp or before:
        return {_UNLABELLED: stamp or before} | values
    return values


def _are_numbers(values: dict[str, str]) -> bool:
    """Return whether there are labelled values, and all of them are numbers."""
    return bool(values) and all(is_number(value) for label, value in values.items() if label != _UNLABELLED)
