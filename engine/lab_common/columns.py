"""Picks columns out of a user's table, and accounts for every row that is left out.

A table is a `DataFile` with these arrays. Saved work of earlier releases may lack those marked *.

    names               (columns,)
    values              (rows, columns), with NaN wherever `why` is not 0
    why                 (rows, columns): 0, or why the cell has no number: EMPTY or NOT_A_NUMBER
    lines               (rows,): each row's number in the file
    preview             the first rows, as they were written
    doubts              (columns,): a message for each column that can be read in two ways
    first_texts         (columns,): where each column's first text is, and what it says
    texts PLACE *       the cells of column PLACE that are NOT_A_NUMBER, as `packed_texts` gives them
    header_row *        the row of the names: 0 if the file has none, and −1 if its format has no such row
    sheets *            the file's sheets or variables, first the one that was read
    aside *             the places of columns that are no measurements, such as an index
    columns_are_chosen  present if the user chose the columns, so that none is aside
    unread *            the variables or rows that were left out
    complex *           the names of the columns that were split into two parts
"""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.settings import Control, spell
from estlab.engine.numerics.row_sums import blocks

MAX_COLUMNS = 2000

# Why a row is left out. A row that is used has 0.
EMPTY = 1
NOT_A_NUMBER = 2
CODED = 3
REASONS = {
    EMPTY: "an empty cell",
    NOT_A_NUMBER: "something that is not a number",
    CODED: "a missing-value code",
}

_USUAL_CODES = (-99, -200, -999, -9999, -99999, -32768, 999, 9999, 99999, 32767, 65535)
_MOST_SUSPECTS = 20  # At most this many columns are examined for each of those codes.
_MOST_NAME_CHARACTERS = 200
_MOST_LISTED = 8  # A message lists at most this many names.
_ROWS_OF_A_COUNT = 1000  # This many are enough to tell that a column only counts the rows.


class _Contents(NamedTuple):
    """How many cells of each kind a column has."""

    numbers: int
    texts: int


def columns_control(group: str, label: str, about: str, most: int = MAX_COLUMNS, **more: Any) -> Control:
    """Return the control of a setting that lists columns."""
    return Control(group, label, about, longest=most, widget="columns", **more)


def missing_control(group: str, **more: Any) -> Control:
    """Return the control of a setting that lists missing-value codes."""
    about = "Numbers that mean “no value” in the file, such as −200. Their rows are left out."
    return Control(group, "Missing-value codes", about, limits=(-1e100, 1e100), suggested=(-999,), **more)


def tidy_name(name: str) -> str:
    """Return a name with single spaces and one form of each accent, so that a typed name matches it."""
    return " ".join(unicodedata.normalize("NFC", name).split())[:_MOST_NAME_CHARACTERS]


def names_of(table: DataFile) -> list[str]:
    return table.arrays["names"].tolist()


def packed_texts(cells: Iterable[str]) -> Array:
    """Return the cells as UTF-8 bytes with NUL between them, so that one long cell widens no other."""
    return np.frombuffer("\0".join(map(str.strip, cells)).encode(errors="replace"), np.uint8)


def texts_of(table: DataFile, place: int) -> Array:
    """Return each row's text in this column. It is empty for a number, and if the table keeps no texts."""
    is_text = table.arrays["why"][:, place] == NOT_A_NUMBER
    texts = np.full(len(is_text), "", object)
    packed = table.arrays.get(f"texts {place}")
    if packed is not None:
        texts[is_text] = packed.tobytes().decode().split("\0")[: is_text.sum()]
    return texts


@lru_cache(maxsize=8)
def _contents(table: DataFile) -> dict[str, _Contents]:
    """Return what each column holds, by its name."""
    numbers = (table.arrays["why"] == 0).sum(axis=0).tolist()
    texts = (table.arrays["why"] == NOT_A_NUMBER).sum(axis=0).tolist()
    return dict(zip(names_of(table), map(_Contents, numbers, texts), strict=True))


def numeric_names(table: DataFile) -> list[str]:
    """Return the columns that can be chosen: those with at least one number."""
    return [name for name, contents in _contents(table).items() if contents.numbers]


