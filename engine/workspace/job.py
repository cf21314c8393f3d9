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
_TICK, _SLOW_TICK, _SHORT_SEEK = 1 / 60, 0.15, 0.25  # seconds
_EVERY_FRAME_BELOW = 5  # steps or phases a second


@dataclass(frozen=True)
class Frame:
    run: Run
    view: View
    seconds_left: float | None


class Job:
    """Takes a run to a goal, leaving frames in a slot for the window to take.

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
    ) -> None:
        """Frames need only these panels. With `redraw`, the run is shown as it stands before it moves."""
        self.goal, self.pace = goal, pace
        self.error: Exception | None = None
        self._ghosts, self._panels = ghosts, panels
        self._slot: list[Frame] = []
        self._wanted = True
        self._cancelled = threading.Event()
        self._thread = threading.Thread(target=self._guarded, args=(run, redraw), name=THREAD_NAME)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def take(self) -> Frame | None:
        return self._slot.pop() if self._slot else None

    def want(self) -> None:
        """Views cost time, so one is built only on request, and at the end."""
        self._wanted = True

    def cancel(self) -> None:
        self._cancelled.set()

    def join(self) -> None:
        self._thread.join()

    def _guarded(self, run: Run, redraw: bool) -> None:
        obey(self._cancelled)
        try:
            self._work(run, redraw)
        except Cancelled:
            pass
        except Exception as error:
            self.error = error

    def _work(self, run: Run, redraw: bool) -> None:
        run.check_complete()
        if redraw and run.index >= run.lab.first and run.position < self.goal:
            self._publish(run)
        if run.position != self.goal:
            run = self._paced(run, self.pace) if self.pace else self._flat_out(run)
        self._publish(run)

    def _flat_out(self, origin: Run) -> Run:
        run, shown, until = origin.nearest(self.goal.steps), origin.index, self.goal.steps
        began, done_before = time.perf_counter(), run.lab.progress(run.index).done
        # Showing the way to a moment nearby would take longer than getting there.
        quiet_until = began + _SHORT_SEEK * (until < run.lab.steps)
        with closing(run.play(until)) as moments:
            for run in moments:
                if self._wanted and shown < run.index < until and time.perf_counter() >= quiet_until:
                    done, goal = run.lab.progress(run.index).done, run.lab.progress(min(until, run.end)).done
                    elapsed, shown = time.perf_counter() - began, run.index
                    # The first few steps say little about the pace.
                    self._publish(
                        run, elapsed * (goal - done) / (done - done_before) if elapsed > 0.3 else None
                    )
        return run if run.halted else run.showing(self.goal.phase)

    def _paced(self, run: Run, pace: Pace) -> Run:
        for due in self._ticks(pace.per_second):
            steps = due if run.index >= run.lab.first else 1  # The first result waits for no later step.
            goal = moved(run.lab, run.position, 1) if pace.by_phase else Position(run.index + steps)
            run = run.seek(min(goal.steps, self.goal.steps))
            run = run if run.halted else run.showing(goal.phase)
            if run.finished or run.halted:
                break
            if self._wanted or pace.per_second < _EVERY_FRAME_BELOW:
                self._publish(run)
        return run

    def _ticks(self, per_second: float) -> Iterator[int]:
        """Waits, then yields how many steps are due. A slow machine builds up no debt."""
        owed, last = max(0.0, 1 - 0.6 * per_second), time.perf_counter()  # Play soon shows an effect
        while True:
            self._cancelled.wait(last + _TICK - time.perf_counter() if owed < 1 else 0)
            raise_if_cancelled()
            now = time.perf_counter()
            most = 1 + 0.06 * per_second if now - last < _SLOW_TICK else 1  # slow steps are shown one by one
            owed, last = min(owed + (now - last) * per_second, most), now
            if due := int(owed):
                owed -= due
                yield due

    def _publish(self, run: Run, seconds_left: float | None = None) -> None:
        raise_if_cancelled()
        view = with_ghosts(
            run.view(self._panels), [ghost for ghost in self._ghosts if ghost.shows_beside(run)]
        )
        self._wanted = False
        self._slot[:] = [Frame(run, view, seconds_left)]
