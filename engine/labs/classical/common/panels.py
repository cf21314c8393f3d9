"""The panels of many trials: MSE against n, the histogram of estimates, and bias beside variance."""

from collections.abc import Container, Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from estlab.engine.core import Array, charts
from estlab.engine.core.charts import (
    DASHED,
    Axis,
    LegendEntry,
    Mark,
    Panel,
    Style,
    Tab,
    VerticalRule,
    View,
    short,
)
from estlab.engine.core.wording import in_words
from estlab.engine.lab_common.error_bars import NO_BAND, error_lines
from estlab.engine.labs.classical.common.results import Results
from estlab.engine.labs.classical.common.settings import CommonSettings
from estlab.engine.labs.classical.common.study import Plot

BOUNDS = {
    "crlb": LegendEntry(
        "crlb",
        "CRLB",
        Style("ink", weight=0.8),
        "No unbiased estimator has a smaller MSE than this Cramér-Rao lower bound.",
    ),
    "fair_limit": LegendEntry(
        "fair_limit",
        "(1 + n/m) × CRLB",
        Style("ink", DASHED, weight=0.6),
        "The fair limit when the law of Z is known only through m samples.",
    ),
}
N_AXIS = Axis("Samples n", log=True, whole=True)
ESTIMATES_TAB = Tab("estimates", "Estimates", (("histogram", "bias_and_variance"),))
_WILD = 1e16  # times the CRLB: anything larger would flatten the other curves


def error_view(results: Results, s: CommonSettings, own: tuple[Panel, ...], wanted: Container[str]) -> View:
    study = results.study
    plots = [plot for plot in study.plots() if f"mse_{plot.key}" in wanted]
    curves = tuple(_curves(results, s, plot) for plot in plots)
    at_n: tuple[Panel, ...] = ()
    if any(key in wanted for key in ESTIMATES_TAB.rows[0]):
        parameter = min(s.shown_parameter, study.choices) - 1
        answer = _answer(results, s.n, Plot("", "", (parameter,)))
        at_n = replace(_histogram(results, s.n, parameter), answer=answer), _sheet(results, s.n, parameter)
    legend = *map(study.entry, study.legend), *BOUNDS.values()
    notes = list(study.notes())
    if curves or at_n:
        notes += _failures(results)
    if curves:
        notes += _how_drawn(results, plots)
    view = View(tuple(filter(None, (curves, at_n, own))), legend, note=" ".join(notes))
    return view.with_used_legend(also=study.estimators)


def _answer(results: Results, n: int, plot: Plot) -> str:
    study, crlb = results.study, results.bounds(n, plot.parameters)["crlb"]
    by_bound = plot.unit == "mse" and np.isfinite(crlb)

    def amount(key: str) -> str:
        errors = results.errors(n, key, plot.parameters)
        if np.isnan(errors.mse):
            return "infinite" if study.tail(key) <= 2 else "unsettled"
        if plot.unit == "mse":
            return short(errors.mse / crlb if by_bound else errors.mse, 2)
        return f"{short(100 * errors.mse, 2)}%"

    names = in_words(study.parameters[p].replace("_", " ") for p in plot.parameters)
    subject = plot.subject or f"the MSE of {names}"
    amounts = [f"{amount(key)} for {study.legend[key].label}" for key in study.estimators]
    unit = ", divided by the CRLB," if by_bound else ""
    return f"At n = {n:,} {subject}{unit} is {in_words(amounts)}." if amounts else ""


def _failures(results: Results) -> Iterator[str]:
    study = results.study
    for key in study.estimators:
        errors = [results.errors(n, key, range(len(study.parameters))) for n in results.counts]
        if failed := sum(each.failed for each in errors):
            fits, lost = results.trials * len(errors), sum(results.trials - each.trials for each in errors)
            fate = f"; {lost:,} gave no number and are left out" if lost else ""
            yield f"{study.legend[key].label}: {failed:,} of {fits:,} fits did not converge{fate}."


def _how_drawn(results: Results, plots: list[Plot]) -> Iterator[str]:
    study = results.study
    for key in study.estimators:
        label = study.legend[key].label
        if all(results.errors(n, key, range(len(study.parameters))).mse == 0 for n in results.counts):
            yield f"{label}: its error is 0, which a log axis cannot show."
        if (tail := study.tail(key)) <= 4:
            missing = "mean" if tail <= 2 else "variance"
            yield f"{label}: hollow marks are medians, as the squared error has no {missing}."
    drawn = [
        results.errors(n, key, plot.parameters)
        for n, key, plot in product(results.counts, study.estimators, plots)
        if study.tail(key) > 4
    ]
    if any(each.heavy for each in drawn):
        yield "Where a few wild or failed fits give most of the MSE, a hollow mark shows the median."
    if any(each.mse > 0 and not each.heavy and np.isnan(each.band[0]) for each in drawn):
        yield NO_BAND


