"""Reads the marker's answer key: a lesson, or a zip of lessons such as the teacher's file."""

import tempfile
from dataclasses import replace
from pathlib import Path

from estlab.engine.core.errors import InputError
from estlab.engine.files.archives import opened
from estlab.engine.lessons.lesson import Lesson
from estlab.engine.lessons.library import read_lesson

_MAX_BYTES = 100_000_000


def read_keys(path: Path) -> list[Lesson]:
    """Give the one lesson of a Markdown file, or all those in a zip."""
    if path.suffix.lower() != ".zip":
        return [read_lesson(path)]
    # A lesson may name figures and data files beside it, so the whole zip is unpacked.
    with tempfile.TemporaryDirectory(prefix="estlab-") as folder:
        texts = [file for file in _unpack(path, folder) if file.suffix.lower() == ".md"]
        try:
            lessons = [replace(read_lesson(file), path=None) for file in texts]
        except InputError as error:
            raise InputError(str(error).replace(folder, str(path))) from None
    if not lessons:
        raise InputError(f"{path} holds no lesson (.md), so it is not an answer key.")
    return lessons


def _unpack(path: Path, folder: str) -> list[Path]:
    """Give the unpacked files. Hidden ones stay out, since macOS adds a hidden twin of each file to a zip."""
    with opened(path, "a zip of lessons", _MAX_BYTES) as archive:
        visible = [member for member in archive.infolist() if not Path(member.filename).name.startswith(".")]
        return [Path(archive.extract(member, folder)) for member in visible]
