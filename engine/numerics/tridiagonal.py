"""A regression of y on many columns of x, turned so that the columns' products form a tridiagonal matrix.

That is the first quarter of the work of finding the principal axes, and a ridge needs no more than that.
It drops no axis, so the columns must be clearly independent. The rows are real.
"""

from typing import Literal

import numpy as np
from scipy.linalg import lapack

from estlab.engine.core import Array

_LAPACK_BLOCK = 16  # LAPACK reduces so many columns at a time, if it has the room.


class TridiagonalFit:
    """xᵀ·x = Q·T·Qᵀ, where Q is orthogonal and T is tridiagonal. It answers as `PrincipalAxes` does."""

    def __init__(self, products: Array, n_x: int) -> None:
        """`products` is [x y]ᵀ·[x y], and x has at least two columns."""
        self._products = products
        self._n_x = n_x
        reduced = lapack.dsytrd(products[:n_x, :n_x].T, lower=True, lwork=_LAPACK_BLOCK * n_x)
        packed, self._diagonal, self._beside_diagonal, self._reflector_scales, _ = reduced
        self._reflectors = np.asfortranarray(packed[1:, :-1])  # Q is their product.
        self._cross = self._turned(products[:n_x, n_x:], "T")  # Qᵀ·xᵀ·y

    @property
    def total_variance(self) -> float:
        """The trace of xᵀ·x."""
        return float(self._diagonal.sum())

    def weights(self, ridge: float = 0.0) -> Array:
        """Return the W that minimises ‖x·W − y‖² + ridge·‖W‖², as (N_x, N_y)."""
        _, (turned_weights,) = self._solved(np.array([ridge]))
        return self._turned(turned_weights, "N")

    def misfit_and_complexity(self, ridges: Array) -> tuple[Array, Array]:
        """Return, for each ridge, the least ‖x·W − y‖² + ridge·‖W‖², and log det(I + xᵀ·x/ridge)."""
        pivots, turned_weights = self._solved(ridges)
        explained = np.tensordot(turned_weights, self._cross)
        misfit = self._products.diagonal()[self._n_x :].sum() - explained
        return misfit, np.log(pivots / ridges[:, None]).sum(axis=1)

    def roots(self) -> tuple[Array, Array]:
        """Return a few rows of x and of y that have the same sums of products as all the rows."""
        x, y = np.hsplit(np.linalg.cholesky(self._products).T, [self._n_x])
        return x, y

    def _solved(self, ridges: Array) -> tuple[Array, Array]:
        """Return the pivots of T + ridge·I, as (ridges, N_x), and Qᵀ·W, as (ridges, N_x, N_y).

        All the ridges' systems are laid end to end, with a 0 between each two, and solved as one.
        """
        count = len(ridges)
        diagonal = (self._diagonal + ridges[:, None]).ravel()
        beside = np.tile(np.append(self._beside_diagonal, 0), count)[:-1]
        pivots, _, solution, _ = lapack.dptsv(diagonal, beside, np.tile(self._cross, (count, 1)))
        return pivots.reshape(count, -1), solution.reshape(count, *self._cross.shape)

    def _turned(self, matrix: Array, transposed: Literal["T", "N"]) -> Array:
        """Return Qᵀ·matrix for "T", and Q·matrix for "N". Q leaves the first row as it is."""
        others, *_ = lapack.dormqr(
            "L", transposed, self._reflectors, self._reflector_scales, matrix[1:], lwork=matrix.shape[1]
        )
        return np.vstack([matrix[:1], others])
