"""A Gaussian mixture over the small square patches of photographs, as in EPLL (Zoran and Weiss, 2011).

A patch is a row, in the order (channel, row, column). Each channel's mean is taken out of it, and every
component has a mean of zero.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.lab_common.bundled import bundled_arrays
from estlab.engine.numerics.picture_space import LUMINANCE

PATCH = 8  # A patch has this many pixels a side.

_CHOOSING_RANK = 32  # A patch chooses its component by this many directions, and by the sum of the others.
_LEAST_GAIN = 0.003  # A direction that would keep less of a patch is skipped.
_GAIN_FLOOR = 3  # It is added to the sum of a patch's gains, so that no flat patch outweighs all the others.
_AT_ONCE = 6000  # More patches at once would only take more memory.


class Filtered(NamedTuple):
    patches: Array  # (count, size)
    weights: Array  # (count,): how much each counts where patches overlap


@dataclass(frozen=True, eq=False)
class PatchPrior:
    """Each component's covariance is held as its eigenvalues and eigenvectors."""

    weights: Array  # (components,)
    variances: Array  # (components, size), with the largest first
    directions: Array  # (components, size, size), as rows

    @classmethod
    def of(cls, weights: Array, covariances: Array) -> Self:
        """Give the mixture with these covariances, which are (components, size, size)."""
        values, vectors = np.linalg.eigh(covariances)
        directions = np.ascontiguousarray(vectors[..., ::-1].mT, np.float32)
        return cls(weights, values[:, ::-1].clip(0).astype(np.float32), directions)

    def likeliest(self, patches: Array, noise_sd: float) -> Array:
        """Give (count,): the likeliest component of each noisy patch.

        For speed, the smaller variances of a component are all replaced by their mean, `rest`. The squared
        Mahalanobis distance of a patch p is then ‖p‖²/rest − Σ (1/rest − 1/varianceᵢ)·(directionᵢ·p)².
        """
        components, size = self.variances.shape
        leading, others = np.split(self.variances + noise_sd**2, [_CHOOSING_RANK], axis=1)
        rest = others.mean(axis=1, keepdims=True)
        scales = np.sqrt((1 / rest - 1 / leading).clip(0))
        scaled_directions = (self.directions[:, :_CHOOSING_RANK] * scales[..., None]).reshape(-1, size)
        along = (patches @ scaled_directions.T).reshape(len(patches), components, -1)
        squares = np.vecdot(patches, patches)[:, None] / rest.T - np.einsum("nkr,nkr->nk", along, along)
        log_determinants = np.log(leading).sum(axis=1) + others.shape[1] * np.log(rest[:, 0])
        return (squares + log_determinants - 2 * np.log(self.weights)).argmin(axis=1)

    def filtered(self, patches: Array, noise_sd: float) -> Filtered:
        """Give each patch's LMMSE estimate under its likeliest component, and a weight for its precision.

        This is a Wiener filter: each direction is scaled by the gain variance/(variance + σ²). The
        estimate's squared error is σ² times the sum of the gains, so the weight falls with that sum.
        """
        chosen = self.likeliest(patches, noise_sd)
        gains = self.variances / (self.variances + noise_sd**2)
        estimates = np.empty_like(patches)
        for component in np.unique(chosen):
            members = chosen == component
            used = gains[component] > _LEAST_GAIN
            directions = self.directions[component, used]
            estimates[members] = (patches[members] @ directions.T * gains[component, used]) @ directions
        weights = 1 / (_GAIN_FLOOR + gains.sum(axis=1))
        return Filtered(estimates, weights[chosen])

    def denoised(self, picture: Array, noise_sd: float, stride: int, shift: int = 0) -> Array:
        """Give a picture that is (height, width, channels) with its patches filtered, and then averaged.

        The patches lie `stride` pixels apart, on a grid that is moved by `shift`.
        """
        height, width, channels = picture.shape
        before = PATCH // 2 + shift % stride
        margins = (before, PATCH // 2 + stride)
        padded = np.pad(picture.transpose(2, 0, 1), ((0, 0), margins, margins), mode="symmetric")
        windows = sliding_window_view(padded, (PATCH, PATCH), (1, 2))[:, ::stride, ::stride]
        _, down, across, _, _ = windows.shape

        sums = np.zeros((channels + 1, *padded.shape[1:]), np.float32)  # The last plane sums the weights.
        band = max(1, _AT_ONCE // across)
        for first in range(0, down, band):
            raise_if_cancelled()
            weighted = self._weighted_estimates(windows[:, first : first + band], noise_sd)
            _add_patches(sums[:, first * stride :], weighted, stride)
        sums = sums[:, before : before + height, before : before + width]
        return (sums[:-1] / sums[-1]).transpose(1, 2, 0)

    def _weighted_estimates(self, windows: Array, noise_sd: float) -> Array:
        """Give each window's estimate times its weight, with the weight itself as one more channel.

        The windows are (channels, down, across, PATCH, PATCH), and so is the result.
        """
        channels, down, across, _, _ = windows.shape
        count = down * across
        patches = windows.transpose(1, 2, 0, 3, 4).reshape(count, channels, PATCH**2)
        means = patches.mean(axis=2, keepdims=True)
        estimates, weights = self.filtered((patches - means).reshape(count, -1), noise_sd)
        weighted = np.ones((count, channels + 1, PATCH**2), np.float32)
        weighted[:, :-1] = estimates.reshape(patches.shape) + means
        weighted *= weights[:, None, None]
        return weighted.reshape(down, across, channels + 1, PATCH, PATCH).transpose(2, 0, 1, 3, 4)


def _add_patches(planes: Array, patches: Array, stride: int) -> None:
    """Add a grid of patches, (planes, down, across, PATCH, PATCH), to the planes, from their top left."""
    _, down, across, _, _ = patches.shape
    for row, column in np.ndindex(PATCH, PATCH):  # Each turn adds one pixel of every patch.
        places = planes[:, row::stride, column::stride]
        places[:, :down, :across] += patches[..., row, column]


@large_cache(4)
def built_in_prior(method: str, channels: int) -> PatchPrior:
    """Give the mixture that ships, or for "lmmse" the one Gaussian that has the mixture's covariance."""
    arrays = bundled_arrays("patches")
    weights = arrays["weights"]
    roots = arrays["roots"].astype(np.float32)
    identity = np.eye(roots.shape[2], dtype=np.float32)
    covariances = roots.mT @ roots + arrays["rest"][:, None, None] * identity
    if channels == 1:
        to_grey = np.kron(LUMINANCE, np.eye(PATCH**2, dtype=np.float32))
        covariances = to_grey @ covariances @ to_grey.T
    if method == "lmmse":
        return PatchPrior.of(np.ones(1), np.tensordot(weights, covariances, 1)[None])
    return PatchPrior.of(weights, covariances)
