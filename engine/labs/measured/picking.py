"""Picks the observations and the targets among a table's columns, also when the user names none."""

from functools import lru_cache
from typing import NamedTuple

from estlab.engine.core import Array
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.lab_common.columns import Selection, likely_names, places_of, select, tidy_name

MAX_USED = 500  # The observations and the targets may have this many columns in all.
_FEWEST_ROWS = 6

Names = tuple[str, ...]


class Picked(NamedTuple):
    observations: Names
    targets: Names
    selection: Selection  # Its columns are the observations, and then the targets.


@lru_cache(maxsize=1)
def values_of(selection: Selection) -> Array:
    """Return the usable rows. They may be large, so only the latest are kept."""
    return selection.values()


@lru_cache(maxsize=8)
def pick(
    table: DataFile, observations: Names, targets: Names, missing: tuple[float, ...], group: str
) -> Picked:
    """Return the columns for these settings, or raise InputError.

    With no targets, it takes the last column of numbers. With no observations, it takes all others that vary.
    """
    observations = _tidied(observations)
    targets = _tidied(targets)
    taken = {*observations, *targets, tidy_name(group)}
    spare = [name for name in likely_names(table) if name not in taken]
    if spare and not targets:
        targets = (spare.pop(),)
    if not observations:
        observations = _varying(table, spare[: MAX_USED + 1], missing)

    x_places = places_of(table, observations, "observations")
    y_places = places_of(table, targets, "targets")
    _check_roles(table, observations, targets)
    selection = select(table, (*x_places, *y_places), missing)
    selection.require(_FEWEST_ROWS, "file")
    selection.require_varying(x_places, "observations")
    selection.require_varying(y_places, "targets")
    return Picked(observations, targets, selection)


def _tidied(names: Names) -> Names:
    """Return the names as the table spells them, each once."""
    return tuple(dict.fromkeys(map(tidy_name, names)))


def _varying(table: DataFile, names: list[str], missing: tuple[float, ...]) -> Names:
    """Return the names of those columns that hold at least two different values."""
    varying = []
    for name, place in zip(names, places_of(table, names, "observations"), strict=True):
        if not select(table, (place,), missing).constant.item():
            varying.append(name)
    return tuple(varying)


def _check_roles(table: DataFile, observations: Names, targets: Names) -> None:
    """Raise InputError unless there are observations and targets, none is both, and they are not too many."""
    for key, names in (("observations", observations), ("targets", targets)):
        if not names:
            raise InputError(f"{key}: {table.name} has no column of varying numbers left for them.", key)
    for name in targets:
        if name in observations:
            raise InputError(f"targets: {name} is also one of the observations.", "targets")
    if len(observations) + len(targets) > MAX_USED:
        message = f"observations and targets may have {MAX_USED} columns in all. Choose fewer."
        raise InputError(message, "observations")
