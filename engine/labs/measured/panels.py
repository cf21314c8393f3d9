"""Learning curves, estimates against the truth, and residuals."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engine.core import Array
from engine.core.charts import (
    DOTTED,
    Axis,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Points,
    Sheet,
    SheetRow,
    Style,
    VerticalRule,
    View,
    sheet_panel,
    short,
)
from engine.labs.measured.results import Results
from engine.labs.measured.settings import SAMPLE_CREDIT
from engine.parts.error_bars import NO_BAND, error_lines

_ABOUT = {
    "generative": "Fits x = Hy + μ + white noise and the prior of y, and inverts that model.",
    "generative_mismatched": "The generative rule, with the correlations between the targets weakened.",
    "generative_fitted_noise": "With the noise's full covariance, it equals the discriminative rule.",
    "own": "The function in the editor. It gets the training rows, standardised.",
}
_BEST = LegendEntry(
    "all_rows",
    "Least squares, all rows",
    Style("ink", DOTTED, weight=0.8),
    "Its exact error when each row or group is left out in turn, or when the past predicts the last rows.",
)
_BRIEF = {
    "generative": "Gen.",
    "generative_mismatched": "Mism.",
    "discriminative": "Disc.",
    "generative_fitted_noise": "Fitted",
    "ridge": "Ridge",
}
_GUIDE = Style("ink", weight=0.4)


def view_of(results: Results) -> View:
    study, s = results.study, results.study.settings
    row, curves = study.sizes.index(s.current_size), _curves(results)
    legend = [
        LegendEntry(
            key,
            e.label,
            e.style,
            _ABOUT.get(key, e.help),
            "median " * bool(results.heavy[row, n]) + short(results.middle[row, n]),
        )
        for n, (key, e) in enumerate(study.estimators.items())
    ]
    legend += [_BEST] * any(_BEST.key in mark.tags for mark in curves.marks)
    panels = (curves, _rule(results)), tuple(_example(results))
    return View(
        panels,
        tuple(legend),
        note=f"{s.remark()} {results.split_in_words()}",
        credit=SAMPLE_CREDIT * (not s.file),
    )


def _curves(results: Results) -> Panel:
    study, x = results.study, np.array(results.study.sizes, float)
    marks: list[Mark] = [VerticalRule(f"{study.settings.current_size:,}", study.settings.current_size, "n_t")]
    marks += [VerticalRule("crossover", crossover.n_t) for crossover in results.crossovers()[-1:]]
    for fitted in results.state.fitted:
        if fitted.best_linear > 0:
            marks.append(
                Line(
                    _BEST.label,
                    (_BEST.key,),
                    _BEST.style,
                    x,
                    np.full(len(x), fitted.best_linear),
                    reference=True,
                )
            )
    for column, (key, estimator) in enumerate(study.estimators.items()):
        band = results.bands[..., column]
        marks += error_lines(estimator.label, key, estimator.style, x, results.heavy[:, column], band, band)
    notes = [results.verdict(), "Hollow marks: median and quartiles." * bool(results.heavy.any())]
    notes.append(NO_BAND if results.trials == study.settings.trials and results.rough.any() else "")
    axes = Axis("Training rows n_t", log=True, whole=True), Axis("MSE / variance", log=True)
    note, about = " ".join(filter(None, notes)), "on held-out rows; guessing the mean scores 1"
    return Panel(
        "mse_vs_n_t",
        "Learning curves",
        *axes,
        tuple(marks),
        note=note,
        subtitle=about,
        compares=True,
        width=1.7,
    )


def _rule(results: Results) -> Panel:
    """Each observation's weight, in sds of the target for one sd of itself, which makes them comparable."""
    study = results.study
    target, names = _shown(results), study.picked.observations
    title, about = f"The rule for {study.picked.targets[target][:14]}", "on all rows"
    weights = {
        key: matrix[1:, target] * study.spreads[0] / study.spreads[1][target]
        for fitted in results.state.fitted
        for key, matrix in fitted.coefficients.items()
    }
    if len(names) <= 9 and 0 < len(weights) <= 3:
        rows = tuple(
            SheetRow(name[:18], "ink", tuple(w[n] for w in weights.values())) for n, name in enumerate(names)
        )
        heads = tuple(_BRIEF.get(key, key[:6]) for key in weights)
        return sheet_panel("rule", title, Sheet("Weight", heads, rows, digits=2), "in sds, on all rows")
    x = np.arange(1.0, len(names) + 1)
    lines = tuple(
        Line(
            e.label,
            (e.key,),
            replace(e.style, marker=e.style.marker if len(x) <= 20 else None, weight=0.6),
            x,
            w,
        )
        for e, w in ((study.estimators[key], w) for key, w in weights.items())
    )
    zero = Line("No weight", (), _GUIDE, x[[0, -1]], np.zeros(2))
    return Panel(
        "rule", title, Axis("Observation", whole=True), Axis("Weight, in sds"), (zero, *lines), subtitle=about
    )


def _shown(results: Results) -> int:
    return (results.study.settings.shown_target - 1) % len(results.study.picked.targets)


def _example(results: Results) -> Iterator[Panel]:
    study, target, (example,) = results.study, _shown(results), results.state.example
    name, truth = study.picked.targets[target][:30], study.rows[1][example.rows, target]
    about = f"one trial, n_t = {study.settings.current_size:,}"

    def dots(x: Array, less: Array | float) -> Iterator[Points]:
        for key, estimates in example.estimates.items():
            estimator, size = study.estimators[key], np.full(len(x), 1.1 if len(x) < 100 else 0.7)
            yield Points(estimator.label, (key,), estimator.style, x, estimates[:, target] - less, size)

    ends = np.array([truth.min(), truth.max()])
    marks: tuple[Mark, ...] = Line("Exact", (), _GUIDE, ends, ends), *dots(truth, 0.0)
    yield Panel(
        "estimates", "Estimate against truth", Axis(f"True {name}"), Axis("Estimate"), marks, subtitle=about
    )
    # In a time series, drift shows against the row. Otherwise a bend shows against the truth.
    selection = study.picked.selection
    in_order = study.past_and_future is not None
    x = (
        selection.table.arrays["lines"][selection.reasons == 0][example.rows].astype(float)
        if in_order
        else truth
    )
    marks = Line("No error", (), _GUIDE, np.array([x.min(), x.max()]), np.zeros(2)), *dots(x, truth)
    across = Axis("Row of the file", whole=True) if in_order else Axis(f"True {name}")
    yield Panel("residuals", "Residuals", across, Axis("Estimate − truth"), marks, subtitle=about)
