"""One task on a photograph, solved by half-quadratic splitting, as in EPLL (Zoran and Weiss, 2011).

The aim is a picture x that explains y, and whose patches are likely under the patch prior:

    minimise ‖y − F(x)‖²/(2σ²) − λ·Σ log p(patchᵢ of x)

The splitting lets the prior judge a copy z in place of x, and charges for the distance between the two.
It then takes turns. One round is

    x ← argmin ‖y − F(x)‖² + λ·(σ/s)²·‖x − z‖²        a step towards the data
    z ← x, denoised as if it had white noise of sd s    a step towards the prior

s falls from round to round, so that large shapes are settled first.

λ and the other numbers below are tuning, and do not follow from the model. λ was tuned for each method on its
own. There is no record of the photographs that were used, so they may include the four that the lab shows.
"""

import math

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.labs.restore.degradations import Blur, Identity, Linear, Mask, Quantizer, Separable, Shrink
from estlab.engine.labs.restore.patch_prior import PatchPrior, built_in_prior
from estlab.engine.labs.restore.settings import RestoreSettings
from estlab.engine.numerics.sampling import stream

PHOTO_METHODS = ("lmmse", "mixture")
PHOTO_ROUNDS = {"denoise": 1, "deblur": 8, "inpaint": 12, "superresolve": 8, "dequantize": 4}

_PRIOR_WEIGHTS = {"lmmse": 1.2, "mixture": 0.18}  # λ
_CLOSING_WEIGHT = 3  # This is λ in the step towards the data that ends a round of inpainting.
_LEAST_NOISE = 0.002  # Rounding to bytes leaves about this σ.

# s falls between these. It is never below σ.
_FIRST_SD = 0.1
_FIRST_SD_IN_HOLES = 0.05
_LAST_SD = 0.02
# For quantization it falls between these shares of a cell's width.
_FIRST_SHARE_OF_CELL = 0.2
_LAST_SHARE_OF_CELL = 0.1

# Patches lie so many pixels apart. Closer ones take longer, so only the last round has them.
_STRIDE = 3
_LAST_STRIDE = 2

_BLOTCH_BLUR_SD = 1.5
_FILL_BLUR_SDS = (0.7, 1.5, 3.0, 6.0, 12.0, 24.0)
_FILL_LEAST_SEEN = 1e-3  # A blur fills nothing where a smaller share of it falls on seen pixels.
_MEDIAN_OF_NORMAL_SIZE = 0.6745  # This is the median of |e|, for a standard normal e.

PhotoDegradation = Linear | Quantizer


class PhotoProblem:
    """A photograph, its observation, and one round of its restoration.

    Pictures are (height, width, channels), and y is one row.
    """

    truth: Array | None  # A photograph that is degraded already has no truth.
    observed: Array  # This is y as a picture, with black where a pixel is hidden.
    naive: Array  # The rounds start from this simplest estimate.

    def __init__(self, s: RestoreSettings) -> None:
        given = s.framing.pixels()
        channels = given.shape[2]
        self.shape = (*s.framing.size, channels)
        self._task = s.task
        self._rounds = PHOTO_ROUNDS[s.task]
        self._told_noise = s.told_noise
        self._told = _degradation(s, channels)
        true = Blur(s.blur_sd, channels, s.framing.size) if s.task == "deblur" else self._told

        if s.has_truth:
            self.truth = given
            clean = true(given.ravel())
            self._y = clean + s.noise * stream(s.seed).standard_normal(len(clean), np.float32)
        else:
            self.truth = None
            self._y = _as_observation(given.ravel(), true)
        self.observed = _as_pixels(self._y, true).reshape(self.shape)
        self.naive = self.observed
        if s.task == "inpaint":
            self.naive = _smooth_fill(self.observed, seen=~s.hidden_in_photo())

    def improved(self, method: str, picture: Array, round_number: int) -> Array:
        """Give the estimate z after one more round. The first round has the number 0."""
        prior = built_in_prior(method, channels=self.shape[-1])
        noise = max(self._told_noise, _LEAST_NOISE)
        if self._task == "denoise":  # With F = I there is nothing to split.
            return _denoised_at_two_sizes(prior, self.observed, noise)

        sd = self._denoiser_sd(round_number)
        stride = _LAST_STRIDE if round_number == self._rounds - 1 else _STRIDE
        picture = self._towards_data(picture, _PRIOR_WEIGHTS[method] * (noise / sd) ** 2)
        picture = prior.denoised(picture, sd, stride, shift=round_number)
        if self._task in ("inpaint", "dequantize"):  # What was seen without noise must come back unchanged.
            picture = self._towards_data(picture, _CLOSING_WEIGHT * (self._told_noise / sd) ** 2)
        return picture

    def _denoiser_sd(self, round_number: int) -> float:
        """Give s for one round. It falls by the same factor in each."""
        if isinstance(self._told, Quantizer):
            first = _FIRST_SHARE_OF_CELL / self._told.cells
            last = _LAST_SHARE_OF_CELL / self._told.cells
        else:
            last = max(self._told_noise, _LAST_SD)
            first = max(last, _FIRST_SD_IN_HOLES if self._task == "inpaint" else _FIRST_SD)
        progress = round_number / (self._rounds - 1)
        return first * (last / first) ** progress

    def _towards_data(self, picture: Array, weight: float) -> Array:
        """Give the x that minimises ‖y − F(x)‖² + weight·‖x − z‖², where z is the picture.

        It is z + Fᵀ·(F·Fᵀ + weight·I)⁻¹·(y − F·z), and F·Fᵀ is diagonal. Quantization has no noise, so
        there it is the nearest x that lies in y's cells.
        """
        z = picture.ravel()
        told = self._told
        if isinstance(told, Quantizer):
            x = z.clip(self._y - told.half_width, self._y + told.half_width)
        else:
            x = z + told.adjoint((self._y - told(z)) / (told.gains + weight))
        return x.reshape(self.shape)


