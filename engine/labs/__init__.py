"""The table of labs, and an experiment: one lab with its settings."""

import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import Lab, LabEntry
from estlab.engine.core.settings import Settings, did_you_mean

# Each lab's name and title, in the order of the window. The name is also that of its package.
LAB_TITLES = {
    "linear": "Linear",
    "bayes": "Bayes",
    "classical": "Classical",
    "gan": "GAN",
    "diffusion": "Diffusion",
    "images": "Images",
    "restore": "Restore",
    "measured": "Data",
}


class _Labs(Mapping[str, LabEntry]):
    """The labs by name. A lab's package is imported when its entry is first asked for.

    The package holds the entry under its name in capitals, as in `linear.LINEAR`.
    """

    # Labs share packages. Two threads that entered one by different modules could wait for each other.
    _importing = threading.RLock()

    def __getitem__(self, name: str) -> LabEntry:
        if name not in self:
            raise KeyError(name)
        with self._importing:
            package = import_module(f"{__name__}.{name}")
        return getattr(package, name.upper())

    def __contains__(self, name: object) -> bool:
        return name in LAB_TITLES

    def __iter__(self) -> Iterator[str]:
        return iter(LAB_TITLES)

    def __len__(self) -> int:
        return len(LAB_TITLES)


LABS: Mapping[str, LabEntry] = _Labs()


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
