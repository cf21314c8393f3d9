"""Advances a run on a plain Python thread. No Qt object may be touched here."""

import threading
import time
from collections.abc import Container, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

from estlab.engine.core.cancel import Cancelled, obey, raise_if_cancelled
from estlab.engine.core.charts import View
from estlab.engine.core.compare import Ghost, with_ghosts
from estlab.engine.core.lab import Pace
from estlab.engine.core.run import Position, Run, moved

THREAD_NAME = "estlab-job"

# All of these are in seconds.
_TICK = 1 / 60  # A paced run looks at the clock once for each frame of a screen.
_SLOW_TICK = 0.15  # Steps that take longer than this are shown one by one.
_MOST_CATCHING_UP = 0.03  # A paced run that is further behind the clock lets the rest go.
_LONGEST_FIRST_WAIT = 0.6  # Play shows an effect this soon, even at the slowest pace.
_SHORT_SEEK = 0.25  # Showing the way to a moment this near would take longer than getting there.
_TIME_TO_JUDGE_SPEED = 0.3  # The first few steps say little about how long the run will take.
_COSTLY_FRAME = 0.06  # Frames that take longer than this to build could not move smoothly anyway.
_WORK_AFTER_COSTLY_FRAME = 0.5  # Otherwise a run that goes flat out would spend half its time on frames.

_EVERY_FRAME_BELOW = 5  # At fewer steps or phases a second, every one of them is shown.


@dataclass(frozen=True)
class Frame:
    """One moment of a run, ready to paint."""

    run: Run
    view: View
    seconds_left: float | None = None  # It is None while the speed is unknown.
    is_preview: bool = False  # The view is one of `Lab.previews`, and no result.


