"""The hidden files that stand beside a file while it is written, and their removal after a kill."""

import json
import re
import uuid
from contextlib import suppress
from pathlib import Path

_TEMPORARY_NAME = re.compile(r"\.[0-9a-f]{32}\.tmp")


class TemporaryFiles:
    """A context that names temporary files. At its end it deletes those not moved into place."""

    # If the app names a folder here, each temporary file has a note of the same name in it, for `tidy`.
    notes: Path | None = None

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
        """Return an unused name in the folder of `path`, either for its new content or for its original."""
        path = path.absolute()
        temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
        self._paths.append(temporary)
        if self.notes:
            with suppress(OSError):  # Saving matters more than tidying.
                (self.notes / temporary.name).write_text(json.dumps([str(path), holds_original]))
        return temporary

    def spare(self, temporary: Path) -> None:
        """Keep this file when the context ends."""
        self._paths.remove(temporary)


def tidy(notes: Path) -> None:
    """Delete the temporary files that a killed app noted. An original that has no replacement is put back."""
    for note in notes.glob(".*.tmp"):
        with suppress(OSError, ValueError, TypeError):  # The kill may have cut the note short.
            name, holds_original = json.loads(note.read_text())
            path = Path(name)
            temporary = path.with_name(note.name)
            if holds_original and not path.exists():
                temporary.rename(path)
            elif _TEMPORARY_NAME.fullmatch(temporary.name):
                temporary.unlink()
        _discard(note)
    with suppress(OSError):
        notes.rmdir()


def _discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
