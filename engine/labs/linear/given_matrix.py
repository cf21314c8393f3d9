"""H from a user's table."""

import re
from typing import Any

from estlab.engine.core import Array
from estlab.engine.core.errors import InputError
from estlab.engine.lab_common.columns import (
    REASONS,
    Selection,
    complex_names,
    likely_names,
    names_of,
    numeric_names,
    places_of,
    select,
)
from estlab.engine.labs.linear.sweeps import MAX_DIMENSION

_KEY = "matrix_file"
# The size of H's largest entry must lie between these.
_SMALLEST_SCALE = 0.001
_LARGEST_SCALE = 1000
_COLUMN_OF_H = re.compile(r"(\w+\.)*H( \d+)?")  # "H", "H 2", or "model.H 2" for the field of a struct
_CELL_WITH_BRACKET = re.compile(r"^\[+[-\d.]|\d[;\]]$")  # "[1", "2;" or "4]", from H as code prints it


def matrix_of(file: Any) -> Array:
    """Give the H (N_x, N_y) that a table holds, or raise an InputError that says why it holds none."""
    names = _columns_of_matrix(file)
    _refuse_brackets(file)
    selection = select(file, tuple(places_of(file, names, _KEY)), ())
    _refuse_gaps(file, selection)
    if max(selection.count, len(selection.places)) > MAX_DIMENSION:
        raise InputError(f"{_KEY} may have {MAX_DIMENSION} rows and {MAX_DIMENSION} columns.", _KEY)
    matrix = selection.values()
    if not _SMALLEST_SCALE <= abs(matrix).max() <= _LARGEST_SCALE:
        sizes = f"from {_SMALLEST_SCALE:g} to {_LARGEST_SCALE:g} in size"
        raise _refusal(f"the largest entry must be {sizes}. Rescale H, and the SNR with it.")
    return matrix


def _columns_of_matrix(file: Any) -> list[str]:
    """Name the columns of the variable H. If there is none, name every column of numbers but an index."""
    numeric = numeric_names(file)
    of_variable = [name for name in numeric if _COLUMN_OF_H.fullmatch(name)]
    _refuse_unread(file, has_variable=bool(of_variable))
    _refuse_complex(file, has_variable=bool(of_variable))
    if of_variable:
        return of_variable
    likely = likely_names(file)
    # A column with gaps stays, so that it is refused and not left out in silence.
    has_gaps = dict(zip(names_of(file), file.arrays["why"].any(axis=0), strict=True))
    return [name for name in numeric if name in likely or has_gaps[name]]


def _refuse_unread(file: Any, has_variable: bool) -> None:
    """Refuse a file if what the table reader left out may belong to H."""
    unread = list(file.arrays.get("unread", ()))
    for name in unread:
        if _COLUMN_OF_H.fullmatch(name) and not has_variable:
            raise _refusal(f"in {file.name}, {name} is not a matrix of numbers.")
    for name in unread:
        if name.startswith("row "):
            advice = "Mend it if it is a row of H, or else add #rows FIRST-LAST to the file's name."
            raise _refusal(f"in {file.name}, {name} starts with a word. {advice}")


def _refuse_complex(file: Any, has_variable: bool) -> None:
    for name in complex_names(file):
        if _COLUMN_OF_H.fullmatch(name) or not has_variable:
            advice = "Save [real(H), -imag(H); imag(H), real(H)], which is the same model in real numbers."
            raise _refusal(f"in {file.name}, H is complex. {advice}")


def _refuse_brackets(file: Any) -> None:
    """Refuse H as code prints it. The cells at its edges would be taken for text, and left out."""
    first_cells = [*names_of(file), *file.arrays["preview"].ravel().tolist()]
    for cell in first_cells:
        if _CELL_WITH_BRACKET.search(cell):
            raise _refusal(f"{file.name} has {cell}. Write H with no brackets.")


def _refuse_gaps(file: Any, selection: Selection) -> None:
    """Refuse a table with an entry that is not a number, and name the first."""
    (bad_rows,) = selection.reasons.nonzero()
    if not len(bad_rows):
        return
    row = int(bad_rows[0])
    line = file.arrays["lines"][row]
    column = names_of(file)[selection.places[selection.culprits[row]]]
    reason = REASONS[selection.reasons[row]]
    raise _refusal(f"{file.name}, row {line:,}, column {column} is {reason}. H needs every entry.")


def _refusal(cause: str) -> InputError:
    return InputError(f"{_KEY}: {cause}", _KEY)
