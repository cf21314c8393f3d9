"""The stage's large plot: D, with the two kinds of points at rest, or with the batch during a phase."""

from dataclasses import replace

from estlab.engine.core.charts import Axis, Panel
from estlab.engine.lab_common.points.drawing import (
    ON_STAGE,
    Drawing,
    density_band,
    generated_points,
    plane_panel,
    real_points,
)
from estlab.engine.labs.gan.arrows import resting_arrows
from estlab.engine.labs.gan.batch import draw_batch
from estlab.engine.labs.gan.d_marks import d_axis, draw_curves, draw_ground
from estlab.engine.labs.gan.legend import GENERATED, REAL
from estlab.engine.labs.gan.moment import Moment

_DENSITY_HEIGHT = 0.55  # The real density's peak takes this share of D's range, and leaves room for G's.


def stage_panel(moment: Moment) -> Panel:
    """Return the plot that leads the view Stage."""
    panel = _on_line(moment) if moment.on_line else _in_plane(moment)
    return replace(panel, leads=True)


def _on_line(moment: Moment) -> Panel:
    """Return D as a curve, with the two densities under it."""
    drawing = Drawing("The two densities, and D")
    (x,) = moment.region.grid
    low, high = moment.d_range(moment.d_map)
    scale = _DENSITY_HEIGHT * (high - low) / moment.data.law.peak
    is_background = moment.update is not None
    drawing.add(
        density_band(REAL, x, scale * moment.real_density, low, faint=is_background),
        density_band(GENERATED, x, scale * moment.generated_density, low, faint=is_background),
    )
    draw_curves(drawing, moment)

    if moment.update is None:
        drawing.add(resting_arrows(moment))
    else:
        draw_batch(drawing, moment, moment.update)
    panel = drawing.panel("stage", Axis("x", quiet=True), Axis("D(x)", quiet=True))
    return replace(panel, frame=(moment.region.across, d_axis(moment)))


def _in_plane(moment: Moment) -> Panel:
    """Return the points, on a ground that D colours."""
    drawing = Drawing("Real and generated points")
    colours = draw_ground(drawing, moment)

    if moment.update is None:
        drawing.add(real_points(moment.data), generated_points(moment.held_fake), resting_arrows(moment))
    else:
        if moment.update.player == "G":  # Its batch has no real points, so a few show where they lie.
            x, y = moment.data.known_real[:, : ON_STAGE // 2]
            drawing.add(REAL.points(x, y, size=0.6, faint=True))
        draw_batch(drawing, moment, moment.update)
    panel = plane_panel("stage", drawing, moment.region, moment.held_fake)
    return replace(panel, x=Axis("x₁"), y=Axis("x₂"), colour_range=colours, bare=True)
