"""The sentence above the errors against the SNR shift: who keeps up with the oracle, and who gets worse."""

import math

from estlab.engine.core.charts import short
from estlab.engine.labs.linear.answer import headline_pair
from estlab.engine.labs.linear.comparison import DECIBELS
from estlab.engine.labs.linear.curve_statistics import CurveStatistics
from estlab.engine.labs.linear.plan import ORACLE_COLUMN, Sweep
from estlab.engine.labs.linear.verdict import amount, decibels, verdict


def shift_answer(curves: CurveStatistics, sweep: Sweep) -> str:
    """Say how two estimators fare at the current shift, and name one that less noise would harm."""
    pair = headline_pair(curves)
    if pair is None:
        return ""
    now = _behind_the_oracle(curves, *pair) or verdict(curves, *pair)
    for column in pair:
        harm = _harm_of_less_noise(curves, sweep, column)
        if harm:
            return f"{now} {harm}"
    return now


def _condition(shift_db: float) -> str:
    """Describe a shift, as in "With 10 dB more noise in use"."""
    if shift_db == 0:
        return "With the same noise in use"
    return f"With {short(abs(shift_db), 4)} dB {'less' if shift_db > 0 else 'more'} noise in use"


def _behind_the_oracle(curves: CurveStatistics, first: int, second: int) -> str:
    """Say how far each of two columns lies above the oracle, if both surely do."""
    phrases = []
    for column in (first, second):
        gap = curves.gaps(ORACLE_COLUMN, column).at(curves.plan.current)
        if not (gap.decided and gap.db > 0):
            return ""
        phrases.append(f"{curves.estimator(column).label} is {amount(gap)} behind")
    of_first, of_second = phrases
    return f"{_condition(curves.settings.snr_shift_db)}, {of_first} the oracle, and {of_second}."


def _harm_of_less_noise(curves: CurveStatistics, sweep: Sweep, column: int) -> str:
    """Say so if a column's error is surely larger with less noise in use than with no shift.

    It looks at the current shift if that means less noise, and else at the sweep's largest.
    """
    row_of = dict(zip(sweep.values, sweep.rows, strict=True))
    row_of[curves.settings.snr_shift_db] = curves.plan.current
    shift = curves.settings.snr_shift_db if curves.settings.snr_shift_db > 0 else max(row_of)
    if shift <= 0 or 0 not in row_of:
        return ""
    rows = [row_of[0], row_of[shift]]
    if not curves.banded[rows, column].all():
        return ""
    unshifted, cleaner = means = curves.mean[rows, column]
    db = DECIBELS * math.log(cleaner / unshifted)
    # However the two means move together, their ratio is no less sure than this.
    margin = DECIBELS * (curves.reach[rows, column] / means).sum()
    if db <= margin:
        return ""
    name = curves.estimator(column).label
    return f"{_condition(shift)}, {name} is {decibels(db, margin)} worse than with no shift."
