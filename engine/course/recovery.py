"""Copies of unsaved work, which only their owner's ID opens.

They are scrambled, so that the next person on a shared login cannot open one by accident or by browsing.
That is no defence against somebody who knows or guesses the ID.
"""

import hashlib
import time
import uuid
from contextlib import suppress
from pathlib import Path

import numpy as np

from engine.cancel import report_progress
from engine.course.lesson import Student
from engine.course.work import Work
from engine.course.work_file import MAX_BYTES, read_work, work_bytes
from engine.files.disk import make_folder, read_bytes, write_files

KEPT_DAYS = 14
_SUFFIX, _TAG = ".recovery", 16
_IN_BLOCKS, _BLOCK = "-blocks", 2**20


def _stream(path: Path, student: Student | None, length: int, start: int = 0) -> bytes:
    """The file's random name is the salt."""
    secret = f"{path.stem}\n{student.key if student else ''}" + f"\n{start}" * bool(start)
    return hashlib.shake_128(secret.encode()).digest(length)


def _scrambled(path: Path, student: Student | None, data: bytes) -> memoryview:
    """Its own inverse. It goes in blocks, since making a stream holds up every other thread."""
    size = _BLOCK if path.stem.endswith(_IN_BLOCKS) else len(data) + 1  # version 0.2 has only one
    source, mixed = np.frombuffer(data, np.uint8), np.empty(len(data), np.uint8)
    for start in range(0, len(data), size):
        report_progress(start // size, len(data) // size + 1)
        block = source[start : start + size]
        mixed[start : start + size] = block ^ np.frombuffer(
            _stream(path, student, len(block), start), np.uint8
        )
    return mixed.data


def new_copy(folder: Path) -> Path:
    return folder / f"{uuid.uuid4().hex}{_IN_BLOCKS}{_SUFFIX}"


def prepare(path: Path) -> None:
    make_folder(path.parent)


def write_copy(path: Path, work: Work) -> None:
    write_files({path: _scrambled(path, work.student, bytes(_TAG) + work_bytes(work))})


def read_copy(path: Path, student: Student | None) -> Work:
    content = _scrambled(path, student, read_bytes(path, 2 * MAX_BYTES))[_TAG:]
    return read_work(Path("The recovered work"), bytes(content))


def belongs_to(path: Path, student: Student | None) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(_TAG) == _stream(path, student, _TAG)
    return False


def copies(folder: Path) -> list[Path]:
    """The newest first. Old ones are deleted, with whatever a kill left half written."""
    found = []
    with suppress(OSError):
        for path in folder.iterdir():
            with suppress(OSError):
                if (age := time.time() - path.stat().st_mtime) > KEPT_DAYS * 86_400:
                    path.unlink()
                elif path.suffix == _SUFFIX:
                    found.append((age, path))
    return [path for _, path in sorted(found)]


def discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
