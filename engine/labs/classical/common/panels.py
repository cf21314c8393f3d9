"""The panels of many trials: MSE against n, the histogram of estimates, and bias beside variance."""

from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import (
    DASHED,
    Axis,
    LegendEntry,
    Mark,
    Panel,
    Sheet,
    Style,
    Tab,
    VerticalRule,
    View,
    sheet_panel,
)
from estlab.engine.lab_common.error_bars import error_lines
from estlab.engine.labs.classical.common import answers, formulas
from estlab.engine.labs.classical.common.settings import CommonSettings
from estlab.engine.labs.classical.common.study import ErrorPlot, Study
from estlab.engine.labs.classical.common.trials import TrialEstimates

BOUNDS = {
    "crlb": LegendEntry(
        "crlb",
        "CRLB",
        Style("ink", weight=0.8),
        "No unbiased estimator that sees only the measurements has an MSE below this Cramér-Rao lower bound.",
    ),
    "fair_limit": LegendEntry(
        "fair_limit",
        "(1 + n/m) × CRLB",
        Style("ink", DASHED, weight=0.6),
        "The fair limit when the law of Z is known only through m samples.",
        formula=formulas.FAIR_LIMIT,
    ),
}
N_AXIS = Axis("Samples n", log=True, whole=True)
_ESTIMATES_PANELS = ("histogram", "bias_and_variance")
ESTIMATES_TAB = Tab("estimates", "Estimates", (_ESTIMATES_PANELS,))
_WILD = 1e16  # An error of more than this many CRLBs would flatten the other curves.

# The histogram has an odd number of bars, so that the truth is in the middle of one.
_BARS = 51
_FEW_TRIALS = 300
_BARS_FOR_FEW = 21
_BELL_SDS = 2.5  # The histogram shows at least so many sds of the normal law at the CRLB.
_WIDEST_IN_VIEW = 12  # An estimator whose errors are more times the best one's does not widen the histogram.
_MUCH_UNSEEN = 0.2  # The subtitle names an estimator with more than this share out of view.


def error_view(
    trials: TrialEstimates, settings: CommonSettings, extra: tuple[Panel, ...], wanted: Container[str]
) -> View:
    """Give the wanted panels of many trials, with the scenario's `extra` ones as the last row."""
    study = trials.study
    plots = [plot for plot in study.plots() if f"mse_{plot.key}" in wanted]
    curves = tuple(_error_panel(trials, settings, plot) for plot in plots)
    at_n: tuple[Panel, ...] = ()
    if any(key in wanted for key in _ESTIMATES_PANELS):
        parameter = min(settings.shown_parameter, study.histogram_choices) - 1
        at_n = _histogram_panel(trials, settings.n, parameter), _bias_panel(trials, settings.n, parameter)

    notes = list(study.notes)
    if curves or at_n:
        notes += answers.failure_notes(trials)
    if curves:
        notes += answers.curve_notes(trials, plots)
    rows = tuple(row for row in (curves, at_n, extra) if row)
    legend = *map(study.entry, study.legend), *bound_entries(study)
    return View(rows, legend, note=" ".join(notes)).with_used_legend(also=study.estimators)


def bound_entries(study: Study) -> tuple[LegendEntry, LegendEntry]:
    """Give the entries of the two bounds, with the form that the CRLB has in this study."""
    return replace(BOUNDS["crlb"], formula=study.crlb_formula), BOUNDS["fair_limit"]


def normal_density(x: Array, mean: float, sd: float) -> Array:
    """Give N(x; mean, sd²), in the shape of x."""
    squares = np.minimum(((x - mean) / sd) ** 2, 200)  # The limit keeps exp from underflowing.
    return np.exp(-squares / 2) / (sd * (2 * np.pi) ** 0.5)


class _ErrorScale:
    """It puts mean squared errors on the y axis of one panel."""

    def __init__(self, plot: ErrorPlot, crlb: Array, wants_ratio: bool) -> None:
        """`crlb` is the bound at each sample size."""
        self._unit = plot.unit
        self._crlb = crlb
        self.has_bound = bool(np.isfinite(crlb).all())
        self._is_ratio = wants_ratio and plot.unit == "mse" and self.has_bound
        self.ceiling = _WILD * np.nan_to_num(crlb, nan=1.0).max()

    @property
    def axis(self) -> Axis:
        if self._unit == "db":
            return Axis("dB")
        if self._unit == "share":
            return Axis("Share", includes=(0, 1))
        return Axis("MSE / CRLB" if self._is_ratio else "MSE", log=True)

    @np.errstate(divide="ignore")
    def heights(self, errors: Sequence[float] | Array) -> Array:
        """Give the heights of errors whose last axis runs over the sample sizes. A wild one is left out."""
        values = np.maximum(np.array(errors, float), 0)
        values = np.where(values > self.ceiling, np.nan, values)
        if self._unit == "db":
            return 10 * np.log10(values)
        if self._unit == "share":
            return np.minimum(values, 1)
        return values / self._crlb if self._is_ratio else values


