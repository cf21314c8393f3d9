"""A debugger for a GAN: forwards and backwards, one phase at a time."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from estlab.engine.core.charts import EVERY_PANEL, Panel, View
from estlab.engine.core.lab import Lab, LabEntry, Migration, Pace, Stride, Table
from estlab.engine.labs.gan.curves import Curves
from estlab.engine.labs.gan.latent_panel import latent_panel
from estlab.engine.labs.gan.layers import EQUILIBRIUM
from estlab.engine.labs.gan.line_panels import line_legend, line_panels
from estlab.engine.labs.gan.loss_panels import loss_panels
from estlab.engine.labs.gan.mode_panels import mode_panels, touched_mode
from estlab.engine.labs.gan.moment import PHASES, Moment
from estlab.engine.labs.gan.pipeline import pipeline_panel
from estlab.engine.labs.gan.plane_panels import plane_legend, plane_panels
from estlab.engine.labs.gan.settings import GROUPS, GanSettings
from estlab.engine.labs.gan.stage import stage_panel
from estlab.engine.labs.gan.story import convergence, story_panel
from estlab.engine.labs.gan.tables import summary, tables
from estlab.engine.labs.gan.tabs import CURVE_PANELS, SAMPLE_PANELS, TABS
from estlab.engine.labs.gan.training import GanState, Trainer
from estlab.engine.labs.gan.units import d_units, g_units
from estlab.engine.labs.gan.worksheet import worksheet
from estlab.engine.numerics.gan import Noise
from estlab.engine.numerics.optimisers import Learner

_HISTORY_BYTES = 64_000_000  # for one branch
_BYTES_A_WEIGHT = 16  # itself, Adam's two moments, and the average


class GanLab(Lab[GanState, list[Noise]]):
    """A step is one iteration. Its phases are replayed from the same code when they are shown."""

    settings: GanSettings
    question = "Can noise learn to pass for data?"
    model = "x = G(z), judged by D"

    def __init__(self, settings: GanSettings) -> None:
        self.settings, self.steps = settings, settings.iterations
        self.trainer = Trainer(settings)
        self.tabs = tuple(tab for tab in TABS if tab.key != "modes" or settings.has_modes)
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
        answer = "" if "story" in wanted or "distance" not in wanted else convergence(moment)
        makers: dict[tuple[str, ...], Callable[[Moment], Sequence[Panel]]] = {
            ("stage",): lambda m: [stage_panel(m)],
            ("story",): lambda m: [story_panel(m)] if s.show_diagram else [],
            ("pipeline", "batch", "weights"): lambda m: worksheet(m) if m.by_hand else [pipeline_panel(m)],
            ("g_units", "d_units"): lambda m: [g_units(m), d_units(m)],
            SAMPLE_PANELS: lambda m: [*panels(m), latent_panel(m)],
            CURVE_PANELS: lambda m: [replace(p, answer=answer) for p in Curves(m).panels()],
            ("reward", "omega"): loss_panels,
            ("all_modes", "one_mode"): mode_panels,
        }
        rows = (tuple(make(moment)) for keys, make in makers.items() if any(key in wanted for key in keys))
        levels = [EQUILIBRIUM] if {"losses", "scores"} & set(s.curves) else []
        return View(
            tuple(row for row in rows if row),
            (*legend(moment), *levels),
            note=s.remark(),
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
    {"average", "latent_law", "latent_size", "d_waves", "r1", "g_rate", "decay_after", "iterations"}
)

GAN = LabEntry(
    "gan",
    "GAN",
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
