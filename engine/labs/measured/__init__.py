"""The linear lab's question, on the user's own measurements."""

from collections.abc import Container, Mapping

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import EVERY_PANEL, View
from estlab.engine.core.lab import Command, Lab, LabEntry, Migration, Table
from estlab.engine.labs.measured.fitting import Example, Fitted, MeasuredState, Study
from estlab.engine.labs.measured.panels import TABS, view_of
from estlab.engine.labs.measured.results import Results
from estlab.engine.labs.measured.settings import GROUPS, MeasuredSettings
from estlab.engine.numerics.tally import Histogram, Tally

Draw = tuple[Array, Example, tuple[Fitted, ...]]


class MeasuredLab(Lab[MeasuredState, Draw]):
    """A step is one trial at every size. The second also fits to all rows, which may take a while."""

    settings: MeasuredSettings
    question, model, tabs = "Which estimator suits this table?", "ŷ = Ax + b", TABS
    unit = "trials"
    first = 1

    def __init__(self, settings: MeasuredSettings) -> None:
        self.settings, self.steps, self._study = settings, settings.trials, Study(settings)
        self.parallel = not settings.code
        self.replay = "statistical" if "neural" in settings.estimators else "exact"
        self.step_cost = len(self._study.sizes) * (25 if "neural" in settings.estimators else 2)

    def start(self) -> MeasuredState:
        return MeasuredState(Tally.empty(len(self._study.sizes), len(self._study.estimators)))

    def draw(self, index: int) -> Draw:
        fitted = (self._study.fit_to_all(),) if index == min(1, self.steps - 1) else ()
        return *self._study.trial(index), fitted

    def step(self, state: MeasuredState, draw: Draw) -> MeasuredState:
        errors, example, fitted = draw
        return MeasuredState(
            state.tally.add(errors[..., np.newaxis]), state.example or (example,), state.fitted or fitted
        )

    def view(self, state: MeasuredState, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        return view_of(Results(self._study, state), wanted)

    def tables(self, state: MeasuredState) -> Mapping[str, Table]:
        return Results(self._study, state).tables()

    def summary(self, state: MeasuredState) -> Table:
        return Results(self._study, state).summary()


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
    "Data",
    MeasuredSettings,
    MeasuredLab,
    GROUPS,
    _COMMANDS,
    for_own_data=True,
    numerics=2,
    records={
        "measured": MeasuredState,
        "example": Example,
        "fitted": Fitted,
        "tally": Tally,
        "histogram": Histogram,
    },
    migration=Migration(new_defaults=frozenset({"split"})),
)
