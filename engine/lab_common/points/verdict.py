"""A generator's quality in sentences. `owner` says whose points they are, as in "G's"."""

from estlab.engine.core.charts import short
from estlab.engine.core.wording import joined
from estlab.engine.lab_common.points.measures import Judge, Modes, Quality, Widths
from estlab.engine.lab_common.training_curves import percent

MODE_TERM = "A mode is a cluster."

_THIN = 0.75  # A width is too thin below this share of what real samples have, measured in the same way.


def verdict(judge: Judge, quality: Quality, owner: str, in_full: bool = False) -> str:
    """Return how well the data have been learned. `in_full` adds the modes' widths as numbers."""
    if quality.modes is None:
        return _distance(judge, quality.distance, owner)
    sentences = [
        _count(quality.modes, judge.data.law.components),
        f"{percent(quality.modes.good)} of {owner} points lie on a mode.",
    ]
    if quality.widths.narrowest_sds:
        sentences.append(_thinness(quality.widths, judge.real_widths))
        if in_full:
            sentences.append(_widths(quality.widths))
    return joined(sentences)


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


def _thinness(widths: Widths, real: Widths) -> str:
    """Return what is too thin, if anything. A median can hide a thin mode, so the thinnest is judged too."""
    if len(widths.narrowest_sds) > 1 and widths.spread < _THIN * real.spread:
        return "The modes are too thin."
    if widths.thinnest < _THIN * real.thinnest:
        return f"Mode {widths.thinnest_mode + 1} is too thin."
    return ""


def _widths(widths: Widths) -> str:
    """Return a sentence with the spread, and the width of the thinnest mode if there are several."""
    width = f"has {widths.spread:.2f} times its true width"
    if len(widths.narrowest_sds) == 1:
        return f"The mode that is found {width}."
    return (
        f"A typical mode {width}, and the thinnest {widths.thinnest:.2f} (mode {widths.thinnest_mode + 1})."
    )
