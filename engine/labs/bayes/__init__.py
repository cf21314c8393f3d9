"""Bayesian estimation: the exact estimators, and networks that learn them from pairs.

Start with `equations`, which has the slides' formulas as printed. Then read:

1. `settings`, and `problem` for what a scenario must offer. The two scenarios are `scalar` and `radar`.
2. `training` for the networks, and `risks` for the table that compares all the estimators.
3. `lab`, which joins these to the panels. `answers` has the sentences above the panels.
"""

from collections.abc import Mapping
from typing import Any

from estlab.engine.core.lab import Command, LabEntry
from estlab.engine.labs.bayes.lab import BayesLab
from estlab.engine.labs.bayes.own import OwnScore
from estlab.engine.labs.bayes.settings import GROUPS, MAX_EXAMPLE, BayesSettings
from estlab.engine.labs.bayes.training import BayesState
from estlab.engine.numerics.optimisers import Learner


def _next_draw(settings: BayesSettings) -> Mapping[str, Any]:
    """Give the changes that show nature's next draw, in place of any x that the user chose."""
    return {"example": settings.example % MAX_EXAMPLE + 1, "observation": (), "observations": ()}


BAYES = LabEntry(
    "bayes",
    "Bayes",
    BayesSettings,
    BayesLab,
    GROUPS,
    commands=(Command("Nature draws", "N", ("joint", "tracks"), _next_draw),),
    speed="speed",
    numerics=2,
    records={"bayes": BayesState, "learner": Learner, "own": OwnScore},
)
