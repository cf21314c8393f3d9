"""One lab at work: its settings, its run and its pinned run. Widgets only watch it and call it."""

import time
from collections.abc import Mapping
from dataclasses import replace
from enum import Enum, auto
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from engine.compare import shown_like
from engine.lab import LabEntry
from engine.labs import Experiment
from engine.run import Run
from engine.settings import Settings
from gui.history import History
from gui.worker import Frame, Job

PAINT_SHARE = 0.1  # of the time, at most: painting holds the interpreter lock, which slows the worker
_FRAME_GAP = (0.04, 0.5)  # seconds
_FIRST_FRAME_GRACE = 0.12


class Mode(Enum):
    PLAYING = auto()
    PAUSED = auto()
    STOPPED = auto()
    FAILED = auto()


class Session(QObject):
    settings_changed = Signal()
    updated = Signal()  # the frame, the mode or the staleness changed

    def __init__(self, experiment: Experiment, parent: QObject) -> None:
        super().__init__(parent)
        self.entry: LabEntry = experiment.entry
        self.history = History(experiment.settings)
        self.run = Run.begin(experiment.build())  # the latest moment known, for the current settings
        self.frame: Frame | None = None  # what is on screen
        self.pinned: Run | None = None
        self.error: Exception | None = None
        self.mode = Mode.PLAYING
        self.dimmed = False

        self._job: Job | None = None
        self._leaving: list[Job] = []
        self._job_began = 0.0
        self._awaiting_first_frame = False
        self._restart_due = False
        self._last_frame = (0.0, 0.0)  # when it came, by the clock and by this thread's processor time
        self._timer = QTimer(self, interval=8, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._poll)
        self._go(self.run.lab.steps, Mode.PLAYING)

    @property
    def settings(self) -> Settings:
        return self.history.current

    @property
    def experiment(self) -> Experiment:
        return Experiment(self.entry, self.settings)

    @property
    def busy(self) -> bool:
        return self._job is not None

    @property
    def playing(self) -> bool:
        return self.mode is Mode.PLAYING and not self.run.finished

    @property
    def can_stop(self) -> bool:
        return self.mode in (Mode.PLAYING, Mode.PAUSED) and not self.run.finished

    @property
    def has_result(self) -> bool:
        """Whether the screen shows the current settings."""
        return self.run.index > 0

    @property
    def heading_for(self) -> int:
        """The step on screen, or the one that a step or a seek is about to reach."""
        return self._job.until if self._job and self.mode is Mode.PAUSED else self.run.index

    def change(self, changes: Mapping[str, Any], gesture: object = None) -> None:
        """Raises InputError, and then changes nothing."""
        self.apply(self.settings.changed(changes), gesture)

    def apply(self, settings: Settings, gesture: object = None) -> None:
        self.history.push(settings, gesture)
        self._follow_settings()

    def undo(self) -> None:
        self.history.move(-1)
        self._follow_settings()

    def redo(self) -> None:
        self.history.move(1)
        self._follow_settings()

    def play(self) -> None:
        """Resume, or start again if the run has ended."""
        if self.run.finished or self.mode in (Mode.STOPPED, Mode.FAILED):
            self.run = Run.begin(self.run.lab)
        self._go(self.run.lab.steps, Mode.PLAYING)

    def pause(self) -> None:
        self.seek(self.run.index)

    def stop(self) -> None:
        self._retire_job()
        self.mode, self.dimmed = Mode.STOPPED, not self.has_result
        self.updated.emit()

    def step(self, by: int) -> None:
        self.seek(self.heading_for + by)

    def seek(self, index: int) -> None:
        index = max(1, min(index, self.run.lab.steps))
        if not (self._job and self.mode is Mode.PAUSED and self._job.until == index):
            self._go(index, Mode.PAUSED)

    def pin(self, on: bool) -> None:
        self.pinned = self.run if on and self.has_result else None
        self._redraw()

    def close(self) -> None:
        self._retire_job()
        for job in self._leaving:
            job.join()

    def _follow_settings(self) -> None:
        before = self.run.lab.settings
        if self.settings.restarts(before):
            self.run = Run.begin(self.experiment.build())
            # A drag changes settings faster than first frames form. Let each one arrive.
            if self._awaiting_first_frame and self.mode is Mode.PLAYING:
                self._restart_due = True
            else:
                self._go(self.run.lab.steps, Mode.PLAYING)
        elif self.settings != before:
            self.run = replace(self.run, lab=self.experiment.build())
            self._redraw()
        self.settings_changed.emit()

    def _redraw(self) -> None:
        if self.mode is Mode.PLAYING or not (self.has_result or self.busy):
            self._go(self.run.lab.steps, Mode.PLAYING, redraw=True)
        else:
            self._go(self.heading_for, self.mode, redraw=True)

    def _go(self, until: int, mode: Mode, redraw: bool = False) -> None:
        self._retire_job()
        pinned = self.pinned
        if pinned is not None:
            pinned = replace(pinned, lab=self.entry.build(shown_like(pinned.lab.settings, self.settings)))
        self._job, self.mode = Job(self.run, until, pinned, redraw), mode
        self.error = self.error if mode is Mode.FAILED else None
        self._job_began, self._awaiting_first_frame = time.perf_counter(), not self.has_result
        self._timer.start()
        self.updated.emit()

    def _retire_job(self) -> None:
        if self._job is not None:
            self._job.cancel()
            self._leaving = [job for job in (*self._leaving, self._job) if job.alive]
        self._job, self._awaiting_first_frame, self._restart_due = None, False, False
        self._timer.stop()

    def _poll(self) -> None:
        job = self._job
        if job is None:
            return
        ended, now = not job.alive, time.perf_counter()  # asked first, so that no last frame is missed
        frame = job.take()
        late = self._awaiting_first_frame and now - self._job_began > _FIRST_FRAME_GRACE
        if frame is not None:
            self.frame, self.dimmed, self._awaiting_first_frame = frame, False, False
            self._last_frame = now, time.thread_time()
            if not self._restart_due:
                self.run = frame.run
        changed = frame is not None or ended or (late and not self.dimmed)
        self.dimmed |= late and frame is None

        if self._restart_due and (frame is not None or ended or late):
            self._go(self.run.lab.steps, Mode.PLAYING)
            return
        if ended:
            self._retire_job()
            if job.error is not None:
                self.error, self.mode, self.dimmed = job.error, Mode.FAILED, not self.has_result
        elif self._frame_is_due(now):
            job.want()
        if changed:
            self.updated.emit()

    def _frame_is_due(self, now: float) -> bool:
        """Frames are spaced by what they cost this thread."""
        shown_at, work_then = self._last_frame
        gap = (time.thread_time() - work_then) / PAINT_SHARE
        return now - shown_at >= min(max(gap, _FRAME_GAP[0]), _FRAME_GAP[1])
