"""Lists what the students handed in, from a folder or a zip as a course site delivers it.

Nothing is unpacked on to the disk. A file inside a zip is read from there whenever it is needed.
"""

import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path, PurePosixPath

from estlab.engine.core.caches import cached_property
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.core.errors import InputError
from estlab.engine.files.archives import opened
from estlab.engine.files.disk import read_bytes
from estlab.engine.workspace.work_schema import INDEX, MAX_BYTES, SUFFIX

MOST_STUDENTS = 2000
FEEDBACK = "feedback"  # The marker's own files end in this word, and are not taken for hand-ins.

_MOST_FILES = 3 * MOST_STUDENTS  # A student may send the work, its report and one more file.
_MOST_IN_A_STUDENTS_ZIP = 200
_DEEPEST_ZIP = 3
_DOWNLOAD_BYTES = 50 * MAX_BYTES  # A whole class's zip is read file by file, so it may be far larger.
_HAND_IN_SUFFIXES = (SUFFIX, ".pdf", ".zip", ".7z", ".rar", ".tar", ".gz", ".tgz")
_OWN_FEEDBACK = re.compile(rf"(-{FEEDBACK}\.zip|_{FEEDBACK}\.pdf)$")

# Flags of a zip's member, as the zip format defines them.
_HAS_PASSWORD = 0x1
_NAME_IS_UTF_8 = 0x800

# How two sites write the sender's account into a path. This groups files when there is no class list.
_ACCOUNTS = {
    # "Full Name_123_assignsubmission_file", as a folder or before the file's own name
    "Moodle": re.compile(
        r"(?:^|/)(?P<prefix>(?P<name>[^/]*?)_+(?P<number>\d+)_assignsubmission_(file|onlinetext))"
    ),
    # "surnamefirstname_LATE_123_456_" before the file's own name. The numbers are the user and the file.
    "Canvas": re.compile(
        r"(?:^|/)(?P<prefix>(?P<name>[^/_\sA-Z]*)(?P<late>_LATE|_late)?_(?P<number>\d+)_\d{3,})_[^/]"
    ),
}
# ILIAS puts this before the name of a late file. The words are English and German.
_LATE_NAME = re.compile(r"(?:^|/)(late submission|versp(ä|ae)tete abgabe) - ", re.IGNORECASE)


@dataclass(frozen=True)
class Sender:
    """The account that uploaded a file, as the course site wrote it into the file's path."""

    site: str
    number: str
    name: str
    prefix: str  # The site knows by it whom a returned file is for.
    is_late: bool

    @property
    def account(self) -> str:
        return f"{self.site} {self.number}"


def _sender_of(path: str) -> Sender | None:
    for site, pattern in _ACCOUNTS.items():
        if found := pattern.search(path):
            is_late = bool(found.groupdict().get("late"))
            return Sender(site, found["number"], found["name"], found["prefix"], is_late)
    return None


@dataclass(frozen=True)
class HandedFile:
    name: str  # This is its path below the folder, and may lead through zips.
    read: Callable[[], bytes]
    modified: float = 0.0
    is_work: bool = False
    problem: str = ""  # If the file cannot be opened, this says why.
    is_added: bool = False  # The marker added it to the download as a late hand-in.

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @cached_property
    def sender(self) -> Sender | None:
        return _sender_of(self.name)

    @property
    def is_named_late(self) -> bool:
        """Whether the course site wrote into its path that it came late."""
        return bool(self.sender and self.sender.is_late) or _LATE_NAME.search(self.name) is not None

    @property
    def is_incidental(self) -> bool:
        """Whether it could be any file that lies in the folder. It counts only if it names a student."""
        return not (self.is_work or self.suffix in _HAND_IN_SUFFIXES or self.sender)


def handed_in(source: Path) -> list[HandedFile]:
    """List the files of a folder or a zip, with those of the zips inside. Any other file is one hand-in."""
    if not source.exists():
        raise InputError(f"There is no file or folder {source}.")
    if source.is_dir():
        return _within_limits(source, _in_folder(source))
    file = _on_disk(source, source.name)
    if file.suffix == ".zip":
        return _within_limits(source, _Zip(file, source).files(prefix="", depth=1))
    return [replace(file, is_work=file.suffix != ".pdf")]


def added_late(source: Path) -> list[HandedFile]:
    """List a late hand-in. Its folder joins its name, since two students may both send a report.pdf."""
    folder = f"{source.parent.name}/" if source.parent.name else ""
    return [replace(file, name=folder + file.name, is_added=True) for file in handed_in(source)]


