"""Finds out whether a saved run's numbers are what its settings give.

A budget is an amount of work, in the units of `Lab.step_cost`. So a busy computer gives the same verdict.
"""

from dataclasses import replace
from enum import Enum, auto
from typing import Any

import numpy as np

from estlab.engine.core.lab import Lab, Table
from estlab.engine.core.own_code import RUNNER
from estlab.engine.core.run import RECENT_STATES, Run
from estlab.engine.core.settings import Settings
from estlab.engine.core.stored import StoredLab
from estlab.engine.course import agreement
from estlab.engine.lab_common.own import own_names, stand_in
from estlab.engine.workspace.trees import follows_from, traces
from estlab.engine.workspace.work import RunSnapshot

_SAMPLED, _REPLAYED = 4, 3  # Of a training run, so many checkpoints are replayed for so many iterations.
_REMEMBERED = 40


class Finding(Enum):
    REAL = auto()
    CHANGED = auto()
    # The rest found nothing wrong, but could not check everything.
    TOO_LONG = auto()
    CODE_NOT_RUN = auto()
    CODE_VARIES = auto()
    OTHER_NUMERICS = auto()
    LEFT_OUT = auto()  # A hand-in holds the results of a large network, and not its weights.


class Checker:
    """It remembers its reruns, since a class shares many."""

    def __init__(self) -> None:
        self._reruns: dict[tuple[Settings, int], Run] = {}

    def rerun(self, lab: Lab[Any, Any], until: int) -> Run:
        key = lab.settings.plain(), until
        if key not in self._reruns:
            self._reruns = dict(list(self._reruns.items())[-_REMEMBERED:]) | {key: Run.begin(lab).seek(until)}
        return self._reruns[key]

    def check(self, snapshot: RunSnapshot, budget: float, with_code: bool) -> Finding:
        """Without `with_code`, a student's estimator is left out and the others are checked."""
        run = snapshot.run
        if snapshot.has_other_numerics:
            return Finding.OTHER_NUMERICS
        if isinstance(run.lab, StoredLab):
            return self._check_results(snapshot.entry.build(run.lab.settings), run, budget, with_code)
        if run.index < run.lab.first:
            return Finding.REAL
        if not _states_its_results(snapshot):
            return Finding.CHANGED
        affordable = max(1, int(budget / run.lab.step_cost))
        check = _check_training if run.lab.replay == "training" else self._check_monte_carlo
        if not (code := run.lab.settings.own_code):
            return check(run, affordable)
        if with_code and (finding := check(run, affordable)) is not Finding.CHANGED:
            return finding
        if with_code and _repeats(run.lab):
            return Finding.CHANGED
        settings = run.lab.settings.changed({str(run.lab.settings.code_key()): stand_in(own_names(code))})
        if check(replace(run, lab=snapshot.entry.build(settings)), affordable) is Finding.CHANGED:
            return Finding.CHANGED
        return Finding.CODE_VARIES if with_code else Finding.CODE_NOT_RUN

    def _check_results(self, lab: Lab[Any, Any], stored: Run, budget: float, with_code: bool) -> Finding:
        """Check a run that was handed in without its states."""
        if lab.replay == "training":
            return Finding.LEFT_OUT
        if lab.settings.own_code and not with_code:
            return Finding.CODE_NOT_RUN
        if stored.index * lab.step_cost > budget:
            return Finding.TOO_LONG
        rerun = _tables(lab, self.rerun(lab, stored.index).state)
        return Finding.REAL if _tables_agree(lab, _tables(stored.lab, None), rerun) else Finding.CHANGED

    def _check_monte_carlo(self, run: Run, affordable: int) -> Finding:
        if run.index <= affordable:
            agree = _results_agree(run.lab, run.state, self.rerun(run.lab, run.index).state)
            return Finding.REAL if agree else Finding.CHANGED
        # Too long a run is checked at its start, and over its last stretch.
        early = max(index for index in run.checkpoints if index <= affordable)
        pairs = []
        if early >= run.lab.first:
            pairs.append((run.checkpoints[early], self.rerun(run.lab, early).state))
        if run.index - (before := run.nearest(run.index - 1)).index <= affordable:
            pairs.append((run.state, _replayed(before, run.index).state))
        return Finding.TOO_LONG if all(_results_agree(run.lab, *pair) for pair in pairs) else Finding.CHANGED


