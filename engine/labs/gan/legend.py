"""How each thing in the GAN lab looks, in every panel, and the legend that the panels share."""

from dataclasses import replace

from estlab.engine.core.charts import DASHED, Colour, LegendEntry, Style
from estlab.engine.lab_common.points import drawing
from estlab.engine.labs.gan.moment import Moment

# D's ground has hues that no point has.
_LOW: Colour = "grey"
_HIGH: Colour = "yellow"
D_COLOURS = (_LOW, _HIGH)


def _ground(colour: Colour) -> Style:
    """Return the style of a legend's swatch for a colour of the ground."""
    return Style(colour, marker="square", weight=3, faint=True, joined=False)


SAYS_REAL = LegendEntry("d", "D says real", _ground(_HIGH), "Here D takes a point for a real one.")
SAYS_GENERATED = LegendEntry("d_low", "D says generated", _ground(_LOW), "Here D takes a point for G's.")
_D_IS_HIGH = replace(SAYS_REAL, label="D is high", help="Here D's score is in the upper half of its range.")
_D_IS_LOW = replace(
    SAYS_GENERATED, label="D is low", help="Here D's score is in the lower half of its range."
)
D_ROSE = LegendEntry("d_rose", "D rose", _ground(_HIGH), "Here this update raised D's score.")
D_FELL = LegendEntry("d_fell", "D fell", _ground(_LOW), "Here this update lowered D's score.")

REAL = drawing.REAL
GENERATED = replace(drawing.GENERATED, help="G(z). Between phases it is always drawn for the same z.")
AVERAGED = LegendEntry(
    "averaged",
    "Averaged G",
    drawing.dots("green"),
    "G with its weights averaged over recent iterations. It is the result; distance and modes judge it.",
)
LEARNED_D = LegendEntry("d", "D", Style("purple"), "The discriminator's score for a point at x.")
OPTIMAL_D = LegendEntry(
    "optimal",
    "Optimal",
    Style("ink", DASHED, weight=0.8),
    "The best D against this G, with endless real data and no penalties. "
    "In a plot of G, it is a G that gives exactly the real data.",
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
    "equilibrium",
    "Equilibrium",
    Style("grey", DASHED, weight=0.5),
    "The value once G matches the data and D is optimal.",
)


def as_curve(entry: LegendEntry) -> LegendEntry:
    """Return the entry of a cloud of samples, restyled for their density on a line."""
    return replace(entry, style=Style(entry.style.colour, DASHED if entry is AVERAGED else ()))


def legend(moment: Moment) -> tuple[LegendEntry, ...]:
    """Return the entries that several panels share. A view keeps those that its panels use."""
    clouds = [REAL, GENERATED]
    if moment.settings.average:
        clouds.append(AVERAGED)

    if moment.on_line:
        optimal = OPTIMAL_D if moment.is_exact else replace(OPTIMAL_D, label="Optimal, estimated")
        entries = [*map(as_curve, clouds), LEARNED_D, optimal, GRADIENT]
    else:
        ground = (SAYS_REAL, SAYS_GENERATED) if moment.has_threshold else (_D_IS_HIGH, _D_IS_LOW)
        entries = [*clouds, *ground, D_ROSE, D_FELL, GRADIENT, GRID]

    if "losses" in moment.settings.curves or "scores" in moment.settings.curves:
        entries.append(EQUILIBRIUM)
    return tuple(entries)
