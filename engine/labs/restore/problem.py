"""One task on a set of pictures: the pictures, their observations, and every way to restore them."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.core.data_file import DataFile
from estlab.engine.lab_common.picture_sets import (
    HELD_OUT,
    channels_of,
    generator_of,
    picture_set,
    unseen_pictures,
)
from estlab.engine.labs.restore import degradations
from estlab.engine.labs.restore.degradations import Degradation, Linear, Quantizer
from estlab.engine.labs.restore.given_pictures import small_picture
from estlab.engine.labs.restore.latent_search import Search
from estlab.engine.labs.restore.learners import Learners, training_set
from estlab.engine.labs.restore.linear_restoration import Estimate
from estlab.engine.labs.restore.settings import MOST_POINTS, RestoreSettings
from estlab.engine.numerics.picture_space import SIDE, PictureGenerator, as_rows, with_channels
from estlab.engine.numerics.sampling import stream

BLOCK = 10  # pictures that are searched together
ROUNDS = 30  # The network's training is shown in so many parts.
DRAWS = 200  # from the posterior of the shown picture
TRAINING, ASSUMED_BLUR = "training", "assumed_blur"  # the sweeps beside that of the severity

_NOISE_STREAM, _START_STREAM, _DIRECTION_STREAM, _DRAW_STREAM = 0, 1, 2, 5
_SLACK = 0.01  # for the generator's own error. The cost's s² is its square plus σ²
_CLEAN_SLACK, _CLEAN_EFFORT = 0.03, (16, 0.08, 160)  # restarts, rate and steps
_ONLY_THE_EXAMPLE = ("picture", "image", "crop_size", "crop_x", "crop_y")


class Point(NamedTuple):
    """One value in one sweep. The sweep of the severity has no name."""

    sweep: str
    x: float


def sweeps(s: RestoreSettings) -> dict[str, tuple[float, list[float]]]:
    """Give each sweep's current value, and all its values in order."""
    found = {"": (getattr(s, s.severity), getattr(s, f"{s.severity}_sweep"))}
    if s.assumed_blur_sweep and s.task == "deblur":
        found[ASSUMED_BLUR] = s.assumed_blur, s.assumed_blur_sweep
    if s.training_sweep:
        whole = len(picture_set(s.dataset).training)
        found[TRAINING] = whole, [count for count in s.training_sweep if count < whole]
    return {sweep: (now, sorted({now, *values})) for sweep, (now, values) in found.items()}


def held_out_count(s: RestoreSettings) -> int:
    """A built-in set is loaded only if the user's own generator may have seen some of it."""
    if isinstance(s.dataset, DataFile) or s.generator_files:
        return len(unseen_pictures(s.dataset, s.generator_files))
    return HELD_OUT


class Problem:
    """x is one picture, or for separation two grey ones in a row."""

    def __init__(self, settings: RestoreSettings, training: int | None) -> None:
        """With `training`, only that many pictures are learned from, and so no generator takes part."""
        s = self.settings = settings
        self.count, self._training = min(s.count, held_out_count(s)), training
        self._models = () if training else s.models
        self._sets = [s.dataset]
        if s.task == "separate":
            self._sets.append("faces" if s.dataset == "clothes" else "clothes")
        self.parts = len(self._sets)
        self._channels = 1 if self.parts > 1 else channels_of(s.dataset)
        self.degrade = _degradation(s, self._channels)
        self._told = degradations.Blur(s.told_blur, self._channels) if s.task == "deblur" else self.degrade

    def truth(self, numbers: Sequence[int], own: Array | None = None) -> Array:
        """Held-out pictures. `own` is one row that stands in for the first set's."""
        parts = []
        for name, files in zip(self._sets, (self.settings.generator_files, ()), strict=False):
            unseen = unseen_pictures(name, files)
            parts.append(as_rows(unseen.take(numbers, axis=0, mode="wrap")))
        parts[0] = parts[0] if own is None else own
        return np.concatenate([with_channels(part, self._channels) for part in parts], axis=1)

    def observe(self, truth: Array, numbers: Sequence[int]) -> Array:
        """Each picture has noise of its own, which a sweep only scales."""
        clean, s = self.degrade(truth), self.settings
        noise = [
            stream(s.seed, _NOISE_STREAM, n).standard_normal(clean.shape[1], np.float32) for n in numbers
        ]
        return clean + s.noise * np.array(noise)

    def learners(self) -> Learners:
        sets = [training_set(name, self._training) for name in self._sets]
        return Learners(self.settings, sets, self._channels, self.degrade, self._told)

    def direct_estimates(self, y: Array) -> tuple[Estimate, dict[str, Array]]:
        """Give the linear rule's estimate, and the pictures of all the methods that take no steps."""
        learners = _learners_of(self)
        linear = learners.linear(y)
        found = {"naive": self.degrade.naive(y, learners.mean), "lmmse": linear.pictures}
        if "mixture" in self.settings.priors:
            found |= learners.by_mixture(linear, stream(self.settings.seed, _DRAW_STREAM))
        return linear, {name: rows.astype(np.float32) for name, rows in found.items()}

    def _generators(self, model: str) -> list[PictureGenerator]:
        files = getattr(self.settings, f"{model}_file"), ""
        pairs = zip(files, self._sets, strict=False)
        return [generator_of(file, name, model).with_channels(self._channels) for file, name in pairs]

    def search(self, model: str) -> Search:
        s = self.settings
        tolerance = s.tolerance * math.hypot(s.told_noise, _SLACK)
        return Search(self._generators(model), self._told, tolerance, stream(s.seed, _START_STREAM))

    def limits(self, truth: Array) -> dict[str, Array]:
        """Find the nearest that each generator comes to a clean picture, whatever the search's settings."""

        def nearest(generator: PictureGenerator, clean: Array) -> Array:
            search = Search([generator], Linear(), _CLEAN_SLACK, stream(self.settings.seed, _START_STREAM))
            return search.restore(clean, *_CLEAN_EFFORT)

        parts = np.split(truth, self.parts, axis=1)
        return {f"{m}_limit": np.hstack(list(map(nearest, self._generators(m), parts))) for m in self._models}

    @cached_property
    def _scored(self) -> tuple[Array, dict[str, Array]]:
        truth = self.truth(range(self.count))
        y = self.observe(truth, range(self.count))
        linear, found = self.direct_estimates(y)
        if self.settings.network:
            network = _learners_of(self).network
            found["network"] = network.restore(network.weights_after(network.steps), linear).astype(
                np.float32
            )
        return y, {"truth": truth, **found}

    def block(self, number: int, with_limits: bool) -> dict[str, Array]:
        """Give the truth and each method's estimate, for the pictures of one block."""
        s, some, (y, known) = self.settings, np.s_[number * BLOCK : (number + 1) * BLOCK], self._scored
        if some.stop >= self.count:  # A sweep would otherwise keep every picture of every point.
            vars(self).pop("_scored", None)
        found = {name: rows[some].copy() for name, rows in known.items()}
        for model in self._models:
            found[model] = self.search(model).restore(y[some], s.restarts, s.search_rate, s.search_steps)
        return found | (self.limits(found["truth"]) if with_limits else {})


