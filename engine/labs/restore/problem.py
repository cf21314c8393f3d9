"""One task on a set of pictures: the pictures, their observations, and every way to restore them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property, large_cache
from estlab.engine.core.data_file import DataFile
from estlab.engine.lab_common.picture_sets import (
    HELD_OUT,
    channels_of,
    generator_of,
    picture_set,
    unseen_pictures,
)
from estlab.engine.labs.restore import degradations
from estlab.engine.labs.restore.degradations import Degradation
from estlab.engine.labs.restore.latent_search import Search
from estlab.engine.labs.restore.learners import Learners
from estlab.engine.labs.restore.settings import MOST_POINTS, RestoreSettings
from estlab.engine.labs.restore.streams import Stream
from estlab.engine.labs.restore.sweeps import SEVERITY_SWEEP, TRAINING_SWEEP, ScoredPoint
from estlab.engine.numerics.picture_space import SIDE, PictureGenerator, as_rows, with_channels
from estlab.engine.numerics.sampling import stream

BLOCK = 10  # So many held-out pictures are searched together, in one step of the run.

_GENERATOR_SD = 0.01  # It allows for a generator's own error, so that s is not 0 where there is no noise.
# A generator's limit comes from a longer search, which the settings do not change.
_LIMIT_TOLERANCE = 0.03
_LIMIT_RESTARTS = 16
_LIMIT_RATE = 0.08
_LIMIT_STEPS = 160
_ONLY_THE_EXAMPLE = ("picture", "image", "crop_size", "crop_x", "crop_y")  # These leave the scores alone.


def held_out_count(s: RestoreSettings) -> int:
    """Give the number of pictures that can be scored, if possible without loading a built-in set."""
    if isinstance(s.dataset, DataFile) or s.generator_files:
        return len(unseen_pictures(s.dataset, s.generator_files))
    return HELD_OUT


def search_tolerance(s: RestoreSettings) -> float:
    """Give the s in the search's cost: √(σ² + 0.01²), times the setting `tolerance`."""
    return s.tolerance * math.hypot(s.told_noise, _GENERATOR_SD)


class _HeldOut(NamedTuple):
    """All the pictures that are scored, with what is worked out for them at once."""

    y: Array
    pictures: dict[str, Array]  # It has the truth, and the estimate of each method that needs no search.


