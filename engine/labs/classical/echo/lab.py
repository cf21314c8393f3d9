"""The echo as two labs: the errors of many trials, and one canceller that can be heard."""

from collections.abc import Container, Mapping

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import EVERY_PANEL, Tab, View
from estlab.engine.core.lab import Lab, Pace, Progress, Table, cell
from estlab.engine.labs.classical.common.lab import MonteCarloLab
from estlab.engine.labs.classical.common.panels import ESTIMATES_TAB
from estlab.engine.labs.classical.echo.canceller import Canceller, EchoState
from estlab.engine.labs.classical.echo.panels import TABS, echo_view
from estlab.engine.labs.classical.echo.settings import EchoSettings
from estlab.engine.labs.classical.echo.study import Echo

_QUESTION, _MODEL = "Can the echo be cancelled?", "y(t) = w(t) + Σ h·x(t − τ)"


class EchoTrialsLab(MonteCarloLab[Echo]):
    question, model = _QUESTION, _MODEL

    def __init__(self, settings: EchoSettings) -> None:
        super().__init__(settings, Echo(settings))
        self.tabs = (
            Tab("errors", "Errors", (("mse_echo_left",),)),
            Tab("path", "Gains and delays", (("mse_gains", "mse_delays"),)),
            ESTIMATES_TAB,
        )


class EchoLab(Lab[EchoState, None]):
    question, model, tabs = _QUESTION, _MODEL, TABS
    unit = "samples"
    sound_names = "before", "after"

    def __init__(self, settings: EchoSettings) -> None:
        self.settings, self.pace = settings, Pace.named(settings.speed)
        self._canceller = Canceller(settings)
        self.steps = self._canceller.steps

    def start(self) -> EchoState:
        return self._canceller.start()

    def draw(self, index: int) -> None:
        return None

    def step(self, state: EchoState, draw: None) -> EchoState:
        return self._canceller.step(state)

    def progress(self, index: int) -> Progress:
        return Progress(index * self._canceller.block, self._canceller.length, self.unit)

    def view(self, state: EchoState, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        return echo_view(self._canceller, state, wanted)

    def sound(self, state: EchoState, name: str) -> Array:
        """Both have the same gain, so that their loudness can be compared."""
        microphone = self._canceller.microphone
        sound = microphone if name == "before" else self._canceller.cancelled(state)
        return 0.8 * sound / np.abs(microphone).max()

    def tables(self, state: EchoState) -> Mapping[str, Table]:
        found = {"truth": self._canceller.room.response} | self._canceller.responses(state)
        rows = [(delay, *map(cell, row)) for delay, row in enumerate(zip(*found.values(), strict=True))]
        return {"response": Table(("delay", *found), rows), "echo_left": self.summary(state)}

    def summary(self, state: EchoState) -> Table:
        room, found = self._canceller.room, self._canceller.responses(state)
        rows = [(key, cell(10 * np.log10(room.left_over(response)))) for key, response in found.items()]
        return Table(("estimator", "echo_left_db"), rows)
