"""Keeps a recovery copy of unsaved work, on a thread of its own."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer, Signal

from engine.core.cancel import obey
from engine.core.errors import InputError
from engine.workspace import recovery
from engine.workspace.work import Work
from engine.workspace.workspace import Workspace
from gui.crashes import log_path

_EVERY_MS = 3000
_SHARE = 0.03  # of the time, at most
_REST = 4  # times as long as it has worked, between the pieces of a write


def _lock(path: Path) -> QLockFile:
    lock = QLockFile(f"{path}.lock")
    lock.setStaleLockTime(0)  # it is stale only when its process is gone
    return lock


class Autosave(QObject):
    failed = Signal(str)

    def __init__(self, parent: QObject, workspace: Workspace) -> None:
        super().__init__(parent)
        self._workspace, self._folder = workspace, log_path().parent / "recovery"
        self._path = recovery.new_copy(self._folder)
        self._lock = _lock(self._path)
        self._pool = ThreadPoolExecutor(1, "estlab-autosave")
        self._writing: Future[None] | None = None
        self._written: object = None
        self._not_before = self._rested_at = 0.0
        self._awaited = threading.Event()
        self._timer = QTimer(self, interval=_EVERY_MS)
        self._timer.timeout.connect(self.tick)
        self._timer.start()

    def orphans(self) -> list[Path]:
        """Copies whose window is gone, the newest first."""
        return [path for path in recovery.copies(self._folder) if path != self._path and _is_free(path)]

    def adopt(self, path: Path) -> None:
        """A recovered copy stays where it is until the work is saved or discarded."""
        self.clear()
        self._path, self._lock, self._written = path, _lock(path), object()
        self._lock.tryLock(0)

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
            self._writing = self._pool.submit(
                self._write, self._path, self._lock, *self._workspace.to_recover()
            )

    def _write(self, path: Path, lock: QLockFile, work: Work, origin: Path | None) -> None:
        began, worked = time.monotonic(), time.thread_time()
        obey(threading.Event(), self._make_way)
        recovery.prepare(path)
        if not lock.isLocked():
            lock.tryLock(0)
        recovery.write_copy(path, work, origin)
        self._not_before = began + min((time.thread_time() - worked) / _SHARE, 60)

    def _make_way(self, done: int, total: int) -> None:
        """A long history takes a second to write, and would hold up a seek for as long."""
        if (worked := time.thread_time() - self._rested_at) > 0.001:
            self._awaited.wait(_REST * worked)
            self._rested_at = time.thread_time()

    def wait(self) -> None:
        if self._writing:
            self._awaited.set()
            self._writing.exception()
            self._awaited.clear()

    def clear(self) -> None:
        if self._written is not None:
            self.wait()
            recovery.discard(self._path)
            self._lock.unlock()
            self._written = None

    def close(self) -> None:
        self._timer.stop()
        self.clear()
        self._pool.shutdown()


def _is_free(path: Path) -> bool:
    lock = _lock(path)
    free = lock.tryLock(0)
    lock.unlock()
    return free
