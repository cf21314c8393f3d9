"""Runs an experiment for a script, and loads saved work."""

import os
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from estlab.engine.cli.printing import with_progress_bar
from estlab.engine.core.errors import InputError
from estlab.engine.core.own_code import RUNNER
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.run import position_at
from estlab.engine.files import resources
from estlab.engine.scripting.arguments import check_count, setting_value
from estlab.engine.scripting.blas_threads import one_blas_thread
from estlab.engine.scripting.own_models import functions_of
from estlab.engine.scripting.result import Result
from estlab.engine.workspace.sources import find_source
from estlab.engine.workspace.work import RunSnapshot, Work
from estlab.engine.workspace.work_reader import read_work

AnyPath = str | os.PathLike[str]

_PROGRESS_DELAY = 1.0  # A run that takes fewer seconds shows no bar.


class _NamedSnapshot(NamedTuple):
    name: str
    snapshot: RunSnapshot | None
    panels: PanelState


def run(
    source: AnyPath,
    /,
    *,
    own: Mapping[str, Any] | None = None,
    until: int | None = None,
    phase: int = 0,
    progress: bool = True,
    run_code: bool = False,
    **settings: Any,
) -> Result:
    """Run a lab, a preset, an experiment file or saved work, and return its result.

    Args:
        source: A name such as "linear" or "gan-ring8", or the path of a .toml or .estlab file.
        own: Your estimators by name. Each is a function fit(x, y, told), as in the window's editor,
            or an object with the methods fit and predict.
        until: Stop after this many trials or iterations.
        phase: With `until`, show this many phases of the next iteration in the figures.
        progress: In a terminal or a notebook, show a progress bar if the run takes more than a second.
        run_code: Allow the Python that a file holds to run.
        **settings: Any of the lab's settings, such as snr_db=5.

    Raises:
        InputError: Something cannot be used. If it is a setting, `key` names it.
    """
    if until is not None:
        check_count("until", until)
    check_count("phase", phase)
    changes = {key: setting_value(key, value) for key, value in settings.items()}
    found = find_source(os.fspath(source), changes)
    if own:
        found = replace(found, experiment=found.experiment.with_code(functions_of(own)))

    with one_blas_thread():
        start = found.begin()
    goal = position_at(start.lab, until, phase)
    start = start.nearest(goal.steps)
    code = found.experiment.settings.own_code
    if code and start.index < goal.steps:
        is_callers_own = found.experiment.settings.code_key() in settings
        if not (run_code or is_callers_own):
            raise InputError(f"{source} holds Python code. Read it, and then add run_code=True to run it.")
        RUNNER.approve(code)

    with one_blas_thread():
        last = with_progress_bar(start, goal.steps, is_wanted=progress, delay=_PROGRESS_DELAY)
        if not last.halted:
            last = last.showing(goal.phase)
    if last.halted:
        warnings.warn(f"{last.halted} The results are from the last sound state.", stacklevel=2)
    return Result(found.experiment.entry.name, last, last)


def load(path: AnyPath) -> Result:
    """Open saved work, and return the result that was on screen. Nothing is run again, and no code runs."""
    work = read_work(Path(path))
    results = _results(work)
    if work.lab not in results:
        raise InputError(f"{path} was saved before its {work.lab} lab had a result. Try estlab.run on it.")
    return results[work.lab]


def load_all(path: AnyPath) -> dict[str, Result]:
    """Open saved work, and return each of its runs under a name such as "gan" or "answer bias"."""
    return _results(read_work(Path(path)))


def presets() -> dict[str, str]:
    """Return the title of each preset, by the name that `run` takes."""
    return {name: preset.title for name, preset in resources.presets().items()}


def _results(work: Work) -> dict[str, Result]:
    """Return the runs that have something to show. Of two with one name, the later is kept."""
    results = {}
    for name, snapshot, panels in _saved_runs(work):
        if snapshot and snapshot.run.index >= snapshot.run.lab.first:
            results[name] = Result(snapshot.entry.name, snapshot.run, snapshot.as_shown(), panels)
    return results


def _saved_runs(work: Work) -> Iterator[_NamedSnapshot]:
    """Yield each lab's runs, and then the runs behind answers, with those of the lesson in sight last."""
    for name, lab in work.labs.items():
        yield _NamedSnapshot(name, lab.current, lab.panel_state)
        yield _NamedSnapshot(f"{name} pinned", lab.pinned, lab.panel_state)
        for number, branch in enumerate(lab.branches, 1):
            yield _NamedSnapshot(f"{name} branch {number}", branch, lab.panel_state)
    for attempt in reversed(work.attempts):
        for question, answer in attempt.answers.items():
            yield _NamedSnapshot(f"answer {question}", answer.evidence, answer.panel_state)
