"""The batch of one update, drawn so that each phase shows what it has just worked out."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Arrows, LegendEntry, Mark, Marker, Points, short
from estlab.engine.labs.gan.layers import GENERATED, GRADIENT, REAL
from estlab.engine.labs.gan.moment import Moment

Place = Callable[[Array], tuple[Array, Array]]  # from samples to their x and y in a plot

_ARROWS_ACROSS = 20
_CAPTIONS = {
    "Draw": "A new batch",
    "Score": "Size: D's score",
    "Loss": "Size: loss",
    "Gradient": "▲ lifts D, ▼ lowers",
    "Update": "Change in D",
}


def arrows(moment: Moment, name: str, samples: Array, moves: Array, place: Place) -> Arrows:
    """A crowd of samples gets one, so that arrows never hide it."""
    _, few = np.unique(np.round(samples / moment.data.side * _ARROWS_ACROSS), axis=1, return_index=True)
    few = few if samples.shape[1] > _ARROWS_ACROSS else np.arange(samples.shape[1])
    upwards = moves[1, few] if len(moves) > 1 else np.zeros(len(few))
    return Arrows(name, (GRADIENT.key,), GRADIENT.style, *place(samples[:, few]), moves[0, few], upwards)


def pull_arrows(moment: Moment, samples: Array, place: Place) -> Arrows:
    return arrows(moment, GRADIENT.label, samples, moment.descent(samples), place)


def as_triangles(points: Points, pulls: Array) -> list[Points]:
    """Split a batch into the points that pull D up, and those that push it down."""
    name, style, x, y, sizes = points.name, points.style, points.x, points.y, points.sizes
    assert sizes is not None
    kinds: tuple[tuple[Marker, str, Array], ...] = (
        ("triangle", "up", pulls < 0),
        ("wedge", "down", pulls >= 0),
    )
    return [
        Points(f"{name}, {way}", points.tags, replace(style, marker=marker), x[some], y[some], sizes[some])
        for marker, way, some in kinds
    ]


def batch_marks(moment: Moment, place: Place) -> tuple[list[Mark], str]:
    """Give the marks, and a title that says how to read them."""
    update, phase, scale = moment.update, moment.phase, moment.data.scale
    assert update is not None
    fake, caption = update.fake.astype(float) * scale, _CAPTIONS[phase]
    sizes = batch_sizes(moment, phase)
    pushes = phase == "Gradient" and moment.player == "D"

    def points(entry: LegendEntry, samples: Array, part: slice, marker: Marker) -> list[Mark]:
        style = replace(entry.style, marker=marker)
        batch = Points(f"{entry.label} batch", (entry.key,), style, *place(samples), sizes[part])
        return [*as_triangles(batch, update.pulls[part])] if pushes else [batch]

    count = fake.shape[1]
    marks = [] if update.real is None else points(REAL, update.real * scale, slice(count), "circle")
    marks += points(GENERATED, fake, slice(-count, None), "diamond")
    if moment.player == "G" and phase == "Update":
        moves = moment.generate(update.latent) - fake
        factor = magnification(moves, moment.data.side)
        caption = "G's move" + f", ×{short(factor)}" * (factor > 1)
        return [arrows(moment, "Move", fake, factor * moves, place), *marks], caption
    if moment.player == "G" and phase == "Gradient":
        return [pull_arrows(moment, fake, place), *marks], "The pull on G"
    return marks, caption


def batch_sizes(moment: Moment, phase: str) -> Array:
    """Give the areas of the batch's markers in a phase. A small batch has larger ones."""
    update, count = moment.update, moment.settings.batch
    assert update is not None
    shares = np.full(len(update.scores), 0.35)
    if phase == "Score":
        values = moment.game.loss.output(update.scores)
        low, high = moment.d_range(values)
        shares = 0.5 + 1.6 * ((values - low) / (high - low) - 0.5)
    elif phase == "Loss" or (phase, moment.player) == ("Gradient", "D"):
        values = update.terms - min(update.terms.min(), 0) if phase == "Loss" else np.abs(update.pulls)
        shares = values / max(values.max(), 1)
    return (0.15 + 3 * shares.clip(0, 1) ** 1.5) * (3.0 if count <= 16 else 1.3 if count <= 64 else 0.8)


def magnification(moves: Array, side: float) -> float:
    """Give the round factor that makes a typical move visible."""
    typical = float(np.sqrt((moves**2).sum(axis=0).mean()))
    factors = (step * 10.0**power for power in range(5) for step in (1, 2, 5))
    return max((factor for factor in factors if factor * typical <= 0.07 * side), default=1.0)
