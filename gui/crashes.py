"""Unexpected errors: a local log, and a dialog with details to copy."""

import platform
import sys
import threading
import traceback
from datetime import datetime
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QObject, QStandardPaths, Qt, Signal, qVersion
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QApplication, QDialogButtonBox, QLabel, QPlainTextEdit

from estlab.engine import VERSION
from estlab.engine.files.disk import append_to_log
from estlab.gui.dialogs import CLOSE, Dialog
from estlab.gui.layouts import column_of


def log_path() -> Path:
    folder = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericDataLocation)
    return Path(folder, "estlab", "errors.log")


def details_of(error: BaseException) -> str:
    system = f"{platform.platform()}, Python {platform.python_version()}, Qt {qVersion()}"
    heading = f"{datetime.now():%Y-%m-%d %H:%M:%S}  Estimation Lab {VERSION}, {system}\n"
    return heading + "".join(traceback.format_exception(error))


class CrashDialog(Dialog):
    def __init__(self, details: str, logged: bool) -> None:
        super().__init__(QApplication.activeWindow())
        where = f"The details are in {log_path()}." if logged else f"{log_path()} could not be written."
        advice = "Something unexpected went wrong. Save your work, and restart if the app misbehaves."
        self.message = QLabel(f"{advice}\n\n{where}", wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self._details = QPlainTextEdit(details, readOnly=True)
        buttons = self.button_box(CLOSE)
        self.copy = buttons.addButton("Copy details", QDialogButtonBox.ButtonRole.ActionRole)
        self.copy.clicked.connect(self._copy)
        column_of(self.message, self._details, buttons, on=self)
        self.resize(640, 400)

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self._details.toPlainText())


class CrashReporter(QObject):
    """Each place that fails is reported once, or an error in painting would never let go."""

    _caught = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._seen: set[tuple[object, ...]] = set()
        self.dialog: CrashDialog | None = None
        # Queued, since an error may come from another thread or from the middle of painting.
        self._caught.connect(self.report, Qt.ConnectionType.QueuedConnection)
        sys.excepthook = self._catch
        threading.excepthook = lambda failure: self._caught.emit(failure.exc_value)

    def _catch(self, kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        self._caught.emit(error)

    def report(self, error: BaseException) -> None:
        place = type(error), *((f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)[-1:])
        if place in self._seen:
            return
        self._seen.add(place)
        details = details_of(error)
        print(details, file=sys.stderr)
        logged = append_to_log(log_path(), details)
        if self.dialog is None:
            self.dialog = CrashDialog(details, logged)
            self.dialog.finished.connect(self._closed)
            self.dialog.open()

    def _closed(self) -> None:
        self.dialog = None
