"""A generator's quality in sentences. `owner` says whose points they are, as in "G's"."""

from estlab.engine.core.charts import short
from estlab.engine.lab_common.points.measures import Judge, Modes, Quality, Widths
from estlab.engine.lab_common.training_curves import percent

_THIN = 0.75  # A width is too thin below this share of what real samples have, measured in the same way.


def verdict(judge: Judge, quality: Quality, owner: str, in_full: bool = False) -> str:
    """Return how well the data have been learned.

    The widths of the modes are given if some are too thin, or with `in_full` whenever they are known.
    """
    if quality.modes is None:
        return _distance(judge, quality.distance, owner)
    sentences = [
        _count(quality.modes, judge.data.law.components),
        f"{percent(quality.modes.good)} of {owner} points lie on a mode.",
        _widths(quality.widths, judge.real_widths, in_full),
    ]
    return " ".join(filter(None, sentences))


def _distance(judge: Judge, distance: float, owner: str) -> str:
    """Return a sentence that sets the distance beside that between two sets of real samples."""
    points = f"{owner[0].upper()}{owner[1:]} points"
    if distance <= judge.floors.max():
        return f"{points} are as close to the real ones as two sets of real points are to each other."
    times = short(distance / judge.floor, 2)
    return f"{points} are {times} times as far from the real ones as two sets of real points are apart."


def _count(modes: Modes, total: int) -> str:
    """Return a sentence on how many of the modes are covered."""
    missing = total - len(modes.covered)
    if missing == 0:
        return "Both modes are found." if total == 2 else f"All {total} modes are found."
    verb = "is" if missing == 1 else "are"
    return f"{missing} of {total} modes {verb} missing."


def _widths(widths: Widths, real: Widths, in_full: bool) -> str:
    """Return a sentence with the spread and the thinnest mode, since a median can hide a thin one."""
    if not widths.narrowest_sds:
        return ""
    number = widths.thinnest_mode + 1
    spread = f"{widths.spread:.2f} times the true width"
    thinnest = f"{widths.thinnest:.2f}"
    is_one_thin = widths.thinnest < _THIN * real.thinnest

    if len(widths.narrowest_sds) == 1:
        if is_one_thin:
            return f"Mode {number} is too thin: its spread is {spread}."
        return f"The spread of mode {number} is {spread}." if in_full else ""
    if widths.spread < _THIN * real.spread:
        return (
            f"The modes are too thin: the spread is {spread}, and {thinnest} in the thinnest, mode {number}."
        )
    if is_one_thin:
        return f"The spread is {spread}, but only {thinnest} in the thinnest, mode {number}."
    return f"The spread is {spread}, and {thinnest} in the thinnest, mode {number}." if in_full else ""
