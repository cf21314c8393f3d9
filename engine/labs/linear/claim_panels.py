"""The view "Claimed error": the MSE that each rule expects of itself, beside the MSE that it has."""

import math
from collections.abc import Container
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import (
    LegendEntry,
    Line,
    Mark,
    Panel,
    Sheet,
    Style,
    Tab,
    VerticalRule,
    sheet_panel,
)
from estlab.engine.labs.linear.comparison import DECIBELS, Comparison
from estlab.engine.labs.linear.curve_lines import SCALES, estimator_lines, in_units, path_of
from estlab.engine.labs.linear.curve_statistics import CurveStatistics
from estlab.engine.labs.linear.plan import ORACLE_COLUMN
from estlab.engine.labs.linear.sweep_panels import held_text, medians_note
from estlab.engine.labs.linear.sweeps import SWEEPS
from estlab.engine.labs.linear.verdict import decibels

CLAIMS = Tab("claims", "Claimed error", (("claims", "claims_table"),))

_RIGHT_DB = 0.1  # A claim that is surely this close to the error is called right.
_ROUGHLY_RIGHT_DB = 0.5  # One that may be further off than this is not judged yet.
_MOST_RULES_NAMED = 3
_CLAIMED = LegendEntry(
    "claimed",
    "Pale line: the MSE that the rule claims",
    Style("grey", weight=3.2, faint=True),
    "The MSE that a rule expects of itself. A claim of 0 has no place on a dB axis.",
)


class _Claimant(NamedTuple):
    """A rule that learns and makes a claim: its column among the errors, and its column among the claims."""

    error: int
    claim: int


class _Shortfall(NamedTuple):
    """By how many dB a rule's mean claim lies below its mean error, at the current setting."""

    name: str
    db: float
    margin: float  # A smaller shortfall may be chance.


def claim_panels(curves: CurveStatistics, wanted: Container[str]) -> tuple[Panel, ...]:
    """Give the wanted panels of the view. There are none unless a linear rule learns."""
    claimants = _claimants(curves)
    if not claimants or not any(key in wanted for row in CLAIMS.rows for key in row):
        return ()
    if curves.claims is None:
        note = "This run was saved without its claims. Restart it to see them."
        return (replace(_curves_panel(curves, claimants, []), note=note),)
    lines = [_claim_line(curves, curves.claims, claimant) for claimant in claimants]
    answer = _answer(curves, curves.claims, claimants)
    panels = (
        replace(_curves_panel(curves, claimants, lines), answer=answer),
        _table_panel(curves, curves.claims, claimants),
    )
    return tuple(panel for panel in panels if panel.key in wanted)


def _claimants(curves: CurveStatistics) -> list[_Claimant]:
    claimants = []
    for column in curves.columns().values():
        claim = curves.claim_column(column)
        if claim is not None and curves.estimator(column).learns:
            claimants.append(_Claimant(column, claim))
    return claimants


def _curves_panel(curves: CurveStatistics, claimants: list[_Claimant], claim_lines: list[Line]) -> Panel:
    """Give the panel of the rules' errors along one sweep, with the lines of their claims behind."""
    sweep = curves.plan.claims_sweep
    swept = SWEEPS[sweep.key]
    now = getattr(curves.settings, sweep.key)
    path = path_of(curves, sweep)
    marks: list[Mark] = []
    for claimant in reversed(claimants):
        marks += estimator_lines(curves, claimant.error, path)
    return Panel(
        "claims",
        "Real and claimed MSE",
        swept.axis,
        SCALES[curves.settings.scale],
        (*claim_lines, *marks, VerticalRule(swept.spell(now), now, sweep.key)),
        (_CLAIMED,),
        note=medians_note(curves, path.rows),
        subtitle=held_text(curves.settings, sweep.key),
        width=1.8,
    )


