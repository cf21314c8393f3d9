"""The large plot of the view Generate: the points on their way from noise to data.

The frame closes in as the noise falls. Data on a line get the noise level as their second axis. A guess then
lies at the level 0, and a step slides down the straight line towards it.
"""

from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Arrows, Axis, LegendEntry, Line, Panel, Points, Style, short
from estlab.engine.lab_common.points.drawing import Drawing, density_band
from estlab.engine.lab_common.points.verdict import verdict
from estlab.engine.lab_common.training_curves import percent
from estlab.engine.labs.diffusion.legend import DENOISERS, EXACT, OWNERS, REAL
from estlab.engine.labs.diffusion.marks import (
    Frame,
    frame_for,
    posterior_heat,
    posterior_hill,
    posterior_labels,
    real_marks,
)
from estlab.engine.labs.diffusion.moment import AT_REST, Moment
from estlab.engine.labs.diffusion.settings import TRAILED

FOLLOW = "follow"  # A click on a point with a trail comes with this handle.

_NEAR_IN_SDS = 0.1  # Two samples agree if they lie within about this share of the data's sd.

# These are areas, as multiples of a marker's usual one.
_CROWD_SIZE = 0.5
_TRAILED_SIZE = 0.9
_COMPANION_SIZE = 2.0
_FOLLOWED_SIZE = 4.0
_STAR_SIZE = 3.0

# On a line, these are shares of the highest level in view.
_BELOW_ZERO = 0.06
_HILL_HEIGHT = 0.25

_HEADROOM = 1.15  # The highest level in view is at least this multiple of the points' own.


def stage_panel(moment: Moment) -> Panel:
    """Return the plot that leads the view Generate, with the verdict on its samples."""
    drawing = _Stage(moment).drawing()
    axes = (Axis("x"), Axis("Noise level σ")) if moment.is_on_line else (Axis("x₁"), Axis("x₂"))
    start_frame = None
    if moment.phase == "Move":
        start_frame = _frame(moment, float(moment.sampler.levels[moment.moves_done - 1]))
    return replace(
        drawing.panel("stage", *axes),
        frame=_frame(moment, moment.sigma),
        start_frame=start_frame,
        square=not moment.is_on_line,
        bare=not moment.is_on_line,
        leads=True,
        colour_range=(0, 1) if moment.phase == "Denoise" and not moment.is_on_line else None,
        subtitle=_subtitle(moment),
        answer=_verdict(moment),
    )


def _subtitle(moment: Moment) -> str:
    """Return how often the two denoisers make the same sample of the same noise, or "" before the end."""
    if moment.sigma > 0:
        return ""
    samples = moment.sampler.path[-1]
    near = float(f"{_NEAR_IN_SDS * moment.denoisers.sd:.1g}")
    apart = np.linalg.norm(samples - moment.sampler_of(moment.companion).path[-1], axis=0)
    share = float((apart <= near).mean())
    agreement = f"{percent(share)} end within {short(near)} of {DENOISERS[moment.companion].label}"
    return moment.denoisers.region.out_of_view(samples) or agreement


def _verdict(moment: Moment) -> str:
    """Return how good the finished samples are. Their widths take long, so they wait for the training."""
    name = moment.settings.denoiser
    is_learning = name == "network" and not moment.is_trained
    quality = moment.sampler.glance if is_learning else moment.sampler.quality
    words = verdict(moment.denoisers.judge, quality, OWNERS[name])
    return words if moment.sigma == 0 else f"After the last step: {words}"


def _frame(moment: Moment, sigma: float) -> Frame:
    """Return the stage's limits at this noise level."""
    across, up = frame_for(moment.denoisers.region, sigma)
    if not moment.is_on_line:
        return across, up
    top = float(np.hypot(_HEADROOM * sigma, moment.denoisers.sd))
    return across, (-_BELOW_ZERO * top, top)