def _replayed(run: Run, until: int) -> Run:
    """Play on from this state alone, so that no stored one is taken on trust."""
    return replace(run, checkpoints={run.index: run.state}).seek(until)


def _repeats(lab: Lab[Any, Any]) -> bool:
    """Tell whether a student's code gives the same numbers in two fresh processes."""
    states = []
    for _ in range(2):
        RUNNER.restart()
        states.append(Run.begin(lab).seek(_REPLAYED).state)
    return all(map(agreement.tables_agree, *(_tables(lab, state) for state in states)))


def _stood_in(settings: Settings) -> set[str]:
    """Name the student's estimators that were replaced, so that their numbers mean nothing."""
    key = settings.code_key()
    return set(own_names(getattr(settings, key))) if key and not settings.own_code else set()


def _tables(lab: Lab[Any, Any], state: Any) -> list[Table]:
    tables = [lab.summary(state), *lab.tables(state).values()]
    if not (left_out := _stood_in(lab.settings)):
        return tables
    return [replace(table, rows=list(filter(left_out.isdisjoint, table.rows))) for table in tables]


def _states_its_results(snapshot: RunSnapshot) -> bool:
    """Tell whether the tables in the file are those of its last state, since later releases show them."""
    lab = snapshot.run.lab
    pairs = (
        list(zip(snapshot.stated, _tables(lab, snapshot.run.state), strict=False)) if snapshot.stated else []
    )
    if lab.replay == "exact":
        return all(agreement.tables_agree(*pair) for pair in pairs)
    share = agreement.DRIFT / 2
    summaries_agree = all(agreement.tables_agree(*pair, share) for pair in pairs[:1])
    return summaries_agree and all(agreement.tables_agree_roughly(*pair, share=share) for pair in pairs[1:])


def _results_agree(lab: Lab[Any, Any], saved: Any, rerun: Any) -> bool:
    return _tables_agree(lab, _tables(lab, saved), _tables(lab, rerun))


def _tables_agree(lab: Lab[Any, Any], saved: list[Table], rerun: list[Table]) -> bool:
    pairs = zip(saved, rerun, strict=True)
    if lab.replay == "exact":
        return all(agreement.tables_agree(*pair) for pair in pairs)
    return all(agreement.tables_agree_roughly(*pair, lab) for pair in pairs)


def _check_training(run: Run, affordable: int) -> Finding:
    states, earlier = run.checkpoints, sorted(run.checkpoints)[:-1]
    if not agreement.states_agree(states[0], run.lab.start()):
        return Finding.CHANGED
    if not all(follows_from(run.state, states[index]) for index in earlier):
        return Finding.CHANGED
    for index in earlier[:: len(earlier) // _SAMPLED + 1]:
        replayed = _replayed(run.nearest(index), min(index + _REPLAYED, run.index))
        for old, new, saved in zip(*map(traces, (states[index], replayed.state, run.state)), strict=True):
            rows = np.s_[old.length : new.length]
            if not agreement.rows_agree(new.array()[rows], saved.array()[rows]):
                return Finding.CHANGED
    if not earlier or (earlier == [0] and _stood_in(run.lab.settings)):
        return Finding.REAL
    if run.lab.settings.own_code:
        own = (run.lab.own_results(state) for state in (run.state, Run.begin(run.lab).seek(1).state))
        if not agreement.states_agree(*own):
            return Finding.CHANGED
    stretch = run.index - earlier[-1]
    if stretch > max(affordable, RECENT_STATES):
        return Finding.TOO_LONG
    ending = _replayed(run.nearest(earlier[-1]), run.index)
    if ending.index == run.index and agreement.states_agree(run.state, ending.state):
        return Finding.REAL
    # Over a long stretch another processor drifts, but then its log drifts too.
    is_sure = stretch < RECENT_STATES or agreement.logs_agree(ending.state, run.state)
    return Finding.CHANGED if is_sure else Finding.TOO_LONG
