"""A small table of numbers, shown in place of a plot."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from estlab.engine.core.charts.style import Colour
from estlab.engine.core.wording import fixed, short

_TIE = 1e-7  # Numbers that differ by less than this share differ only by rounding, and win together.


@dataclass(frozen=True)
class SheetRow:
    label: str
    colour: Colour
    values: tuple[float, ...]  # A value that does not exist is NaN.
    tags: tuple[str, ...] = ()  # These legend entries hide the row.


@dataclass(frozen=True)
class Sheet:
    """A table of numbers, alone in its panel. `name` is the heading above the rows' labels."""

    name: str
    columns: tuple[str, ...]
    rows: tuple[SheetRow, ...]
    digits: int = 3
    tags: tuple[str, ...] = ()
    decimals: int | None = None  # If it is given, it takes the place of `digits`.
    wins: tuple[Literal["least", "most", ""], ...] = ()  # It says which number is best in each column.

    def without(self, hidden: Collection[str]) -> Self:
        """Return the sheet without the rows that have one of these tags."""
        shown = (row for row in self.rows if set(row.tags).isdisjoint(hidden))
        return replace(self, rows=tuple(shown))

    def texts(self) -> list[list[str]]:
        """Return every cell as text. The headings are the first row, and the labels the first column."""
        texts = [[self.name, *self.columns]]
        for row in self.rows:
            texts.append([row.label, *map(self._text, row.values)])
        return texts

    def winners(self) -> set[tuple[int, int]]:
        """Return the (row, column) in `texts` of each best number. Hidden rows take no part."""
        if len(self.rows) < 2:
            return set()
        places = set()
        for column, wins in enumerate(self.wins):
            if not wins:
                continue
            values = np.array([row.values[column] for row in self.rows])
            best = np.fmax.reduce(values) if wins == "most" else np.fmin.reduce(values)
            for row in np.flatnonzero(np.isclose(values, best, rtol=_TIE, atol=0)).tolist():
                places.add((row + 1, column + 1))
        return places

    def _text(self, value: float) -> str:
        if np.isnan(value):
            return "–"
        if self.decimals is None:
            return short(value, self.digits)
        return fixed(value, self.decimals)
