"""Reading text and writing files, with failures that name the file."""

import math
import os
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from charset_normalizer import from_bytes

from estlab.engine.core.errors import InputError
from estlab.engine.files.temporary_files import TemporaryFiles

_LOG_BYTES = 500_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            data = b"" if size > max_bytes else file.read((size or max_bytes) + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if max(size, len(data)) > max_bytes:
        limit = f"{max_bytes // 1000:,} kB" if max_bytes < 10**6 else f"{max_bytes // 10**6:,} MB"
        raise InputError(f"{path} is larger than the limit of {limit}.")
    return data


def read_text(path: Path, max_bytes: int) -> str:
    # Numbers and settings are no language, so the library is told to judge by validity and not by looks.
    text = from_bytes(
        read_bytes(path, max_bytes), steps=1, chunk_size=1, threshold=math.inf, cp_isolation=_ENCODINGS
    ).best()
    if text is None:
        raise InputError(f"{path} is not a text file in UTF-8, UTF-16 or Windows-1252.")
    return str(text)


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be made: {error.strerror}.") from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"The folder {folder} is read-only.")


def write_files(contents: Mapping[Path, bytes | memoryview], remove: Collection[Path] = ()) -> None:
    """Makes every change or none, so a full disk or a file that Excel holds leaves the old files whole."""
    with TemporaryFiles() as temporaries:
        staged: dict[Path, Path] = {}
        set_aside: dict[Path, Path] = {}
        placed: list[Path] = []
        try:
            for path, data in contents.items():
                staged[path.resolve()] = temporary = temporaries.beside(path.resolve())
                _stage(path, temporary, data)
            # One file alone is replaced in a single step, which not even a power cut can split.
            several = len(staged) + len(remove) > 1
            for path in (*staged, *remove) if several else ():
                if path.exists():
                    set_aside[path] = temporaries.beside(path, holds_original=True)
                    path.replace(set_aside[path])
            for path, temporary in staged.items():
                if several:
                    placed.append(path)
                temporary.replace(path)
        except BaseException as error:  # Ctrl+C too
            for new in placed:
                with suppress(OSError):
                    new.unlink()
            for original, kept in set_aside.items():
                with suppress(OSError):
                    kept.replace(original)
                if kept.exists():
                    temporaries.spare(kept)
            if isinstance(error, OSError):
                raise InputError(f"{path} cannot be written: {error.strerror}.") from None
            raise


def _stage(path: Path, temporary: Path, data: bytes | memoryview) -> None:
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


def append_to_log(path: Path, text: str) -> bool:
    """Whether it was written. A full log becomes NAME.old, so there are never more than two."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and path.stat().st_size > _LOG_BYTES:
            path.replace(path.with_suffix(".old"))
        with path.open("a", encoding="utf-8", errors="replace") as file:
            file.write(f"{text}\n")
    except OSError:
        return False
    return True
