"""Plays, pauses and rewinds one run, through jobs on a worker thread."""

import time
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from enum import Enum, auto

from estlab.engine.core.compare import Ghost
from estlab.engine.core.lab import Pace
from estlab.engine.core.run import Position, Run, held_within, moved
from estlab.engine.core.stored import stored_by
from estlab.engine.workspace.events import Event
from estlab.engine.workspace.job import Frame, Job, JobSlot

# Painting holds the interpreter lock, which slows the worker. So it gets at most this share of the time.
PAINT_SHARE = 0.1
_PACED_PAINT_SHARE = 0.6  # A run that waits for the clock has time to spare.
_WATCHED_PACE = 100  # Up to this many steps a second, a run is there to be watched, and frames come first.
_FIRST_POLL_MS = 1  # It holds until a job's first frame, which the user is waiting for.
_LATER_POLL_MS = 4

# All of these are in seconds.
_SHORTEST_FRAME_GAP = 0.04  # Curves that settle look smooth at 25 frames a second.
_LONGEST_FRAME_GAP = 0.5  # However costly painting is, the run must be seen to move.
_WHOLE_FRAME_GAP = 0.125  # Nobody reads words and numbers that change more often than this.
_FIRST_FRAME_GRACE = 0.12  # If the first frame takes longer, the old one is dimmed or a preview is shown.
# Runs that replace each other within this time belong to a drag. Each of them then waits as long after
# its first frame, since any more work would only slow down the next run and the painting.
_DRAG_GAP = 0.1


class Mode(Enum):
    PLAYING = auto()
    PAUSED = auto()
    STOPPED = auto()
    FAILED = auto()


def _is_fast(pace: Pace | None) -> bool:
    """Tell whether a run keeps a pace at which nobody follows its single steps."""
    return pace is not None and pace.per_second > _WATCHED_PACE


class _FrameClock:
    """Spaces frames by what it costs the window's thread to show them."""

    def __init__(self) -> None:
        self._shown_at = 0.0
        self._thread_time_then = 0.0

    def note_frame(self) -> None:
        self._shown_at = time.perf_counter()
        self._thread_time_then = time.thread_time()

    def next_is_due(self, pace: Pace | None) -> bool:
        """Tell whether enough time has passed for painting to stay within its share."""
        if pace and not _is_fast(pace):
            return True  # The job itself makes at most 60 frames a second.
        cost = time.thread_time() - self._thread_time_then
        gap = cost / _PACED_PAINT_SHARE if pace else max(cost / PAINT_SHARE, _SHORTEST_FRAME_GAP)
        return time.perf_counter() - self._shown_at >= min(gap, _LONGEST_FRAME_GAP)


