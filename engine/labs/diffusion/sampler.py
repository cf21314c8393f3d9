"""One denoiser at work as a generator. Its samples are worked out when they are first asked for."""

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property, large_cache
from estlab.engine.lab_common.points.drawing import ON_STAGE
from estlab.engine.lab_common.points.measures import JUDGED, Quality, mode_widths
from estlab.engine.labs.diffusion.denoisers import Denoisers
from estlab.engine.numerics import diffusion

# A step that keeps less of σ is too long to look ahead. It would overshoot, and miss narrow modes.
_LEAST_KEPT = 0.5


class Sampler:
    """Every sampler of a run starts from the same held noise, so that their samples can be compared."""

    def __init__(
        self, denoisers: Denoisers, denoise: diffusion.Denoiser, steps: int, second_order: bool
    ) -> None:
        self.denoise = denoise
        self.levels = diffusion.noise_levels(denoisers.highest, denoisers.lowest, steps)
        self._denoisers = denoisers
        kept = float(self.levels[1] / self.levels[0])
        self.looks_ahead = second_order and kept >= _LEAST_KEPT

    def generate(self, standard: Array) -> Array:
        """Return the samples that these standard normal columns become, (dimensions, samples)."""
        start = self._denoisers.pure_noise(standard)
        return diffusion.sample(self.denoise, start, self.levels, self.looks_ahead)

    @cached_property
    def steps(self) -> list[diffusion.SamplerStep]:
        """Every step of the points that are drawn."""
        start = self._denoisers.pure_noise(self._denoisers.data.held_noise[:, :ON_STAGE])
        return list(diffusion.trail(self.denoise, start, self.levels, self.looks_ahead))

    @cached_property
    def path(self) -> Array:
        """Where those points are at each of the levels, (levels, dimensions, points)."""
        return np.array([self.steps[0].x, *(step.next_x for step in self.steps)])

    @cached_property
    def result(self) -> Array:
        """The samples that a run exports."""
        return self._denoisers.judge.result(self.generate)

    @cached_property
    def judged(self) -> Array:
        """The samples that are measured. The first of them are the points that are drawn."""
        others = self.generate(self._denoisers.data.held_noise[:, ON_STAGE:JUDGED])
        return np.hstack([self.path[-1], others])

    @cached_property
    def glance(self) -> Quality:
        """The measures, but for the modes' widths."""
        return self._denoisers.judge.glance(self.judged)

    @cached_property
    def quality(self) -> Quality:
        """All the measures."""
        if self.glance.modes is None or not self.glance.modes.covered:
            return self.glance
        return self.glance._replace(widths=mode_widths(self.result, self._denoisers.data.law))


def sampler_for(denoisers: Denoisers, name: str, weights: Array, steps: int, second_order: bool) -> Sampler:
    """Return the sampler of the denoiser of this name. Recent ones are kept, with their samples."""
    if name == "network":
        return _network_sampler(denoisers, weights.astype(np.float32).tobytes(), steps, second_order)
    return _fixed_sampler(denoisers, name, steps, second_order)


@large_cache(10)
def _network_sampler(denoisers: Denoisers, weights: bytes, steps: int, second_order: bool) -> Sampler:
    """The weights come as bytes, because an array cannot be the key of a cache."""
    denoise = denoisers.named("network", np.frombuffer(weights, np.float32))
    return Sampler(denoisers, denoise, steps, second_order)


@large_cache(16)
def _fixed_sampler(denoisers: Denoisers, name: str, steps: int, second_order: bool) -> Sampler:
    return Sampler(denoisers, denoisers.named(name, np.empty(0)), steps, second_order)
