"""The view Information: log-likelihoods, the histogram of their peaks, and the price of shrinking."""

from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import DASHED, Axis, LegendEntry, Mark, Panel, Span, Style, VerticalRule
from estlab.engine.core.wording import counted, short
from estlab.engine.lab_common.strokes import with_gaps
from estlab.engine.labs.classical.common import formulas
from estlab.engine.labs.classical.common.panels import BOUNDS, normal_density
from estlab.engine.labs.classical.common.settings import FEWEST_SAMPLES
from estlab.engine.labs.classical.common.trials import TrialEstimates
from estlab.engine.labs.classical.fisher.location import log_likelihood, shrunken_mse, where_shrinking_wins
from estlab.engine.labs.classical.fisher.study import Fisher
from estlab.engine.numerics.sampling import stream

_PARABOLA = LegendEntry(
    "parabola",
    "Predicted by I",
    Style("ink", DASHED, weight=0.8),
    "It is the parabola whose curvature is n·I.",
    formula=formulas.PARABOLA,
)
_CURVES_STREAM = 1
_DRAWN_DATA_SETS = 8
_CURVE_POINTS = 61
_DEPTH = 2.0  # The plot shows the log-likelihood this far below its peak.
# These reaches are in sds of an estimator that is on the bound.
_CURVE_REACH = 6  # A curve has left the plot by then, even with heavy tails.
_AXIS_REACH = 3
_HISTOGRAM_REACH = 4
_SHRINKING_REACH = 5
_BARS = 25
_TOP_MSE_OVER_BOUND = 3.0


def _bound_sd(study: Fisher, n: int) -> float:
    """Give √CRLB = 1/√(n·I)."""
    return (n * study.information) ** -0.5


def _theta_span(study: Fisher) -> Span:
    """Give the θ axis. It suits the fewest samples, and so stands still while n is dragged."""
    reach = _AXIS_REACH * _bound_sd(study, FEWEST_SAMPLES)
    return study.settings.location - reach, study.settings.location + reach


def _size_entries(trials: TrialEstimates) -> dict[int, LegendEntry]:
    """Give an entry for each sample size. The chosen n has the MLE's colour."""
    n = trials.counts[-1]
    chosen = LegendEntry("chosen_n", f"n = {n:,}", Style("blue", marker="circle"))
    if n == FEWEST_SAMPLES:
        return {n: chosen}
    fewest = LegendEntry("fewest_n", f"n = {FEWEST_SAMPLES}", Style("amber", marker="circle"))
    return {FEWEST_SAMPLES: fewest, n: chosen}


