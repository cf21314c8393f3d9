"""A debugger for a GAN: forwards and backwards, one phase at a time."""

from collections.abc import Container, Mapping, Sequence
from functools import cache

import numpy as np

from engine.core.charts import EVERY_PANEL, View
from engine.core.lab import Lab, LabEntry, Migration, Pace, Stride, Table
from engine.labs.gan.curves import Curves, loss_shapes
from engine.labs.gan.diagram import diagram
from engine.labs.gan.latent_panel import latent_panel
from engine.labs.gan.layers import EQUILIBRIUM
from engine.labs.gan.line_panels import line_legend, line_panels
from engine.labs.gan.moment import PHASES, Moment
from engine.labs.gan.plane_panels import plane_legend, plane_panels
from engine.labs.gan.settings import GROUPS, GanSettings
from engine.labs.gan.tables import summary, tables
from engine.labs.gan.tabs import TABS
from engine.labs.gan.training import GanState, Trainer
from engine.numerics.gan import Noise
from engine.numerics.optimisers import Learner

_HISTORY_BYTES = 64_000_000  # for one branch
_BYTES_A_WEIGHT = 16  # itself, Adam's two moments, and the average


class GanLab(Lab[GanState, list[Noise]]):
    """A step is one iteration. Its phases are replayed from the same code when they are shown."""

    settings: GanSettings
    question = "Can noise learn to pass for data?"
    model = "x = G(z), judged by D"
    tabs = TABS

    def __init__(self, settings: GanSettings) -> None:
        self.settings, self.steps = settings, settings.iterations
        self.trainer = Trainer(settings)
        state_bytes = _BYTES_A_WEIGHT * (self.trainer.generator.size + self.trainer.discriminator.size)
        self.checkpoints = min(1024, self.steps // 32 + 1, _HISTORY_BYTES // state_bytes)
        self.pace = Pace.named(settings.speed)

    def start(self) -> GanState:
        return self.trainer.start()

    def draw(self, index: int) -> list[Noise]:
        return self.trainer.noise(index)

    def step(self, state: GanState, draw: list[Noise]) -> GanState:
        return self.trainer.step(state, draw)

    def phases(self, index: int) -> Sequence[str]:
        settings = self.trainer.stage(index).settings
        return _phase_marks(settings.d_steps, settings.g_steps)

    @np.errstate(all="ignore")  # a loss may overflow away from the batch, and a bin may be empty
    def view(self, state: GanState, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        s, moment = self.settings, Moment(self.trainer, state, phase)
        legend, panels = (
            (line_legend, line_panels) if moment.data.dimensions == 1 else (plane_legend, plane_panels)
        )
        rows = (*panels(moment), latent_panel(moment)), tuple(Curves(moment).panels())
        levels = [EQUILIBRIUM] if {"losses", "scores"} & set(s.curves) else []
        return View(
            tuple(row for row in rows if row),
            (*legend(moment), *levels),
            (loss_shapes(moment),) if s.show_loss_shapes else (),
            diagram(moment) if s.show_diagram else None,
            note=s.remark(),
            heights=(0.64, 0.36),
        )

    def tables(self, state: GanState) -> Mapping[str, Table]:
        return tables(self.trainer, state)

    def summary(self, state: GanState) -> Table:
        return summary(self.trainer, state)


@cache
def _phase_marks(d_steps: int, g_steps: int) -> tuple[str, ...]:
    within = ("",) * (len(PHASES) - 1)
    return (*within, "d") * d_steps + (*within, "g") * g_steps


_STRIDES = (
    Stride("d", "one update of D", "D", "D", "Shift+D"),
    Stride("g", "one update of G", "G", "G", "Shift+G"),
    Stride("step", "one iteration", "Iteration", "Down", "Up"),
)

# The average's default, and what the preset gan-ring8 sets.
_NEW_DEFAULTS = frozenset(
    {
        "average",
        "latent_law",
        "latent_size",
        "d_waves",
        "r1",
        "r1_fades",
        "g_rate",
        "decay_after",
        "iterations",
    }
)

GAN = LabEntry(
    "gan",
    "GAN",
    GanSettings,
    GanLab,
    GROUPS,
    strides=_STRIDES,
    speed="speed",
    numerics=2,
    records={"gan": GanState, "learner": Learner},
    migration=Migration(new_defaults=_NEW_DEFAULTS),
)
