"""Lessons on disk, and those that ship with the app."""

import os
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path

import numpy as np

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.settings import Setting
from estlab.engine.files.data_files import read_data_file
from estlab.engine.files.disk import make_folder, read_bytes, read_text, write_files
from estlab.engine.files.resources import resource_bytes, resource_text
from estlab.engine.labs import LABS
from estlab.engine.lessons.lesson import Lesson, file_key
from estlab.engine.lessons.scenes import Fetch
from estlab.engine.lessons.student_copy import is_student_text, student_text
from estlab.engine.lessons.text import MAX_CHARACTERS, parse_lesson

LECTURES = ("lecture", "lecture-2", "lecture-3")
SHEETS = ("sheet-1", "sheet-2", "sheet-3")
BUNDLED = (*LABS, *LECTURES, *SHEETS)

_TEXT_BYTES = 2 * MAX_CHARACTERS  # A character takes two bytes in UTF-16.
_FIGURE_BYTES = 5_000_000
_FIGURES = (".png", ".jpg", ".jpeg", ".svg")


def figure_file(name: str, data: bytes) -> DataFile:
    """Return a figure as a lesson carries it, which is as the bytes of its file."""
    return DataFile(name, {"bytes": np.frombuffer(data, np.uint8)})


def _from_folder(folder: Path, name: str, setting: Setting | None) -> DataFile:
    """Read only from the lesson's own folder, since what a lesson names ends up in the hand-in."""
    try:
        path = (folder / name.replace("\\", "/")).resolve()
    except (OSError, ValueError, RuntimeError):
        raise InputError(f"{name} is not the name of a file.") from None
    if not path.is_relative_to(folder.resolve()) or "://" in name:
        raise InputError(f"{name} must be a file in the lesson's own folder.")
    if setting:
        return read_data_file(setting, path)
    if path.suffix.lower() not in _FIGURES:
        raise InputError(f"{name} must be a PNG, JPEG or SVG picture.")
    return figure_file(name, read_bytes(path, _FIGURE_BYTES))


def fetcher(folder: Path | None, known: Mapping[str, DataFile]) -> Fetch:
    """Fetch the folder's file if there is one, and otherwise the one that the lesson already carries."""

    def fetch(name: str, setting: Setting | None) -> DataFile:
        carried = known.get(file_key(name, setting))
        try:
            if folder is None:
                raise InputError(f"{name} is looked for beside the lesson, so save the lesson first.")
            return _from_folder(folder, name, setting)
        except InputError:
            if carried is None:
                raise
            return carried

    return fetch


def read_lesson(path: Path) -> Lesson:
    """Return the lesson in an author's file."""
    text = read_text(path, _TEXT_BYTES)
    return parse_lesson(text, str(path), partial(_from_folder, path.parent), path, strict=True)


def with_bundled_figures(text: str, name: str) -> Lesson:
    """Return the lesson in a text whose figures ship with the app."""

    def fetch(file: str, setting: Setting | None) -> DataFile:
        return figure_file(file, resource_bytes("lessons", file))

    return parse_lesson(text, name, fetch, strict=True)


@cache
def bundled_lesson(name: str) -> Lesson:
    """Return one of `BUNDLED`. The sheets ship without their answers: see packaging/teachers.py."""
    return with_bundled_figures(resource_text("lessons", f"{name}.md"), name)


def for_students(lesson: Lesson) -> Lesson:
    """Return the lesson without its answers and notes."""
    return parse_lesson(student_text(lesson), lesson.title, fetcher(None, lesson.files))


def save_lesson(text: str, files: Mapping[str, DataFile], path: Path) -> list[str]:
    """Save it with its figures. Return the data files that it names, and that are not yet beside it."""
    contents = {path: text.encode()}
    missing = []
    for key, file in files.items():
        kind, _, name = key.partition(":")
        target = path.parent / name.replace("\\", "/")
        if not target.resolve().is_relative_to(path.parent.resolve()) or target.exists():
            continue
        if kind == "figure" and target.suffix.lower() in _FIGURES:
            make_folder(target.parent)
            contents[target] = file.arrays["bytes"].tobytes()
        else:
            missing.append(name)
    write_files(contents)
    return missing


def save_student_copy(lesson: Lesson, path: Path, may_replace: bool = False) -> list[str]:
    """Save the copy for students, and return the files that must still be put beside it.

    Unless the user has agreed to replace the file, only an earlier copy of this lesson is replaced.
    """
    if path.suffix.lower() not in (".md", ".markdown"):
        raise InputError(f"The copy for students is Markdown, so {path} must end in .md.")
    copy = for_students(lesson)
    if os.path.lexists(path):
        is_the_lesson = lesson.path and lesson.path.exists() and path.exists() and path.samefile(lesson.path)
        if is_the_lesson or not (may_replace or is_student_text(read_text(path, _TEXT_BYTES), copy.title)):
            raise InputError(f"The copy for students would replace your own {path}. Choose another name.")
    missing = save_lesson(copy.text, copy.files, path)
    for key, file in copy.files.items():
        kind, _, name = key.partition(":")
        if kind == "figure" and name not in missing and not _lies_in(path.parent, name, file):
            missing.append(f"{name} (the file of that name there is another picture)")
    return missing


def _lies_in(folder: Path, name: str, figure: DataFile) -> bool:
    """Return whether the folder has this very picture under this name."""
    try:
        return _from_folder(folder, name, None).digest == figure.digest
    except InputError:
        return False
