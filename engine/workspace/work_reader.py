"""Reads an .estlab file of any released format. Nothing else is read, and no code is run."""

import json
import re
import zipfile
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from pydantic import ValidationError

from estlab.engine import VERSION
from estlab.engine.core.cancel import Cancelled, raise_if_cancelled
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import LabEntry, Table
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.run import Position, Run
from estlab.engine.core.settings import Settings
from estlab.engine.core.stored import Numerics, StoredLab, StoredResults
from estlab.engine.files.archives import opened, read_array
from estlab.engine.files.experiments import edits_of
from estlab.engine.labs import find_lab
from estlab.engine.lessons.lesson import Lesson, Student
from estlab.engine.lessons.library import fetcher
from estlab.engine.lessons.text import parse_lesson
from estlab.engine.workspace.trees import decode, has_sizes_of
from estlab.engine.workspace.work import Answer, LabWork, LessonAttempt, RunSnapshot, Work, numerics_of
from estlab.engine.workspace.work_schema import (
    FORMAT,
    INDEX,
    MAX_BYTES,
    MAX_INDEX_BYTES,
    RESULT_RECORDS,
    CheckedResults,
    SavedFile,
    SavedLab,
    SavedLesson,
    SavedPanelState,
    SavedRun,
    SavedWork,
)


class _Reader:
    def __init__(self, archive: zipfile.ZipFile, saved: SavedWork, try_views: bool) -> None:
        self._load = cache(lambda number: read_array(archive, f"arrays/{number}.npy"))
        self._saved, self._try_views = saved, try_views

    def file(self, saved: SavedFile) -> DataFile:
        return DataFile(saved.name, {name: self._load(n) for name, n in saved.arrays.items()}, saved.about)

    def run(self, saved: SavedRun, is_branch: bool = False) -> RunSnapshot:
        raise_if_cancelled()
        entry = find_lab(saved.lab)
        values = {
            key: self.file(SavedFile(**value)) if isinstance(value, dict) else value
            for key, value in entry.settings.without_retired(saved.settings).items()
        }
        settings = entry.settings.of(values | {"edits": edits_of(saved.edits)})
        shown = Position(max(saved.states)) if is_branch else Position(*saved.shown)
        numerics = Numerics(saved.numerics, saved.streams)
        if numerics == numerics_of(entry) and saved.states:  # A hand-in leaves large states out.
            return self._resumed(entry, settings, saved, shown)
        if saved.results is not None:
            results = self._results(saved)
        elif any(saved.summary):
            results = self._rebuilt_results(entry, settings, saved, shown)
        else:  # It was saved before it had anything to show.
            return RunSnapshot.whole(entry, Run.begin(entry.build(settings)))
        states = {index: decode(tree, None, self._load) for index, tree in saved.states.items()}
        release = saved.release or self._saved.version
        run = StoredLab(settings, results, shown.steps, numerics, release, states).run()
        return RunSnapshot(entry, run, run.position)

    def _resumed(self, entry: LabEntry, settings: Settings, saved: SavedRun, shown: Position) -> RunSnapshot:
        lab = entry.build(settings)
        states = {index: decode(tree, entry.records, self._load) for index, tree in saved.states.items()}
        if min(states) != 0 or not shown.steps <= (last := max(states)) <= lab.steps:
            raise ValueError("a run's states do not fit its settings")
        if lab.replay == "training" and not all(has_sizes_of(lab.start(), states[n]) for n in (0, last)):
            raise ValueError("a run's weights do not fit its settings")
        stated = [_summary(saved)] if any(saved.summary) else []
        if saved.results is not None:
            results = self._results(saved)
            stated = [results.summary, *results.tables.values()]
        snapshot = RunSnapshot(entry, Run(lab, last, states[last], states), shown, tuple(stated))
        if self._try_views and (run := snapshot.as_shown()).index >= lab.first:
            run.view()  # A state that cannot be shown is refused now, before anything is replaced.
        return snapshot

    def _results(self, saved: SavedRun) -> StoredResults:
        results = CheckedResults(results=decode(saved.results, RESULT_RECORDS, self._load)).results
        for panel in results.view.panels() if self._try_views else ():
            panel.limits()
        return results

    def _rebuilt_results(
        self, entry: LabEntry, settings: Settings, saved: SavedRun, shown: Position
    ) -> StoredResults:
        """Formats 1 and 2 hold only a summary, so the other results are worked out from their states."""
        lab, last = entry.build(settings), max(saved.states)

        def moment(index: int, phase: int = 0) -> Run:
            state = entry.migration.state(lab, decode(saved.states[index], entry.records, self._load))
            return Run(lab, min(index, lab.steps), state, {}, phase)

        is_kept = shown.steps in saved.states and shown.steps >= lab.first
        results = StoredResults.of(moment(last), moment(*shown) if is_kept else moment(last))
        return replace(results, summary=_summary(saved))

    def lab(self, name: str, saved: SavedLab) -> LabWork:
        current, pinned = self.run(saved.run), self.run(saved.pinned) if saved.pinned else None
        branches = tuple(self.run(branch, is_branch=True) for branch in saved.branches)
        if any(snapshot and snapshot.entry.name != name for snapshot in (current, pinned, *branches)):
            raise ValueError(f"a run of another lab is filed under {name}")
        return LabWork(current, pinned, branches, _panel_state(saved.panel_state))

    def attempt(self, saved: SavedLesson) -> LessonAttempt:
        lesson = _lesson(saved.text, tuple((key, self.file(file)) for key, file in saved.files.items()))
        answers = {
            key: Answer(
                a.text, self.run(a.run) if a.run else None, _panel_state(a.panel_state), a.time, a.stamp
            )
            for key, a in saved.answers.items()
        }
        return LessonAttempt(lesson, min(saved.step, len(lesson.steps) - 1), answers)

    def work(self) -> Work:
        saved = self._saved
        student = Student(**saved.student.model_dump()) if saved.student else None
        labs = {name: self.lab(name, lab) for name, lab in saved.labs.items()}
        attempts = tuple(map(self.attempt, saved.lessons))
        return Work(student, labs, labs[saved.lab].current.entry.name, attempts, saved.code, saved.draft)


