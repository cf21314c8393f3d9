"""H from a user's table."""

import re
from typing import Any

from estlab.engine.core import Array
from estlab.engine.core.errors import InputError
from estlab.engine.lab_common.columns import (
    REASONS,
    complex_names,
    likely_names,
    names_of,
    numeric_names,
    places_of,
    select,
)

MAX_DIMENSION = 400
_ENTRIES = (0.001, 1000)
_H = re.compile(r"(\w+\.)*H( \d+)?")  # also as the field of a struct


def _entries(file: Any) -> list[str]:
    """The columns of the variable H, or else every column of numbers but an index."""
    names, likely = numeric_names(file), likely_names(file)
    named = [name for name in names if _H.fullmatch(name)]
    unread = [name for name in file.arrays.get("unread", ()) if _H.fullmatch(name)]
    if unread and not named:
        raise InputError(
            f"matrix_file: in {file.name}, {unread[0]} is not a matrix of numbers.", "matrix_file"
        )
    if rows := [name for name in file.arrays.get("unread", ()) if name.startswith("row ")]:
        advice = "Mend it if it is a row of H, or else add #rows FIRST-LAST to the file's name."
        raise InputError(
            f"matrix_file: in {file.name}, {rows[0]} starts with a word. {advice}", "matrix_file"
        )
    if any(_H.fullmatch(name) or not named for name in complex_names(file)):
        advice = "Save [real(H), -imag(H); imag(H), real(H)], which is the same model in real numbers."
        raise InputError(f"matrix_file: in {file.name}, H is complex. {advice}", "matrix_file")
    # A column with gaps stays, so that it is refused.
    has_gaps = dict(zip(names_of(file), file.arrays["why"].any(axis=0), strict=True))
    return named or [name for name in names if name in likely or has_gaps[name]]


def matrix_of(file: Any) -> Array:
    names = _entries(file)
    written = [*names_of(file), *file.arrays["preview"].ravel().tolist()]
    if torn := [cell for cell in written if re.search(r"^\[+[-\d.]|\d[;\]]$", cell)]:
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
