"""The sentence above the curves: who wins at the current setting, and what would change that."""

import numpy as np

from estlab.engine.core import Array
from estlab.engine.labs.linear.crossings import crossings, read_between
from estlab.engine.labs.linear.plan import Sweep
from estlab.engine.labs.linear.results import LEVEL_DB, Results
from estlab.engine.labs.linear.sweeps import MISMATCHES, SWEEPS

_MISINFORMED, _INFORMED = "generative_mismatched", "generative"
_NO_MATCH = "does not match it"


def curves_answer(results: Results) -> str:
    if not (pair := _headline(results)):
        return ""
    gap = results.gaps(*pair).at(results.plan.current)
    winner, loser = pair if gap.db > 0 else pair[::-1]
    opening = verdict(results, *pair)
    if not gap.decided:
        return opening
    pairs, turn = _pairs_needed(results, winner, loser), _turn(results, winner, loser)
    if remedies := (", but " if pairs.startswith(_NO_MATCH) else ", and ").join(filter(None, (pairs, turn))):
        return f"{lead(results, winner, gap.db)} {_name(results, loser)} {remedies}."
    everywhere = results.gaps(winner, loser).at([row for s in results.plan.sweeps for row in s.rows])
    never = len(everywhere.db) > 1 and (everywhere.decided & (everywhere.db > 0)).all()
    return f"{opening} Their curves never cross here." if never else opening


def verdict(results: Results, first: int, second: int) -> str:
    """Say which of two estimators wins at the current setting."""
    row = results.plan.current
    gap = results.gaps(first, second).at(row)
    winner, loser = (_name(results, column) for column in (first, second)[:: 1 if gap.db >= 0 else -1])
    size, amount = abs(gap.db), _amount(gap.db)
    if gap.by_median:
        column = min(first, second, key=lambda c: (results.moments[row, c], not results.heavy[row, c]))
        lack = "an infinite mean error" if results.moments[row, column] == 0 else "no reliable mean error"
        medians = f"{winner} beats {loser} by {amount}" if size >= LEVEL_DB else "they are level"
        return f"{_name(results, column)} has {lack} here. By their medians, {medians}."
    if size < LEVEL_DB:
        return f"{_name(results, first)} and {_name(results, second)} are level."
    if gap.decided:
        return f"{winner} beats {loser} by {amount}."
    return f"{winner} leads {loser} by {amount}, which may still be chance."


def lead(results: Results, winner: int, db: Array) -> str:
    return f"{_name(results, winner)} wins by {_amount(db)}."


def _amount(db: Array) -> str:
    size = abs(float(db))
    return f"{size:.1f} dB" if size >= 0.095 else f"{size:.1g} dB"


def _name(results: Results, column: int) -> str:
    return results.plan.series[column].estimator.label


def _headline(results: Results) -> tuple[int, ...]:
    """Choose the rivals, with the true prior where that runs too. A network or a user's code comes first."""
    columns, keys = results.columns(), list(results.settings.compared)
    if slow := [key for key, column in columns.items() if results.plan.series[column].estimator.needs_pairs]:
        keys = [slow[0], *(keys[-1:] or [key for key in columns if key != slow[0]][:1])]
    elif _INFORMED in columns and _INFORMED not in keys:
        keys = [_INFORMED if key == _MISINFORMED else key for key in keys]
    return tuple(columns[key] for key in keys) if len(keys) == 2 else ()


def _pairs_needed(results: Results, winner: int, loser: int) -> str:
    """Find where the loser's curve over n_t falls, for good, below the winner's present error."""
    plan, n_t = results.plan, results.settings.n_t
    later = [(n, row) for s in plan.sweeps if s.key == "n_t" for n, row in zip(s.values, s.rows, strict=True)]
    if not (plan.series[loser].estimator.learns and later and later[-1][0] > n_t):
        return ""
    counts, rows = zip(*sorted({*later, (n_t, plan.current)}), strict=True)
    means = np.where(results.heavy, np.nan, results.mean)[list(rows), loser]
    excess = np.log(means / results.mean[plan.current, winner])
    last_behind = int(np.flatnonzero(~(excess <= 0))[-1])
    if last_behind == len(counts) - 1:
        return f"{_NO_MATCH} even with {counts[-1]:,} pairs" if excess[-1] > 0 else ""
    if np.isnan(excess[last_behind]):
        return f"matches it with {counts[last_behind + 1]:,} pairs"
    fine, _, smooth = read_between(np.log(counts), excess, last_behind, last_behind + 1)
    needed = np.exp(fine[np.abs(smooth).argmin()])
    if (rounded := round(float(f"{needed:.2g}"))) <= n_t:
        rounded = max(round(needed), n_t + 1)
    return f"needs about {rounded:,} pairs to match it"


def _turn(results: Results, winner: int, loser: int) -> str:
    """Name the first sweep along which the loser comes to win. The map's own comes first."""
    settings = results.settings
    for sweep in sorted(results.plan.sweeps, key=lambda sweep: sweep.key not in settings.map[:1]):
        wrong = results.columns().get(_MISINFORMED)
        stands_in = sweep.key in MISMATCHES and results.plan.series[winner].estimator.key == _INFORMED
        if stands_in and wrong not in (None, loser):
            # The winner here is told the truth, so the way leads from a mismatch of 0.
            turn = turning_point(results, sweep, loser, wrong, 0.0)
        else:
            turn = turning_point(results, sweep, loser, winner, getattr(settings, sweep.key))
        if turn:
            return f"wins once {turn}"
    return ""


def turning_point(results: Results, sweep: Sweep, gainer: int, other: int, start: float) -> str:
    """Say where one estimator first takes the lead, on the way from a value of the swept setting."""
    found = [c for c in crossings(results, sweep, gainer, other) if c.first_wins_above == (c.x > start)]
    if not found:
        return ""
    swept, crossing = SWEEPS[sweep.key], min(found, key=lambda crossing: abs(crossing.x - start))
    return (
        f"{swept.name} {'passes' if crossing.first_wins_above else 'falls below'} {swept.spell(crossing.x)}"
    )
