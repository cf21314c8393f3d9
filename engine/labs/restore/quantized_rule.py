"""The linear rule for quantized pictures: a ridge regression from quantized to clean training pictures.

Quantization error is far from white noise, and a rule that took it for that would lose unfairly.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.core.parallel import in_parallel
from estlab.engine.labs.restore.degradations import Quantizer
from estlab.engine.labs.restore.linear_restoration import (
    LEADING,
    CodePairs,
    Columns,
    Estimate,
    LinearRestorer,
    codes_of,
)
from estlab.engine.numerics.picture_space import Space, as_rows, in_blocks

_RIDGE = 0.012  # Each picture adds this many squared widths of a cell to λ.
_LEAST_RIDGE = 1e-5  # Single precision needs this floor under it.
_FEW_PICTURES = 5000  # Fewer pictures get the total ridge of so many, and so more for each.
_SPARE = 40  # So many pictures are kept out of the fit, but at most a quarter.
_AT_ONCE = 1000  # More pictures at once would only take more memory.


Result = TypeVar("Result")


class _BlockCodes(NamedTuple):
    """What `left_out` needs of one block of training pictures."""

    clean: Array  # (count, codes)
    quantized: Array  # (count, codes)
    leverages: Array  # (count,)
    moments: Array  # (varying pixels, codes): Σ input·targetᵀ


class QuantizedRule(LinearRestorer):
    """Ridge regression on the training pairs (xₜ, qₜ), in its dual form: a weighted sum of the pictures.

        μ + C_xq·(C_qq + λ·I)⁻¹·(y − μ_q) = Σ wₜ·xₜ

    The ridge drops the part of y that the pairs do not span. So the estimate is y with two corrections:

        x̂ = y + a·Σ wₜ·(xₜ − qₜ) + b·(Σ wₜ·qₜ − y)

    a = b = 1 gives the ridge estimate, and a = b = 0 gives y. Least squares on a few spare pictures
    chooses a and b, which the code calls the trust in each correction.
    """

    def __init__(self, training: Array, space: Space, quantize: Quantizer) -> None:
        """`training` is pictures in bytes."""
        spare_count = min(_SPARE, len(training) // 4)
        spare, self._rows = np.split(training.reshape(len(training), -1), [spare_count])
        self._space = space
        self.root = np.sqrt(space.variances[:LEADING, None]) * space.basis[:LEADING]
        self._quantized = quantize(np.arange(256, dtype=np.float32) / 255)  # A byte indexes it.
        # A pixel that is in the same cell in every picture tells nothing, and is left out.
        self._varies = self._quantized[self._rows.min(axis=0)] < self._quantized[self._rows.max(axis=0)]
        self._input_mean = self._mean_of_inputs()
        self._factor = self._factor_of_scatter(quantize.cells)
        self._trust = self._best_trust(as_rows(spare), quantize)

    def _by_block(self, work: Callable[[Array], Result]) -> Iterator[Result]:
        """Give the result of `work` on each block of clean training pictures, (count, pixels) of bytes."""
        return in_parallel(work, in_blocks(self._rows, 2 * _AT_ONCE))

    def _uncentred_inputs(self, clean: Array) -> Array:
        """Give (count, varying pixels): the pictures quantized. They are made anew, since they are large."""
        return self._quantized[clean.compress(self._varies, axis=1)]

    def _inputs(self, clean: Array) -> Array:
        """Give the same, less their mean."""
        inputs = self._uncentred_inputs(clean)
        inputs -= self._input_mean
        return inputs

    def _mean_of_inputs(self) -> Array:
        """Give μ_q."""
        sums = list(self._by_block(lambda clean: self._uncentred_inputs(clean).sum(axis=0, dtype=float)))
        return (np.sum(sums, axis=0) / len(self._rows)).astype(np.float32)

    def _factor_of_scatter(self, cells: int) -> tuple[Array, bool]:
        """Give the Cholesky factor of n·(C_qq + λ·I), as `cho_solve` takes it."""

        def scatter_of(clean: Array) -> Array:
            inputs = self._inputs(clean)
            return inputs.T @ inputs

        size = len(self._input_mean)
        scatter = np.zeros((size, size), np.float32)
        for part in self._by_block(scatter_of):
            scatter += part
        ridge = max(_RIDGE / cells**2, _LEAST_RIDGE) * max(len(self._rows), _FEW_PICTURES)
        scatter[np.diag_indices(size)] += ridge
        return cho_factor(scatter.T, overwrite_a=True, check_finite=False)

    def _best_trust(self, x: Array, quantize: Quantizer) -> Array:
        """Give the a and b in [0, 1] that restore the spare pictures x best."""
        y = quantize(x)
        corrections = self._corrections(y).reshape(2, -1)
        trust, *_ = np.linalg.lstsq(corrections.T.astype(float), (x - y).ravel())
        return trust.clip(0, 1)

    def _inputs_times(self, matrix: Array) -> Array:
        """Give all the training pictures' `_inputs` times a matrix."""
        return np.concatenate(list(self._by_block(lambda clean: self._inputs(clean) @ matrix)))

    def _corrections(self, y: Array) -> Array:
        """Give (2, len(y), pixels): Σ wₜ·(xₜ − qₜ) and Σ wₜ·qₜ − y."""
        solved = cho_solve(self._factor, (y[:, self._varies] - self._input_mean).T, check_finite=False)
        weights = self._inputs_times(solved).T
        weights += 1 / len(self._rows) - weights.mean(axis=1, keepdims=True)  # Each row then sums to 1.
        clean = np.zeros(y.shape, np.float32)
        quantized = np.zeros(y.shape, np.float32)
        for first in range(0, len(self._rows), _AT_ONCE):
            some = slice(first, first + _AT_ONCE)
            clean += weights[:, some] @ as_rows(self._rows[some])
            quantized += weights[:, some] @ self._quantized[self._rows[some]]
        return np.array([clean - quantized, quantized - y])

    def __call__(self, y: Array) -> Estimate:
        pictures = y + np.tensordot(self._trust, self._corrections(y), 1)
        return Estimate(pictures, codes_of(self._space, pictures, LEADING))

    def _leverages(self, inputs: Array) -> Array:
        """Give (count,): the weight hₜ of each of these training pictures in its own estimate."""
        upper, _ = self._factor
        white = solve_triangular(upper, inputs.T, "T", check_finite=False)
        return np.vecdot(white.T, white.T) + 1 / len(self._rows)

    @cached_property
    def left_out(self) -> CodePairs:
        """Give each training picture's codes as the rule would estimate them without it, and the true ones.

        On its own pairs the rule looks far better than it is, so nothing could be learned from them.
        The rule is (1 − b)·y plus a ridge regression to the target a·x + (b − a)·q. So the usual formula
        for leaving one out applies: (fittedₜ − hₜ·targetₜ)/(1 − hₜ).
        """
        a, b = self._trust.tolist()

        def codes_of_block(pictures: Array) -> _BlockCodes:
            clean = codes_of(self._space, pictures, LEADING)
            quantized = codes_of(self._space, self._quantized[pictures], LEADING)
            inputs = self._inputs(pictures)
            moments = inputs.T @ (a * clean + (b - a) * quantized)
            return _BlockCodes(clean, quantized, self._leverages(inputs), moments)

        blocks = list(self._by_block(codes_of_block))
        x = np.concatenate([block.clean for block in blocks])
        q = np.concatenate([block.quantized for block in blocks])
        leverage = np.concatenate([block.leverages for block in blocks])[:, None]
        moments = sum(block.moments for block in blocks)

        slopes = cho_solve(self._factor, moments, check_finite=False)
        target = a * x + (b - a) * q
        fitted = self._inputs_times(slopes) + target.mean(axis=0)
        without_own = (fitted - leverage * target) / (1 - leverage).clip(1e-4)
        return CodePairs((1 - b) * q + without_own, x)

    def error(self, columns: Columns) -> Array:
        """Give it as measured on the left-out pictures, but in no direction more than the prior's 1."""
        errors = np.subtract(self.left_out.estimated, self.left_out.true, dtype=float)
        values, vectors = np.linalg.eigh(errors.T @ errors / len(errors))
        return (vectors * values.clip(1e-6, 1)) @ vectors[columns].T
