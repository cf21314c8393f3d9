"""One task on a photograph, solved by turns: a step towards the data, and then the patch prior's denoiser."""

import math

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.labs.restore.degradations import Blur, Linear, Mask, Quantizer, Shrink
from estlab.engine.labs.restore.patch_prior import PatchPrior, built_in_prior
from estlab.engine.labs.restore.settings import RestoreSettings
from estlab.engine.numerics.sampling import stream

PHOTO_METHODS = ("lmmse", "mixture")
PHOTO_ROUNDS = {"denoise": 1, "deblur": 8, "inpaint": 12, "superresolve": 8, "dequantize": 4}

_LEAST_NOISE = 0.002  # Rounding to bytes leaves about so much.
_FIRST_SD, _LAST_SD = 0.1, 0.02
_PRIOR_WEIGHTS = {"lmmse": 1.2, "mixture": 0.18}  # Each is tuned on its own, so that the race is fair.


class PhotoProblem:
    """Pictures are (height, width, channels), and y is one row."""

    def __init__(self, s: RestoreSettings) -> None:
        given, size = s.framing.pixels(), s.framing.size
        self.shape, self._task, self._noise = (*size, given.shape[2]), s.task, s.told_noise
        self.truth = given if s.has_truth else None
        degrade = self._told = _degradation(s, s.told_blur, self.shape[2])
        if s.task == "deblur":
            degrade = _degradation(s, s.blur_sd, self.shape[2])
        if s.has_truth:
            clean = degrade(given.ravel())
            self._y = clean + s.noise * stream(s.seed).standard_normal(len(clean), np.float32)
        elif isinstance(degrade, Blur):
            self._y = degrade.as_observed(given.ravel())
        else:
            self._y = given.ravel() if isinstance(degrade, Shrink) else degrade(given.ravel())
        self.observed = self.naive = degrade.naive(self._y, self._y).reshape(self.shape)
        if isinstance(degrade, Mask):
            self.observed = degrade.adjoint(self._y).reshape(self.shape)
            self.naive = _smooth_fill(self.observed, ~s.hidden_in_photo())

    def _sd_in(self, number: int) -> float:
        """Give the noise that the denoiser assumes. It falls, so that large shapes are settled first."""
        last = max(self._noise, _LAST_SD)
        first = max(last, _FIRST_SD / 2 if self._task == "inpaint" else _FIRST_SD)
        if isinstance(self._told, Quantizer):
            first, last = 0.2 / self._told.cells, 0.1 / self._told.cells
        return first * (last / first) ** (number / (PHOTO_ROUNDS[self._task] - 1))

    def _towards_data(self, picture: Array, weight: float) -> Array:
        """Give the x that minimises ‖y − F(x)‖² + weight·‖x − picture‖², or the nearest one in y's cells."""
        x, told = picture.ravel(), self._told
        if isinstance(told, Quantizer):
            return x.clip(self._y - 0.5 / told.cells, self._y + 0.5 / told.cells).reshape(self.shape)
        return (x + told.adjoint((self._y - told(x)) / (told.gains + weight))).reshape(self.shape)

    def improved(self, method: str, picture: Array, number: int) -> Array:
        """Take one round, of which the first has the number 0."""
        prior = built_in_prior(method, self.shape[2])
        if self._task == "denoise":
            return _denoised_at_two_sizes(prior, self.observed, max(self._noise, _LEAST_NOISE))
        sd, is_last = self._sd_in(number), number == PHOTO_ROUNDS[self._task] - 1
        picture = self._towards_data(
            picture, _PRIOR_WEIGHTS[method] * (max(self._noise, _LEAST_NOISE) / sd) ** 2
        )
        picture = prior.denoised(picture, sd, 2 if is_last else 3, shift=number)
        if self._task in ("inpaint", "dequantize"):  # What was seen clearly must come back unchanged.
            return self._towards_data(picture, 3 * (self._noise / sd) ** 2)
        return picture


photo_problem = large_cache(2)(PhotoProblem)


def _degradation(s: RestoreSettings, blur_sd: float, channels: int) -> Linear | Quantizer:
    height, width = size = s.framing.size
    if s.task == "deblur":
        return Blur(blur_sd, channels, size)
    if s.task == "inpaint":
        return Mask(s.hidden_in_photo(), channels)
    if s.task == "superresolve":
        return Shrink((math.ceil(height / s.factor), math.ceil(width / s.factor)), channels, size)
    return Quantizer(s.bits) if s.task == "dequantize" else Linear()


def _denoised_at_two_sizes(prior: PatchPrior, noisy: Array, sd: float) -> Array:
    """A patch cannot see blotches that are larger than itself, so half the size corrects the slow changes."""
    height, width, channels = noisy.shape
    half = (height + 1) // 2, (width + 1) // 2
    shrink, blur = Shrink(half, channels, (height, width)), Blur(1.5, channels, (height, width))
    fine = prior.denoised(noisy, sd, stride=2).ravel()
    coarse = prior.denoised(shrink(noisy.ravel()).reshape(*half, channels), sd / 2, stride=2).ravel()
    correction = shrink.naive(coarse - shrink(fine), fine)
    return (fine + blur.naive(blur(correction), fine)).reshape(noisy.shape)


def _smooth_fill(observed: Array, seen: Array) -> Array:
    """Fill each hidden pixel with a mean of the seen ones, in which the nearest count by far the most."""
    weights = np.dstack([observed, seen]).astype(np.float32)
    sums = 1e-9 * weights.mean(axis=(0, 1), dtype=float)
    for sd in (0.7, 1.5, 3.0, 6.0, 12.0, 24.0):
        blur = Blur(sd, weights.shape[2], seen.shape)
        near = blur.naive(blur(weights.ravel()), weights).reshape(weights.shape)
        sums = sums + near * (near[..., -1:] > 1e-3) * (0.7 / sd) ** 4
    return np.where(seen[..., None], observed, sums[..., :-1] / sums[..., -1:]).astype(np.float32)


def noise_in(picture: Array) -> float:
    """Estimate white noise from the median of the finest diagonal differences, in which little else lies."""
    diagonal = np.diff(np.diff(picture, axis=0), axis=1) / 2
    return float(np.median(np.abs(diagonal))) / 0.6745 if diagonal.size else 0.0
