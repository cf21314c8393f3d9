"""One moment of a run: how far the training is, and which phase of sampling is shown."""

from dataclasses import dataclass
from functools import cache

from estlab.engine.core.caches import cached_property
from estlab.engine.lab_common.points.data import PointData
from estlab.engine.labs.diffusion.denoisers import Denoisers
from estlab.engine.labs.diffusion.sampler import Sampler, sampler_for
from estlab.engine.labs.diffusion.settings import DiffusionSettings
from estlab.engine.labs.diffusion.training import DiffusionState, Trainer
from estlab.engine.numerics.diffusion import Denoiser

PHASES = ("Noise", "Denoise", "Move")  # The first comes once, and the other two in every step.
AT_REST = ""
STRIDE = "move"  # This stride goes a whole step of the sampler.


@cache
def phase_marks(steps: int) -> tuple[str, ...]:
    """Return for each phase of so many steps the name of the stride that ends there, or ""."""
    return (STRIDE, *("", STRIDE) * steps)


@dataclass(frozen=True)
class Moment:
    """What every panel and table is made from."""

    settings: DiffusionSettings
    trainer: Trainer
    state: DiffusionState
    phases_shown: int = 0

    @property
    def denoisers(self) -> Denoisers:
        return self.trainer.denoisers

    @property
    def data(self) -> PointData:
        return self.denoisers.data

    @property
    def is_on_line(self) -> bool:
        return self.data.dimensions == 1

    @property
    def is_trained(self) -> bool:
        return self.state.iteration >= self.settings.iterations

    @property
    def phase(self) -> str:
        """One of PHASES, or AT_REST."""
        if self.phases_shown == 0:
            return AT_REST
        if self.phases_shown == 1:
            return "Noise"
        return "Denoise" if self.phases_shown % 2 == 0 else "Move"

    @property
    def moves_done(self) -> int:
        """How many steps the points on the stage have made. At rest, they have made them all."""
        if self.phase == AT_REST:
            return self.settings.sampling_steps
        return min((self.phases_shown - 1) // 2, self.settings.sampling_steps)

    @property
    def step_number(self) -> int:
        """The step that the phase Denoise or Move belongs to, counted from 1."""
        return self.moves_done + 1 if self.phase == "Denoise" else self.moves_done

    @property
    def sigma(self) -> float:
        """The noise level of the points on the stage."""
        return float(self.sampler.levels[self.moves_done])

    @cached_property
    def sampler(self) -> Sampler:
        """The sampler that the settings ask for."""
        return self.sampler_of(self.settings.denoiser)

    @property
    def companion(self) -> str:
        """The name of the denoiser that is drawn beside the chosen one, from the same noise."""
        return "exact" if self.settings.denoiser == "network" else "network"

    def sampler_of(self, name: str, steps: int | None = None) -> Sampler:
        """Return the sampler of a denoiser, with the settings' number of steps unless another is given."""
        steps = steps or self.settings.sampling_steps
        return sampler_for(
            self.denoisers, name, self.state.learner.weights, steps, self.settings.second_order
        )

    def denoiser(self, name: str) -> Denoiser:
        """Return the denoiser of this name, as it is now."""
        return self.denoisers.named(name, self.state.learner.weights)

    def denoiser_names(self) -> list[str]:
        """Return the names of the denoisers that this run has."""
        names = ["linear", "network", "exact"]
        if self.settings.finite_data:
            names.append("memorised")
        return names
