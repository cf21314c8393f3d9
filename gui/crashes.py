"""Unexpected errors: a local log, and a dialog with details to copy."""

import faulthandler
import platform
import sys
import threading
import traceback
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QObject, Qt, Signal, qVersion
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QApplication, QDialogButtonBox, QLabel, QPlainTextEdit

from estlab.engine import VERSION
from estlab.engine.files.disk import append_to_log
from estlab.gui.dialogs import CLOSE, Dialog
from estlab.gui.folders import local_folder
from estlab.gui.layouts import column_of

_ADVICE = "Something unexpected went wrong. Save your work, and restart if the app misbehaves."


def log_path() -> Path:
    return local_folder() / "errors.log"


def details_of(error: BaseException) -> str:
    """Give the error's traceback, under the time and the versions."""
    return f"{_time_and_versions()}\n{''.join(traceback.format_exception(error))}"


def log_fatal_errors() -> None:
    """Make a crash in native code, such as a stack overflow, write each thread's Python stack to the log.

    That report has no date and no version, so a line for this start goes before it.
    """
    if append_to_log(log_path(), f"{_time_and_versions()}: started"):
        with suppress(OSError):
            faulthandler.enable(log_path().open("ab"))  # faulthandler keeps the file open.


def _time_and_versions() -> str:
    system = f"{platform.platform()}, Python {platform.python_version()}, Qt {qVersion()}"
    return f"{datetime.now():%Y-%m-%d %H:%M:%S}  Estimation Lab {VERSION}, {system}"


class CrashDialog(Dialog):
    def __init__(self, details: str, logged: bool) -> None:
        super().__init__(QApplication.activeWindow())
        where = f"The details are in {log_path()}." if logged else f"{log_path()} could not be written."
        self.message = QLabel(f"{_ADVICE}\n\n{where}", wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self._details = QPlainTextEdit(details, readOnly=True)
        buttons = self.button_box(CLOSE)
        self.copy = buttons.addButton("Copy details", QDialogButtonBox.ButtonRole.ActionRole)
        self.copy.clicked.connect(self._copy)
        column_of(self.message, self._details, buttons, on=self)
        self.resize(640, 400)

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self._details.toPlainText())


class CrashReporter(QObject):
    """It catches the exceptions that nothing else does, on every thread."""

    _caught = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.dialog: CrashDialog | None = None
        self._reported_kinds_and_places: set[tuple[type, str]] = set()
        # It is queued, since an error may come from another thread or from the middle of painting.
        self._caught.connect(self.report, Qt.ConnectionType.QueuedConnection)
        sys.excepthook = self._catch
        threading.excepthook = lambda failure: self._caught.emit(failure.exc_value)

    def report(self, error: BaseException) -> None:
        """Log and show the error, once for each place. Otherwise an error in painting would never let go."""
        kind_and_place = type(error), _place_of(error)
        if kind_and_place in self._reported_kinds_and_places:
            return
        self._reported_kinds_and_places.add(kind_and_place)
        details = details_of(error)
        print(details, file=sys.stderr)
        logged = append_to_log(log_path(), details)
        if self.dialog is None:
            self.dialog = CrashDialog(details, logged)
            self.dialog.finished.connect(self._forget_dialog)
            self.dialog.open()

    def _catch(self, kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        self._caught.emit(error)

    def _forget_dialog(self) -> None:
        self.dialog = None


def _place_of(error: BaseException) -> str:
    """Give the file and the line that raised the error, or "" if it was never raised."""
    frames = traceback.extract_tb(error.__traceback__)
    return f"{frames[-1].filename}:{frames[-1].lineno}" if frames else ""
