"""Copies of unsaved work, which only their owner's ID opens.

They are scrambled, so that the next person on a shared login cannot open one by accident or by browsing.
That is no defence against somebody who knows or guesses the ID.
Work under no ID opens for anybody, so its data come back only while their own files can still be read.
"""

import hashlib
import io
import json
import os
import time
import uuid
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from estlab.engine.core.cancel import report_progress
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.files.disk import make_folder, read_bytes, write_files
from estlab.engine.files.tables import split_options
from estlab.engine.lessons.lesson import Student
from estlab.engine.workspace.work import LabWork, Work
from estlab.engine.workspace.work_reader import read_work
from estlab.engine.workspace.work_schema import MAX_BYTES
from estlab.engine.workspace.work_writer import work_bytes

KEPT_DAYS = 14
SILENT_SECONDS = 30  # A window touches its copy far more often than this.
_ENDING, _TAG, _BLOCK = "-blocks.recovery", 16, 2**20
_SOURCES = "sources.json"


def _stream(path: Path, student: Student | None, length: int, start: int = 0) -> bytes:
    """The file's random name is the salt."""
    secret = f"{path.stem}\n{student.key if student else ''}" + f"\n{start}" * bool(start)
    return hashlib.shake_128(secret.encode()).digest(length)


def _scrambled(path: Path, student: Student | None, data: bytes) -> memoryview:
    """It is its own inverse. It goes in blocks, since making a stream holds up every other thread."""
    source, mixed = np.frombuffer(data, np.uint8), np.empty(len(data), np.uint8)
    for start in range(0, len(data), _BLOCK):
        report_progress(start // _BLOCK, len(data) // _BLOCK + 1)
        block = source[start : start + _BLOCK]
        mixed[start : start + _BLOCK] = block ^ np.frombuffer(
            _stream(path, student, len(block), start), np.uint8
        )
    return mixed.data


def new_copy(folder: Path) -> Path:
    return folder / f"{uuid.uuid4().hex}{_ENDING}"


def prepare(path: Path) -> None:
    make_folder(path.parent)


def write_copy(path: Path, work: Work, origin: Path | None = None) -> None:
    """`origin` is the file that the work was opened from."""
    content = io.BytesIO(work_bytes(work))
    if work.student is None:
        with zipfile.ZipFile(content, "a") as archive:
            sources = {name: _sources(lab, origin) for name, lab in work.labs.items()}
            archive.writestr(_SOURCES, json.dumps(sources))
    write_files({path: _scrambled(path, work.student, bytes(_TAG) + content.getvalue())})


def _sources(lab: LabWork, origin: Path | None) -> list[str]:
    """List the files that a lab's data and code came from."""
    sources = set()
    for settings in (kept.run.lab.settings for kept in (lab.current, lab.pinned, *lab.branches) if kept):
        for file in (Path(value) for _, value in settings if isinstance(value, DataFile)):
            sources.add(split_options(file)[0] if file.is_absolute() else origin or file)
        if settings.own_code:
            sources.add(origin or Path("with the estimator's code"))
    return sorted(map(str, sources))


def read_copy(path: Path, student: Student | None) -> tuple[Work, str]:
    """Give the work, and a message if a part of it is held back."""
    content = bytes(_scrambled(path, student, read_bytes(path, 2 * MAX_BYTES))[_TAG:])
    work = read_work(Path("The recovered work"), content)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        sources = json.loads(archive.read(_SOURCES)) if _SOURCES in archive.namelist() else {}
    absent = {lab: file for lab, files in sources.items() for file in files if not os.access(file, os.R_OK)}
    if not absent:
        return work, ""
    reasons = (
        f"The {work.labs[lab].current.entry.title} lab was not recovered, "
        f"because the file {Path(file).name} is no longer in its place."
        for lab, file in absent.items()
    )
    message = f"{' '.join(reasons)} Put it back, and choose File ▸ Recover unsaved work again."
    labs = {name: lab for name, lab in work.labs.items() if name not in absent}
    if not labs:
        raise InputError(message)
    return replace(work, labs=labs, lab=work.lab if work.lab in labs else next(iter(labs))), message


def belongs_to(path: Path, student: Student | None) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(_TAG) == _stream(path, student, _TAG)
    return False


def copies(folder: Path) -> list[Path]:
    """The newest comes first. Old ones are deleted, with whatever a kill left half written."""
    found = []
    with suppress(OSError):
        for path in folder.iterdir():
            with suppress(OSError):
                if (age := time.time() - path.stat().st_mtime) > KEPT_DAYS * 86_400:
                    path.unlink()
                elif path.name.endswith(_ENDING):
                    found.append((age, path))
    return [path for _, path in sorted(found)]


def touch(path: Path) -> bool:
    """Show that the copy's window is still open. Return False if the copy is gone."""
    try:
        os.utime(path)
    except OSError:
        return path.exists()
    return True


def is_silent(path: Path) -> bool:
    """Tell whether the copy's window has stopped touching it.

    The folder is touched too, so that both times come from the file server's clock.
    """
    try:
        os.utime(path.parent)
        return path.parent.stat().st_mtime - path.stat().st_mtime > SILENT_SECONDS
    except OSError:
        return False


def discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