class Job:
    """Takes a run to a goal, and leaves its newest frame for the window to take.

    A job is never steered. To pause, seek or change a setting, the window cancels it and starts another
    from the last frame, so a stale frame cannot arrive.
    """

    def __init__(
        self,
        run: Run,
        goal: Position,
        pace: Pace | None,
        ghosts: Sequence[Ghost],
        panels: Container[str],
        redraw: bool,
        pause: float = 0.0,
    ) -> None:
        """Start at once, and with no `pace` go as fast as possible.

        Frames hold only the `panels` with these keys. With `redraw`, the run is shown before it moves.
        After its first frame the job waits for `pause` seconds, in case it is about to be cancelled.
        """
        self.goal = goal
        self.pace = pace
        self.error: Exception | None = None
        self._ghosts = ghosts
        self._panels = panels
        self._pause = pause
        self._newest: list[Frame] = []  # It holds one frame at most. A list's `pop` is safe between threads.
        self._frame_wanted = True
        self._cancelled = threading.Event()
        self._thread = threading.Thread(target=self._work_and_catch, args=(run, redraw), name=THREAD_NAME)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def take(self, or_preview: bool = False) -> Frame | None:
        """Give the newest frame, if there is one that has not been taken. A preview waits to be asked for."""
        if self._newest and self._newest[-1].is_preview and not or_preview:
            return None
        return self._newest.pop() if self._newest else None

    def want(self) -> None:
        """Ask for another frame. Frames cost time, so one is built only on request, and at the goal."""
        self._frame_wanted = True

    def cancel(self) -> None:
        self._cancelled.set()

    def join(self) -> None:
        self._thread.join()

    def _work_and_catch(self, run: Run, redraw: bool) -> None:
        obey(self._cancelled)
        try:
            self._work(run, redraw)
        except Cancelled:
            pass
        except Exception as error:
            self.error = error

    def _work(self, run: Run, redraw: bool) -> None:
        """Take the run to the goal, and publish the frame there. It runs on the job's thread."""
        run.check_complete()
        for view in run.previews(self._panels):
            raise_if_cancelled()
            self._newest[:] = [Frame(run, view, is_preview=True)]
        if redraw and run.index >= run.lab.first and run.position < self.goal:
            self._publish(run)
        if run.position != self.goal:
            run = self._paced(run, self.pace) if self.pace else self._flat_out(run)
        self._publish(run)

    def _flat_out(self, origin: Run) -> Run:
        """Give the run at the goal, computed as fast as possible from the nearest known state."""
        until = self.goal.steps
        run = origin.nearest(until)
        began = time.perf_counter()
        first_index = run.index
        last_shown = origin.index
        is_seek = until < run.lab.steps
        quiet_until = began + (_SHORT_SEEK if is_seek else 0.0)
        with closing(run.play(until)) as moments:
            for run in moments:
                now = time.perf_counter()
                if not (self._frame_wanted and last_shown < run.index < until and now >= quiet_until):
                    continue
                is_first_frame = last_shown == origin.index  # It is slow only because it fills the caches.
                last_shown = run.index
                self._publish(run, self._seconds_left(run, first_index, now - began))
                published = time.perf_counter()
                if published - now > _COSTLY_FRAME and not is_first_frame:
                    quiet_until = published + _WORK_AFTER_COSTLY_FRAME
        return run if run.halted else run.showing(self.goal.phase)

    def _seconds_left(self, run: Run, first_index: int, elapsed: float) -> float | None:
        """Estimate the time to the goal, from the `elapsed` seconds since step `first_index`."""
        at_first = run.lab.progress(first_index).done
        now = run.lab.progress(run.index).done
        if elapsed <= _TIME_TO_JUDGE_SPEED or now == at_first:
            return None
        at_goal = run.lab.progress(min(self.goal.steps, run.end)).done
        return elapsed * (at_goal - now) / (now - at_first)

    def _paced(self, run: Run, pace: Pace) -> Run:
        """Give the run at its end, after playing it in time with the clock."""
        for due in self._steps_due(pace.per_second):
            if pace.by_phase:
                goal = moved(run.lab, run.position, 1)
            elif run.index < run.lab.first:
                goal = Position(run.index + 1)  # The first result waits for no later step.
            else:
                goal = Position(run.index + due)
            run = run.seek(min(goal.steps, self.goal.steps))
            if not run.halted:
                run = run.showing(goal.phase)
            is_over = run.position == self.goal if run.phase else run.finished
            if is_over or run.halted:
                break
            if self._frame_wanted or pace.per_second < _EVERY_FRAME_BELOW:
                self._publish(run)
        return run

    def _steps_due(self, per_second: float) -> Iterator[int]:
        """Wait, and yield how many steps are due, for ever. A slow machine builds up no debt."""
        owed = max(0.0, 1 - _LONGEST_FIRST_WAIT * per_second)
        last = time.perf_counter()
        while True:
            if owed < 1:
                self._cancelled.wait(last + _TICK - time.perf_counter())
            raise_if_cancelled()
            now = time.perf_counter()
            elapsed = now - last
            last = now
            # A fast run may catch up a little. Slow steps are shown one by one.
            most = 1 + _MOST_CATCHING_UP * per_second if elapsed < _SLOW_TICK else 1
            owed = min(owed + elapsed * per_second, most)
            due = int(owed)
            if due:
                owed -= due
                yield due

    def _publish(self, run: Run, seconds_left: float | None = None) -> None:
        """Build the frame of this moment, and leave it for `take` in place of any older one."""
        raise_if_cancelled()
        ghosts = [ghost for ghost in self._ghosts if ghost.shows_beside(run)]
        view = with_ghosts(run.view(self._panels), ghosts)
        self._frame_wanted = False
        self._newest[:] = [Frame(run, view, seconds_left)]
        if self._pause and run.position != self.goal:
            self._cancelled.wait(self._pause)
            self._pause = 0.0
            raise_if_cancelled()


class JobSlot:
    """Holds one job at a time, and remembers cancelled jobs until their threads have ended."""

    def __init__(self) -> None:
        self.job: Job | None = None
        self._retired: list[Job] = []

    def retire(self) -> None:
        """Cancel the job, and do not wait for it."""
        if self.job is not None:
            self.job.cancel()
            self._retired = [job for job in (*self._retired, self.job) if job.alive]
            self.job = None

    def close(self) -> None:
        """Cancel the job, and wait for every thread."""
        self.retire()
        for job in self._retired:
            job.join()
