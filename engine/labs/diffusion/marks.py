"""The marks and the panels that several views of the diffusion lab share."""

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import (
    Axis,
    Heat,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Points,
    Span,
    Story,
    Style,
    Words,
    plain_panel,
)
from estlab.engine.core.wording import fixed, short
from estlab.engine.lab_common.points.drawing import ON_STAGE, density_band, real_points
from estlab.engine.lab_common.points.mixtures import even_shares
from estlab.engine.lab_common.points.region import Region, smoothed_density
from estlab.engine.lab_common.training_curves import percent
from estlab.engine.labs.diffusion.legend import POSTERIOR, real_entry
from estlab.engine.labs.diffusion.moment import Moment
from estlab.engine.numerics.diffusion import MixturePosterior

Frame = tuple[Span, Span]

_NOISE_SDS = 2.2  # A frame leaves this much room for the noise, and so holds about 19 of 20 points.
_CELLS_AN_AXIS = 120  # A posterior's narrowest peak then spans several cells.
_LEAST_BLUR = 0.022  # A peak narrower than this share of the frame would be hidden by the points on it.
_NEGLIGIBLE = 1e-4  # A part of a posterior with less than this share of the largest weight does not show.
_BINS = 60
_LABELLED = 0.05  # A mode is labelled if it holds this share of the posterior.
_LABEL_SHIFT = 0.045  # A label stands this share of the frame's side away from what it names.
_ENOUGH_ROOM = 1.4  # A point that is this many shifts from a label is not in its way.
_MODE_EDGE_SDS = 2  # A mode's points reach about this far from its centre.
_SIDES = np.array([[0, 1], [1, 0], [-1, 0], [0, -1]])  # A label takes the first side that is free.
_BACKGROUND_POINTS = 160  # More real points would hide the posterior under them.
_FEW_POINTS = 100  # A training set up to this size is drawn with rings that can hold a sample.

# These are areas, as multiples of a marker's usual one.
_BACKGROUND_SIZE = 0.35
_RING_SIZE = 0.8
_HOLDING_SIZE = 3.5
_SAMPLE_SIZE = 0.7


def frame_for(region: Region, sigma: float) -> Frame:
    """Return a square that holds the data with noise of this sd. On a line, only its first span counts."""
    half = float(np.hypot(region.side / 2, _NOISE_SDS * sigma))
    across, up = (sum(span) / 2 for span in region.plane)
    return (across - half, across + half), (up - half, up + half)


def real_marks(moment: Moment, in_background: bool = False) -> Points:
    """Return the real points, or the training set. On a line they lie at the height 0.

    `in_background` they are few and small, so that a posterior shows through them.
    """
    entry = real_entry(moment.settings.finite_data)
    points = moment.data.known_real
    if moment.is_on_line:
        points = np.vstack([points, np.zeros_like(points)])
    if in_background:
        x, y = points[:, :_BACKGROUND_POINTS]
        return entry.points(x, y, size=_BACKGROUND_SIZE)
    if moment.settings.finite_data:
        x, y = points
        return entry.points(x, y, size=_HOLDING_SIZE if len(x) <= _FEW_POINTS else _RING_SIZE)
    if moment.is_on_line:
        x, y = points[:, :ON_STAGE]
        return entry.points(x, y, size=_RING_SIZE)
    return real_points(moment.data)


def label_place(centre: Array, radius: float, occupied: Array, frame: Frame) -> list[float]:
    """Return x and y of a label above a disc, or on another side if a row of `occupied` is in the way."""
    (left, right), _ = frame
    clearance = _LABEL_SHIFT * (right - left)
    places = centre + (radius + clearance) * _SIDES
    room = np.linalg.norm(places[:, None] - occupied, axis=2).min(axis=1)
    first_with_room = room.clip(max=_ENOUGH_ROOM * clearance).argmax()
    return places[first_with_room].tolist()


def posterior_labels(moment: Moment, posterior: MixturePosterior, point: Array, frame: Frame) -> list[Words]:
    """Return the posterior probability of each likely mode, clear of the noisy point and its guess."""
    if not moment.data.has_modes:
        return []
    law = moment.data.law
    occupied = np.array([point, posterior.means @ posterior.weights])
    labels = []
    for mode in np.flatnonzero(posterior.weights >= _LABELLED):
        x, y = label_place(law.centres[:, mode], _MODE_EDGE_SDS * law.sd, occupied, frame)
        labels.append(Words(percent(float(posterior.weights[mode])), x, y, bold=True, tags=(POSTERIOR.key,)))
    return labels


def posterior_heat(posterior: MixturePosterior, frame: Frame) -> Heat:
    """Return a posterior in the plane, as a share of its peak."""
    _, density = _relative_density(posterior, frame)
    colour = POSTERIOR.style.colour
    return Heat(POSTERIOR.label, (POSTERIOR.key,), density, frame, one_sided=True, colours=(colour, colour))


def posterior_hill(posterior: MixturePosterior, across: Span, height: float) -> Line:
    """Return a posterior on a line, as a hill of this height."""
    (x,), density = _relative_density(posterior, (across,))
    return density_band(POSTERIOR, x, height * density, 0.0)


def _relative_density(posterior: MixturePosterior, spans: tuple[Span, ...]) -> tuple[list[Array], Array]:
    """Return the axes of a grid over the spans, and the posterior's density on it as a share of its peak."""
    axes = [low + (high - low) * even_shares(_CELLS_AN_AXIS) for low, high in spans]
    low, high = spans[0]
    blur = max(posterior.sd, _LEAST_BLUR * (high - low))
    shows = posterior.weights >= _NEGLIGIBLE * posterior.weights.max()
    weights = posterior.weights[shows]
    density = smoothed_density(posterior.means[:, shows], axes, blur, weights / weights.mean())
    return axes, density / density.max()


def histogram(entry: LegendEntry, samples: Array, across: Span, bins: int = _BINS) -> Line:
    """Return the density of samples on a line, in bars of the entry's colour."""
    return entry.histogram(samples[0], np.linspace(*across, bins + 1), Style(entry.style.colour, weight=0.6))


def samples_panel(moment: Moment, key: str, title: str, entry: LegendEntry, samples: Array) -> Panel:
    """Return the samples over the real data: as dots in the plane, or as a histogram on a line."""
    region = moment.denoisers.region
    subtitle = region.out_of_view(samples)
    if moment.is_on_line:
        marks: tuple[Mark, ...] = (histogram(entry, samples, region.across), real_marks(moment))
        return Panel(key, title, Axis("x"), Axis("Density", quiet=True), marks, subtitle=subtitle)
    x, y = samples[:, :ON_STAGE]
    marks = (real_marks(moment), entry.points(x, y, size=_SAMPLE_SIZE, marker="circle"))
    axes = Axis("x₁"), Axis("x₂")
    return Panel(key, title, *axes, marks, subtitle=subtitle, frame=region.plane, square=True, bare=True)


def notice_panel(key: str, title: str, words: str) -> Panel:
    """Return the panel that stands in for a view that these settings do not have."""
    return plain_panel(key, title, Story(words, (), "", ()))


def point_text(point: Array) -> str:
    """Write a point of the shape (dimensions,) as "0.31" or as "(0.31, −1.20)"."""
    entries = ", ".join(fixed(entry, 2) for entry in point.tolist())
    return entries if len(point) == 1 else f"({entries})"


def distance_text(point: Array, other: Array) -> str:
    """Write the distance between two points of the shape (dimensions,)."""
    return short(float(np.linalg.norm(point - other)), 2)
