"""Lets a long computation be abandoned from another thread, without passing a flag through the maths."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_thread = threading.local()


class Cancelled(Exception):
    """Nobody wants the result any more."""


def obey(flag: threading.Event, watcher: Callable[[int, int], None] | None = None) -> None:
    """From now on, `raise_if_cancelled` on this thread raises once `flag` is set."""
    _thread.flag, _thread.watcher = flag, watcher


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Work on this thread is cancelled when the time is up."""
    _thread.deadline = time.monotonic() + seconds
    try:
        yield
    finally:
        del _thread.deadline


def report_progress(done: int, total: int) -> None:
    """Tells whoever waits for this thread, and raises if nobody does any more. A total of 0 is unknown."""
    raise_if_cancelled()
    if watcher := getattr(_thread, "watcher", None):
        watcher(done, total)


def raise_if_cancelled() -> None:
    """Call between pieces of work that take about 100 ms or less."""
    flag = getattr(_thread, "flag", None)
    if (flag is not None and flag.is_set()) or time.monotonic() > getattr(_thread, "deadline", math.inf):
        raise Cancelled
