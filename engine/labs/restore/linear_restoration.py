"""The best linear restoration, from the mean and covariance of the training pictures.

A picture's codes are its principal components, each divided by its sd, so that their covariance is I.
The mixture and the network both work by changing the codes that a linear rule has estimated.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.linalg import block_diag, cho_factor, cho_solve, solve_triangular

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.labs.restore.degradations import Linear, Quantizer
from estlab.engine.numerics.picture_space import Space, as_rows

LEADING = 256  # Only so many codes of a picture get more than a Gaussian model.

_RIDGE = 0.012  # times the squared width of a cell
_SPARE = 40
_FEW_PICTURES = 5000  # below this, the ridge grows in proportion


def codes_of(space: Space, rows: Array, count: int | None = None) -> Array:
    """Give the first `count` codes of each picture. Bytes are taken a block at a time."""
    basis = space.basis[:count] / np.sqrt(space.variances[:count, None].clip(1e-12))
    found = []
    for block in np.array_split(rows, len(rows) // 1000 + 1):
        raise_if_cancelled()
        found.append(((as_rows(block) if block.dtype == np.uint8 else block) - space.mean) @ basis.T)
    return np.concatenate(found)


class Estimate(NamedTuple):
    pictures: Array
    codes: Array


class LinearRule(ABC):
    root: Array  # (codes, pixels): the picture that each code stands for

    @abstractmethod
    def __call__(self, y: Array) -> Estimate: ...

    @abstractmethod
    def error(self, some: slice) -> Array:
        """Give some columns of the covariance of the codes' error."""

    def shift(self, change: Array) -> Array:
        """Tell how the estimated pictures move when their codes are changed."""
        return change @ self.root


class GaussianRule(LinearRule):
    """x̂ = μ + C Fᵀ (F C Fᵀ + σ²I)⁻¹ (y − Fμ), for independent pictures that lie one after the other in x.

    C is low rank plus a multiple of I, and F Fᵀ is diagonal, so only a small matrix is inverted.
    """

    def __init__(self, spaces: Sequence[Space], degrade: Linear, noise_sd: float) -> None:
        self._degrade, self._noise_sd = degrade, noise_sd
        self._mean = np.concatenate([space.mean for space in spaces])
        self.root = block_diag(*(np.sqrt(space.variances)[:, None] * space.basis for space in spaces))
        self._rest = np.concatenate([np.full(len(space.mean), space.rest) for space in spaces])
        self._precision = 1 / (noise_sd**2 + degrade.gains * self._rest.mean() + 1e-12)
        self._seen = degrade(self.root).astype(float)
        raise_if_cancelled()
        weighted = self._seen * np.sqrt(self._precision)
        self._factor = cho_factor(weighted @ weighted.T + np.eye(len(weighted)))

    def __call__(self, y: Array) -> Estimate:
        weighted = (y - self._degrade(self._mean)) * self._precision
        codes = cho_solve(self._factor, self._seen @ weighted.T).T
        return Estimate(self._mean + self._rest * self._degrade.adjoint(weighted) + self.shift(codes), codes)

    def error(self, some: slice) -> Array:
        return cho_solve(self._factor, np.eye(len(self.root))[:, some])

    def shift(self, change: Array) -> Array:
        """What the codes explain of y is no longer laid to the rest of the picture."""
        return change @ self.root - self._rest * self._degrade.adjoint(change @ self._seen * self._precision)

    @cached_property
    def _gain(self) -> Array:
        return self.error(np.s_[:]).dot(self._seen * self._precision).astype(np.float32)

    def codes(self, y: Array) -> Array:
        """Estimate only the codes, and in single precision, which is quicker for thousands of pictures."""
        return (y - self._degrade(self._mean)) @ self._gain.T

    def drawn_errors(self, count: int, rng: Generator) -> Estimate:
        """Restore pictures that are drawn from the Gaussian itself, and give truth less estimate."""
        codes = rng.standard_normal((count, len(self.root)))
        x = (
            self._mean
            + codes @ self.root
            + np.sqrt(self._rest) * rng.standard_normal((count, len(self._rest)))
        )
        clean = self._degrade(x)
        found = self(clean + self._noise_sd * rng.standard_normal(clean.shape))
        return Estimate(x - found.pictures, codes - found.codes)


