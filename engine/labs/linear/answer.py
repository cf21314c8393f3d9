"""The sentences above the curves and the map: who wins at the current setting, and what would change that."""

from estlab.engine.labs.linear.comparison import Gaps
from estlab.engine.labs.linear.curve_statistics import CurveStatistics
from estlab.engine.labs.linear.map_plan import MapGrid
from estlab.engine.labs.linear.sweeps import MISMATCHES, SWEEPS
from estlab.engine.labs.linear.turns import overtaking, pairs_to_match
from estlab.engine.labs.linear.verdict import Duel, amount, verdict

_GENERATIVE = "generative"
_MISMATCHED = "generative_mismatched"


def curves_answer(curves: CurveStatistics) -> str:
    """Give the verdict on two estimators, and one more sentence if the run supports one."""
    pair = headline_pair(curves)
    if pair is None:
        return ""
    duel = Duel.of(curves, *pair)
    follow_up = _better_learner(curves, duel)
    if not follow_up and duel.gap.decided:
        follow_up = _remedies(curves, duel) or _lead_everywhere(curves, duel)
    return f"{verdict(curves, *pair)} {follow_up}".strip()


def headline_pair(curves: CurveStatistics) -> tuple[int, int] | None:
    """Give the columns of the two estimators that the sentence compares, if there are two.

    They are the rivals, with two exceptions. A network or a user's code takes the first rival's place, since
    it was added to be judged. And the generative rule takes the mismatched one's, if it runs too.
    """
    columns = curves.columns()
    keys = list(curves.settings.compared)
    guests = [key for key, column in columns.items() if curves.estimator(column).needs_pairs]
    if guests:
        guest = guests[0]
        others = [key for key in columns if key != guest]
        opponents = keys[-1:] or others[:1]
        keys = [guest, *opponents]
    elif _GENERATIVE in columns and _GENERATIVE not in keys:
        keys = [_GENERATIVE if key == _MISMATCHED else key for key in keys]
    if len(keys) < 2:
        return None
    first, second = keys
    return columns[first], columns[second]


def _better_learner(curves: CurveStatistics, duel: Duel) -> str:
    """Name the learner on screen that surely beats the duel's leader by the most, if there is one."""
    leads = {}
    for column in curves.columns().values():
        if curves.estimator(column).learns and column not in (duel.leader, duel.trailer):
            gap = curves.gaps(column, duel.leader).at(curves.plan.current)
            if gap.first_wins:
                leads[column] = gap
    if not leads:
        return ""
    best = max(leads, key=lambda column: float(leads[column].db))
    name = curves.estimator(best).label
    leader = curves.estimator(duel.leader).label
    opening = "By their medians," if leads[best].by_median else "But"
    return f"{opening} {name} beats {leader} by {amount(leads[best])}."


def _remedies(curves: CurveStatistics, duel: Duel) -> str:
    """Say what the loser would need to draw level or to win."""
    phrases = [phrase for phrase in (pairs_to_match(curves, duel), _first_turn(curves, duel)) if phrase]
    if not phrases:
        return ""
    return f"{curves.estimator(duel.trailer).label} {', but '.join(phrases)}."


def _first_turn(curves: CurveStatistics, duel: Duel) -> str:
    """Say where the loser wins, on the first sweep where it does. The map's x axis is tried first."""
    settings = curves.settings
    mismatched = curves.columns().get(_MISMATCHED)
    leader_is_generative = curves.estimator(duel.leader).key == _GENERATIVE
    for sweep in sorted(curves.plan.sweeps, key=lambda sweep: sweep.key not in settings.map[:1]):
        if sweep.key in MISMATCHES and leader_is_generative and mismatched not in (None, duel.trailer):
            # A mismatch leaves the winner as it is, and only harms its twin. So the words name the twin,
            # and the way leads from no mismatch at all.
            beaten = curves.estimator(mismatched).label
            where = overtaking(curves, sweep, duel.trailer, mismatched, start=0.0)
        else:
            beaten = "it"
            where = overtaking(curves, sweep, duel.trailer, duel.leader, start=getattr(settings, sweep.key))
        if where:
            return f"beats {beaten} {where}"
    return ""


def _lead_everywhere(curves: CurveStatistics, duel: Duel) -> str:
    """Say so if the winner surely wins at every point of the sweeps."""
    rows = [row for sweep in curves.plan.sweeps for row in sweep.rows]
    gaps = curves.gaps(duel.leader, duel.trailer).at(rows)
    if len(rows) > 1 and (gaps.decided & (gaps.db > 0)).all():
        return "It does so at every point of these curves."
    return ""


def map_answer(curves: CurveStatistics, grid: MapGrid, cells: Gaps) -> str:
    """Give the verdict on the map's two rivals, and what the map adds to it.

    cells: the gaps from the first rival to the second, on the grid.
    """
    columns = curves.columns()
    first, second = (columns[key] for key in curves.settings.compared)
    duel = Duel.of(curves, first, second)
    follow_up = _idle_axis(curves, duel)
    if not follow_up and cells.first_wins.any() != cells.second_wins.any():
        sole_winner = first if cells.first_wins.any() else second
        follow_up = _one_sided_map(curves, duel, grid, cells, sole_winner)
    if not follow_up and duel.gap.decided:
        follow_up = _turns_along_axes(curves, duel)
    return f"{verdict(curves, first, second)} {follow_up}".strip()


def _idle_axis(curves: CurveStatistics, duel: Duel) -> str:
    """Name an axis of the map that has no effect on the two rivals, if there is one."""
    settings = curves.settings
    feels_mismatch = curves.estimator(duel.leader).misinformed or curves.estimator(duel.trailer).misinformed
    for key in settings.map:
        if not settings.applies(key) or (key in MISMATCHES and not feels_mismatch):
            return f"With these settings, {SWEEPS[key].name} changes neither error."
    return ""


def _one_sided_map(curves: CurveStatistics, duel: Duel, grid: MapGrid, cells: Gaps, sole_winner: int) -> str:
    """Say that only one rival wins on the map. The words cover its cells, and no other setting."""
    if not cells.decided.any():
        return ""
    name = curves.estimator(sole_winner).label
    which = "cell" if cells.decided.all() else "decided cell"
    if not grid.covers(curves.settings):
        return f"Your setting is off the map. On the map, {name} wins in every {which}."
    if duel.gap.sure and duel.leader != sole_winner:
        return ""  # The current setting lies between the cells, and shows that they miss something.
    return f"On this map, {name} wins in every {which}."


def _turns_along_axes(curves: CurveStatistics, duel: Duel) -> str:
    """Say where the loser wins, along each axis of the map that has a sweep."""
    places = []
    for key in curves.settings.map:
        sweep = curves.plan.sweep_of(key)
        if sweep is None:
            continue
        where = overtaking(curves, sweep, duel.trailer, duel.leader, start=getattr(curves.settings, key))
        if where:
            places.append(where)
    if not places:
        return ""
    return f"{curves.estimator(duel.trailer).label} beats it {', or '.join(places)}."