def _likelihood_marks(study: Fisher, entry: LegendEntry, x: Array) -> list[Mark]:
    """Draw the log-likelihood of each row of x, lowered so that its peak is at 0. A dot marks the peak."""
    peaks = study.peaks(x)
    offsets = _bound_sd(study, x.shape[1]) * np.linspace(-_CURVE_REACH, _CURVE_REACH, _CURVE_POINTS)
    theta = peaks[:, None] + offsets
    heights = log_likelihood(study.source, study.settings.scale, x, theta)
    heights -= heights[:, [_CURVE_POINTS // 2]]
    curves = entry.line(with_gaps(theta), with_gaps(heights), marker=None, weight=0.35)
    return [curves, entry.points(peaks, np.zeros(len(x)), size=0.8)]


def likelihoods_panel(study: Fisher, trials: TrialEstimates) -> Panel:
    """Draw some data sets' log-likelihoods at each sample size, under the parabola −n·I·(θ − truth)²/2."""
    settings = study.settings
    x = study.samples(stream(settings.seed, _CURVES_STREAM), settings.n, _DRAWN_DATA_SETS).T
    entries = _size_entries(trials)
    marks: list[Mark] = []
    for n, entry in entries.items():
        marks += _likelihood_marks(study, entry, x[:, :n])
    sds = np.linspace(-_AXIS_REACH, _AXIS_REACH, _CURVE_POINTS)
    for n, entry in entries.items():
        parabola = _PARABOLA.line(settings.location + _bound_sd(study, n) * sds, -(sds**2) / 2)
        marks.append(replace(parabola, tags=(_PARABOLA.key, entry.key)))
    return Panel(
        "log_likelihoods",
        "More samples, sharper peaks",
        Axis("θ"),
        Axis("Log-likelihood − its maximum"),
        tuple(marks),
        (*entries.values(), _PARABOLA),
        note=f"Each thin curve is one of {_DRAWN_DATA_SETS} data sets. Its dot is the MLE.",
        frame=(_theta_span(study), (-_DEPTH, 0.1 * _DEPTH)),
        width=1.45,
        answer=_information_answer(study, trials),
    )


def peaks_panel(study: Fisher, trials: TrialEstimates) -> Panel:
    """Draw the histogram of every trial's MLE at each sample size, beside the normal law at the bound."""
    truth = study.settings.location
    entries = _size_entries(trials)
    marks: list[Mark] = []
    for n, entry in entries.items():
        sd = _bound_sd(study, n)
        edges = truth + sd * np.linspace(-_HISTOGRAM_REACH, _HISTOGRAM_REACH, _BARS + 1)
        bars = entry.histogram(trials.estimates(n, "mle")[:, 0], edges, Style(entry.style.colour, weight=0.5))
        grid = np.linspace(edges[0], edges[-1], _CURVE_POINTS)
        bell = BOUNDS["crlb"].line(grid, normal_density(grid, truth, sd), "Normal at the CRLB", weight=0.6)
        marks += [replace(bars, tags=("mle", entry.key)), replace(bell, tags=("crlb", entry.key))]
    top = 1.2 * normal_density(np.array(truth), truth, _bound_sd(study, study.settings.n)).item()
    return Panel(
        "peaks",
        "Where the peaks fall",
        Axis("MLE"),
        Axis("Density"),
        tuple(marks),
        tuple(entries.values()),
        note="Each bell has the variance 1/(nI).",
        frame=(_theta_span(study), (-0.02 * top, top)),
        answer=_information_answer(study, trials),
    )


def shrinking_panel(study: Fisher, trials: TrialEstimates) -> Panel:
    """Draw the MSE over the bound against the true θ. The user's estimators are scored at one θ only."""
    settings = study.settings
    sd = _bound_sd(study, settings.n)
    errors = trials.estimates(settings.n, "mle")[:, 0] - settings.location
    reach = max(_SHRINKING_REACH * sd, 1.05 * abs(settings.location))
    near_zero = _SHRINKING_REACH * sd * np.linspace(-1, 1, _CURVE_POINTS)
    theta = np.union1d(near_zero, np.linspace(-reach, reach, _CURVE_POINTS))

    marks: list[Mark] = [BOUNDS["crlb"].level((-reach, reach), 1.0)]
    for key, factor in (("mle", 1.0), ("shrunken", settings.shrink_factor)):
        marks.append(study.legend[key].line(theta, shrunken_mse(errors, factor, theta) / sd**2, marker=None))
    for key, entry in study.legend.items():
        ratio = trials.ratio(settings.n, key, 0).value
        marks.append(entry.points(study.truth, np.array([ratio]), size=2))
    marks.append(VerticalRule(f"θ = {short(settings.location)}", settings.location, "location"))
    answer = _shrinking_answer(study, errors)
    return Panel(
        "shrinking",
        "Can the bound be beaten?",
        Axis("True θ"),
        Axis("MSE / CRLB"),
        tuple(marks),
        note=answer,
        frame=((-reach, reach), (0, _TOP_MSE_OVER_BOUND)),
        answer=answer,
    )


def _information_answer(study: Fisher, trials: TrialEstimates) -> str:
    """Give the information, the bound that follows from it, and the MSE that the peaks have."""
    n = study.settings.n
    errors = trials.errors(n, "mle", [0])
    mse = "unsettled" if errors.heavy else short(errors.mse)
    if not errors.heavy and np.isfinite(errors.high):
        mse += f", with a 95% band from {short(errors.low)} to {short(errors.high)}"
    return (
        f"One sample has the Fisher information I = {short(study.information)}. "
        f"With n = {n:,}, the log-likelihood's mean curvature is nI = {short(n * study.information)}, "
        f"and the bound is 1/(nI) = {short(study.crlb.item() / n)}. "
        f"The peaks' MSE is {mse} ({counted(trials.trials, 'trial')})."
    )


def _shrinking_answer(study: Fisher, errors: Array) -> str:
    """Say for which true θ the shrunken MLE was below the bound, in the trials that gave these errors."""
    factor = study.settings.shrink_factor
    subject = f"{short(factor)} × MLE is biased. In these trials it beats the bound"
    wins = where_shrinking_wins(errors, factor, study.crlb.item() / study.settings.n)
    if wins is None:
        return f"{subject} for no θ."
    low, high = wins
    return f"{subject} for θ from {short(low, 2)} to {short(high, 2)}, and loses elsewhere."
