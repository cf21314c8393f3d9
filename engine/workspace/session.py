"""One lab at work: its settings, its run, and the runs drawn behind it. Views only watch it and call it."""

import time
from collections.abc import Mapping
from dataclasses import replace
from enum import Enum, auto
from typing import Any, NamedTuple

from estlab.engine.core.compare import Ghost, ahead_ghost, branch_ghosts, pinned_ghost, shown_like
from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import Lab, LabEntry, Pace
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.run import Position, Run, moved
from estlab.engine.core.settings import Settings
from estlab.engine.core.stored import stored_by
from estlab.engine.labs import Experiment
from estlab.engine.workspace.branches import Branches
from estlab.engine.workspace.events import Event
from estlab.engine.workspace.history import History
from estlab.engine.workspace.job import Frame, Job
from estlab.engine.workspace.work import LabWork, RunSnapshot

PAINT_SHARE = 0.1  # of the time, at most: painting holds the interpreter lock, which slows the worker
_PACED_PAINT_SHARE = 0.6  # a run that waits for the clock has time to spare
_WATCHED = 100  # Up to this many steps a second, a run is there to be watched, and frames come first.
_FRAME_GAP = (0.04, 0.5)  # seconds
_POLL_MS = (1, 4)  # until a job's first frame, and after
_FIRST_FRAME_GRACE = 0.12


class Mode(Enum):
    PLAYING = auto()
    PAUSED = auto()
    STOPPED = auto()
    FAILED = auto()


class Cover(NamedTuple):
    """The result is hidden until the prediction in a lesson's step is made."""

    step: int
    can_reveal: bool


