"""The process in which a student's code runs. own_code.py starts it, and sends it one request at a time."""

import io
import math
import multiprocessing
import os
import random
import sys
import threading
import time
import traceback
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, replace
from functools import cache
from types import CodeType
from typing import Any

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.own_jobs import Job, WrongResult

OWN = "own"  # The tables call the function `fit` this. A dict of this name lists other estimators.
OUT_OF_TIME = "Your estimator did not finish one fit in the time that marking allows."

_FILE = "your code"  # Tracebacks tell the student's lines from a library's by this name.
_MOST_PRINTED = 4000  # A print in a loop must not flood the window.
_LONGEST_ERROR = 400
_MOST_MEMORY = 4 * 2**30  # One wrong shape must not send a lab PC into swap.
_WATCH_SECONDS = 0.2


@dataclass(frozen=True)
class Request:
    """Run the code, and give the job to its estimator of this name."""

    code: str
    name: str
    job: Job
    seed: int
    patience: float  # The call may take so many seconds of processor time.


@dataclass(frozen=True)
class Reply:
    """The estimates, or else a message that says what went wrong, and on which line of the code."""

    estimates: Array | None = None
    message: str = ""
    line: int | None = None
    printed: str = ""


class _Printed(io.StringIO):
    """Keeps the start of what the code prints."""

    def write(self, text: str) -> int:
        room = max(_MOST_PRINTED - self.tell(), 0)
        super().write(text[:room])
        return len(text)


class _Watchdog(threading.Thread):
    """Ends this process with its parent, or once a call has used up its processor time."""

    def __init__(self, pipe: Any) -> None:
        super().__init__(daemon=True)
        self.deadline = math.inf
        self._pipe = pipe

    def run(self) -> None:
        parent = multiprocessing.parent_process()
        while parent and parent.is_alive():
            if time.process_time() > self.deadline:
                self._pipe.send(Reply(message=OUT_OF_TIME))
                break
            parent.join(_WATCH_SECONDS)
        os._exit(0)


def serve(pipe: Any) -> None:
    """Send an empty reply once ready, and then answer each request until the pipe closes."""
    watchdog = _Watchdog(pipe)
    watchdog.start()
    _limit_memory()
    with suppress(EOFError, OSError, KeyboardInterrupt):
        pipe.send(Reply())
        while True:
            request = pipe.recv()
            printed = _Printed()
            watchdog.deadline = time.process_time() + request.patience
            with redirect_stdout(printed), redirect_stderr(printed):
                reply = _answer(request)
            watchdog.deadline = math.inf
            pipe.send(replace(reply, printed=printed.getvalue()))


def _limit_memory() -> None:
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # The system's own limit may be lower already.
            resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))


def _answer(request: Request) -> Reply:
    _seed_everything(request.seed)
    names: dict[str, Any] = {"__name__": "estimator"}
    try:
        exec(_compiled(request.code), names)  # It starts afresh, so that no fit depends on the ones before.
        fit = _estimator(names, request.name)
        if callable(fit):
            return Reply(request.job(fit))
        if request.name != OWN:
            return Reply(message=f"It must be a function, not {type(fit).__name__}.")
        return Reply(message='Your code must define the function fit, or own = {"name": function}.')
    except WrongResult as error:
        return Reply(message=str(error), line=_first_line_of(error.function))
    except SyntaxError as error:
        return Reply(message=f"{type(error).__name__}: {error.msg}", line=error.lineno)
    except BaseException as error:  # The code may even call exit().
        message = f"{type(error).__name__}: {str(error)[:_LONGEST_ERROR]}"
        return Reply(message=message, line=_line_that_raised(error))


def _estimator(names: dict[str, Any], name: str) -> object:
    """Return what the code's globals hold for the estimator of this name, or None."""
    estimators = {OWN: names.get("fit")}
    if isinstance(names.get(OWN), dict):
        estimators.update(names[OWN])
    return estimators.get(name)


def _seed_everything(seed: int) -> None:
    """Make code repeat itself even if it asks for unseeded numbers, as np.random.default_rng() does."""
    np.random.seed(seed % 2**32)  # noqa: NPY002 - Students use the global generator.
    random.seed(seed)
    # An unseeded generator takes its seed from this function.
    vars(np.random.bit_generator)["randbits"] = random.Random(seed + 1).getrandbits


@cache
def _compiled(code: str) -> CodeType:
    return compile(code, _FILE, "exec")


def _first_line_of(function: object) -> int | None:
    """Return the line that defines the function, if it is the student's."""
    code = getattr(function, "__code__", None)
    return code.co_firstlineno if code and code.co_filename == _FILE else None


def _line_that_raised(error: BaseException) -> int | None:
    """Return the innermost line of the traceback that is the student's."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == _FILE]
    return lines[-1] if lines else None
