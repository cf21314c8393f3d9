"""Bayesian estimation: the exact estimators, and networks that learn them from pairs.

Read it in this order: `settings`, the maths in `problems` and the files that it uses, `training`, `lab`,
and the panels.
"""

from estlab.engine.core.lab import Command, LabEntry
from estlab.engine.labs.bayes.lab import BayesLab
from estlab.engine.labs.bayes.own import OwnScore
from estlab.engine.labs.bayes.settings import GROUPS, MAX_EXAMPLE, BayesSettings
from estlab.engine.labs.bayes.training import BayesState
from estlab.engine.numerics.optimisers import Learner

_DRAW = Command(
    "Nature draws",
    "N",
    ("joint", "tracks"),
    lambda s: {"example": s.example % MAX_EXAMPLE + 1, "observation": (), "observations": ()},
)

BAYES = LabEntry(
    "bayes",
    "Bayes",
    BayesSettings,
    BayesLab,
    GROUPS,
    (_DRAW,),
    speed="speed",
    numerics=2,
    records={"bayes": BayesState, "learner": Learner, "own": OwnScore},
)