photo_problem = large_cache(2)(PhotoProblem)


def _degradation(s: RestoreSettings, channels: int) -> PhotoDegradation:
    """Give the F that the methods are told."""
    size = s.framing.size
    match s.task:
        case "deblur":
            return Blur(s.told_blur, channels, size)
        case "inpaint":
            return Mask(s.hidden_in_photo(), channels)
        case "superresolve":
            height, width = size
            return Shrink((math.ceil(height / s.factor), math.ceil(width / s.factor)), channels, size)
        case "dequantize":
            return Quantizer(s.bits)
    return Identity()


def _as_observation(degraded: Array, degrade: PhotoDegradation) -> Array:
    """Give y for a picture that is degraded already."""
    if isinstance(degrade, Blur):
        return degrade.as_observed(degraded)
    if isinstance(degrade, Shrink):
        return degraded
    return degrade(degraded)  # Masking or quantizing a second time loses nothing more.


def _as_pixels(y: Array, degrade: PhotoDegradation) -> Array:
    """Give y as a row with the size of the restored picture."""
    if isinstance(degrade, Separable):
        return degrade.as_pixels(y)
    if isinstance(degrade, Mask):
        return degrade.adjoint(y)
    return y


def _blurred(picture: Array, sd: float) -> Array:
    height, width, channels = picture.shape
    blur = Blur(sd, channels, (height, width))
    return blur.as_pixels(blur(picture.ravel())).reshape(picture.shape)


def _denoised_at_two_sizes(prior: PatchPrior, noisy: Array, sd: float) -> Array:
    """Give the denoised picture, with its slow changes taken from a denoised copy of half the size.

    A patch cannot see a blotch of noise that is larger than itself, and at half the size it covers more.
    """
    height, width, channels = noisy.shape
    half_size = (height + 1) // 2, (width + 1) // 2
    shrink = Shrink(half_size, channels, (height, width))
    small = shrink(noisy.ravel()).reshape(*half_size, channels)
    fine = prior.denoised(noisy, sd, _LAST_STRIDE)
    coarse = prior.denoised(small, sd / 2, _LAST_STRIDE)  # A mean of four pixels has half the noise.
    correction = shrink.as_pixels(coarse.ravel() - shrink(fine.ravel())).reshape(noisy.shape)
    return fine + _blurred(correction, _BLOTCH_BLUR_SD)


def _smooth_fill(observed: Array, seen: Array) -> Array:
    """Give the picture with each hidden pixel as a mean of the seen ones, in which the nearest count most.

    This is normalised convolution: the blurred picture, divided by the blurred mask of seen pixels. Blurs of
    several widths are summed, and each counts in proportion to 1/sd⁴.
    """
    stacked = np.dstack([observed, seen]).astype(np.float32)  # The mask is the last channel.
    sums = 1e-9 * stacked.mean(axis=(0, 1), dtype=float)  # Where no blur reaches, this gives the mean.
    for sd in _FILL_BLUR_SDS:
        blurred = _blurred(stacked, sd)
        reaches = blurred[..., -1:] > _FILL_LEAST_SEEN
        sums = sums + np.where(reaches, blurred, 0) * (min(_FILL_BLUR_SDS) / sd) ** 4
    filled = sums[..., :-1] / sums[..., -1:]
    return np.where(seen[..., None], observed, filled).astype(np.float32)


def noise_in(picture: Array) -> float:
    """Give an estimate of the sd of a picture's white noise.

    It is the median size of the finest diagonal Haar wavelet coefficients, in which little else lies.
    """
    diagonal = np.diff(np.diff(picture, axis=0), axis=1) / 2
    return float(np.median(np.abs(diagonal))) / _MEDIAN_OF_NORMAL_SIZE
