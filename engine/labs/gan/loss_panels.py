"""What the loss asks of D: its reward for each score, and the best score for each ratio of the densities."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import (
    DASHED,
    Axis,
    LegendEntry,
    Mark,
    Panel,
    Points,
    Span,
    Style,
    VerticalRule,
    short,
)
from estlab.engine.labs.gan import formulas
from estlab.engine.labs.gan.legend import GENERATED, LEARNED_D, REAL
from estlab.engine.labs.gan.loss_design import best_scores, design
from estlab.engine.labs.gan.moment import Moment
from estlab.engine.labs.gan.settings import RATIOS

_MOST_LEGEND_CHARACTERS = 28
_DENSE = 0.02  # Below this share of the real density's peak, D has too few samples to learn from.
_FRAMING_RATIOS = (1 / 3, 3)  # The plot of the reward holds their peaks too, so a drag of r seldom moves it.
_USUAL_SCORES = (-2, 2)  # A flaw may lie far from any peak, so a flawed reward is drawn over these too.
# Values that differ by less are drawn as equal, so that rounding does not look like a slope.
_CONSTANT = 1e-4
_CURVE_POINTS = 241

_BEST = LegendEntry(
    "best", "Best t", Style("ink", marker="star", joined=False), "Where the reward is highest."
)
_OMEGA = LegendEntry("omega", "Best score ω(r)", Style("ink"), "The best score for each r.")
_LEARNED = LegendEntry(
    "learned",
    "Learned D",
    Style(LEARNED_D.style.colour, marker="circle", weight=1.5, joined=False),
    "Each dot is one place x: its ratio r, and the score that the network gives it.",
)


def loss_panels(moment: Moment) -> list[Panel]:
    """Return the plot of D's reward, and that of the optimal D if the loss has one."""
    panels = [_reward_panel(moment)]
    if moment.game.loss.omega is not None:
        panels.append(_omega_panel(moment, moment.game.loss.omega))
    return panels


def _verdict(moment: Moment) -> str:
    """Return whether the pair φ, ψ designs a correct generator, and why."""
    loss = moment.game.loss
    if loss.needs_lipschitz and moment.game.lipschitz > 0:
        return "Alone, this pair gives D no best score. The Lipschitz penalty makes it a correct design."
    if loss.needs_lipschitz:
        return "Not a correct design. This pair gives D no best score while the Lipschitz penalty is 0."
    flaw = design(loss.phi, loss.psi).flaw
    if flaw:
        return f"Not a correct design. {flaw}."
    sentence = (
        "A correct design: with this loss, G does best by matching the data. That is because, where G has "
        "r points for each real one, D's best score falls as r rises past 1."
    )
    if moment.is_mirrored:
        sentence += " This pair scores real data low, so the plots show −t."
    return sentence


def _reward_panel(moment: Moment) -> Panel:
    """Return φ, ψ and the reward φ + r·ψ at the chosen r, with a star on its peak."""
    loss = moment.game.loss
    ratio = moment.settings.ratio

    def curves(t: Array) -> Array:
        """Return φ, ψ and the reward as rows."""
        phi = loss.phi(t).value
        psi = loss.psi(t).value
        return np.array([phi, psi, phi + ratio * psi])

    peaks = np.zeros(0)
    if loss.omega is not None:
        peaks = best_scores(loss.phi, loss.psi, np.array([ratio, *_FRAMING_RATIOS]))
    if design(loss.phi, loss.psi).flaw:
        across = _widened(np.append(peaks, _USUAL_SCORES))
        frame = None
    else:
        across = _widened(peaks)
        frame = across, _widened(curves(peaks))

    t = np.linspace(*across, _CURVE_POINTS)
    entries = _reward_entries(moment)
    marks: list[Mark] = [entry.line(t, curve) for entry, curve in zip(entries, curves(t), strict=True)]
    if peaks.size:
        best = peaks[:1]
        _, _, highest = curves(best)
        entries.append(_BEST)
        marks.append(_BEST.points(best, highest, size=3))
    x_label = "t, the raw score that D gives a point"
    if moment.is_mirrored:
        x_label = "−t, where t is D's raw score"
    return Panel(
        "reward",
        "D's reward",
        Axis(x_label),
        Axis("Reward"),
        tuple(marks),
        tuple(entries),
        subtitle="D chooses t to make it high",
        frame=frame,
        answer=_verdict(moment),
    )


