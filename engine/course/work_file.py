"""The .estlab file: a zip of one JSON file and its arrays. docs/saved-work.md has the layout."""

import io
import json
import zipfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from engine import VERSION
from engine.attached import Attached, digest_of
from engine.cancel import Cancelled, raise_if_cancelled, report_progress
from engine.course.lesson import Student
from engine.course.lesson_text import parse_lesson
from engine.course.library import fetcher
from engine.course.migrations import migrated
from engine.course.states import decode, encode, has_sizes_of
from engine.course.work import Answer, Kept, LabWork, Sight, Sitting, Work
from engine.errors import InputError
from engine.files.archives import opened, read_array, write_array
from engine.files.disk import write_files
from engine.files.experiments import edits_of
from engine.lab import Table
from engine.labs import find_lab
from engine.maths import Array
from engine.run import Position, Run

FORMAT = 2
SUFFIX = ".estlab"
MAX_BYTES, _MAX_INDEX_BYTES = 1_000_000_000, 100_000_000
_INDEX = "work.json"


class _Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._by_content: dict[str, int] = {}
        self._by_identity: dict[int, tuple[int, Array]] = {}  # holding the array keeps its id its own

    def store(self, array: Array) -> int:
        """States share most of their arrays, so each is written once."""
        if id(array) not in self._by_identity:
            raise_if_cancelled()
            if (digest := digest_of({"": array})) not in self._by_content:
                self._by_content[digest] = len(self._by_content)
                write_array(
                    self._archive, f"arrays/{self._by_content[digest]}.npy", array, array.dtype.kind != "f"
                )
            self._by_identity[id(array)] = self._by_content[digest], array
        return self._by_identity[id(array)][0]

    def file(self, file: Attached) -> dict[str, Any]:
        """Without its folder, which is nobody else's business."""
        return {
            "name": file.name,
            "about": file.about,
            "arrays": {k: self.store(a) for k, a in file.arrays.items()},
        }

    def run(self, kept: Kept) -> dict[str, Any]:
        run, settings = kept.run, kept.run.lab.settings
        values = {key: getattr(settings, key) for key in settings.declared()}
        summary = run.lab.summary(run.state) if run.index >= run.lab.first else Table((), ())
        states: dict[str, Any] = {}
        for index, state in sorted(run.checkpoints.items()):
            report_progress(len(states), len(run.checkpoints))
            states[str(index)] = encode(state, self.store)
        return {
            "lab": kept.entry.name,
            "settings": {k: self.file(v) if isinstance(v, Attached) else v for k, v in values.items()},
            "edits": [{"iteration": edit.iteration, **dict(edit.changes)} for edit in settings.edits],
            "shown": kept.shown,
            "summary": [summary.columns, *summary.rows],
            "states": states,
        }

    def lab(self, lab: LabWork) -> dict[str, Any]:
        return {
            "run": self.run(lab.current),
            "pinned": lab.pinned and self.run(lab.pinned),
            "branches": list(map(self.run, lab.branches)),
            "sight": _sight_values(lab.sight),
        }

    def sitting(self, sitting: Sitting) -> dict[str, Any]:
        answers = {
            key: {
                **{"text": answer.text, "time": answer.time, "stamp": answer.stamp},
                **{
                    "run": answer.evidence and self.run(answer.evidence),
                    "sight": _sight_values(answer.sight),
                },
            }
            for key, answer in sitting.answers.items()
        }
        files = {key: self.file(file) for key, file in sitting.lesson.files.items()}
        return {"text": sitting.lesson.text, "files": files, "step": sitting.step, "answers": answers}


def _sight_values(sight: Sight) -> dict[str, Any]:
    return {"panel": sight.panel, "filled": sight.filled, "hidden": sorted(sight.hidden)}


def work_bytes(work: Work) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        writer = _Writer(archive)
        index = {
            **{"format": FORMAT, "version": VERSION, "student": work.student and vars(work.student)},
            **{"lab": work.lab, "code": work.code, "draft": work.draft},
            "lessons": list(map(writer.sitting, work.sittings)),
            "labs": {name: writer.lab(lab) for name, lab in work.labs.items()},
        }
        archive.writestr(_INDEX, text := json.dumps(index, separators=(",", ":")))
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES or len(text) > _MAX_INDEX_BYTES:
            limit = f"the limit of {MAX_BYTES // 10**6:,} MB"
            raise InputError(f"This work is larger than {limit}. Forget some branches, or shorten a run.")
    return buffer.getvalue()


def save_work(work: Work, path: Path) -> None:
    write_files({path: work_bytes(work)})


