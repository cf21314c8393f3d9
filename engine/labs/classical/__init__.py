"""Estimation with no prior, beside the Cramér-Rao bound.

`equations` has the slides' formulas as printed.
Each scenario has its own code: `unpaired`, `echo`, `fisher` and `large_numbers`. Read one in this order:
its settings, its maths, its study of many trials, its lab, and its panels. `common` holds what they share.
"""

from collections.abc import Mapping
from typing import Any

from estlab.engine.core.charts import Touch
from estlab.engine.core.lab import Command, Lab, LabEntry
from estlab.engine.labs.classical.echo.canceller import EchoState
from estlab.engine.labs.classical.echo.lab import EchoLab, EchoTrialsLab
from estlab.engine.labs.classical.echo.settings import EchoSettings
from estlab.engine.labs.classical.fisher.lab import FisherLab
from estlab.engine.labs.classical.large_numbers import LargeNumbersLab
from estlab.engine.labs.classical.unpaired.lab import FitLab, UnpairedLab
from estlab.engine.labs.classical.unpaired.settings import UnpairedSettings
from estlab.engine.labs.classical.unpaired.training import FitState
from estlab.engine.numerics.optimisers import Learner


class ClassicalSettings(EchoSettings, UnpairedSettings):
    """One form serves every scenario, and shows the settings that apply to the chosen one."""


def _build(settings: ClassicalSettings) -> Lab[Any, Any]:
    """Give the lab for this scenario, with many trials or with one fit."""
    if settings.scenario == "mean":
        return LargeNumbersLab(settings)
    if settings.scenario == "information":
        return FisherLab(settings)
    if settings.scenario == "echo":
        return EchoLab(settings) if settings.one_fit else EchoTrialsLab(settings)
    return FitLab(settings) if settings.one_fit else UnpairedLab(settings)


def _touched(settings: ClassicalSettings, touch: Touch) -> Mapping[str, Any]:
    """Give the change that a drag of the large dot makes. Nothing else in this lab can be touched."""
    x, _ = touch.end
    return {"outlier": (x,)}


CLASSICAL = LabEntry(
    "classical",
    ClassicalSettings,
    _build,
    {"Problem": True, "Data": True, "Estimators": True, "Display": True, "Run": False},
    commands=(
        Command("Listen before", "E", ("before",), sound="before"),
        Command("Listen after", "Shift+E", ("after",), sound="after"),
        Command("Save the cancelled sound…", "W", (), sound="after", saves=True),
    ),
    speed="speed",
    touched=_touched,
    numerics=2,
    records={"fit": FitState, "echo": EchoState, "learner": Learner},
)
