"""Writes the .estlab file: a zip of one JSON index and its arrays."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

from estlab.engine import VERSION
from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled, report_progress
from estlab.engine.core.data_file import DataFile, digest_of
from estlab.engine.core.errors import InputError
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.stored import StoredLab
from estlab.engine.files.archives import write_array
from estlab.engine.files.disk import write_files
from estlab.engine.workspace.trees import encode
from estlab.engine.workspace.work import LabWork, LessonAttempt, RunSnapshot, Work, numerics_of
from estlab.engine.workspace.work_schema import (
    FORMAT,
    INDEX,
    MAX_BYTES,
    MAX_INDEX_BYTES,
    RESULT_RECORDS,
    SavedPanelState,
)


class _Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._by_content: dict[str, int] = {}
        self._by_identity: dict[int, tuple[int, Array]] = {}  # Holding the array keeps its id its own.

    def store(self, array: Array) -> int:
        """States share most of their arrays, so each is written once."""
        if id(array) not in self._by_identity:
            raise_if_cancelled()
            if (digest := digest_of({"": array})) not in self._by_content:
                number = self._by_content[digest] = len(self._by_content)
                write_array(self._archive, f"arrays/{number}.npy", array, array.dtype.kind != "f")
            self._by_identity[id(array)] = self._by_content[digest], array
        return self._by_identity[id(array)][0]

    def file(self, file: DataFile) -> dict[str, Any]:
        """The file's folder is left out, since it is nobody else's business."""
        arrays = {name: self.store(array) for name, array in file.arrays.items()}
        return {"name": file.name, "about": file.about, "arrays": arrays}

    def run(self, snapshot: RunSnapshot | None) -> dict[str, Any] | None:
        if snapshot is None:
            return None
        lab, settings = snapshot.run.lab, snapshot.run.lab.settings
        numerics, release, states = numerics_of(snapshot.entry), VERSION, snapshot.run.checkpoints
        if isinstance(lab, StoredLab):
            numerics, release, states = lab.numerics, lab.release, lab.states
        trees: dict[int, Any] = {}
        for index, state in sorted(states.items()):
            report_progress(len(trees), len(states))
            trees[index] = encode(state, snapshot.entry.records, self.store)
        values = {key: getattr(settings, key) for key in settings.declared()}
        return {
            "lab": snapshot.entry.name,
            "numerics": numerics.version,
            "streams": numerics.streams,
            "release": release,
            "settings": {k: self.file(v) if isinstance(v, DataFile) else v for k, v in values.items()},
            "edits": [{"iteration": edit.iteration, **dict(edit.changes)} for edit in settings.edits],
            "shown": snapshot.shown,
            "states": trees,
            "results": encode(snapshot.results, RESULT_RECORDS, self.store),
        }

    def lab(self, lab: LabWork) -> dict[str, Any]:
        return {
            "run": self.run(lab.current),
            "pinned": self.run(lab.pinned),
            "branches": list(map(self.run, lab.branches)),
            "sight": _panel_state(lab.panel_state),
        }

    def attempt(self, attempt: LessonAttempt) -> dict[str, Any]:
        answers = {
            key: {
                "text": answer.text,
                "time": answer.time,
                "stamp": answer.stamp,
                "run": self.run(answer.evidence),
                "sight": _panel_state(answer.panel_state),
            }
            for key, answer in attempt.answers.items()
        }
        files = {key: self.file(file) for key, file in attempt.lesson.files.items()}
        return {"text": attempt.lesson.text, "files": files, "step": attempt.step, "answers": answers}

    def work(self, work: Work) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "version": VERSION,
            "student": work.student and vars(work.student),
            "lab": work.lab,
            "code": work.code,
            "draft": work.draft,
            "lessons": list(map(self.attempt, work.attempts)),
            "labs": {name: self.lab(lab) for name, lab in work.labs.items()},
        }


def _panel_state(panel_state: PanelState) -> dict[str, Any]:
    return {key: getattr(panel_state, key) for key in SavedPanelState.model_fields} | {
        "hidden": sorted(panel_state.hidden)
    }


def work_bytes(work: Work) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(INDEX, text := json.dumps(_Writer(archive).work(work), separators=(",", ":")))
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES or len(text) > MAX_INDEX_BYTES:
            limit = f"the limit of {MAX_BYTES // 10**6:,} MB"
            raise InputError(f"This work is larger than {limit}. Forget some branches, or shorten a run.")
    return buffer.getvalue()


def save_work(work: Work, path: Path) -> None:
    write_files({path: work_bytes(work)})
