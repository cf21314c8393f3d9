"""The samples in the view Details: more of them than on the stage, on axes, and beside the optimal D."""

from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Axis, LegendEntry, Mark, Panel, Points
from estlab.engine.lab_common.points.drawing import Drawing, plane_panel
from estlab.engine.labs.gan.arrows import resting_arrows
from estlab.engine.labs.gan.batch import draw_batch
from estlab.engine.labs.gan.d_marks import d_axis, d_heat, draw_curves, draw_ground
from estlab.engine.labs.gan.latent_panel import SHOWN, latent_panel
from estlab.engine.labs.gan.legend import AVERAGED, GENERATED, GRID, REAL, as_curve
from estlab.engine.labs.gan.moment import Moment

_HEADROOM = 1.7  # The axis of the densities ends at this multiple of the real one's peak.
# The two rows of samples and the foot of the plot lie below the axis, at these shares of its height.
_REAL_ROW = -0.035
_GENERATED_ROW = -0.075
_FOOT = -0.11


def detail_panels(moment: Moment) -> list[Panel]:
    """Return the panels of the data, of D, and of z."""
    panels = [_densities(moment), _discriminator(moment)] if moment.on_line else _plane_panels(moment)
    return [*panels, latent_panel(moment)]


def _densities(moment: Moment) -> Panel:
    """Return the densities on a line, with a row of each kind's samples under them."""
    (x,) = moment.region.grid
    marks: list[Mark] = [
        replace(as_curve(REAL).line(x, moment.real_density), filled=True),
        replace(as_curve(GENERATED).line(x, moment.generated_density), filled=True),
    ]
    if moment.settings.average:
        marks.append(as_curve(AVERAGED).line(x, moment.density_of(moment.state.average)))
    old = moment.weights_before_step("G")
    if old is not None:
        marks.append(as_curve(GENERATED).line(x, moment.density_of(old), "Generated before", faint=True))

    top = _HEADROOM * moment.data.law.peak
    marks.append(_row_of_samples(REAL, moment.data.known_real, _REAL_ROW * top))
    marks.append(_row_of_samples(GENERATED, moment.held_fake, _GENERATED_ROW * top))
    return Panel(
        "densities",
        "Densities",
        Axis("x"),
        Axis("Density", quiet=True),
        tuple(marks),
        subtitle="exact" if moment.is_exact else "G's is estimated",
        frame=(moment.region.across, (_FOOT * top, top)),
    )


def _row_of_samples(entry: LegendEntry, samples: Array, height: float) -> Points:
    """Return samples on a line as faint dots at one height. G's are linked to their z."""
    x = samples[0, :SHOWN]
    dots = entry.points(x, np.full(len(x), height), name=f"{entry.label} sample", weight=1, faint=True)
    return replace(dots, linked=entry is GENERATED)


def _discriminator(moment: Moment) -> Panel:
    """Return D on a line, beside the optimal D."""
    drawing = Drawing("D(x)")
    draw_curves(drawing, moment)
    if moment.update is None:
        drawing.add(resting_arrows(moment))
        subtitle = _about_optimal_d(moment)
    else:
        draw_batch(drawing, moment, moment.update)
        subtitle = ""
    panel = drawing.panel("discriminator", Axis("x"), Axis("D(x)", quiet=True))
    return replace(panel, subtitle=subtitle, frame=(moment.region.across, d_axis(moment)))


def _about_optimal_d(moment: Moment) -> str:
    if moment.optimal_d is None:
        return "no optimal D pointwise"
    return "and the optimal D" if moment.is_exact else "optimal D estimated"


def _plane_panels(moment: Moment) -> list[Panel]:
    """Return the samples over D, and then the optimal D if the loss has one."""
    samples = _samples(moment)
    if moment.optimal_d is None:
        return [samples]
    heat = replace(d_heat(moment, moment.optimal_d, "Optimal D, estimated"), tags=())
    optimal = plane_panel(
        "optimal_d", Drawing("Estimated optimal D", [heat]), moment.region, moment.held_fake
    )
    colours = moment.d_range(moment.d_map)
    return [
        samples,
        replace(
            optimal,
            subtitle="",
            note="It is blank where hardly any points fall.",
            colour_range=colours,
            colour_label="Optimal D(x)",
        ),
    ]


def _samples(moment: Moment) -> Panel:
    """Return the samples in the plane. During a phase they fade, and the batch is drawn over them."""
    drawing = Drawing("The points, over D's scores")
    colours = draw_ground(drawing, moment)
    colour_label = "Change in D(x)"
    if moment.weights_before_step("D") is None:
        colours = moment.d_range(moment.d_map)  # This panel has a colour bar, which shows the whole range.
        colour_label = "D(x)"

    is_background = moment.update is not None
    grid_x, grid_y = moment.bent_grid()
    drawing.add(GRID.line(grid_x, grid_y, name=""), _cloud(REAL, moment.data.known_real, is_background))
    if moment.update is None:
        drawing.add(resting_arrows(moment))
        if moment.settings.average:
            averaged = moment.generate(moment.data.held_noise[:, :SHOWN], moment.state.average)
            drawing.add(_cloud(AVERAGED, averaged, is_background))
    drawing.add(_cloud(GENERATED, moment.held_fake, is_background))
    if moment.update is not None:
        draw_batch(drawing, moment, moment.update)
    panel = plane_panel("samples", drawing, moment.region, moment.held_fake)
    return replace(
        panel, x=Axis("x₁"), y=Axis("x₂"), colour_range=colours, colour_label=colour_label, width=1.3
    )


def _cloud(entry: LegendEntry, samples: Array, is_background: bool) -> Points:
    """Return samples in the plane as small dots. G's are linked to their z."""
    x, y = samples[:, :SHOWN]
    points = entry.points(x, y)
    if is_background:
        name = f"{entry.label}, outside the batch"
        points = entry.points(x, y, name=name, faint=True, weight=0.7 * entry.style.weight)
    return replace(points, linked=entry is GENERATED)
