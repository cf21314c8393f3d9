"""All that one person has done: the labs' runs, the lessons with their answers, and unfinished texts."""

import math
import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Self

from estlab.engine.core.caches import cached_property
from estlab.engine.core.cancel import Cancelled
from estlab.engine.core.lab import LabEntry, Table
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.run import Position, Run
from estlab.engine.core.settings import spell
from estlab.engine.core.stored import Numerics, StoredLab, StoredResults
from estlab.engine.lessons.lesson import Lesson, Question, Scene, Student, result_keys
from estlab.engine.numerics.sampling import streams_digest
from estlab.engine.workspace.trees import follows_from

_LONGEST_VALUE = 60  # A message quotes so many letters of a setting's value.


def numerics_of(entry: LabEntry) -> Numerics:
    """Give all that decides, besides the settings, which numbers this app computes for a lab."""
    return Numerics(entry.numerics, streams_digest())


@dataclass(frozen=True)
class RunSnapshot:
    """A run at its furthest state, with the moment that was on screen."""

    entry: LabEntry
    run: Run
    shown: Position
    stated: tuple[Table, ...] = ()  # A file gave these tables, with the summary first. Marking checks them.
    only: PanelState | None = None  # A hand-in stores only the panels that were in sight, and no archives.

    @classmethod
    def whole(cls, entry: LabEntry, run: Run) -> Self:
        """Keep the run with its checkpoints, or with as many of them as its lab saves."""
        last = run.nearest(run.furthest)
        steps = sorted(run.checkpoints)
        if run.lab.saved_checkpoints:
            every = math.ceil(len(steps) / run.lab.saved_checkpoints)
            # These show the moment on screen, and let marking replay the last step.
            needed = {run.index, last.index - 1}
            steps = [*steps[::every], *needed.intersection(steps)]
        return cls(entry, _with_checkpoints(last, steps), run.position)

    @classmethod
    def moment(cls, entry: LabEntry, run: Run) -> Self:
        """Keep one moment, and the state before it, from which a marker can replay it."""
        before = max((step for step in run.checkpoints if step < run.index), default=0)
        return cls(entry, _with_checkpoints(replace(run, phase=0, halted=""), [before]), run.position)

    @cached_property
    def results(self) -> StoredResults | None:
        """The tables of the last state and the view on screen, or None if the run has nothing to show."""
        first = self.run.lab.first
        if self.run.index < first:
            return None
        shown = self.as_shown()
        try:
            results = StoredResults.of(self.run, shown if shown.index >= first else self.run)
            if self.only is None:
                return results
            view_in_sight = replace(self.only.arrange(results.view), tabs=())
            return replace(results, archives={}, view=view_in_sight)
        except Cancelled:
            raise
        except Exception:  # A run that cannot be drawn must not stop the work from being saved.
            return None

    @property
    def has_other_numerics(self) -> bool:
        """Whether this app would compute other numbers, so that it can only show the stored ones."""
        return isinstance(self.run.lab, StoredLab) and self.run.lab.numerics != numerics_of(self.entry)

    def as_shown(self) -> Run:
        """Give the moment that was on screen. If its state was not saved, give the nearest before it."""
        run = self.run.nearest(self.shown.steps)
        return replace(run, phase=self.shown.phase) if run.index == self.shown.steps else run


def _with_checkpoints(run: Run, steps: Iterable[int]) -> Run:
    """Keep only the checkpoints at these steps, at the start and at the run's own step.

    Replay on another processor drifts away from stored states. What has drifted is left out.
    """
    kept = {}
    for step in (0, *steps):
        if follows_from(run.state, run.checkpoints[step]):
            kept[step] = run.checkpoints[step]
    kept[run.index] = run.state
    return replace(run, checkpoints=kept)


@dataclass(frozen=True)
class LabWork:
    """All that is saved of one lab."""

    current: RunSnapshot
    pinned: RunSnapshot | None = None
    branches: tuple[RunSnapshot, ...] = ()
    panel_state: PanelState = field(default_factory=PanelState)

    def runs(self) -> list[RunSnapshot]:
        return [run for run in (self.current, self.pinned, *self.branches) if run is not None]