class QuantizedRule(LinearRule):
    """x̂ = μ + C_xq (C_qq + λI)⁻¹ (y − μ_q), with the moments of the training pairs (x, q(x)).

    Quantization error is far from white noise, and a rule that took it for that would lose unfairly.
    The ridge drops the part of y that the pairs do not span. A few pictures that are kept out of the
    fit decide how much of that part to put back, and how far to trust the rest.
    """

    def __init__(self, training: Array, space: Space, quantize: Quantizer) -> None:
        """training: bytes."""
        spare, rows = np.split(training.reshape(len(training), -1), [min(_SPARE, len(training) // 4)])
        self._rows, self._space = rows, space
        self.root = np.sqrt(space.variances[:LEADING, None]) * space.basis[:LEADING]
        self._shades = quantize(np.arange(256, dtype=np.float32) / 255)
        self._varies = self._shades[rows.min(axis=0)] < self._shades[rows.max(axis=0)]
        self._middle = np.zeros(self._varies.sum(), np.float32)
        self._middle += sum(seen.sum(axis=0, dtype=float) for _, seen in self._pairs()) / len(rows)
        scatter = np.zeros((len(self._middle),) * 2, np.float32)
        for _, seen in self._pairs():
            scatter += seen.T @ seen
        # Single precision needs a floor under the ridge.
        ridge = max(_RIDGE / quantize.cells**2, 1e-5) * max(len(rows), _FEW_PICTURES)
        scatter[np.diag_indices(len(scatter))] += ridge
        self._factor = cho_factor(scatter.T, overwrite_a=True, check_finite=False)
        x = as_rows(spare)
        corrections = self._corrections(y := quantize(x)).reshape(2, -1)
        self._trust = np.linalg.lstsq(corrections.T.astype(float), (x - y).ravel())[0].clip(0, 1)

    def _pairs(self) -> Iterator[tuple[Array, Array]]:
        for block in np.array_split(self._rows, len(self._rows) // 2000 + 1):
            raise_if_cancelled()
            yield block, self._shades[block.compress(self._varies, axis=1)] - self._middle

    def _corrections(self, y: Array) -> Array:
        """Give two weighted sums of the training pairs, which add up to the ridge estimate less y."""
        solved = cho_solve(self._factor, (y[:, self._varies] - self._middle).T, check_finite=False)
        weights = np.concatenate([seen @ solved for _, seen in self._pairs()]).T
        weights += 1 / len(self._rows) - weights.mean(axis=1, keepdims=True)
        clean, quantized = np.zeros((2, *y.shape), np.float32)
        for some in (np.s_[at : at + 1000] for at in range(0, len(self._rows), 1000)):
            clean += weights[:, some] @ as_rows(self._rows[some])
            quantized += weights[:, some] @ self._shades[self._rows[some]]
        return np.array([clean - quantized, quantized - y])

    def __call__(self, y: Array) -> Estimate:
        pictures = y + np.tensordot(self._trust, self._corrections(y), 1)
        return Estimate(pictures, codes_of(self._space, pictures, LEADING))

    @cached_property
    def left_out(self) -> tuple[Array, Array]:
        """Give each training picture's codes as the rule would estimate them without it, and the true ones.

        On its own pairs the rule looks far better than it is, so nothing could be learned from them.
        """
        clean, quantized, leverage, moments = [], [], [], np.float32(0)
        first, second = self._trust.tolist()
        for block, seen in self._pairs():
            clean.append(codes_of(self._space, block, LEADING))
            quantized.append(codes_of(self._space, self._shades[block], LEADING))
            moments = moments + seen.T @ (first * clean[-1] + (second - first) * quantized[-1])
            white = solve_triangular(self._factor[0], seen.T, "T", overwrite_b=True, check_finite=False)
            leverage.append(np.vecdot(white.T, white.T) + 1 / len(self._rows))
        x, y, own = np.concatenate(clean), np.concatenate(quantized), np.concatenate(leverage)[:, None]
        slopes = cho_solve(self._factor, moments, check_finite=False)
        target = first * x + (second - first) * y
        fitted = np.concatenate([seen @ slopes for _, seen in self._pairs()]) + target.mean(axis=0)
        return (1 - second) * y + (fitted - own * target) / (1 - own).clip(1e-4), x

    def error(self, some: slice) -> Array:
        """It is measured on the training pictures, and is never taken to be more than the prior's."""
        errors = np.subtract(*self.left_out, dtype=float)
        values, vectors = np.linalg.eigh(errors.T @ errors / len(errors))
        return (vectors * values.clip(1e-6, 1)) @ vectors[some].T
