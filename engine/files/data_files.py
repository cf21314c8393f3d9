"""Reads the files that settings name, and writes their paths."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.settings import Setting, Settings, did_you_mean
from estlab.engine.files import pictures, sounds, tables
from estlab.engine.files.picture_formats import HEIC_SUFFIXES, SUFFIXES


@dataclass(frozen=True)
class FileKind:
    """A kind of data that a setting may name."""

    read: Callable[[Path], DataFile]
    title: str
    suffixes: tuple[str, ...] = ()  # A folder has none.

    @property
    def is_folder(self) -> bool:
        return not self.suffixes

    @property
    def pattern(self) -> str:
        """The filter for a file dialog, such as "Sounds (*.wav *.WAV)". It is empty for a folder."""
        if self.is_folder:
            return ""
        masks = " ".join(f"*{suffix}" for suffix in self.suffixes)
        return f"{self.title} ({masks} {masks.upper()})"


FILE_KINDS = {
    "pictures": FileKind(pictures.read_folder, "Pictures"),
    # HEIC is listed so that such a file reaches the reader, which says what to do with it.
    "picture": FileKind(pictures.read_picture, "Pictures", (*SUFFIXES, *HEIC_SUFFIXES)),
    "generator": FileKind(pictures.read_generator, "Generators", (".npz",)),
    "sound": FileKind(sounds.read_sound, "Sounds", sounds.SUFFIXES),
    "table": FileKind(tables.read_table, "Tables", tables.SUFFIXES),
}


def kinds_of(path: Path) -> list[str]:
    """Return the keys of the kinds that this file or folder could be, judged by its name."""
    if path.is_dir():
        return [key for key, kind in FILE_KINDS.items() if kind.is_folder]
    return [key for key, kind in FILE_KINDS.items() if path.suffix.lower() in kind.suffixes]


def read_data_file(setting: Setting, path: Path) -> DataFile:
    """Return what the file holds, read as the kind that the setting takes. A refusal names the setting."""
    kind = FILE_KINDS[setting.control.file]
    try:
        path = _existing_path(setting, path, kind)
        if setting.control.variable:
            return tables.read_table(path, setting.control.variable)
        return kind.read(path)
    except InputError as error:
        raise InputError(f"{setting.key}: {error}", setting.key) from None


def _existing_path(setting: Setting, path: Path, kind: FileKind) -> Path:
    """Return the path in full. If nothing is there, the user may have misspelt one of the setting's words."""
    try:
        path = path.expanduser().resolve()
        file, _ = tables.split_options(path)
        exists = path.is_dir() if kind.is_folder else file.is_file()
    except (OSError, ValueError, RuntimeError):  # The name is too long, holds a NUL, or has an unknown ~user.
        exists = False
    if exists:
        return path
    hint = did_you_mean(path.name, filter(None, setting.control.options))
    raise InputError(f"there is no {'folder' if kind.is_folder else 'file'} {path}.{hint}")


def with_files(model: type[Settings], values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Return the values, with each path replaced by what its file holds. Paths start from `folder`."""
    result = dict(values)
    for key, setting in model.declared().items():
        value = values.get(key, setting.default)
        if setting.names_a_file(value):
            path = Path(value.replace("\\", "/")).expanduser()  # It may have been written on Windows.
            result[key] = read_data_file(setting, folder / path)
    return result


def path_from(folder: Path | None, file: DataFile) -> str:
    """Return the file's path as an experiment in `folder` should write it.

    A file in the folder or beside it gets a relative path, so that the two can be moved together.
    """
    path = Path(file)
    if folder is not None:
        folder = folder.resolve()
        for base, prefix in ((folder, "./"), (folder.parent, "../")):
            is_root = base == base.parent
            if path.is_relative_to(base) and not is_root:
                return prefix + path.relative_to(base).as_posix()
    return str(file) if path.is_absolute() else f"./{file}"
