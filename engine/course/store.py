"""The one store of all that markers type and choose. It is a folder beside the hand-ins.

Each sitting, of the window or of `estlab verify`, writes a file of its own and only reads the others. So any
number of markers can share the folder, even over a network or a syncing service, and none can undo another's
work. Of two entries about the same thing, the later one counts.
"""

import secrets
import time
from collections.abc import Iterator
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from estlab.engine.core.errors import InputError
from estlab.engine.files.disk import make_folder, read_bytes, write_files

FOLDER_NAME = "estlab-marks"
OLD_FILE_NAME = "estlab-marks.json"  # Release 0.4 kept all in this one file, which is still read.

_MAX_BYTES = 200_000_000
_TICK_SECONDS = 1e-6  # An entry is at least so much later than any that its author could see.

Model = TypeVar("Model", bound=BaseModel)


class Kind(StrEnum):
    """What an entry says. The values are part of the files' format."""

    # About a student. The scope is the sheet's title, and the item is a question's ID or empty.
    MARK = "mark"
    COMMENT = "comment"
    ADJUSTMENT = "adjustment"
    REASON = "reason"
    SETTINGS_ID = "settings ID"

    # About the marking. The class `Choices` explains their scopes and items.
    KEY = "key"
    CLASS_LIST = "class list"
    LATE_FILE = "late file"
    SPREADSHEET = "spreadsheet"
    OWNER = "owner"
    COLUMNS = "columns"
    GRADE_COLUMN = "grade column"


class StoreEntry(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    kind: Kind
    scope: str
    item: str = ""
    student: tuple[str, ...] = ()  # These are the labels that the `Person` had then.

    text: str = ""
    mark: float | None = Field(default=None, ge=0)
    answer: str = ""  # A checksum of the answer that was marked shows whether a later version has another.

    # Entries of release 0.4 have none of these.
    sitting: str = ""
    time: float = 0.0  # It counts seconds, as `time.time` does.
    # If the author saw another sitting's entry in this place, this is that entry's time.
    replaces: float | None = None


class _File(BaseModel):
    format: Literal[2] = 2
    entries: list[StoreEntry]


class Store:
    def __init__(self, source: Path) -> None:
        """Open the store beside this zip, file or folder of hand-ins. Nothing is written yet."""
        self.folder = source.resolve().parent / FOLDER_NAME
        self.sitting = f"{datetime.now():%Y-%m-%d-%H%M%S}-{secrets.token_hex(4)}"
        self.own_file = self.folder / f"{self.sitting}.json"
        self.has_unsaved = False
        self.revision = 0  # It goes up whenever another marker's entries change.
        self._own: dict[object, StoreEntry] = {}
        self._others: dict[Path, list[StoreEntry]] = {}
        self._bytes_read: dict[Path, bytes] = {}
        self._latest_time = 0.0
        self.refresh()

    def entries(self) -> list[StoreEntry]:
        """Give everybody's entries, the oldest first."""
        others = [entry for path in sorted(self._others) for entry in self._others[path]]
        return sorted([*others, *self._own.values()], key=lambda entry: entry.time)

    def add(self, entry: StoreEntry) -> StoreEntry:
        """Keep an entry, and give it back with its sitting and time. It is on the disk only after `save`."""
        # Another marker's clock may be ahead, and a correction must still come after what it corrects.
        self._latest_time = max(time.time(), self._latest_time + _TICK_SECONDS)
        entry = entry.model_copy(update={"sitting": self.sitting, "time": self._latest_time})
        self._own[entry.kind, entry.scope, entry.item, entry.student] = entry
        self.has_unsaved = True
        return entry

    def save(self) -> None:
        """Write this sitting's file. If that fails, the entries stay in memory and go with the next save."""
        if self.has_unsaved:
            content = _File(entries=list(self._own.values())).model_dump_json(indent=1)
            make_folder(self.folder)
            write_files({self.own_file: content.encode()})
            self.has_unsaved = False

    def refresh(self) -> bool:
        """Read what other markers have saved, and tell whether anything is new."""
        revision_before = self.revision
        old_file = self.folder.with_name(OLD_FILE_NAME)
        paths = [path for path in self.folder.glob("[!.]*.json") if path != self.own_file]
        for path in [old_file, *paths] if old_file.exists() else paths:
            content = read_bytes(path, _MAX_BYTES)
            if content == self._bytes_read.get(path):
                continue
            if path == old_file:
                entries = list(_entries_of_old_file(_parsed(_OldFile, path, content)))
            else:
                entries = _parsed(_File, path, content).entries
            self._others[path] = entries
            self._bytes_read[path] = content
            self._latest_time = max([self._latest_time, *(entry.time for entry in entries)])
            self.revision += 1
        return self.revision != revision_before


def _parsed(model: type[Model], path: Path, content: bytes) -> Model:
    try:
        return model.model_validate_json(content)
    except ValidationError as error:
        cause = error.errors()[0]["msg"]
        raise InputError(
            f"{path} is damaged or from a newer version: {cause}. "
            "Restore it, or move it away to go on without its marks."
        ) from None


# The file of release 0.4


class _OldMark(BaseModel):
    mark: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    comment: str = ""
    answer: str = ""


class _OldRecord(BaseModel):
    lesson: str
    known_as: tuple[str, ...]
    questions: dict[str, _OldMark] = {}


class _OldChoices(BaseModel):
    key: str | None = None
    class_list: str | None = None
    late: list[str] = []


class _OldFile(BaseModel):
    format: Literal[1] = 1
    choices: dict[str, _OldChoices] = {}  # The key is the name of the zip or folder.
    records: list[_OldRecord] = []


def _entries_of_old_file(old: _OldFile) -> Iterator[StoreEntry]:
    for source, choices in old.choices.items():
        yield StoreEntry(kind=Kind.KEY, scope=source, text=choices.key or "")
        yield StoreEntry(kind=Kind.CLASS_LIST, scope=source, text=choices.class_list or "")
        for path in choices.late:
            yield StoreEntry(kind=Kind.LATE_FILE, scope=source, item=path, text=path)
    for record in old.records:
        for question, typed in record.questions.items():
            place = StoreEntry(kind=Kind.MARK, scope=record.lesson, item=question, student=record.known_as)
            yield place.model_copy(update={"mark": typed.mark, "answer": typed.answer})
            yield place.model_copy(update={"kind": Kind.COMMENT, "text": typed.comment})
