"""Runs an experiment for a script, and loads saved work."""

import csv
import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from estlab.engine.cli.printing import with_progress_bar
from estlab.engine.core.errors import InputError
from estlab.engine.core.own_code import RUNNER
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.run import position_at
from estlab.engine.core.settings import Setting
from estlab.engine.files import resources
from estlab.engine.files.experiments import edits_of
from estlab.engine.lab_common.own import Functions
from estlab.engine.labs import LABS
from estlab.engine.scripting.result import Result
from estlab.engine.workspace.sources import find_source
from estlab.engine.workspace.work import RunSnapshot, Work
from estlab.engine.workspace.work_reader import read_work

AnyPath = str | os.PathLike[str]

# The reader has nothing to guess about a table that is written here.
_AS_WRITTEN = "#row 1#separator comma#decimal point"


def run(
    source: AnyPath,
    /,
    *,
    own: Mapping[str, Callable[..., Any]] | None = None,
    until: int | None = None,
    phase: int = 0,
    progress: bool = True,
    run_code: bool = False,
    **settings: Any,
) -> Result:
    """Run a lab, a preset, an experiment file or saved work, and return its result.

    Args:
        source: A name such as "linear" or "gan-ring8", or the path of a .toml or .estlab file.
        own: Your estimators by name. Each is a function fit(x, y, told), as in the window's editor.
        until: Stop after this many trials or iterations.
        phase: With `until`, show this many phases of the next iteration in the figures.
        progress: Show a progress bar if the run takes more than a second.
        run_code: Allow the Python that a file holds to run.
        **settings: Any of the lab's settings, such as snr_db=5.

    Raises:
        InputError: Something cannot be used. If it is a setting, `key` names it.
    """
    for name, value in (("until", 0 if until is None else until), ("phase", phase)):
        if not (isinstance(value, int | np.integer) and value >= 0):
            raise InputError(f"{name} must be a whole number from 0, not {value!r}.", name)
    with TemporaryDirectory(prefix="estlab-") as folder:
        found = find_source(os.fspath(source), {k: _plain(k, v, Path(folder)) for k, v in settings.items()})
    experiment = found.experiment
    if own:
        found = replace(found, experiment=experiment.with_code(_functions(own)))
    start = found.begin()
    goal = position_at(start.lab, until, phase)
    start = start.nearest(goal.steps)
    if (code := found.experiment.settings.own_code) and start.index < goal.steps:
        if not (run_code or experiment.settings.code_key() in settings):
            raise InputError(f"{source} holds Python code. Read it, and then add run_code=True to run it.")
        RUNNER.approve(code)
    last = with_progress_bar(start, goal.steps, disable=not progress, delay=1)
    last = last if last.halted else last.showing(goal.phase)
    if last.halted:
        warnings.warn(f"{last.halted} The results are from the last sound state.", stacklevel=2)
    return Result(experiment.entry.name, last, last)


def load(path: AnyPath) -> Result:
    """Open saved work, and return the result that was on screen. Nothing is run again, and no code runs."""
    work = read_work(Path(path))
    if work.lab not in (results := _results(work)):
        raise InputError(f"{path} was saved before its {work.lab} lab had a result. Try estlab.run on it.")
    return results[work.lab]


def load_all(path: AnyPath) -> dict[str, Result]:
    """Open saved work, and return each of its runs under a name such as "gan" or "answer bias"."""
    return _results(read_work(Path(path)))


def presets() -> dict[str, str]:
    """Give the title of each preset, by the name that `run` takes."""
    return {name: preset.title for name, preset in resources.presets().items()}


def _results(work: Work) -> dict[str, Result]:
    runs: dict[str, tuple[RunSnapshot | None, PanelState]] = {}
    for name, lab in work.labs.items():
        others = {f"{name} branch {number}": snapshot for number, snapshot in enumerate(lab.branches, 1)}
        named = {name: lab.current, f"{name} pinned": lab.pinned, **others}
        runs |= {key: (snapshot, lab.panel_state) for key, snapshot in named.items()}
    for attempt in reversed(work.attempts):  # The lesson in sight wins where two have a question of one name.
        runs |= {f"answer {key}": (a.evidence, a.panel_state) for key, a in attempt.answers.items()}
    return {
        name: Result(snapshot.entry.name, snapshot.run, snapshot.as_shown(), panels)
        for name, (snapshot, panels) in runs.items()
        if snapshot and snapshot.run.index >= snapshot.run.lab.first
    }


def _functions(own: object) -> Functions:
    if not (isinstance(own, Mapping) and all(map(callable, own.values()))):
        raise InputError('own must give each function a name, as in own={"mine": fit}.', "own")
    return Functions(dict(own))


def _plain(key: str, value: Any, folder: Path) -> Any:
    """Turn a value into what an experiment file would hold. A table becomes a file, for the usual reader."""
    if key == "edits":
        return edits_of(_listed(value))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if not _takes_a_table(key) or isinstance(value, str):
        return _listed(value)
    try:
        if not hasattr(value, "items"):
            np.save(path := folder / f"{key}.npy", np.asarray(value, float))
            return f"{path}#samples down"
        names, columns = zip(*((name, list(column)) for name, column in value.items()), strict=True)
        with (path := folder / f"{key}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([names, *zip(*columns, strict=True)])
        return f"{path}{_AS_WRITTEN}"
    except (TypeError, ValueError):
        kinds = "a path, an array of numbers, a DataFrame, or a dict of columns of one length"
        raise InputError(f"{key} must be {kinds}.", key) from None


def _takes_a_table(key: str) -> bool:
    settings: list[Setting | None] = [entry.settings.declared().get(key) for entry in LABS.values()]
    return any(setting and setting.control.file == "table" for setting in settings)


def _listed(value: Any) -> Any:
    """Turn numpy's arrays and numbers, ranges and tuples into Python's own lists and numbers."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: _listed(item) for key, item in value.items()}
    return list(map(_listed, value)) if isinstance(value, list | tuple | range) else value
