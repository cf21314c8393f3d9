"""The one driver behind the window, the command line and the tests."""

import os
import threading
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Container, Generator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from estlab.engine.core.cancel import obey, raise_if_cancelled
from estlab.engine.core.charts import EVERY_PANEL, View
from estlab.engine.core.errors import Halted
from estlab.engine.core.lab import Lab, Progress

RECENT_STATES = 8  # so that stepping back is immediate
THREADS = min(4, os.cpu_count() or 1)  # more would only queue for the interpreter lock
_REPORT_EVERY = 0.01  # seconds
_NOT_YET = object()

# Once glibc has seen one large block freed, it keeps freed memory for reuse. Otherwise every step
# pays the system for its arrays anew, which costs a tenth of the speed.
bytes(30_000_000)


class Position(NamedTuple):
    steps: int  # that are complete
    phase: int = 0  # how many phases of the next step are shown as done


@dataclass(frozen=True)
class Run:
    """A lab after `index` steps.

    A step takes its random numbers from an address made of the seed and its index. So replaying from a
    checkpoint gives the same bits, whatever the number of threads and wherever the run was paused.
    """

    lab: Lab[Any, Any]
    index: int
    state: Any
    checkpoints: Mapping[int, Any]  # evenly spaced states, the most recent ones, and the furthest
    phase: int = 0
    halted: str = ""  # why the next step cannot be taken

    @classmethod
    def begin(cls, lab: Lab[Any, Any]) -> Self:
        state = lab.start()
        return cls(lab, 0, state, {0: state})

    @property
    def finished(self) -> bool:
        return self.index >= self.lab.end(self.state)

    @property
    def end(self) -> int:
        """The step at which the run stops, as far as is known."""
        return self.lab.end(self.checkpoints[self.furthest] if self.checkpoints else self.state)

    @property
    def progress(self) -> Progress:
        progress, end = self.lab.progress(self.index), self.end
        return replace(progress, total=self.lab.progress(end).done) if end < self.lab.steps else progress

    @property
    def position(self) -> Position:
        return Position(self.index, self.phase)

    @property
    def furthest(self) -> int:
        return max(self.checkpoints)

    def check_complete(self) -> None:
        """A finished run needs nothing more, so that results which were saved can still be shown."""
        if not self.finished:
            self.lab.settings.check_complete()

    def view(self, wanted: Container[str] = EVERY_PANEL) -> View:
        lab = self.lab
        view = lab.view(self.state, self.phase, wanted)
        return replace(view, question=lab.question, model=lab.model, tabs=lab.tabs)

    def nearest(self, index: int) -> Self:
        """The latest known moment that is not after `index`."""
        known = max(step for step in self.checkpoints if step <= index)
        if known <= self.index <= index:
            return replace(self, phase=0, halted="")
        return type(self)(self.lab, known, self.checkpoints[known], self.checkpoints)

    def branch(self, lab: Lab[Any, Any], shared: int) -> Self:
        """Hand the run to a lab whose first `shared` steps are the same as this one's."""
        kept = {step: state for step, state in self.checkpoints.items() if step <= shared}
        return replace(self if self.index < shared else self.nearest(shared), lab=lab, checkpoints=kept)

    def shelved(self) -> Self:
        """Drop half the checkpoints, for a run that is kept to compare with."""
        return replace(self, checkpoints=_thinned(self.checkpoints, 2 * _spacing(self.lab), self.index))

    def seek(self, index: int, threads: int = THREADS) -> Self:
        run = self.nearest(index)
        for later in run.play(index, threads):
            run = later
        return run

    def showing(self, phase: int) -> Self:
        """Show that many phases of the next step as done, unless that step would halt."""
        try:
            if phase:
                self.lab.step(self.state, self.lab.draw(self.index))
        except Halted as reason:
            return replace(self, halted=str(reason))
        return replace(self, phase=phase)

    def play(self, until: int, threads: int = THREADS) -> Generator[Self, None, None]:
        """Yield the run about every 10 ms, and last at step `until` or where it halts or ends.

        Closing the generator abandons the work in hand.
        """
        self.check_complete()
        lab, index, state, known = self.lab, self.index, self.state, dict(self.checkpoints)
        until, spacing = index if self.finished else min(until, lab.steps), _spacing(lab)
        recent: deque[tuple[int, Any]] = deque(maxlen=RECENT_STATES)
        due, halted = time.perf_counter() + _REPORT_EVERY, ""
        steps = range(index, until)
        with closing(
            _in_threads(lab, steps, threads) if lab.parallel else (lab.draw(i) for i in steps)
        ) as draws:
            for draw in draws:
                try:
                    if draw is not _NOT_YET:
                        state, index = lab.step(state, draw), index + 1
                        state = known.get(index, state)  # it differs if another processor made it
                        recent.append((index, state))
                        if index % spacing == 0:
                            known.setdefault(index, state)
                except Halted as reason:
                    halted = str(reason)
                is_over = bool(halted) or index >= min(until, lab.end(state))
                if is_over or time.perf_counter() > due:
                    raise_if_cancelled()
                    known = _thinned({**dict(recent), **known}, spacing, index)
                    yield type(self)(lab, index, state, dict(known), halted=halted)
                    due = time.perf_counter() + _REPORT_EVERY
                if is_over:
                    return


