"""Keeps a recovery copy of unsaved work, on a thread of its own."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from estlab.engine.core.cancel import obey
from estlab.engine.core.errors import InputError
from estlab.engine.lessons.lesson import Student
from estlab.engine.workspace import recovery
from estlab.engine.workspace.work import Work
from estlab.engine.workspace.workspace import Workspace
from estlab.gui.folders import lock_of, recovery_folders

_TICK_MS = 3000
_SHARE_OF_TIME = 0.03  # Large work is written less often, so that writing takes at most this share.
_LONGEST_GAP = 60  # At most this many seconds pass between two copies, however large the work is.
_REST = 4  # Between the pieces of a write, the thread rests this many times as long as it has worked.
_SECONDS_WORTH_A_REST = 0.001  # After less work, the wait itself would cost more than it frees.


class Autosave(QObject):
    failed = Signal(str)

    def __init__(self, parent: QObject, workspace: Workspace) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._folders = recovery_folders()
        self._path = recovery.new_copy(self._folders[0])
        self._lock = lock_of(self._path)
        self._adopted: list[Path] = []  # These were recovered, and go once this window has its own copy.

        self._pool = ThreadPoolExecutor(1, "estlab-autosave")
        self._last_write: Future[None] | None = None
        self._written_version: object = None  # It is None while there is no copy.
        self._not_before = 0.0
        self._rested_at = 0.0  # It is measured in the writing thread's processor time.
        self._hurry = threading.Event()  # The window is waiting, so the writer must not rest.
        self._unwanted = threading.Event()  # The copy that is being written would only be deleted.

        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self.tick)
        self._timer.start()

    def orphans(self) -> list[Path]:
        """List the copies whose window is gone, the newest first."""
        own = self._path, *self._adopted
        others = [path for path in recovery.copies(*self._folders) if path not in own]
        return [path for path in others if recovery.is_silent(path) or _is_unlocked(path)]

    def orphan_of(self, student: Student) -> Path | None:
        """Give the newest copy that was left under this student's ID."""
        return next((path for path in self.orphans() if recovery.belongs_to(path, student)), None)

    def adopt(self, path: Path) -> None:
        """Take recovered work over. Its old copy goes once this window's own is written.

        The old one is never written to, since its window may only be asleep on another computer.
        """
        self.clear()
        self._adopted.append(path)
        self.tick(urgent=True)
        self.wait()

    def tick(self, urgent: bool = False) -> None:
        """Write the copy if the work has changed, and otherwise show that it is still in use."""
        if self._last_write and not self._last_write.done():
            return
        self._report_failure()
        version = self._workspace.version()
        is_due = urgent or time.monotonic() > self._not_before
        if version is None:
            self.clear()
        elif version != self._written_version and is_due:
            self._written_version = version
            self._last_write = self._pool.submit(self._write, *self._workspace.to_recover())
        elif self._last_write:
            self._pool.submit(self._touch)

    def wait(self) -> None:
        """Wait until the thread has done all that it was given."""
        if self._last_write:
            self._hurry.set()
            self._pool.submit(lambda: None).result()
            self._hurry.clear()

    def clear(self) -> None:
        """Delete the copy, since nothing is unsaved."""
        if self._written_version is not None:
            self._unwanted.set()
            self.wait()
            self._unwanted.clear()
            recovery.discard(self._path)
            self._discard_adopted()
            self._lock.unlock()
            self._written_version = None
            self._last_write = None

    def close(self) -> None:
        self._timer.stop()
        self.clear()
        self._pool.shutdown()

    def _report_failure(self) -> None:
        """Tell the user if the last write failed."""
        error = self._last_write.exception() if self._last_write else None
        if error is None:
            return
        self._last_write = None
        if not isinstance(error, InputError):
            raise error
        self.failed.emit(f"No recovery copy can be kept, so save often. {error}")

    def _discard_adopted(self) -> None:
        while self._adopted:
            path = self._adopted.pop()
            recovery.discard(path)
            recovery.discard(Path(f"{path}.lock"))

    # These run on the writing thread.

    def _write(self, work: Work, origin: Path | None) -> None:
        """Write the copy, and put the next one off for longer the more time this one took."""
        began = time.monotonic()
        thread_time_before = time.thread_time()
        obey(self._unwanted, self._rest)  # It rests at each report of progress.
        recovery.prepare(self._path)
        if not self._lock.isLocked():
            self._lock.tryLock(0)
        recovery.write_copy(self._path, work, origin)
        self._discard_adopted()
        cost = time.thread_time() - thread_time_before
        self._not_before = began + min(cost / _SHARE_OF_TIME, _LONGEST_GAP)

    def _rest(self, done: int, total: int) -> None:
        """Let other threads run. A long history takes a second to write, and would hold up a seek as long."""
        worked = time.thread_time() - self._rested_at
        if worked > _SECONDS_WORTH_A_REST:
            self._hurry.wait(_REST * worked)
            self._rested_at = time.thread_time()

    def _touch(self) -> None:
        """Show that the copy is still in use, and notice if it is gone."""
        if self._lock.isLocked() and not recovery.touch(self._path):
            # Another window has recovered the copy. No version equals a new object, so it is written again.
            self._lock.unlock()
            self._written_version = object()


def _is_unlocked(path: Path) -> bool:
    """Tell whether no window holds the copy's lock."""
    lock = lock_of(path)
    could_lock = lock.tryLock(0)
    lock.unlock()
    return could_lock