class Session:
    """While it is busy, its owner calls `poll` every `poll_ms` milliseconds, or else `wait`."""

    def __init__(self, experiment: Experiment) -> None:
        self.settings_changed: Event[[]] = Event()
        self.updated: Event[[]] = Event()  # The frame, the mode, the cover or the staleness has changed.
        self.leaving: Event[[]] = Event()  # The run on screen is about to be changed or moved.
        self.failed: Event[[Exception]] = Event()
        self.refused: Event[[str]] = Event()  # A lock has refused a whole experiment.
        self.panels_chosen: Event[[PanelState, bool]] = Event()
        self.entry: LabEntry = experiment.entry
        self.history = History(experiment.settings)
        self.run = Run.begin(experiment.build())  # the latest moment known, for the current settings
        self.frame: Frame | None = None  # what is on screen
        self.pinned: Run | None = None
        self.branches = Branches()
        self.error: Exception | None = None
        self.mode = Mode.PLAYING
        self.dimmed = False
        self.panels = PanelState()
        self.cover: Cover | None = None
        self.poll_ms = _POLL_MS[0]
        self.locked: frozenset[str] = frozenset()  # by a lesson
        self.revision = 0  # counts what the user has done here
        self._locked_at = experiment.settings

        self._job: Job | None = None
        self._pin_job: Job | None = None  # It computes a run that a lesson pins.
        self._leaving: list[Job] = []
        self._ghosts: dict[tuple[str, int, int], Ghost] = {}
        self._fork: tuple[object, int] = None, 0  # a drag, and the iteration where it began
        self._job_began = 0.0
        self._awaiting_first_frame = False
        self._restart_due = False
        self._last_frame = (0.0, 0.0)  # when it came, by the clock and by this thread's processor time
        self._play(redraw=True)

    @property
    def settings(self) -> Settings:
        return self.history.current

    @property
    def settings_in_force(self) -> Settings:
        """At the moment shown, which may lie after some edits."""
        return self.settings.at(self.run.index)

    @property
    def experiment(self) -> Experiment:
        return Experiment(self.entry, self.settings)

    @property
    def busy(self) -> bool:
        return self._job is not None or self._pin_job is not None

    @property
    def playing(self) -> bool:
        return self.mode is Mode.PLAYING and not self.run.finished

    @property
    def can_stop(self) -> bool:
        return self.mode in (Mode.PLAYING, Mode.PAUSED) and not self.run.finished

    @property
    def paused_run(self) -> Run | None:
        """Give the run if the user has stopped it short of its end."""
        return None if self.playing or self.run.finished else self.run

    @property
    def has_result(self) -> bool:
        """Tell whether the screen shows the current settings."""
        return self.run.index >= self.run.lab.first

    @property
    def heading_for(self) -> Position:
        """The moment on screen, or the one that a step or a seek is about to reach."""
        return self._job.goal if self._job and self.mode is Mode.PAUSED else self.run.position

    def change(self, changes: Mapping[str, Any], gesture: object = None) -> None:
        """Raises InputError, and then changes nothing."""
        if changes and all(self.settings.setting(key).control.effect == "branch" for key in changes):
            if gesture is None or gesture is not self._fork[0]:
                steps = self.heading_for.steps
                self._fork = gesture, steps if steps < self.run.lab.steps else 0
            settings = self.settings.edited(self._fork[1], changes)
        else:
            settings = self.settings.changed(changes)
        self._check_locks(settings)
        self.revision += bool(settings.changes_from(self.settings))
        self.history.push(settings, gesture)
        self._follow_settings(gesture)

    def apply(self, settings: Settings) -> None:
        """Take a whole experiment, which plays from its start."""
        try:
            self._check_locks(settings)
        except InputError as error:
            self.refused.emit(str(error))
            return
        self.history.push(settings)
        self._follow_settings(from_start=True)

    def lock(self, at: Settings | None, keys: frozenset[str] = frozenset()) -> None:
        if (at or self._locked_at, keys) == (self._locked_at, self.locked):
            return
        self._locked_at, self.locked = at or self._locked_at, keys
        if at and self.settings.breaches(at, keys):
            self.apply(at)
        if keys:
            self.history = History(self.settings)  # or undo would lead out of the lock
        self.settings_changed.emit()

    def _check_locks(self, settings: Settings) -> None:
        if keys := settings.breaches(self._locked_at, self.locked):
            raise InputError(f"This step of the lesson locks {', '.join(keys[:6])}.", keys[0])

    def set_cover(self, cover: Cover | None) -> None:
        if cover != self.cover:
            self.cover = cover
            self.updated.emit()

    def show_panels(self, panels: PanelState, anew: bool = False) -> None:
        """With `anew`, the curves that start hidden are hidden too."""
        self.note_panels(panels)
        self.panels_chosen.emit(panels, anew)

    def note_panels(self, panels: PanelState) -> None:
        """Follow what the user looks at, and draw the panels that come into sight."""
        before, self.panels, tabs = self.panels, panels, self.run.lab.tabs
        if panels.wanted(tabs) != before.wanted(tabs) and (self.has_result or self.busy):
            self._redraw()

    def snapshot(self) -> LabWork:
        branches = tuple(
            RunSnapshot.whole(self.entry, run.nearest(run.furthest)) for run in self.branches.runs
        )
        pinned = RunSnapshot.moment(self.entry, self.pinned) if self.pinned else None
        return LabWork(RunSnapshot.whole(self.entry, self.run), pinned, branches, self.panels)

    def restore(self, work: LabWork) -> None:
        self.history = History(work.current.run.lab.settings)
        self.pinned = work.pinned.run if work.pinned else None
        self.revisit(work)

    def revisit(self, work: LabWork) -> None:
        """Show a saved run, paused, and compute nothing again."""
        snapshot = work.current
        self.history.push(snapshot.run.lab.settings)
        self.run, self.branches = snapshot.as_shown(), Branches()
        self.branches.runs = [branch.run for branch in work.branches]
        if self.has_result:
            self._go(snapshot.shown, Mode.PAUSED)
        else:
            self._play(redraw=True)
        self.settings_changed.emit()
        self.show_panels(work.panel_state)

    def undo(self) -> None:
        self.history.move(-1)
        self._follow_settings()

    def redo(self) -> None:
        self.history.move(1)
        self._follow_settings()

    def forget_branches(self) -> None:
        self.branches = Branches()
        self._redraw()

    def play(self) -> None:
        """Resume, or start again if the run has ended."""
        if stored_by(self.run):
            self._follow_settings(from_start=True)
        elif self.run.finished or self.mode in (Mode.STOPPED, Mode.FAILED):
            self.run = Run.begin(self.run.lab)
            self._play(redraw=True)
        else:
            self._play()

    def pause(self) -> None:
        self.head_for(self.run.position)

    def stop(self) -> None:
        self._retire_job()
        self.mode, self.dimmed = Mode.STOPPED, not self.has_result
        if self.has_result and (self.frame is None or self.frame.run is not self.run):
            self._go(self.run.position, Mode.STOPPED)  # the screen still shows older settings
        self.updated.emit()

    def step(self, by: int, stride: str = "phase") -> None:
        self.head_for(moved(self.run.lab, self.heading_for, by, stride))

    def seek(self, index: int) -> None:
        self.head_for(Position(min(index, self.run.end)))

    def pin(self, on: bool) -> None:
        self.revision += 1
        self._retire_pin_job()
        self.pinned = self.run if on and self.has_result else None
        self._redraw()

    def pin_another(self, lab: Lab[Any, Any] | None, goal: Position | None = None) -> None:
        """Compute another run beside this one, and pin it when it is at its goal. None only unpins."""
        self._retire_pin_job()
        self.pinned = None
        if lab and goal:
            self._pin_job = Job(Run.begin(lab), goal, None, (), (), redraw=False)
            self.updated.emit()

    def _retire_pin_job(self) -> None:
        if self._pin_job is not None:
            self._pin_job.cancel()
            self._leaving.append(self._pin_job)
        self._pin_job = None

    def _take_pinned(self, job: Job) -> None:
        self._pin_job = None
        if job.error is not None:
            self.refused.emit(f"The pinned run failed. {job.error}")
        elif frame := job.take():
            self.pinned = frame.run
            self._redraw()

    def close(self) -> None:
        self._retire_job()
        self._retire_pin_job()
        for job in self._leaving:
            job.join()

    def _follow_settings(self, gesture: object = None, from_start: bool = False) -> None:
        self.leaving.emit()
        before, here = self.run.lab.settings, self.heading_for
        if self.settings == before and not from_start:
            self.settings_changed.emit()
            return
        lab, parting = self.experiment.build(), self.settings.parting(before)
        lab.borrow(self.run.lab, self.run.state)
        if stored_by(self.run) and not (self.pinned or self.settings.changes_from(before)):
            self.pinned = self.run  # The rerun is drawn over what was stored.
        if stored_by(self.run) or self.settings.differences(before, "restart"):
            self.run, self.branches, from_start = Run.begin(lab), Branches(), True
        elif parting is None:
            self.run = self.run.branch(lab, lab.steps)
        else:
            if self.run.finished or self.mode in (Mode.STOPPED, Mode.FAILED):
                self.mode = Mode.PLAYING
            run = self.branches.switch(self.run, lab, parting, gesture)
            here = here if here.steps <= (known := max(parting, run.furthest)) else Position(known)
            self.run = run.nearest(here.steps)

        if from_start:
            self.run = self.run.nearest(0)
        if from_start or self.mode is Mode.PLAYING or not (self.has_result or self.busy):
            self._restart()
        else:
            here = Position(here.steps, min(here.phase, len(lab.phases(here.steps))))
            self._go(min(here, Position(lab.steps)), self.mode)
        self.settings_changed.emit()

    def _restart(self) -> None:
        # A drag changes settings faster than first frames form. Let each one arrive.
        if self._awaiting_first_frame and self.mode is Mode.PLAYING:
            self._restart_due = True
        else:
            self._play(redraw=True)

    def _redraw(self) -> None:
        if self.mode is Mode.PLAYING or not (self.has_result or self.busy):
            self._play(redraw=True)
        else:
            self._go(self.heading_for, self.mode)

    def _play(self, redraw: bool = False) -> None:
        self._go(Position(self.run.lab.steps), Mode.PLAYING, redraw)

    def head_for(self, goal: Position) -> None:
        self.leaving.emit()
        goal = max(goal, Position(self.run.lab.first))
        if not (self._job and self.mode is Mode.PAUSED and self._job.goal == goal):
            self._go(goal, Mode.PAUSED)

    def _go(self, goal: Position, mode: Mode, redraw: bool = False) -> None:
        self._retire_job()
        pace = self.run.lab.pace if mode is Mode.PLAYING else None
        panels = self.panels.wanted(self.run.lab.tabs)
        self._job, self.mode = Job(self.run, goal, pace, self._behind(), panels, redraw), mode
        self.error = self.error if mode is Mode.FAILED else None
        self._job_began, self._awaiting_first_frame = time.perf_counter(), redraw or not self.has_result
        self.poll_ms = _POLL_MS[0]
        self.updated.emit()

    def _behind(self) -> list[Ghost]:
        """List the other runs to draw. Each is built once for as long as the settings stay."""
        ghosts = branch_ghosts(self.branches.runs, self.settings)
        ghosts += [pinned_ghost(self.pinned, self.settings)] if self.pinned else []
        ghosts += [ahead_ghost(self.run)] if self.entry.strides else []
        old, self._ghosts = self._ghosts, {}
        for ghost in ghosts:
            key = ghost.key, id(ghost.run.state), hash(self.settings)
            if stored_by(ghost.run):
                old[key] = ghost
            elif key not in old:
                lab = self.entry.build(shown_like(ghost.run.lab.settings, self.settings))
                old[key] = replace(ghost, run=replace(ghost.run, lab=lab))
            self._ghosts[key] = old[key]
        return list(self._ghosts.values())

    def _retire_job(self) -> None:
        if self._job is not None:
            self._job.cancel()
            self._leaving = [job for job in (*self._leaving, self._job) if job.alive]
        self._job, self._awaiting_first_frame, self._restart_due = None, False, False

    def wait(self) -> None:
        while self.busy:
            time.sleep(self.poll_ms / 1000)
            self.poll()

    def poll(self) -> None:
        """Take the job's newest frame, and ask for the next when that is due."""
        if self._pin_job and not self._pin_job.alive:
            self._take_pinned(self._pin_job)
        job = self._job
        if job is None:
            return
        ended, now = not job.alive, time.perf_counter()  # asked first, so that no last frame is missed
        frame = job.take()
        late = self._awaiting_first_frame and now - self._job_began > _FIRST_FRAME_GRACE
        if frame is not None:
            self.frame, self.dimmed, self._awaiting_first_frame = frame, False, False
            self.poll_ms = _POLL_MS[1]
            self._last_frame = now, time.thread_time()
            if not self._restart_due:
                self.run = frame.run
        changed = frame is not None or ended or (late and not self.dimmed)
        self.dimmed |= late and frame is None

        if self._restart_due and (frame is not None or ended or late):
            self._play(redraw=True)
            return
        if ended:
            self._retire_job()
            if job.error is not None:
                self.error, self.mode = job.error, Mode.FAILED
                self.dimmed = self.frame is None or self.frame.run.lab is not self.run.lab
                self.failed.emit(job.error)
            elif self.run.halted:
                self.mode = Mode.PAUSED
        elif self._frame_is_due(now, job.pace):
            job.want()
        if changed:
            self.updated.emit()

    def _frame_is_due(self, now: float, pace: Pace | None) -> bool:
        """Frames are spaced by what they cost this thread. A paced job makes at most 60 a second."""
        shown_at, work_then = self._last_frame
        if pace and pace.per_second <= _WATCHED:
            return True
        cost = time.thread_time() - work_then
        gap = cost / _PACED_PAINT_SHARE if pace else max(cost / PAINT_SHARE, _FRAME_GAP[0])
        return now - shown_at >= min(gap, _FRAME_GAP[1])
