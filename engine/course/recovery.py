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

from engine.course.lesson import Student
from engine.course.work import Work
from engine.course.work_file import MAX_BYTES, read_work, work_bytes
from engine.files.disk import make_folder, read_bytes, write_files

KEPT_DAYS = 14
_SUFFIX, _TAG = ".recovery", 16


def _stream(path: Path, student: Student | None, length: int) -> bytes:
    """The file's random name is the salt."""
    return hashlib.shake_128(f"{path.stem}\n{student.key if student else ''}".encode()).digest(length)


def _scrambled(path: Path, student: Student | None, data: bytes) -> bytes:
    """Its own inverse."""
    return (
        np.frombuffer(data, np.uint8) ^ np.frombuffer(_stream(path, student, len(data)), np.uint8)
    ).tobytes()


def new_copy(folder: Path) -> Path:
    return folder / f"{uuid.uuid4().hex}{_SUFFIX}"


def prepare(path: Path) -> None:
    make_folder(path.parent)


def write_copy(path: Path, work: Work) -> None:
    write_files({path: _scrambled(path, work.student, bytes(_TAG) + work_bytes(work))})


def read_copy(path: Path, student: Student | None) -> Work:
    return read_work(
        Path("The recovered work"), _scrambled(path, student, read_bytes(path, 2 * MAX_BYTES))[_TAG:]
    )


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