class _Stage:
    """Puts the marks together. Its `places` are on the plot's axes, as (levels so far, 2, points)."""

    def __init__(self, moment: Moment) -> None:
        self._moment = moment
        self._entry = DENOISERS[moment.settings.denoiser]
        self._followed = moment.settings.followed - 1
        self._places = self._places_of(moment.settings.denoiser)
        self._drawing = Drawing(self._title())

    def drawing(self) -> Drawing:
        """Return all the marks, from the lowest to the highest."""
        moment = self._moment
        companion = DENOISERS[moment.companion]
        companion_places = self._places_of(moment.companion)[..., :TRAILED]
        trailed = self._places[..., :TRAILED]

        is_guessing = moment.phase == "Denoise"
        filled = replace(self._entry.style, hollow=False)
        hollow = replace(companion.style, hollow=True)
        crowd = replace(filled, faint=is_guessing)

        self._drawing.add(real_marks(moment, in_background=moment.sigma > 0))
        if moment.is_on_line and moment.sigma == 0:
            self._add_densities()
        self._add_trails(companion, companion_places)
        self._add_trails(self._entry, trailed)
        self._add_points(self._entry, "points", crowd, self._places[..., TRAILED:], _CROWD_SIZE)
        self._add_points(companion, "points", hollow, companion_places, _COMPANION_SIZE)
        self._add_points(self._entry, "points with trails", filled, trailed, _TRAILED_SIZE, FOLLOW)
        if moment.phase != AT_REST:
            self._add_points(self._entry, "followed", filled, trailed[..., [self._followed]], _FOLLOWED_SIZE)
        if is_guessing:
            self._add_guesses()
        return self._drawing

    def _title(self) -> str:
        if self._moment.phase == "Noise":
            return "Pure noise"
        if self._moment.phase == "Denoise":
            return "Each arrow points at a guess"
        return "The points move" if self._moment.sigma > 0 else "Sample trails"

    def _places_of(self, name: str) -> Array:
        """Return the places that a denoiser's points have had so far."""
        sampler = self._moment.sampler_of(name)
        so_far = self._moment.moves_done + 1
        pairs = zip(sampler.path[:so_far], sampler.levels.tolist(), strict=False)
        return np.array([self._placed(points, sigma) for points, sigma in pairs])

    def _placed(self, points: Array, sigma: float) -> Array:
        """Return where points with this noise level lie on the plot, (2, points)."""
        return np.vstack([points, np.full_like(points, sigma)]) if self._moment.is_on_line else points

    def _add_points(
        self, entry: LegendEntry, which: str, style: Style, places: Array, size: float, handle: str = ""
    ) -> None:
        """Add the points at their last place. In the phase Move, they come from the place before."""
        x, y = places[-1]
        points = Points(
            f"{entry.label}, {which}", (entry.key,), style, x, y, np.full(len(x), size), handle=handle
        )
        if self._moment.phase == "Move":
            x, y = places[-2]
            self._drawing.add_moving(points, x=x, y=y)
        else:
            self._drawing.add(points)

    def _add_trails(self, entry: LegendEntry, places: Array) -> None:
        """Add the ways that the points have come. In the phase Move, their last piece grows."""
        if len(places) < 2:
            return
        style = Style(entry.style.colour, entry.style.dash, weight=0.5, faint=self._moment.phase == "Denoise")
        trails = Line(f"{entry.label} trails", (entry.key,), style, *_as_one_line(places))
        if self._moment.phase == "Move":
            x, y = _as_one_line(np.concatenate([places[:-1], places[-2:-1]]))
            self._drawing.add_moving(trails, x=x, y=y)
        else:
            self._drawing.add(trails)

    def _add_densities(self) -> None:
        """Add the densities of the real points and of the samples on a line, smoothed in the same way."""
        moment = self._moment
        region = moment.denoisers.region
        (x,) = region.grid
        _, (_, top) = _frame(moment, 0.0)
        scale = _HILL_HEIGHT * top / region.estimated_real_density.max()
        samples = region.estimated_density(moment.sampler.judged)
        self._drawing.add(
            density_band(REAL, x, scale * region.estimated_real_density, 0.0),
            density_band(self._entry, x, scale * samples, 0.0),
        )

    def _add_guesses(self) -> None:
        """Add an arrow from each trailed point to its guess, and the followed point's posterior and mean."""
        moment = self._moment
        step = moment.sampler.steps[moment.moves_done]
        tails = self._places[-1, :, :TRAILED]
        tips = self._placed(step.denoised[:, :TRAILED], 0.0)
        self._add_arrows("Guesses", tails, tips, weight=0.5)
        self._add_arrows("Followed guess", tails[:, [self._followed]], tips[:, [self._followed]], weight=1.3)

        point = step.x[:, self._followed]
        posterior = moment.denoisers.exact.posterior(point, step.sigma)
        across, up = _frame(moment, step.sigma)
        if moment.is_on_line:
            self._drawing.add(posterior_hill(posterior, across, _HILL_HEIGHT * max(up)))
        else:
            self._drawing.add(posterior_heat(posterior, (across, up)))
            self._drawing.add(*posterior_labels(moment, posterior, point, (across, up)))
        x, y = self._placed(moment.denoisers.exact(point[:, None], step.sigma), 0.0)
        star = Style(EXACT.style.colour, marker="star")
        self._drawing.add(Points("Posterior mean", (EXACT.key,), star, x, y, np.full(1, _STAR_SIZE)))

    def _add_arrows(self, name: str, tails: Array, tips: Array, weight: float) -> None:
        """Add arrows that grow out of their tails."""
        dx, dy = tips - tails
        x, y = tails
        arrows = Arrows(
            name, (self._entry.key,), Style(self._entry.style.colour, weight=weight), x, y, dx, dy
        )
        self._drawing.add_moving(arrows, dx=0 * dx, dy=0 * dy)


def _as_one_line(places: Array) -> Array:
    """Return x and y of a curve that follows each point through (levels, 2, points), with gaps between."""
    gaps = np.full_like(places[:1], np.nan)
    return np.concatenate([places, gaps]).transpose(1, 2, 0).reshape(2, -1)
