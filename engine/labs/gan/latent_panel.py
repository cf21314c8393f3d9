"""The latent side: the plane of z, or G as a curve when z or the data have one dimension."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from estlab.engine.core import Array
from estlab.engine.core.charts import DASHED, Axis, Line, Mark, Panel, Points, Style
from estlab.engine.labs.gan.data import latent_clusters
from estlab.engine.labs.gan.layers import GENERATED, GRID, OPTIMAL_D
from estlab.engine.labs.gan.moment import Moment
from estlab.engine.labs.gan.settings import GanSettings

SHOWN = 600  # samples in each cloud


def latent_reach(settings: GanSettings) -> float:
    return 1.0 if settings.latent_law == "uniform" else 3.0


def latent_below(settings: GanSettings, z: Array) -> Array:
    """Give the distribution function of one entry of z."""
    if settings.latent_law == "clusters":
        return latent_clusters(settings.seed, settings.latent_size).below(z)
    return (z + 1) / 2 if settings.latent_law == "uniform" else ndtr(z)


def along_first_axis(settings: GanSettings, z: Array) -> Array:
    return np.pad(z[None], ((0, settings.latent_size - 1), (0, 0)))


def latent_grid(settings: GanSettings, points: int = 120) -> Array:
    """Give lines in the first two entries of z, with the others at 0, and a NaN after each line."""
    reach = min(latent_reach(settings), 2.0)
    along = np.append(np.linspace(-reach, reach, points), np.nan)
    if settings.latent_size == 1:
        return along[None]
    lines = np.array(np.meshgrid(along, np.linspace(-reach, reach, 9))).reshape(2, -1)
    lines[:, np.isnan(lines[0])] = np.nan
    return np.pad(np.hstack([lines, lines[::-1]]), ((0, settings.latent_size - 2), (0, 0)))


def bent_grid(moment: Moment, points: int = 120) -> Array:
    """Give what G makes of those lines."""
    grid = latent_grid(moment.settings, points)
    return np.where(np.isnan(grid[0]), np.nan, moment.generate(np.nan_to_num(grid)))


def latent_panel(moment: Moment) -> Panel:
    s, reach = moment.settings, 1.1 * latent_reach(moment.settings)
    if 1 in (s.latent_size, moment.data.dimensions):
        return _generator_curve(moment)
    z, grid = moment.data.held_latent[:, :SHOWN], latent_grid(s)
    cloud = replace(GENERATED.points(z[0], z[1], name="z", faint=bool(moment.update)), linked=True)
    marks: list[Mark] = [GRID.line(grid[0], grid[1], name=""), cloud]
    if moment.update:
        batch = moment.update.latent
        marks.append(GENERATED.points(batch[0], batch[1], 0.8, "Batch", marker="diamond"))
    axes, span = (Axis("z₁", quiet=True), Axis("z₂", quiet=True)), (-reach, reach)
    subtitle = "" if s.latent_size == 2 else f"2 of {s.latent_size} entries"
    return Panel(
        "latent",
        "Latent z",
        *axes,
        tuple(marks),
        subtitle=subtitle,
        frame=(span, span),
        square=True,
        width=0.72,
    )


def _generator_curve(moment: Moment) -> Panel:
    s, data, tags = moment.settings, moment.data, (GENERATED.key,)
    reach, solid = latent_reach(s), Style(GENERATED.style.colour)
    z = np.linspace(-reach, reach, 240)
    curves, held = moment.generate(along_first_axis(s, z)), data.held_latent[:, :SHOWN]
    names = ["G(z)"] if len(curves) == 1 else ["G(z)₁", "G(z)₂"]
    marks: list[Mark] = [
        Line(name, tags, style, z, curve)
        for name, style, curve in zip(names, (solid, replace(solid, dash=DASHED)), curves, strict=False)
    ]
    dots = replace(GENERATED.style, faint=True)
    marks.insert(0, Points("z and G(z)", tags, dots, held[0], moment.generate(held)[0], linked=True))
    if (old := moment.before_update_of("G")) is not None:
        before = moment.generate(along_first_axis(s, z), old)[0]
        marks.insert(0, Line("G(z) before", tags, replace(solid, faint=True), z, before))
    if moment.is_exact:
        exact = data.law.quantile(latent_below(s, z).clip(1e-4, 1 - 1e-4))
        exact = exact if curves[0, -1] >= curves[0, 0] else exact[::-1]  # the mirror image is as good
        marks.append(OPTIMAL_D.line(z, exact, "Exact G"))
    subtitle = (
        "x₁ solid, x₂ dashed" if len(curves) > 1 else "line: other entries 0" if s.latent_size > 1 else ""
    )
    frame = (-reach, reach), (min(low for low, _ in data.box), max(high for _, high in data.box))
    axes = Axis("z" if s.latent_size == 1 else "z₁"), Axis("G(z)", quiet=True)
    return Panel("generator", "G(z)", *axes, tuple(marks), subtitle=subtitle, frame=frame, width=0.8)
