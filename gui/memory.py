"""Collects garbage on the window's thread, and gives freed memory back to the system."""

import gc
import time

from PySide6.QtCore import QObject, QTimer
from PySide6.QtGui import QPixmapCache

from estlab.engine.core.heap import trim_the_heap

_LOOK_EVERY_MS = 2000
_BUSY_SECONDS = 0.05  # With more of the processor's time than this between two looks, the app is at work.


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
            QPixmapCache.clear()  # Qt keeps up to 10 MB of small pictures that are quick to draw again.
            trim_the_heap()
        self._was_busy = is_busy
        self._cpu_time_at_last_look = time.process_time()
