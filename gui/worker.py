"""Advances a run on a plain Python thread. No Qt object may be touched here."""

import threading
import time
from contextlib import closing
from dataclasses import dataclass

from engine.cancel import Cancelled, obey, raise_if_cancelled
from engine.charts import View
from engine.compare import with_pinned
from engine.run import Run

THREAD_NAME = "estlab-job"


@dataclass(frozen=True)
class Frame:
    run: Run
    view: View
    seconds_left: float | None


class Job:
    """Takes a run to step `until`, leaving frames in a slot for the window to take.

    A job is never steered. To pause, seek or change a setting, the window cancels it and starts another
    from the last frame, so a stale frame cannot arrive.
    """

    def __init__(self, run: Run, until: int, pinned: Run | None, redraw: bool) -> None:
        """With `redraw`, the run is shown as it stands before it moves."""
        self.until = until
        self.error: Exception | None = None
        self._pinned = pinned
        self._pinned_view: View | None = None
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

    def _work(self, origin: Run, redraw: bool) -> None:
        if redraw and 0 < origin.index < self.until:
            self._publish(origin, None)
        run, shown = origin.nearest(self.until), origin.index
        began, done_before = time.perf_counter(), run.lab.progress(run.index).done
        with closing(run.play(self.until)) as moments:
            for run in moments:
                raise_if_cancelled()
                if self._wanted and shown < run.index < self.until:
                    done, goal = run.lab.progress(run.index).done, run.lab.progress(self.until).done
                    elapsed, shown = time.perf_counter() - began, run.index
                    # The first few steps say little about the pace.
                    self._publish(
                        run, elapsed * (goal - done) / (done - done_before) if elapsed > 0.3 else None
                    )
        self._publish(run, None)

    def _publish(self, run: Run, seconds_left: float | None) -> None:
        view = run.lab.view(run.state)
        if self._pinned is not None:
            self._pinned_view = self._pinned_view or self._pinned.lab.view(self._pinned.state)
            view = with_pinned(view, run.lab.settings, self._pinned, self._pinned_view)
        self._wanted = False
        self._slot[:] = [Frame(run, view, seconds_left)]
