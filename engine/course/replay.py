"""Whether a saved run's numbers are what its settings give."""

import math
import time
from contextlib import closing
from dataclasses import replace
from enum import IntEnum
from typing import Any

import numpy as np

from engine.course.states import follows_from, leaves, traces
from engine.course.work import Kept
from engine.lab import Cell, Lab, Table
from engine.maths import Array
from engine.maths.trace import Trace
from engine.own_code import STAND_IN
from engine.run import RECENT_STATES, Run
from engine.settings import Settings

_ROUNDING = 1e-6  # between processors, in a Monte Carlo with no iterative fit
_DRIFT = 0.02  # the same, over a few iterations of training
_SAMPLED, _REPLAYED = 4, 3  # checkpoints of a training run, and iterations from each


class Finding(IntEnum):
    REAL = 0
    PARTLY = 1  # nothing was found, but not all could be replayed
    CHANGED = 2


class Checker:
    """Remembers its reruns, since a class shares many."""

    def __init__(self) -> None:
        self._reruns: dict[tuple[Settings, int], Any] = {}

    def check(self, kept: Kept, seconds: float, with_code: bool) -> Finding:
        """Without `with_code`, a student's estimator is left out and the others are checked."""
        run = kept.run
        if run.index < run.lab.first:
            return Finding.REAL
        slack = _ROUNDING if run.lab.replay == "exact" else _DRIFT / 2
        if kept.summary and not _tables_agree(kept.summary, run.lab.summary(run.state), slack):
            return Finding.CHANGED
        if run.lab.replay == "training":
            return _check_training(run, seconds)
        skipped = bool(getattr(run.lab.settings, "code", "")) and not with_code
        if skipped:
            run = replace(run, lab=kept.entry.build(run.lab.settings.changed({"code": STAND_IN})))
        return self._check_monte_carlo(run, seconds, "own" if skipped else None)

    def _check_monte_carlo(self, run: Run, seconds: float, skipped: str | None) -> Finding:
        key = run.lab.settings.plain(), run.index
        if key not in self._reruns:
            rerun = _within(Run.begin(run.lab), run.index, seconds)
            if rerun.index < run.index:  # too long a run: its start is checked, and its last stretch
                early = max(index for index in run.checkpoints if index in rerun.checkpoints)
                ending = _within(run.nearest(run.index - 1), run.index, seconds)
                pairs = [(run.checkpoints[early], rerun.checkpoints[early])] * (early >= run.lab.first)
                pairs += [(run.state, ending.state)] * (ending.index == run.index)
                agree = all(_results_agree(run.lab, *pair, skipped) for pair in pairs)
                return Finding.PARTLY if agree else Finding.CHANGED
            self._reruns = dict(list(self._reruns.items())[-40:]) | {key: rerun.state}
        return (
            Finding.REAL
            if _results_agree(run.lab, run.state, self._reruns[key], skipped)
            else Finding.CHANGED
        )


def _within(run: Run, until: int, seconds: float) -> Run:
    """From this state alone, so that no stored one is taken on trust."""
    deadline, run = time.monotonic() + seconds, replace(run, checkpoints={run.index: run.state})
    with closing(run.play(until)) as moments:
        for later in moments:
            run = later
            if time.monotonic() > deadline:
                break
    return run


def _results_agree(lab: Lab[Any, Any], saved: Any, rerun: Any, skipped: str | None) -> bool:
    def tables(state: Any) -> list[Table]:
        found = list(lab.tables(state).values())[: None if lab.replay == "exact" else 1]
        return [
            replace(t, rows=[r for r in t.rows if skipped not in r or not skipped])
            for t in (lab.summary(state), *found)
        ]

    agree = _tables_agree if lab.replay == "exact" else _means_agree
    return all(agree(*pair) for pair in zip(tables(saved), tables(rerun), strict=True))


def _close(a: Cell, b: Cell, share: float, floor: float = 0.0) -> bool:
    if isinstance(a, int | float) and isinstance(b, int | float):
        return math.isclose(a, b, rel_tol=share, abs_tol=floor)
    return a == b


def _tables_agree(a: Table, b: Table, share: float = _ROUNDING) -> bool:
    if list(a.columns) != list(b.columns) or list(map(len, a.rows)) != list(map(len, b.rows)):
        return False
    # A number at the level of rounding, beside the others in its row, has no digits to agree in.
    floors = (share**2 * max([1, *(abs(c) for c in row if isinstance(c, float))]) for row in b.rows)
    rows = zip(a.rows, b.rows, floors, strict=True)
    return all(_close(x, y, share, floor) for p, q, floor in rows for x, y in zip(p, q, strict=True))


def _means_agree(a: Table, b: Table) -> bool:
    """Iterative fits amplify rounding, so another processor agrees only within the error bars."""
    if len(a.rows) != len(b.rows):
        return False
    for saved, rerun in zip(a.rows, b.rows, strict=True):
        p, q = (dict(zip(a.columns, row, strict=True)) for row in (saved, rerun))
        stderr = q.get("stderr")
        for column in ("mse", "psnr", "median"):
            has_bar = isinstance(stderr, float) and column != "median"
            share, floor = (_ROUNDING, 1.5 * float(stderr or 0)) if has_bar else (0.25, 0.0)
            if not _close(p.get(column), q.get(column), share, floor + _ROUNDING**2):
                return False
    return True


def _check_training(run: Run, seconds: float) -> Finding:
    lab, states, earlier = run.lab, run.checkpoints, sorted(run.checkpoints)[:-1]
    if not _states_agree(states[0], lab.start()) or not all(
        follows_from(run.state, states[n]) for n in earlier
    ):
        return Finding.CHANGED
    for index in earlier[:: len(earlier) // _SAMPLED + 1]:
        replayed = _within(run.nearest(index), min(index + _REPLAYED, run.index), math.inf)
        logs = zip(traces(states[index]), traces(replayed.state), traces(run.state), strict=True)
        for old, new, saved in logs:
            rows = np.s_[old.length : new.length]
            if not _rows_agree(new.array()[rows], saved.array()[rows]):
                return Finding.CHANGED
    if not earlier:
        return Finding.REAL
    ending = _within(run.nearest(earlier[-1]), run.index, seconds)
    if ending.index == run.index and _states_agree(run.state, ending.state):
        return Finding.REAL
    # Over a long stretch another processor drifts, but then its log drifts too.
    is_sure = run.index - earlier[-1] < RECENT_STATES or _logs_agree(ending.state, run.state)
    return Finding.CHANGED if is_sure else Finding.PARTLY


def _logs_agree(a: Any, b: Any) -> bool:
    return all(_rows_agree(p.array(), q.array()) for p, q in list(zip(traces(a), traces(b), strict=True))[:1])


def _rows_agree(a: Array, b: Array) -> bool:
    return a.shape == b.shape and bool(np.allclose(a, b, rtol=2 * _DRIFT, atol=_DRIFT / 4, equal_nan=True))


def _states_agree(saved: Any, replayed: Any) -> bool:
    def agree(a: Any, b: Any) -> bool:
        if isinstance(a, Trace) or isinstance(b, Trace):
            return _rows_agree(a.array(), b.array())
        a, b = np.asarray(a, float), np.asarray(b, float)
        return a.shape == b.shape and bool(np.linalg.norm(a - b) <= _DRIFT * np.linalg.norm(b) + _ROUNDING)

    ours, theirs = list(leaves(saved)), list(leaves(replayed))
    return len(ours) == len(theirs) and all(map(agree, ours, theirs))
