"""The runs that are drawn faintly behind the current one: the pinned run, and the branches that were left."""

from dataclasses import replace
from typing import Any, NamedTuple

from estlab.engine.core.compare import (
    MAX_BRANCHES,
    Ghost,
    ahead_ghost,
    branch_ghosts,
    pinned_ghost,
    shown_like,
)
from estlab.engine.core.lab import Lab, LabEntry
from estlab.engine.core.run import Position, Run
from estlab.engine.core.settings import Settings
from estlab.engine.core.stored import stored_by
from estlab.engine.workspace.events import Event
from estlab.engine.workspace.job import Job, JobSlot


class _GhostKey(NamedTuple):
    """All that a ghost's lab depends on."""

    name: str
    state_id: int
    settings_hash: int


class ComparedRuns:
    def __init__(self, entry: LabEntry) -> None:
        self.changed: Event[[]] = Event()  # Other runs must be drawn.
        self.computing: Event[[]] = Event()  # A job has started, so `poll` must be called.
        self.failed: Event[[str]] = Event()
        self.pinned: Run | None = None
        self.branches: list[Run] = []  # The newest comes first.
        self._entry = entry
        self._slot = JobSlot()  # Its job computes a run that a lesson pins.
        self._last_gesture: object = None
        self._built: dict[_GhostKey, Ghost] = {}

    @property
    def busy(self) -> bool:
        return self._slot.job is not None

    def pin(self, run: Run | None) -> None:
        """Pin this run in place of any other. None only unpins."""
        self._slot.retire()
        if run is not self.pinned:
            self.pinned = run
            self.changed.emit()

    def compute_and_pin(self, lab: Lab[Any, Any], goal: Position) -> None:
        """Run another lab beside the current one, and pin it once it has reached the goal."""
        self.pin(None)
        self._slot.job = Job(Run.begin(lab), goal, pace=None, ghosts=(), panels=(), redraw=False)
        self.computing.emit()

    def poll(self) -> None:
        """Pin the computed run, or report its failure, once its job has ended."""
        job = self._slot.job
        if job is None or job.alive:
            return
        self._slot.retire()
        if job.error is not None:
            self.failed.emit(f"The pinned run failed. {job.error}")
        elif frame := job.take():
            self.pin(frame.run)

    def close(self) -> None:
        self._slot.close()

    def forget_branches(self) -> None:
        if self.branches:
            self.branches = []
            self.changed.emit()

    def switch_branch(self, run: Run, lab: Lab[Any, Any], parting: int, gesture: object) -> Run:
        """Give the run of `lab`, which parts from `run` after `parting` steps, and keep `run` as a branch.

        A branch that is taken again comes back as it was left. In a drag, only the first change keeps one.
        """
        same = (branch for branch in self.branches if branch.lab.settings.parting(lab.settings) is None)
        taken_again = next(same, None)
        self.branches = [branch for branch in self.branches if branch is not taken_again]

        continues_drag = gesture is not None and gesture is self._last_gesture
        self._last_gesture = gesture
        if run.furthest > parting and not continues_drag:
            self.branches = [run.shelved(), *self.branches][:MAX_BRANCHES]

        if taken_again and gesture is None:
            return taken_again.branch(lab, lab.steps)
        return run.branch(lab, min(parting, lab.steps))

    def ghosts(self, run: Run, settings: Settings) -> list[Ghost]:
        """List the runs to draw behind `run`. Their labs are built only when the settings change."""
        ghosts = branch_ghosts(self.branches, settings)
        if self.pinned:
            ghosts.append(pinned_ghost(self.pinned, settings))
        if self._entry.strides:
            ghosts.append(ahead_ghost(run))

        built = {}
        for ghost in ghosts:
            key = _GhostKey(ghost.key, id(ghost.run.state), hash(settings))
            built[key] = self._built.get(key) or self._shown_like(ghost, settings)
        self._built = built
        return list(built.values())

    def _shown_like(self, ghost: Ghost, settings: Settings) -> Ghost:
        """Give the ghost a lab that draws the same things as `settings` do. Stored results have no lab."""
        if stored_by(ghost.run):
            return ghost
        lab = self._entry.build(shown_like(ghost.run.lab.settings, settings))
        return replace(ghost, run=replace(ghost.run, lab=lab))
