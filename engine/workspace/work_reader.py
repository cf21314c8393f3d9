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
    SavedAnswer,
    SavedFile,
    SavedLab,
    SavedLesson,
    SavedRun,
    SavedWork,
)

# A message quotes at most this many letters from a file.
_LONGEST_RELEASE = 20
_LONGEST_CAUSE = 200


def read_work(path: Path, content: bytes | None = None, try_views: bool = True) -> Work:
    """Give the work in `content` if that is given, and otherwise in the file, or raise an InputError.

    With `try_views`, work that cannot be drawn is refused now, before it has replaced anything.
    """
    with opened(path, "an Estimation Lab file", MAX_BYTES, content) as archive:
        if archive.getinfo(INDEX).file_size > MAX_INDEX_BYTES:
            raise InputError(f"{path} has an index past the limit of {MAX_INDEX_BYTES // 10**6} MB.")
        index = json.loads(archive.read(INDEX))
        release = str(index.get("version"))[:_LONGEST_RELEASE]
        try:
            if index["format"] <= FORMAT:
                return _Reader(archive, SavedWork(**index), try_views).work()
        except Cancelled:
            raise
        except Exception as error:  # A changed file can break any assumption of any lab.
            if _numbers_in(release) <= _numbers_in(VERSION):
                raise InputError(f"{path} is damaged: {_cause(error)}") from None
        # Its format is unknown, or a newer release has written something that this one cannot read.
        raise InputError(
            f"{path} was saved by the newer Estimation Lab {release}, and this is {VERSION}. "
            "Install that to open it."
        )


