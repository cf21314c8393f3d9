"""Turns the keywords of `estlab.run` into the values of settings, and those values back into keywords."""

import os
from collections.abc import KeysView, Mapping, ValuesView
from pathlib import Path
from typing import Any

import numpy as np

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.settings import Control, Settings
from estlab.engine.files.experiments import edits_of
from estlab.engine.files.tables import split_options
from estlab.engine.labs import LABS
from estlab.engine.scripting.memory_tables import as_data_file


def check_count(name: str, value: object) -> None:
    """Raise InputError unless the argument is a whole number from 0."""
    if not (isinstance(value, int | np.integer) and value >= 0):
        raise InputError(f"{name} must be a whole number from 0, not {value!r}.", name)


def setting_value(key: str, value: Any) -> Any:
    """Return a keyword's value as an experiment file would hold it. A table in memory is taken whole."""
    if isinstance(value, str | DataFile):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if key == "edits":
        return edits_of(_in_plain_types(value))
    controls = _controls_of(key)
    if any(control.file == "table" for control in controls):
        return as_data_file(key, value)
    value = _in_plain_types(value)
    if isinstance(value, list) and any(control.widget == "columns" for control in controls):
        return [str(name) for name in value]  # A table's columns may have numbers for names.
    return value


def _controls_of(key: str) -> list[Control]:
    """Return the controls that any lab has under this key. The lab is not yet known."""
    declared = (entry.settings.declared() for entry in LABS.values())
    return [settings[key].control for settings in declared if key in settings]


def _in_plain_types(value: Any) -> Any:
    """Return numpy's arrays and numbers, and other sequences, as Python's own lists and numbers."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: _in_plain_types(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range | KeysView | ValuesView):
        return [_in_plain_types(item) for item in value]
    return value


def keywords_of(settings: Settings) -> dict[str, Any]:
    """Return keywords with which `estlab.run` repeats a run."""
    keywords = {}
    for key in settings.declared():
        value = getattr(settings, key)
        keywords[key] = value.path if isinstance(value, DataFile) and _is_on_disk(value) else value
    if settings.edits:
        keywords["edits"] = [edit.as_table() for edit in settings.edits]
    return keywords


def _is_on_disk(file: DataFile) -> bool:
    """Return whether it can be read again. One that came from memory, or is gone, must be handed on whole."""
    path, _ = split_options(Path(file))
    return path.is_absolute() and path.exists()
