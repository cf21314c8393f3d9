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

_QUICK_SECONDS = 0.15  # The window waits this long, so that quick work flashes no dialog.
_POLL_MS = 30


class Task(QObject):
    """Starts `work` on a thread of its own, where it may touch no Qt object.

    Its result then goes to `done`, on the window's thread. If either raises an InputError, the message goes
    to `refused`, which by default shows it in a box. If the user cancels, neither is called.
    """

    def __init__(
        self,
        widget: QWidget,
        title: str,
        work: Callable[[], Any],
        done: Callable[[Any], object],
        refused: Callable[[str], object] | None = None,
    ) -> None:
        window = widget.window()
        super().__init__(window)
        self._done = done
        self._refused = refused or partial(refuse, window)
        self._cancelled = threading.Event()
        self._progress = 0, 0  # Both counts are replaced at once, since another thread reads them.
        self._result: Any = None
        self._error: Exception | None = None
        self._is_finished = False
        self._dialog: QProgressDialog | None = None
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._poll)

        self._thread = threading.Thread(target=self._work, args=(work,), name="estlab-task")
        self._thread.start()
        self._thread.join(_QUICK_SECONDS)
        if self._thread.is_alive():
            self._show_dialog(window, title)
            self._timer.start()
        else:
            self._finish()

    @staticmethod
    def running(window: QWidget) -> list["Task"]:
        return [task for task in window.findChildren(Task) if task._timer.isActive()]

    def abandon(self) -> None:
        """Cancel the work and wait for its thread, since the window is closing."""
        self._cancelled.set()
        self._timer.stop()
        self._thread.join()

    def _work(self, work: Callable[[], Any]) -> None:
        obey(self._cancelled, self._note_progress)
        try:
            self._result = work()
        except Exception as error:
            self._error = error

    def _note_progress(self, done: int, total: int) -> None:
        self._progress = done, total

    def _show_dialog(self, window: QWidget, title: str) -> None:
        self._dialog = QProgressDialog("", "Cancel", 0, 0, window, autoClose=False, autoReset=False)
        self._dialog.setWindowTitle("Estimation Lab")
        self._dialog.setLabel(QLabel(title, textFormat=Qt.TextFormat.PlainText))
        self._dialog.canceled.connect(self._cancelled.set)
        self._dialog.setWindowModality(Qt.WindowModality.WindowModal)
        self._dialog.show()

    def _poll(self) -> None:
        if not self._thread.is_alive():
            self._finish()
        elif self._dialog and not self._cancelled.is_set():
            done, total = self._progress
            self._dialog.setMaximum(total)
            self._dialog.setValue(done)

    def _finish(self) -> None:
        if self._is_finished:  # A modal dialog's setValue runs the event loop, which can poll again.
            return
        self._is_finished = True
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
