"""Finds what the students handed in, in a folder or a zip as Moodle or Canvas deliver it.

Nothing is unpacked on to the disk. A file inside a zip is read from there whenever it is needed.
"""

import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Literal

from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.core.errors import InputError
from estlab.engine.files.archives import opened
from estlab.engine.files.disk import read_bytes
from estlab.engine.workspace.work_schema import INDEX, MAX_BYTES, SUFFIX

MOST_FILES = 2000
FEEDBACK = "feedback"  # The marker's own files end in this word, and are not taken for hand-ins.
_DEEPEST = 3  # zips inside one another
_DOWNLOAD_BYTES = 50 * MAX_BYTES
_OTHER_ARCHIVES = (".7z", ".rar", ".tar", ".gz", ".tgz")

# Moodle: "Full Name_123_assignsubmission_file", as a folder or before the file's own name.
_MOODLE = re.compile(
    r"(?:^|/)(?P<prefix>(?P<name>[^/]*?)_+(?P<number>\d+)_assignsubmission_(file|onlinetext))"
)
# Canvas: "surnamefirstname_LATE_123_456_" before the file's own name. The numbers are the user and the file.
_CANVAS = re.compile(r"(?:^|/)(?P<prefix>(?P<name>[^/_\sA-Z]*)(_LATE|_late)?_(?P<number>\d+)_\d{3,})_[^/]")


@dataclass(frozen=True)
class Sender:
    """The account that uploaded a file, as the course site wrote it into the file's name."""

    site: Literal["Moodle", "Canvas"]
    number: str
    name: str
    prefix: str  # The site knows by it whom a returned file is for.

    @property
    def account(self) -> str:
        return f"{self.site} {self.number}"


def sender_of(name: str) -> Sender | None:
    if found := _MOODLE.search(name):
        return Sender("Moodle", found["number"], found["name"], found["prefix"])
    if found := _CANVAS.search(name):
        return Sender("Canvas", found["number"], found["name"], found["prefix"])
    return None


@dataclass(frozen=True)
class HandedFile:
    name: str  # its path below the folder, which may lead through zips
    read: Callable[[], bytes]
    modified: float = 0.0
    is_work: bool = False
    problem: str = ""  # why it cannot be opened

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()


def handed_in(source: Path) -> list[HandedFile]:
    """List the saved work, and every other file that may be all that a student sent."""
    if not source.exists():
        raise InputError(f"There is no file or folder {source}.")
    found: Iterator[HandedFile]
    if source.is_dir():
        paths = sorted(path for path in source.rglob("*") if path.is_file())
        names = ((path, path.relative_to(source).as_posix()) for path in paths)
        found = (each for path, name in names if _is_wanted(name) for each in _on_disk(path, name))
    elif source.suffix.lower() == ".zip":
        found = _on_disk(source, source.name, inside="")
    else:
        is_work = source.suffix.lower() != ".pdf"
        return [
            HandedFile(source.name, partial(read_bytes, source, MAX_BYTES), source.stat().st_mtime, is_work)
        ]
    files = []
    for file in found:
        files.append(file)
        if len(files) > 3 * MOST_FILES:  # A student may send the work, its report and one more file.
            raise InputError(f"{source} holds more than {3 * MOST_FILES:,} handed-in files.")
    if sum(file.is_work for file in files) > MOST_FILES:
        raise InputError(f"{source} holds more than the limit of {MOST_FILES:,} {SUFFIX} files.")
    if not files:
        raise InputError(f"{source} holds no {SUFFIX} files.")
    return files


def _is_wanted(name: str) -> bool:
    path = PurePosixPath(name)
    if path.name.startswith("._") or "__MACOSX" in path.parts:  # macOS adds those to a zip.
        return False
    suffix = path.suffix.lower()
    if re.search(rf"(-{FEEDBACK}\.zip|_{FEEDBACK}\.pdf)$", name) and not sender_of(str(path.parent)):
        return False
    return suffix in (SUFFIX, ".zip", ".pdf", *_OTHER_ARCHIVES) or sender_of(name) is not None


def _on_disk(path: Path, name: str, inside: str | None = None) -> Iterator[HandedFile]:
    """With `inside`, the file is the download itself. It is then refused if it cannot be opened."""
    file = HandedFile(name, partial(read_bytes, path, MAX_BYTES), path.stat().st_mtime)
    if inside is None:
        return _unpacked(file, 1, path)
    return _members(file, inside, 1, path)


def _unpacked(file: HandedFile, depth: int, path: Path | None = None) -> Iterator[HandedFile]:
    """Yield the file, or what it holds. A zip that is no use stays one file, so that its sender has a row."""
    raise_if_cancelled()
    if file.suffix != ".zip":
        yield replace(file, is_work=file.suffix == SUFFIX)
    elif depth > _DEEPEST:
        yield replace(file, problem=f"It is a zip inside {_DEEPEST} others, which is past the limit.")
    else:
        try:
            yield from list(_members(file, f"{file.name}/", depth, path)) or [file]
        except InputError as error:
            yield replace(file, problem=str(error))


def _members(file: HandedFile, inside: str, depth: int, path: Path | None) -> Iterator[HandedFile]:
    """`path` is given if the zip lies on the disk, so that it need not be read whole."""
    limit = _DOWNLOAD_BYTES if path and not sender_of(file.name) else MAX_BYTES

    def read(member: zipfile.ZipInfo) -> bytes:
        if member.file_size > MAX_BYTES:
            raise InputError(f"The file is larger than the limit of {MAX_BYTES // 10**6:,} MB.")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.flag_bits & 1:
            raise InputError("Its zip has a password or an unusual compression. Unpack it yourself.")
        with opened(place, "a zip", limit, None if path else file.read()) as archive:
            return archive.open(member).read(member.file_size)

    place = path or Path(file.path.name)
    with opened(place, "a zip", limit, None if path else file.read()) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
    if members and min(member.header_offset for member in archive.infolist()) > 0:
        # The end of a zip is missing, and that of a zip inside it was found in its place.
        raise InputError(f"{place} is cut short. Download it again.")
    if any(member.filename == INDEX for member in members):  # A browser may add .zip to saved work.
        yield replace(file, is_work=True)
        return
    names = ((inside + _spelled(member), member) for member in members)
    wanted = sorted(((name, member) for name, member in names if _is_wanted(name)), key=lambda pair: pair[0])
    if limit == MAX_BYTES and len(wanted) > MOST_FILES // 10 and sender_of(file.name):
        raise InputError(f"{place.name} holds more than the limit of {MOST_FILES // 10} files.")
    for name, member in wanted:
        yield from _unpacked(HandedFile(name, partial(read, member), _time(member)), depth + 1)


def _spelled(member: zipfile.ZipInfo) -> str:
    """Many programs write a name in UTF-8 without saying so, and some put backslashes in it."""
    name = member.filename
    if not member.flag_bits & 0x800:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _time(member: zipfile.ZipInfo) -> float:
    with suppress(ValueError, OSError, OverflowError):
        return datetime(*member.date_time).timestamp()
    return 0.0
