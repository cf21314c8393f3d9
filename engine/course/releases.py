"""The numerics version that each release had, which shows whether a file's claim about itself can be true."""

import re

from estlab.engine import VERSION
from estlab.engine.core.lab import LabEntry

_FIRST_LABS = ("linear", "bayes", "classical", "gan", "images", "restore", "measured")

# By release and lab. Add a release here when work on the next one begins.
RELEASED: dict[str, dict[str, int]] = {
    "0.1.0": dict.fromkeys(_FIRST_LABS, 1),
    "0.2.0": dict.fromkeys(_FIRST_LABS, 1),
    "0.3.0": dict.fromkeys(_FIRST_LABS, 1),
    "0.4.0": dict.fromkeys(_FIRST_LABS, 2),
}


def could_have_made(release: str, entry: LabEntry, numerics: int) -> bool:
    """Tell whether that release could have made a run of this lab with this numerics version."""
    if _numbers(release) > _numbers(VERSION):
        return numerics >= entry.numerics  # Of a later release, we know only that versions never go down.
    if release == VERSION and numerics == entry.numerics:
        return True
    return RELEASED.get(release, {}).get(entry.name) == numerics


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", release)]
