"""Splits lines of text into cells, and finds the separator that a table of numbers uses."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from estlab.engine.core.errors import InputError
from estlab.engine.files.tables.cells import is_number
from estlab.engine.files.tables.header import ROWS_SEARCHED, WIDE_GAP, names_in, words_over_numbers
from estlab.engine.files.tables.logs import LONGEST_JUDGED, split_stamp
from estlab.engine.files.tables.reading import SEPARATORS
from estlab.engine.files.tables.rows import JOINT, NumberedRow, Packed, sample_of
from estlab.engine.files.tables.shape import RowShape, usual_shape

# A separator is considered only if it finds more than this share of the rows that the best one finds.
_LEAST_ROW_SHARE = 0.25
_QUOTED_CHARACTERS = 30


def split_lines(
    path: Path, lines: Sequence[str], separator: str, has_prose: bool = False
) -> Iterator[NumberedRow]:
    """Yield each row's number and its cells, as text. `separator` is the character itself.

    With `has_prose`, a quoted cell may hold any lines, and its quotes must then pair up exactly.
    """
    prepared = (_as_csv(line, separator) + "\n" for line in lines)
    reader = csv.reader(prepared, delimiter=separator, skipinitialspace=True, strict=has_prose)
    number = 1
    try:
        for cells in reader:
            takes_several_lines = reader.line_num > number
            if takes_several_lines and not has_prose and _has_swallowed_a_row(cells, separator):
                raise csv.Error
            yield number, cells
            number = reader.line_num + 1
    except csv.Error:
        raise InputError(f"{path}, row {number:,}: a quotation mark opens here and is not closed.") from None


def _as_csv(line: str, separator: str) -> str:
    """Return the line as the csv module needs it, with quotes around a time stamp or aligned names."""
    stamp, rest = split_stamp(line, may_be_bare=separator in ",;")
    if stamp:
        line = f'"{stamp}"{separator}{rest}'
    if separator != " ":
        return line
    line = line.strip().replace("\t", " ")
    if line[:1].isalpha() and '"' not in line:
        names = WIDE_GAP.split(line)  # Between wide gaps, a name such as "Output voltage" is one cell.
        if len(names) > 1 and not any(map(is_number, line.split())):
            return " ".join(f'"{name}"' for name in names)
    return line


def _has_swallowed_a_row(cells: list[str], separator: str) -> bool:
    """Return whether a quoted cell holds a line that is as wide as a row. A stray quote does that."""
    separators_in_a_row = max(len(cells) - 1, 1)
    for cell in cells:
        _, *further_lines = cell.split("\n")
        if any(line.count(separator) >= separators_in_a_row for line in further_lines):
            return True
    return False


@dataclass(frozen=True)
class _Trial:
    """What a file looks like when it is split at one separator."""

    name: str
    shape: RowShape
    splits_rows: bool  # Most rows of data have the separator.
    has_names: bool


def find_separator(path: Path, lines: Sequence[str]) -> str:
    """Return the name of the separator under which the most characters are read as numbers."""
    sample = [line for line in sample_of(lines) if line.strip()]
    trials = [
        _try_separator(path, name, lines[:ROWS_SEARCHED], sample)
        for name, sign in SEPARATORS.items()
        if name == "none" or any(sign in line for line in sample)
    ]
    fewest_rows = _LEAST_ROW_SHARE * max(trial.shape.row_count for trial in trials)
    trials = [trial for trial in trials if trial.shape.row_count > fewest_rows]
    trials = [trial for trial in trials if trial.splits_rows or trial.name == "none"]
    if not trials:
        return "none"

    best = max(trials, key=lambda trial: trial.shape.digit_count)
    if best.name not in ("tab", "semicolon"):  # Numbers and text hold commas and spaces too, so names decide.
        best = max(trials, key=lambda trial: (trial.has_names, trial.shape.digit_count))
    if best.name != "none":
        return best.name
    return _separator_in_every_line(path, sample, [trial.name for trial in trials])


def _separator_in_every_line(path: Path, sample: Sequence[str], plausible: list[str]) -> str:
    """Return "comma" or "space" if every line has it, and else "none". Refuse lines that are all like 1,5."""
    lines = [line.strip() for line in sample if not line.startswith("#")]
    for name in ("comma", "space"):
        if name not in plausible or not all(SEPARATORS[name] in line for line in lines):
            continue
        if all(map(is_number, lines)):
            advice = f"Add #separator none or #separator {name} to the file's name."
            raise InputError(f"{path}: {lines[0][:_QUOTED_CHARACTERS]} could be one number or two. {advice}")
        return name
    return "none"


def _try_separator(path: Path, name: str, first_lines: Sequence[str], sample: Sequence[str]) -> _Trial:
    """Return what the sampled lines look like when they are split at the separator of this name."""
    separator = SEPARATORS[name]
    rows = [_split_alone(path, line, separator) for line in sample]
    shape = usual_shape(rows, is_spaced=name == "space")
    split_count = sum(JOINT in row for row in rows)
    first_rows = (_split_alone(path, line, separator) for line in first_lines)
    return _Trial(
        name,
        shape,
        splits_rows=2 * split_count > shape.row_count,
        has_names=bool(shape.number_places) and any(_names_every_column(row, shape) for row in first_rows),
    )


def _split_alone(path: Path, line: str, separator: str) -> Packed:
    """Return the cells of a line that is taken out of its file. It is blank if it leaves a quote open."""
    try:
        _, cells = next(split_lines(path, [line[:LONGEST_JUDGED]], separator))
    except InputError:
        return ""
    return JOINT.join(cells)


def _names_every_column(row: Packed, shape: RowShape) -> bool:
    """Return whether the row has several cells, and could be the header of rows of this shape."""
    return JOINT in row and len(names_in(row, shape)) == shape.width and bool(words_over_numbers(row, shape))
