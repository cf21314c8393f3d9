"""The table of labs, and an experiment: one lab with its settings."""

from dataclasses import dataclass
from typing import Any

from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import Lab, LabEntry
from estlab.engine.core.settings import Settings, did_you_mean
from estlab.engine.labs.bayes import BAYES
from estlab.engine.labs.classical import CLASSICAL
from estlab.engine.labs.diffusion import DIFFUSION
from estlab.engine.labs.gan import GAN
from estlab.engine.labs.images import IMAGES
from estlab.engine.labs.linear import LINEAR
from estlab.engine.labs.measured import MEASURED
from estlab.engine.labs.restore import RESTORE

LABS: dict[str, LabEntry] = {
    entry.name: entry for entry in (LINEAR, BAYES, CLASSICAL, GAN, DIFFUSION, IMAGES, RESTORE, MEASURED)
}


def find_lab(name: object) -> LabEntry:
    if isinstance(name, str) and name in LABS:
        return LABS[name]
    hint = did_you_mean(str(name), LABS)
    raise InputError(f'lab must be one of {", ".join(LABS)}, not "{str(name)[:40]}".{hint}', "lab")


@dataclass(frozen=True)
class Experiment:
    entry: LabEntry
    settings: Settings

    def build(self) -> Lab[Any, Any]:
        return self.entry.build(self.settings)

    def with_code(self, code: object) -> "Experiment":
        """Put these estimators of the user's in place of any that it has."""
        if not self.settings.code_key():
            able = ", ".join(name for name, entry in LABS.items() if entry.settings.code_key())
            raise InputError(f"The {self.entry.name} lab takes no estimator of your own. These do: {able}.")
        return Experiment(self.entry, self.settings.changed(self.settings.with_code(code)))
