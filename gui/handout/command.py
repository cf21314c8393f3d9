"""Makes a handout with no window, for `estlab lesson --pdf`."""

import signal
import threading
from collections.abc import Callable
from contextlib import closing

from estlab.engine.lessons.lesson import Lesson
from estlab.engine.workspace.handout import HandoutOptions
from estlab.gui.handout.writer import HandoutWriter

_PATIENCE = 0.1  # Ctrl+C is noticed within this many seconds.


def handout_bytes(lesson: Lesson, options: HandoutOptions, report: Callable[[int, int], object]) -> bytes:
    """Give the PDF. Qt must have been started. `report` is told how many pages are done, of how many."""
    # Qt would swallow a KeyboardInterrupt that is raised while it paints, so it is raised between two pages.
    interrupted = threading.Event()
    usual_handler = signal.signal(signal.SIGINT, lambda *_: interrupted.set())
    try:
        with closing(HandoutWriter(lesson, options)) as writer:
            while not writer.is_done:
                writer.advance(_PATIENCE)
                if interrupted.is_set():
                    raise KeyboardInterrupt
                report(writer.written, len(writer.pages))
            return writer.content()
    finally:
        signal.signal(signal.SIGINT, usual_handler)
