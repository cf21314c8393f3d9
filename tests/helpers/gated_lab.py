"""A lab whose steps wait for the test, so that tests of timing need no sleeps."""

import threading
from dataclasses import replace

import numpy as np

from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.core.charts import Axis, LegendEntry, Line, Panel, Style, View
from estlab.engine.core.lab import Lab, Progress, Table
from estlab.engine.core.settings import Control, Settings
from estlab.engine.labs import LABS


class GatedSettings(Settings):
    level: int = Control("Run", "Level", limits=(0, 9)).field(1, "Any.")
    rate: int = Control("Run", "Rate", limits=(0, 9), effect="branch").field(1, "A change branches the run.")


class Gate:
    """Steps below `allowed` may run, and step `broken` fails."""

    def __init__(self, allowed):
        self.allowed, self.broken, self._never = allowed, None, threading.Event()
        self.previews = False

    def wait(self, index):
        while index >= self.allowed:
            raise_if_cancelled()
            self._never.wait(0.002)
        if index == self.broken:
            raise RuntimeError("<b>broken</b> step")

    def labs(self):
        """It borrows the linear lab's name, and so its icon and lesson."""
        entry = replace(
            LABS["linear"],
            settings=GatedSettings,
            build=lambda settings: GatedLab(settings, self),
            groups={"Run": True},
            commands=(),
        )
        return {entry.name: entry}


class GatedLab(Lab):
    steps, first, parallel = 10, 1, True

    def __init__(self, settings, gate):
        self.settings, self._gate = settings, gate

    def start(self):
        return 0

    def draw(self, index):
        self._gate.wait(index)

    def step(self, state, draw):
        return state + self.settings.level

    def progress(self, index):
        return Progress(index, self.steps, "steps")

    def view(self, state, phase=0, wanted=()):
        line = Line("Sum", ("sum",), Style("green"), np.array([0.0, 1]), np.array([0.0, state]))
        panel = Panel("sum", "<b>Sum", Axis("x"), Axis("y"), (line,))
        return View(((panel,),), (LegendEntry("sum", "Sum", line.style),))

    def previews(self, wanted):
        if self._gate.previews:
            yield self.view(-1).mapped(lambda panel: replace(panel, answer="Adding up…"))

    def tables(self, state):
        return {"sum": Table(["sum"], [[state]])}

    def summary(self, state):
        return self.tables(state)["sum"]
