"""Lets a run be pickled. A lab holds caches and closures, so it is left out and built again."""

from typing import Any, NamedTuple

from estlab.engine.core.run import Run
from estlab.engine.core.settings import Settings
from estlab.engine.core.stored import StoredLab
from estlab.engine.lab_common.own import Functions
from estlab.engine.labs import LABS
from estlab.engine.scripting.own_models import picklable


class PackedRun(NamedTuple):
    """One moment of a run, without the states that it keeps for rewinding."""

    recipe: Settings | StoredLab  # A stored lab is plain data, and could not be built again.
    steps_done: int
    state: Any
    phase: int
    halted: str

    def unpacked(self, lab_name: str) -> Run:
        lab = self.recipe if isinstance(self.recipe, StoredLab) else LABS[lab_name].build(self.recipe)
        return Run(lab, self.steps_done, self.state, {self.steps_done: self.state}, self.phase, self.halted)


def packed(run: Run) -> PackedRun:
    recipe = run.lab if isinstance(run.lab, StoredLab) else _picklable(run.lab.settings)
    return PackedRun(recipe, run.index, run.state, run.phase, run.halted)


def _picklable(settings: Settings) -> Settings:
    """Return the settings without any of a script's functions that pickle cannot hold."""
    key = settings.code_key()
    code = getattr(settings, key) if key else None
    if key and isinstance(code, Functions):
        return settings.model_copy(update={key: picklable(code)})
    return settings
