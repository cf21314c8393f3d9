"""Copies of unsaved work, which only their owner's ID opens.

They are scrambled, so that the next person on a shared login cannot open one by accident or by browsing.
That is no defence against somebody who knows or guesses the ID.
Work under no ID opens for anybody, so its data come back only while their own files can still be read.

A copy is 16 zero bytes and then an .estlab file, all combined by exclusive or with a stream of SHAKE-128.
So its first 16 bytes are the stream itself, and show whether an ID is the owner's.
"""

import hashlib
import io
import json
import math
import os
import time
import uuid
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from estlab.engine.core.cancel import report_progress
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.files.disk import make_folder, read_bytes, write_files
from estlab.engine.files.tables import split_options
from estlab.engine.labs import LAB_TITLES
from estlab.engine.lessons.lesson import Student
from estlab.engine.workspace.work import LabWork, Work
from estlab.engine.workspace.work_reader import read_work
from estlab.engine.workspace.work_schema import MAX_BYTES
from estlab.engine.workspace.work_writer import work_bytes

KEPT_DAYS = 14
SILENT_SECONDS = 30  # A window touches its copy far more often than this.

_SECONDS_IN_A_DAY = 86_400
_ENDING = "-blocks.recovery"
_TAG_BYTES = 16
_BLOCK_BYTES = 2**20  # Making a stream holds up every other thread, so it is made in blocks.
_SOURCES = "sources.json"  # In work under no ID, it lists each lab's files.


class Recovered(NamedTuple):
    work: Work
    held_back: str = ""  # If some labs were left out, this message says why.


def new_copy(folder: Path) -> Path:
    """Give a path for a copy, with a random name."""
    return folder / f"{uuid.uuid4().hex}{_ENDING}"


def prepare(path: Path) -> None:
    """Make the folder of a copy."""
    make_folder(path.parent)


def write_copy(path: Path, work: Work, origin: Path | None = None) -> None:
    """Write the work, scrambled for its owner. `origin` is the file that it was opened from."""
    attached = {}
    if work.student is None:
        sources = {name: _source_files(lab, origin) for name, lab in work.labs.items()}
        attached[_SOURCES] = json.dumps(sources)
    content = work_bytes(work, attached)
    write_files({path: _scrambled(path, work.student, bytes(_TAG_BYTES), content)})


def read_copy(path: Path, student: Student | None) -> Recovered:
    """Give the work, without any lab whose files are gone. If no lab is left, raise an InputError."""
    content = bytes(_scrambled(path, student, read_bytes(path, 2 * MAX_BYTES))[_TAG_BYTES:])
    work = read_work(Path("The recovered work"), content)
    missing = _missing_files(content)
    if not missing:
        return Recovered(work)

    reasons = (
        f"The {LAB_TITLES[name]} lab was not recovered, "
        f"because the file {file.name} is no longer in its place."
        for name, file in missing.items()
    )
    message = f"{' '.join(reasons)} Put it back, and choose File ▸ Recover unsaved work again."
    labs = {name: lab for name, lab in work.labs.items() if name not in missing}
    if not labs:
        raise InputError(message)
    current = work.lab if work.lab in labs else next(iter(labs))
    return Recovered(replace(work, labs=labs, lab=current), message)


def belongs_to(path: Path, student: Student | None) -> bool:
    """Tell whether this student's ID opens the copy."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(_TAG_BYTES) == _stream(path, student, start=0, length=_TAG_BYTES)
    return False


def copies(*folders: Path) -> list[Path]:
    """List the copies, the newest first. Old ones are deleted, with whatever a kill left half written."""
    ages = {}
    paths = [path for folder in folders for path in _files_in(folder)]
    for path in paths:
        with suppress(OSError):  # Another window may delete it meanwhile.
            age = time.time() - path.stat().st_mtime
            if age > KEPT_DAYS * _SECONDS_IN_A_DAY:
                path.unlink()
            elif path.name.endswith(_ENDING):
                ages[path] = age
    return sorted(ages, key=lambda path: ages[path])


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


def _files_in(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except OSError:
        return []


def _stream(path: Path, student: Student | None, start: int, length: int) -> bytes:
    """Give the bytes that scramble the block at `start`. The file's random name is the salt."""
    lines = [path.stem, student.key if student else ""]
    if start:
        lines.append(str(start))
    return hashlib.shake_128("\n".join(lines).encode()).digest(length)


def _scrambled(path: Path, student: Student | None, *pieces: bytes) -> memoryview:
    """Join the pieces and scramble them, or unscramble them: it is its own inverse."""
    # Other threads run while numpy copies. Joining large bytes would hold the window up.
    mixed = np.concatenate([np.frombuffer(piece, np.uint8) for piece in pieces])
    blocks = math.ceil(len(mixed) / _BLOCK_BYTES)
    for number in range(blocks):
        report_progress(number, blocks)
        start = number * _BLOCK_BYTES
        block = mixed[start : start + _BLOCK_BYTES]
        block ^= np.frombuffer(_stream(path, student, start, len(block)), np.uint8)
    return mixed.data


def _source_files(lab: LabWork, origin: Path | None) -> list[str]:
    """List the files that a lab's data and code came from.

    Data with no folder came inside the `origin`. Code with no origin gets a name that no file has,
    so that it is never given to a stranger.
    """
    sources = set()
    for snapshot in lab.runs():
        settings = snapshot.run.lab.settings
        for file in (Path(value) for _, value in settings if isinstance(value, DataFile)):
            if file.is_absolute():
                without_options, _ = split_options(file)
                sources.add(without_options)
            else:
                sources.add(origin or file)
        if settings.own_code:
            sources.add(origin or Path("with the estimator's code"))
    return sorted(map(str, sources))


def _missing_files(content: bytes) -> dict[str, Path]:
    """For each lab that has one, give a source file that cannot be read now."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        sources = json.loads(archive.read(_SOURCES)) if _SOURCES in archive.namelist() else {}
    missing = {}
    for lab, files in sources.items():
        for file in files:
            if not os.access(file, os.R_OK):
                missing[lab] = Path(file)
    return missing