def _error_panel(trials: TrialEstimates, settings: CommonSettings, plot: ErrorPlot) -> Panel:
    """Draw the bounds and each estimator's error against n."""
    counts = np.array(trials.counts, float)
    bounds = [trials.bounds(n, plot.parameters) for n in trials.counts]
    scale = _ErrorScale(plot, np.array([at_n["crlb"] for at_n in bounds]), settings.axis == "ratio")

    marks: list[Mark] = []
    if scale.has_bound:
        marker = "plus" if len(counts) == 1 else None
        for key in bounds[0]:
            heights = scale.heights([at_n[key] for at_n in bounds])
            marks.append(BOUNDS[key].line(counts, heights, marker=marker))
    subtitle = ""
    for key in trials.study.estimators:
        entry = trials.study.legend[key]
        errors = trials.errors_by_n(key, plot.parameters)
        means = scale.heights(np.transpose([(each.mse, each.low, each.high) for each in errors]))
        medians = scale.heights(np.transpose([(each.median, each.q25, each.q75) for each in errors]))
        heavy = np.array([each.heavy for each in errors])
        marks += error_lines(entry.label, key, entry.style, counts, heavy, means, medians)
        if any(each.median > scale.ceiling for each in errors):
            subtitle = "some are too large to draw"
    return Panel(
        f"mse_{plot.key}",
        plot.title,
        N_AXIS,
        scale.axis,
        (*marks, VerticalRule(f"{settings.n:,}", settings.n, "n")),
        subtitle=subtitle,
        compares=True,
        answer=answers.error_answer(trials, settings.n, plot),
    )


def _histogram_reach(estimates: Sequence[Array], truth: float, bound_sd: float) -> float:
    """Give how far the histogram reaches from the truth. That suits the estimators that work."""
    needs = []  # Each estimator asks for the reach that would show most of its estimates.
    for values in estimates:
        misses = np.abs(values[np.isfinite(values)] - truth)
        need = 1.5 * float(np.quantile(misses, 0.9)) if misses.size else 0
        if need > 0:
            needs.append(need)
    rounding = 1e-9 * abs(truth)
    least = max(min(needs, default=1.0), float(np.nan_to_num(_BELL_SDS * bound_sd)), rounding)
    return 1.2 * max([least, *(need for need in needs if need <= _WIDEST_IN_VIEW * least)])


def _histogram_panel(trials: TrialEstimates, n: int, parameter: int) -> Panel:
    """Draw each estimator's estimates of one parameter, beside the normal law whose variance is the CRLB."""
    study = trials.study
    truth = study.truth[parameter]
    estimates = {key: trials.estimates(n, key)[:, parameter] for key in study.estimators}
    sd = trials.bounds(n, [parameter])["crlb"] ** 0.5
    reach = _histogram_reach(list(estimates.values()), truth, sd)
    bars = _BARS_FOR_FEW if trials.trials < _FEW_TRIALS else _BARS
    edges = truth + np.linspace(-reach, reach, bars + 1)

    marks: list[Mark] = []
    much_unseen = []
    for key, values in estimates.items():
        entry = study.legend[key]
        if (values != truth).any():  # An exact estimator would be one bar that dwarfs the others.
            marks.append(entry.histogram(values, edges, Style(entry.style.colour, weight=0.7)))
        unseen = (np.abs(values - truth) > reach).mean()
        if unseen > _MUCH_UNSEEN:
            much_unseen.append(f"{unseen:.0%} of {entry.label}")
    if np.isfinite(sd):
        grid = np.linspace(edges[0], edges[-1], 200)
        marks.append(BOUNDS["crlb"].line(grid, normal_density(grid, truth, sd), "Normal at the CRLB"))
    name = study.spoken_name(parameter)
    return Panel(
        "histogram",
        f"Estimates of {name}",
        Axis(name, includes=(edges[0], edges[-1])),
        Axis("Density", includes=(0,)),
        (*marks, VerticalRule("true", truth)),
        subtitle=f"out of view: {', '.join(much_unseen)}" if much_unseen else f"n = {n:,}",
        answer=answers.error_answer(trials, n, study.plot_of(parameter)),
    )


def _bias_panel(trials: TrialEstimates, n: int, parameter: int) -> Panel:
    """Show each estimator's bias, variance and MSE/CRLB for one parameter, and any failures."""
    study = trials.study
    errors = {key: trials.errors(n, key, [parameter]) for key in study.estimators}
    any_failed = any(each.failed for each in errors.values())
    columns = ["Bias", "Variance", "MSE/CRLB", "From", "To"]
    if any_failed:
        columns.append("Failed")
    rows = []
    for key, each in errors.items():
        ratio = trials.ratio(n, key, parameter)
        numbers = [each.bias, each.variance, ratio.value, ratio.low, ratio.high]
        if any_failed:
            numbers.append(each.failed)
        rows.append(study.legend[key].row(numbers))
    sheet = Sheet(study.spoken_name(parameter), tuple(columns), tuple(rows))
    return sheet_panel(
        "bias_and_variance",
        "Bias and variance",
        sheet,
        f"n = {n:,}; From and To are the ratio's 95% band",
        width=1.3,
    )
