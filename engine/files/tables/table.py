"""Named columns of numbers, as every format gives them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.wording import counted
from estlab.engine.files.tables.numbers import JOINT, NO_VALUE
from estlab.engine.lab_common.columns import EMPTY, MAX_COLUMNS, NOT_A_NUMBER, packed_texts, tidy_name

MAX_CELLS, MAX_ROWS, MAX_BYTES = 60_000_000, 2_000_000, 600_000_000
LARGEST, _OVERLOAD = 1e100, (9.89e37, 1e38)  # meters write 9.9E+37 for a value past their range
_PREVIEWED = 12


def check_size(path: Path, rows: int, columns: int) -> None:
    for size, limit, what in (
        (columns, MAX_COLUMNS, "columns. If the samples run along the rows, add #samples across to its name"),
        (rows, MAX_ROWS, "rows. To read a part, add #rows 1-100000 to its name"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if size > limit:
            raise InputError(f"{path} has more than the limit of {limit:,} {what}.")


@dataclass
class Column:
    name: str
    values: Array  # real or complex
    cells: str = ""  # as they were written, if the file is text
    doubt: str = ""
    is_aside: bool = False


@dataclass
class Table:
    """`estlab.engine.lab_common.columns` says what each array of its data file means."""

    columns: list[Column]
    lines: Array
    remarks: list[str]
    header_row: int = -1  # 0 if there is none, and −1 if the format has no such thing
    sheets: list[str] = field(default_factory=list)  # first the one that was read
    unread: list[str] = field(default_factory=list)
    is_chosen: bool = False  # whether the user named the columns, so that none is aside

    def as_data_file(self, path: Path) -> DataFile:
        named = list(zip(_unique(column.name for column in self.columns), self.columns, strict=True))
        both = [name for name, column in named if np.iscomplexobj(column.values)]
        parts = [
            (f"{name} {part}".strip(), column, getattr(column.values[: len(self.lines)], part or "real"))
            for name, column in named
            for part in (("real", "imag") if np.iscomplexobj(column.values) else ("",))
        ]
        check_size(path, rows := len(self.lines), len(parts))
        values, why = np.empty((rows, len(parts)), order="F"), np.zeros((rows, len(parts)), np.uint8)
        arrays: dict[str, Array] = {"why": why, "lines": self.lines.astype(np.int32)}
        first_texts = []
        preview = np.full((min(rows, _PREVIEWED), len(parts)), "", "U40")
        for place, (_, column, numbers) in enumerate(parts):
            size = np.abs(column.values[:rows].astype(complex if both else float))
            bad = ~(size < LARGEST) | ((_OVERLOAD[0] < size) & (size <= _OVERLOAD[1]))
            values[:, place] = np.where(bad, np.nan, numbers)
            written = compress(column.cells.split(JOINT), bad) if column.cells else map(str, size[bad])
            texts = np.array([cell.strip() for cell in written] if bad.any() else [], object)
            is_text = np.array([text.casefold() not in NO_VALUE for text in texts], bool)
            why[bad, place] = np.where(is_text, NOT_A_NUMBER, EMPTY)
            shown = np.flatnonzero(bad[:_PREVIEWED])
            preview[shown, place] = texts[: len(shown)]
            first_texts.append("")
            if is_text.any():
                first_texts[-1] = f"row {self.lines[bad][is_text][0]:,} has {texts[is_text][0][:30]}"
                arrays[f"texts {place}"] = packed_texts(texts[is_text])
        if why.all():
            raise InputError(f"{path} holds no numbers.")
        words = {"names": _unique(name for name, _, _ in parts), "first_texts": first_texts}
        words |= {"doubts": [column.doubt for _, column, _ in parts], "complex": both}
        words |= {"sheets": self.sheets, "unread": self.unread}
        arrays |= {key: np.array(value, str) for key, value in words.items()}
        arrays |= {
            "values": np.ascontiguousarray(values),
            "preview": preview,
            "header_row": np.array(self.header_row),
        }
        is_idle = [bool(np.iscomplexobj(c.values) and (part == part[0]).all()) for _, c, part in parts]
        arrays["aside"] = np.flatnonzero(np.array([column.is_aside for _, column, _ in parts]) | is_idle)
        if self.is_chosen:
            arrays["columns_are_chosen"] = np.array(True)
        remarks = [f"{counted(rows, 'row')} of {counted(len(parts), 'column')}"]
        if both:
            remarks.append("complex numbers as their real and imaginary parts")
        return DataFile(str(path), arrays, ", ".join(remarks + self.remarks) + ".")


def _unique(names: Iterable[str]) -> list[str]:
    found: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        name = stem = tidy_name(name) or f"column {number}"
        while name in found:
            name = f"{stem} ({number})" if name == stem else f"{name}+"
        found[name] = None
    return list(found)