@lru_cache(maxsize=4)
def _lesson(text: str, files: tuple[tuple[str, DataFile], ...]) -> Lesson:
    """A whole class hands in the same lesson, and checking its varied settings takes a third of a second."""
    return parse_lesson(text, "its lesson", fetcher(None, dict(files)))


def _summary(saved: SavedRun) -> Table:
    return Table([str(name) for name in saved.summary[0]], saved.summary[1:])


def _panel_state(saved: SavedPanelState) -> PanelState:
    return PanelState(saved.panel, saved.filled, frozenset(saved.hidden), saved.tab, saved.rows)


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)]


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'/'.join(map(str, first['loc']))[:200]}: {first['msg']}"
    return f"{type(error).__name__}: {str(error)[:200]}"


def read_work(path: Path, content: bytes | None = None, try_views: bool = True) -> Work:
    """Read the work from `content` if it is given, and otherwise from the path."""
    with opened(path, "an Estimation Lab file", MAX_BYTES, content) as archive:
        if archive.getinfo(INDEX).file_size > MAX_INDEX_BYTES:
            raise InputError(f"{path} has an index past the limit of {MAX_INDEX_BYTES // 10**6} MB.")
        index = json.loads(archive.read(INDEX))
        release = str(index.get("version"))[:20]
        try:
            if index["format"] <= FORMAT:
                return _Reader(archive, SavedWork(**index), try_views).work()
        except Cancelled:
            raise
        except Exception as error:  # A changed file can break any assumption of any lab.
            if _numbers(release) <= _numbers(VERSION):
                raise InputError(f"{path} is damaged: {_cause(error)}") from None
        raise InputError(
            f"{path} was saved by the newer Estimation Lab {release}, and this is {VERSION}. "
            "Install that to open it."
        )
