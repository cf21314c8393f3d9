"""Bayesian estimation: the exact estimators, and networks that learn them from pairs.

Start with `equations`, which has the slides' formulas as printed. Then read:

1. `settings`, and `problem` for what a scenario must offer. The two scenarios are `scalar` and `radar`.
2. `teaching` and `training` for the networks, and `risks` for the table that compares all the estimators.
3. `lab`, which joins these to the panels. `answers` has the sentences above the panels.
4. `intervals` and `interval_lab` for the third scenario, which gives an interval in place of a guess.
"""

from collections.abc import Mapping
from typing import Any

from estlab.engine.core.lab import Command, Lab, LabEntry
from estlab.engine.labs.bayes.interval_lab import IntervalLab
from estlab.engine.labs.bayes.intervals import IntervalState
from estlab.engine.labs.bayes.lab import BayesLab
from estlab.engine.labs.bayes.own import OwnScore
from estlab.engine.labs.bayes.settings import GROUPS, MAX_EXAMPLE, BayesSettings
from estlab.engine.labs.bayes.training import BayesState
from estlab.engine.numerics.optimisers import Learner


def _build(settings: BayesSettings) -> Lab[Any, Any]:
    """Give the lab for this scenario."""
    return IntervalLab(settings) if settings.scenario == "interval" else BayesLab(settings)


def _next_draw(settings: BayesSettings) -> Mapping[str, Any]:
    """Give the changes that show nature's next draw, in place of any x that the user chose."""
    return {"example": settings.example % MAX_EXAMPLE + 1, "observation": (), "observations": ()}


BAYES = LabEntry(
    "bayes",
    BayesSettings,
    _build,
    GROUPS,
    commands=(Command("Nature draws", "N", ("joint", "tracks", "draws"), _next_draw),),
    speed="speed",
    numerics=2,
    records={"bayes": BayesState, "learner": Learner, "own": OwnScore, "interval": IntervalState},
)
