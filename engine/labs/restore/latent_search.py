"""Restoration with a generator: minimise J(z) = ‖y − F(G(z))‖²/s² + ‖z‖² with Adam, from several starts.

This is the fast form of equations.py. The truth is never consulted.

G(z) = mean + codes(z)·patterns, where `codes` is a network. Latent vectors and codes are columns: all the
starts of one observation, and then those of the next. Pictures and observations are rows.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.linalg import block_diag

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.labs.restore.degradations import Degradation, Identity, Linear, Misfit
from estlab.engine.numerics.optimisers import Learner, adam
from estlab.engine.numerics.picture_space import PictureGenerator

CANDIDATES = 2000  # The best of this many random z become the starts.

_SCREENED = 48  # For a nonlinear F, only so many candidates for each start are judged pixel by pixel.
_ADAM_BETAS = (0.9, 0.99)

Aim = Callable[[Array], Misfit]  # It gives the misfit of each column of codes to its own observation.


class Cost(NamedTuple):
    values: Array  # (columns,): J of each latent vector
    gradient: Array  # (latent size, columns)


class Search:
    """The search under one F. Several generators make pictures that lie one after the other in x."""

    def __init__(
        self, generators: Sequence[PictureGenerator], degrade: Degradation, tolerance: float, rng: Generator
    ) -> None:
        """`tolerance` is the s in J."""
        self._generators = generators
        self._degrade = degrade
        self._misfit_weight = tolerance**-2
        self._latent_ends = np.cumsum([generator.latent_size for generator in generators])
        self._mean = np.concatenate([generator.mean for generator in generators])
        self._patterns = block_diag(*(generator.patterns for generator in generators))

        # A linear F makes the misfit a quadratic form in the codes, whatever the size of y.
        # For quantization, the identity stands in to rank the candidates roughly.
        linear = degrade if isinstance(degrade, Linear) else Identity()
        self._seen_patterns = linear(self._patterns)
        self._seen_mean = linear(self._mean)
        self._gram = self._seen_patterns @ self._seen_patterns.T

        self._candidates = rng.standard_normal((self._latent_ends[-1], CANDIDATES), np.float32)
        self._candidate_codes = self._codes(self._candidates)
        self._candidate_squares = (self._candidate_codes * (self._gram @ self._candidate_codes)).sum(axis=0)

    def _with_generators(self, latent: Array) -> list[tuple[PictureGenerator, Array]]:
        """Give each generator with its own rows of the latent vectors."""
        return list(zip(self._generators, np.split(latent, self._latent_ends[:-1]), strict=True))

    def _codes(self, latent: Array) -> Array:
        """Give (codes, columns): the outputs of the generators' networks, one above the other."""
        return np.concatenate([g.network(g.weights, z) for g, z in self._with_generators(latent)])

    def _pictures_of(self, codes: Array) -> Array:
        """Give the pictures, (samples, pixels), of codes that are columns."""
        return self._mean + codes.T @ self._patterns

    def pictures(self, latent: Array) -> Array:
        """Give G(z) for each column, as (columns, pixels)."""
        return self._pictures_of(self._codes(latent))

    def starts(self, y: Array, restarts: int) -> Array:
        """Give (latent size, len(y)·restarts): for each row of y, the candidates that explain it best."""
        # This is the misfit without ‖y − F(mean)‖², which is the same for every candidate.
        crossed = 2 * (y - self._seen_mean) @ self._seen_patterns.T @ self._candidate_codes
        ranking = np.argsort(self._candidate_squares - crossed, axis=1, kind="stable")
        if not isinstance(self._degrade, Linear):
            screened = ranking[:, : _SCREENED * restarts]
            ranking = np.array([self._ranked(some, row) for some, row in zip(screened, y, strict=True)])
        return self._candidates[:, ranking[:, :restarts].ravel()]

    def _ranked(self, numbers: Array, y: Array) -> Array:
        """Give these candidates' numbers in the order of their true misfit to one observation."""
        pictures = self._pictures_of(self._candidate_codes[:, numbers])
        return numbers[np.argsort(self._degrade.misfit(pictures, y).squared, kind="stable")]

    def aim(self, y: Array, restarts: int) -> Aim:
        """Give the misfit to these observations as a function of the codes, with `restarts` columns each."""
        if not isinstance(self._degrade, Linear):
            return partial(self._misfit_in_pixels, y=y.repeat(restarts, axis=0))
        surprise = y - self._seen_mean
        pull = (self._seen_patterns @ surprise.T).repeat(restarts, axis=1)
        constant = np.vecdot(surprise, surprise).repeat(restarts)
        return partial(self._misfit_in_codes, pull=pull, constant=constant)

    def _misfit_in_pixels(self, codes: Array, y: Array) -> Misfit:
        """Give the misfit under any F, by forming the pictures."""
        squared, by_pixel = self._degrade.misfit(self._pictures_of(codes), y)
        return Misfit(squared, self._patterns @ by_pixel.T)

    def _misfit_in_codes(self, codes: Array, pull: Array, constant: Array) -> Misfit:
        """Give the misfit under a linear F, which is cᵀ·gram·c − 2·cᵀ·pull + constant for the codes c."""
        half_gradient = self._gram @ codes - pull
        squared = (codes * (half_gradient - pull)).sum(axis=0) + constant
        return Misfit(squared.clip(0), 2 * half_gradient)

    def cost(self, latent: Array, aim: Aim) -> Cost:
        """Give J of each column, and its gradient by backpropagation through the generators."""
        tapes = [g.network.forward(g.weights, z) for g, z in self._with_generators(latent)]
        misfit = aim(np.concatenate([tape.output for tape in tapes]))
        by_codes = np.split(misfit.gradient, len(tapes))
        by_latent = [
            g.network.by_input(tape, g.network.pull_back(tape, by_code))
            for g, tape, by_code in zip(self._generators, tapes, by_codes, strict=True)
        ]
        values = self._misfit_weight * misfit.squared + (latent * latent).sum(axis=0)
        return Cost(values, self._misfit_weight * np.concatenate(by_latent) + 2 * latent)

    def step(self, learner: Learner, aim: Aim, rate: float, steps: int) -> Learner:
        """Give the latent vectors after one more of `steps` steps. The rate falls along a half cosine."""
        decay = 0.5 + 0.5 * float(np.cos(np.pi * learner.steps / steps))
        return adam(learner, self.cost(learner.weights, aim).gradient, rate * decay, *_ADAM_BETAS)

    def restore(self, y: Array, restarts: int, rate: float, steps: int) -> Array:
        """Give (len(y), pixels): for each row of y, G(z) of the start that ends with the lowest cost."""
        learner = Learner(self.starts(y, restarts))
        aim = self.aim(y, restarts)
        for _ in range(steps):
            raise_if_cancelled()
            learner = self.step(learner, aim, rate, steps)
        costs = self.cost(learner.weights, aim).values.reshape(len(y), restarts)
        winning_columns = restarts * np.arange(len(y)) + costs.argmin(axis=1)
        return self.pictures(learner.weights[:, winning_columns])
