"""Cuts a student's work down to what is marked, so that a course site takes the file."""

from dataclasses import replace

import numpy as np

from estlab.engine import VERSION
from estlab.engine.core.run import Run
from estlab.engine.core.stored import StoredLab
from estlab.engine.workspace.trees import leaves
from estlab.engine.workspace.work import Answer, LabWork, LessonAttempt, RunSnapshot, Work, numerics_of

_MOST_STATE_BYTES = 600_000  # The states of a larger run stay out, and its results go in alone.


def submission(work: Work, attempt: LessonAttempt) -> Work:
    """Give the work with only this lesson's answers, the runs behind them, and the code."""
    answers = {key: _with_small_evidence(answer) for key, answer in attempt.answers.items()}

    # Saved work must open on some lab. Runs that the answers hold anyway take no more room.
    shown = [
        LabWork(each.evidence, panel_state=each.panel_state) for each in answers.values() if each.evidence
    ]
    if not shown:
        current = work.labs[work.lab].current
        shown = [LabWork(RunSnapshot.whole(current.entry, current.run.nearest(0)))]
    return Work(
        student=work.student,
        labs={lab.current.entry.name: lab for lab in shown},
        lab=shown[-1].current.entry.name,
        attempts=(replace(attempt, step=0, answers=answers),),
        code=work.code,
    )


def _with_small_evidence(answer: Answer) -> Answer:
    """Keep only the panels that were in sight, and the states only if they are small."""
    if answer.evidence is None:
        return answer
    snapshot = replace(answer.evidence, only=answer.panel_state)
    run = snapshot.run
    if snapshot.results and _state_bytes(run) > _MOST_STATE_BYTES:
        numerics = numerics_of(snapshot.entry)
        stored = StoredLab(run.lab.settings, snapshot.results, run.index, numerics, VERSION, states={}).run()
        snapshot = RunSnapshot(snapshot.entry, stored, stored.position)
    return replace(answer, evidence=snapshot)


def _state_bytes(run: Run) -> int:
    """Add up the arrays of the run's states. An array that several states share counts once."""
    sizes = {}
    for state in run.checkpoints.values():
        for part in leaves(state):
            if isinstance(part, np.ndarray):
                sizes[id(part)] = part.nbytes
    return sum(sizes.values())
