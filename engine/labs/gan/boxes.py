"""Small live pictures of G, of D and of the losses, for the boxes of the pipeline and the view Inside."""

from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import (
    DASHED,
    Colour,
    Line,
    Mark,
    Panel,
    Points,
    Span,
    Style,
    Words,
    plain_panel,
)
from estlab.engine.lab_common.training_curves import axis_end, binned
from estlab.engine.labs.gan.d_marks import d_axis, d_colours, d_heat, padded
from estlab.engine.labs.gan.legend import GENERATED, LEARNED_D
from estlab.engine.labs.gan.moment import Moment
from estlab.engine.labs.gan.training import LOG

PLAYER_COLOURS: dict[str, Colour] = {"D": LEARNED_D.style.colour, "G": GENERATED.style.colour}

_CURVE_POINTS = 60
_POINTS_A_GRID_LINE = 40

# In the box of the losses, these are multiples of the last iteration on its axis.
_LEFT_EDGE = -0.03
_LABEL_PLACE = 1.09
_RIGHT_EDGE = 1.18
# The two labels stand at these shares of its height.
_LOWER_LABEL = 0.28
_UPPER_LABEL = 0.72
_FIRST_DOT_AREA = 9.0  # This batch's dot shrinks from this area, so that the eye finds it.


def data_box(moment: Moment, key: str, title: str, *marks: Mark) -> Panel:
    """Return a box over the data's region."""
    return plain_panel(key, title, *marks, frame=moment.region.plane)


def g_box(moment: Moment) -> Panel:
    """Return G as it bends a grid in z. If the data lie on a line, G is a curve over z."""
    colour = PLAYER_COLOURS["G"]
    if not moment.on_line:
        x, y = moment.bent_grid(_POINTS_A_GRID_LINE)
        return data_box(moment, "g", "G bends z", Line("Grid", (), Style(colour, weight=0.45), x, y))
    reach = moment.latent.reach
    z = np.linspace(-reach, reach, _CURVE_POINTS)
    (curve,) = moment.generate(moment.latent.padded(z))
    frame = (-reach, reach), moment.region.across
    return plain_panel("g", "G", Line("G(z)", (), Style(colour), z, curve), frame=frame)


def d_box(
    moment: Moment, key: str, title: str, values: Array | None, style: Style = LEARNED_D.style
) -> Panel:
    """Return values of D in the region's cells as a curve or a map, or the word "none" if there are none."""
    if values is None:
        return plain_panel(key, title, Words("none", 0, 0, "grey"), frame=((-1, 1), (-1, 1)))
    if moment.on_line:
        (x,) = moment.region.grid
        frame = moment.region.across, d_axis(moment)
        return plain_panel(key, title, Line(title, (), style, x, values), frame=frame)
    heat = replace(d_heat(moment, values, title), tags=())
    return replace(data_box(moment, key, title, heat), colour_range=d_colours(moment))


def losses_box(moment: Moment) -> Panel:
    """Return both losses so far, each with a dashed line at its equilibrium.

    This batch's loss is a dot, once the phase that works it out is reached.
    """
    update = moment.update
    end = axis_end(moment.state.iteration + 1, moment.settings.iterations)
    iterations, means = binned(moment.log[:, [LOG.index("d_loss"), LOG.index("g_loss")]])
    levels = np.array([moment.game.d_equilibrium(), moment.game.g_equilibrium()])

    marks: list[Mark] = []
    for player, losses, level in zip("DG", means.T, levels, strict=True):
        colour = PLAYER_COLOURS[player]
        dashed = Style(colour, DASHED, weight=0.45)
        marks.append(Line(f"{player} at equilibrium", (), dashed, np.array([0, end]), np.full(2, level)))
        marks.append(Line(f"{player}'s loss", (), Style(colour, weight=0.6), iterations, losses))

    this_loss = np.nan if update is None else update.loss
    span = _span_of(np.append(means, [*levels, this_loss]))
    marks += _labels(means, levels, _LABEL_PLACE * end, span)

    starts: tuple[Mark, ...] = ()
    if update is not None and moment.has_reached("Loss"):
        style = Style(PLAYER_COLOURS[update.player], marker="circle")
        iteration = np.array([moment.state.iteration + 1.0])
        dot = Points("This batch", (), style, iteration, np.array([update.loss]), np.ones(1))
        marks.append(dot)
        if moment.phase == "Loss":
            starts = (replace(dot, sizes=np.full(1, _FIRST_DOT_AREA)),)
    frame = (_LEFT_EDGE * end, _RIGHT_EDGE * end), span
    return plain_panel("losses", "Losses (ideal: dashed)", *marks, frame=frame, starts=starts)


def _span_of(values: Array) -> Span:
    """Return an axis for the values that exist. A typed loss has none at first if it has no equilibrium."""
    known = values[np.isfinite(values)]
    if not known.size:
        return padded((0.0, 0.0))
    return padded((float(known.min()), float(known.max())))


def _labels(means: Array, levels: Array, x: float, span: Span) -> list[Words]:
    """Return the letters D and G, one above the other in the order in which their curves end."""
    latest = np.where(np.isfinite(means[-1]), means[-1], levels) if len(means) else levels
    d_loss, g_loss = latest
    lower, upper = ("D", "G") if d_loss < g_loss else ("G", "D")
    low, high = span
    return [
        Words(lower, x, low + _LOWER_LABEL * (high - low), PLAYER_COLOURS[lower], bold=True),
        Words(upper, x, low + _UPPER_LABEL * (high - low), PLAYER_COLOURS[upper], bold=True),
    ]