def _typed(kind: type, value: Any) -> Any:
    if type(value) is not kind:
        raise TypeError(f"{str(value)[:20]} is not of the type {kind.__name__}")
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


class _Reader:
    def __init__(self, archive: zipfile.ZipFile, file_format: int, try_views: bool) -> None:
        self._load = cache(lambda number: read_array(archive, f"arrays/{number}.npy"))
        self._format, self._try_views = file_format, try_views

    def file(self, values: Mapping[str, Any]) -> Attached:
        arrays = {name: self._load(number) for name, number in values["arrays"].items()}
        return Attached(_typed(str, values["name"]), arrays, _typed(str, values["about"]))

    def run(self, values: Mapping[str, Any]) -> Kept:
        raise_if_cancelled()
        entry = find_lab(values["lab"])
        settings = {k: self.file(v) if isinstance(v, dict) else v for k, v in values["settings"].items()}
        settings["edits"] = edits_of(values["edits"])
        lab = entry.build(migrated(entry.settings.of(settings), self._format))
        states = {int(index): decode(tree, self._load) for index, tree in values["states"].items()}
        shown = Position(*(_typed(int, number) for number in values["shown"]))
        if min(states) != 0 or not 0 <= shown.steps <= max(states) <= lab.steps or shown.phase < 0:
            raise ValueError("a run's states do not fit its settings")
        if lab.replay == "training" and not all(
            has_sizes_of(lab.start(), state) for state in (states[0], states[max(states)])
        ):
            raise ValueError("a run's weights do not fit its settings")
        columns, *rows = values["summary"]
        kept = Kept(entry, Run(lab, max(states), states[max(states)], states), shown, Table(columns, rows))
        if self._try_views and (run := kept.as_shown()).index >= lab.first:
            run.view()  # so that a state that cannot be shown is refused now, before anything is replaced
        return kept

    def lab(self, name: str, values: Mapping[str, Any]) -> LabWork:
        current, pinned = self.run(values["run"]), values["pinned"] and self.run(values["pinned"])
        branches = tuple(map(self.run, values["branches"]))
        if any(kept and kept.entry.name != name for kept in (current, pinned, *branches)):
            raise ValueError(f"a run of another lab is filed under {name}")
        return LabWork(current, pinned, branches, _sight(values["sight"]))

    def sitting(self, values: Mapping[str, Any]) -> Sitting:
        files = {key: self.file(file) for key, file in values["files"].items()}
        lesson = parse_lesson(_typed(str, values["text"]), "its lesson", fetcher(None, files))
        answers = {
            key: Answer(
                _typed(str, a["text"]),
                a["run"] and self.run(a["run"]),
                _sight(a["sight"]),
                *(_typed(str, a[name]) for name in ("time", "stamp")),
            )
            for key, a in values["answers"].items()
        }
        return Sitting(lesson, range(len(lesson.steps))[values["step"]], answers)

    def work(self, index: Mapping[str, Any]) -> Work:
        student = index["student"] and Student(
            *(_typed(str, index["student"][key]) for key in ("name", "id"))
        )
        labs = {name: self.lab(name, values) for name, values in index["labs"].items()}
        texts = (_typed(str, index[key]) for key in ("code", "draft", "version"))
        lab = labs[index["lab"]].current.entry.name
        return Work(student or None, labs, lab, tuple(map(self.sitting, index["lessons"])), *texts)


def _sight(values: Mapping[str, Any]) -> Sight:
    hidden = frozenset(_typed(str, key) for key in values["hidden"])
    return Sight(_typed(str, values["panel"]), _typed(bool, values["filled"]), hidden)


def read_work(path: Path, content: bytes | None = None, try_views: bool = True) -> Work:
    """From `content` if it is given. Nothing else is read, and no code is run."""
    with opened(path, "an Estimation Lab file", MAX_BYTES, content) as archive:
        if archive.getinfo(_INDEX).file_size > _MAX_INDEX_BYTES:
            raise InputError(f"{path} has an index past the limit of {_MAX_INDEX_BYTES // 10**6} MB.")
        index = json.loads(archive.read(_INDEX))
        try:
            if _typed(int, index["format"]) <= FORMAT:
                return _Reader(archive, index["format"], try_views).work(index)
        except Cancelled:
            raise
        except Exception as error:  # a changed file can break any assumption of any lab
            raise InputError(f"{path} is damaged: {type(error).__name__}: {str(error)[:200]}") from None
        newer = f"Estimation Lab {str(index.get('version'))[:20]}"
        raise InputError(
            f"{path} was saved by the newer {newer}, and this is {VERSION}. Install that to open it."
        )
