"""Reads and writes whole files. Every failure is an InputError that names the file."""

import math
import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from charset_normalizer import from_bytes

from estlab.engine.core.errors import InputError
from estlab.engine.files.temporary_files import TemporaryFiles

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_FULL_LOG_BYTES = 500_000
_CAUSE_CHARACTERS = 120


@dataclass(frozen=True)
class DecodedText:
    text: str
    encoding: str  # Python's name for it.
    has_byte_order_mark: bool


def short_cause(error: BaseException) -> str:
    """Return the start of a library's message, which may go on to quote much of a damaged file."""
    return str(error)[:_CAUSE_CHARACTERS]


@contextmanager
def open_to_read(path: Path) -> Iterator[BinaryIO]:
    """Open a file. A failure of the disk inside the block is refused too."""
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def check_readable(path: Path, max_bytes: int) -> None:
    """Refuse a file that cannot be opened or is too large, before a library opens it by its name."""
    with open_to_read(path) as file:
        size = os.fstat(file.fileno()).st_size
    _check_length(path, size, max_bytes)


def read_bytes(path: Path, max_bytes: int) -> bytes:
    """Return the file's content, unless it is larger than the limit."""
    with open_to_read(path) as file:
        size = os.fstat(file.fileno()).st_size
        _check_length(path, size, max_bytes)
        data = file.read((size or max_bytes) + 1)  # A pipe or a device gives its size as 0.
    _check_length(path, len(data), max_bytes)
    return data


def _check_length(path: Path, size: int, max_bytes: int) -> None:
    if size > max_bytes:
        limit = f"{max_bytes // 1000:,} kB" if max_bytes < 10**6 else f"{max_bytes // 10**6:,} MB"
        raise InputError(f"{path} is larger than the limit of {limit}.")


def read_decoded(path: Path, max_bytes: int) -> DecodedText:
    """Return the file's text, with the encoding that it was saved in."""
    data = read_bytes(path, max_bytes)
    # Numbers and settings are no language, so the library is told to judge by validity and not by looks.
    best = from_bytes(data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=_ENCODINGS).best()
    if best is None:
        raise InputError(f"{path} is not a text file in UTF-8, UTF-16 or Windows-1252.")
    return DecodedText(str(best), best.encoding, best.bom)


def read_text(path: Path, max_bytes: int) -> str:
    """Return the text of a file in UTF-8, UTF-16 or Windows-1252."""
    return read_decoded(path, max_bytes).text


def make_folder(folder: Path) -> None:
    """Make the folder and its parents if need be, and check that it can be written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be made: {error.strerror}.") from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"The folder {folder} is read-only.")


def write_files(contents: Mapping[Path, bytes | memoryview], remove: Collection[Path] = ()) -> None:
    """Write some files and remove others. Either every change is made, or none.

    So a full disk, or a file that Excel holds open, leaves the old files whole.
    """
    with TemporaryFiles() as temporaries:
        staged: dict[Path, Path] = {}
        for path, data in contents.items():
            with _writing(path):
                target = path.resolve()
                staged[target] = temporaries.beside(target)
                _stage(path, staged[target], data)
        if len(staged) == 1 and not remove:
            target, temporary = staged.popitem()
            with _writing(target):
                temporary.replace(target)  # This is a single step, which not even a power cut can split.
        else:
            _replace_together(staged, remove, temporaries)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    """Turn a failure of the disk inside the block into a message that names this file."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None


def _stage(path: Path, temporary: Path, data: bytes | memoryview) -> None:
    """Write the future content of `path` to a temporary file, with the permissions that `path` has."""
    if path.is_dir():
        raise InputError(f"{path} cannot be written: it is a folder.")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"{path} cannot be written: it is read-only.")
    with temporary.open("xb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    if path.exists():
        shutil.copymode(path, temporary)


def _replace_together(
    staged: Mapping[Path, Path], remove: Collection[Path], temporaries: TemporaryFiles
) -> None:
    """Set the old files aside, and move each staged file to its target. Undo all of it if any step fails."""
    set_aside: dict[Path, Path] = {}
    placed: list[Path] = []
    try:
        for path in (*staged, *remove):
            with _writing(path):
                if path.exists():
                    set_aside[path] = temporaries.beside(path, holds_original=True)
                    path.replace(set_aside[path])
        for path, temporary in staged.items():
            placed.append(path)
            with _writing(path):
                temporary.replace(path)
    except BaseException:  # Ctrl+C is undone too.
        for path in placed:
            with suppress(OSError):
                path.unlink()
        for path, original in set_aside.items():
            with suppress(OSError):
                original.replace(path)
            if original.exists():  # It could not be put back, and is the only copy.
                temporaries.spare(original)
        raise


def append_to_log(path: Path, text: str) -> bool:
    """Add a line, and return whether that worked. A full log becomes NAME.old, so there are at most two."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and path.stat().st_size > _FULL_LOG_BYTES:
            path.replace(path.with_suffix(".old"))
        with path.open("a", encoding="utf-8", errors="replace") as file:
            file.write(f"{text}\n")
    except OSError:
        return False
    return True
