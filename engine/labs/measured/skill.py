"""Whether an estimator has learned anything, or only beats a blind guess by chance.

More trials cannot settle that, because they all use the same table. It depends on how many independent
pieces of evidence the table holds: its rows, its groups, or the separate stretches of a series.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from estlab.engine.core import Array
from estlab.engine.labs.measured.fitting import TableStudy
from estlab.engine.labs.measured.legend import GUESS_THE_MEAN, LAST_VALUE
from estlab.engine.labs.measured.rows import Rows
from estlab.engine.labs.measured.state import ExampleEstimates

_FALSE_ALARMS = 0.005  # This is the test's nominal level. docs/measured.md gives the measured rates.
_SPLITS_FOR_A_MEDIAN = 25
_EXACT = 1e-12  # A score below this share of the guess's is an exact fit, which is never chance.
_FEWEST_PIECES = 2  # One piece of evidence says nothing about chance.


class Guess(NamedTuple):
    """A rule that ignores x."""

    key: str
    value: Array  # (N_y,)
    score: float


@lru_cache(maxsize=1)
def blind_guesses(rows: Rows) -> list[Guess]:
    """Return the rules that an estimator has to beat. Those of a series know only its past."""
    if not rows.series:
        return [Guess(GUESS_THE_MEAN.key, rows.y.mean(axis=0), 1.0)]
    past, future = (rows.y[part] for part in rows.series)
    values = {GUESS_THE_MEAN.key: past.mean(axis=0), LAST_VALUE.key: past[-1]}
    return [Guess(key, value, rows.score(value, future)) for key, value in values.items()]


def best_guess(rows: Rows) -> Guess:
    return min(blind_guesses(rows), key=lambda guess: guess.score)


def has_clear_skill(study: TableStudy, example: ExampleEstimates, key: str, score: float) -> bool:
    """Return whether the estimator, with that score, beats the best blind guess by more than chance would.

    It is Student's test of one regressor: t² = (n − 1)·(guess's score / score − 1), for n pieces of evidence.
    """
    pieces = _pieces_of_evidence(study, example, key)
    if pieces < _FEWEST_PIECES:
        return score < _EXACT * _typical_guess(study.rows)
    freedom = pieces - 1
    needed_ratio = 1 + stdtrit(freedom, _FALSE_ALARMS) ** 2 / freedom
    return bool(score * needed_ratio < _typical_guess(study.rows))


@lru_cache(maxsize=1)
def _typical_guess(rows: Rows) -> float:
    """Return the best guess's score, or its median over some trials if that is lower.

    It is lower if a few wild rows hold much of the variance. Most trials are then spared them.
    """
    guess = best_guess(rows)
    if rows.series:
        return guess.score
    scores = []
    for trial in range(_SPLITS_FOR_A_MEDIAN):
        training, held_out = rows.split(trial)
        truth = rows.y[held_out]
        scores.append(min(rows.score(value, truth) for value in (guess.value, rows.y[training].mean(axis=0))))
    return min(guess.score, float(np.median(scores)))


def _pieces_of_evidence(study: TableStudy, example: ExampleEstimates, key: str) -> float:
    """Return the effective number of independent rows on which the estimator is scored."""
    if study.rows.series:
        errors = (example.estimates[key] - study.rows.y[example.rows]) / study.rows.y_sds
        return _effective_length(errors)
    sizes = study.settings.chosen_split.groups.sizes
    return float(sizes.sum() ** 2 / (sizes @ sizes))  # Kish's formula: unequal groups count as fewer.


def _effective_length(errors: Array) -> float:
    """Return n·(1 − r)/(1 + r) for n errors in order of time, whose autocorrelation at lag 1 is r.

    If x really follows y, the errors soon forget their past. If both only wander, the errors wander too,
    and the longest stretch is worth just a few rows.
    """
    steps = np.diff(errors, axis=0)
    if not steps.any():
        return 1.0
    # This is von Neumann's ratio. It stays valid for a few rows, and counts a steady error as a memory.
    one_minus_r = min(float(np.mean(steps**2) / (2 * np.mean(errors**2))), 1.0)
    return len(errors) * one_minus_r / (2 - one_minus_r)