class Playback:
    """The run on screen, its mode, and the job that moves it. The window calls `poll` while it is `busy`."""

    def __init__(
        self, run: Run, ghosts: Callable[[], Sequence[Ghost]], panels: Callable[[], Container[str]]
    ) -> None:
        """Each job asks `ghosts` for the runs to draw behind this one, and `panels` for the keys in sight."""
        self.updated: Event[[]] = Event()  # The frame, the mode or the dimming has changed.
        self.glimpsed: Event[[]] = Event()  # A fast run has a frame of which only the main plot is shown.
        self.leaving: Event[[]] = Event()  # The run on screen is about to be changed or moved.
        self.failed: Event[[Exception]] = Event()
        self.rerun_wanted: Event[[]] = Event()  # Play was pressed on results that another release stored.

        self.run = run  # It is the latest moment that is known, so it may be ahead of the frame.
        self.frame: Frame | None = None  # The screen shows this.
        self.mode = Mode.PLAYING
        self.error: Exception | None = None
        self.dimmed = False  # The frame is out of date.
        self.restart_due = False  # The job still works on a run that has been replaced.
        self.poll_ms = _FIRST_POLL_MS

        self._ghosts = ghosts
        self._panels = panels
        self._slot = JobSlot()
        self._clock = _FrameClock()
        self._job_began = 0.0
        self._whole_frame_due = 0.0
        self._run_replaced_at = 0.0
        self._is_dragged = False  # The next job belongs to a drag.
        self._awaiting_first_frame = False
        self._redraw_due = False  # The frame lacks panels or ghosts that are now wanted.

    @property
    def busy(self) -> bool:
        return self._slot.job is not None

    @property
    def playing(self) -> bool:
        return self._is_touring or (self.mode is Mode.PLAYING and not self.run.finished)

    @property
    def pace(self) -> Pace | None:
        """The pace of what is playing, if it has one."""
        return self._slot.job.pace if self._slot.job else None

    @property
    def _is_touring(self) -> bool:
        """Whether the run is held while the lab's tour plays."""
        return self.mode is Mode.PAUSED and self.pace is not None

    @property
    def has_ended(self) -> bool:
        """Whether the run has finished, failed or been stopped."""
        return self.run.finished or self.mode in (Mode.STOPPED, Mode.FAILED)

    @property
    def can_stop(self) -> bool:
        return not self.has_ended

    @property
    def paused_run(self) -> Run | None:
        """The run, if the user has held it short of its end, or at a phase."""
        is_at_its_end = self.run.finished and not self.run.phase
        return None if self.playing or is_at_its_end else self.run

    @property
    def has_result(self) -> bool:
        """Whether the run has gone far enough to have something to show."""
        return self.run.index >= self.run.lab.first

    @property
    def _shows_result(self) -> bool:
        """Whether the frame on screen is a result of the current settings."""
        return self.frame is not None and not self.frame.is_preview and self.frame.run.lab is self.run.lab

    @property
    def is_up_to_date(self) -> bool:
        """Whether the frame is a result of the current settings, made for the panels that are now wanted."""
        return self._shows_result and not self._redraw_due

    @property
    def heading_for(self) -> Position:
        """The moment on screen, or the one that a step or a seek is about to reach."""
        job = self._slot.job
        is_seeking = self.mode is Mode.PAUSED and not self._is_touring
        return job.goal if job and is_seeking else self.run.position

    # What the user asks for

    def play(self) -> None:
        """Resume the run or its tour, or start again if the run has ended."""
        lab = self.run.lab
        if stored_by(self.run):
            self.rerun_wanted.emit()
        elif lab.tour and 0 < self.run.phase < len(lab.phases(self.run.index)):
            self._play_rest_of_tour()
        elif self.has_ended:
            self.run = Run.begin(self.run.lab)
            self._play_to_end(redraw=True)
        else:
            self._play_to_end(redraw=False)

    def play_tour(self) -> None:
        """Hold the run where it is, and play the lab's tour from its first phase."""
        if self.run.lab.tour:
            self.leaving.emit()
            self.run = self.run.showing(1)
            self._play_rest_of_tour()

    def pause(self) -> None:
        self.head_for(self.run.position)

    def stop(self) -> None:
        """End the run, and keep its result."""
        self._retire_job()
        self.mode = Mode.STOPPED
        self.dimmed = not self.has_result
        self._silence_preview()
        shows_another_run = self.frame is None or self.frame.run is not self.run
        if self.has_result and (shows_another_run or self._redraw_due):
            self._start_job(self.run.position, Mode.STOPPED)
        self.updated.emit()

    def step(self, by: int, stride: str = "phase") -> None:
        """Go one stride forwards (1) or back (−1), and pause. See `run.moved` for the strides."""
        self.head_for(moved(self.run.lab, self.heading_for, by, stride))

    def seek(self, index: int) -> None:
        """Go to the moment after `index` steps, and pause."""
        self.head_for(Position(min(index, self.run.end)))

    def head_for(self, goal: Position) -> None:
        """Go to a moment, and pause."""
        self.leaving.emit()
        goal = max(goal, Position(self.run.lab.first))
        job = self._slot.job
        is_on_its_way = job is not None and self.mode is Mode.PAUSED and job.goal == goal
        if not is_on_its_way:
            self._start_job(goal, Mode.PAUSED)

    # What the session asks for

    def start(self, run: Run) -> None:
        """Play another run in place of this one."""
        self._change_to(run, Mode.PLAYING)

    def carry_on(self, run: Run, position: Position, resume: bool) -> None:
        """Go on with another run: playing if this one was or with `resume`, or else held at `position`."""
        self.run = run
        if resume:
            self.mode = Mode.PLAYING
        goal = held_within(run.lab, position)
        if self._must_play():
            self.start(run)
        elif goal == run.position:
            self._change_to(run, self.mode)
        else:
            self._start_job(goal, self.mode)

    def show_paused(self, run: Run, position: Position) -> None:
        """Show a moment of another run. A run with nothing to show yet is played instead."""
        self.run = run
        if self.has_result:
            self._start_job(position, Mode.PAUSED)
        else:
            self._play_to_end(redraw=True)

    def redraw(self) -> None:
        """Make a new frame of the same moment, since the panels or the ghosts have changed."""
        self._redraw_due = True
        if self._must_play():
            self._play_to_end(redraw=True)
        else:
            self._start_job(self.heading_for, self.mode)

    def set_aside(self) -> None:
        """Take less memory, since the user has gone to another lab. Stored states cannot be made again."""
        if self.frame is not None and self.frame.run is self.run and not stored_by(self.run):
            self.run = self.run.set_aside()
            self.frame = replace(self.frame, run=self.run)
            self.updated.emit()

    def close(self) -> None:
        self._retire_job()
        self._slot.close()

    # Jobs

    def sleep(self) -> None:
        """Wait until the next poll is due."""
        time.sleep(self.poll_ms / 1000)

    def poll(self) -> None:
        """Take the job's newest frame, and ask for the next when that is due."""
        job = self._slot.job
        if job is None:
            return
        ended = not job.alive  # This is asked first, so that no last frame is missed.
        is_late = self._awaiting_first_frame and time.perf_counter() - self._job_began > _FIRST_FRAME_GRACE
        # Before a quick result, a preview would only flicker.
        frame = job.take(or_preview=is_late or not self._awaiting_first_frame)
        has_news = ended or (is_late and not self.dimmed)
        if frame is not None:
            self._take_frame(frame)
        elif is_late:
            self.dimmed = True

        if self.restart_due and (frame is not None or ended or is_late):
            self._restart(self.mode)
            return
        if ended:
            self._finish(job)
        elif self._clock.next_is_due(job.pace):
            job.want()
        if frame is not None:
            self._announce_frame()
        elif has_news:
            self.updated.emit()

    def _announce_frame(self) -> None:
        """Have the new frame shown. In a fast run, most frames go to the main plot alone."""
        now = time.perf_counter()
        if _is_fast(self.pace) and now < self._whole_frame_due:
            self.glimpsed.emit()
        else:
            self._whole_frame_due = now + _WHOLE_FRAME_GAP
            self.updated.emit()

    def _must_play(self) -> bool:
        """Tell whether the run is playing, or has nothing to show and no job that will bring something."""
        return self.mode is Mode.PLAYING or not (self.has_result or self.busy)

    def _change_to(self, run: Run, mode: Mode) -> None:
        """Show another run. A drag changes settings faster than first frames form, and each may arrive."""
        self.run = run
        now = time.perf_counter()
        self._is_dragged = now - self._run_replaced_at < _DRAG_GAP
        self._run_replaced_at = now
        if self._awaiting_first_frame and mode is self.mode:
            self.restart_due = True
        else:
            self._restart(mode)

    def _restart(self, mode: Mode) -> None:
        if mode is Mode.PLAYING:
            self._play_to_end(redraw=True)
        else:
            self._start_job(self.run.position, mode, redraw=True)

    def _play_to_end(self, redraw: bool) -> None:
        self._start_job(Position(self.run.lab.steps), Mode.PLAYING, redraw, self.run.lab.pace)

    def _play_rest_of_tour(self) -> None:
        lab = self.run.lab
        last_phase = Position(self.run.index, len(lab.phases(self.run.index)))
        self._start_job(last_phase, Mode.PAUSED, redraw=True, pace=lab.tour)

    def _start_job(self, goal: Position, mode: Mode, redraw: bool = False, pace: Pace | None = None) -> None:
        """Cancel any job, and start one that takes the run to the goal. `mode` holds from now on."""
        self._retire_job()
        pause = _DRAG_GAP if self._is_dragged else 0.0
        self._is_dragged = False
        self._slot.job = Job(self.run, goal, pace, self._ghosts(), self._panels(), redraw, pause)
        self.mode = mode
        if mode is not Mode.FAILED:
            self.error = None
        self._job_began = time.perf_counter()
        self._whole_frame_due = self._job_began
        self._awaiting_first_frame = redraw or not self.has_result
        self.poll_ms = _FIRST_POLL_MS
        self.updated.emit()

    def _retire_job(self) -> None:
        self._slot.retire()
        self._awaiting_first_frame = False
        self.restart_due = False

    def _take_frame(self, frame: Frame) -> None:
        """Put the frame on screen. Its run becomes the current one, unless a restart is due."""
        self.frame = frame
        self.dimmed = False
        self._redraw_due = False
        self._awaiting_first_frame = False
        self.poll_ms = _LATER_POLL_MS
        self._clock.note_frame()
        if not self.restart_due:
            self.run = frame.run

    def _finish(self, job: Job) -> None:
        """Let go of a job that has ended, and report its error if it has one."""
        self._retire_job()
        if job.error is not None:
            self.error = job.error
            self.mode = Mode.FAILED
            self.dimmed = not self._shows_result
            self._silence_preview()
            self.failed.emit(job.error)
        elif self.run.halted:
            self.mode = Mode.PAUSED

    def _silence_preview(self) -> None:
        """Take the sentences from a preview on screen, since they tell of work that has ended."""
        if self.frame is not None and self.frame.is_preview:
            silent = self.frame.view.mapped(lambda panel: replace(panel, answer=""))
            self.frame = replace(self.frame, view=silent)
