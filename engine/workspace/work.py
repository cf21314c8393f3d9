"""All that one person has done: the labs' runs, the lessons with their answers, and unfinished texts."""

import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Self

from estlab.engine.core.cancel import Cancelled
from estlab.engine.core.lab import LabEntry, Table
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.run import Position, Run
from estlab.engine.core.settings import spell
from estlab.engine.core.stored import Numerics, StoredLab, StoredResults
from estlab.engine.lessons.lesson import Lesson, Question, Scene, Student
from estlab.engine.numerics.sampling import streams_digest
from estlab.engine.workspace.trees import follows_from


def numerics_of(entry: LabEntry) -> Numerics:
    return Numerics(entry.numerics, streams_digest())


@dataclass(frozen=True)
class RunSnapshot:
    """A run at its furthest state, with the moment that was on screen."""

    entry: LabEntry
    run: Run
    shown: Position
    stated: tuple[Table, ...] = ()  # the summary, and then the other tables, as a file gave them
    only: PanelState | None = None  # A hand-in stores only the panels that were in sight, and no archives.

    @classmethod
    def whole(cls, entry: LabEntry, run: Run) -> Self:
        last, states = run.nearest(run.furthest), sorted(run.checkpoints)
        if most := run.lab.saved_checkpoints:
            states = [
                *states[:: -(-len(states) // most)],
                *(n for n in (run.index, last.index - 1) if n in states),
            ]
        return cls(entry, _with_only(last, states), run.position)

    @classmethod
    def moment(cls, entry: LabEntry, run: Run) -> Self:
        """Keep one moment, and the state before it, from which a marker can replay it."""
        before = max((index for index in run.checkpoints if index < run.index), default=0)
        return cls(entry, _with_only(replace(run, phase=0, halted=""), [before]), run.position)

    @cached_property
    def results(self) -> StoredResults | None:
        """They are None until the run has something to show."""
        run, shown = self.run, self.as_shown()
        if run.index < run.lab.first:
            return None
        try:
            results = StoredResults.of(run, shown if shown.index >= run.lab.first else run)
            if self.only is None:
                return results
            return replace(results, archives={}, view=replace(self.only.arrange(results.view), tabs=()))
        except Cancelled:
            raise
        except Exception:  # A run that cannot be drawn must not stop the work from being saved.
            return None

    @property
    def has_other_numerics(self) -> bool:
        return isinstance(self.run.lab, StoredLab) and self.run.lab.numerics != numerics_of(self.entry)

    def as_shown(self) -> Run:
        """Give the moment that was on screen. If its state was not saved, give the nearest before it."""
        run = self.run.nearest(self.shown.steps)
        return replace(run, phase=self.shown.phase) if run.index == self.shown.steps else run


def _with_only(run: Run, indices: list[int]) -> Run:
    """Replay on another processor drifts away from stored states. What has drifted is left out."""
    states = {n: run.checkpoints[n] for n in (0, *indices) if follows_from(run.state, run.checkpoints[n])}
    return replace(run, checkpoints=states | {run.index: run.state})


@dataclass(frozen=True)
class LabWork:
    current: RunSnapshot
    pinned: RunSnapshot | None = None
    branches: tuple[RunSnapshot, ...] = ()
    panel_state: PanelState = field(default_factory=PanelState)


@dataclass(frozen=True)
class Answer:
    text: str  # empty for a prediction that was uncovered without one
    evidence: RunSnapshot | None = None
    panel_state: PanelState = field(default_factory=PanelState)
    time: str = field(default_factory=lambda: datetime.now().astimezone().isoformat(timespec="seconds"))
    stamp: str = field(default_factory=lambda: uuid.uuid4().hex)  # two files that share one are copies


def changed_locks(scene: Scene, student: Student | None, evidence: RunSnapshot | None) -> Iterator[str]:
    wanted = scene.experiment_for(student)
    if evidence is None or evidence.entry is not wanted.entry:
        yield f"no run of the {wanted.entry.name} lab"
        return
    used = evidence.run.lab.settings
    excused = evidence.entry.migration.new_defaults if evidence.has_other_numerics else frozenset()
    for key in used.breaches(wanted.settings, scene.locked - excused):
        theirs, ours = (spell(getattr(settings, key))[:60] for settings in (used, wanted.settings))
        yield (
            f"the locked {key} = {theirs}, not {ours}" if theirs != ours else f"a change to the locked {key}"
        )


def free_changes(scene: Scene, student: Student | None, evidence: RunSnapshot) -> str:
    """Spell out the free settings that differ from the step's own. The student's code does not count."""
    wanted, used = scene.experiment_for(student), evidence.run.lab.settings
    if evidence.entry is not wanted.entry:
        return ""
    free = {key for key, setting in used.declared().items() if setting.control.effect != "redraw"}
    free -= {*scene.locked, used.code_key()}
    last = used.at(evidence.run.index)
    keys = used.breaches(wanted.settings, free)
    return ", ".join(f"{key} = {last.spelt(key, 60)}" for key in keys)


@dataclass(frozen=True)
class LessonAttempt:
    """A lesson, and how far one has come in it."""

    lesson: Lesson
    step: int = 0
    answers: Mapping[str, Answer] = field(default_factory=dict)

    def outdated(self, student: Student | None) -> set[str]:
        """Name the answers given before a corrected lesson changed their locked settings."""
        scenes = {
            question.id: self.lesson.steps[number].scene for number, question in self.lesson.questions()
        }
        given = ((key, scenes.get(key), answer) for key, answer in self.answers.items() if answer.text)
        return {
            key
            for key, scene, answer in given
            if scene and any(changed_locks(scene, student, answer.evidence))
        }

    def unanswered(self, student: Student | None) -> list[tuple[int, Question]]:
        done = {key for key, answer in self.answers.items() if answer.text} - self.outdated(student)
        return [(number, question) for number, question in self.lesson.questions() if question.id not in done]


@dataclass(frozen=True)
class Work:
    student: Student | None
    labs: Mapping[str, LabWork]
    lab: str  # in sight
    attempts: tuple[LessonAttempt, ...] = ()  # the one in sight comes first
    code: str = ""  # in the editor, whether or not it has been run
    draft: str = ""  # of a lesson, which may have mistakes in it

    def runs(self) -> Iterator[tuple[str, RunSnapshot]]:
        """Give each run with a name for messages."""
        for attempt in self.attempts:
            yield from ((f"answer {key}", a.evidence) for key, a in attempt.answers.items() if a.evidence)
        for name, lab in self.labs.items():
            yield f"the {name} lab", lab.current
            yield from [(f"the {name} lab's pinned run", lab.pinned)] if lab.pinned else []
            yield from ((f"the {name} lab's branch {n}", kept) for n, kept in enumerate(lab.branches, 1))
