"""A lab's tables as dicts of arrays, which pandas and polars take as they are."""

from collections.abc import Sequence

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.lab import Cell, Table

Columns = dict[str, Array]


def columns_of(table: Table) -> Columns:
    """Return each column as an array, by its name."""
    return {name: _array([row[place] for row in table.rows]) for place, name in enumerate(table.columns)}


def _array(cells: Sequence[Cell]) -> Array:
    """Return the cells as texts, as numbers, or else as objects. An empty cell is "" or NaN."""
    has_texts = any(isinstance(cell, str) for cell in cells)
    has_numbers = any(not isinstance(cell, str | None) for cell in cells)
    if has_texts and not has_numbers:
        return np.array([cell or "" for cell in cells])
    return np.array([np.nan if cell is None else cell for cell in cells], object if has_texts else None)
