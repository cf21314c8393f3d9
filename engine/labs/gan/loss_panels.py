"""What the loss asks of D: its reward for each score, and the best score for each ratio of the densities."""

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import DASHED, Axis, LegendEntry, Mark, Panel, Span, Style, VerticalRule, short
from estlab.engine.labs.gan.layers import GENERATED, LEARNED_D, REAL
from estlab.engine.labs.gan.line_panels import generated_density
from estlab.engine.labs.gan.loss_design import best_scores, design, is_mirrored
from estlab.engine.labs.gan.moment import Moment
from estlab.engine.labs.gan.settings import RATIOS

_LONGEST_FORMULA = 28  # characters in a legend
_DENSE = 0.02  # of the highest density. Where there are no samples, D learns nothing.
_BEST = LegendEntry(
    "best", "Best t", Style("ink", marker="star", joined=False), "Where the reward is highest."
)
_OMEGA = LegendEntry("omega", "Optimal: ω(r)", Style("ink"), "The best score for each r.")
_LEARNED = LegendEntry(
    "learned",
    "Learned D",
    Style(LEARNED_D.style.colour, marker="circle", weight=1.5, joined=False),
    "Each dot is one place x: its ratio r, and the score that the network gives it.",
)


def loss_panels(moment: Moment) -> list[Panel]:
    return [_reward(moment), *([_omega(moment)] if moment.game.loss.omega else [])]


def _verdict(moment: Moment) -> str:
    loss = moment.game.loss
    if loss.needs_lipschitz:
        return "Alone, this pair gives D no best score. The Lipschitz penalty makes it a correct design."
    if flaw := design(loss.phi, loss.psi).flaw:
        return f"Not a correct design. {flaw}."
    sentence = "A correct design: D's best score falls as r rises, so G does best by matching the data."
    return sentence + (" This pair scores real data low, so the plots show −t." if _mirrored(moment) else "")


def _mirrored(moment: Moment) -> bool:
    s = moment.settings
    return s.loss == "typed" and is_mirrored(s.phi, s.psi)


def _reward(moment: Moment) -> Panel:
    s, loss = moment.settings, moment.game.loss
    entries = [
        LegendEntry(
            key,
            f"{letter} = {_shortened(formula)}"
            if s.loss == "typed"
            else f"{letter}, for {kind.label.lower()}",
            Style(kind.style.colour),
            f"D's reward for its score on a {kind.label.lower()} sample.",
        )
        for key, letter, formula, kind in (("phi", "φ", s.phi, REAL), ("psi", "ψ", s.psi, GENERATED))
    ]
    about = "What D earns at a place where generated samples are r times as dense as real ones."
    entries.append(LegendEntry("reward", f"φ + {short(s.ratio, 2)} ψ", Style("ink", DASHED), about))

    def curves(t: Array) -> tuple[Array, Array, Array]:
        phi, psi = loss.phi(t)[0], loss.psi(t)[0]
        return phi, psi, phi + s.ratio * psi

    best = best_scores(loss.phi, loss.psi, np.array([s.ratio, 1 / 3, 3])) if loss.omega else np.zeros(0)
    if design(loss.phi, loss.psi).flaw:  # A flaw may lie far from the peak.
        across, frame = _widened(np.r_[best, -2, 2]), None
    else:
        across = _widened(best)
        frame = across, _widened(np.array(curves(best)))
    t = np.linspace(*across, 241)
    marks: list[Mark] = [entry.line(t, y) for entry, y in zip(entries, curves(t), strict=True)]
    if loss.omega:
        entries.append(_BEST)
        marks.append(_BEST.points(best[:1], curves(best[:1])[2], size=3))
    axes = Axis("−t" if _mirrored(moment) else "Raw score t"), Axis("Reward", quiet=True)
    return Panel(
        "reward",
        "D's reward",
        *axes,
        tuple(marks),
        tuple(entries),
        frame=frame,
        answer=_verdict(moment),
        width=1.3,
    )


def _widened(values: Array) -> Span:
    pad = 0.5 * float(np.ptp(values)) if np.ptp(values) > 1e-4 else 2.0
    return float(values.min()) - pad, float(values.max()) + pad


def _omega(moment: Moment) -> Panel:
    s, omega = moment.settings, moment.game.loss.omega
    assert omega is not None
    r, chosen = np.geomspace(*RATIOS, 200), np.array([s.ratio])
    marks: list[Mark] = [VerticalRule(f"r = {short(s.ratio, 2)}", s.ratio, "ratio")]
    entries = [_OMEGA]
    if moment.is_exact:
        real, generated = moment.data.law.density(moment.data.grid[0]), generated_density(moment, moment.g)
        ratios = generated / real
        shown = (real + generated > _DENSE * real.max()) & (ratios > RATIOS[0]) & (ratios < RATIOS[1])
        entries.append(_LEARNED)
        marks.append(_LEARNED.points(ratios[shown], moment.d_map[shown]))
    marks += (
        _OMEGA.line(r, omega(r)),
        _OMEGA.points(chosen, omega(chosen), size=3, marker="star", joined=False),
    )
    y = "D = sigmoid(t)" if s.loss == "cross_entropy" else "D = −t" if _mirrored(moment) else "D = t"
    middle = float(omega(np.array(1.0)))
    ends = (middle - 1, middle + 1) if np.ptp(omega(r)) < 1e-4 else ()  # Rounding must not look like a slope.
    axes = Axis("r = generated / real density", log=True), Axis(y, includes=ends)
    return Panel("omega", "The optimal D", *axes, tuple(marks), tuple(entries), width=1.3)


def _shortened(formula: str) -> str:
    formula = " ".join(formula.split())
    return formula if len(formula) <= _LONGEST_FORMULA else formula[: _LONGEST_FORMULA - 1] + "…"
