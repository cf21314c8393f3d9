"""Reads the marker's answer key: a lesson, or a zip of lessons such as the teacher's file."""

import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path

from estlab.engine.core.errors import InputError
from estlab.engine.files.archives import opened
from estlab.engine.lessons.lesson import Lesson
from estlab.engine.lessons.library import read_lesson

_MAX_BYTES = 100_000_000


def has_key(lesson: Lesson) -> bool:
    return any(question.answer is not None or question.solution for _, question in lesson.questions())


def read_keys(path: Path) -> list[Lesson]:
    if path.suffix.lower() != ".zip":
        return [read_lesson(path)]
    with tempfile.TemporaryDirectory(prefix="estlab-") as folder:
        with opened(path, "a zip of lessons", _MAX_BYTES) as archive:
            files = [Path(archive.extract(member, folder)) for member in _visible(archive)]
        try:
            lessons = [
                replace(read_lesson(file), path=None) for file in files if file.suffix.lower() == ".md"
            ]
        except InputError as error:
            raise InputError(str(error).replace(folder, str(path))) from None
    if not lessons:
        raise InputError(f"{path} holds no lesson (.md), so it is not an answer key.")
    return lessons


def _visible(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """macOS adds a hidden twin of each file to a zip."""
    return [member for member in archive.infolist() if not Path(member.filename).name.startswith(".")]
