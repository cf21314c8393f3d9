"""Picks columns out of a user's table, and accounts for every row that is left out.

A table is these arrays: `names`; `values`, with NaN where `why` is not 0; `lines`, the rows' numbers in
the file; `preview`, its first rows as they were written; and for each column its `doubts`, if it has two
readings, and its `first_texts`; and the `header_row` and `sheets` of its file. A column with cells that
are NOT_A_NUMBER, such as labels or dates, has those cells in `texts PLACE`. `aside` has the places of columns
that are no measurements, such as an index. `unread` names the variables or rows that are left out, and
`complex` the columns that were split in two.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.settings import Control, spell

MAX_COLUMNS = 2000
EMPTY, NOT_A_NUMBER, CODED = 1, 2, 3
_USUAL_CODES = (-99, -200, -999, -9999, -99999, -32768, 999, 9999, 99999, 32767, 65535)
REASONS = {
    EMPTY: "an empty cell",
    NOT_A_NUMBER: "something that is not a number",
    CODED: "a missing-value code",
}


def columns_control(group: str, label: str, about: str, most: int = MAX_COLUMNS, **more: Any) -> Control:
    return Control(group, label, about, longest=most, widget="columns", **more)


def missing_control(group: str, **more: Any) -> Control:
    about = "Numbers that mean “no value” in the file, such as −200. Their rows are left out."
    return Control(group, "Missing-value codes", about, limits=(-1e100, 1e100), suggested=(-999,), **more)


def tidy_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())[:200]


def names_of(table: DataFile) -> list[str]:
    return table.arrays["names"].tolist()


def packed_texts(cells: Iterable[str]) -> Array:
    """UTF-8 with NUL between the cells, so that one long cell does not widen all the others."""
    return np.frombuffer("\0".join(map(str.strip, cells)).encode(errors="replace"), np.uint8)


def texts_of(table: DataFile, place: int) -> Array:
    """Each row's text in this column. It is empty for a number, and if the table keeps no texts."""
    texts = np.full(len(table.arrays["why"]), "", object)
    is_text = table.arrays["why"][:, place] == NOT_A_NUMBER
    if (packed := table.arrays.get(f"texts {place}")) is not None:
        texts[is_text] = packed.tobytes().decode().split("\0")[: is_text.sum()]
    return texts


@lru_cache(maxsize=8)
def _counts(table: DataFile) -> dict[str, tuple[int, int]]:
    """Count each column's numbers, and its texts."""
    numbers, texts = ((table.arrays["why"] == reason).sum(axis=0).tolist() for reason in (0, NOT_A_NUMBER))
    return dict(zip(names_of(table), zip(numbers, texts, strict=True), strict=True))


def numeric_names(table: DataFile) -> list[str]:
    """The columns that can be chosen."""
    return [name for name, (numbers, _) in _counts(table).items() if numbers]


def preview_of(table: DataFile) -> list[list[tuple[str, bool]]]:
    """Give its first cells as they were read, each with whether it is a number."""
    rows = zip(table.arrays["preview"].tolist(), table.arrays["values"][:50].tolist(), strict=False)
    return [
        [(text, False) if np.isnan(n) else (spell(n), True) for text, n in zip(*row, strict=True)]
        for row in rows
    ]


def likely_names(table: DataFile) -> list[str]:
    """The columns to take when none are named: mostly numbers, and no index or mere count of the rows."""
    names = [name for name, (numbers, texts) in _counts(table).items() if numbers > texts]
    if "columns_are_chosen" in table.arrays:
        return names
    aside = table.arrays["names"][table.arrays.get("aside", [])].tolist()
    first, has_header = table.arrays["values"][:1000, 0], int(table.arrays.get("header_row", 0)) > 0
    if has_header and len(first) > 2 and first[0] in (0, 1) and (np.diff(first) == 1).all() and names[1:]:
        aside.append(names_of(table)[0])
    return [name for name in names if name not in aside]


def complex_names(table: DataFile) -> list[str]:
    """Each is in the table as two columns, NAME real and NAME imag."""
    return table.arrays.get("complex", np.array([])).tolist()


def usual_names(table: DataFile) -> list[str]:
    """Name the columns to take when the user has chosen none."""
    return likely_names(table) or numeric_names(table)