def _spacing(lab: Lab[Any, Any]) -> int:
    """A power of two, so that checkpoints stay of use when the length of the run changes."""
    return 1 << (lab.steps // lab.checkpoints).bit_length()


def _thinned(states: Mapping[int, Any], spacing: int, index: int) -> dict[int, Any]:
    furthest = max(states)
    return {
        step: state
        for step, state in states.items()
        if step % spacing == 0 or step >= furthest - 1 or abs(step - index) < RECENT_STATES
    }


def _in_threads(lab: Lab[Any, Any], steps: range, threads: int) -> Generator[Any, None, None]:
    """Each step's draw in order, and _NOT_YET now and then while one is slow."""
    abandoned = threading.Event()
    pending: deque[Future[Any]] = deque()
    pool = ThreadPoolExecutor(threads, "estlab-draw", initializer=obey, initargs=(abandoned,))
    try:
        for done in range(len(steps)):
            # The first step runs alone: during a drag it is the only one, and the window needs a core.
            ahead = steps[done + len(pending) : done + min(2 * threads, max(1, done))]
            pending.extend(pool.submit(lab.draw, index) for index in ahead)
            while not wait([pending[0]], _REPORT_EVERY).done:
                yield _NOT_YET
            yield pending.popleft().result()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def position_at(lab: Lab[Any, Any], done: int | None, phase: int = 0) -> Position:
    """Find the first moment at which the status bar's count reaches `done`. None stands for the end."""
    if done is None:
        return Position(lab.steps)
    steps = max(bisect_left(range(lab.steps), done, key=lambda index: lab.progress(index).done), lab.first)
    return Position(steps, min(phase, len(lab.phases(steps))) if steps < lab.steps else 0)


def moved(lab: Lab[Any, Any], position: Position, by: int, stride: str = "phase") -> Position:
    """One stride forwards (1) or back (−1): a "step", a "phase", or up to the next phase with that mark."""
    steps, phase = position
    if stride == "step" or not lab.phases(min(steps, lab.steps - 1)):
        if by > 0:  # with all its phases shown, a step is as good as done
            steps += 1 + (0 < phase == len(lab.phases(steps)))
        else:
            steps -= phase == 0
        return Position(max(lab.first, min(steps, lab.steps)))
    for index in range(min(steps, lab.steps - 1), lab.steps if by > 0 else -1, by):
        marks = lab.phases(index)
        if stride == "phase" or stride in marks:
            stops = [Position(index, n) for n, mark in enumerate(marks, 1) if stride in ("phase", mark)]
            if beyond := [stop for stop in stops if (stop > position if by > 0 else stop < position)]:
                return beyond[0 if by > 0 else -1]
    return Position(lab.steps if by > 0 else lab.first) if stride == "phase" else position


def phase_apart(before: Run | None, after: Run) -> int:
    """Give 1 if a run has gone on by one phase, −1 if it has gone back by one, and otherwise 0."""
    if before is None or before.lab is not after.lab or before.position == after.position:
        return 0
    by = 1 if after.position > before.position else -1
    earlier, later = sorted((before.position, after.position))
    return by if later.phase and moved(after.lab, earlier, 1) == later else 0
