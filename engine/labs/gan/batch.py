"""The batch of one update. Each phase moves its points from how the last phase left them.

The stage and the view Details both draw the phases with `draw_batch`.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Arrows, LegendEntry, Marker, Points, short
from estlab.engine.lab_common.points.drawing import Drawing
from estlab.engine.labs.gan.arrows import gradient_arrows, place
from estlab.engine.labs.gan.legend import GENERATED, GRADIENT, REAL
from estlab.engine.labs.gan.moment import Moment
from estlab.engine.numerics.gan import Update

_ARROW = replace(GRADIENT.style, weight=0.75)
_PULL_ARROWS = 10  # More arrows of one kind would merge on a line.
_LONGEST_PULL_IN_D_RANGES = 0.25

# A point's prominence runs from 0 to 1, and sets its area. See `_Batch._areas`.
_PLAIN_PROMINENCE = 0.35
_LEAST_AREA = 0.15  # A point with no prominence still shows.
_ADDED_AREA = 3
_AREA_POWER = 1.5  # The eye underrates differences in area, so they grow faster than the prominence.
_SCORE_CONTRAST = 1.6  # D seldom nears the ends of its range, so differences in score are stretched.

_VISIBLE_MOVE = 0.07  # G's move is enlarged until a typical one is nearly this share of the plot's side.
_MAGNIFICATIONS = [step * 10.0**power for power in range(5) for step in (1, 2, 5)]


class _Cloud(NamedTuple):
    """The real half of a batch, or the generated half."""

    entry: LegendEntry
    samples: Array  # They are in the data's units, and not the networks'.
    part: slice  # It cuts this cloud out of the update's scores, terms and pulls.


def draw_batch(drawing: Drawing, moment: Moment, update: Update) -> None:
    """Add the batch as the moment's phase shows it, and a title that says how to read it."""
    _Batch(drawing, moment, update).draw()


