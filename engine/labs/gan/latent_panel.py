"""The latent side: the plane of z, or G as a curve when z or the data have one dimension."""

from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import DASHED, Axis, Line, Mark, Panel, Style
from estlab.engine.labs.gan.legend import GENERATED, GRID, OPTIMAL_D
from estlab.engine.labs.gan.moment import Moment

SHOWN = 600  # Every cloud has this many samples, because linked clouds must match point for point.
LATENT_MARGIN = 1.1  # A plot of z reaches this much further than the law's own reach.

_CURVE_POINTS = 240
_LEAST_SHARE = 1e-4  # The exact G is cut off this near 0 and 1, where the data's quantiles are infinite.


def latent_panel(moment: Moment) -> Panel:
    """Return the picture of z that suits its size and the data's."""
    if moment.on_line or moment.latent.size == 1:
        return _generator_curve(moment)
    return _latent_plane(moment)


def _latent_plane(moment: Moment) -> Panel:
    """Return the first two entries of the fixed z, and during a phase those of the batch."""
    latent = moment.latent
    grid = latent.grid()
    z = moment.data.held_noise[:, :SHOWN]
    cloud = GENERATED.points(z[0], z[1], name="z", faint=moment.update is not None)
    marks: list[Mark] = [GRID.line(grid[0], grid[1], name=""), replace(cloud, linked=True)]
    if moment.update is not None:
        batch = moment.update.latent
        marks.append(GENERATED.points(batch[0], batch[1], size=0.8, name="Batch"))

    reach = LATENT_MARGIN * latent.reach
    return Panel(
        "latent",
        "Noise z",
        Axis("z₁"),
        Axis("z₂"),
        tuple(marks),
        subtitle="what G starts from" if latent.size == 2 else f"2 of {latent.size} entries",
        frame=((-reach, reach), (-reach, reach)),
        square=True,
        width=0.72,
    )


def _generator_curve(moment: Moment) -> Panel:
    """Return G against the first entry of z, with the other entries at 0."""
    latent = moment.latent
    z = np.linspace(-latent.reach, latent.reach, _CURVE_POINTS)
    curves = moment.generate(latent.padded(z))
    solid = Style(GENERATED.style.colour)
    tags = (GENERATED.key,)

    marks: list[Mark] = []
    old = moment.weights_before_step("G")
    if old is not None:
        before = moment.generate(latent.padded(z), old)
        marks.append(Line("G(z) before", tags, replace(solid, faint=True), z, before[0]))
    held_z = moment.data.held_noise[0, :SHOWN]
    dots = GENERATED.points(held_z, moment.held_fake[0, :SHOWN], name="z and G(z)", faint=True)
    marks.append(replace(dots, linked=True))
    if moment.on_line:
        marks.append(Line("G(z)", tags, solid, z, curves[0]))
        subtitle = "line: other entries 0" if latent.size > 1 else ""
    else:
        marks.append(Line("G(z)₁", tags, solid, z, curves[0]))
        marks.append(Line("G(z)₂", tags, replace(solid, dash=DASHED), z, curves[1]))
        subtitle = "x₁ solid, x₂ dashed"
    if moment.is_exact:
        marks.append(OPTIMAL_D.line(z, _exact_generator(moment, z, curves[0]), "Exact G"))

    return Panel(
        "generator",
        "G(z)",
        Axis("z" if latent.size == 1 else "z₁"),
        Axis("G(z)", quiet=True),
        tuple(marks),
        subtitle=subtitle,
        frame=((-latent.reach, latent.reach), (np.min(moment.region.spans), np.max(moment.region.spans))),
        width=0.8,
    )


def _exact_generator(moment: Moment, z: Array, learned: Array) -> Array:
    """Return a G that gives exactly the data, by inverse transform sampling: Fₓ⁻¹(F_z(z)).

    The falling curve Fₓ⁻¹(1 − F_z(z)) is as good, so the one that runs like the learned G is chosen.
    """
    share = moment.latent.below(z).clip(_LEAST_SHARE, 1 - _LEAST_SHARE)
    is_rising = learned[-1] >= learned[0]
    return moment.data.law.quantile(share if is_rising else 1 - share)
