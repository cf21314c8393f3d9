"""The table of labs, and an experiment: one lab with its settings."""

import math
from dataclasses import dataclass
from typing import Any

from engine.core.data_file import DataFile
from engine.core.errors import InputError
from engine.core.lab import Lab, LabEntry
from engine.core.settings import Settings, did_you_mean, spell
from engine.labs.bayes import BAYES
from engine.labs.classical import CLASSICAL
from engine.labs.gan import GAN
from engine.labs.images import IMAGES
from engine.labs.linear import LINEAR
from engine.labs.measured import MEASURED
from engine.labs.measured.settings import sample_table
from engine.labs.restore import RESTORE
from engine.parts.columns import numeric_names

LABS: dict[str, LabEntry] = {
    entry.name: entry for entry in (LINEAR, BAYES, CLASSICAL, GAN, IMAGES, RESTORE, MEASURED)
}


def find_lab(name: object) -> LabEntry:
    if isinstance(name, str) and name in LABS:
        return LABS[name]
    hint = did_you_mean(str(name), LABS)
    raise InputError(f'lab must be one of {", ".join(LABS)}, not "{str(name)[:40]}".{hint}', "lab")


def preview_of(file: str) -> tuple[DataFile, list[list[tuple[str, bool]]], list[str]]:
    """A table, its first cells as they were read, with whether each is a number, and its usable columns."""
    table = file if isinstance(file, DataFile) else sample_table()
    rows = zip(table.arrays["preview"].tolist(), table.arrays["values"][:50].tolist(), strict=False)
    cells = [
        [(text, False) if math.isnan(n) else (spell(n), True) for text, n in zip(*row, strict=True)]
        for row in rows
    ]
    return table, cells, numeric_names(table)


@dataclass(frozen=True)
class Experiment:
    entry: LabEntry
    settings: Settings

    def build(self) -> Lab[Any, Any]:
        return self.entry.build(self.settings)