def likely_names(table: DataFile) -> list[str]:
    """Return the columns that seem to be measurements: mostly numbers, and no index or count of the rows."""
    names = [name for name, contents in _contents(table).items() if contents.numbers > contents.texts]
    if "columns_are_chosen" in table.arrays:
        return names
    aside = table.arrays["names"][table.arrays.get("aside", [])].tolist()
    if len(names) > 1 and _has_header(table) and _counts_the_rows(table.arrays["values"][:, 0]):
        aside.append(names_of(table)[0])
    return [name for name in names if name not in aside]


def _has_header(table: DataFile) -> bool:
    return int(table.arrays.get("header_row", 0)) > 0


def _counts_the_rows(column: Array) -> bool:
    """Return whether the column goes 0, 1, 2, … or 1, 2, 3, …"""
    column = column[:_ROWS_OF_A_COUNT]
    return len(column) > 2 and column[0] in (0, 1) and bool((np.diff(column) == 1).all())


def usual_names(table: DataFile) -> list[str]:
    """Return the columns to take when the user has chosen none."""
    return likely_names(table) or numeric_names(table)


def complex_names(table: DataFile) -> list[str]:
    """Return the names of the complex columns. Each is in the table as NAME real and NAME imag."""
    return table.arrays.get("complex", np.array([])).tolist()


def preview_of(table: DataFile) -> list[list[tuple[str, bool]]]:
    """Return the first rows as they were read. Each cell is its text, and whether it is a number."""
    rows = []
    for texts, numbers in zip(table.arrays["preview"].tolist(), table.arrays["values"], strict=False):
        cells = zip(texts, numbers.tolist(), strict=True)
        rows.append([(text, False) if np.isnan(number) else (spell(number), True) for text, number in cells])
    return rows


def place_of(table: DataFile, name: str, key: str) -> int:
    """Return the place of any column. If there is none of that name, raise InputError for the setting."""
    name = tidy_name(name)
    names = names_of(table)
    if name in names:
        return names.index(name)
    if name in complex_names(table):
        advice = f"Choose its parts, {name} real and {name} imag."
        raise InputError(f"{key}: {table.name}, column {name} is complex. {advice}", key)

    by_lower_case = {known.lower(): known for known in names}
    if close := get_close_matches(name.lower(), by_lower_case, n=1):
        hint = f"Did you mean {by_lower_case[close[0]]}?"
    elif len(names) > _MOST_LISTED:
        hint = f"It has {', '.join(names[:_MOST_LISTED])}, …."
    else:
        hint = f"It has {', '.join(names)}."
    raise InputError(f"{key}: {table.name} has no column {name}. {hint}", key)


def places_of(table: DataFile, names: Sequence[str], key: str) -> list[int]:
    """Return the places of columns of numbers. Raise InputError for one that is unknown, text or unclear."""
    known = {name: place for place, name in enumerate(names_of(table))}
    places = []
    for name in map(tidy_name, names):
        place = known[name] if name in known else place_of(table, name, key)
        where = f"{key}: {table.name}, column {name}"
        if not _contents(table)[name].numbers:
            cause = table.arrays["first_texts"][place] or "it is empty"
            raise InputError(f"{where} holds no numbers to use: {cause}.", key)
        if doubt := table.arrays["doubts"][place]:
            raise InputError(f"{where}: {doubt}", key)
        places.append(place)
    return places


