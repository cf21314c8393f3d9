"""How each thing in the GAN lab looks, in every panel."""

from dataclasses import replace

from estlab.engine.core.charts import DASHED, Colour, LegendEntry, Style


def _dots(colour: Colour, weight: float = 1.0) -> Style:
    return Style(colour, marker="circle", weight=weight, joined=False)


def _ground(key: str, label: str, high: bool, about: str) -> LegendEntry:
    return LegendEntry(
        key, label, Style(D_COLOURS[high], marker="square", weight=3, faint=True, joined=False), about
    )


# D's ground has hues that no point has. Real points are rings, so they show even under generated ones.
D_COLOURS: tuple[Colour, Colour] = "grey", "yellow"
SAYS_REAL = _ground("d", "D says real", True, "Here D's score is high: it takes a point for a real one.")
SAYS_GENERATED = _ground(
    "d_low", "D says generated", False, "Here D's score is low: it takes a point for G's."
)
D_ROSE = _ground("d_rose", "D rose", True, "Here this update raised D's score.")
D_FELL = _ground("d_fell", "D fell", False, "Here this update lowered D's score.")
REAL = LegendEntry("real", "Real", replace(_dots("blue", 1.5), hollow=True), "The data.")
GENERATED = LegendEntry(
    "generated",
    "Generated",
    _dots("vermilion"),
    "G(z). Between phases it is always drawn for the same z.",
)
AVERAGED = LegendEntry(
    "averaged",
    "Averaged G",
    _dots("green"),
    "G with its weights averaged over recent iterations. It is the result; distance and modes judge it.",
)
LEARNED_D = LegendEntry(
    "d", "D", Style("purple"), "The discriminator. It is high where it believes in real data."
)
OPTIMAL_D = LegendEntry(
    "optimal",
    "Optimal",
    Style("ink", DASHED, weight=0.8),
    "The best D against this G, without penalties, and a G that gives exactly the real data.",
)
GRADIENT = LegendEntry(
    "gradient",
    "G's gradient",
    Style("ink", marker="triangle", weight=0.55),
    "Where G's loss falls fastest for each sample. Long arrows are shortened, and the scale never changes.",
)
GRID = LegendEntry(
    "grid",
    "Latent grid",
    Style("amber", weight=0.5),
    "Straight lines in z, as G bends them.",
    starts_hidden=True,
)
EQUILIBRIUM = LegendEntry(
    "equilibrium", "Equilibrium", Style("grey", DASHED, weight=0.5), "The value once G matches the data."
)


def as_curve(entry: LegendEntry) -> LegendEntry:
    return replace(entry, style=Style(entry.style.colour, DASHED if entry is AVERAGED else ()))
