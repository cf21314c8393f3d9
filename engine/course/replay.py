"""Finds out whether a saved run's numbers are what its settings give.

A budget is an amount of work, in the units of `Lab.step_cost`. So a busy computer gives the same verdict.
"""

from dataclasses import replace
from enum import Enum, auto
from typing import Any

from estlab.engine.core.lab import Lab, Table
from estlab.engine.core.own_code import RUNNER
from estlab.engine.core.run import RECENT_STATES, THREADS, Run
from estlab.engine.core.settings import Settings
from estlab.engine.core.stored import StoredLab
from estlab.engine.course import agreement
from estlab.engine.course.releases import could_have_made
from estlab.engine.lab_common.own import own_names, stand_in
from estlab.engine.workspace.trees import follows_from, traces
from estlab.engine.workspace.work import RunSnapshot

_SAMPLED_STATES = 4  # Training is replayed from at most so many of its saved states.
_REPLAYED_STEPS = 3  # It is replayed for only so many steps, since another processor soon drifts away.
_REMEMBERED_RERUNS = 40


class Finding(Enum):
    REAL = auto()
    CHANGED = auto()
    FALSE_VERSION = auto()  # It claims a numerics version that its release never had.

    # The rest found nothing wrong, but could not check everything.
    TOO_LONG = auto()
    CODE_NOT_RUN = auto()
    CODE_VARIES = auto()
    OTHER_NUMERICS = auto()
    OTHER_STREAMS = auto()  # Another numpy drew its random numbers.
    LEFT_OUT = auto()  # A hand-in holds the results of a large network, and not its weights.


class Checker:
    """It remembers its reruns, since a class shares many."""

    def __init__(self, threads: int = THREADS) -> None:
        self._threads_for_a_rerun = threads
        self._reruns: dict[tuple[Settings, int], Run] = {}

    def rerun(self, lab: Lab[Any, Any], until: int) -> Run:
        """Give the lab's run after `until` steps, played from its start."""
        key = lab.settings.plain(), until
        if key not in self._reruns:
            if len(self._reruns) >= _REMEMBERED_RERUNS:
                oldest = next(iter(self._reruns))
                del self._reruns[oldest]
            self._reruns[key] = Run.begin(lab).seek(until, self._threads_for_a_rerun)
        return self._reruns[key]

    def check(self, snapshot: RunSnapshot, budget: float, with_code: bool) -> Finding:
        """Check one run. Without `with_code`, a student's estimators are left out and the rest is checked."""
        run = snapshot.run
        if isinstance(run.lab, StoredLab):
            if snapshot.has_other_numerics:
                return _why_not_repeatable(snapshot, run.lab)
            lab = snapshot.entry.build(run.lab.settings)
        elif run.index < run.lab.first:
            return Finding.REAL  # It has no results yet.
        elif not _tables_follow_from_state(snapshot):
            return Finding.CHANGED
        else:
            lab = run.lab

        if not lab.settings.own_code:
            return self._compare(run, lab, budget)
        if with_code:
            finding = self._compare(run, lab, budget)
            if finding is not Finding.CHANGED or _is_repeatable(lab):
                return finding
        finding = self._compare(run, snapshot.entry.build(_without_code(lab.settings)), budget)
        if finding is not Finding.REAL:
            return finding
        return Finding.CODE_VARIES if with_code else Finding.CODE_NOT_RUN

    def _compare(self, saved: Run, lab: Lab[Any, Any], budget: float) -> Finding:
        """Compare the saved run with what `lab` computes."""
        affordable_steps = max(1, int(budget / lab.step_cost))
        if isinstance(saved.lab, StoredLab):
            return self._compare_tables(saved, lab, affordable_steps)
        if lab.replay == "training":
            return _compare_training(replace(saved, lab=lab), affordable_steps)
        return self._compare_trials(replace(saved, lab=lab), affordable_steps)

    def _compare_tables(self, stored: Run, lab: Lab[Any, Any], affordable_steps: int) -> Finding:
        """Check a run that was handed in without its states."""
        if lab.replay == "training":
            return Finding.LEFT_OUT
        if stored.index > affordable_steps:
            return Finding.TOO_LONG
        rerun = self.rerun(lab, stored.index)
        agree = _tables_agree(lab, _tables(stored.lab, None), _tables(lab, rerun.state))
        return Finding.REAL if agree else Finding.CHANGED

    def _compare_trials(self, run: Run, affordable_steps: int) -> Finding:
        """Check a Monte Carlo run. One that is too long is checked at its start and over its last stretch."""
        lab = run.lab
        if run.index <= affordable_steps:
            agree = _results_agree(lab, run.state, self.rerun(lab, run.index).state)
            return Finding.REAL if agree else Finding.CHANGED

        early = max(index for index in run.checkpoints if index <= affordable_steps)
        if early >= lab.first:
            early_rerun = self.rerun(lab, early)
            if not _results_agree(lab, run.checkpoints[early], early_rerun.state):
                return Finding.CHANGED
        before_last = run.nearest(run.index - 1)
        is_affordable = run.index - before_last.index <= affordable_steps
        if is_affordable and not _results_agree(lab, run.state, _replayed(before_last, run.index).state):
            return Finding.CHANGED
        return Finding.TOO_LONG


