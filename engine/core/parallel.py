"""Shares independent parts of one computation among the processor's cores."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.core.run import THREADS

Part = TypeVar("Part")
Result = TypeVar("Result")

_THREAD_NAME = "estlab-part"


def in_parallel(work: Callable[[Part], Result], parts: Iterable[Part]) -> Iterator[Result]:
    """Yield work(part) for each part, in order. The results are exactly those of a plain loop.

    It only helps where the work is in large calls to numpy, during which other threads can run.
    If the caller is cancelled, the parts that have not begun are dropped.
    """
    if threading.current_thread().name.startswith(_THREAD_NAME):
        # The other parts already keep the cores busy, so more threads would only take more memory.
        yield from map(work, parts)
        return
    pool = ThreadPoolExecutor(THREADS, _THREAD_NAME)
    try:
        for result in pool.map(work, parts):
            raise_if_cancelled()
            yield result
    finally:
        pool.shutdown(cancel_futures=True)
