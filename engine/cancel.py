"""Lets a long computation be abandoned from another thread, without passing a flag through the maths."""

import threading

_thread = threading.local()


class Cancelled(Exception):
    """Nobody wants the result any more."""


def obey(flag: threading.Event) -> None:
    """From now on, `raise_if_cancelled` on this thread raises once `flag` is set."""
    _thread.flag = flag


def raise_if_cancelled() -> None:
    """Call between pieces of work that take about 100 ms or less."""
    flag = getattr(_thread, "flag", None)
    if flag is not None and flag.is_set():
        raise Cancelled
