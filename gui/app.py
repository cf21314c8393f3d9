"""Starts Qt and the window."""

import ctypes
import signal
import sys
import uuid
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QSettings
from PySide6.QtGui import QFileOpenEvent, QFont
from PySide6.QtWidgets import QApplication

from estlab.engine.core.heap import keep_the_heap_trimmable
from estlab.engine.files.resources import preset_view
from estlab.engine.files.temporary_files import TemporaryFiles, tidy
from estlab.engine.labs import LABS, Experiment
from estlab.engine.workspace.documents import Document
from estlab.gui.crashes import CrashReporter, log_fatal_errors
from estlab.gui.folders import local_folder, lock_of
from estlab.gui.memory import Collector
from estlab.gui.preferences import Preferences
from estlab.gui.window import Window


def run_app(document: Document | None, path: Path | None, refusal: str) -> int:
    """Show the window until it is closed, and give the exit status.

    It opens on the `document` that was read from `path`, or on the data in `path` if there is no document.
    `refusal` is a message to show at the start.
    """
    app = start_qt()
    log_fatal_errors()
    tidy_after_kills(local_folder() / "writing", app)
    reporter = CrashReporter(app)
    store = QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "estlab", "window")
    try:
        window = Window(LABS, Preferences(store), document if isinstance(document, Experiment) else None)
    except Exception as error:
        reporter.report(error)
        app.exec()
        return 1
    window.show()
    _open_at_start(window, document, path)
    if sys.platform == "darwin":
        app.installEventFilter(_FinderFiles(window))
    if refusal:
        window.views.documents.refuse(refusal)
    status = app.exec()
    dispose(window)
    return status


def start_qt() -> QApplication:
    under_wine = sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version")
    QApplication.setDesktopSettingsAware(not under_wine)  # Qt aborts when it asks Wine for the theme.
    keep_the_heap_trimmable()
    app = QApplication(sys.argv[:1])
    if under_wine:
        app.setFont(QFont("DejaVu Sans", 9))
    prepare(app)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would not notice Ctrl+C.
    Collector(app)
    return app


def prepare(app: QApplication) -> None:
    """Give the application its name and style, and let threads take turns quickly."""
    app.setApplicationName("Estimation Lab")
    app.setDesktopFileName("estlab")
    app.setStyle("Fusion")
    # Painting gives up the interpreter lock often, and by default may wait 5 ms to get it back.
    # Windows rounds a wait under 1 ms down to none, which would make the threads spin.
    sys.setswitchinterval(0.001 if sys.platform == "win32" else 0.0005)


def dispose(window: Window) -> None:
    """Close and delete the window now, while the application still exists."""
    window.close_without_asking()
    window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def tidy_after_kills(folder: Path, app: QObject) -> None:
    """Remove the half-written files that killed copies of the app have left.

    Each copy of the app notes its unfinished files in a subfolder, which it locks while it runs.
    """
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        for notes in folder.glob("*/"):
            lock = lock_of(notes)
            if lock.tryLock(0):
                tidy(notes)
                lock.unlock()
        own_notes = folder / uuid.uuid4().hex
        own_lock = lock_of(own_notes)
        own_lock.tryLock(0)
        own_notes.mkdir()
        TemporaryFiles.notes = own_notes
        app.destroyed.connect(lambda: own_lock.unlock())  # The lambda also keeps the lock alive until then.


def _open_at_start(window: Window, document: Document | None, path: Path | None) -> None:
    if isinstance(document, Experiment):  # The window was built on it.
        window.workspace.experiment_path = path
        window.views.canvas.show_tab(preset_view(document))
    elif document:
        window.views.open_document(document, path)
    elif path:
        window.views.open_any(path)


class _FinderFiles(QObject):
    """Opens a file that was double-clicked on macOS, which sends it as an event and not as an argument."""

    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._window = window

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self._window.views.open_any(Path(event.file()))
        return False
