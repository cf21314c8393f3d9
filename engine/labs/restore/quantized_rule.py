"""The linear rule for quantized pictures: a ridge regression from quantized to clean training pictures.

Quantization error is far from white noise, and a rule that took it for that would lose unfairly.
"""

from collections.abc import Callable, Iterator
from typing import TypeVar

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
    coding_basis,
)
from estlab.engine.numerics.picture_space import Space, as_rows, in_blocks

_RIDGE = 0.012  # Each picture adds this many squared widths of a cell to λ.
_LEAST_RIDGE = 1e-5  # Single precision needs this floor under it.
_FEW_PICTURES = 5000  # Fewer pictures get the total ridge of so many, and so more for each.
_SPARE = 40  # So many pictures are kept out of the fit, but at most a quarter.
_AT_ONCE = 1250  # More pictures at once would only take more memory.
_MOST_LEVERAGE = 0.9999  # Single precision cannot tell a larger one from 1.


Result = TypeVar("Result")


class QuantizedRule(LinearRestorer):
    """Ridge regression on the training pairs (xₜ, qₜ), in its dual form: a weighted sum of the pictures.

        μ + C_xq·(C_qq + λ·I)⁻¹·(y − μ_q) = Σ wₜ·xₜ

    The ridge drops the part of y that the pairs do not span. So the estimate is y with two corrections:

        x̂ = y + a·Σ wₜ·(xₜ − qₜ) + b·(Σ wₜ·qₜ − y)

    a = b = 1 gives the ridge estimate, and a = b = 0 gives y. Least squares on a few spare pictures
    chooses a and b, which the code calls the trust in each correction.
    """

    def __init__(
        self, training: Array, space: Space, quantize: Quantizer, known_leverages: Array | None = None
    ) -> None:
        """`training` is pictures in bytes. `known_leverages` spares the work of `leverages`."""
        spare_count = min(_SPARE, len(training) // 4)
        spare, self._rows = np.split(training.reshape(len(training), -1), [spare_count])
        self._space = space
        self._quantize = quantize
        self._known_leverages = known_leverages
        self.root = np.sqrt(space.variances[:LEADING, None]) * space.basis[:LEADING]

        cells = quantize.cell_numbers(self._rows)
        self._mean = ((cells.mean(axis=0) + 0.5) / quantize.cells).astype(np.float32)  # μ_q
        # A pixel that is in the same cell in every picture tells nothing, and is left out.
        self._varies = cells.min(axis=0) < cells.max(axis=0)
        self._cells = cells.compress(self._varies, axis=1)
        self._factor = self._factor_of_scatter()
        self._trust = self._best_trust(as_rows(spare))

    def _by_block(self, work: Callable[[Array], Result]) -> Iterator[Result]:
        """Give the result of `work` on each block of training pictures. It gets their numbers."""
        return in_parallel(work, in_blocks(np.arange(len(self._rows)), _AT_ONCE))

    def _inputs(self, some: Array) -> Array:
        """Give qₜ − μ_q, as (some, varying pixels). They are made anew each time, since they are large."""
        inputs = self._cells[some] * np.float32(1 / self._quantize.cells)
        inputs += self._quantize.half_width - self._mean[self._varies]
        return inputs

    def _factor_of_scatter(self) -> tuple[Array, bool]:
        """Give the Cholesky factor of n·(C_qq + λ·I), as `cho_solve` takes it."""

        def scatter_of(some: Array) -> Array:
            inputs = self._inputs(some)
            return inputs.T @ inputs

        ridge = max(_RIDGE / self._quantize.cells**2, _LEAST_RIDGE) * max(len(self._rows), _FEW_PICTURES)
        scatter = np.diag(np.full(self._cells.shape[1], ridge, np.float32))
        for part in self._by_block(scatter_of):
            scatter += part
        return cho_factor(scatter.T, overwrite_a=True, check_finite=False)

    def _solved(self, matrix: Array) -> Array:
        """Give (n·C_qq + n·λ·I)⁻¹ times a matrix."""
        return np.asarray(cho_solve(self._factor, matrix, check_finite=False))

    def _best_trust(self, x: Array) -> Array:
        """Give the a and b in [0, 1] that restore the spare pictures x best."""
        y = self._quantize(x)
        corrections = self._corrections(y).reshape(2, -1)
        trust, *_ = np.linalg.lstsq(corrections.T.astype(float), (x - y).ravel())
        return trust.clip(0, 1)

    def _inputs_times(self, matrix: Array) -> Array:
        """Give all the training pictures' `_inputs` times a matrix."""
        return np.concatenate(list(self._by_block(lambda some: self._inputs(some) @ matrix)))

    def _corrections(self, y: Array) -> Array:
        """Give (2, len(y), pixels): Σ wₜ·(xₜ − qₜ) and Σ wₜ·qₜ − y."""
        deviations = (y - self._mean).astype(np.float32)
        weights = self._inputs_times(self._solved(deviations[:, self._varies].T)).T
        weights += 1 / len(self._rows) - weights.mean(axis=1, keepdims=True)  # Each row then sums to 1.

        def weighted_sums(some: Array) -> tuple[Array, Array]:
            return weights[:, some] @ as_rows(self._rows[some]), weights[:, some] @ self._inputs(some)

        clean = np.zeros(y.shape, np.float32)
        quantized = np.tile(self._mean, (len(y), 1))
        for of_clean, of_inputs in self._by_block(weighted_sums):
            clean += of_clean
            quantized[:, self._varies] += of_inputs
        return np.array([clean - quantized, quantized - y])

    def __call__(self, y: Array) -> Estimate:
        pictures = y + np.tensordot(self._trust, self._corrections(y), 1)
        return Estimate(pictures, codes_of(self._space, pictures, LEADING))

    def leverages(self) -> Array:
        """Give (pictures,): the weight hₜ of each training picture in its own estimate."""
        upper, _ = self._factor

        def squared_lengths(some: Array) -> Array:
            white = solve_triangular(upper, self._inputs(some).T, "T", check_finite=False)
            return np.vecdot(white.T, white.T)

        return np.concatenate(list(self._by_block(squared_lengths))) + 1 / len(self._rows)

    @cached_property
    def left_out(self) -> CodePairs:
        """Give each training picture's codes as the rule would estimate them without it, and the true ones.

        On its own pairs the rule looks far better than it is, so nothing could be learned from them.
        The rule is (1 − b)·y plus a ridge regression to the target a·x + (b − a)·q. So the usual formula
        for leaving one out applies: (fittedₜ − hₜ·targetₜ)/(1 − hₜ).
        """
        a, b = self._trust.tolist()
        x = codes_of(self._space, self._rows, LEADING)
        to_codes = coding_basis(self._space, LEADING).T[self._varies]
        q = codes_of(self._space, self._mean[None], LEADING) + self._inputs_times(to_codes)
        target = a * x + (b - a) * q

        moments = np.sum(list(self._by_block(lambda some: self._inputs(some).T @ target[some])), axis=0)
        fitted = self._inputs_times(self._solved(moments)) + target.mean(axis=0)
        leverages = self.leverages() if self._known_leverages is None else self._known_leverages
        leverage = leverages.clip(max=_MOST_LEVERAGE)[:, None]
        without_own = (fitted - leverage * target) / (1 - leverage)
        return CodePairs((1 - b) * q + without_own, x)

    def error(self, columns: Columns) -> Array:
        """Give it as measured on the left-out pictures, but in no direction more than the prior's 1."""
        errors = np.subtract(self.left_out.estimated, self.left_out.true, dtype=float)
        values, vectors = np.linalg.eigh(errors.T @ errors / len(errors))
        return (vectors * values.clip(1e-6, 1)) @ vectors[columns].T
