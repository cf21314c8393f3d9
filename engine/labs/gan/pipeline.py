"""The path from noise to the losses, in boxes that are live pictures."""

from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import (
    DASHED,
    Box,
    Colour,
    Flight,
    Flow,
    Layout,
    Line,
    Link,
    Mark,
    Panel,
    Points,
    Span,
    Style,
    Words,
    plain_panel,
)
from estlab.engine.lab_common.training_curves import axis_end, binned
from estlab.engine.labs.gan.latent_panel import along_first_axis, bent_grid, latent_reach
from estlab.engine.labs.gan.layers import GENERATED, LEARNED_D, OPTIMAL_D, REAL
from estlab.engine.labs.gan.line_panels import generated_density
from estlab.engine.labs.gan.moment import PHASES, Moment
from estlab.engine.labs.gan.stage import d_heat, map_colours

INSIDE = "inside"  # the tab that G and D open
_AT_REST = 200
_G, _REAL, _D = GENERATED.style.colour, REAL.style.colour, LEARNED_D.style.colour
_LANDINGS: tuple[Colour, ...] = "green", "purple", "amber", "sky", "wine"
_LAYOUTS: tuple[Layout, ...] = (
    (("z", "g", "fake", "real"), ("losses", "losses", "d", "best")),
    (("z", "g", "fake"), ("real", "d", "best"), ("losses", "losses", "losses")),
    (("z", "g"), ("real", "fake"), ("best", "d"), ("losses", "losses")),
)
_LINKS = ("z", "g"), ("g", "fake"), ("fake", "d"), ("real", "d"), ("d", "losses")
_LIT = {
    "D": ("z g fake real", "fake real d", "d losses", "d losses", "d best"),
    "G": ("z g fake", "fake d", "d losses", "g fake d losses", "g"),
}


def pipeline_panel(moment: Moment) -> Panel:
    return plain_panel("pipeline", "From noise to losses", _Pipeline(moment).flow(), hint="click G or D")


def data_box(moment: Moment, key: str, title: str, *marks: Mark) -> Panel:
    """Make a box over the data. Points on a line are spread upwards, so that they can be told apart."""
    return plain_panel(key, title, *marks, frame=moment.data.plane)


def g_box(moment: Moment) -> Panel:
    """G bends a grid in z. If the data lie on a line, G is a curve over z."""
    s, style = moment.settings, Style(_G, weight=0.45)
    if moment.data.dimensions == 1:
        z = np.linspace(-1, 1, 60) * latent_reach(s)
        curve = Line("G(z)", (), Style(_G), z, moment.generate(along_first_axis(s, z))[0])
        return plain_panel("g", "G", curve, frame=((z[0], z[-1]), moment.data.box[0]))
    return data_box(moment, "g", "G", Line("Grid", (), style, *bent_grid(moment, 40)))


def d_box(
    moment: Moment, key: str, title: str, values: Array | None, style: Style = LEARNED_D.style
) -> Panel:
    if values is None:
        return plain_panel(key, title, Words("none", 0, 0, "grey"), frame=((-1, 1), (-1, 1)))
    if moment.data.dimensions > 1:
        heat = replace(d_heat(moment, values, title), tags=())
        return replace(data_box(moment, key, title, heat), colour_range=map_colours(moment))
    frame = moment.data.box[0], _padded(moment.d_range(moment.d_map))
    return plain_panel(key, title, Line(title, (), style, moment.data.grid[0], values), frame=frame)


def _padded(span: Span) -> Span:
    low, high = span
    pad = 0.12 * (high - low) or 0.5
    return low - pad, high + pad


def _plane(samples: Array) -> tuple[Array, Array]:
    spread = (np.arange(samples.shape[1]) * 0.618 + 0.3) % 1 - 0.5
    return samples[0], samples[1] if len(samples) > 1 else spread


