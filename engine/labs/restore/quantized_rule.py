"""The linear rule for quantized pictures: a ridge regression from quantized to clean training pictures.

Quantization error is far from white noise, and a rule that took it for that would lose unfairly.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.labs.restore.degradations import Quantizer
from estlab.engine.labs.restore.linear_restoration import LEADING, Estimate, LinearRule, Pairs, codes_of
from estlab.engine.numerics.picture_space import Space, as_rows, in_blocks

_RIDGE = 0.012  # λ for each picture, in squared widths of a cell
_LEAST_RIDGE = 1e-5  # Single precision needs this floor under it.
_FEW_PICTURES = 5000  # Fewer pictures get the total ridge of so many, and so more for each.
_SPARE = 40  # So many pictures are kept out of the fit, but at most a quarter.
_AT_ONCE = 1000  # pictures, which bounds the memory


class _Block(NamedTuple):
    """Some of the training pairs."""

    clean: Array  # (count, pixels) of bytes
    inputs: Array  # (count, varying pixels): the quantized pictures, less their mean


class QuantizedRule(LinearRule):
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
        self._quantized = quantize(np.arange(256, dtype=np.float32) / 255)  # for each byte
        # A pixel that is in the same cell in every picture tells nothing, and is left out.
        self._varies = self._quantized[self._rows.min(axis=0)] < self._quantized[self._rows.max(axis=0)]
        self._input_mean = self._mean_of_inputs()
        self._factor = self._factor_of_scatter(quantize.cells)
        self._trust = self._best_trust(as_rows(spare), quantize)

    def _uncentred_blocks(self) -> Iterator[_Block]:
        for clean in in_blocks(self._rows, 2 * _AT_ONCE):
            raise_if_cancelled()
            yield _Block(clean, self._quantized[clean.compress(self._varies, axis=1)])

    def _blocks(self) -> Iterator[_Block]:
        """Give the training pairs a block at a time. They are made anew, since they are large."""
        for clean, inputs in self._uncentred_blocks():
            yield _Block(clean, inputs - self._input_mean)

    def _mean_of_inputs(self) -> Array:
        """Give μ_q."""
        sums = [block.inputs.sum(axis=0, dtype=float) for block in self._uncentred_blocks()]
        return (np.sum(sums, axis=0) / len(self._rows)).astype(np.float32)

    def _factor_of_scatter(self, cells: int) -> tuple[Array, bool]:
        """Give the Cholesky factor of n·(C_qq + λ·I), as `cho_solve` takes it."""
        size = len(self._input_mean)
        scatter = np.zeros((size, size), np.float32)
        for block in self._blocks():
            scatter += block.inputs.T @ block.inputs
        ridge = max(_RIDGE / cells**2, _LEAST_RIDGE) * max(len(self._rows), _FEW_PICTURES)
        scatter[np.diag_indices(size)] += ridge
        return cho_factor(scatter.T, overwrite_a=True, check_finite=False)

    def _best_trust(self, x: Array, quantize: Quantizer) -> Array:
        """Give the a and b in [0, 1] that restore the spare pictures x best."""
        y = quantize(x)
        corrections = self._corrections(y).reshape(2, -1)
        trust, *_ = np.linalg.lstsq(corrections.T.astype(float), (x - y).ravel())
        return trust.clip(0, 1)

    def _corrections(self, y: Array) -> Array:
        """Give (2, len(y), pixels): Σ wₜ·(xₜ − qₜ) and Σ wₜ·qₜ − y."""
        solved = cho_solve(self._factor, (y[:, self._varies] - self._input_mean).T, check_finite=False)
        weights = np.concatenate([block.inputs @ solved for block in self._blocks()]).T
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
    def left_out(self) -> Pairs:
        """Give each training picture's codes as the rule would estimate them without it, and the true ones.

        On its own pairs the rule looks far better than it is, so nothing could be learned from them.
        The rule is (1 − b)·y plus a ridge regression to the target a·x + (b − a)·q. So the usual formula
        for leaving one out applies: (fittedₜ − hₜ·targetₜ)/(1 − hₜ).
        """
        a, b = self._trust.tolist()
        clean_blocks, quantized_blocks, leverage_blocks = [], [], []
        moments = np.zeros((len(self._input_mean), len(self.root)), np.float32)
        for block in self._blocks():
            clean = codes_of(self._space, block.clean, LEADING)
            quantized = codes_of(self._space, self._quantized[block.clean], LEADING)
            moments += block.inputs.T @ (a * clean + (b - a) * quantized)
            clean_blocks.append(clean)
            quantized_blocks.append(quantized)
            leverage_blocks.append(self._leverages(block.inputs))
        x = np.concatenate(clean_blocks)
        q = np.concatenate(quantized_blocks)
        leverage = np.concatenate(leverage_blocks)[:, None]

        slopes = cho_solve(self._factor, moments, check_finite=False)
        target = a * x + (b - a) * q
        fitted = np.concatenate([block.inputs @ slopes for block in self._blocks()]) + target.mean(axis=0)
        without_own = (fitted - leverage * target) / (1 - leverage).clip(1e-4)
        return Pairs((1 - b) * q + without_own, x)

    def error(self, columns: slice) -> Array:
        """Give it as measured on the left-out pictures, but in no direction more than the prior's 1."""
        errors = np.subtract(self.left_out.estimated, self.left_out.true, dtype=float)
        values, vectors = np.linalg.eigh(errors.T @ errors / len(errors))
        return (vectors * values.clip(1e-6, 1)) @ vectors[columns].T
