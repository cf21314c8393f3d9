"""Data on a line: both densities, and D beside the optimal D."""

from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Axis, LegendEntry, Mark, Panel
from estlab.engine.labs.gan.batch import batch_marks, pull_arrows
from estlab.engine.labs.gan.latent_panel import SHOWN, along_first_axis, latent_below, latent_reach
from estlab.engine.labs.gan.layers import AVERAGED, GENERATED, GRADIENT, LEARNED_D, OPTIMAL_D, REAL, as_curve
from estlab.engine.labs.gan.moment import Moment
from estlab.engine.labs.gan.sample_statistics import pushed_density

_ARROWS = 15


def line_legend(moment: Moment) -> list[LegendEntry]:
    densities = REAL, GENERATED, *[AVERAGED] * (moment.settings.average > 0)
    optimal = OPTIMAL_D if moment.is_exact else replace(OPTIMAL_D, label="Optimal, estimated")
    return [*map(as_curve, densities), LEARNED_D, optimal, GRADIENT]


def line_panels(moment: Moment) -> list[Panel]:
    (x,) = moment.data.grid
    real, generated = moment.data.law.density(x), generated_density(moment, moment.g)
    return [_densities(moment, x, real, generated), _discriminator(moment, x, generated)]


def generated_density(moment: Moment, g: Array) -> Array:
    s, edges = moment.settings, np.linspace(*moment.data.box[0], len(moment.data.grid[0]) + 1)
    if s.latent_size > 1:
        return moment.data.estimated_density(moment.generate(moment.data.held_latent, g))
    z = np.linspace(-1, 1, 801) * (latent_reach(s) if s.latent_law == "uniform" else 5)
    return pushed_density(moment.generate(along_first_axis(s, z), g)[0], np.diff(latent_below(s, z)), edges)


def _densities(moment: Moment, x: Array, real: Array, generated: Array) -> Panel:
    top, data = 1.7 * moment.data.law.peak, moment.data
    marks: list[Mark] = [
        replace(as_curve(e).line(x, y), filled=True) for e, y in ((REAL, real), (GENERATED, generated))
    ]
    if moment.settings.average:
        marks.append(as_curve(AVERAGED).line(x, generated_density(moment, moment.state.average)))
    if (old := moment.before_update_of("G")) is not None:
        before = generated_density(moment, old)
        marks.append(as_curve(GENERATED).line(x, before, "Generated before", faint=True))
    for entry, samples, level in ((REAL, data.known_real, -0.035), (GENERATED, moment.held_fake, -0.075)):
        rug = samples[0, :SHOWN]
        dots = entry.points(
            rug, np.full(len(rug), level * top), 0, f"{entry.label} sample", weight=1, faint=True
        )
        marks.append(replace(dots, linked=entry is GENERATED))
    subtitle = "exact" if moment.is_exact else "G's is estimated"
    axes, frame = (Axis("x"), Axis("Density", quiet=True)), (data.box[0], (-0.11 * top, top))
    return Panel("densities", "Densities", *axes, tuple(marks), subtitle=subtitle, frame=frame)


def _discriminator(moment: Moment, x: Array, generated: Array) -> Panel:
    learned, data = moment.d_map, moment.data
    (low, high), title = moment.d_range(learned), "D(x)"
    marks: list[Mark] = [LEARNED_D.line(x, learned)]
    if (optimal := moment.optimal_d(generated)) is None:
        subtitle = "no optimal D pointwise"
    else:
        subtitle = "and the optimal D" if moment.is_exact else "optimal D estimated"
        marks.append(OPTIMAL_D.line(x, optimal, "Optimal D" if moment.is_exact else "Optimal D, estimated"))
    if (old := moment.before_update_of("D")) is not None:
        marks.insert(0, LEARNED_D.line(x, moment.d_on_grid(old), "D before", faint=True))

    def place(samples: Array) -> tuple[Array, Array]:
        unscored = np.full(samples.shape[1], low)
        return samples[0], unscored if moment.phase == "Draw" else moment.discriminate(samples)

    if moment.update:
        (batch, title), subtitle = batch_marks(moment, place), ""
        marks += batch
    else:
        spread = np.quantile(moment.held_fake[:, :SHOWN], (np.arange(_ARROWS) + 0.5) / _ARROWS)
        marks.append(pull_arrows(moment, spread[None], place))
    pad = 0.06 * (high - low)
    axes, frame = (Axis("x"), Axis("D(x)", quiet=True)), (data.box[0], (low - pad, high + pad))
    return Panel("discriminator", title, *axes, tuple(marks), subtitle=subtitle, frame=frame)
