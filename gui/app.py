"""Starts Qt and the window."""

import ctypes
import gc
import signal
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QSettings, QTimer
from PySide6.QtGui import QFileOpenEvent, QFont
from PySide6.QtWidgets import QApplication

from estlab.engine.core.panel_state import PanelState
from estlab.engine.files.resources import preset_view
from estlab.engine.files.temporary_files import TemporaryFiles, tidy
from estlab.engine.labs import LABS, Experiment
from estlab.engine.workspace.documents import Document
from estlab.gui.course.autosave import lock_of
from estlab.gui.crashes import CrashReporter, log_path
from estlab.gui.preferences import Preferences
from estlab.gui.window import Window

_M_ARENA_MAX, _PR_SET_THP_DISABLE = -8, 41
_BUSY_SECONDS = 0.05  # of the processor's time, between two looks for garbage


def _ask_glibc(function: str, *arguments: int) -> None:
    """Other systems give freed memory back by themselves."""
    if sys.platform == "linux" and (call := getattr(ctypes.CDLL(None), function, None)):
        call(*arguments)


def _keep_the_heap_trimmable() -> None:
    """Call this before Qt starts its threads, or they will have heaps of their own for others to fill."""
    _ask_glibc("mallopt", _M_ARENA_MAX, 1)  # A thread's own heap keeps up to 60 MB past a trim.
    _ask_glibc("prctl", _PR_SET_THP_DISABLE, 1, 0, 0, 0)  # Huge pages would fill the trimmed gaps again.


def prepare(app: QApplication) -> None:
    app.setApplicationName("Estimation Lab")
    app.setDesktopFileName("estlab")
    app.setStyle("Fusion")
    # Painting gives up the interpreter lock often, and by default may wait 5 ms to get it back.
    # Windows rounds a wait under 1 ms down to none, which would make the threads spin.
    sys.setswitchinterval(0.001 if sys.platform == "win32" else 0.0005)


class Collector(QObject):
    """Collects garbage on the window's thread. Left to itself, Python may delete a widget on a worker's."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        gc.freeze()  # what exists by now lives on, and scanning it would stall the window
        gc.disable()
        self._was_busy, self._clock = False, 0.0
        timer = QTimer(self, interval=2000)
        timer.timeout.connect(self._collect)
        timer.start()

    def _collect(self) -> None:
        """Work on large arrays makes few objects, so it is the processor's time that shows it."""
        is_busy = time.process_time() - self._clock > _BUSY_SECONDS
        comes_to_rest = self._was_busy and not is_busy
        if comes_to_rest or gc.get_count()[0] > gc.get_threshold()[0]:
            gc.collect()
        if comes_to_rest:
            _ask_glibc("malloc_trim", 0)  # It keeps what was freed, which comes to hundreds of megabytes.
        self._was_busy, self._clock = is_busy, time.process_time()


class _FinderFiles(QObject):
    """macOS sends a file that was double-clicked as an event, and not as an argument."""

    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._window = window

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self._window.views.open_any(Path(event.file()))
        return False


def start_qt() -> QApplication:
    wine = sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version")
    QApplication.setDesktopSettingsAware(not wine)  # Qt aborts when it asks Wine for the theme
    _keep_the_heap_trimmable()
    app = QApplication(sys.argv[:1])
    if wine:
        app.setFont(QFont("DejaVu Sans", 9))
    prepare(app)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would not notice Ctrl+C
    Collector(app)
    return app


def dispose(window: Window) -> None:
    window.close_without_asking()
    window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def tidy_after_kills(folder: Path, app: QObject) -> None:
    """Each copy of the app notes its unfinished files in a folder, which it locks while it runs."""
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        own = folder / uuid.uuid4().hex
        for notes in (*folder.glob("*/"), own):
            if (lock := lock_of(notes)).tryLock(0):
                tidy(notes)
        own.mkdir()
        TemporaryFiles.notes = own
        app.destroyed.connect(lambda: lock.unlock())


def run_app(document: Document | None, path: Path | None, refusal: str) -> int:
    app = start_qt()
    tidy_after_kills(log_path().with_name("writing"), app)
    reporter = CrashReporter(app)
    store = QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "estlab", "window")
    try:
        window = Window(LABS, Preferences(store), document if isinstance(document, Experiment) else None)
    except Exception as error:
        reporter.report(error)
        app.exec()
        return 1
    window.show()
    if isinstance(document, Experiment):
        window.workspace.experiment_path = path
        window.views.session.sight.show(PanelState(tab=preset_view(document)), anew=True)
    elif document:
        window.views.open_document(document, path)
    elif path:
        window.views.open_any(path)
    if sys.platform == "darwin":
        app.installEventFilter(_FinderFiles(window))
    if refusal:
        window.views.documents.refuse(refusal)
    status = app.exec()
    dispose(window)
    return status
