"""Least squares for many small problems at once, as the linear lab's trials need. Samples are columns.

It uses the normal equations while they are accurate, and the SVD when they are not.
For one table of rows, see `regression.py`.
"""

from contextlib import suppress
from functools import cache

import numpy as np
from numpy.linalg import LinAlgError

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled

# A solution loses about as many of its 16 digits as its condition number has.
_MAX_CONDITION_OVERDETERMINED = 1e11
_MAX_CONDITION_UNDERDETERMINED = 1e9
_NEGLIGIBLE = 1e-14  # A singular value below this share of the largest is rounding.
_COLUMNS_AT_ONCE = 4  # LAPACK is fastest on right-hand sides in fours.


def squared_norm(matrices: Array) -> Array:
    """Return the sum of squares over the last two axes."""
    return np.einsum("...ij,...ij->...", matrices, matrices)


def diagonal(matrices: Array) -> Array:
    """Return a writable view of each matrix's diagonal."""
    return np.einsum("...ii->...i", matrices)


def solve(gram: Array, right: Array, max_condition: float) -> Array:
    """Return gram⁻¹·right as (..., p, q), for a positive definite gram of (..., p, p).

    Raises LinAlgError if the condition number of any gram seems to pass `max_condition`.
    """
    size, wanted = right.shape[-2:]
    batch = np.broadcast_shapes(gram.shape[:-2], right.shape[:-2])
    padded = (wanted // _COLUMNS_AT_ONCE + 1) * _COLUMNS_AT_ONCE
    columns = np.empty((*batch, padded, size)).mT
    columns[..., :wanted] = right
    columns[..., wanted:] = _probe(size)
    solution = np.linalg.solve(gram.mT, columns)

    inverse_norm = np.abs(solution[..., -1]).max(axis=-1)
    trace = diagonal(gram).sum(axis=-1)
    if not (inverse_norm * trace < max_condition).all():
        raise LinAlgError("ill-conditioned")
    return solution[..., :wanted]


@cache
def _probe(size: int) -> Array:
    """Return a column (size, 1) in no special direction. The size of its solution estimates ‖gram⁻¹‖."""
    return np.sin(np.arange(1, size + 1) ** 2)[:, None]


def regress(targets: Array, inputs: Array, ridge: float | Array = 0.0, rank: int | None = None) -> Array:
    """Return the A that minimises ‖targets − A·inputs‖² + ridge·‖A‖², and has the least norm if many do.

    targets: (..., q, j). inputs: (..., p, k) with k ≥ j. The targets' missing columns are zero.
    ridge: one number, or one for each problem, (...).
    rank: that of `inputs`, where it is known to be below min(p, k). A is (..., q, p).
    """
    raise_if_cancelled()
    ridge = np.asarray(ridge)[..., None]
    if rank is None or rank >= min(inputs.shape[-2:]):
        with suppress(LinAlgError):
            return _by_normal_equations(targets, inputs, ridge)
    return _by_svd(targets, inputs, ridge, rank)


def _by_normal_equations(targets: Array, inputs: Array, ridge: Array) -> Array:
    """Return A = T·Xᵀ·(X·Xᵀ + λI)⁻¹, or the equal T·(Xᵀ·X + λI)⁻¹·Xᵀ if that inverse is the smaller."""
    unknowns, samples = inputs.shape[-2:]
    given = targets.shape[-1]
    if unknowns <= samples:
        gram = inputs @ inputs.mT
        diagonal(gram)[...] += ridge
        return solve(gram, inputs[..., :given] @ targets.mT, _MAX_CONDITION_OVERDETERMINED).mT

    gram = inputs.mT @ inputs
    diagonal(gram)[...] += ridge
    padded = np.zeros((*targets.shape[:-2], samples, targets.shape[-2]))
    padded[..., :given, :] = targets.mT
    return (inputs @ solve(gram, padded, _MAX_CONDITION_UNDERDETERMINED)).mT


def _by_svd(targets: Array, inputs: Array, ridge: Array, rank: int | None) -> Array:
    """Return A = T·V·diag(s / (s² + λ))·Uᵀ, where X = U·diag(s)·Vᵀ."""
    raise_if_cancelled()
    left, values, right = np.linalg.svd(inputs, full_matrices=False)
    kept = values > _NEGLIGIBLE * values[..., :1]
    if rank is not None:
        kept[..., rank:] = False
    inverted = np.divide(values, values**2 + ridge, out=np.zeros_like(values), where=kept)
    along = targets @ right[..., : targets.shape[-1]].mT
    return (along * inverted[..., None, :]) @ left.mT