def places_of(table: DataFile, names: Sequence[str], key: str) -> list[int]:
    """Raises InputError, which names `key`, for a column that is unknown, textual or ambiguous."""
    places = {name: place for place, name in enumerate(names_of(table))}
    for name in map(tidy_name, names):
        if name not in places and name in complex_names(table):
            advice = f"Choose its parts, {name} real and {name} imag."
            raise InputError(f"{key}: {table.name}, column {name} is complex. {advice}", key)
        if name not in places:
            lower = {known.lower(): known for known in places}
            close = get_close_matches(name.lower(), lower, n=1)
            listed = ", ".join(list(places)[:8]) + ", …" * (len(places) > 8)
            hint = f"Did you mean {lower[close[0]]}?" if close else f"It has {listed}."
            raise InputError(f"{key}: {table.name} has no column {name}. {hint}", key)
        where = f"{key}: {table.name}, column {name}"
        if not _counts(table)[name][0]:
            cause = table.arrays["first_texts"][places[name]] or "it is empty"
            raise InputError(f"{where} holds no numbers to use: {cause}.", key)
        if doubt := table.arrays["doubts"][places[name]]:
            raise InputError(f"{where}: {doubt}", key)
    return [places[tidy_name(name)] for name in names]


@dataclass(frozen=True, eq=False)
class Selection:
    table: DataFile
    places: tuple[int, ...]
    reasons: Array  # for each row of the table: 0 if it is used
    culprits: Array  # the column of that reason, among the places
    constant: Array  # for each place, over the rows that are used
    suspect: int  # a usual code that is some column's extreme, far from its others, or 0

    @property
    def count(self) -> int:
        return int((self.reasons == 0).sum())

    def values(self) -> Array:
        return self.table.arrays["values"][np.ix_(self.reasons == 0, self.places)]

    def account(self) -> str:
        total, parts, names = len(self.reasons), [], names_of(self.table)
        for reason, words in REASONS.items():
            if (hit := self.reasons == reason).any():
                worst = self.places[int(np.bincount(self.culprits[hit]).argmax())]
                example = f": {self.table.arrays['first_texts'][worst]}".rstrip(": ") * (
                    reason == NOT_A_NUMBER
                )
                where = "in" if len(set(self.culprits[hit].tolist())) == 1 else "most in"
                parts.append(f"{hit.sum():,} for {words} ({where} {names[worst]}{example})")
        doubt = f" Is {self.suspect:g} a missing-value code?" * bool(self.suspect)
        if total < len(names) and self.table.arrays.get("header_row", 0) <= 0:
            doubt += " If the samples run along the rows, add #samples across to the file's name."
        if not parts:
            return f"All {total:,} rows are used.{doubt}"
        return f"{self.count:,} of {total:,} rows are used. Left out: {'; '.join(parts)}.{doubt}"

    def require(self, fewest: int, key: str) -> None:
        if self.count < fewest:
            raise InputError(
                f"{key}: {self.table.name} has too few rows; {fewest} are needed. {self.account()}", key
            )

    def require_varying(self, places: Sequence[int], key: str) -> None:
        for place in places:
            if self.constant[self.places.index(place)]:
                name = names_of(self.table)[place]
                raise InputError(
                    f"{key}: {self.table.name}, column {name} is constant, so it says nothing. Leave it out.",
                    key,
                )


@lru_cache(maxsize=8)
def select(table: DataFile, places: tuple[int, ...], missing: tuple[float, ...]) -> Selection:
    values, why = table.arrays["values"], table.arrays["why"]
    reasons, culprits = np.zeros(len(values), np.uint8), np.zeros(len(values), np.int16)
    low, high = np.full(len(places), np.inf), np.full(len(places), -np.inf)
    for some in (np.s_[at : at + 20_000] for at in range(0, len(values), 20_000)):
        block = values[some].take(places, axis=1)
        faults = why[some].take(places, axis=1)
        for code in missing:  # a file of single-precision numbers holds the code rounded
            faults[(block == code) | (block == float(np.float32(np.clip(code, -3e38, 3e38))))] = CODED
        culprits[some] = first = (faults > 0).argmax(axis=1)
        reasons[some] = faults[np.arange(len(block)), first]
        block = block[reasons[some] == 0]
        low = np.minimum(low, block.min(axis=0, initial=np.inf))
        high = np.maximum(high, block.max(axis=0, initial=-np.inf))
    suspects = (
        code
        for code in _USUAL_CODES
        for place in np.array(places)[((low == code) | (high == code)) & (low < high)][:20]
        if _stands_apart(values[:, place], code)
    )
    return Selection(table, places, reasons, culprits, low >= high, next(suspects, 0))


def _stands_apart(column: Array, code: int) -> bool:
    others = column[np.isfinite(column) & (column != code)]
    return bool((column == code).sum() > 1 and np.abs(others - code).min() > others.std())


def chosen(
    table: DataFile, names: Sequence[str], missing: tuple[float, ...], key: str, fewest: int
) -> Selection:
    """Columns that all vary, with enough rows."""
    selection = select(table, places := tuple(places_of(table, names, key)), missing)
    selection.require(fewest, key)
    selection.require_varying(places, key)
    return selection
