"""The hidden files that stand beside a file while it is written, and their removal after a kill."""

import json
import re
import uuid
from contextlib import suppress
from pathlib import Path

_NAME = re.compile(r"\.[0-9a-f]{32}\.tmp")


class TemporaryFiles:
    """Use it as a context. It deletes its files at the end, unless they have been moved into place."""

    notes: Path | None = None  # If the app names a folder here, each scrap is noted in it while it exists.

    def __init__(self) -> None:
        self._paths: list[Path] = []

    def __enter__(self) -> "TemporaryFiles":
        return self

    def __exit__(self, *error: object) -> None:
        for path in self._paths:
            _discard(path)
            if self.notes:
                _discard(self.notes / path.name)

    def beside(self, path: Path, holds_original: bool = False) -> Path:
        scrap = path.absolute().with_name(f".{uuid.uuid4().hex}.tmp")
        self._paths.append(scrap)
        if self.notes:
            with suppress(OSError):  # Saving matters more than tidying.
                (self.notes / scrap.name).write_text(json.dumps([str(path.absolute()), holds_original]))
        return scrap

    def spare(self, scrap: Path) -> None:
        self._paths.remove(scrap)


def tidy(notes: Path) -> None:
    """Clear what a killed app noted. A file that it had set aside, and not yet replaced, is put back."""
    for note in notes.glob(".*.tmp"):
        with suppress(OSError, ValueError, TypeError):
            name, holds_original = json.loads(note.read_text())
            scrap = (path := Path(name)).with_name(note.name)
            if holds_original and not path.exists():
                scrap.rename(path)
            elif _NAME.fullmatch(scrap.name):
                scrap.unlink()
        _discard(note)
    with suppress(OSError):
        notes.rmdir()


def _discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
