"""Diffusion: the MMSE estimator, repeated, is a generator.

engine/numerics/diffusion.py has the method. Here, denoisers.py sets it up for the data, training.py trains
the network, sampler.py makes the samples, and panels.py lists what is drawn.
"""

from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import EVERY_PANEL, Touch, View
from estlab.engine.core.lab import Command, Lab, LabEntry, Pace, Stride, Table
from estlab.engine.lab_common.points.verdict import MODE_TERM
from estlab.engine.labs.diffusion.contest_panels import NO_GAN
from estlab.engine.labs.diffusion.copying import NO_TRAINING_SET
from estlab.engine.labs.diffusion.denoise_panels import POINT
from estlab.engine.labs.diffusion.moment import STRIDE, Moment, phase_marks
from estlab.engine.labs.diffusion.panels import TABS, view_of
from estlab.engine.labs.diffusion.rival import RivalState
from estlab.engine.labs.diffusion.settings import GROUPS, POINT_LIMITS, DiffusionSettings
from estlab.engine.labs.diffusion.stage import FOLLOW
from estlab.engine.labs.diffusion.tables import metrics, tables
from estlab.engine.labs.diffusion.training import DiffusionState, Draw, trainer_for
from estlab.engine.numerics.optimisers import Learner
from estlab.engine.numerics.sampling import stream

_TERMS = "x is a clean point θ plus noise of sd σ. A denoiser D guesses θ from x."

# The steps are played slowly enough to follow, unless a class would then have to wait for the end.
_LEAST_PHASES_A_SECOND = 1.0
_MOST_TOUR_SECONDS = 20
_SAMPLES_AT_ONCE = 10_000  # More would only take more memory.
_DRAGGED_DECIMALS = 3  # A drag is no more exact than this, and the form has to show the number.


class DiffusionLab(Lab[DiffusionState, Draw]):
    """A step is one iteration of training. The phases are the sampler's, with the network as it is then."""

    settings: DiffusionSettings
    question = "Can a denoiser make data?"
    model = "x = θ + σw"
    tabs = TABS
    checkpoints = 64
    saved_checkpoints = 8

    def __init__(self, settings: DiffusionSettings) -> None:
        self.settings = settings
        self.steps = settings.iterations
        self.trainer = trainer_for(settings.for_training())
        self.pace = Pace.named(settings.speed)
        self.terms = f"{_TERMS} {MODE_TERM}" if settings.has_modes else _TERMS
        phases_a_second = max(_LEAST_PHASES_A_SECOND, len(self.phases(0)) / _MOST_TOUR_SECONDS)
        self.tour = Pace(phases_a_second, by_phase=True)

    def start(self) -> DiffusionState:
        return self.trainer.start()

    def draw(self, index: int) -> Draw:
        return self.trainer.draw(index)

    def step(self, state: DiffusionState, draw: Draw) -> DiffusionState:
        return self.trainer.step(state, draw)

    def phases(self, index: int) -> Sequence[str]:
        return phase_marks(self.settings.sampling_steps)

    def moment(self, state: DiffusionState, phase: int = 0) -> Moment:
        """Return what the panels and the tables of this state are made from."""
        return Moment(self.settings, self.trainer, state, phase)

    def view(self, state: DiffusionState, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        return view_of(self.moment(state, phase), wanted)

    def tables(self, state: DiffusionState) -> Mapping[str, Table]:
        return tables(self.moment(state))

    def summary(self, state: DiffusionState) -> Table:
        return metrics(self.moment(state))

    def sample(self, state: DiffusionState, count: int, seed: int) -> Array:
        moment = self.moment(state)
        noise = stream(seed).standard_normal((count, moment.data.dimensions)).T
        parts = np.split(noise, range(_SAMPLES_AT_ONCE, count, _SAMPLES_AT_ONCE), axis=1)
        samples = np.hstack([moment.sampler.generate(part) for part in parts])
        return moment.data.as_rows(samples)


def _touched(settings: DiffusionSettings, touch: Touch) -> Mapping[str, Any]:
    """Return the change that follows a point on the stage, or that moves the point to denoise."""
    if touch.handle == FOLLOW and touch.point is not None:
        return {"followed": touch.point + 1}
    if touch.handle != POINT:
        return {}
    x1, x2 = np.clip(touch.end, *POINT_LIMITS).round(_DRAGGED_DECIMALS).tolist()
    return {"x1": x1} if settings.is_on_line else {"x1": x1, "x2": x2}


def _with_gan(settings: DiffusionSettings) -> Mapping[str, str]:
    """Return the change that adds the GAN which the GAN lab uses for these data."""
    return {"gan": "deep" if settings.data == "grid25" else "plain"}


_STRIDES = (
    Stride(STRIDE, "one move of the sampler", "Move", "Down", "Up"),
    Stride("step", "one iteration", "Iteration", "I", "Shift+I"),
)
_COMMANDS = (
    Command("Play the steps", "G", ("strip",), tours=True),
    Command("Use a finite training set", "Shift+C", (NO_TRAINING_SET,), lambda _: {"finite_data": True}),
    Command("Train a GAN too", "Shift+G", (NO_GAN,), _with_gan),
)

DIFFUSION = LabEntry(
    "diffusion",
    DiffusionSettings,
    DiffusionLab,
    GROUPS,
    commands=_COMMANDS,
    strides=_STRIDES,
    speed="speed",
    opening="diffusion-easy",
    numerics=2,
    records={"diffusion": DiffusionState, "rival": RivalState, "learner": Learner},
    touched=_touched,
)
