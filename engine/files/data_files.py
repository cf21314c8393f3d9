"""Reads the files that settings name."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.settings import Setting, Settings, did_you_mean
from estlab.engine.files import pictures, sounds, tables
from estlab.engine.files.decoding import HEIC_SUFFIXES, SUFFIXES


@dataclass(frozen=True)
class FileKind:
    read: Callable[[Path], DataFile]
    pattern: str  # for the file dialog; empty for a folder


# HEIC is among them so that such a file reaches the reader, which says what to do with it.
_PICTURES = " ".join(f"*{suffix}" for suffix in (*SUFFIXES, *HEIC_SUFFIXES))
_TABLES = " ".join(f"*{suffix}" for suffix in tables.SUFFIXES)

FILE_KINDS = {
    "pictures": FileKind(pictures.read_folder, ""),
    "picture": FileKind(pictures.read_picture, f"Pictures ({_PICTURES} {_PICTURES.upper()})"),
    "generator": FileKind(pictures.read_generator, "Generators (*.npz)"),
    "sound": FileKind(sounds.read_sound, "Sounds (*.wav *.WAV)"),
    "table": FileKind(tables.read_table, f"Tables ({_TABLES} {_TABLES.upper()})"),
}


def kinds_of(path: Path) -> list[str]:
    """List the kinds of data that the file's name suits."""
    pattern = re.compile(rf"\*{re.escape(path.suffix.lower())}[ )]")
    return (
        ["pictures"]
        if path.is_dir()
        else [name for name, k in FILE_KINDS.items() if pattern.search(k.pattern)]
    )


def read_data_file(setting: Setting, path: Path) -> DataFile:
    kind = FILE_KINDS[setting.control.file]
    try:
        path = path.expanduser().resolve()
        found = tables.split_options(path)[0].is_file() if kind.pattern else path.is_dir()
    except (OSError, ValueError, RuntimeError):
        found = False
    try:
        if not found:
            hint = did_you_mean(path.name, filter(None, setting.control.options))
            raise InputError(f"there is no {'file' if kind.pattern else 'folder'} {path}.{hint}")
        variable = setting.control.variable
        return tables.read_table(path, variable) if variable else kind.read(path)
    except InputError as error:
        raise InputError(f"{setting.key}: {error}", setting.key) from None


def with_files(model: type[Settings], values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The values, with each path that is among them read. Paths start from `folder`."""
    read = dict(values)
    for key, setting in model.declared().items():
        if setting.names_a_file(value := values.get(key, setting.default)):
            read[key] = read_data_file(setting, folder / Path(value.replace("\\", "/")).expanduser())
    return read


def path_from(folder: Path | None, file: DataFile) -> str:
    """A file that lies in the folder or beside it keeps a relative path, so the two can move together."""
    path = Path(file)
    for base, prefix in ((folder.resolve(), "./"), (folder.resolve().parent, "../")) if folder else ():
        if path.is_relative_to(base) and base != base.parent:
            return prefix + path.relative_to(base).as_posix()
    return str(file) if path.is_absolute() else f"./{file}"
