"""The one driver behind the window, the command line and the tests."""

import os
import threading
from collections import deque
from collections.abc import Generator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from typing import Any, Self

from engine.cancel import obey
from engine.lab import Lab
from engine.maths.sampling import stream

SPACED_CHECKPOINTS = 24
RECENT_CHECKPOINTS = 8  # so that stepping back is immediate
THREADS = min(4, os.cpu_count() or 1)  # more would only queue for the interpreter lock
_STEP_STREAM = 0
_PATIENCE = 0.02  # seconds

# Once glibc has seen one large block freed, it keeps freed memory for reuse. Otherwise every step
# pays the system for its arrays anew, which costs a tenth of the speed.
bytes(30_000_000)


@dataclass(frozen=True)
class Run:
    """A lab after `index` steps.

    Step i takes its random numbers from an address made of the seed and i. So replaying from a
    checkpoint gives the same bits, whatever the number of threads and wherever the run was paused.
    """

    lab: Lab[Any, Any]
    index: int
    state: Any
    checkpoints: Mapping[int, Any]

    @classmethod
    def begin(cls, lab: Lab[Any, Any]) -> Self:
        state = lab.start()
        return cls(lab, 0, state, {0: state})

    @property
    def finished(self) -> bool:
        return self.index >= self.lab.steps

    def nearest(self, index: int) -> Self:
        """The latest known moment that is not after `index`."""
        known = max(step for step in self.checkpoints if step <= index)
        if known <= self.index <= index:
            return self
        return replace(self, index=known, state=self.checkpoints[known])

    def seek(self, index: int, threads: int = THREADS) -> Self:
        run = self.nearest(index)
        for later in run.play(index, threads):
            run = later
        return run

    def play(self, until: int, threads: int = THREADS) -> Generator[Self, None, None]:
        """Yield the run after each step up to `until`, and again every 20 ms while a step is slow.

        Closing the generator abandons the work in hand.
        """
        run, until = self, min(until, self.lab.steps)
        abandoned = threading.Event()
        pending: deque[Future[Any]] = deque()
        pool = ThreadPoolExecutor(threads, "estlab-draw", initializer=obey, initargs=(abandoned,))
        try:
            while run.index < until:
                # The first step runs alone: during a drag it is the only one, and the window needs a core.
                ahead = min(2 * threads, max(1, run.index - self.index))
                for index in range(run.index + len(pending), min(run.index + ahead, until)):
                    rng = stream(self.lab.settings.seed, _STEP_STREAM, index)
                    pending.append(pool.submit(self.lab.draw, index, rng))
                if wait([pending[0]], _PATIENCE).done:
                    run = run._after(pending.popleft().result())
                yield run
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)

    def _after(self, draw: Any) -> Self:
        index, state = self.index + 1, self.lab.step(self.state, draw)
        steps = self.lab.steps
        spacing = -(-steps // SPACED_CHECKPOINTS)
        checkpoints = {
            step: kept
            for step, kept in {**self.checkpoints, index: state}.items()
            if step % spacing == 0 or step == steps or abs(step - index) < RECENT_CHECKPOINTS
        }
        return replace(self, index=index, state=state, checkpoints=checkpoints)
