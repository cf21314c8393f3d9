"""The data lab: the linear lab's question, on the user's own measurements.

`splitting.py` decides which rows are held out, `fitting.py` fits and scores the estimators, and
`sentences.py` says what the scores show. The rules themselves are in `numerics/calibration.py`.
"""

from collections.abc import Container, Mapping
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import EVERY_PANEL, View
from estlab.engine.core.lab import Command, Lab, LabEntry, Learned, Migration, Table
from estlab.engine.labs.measured.fitting import TableStudy
from estlab.engine.labs.measured.learned import learned_rules
from estlab.engine.labs.measured.panels import TABS, view_of
from estlab.engine.labs.measured.settings import AUTOMATIC_SIZES, GROUPS, MeasuredSettings
from estlab.engine.labs.measured.state import ExampleEstimates, FullFit, MeasuredState
from estlab.engine.labs.measured.tables import summary_of, tables_of
from estlab.engine.numerics.tally import Histogram, Tally

# Roughly the milliseconds that one size of one trial takes.
_LINEAR_COST = 2
_NEURAL_COST = 25


class TrialResults(NamedTuple):
    """What one step adds to the state. Most steps have no example and no fit."""

    scores: Array  # (sizes, estimators)
    example: tuple[ExampleEstimates, ...]
    fitted: tuple[FullFit, ...]


class MeasuredLab(Lab[MeasuredState, TrialResults]):
    """A step is one trial at every size."""

    settings: MeasuredSettings
    question = "Which estimator suits this table?"
    model = "ŷ = Ax + b"
    terms = (
        "Each rule learns from n_t rows to estimate y from x. "
        "Its score is its MSE on other rows ÷ the variance of y, so 0 is perfect."
    )
    tabs = TABS
    unit = "trials"
    first = 1

    def __init__(self, settings: MeasuredSettings) -> None:
        self.settings = settings
        self.steps = settings.trials
        self.parallel = not settings.code
        self._study = TableStudy(settings)

        has_network = "neural" in settings.estimators
        self.replay = "statistical" if has_network else "exact"
        sizes = len(settings.n_t_sweep) or AUTOMATIC_SIZES
        self.step_cost = (sizes + 1) * (_NEURAL_COST if has_network else _LINEAR_COST)

    def start(self) -> MeasuredState:
        # The sizes depend on the split, which may take a while to choose. So the first step sets the shape.
        return MeasuredState(Tally.empty(0, 0))

    def draw(self, index: int) -> TrialResults:
        example = (self._study.example(),) if index == 0 else ()
        # The fit to all rows may be slow. It waits for the second step, so that the first curves come soon.
        fitted = (self._study.fit_to_all(),) if index == min(1, self.steps - 1) else ()
        return TrialResults(self._study.scores(index), example, fitted)

    def step(self, state: MeasuredState, draw: TrialResults) -> MeasuredState:
        tally = state.tally if state.tally.count else Tally.empty(*draw.scores.shape)
        tally = tally.add(draw.scores[..., np.newaxis])
        return MeasuredState(tally, state.example or draw.example, state.fitted or draw.fitted)

    def view(self, state: MeasuredState, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        return view_of(self._study, state, wanted)

    def tables(self, state: MeasuredState) -> Mapping[str, Table]:
        return tables_of(self._study, state)

    def learned(self, state: MeasuredState) -> Mapping[str, Learned]:
        return learned_rules(self._study, state)

    def summary(self, state: MeasuredState) -> Table:
        return summary_of(self._study, state)


_COMMANDS = (
    Command(
        "Export the rule…",
        "Ctrl+Shift+R",
        ("rule",),
        table="coefficients",
        advice="Switch on a linear estimator, and let the run go on.",
    ),
    Command(
        "Export predictions…",
        "Ctrl+Shift+P",
        (),
        table="predictions",
        advice="Choose a table under “Apply to”, and let the run go on.",
    ),
)

MEASURED = LabEntry(
    "measured",
    MeasuredSettings,
    MeasuredLab,
    GROUPS,
    _COMMANDS,
    for_own_data=True,
    numerics=3,
    records={
        "measured": MeasuredState,
        "example": ExampleEstimates,
        "fitted": FullFit,
        "tally": Tally,
        "histogram": Histogram,
    },
    migration=Migration(new_defaults=frozenset({"split"})),
)
