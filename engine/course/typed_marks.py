"""The file that holds the marks and comments that the marker types. It lies beside the hand-ins."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import Cell
from estlab.engine.files.disk import read_bytes, write_files

FILE_NAME = "estlab-marks.json"
_MAX_BYTES = 200_000_000


class Typed(BaseModel):
    mark: float | None = Field(
        default=None, ge=0, allow_inf_nan=False
    )  # None leaves the automatic mark in force.
    comment: str = ""
    answer: str = ""  # It is a checksum, which shows whether a later version has another answer.


class Record(BaseModel):
    """One student's marks on one sheet."""

    lesson: str
    known_as: list[str]
    questions: dict[str, Typed] = {}


class Choices(BaseModel):
    """The files that were last used with one folder or zip."""

    key: Path | None = None
    class_list: Path | None = None
    late: list[Path] = []


class Content(BaseModel):
    format: Literal[1] = 1
    choices: dict[str, Choices] = {}
    records: list[Record] = []


def checksum(answer: Cell) -> str:
    return hashlib.blake2b(str(answer or "").encode(errors="replace"), digest_size=6).hexdigest()


class TypedMarks:
    """Each save reads the file again and changes only what was typed here, so two people can share it."""

    def __init__(self, source: Path) -> None:
        source = source.resolve()
        self.path, self._source = source.parent / FILE_NAME, source.name
        self._unsaved: dict[tuple[str, tuple[str, ...], str], Typed] = {}
        self._take(self._read())

    @property
    def choices(self) -> Choices:
        return self._content.choices.get(self._source, Choices())

    @property
    def has_unsaved(self) -> bool:
        return bool(self._unsaved)

    def get(self, lesson: str, known_as: Sequence[str], question: str) -> Typed:
        record = self._find(lesson, known_as)
        return record.questions.get(question, _NOTHING) if record else _NOTHING

    def put(self, lesson: str, known_as: Sequence[str], question: str, typed: Typed) -> None:
        """It is on the disk only after `save`."""
        self._unsaved[lesson, tuple(known_as), question] = typed
        if (record := self._find(lesson, known_as)) is None:
            self._content.records.append(record := Record(lesson=lesson, known_as=[]))
        record.known_as = list(dict.fromkeys([*record.known_as, *known_as]))
        record.questions[question] = typed
        self._index |= {(lesson, label): record for label in known_as}

    def save(self) -> None:
        with self._rewritten():
            pass

    def remember(self, choices: Choices) -> None:
        with self._rewritten() as content:
            content.choices[self._source] = choices

    @contextmanager
    def _rewritten(self) -> Iterator[Content]:
        if self.path.exists():
            self._take(self._read())
        for (lesson, known_as, question), typed in list(self._unsaved.items()):
            self.put(lesson, known_as, question, typed)
        yield self._content
        write_files({self.path: self._content.model_dump_json(indent=1).encode()})
        self._unsaved = {}

    def _find(self, lesson: str, known_as: Sequence[str]) -> Record | None:
        return next(
            (self._index[lesson, label] for label in known_as if (lesson, label) in self._index), None
        )

    def _take(self, content: Content) -> None:
        self._content = content
        self._index = {(each.lesson, label): each for each in content.records for label in each.known_as}

    def _read(self) -> Content:
        if not self.path.exists():
            return Content()
        try:
            return Content.model_validate_json(read_bytes(self.path, _MAX_BYTES))
        except ValidationError as error:
            raise InputError(
                f"{self.path} is damaged or from a newer version, so it is left alone: "
                f"{error.errors()[0]['msg']}. Restore it, or move it away to start again."
            ) from None


_NOTHING = Typed()
