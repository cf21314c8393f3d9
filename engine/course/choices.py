"""What the markers chose for one download: its other files, the owners of files, and the list's columns."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from estlab.engine.course.list_columns import Columns
from estlab.engine.course.store import Kind, Store, StoreEntry

_COLUMNS = TypeAdapter(Columns)


class Choices:
    """Most entries have the name of the download as their scope. Those about columns have the headings."""

    def __init__(self, store: Store, source: Path) -> None:
        self._store = store
        self._source = source.resolve().name

    def file(self, kind: Kind) -> Path | None:
        """Give the answer key or the class list that was last used."""
        text = self._texts(kind, self._source).get("")
        return self._path(text) if text else None

    def choose_file(self, kind: Kind, path: Path | None) -> None:
        self._put(kind, self._source, "", self._spelt(path) if path else "")

    def files(self, kind: Kind) -> list[Path]:
        """Give the late hand-ins, or the spreadsheets that marks may be typed into."""
        return list(dict.fromkeys(map(self._path, self._texts(kind, self._source).values())))

    def add_file(self, kind: Kind, path: Path) -> None:
        self._put(kind, self._source, self._spelt(path), self._spelt(path))

    def owners(self) -> dict[str, str]:
        """Give the handle of the person whom a file was assigned to, by the file's name."""
        return self._texts(Kind.OWNER, self._source)

    def assign(self, file: str, handle: str) -> None:
        """An empty handle lets the app decide again."""
        self._put(Kind.OWNER, self._source, file, handle)

    def columns(self, headings: Sequence[str]) -> Columns | None:
        """Give the columns that a marker chose for a class list with these headings."""
        with suppress(ValidationError):
            columns = _COLUMNS.validate_json(self._texts(Kind.COLUMNS, "\n".join(headings)).get("", ""))
            if all(0 <= column < len(headings) for column in (columns.id or 0, *columns.names)):
                return columns
        return None

    def choose_columns(self, headings: Sequence[str], columns: Columns) -> None:
        self._put(Kind.COLUMNS, "\n".join(headings), "", _COLUMNS.dump_json(columns).decode())

    def grade_heading(self, headings: Sequence[str], sheet: str) -> str:
        """Give the heading that a marker chose for this sheet's totals, or an empty one."""
        return self._texts(Kind.GRADE_COLUMN, "\n".join(headings)).get(sheet, "")

    def choose_grade_heading(self, headings: Sequence[str], sheet: str, heading: str) -> None:
        self._put(Kind.GRADE_COLUMN, "\n".join(headings), sheet, heading)

    def _texts(self, kind: Kind, scope: str) -> dict[str, str]:
        """Give the latest text for each item, unless that is empty."""
        entries = (entry for entry in self._store.entries() if entry.kind is kind and entry.scope == scope)
        latest = {entry.item: entry.text for entry in entries}
        return {item: text for item, text in latest.items() if text}

    def _put(self, kind: Kind, scope: str, item: str, text: str) -> None:
        if text != self._texts(kind, scope).get(item, ""):
            self._store.add(StoreEntry(kind=kind, scope=scope, item=item, text=text))

    def _spelt(self, path: Path) -> str:
        """Write a path in the shared folder from there, since each computer may have its own way to it."""
        path = path.resolve()
        shared = self._store.folder.parent
        return (path.relative_to(shared) if path.is_relative_to(shared) else path).as_posix()

    def _path(self, text: str) -> Path:
        return Path(os.path.normpath(self._store.folder.parent / text))
