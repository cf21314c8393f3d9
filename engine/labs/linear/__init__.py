"""Generative against discriminative linear estimation, by Monte Carlo."""

from collections.abc import Container, Mapping
from typing import Any

from engine.core import Array
from engine.core.charts import EVERY_PANEL, View
from engine.core.lab import Command, Lab, LabEntry, Progress, Table
from engine.labs.linear.example import example_panels, shape_panel
from engine.labs.linear.geometry_panels import dragged, geometry_panels
from engine.labs.linear.plan import Plan
from engine.labs.linear.results import Results
from engine.labs.linear.settings import GROUPS, MAX_EXAMPLE, LinearSettings
from engine.labs.linear.sweep_panels import legend, sweep_panels
from engine.labs.linear.tables import summary, tables
from engine.labs.linear.tabs import TRIAL, tabs_of
from engine.labs.linear.trials import run_trials
from engine.numerics.sampling import stream
from engine.numerics.tally import Histogram, Tally


class LinearLab(Lab[Tally, Array]):
    """A step is one block of trials at every point of every sweep."""

    settings: LinearSettings
    question = "Fit the model, or fit the estimator?"
    first = 1

    def __init__(self, settings: LinearSettings) -> None:
        self.settings = settings
        self._plan = Plan(settings)
        self.model = "x = Hy + w" if settings.linear else "x = g(Hy) + w"
        self.tabs = tabs_of(self._plan)
        self.steps, self.parallel = self._plan.steps, not settings.code
        self.replay = "statistical" if "neural" in settings.estimators else "exact"
        # A step is a block of about constant cost, unless a network or a student's code makes it one trial.
        slowest = 25 if "neural" in settings.estimators else 1 if settings.code else 0
        self.step_cost = slowest * len(self._plan.points) or 100

    def start(self) -> Tally:
        return Tally.empty(len(self._plan.points), len(self._plan.series))

    def draw(self, index: int) -> Array:
        trials = self._plan.trials_after(index + 1) - self._plan.trials_after(index)
        return run_trials(self._plan, int(stream(self.settings.seed, 0, index).integers(2**63)), trials)

    def step(self, state: Tally, draw: Array) -> Tally:
        return state.add(draw)

    def progress(self, index: int) -> Progress:
        return Progress(self._plan.trials_after(index), self.settings.trials, "trials")

    def view(self, state: Tally, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        results = Results(self._plan, state)
        sweeps = sweep_panels(results)
        rows = [sweeps]
        if self.settings.show_example and any(key in wanted for row in TRIAL.rows for key in row):
            rows.append(example_panels(self.settings))
        rows.append(geometry_panels(self.settings, wanted))
        insets = () if self.settings.linear else (shape_panel(self.settings),)
        return View(tuple(filter(None, rows)), legend(results, sweeps), insets)

    def tables(self, state: Tally) -> Mapping[str, Table]:
        return tables(Results(self._plan, state))

    def summary(self, state: Tally) -> Table:
        return summary(Results(self._plan, state))


def _next_set(settings: LinearSettings) -> Mapping[str, Any]:
    return {"example": settings.example % MAX_EXAMPLE + 1, "moved": ()}


_COMMANDS = (
    Command("Draw another", "N", ("signal", "pairs", "priors"), _next_set),
    Command("Keep drawing", "Shift+N", ("fan",), _next_set, every=0.25),
)

LINEAR = LabEntry(
    "linear",
    "Linear",
    LinearSettings,
    LinearLab,
    GROUPS,
    _COMMANDS,
    touched=dragged,
    numerics=2,
    records={"tally": Tally, "histogram": Histogram},
)