def problem_at(settings: RestoreSettings, point: Point | None = None) -> Problem:
    """One object for all settings that pose the same problem, so that its work is done once."""
    idle = (key for key in settings.declared() if key in _ONLY_THE_EXAMPLE or key.endswith("_sweep"))
    changes = {key: settings.setting(key).default for key in idle}
    if point and point.sweep != TRAINING:
        changes[point.sweep or settings.severity] = point.x
    training = int(point.x) if point and point.sweep == TRAINING else None
    return _problem(settings.plain().model_copy(update=changes), training)


_problem = large_cache(3 * MOST_POINTS + 2)(Problem)
_learners_of = large_cache(1)(Problem.learners)  # They are large, so a sweep does not keep them.


def hidden_pixels(s: RestoreSettings) -> Array:
    hidden, first = np.zeros((SIDE, SIDE), bool), (SIDE - s.hole) // 2
    hidden[first : first + s.hole, first : first + s.hole] = True
    hidden.flat[list(s.mask)] = True
    return hidden


def _degradation(s: RestoreSettings, channels: int) -> Degradation:
    makers: dict[str, Callable[[], Degradation]] = {
        "projections": lambda: degradations.Projections(
            s.projections, channels, stream(s.seed, _DIRECTION_STREAM)
        ),
        "inpaint": lambda: degradations.Mask(hidden_pixels(s), channels),
        "deblur": lambda: degradations.Blur(s.blur_sd, channels),
        "superresolve": lambda: degradations.Shrink((s.low_side, s.low_side), channels),
        "denoise": Linear,
        "dequantize": lambda: Quantizer(s.bits),
        "colorize": degradations.Luminance,
        "separate": degradations.Blend,
    }
    return makers[s.task]()


class Trained(NamedTuple):
    """The network after one more round."""

    picture: Array
    losses: tuple[float, float]


class Example:
    """The picture that is shown, with all that does not change during its search."""

    def __init__(self, s: RestoreSettings) -> None:
        self.problem = problem = problem_at(s)
        number = (s.image - 1) % held_out_count(s)
        own = small_picture(s.picture, s.crop_box) if isinstance(s.picture, DataFile) else None
        self.truth = problem.truth([number], own)
        self.y = problem.observe(self.truth, [number])
        self.searches = {model: problem.search(model) for model in s.models}
        self.aims = {model: search.aim(self.y, s.restarts) for model, search in self.searches.items()}
        self._linear, self.fixed = problem.direct_estimates(self.y)
        self._learners = _learners_of(problem)

    @cached_property
    def limits(self) -> dict[str, Array]:
        return self.problem.limits(self.truth)

    @cached_property
    def draws(self) -> Array:
        return self._learners.draws(self._linear, DRAWS, stream(self.problem.settings.seed, _DRAW_STREAM, 1))

    def trained(self, rounds: int) -> Trained:
        network = self._learners.network
        weights = network.weights_after(network.steps * rounds // ROUNDS)
        return Trained(network.restore(weights, self._linear).astype(np.float32), network.losses(weights))


example_of = large_cache(1)(Example)
