"""Starts Qt and the window."""

import gc
import signal
import sys
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QSettings, QTimer
from PySide6.QtWidgets import QApplication

from engine.labs import LABS, Experiment
from gui.preferences import Preferences
from gui.window import Window


def prepare(app: QApplication) -> None:
    app.setApplicationName("Estimation Lab")
    app.setStyle("Fusion")
    # Painting gives up the interpreter lock often, and by default may wait 5 ms to get it back.
    sys.setswitchinterval(0.0005)


class Collector(QObject):
    """Collects garbage on the window's thread. Left to itself, Python may delete a widget on a worker's."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        gc.freeze()  # what exists by now lives on, and scanning it would stall the window
        gc.disable()
        timer = QTimer(self, interval=2000)
        timer.timeout.connect(self._collect)
        timer.start()

    def _collect(self) -> None:
        if gc.get_count()[0] > gc.get_threshold()[0]:
            gc.collect()


def run_app(experiment: Experiment | None, path: Path | None) -> int:
    app = QApplication(sys.argv[:1])
    prepare(app)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would not notice Ctrl+C
    Collector(app)
    store = QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "estlab", "window")
    window = Window(LABS, Preferences(store), experiment)
    window.documents.path = path
    window.show()
    status = app.exec()
    window.close()
    window.deleteLater()
    app.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    return status
