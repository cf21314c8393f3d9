"""The one driver behind the window, the command line and the tests."""

import os
import threading
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Container, Generator, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from estlab.engine.core.cancel import obey, raise_if_cancelled
from estlab.engine.core.charts import EVERY_PANEL, View
from estlab.engine.core.errors import Halted
from estlab.engine.core.lab import Lab, Progress

RECENT_STATES = 8  # So many are kept, so that stepping back is immediate.
THREADS = min(4, os.cpu_count() or 1)  # More would only queue for the interpreter lock.
_REPORT_SECONDS = 0.01  # It is shorter than a frame of the screen.
_NOT_YET = object()

# Once glibc has seen one large block freed, it keeps freed memory for reuse. Otherwise every step
# pays the system for its arrays anew, which costs a tenth of the speed.
bytes(30_000_000)


class Position(NamedTuple):
    """A moment of a run. An earlier one compares as less."""

    steps: int  # So many are complete.
    phase: int = 0  # So many phases of the next step are shown as done.


@dataclass(frozen=True)
class Run:
    """A lab after `index` steps.

    A step takes its random numbers from an address made of the seed and its index. So replaying from a
    checkpoint gives the same bits, whatever the number of threads and wherever the run was paused.
    """

    lab: Lab[Any, Any]
    index: int
    state: Any
    checkpoints: Mapping[int, Any]  # These states are kept for rewinding, by their steps.
    phase: int = 0
    halted: str = ""  # It says why the next step cannot be taken.

    @classmethod
    def begin(cls, lab: Lab[Any, Any]) -> Self:
        """Return the run before its first step."""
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
        progress = self.lab.progress(self.index)
        end = self.end
        if end < self.lab.steps:  # It will stop early.
            return replace(progress, total=self.lab.progress(end).done)
        return progress

    @property
    def position(self) -> Position:
        return Position(self.index, self.phase)

    @property
    def furthest(self) -> int:
        """The last step that has been computed. After rewinding, it is beyond `index`."""
        return max(self.checkpoints)

    def check_complete(self) -> None:
        """Refuse to go on while a file is missing. A finished run needs none, so saved results still show."""
        if not self.finished:
            self.lab.settings.check_complete()

    def view(self, wanted: Container[str] = EVERY_PANEL) -> View:
        """Return what to show now. Panels whose keys are not `wanted` may be left out."""
        return self._with_heading(self.lab.view(self.state, self.phase, wanted))

    def previews(self, wanted: Container[str] = EVERY_PANEL) -> Iterator[View]:
        """Yield the lab's previews, if the run has no result yet."""
        if self.index < self.lab.first:
            yield from map(self._with_heading, self.lab.previews(wanted))

    def _with_heading(self, view: View) -> View:
        lab = self.lab
        return replace(view, question=lab.question, model=lab.model, terms=lab.terms, tabs=lab.tabs)

    def nearest(self, index: int) -> Self:
        """Return the latest moment that is not after `index`, and needs no computing."""
        known = max(step for step in self.checkpoints if step <= index)
        if known <= self.index <= index:
            return replace(self, phase=0, halted="")
        return type(self)(self.lab, known, self.checkpoints[known], self.checkpoints)

    def branch(self, lab: Lab[Any, Any], shared: int) -> Self:
        """Hand the run to a lab whose first `shared` steps are the same as this one's."""
        kept = {step: state for step, state in self.checkpoints.items() if step <= shared}
        start = self if self.index < shared else self.nearest(shared)
        return replace(start, lab=lab, checkpoints=kept)

    def shelved(self) -> Self:
        """Drop half the checkpoints, for a run that is kept to compare with."""
        return replace(self, checkpoints=_thinned(self.checkpoints, 2 * _spacing(self.lab), self.index))

    def set_aside(self) -> Self:
        """Drop the states that only make stepping back immediate, for a run that is out of sight."""
        return replace(self, checkpoints=_thinned(self.checkpoints, _spacing(self.lab), self.index, recent=2))

    def seek(self, index: int, threads: int = THREADS) -> Self:
        """Return the run at step `index`, or where it halts or ends before that."""
        run = self.nearest(index)
        for later in run.play(index, threads):
            run = later
        return run

    def showing(self, phase: int) -> Self:
        """Show that many phases of the next step as done, unless that step would halt."""
        try:
            if phase and not self.lab.tour:
                self.lab.step(self.state, self.lab.draw(self.index))
        except Halted as reason:
            return replace(self, halted=str(reason))
        return replace(self, phase=phase)

    def play(self, until: int, threads: int = THREADS) -> Generator[Self, None, None]:
        """Yield the run at its first result, then about every 10 ms, and last at `until` or an earlier end.

        Closing the generator abandons the work in hand.
        """
        self.check_complete()
        if self.finished:
            return
        lab = self.lab
        index = self.index
        state = self.state
        known = dict(self.checkpoints)
        until = min(until, lab.steps)
        spacing = _spacing(lab)
        recent: deque[tuple[int, Any]] = deque(maxlen=RECENT_STATES)
        report_at = time.perf_counter() + _REPORT_SECONDS
        halted = ""
        with closing(_draws(lab, range(index, until), threads)) as draws:
            for draw in draws:
                try:
                    if draw is not _NOT_YET:
                        state = lab.step(state, draw)
                        index += 1
                        # A saved state wins, since another processor may have rounded it differently.
                        state = known.get(index, state)
                        recent.append((index, state))
                        if index % spacing == 0:
                            known[index] = state
                except Halted as reason:
                    halted = str(reason)
                is_over = bool(halted) or index >= min(until, lab.end(state))
                is_first_result = index == lab.first and draw is not _NOT_YET
                if is_over or is_first_result or time.perf_counter() > report_at:
                    raise_if_cancelled()
                    known = _thinned(dict(recent) | known, spacing, index)
                    yield type(self)(lab, index, state, dict(known), halted=halted)
                    report_at = time.perf_counter() + _REPORT_SECONDS
                if is_over:
                    return


