"""The stage's large plot. In each phase it shows the batch, and moves as that phase works on it."""

from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import (
    Arrows,
    Axis,
    Heat,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Points,
    Span,
    Style,
    plain_panel,
    short,
)
from estlab.engine.labs.gan.batch import as_triangles, batch_sizes, magnification, pull_arrows
from estlab.engine.labs.gan.layers import (
    D_COLOURS,
    D_FELL,
    D_ROSE,
    GENERATED,
    GRADIENT,
    LEARNED_D,
    OPTIMAL_D,
    REAL,
    SAYS_GENERATED,
    SAYS_REAL,
)
from estlab.engine.labs.gan.line_panels import generated_density
from estlab.engine.labs.gan.moment import PHASES, Moment

_AT_REST, _ARROWS = 300, 40  # points of each kind between phases, and G's points that have an arrow
_DENSITY_HEIGHT = 0.55  # of the plot, for the real density's peak
_PULL = replace(GRADIENT.style, weight=0.75)
_TITLES = {
    "": "Real and generated points",
    "Draw": "A new batch",
    "Score": "Larger points look more real to D",
    "Loss": "Larger points cost more",
}


def stage_panel(moment: Moment) -> Panel:
    return _Stage(moment).panel()


def map_colours(moment: Moment) -> Span:
    """D seldom nears the ends of its range, so the full colours are reached before them."""
    low, high = moment.d_range(moment.d_map)
    return low + 0.15 * (high - low), high - 0.15 * (high - low)


def change_heat(moment: Moment, old: Array) -> Heat:
    """Map how D has changed since it had these weights."""
    heat = d_heat(moment, moment.d_map - moment.d_on_grid(old), "Change in D")
    return replace(heat, tags=(D_ROSE.key, D_FELL.key))


def d_heat(moment: Moment, values: Array, name: str = "D") -> Heat:
    return Heat(name, (SAYS_REAL.key, SAYS_GENERATED.key), values, moment.data.plane, colours=D_COLOURS)