class _Reader:
    """Each method turns one part of the index into the app's own record."""

    def __init__(self, archive: zipfile.ZipFile, saved: SavedWork, try_views: bool) -> None:
        self._array = cache(lambda number: read_array(archive, f"arrays/{number}.npy"))
        self._saved = saved
        self._try_views = try_views
        self._runs: dict[tuple[str, bool], RunSnapshot] = {}  # The keys are the arguments of `_run`.

    def work(self) -> Work:
        saved = self._saved
        labs = {name: self._lab(name, lab) for name, lab in saved.labs.items()}
        if saved.lab not in labs:
            raise KeyError(saved.lab)
        return Work(
            student=Student(**saved.student.model_dump()) if saved.student else None,
            labs=labs,
            lab=saved.lab,
            attempts=tuple(self._attempt(lesson) for lesson in saved.lessons),
            code=saved.code,
            draft=saved.draft,
        )

    def _lab(self, name: str, saved: SavedLab) -> LabWork:
        lab = LabWork(
            current=self._run(saved.run),
            pinned=self._run(saved.pinned) if saved.pinned else None,
            branches=tuple(self._run(branch, is_branch=True) for branch in saved.branches),
            panel_state=saved.panel_state.restored(),
        )
        if any(snapshot.entry.name != name for snapshot in lab.runs()):
            raise ValueError(f"a run of another lab is filed under {name}")
        return lab

    def _attempt(self, saved: SavedLesson) -> LessonAttempt:
        files = tuple((key, self._file(file)) for key, file in saved.files.items())
        lesson = _lesson(saved.text, files)
        answers = {key: self._answer(answer) for key, answer in saved.answers.items()}
        return LessonAttempt(lesson, min(saved.step, len(lesson.steps) - 1), answers)

    def _answer(self, saved: SavedAnswer) -> Answer:
        evidence = self._run(saved.run) if saved.run else None
        return Answer(saved.text, evidence, saved.panel_state.restored(), saved.time, saved.stamp)

    def _file(self, saved: SavedFile) -> DataFile:
        arrays = {name: self._array(number) for name, number in saved.arrays.items()}
        return DataFile(saved.name, arrays, saved.about)

    def _run(self, saved: SavedRun, is_branch: bool = False) -> RunSnapshot:
        """Give the run. Answers often share one, which is then read once, and can be checked once."""
        key = repr(saved), is_branch
        if key not in self._runs:
            self._runs[key] = self._new_run(saved, is_branch)
        return self._runs[key]

    def _new_run(self, saved: SavedRun, is_branch: bool) -> RunSnapshot:
        """Give a run that can go on if it has this app's numerics, and otherwise its stored results."""
        raise_if_cancelled()
        entry = find_lab(saved.lab)
        settings = self._settings(entry, saved)
        shown = Position(max(saved.states)) if is_branch else Position(*saved.shown)
        numerics = Numerics(saved.numerics, saved.streams)
        if numerics == numerics_of(entry) and saved.states:  # A hand-in leaves large states out.
            return self._live_run(entry, settings, saved, shown)

        if saved.results is not None:
            results = self._results(saved)
        elif any(saved.summary):
            results = self._rebuilt_results(entry, settings, saved, shown)
        else:  # It was saved before it had anything to show.
            return RunSnapshot.whole(entry, Run.begin(entry.build(settings)))
        states = {step: decode(tree, None, self._array) for step, tree in saved.states.items()}
        release = saved.release or self._saved.version
        run = StoredLab(settings, results, shown.steps, numerics, release, states).run()
        return RunSnapshot(entry, run, run.position)

    def _settings(self, entry: LabEntry, saved: SavedRun) -> Settings:
        """Give the run's settings, with its files, and without those that this release has retired."""
        values = {}
        for key, value in entry.settings.without_retired(saved.settings).items():
            values[key] = self._file(SavedFile(**value)) if isinstance(value, dict) else value
        return entry.settings.of(values | {"edits": edits_of(saved.edits)})

    def _live_run(self, entry: LabEntry, settings: Settings, saved: SavedRun, shown: Position) -> RunSnapshot:
        """Give a run that can go on from its saved states. Raise ValueError if they do not fit it."""
        lab = entry.build(settings)
        states = {step: decode(tree, entry.records, self._array) for step, tree in saved.states.items()}
        last = max(states)
        if min(states) != 0 or not shown.steps <= last <= lab.steps:
            raise ValueError("a run's states do not fit its settings")
        if lab.replay == "training":
            untrained = lab.start()
            if not (has_sizes_of(untrained, states[0]) and has_sizes_of(untrained, states[last])):
                raise ValueError("a run's weights do not fit its settings")

        snapshot = RunSnapshot(entry, Run(lab, last, states[last], states), shown, self._stated_tables(saved))
        shown_run = snapshot.as_shown()
        if self._try_views and shown_run.index >= lab.first:
            shown_run.view()
        return snapshot

    def _stated_tables(self, saved: SavedRun) -> tuple[Table, ...]:
        """Give the summary and the other tables, as far as the file has them."""
        if saved.results is not None:
            results = self._results(saved)
            return results.summary, *results.tables.values()
        return (_summary(saved),) if any(saved.summary) else ()

    def _results(self, saved: SavedRun) -> StoredResults:
        """Give the stored results, after checking that they have the right types and can be drawn."""
        results = CheckedResults(results=decode(saved.results, RESULT_RECORDS, self._array)).results
        if self._try_views:
            for panel in results.view.panels():
                panel.limits()
        return results

    def _rebuilt_results(
        self, entry: LabEntry, settings: Settings, saved: SavedRun, shown: Position
    ) -> StoredResults:
        """Formats 1 and 2 hold only a summary, so the other results are worked out from their states."""
        lab = entry.build(settings)

        def run_at(position: Position) -> Run:
            old_state = decode(saved.states[position.steps], entry.records, self._array)
            state = entry.migration.state(lab, old_state)
            return Run(lab, min(position.steps, lab.steps), state, {}, position.phase)

        last = Position(max(saved.states))
        can_show = shown.steps in saved.states and shown.steps >= lab.first
        results = StoredResults.of(run_at(last), run_at(shown if can_show else last))
        return replace(results, summary=_summary(saved))


@lru_cache(maxsize=4)
def _lesson(text: str, files: tuple[tuple[str, DataFile], ...]) -> Lesson:
    """Parse a lesson, and keep it. A whole class hands in the same one, which takes a third of a second."""
    return parse_lesson(text, "its lesson", fetcher(None, dict(files)))


def _summary(saved: SavedRun) -> Table:
    names, *rows = saved.summary
    return Table([str(name) for name in names], rows)


def _numbers_in(release: str) -> list[int]:
    """Turn "0.4.0" into [0, 4, 0], which compares as releases do."""
    return [int(number) for number in re.findall(r"\d+", release)]


def _cause(error: Exception) -> str:
    """Say briefly what is wrong with a file, and where in its index if that is known."""
    if isinstance(error, ValidationError):
        first, *_ = error.errors()
        place = "/".join(map(str, first["loc"]))
        return f"{place[:_LONGEST_CAUSE]}: {first['msg']}"
    return f"{type(error).__name__}: {str(error)[:_LONGEST_CAUSE]}"
