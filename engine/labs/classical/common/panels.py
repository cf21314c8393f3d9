"""The panels of many trials: MSE against n, the histogram of estimates, and bias beside variance."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from engine.core import Array, charts
from engine.core.charts import DASHED, Axis, LegendEntry, Mark, Panel, Style, VerticalRule, View
from engine.labs.classical.common.results import Results
from engine.labs.classical.common.settings import CommonSettings
from engine.labs.classical.common.study import Plot
from engine.parts.error_bars import error_lines

BOUNDS = {
    "crlb": LegendEntry(
        "crlb", "CRLB", Style("ink", weight=0.8), "No unbiased estimator has a smaller variance."
    ),
    "fair_limit": LegendEntry(
        "fair_limit",
        "(1 + n/m) × CRLB",
        Style("ink", DASHED, weight=0.6),
        "The fair limit when the law of Z is known only through m samples.",
    ),
}
N_AXIS = Axis("Samples n", log=True, whole=True)
_WILD = 1e16  # times the CRLB: anything larger would flatten the other curves


def error_view(results: Results, s: CommonSettings, own: list[Panel]) -> View:
    study = results.study
    curves = [*own, *(_curves(results, s, plot) for plot in study.plots())]
    parameter = min(s.shown_parameter, study.choices) - 1
    below = _histogram(results, s.n, parameter), _sheet(results, s.n, parameter)
    used = {tag for panel in (*curves, *below) for mark in panel.marks for tag in mark.tags}
    legend = *map(study.entry, study.estimators), *(e for e in BOUNDS.values() if e.key in used)
    return View((tuple(curves), below), legend, note=" ".join(_notes(results)))


def _notes(results: Results) -> Iterator[str]:
    study = results.study
    yield from study.notes()
    for key in study.estimators:
        label = study.legend[key].label
        errors = [results.errors(n, key, range(len(study.parameters))) for n in results.counts]
        if all(each.mse == 0 for each in errors):
            yield f"{label}: its error is 0, which a log axis cannot show."
        if (tail := study.tail(key)) <= 4:
            missing = "mean" if tail <= 2 else "variance"
            yield f"{label}: hollow marks are medians, as the squared error has no {missing}."
        if failed := sum(each.failed for each in errors):
            lost = sum(results.trials - each.trials for each in errors)
            fate = f"; {lost:,} gave no number and are left out" if lost else ""
            yield f"{label}: {failed:,} of {results.trials * len(errors):,} fits did not converge{fate}."
    if any(
        results.errors(n, key, plot.parameters).ruled_by_failures
        for n, key, plot in product(results.counts, study.estimators, study.plots())
    ):
        yield "Where failed fits give most of the MSE, a hollow mark shows the median."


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
        heavy = np.array([study.tail(key) <= 4 or e.ruled_by_failures for e in errors])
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
            style = Style(study.legend[key].style.colour, weight=0.7)
            marks.append(
                charts.histogram(study.legend[key].label, (key,), style, values[np.isfinite(values)], edges)
            )
    if np.isfinite(sd):
        grid = np.linspace(edges[0], edges[-1], 200)
        bell = np.exp(-np.minimum(((grid - truth) / sd) ** 2, 200) / 2) / (sd * (2 * np.pi) ** 0.5)
        marks.append(charts.Line("Normal at the CRLB", ("crlb",), BOUNDS["crlb"].style, grid, bell))
    beyond = [
        study.legend[key].label
        for key, values in found.items()
        if (np.abs(values - truth) > reach).mean() > 0.2
    ]
    name = study.parameters[parameter].replace("_", " ")
    axes = Axis(name, quiet=True, includes=(edges[0], edges[-1])), Axis("Density", quiet=True, includes=(0,))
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
        rows.append(charts.SheetRow(study.legend[key].label, study.legend[key].style.colour, numbers, (key,)))
    sheet = charts.Sheet(study.parameters[parameter].replace("_", " "), columns, tuple(rows))
    return charts.sheet_panel(
        "bias_and_variance", "Bias and variance", sheet, f"n = {n:,}; ± is 95%", width=1.4
    )