def _curves(results: Results, s: CommonSettings, plot: Plot) -> Panel:
    study, x = results.study, np.array(results.counts, float)
    bounds = [results.bounds(n, plot.parameters) for n in results.counts]
    crlb = np.array([each["crlb"] for each in bounds])
    ratio = s.axis == "ratio" and plot.unit == "mse" and bool(np.isfinite(crlb).all())

    ceiling = _WILD * np.nan_to_num(crlb, nan=1.0).max()
    middles = (
        results.errors(n, key, plot.parameters).median for n in results.counts for key in study.estimators
    )
    subtitle = "some are too large to draw" if any(median > ceiling for median in middles) else ""

    @np.errstate(divide="ignore")
    def shown(values: object) -> Array:
        numbers = np.maximum(np.array(values, float), 0)
        numbers = np.where(numbers > ceiling, np.nan, numbers) / (crlb if ratio else 1)
        if plot.unit == "db":
            return 10 * np.log10(numbers)
        return np.minimum(numbers, 1) if plot.unit == "share" else numbers

    marks: list[Mark] = []
    for key in bounds[0] if np.isfinite(crlb).all() else ():
        limit = shown([each[key] for each in bounds])
        marks.append(BOUNDS[key].line(x, limit, marker="plus" if len(x) == 1 else None))
    for key in study.estimators:
        entry, errors = study.legend[key], [results.errors(n, key, plot.parameters) for n in results.counts]
        means = shown(np.transpose([(e.mse, *e.band) for e in errors]))
        medians = shown(np.transpose([(e.median, e.q25, e.q75) for e in errors]))
        heavy = np.array([e.heavy for e in errors])
        marks += error_lines(entry.label, key, entry.style, x, heavy, means, medians)
    y = {"db": Axis("dB"), "share": Axis("Share", includes=(0, 1))}.get(
        plot.unit, Axis("MSE / CRLB" if ratio else "MSE", log=True)
    )
    return Panel(
        f"mse_{plot.key}",
        plot.title,
        N_AXIS,
        y,
        (*marks, VerticalRule(f"{s.n:,}", s.n, "n")),
        subtitle=subtitle,
        compares=True,
        answer=_answer(results, s.n, plot),
    )


def _histogram(results: Results, n: int, parameter: int) -> Panel:
    """The range suits the estimators that work. The title says how much of any other lies beyond it."""
    study, truth = results.study, results.study.truth[parameter]
    found = {key: results.estimates(n, key)[:, parameter] for key in study.estimators}
    misses = [np.abs(values[np.isfinite(values)] - truth) for values in found.values()]
    reaches = [reach for each in misses if each.size and (reach := 1.5 * float(np.quantile(each, 0.9))) > 0]
    sd = results.bounds(n, [parameter])["crlb"] ** 0.5
    least = max(min(reaches, default=1.0), float(np.nan_to_num(2.5 * sd)), 1e-9 * abs(truth))
    reach = 1.2 * max([least, *(each for each in reaches if each <= 12 * least)])
    edges = truth + np.linspace(-reach, reach, 22 if results.trials < 300 else 52)
    marks: list[Mark] = []
    for key, values in found.items():
        if (values != truth).any():
            entry = study.legend[key]
            marks.append(entry.histogram(values, edges, Style(entry.style.colour, weight=0.7)))
    if np.isfinite(sd):
        grid = np.linspace(edges[0], edges[-1], 200)
        bell = np.exp(-np.minimum(((grid - truth) / sd) ** 2, 200) / 2) / (sd * (2 * np.pi) ** 0.5)
        marks.append(BOUNDS["crlb"].line(grid, bell, "Normal at the CRLB"))
    beyond = [
        study.legend[key].label
        for key, values in found.items()
        if (np.abs(values - truth) > reach).mean() > 0.2
    ]
    name = study.parameters[parameter].replace("_", " ")
    axes = Axis(name, includes=(edges[0], edges[-1])), Axis("Density", includes=(0,))
    subtitle = f"out of view: {', '.join(beyond)}" if beyond else f"n = {n:,}"
    return Panel(
        "histogram", f"Estimates of {name}", *axes, (*marks, VerticalRule("true", truth)), subtitle=subtitle
    )


def _sheet(results: Results, n: int, parameter: int) -> Panel:
    study = results.study
    found = {key: results.errors(n, key, [parameter]) for key in study.estimators}
    columns = ("Bias", "Variance", "MSE/CRLB", "±", "Failed")[
        : 5 if any(e.failed for e in found.values()) else 4
    ]
    rows = []
    for key, e in found.items():
        ratio, _, high = results.ratio(n, key, parameter)
        numbers = (e.bias, e.variance, ratio, float(f"{high - ratio:.2g}"), e.failed)[: len(columns)]
        rows.append(study.legend[key].row(numbers))
    sheet = charts.Sheet(study.parameters[parameter].replace("_", " "), columns, tuple(rows))
    return charts.sheet_panel(
        "bias_and_variance", "Bias and variance", sheet, f"n = {n:,}; ± is 95%", width=1.15
    )
