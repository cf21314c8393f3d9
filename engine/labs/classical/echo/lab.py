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

_QUESTION = "Can the echo be cancelled?"
_MODEL = "y(t) = w(t) + Σ h·x(t − τ)"
_PEAK = 0.8  # The microphone's sound peaks at this share of full scale, which leaves room for the other.


class EchoTrialsLab(MonteCarloLab[Echo]):
    """Many trials of least squares and LMS."""

    question = _QUESTION
    model = _MODEL

    def __init__(self, settings: EchoSettings) -> None:
        super().__init__(settings, Echo(settings))
        self.tabs = (
            Tab("errors", "Errors", (("mse_echo_left",),)),
            Tab("path", "Gains and delays", (("mse_gains", "mse_delays"),)),
            ESTIMATES_TAB,
        )


class EchoLab(Lab[EchoState, None]):
    """One call. A step is one sample of noise, or 10 ms of a recording."""

    question = _QUESTION
    model = _MODEL
    tabs = TABS
    unit = "samples"
    sound_names = "before", "after"

    def __init__(self, settings: EchoSettings) -> None:
        self.settings = settings
        self.pace = Pace.named(settings.speed)
        self._canceller = Canceller(settings)
        self.steps = self._canceller.steps

    def start(self) -> EchoState:
        return self._canceller.start()

    def draw(self, index: int) -> None:
        return None

    def step(self, state: EchoState, draw: None) -> EchoState:
        return self._canceller.step(state)

    def progress(self, index: int) -> Progress:
        return Progress(index * self._canceller.samples_a_step, self._canceller.length, self.unit)

    def view(self, state: EchoState, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        return echo_view(self._canceller, state, wanted)

    def sound(self, state: EchoState, name: str) -> Array:
        """Give the sound before or after cancelling. Both are scaled alike, to compare their loudness."""
        microphone = self._canceller.microphone
        sound = microphone if name == "before" else self._canceller.cancelled(state)
        return _PEAK * sound / np.abs(microphone).max()

    def tables(self, state: EchoState) -> Mapping[str, Table]:
        responses = {"truth": self._canceller.room.response} | self._canceller.responses(state)
        gains_by_delay = zip(*responses.values(), strict=True)
        rows = [(delay, *map(cell, gains)) for delay, gains in enumerate(gains_by_delay)]
        return {"response": Table(("delay", *responses), rows), "echo_left": self.summary(state)}

    def summary(self, state: EchoState) -> Table:
        rows = []
        for key, response in self._canceller.responses(state).items():
            share_left = self._canceller.room.left_over(response)
            rows.append((key, cell(10 * np.log10(share_left))))
        return Table(("estimator", "echo_left_db"), rows)
