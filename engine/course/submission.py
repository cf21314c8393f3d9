"""Cuts a student's work down to what is marked, so that a course site takes the file."""

from dataclasses import replace

import numpy as np

from estlab.engine import VERSION
from estlab.engine.core.stored import StoredLab
from estlab.engine.workspace.trees import leaves
from estlab.engine.workspace.work import Answer, LabWork, LessonAttempt, RunSnapshot, Work, numerics_of

_MOST_STATE_BYTES = 600_000  # The states of a larger run stay out, and its results go in alone.


def submission(work: Work, attempt: LessonAttempt) -> Work:
    """Keep this lesson's answers, the runs behind them and the code. The labs' histories stay out."""
    answers = {key: _brief(answer) for key, answer in attempt.answers.items()}
    shown = [LabWork(a.evidence, panel_state=a.panel_state) for a in answers.values() if a.evidence]
    if not shown:
        lab = work.labs[work.lab].current
        shown = [LabWork(RunSnapshot.whole(lab.entry, lab.run.nearest(0)))]
    labs, current = {lab.current.entry.name: lab for lab in shown}, shown[-1].current.entry.name
    return Work(work.student, labs, current, (replace(attempt, step=0, answers=answers),), work.code)


def _brief(answer: Answer) -> Answer:
    if answer.evidence is None:
        return answer
    snapshot = replace(answer.evidence, only=answer.panel_state)
    run = snapshot.run
    arrays = {
        id(a): a for state in run.checkpoints.values() for a in leaves(state) if isinstance(a, np.ndarray)
    }
    if snapshot.results and sum(array.nbytes for array in arrays.values()) > _MOST_STATE_BYTES:
        stored = StoredLab(
            run.lab.settings, snapshot.results, run.index, numerics_of(snapshot.entry), VERSION, {}
        ).run()
        snapshot = RunSnapshot(snapshot.entry, stored, stored.position)
    return replace(answer, evidence=snapshot)
