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
    """From now on, `raise_if_cancelled` on this thread raises once `flag` is set.

    The watcher is called with the two numbers of each `report_progress`.
    """
    _thread.flag = flag
    _thread.watcher = watcher


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Work on this thread is cancelled when the time is up."""
    _thread.deadline = time.monotonic() + seconds
    try:
        yield
    finally:
        del _thread.deadline


def report_progress(done: int, total: int) -> None:
    """Tell whoever waits for this thread, and raise if nobody does any more. A total of 0 is unknown."""
    raise_if_cancelled()
    if watcher := getattr(_thread, "watcher", None):
        watcher(done, total)


def raise_if_cancelled() -> None:
    """Raise Cancelled if this thread's work is unwanted. Call it about every 100 ms."""
    flag = getattr(_thread, "flag", None)
    deadline = getattr(_thread, "deadline", math.inf)
    if (flag is not None and flag.is_set()) or time.monotonic() > deadline:
        raise Cancelled
