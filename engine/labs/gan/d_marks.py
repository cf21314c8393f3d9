"""D in a plot: a curve if the data lie on a line, and the colour of the ground if they lie in the plane."""

from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Heat, Span
from estlab.engine.lab_common.points.drawing import ON_STAGE, Drawing
from estlab.engine.labs.gan.legend import (
    D_COLOURS,
    D_FELL,
    D_ROSE,
    LEARNED_D,
    OPTIMAL_D,
    SAYS_GENERATED,
    SAYS_REAL,
    UNSURE,
)
from estlab.engine.labs.gan.moment import Moment

_MARGIN = 0.12  # An axis leaves this share of a curve's range free at each end.
_SATURATED = 0.15  # D seldom nears the ends of its range, so the colours are full this share of it sooner.
_LEAST_CHANGE = 1e-9  # A range of colours needs some width, even if D has not changed.


def padded(span: Span) -> Span:
    """Return the limits of an axis for a curve that lies within this span."""
    low, high = span
    pad = _MARGIN * (high - low) if high > low else 0.5
    return low - pad, high + pad


def d_axis(moment: Moment) -> Span:
    """Return the limits of the axis of D, for data on a line."""
    return padded(moment.d_range(moment.d_map))


def d_colours(moment: Moment) -> Span:
    """Return the values of D at which the ground has its full colours."""
    low, high = moment.d_range(moment.d_map)
    margin = _SATURATED * (high - low)
    return low + margin, high - margin


def d_heat(moment: Moment, values: Array, name: str = "D") -> Heat:
    """Return a map of these values of D, which are given in the region's cells."""
    tags: tuple[str, ...] = (SAYS_REAL.key, SAYS_GENERATED.key)
    if moment.has_threshold:
        tags += (UNSURE.key,)
    return Heat(name, tags, values, moment.region.plane, colours=D_COLOURS)


def draw_ground(drawing: Drawing, moment: Moment) -> Span:
    """Draw D over the plane, or its change in the phase that updates it. Return the range of the colours."""
    old = moment.weights_before_step("D")
    if old is None:
        drawing.add(d_heat(moment, moment.d_map))
        return d_colours(moment)

    change = d_heat(moment, moment.d_map - moment.d_on_grid(old), "Change in D")
    drawing.add_moving(replace(change, tags=(D_ROSE.key, D_FELL.key)), values=0 * change.values)
    # Far from the points, D can change much more, and that matters to neither player.
    points = np.hstack([moment.held_fake[:, :ON_STAGE], moment.data.known_real[:, :ON_STAGE]])
    at_points = moment.discriminate(points) - moment.discriminate(points, old)
    limit = max(float(np.abs(at_points).max()), _LEAST_CHANGE)
    return -limit, limit


def draw_curves(drawing: Drawing, moment: Moment) -> None:
    """Draw the optimal D and the learned one over a line. In the phase that updates D, its curve moves."""
    (x,) = moment.region.grid
    if moment.optimal_d is not None:
        name = "Optimal D" if moment.is_exact else "Optimal D, estimated"
        drawing.add(OPTIMAL_D.line(x, moment.optimal_d, name))

    learned = LEARNED_D.line(x, moment.d_map)
    old = moment.weights_before_step("D")
    if old is None:
        drawing.add(learned)
    else:
        before = moment.d_on_grid(old)
        drawing.add(LEARNED_D.line(x, before, "D before", faint=True))
        drawing.add_moving(learned, y=before)
