"""The posterior of a picture under a mixture prior. For a linear F it is exact.

`LeadingCodes` gives all that y says about the leading codes u:

    p(y | u) ∝ exp(bᵀ·u − uᵀ·G·u/2)

In component k, u = v + d. The component's own part is v = mₖ + Wₖᵀ·a, with a ~ N(0, I). The part
d ~ N(0, D) is shared by all the components, and is integrated out once:

    p(y | v) ∝ exp(cᵀ·v − vᵀ·M·v/2),    with T = (I + G·D)⁻¹, M = T·G and c = T·b

What is left for each component is a small Gaussian problem in a:

    a | y, k ~ N(Aₖ⁻¹·rₖ, Aₖ⁻¹),        with Aₖ = I + Wₖ·M·Wₖᵀ and rₖ = Wₖ·(c − M·mₖ)
    P(k | y) ∝ weightₖ·exp(cᵀ·mₖ − mₖᵀ·M·mₖ/2 + rₖᵀ·Aₖ⁻¹·rₖ/2) / √det Aₖ
    d | y, v ~ N(D·(c − M·v), D·T)
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from estlab.engine.core import Array
from estlab.engine.labs.restore.linear_restoration import Estimate, LeadingCodes, LinearRestorer
from estlab.engine.labs.restore.mixture import PictureMixture


class PicturePosterior(NamedTuple):
    """The posterior of each of several pictures, which is a mixture again."""

    linear: Estimate  # The posterior was made from this estimate.
    chances: Array  # P(k | y): (pictures, components)
    pull: Array  # c: (pictures, size)
    own_means: Array  # E[v | y, k]: (components, pictures, size)


class MixtureRule:
    """Turns a linear rule's estimate into the mixture's posterior, and that into pictures."""

    def __init__(self, rule: LinearRestorer, mixture: PictureMixture, first: int = 0) -> None:
        """The mixture is the prior of the codes from number `first` on."""
        self._mixture = mixture
        _, rank, size = mixture.roots.shape
        self._leading = LeadingCodes(rule, slice(first, first + size))

        information = self._leading.information  # G
        self._damping = np.linalg.inv(np.eye(size) + information * mixture.shared)  # T
        self._own_information = self._damping @ information  # M

        self._informed_roots = mixture.roots @ self._own_information  # Wₖ·M
        factor_precisions = np.eye(rank) + self._informed_roots @ mixture.roots.mT  # Aₖ
        self._whiteners = np.linalg.inv(np.linalg.cholesky(factor_precisions))  # Lₖ, where Lₖᵀ·Lₖ = Aₖ⁻¹
        log_determinants = np.linalg.slogdet(factor_precisions).logabsdet
        squares = np.vecdot(mixture.means @ self._own_information, mixture.means)
        self._fixed_log_odds = np.log(mixture.weights) - (log_determinants + squares) / 2

    def posterior(self, linear: Estimate) -> PicturePosterior:
        """Give each component's chance and mean, for each picture of the linear rule's estimate."""
        mixture = self._mixture
        pull = self._leading.pull(linear) @ self._damping.T
        residuals = mixture.roots @ pull.T - self._informed_roots @ mixture.means[..., None]  # rₖ
        white = self._whiteners @ residuals  # (components, rank, pictures)
        log_odds = self._fixed_log_odds + pull @ mixture.means.T + (white**2).sum(axis=1).T / 2
        own_means = mixture.means[:, None] + white.mT @ self._whiteners @ mixture.roots
        return PicturePosterior(linear, softmax(log_odds, axis=1), pull, own_means)

    def mean(self, posterior: PicturePosterior) -> Array:
        """Give (pictures, pixels): the posterior mean Σ P(k | y)·x̂ₖ, which is the MMSE estimate."""
        own = np.einsum("nk,kns->ns", posterior.chances, posterior.own_means)
        return self._leading.pictures(posterior.linear, self._with_shared(posterior, own))

    def likeliest(self, posterior: PicturePosterior) -> Array:
        """Give (pictures, pixels): the peak of the likeliest component.

        The tallest peak is a worse guess: in so many dimensions it belongs to a narrow, unlikely component.
        """
        chosen = posterior.chances.argmax(axis=1)
        return self._leading.pictures(posterior.linear, self._component_means(posterior, chosen))

    def drawn(self, posterior: PicturePosterior, errors: Estimate, rng: Generator) -> Array:
        """Give (draws, pixels): a draw from the posterior for each of the linear rule's drawn `errors`.

        The posterior is of as many pictures, or of one. The leading codes are drawn here, as k, then a,
        then d. The errors supply all the rest of the picture.
        """
        mixture = self._mixture
        count = len(errors.codes)
        _, rank, size = mixture.roots.shape
        thresholds = posterior.chances.cumsum(axis=1)[:, :-1]
        chosen = (thresholds < rng.random((count, 1))).sum(axis=1)

        normals = rng.standard_normal((count, 1, rank))
        own_deviation = (normals @ self._whiteners[chosen] @ mixture.roots[chosen])[:, 0]
        values, vectors = np.linalg.eigh(mixture.shared[:, None] * self._damping)  # The matrix is D·T.
        shared_deviation = rng.standard_normal((count, size)) @ (vectors * np.sqrt(values.clip(0))).T
        # The mean of d takes back a part of any deviation in v, which T accounts for.
        codes = self._component_means(posterior, chosen) + own_deviation @ self._damping + shared_deviation
        without_errors = codes - errors.codes[:, self._leading.columns]
        return errors.pictures + self._leading.pictures(posterior.linear, without_errors)

    def _with_shared(self, posterior: PicturePosterior, own: Array) -> Array:
        """Give v + E[d | y, v]. It is linear in v, so it may follow the averaging of components."""
        return own + (posterior.pull - own @ self._own_information) * self._mixture.shared

    def _component_means(self, posterior: PicturePosterior, chosen: Array) -> Array:
        """Give E[u | y, k] for each chosen k. There is one for each picture, or many for a single picture."""
        pictures = np.arange(len(chosen)) % len(posterior.chances)
        return self._with_shared(posterior, posterior.own_means[chosen, pictures])
