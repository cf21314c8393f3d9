"""Slow work on files, off the window's thread, behind a dialog that can cancel it."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QLabel, QProgressDialog, QWidget

from estlab.engine.core.cancel import Cancelled, obey
from estlab.engine.core.errors import InputError
from estlab.gui.dialogs import refuse

_AT_ONCE = 0.15  # seconds that the window waits, so that quick work flashes no dialog


class Task(QObject):
    """`work` may touch no Qt object. `done` or `refused` is then called on the window's thread.

    By default, a refusal is shown in a message box.
    """

    def __init__(
        self,
        widget: QWidget,
        title: str,
        work: Callable[[], Any],
        done: Callable[[Any], object],
        refused: Callable[[str], object] | None = None,
    ) -> None:
        super().__init__(window := widget.window())
        self._done, self._refused = done, refused or partial(refuse, window)
        self._progress, self._cancelled = (0, 0), threading.Event()
        self._result: Any = None
        self._error: Exception | None = None
        self._dialog: QProgressDialog | None = None
        self._thread = threading.Thread(target=self._work, args=(work,), name="estlab-task")
        self._timer = QTimer(self, interval=30)
        self._timer.timeout.connect(self._poll)
        self._thread.start()
        self._thread.join(_AT_ONCE)
        if self._thread.is_alive():
            self._dialog = QProgressDialog("", "Cancel", 0, 0, window, autoClose=False, autoReset=False)
            self._dialog.setWindowTitle("Estimation Lab")
            self._dialog.setLabel(QLabel(title, textFormat=Qt.TextFormat.PlainText))
            self._dialog.canceled.connect(self._cancelled.set)
            self._dialog.setWindowModality(Qt.WindowModality.WindowModal)
            self._dialog.show()
            self._timer.start()
        else:
            self._poll()

    @staticmethod
    def running(window: QWidget) -> list["Task"]:
        return [task for task in window.findChildren(Task) if task._timer.isActive()]

    def abandon(self) -> None:
        self._cancelled.set()
        self._timer.stop()
        self._thread.join()

    def _work(self, work: Callable[[], Any]) -> None:
        obey(self._cancelled, self._watch)
        try:
            self._result = work()
        except Exception as error:
            self._error = error

    def _watch(self, done: int, total: int) -> None:
        self._progress = done, total

    def _poll(self) -> None:
        if self._thread.is_alive():
            if self._dialog and not self._cancelled.is_set():
                done, total = self._progress
                self._dialog.setMaximum(total)
                self._dialog.setValue(done)
            return
        if self.signalsBlocked():  # a modal dialog's setValue runs the event loop, and so this again
            return
        self.blockSignals(True)
        self._timer.stop()
        self.deleteLater()
        if self._dialog:
            self._dialog.hide()
            self._dialog.deleteLater()
        if isinstance(self._error, Cancelled):
            return
        try:
            if self._error is not None:
                raise self._error
            self._done(self._result)
        except InputError as error:
            self._refused(str(error))
