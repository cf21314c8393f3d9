"""Keeps a recovery copy of unsaved work, on a thread of its own."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer, Signal

from estlab.engine.core.cancel import obey
from estlab.engine.core.errors import InputError
from estlab.engine.workspace import recovery
from estlab.engine.workspace.work import Work
from estlab.engine.workspace.workspace import Workspace
from estlab.gui.crashes import log_path

_EVERY_MS = 3000
_SHARE = 0.03  # of the time, at most
_REST = 4  # times as long as it has worked, between the pieces of a write


def lock_of(path: Path) -> QLockFile:
    """A lock shows at once that a window is gone, but only to the computer that it was on."""
    lock = QLockFile(f"{path}.lock")
    lock.setStaleLockTime(0)
    return lock


class Autosave(QObject):
    failed = Signal(str)

    def __init__(self, parent: QObject, workspace: Workspace) -> None:
        super().__init__(parent)
        self._workspace, self._folder = workspace, log_path().parent / "recovery"
        self._path = recovery.new_copy(self._folder)
        self._lock = lock_of(self._path)
        self._adopted: list[Path] = []
        self._pool = ThreadPoolExecutor(1, "estlab-autosave")
        self._writing: Future[None] | None = None
        self._written: object = None
        self._not_before = self._rested_at = 0.0
        self._awaited = threading.Event()
        self._timer = QTimer(self, interval=_EVERY_MS)
        self._timer.timeout.connect(self.tick)
        self._timer.start()

    def orphans(self) -> list[Path]:
        """List the copies whose window is gone, the newest first."""
        others = (path for path in recovery.copies(self._folder) if path not in (self._path, *self._adopted))
        return [path for path in others if recovery.is_silent(path) or _is_free(path)]

    def adopt(self, path: Path) -> None:
        """Take recovered work over. Its old copy goes once this window's own is written.

        The old one is never written to, since its window may only be asleep on another computer.
        """
        self.clear()
        self._adopted.append(path)
        self.tick(urgent=True)
        self.wait()

    def tick(self, urgent: bool = False) -> None:
        if self._writing and not self._writing.done():
            return
        if self._writing and (error := self._writing.exception()):
            self._writing = None
            if not isinstance(error, InputError):
                raise error
            self.failed.emit(f"No recovery copy can be kept, so save often. {error}")
        if (version := self._workspace.version()) is None:
            self.clear()
        elif version != self._written and (urgent or time.monotonic() > self._not_before):
            self._written = version
            self._writing = self._pool.submit(self._write, *self._workspace.to_recover())
        elif self._writing:
            self._pool.submit(self._touch)

    def _touch(self) -> None:
        if self._lock.isLocked() and not recovery.touch(self._path):  # Another window has recovered it.
            self._lock.unlock()
            self._written = object()

    def _write(self, work: Work, origin: Path | None) -> None:
        began, worked = time.monotonic(), time.thread_time()
        obey(threading.Event(), self._make_way)
        recovery.prepare(self._path)
        if not self._lock.isLocked():
            self._lock.tryLock(0)
        recovery.write_copy(self._path, work, origin)
        self._discard_adopted()
        self._not_before = began + min((time.thread_time() - worked) / _SHARE, 60)

    def _discard_adopted(self) -> None:
        while self._adopted:
            recovery.discard(path := self._adopted.pop())
            recovery.discard(Path(f"{path}.lock"))

    def _make_way(self, done: int, total: int) -> None:
        """A long history takes a second to write, and would hold up a seek for as long."""
        if (worked := time.thread_time() - self._rested_at) > 0.001:
            self._awaited.wait(_REST * worked)
            self._rested_at = time.thread_time()

    def wait(self) -> None:
        if self._writing:
            self._awaited.set()
            self._pool.submit(bool).result()  # It comes after every write and touch.
            self._awaited.clear()

    def clear(self) -> None:
        if self._written is not None:
            self.wait()
            recovery.discard(self._path)
            self._discard_adopted()
            self._lock.unlock()
            self._written = self._writing = None

    def close(self) -> None:
        self._timer.stop()
        self.clear()
        self._pool.shutdown()


def _is_free(path: Path) -> bool:
    lock = lock_of(path)
    free = lock.tryLock(0)
    lock.unlock()
    return free
