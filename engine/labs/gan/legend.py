"""How each thing in the GAN lab looks, in every panel, and the legend that the panels share."""

from dataclasses import replace

from estlab.engine.core.charts import DASHED, Colour, LegendEntry, Style, short
from estlab.engine.lab_common.points import drawing
from estlab.engine.labs.gan import formulas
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
UNSURE = LegendEntry(
    "d_even",
    "Unsure",
    Style("grey", marker="square", weight=3, hollow=True, joined=False),
    "Here the ground is clear. As G learns, D can tell less and less, so its colours fade.",
)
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
    "Where it should settle",
    Style("grey", DASHED, weight=0.5),
    "The value once G matches the data and D is optimal.",
)


def as_curve(entry: LegendEntry) -> LegendEntry:
    """Return the entry of a cloud of samples, restyled for their density on a line."""
    return replace(entry, style=Style(entry.style.colour, DASHED if entry.key == AVERAGED.key else ()))


def legend(moment: Moment) -> tuple[LegendEntry, ...]:
    """Return the entries that several panels share. A view keeps those that its panels use."""
    clouds = [REAL, replace(GENERATED, formula=formulas.generator(moment))]
    if moment.settings.average:
        clouds.append(replace(AVERAGED, formula=formulas.averaged_generator(moment)))
    d_formula = formulas.discriminator(moment)

    if moment.on_line:
        optimal = OPTIMAL_D if moment.is_exact else replace(OPTIMAL_D, label="Optimal, estimated")
        optimal = replace(optimal, formula=formulas.optimal_discriminator(moment))
        entries = [*map(as_curve, clouds), replace(LEARNED_D, formula=d_formula), optimal, GRADIENT]
    else:
        entries = [*clouds, *_scale_of_d(moment, d_formula), D_ROSE, D_FELL, GRADIENT, GRID]

    if "losses" in moment.settings.curves or "scores" in moment.settings.curves:
        entries.append(EQUILIBRIUM)
    return tuple(entries)


def _scale_of_d(moment: Moment, formula: str) -> list[LegendEntry]:
    """Return the colours of the ground from high to low, each with the value of D that it stands for."""
    if not moment.has_threshold:
        return [replace(_D_IS_HIGH, formula=formula), _D_IS_LOW]
    low, high = moment.d_range(moment.d_map)
    return [
        replace(SAYS_REAL, label=f"D = {short(high, 2)}: real", formula=formula),
        replace(UNSURE, label=f"{short((low + high) / 2, 2)}: unsure"),
        replace(SAYS_GENERATED, label=f"{short(low, 2)}: generated"),
    ]
