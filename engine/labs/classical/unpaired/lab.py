"""X = T(Z, θ) as two labs: the errors of many trials, and one adversarial fit."""

from collections.abc import Container, Mapping
from dataclasses import replace

from estlab.engine.core.charts import EVERY_PANEL, Panel, Tab, View
from estlab.engine.core.lab import Lab, Pace, Table, cell
from estlab.engine.labs.classical.common.lab import MonteCarloLab
from estlab.engine.labs.classical.common.trials import TrialGroup
from estlab.engine.labs.classical.unpaired.fit_panels import fit_view
from estlab.engine.labs.classical.unpaired.one_set import one_set_panels, one_set_tables, one_set_tabs
from estlab.engine.labs.classical.unpaired.settings import UnpairedSettings
from estlab.engine.labs.classical.unpaired.study import Unpaired
from estlab.engine.labs.classical.unpaired.training import FitState, Minibatch, fitter_for

_FIT_TABS = (
    Tab("game", "The game", (("samples", "discriminator"),)),
    Tab("path", "Path of θ", (("likelihood", "history"),)),
    Tab("estimates", "Estimates", (("estimates",),)),
)


class UnpairedLab(MonteCarloLab[Unpaired]):
    """Many trials of every estimator."""

    settings: UnpairedSettings
    question = "How well can θ be found?"

    def __init__(self, settings: UnpairedSettings) -> None:
        super().__init__(settings, Unpaired(settings))
        self.model = settings.equation
        self.tabs += one_set_tabs(settings)

    def extra_panels(self, wanted: Container[str]) -> tuple[Panel, ...]:
        return one_set_panels(self.settings, wanted)

    def tables(self, state: tuple[TrialGroup, ...]) -> Mapping[str, Table]:
        return {**super().tables(state), **one_set_tables(self.settings)}


class FitLab(Lab[FitState, Minibatch]):
    """One adversarial fit. A step is one update of D and one of θ."""

    settings: UnpairedSettings
    question = "Which θ fools D?"

    def __init__(self, settings: UnpairedSettings) -> None:
        self.settings = settings
        self.steps = settings.iterations
        self.pace = Pace.named(settings.speed)
        self.model = settings.equation
        self.tabs = _FIT_TABS + one_set_tabs(settings)
        self._fitter = fitter_for(settings.plain())

    def start(self) -> FitState:
        return self._fitter.start()

    def draw(self, index: int) -> Minibatch:
        return self._fitter.batch(index)

    def step(self, state: FitState, draw: Minibatch) -> FitState:
        return self._fitter.step(state, draw)

    def view(self, state: FitState, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        view = fit_view(self._fitter, state, wanted)
        one_set = one_set_panels(self.settings, wanted)
        return replace(view, rows=(*view.rows, one_set)) if one_set else view

    def tables(self, state: FitState) -> Mapping[str, Table]:
        thetas = self._fitter.theta(state.path.array())
        rows = [(iteration, *map(cell, theta)) for iteration, theta in enumerate(thetas)]
        path = Table(("iteration", *self._fitter.model.names), rows)
        return {"fit": self.summary(state), "path": path, **one_set_tables(self.settings)}

    def summary(self, state: FitState) -> Table:
        model = self._fitter.model
        values = {"truth": model.truth} if model.simulated else {}
        values |= self._fitter.estimates(state)
        values |= {f"{key}_stderr": errors for key, errors in self._fitter.standard_errors.items()}
        return Table(("estimator", *model.names), [(key, *map(cell, row)) for key, row in values.items()])