class _Stage:
    """Data on a line have D as their height. In the plane, D is the colour of the ground."""

    def __init__(self, moment: Moment) -> None:
        self._moment, self._data, self._flat = moment, moment.data, moment.data.dimensions == 1
        self._low, self._high = moment.d_range(moment.d_map)
        self._real = moment.data.known_real[:, :_AT_REST]
        self._marks: list[Mark] = []
        self._starts: list[Mark] = []
        self._title, self._colours = _TITLES.get(moment.phase, ""), map_colours(moment)

    def panel(self) -> Panel:
        (self._curves if self._flat else self._ground)()
        (self._batch if self._moment.update else self._at_rest)()
        panel = plain_panel("stage", self._title, *self._marks, starts=tuple(self._starts), leads=True)
        if self._flat:
            pad = 0.12 * (self._high - self._low)
            frame = self._data.box[0], (self._low - pad, self._high + pad)
            return replace(panel, x=Axis("x", quiet=True), y=Axis("D(x)", quiet=True), frame=frame)
        panel = replace(panel, x=Axis("x₁"), y=Axis("x₂"), subtitle=self._moment.out_of_view)
        return replace(panel, frame=self._data.plane, colour_range=self._colours, square=True, bare=True)

    def _add(self, mark: Line | Points | Arrows | Heat, **start: Array | None) -> None:
        """With a `start`, the mark moves from those values."""
        self._marks.append(mark)
        if start:
            self._starts.append(replace(mark, **start))  # type: ignore[arg-type]

    def _ground(self) -> None:
        moment = self._moment
        if (old := moment.before_update_of("D")) is None:
            self._add(d_heat(moment, moment.d_map))
            return
        # Far from the points, D can change much more, and that matters to neither player.
        near = moment.held_fake[:, :_AT_REST], self._real
        limit = max(
            1e-9, *(float(np.abs(moment.discriminate(x) - moment.discriminate(x, old)).max()) for x in near)
        )
        self._colours, self._title = (-limit, limit), "How D changed"
        self._add(change := change_heat(moment, old), values=0 * change.values)

    def _curves(self) -> None:
        moment, (x,) = self._moment, self._data.grid
        real, fake = self._data.law.density(x), generated_density(moment, moment.g)
        scale = _DENSITY_HEIGHT * (self._high - self._low) / self._data.law.peak

        def density(entry: LegendEntry, values: Array) -> Line:
            y = self._low + scale * values
            style = Style(entry.style.colour, weight=0.5, faint=bool(moment.update))
            return Line(f"{entry.label} density, scaled", (entry.key,), style, x, y, 0 * y + self._low, y)

        self._add(density(REAL, real))
        self._add(density(GENERATED, fake))
        if (optimal := moment.optimal_d(fake)) is not None:
            self._add(OPTIMAL_D.line(x, optimal))
        if (old := moment.before_update_of("D")) is None:
            self._add(LEARNED_D.line(x, moment.d_map))
            return
        before, self._title = moment.d_on_grid(old), "D's curve moves"
        self._add(LEARNED_D.line(x, before, "D before", faint=True))
        self._add(LEARNED_D.line(x, moment.d_map), y=before)

    def _place(self, samples: Array, scored: bool = True, d: Array | None = None) -> tuple[Array, Array]:
        if not self._flat:
            return samples[0], samples[1]
        return samples[0], self._moment.discriminate(samples, d) if scored else 0 * samples[0] + self._low

    def _at_rest(self) -> None:
        moment, real, fake = self._moment, self._real, self._moment.held_fake[:, :_AT_REST]
        if self._flat:
            self._title = "The two densities, and D"
            some = np.quantile(fake, (np.arange(9) + 0.5) / 9)[None]
        else:
            # Around a narrow mode, the rings must be wider than the heap of generated points.
            is_narrow = self._data.has_modes and self._data.law.sd < 0.04 * self._data.scale
            self._add(REAL.points(real[0], real[1], size=6 if is_narrow else 0.8))
            self._add(GENERATED.points(fake[0], fake[1], size=0.55))
            some = fake[:, :_ARROWS]
        self._add(pull_arrows(moment, some, self._place))

    def _batch(self) -> None:
        moment, update = self._moment, self._moment.update
        assert update is not None
        fake, count = update.fake.astype(float) * self._data.scale, moment.settings.batch
        if update.real is not None:
            self._points(REAL, update.real * self._data.scale, slice(count))
        elif not self._flat:
            x, y = self._real[:, : _AT_REST // 2]
            self._add(REAL.points(x, y, size=0.6, faint=True))
        if (moment.player, moment.phase) == ("G", "Update"):
            self._slide(fake, moment.generate(update.latent) - fake)
            return
        if (moment.player, moment.phase) == ("G", "Gradient"):
            self._title = "Where each point should go"
            self._grow(pull_arrows(moment, fake, self._place))
        self._points(GENERATED, fake, slice(-count, None))

    def _grow(self, mark: Arrows, style: Style = _PULL) -> None:
        self._add(replace(mark, style=style), dx=0 * mark.dx, dy=0 * mark.dy)

    def _points(self, entry: LegendEntry, samples: Array, part: slice) -> None:
        """The points go from how the last phase left them to how this one does."""
        moment, update, phase = self._moment, self._moment.update, self._moment.phase
        assert update is not None
        sizes, earlier = (
            batch_sizes(moment, p)[part] for p in (phase, PHASES[max(PHASES.index(phase) - 1, 0)])
        )
        x, y = self._place(samples, phase != "Draw")
        points = Points(entry.label, (entry.key,), entry.style, x, y, sizes)
        if phase == "Draw" and entry is GENERATED:
            z = np.vstack([update.latent, 0 * update.latent[:1]])
            self._add(replace(points, in_turn=True), x=z[0], y=0 * y + self._high if self._flat else z[1])
        elif phase == "Draw":
            self._add(points, sizes=0 * sizes)
        elif (moment.player, phase) == ("D", "Gradient"):
            self._pulls(points, update.pulls[part])
        else:
            before = self._place(samples, phase != "Score", moment.before_update_of("D"))[1]
            self._add(points, y=before, sizes=earlier)
            if self._flat and phase == "Score":
                self._title = "Each point rises to its score"

    def _pulls(self, points: Points, pulls: Array) -> None:
        """In the plane, an arrow up or down would look like a move, so the points become triangles."""
        if self._flat:
            self._title, some = "Each point pulls on D", np.argsort(points.x)[:: len(pulls) // 10 + 1]
            x, y = points.x[some], points.y[some]
            length = -0.25 * (self._high - self._low) * np.tanh(pulls[some])
            pull = Arrows(f"{points.name} pull", points.tags, _PULL, x, y, 0 * length, length)
            self._grow(pull, replace(_PULL, colour=points.style.colour))
            self._add(points)
            return
        self._title = "▲ pulls D up here, ▼ pushes it down"
        for triangles in as_triangles(points, pulls):
            assert triangles.sizes is not None
            self._add(triangles, sizes=0.1 * triangles.sizes)

    def _slide(self, fake: Array, moves: Array) -> None:
        factor = magnification(moves, self._data.side)
        self._title = "How the points moved" + f", enlarged {short(factor)} times" * (factor > 1)
        (x, y), (new_x, new_y) = self._place(fake), self._place(fake + factor * moves)
        sizes, tags = batch_sizes(self._moment, "Update"), (GENERATED.key,)
        self._add(Points("Before", tags, replace(GENERATED.style, faint=True), x, y, 0.6 * sizes))
        self._grow(Arrows("Move", tags, _PULL, x, y, new_x - x, new_y - y), replace(_PULL, weight=0.45))
        self._add(Points(GENERATED.label, tags, GENERATED.style, new_x, new_y, sizes), x=x, y=y)
