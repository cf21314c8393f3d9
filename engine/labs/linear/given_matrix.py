"""H from a user's table."""

import re
from typing import Any

from engine.errors import InputError
from engine.labs.columns import REASONS, likely_names, names_of, numeric_names, places_of, select
from engine.maths import Array

MAX_DIMENSION = 400
_ENTRIES = (0.001, 1000)


def matrix_of(file: Any) -> Array:
    named = [name for name in numeric_names(file) if re.fullmatch(r"H( \d+)?", name)]
    counts = (
        set(numeric_names(file)[:1]) - set(likely_names(file)) if file.arrays["why"][:, 0].max() == 0 else ()
    )
    names = named or [name for name in numeric_names(file) if name not in counts]
    if torn := [name for name in names_of(file) if re.search(r"^\[[-\d.]|\d[;\]]$", name)]:
        raise InputError(f"matrix_file: {file.name} has {torn[0]}. Write H with no brackets.", "matrix_file")
    selection = select(file, tuple(places_of(file, names, "matrix_file")), ())
    if selection.reasons.any():
        row = int(selection.reasons.nonzero()[0][0])
        column, line = names_of(file)[selection.places[selection.culprits[row]]], file.arrays["lines"][row]
        cause = f"row {line:,}, column {column} is {REASONS[selection.reasons[row]]}"
        raise InputError(f"matrix_file: {file.name}, {cause}. H needs every entry.", "matrix_file")
    if max(selection.count, len(selection.places)) > MAX_DIMENSION:
        raise InputError(
            f"matrix_file may have {MAX_DIMENSION} rows and {MAX_DIMENSION} columns.", "matrix_file"
        )
    matrix = selection.values()
    if not _ENTRIES[0] <= abs(matrix).max() <= _ENTRIES[1]:
        sizes = "from {:g} to {:g} in size".format(*_ENTRIES)
        raise InputError(
            f"matrix_file: the largest entry must be {sizes}. Rescale H, and the SNR with it.", "matrix_file"
        )
    return matrix
