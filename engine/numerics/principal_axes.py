"""A regression of y on x, turned to the principal axes of x, where each weight can be found alone.

Samples are rows, and they may be real or complex. ᴴ is the conjugate transpose.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from estlab.engine.core import Array
from estlab.engine.numerics.row_sums import FAINTEST_EIGENVALUE, is_well_conditioned, root_of

_NEGLIGIBLE = 1e-12  # A singular value below this share of the largest is taken for rounding.


@dataclass(frozen=True)
class PrincipalAxes:
    """The SVD x = U·diag(lengths)·axes, with y = U·along + a rest that x cannot explain.

    U itself is not kept, because no rule needs it.
    """

    lengths: Array  # (rank,), the longest first
    axes: Array  # (rank, N_x), orthonormal rows
    along: Array  # (rank, N_y): Uᴴ·y
    rest: Array  # (any, N_y): a root of the rest's sums of products

    @classmethod
    def by_svd(cls, x: Array, y: Array) -> Self:
        """Decompose any rows. This is the accurate way, and the slowest."""
        left, lengths, axes = np.linalg.svd(x, full_matrices=False)
        kept = lengths > _NEGLIGIBLE * lengths.max(initial=0)
        left = left[:, kept]
        along = left.conj().T @ y
        return cls(lengths[kept], axes[kept], along, root_of([y - left @ along]))

    @classmethod
    def by_column_products(cls, products: Array, n_x: int) -> Self | None:
        """Decompose rows from [x y]ᴴ·[x y] alone. Return None if that would lose too many digits."""
        if not is_well_conditioned(products[:n_x, :n_x]):
            return None
        eigenvalues, vectors = _eigenvalues_falling(products[:n_x, :n_x])
        lengths = np.sqrt(eigenvalues)
        axes = vectors.conj().T
        along = axes @ products[:n_x, n_x:] / lengths[:, None]

        # This subtraction leaves only rounding if x explains some target almost exactly.
        variances, directions = _eigenvalues_falling(products[n_x:, n_x:] - along.conj().T @ along)
        if variances[-1] <= FAINTEST_EIGENVALUE * products[n_x:, n_x:].real.max():
            return None
        return cls(lengths, axes, along, np.sqrt(variances)[:, None] * directions.conj().T)

    @classmethod
    def by_row_products(cls, x: Array, y: Array) -> Self | None:
        """Decompose fewer rows than columns from x·xᴴ. Return None if that would lose too many digits.

        The rows must have the mean 0. They then span one dimension less than their number.
        """
        products = x @ x.conj().T
        # Adding one number to every entry fills the dimension that the mean has taken, and no other.
        if not is_well_conditioned(products + products.diagonal().mean() / len(x)):
            return None
        eigenvalues, left = _eigenvalues_falling(products)
        rank = len(x) - 1
        lengths = np.sqrt(eigenvalues[:rank])
        to_axes = left[:, :rank].conj().T
        return cls(lengths, to_axes @ x / lengths[:, None], to_axes @ y, np.zeros_like(y[:1]))

    def without(self, dropped: Array) -> Self:
        """Return the decomposition of an x that lacks some axes. `dropped` is True for those."""
        if not dropped.any():
            return self
        kept = ~dropped
        rest = np.vstack([self.along[dropped], self.rest])
        return type(self)(self.lengths[kept], self.axes[kept], self.along[kept], rest)

    @property
    def total_variance(self) -> float:
        """The trace of xᴴ·x."""
        return float((self.lengths**2).sum())

    def misfit_and_complexity(self, ridges: Array) -> tuple[Array, Array]:
        """Return, for each ridge, the least ‖x·W − y‖² + ridge·‖W‖², and log det(I + xᴴ·x/ridge)."""
        energies = (np.abs(self.along) ** 2).sum(axis=1)
        residual = np.array((np.abs(self.rest) ** 2).sum())
        return misfit_and_complexity(self.lengths**2, energies, residual, ridges)

    def weights(self, ridge: float = 0.0) -> Array:
        """Return the W of least norm that minimises ‖x·W − y‖² + ridge·‖W‖², as (N_x, N_y)."""
        gains = self.lengths / (self.lengths**2 + ridge)
        return self.axes.conj().T @ (gains[:, None] * self.along)

    def roots(self) -> tuple[Array, Array]:
        """Return a few rows of x and of y that have the same sums of products as all the rows."""
        x = np.zeros((len(self.lengths) + len(self.rest), self.axes.shape[1]), self.axes.dtype)
        np.multiply(self.lengths[:, None], self.axes, out=x[: len(self.lengths)])
        return x, np.vstack([self.along, self.rest])


def misfit_and_complexity(
    eigenvalues: Array, energies: Array, residual: Array, ridges: Array
) -> tuple[Array, Array]:
    """Return the two terms of a ridge's marginal likelihood, each as (..., ridges).

    Along a principal axis with the eigenvalue d, y is expected to have 1 + d/λ times its noise's variance.

    eigenvalues: those of Ĉ_xx, (..., axes).
    energies: the sum of squares of y along each of those axes, (..., axes).
    residual: the sum of squares of y outside them, (...).
    """
    inflation = 1 + eigenvalues[..., None, :] / ridges[:, None]
    misfit = (energies[..., None, :] / inflation).sum(axis=-1) + residual[..., None]
    return misfit, np.log(inflation).sum(axis=-1)


def _eigenvalues_falling(matrix: Array) -> tuple[Array, Array]:
    """Return a Hermitian matrix's eigenvalues, the largest first, and its eigenvectors as columns."""
    eigenvalues, vectors = np.linalg.eigh(matrix)
    return eigenvalues[::-1], np.ascontiguousarray(vectors[:, ::-1])
