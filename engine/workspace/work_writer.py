"""Writes the .estlab file: a zip of one JSON index and its arrays."""

import io
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from estlab.engine import VERSION
from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled, report_progress
from estlab.engine.core.data_file import DataFile, digest_of
from estlab.engine.core.errors import InputError
from estlab.engine.core.settings import Settings
from estlab.engine.core.stored import StoredLab
from estlab.engine.files.archives import write_array
from estlab.engine.files.disk import write_files
from estlab.engine.workspace.trees import encode
from estlab.engine.workspace.work import Answer, LabWork, LessonAttempt, RunSnapshot, Work, numerics_of
from estlab.engine.workspace.work_schema import (
    FORMAT,
    INDEX,
    MAX_BYTES,
    MAX_INDEX_BYTES,
    RESULT_RECORDS,
    SavedPanelState,
)

Json = dict[str, Any]


def save_work(work: Work, path: Path) -> None:
    write_files({path: work_bytes(work)})


def work_bytes(work: Work, attached: Mapping[str, str] | None = None) -> bytes:
    """Give the content of the file, or raise an InputError if it would be too large to open again.

    `attached` holds further texts for the archive, by their names in it.
    """
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        index = json.dumps(_Writer(archive).work(work), separators=(",", ":"))
        archive.writestr(INDEX, index)
        for name, text in (attached or {}).items():
            archive.writestr(name, text)
        unpacked_bytes = sum(member.file_size for member in archive.infolist())
    if unpacked_bytes > MAX_BYTES or len(index) > MAX_INDEX_BYTES:
        limit = f"the limit of {MAX_BYTES // 10**6:,} MB"
        raise InputError(f"This work is larger than {limit}. Forget some branches, or shorten a run.")
    return buffer.getvalue()


class _StoredArray(NamedTuple):
    number: int
    array: Array  # While it is held, no other array can get its id.


class _Writer:
    """Each method gives one part of the index, and writes that part's arrays to the archive."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._number_by_digest: dict[str, int] = {}
        self._stored_by_id: dict[int, _StoredArray] = {}  # It saves working out a digest again.

    def work(self, work: Work) -> Json:
        return {
            "format": FORMAT,
            "version": VERSION,
            "student": vars(work.student) if work.student else None,
            "lab": work.lab,
            "code": work.code,
            "draft": work.draft,
            "lessons": [self._attempt(attempt) for attempt in work.attempts],
            "labs": {name: self._lab(lab) for name, lab in work.labs.items()},
        }

    def _lab(self, lab: LabWork) -> Json:
        return {
            "run": self._run(lab.current),
            "pinned": self._run(lab.pinned) if lab.pinned else None,
            "branches": [self._run(branch) for branch in lab.branches],
            "sight": SavedPanelState.of(lab.panel_state).model_dump(),
        }

    def _attempt(self, attempt: LessonAttempt) -> Json:
        return {
            "text": attempt.lesson.text,
            "files": {key: self._file(file) for key, file in attempt.lesson.files.items()},
            "step": attempt.step,
            "answers": {key: self._answer(answer) for key, answer in attempt.answers.items()},
        }

    def _answer(self, answer: Answer) -> Json:
        return {
            "text": answer.text,
            "time": answer.time,
            "stamp": answer.stamp,
            "run": self._run(answer.evidence) if answer.evidence else None,
            "sight": SavedPanelState.of(answer.panel_state).model_dump(),
        }

    def _run(self, snapshot: RunSnapshot) -> Json:
        lab = snapshot.run.lab
        if isinstance(lab, StoredLab):  # Another release's run is passed on as it came.
            numerics = lab.numerics
            release = lab.release
            states = lab.states
        else:
            numerics = numerics_of(snapshot.entry)
            release = VERSION
            states = snapshot.run.checkpoints
        trees: dict[int, Any] = {}
        for step in sorted(states):
            report_progress(len(trees), len(states))
            trees[step] = encode(states[step], snapshot.entry.records, self._store)
        return {
            "lab": snapshot.entry.name,
            "numerics": numerics.version,
            "streams": numerics.streams,
            "release": release,
            "settings": self._settings(lab.settings),
            "edits": [edit.as_table() for edit in lab.settings.edits],
            "shown": snapshot.shown,
            "states": trees,
            "results": encode(snapshot.results, RESULT_RECORDS, self._store),
        }

    def _settings(self, settings: Settings) -> Json:
        values = {}
        for key in settings.declared():
            value = getattr(settings, key)
            values[key] = self._file(value) if isinstance(value, DataFile) else value
        return values

    def _file(self, file: DataFile) -> Json:
        """Give a user's file without its folder, which is nobody else's business."""
        arrays = {name: self._store(array) for name, array in file.arrays.items()}
        return {"name": file.name, "about": file.about, "arrays": arrays}

    def _store(self, array: Array) -> int:
        """Give the array's number in the archive. States share most arrays, so each is written once."""
        if id(array) not in self._stored_by_id:
            raise_if_cancelled()
            digest = digest_of({"": array})
            if digest not in self._number_by_digest:
                number = len(self._number_by_digest)
                worth_compressing = array.dtype.kind != "f"
                write_array(self._archive, f"arrays/{number}.npy", array, worth_compressing)
                self._number_by_digest[digest] = number
            self._stored_by_id[id(array)] = _StoredArray(self._number_by_digest[digest], array)
        return self._stored_by_id[id(array)].number