@dataclass(frozen=True)
class Answer:
    text: str  # It is empty for a prediction that was uncovered without one.
    evidence: RunSnapshot | None = None  # This run was on screen when the answer was given.
    panel_state: PanelState = field(default_factory=PanelState)
    time: str = field(default_factory=lambda: datetime.now().astimezone().isoformat(timespec="seconds"))
    stamp: str = field(default_factory=lambda: uuid.uuid4().hex)  # Two files that share one are copies.


def changed_locks(scene: Scene, student: Student | None, evidence: RunSnapshot | None) -> Iterator[str]:
    """Yield a phrase for each way in which an answer's run breaks the locks of its step."""
    wanted = scene.experiment_for(student)
    if evidence is None or evidence.entry is not wanted.entry:
        yield f"no run of the {wanted.entry.name} lab"
        return
    locked = scene.locked
    if evidence.has_other_numerics:  # That release gave these settings other values by itself.
        locked -= evidence.entry.migration.new_defaults
    used = evidence.run.lab.settings
    for key in used.breaches(wanted.settings, locked):
        used_value = spell(getattr(used, key))[:_LONGEST_VALUE]
        wanted_value = spell(getattr(wanted.settings, key))[:_LONGEST_VALUE]
        if used_value == wanted_value:  # It was changed during training, or past the end of what is shown.
            yield f"a change to the locked {key}"
        else:
            yield f"the locked {key} = {used_value}, not {wanted_value}"


def free_changes(scene: Scene, student: Student | None, evidence: RunSnapshot) -> str:
    """Spell out the free settings that differ from the step's own. The student's code does not count."""
    wanted = scene.experiment_for(student)
    if evidence.entry is not wanted.entry:
        return ""
    used = evidence.run.lab.settings
    free = set(result_keys(used)) - scene.locked
    in_force = used.at(evidence.run.index)
    changed = used.breaches(wanted.settings, free)
    return ", ".join(f"{key} = {in_force.spelt(key, _LONGEST_VALUE)}" for key in changed)


@dataclass(frozen=True)
class LessonAttempt:
    """A lesson, and how far one has come in it."""

    lesson: Lesson
    step: int = 0
    answers: Mapping[str, Answer] = field(default_factory=dict)  # A question's ID is the key.

    def outdated(self, student: Student | None) -> set[str]:
        """Give the IDs of the answers given before a corrected lesson changed their locked settings."""
        outdated = set()
        for number, question in self.lesson.questions():
            scene = self.lesson.steps[number].scene
            answer = self.answers.get(question.id)
            if scene and answer and answer.text and any(changed_locks(scene, student, answer.evidence)):
                outdated.add(question.id)
        return outdated

    def unanswered(self, student: Student | None) -> list[tuple[int, Question]]:
        """List the questions with no answer or an outdated one, each after the number of its step."""
        done = {key for key, answer in self.answers.items() if answer.text} - self.outdated(student)
        return [(number, question) for number, question in self.lesson.questions() if question.id not in done]


@dataclass(frozen=True)
class Work:
    student: Student | None
    labs: Mapping[str, LabWork]
    lab: str  # This lab is in sight.
    attempts: tuple[LessonAttempt, ...] = ()  # The one in sight comes first.
    code: str = ""  # It stands in the editor, whether or not it has been run.
    draft: str = ""  # This lesson is being written, so it may have mistakes in it.

    def runs(self) -> Iterator[tuple[str, RunSnapshot]]:
        """Yield each run after a name for messages."""
        for attempt in self.attempts:
            for key, answer in attempt.answers.items():
                if answer.evidence:
                    yield f"answer {key}", answer.evidence
        for name, lab in self.labs.items():
            yield f"the {name} lab", lab.current
            if lab.pinned:
                yield f"the {name} lab's pinned run", lab.pinned
            for number, branch in enumerate(lab.branches, start=1):
                yield f"the {name} lab's branch {number}", branch
