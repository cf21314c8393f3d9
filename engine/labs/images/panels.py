"""Samples beside real pictures, the latent walk, and the curves of training."""

import numpy as np

from engine.core import Array
from engine.core.charts import (
    DASHED,
    DOTTED,
    Axis,
    Colour,
    LegendEntry,
    Line,
    Panel,
    Picture,
    Style,
    gallery,
    short,
)
from engine.labs.images.settings import SHOWN, SLIDERS
from engine.labs.images.training import ImagesState, Trainer
from engine.numerics.neighbours import nearest
from engine.numerics.picture_space import as_pictures
from engine.parts.training_curves import axis_end, binned, training_line

_WALK = 9
_G, _OTHER = Style("vermilion", weight=0.8), Style("purple", weight=0.8)
_LOSSES = {
    "gan": (
        LegendEntry("d_loss", "D", _OTHER, "D's cross-entropy. It is 2 log 2 = 1.39 when D can only guess."),
        LegendEntry("g_loss", "G", _G, "G's loss, −log D(G(z)). It is log 2 = 0.69 when D can only guess."),
    ),
    "vae": (
        LegendEntry("misfit", "Misfit", _G, "How far the decoded picture is from the one that was encoded."),
        LegendEntry("divergence", "Divergence", _OTHER, "How far the encoder's z is from N(0, I), in nats."),
    ),
}


def picture_panels(trainer: Trainer, state: ImagesState) -> tuple[tuple[Panel, ...], tuple[Panel, ...]]:
    s, pictures = trainer.settings, trainer.pictures
    generate, latent = pictures.space.generator(state.average), trainer.judge.latent[:, :SHOWN]
    ends: dict[int, Colour] = {s.walk_to - 1: "green", s.walk_from - 1: "blue"}
    samples = [
        Picture(f"Sample {n + 1}", pixels, n, colour=ends.get(n), handle=str(n + 1))
        for n, pixels in enumerate(as_pictures(generate(latent)))
    ]
    which, _ = nearest(trainer.samples(state.average, latent), trainer.judge.seen)
    twins = [
        Picture(f"Training picture {index + 1}, nearest to sample {n + 1}", pictures.training[index] / 255, n)
        for n, index in enumerate(which.tolist())
    ]
    real = [Picture(f"Held-out picture {n + 1}", p / 255, n) for n, p in enumerate(pictures.held_out[:SHOWN])]

    more = enumerate(pictures.training[: SHOWN - len(real)], len(real))
    real += [Picture("A training picture", pixels / 255, n) for n, pixels in more]

    shares = np.append(np.linspace(0, 1, _WALK), s.blend)
    path = _between(latent[:, s.walk_from - 1], latent[:, s.walk_to - 1], shares)
    path[: len(SLIDERS), -1] += [getattr(s, key) for key in SLIDERS[: s.latent_size]]
    *walked, own = as_pictures(generate(path))
    frames: dict[int, Colour] = {0: "blue", _WALK - 1: "green"}
    walk = [
        Picture(f"{share:.0%} of the way", pixels, n, colour=frames.get(n), handle=f"blend {share}")
        for n, (share, pixels) in enumerate(zip(shares, walked, strict=False))
    ]
    return (
        gallery("samples", "Generated", samples, "from fixed z"),
        gallery("nearest", "Nearest in training", twins),
        gallery("real", "Real", real, "held out" * (len(pictures.held_out) >= SHOWN)),
    ), (
        gallery("walk", "Latent walk", walk, "between the two framed samples", columns=_WALK, width=4.5),
        gallery("own", "Your z", [Picture("Your own sample", own, 0)]),
    )


def _between(start: Array, end: Array, shares: Array) -> Array:
    """Along a quarter circle, on which z stays standard normal. A straight line would shrink it."""
    if (start == end).all():
        return np.outer(start, np.ones_like(shares))
    return np.outer(start, np.cos(shares * np.pi / 2)) + np.outer(end, np.sin(shares * np.pi / 2))


def curve_panels(trainer: Trainer, state: ImagesState) -> tuple[Panel, ...]:
    s, judge = trainer.settings, trainer.judge
    end = axis_end(state.iteration, s.iterations)
    across = Axis("Iteration", whole=True, includes=(0, end), quiet=True)

    def panel(key: str, title: str, y: Axis, *series: tuple[LegendEntry, Line]) -> Panel:
        legend, lines = zip(*series, strict=True)
        return Panel(key, title, across, y, lines, legend, compares=True)

    def curve(entry: LegendEntry, name: str, x: Array, y: Array) -> tuple[LegendEntry, Line]:
        return entry, training_line(name, entry, x, y)

    def level(key: str, label: str, style: Style, value: float, about: str) -> tuple[LegendEntry, Line]:
        line = Line(label, (key,), style, np.array([0.0, s.iterations]), np.full(2, value), reference=True)
        return LegendEntry(key, label, style, about), line

    at, losses = binned(state.losses.array())
    x, covered, distance = trainer.measures(state).T
    exact, fitted = Style("ink", DOTTED, weight=0.7), Style("green", DASHED, weight=0.7)
    about_coverage = (
        "The share of real pictures with a sample nearer to them than their fifth real neighbour."
    )
    about_distance = "The median distance from a sample to its nearest training picture."
    about_held_out = "The same for real pictures that were held out. A G far below this line is copying."
    return (
        panel(
            "losses",
            "Losses",
            Axis("Loss", log=s.model == "vae", quiet=True),
            *(curve(e, e.label, at, y) for e, y in zip(_LOSSES[s.model], losses.T, strict=True)),
        ),
        panel(
            "coverage",
            "Coverage",
            Axis("Coverage", includes=(0, 1), quiet=True),
            curve(LegendEntry("covered", f"G: {covered[-1]:.2f}", _G, about_coverage), "G", x, covered),
            level("real_coverage", "Real", exact, judge.real_coverage, "What other real pictures score."),
            level("gaussian", "Gaussian", fitted, judge.gaussian_coverage, "Samples of a fitted Gaussian."),
        ),
        panel(
            "copying",
            "Nearest distance",
            Axis("Distance", log=True, includes=(judge.held_out_distance / 3,), quiet=True),
            curve(
                LegendEntry("distance", f"G: {short(distance[-1], 2)}", _G, about_distance), "G", x, distance
            ),
            level("held_out", "Held out", exact, judge.held_out_distance, about_held_out),
        ),
    )
