"""Runs a student's estimator in a process of its own, which can be ended at any time.

Code runs only after `approve`, which the Run button and --run-code call. No file can call it.
"""

import atexit
import math
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from estlab.engine.core import Array
from estlab.engine.core.cancel import Cancelled, raise_if_cancelled
from estlab.engine.core.errors import InputError
from estlab.engine.core.own_jobs import Job
from estlab.engine.core.own_process import OUT_OF_TIME, OWN, Reply, Request, serve
from estlab.engine.core.processes import start_process

__all__ = ["OWN", "RUNNER", "CodeError"]

_NOT_APPROVED = (
    "This experiment holds Python code, which never runs by itself. Read it, and then press Run "
    "in the editor, or give --run-code on the command line."
)
# These are in seconds. A new process is slow to start, so an unwanted call gets a moment to finish.
_GRACE = 0.25
_GRACE_WHILE_STARTING = 5.0
_POLL_EVERY = 0.02
_MARKERS_PATIENCE = 20.0  # So much processor time for one call ends an endless loop.


class CodeError(InputError):
    """A student's code has failed. The message names the estimator and the line, where they are known."""

    def __init__(self, message: str, line: int | None = None, name: str = OWN) -> None:
        place = "Your estimator" if name == OWN else f'Your estimator "{name}"'
        if line:
            message = f"{place}, line {line}: {message}"
        elif name != OWN:
            message = f"{place}: {message}"
        super().__init__(message, "code", line)


class _Process:
    """The app's end of one process. It serves one text of code, so that no other code can affect it."""

    def __init__(self, code: str) -> None:
        self.code = code
        self._process, self._pipe = start_process(serve)
        self._is_ready = False

    def ask(self, request: Request) -> Reply:
        if not self._is_ready:  # A large request would block until the process reads it.
            self._wait_for_reply(_GRACE_WHILE_STARTING)
            self._is_ready = True
        self._pipe.send(request)
        return self._wait_for_reply(_GRACE)

    def _wait_for_reply(self, grace: float) -> Reply:
        """Return the reply, or raise Cancelled once it has been unwanted for `grace` seconds."""
        give_up_at = math.inf
        while not self._pipe.poll(_POLL_EVERY):
            try:
                raise_if_cancelled()
            except Cancelled:
                give_up_at = min(give_up_at, time.monotonic() + grace)
                if time.monotonic() > give_up_at:
                    raise
        return self._pipe.recv()

    def end(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


class Runner:
    """Knows which code may run, and passes the calls of all threads to one process, in turn."""

    def __init__(self) -> None:
        self.printed = ""  # It is from the latest call that printed.
        self._approved: set[str] = set()
        self._patience = math.inf  # A student has the Stop button.
        self._process: _Process | None = None
        self._turn = threading.Lock()

    def approve(self, code: str) -> None:
        """Let exactly this text run from now on."""
        self._approved.add(code)
        self.printed = ""

    @contextmanager
    def allowing(self, codes: Iterable[str]) -> Iterator[None]:
        """Let these run for a while. A marker may open the same files later, and expect nothing to run."""
        added = set(codes) - self._approved
        self._approved |= added
        self._patience = _MARKERS_PATIENCE
        try:
            yield
        finally:
            self._approved -= added
            self._patience = math.inf

    def may_run(self, code: str) -> bool:
        return code in self._approved

    def forget(self) -> None:
        """Take back every approval."""
        self._approved.clear()
        self.printed = ""
        self.restart()

    def restart(self) -> None:
        """Give the next call a fresh process. A call that is under way is left to end its own."""
        if self._turn.acquire(blocking=False):
            self._end_process()
            self._turn.release()

    def call(self, code: str, name: str, job: Job, seed: int) -> Array:
        """Return what the estimator of this name makes of the job, or raise CodeError."""
        while not self._turn.acquire(timeout=_POLL_EVERY):
            raise_if_cancelled()
        try:
            reply = self._ask(Request(code, name, job, seed, self._patience))
        finally:
            if not self.may_run(code):  # The approval was taken back during the call.
                self._end_process()
            self._turn.release()
        if reply.printed and self.may_run(code):
            self.printed = reply.printed
        if reply.estimates is None:
            raise CodeError(reply.message, reply.line, name)
        return reply.estimates

    def _ask(self, request: Request) -> Reply:
        """Return the process's reply. A process that is left in an unknown state is ended."""
        try:
            raise_if_cancelled()
            if not self.may_run(request.code):
                raise CodeError(_NOT_APPROVED)
            if self._process is None or self._process.code != request.code:
                self._end_process()
                self._process = _Process(request.code)
            reply = self._process.ask(request)
        except Cancelled:
            self._end_process()
            raise
        except (EOFError, OSError):
            self._end_process()
            raise CodeError(
                "Your estimator ended its process, or the system did for want of memory."
            ) from None
        if reply.message == OUT_OF_TIME:
            self._end_process()
        return reply

    def _end_process(self) -> None:
        if self._process:
            self._process.end()
        self._process = None


RUNNER = Runner()
atexit.register(RUNNER.forget)
