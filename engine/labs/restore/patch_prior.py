"""A Gaussian mixture over the small square patches of photographs, after Zoran and Weiss (2011).

Each channel's mean is taken out of a patch, and every component has a mean of zero.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.lab_common.bundled import bundled_arrays
from estlab.engine.numerics.picture_space import LUMINANCE

PATCH = 8  # pixels a side

_CHOOSING_RANK = 32  # A patch chooses its component by this many directions, and by the sum of the others.
_AT_ONCE = 6000  # patches, which bounds the memory


@dataclass(frozen=True, eq=False)
class PatchPrior:
    """A patch is a row of (channel, row, column). Each covariance is held as its eigenvectors and values."""

    weights: Array  # (components,)
    variances: Array  # (components, size), with the largest first
    directions: Array  # (components, size, size), as rows

    @classmethod
    def of(cls, weights: Array, covariances: Array) -> Self:
        values, vectors = np.linalg.eigh(covariances)
        directions = np.ascontiguousarray(vectors[..., ::-1].mT, np.float32)
        return cls(weights, values[:, ::-1].clip(0).astype(np.float32), directions)

    def likeliest(self, patches: Array, noise_sd: float) -> Array:
        """Give the component that explains each noisy patch best."""
        count, size = self.variances.shape
        leading, others = np.split(self.variances + noise_sd**2, [_CHOOSING_RANK], axis=1)
        rest = others.mean(axis=1, keepdims=True)
        scales = np.sqrt((1 / rest - 1 / leading).clip(0))
        along = patches @ (self.directions[:, :_CHOOSING_RANK] * scales[..., None]).reshape(-1, size).T
        along = along.reshape(len(patches), count, -1)
        squares = np.vecdot(patches, patches)[:, None] / rest.T - np.einsum("nkr,nkr->nk", along, along)
        volumes = np.log(leading).sum(axis=1) + others.shape[1] * np.log(rest[:, 0])
        return (squares + volumes - 2 * np.log(self.weights)).argmin(axis=1)

    def filtered(self, patches: Array, noise_sd: float) -> tuple[Array, Array]:
        """Give each patch's LMMSE estimate under its likeliest component, and a weight for its precision."""
        chosen, found = self.likeliest(patches, noise_sd), np.empty_like(patches)
        gains = self.variances / (self.variances + noise_sd**2)
        for component in np.unique(chosen):
            some, used = chosen == component, gains[component] > 0.003
            directions = self.directions[component, used]
            found[some] = (patches[some] @ directions.T * gains[component, used]) @ directions
        return found, (1 / (3 + gains.sum(axis=1)))[chosen]

    def denoised(self, picture: Array, noise_sd: float, stride: int, shift: int = 0) -> Array:
        """Filter the patches of a (height, width, channels) picture, and average them where they overlap.

        The patches lie `stride` pixels apart, on a grid that is moved by `shift`.
        """
        (height, width, channels), margin = picture.shape, PATCH // 2 + shift % stride
        edges = (margin, PATCH // 2 + stride)
        padded = np.pad(picture.transpose(2, 0, 1), ((0, 0), edges, edges), mode="symmetric")
        windows = sliding_window_view(padded, (PATCH, PATCH), (1, 2))[:, ::stride, ::stride]
        sums = np.zeros((channels + 1, *padded.shape[1:]), np.float32)  # The last sums the weights.
        across = windows.shape[2]
        for first in range(0, windows.shape[1], band := max(1, _AT_ONCE // across)):
            raise_if_cancelled()
            patches = (
                windows[:, first : first + band].transpose(1, 2, 0, 3, 4).reshape(-1, channels, PATCH**2)
            )
            means = patches.mean(axis=2, keepdims=True)
            found, weights = self.filtered((patches - means).reshape(len(patches), -1), noise_sd)
            parts = np.ones((len(patches), channels + 1, PATCH**2), np.float32)
            parts[:, :-1] = found.reshape(patches.shape) + means
            parts *= weights[:, None, None]
            parts = parts.reshape(-1, across, channels + 1, PATCH, PATCH).transpose(3, 4, 2, 0, 1)
            for row, column in np.ndindex(PATCH, PATCH):
                places = sums[:, first * stride + row :: stride, column::stride]
                places[:, : parts.shape[3], :across] += parts[row, column]
        sums = sums[:, margin : margin + height, margin : margin + width]
        return (sums[:-1] / sums[-1]).transpose(1, 2, 0)


@large_cache(4)
def built_in_prior(method: str, channels: int) -> PatchPrior:
    """Give the mixture, or for "lmmse" the one Gaussian that has the mixture's covariance."""
    arrays = bundled_arrays("patches")
    weights, roots = arrays["weights"], arrays["roots"].astype(np.float32)
    covariances = roots.mT @ roots + arrays["rest"][:, None, None] * np.eye(roots.shape[2], dtype=np.float32)
    if channels == 1:
        to_grey = np.kron(LUMINANCE, np.eye(PATCH**2, dtype=np.float32))
        covariances = to_grey @ covariances @ to_grey.T
    if method == "lmmse":
        return PatchPrior.of(np.ones(1), np.tensordot(weights, covariances, 1)[None])
    return PatchPrior.of(weights, covariances)
