"""Restoration with a diffusion model as the prior. It only approximates that prior's posterior.

The method is DiffPIR (Zhu et al., 2023). A run starts from noise, and at each of a falling series of σ it

    1. denoises:        d = D(x, σ)
    2. consults y:      c = E[codes | y], as if their prior were N(d, v·I) with v = σ²/2
    3. adds less noise: x ← c + σ′·(0.8·(x − d)/σ + 0.6·w)

Here σ′ is the next level. The new noise is partly that which step 1 removed, and partly fresh noise w.
All that y says of the codes is a Gaussian likelihood, exp(bᵀ·c − cᵀ·G·c/2): see `LeadingCodes`. So step 2 is

    c = (I + v·G)⁻¹·(d + v·b).

The estimate is the mean of several runs.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.linalg import block_diag

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.labs.restore.linear_restoration import Estimate, LeadingCodes, LinearRestorer
from estlab.engine.numerics.picture_diffusion import PictureDiffusion
from estlab.engine.numerics.picture_space import CODE_SIZE, SIDE, Space, with_channels

RUNS = 8
# These were tuned on faces that are neither trained on nor held out.
STEPS = 40
_DOUBT = 0.5  # This is v/σ².
_FRESH = 0.6  # The fresh part of each step's noise has this sd.
_KEPT = 0.8  # The kept part has this sd, so that the two variances add up to 1.
_FIRST_LEVEL = 0.5  # The first σ is this share of the highest that the denoiser knows.


class Stage(NamedTuple):
    """One level of all the runs. The arrays are (the priors' codes, pictures · RUNS)."""

    sigma: float
    noisy: Array  # x
    consulted: Array  # c


class DiffusionRule:
    """Turns a linear rule's estimate into runs of the sampler, and those into pictures.

    The codes of a prior need not be those of the linear rule, since a user's model may have other
    components. The two are tied by: the rule's leading codes = offset + the priors' codes · M.
    """

    def __init__(
        self, rule: LinearRestorer, priors: Sequence[PictureDiffusion], spaces: Sequence[Space]
    ) -> None:
        """There is a prior for each picture in x, and the space in which the rule has its codes."""
        self._priors = priors
        columns: list[int] = []
        offsets = []
        mappings = []
        first_code = 0
        for prior, space in zip(priors, spaces, strict=True):
            count = min(int(np.count_nonzero(space.variances)), CODE_SIZE)
            to_codes = space.basis[:count].T / np.sqrt(space.variances[:count])
            channels = len(space.mean) // SIDE**2
            offsets.append((with_channels(prior.mean, channels) - space.mean) @ to_codes)
            mappings.append(with_channels(prior.patterns, channels) @ to_codes)
            columns += range(first_code, first_code + count)
            first_code += len(space.basis)
        self._leading = LeadingCodes(rule, columns)
        self._offset = np.concatenate(offsets)
        self._mapping = block_diag(*mappings)  # M

        # Along the eigenvectors of G, step 2 is a division, whatever v is.
        information = self._mapping @ self._leading.information @ self._mapping.T
        eigenvalues, self._axes = np.linalg.eigh(information)
        self._eigenvalues = eigenvalues.clip(0)[:, None]

        highest = max(prior.denoiser.highest_level for prior in priors)
        lowest = max(prior.denoiser.lowest_level for prior in priors)
        self._levels = np.geomspace(_FIRST_LEVEL * highest, lowest, STEPS).tolist()

    def stages(self, linear: Estimate, rng: Generator) -> Iterator[Stage]:
        """Yield each level of the RUNS runs of each picture of the linear rule's estimate.

        All pictures get the same noise, so a picture's result does not depend on the others.
        """
        pictures = len(linear.codes)
        pull = (self._leading.pull(linear) - self._offset @ self._leading.information) @ self._mapping.T
        pull_along_axes = (pull @ self._axes).T.repeat(RUNS, axis=1)  # This is b, along G's eigenvectors.
        consulted = np.zeros(pull_along_axes.shape, np.float32)

        def fresh_noise() -> Array:
            return np.tile(rng.standard_normal((len(consulted), RUNS), np.float32), pictures)

        noise = fresh_noise()
        for sigma in self._levels:
            raise_if_cancelled()
            noisy = consulted + sigma * noise
            denoised = self._denoised(noisy, sigma)
            variance = _DOUBT * sigma**2
            along_axes = self._axes.T @ denoised + variance * pull_along_axes
            consulted = (self._axes @ (along_axes / (1 + variance * self._eigenvalues))).astype(np.float32)
            noise = _KEPT * (noisy - denoised) / sigma + _FRESH * fresh_noise()
            yield Stage(sigma, noisy, consulted)

    def _denoised(self, noisy: Array, sigma: float) -> Array:
        """Give D(x, σ). Each picture in x is denoised by its own prior."""
        parts = zip(self._priors, np.split(noisy, len(self._priors)), strict=True)
        return np.vstack([prior.denoise(codes, sigma) for prior, codes in parts])

    def ends(self, linear: Estimate, rng: Generator) -> Array:
        """Give (pictures, RUNS, the priors' codes): where each run ends."""
        for stage in self.stages(linear, rng):
            codes = stage.consulted
        return codes.T.reshape(len(linear.codes), RUNS, -1)

    def pictures(self, linear: Estimate, codes: Array) -> Array:
        """Give (count, pixels) for (count, the priors' codes). The linear rule adds the finer components.

        Its estimate is of as many pictures, or of one.
        """
        return self._leading.pictures(linear, self._offset + codes @ self._mapping)
