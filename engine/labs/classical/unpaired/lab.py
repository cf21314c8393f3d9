"""X = T(Z, θ) as two labs: the errors of many trials, and one adversarial fit."""

from collections.abc import Container, Mapping
from dataclasses import replace

from estlab.engine.core import Array
from estlab.engine.core.charts import EVERY_PANEL, Panel, Tab, View
from estlab.engine.core.lab import Lab, Pace, Table, cell
from estlab.engine.labs.classical.common.lab import MonteCarloLab
from estlab.engine.labs.classical.common.results import Block
from estlab.engine.labs.classical.unpaired.fit_panels import fit_view
from estlab.engine.labs.classical.unpaired.one_set import one_set_panels, one_set_tables, one_set_tabs
from estlab.engine.labs.classical.unpaired.settings import UnpairedSettings
from estlab.engine.labs.classical.unpaired.study import Unpaired
from estlab.engine.labs.classical.unpaired.training import FitState, fitter_for

_FIT_TABS = (
    Tab("game", "The game", (("samples", "discriminator"),)),
    Tab("path", "Path of θ", (("likelihood", "history"),)),
    Tab("estimates", "Estimates", (("estimates",),)),
)


class UnpairedLab(MonteCarloLab[Unpaired]):
    settings: UnpairedSettings
    question = "How well can θ be found?"

    def __init__(self, settings: UnpairedSettings) -> None:
        super().__init__(settings, Unpaired(settings))
        self.model = settings.equation
        self.tabs += one_set_tabs(settings)

    def own_panels(self, wanted: Container[str]) -> tuple[Panel, ...]:
        return one_set_panels(self.settings, wanted)

    def tables(self, state: tuple[Block, ...]) -> Mapping[str, Table]:
        return {**super().tables(state), **one_set_tables(self.settings)}


class FitLab(Lab[FitState, tuple[Array, Array]]):
    settings: UnpairedSettings
    question = "Which θ fools D?"

    def __init__(self, settings: UnpairedSettings) -> None:
        self.settings, self.steps, self.pace = settings, settings.iterations, Pace.named(settings.speed)
        self.model, self.tabs = settings.equation, _FIT_TABS + one_set_tabs(settings)
        self._fitter = fitter_for(settings.plain())

    def start(self) -> FitState:
        return self._fitter.start()

    def draw(self, index: int) -> tuple[Array, Array]:
        return self._fitter.batch(index)

    def step(self, state: FitState, draw: tuple[Array, Array]) -> FitState:
        return self._fitter.step(state, draw)

    def view(self, state: FitState, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        view, one_set = fit_view(self._fitter, state, wanted), one_set_panels(self.settings, wanted)
        return replace(view, rows=(*view.rows, one_set)) if one_set else view

    def tables(self, state: FitState) -> Mapping[str, Table]:
        path = [(n, *map(cell, theta)) for n, theta in enumerate(self._fitter.theta(state.path.array()))]
        tables = {"fit": self.summary(state), "path": Table(("iteration", *self._fitter.model.names), path)}
        return tables | one_set_tables(self.settings)

    def summary(self, state: FitState) -> Table:
        fitter = self._fitter
        found = ({"truth": fitter.model.truth} if fitter.simulated else {}) | fitter.estimates(state)
        found |= {f"{key}_stderr": errors for key, errors in fitter.standard_errors.items()}
        return Table(("estimator", *fitter.model.names), [(key, *map(cell, v)) for key, v in found.items()])