def _reward_entries(moment: Moment) -> list[LegendEntry]:
    """Return the legend's entries for φ, ψ and the reward."""
    settings = moment.settings
    is_typed = settings.loss == "typed"
    return [
        LegendEntry(
            "phi",
            f"φ = {_shortened(settings.phi)}" if is_typed else "φ(t), for a real point",
            Style(REAL.style.colour),
            "D's reward for its score on a real sample.",
        ),
        LegendEntry(
            "psi",
            f"ψ = {_shortened(settings.psi)}" if is_typed else "ψ(t), for a generated point",
            Style(GENERATED.style.colour),
            "D's reward for its score on a generated sample.",
        ),
        LegendEntry(
            "reward",
            f"φ + {short(settings.ratio, 2)} ψ, for 1 real and {short(settings.ratio, 2)} generated",
            Style("ink", DASHED),
            "What D earns at a place where generated samples are r times as dense as real ones.",
        ),
    ]


def _omega_panel(moment: Moment, omega: Callable[[Array], Array]) -> Panel:
    """Return the optimal D against r, with a star at the chosen r, and the learned D where r is known."""
    ratio = moment.settings.ratio
    marks: list[Mark] = [VerticalRule(f"r = {short(ratio, 2)}", ratio, "ratio")]
    entries = [replace(_OMEGA, formula=formulas.optimal_discriminator(moment))]
    if moment.is_exact:
        entries.append(_LEARNED)
        marks.append(_learned_d(moment))
    ratios = np.geomspace(*RATIOS, _CURVE_POINTS)
    optimal = omega(ratios)
    chosen = np.array([ratio])
    marks.append(_OMEGA.line(ratios, optimal))
    marks.append(_OMEGA.points(chosen, omega(chosen), size=3, marker="star", joined=False))

    middle = float(optimal.mean())
    includes = (middle - 1, middle + 1) if np.ptp(optimal) < _CONSTANT else ()
    x = Axis("r, generated points for each real point at a place", log=True)
    y = Axis(f"Score {_definition_of_d(moment)}", includes=includes)
    return Panel(
        "omega", "The optimal D", x, y, tuple(marks), tuple(entries), subtitle="the best score for each r"
    )


def _learned_d(moment: Moment) -> Points:
    """Return the network's D against the exact r, at each place that has enough samples."""
    real = moment.real_density
    generated = moment.generated_density
    ratios = generated / real
    lowest, highest = RATIOS
    shown = (real + generated > _DENSE * real.max()) & (ratios > lowest) & (ratios < highest)
    return _LEARNED.points(ratios[shown], moment.d_map[shown])


def _definition_of_d(moment: Moment) -> str:
    """Return how D follows from the t of the formulas."""
    if moment.settings.loss == "cross_entropy":
        return "D = sigmoid(t)"
    return "D = −t" if moment.is_mirrored else "D = t"


def _widened(values: Array) -> Span:
    """Return a range twice as wide as the values, or one of width 4 if they are all equal."""
    extent = float(np.ptp(values))
    pad = extent / 2 if extent > _CONSTANT else 2.0
    return float(values.min()) - pad, float(values.max()) + pad


def _shortened(formula: str) -> str:
    """Return the formula on one line, cut to fit a legend."""
    formula = " ".join(formula.split())
    return (
        formula if len(formula) <= _MOST_LEGEND_CHARACTERS else formula[: _MOST_LEGEND_CHARACTERS - 1] + "…"
    )