class _Batch:
    """Each phase has a method that adds its marks and returns its title."""

    def __init__(self, drawing: Drawing, moment: Moment, update: Update) -> None:
        self._drawing = drawing
        self._moment = moment
        self._update = update
        self._low, self._high = moment.d_range(moment.d_map)

        count = moment.settings.batch
        scale = moment.data.scale
        self._fake = _Cloud(GENERATED, update.fake.astype(float) * scale, slice(-count, None))
        self._clouds = [self._fake]
        if update.real is not None:
            self._clouds.insert(0, _Cloud(REAL, update.real * scale, slice(count)))
        self._plain_areas = self._areas(np.full(len(update.scores), _PLAIN_PROMINENCE))

    def draw(self) -> None:
        is_d = self._update.player == "D"
        phases = {
            "Draw": self._appear,
            "Score": self._score,
            "Loss": self._cost,
            "Gradient": self._pull_on_d if is_d else self._pull_on_g,
            "Update": self._ride_on_d if is_d else self._slide,
        }
        self._drawing.title = phases[self._moment.phase]()

    def _appear(self) -> str:
        """Real points grow where they are, and generated ones fly there from their z."""
        for cloud in self._clouds:
            points = self._unscored(self._points(cloud, self._plain_areas))
            if cloud is not self._fake:
                self._drawing.add_moving(points, sizes=np.zeros(len(points.x)))
                continue
            z = self._update.latent
            if self._moment.on_line:
                start_y = np.full(len(points.x), self._high)
            else:
                start_y = z[1] if len(z) > 1 else np.zeros(len(points.x))
            self._drawing.add_moving(replace(points, in_turn=True), x=z[0], y=start_y)
        return "A new batch"

    def _score(self) -> str:
        """Each point's area becomes its score. On a line, it also rises to D's curve."""
        areas = self._score_areas()
        for cloud in self._clouds:
            points = self._points(cloud, areas)
            self._drawing.add_moving(points, y=self._unscored(points).y, sizes=self._plain_areas[cloud.part])
        return "Each point rises to its score" if self._moment.on_line else "Larger points score higher"

    def _cost(self) -> str:
        """Each point's area becomes its loss."""
        self._resize(self._score_areas(), self._loss_areas())
        return "Larger points cost more"

    def _pull_on_d(self) -> str:
        """Each point shows which way it would have its own score go, and how strongly."""
        areas = self._pull_areas()
        for cloud in self._clouds:
            points = self._points(cloud, areas)
            rises = -self._update.pulls[cloud.part]
            if self._moment.on_line:
                self._grow(self._pull_arrows(points, rises))
                self._drawing.add(points)
            else:
                self._add_triangles(points, areas[cloud.part], rises)
        return "Each point pulls on D" if self._moment.on_line else "▲ lifts D, ▼ lowers it"

    def _pull_on_g(self) -> str:
        """Arrows grow from the generated points."""
        self._grow(replace(gradient_arrows(self._moment, self._fake.samples), style=_ARROW))
        self._resize(self._loss_areas(), self._plain_areas)
        return "Where each point should go"

    def _ride_on_d(self) -> str:
        """The points return to their plain size. On a line, they move with D's curve."""
        areas_before = self._pull_areas()
        for cloud in self._clouds:
            _, y_before = place(self._moment, cloud.samples, self._update.before.weights)
            points = self._points(cloud, self._plain_areas)
            self._drawing.add_moving(points, y=y_before, sizes=areas_before[cloud.part])
        return "D's curve moves" if self._moment.on_line else "Change in D"

    def _slide(self) -> str:
        """The generated points slide the way that the update moved them, enlarged so that it shows."""
        moment = self._moment
        before = self._fake.samples
        moves = moment.generate(self._update.latent) - before
        factor = _magnification(moves, moment.region.side)
        old = self._points(self._fake, self._plain_areas)
        x, y = place(moment, before + factor * moves)

        faint = replace(old.style, faint=True)
        self._drawing.add(replace(old, name="Before", style=faint, sizes=0.6 * self._plain_areas))
        self._grow(Arrows("Move", old.tags, replace(_ARROW, weight=0.45), old.x, old.y, x - old.x, y - old.y))
        self._drawing.add_moving(replace(old, x=x, y=y), x=old.x, y=old.y)
        return f"G's move, enlarged {short(factor)} times" if factor > 1 else "G's move"

    def _points(self, cloud: _Cloud, areas: Array) -> Points:
        """Return a cloud's points, with its part of the whole batch's areas."""
        x, y = place(self._moment, cloud.samples)
        return Points(cloud.entry.label, (cloud.entry.key,), cloud.entry.style, x, y, areas[cloud.part])

    def _unscored(self, points: Points) -> Points:
        """Return the points as they lie before D has scored them. On a line, that is at the plot's foot."""
        if self._moment.on_line:
            return replace(points, y=np.full(len(points.x), self._low))
        return points

    def _resize(self, before: Array, after: Array) -> None:
        """Add the batch, with its points changing from one set of areas to another."""
        for cloud in self._clouds:
            self._drawing.add_moving(self._points(cloud, after), sizes=before[cloud.part])

    def _grow(self, arrows: Arrows) -> None:
        """Add arrows that grow from nothing."""
        self._drawing.add_moving(arrows, dx=0 * arrows.dx, dy=0 * arrows.dy)

    def _pull_arrows(self, points: Points, rises: Array) -> Arrows:
        """Return upright arrows for a few of the points on a line, taken evenly from left to right."""
        some = np.argsort(points.x)[:: len(rises) // _PULL_ARROWS + 1]
        dy = _LONGEST_PULL_IN_D_RANGES * (self._high - self._low) * np.tanh(rises[some])
        style = replace(_ARROW, colour=points.style.colour)
        return Arrows(f"{points.name} pull", points.tags, style, points.x[some], points.y[some], 0 * dy, dy)

    def _add_triangles(self, points: Points, areas: Array, rises: Array) -> None:
        """Add the points as triangles, up or down. In the plane, an arrow would look like a move."""
        kinds: list[tuple[str, Marker, Array]] = [
            ("up", "triangle", rises > 0),
            ("down", "wedge", rises < 0),
            ("no pull", "circle", rises == 0),
        ]
        for way, marker, some in kinds:
            if some.any():
                style = replace(points.style, marker=marker)
                name = f"{points.name}, {way}"
                marks = Points(name, points.tags, style, points.x[some], points.y[some], areas[some])
                self._drawing.add_moving(marks, sizes=0.1 * areas[some])

    def _score_areas(self) -> Array:
        """Return areas that grow with D's score."""
        values = self._moment.game.loss.output(self._update.scores)
        low, high = self._moment.d_range(values)
        share_of_range = (values - low) / (high - low)
        return self._areas(0.5 + _SCORE_CONTRAST * (share_of_range - 0.5))

    def _loss_areas(self) -> Array:
        """Return areas that grow with each point's loss, which may be negative."""
        above_least = self._update.terms - min(self._update.terms.min(), 0)
        return self._areas(above_least / max(above_least.max(), 1))

    def _pull_areas(self) -> Array:
        """Return areas that grow with the strength of each point's pull on its score."""
        strengths = np.abs(self._update.pulls)
        return self._areas(strengths / max(strengths.max(), 1))

    def _areas(self, prominence: Array) -> Array:
        """Return the markers' areas, as multiples of the usual one. A small batch has larger markers."""
        count = self._moment.settings.batch
        if count <= 16:
            size = 3.0
        elif count <= 64:
            size = 1.3
        else:
            size = 0.8
        return size * (_LEAST_AREA + _ADDED_AREA * prominence.clip(0, 1) ** _AREA_POWER)


def _magnification(moves: Array, side: float) -> float:
    """Return the largest round factor that keeps a typical move within _VISIBLE_MOVE of the side."""
    typical = float(np.sqrt((moves**2).sum(axis=0).mean()))
    return max(
        (factor for factor in _MAGNIFICATIONS if factor * typical <= _VISIBLE_MOVE * side), default=1.0
    )