def _spacing(lab: Lab[Any, Any]) -> int:
    """Return the steps between checkpoints.

    It is a power of two, so that checkpoints stay of use when the length of the run changes.
    """
    return 2 ** (lab.steps // lab.checkpoints).bit_length()


def _thinned(
    states: Mapping[int, Any], spacing: int, index: int, recent: int = RECENT_STATES
) -> dict[int, Any]:
    """Return the states worth keeping: the evenly spaced ones, the last two, and those near `index`."""
    furthest = max(states)
    return {
        step: state
        for step, state in states.items()
        if step % spacing == 0 or step >= furthest - 1 or abs(step - index) < recent
    }


def _draws(lab: Lab[Any, Any], steps: range, threads: int) -> Generator[Any, None, None]:
    """Yield each step's draw in order. While a thread is slow, yield _NOT_YET now and then."""
    if not lab.parallel:
        yield from map(lab.draw, steps)
        return
    abandoned = threading.Event()
    pending: deque[Future[Any]] = deque()
    pool = ThreadPoolExecutor(threads, "estlab-draw", initializer=obey, initargs=(abandoned,))
    try:
        for done in range(len(steps)):
            # The first step runs alone: during a drag it is the only one, and the window needs a core.
            at_once = min(2 * threads, max(1, done))
            for index in steps[done + len(pending) : done + at_once]:
                pending.append(pool.submit(lab.draw, index))
            oldest = pending.popleft()
            while not wait([oldest], _REPORT_SECONDS).done:
                yield _NOT_YET
            yield oldest.result()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def position_at(lab: Lab[Any, Any], done: int | None, phase: int = 0) -> Position:
    """Return the first moment at which the status bar's count reaches `done`. None stands for the end."""
    steps = lab.steps
    if done is not None:
        steps = bisect_left(range(lab.steps), done, key=lambda index: lab.progress(index).done)
    return held_within(lab, Position(steps, phase))


def held_within(lab: Lab[Any, Any], position: Position) -> Position:
    """Return the position, or the nearest one at which the lab has something to show."""
    steps = min(max(position.steps, lab.first), lab.steps)
    if steps == lab.steps and not lab.tour:
        return Position(steps)
    return Position(steps, min(position.phase, len(lab.phases(steps))))


def moved(lab: Lab[Any, Any], position: Position, by: int, stride: str = "phase") -> Position:
    """Return the position one stride forwards (`by` is 1) or back (−1).

    The stride is "step", "phase", or a name from `Lab.phases`, which leads to the next phase of that name.
    """
    current = min(position.steps, lab.steps - 1)
    if stride == "step" or not lab.phases(current):
        return _moved_by_a_step(lab, position, by)
    if lab.tour:
        return _moved_in_tour(lab, position, by, stride)
    indices = range(current, lab.steps) if by > 0 else range(current, -1, -1)
    for index in indices:
        names = enumerate(lab.phases(index), 1)
        stops = [Position(index, phase) for phase, name in names if stride in ("phase", name)]
        if by > 0 and stops and max(stops) > position:
            return min(stop for stop in stops if stop > position)
        if by < 0 and stops and min(stops) < position:
            return max(stop for stop in stops if stop < position)
    if stride != "phase":
        return position
    return Position(lab.steps if by > 0 else lab.first)


def _moved_in_tour(lab: Lab[Any, Any], position: Position, by: int, stride: str) -> Position:
    """Return the tour's next or previous stop. A run at rest counts as just past the tour's end.

    Going on from the end starts the tour again.
    """
    steps, phase = position
    stops = [stop for stop, name in enumerate(lab.phases(steps), 1) if stride in ("phase", name)]
    if by > 0:
        return Position(steps, next((stop for stop in stops if stop > phase), stops[0]))
    earlier = [stop for stop in stops if stop < phase or phase == 0]
    return Position(steps, max(earlier, default=stops[0]))


def _moved_by_a_step(lab: Lab[Any, Any], position: Position, by: int) -> Position:
    steps, phase = position
    if lab.tour:
        phase = 0
    if by > 0:
        # With all its phases shown, a step is as good as done, so the next one is taken too.
        is_as_good_as_done = phase > 0 and phase == len(lab.phases(steps))
        steps += 2 if is_as_good_as_done else 1
    elif phase == 0:  # From the middle of a step, going back leads to that step's start.
        steps -= 1
    return Position(max(lab.first, min(steps, lab.steps)))


def phase_apart(before: Run | None, after: Run) -> int:
    """Return 1 if a run has gone on by one phase, −1 if it has gone back by one, and otherwise 0."""
    if before is None or before.lab is not after.lab or before.position == after.position:
        return 0
    earlier, later = sorted((before.position, after.position))
    if not later.phase or moved(after.lab, earlier, 1) != later:
        return 0
    return 1 if after.position == later else -1
