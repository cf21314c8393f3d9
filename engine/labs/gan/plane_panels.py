"""Data in the plane: the samples over D, the optimal D, and the latent space."""

from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Axis, LegendEntry, Mark, Panel, Points
from estlab.engine.labs.gan.batch import batch_marks, pull_arrows
from estlab.engine.labs.gan.latent_panel import SHOWN, bent_grid
from estlab.engine.labs.gan.layers import (
    AVERAGED,
    D_FELL,
    D_ROSE,
    GENERATED,
    GRADIENT,
    GRID,
    REAL,
    SAYS_GENERATED,
    SAYS_REAL,
)
from estlab.engine.labs.gan.moment import Moment
from estlab.engine.labs.gan.stage import change_heat, d_heat

_ARROWS = 150
_AXES = Axis("x₁", quiet=True), Axis("x₂", quiet=True)


def plane_legend(moment: Moment) -> list[LegendEntry]:
    averaged = [AVERAGED] if moment.settings.average else []
    return [REAL, GENERATED, *averaged, SAYS_REAL, SAYS_GENERATED, D_ROSE, D_FELL, GRADIENT, GRID]


def plane_panels(moment: Moment) -> list[Panel]:
    heat, fake = d_heat(moment, moment.d_map), moment.generate(moment.data.held_latent)
    colours = moment.d_range(heat.values)
    blank = Panel("samples", "", *_AXES, (), colour_range=colours, frame=heat.box, square=True, width=1.18)
    marks, title = _samples(moment, fake[:, :SHOWN])
    samples = replace(blank, title=title, subtitle=moment.out_of_view, marks=(heat, *marks))

    if (old := moment.before_update_of("D")) is not None:
        change = change_heat(moment, old)
        limit = max(float(np.abs(change.values).max()), 1e-9)
        samples = replace(samples, marks=(change, *marks), colour_range=(-limit, limit))
    return [samples, *_optimal(moment, fake, blank)]


def _samples(moment: Moment, fake: Array) -> tuple[list[Mark], str]:
    data, stepping = moment.data, moment.update is not None

    def cloud(entry: LegendEntry, samples: Array) -> Points:
        style = replace(entry.style, faint=True, weight=0.7 * entry.style.weight) if stepping else entry.style
        return Points(entry.label, (entry.key,), style, samples[0], samples[1], linked=entry is GENERATED)

    bent = bent_grid(moment)
    marks: list[Mark] = [
        GRID.line(bent[0], bent[1], name=""),
        cloud(REAL, data.known_real[:, :SHOWN]),
        cloud(GENERATED, fake),
    ]
    if stepping:
        batch, caption = batch_marks(moment, _as_they_are)
        return marks + batch, caption
    if moment.settings.average:
        marks.insert(2, cloud(AVERAGED, moment.generate(data.held_latent[:, :SHOWN], moment.state.average)))
    marks.insert(2, pull_arrows(moment, fake[:, :_ARROWS], _as_they_are))
    return marks, "Samples and D"


def _as_they_are(samples: Array) -> tuple[Array, Array]:
    return samples[0], samples[1]


def _optimal(moment: Moment, fake: Array, blank: Panel) -> list[Panel]:
    optimal = moment.optimal_d(moment.data.estimated_density(fake))
    if optimal is None:
        return []
    heat = replace(d_heat(moment, optimal, "Optimal D, estimated"), tags=())
    return [replace(blank, key="optimal_d", title="Estimated optimal D", marks=(heat,), width=1.1)]