class RestoreProblem:
    """x is one picture, or for separation two grey ones in a row. Each of those is called a part."""

    def __init__(self, s: RestoreSettings, training: int | None) -> None:
        """With `training`, only that many pictures are learned from, and so no generator takes part."""
        self.settings = s
        self.count = min(s.count, held_out_count(s))
        self._training = training
        self._models = () if training else s.models
        self.direct_methods = ["lmmse"]  # These need no search.
        if "mixture" in s.priors:
            self.direct_methods.append("mixture")
        if s.has_diffusion and not training:
            self.direct_methods.append("diffusion")
        self.channels = 1 if s.parts > 1 else channels_of(s.dataset)
        self.degrade = _degradation(s, self.channels)
        self._told = degradations.Blur(s.told_blur, self.channels) if s.task == "deblur" else self.degrade

    def truth(self, numbers: Sequence[int], own: Array | None = None) -> Array:
        """Give x for the held-out pictures with these numbers. The row `own` stands in for the first part."""

        def rows_of(pictures: Array) -> Array:
            return as_rows(pictures.take(numbers, axis=0, mode="wrap"))

        s = self.settings
        parts = [rows_of(unseen_pictures(s.dataset, s.generator_files)) if own is None else own]
        parts += [rows_of(picture_set(partner).held_out) for partner in s.datasets[1:]]
        return np.hstack([with_channels(part, self.channels) for part in parts])

    def observe(self, truth: Array, numbers: Sequence[int]) -> Array:
        """Give y = F(x) + noise. Each picture's number fixes its noise, which a sweep only scales."""
        s = self.settings
        clean = self.degrade(truth)
        length = clean.shape[1]
        noise = [
            stream(s.seed, Stream.HELD_OUT_NOISE, n).standard_normal(length, np.float32) for n in numbers
        ]
        return clean + s.noise * np.array(noise)

    @large_cache(1)  # They are large, so a sweep does not keep those of every point.
    def learners(self) -> Learners:
        """Give the methods that learn from the training pictures."""
        return Learners(self.settings, self._training, self.channels, self.degrade, self._told)

    def _generators(self, model: str) -> list[PictureGenerator]:
        """Give the GAN or the VAE of each part. Only the first part's can be the user's own."""
        s = self.settings
        generators = [generator_of(s.generator_file(model), s.dataset, model)]
        generators += [generator_of("", partner, model) for partner in s.datasets[1:]]
        return [generator.with_channels(self.channels) for generator in generators]

    def search(self, model: str) -> Search:
        """Give the search with the GAN or the VAE."""
        s = self.settings
        return Search(
            self._generators(model), self._told, search_tolerance(s), stream(s.seed, Stream.SEARCH_STARTS)
        )

    def limits(self, truth: Array) -> dict[str, Array]:
        """Give the nearest pictures to the clean ones that each generator is found to draw, by method."""
        limits = {}
        for model in self._models:
            parts = zip(self._generators(model), np.hsplit(truth, self.settings.parts), strict=True)
            limits[f"{model}_limit"] = np.hstack([self._nearest(g, clean) for g, clean in parts])
        return limits

    def _nearest(self, generator: PictureGenerator, clean: Array) -> Array:
        rng = stream(self.settings.seed, Stream.SEARCH_STARTS)
        search = Search([generator], degradations.Identity(), _LIMIT_TOLERANCE, rng)
        return search.restore(clean, _LIMIT_RESTARTS, _LIMIT_RATE, _LIMIT_STEPS)

    @cached_property
    def _held_out(self) -> _HeldOut:
        numbers = range(self.count)
        truth = self.truth(numbers)
        y = self.observe(truth, numbers)
        learners = self.learners()
        linear = learners.linear(y)
        pictures: dict[str, Array] = {}
        for method in self.direct_methods:
            pictures |= learners.estimates(method, y, linear)
        if self.settings.network:
            network = learners.network
            weights = network.weights_after(network.steps)
            pictures["network"] = network.restore(weights, linear).astype(np.float32)
        return _HeldOut(y, {"truth": truth, **pictures})

    def block(self, number: int, with_limits: bool) -> dict[str, Array]:
        """Give the truth and each method's estimate by name, as rows, for the pictures of one block."""
        s = self.settings
        some = slice(number * BLOCK, (number + 1) * BLOCK)
        held_out = self._held_out
        if some.stop >= self.count:
            # After the last block it is dropped, or a sweep would keep every picture.
            vars(self).pop("_held_out", None)
        pictures = {name: rows[some].copy() for name, rows in held_out.pictures.items()}
        for model in self._models:
            search = self.search(model)
            pictures[model] = search.restore(held_out.y[some], s.restarts, s.search_rate, s.search_steps)
        if with_limits:
            pictures |= self.limits(pictures["truth"])
        return pictures


_problem = large_cache(3 * MOST_POINTS + 2)(RestoreProblem)  # There is room for every point of three sweeps.


def problem_at(s: RestoreSettings, point: ScoredPoint | None = None) -> RestoreProblem:
    """Give the problem at one point of a sweep, or at the settings as they are.

    All settings that pose the same problem get the same object, so that its work is done once.
    """
    idle = [key for key in s.declared() if key in _ONLY_THE_EXAMPLE or key.endswith("_sweep")]
    changes = {key: s.setting(key).default for key in idle}
    training = None
    if point and point.sweep == TRAINING_SWEEP:
        training = int(point.x)
    elif point:
        varied = s.severity if point.sweep == SEVERITY_SWEEP else point.sweep
        changes[varied] = point.x
    return _problem(s.plain().model_copy(update=changes), training)


def hidden_pixels(s: RestoreSettings) -> Array:
    """Give (SIDE, SIDE) of bool: the square hole in the middle, and the painted pixels."""
    hidden = np.zeros((SIDE, SIDE), bool)
    first = (SIDE - s.hole) // 2
    hidden[first : first + s.hole, first : first + s.hole] = True
    hidden.flat[list(s.mask)] = True
    return hidden


def _degradation(s: RestoreSettings, channels: int) -> Degradation:
    """Give the task's true F."""
    match s.task:
        case "projections":
            return degradations.Projections(s.projections, channels, stream(s.seed, Stream.PROJECTIONS))
        case "inpaint":
            return degradations.Mask(hidden_pixels(s), channels)
        case "deblur":
            return degradations.Blur(s.blur_sd, channels)
        case "superresolve":
            return degradations.Shrink((s.low_side, s.low_side), channels)
        case "dequantize":
            return degradations.Quantizer(s.bits)
        case "colorize":
            return degradations.Luminance()
        case "separate":
            return degradations.Blend()
    return degradations.Identity()