def _why_not_repeatable(snapshot: RunSnapshot, stored: StoredLab) -> Finding:
    """Judge what a run says about the numerics that made it."""
    if not could_have_made(stored.release, snapshot.entry, stored.numerics.version):
        return Finding.FALSE_VERSION
    if stored.numerics.version == snapshot.entry.numerics:
        return Finding.OTHER_STREAMS
    return Finding.OTHER_NUMERICS


def _replayed(run: Run, until: int) -> Run:
    """Play on from this state alone, so that no stored one is taken on trust."""
    return replace(run, checkpoints={run.index: run.state}).seek(until)


# The student's code


def _is_repeatable(lab: Lab[Any, Any]) -> bool:
    """Tell whether a student's code gives the same numbers in two fresh processes."""

    def fresh_tables() -> list[Table]:
        RUNNER.restart()
        return _tables(lab, Run.begin(lab).seek(_REPLAYED_STEPS).state)

    return all(map(agreement.tables_agree, fresh_tables(), fresh_tables()))


def _without_code(settings: Settings) -> Settings:
    """Put stand-ins, which always estimate 0, in place of the student's estimators."""
    return settings.changed({str(settings.code_key()): stand_in(own_names(settings.own_code))})


def _stand_ins(settings: Settings) -> set[str]:
    """Name the estimators that are only stand-ins, and whose numbers therefore mean nothing."""
    key = settings.code_key()
    if not key or settings.own_code:
        return set()
    return set(own_names(getattr(settings, key)))


# Tables


def _tables(lab: Lab[Any, Any], state: Any) -> list[Table]:
    """Give the summary, and then the other tables."""
    return [lab.summary(state), *lab.tables(state).values()]


def _without_rows_of(estimators: set[str], table: Table) -> Table:
    if not estimators:
        return table
    return replace(table, rows=[row for row in table.rows if estimators.isdisjoint(row)])


def _measured(lab: Lab[Any, Any], table: Table) -> Table:
    """Give the table with its derived columns left empty."""
    derived = {place for place, name in enumerate(table.columns) if name in lab.derived_columns}
    rows = [[None if place in derived else cell for place, cell in enumerate(row)] for row in table.rows]
    return replace(table, rows=rows)


def _without_newer_columns(rerun: Table, saved: Table) -> Table:
    """Leave out the last columns that the saved table lacks, since a later release may add some."""
    count = len(saved.columns)
    return replace(rerun, columns=rerun.columns[:count], rows=[row[:count] for row in rerun.rows])


