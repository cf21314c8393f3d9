"""One task at one severity: its pictures, their observations, and every way to restore them."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache

import numpy as np

from engine.core import Array
from engine.core.data_file import DataFile
from engine.labs.restore import degradations
from engine.labs.restore.degradations import Degradation, Linear, Quantizer
from engine.labs.restore.latent_search import Search
from engine.labs.restore.linear_restoration import GaussianRule, QuantizedRule
from engine.labs.restore.settings import MOST_POINTS, SEVERITY, RestoreSettings
from engine.numerics.picture_space import SIDE, PictureGenerator, as_rows, cropped, with_channels
from engine.numerics.sampling import stream
from engine.parts.picture_sets import HELD_OUT, channels_of, generator_of, picture_set, unseen_pictures

BLOCK = 10  # pictures that are searched together

_NOISE_STREAM, _START_STREAM, _DIRECTION_STREAM = range(3)
_SLACK = 0.01  # for the generator's own error. The cost's s² is its square plus σ²
_CLEAN_SLACK, _CLEAN_EFFORT = 0.03, (16, 0.08, 160)  # restarts, rate and steps
_ONLY_THE_EXAMPLE = ("picture", "image", "crop_size", "crop_x", "crop_y")


def held_out_count(s: RestoreSettings) -> int:
    """A shipped set is loaded only if the user's own generator may have seen some of it."""
    if isinstance(s.dataset, DataFile) or s.generator_files:
        return len(unseen_pictures(s.dataset, s.generator_files))
    return HELD_OUT


class Problem:
    """x is one picture, or for separation two grey ones in a row."""

    def __init__(self, settings: RestoreSettings) -> None:
        s = self.settings = settings
        self.count = min(s.count, held_out_count(s))
        self._sets = [s.dataset, *["faces" if s.dataset == "clothes" else "clothes"] * (s.task == "separate")]
        self.parts = len(self._sets)
        self._channels = 1 if self.parts > 1 else channels_of(s.dataset)
        self._spaces = [picture_set(name).space.with_channels(self._channels) for name in self._sets]
        self.degrade = _degradation(s, self._channels)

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

    def baselines(self, y: Array) -> dict[str, Array]:
        s, mean = self.settings, np.concatenate([space.mean for space in self._spaces])
        rule: Callable[[Array], Array] = (
            GaussianRule(self._spaces, self.degrade, s.noise)
            if isinstance(self.degrade, Linear)
            else _quantized_rule(s.dataset, s.bits)
        )
        return {"naive": self.degrade.naive(y, mean), "lmmse": rule(y).astype(np.float32)}

    def _generators(self, model: str) -> list[PictureGenerator]:
        files = getattr(self.settings, f"{model}_file"), ""
        pairs = zip(files, self._sets, strict=False)
        return [generator_of(file, name, model).with_channels(self._channels) for file, name in pairs]

    def search(self, model: str) -> Search:
        s = self.settings
        tolerance = s.tolerance * math.hypot(s.noise, _SLACK)
        return Search(self._generators(model), self.degrade, tolerance, stream(s.seed, _START_STREAM))

    def limits(self, truth: Array) -> dict[str, Array]:
        """The nearest that each generator comes to a clean picture, whatever the search's settings."""

        def nearest(generator: PictureGenerator, clean: Array) -> Array:
            search = Search([generator], Linear(), _CLEAN_SLACK, stream(self.settings.seed, _START_STREAM))
            return search.restore(clean, *_CLEAN_EFFORT)

        parts = np.split(truth, self.parts, axis=1)
        return {
            f"{m}_limit": np.hstack(list(map(nearest, self._generators(m), parts)))
            for m in self.settings.models
        }

    @cached_property
    def _scored(self) -> tuple[Array, dict[str, Array]]:
        truth = self.truth(range(self.count))
        y = self.observe(truth, range(self.count))
        return y, {"truth": truth, **self.baselines(y)}

    def block(self, number: int, with_limits: bool) -> dict[str, Array]:
        """The truth and each method's estimate, for the pictures of one block."""
        s, some, (y, known) = self.settings, np.s_[number * BLOCK : (number + 1) * BLOCK], self._scored
        found = {name: rows[some] for name, rows in known.items()}
        for model in s.models:
            found[model] = self.search(model).restore(y[some], s.restarts, s.search_rate, s.search_steps)
        return found | (self.limits(found["truth"]) if with_limits else {})


def problem_at(settings: RestoreSettings, severity: float) -> Problem:
    """One object for all settings that pose the same problem, so that its work is done once."""
    idle = (*_ONLY_THE_EXAMPLE, *(f"{key}_sweep" for key in SEVERITY.values()))
    blank = {key: settings.setting(key).default for key in idle}
    return _problem(settings.plain().model_copy(update=blank | {settings.severity: severity}))


_problem = lru_cache(maxsize=MOST_POINTS + 2)(Problem)


@lru_cache(maxsize=2)
def _quantized_rule(dataset: str, bits: int) -> QuantizedRule:
    return QuantizedRule(picture_set(dataset).training, Quantizer(bits))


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
        "superresolve": lambda: degradations.Shrink(s.low_side, channels),
        "denoise": Linear,
        "dequantize": lambda: Quantizer(s.bits),
        "colorize": degradations.Luminance,
        "separate": degradations.Mixture,
    }
    return makers[s.task]()


class Example:
    """The picture that is shown, with all that does not change during its search."""

    def __init__(self, s: RestoreSettings) -> None:
        self.problem = problem = problem_at(s, getattr(s, s.severity))
        number, own = (s.image - 1) % held_out_count(s), None
        if isinstance(s.picture, DataFile):
            own = cropped(s.picture.arrays["pixels"], *crop_box(s)).reshape(1, -1)
        self.truth = problem.truth([number], own)
        self.y = problem.observe(self.truth, [number])
        self.searches = {model: problem.search(model) for model in s.models}
        self.aims = {model: search.aim(self.y, s.restarts) for model, search in self.searches.items()}
        self.fixed = problem.baselines(self.y) | problem.limits(self.truth)


example_of = lru_cache(maxsize=3)(Example)


def crop_box(s: RestoreSettings) -> tuple[int, int, int]:
    """Top, left and side, in the pixels of the user's picture."""
    assert isinstance(s.picture, DataFile)
    height, width, _ = s.picture.arrays["pixels"].shape
    side = max(1, round(s.crop_size * min(height, width)))
    top, left = (
        min(max(round(middle * size - side / 2), 0), size - side)
        for middle, size in ((s.crop_y, height), (s.crop_x, width))
    )
    return top, left, side
