"""Holds numpy's and scipy's matrix routines (BLAS) to one thread during a script's run, as the app does.

A run has threads of its own. With those of BLAS on top, it is several times slower and rounds differently.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import scipy.linalg  # noqa: F401 - Only a BLAS that is already loaded can be limited.
from threadpoolctl import threadpool_limits


class _SharedLimit:
    """The limit belongs to the whole process. So of runs that overlap, the last to end lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._runs = 0
        self._limit = ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._runs:
                self._limit.enter_context(threadpool_limits(1, user_api="blas"))
            self._runs += 1
        try:
            yield
        finally:
            with self._lock:
                self._runs -= 1
                if not self._runs:
                    self._limit.close()


one_blas_thread = _SharedLimit().held
