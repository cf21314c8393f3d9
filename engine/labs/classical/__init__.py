"""Non-Bayesian estimation: likelihood, moments and density matching, beside the Cramér-Rao bound."""

from typing import Any

from engine.core.lab import Lab, LabEntry
from engine.labs.classical.adversarial_fit import FitState
from engine.labs.classical.echo_lab import EchoLab, EchoState
from engine.labs.classical.echo_study import Echo
from engine.labs.classical.fit_lab import FitLab
from engine.labs.classical.monte_carlo import MonteCarloLab
from engine.labs.classical.settings import GROUPS, ClassicalSettings
from engine.labs.classical.studies import LargeNumbers, Study, Unpaired
from engine.numerics.optimisers import Learner

_STUDIES: dict[str, type[Study]] = {"echo": Echo, "mean": LargeNumbers}


def _build(settings: ClassicalSettings) -> Lab[Any, Any]:
    if settings.one_fit:
        return EchoLab(settings) if settings.scenario == "echo" else FitLab(settings)
    return MonteCarloLab(settings, _STUDIES.get(settings.scenario, Unpaired)(settings))


CLASSICAL = LabEntry(
    "classical",
    "Classical",
    ClassicalSettings,
    _build,
    GROUPS,
    speed="speed",
    numerics=2,
    records={"fit": FitState, "echo": EchoState, "learner": Learner},
)
