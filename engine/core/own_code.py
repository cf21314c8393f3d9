"""Runs a student's estimator in a process of its own, which can be ended at any time.

Code runs only after `approve`, which the Run button and --run-code call. No file can call it.
"""

import atexit
import io
import math
import multiprocessing
import os
import random
import sys
import threading
import time
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from functools import cache
from types import CodeType
from typing import Any

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.cancel import Cancelled, raise_if_cancelled
from estlab.engine.core.errors import InputError
from estlab.engine.core.own_jobs import Job, WrongResult
from estlab.engine.core.processes import start_process

OWN = "own"  # The tables call the function `fit` this. A dict of this name lists other estimators.

_FILE = "your code"
_NOT_APPROVED = (
    "This experiment holds Python code, which never runs by itself. Read it, and then press Run "
    "in the editor, or give --run-code on the command line."
)
_OUT_OF_TIME = "Your estimator did not finish one fit in the time that marking allows."
_GRACE = 0.25  # seconds for a call that nobody wants any more, since a new process costs more
_MOST_PRINTED = 4000
_MOST_MEMORY = 4 * 2**30
_MARKERS_PATIENCE = 20.0  # So many seconds of processor time for one call end an endless loop.


class CodeError(InputError):
    def __init__(self, message: str, line: int | None = None, name: str = OWN) -> None:
        place = "Your estimator" if name == OWN else f'Your estimator "{name}"'
        place += f", line {line}" if line else ""
        super().__init__(f"{place}: {message}" if line or name != OWN else message, "code", line)


class _Process:
    def __init__(self, code: str) -> None:
        self.code = code
        self._process, self._pipe = start_process(_serve)
        self._ready = False

    def ask(self, request: tuple[Any, ...]) -> tuple[Any, ...]:
        if not self._ready:  # a large request would block until the process reads it
            self._reply()
            self._ready = True
        self._pipe.send(request)
        return self._reply()

    def _reply(self) -> tuple[Any, ...]:
        unwanted_since = None
        while not self._pipe.poll(0.02):
            try:
                raise_if_cancelled()
            except Cancelled:
                unwanted_since = unwanted_since or time.monotonic()
                if time.monotonic() - unwanted_since > _GRACE * (1 if self._ready else 20):
                    raise
        return self._pipe.recv()

    def end(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


class Runner:
    def __init__(self) -> None:
        self.printed = ""  # by the latest call that printed
        self._approved: set[str] = set()
        self._patience = math.inf  # A student has the Stop button.
        self._process: _Process | None = None
        self._turn = threading.Lock()

    def approve(self, code: str) -> None:
        self._approved.add(code)
        self.printed = ""

    @contextmanager
    def allowing(self, codes: Iterable[str]) -> Iterator[None]:
        """For a marker, who may open the same files later and expect nothing to run."""
        added = set(codes) - self._approved
        self._approved, self._patience = self._approved | added, _MARKERS_PATIENCE
        try:
            yield
        finally:
            self._approved, self._patience = self._approved - added, math.inf

    def may_run(self, code: str) -> bool:
        return code in self._approved

    def forget(self) -> None:
        self._approved.clear()
        self.printed = ""
        self.restart()

    def restart(self) -> None:
        """Give the next call a fresh process. A call that is under way is left to end its own."""
        if self._turn.acquire(blocking=False):
            self._end()
            self._turn.release()

    def _end(self) -> None:
        if self._process:
            self._process.end()
        self._process = None

    def call(self, code: str, name: str, job: Job, seed: int) -> Array:
        """Give a job to the estimator of this name."""
        while not self._turn.acquire(timeout=0.02):
            raise_if_cancelled()
        try:
            raise_if_cancelled()
            if not self.may_run(code):
                raise CodeError(_NOT_APPROVED)
            if self._process is None or self._process.code != code:
                self._end()
                self._process = _Process(code)
            estimates, message, line, printed = self._process.ask((self._patience, code, name, job, seed))
            if message == _OUT_OF_TIME:
                self._end()
        except Cancelled:
            self._end()
            raise
        except (EOFError, OSError):
            self._end()
            raise CodeError(
                "Your estimator ended its process, or the system did for want of memory."
            ) from None
        finally:
            if not self.may_run(code):
                self._end()
            self._turn.release()
        if printed and self.may_run(code):
            self.printed = printed
        if message:
            raise CodeError(message, line, name)
        return estimates


RUNNER = Runner()
atexit.register(RUNNER.forget)


class _Printed(io.StringIO):
    def write(self, text: str) -> int:
        super().write(text[: max(_MOST_PRINTED - self.tell(), 0)])
        return len(text)


def _serve(pipe: Any) -> None:
    deadline = [math.inf]
    threading.Thread(target=_watch, args=(pipe, deadline), daemon=True).start()
    if sys.platform == "linux":  # one wrong shape must not send a lab PC into swap
        import resource

        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))
    with suppress(EOFError, OSError, KeyboardInterrupt):
        pipe.send(())
        while True:
            (patience, *request), printed = pipe.recv(), _Printed()
            deadline[0] = time.process_time() + patience
            with redirect_stdout(printed), redirect_stderr(printed):
                reply = _answer(*request)
            deadline[0] = math.inf
            pipe.send((*reply, printed.getvalue()))


def _watch(pipe: Any, deadline: list[float]) -> None:
    """End this process with its parent, or once a call has used up its processor time."""
    parent = multiprocessing.parent_process()
    while parent and parent.is_alive():
        if time.process_time() > deadline[0]:
            pipe.send((None, _OUT_OF_TIME, None, ""))
            break
        parent.join(0.2)
    os._exit(0)


def _seed_everything(seed: int) -> None:
    """Make code repeat itself even if it asks for unseeded numbers, as np.random.default_rng() does."""
    np.random.seed(seed % 2**32)  # noqa: NPY002 - Students use the global generator.
    random.seed(seed)
    vars(np.random.bit_generator)["randbits"] = random.Random(seed + 1).getrandbits


def _answer(code: str, name: str, job: Job, seed: int) -> tuple[Array | None, str, int | None]:
    """Give the estimates, or else a message and its line."""
    _seed_everything(seed)
    names: dict[str, Any] = {"__name__": "estimator"}
    try:
        exec(_compiled(code), names)  # It starts afresh, so that no fit depends on the ones before.
        listed = names[OWN] if isinstance(names.get(OWN), dict) else {}
        if callable(fit := {OWN: names.get("fit"), **listed}.get(name)):
            return job(fit), "", None
        if name != OWN:
            return None, f"It must be a function, not {type(fit).__name__}.", None
        return None, 'Your code must define the function fit, or own = {"name": function}.', None
    except WrongResult as error:
        return None, str(error), _line_of(error.function)
    except SyntaxError as error:
        return None, f"{type(error).__name__}: {error.msg}", error.lineno
    except BaseException as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == _FILE
        ]
        return None, f"{type(error).__name__}: {str(error)[:400]}", lines[-1] if lines else None


@cache
def _compiled(code: str) -> CodeType:
    return compile(code, _FILE, "exec")


def _line_of(function: object) -> int | None:
    code = getattr(function, "__code__", None)
    return code.co_firstlineno if code and code.co_filename == _FILE else None
