"""Restoration with a generator: minimise ‖y − F(G(z))‖² / s² + ‖z‖² over z, from several starts.

The truth is never consulted. Latent vectors are columns: all the starts of one observation, then the next.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.random import Generator
from scipy.linalg import block_diag

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.labs.restore.degradations import Degradation, Linear
from estlab.engine.numerics.optimisers import Learner, adam
from estlab.engine.numerics.picture_space import CODE_SIZE, PictureGenerator

CANDIDATES = 2000
_SCREENED = 48  # candidates a start, where each must be judged pixel by pixel


class Search:
    """Several generators make pictures that lie one after the other in x."""

    def __init__(
        self, generators: Sequence[PictureGenerator], degrade: Degradation, tolerance: float, rng: Generator
    ) -> None:
        self._generators, self._degrade, self._weight = generators, degrade, tolerance**-2
        ends = list(accumulate((generator.latent_size for generator in generators), initial=0))
        self._latent_parts = [slice(*span) for span in pairwise(ends)]
        self._mean = np.concatenate([generator.mean for generator in generators])
        self._patterns = block_diag(*(generator.patterns for generator in generators))
        # A linear F makes the misfit a quadratic form in G's coefficients, whatever the size of y.
        linear = degrade if isinstance(degrade, Linear) else Linear()
        self._seen, self._seen_mean = linear(self._patterns), linear(self._mean)
        self._gram = self._seen @ self._seen.T
        self._candidates = rng.standard_normal((ends[-1], CANDIDATES), np.float32)
        self._candidate_codes = self._codes(self._candidates)
        self._candidate_squares = (self._candidate_codes * (self._gram @ self._candidate_codes)).sum(axis=0)

    def _codes(self, latent: Array) -> Array:
        parts = zip(self._generators, self._latent_parts, strict=True)
        return np.concatenate([g.network(g.weights, latent[part]) for g, part in parts])

    def pictures(self, latent: Array) -> Array:
        return self._mean + self._codes(latent).T @ self._patterns

    def starts(self, y: Array, restarts: int) -> Array:
        """For each row of y, pick the candidates that explain it best."""
        misfits = self._candidate_squares - 2 * (y - self._seen_mean) @ self._seen.T @ self._candidate_codes
        best = np.argsort(misfits, axis=1, kind="stable")
        if not isinstance(self._degrade, Linear):
            for row, order in zip(y, best[:, : _SCREENED * restarts], strict=True):
                pictures = self._mean + self._candidate_codes[:, order].T @ self._patterns
                order[:] = order[np.argsort(self._degrade.misfit(pictures, row)[0], kind="stable")]
        return self._candidates[:, best[:, :restarts].ravel()]

    def aim(self, y: Array, restarts: int) -> tuple[Array, Array]:
        """Prepare what `cost` needs of the observations, once for each start."""
        if not isinstance(self._degrade, Linear):
            return y.repeat(restarts, axis=0), np.zeros(0)
        surprise = y - self._seen_mean
        return (self._seen @ surprise.T).repeat(restarts, 1), np.vecdot(surprise, surprise).repeat(restarts)

    def cost(self, latent: Array, aim: tuple[Array, Array]) -> tuple[Array, Array]:
        """Give each column's cost, and its gradient."""
        parts = zip(self._generators, self._latent_parts, strict=True)
        tapes = [g.network.forward(g.weights, latent[part]) for g, part in parts]
        codes = np.concatenate([tape.output for tape in tapes])
        if isinstance(self._degrade, Linear):
            half = self._gram @ codes - aim[0]
            misfit, by_code = ((codes * (half - aim[0])).sum(axis=0) + aim[1]).clip(0), 2 * half
        else:
            misfit, by_pixel = self._degrade.misfit(self._mean + codes.T @ self._patterns, aim[0])
            by_code = self._patterns @ by_pixel.T
        seeds = by_code.reshape(len(tapes), CODE_SIZE, -1)
        by_latent = [
            g.network.by_input(tape, g.network.pull_back(tape, seed))
            for g, tape, seed in zip(self._generators, tapes, seeds, strict=True)
        ]
        cost = self._weight * misfit + (latent * latent).sum(axis=0)
        return cost, self._weight * np.concatenate(by_latent) + 2 * latent

    def step(self, learner: Learner, aim: tuple[Array, Array], rate: float, steps: int) -> Learner:
        """Take one of `steps` steps of Adam, whose rate falls along a half cosine."""
        decay = 0.5 + 0.5 * float(np.cos(np.pi * learner.steps / steps))
        return adam(learner, self.cost(learner.weights, aim)[1], rate * decay, 0.9, 0.99)

    def restore(self, y: Array, restarts: int, rate: float, steps: int) -> Array:
        """For each row of y, give the picture of the start that ends with the lowest cost."""
        learner, aim = Learner(self.starts(y, restarts)), self.aim(y, restarts)
        for _ in range(steps):
            raise_if_cancelled()
            learner = self.step(learner, aim, rate, steps)
        winners = self.cost(learner.weights, aim)[0].reshape(len(y), restarts).argmin(axis=1)
        return self.pictures(learner.weights[:, winners + restarts * np.arange(len(y))])


def psnr(estimate: Array, truth: Array) -> Array:
    """Score in dB over the last axis, with the estimate clipped to [0, 1]. A perfect one gets 100."""
    error = np.mean((estimate.clip(0, 1) - truth) ** 2, axis=-1, dtype=float)
    return -10 * np.log10(np.maximum(error, 1e-10))
