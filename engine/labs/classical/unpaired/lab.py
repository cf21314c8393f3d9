"""One adversarial fit as a lab."""

from collections.abc import Container, Mapping

from engine.core import Array
from engine.core.charts import EVERY_PANEL, View
from engine.core.lab import Lab, Pace, Table, cell
from engine.labs.classical.unpaired.fit_panels import fit_view
from engine.labs.classical.unpaired.settings import UnpairedSettings
from engine.labs.classical.unpaired.training import FitState, fitter_for


class FitLab(Lab[FitState, tuple[Array, Array]]):
    def __init__(self, settings: UnpairedSettings) -> None:
        self.settings, self.steps, self.pace = settings, settings.iterations, Pace.named(settings.speed)
        self._fitter = fitter_for(settings.plain())

    def start(self) -> FitState:
        return self._fitter.start()

    def draw(self, index: int) -> tuple[Array, Array]:
        return self._fitter.batch(index)

    def step(self, state: FitState, draw: tuple[Array, Array]) -> FitState:
        return self._fitter.step(state, draw)

    def view(self, state: FitState, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        return fit_view(self._fitter, state)

    def tables(self, state: FitState) -> Mapping[str, Table]:
        path = [(n, *map(cell, theta)) for n, theta in enumerate(self._fitter.theta(state.path.array()))]
        return {"fit": self.summary(state), "path": Table(("iteration", *self._fitter.model.names), path)}

    def summary(self, state: FitState) -> Table:
        fitter = self._fitter
        found = ({"truth": fitter.model.truth} if fitter.simulated else {}) | fitter.estimates(state)
        found |= {f"{key}_stderr": errors for key, errors in fitter.standard_errors.items()}
        return Table(("estimator", *fitter.model.names), [(key, *map(cell, v)) for key, v in found.items()])
