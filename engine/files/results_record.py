"""Knows which files in a results folder an earlier run wrote, so that only those are ever replaced."""

import hashlib
import json
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from estlab.engine.core.errors import InputError
from estlab.engine.files.disk import read_bytes, read_text
from estlab.engine.files.experiments import MAX_BYTES, SIGNATURE

EXPERIMENT_FILE = "experiment.toml"
RECORD_FILE = ".estlab-results"

Record = Mapping[str, str]  # The digest of each file that the last run wrote, by the file's name.

_WRITTEN_TOGETHER_SECONDS = 10


def read_record(folder: Path) -> Record:
    """Return the folder's record. A missing or damaged one is empty, and so vouches for no file."""
    try:
        record = json.loads(read_bytes(folder / RECORD_FILE, MAX_BYTES))
    except (InputError, ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def record_bytes(record: Record) -> bytes:
    return json.dumps(record, indent=1, sort_keys=True).encode()


def digest_of_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest_of_file(path: Path) -> str:
    """Return the file's digest. A link, a folder or an unreadable file has none, as no run writes those."""
    with suppress(OSError):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


def is_unchanged(path: Path, record: Record) -> bool:
    """Return whether the last run wrote this file, and nobody has changed it since."""
    digest = record.get(path.name)
    return bool(digest) and digest_of_file(path) == digest


def is_signed(path: Path) -> bool:
    """Return whether it is an experiment file that the app wrote."""
    try:
        return path.is_file() and read_text(path, MAX_BYTES).startswith(SIGNATURE)
    except InputError:
        return False


def lacks_its_record(folder: Path) -> bool:
    """Return whether a run wrote into the folder but left no record, as releases before 0.4 did."""
    return not os.path.lexists(folder / RECORD_FILE) and is_signed(folder / EXPERIMENT_FILE)


def likely_results(folder: Path, names: Collection[str]) -> list[str]:
    """Return those of the files that are as old as the folder's experiment, and are not inputs of it."""
    experiment = folder / EXPERIMENT_FILE
    text = read_text(experiment, MAX_BYTES)
    written = experiment.stat().st_mtime
    likely = []
    for name in names:
        path = folder / name
        is_input = f'"./{name}' in text
        if is_input or not path.is_file():
            continue
        if abs(path.stat().st_mtime - written) <= _WRITTEN_TOGETHER_SECONDS:
            likely.append(name)
    return likely
