"""The sentences and notes of many trials. tests/engine/test_classical_answers.py checks their claims."""

from collections.abc import Sequence

import numpy as np

from estlab.engine.core.wording import counted, in_words, short
from estlab.engine.labs.classical.common.errors import INDEX_FOR_MSE, INDEX_FOR_STDERR, OVERFLOW, Errors
from estlab.engine.labs.classical.common.study import ErrorPlot
from estlab.engine.labs.classical.common.trials import TrialEstimates

_NO_BAND = "A point has no band if it has too few trials, a failed fit or a risk of a heavy tail."


def error_answer(trials: TrialEstimates, n: int, plot: ErrorPlot) -> str:
    """Give each estimator's error at n. An MSE is divided by the CRLB, if there is one."""
    study = trials.study
    if not study.estimators:
        return ""
    crlb = trials.bounds(n, plot.parameters)["crlb"]
    by_bound = plot.unit == "mse" and np.isfinite(crlb)

    def as_number(mse: float) -> str:
        if plot.unit != "mse":
            return f"{short(100 * mse, 2)}%"
        return short(mse / crlb if by_bound else mse, 2)

    amounts = []
    for key in study.compared:
        errors = trials.errors(n, key, plot.parameters)
        amount = _why_no_number(trials, key, plot, errors) or as_number(errors.mse)
        amounts.append(f"{amount} for {study.legend[key].label}")
    subject = f"{plot.subject}, divided by the CRLB," if by_bound else plot.subject
    return f"At n = {n:,} {subject} is {in_words(amounts)} ({counted(trials.trials, 'trial')})."


def _why_no_number(trials: TrialEstimates, estimator: str, plot: ErrorPlot, errors: Errors) -> str:
    """Give the word that stands in for an MSE which the trials cannot support, or else nothing."""
    study = trials.study
    if study.tail_index(estimator) <= INDEX_FOR_MSE and study.tail_is_certain(plot.parameters):
        return "infinite"
    # A mean over the other trials would hide the worst ones, such as those in which LMS diverged.
    if errors.trials < trials.trials:
        return "unknown"
    if errors.mse >= OVERFLOW / (2 * errors.trials):
        return "too large to compute"
    return "unsettled" if errors.heavy else ""


def _errors_of_all_parameters(trials: TrialEstimates, estimator: str) -> list[Errors]:
    return trials.errors_by_n(estimator, range(len(trials.study.parameters)))


def failure_notes(trials: TrialEstimates) -> list[str]:
    """Count each estimator's failed fits, over all the sample sizes."""
    fits = trials.trials * len(trials.counts)
    notes = []
    for key in trials.study.estimators:
        errors = _errors_of_all_parameters(trials, key)
        failed = sum(each.failed for each in errors)
        lost = fits - sum(each.trials for each in errors)
        if failed:
            fate = f"; {lost:,} gave no number and are left out" if lost else ""
            notes.append(
                f"{trials.study.legend[key].label}: {failed:,} of {fits:,} fits did not converge{fate}."
            )
    return notes


def curve_notes(trials: TrialEstimates, plots: Sequence[ErrorPlot]) -> list[str]:
    """Explain each curve that is missing, has hollow marks, or has no band."""
    study = trials.study
    notes = []
    with_light_tails: list[Errors] = []
    for key in study.compared:
        label = study.legend[key].label
        if all(each.mse == 0 for each in _errors_of_all_parameters(trials, key)):
            notes.append(f"{label}: its error is 0, which a log axis cannot show.")
        if study.tail_index(key) <= INDEX_FOR_STDERR:
            notes.append(f"{label}: hollow marks are medians, as {_heavy_tail_reason(trials, key, plots)}.")
        else:
            for plot in plots:
                with_light_tails += trials.errors_by_n(key, plot.parameters)
    if any(each.heavy for each in with_light_tails):
        notes.append("Where a few wild or failed fits give most of the MSE, a hollow mark shows the median.")
    if any(each.mse > 0 and not each.heavy and np.isnan(each.low) for each in with_light_tails):
        notes.append(_NO_BAND)
    return notes


def _heavy_tail_reason(trials: TrialEstimates, estimator: str, plots: Sequence[ErrorPlot]) -> str:
    """Say what is known of an estimator's heavy tail, in all of these plots."""
    study = trials.study
    if not all(study.tail_is_certain(plot.parameters) for plot in plots):
        return "X has heavy tails"
    if study.tail_index(estimator) <= INDEX_FOR_MSE:
        return "the squared error has no mean"
    return "the squared error has no variance"
