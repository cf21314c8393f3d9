"""One adversarial fit as a lab."""

from collections.abc import Mapping

from engine.charts import View
from engine.lab import Lab, Pace, Table, cell
from engine.labs.classical.adversarial_fit import State, fitter_for
from engine.labs.classical.fit_panels import estimates, fit_view
from engine.labs.classical.settings import ClassicalSettings
from engine.maths import Array


class FitLab(Lab[State, tuple[Array, Array]]):
    def __init__(self, settings: ClassicalSettings) -> None:
        self.settings, self.steps, self.pace = settings, settings.iterations, Pace.named(settings.speed)
        self._fitter = fitter_for(settings.plain())

    def start(self) -> State:
        return self._fitter.start()

    def draw(self, index: int) -> tuple[Array, Array]:
        return self._fitter.batch(index)

    def step(self, state: State, draw: tuple[Array, Array]) -> State:
        return self._fitter.step(state, draw)

    def view(self, state: State, phase: int = 0) -> View:
        return fit_view(self._fitter, state)

    def tables(self, state: State) -> Mapping[str, Table]:
        path = [(n, *map(cell, theta)) for n, theta in enumerate(self._fitter.theta(state.path.array()))]
        return {"fit": self.summary(state), "path": Table(("iteration", *self._fitter.model.names), path)}

    def summary(self, state: State) -> Table:
        fitter = self._fitter
        found = ({"truth": fitter.model.truth} if fitter.simulated else {}) | estimates(fitter, state)
        found |= {f"{key}_stderr": errors for key, errors in fitter.standard_errors.items()}
        return Table(
            ("estimator", *self._fitter.model.names), [(key, *map(cell, v)) for key, v in found.items()]
        )
