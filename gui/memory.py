"""Collects garbage on the window's thread, and gives freed memory back to the system."""

import ctypes
import gc
import sys
import time

from PySide6.QtCore import QObject, QTimer

# Python does not offer these two constants, which come from glibc's malloc.h and Linux's prctl.h.
_M_ARENA_MAX = -8
_PR_SET_THP_DISABLE = 41

_LOOK_EVERY_MS = 2000
_BUSY_SECONDS = 0.05  # With more of the processor's time than this between two looks, the app is at work.


def keep_the_heap_trimmable() -> None:
    """Call this before Qt starts its threads, or they will have heaps of their own for others to fill."""
    _ask_glibc("mallopt", _M_ARENA_MAX, 1)  # A thread's own heap keeps up to 60 MB past a trim.
    _ask_glibc("prctl", _PR_SET_THP_DISABLE, 1, 0, 0, 0)  # Huge pages would fill the trimmed gaps again.


class Collector(QObject):
    """It replaces Python's own collection, which may delete a widget on a worker's thread."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        gc.freeze()  # What exists by now lives on, and scanning it would stall the window.
        gc.disable()
        self._was_busy = False
        self._cpu_time_at_last_look = 0.0
        timer = QTimer(self, interval=_LOOK_EVERY_MS)
        timer.timeout.connect(self._collect)
        timer.start()

    def _collect(self) -> None:
        """Collect when Python would have, and when work ends. Work on large arrays makes few objects."""
        is_busy = time.process_time() - self._cpu_time_at_last_look > _BUSY_SECONDS
        comes_to_rest = self._was_busy and not is_busy
        new_objects, *_ = gc.get_count()
        threshold, *_ = gc.get_threshold()
        if comes_to_rest or new_objects > threshold:
            gc.collect()
        if comes_to_rest:
            _ask_glibc("malloc_trim", 0)  # glibc keeps what was freed, which comes to hundreds of megabytes.
        self._was_busy = is_busy
        self._cpu_time_at_last_look = time.process_time()


def _ask_glibc(name: str, *arguments: int) -> None:
    """Call a function of glibc, if there is one. Other systems give freed memory back by themselves."""
    function = getattr(ctypes.CDLL(None), name, None) if sys.platform == "linux" else None
    if function:
        function(*arguments)
