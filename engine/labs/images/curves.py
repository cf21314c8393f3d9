"""The curves of training: the losses, the coverage, and the distance to the training set."""

from estlab.engine.core import Array
from estlab.engine.core.charts import DASHED, DOTTED, Axis, LegendEntry, Line, Panel, Style, short
from estlab.engine.lab_common.training_curves import axis_end, binned, training_line
from estlab.engine.labs.images.training import ImagesState, Trainer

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


def curve_panels(trainer: Trainer, state: ImagesState, measures: Array) -> tuple[Panel, ...]:
    s, judge = trainer.settings, trainer.judge
    end = axis_end(state.iteration, s.iterations)
    across = Axis("Iteration", whole=True, includes=(0, end))

    def panel(key: str, title: str, y: Axis, *series: tuple[LegendEntry, Line], answer: str = "") -> Panel:
        legend, lines = zip(*series, strict=True)
        return Panel(key, title, across, y, lines, legend, compares=True, answer=answer)

    def curve(entry: LegendEntry, name: str, x: Array, y: Array) -> tuple[LegendEntry, Line]:
        return entry, training_line(name, entry, x, y)

    def level(key: str, label: str, style: Style, value: float, about: str) -> tuple[LegendEntry, Line]:
        entry = LegendEntry(key, label, style, about)
        return entry, entry.level((0, s.iterations), value)

    at, losses = binned(state.losses.array())
    x, covered, distance = measures.T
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
            answer=f"G's samples come close to {covered[-1]:.0%} of real pictures. "
            f"Those of a fitted Gaussian come close to {judge.gaussian_coverage:.0%}.",
        ),
        panel(
            "copying",
            "Distance to the training set",
            Axis("Distance", log=True, includes=(judge.held_out_distance / 3,), quiet=True),
            curve(
                LegendEntry("distance", f"G: {short(distance[-1], 2)}", _G, about_distance), "G", x, distance
            ),
            level("held_out", "New real pictures", exact, judge.held_out_distance, about_held_out),
        ),
    )