@dataclass(frozen=True, eq=False)
class Selection:
    """Some columns of a table. A row is used if it has a number in each of them."""

    table: DataFile
    places: tuple[int, ...]
    reasons: Array  # (rows,): 0 if the row is used, and otherwise a key of REASONS
    culprits: Array  # (rows,): which of the places gave that reason
    constant: Array  # (places,): whether the column has one value in all the rows that are used
    # A usual missing-value code that seems to be among the numbers goes here. With none, it is 0.
    suspect: int

    @cached_property
    def used(self) -> Array:
        """For each row of the table, whether it is used."""
        return self.reasons == 0

    @cached_property
    def count(self) -> int:
        return int(self.used.sum())

    @property
    def file_rows(self) -> Array:
        """The number that each used row has in the file."""
        return self.table.arrays["lines"][self.used]

    def values(self) -> Array:
        """Return the rows that are used, as (count, places)."""
        values = self.table.arrays["values"].take(self.places, axis=1)
        return values if self.used.all() else values[self.used]

    def account(self) -> str:
        """Return the sentences that say how many rows are used, and why the others are not."""
        total = len(self.reasons)
        losses = [self._loss(reason) for reason in REASONS if reason in self.reasons]
        if losses:
            sentences = [f"{self.count:,} of {total:,} rows are used. Left out: {'; '.join(losses)}."]
        else:
            sentences = [f"All {total:,} rows are used."]
        if self.suspect:
            sentences.append(f"Is {self.suspect:g} a missing-value code?")
        if total < len(names_of(self.table)) and not _has_header(self.table):
            sentences.append("If the samples run along the rows, add #samples across to the file's name.")
        return " ".join(sentences)

    def _loss(self, reason: int) -> str:
        """Return words such as "12 for an empty cell (most in CO)"."""
        culprits = self.culprits[self.reasons == reason]
        worst = self.places[int(np.bincount(culprits).argmax())]
        share = "in" if np.ptp(culprits) == 0 else "most in"
        where = f"{share} {names_of(self.table)[worst]}"
        example = self.table.arrays["first_texts"][worst]
        if reason == NOT_A_NUMBER and example:
            where += f": {example}"
        return f"{len(culprits):,} for {REASONS[reason]} ({where})"

    def require(self, fewest: int, key: str) -> None:
        """Raise InputError for the setting `key` unless at least that many rows are used."""
        if self.count < fewest:
            message = f"{key}: {self.table.name} has too few rows; {fewest} are needed. {self.account()}"
            raise InputError(message, key)

    def require_varying(self, places: Sequence[int], key: str) -> None:
        """Raise InputError for the setting `key` if one of these columns is constant."""
        for place in places:
            if self.constant[self.places.index(place)]:
                where = f"{key}: {self.table.name}, column {names_of(self.table)[place]}"
                raise InputError(f"{where} is constant, so it says nothing. Leave it out.", key)


@lru_cache(maxsize=8)
def select(table: DataFile, places: tuple[int, ...], missing: tuple[float, ...]) -> Selection:
    """Return the columns at those places. The numbers in `missing` count as no value."""
    values = table.arrays["values"]
    reasons = np.zeros(len(values), np.uint8)
    culprits = np.zeros(len(values), np.int16)
    lowest = np.full(len(places), np.inf)
    highest = np.full(len(places), -np.inf)
    for rows in blocks(0, len(values)):
        block = values[rows].take(places, axis=1)
        faults = table.arrays["why"][rows].take(places, axis=1)
        for code in missing:
            faults[(block == code) | (block == _in_single_precision(code))] = CODED
        if faults.any():
            culprits[rows] = (faults > 0).argmax(axis=1)
            reasons[rows] = faults[np.arange(len(block)), culprits[rows]]
            block = block[reasons[rows] == 0]
        lowest = np.minimum(lowest, block.min(axis=0, initial=np.inf))
        highest = np.maximum(highest, block.max(axis=0, initial=-np.inf))
    suspect = _suspect_code(values, np.array(places), lowest, highest)
    return Selection(table, places, reasons, culprits, lowest >= highest, suspect)


def _in_single_precision(code: float) -> float:
    """Return the code as a file of single-precision numbers holds it."""
    with np.errstate(over="ignore"):
        return float(np.float32(code))


def _suspect_code(values: Array, places: Array, lowest: Array, highest: Array) -> int:
    """Return a usual code that is some column's extreme value and lies far from its others, or 0."""
    for code in _USUAL_CODES:
        is_extreme = (lowest == code) | (highest == code)
        for place in places[is_extreme & (lowest < highest)][:_MOST_SUSPECTS]:
            column = values[:, place]
            others = column[np.isfinite(column) & (column != code)]
            if (column == code).sum() > 1 and np.abs(others - code).min() > others.std():
                return code
    return 0


def chosen(
    table: DataFile, names: Sequence[str], missing: tuple[float, ...], key: str, fewest: int
) -> Selection:
    """Return the named columns. Raise InputError unless they all vary, in at least `fewest` rows."""
    places = tuple(places_of(table, names, key))
    selection = select(table, places, missing)
    selection.require(fewest, key)
    selection.require_varying(places, key)
    return selection