def _tables_agree(lab: Lab[Any, Any], saved: list[Table], rerun: list[Table]) -> bool:
    """Compare as closely as the lab can repeat itself, leaving out the rows of stand-ins."""
    stand_ins = _stand_ins(lab.settings)
    for saved_table, rerun_table in zip(saved, rerun, strict=True):
        theirs = _without_rows_of(stand_ins, saved_table)
        ours = _without_rows_of(stand_ins, _without_newer_columns(rerun_table, saved_table))
        if lab.replay == "exact":
            agree = agreement.tables_agree(theirs, ours)
        else:
            agree = agreement.tables_agree_roughly(_measured(lab, theirs), _measured(lab, ours), lab)
        if not agree:
            return False
    return True


def _results_agree(lab: Lab[Any, Any], saved_state: Any, rerun_state: Any) -> bool:
    return _tables_agree(lab, _tables(lab, saved_state), _tables(lab, rerun_state))


def _tables_follow_from_state(snapshot: RunSnapshot) -> bool:
    """Tell whether the tables in the file are those of its last state, since later releases show them."""
    if not snapshot.stated:
        return True
    lab = snapshot.run.lab
    computed = _tables(lab, snapshot.run.state)
    if lab.replay == "exact":
        return all(map(agreement.tables_agree, snapshot.stated, computed))
    stated_summary, *stated_tables = snapshot.stated
    summary, *tables = computed
    share = agreement.DRIFT / 2  # Both come from one state, so they agree more closely than a replay does.
    return agreement.tables_agree(stated_summary, summary, share) and all(
        agreement.tables_agree_roughly(_measured(lab, stated), _measured(lab, table), share=share)
        for stated, table in zip(stated_tables, tables, strict=False)
    )


# Training


def _compare_training(run: Run, affordable_steps: int) -> Finding:
    """Check a training run in short stretches, since a replay of the whole would drift away."""
    earlier = sorted(run.checkpoints)[:-1]
    if not (_is_one_history(run, earlier) and _logs_replay(run, earlier)):
        return Finding.CHANGED
    if not earlier:
        return Finding.REAL
    if earlier == [0] and _stand_ins(run.lab.settings):
        return Finding.REAL  # The first step scores the student's code, so a stand-in cannot replay it.
    if run.lab.settings.own_code and not _own_results_agree(run):
        return Finding.CHANGED
    return _compare_ending(run, earlier[-1], affordable_steps)


def _is_one_history(run: Run, earlier: list[int]) -> bool:
    """Tell whether the run begins as the lab does, and whether its last state continues all earlier ones."""
    if not agreement.states_agree(run.checkpoints[0], run.lab.start()):
        return False
    return all(follows_from(run.state, run.checkpoints[index]) for index in earlier)


def _logs_replay(run: Run, earlier: list[int]) -> bool:
    """Tell whether a few steps from some of the earlier states add to the logs what the file says."""
    stride = len(earlier) // _SAMPLED_STATES + 1
    for index in earlier[::stride]:
        start = run.nearest(index)
        replayed = _replayed(start, min(index + _REPLAYED_STEPS, run.index))
        logs = zip(traces(start.state), traces(replayed.state), traces(run.state), strict=True)
        for log_at_start, replayed_log, saved_log in logs:
            added = slice(log_at_start.length, replayed_log.length)
            if not agreement.log_rows_agree(replayed_log.array()[added], saved_log.array()[added]):
                return False
    return True


def _own_results_agree(run: Run) -> bool:
    """Score the student's code again. That takes only the first step."""
    first_step = Run.begin(run.lab).seek(1)
    return agreement.states_agree(run.lab.own_results(run.state), run.lab.own_results(first_step.state))


def _compare_ending(run: Run, start: int, affordable_steps: int) -> Finding:
    """Replay from the saved state at `start` to the last one."""
    stretch = run.index - start
    if stretch > max(affordable_steps, RECENT_STATES):
        return Finding.TOO_LONG
    ending = _replayed(run.nearest(start), run.index)
    if ending.index == run.index and agreement.states_agree(run.state, ending.state):
        return Finding.REAL
    # Over a long stretch another processor drifts, but then its log drifts too.
    may_have_drifted = stretch >= RECENT_STATES and not agreement.logs_agree(ending.state, run.state)
    return Finding.TOO_LONG if may_have_drifted else Finding.CHANGED
