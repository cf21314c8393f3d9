"""The best linear restoration (LMMSE), from the mean and covariance of the training pictures.

A picture's codes are its principal components, each divided by its sd, so that their covariance is I.
The mixture and the network both work by changing the codes that a linear rule has estimated.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.linalg import block_diag, cho_factor, cho_solve

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.core.parallel import in_parallel
from estlab.engine.labs.restore.degradations import Linear
from estlab.engine.numerics.picture_space import Space, as_rows, in_blocks

LEADING = 256  # Only so many codes of a picture get more than a Gaussian model.

Columns = slice | list[int]


def coding_basis(space: Space, count: int | None = None) -> Array:
    """Give (count, pixels): the rows that turn a picture, less the mean, into its first `count` codes."""
    return space.basis[:count] / np.sqrt(space.variances[:count, None].clip(1e-12))


def codes_of(space: Space, pictures: Array, count: int | None = None) -> Array:
    """Give (pictures, count): the first `count` codes, or all, of pictures that are bytes or rows."""
    basis = coding_basis(space, count)

    def codes_of_block(block: Array) -> Array:
        rows = as_rows(block) if block.dtype == np.uint8 else block
        return (rows - space.mean) @ basis.T

    return np.concatenate(list(in_parallel(codes_of_block, in_blocks(pictures))))


class Estimate(NamedTuple):
    pictures: Array  # (count, pixels)
    codes: Array  # (count, codes)


class CodePairs(NamedTuple):
    """The codes of training pictures, each as (pictures, codes)."""

    estimated: Array  # A linear rule finds these from the degraded picture.
    true: Array


class LinearRestorer(ABC):
    root: Array  # (codes, pixels): the picture that each code stands for

    @abstractmethod
    def __call__(self, y: Array) -> Estimate:
        """Give the estimate for each row of y."""

    @abstractmethod
    def error(self, columns: Columns) -> Array:
        """Give (codes, columns): some columns of the covariance of the estimated codes' error."""

    def shift(self, change: Array) -> Array:
        """Give (count, pixels): how the estimated pictures move when their codes change by `change`."""
        return change @ self.root


class LeadingCodes:
    """What y says about some of the codes, u, so that a better prior can be put on them.

    A linear rule's estimate û and its error covariance E say all of it:

        p(y | u) ∝ exp(bᵀ·u − uᵀ·G·u/2),    with G = E⁻¹ − I and b = E⁻¹·û

    The rest of the picture keeps its Gaussian prior.
    """

    def __init__(self, rule: LinearRestorer, columns: Columns) -> None:
        self._rule = rule
        self.columns = columns
        error = rule.error(columns)
        self._precision = np.linalg.inv(error[columns])  # E⁻¹
        self._carry = self._precision @ error.T  # It says how all the codes follow a change in u.
        self.information = self._precision - np.eye(len(self._precision))  # G

    def pull(self, linear: Estimate) -> Array:
        """Give b for each picture of the linear rule's estimate, as (pictures, columns)."""
        return linear.codes[:, self.columns] @ self._precision

    def pictures(self, linear: Estimate, codes: Array) -> Array:
        """Give the linear rule's pictures, moved so that u has these values."""
        change = codes - linear.codes[:, self.columns]
        return linear.pictures + self._rule.shift(change @ self._carry)


class GaussianRule(LinearRestorer):
    """x̂ = μ + C·Fᵀ·(F·C·Fᵀ + σ²·I)⁻¹·(y − F·μ), for independent pictures that lie one after the other in x.

    The prior is x = μ + Rᵀ·u + √rest·e, where R is `root`, u the codes and e white. So C = Rᵀ·R + rest·I.
    With S = R·Fᵀ, the observation is y = F·μ + Sᵀ·u + v. Here v holds e and the noise, and its precision P
    is diagonal, because F·Fᵀ is. Woodbury's identity then leaves only a matrix of the codes' size to invert:

        û = (I + S·P·Sᵀ)⁻¹·S·P·(y − F·μ)
        x̂ = μ + Rᵀ·û + rest·Fᵀ·P·(y − F·μ − Sᵀ·û)
    """

    def __init__(self, spaces: Sequence[Space], degrade: Linear, noise_sd: float) -> None:
        self._degrade = degrade
        self._noise_sd = noise_sd
        self._mean = np.concatenate([space.mean for space in spaces])
        self.root = block_diag(*(np.sqrt(space.variances)[:, None] * space.basis for space in spaces))
        self._rest = np.concatenate([np.full(len(space.mean), space.rest) for space in spaces])
        self._precision = 1 / (noise_sd**2 + degrade.gains * self._rest.mean() + 1e-12)  # P
        self._seen = degrade(self.root).astype(float)  # S
        raise_if_cancelled()
        weighted = self._seen * np.sqrt(self._precision)
        self._factor = cho_factor(weighted @ weighted.T + np.eye(len(weighted)))  # The matrix is I + S·P·Sᵀ.

    def __call__(self, y: Array) -> Estimate:
        weighted = (y - self._degrade(self._mean)) * self._precision
        codes = cho_solve(self._factor, self._seen @ weighted.T).T
        without_codes = self._mean + self._rest * self._degrade.adjoint(weighted)
        return Estimate(without_codes + self.shift(codes), codes)

    def error(self, columns: Columns) -> Array:
        """Give some columns of (I + S·P·Sᵀ)⁻¹."""
        return cho_solve(self._factor, np.eye(len(self.root))[:, columns])

    def shift(self, change: Array) -> Array:
        """Give the terms of x̂ that hold û. What the codes explain of y is no longer explained by e."""
        explained = change @ self._seen * self._precision
        return change @ self.root - self._rest * self._degrade.adjoint(explained)

    @cached_property
    def _gain(self) -> Array:
        """Give (I + S·P·Sᵀ)⁻¹·S·P."""
        return self.error(slice(None)).dot(self._seen * self._precision).astype(np.float32)

    def codes(self, y: Array) -> Array:
        """Give û alone, and in single precision, which is quicker for thousands of pictures."""
        return (y - self._degrade(self._mean)) @ self._gain.T

    def drawn_errors(self, count: int, rng: Generator) -> Estimate:
        """Give `count` draws of this rule's error, truth less estimate, under its own Gaussian prior.

        The error does not depend on y. So an estimate plus such an error is a draw from the posterior.
        """
        codes = rng.standard_normal((count, len(self.root)))
        white = rng.standard_normal((count, len(self._rest)))
        x = self._mean + codes @ self.root + np.sqrt(self._rest) * white
        clean = self._degrade(x)
        estimate = self(clean + self._noise_sd * rng.standard_normal(clean.shape))
        return Estimate(x - estimate.pictures, codes - estimate.codes)
