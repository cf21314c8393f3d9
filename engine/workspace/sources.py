"""Finds the run that a name stands for: a lab, a preset, an experiment file or saved work."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from estlab.engine.core.errors import InputError
from estlab.engine.core.run import Run
from estlab.engine.core.settings import did_you_mean
from estlab.engine.core.stored import stored_by
from estlab.engine.files.experiments import Changes, changed_experiment, parse_experiment, read_experiment
from estlab.engine.files.resources import presets
from estlab.engine.labs import LABS, Experiment
from estlab.engine.workspace.work_reader import read_work
from estlab.engine.workspace.work_schema import SUFFIX

_LONGEST_NAME = 200  # A longer text is no misspelt preset, and the system may refuse to look for it.


@dataclass(frozen=True)
class RunSource:
    experiment: Experiment
    path: Path | None = None  # The experiment was read from this file.
    saved: Run | None = None  # If that file is saved work, this is its run.

    def begin(self) -> Run:
        """Give the saved run to go on from, or a new run if other settings or other numerics made it."""
        saved = self.saved
        if saved and not stored_by(saved) and saved.lab.settings == self.experiment.settings:
            return saved
        return Run.begin(self.experiment.build())


def find_source(name: str, changes: Changes = (), lab: str = "", also_known: Sequence[str] = ()) -> RunSource:
    """Give what the name stands for, with these changes to its settings, or raise an InputError.

    A file wins over a preset or a lab of its name. These win over a folder, such as their last results.
    `lab` chooses among the labs in saved work. With none, it is the one that was on screen.
    The words in `also_known` may be suggested for a misspelt name.
    """
    path = Path(name)
    if path.suffix.lower() == SUFFIX:
        return _saved_source(path, changes, lab)
    if lab:
        raise InputError(f"A lab can be chosen only in saved work, and {name} is none.")
    if name in presets() and not path.is_file():
        return RunSource(presets()[name].experiment(changes))
    if name in LABS and not path.is_file():
        return RunSource(parse_experiment(f'lab = "{name}"', name, changes))
    if not path.suffix and len(name) < _LONGEST_NAME and not path.exists():
        hint = did_you_mean(name, [*presets(), *LABS, *also_known]) or " `estlab presets` lists the presets."
        raise InputError(f"{name} is neither a file nor a preset.{hint}")
    return RunSource(read_experiment(path, changes), path)


def _saved_source(path: Path, changes: Changes, lab: str) -> RunSource:
    """Give the current run of one lab in saved work."""
    work = read_work(path)
    chosen = work.labs.get(lab or work.lab)
    if chosen is None:
        raise InputError(f"{path} holds no run of {lab}. It has: {', '.join(work.labs)}.")
    run = chosen.current.run
    experiment = Experiment(chosen.current.entry, run.lab.settings)
    return RunSource(changed_experiment(experiment, changes), path, run)
