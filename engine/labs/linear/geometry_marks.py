"""What the views "Why" and "Priors and errors" share: the training set shown, ellipses and frames."""

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import LegendEntry, Line, Span, ellipse
from estlab.engine.labs.linear.geometry import Fitted, Gaussian, Geometry, Move
from estlab.engine.labs.linear.settings import LinearSettings

FRAME_SDS = 3.4  # A picture's edge lies this many standard deviations from its middle.
_ELLIPSE_SDS = 2.448  # This is √(−2·ln 0.05), so the ellipse holds 95% of a Gaussian in two dimensions.

HARDEST = "The hardest direction of y is the one in which the oracle errs most."


def direction_name(number: int) -> str:
    """Name a direction of y by its rank. The first is where the oracle errs most."""
    if number == 1:
        return "its hardest direction"
    is_teen = number % 100 in (11, 12, 13)
    suffix = "th" if is_teen else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"its {number}{suffix} hardest direction"


def moves_of(settings: LinearSettings) -> tuple[Move, ...]:
    """Give the dragged pairs, which the setting `moved` holds as three numbers each."""
    moves = []
    for start in range(0, len(settings.moved), 3):
        pair, across, up = settings.moved[start : start + 3]
        moves.append(Move(int(pair), across, up))
    return tuple(moves)


def shown_set(settings: LinearSettings, geometry: Geometry) -> Fitted:
    """Give the training set on screen, with its dragged pairs, and the rules that it gives."""
    return geometry.fitted(settings.example, moves_of(settings))


def ellipse_line(entry: LegendEntry, law: Gaussian) -> Line:
    """Give the ellipse that holds 95% of a Gaussian in two dimensions."""
    axes, sds, _ = np.linalg.svd(law.root, full_matrices=False)
    x, y = ellipse(law.mean, _ELLIPSE_SDS * (axes * sds))
    return entry.line(x, y, marker=None)


def frame_around(middle: Array, reach: Array | float) -> tuple[Span, Span]:
    """Give the limits of the x axis and the y axis, for a picture that reaches this far from its middle."""
    left, bottom = (middle - reach).tolist()
    right, top = (middle + reach).tolist()
    return (left, right), (bottom, top)