def _within_limits(source: Path, found: Iterator[HandedFile]) -> list[HandedFile]:
    """Collect the files, and stop as soon as there are too many."""
    files = []
    hand_ins = 0
    for file in found:
        files.append(file)
        if not file.is_incidental:
            hand_ins += 1
        if hand_ins > _MOST_FILES:
            raise InputError(f"{source} holds more than {_MOST_FILES:,} handed-in files.")
    if sum(file.is_work for file in files) > MOST_STUDENTS:
        raise InputError(f"{source} holds more than the limit of {MOST_STUDENTS:,} {SUFFIX} files.")
    if not hand_ins:
        raise InputError(f"{source} holds no {SUFFIX} files.")
    return files


def _is_wanted(name: str) -> bool:
    """Leave out the files that macOS adds to folders and zips, and the marker's own feedback."""
    path = PurePosixPath(name)
    if path.name.startswith("._") or path.name == ".DS_Store" or "__MACOSX" in path.parts:
        return False
    is_in_a_students_folder = _sender_of(str(path.parent)) is not None
    return is_in_a_students_folder or not _OWN_FEEDBACK.search(name)


def _on_disk(path: Path, name: str) -> HandedFile:
    return HandedFile(name, partial(read_bytes, path, MAX_BYTES), path.stat().st_mtime)


def _in_folder(folder: Path) -> Iterator[HandedFile]:
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        if path.is_file() and _is_wanted(name):
            yield from _unpacked(_on_disk(path, name), depth=1, path=path)


def _unpacked(file: HandedFile, depth: int, path: Path | None = None) -> list[HandedFile]:
    """Give the file, or what it holds. A useless zip stays one file, so that its sender has a row."""
    raise_if_cancelled()
    if file.suffix != ".zip":
        return [replace(file, is_work=file.suffix == SUFFIX)]
    if depth > _DEEPEST_ZIP:
        return [replace(file, problem=f"It is a zip inside {_DEEPEST_ZIP} others, which is past the limit.")]
    try:
        inside = list(_Zip(file, path).files(prefix=f"{file.name}/", depth=depth))
    except InputError as error:
        return [replace(file, problem=str(error))]
    return [file] if all(each.is_incidental for each in inside) else inside


@dataclass(frozen=True)
class _Zip:
    file: HandedFile
    path: Path | None  # A zip that lies on the disk need not be read whole.

    def files(self, prefix: str, depth: int) -> Iterator[HandedFile]:
        """Yield what it holds, with `prefix` before each name. `depth` is 1 for the outermost zip."""
        members = self._members()
        if any(member.filename == INDEX for member in members):  # A browser may add .zip to saved work.
            yield replace(self.file, is_work=True)
            return
        files = [
            HandedFile(prefix + _name_of(member), partial(self._read, member), _time_of(member))
            for member in members
        ]
        wanted = sorted((file for file in files if _is_wanted(file.name)), key=lambda file: file.name)
        if self.file.sender and len(wanted) > _MOST_IN_A_STUDENTS_ZIP:
            limit = f"the limit of {_MOST_IN_A_STUDENTS_ZIP} files"
            raise InputError(f"{self.file.path.name} holds more than {limit}.")
        for file in wanted:
            yield from _unpacked(file, depth + 1)

    def _opened(self) -> AbstractContextManager[zipfile.ZipFile]:
        if self.path is None:
            return opened(Path(self.file.path.name), "a zip", MAX_BYTES, self.file.read())
        return opened(self.path, "a zip", MAX_BYTES if self.file.sender else _DOWNLOAD_BYTES)

    def _members(self) -> list[zipfile.ZipInfo]:
        with self._opened() as archive:
            members = archive.infolist()
        if members and min(member.header_offset for member in members) > 0:
            # The end of this zip is missing, and that of a zip inside it was found in its place.
            raise InputError(f"{self.path or self.file.path.name} is cut short. Download it again.")
        return [member for member in members if not member.is_dir()]

    def _read(self, member: zipfile.ZipInfo) -> bytes:
        if member.file_size > MAX_BYTES:
            raise InputError(f"The file is larger than the limit of {MAX_BYTES // 10**6:,} MB.")
        is_usual = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if member.flag_bits & _HAS_PASSWORD or not is_usual:
            raise InputError("Its zip has a password or an unusual compression. Unpack it yourself.")
        with self._opened() as archive:
            return archive.open(member).read(member.file_size)


def _name_of(member: zipfile.ZipInfo) -> str:
    """Give the member's path. Many programs write it in UTF-8 without saying so, and some use backslashes."""
    name = member.filename
    if not member.flag_bits & _NAME_IS_UTF_8:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _time_of(member: zipfile.ZipInfo) -> float:
    """Give the member's time in seconds, or 0 if it is no real date."""
    with suppress(ValueError, OSError, OverflowError):
        return datetime(*member.date_time).timestamp()
    return 0.0