def _claim_line(curves: CurveStatistics, claims: Comparison, claimant: _Claimant) -> Line:
    """Give the pale line of one rule's claims, in its colour."""
    path = path_of(curves, curves.plan.claims_sweep)
    estimator = curves.estimator(claimant.error)
    values = _typical(claims, path.rows, claimant.claim)
    if curves.settings.scale == "ratio":
        values = values / _typical(claims, path.rows, ORACLE_COLUMN)
    style = replace(_CLAIMED.style, colour=estimator.style.colour)
    if len(path.x) == 1:  # A single value makes no line, so it needs a marker.
        style = replace(style, marker="plus", weight=2)
    name = f"{estimator.label}, claimed"
    return Line(name, (estimator.key, _CLAIMED.key), style, path.x, in_units(curves, values))


def _typical(errors: Comparison, rows: list[int], column: int) -> Array:
    """Give a column's means at these points, with the median wherever the mean is not reliable."""
    return np.where(errors.heavy, errors.median, errors.mean)[rows, column]


def _table_panel(curves: CurveStatistics, claims: Comparison, claimants: list[_Claimant]) -> Panel:
    """Give the table of each rule's claim and its error at the current setting."""
    current = [curves.plan.current]
    rows = []
    has_median = False
    for claimant in claimants:
        errors = np.concatenate(
            [_typical(claims, current, claimant.claim), _typical(curves, current, claimant.error)]
        )
        claimed, real = DECIBELS * np.log(np.where(errors > 0, errors, np.nan))
        rows.append(curves.estimator(claimant.error).entry.row((claimed, real)))
        has_median |= bool(claims.heavy[current, claimant.claim] | curves.heavy[current, claimant.error])
    note = "A generative rule claims its posterior's variance, and a discriminative one its training error."
    if has_median:
        note += " Medians stand in for means that are not reliable."
    sheet = Sheet("Rule", ("Claims", "Has"), tuple(rows), decimals=1)
    return sheet_panel("claims_table", "MSE in dB", sheet, subtitle=held_text(curves.settings), note=note)


def _answer(curves: CurveStatistics, claims: Comparison, claimants: list[_Claimant]) -> str:
    """Judge the claims that the run can judge, the worst first. Of many, it names the worst and the best."""
    shortfalls = [_shortfall(curves, claims, claimant) for claimant in claimants]
    known = [shortfall for shortfall in shortfalls if shortfall and _judgement(shortfall)]
    known.sort(key=lambda shortfall: -abs(shortfall.db))
    del known[_MOST_RULES_NAMED - 1 : -1]
    sentences = [f"{shortfall.name} {_judgement(shortfall)}." for shortfall in known]
    return " ".join(sentences) or "These trials cannot tell whether the claims are right."


def _shortfall(curves: CurveStatistics, claims: Comparison, claimant: _Claimant) -> _Shortfall | None:
    """Give a rule's shortfall, unless one of the two means has no band."""
    row = curves.plan.current
    name = curves.estimator(claimant.error).label
    claimed = claims.mean[row, claimant.claim]
    if claimed == 0:
        return _Shortfall(name, math.inf, margin=0.0)
    if not (curves.banded[row, claimant.error] and claims.banded[row, claimant.claim]):
        return None
    real = curves.mean[row, claimant.error]
    # The two means share their trials, and their ratio is no less sure than the sum of their bands.
    reach = curves.reach[row, claimant.error] / real + claims.reach[row, claimant.claim] / claimed
    return _Shortfall(name, DECIBELS * math.log(real / claimed), DECIBELS * reach)


def _judgement(shortfall: _Shortfall) -> str:
    """Give the words that follow a rule's name, or none if its shortfall is not sure enough for any."""
    size = abs(shortfall.db)
    if math.isinf(size):
        return "claims no error at all"
    if size + shortfall.margin <= _RIGHT_DB:
        return f"is right to within {_RIGHT_DB} dB"
    if size > shortfall.margin:
        side = "little" if shortfall.db > 0 else "much"
        return f"claims {decibels(size, shortfall.margin)} too {side} error"
    bound = math.ceil((size + shortfall.margin) / _RIGHT_DB) * _RIGHT_DB
    return f"is right to within {bound:.1f} dB" if bound <= _ROUGHLY_RIGHT_DB else ""