class _Pipeline:
    def __init__(self, moment: Moment) -> None:
        self._moment, data, update = moment, moment.data, moment.update
        self._z, self._fake, self._real = (
            s[:, :_AT_REST] for s in (data.held_latent, moment.held_fake, data.known_real)
        )
        if update:
            self._z, self._fake = update.latent, moment.generate(update.latent)
            self._real = self._real if update.real is None else update.real * data.scale
        self._weight = 2.0 if self._z.shape[1] <= 16 else 1.0 if self._z.shape[1] <= 100 else 0.8
        self._landings = self._landing_of(self._fake) % len(_LANDINGS)

    def _landing_of(self, samples: Array) -> Array:
        """Give the nearest mode, or the nearest of a few places along the data."""
        data = self._moment.data
        if data.dimensions == 1:
            places = np.quantile(data.held_real[:, :_AT_REST], (0.1, 0.3, 0.5, 0.7, 0.9))[None]
        else:
            places = data.law.centres[:, :: 1 if data.has_modes else max(data.law.centres.shape[1] // 5, 1)]
        return ((samples[:, :, None] - places[:, None]) ** 2).sum(axis=0).argmin(axis=1)

    def _dots(self, name: str, colour: Colour, x: Array, y: Array) -> Points:
        return Points(name, (), Style(colour, weight=self._weight, joined=False), x, y)

    def _by_landing(self, name: str, x: Array, y: Array) -> list[Points]:
        groups = ((colour, self._landings == number) for number, colour in enumerate(_LANDINGS))
        return [self._dots(name, colour, x[some], y[some]) for colour, some in groups]

    def flow(self) -> Flow:
        moment, reach = self._moment, 1.1 * latent_reach(self._moment.settings)
        noise, fake = self._by_landing("z", *_plane(self._z)), self._by_landing("G(z)", *_plane(self._fake))
        real = self._dots("x", _REAL, *_plane(self._real))
        best = "Best D" if moment.is_exact else "≈ Best D"
        boxes: list[tuple[Panel, Colour]] = [
            (plain_panel("z", "Noise z", *noise, frame=((-reach, reach), (-reach, reach))), "ink"),
            (g_box(moment), _G),
            (data_box(moment, "fake", "G(z)", *(fake if moment.phase != "Draw" else ())), _G),
            (data_box(moment, "real", "Real x", real), _REAL),
            (self._d(), _D),
            (d_box(moment, "best", best, self._optimal(), OPTIMAL_D.style), "ink"),
            (self._losses(), "ink"),
        ]
        lit = _LIT[moment.player][PHASES.index(moment.phase)].split() if moment.player else None

        def is_lit(*keys: str) -> bool:
            return lit is None or all(key in lit for key in keys)

        return Flow(
            "Pipeline",
            tuple(
                Box(p, colour, is_lit(p.key), INSIDE if p.key in ("g", "d") else "") for p, colour in boxes
            ),
            tuple(
                Link(*ends, is_lit(*ends), is_lit(*ends) and moment.phase == "Gradient") for ends in _LINKS
            ),
            _LAYOUTS,
            self._flights(noise, fake, real),
        )

    def _flights(self, noise: list[Points], fake: list[Points], real: Points) -> tuple[Flight, ...]:
        moment, flat = self._moment, self._moment.data.dimensions == 1
        if moment.phase == "Draw":
            within = self._by_landing("G(z)", self._z[0], self._fake[0]) if flat else fake
            stops = zip(noise, within, fake, strict=True)
            return tuple(Flight(tuple(zip(("z", "g", "fake"), each, strict=True))) for each in stops)
        if moment.phase != "Score":
            return ()
        starts = ("real", real, self._real), ("fake", self._dots("G(z)", _G, *_plane(self._fake)), self._fake)
        return tuple(
            Flight(
                ((key, points), ("d", replace(points, y=moment.discriminate(samples)) if flat else points))
            )
            for key, points, samples in starts
            if key == "fake" or moment.player == "D"
        )

    def _d(self) -> Panel:
        moment = self._moment
        panel = d_box(moment, "d", "D", moment.d_map)
        if (old := moment.before_update_of("D")) is None:
            return panel
        return replace(panel, starts=d_box(moment, "d", "D", moment.d_on_grid(old)).marks)

    def _optimal(self) -> Array | None:
        moment = self._moment
        if moment.data.dimensions > 1:
            return moment.optimal_d(moment.data.estimated_density(moment.held_fake))
        return moment.optimal_d(generated_density(moment, moment.g))

    def _losses(self) -> Panel:
        """Each loss has a dashed line at its equilibrium. This batch's is a dot, once it is known."""
        moment, game, update = self._moment, self._moment.game, self._moment.update
        end = axis_end(moment.state.iteration + 1, moment.settings.iterations)
        x, means = binned(moment.log[:, :2])
        marks: list[Mark] = []
        levels = game.d_equilibrium(), game.g_equilibrium()
        for name, colour, y, level in zip("DG", (_D, _G), means.T, levels, strict=True):
            dashed = Style(colour, DASHED, weight=0.45)
            marks.append(Line(f"{name} at equilibrium", (), dashed, np.array([0, end]), np.full(2, level)))
            marks.append(Line(f"{name}'s loss", (), Style(colour, weight=0.6), x, y))
        values = np.r_[means.ravel(), levels, levels[0] if update is None else update.loss]
        values = values if np.isfinite(values).any() else np.zeros(1)  # A typed loss may have no equilibrium.
        low, high = _padded((float(np.nanmin(values)), float(np.nanmax(values))))
        latest = np.where(np.isfinite(means[-1]), means[-1], levels) if len(means) else levels
        for name, colour, above in (("D", _D, not latest[0] < latest[1]), ("G", _G, latest[0] < latest[1])):
            marks.append(
                Words(name, 1.09 * end, low + (0.72 if above else 0.28) * (high - low), colour, bold=True)
            )
        starts: tuple[Mark, ...] = ()
        if update and PHASES.index(moment.phase) >= PHASES.index("Loss"):
            style = Style(_D if moment.player == "D" else _G, marker="circle")
            at = np.array([moment.state.iteration + 1.0])
            marks.append(dot := Points("This batch", (), style, at, np.array([update.loss]), np.ones(1)))
            starts = (replace(dot, sizes=np.full(1, 9.0)),) if moment.phase == "Loss" else ()
        return plain_panel(
            "losses", "Losses", *marks, frame=((-0.03 * end, 1.18 * end), (low, high)), starts=starts
        )
