"""The data lab's views, and its panel of learning curves."""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from estlab.engine.core.charts import Axis, LegendEntry, Mark, Panel, Tab, VerticalRule, View, short
from estlab.engine.core.wording import joined
from estlab.engine.lab_common.error_bars import error_lines
from estlab.engine.labs.measured.fitting import TableStudy
from estlab.engine.labs.measured.learning_curves import FEWEST_ROWS_FOR_BAND, LearningCurves
from estlab.engine.labs.measured.legend import ALL_ROWS, ENTRIES
from estlab.engine.labs.measured.row_panels import estimates_panel, residuals_panel, split_panels
from estlab.engine.labs.measured.rule_panels import rule_panels
from estlab.engine.labs.measured.sentences import (
    crossover_in_words,
    main_answer,
    pair_has_skill,
    split_in_words,
    winners,
)
from estlab.engine.labs.measured.settings import SAMPLE_CREDIT
from estlab.engine.labs.measured.skill import blind_guesses
from estlab.engine.labs.measured.state import MeasuredState

TABS = (
    Tab("winner", "Who wins", (("estimates", "mse_vs_n_t"),)),
    Tab("rows", "The rows", (("rows", "split"),)),
    Tab("rule", "The rule", (("rule", "best_rule"),)),
    Tab("residuals", "Residuals", (("residuals",),)),
)

# The linear lab's help for these speaks of a prior and a noise level that are given.
_HELP = {
    "generative": "Fits x = Hy + μ + white noise and the prior of y, and inverts that model.",
    "generative_mismatched": "The generative rule, with the correlations between the targets weakened.",
    "generative_fitted_noise": "With the noise's full covariance, it equals the discriminative rule.",
    "generative_cautious": "The generative rule, allowing for the error in its fitted H. It is ours.",
}
_NO_BAND = f"A band needs enough trials, and {FEWEST_ROWS_FOR_BAND} training rows."
_TOLD = "only the training rows. Any prior or noise level is measured on those"
_ENTRY_OF_KEY = {entry.key: entry for entry in ENTRIES}


def view_of(study: TableStudy, state: MeasuredState, wanted: Container[str]) -> View:
    """Return the panels. The two that show the split are slow in a large table, so they wait until wanted."""
    curves = LearningCurves(study, state.tally)
    answer = main_answer(study, state, curves)
    leaders = winners(study, state, curves)
    best = leaders[0] if leaders else None
    (example,) = state.example
    rows = [
        (
            replace(estimates_panel(study, example), answer=answer),
            replace(_curves_panel(study, state, curves), answer=answer),
        ),
        (*rule_panels(study, state, best), residuals_panel(study, example)),
    ]
    if "rows" in wanted or "split" in wanted:
        rows.append(split_panels(study, state))
    return View(
        tuple(rows),
        (*_estimator_entries(study, curves), *ENTRIES),
        note=joined([study.settings.remark(), split_in_words(study)]),
        credit="" if study.settings.file else SAMPLE_CREDIT,
    ).with_used_legend(also=study.estimators)


def _estimator_entries(study: TableStudy, curves: LearningCurves) -> list[LegendEntry]:
    """Return each estimator's legend entry, with its score at the current size."""
    entries = []
    for key, estimator in study.estimators.items():
        score = short(curves.score(key))
        value = f"median {score}" if curves.is_median(key) else score
        entry = replace(estimator, told=_TOLD).entry
        entries.append(replace(entry, help=_HELP.get(key, estimator.help), value=value))
    return entries


def _curves_panel(study: TableStudy, state: MeasuredState, curves: LearningCurves) -> Panel:
    """Return the scores against the training size, beside the levels to judge them by."""
    sizes = np.array(curves.sizes, float)
    current = study.settings.current_size
    marks: list[Mark] = [VerticalRule(f"{current:,}", current, "n_t")]
    notes = []
    if pair_has_skill(study, state, curves):
        notes.append(crossover_in_words(curves))
        if crossovers := curves.crossovers():
            marks.append(VerticalRule("crossover", crossovers[-1].n_t))
    for guess in blind_guesses(study.rows):
        marks.append(_ENTRY_OF_KEY[guess.key].level(sizes, guess.score))
    for fitted in state.fitted:
        if fitted.best_linear > 0:  # A log axis has no place for 0 or NaN.
            marks.append(ALL_ROWS.level(sizes, fitted.best_linear))
    for column, (key, estimator) in enumerate(study.estimators.items()):
        band = curves.bands[..., column]
        marks += error_lines(
            estimator.label, key, estimator.style, sizes, curves.heavy[:, column], band, band
        )

    if curves.heavy.any():
        notes.append("Hollow marks: median and quartiles.")
    if curves.trials == study.settings.trials and curves.lacks_a_band:
        notes.append(_NO_BAND)
    return Panel(
        "mse_vs_n_t",
        "Error on unseen rows",
        Axis("Training rows n_t", log=True, whole=True),
        Axis("Score: MSE ÷ variance", log=True),
        tuple(marks),
        note=joined(notes),
        subtitle="lower is better",
        compares=True,
        width=1.25,
    )
