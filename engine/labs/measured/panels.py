"""The measured lab's views, with its learning curves and its fitted rules."""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from estlab.engine.core.charts import (
    DOTTED,
    Axis,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Sheet,
    SheetRow,
    Style,
    Tab,
    VerticalRule,
    View,
    sheet_panel,
    short,
)
from estlab.engine.lab_common.error_bars import NO_BAND, error_lines
from estlab.engine.labs.measured.results import FEWEST_TO_JUDGE, Results
from estlab.engine.labs.measured.row_panels import (
    GUIDE,
    SPLIT_LEGEND,
    estimate_panels,
    shown_target,
    split_panels,
)
from estlab.engine.labs.measured.settings import SAMPLE_CREDIT

TABS = (
    Tab("winner", "Who wins", (("estimates", "mse_vs_n_t"),)),
    Tab("rows", "The rows", (("rows", "split"),)),
    Tab("rule", "The rule", (("rule",),)),
    Tab("residuals", "Residuals", (("residuals",),)),
)
_ABOUT = {
    "generative": "Fits x = Hy + μ + white noise and the prior of y, and inverts that model.",
    "generative_mismatched": "The generative rule, with the correlations between the targets weakened.",
    "generative_fitted_noise": "With the noise's full covariance, it equals the discriminative rule.",
}
_BEST = LegendEntry(
    "all_rows",
    "Least squares, all rows",
    Style("ink", DOTTED, weight=0.8),
    "Its exact error when each row or group is left out in turn, or when the past predicts the last rows.",
)


def view_of(results: Results, wanted: Container[str]) -> View:
    study, s = results.study, results.study.settings
    row, curves = study.sizes.index(s.current_size), _curves(results)
    legend = [
        replace(
            e.entry,
            help=_ABOUT.get(key, e.help),
            value="median " * bool(results.heavy[row, n]) + short(results.middle[row, n]),
        )
        for n, (key, e) in enumerate(study.estimators.items())
    ]
    legend += [_BEST] * any(_BEST.key in mark.tags for mark in curves.marks)
    estimates, residuals = estimate_panels(study, results.state.example[0])
    rows = [(replace(estimates, answer=curves.answer), curves), (_rule(results), residuals)]
    if "rows" in wanted or "split" in wanted:
        rows.append(split_panels(study))
        legend += SPLIT_LEGEND
    note = f"{s.remark()} {results.split_in_words()}"
    return View(tuple(rows), tuple(legend), note=note, credit="" if s.file else SAMPLE_CREDIT)


def _answer(results: Results) -> str:
    """Say who errs least at the current size, and by how much in the units of the table."""
    study, size = results.study, results.study.settings.current_size
    leaders, score = results.leaders(study.sizes.index(size))
    start, names = f"With {size:,} training rows,", [study.estimators[key].label for key in leaders]
    if score >= 1:
        return f"{start} no estimator beats guessing the mean."
    if len(study.estimators) == 1:
        verdict = f"{names[0]} leaves"
    elif results.trials < FEWEST_TO_JUDGE:
        verdict = f"{names[0]} leads so far. It leaves"
    elif len(names) == 1:
        verdict = f"{names[0]} does best. It leaves"
    else:
        verdict = f"{names[0]} is level with {names[1] if len(names) == 2 else 'others'}. It leaves"
    if len(study.picked.targets) > 1:
        return f"{start} {verdict} {short(100 * score, 2)}% of the targets' variance."
    name, sd = shown_target(study)[1], study.spreads[1][0]
    return f"{start} {verdict} an error of {short(score**0.5 * sd, 2)} in {name}, whose sd is {short(sd, 2)}."


def _curves(results: Results) -> Panel:
    study, x = results.study, np.array(results.study.sizes, float)
    marks: list[Mark] = [VerticalRule(f"{study.settings.current_size:,}", study.settings.current_size, "n_t")]
    marks += [VerticalRule("crossover", crossover.n_t) for crossover in results.crossovers()[-1:]]
    marks += [_BEST.level(x, fitted.best_linear) for fitted in results.state.fitted if fitted.best_linear > 0]
    for column, (key, estimator) in enumerate(study.estimators.items()):
        band = results.bands[..., column]
        marks += error_lines(estimator.label, key, estimator.style, x, results.heavy[:, column], band, band)
    notes = [results.verdict(), "Hollow marks: median and quartiles." * bool(results.heavy.any())]
    notes.append(NO_BAND if results.trials == study.settings.trials and results.rough.any() else "")
    axes = Axis("Training rows n_t", log=True, whole=True), Axis("MSE / variance", log=True)
    note, about = " ".join(filter(None, notes)), "guessing the mean scores 1"
    return Panel(
        "mse_vs_n_t",
        "Error on unseen rows",
        *axes,
        tuple(marks),
        note=note,
        subtitle=about,
        compares=True,
        width=1.25,
        answer=_answer(results),
    )


def _rule(results: Results) -> Panel:
    """Draw each observation's weight, in sds of the target for one sd of itself, so that they compare."""
    study = results.study
    (target, name), names = shown_target(study), study.picked.observations
    title, about = f"The rule for {name}", "fitted to all rows"
    answer = (
        f"A weight says by how many sds the estimate of {name} moves when that observation rises by one sd."
    )
    weights = {
        key: matrix[1:, target] * study.spreads[0] / study.spreads[1][target]
        for fitted in results.state.fitted
        for key, matrix in fitted.coefficients.items()
    }
    if len(names) <= 9 and 0 < len(weights) <= 3:
        rows = tuple(
            SheetRow(name[:30], "ink", tuple(w[n] for w in weights.values())) for n, name in enumerate(names)
        )
        heads = tuple(study.estimators[key].label for key in weights)
        return sheet_panel("rule", title, Sheet("Weight", heads, rows, digits=2), about, answer=answer)
    x = np.arange(1.0, len(names) + 1)
    entries = (study.estimators[key].entry for key in weights)
    lines = (
        e.line(x, weights[e.key], marker=e.style.marker if len(x) <= 20 else None, weight=0.6)
        for e in entries
    )
    zero = Line("No weight", (), GUIDE, x[[0, -1]], np.zeros(2))
    axes = Axis(f"Observation, from {names[0][:20]} to {names[-1][:20]}", whole=True), Axis("Weight, in sds")
    return Panel("rule", title, *axes, (zero, *lines), subtitle=about, answer=answer)
