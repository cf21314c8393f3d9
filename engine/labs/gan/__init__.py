"""A debugger for a GAN: forwards and backwards, one phase at a time.

equations.py has the slides' formulas, training.py runs them, and panels.py lists what is drawn.
"""

from collections.abc import Container, Mapping, Sequence
from functools import cache

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import EVERY_PANEL, View
from estlab.engine.core.lab import Lab, LabEntry, Migration, Pace, Stride, Table
from estlab.engine.lab_common.points.mode_panels import touched_mode
from estlab.engine.lab_common.points.verdict import MODE_TERM
from estlab.engine.labs.gan.moment import PHASES, Moment
from estlab.engine.labs.gan.panels import view_of
from estlab.engine.labs.gan.settings import GROUPS, GanSettings
from estlab.engine.labs.gan.tables import summary, tables
from estlab.engine.labs.gan.tabs import tabs_for
from estlab.engine.labs.gan.training import GanState, Trainer
from estlab.engine.numerics.gan import Noise
from estlab.engine.numerics.optimisers import Learner
from estlab.engine.numerics.sampling import stream

# The states that are kept for rewinding are limited in three ways.
_MOST_CHECKPOINTS = 1024
_LEAST_ITERATIONS_APART = 32
_BYTES_A_BRANCH = 64_000_000
_BYTES_A_WEIGHT = 16  # A weight, Adam's two moments and the average take four bytes each.

_PLAYERS = "The generator G makes points, and the discriminator D scores them."


class GanLab(Lab[GanState, list[Noise]]):
    """A step is one iteration. Its phases are replayed from the same code when they are shown."""

    settings: GanSettings
    question = "Can noise learn to pass for data?"
    model = "x = G(z), judged by D"

    def __init__(self, settings: GanSettings) -> None:
        self.settings = settings
        self.steps = settings.iterations
        self.trainer = Trainer(settings)
        self.terms = f"{_PLAYERS} {MODE_TERM}" if settings.has_modes else _PLAYERS
        self.tabs = tabs_for(settings)
        self.pace = Pace.named(settings.speed)
        state_bytes = _BYTES_A_WEIGHT * (self.trainer.generator.size + self.trainer.discriminator.size)
        self.checkpoints = min(
            _MOST_CHECKPOINTS, self.steps // _LEAST_ITERATIONS_APART + 1, _BYTES_A_BRANCH // state_bytes
        )

    def start(self) -> GanState:
        return self.trainer.start()

    def draw(self, index: int) -> list[Noise]:
        return self.trainer.noise(index)

    def step(self, state: GanState, draw: list[Noise]) -> GanState:
        return self.trainer.step(state, draw)

    def phases(self, index: int) -> Sequence[str]:
        settings = self.trainer.period(index).settings
        return _phase_marks(settings.d_steps, settings.g_steps)

    @np.errstate(all="ignore")  # A loss may overflow away from the batch, and a bin may be empty.
    def view(self, state: GanState, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        return view_of(Moment(self.trainer, state, phase), wanted)

    def tables(self, state: GanState) -> Mapping[str, Table]:
        return tables(self.trainer, state)

    def sample(self, state: GanState, count: int, seed: int) -> Array:
        latent = self.trainer.latent.sample(stream(seed), count)
        return self.trainer.data.as_rows(self.trainer.generate(state.average.astype(float), latent))

    def summary(self, state: GanState) -> Table:
        return summary(self.trainer, state)


@cache
def _phase_marks(d_steps: int, g_steps: int) -> tuple[str, ...]:
    """Return a mark for each phase of an iteration. An update's last phase ends the stride "d" or "g"."""
    unmarked = ("",) * (len(PHASES) - 1)
    return (*unmarked, "d") * d_steps + (*unmarked, "g") * g_steps


_STRIDES = (
    Stride("d", "one update of D", "D", "D", "Shift+D"),
    Stride("g", "one update of G", "G", "G", "Shift+G"),
    Stride("step", "one iteration", "Iteration", "Down", "Up"),
)

# Earlier releases had another default for the average, and other values of the rest in gan-ring8.
_NEW_DEFAULTS = frozenset(
    {"average", "latent_law", "latent_size", "d_waves", "r1", "g_rate", "decay_after", "iterations"}
)

GAN = LabEntry(
    "gan",
    GanSettings,
    GanLab,
    GROUPS,
    strides=_STRIDES,
    speed="speed",
    opening="gan-easy",
    numerics=2,
    records={"gan": GanState, "learner": Learner},
    migration=Migration(new_defaults=_NEW_DEFAULTS),
    touched=touched_mode,
)
