"""Batched least squares: the normal equations while they are accurate, the SVD when they are not."""

from contextlib import suppress

import numpy as np
from numpy.linalg import LinAlgError

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled


def squared_norm(matrices: Array) -> Array:
    """Sum the squares over the last two axes."""
    return np.einsum("...ij,...ij->...", matrices, matrices)


def diagonal(matrices: Array) -> Array:
    """Give a writable view of each matrix's diagonal."""
    return np.einsum("...ii->...i", matrices)


def solve(gram: Array, right: Array, max_condition: float) -> Array:
    """gram⁻¹ · right for positive definite `gram`. Raises LinAlgError past `max_condition`."""
    size, wanted = right.shape[-2:]
    batch = np.broadcast_shapes(gram.shape[:-2], right.shape[:-2])
    # LAPACK is fastest on columns in fours. The spare ones point in no special direction, so their
    # solution estimates the condition number.
    columns = np.empty((*batch, wanted // 4 * 4 + 4, size)).mT
    columns[..., :wanted] = right
    columns[..., wanted:] = np.sin(np.arange(1, size + 1) ** 2)[:, None]
    solution = np.linalg.solve(gram.mT, columns)
    condition = np.abs(solution[..., -1]).max(axis=-1) * diagonal(gram).sum(axis=-1)
    if not (condition < max_condition).all():
        raise LinAlgError("ill-conditioned")
    return solution[..., :wanted]


def regress(targets: Array, inputs: Array, ridge: float = 0.0, rank: int | None = None) -> Array:
    """The A that minimises ‖targets − A·inputs‖² + ridge·‖A‖², and has the least norm if many do.

    targets: (..., q, j). inputs: (..., p, k) with k ≥ j; the targets' missing columns are zero.
    rank: that of `inputs`, where it is known to be below min(p, k). Returns (..., q, p).
    """
    raise_if_cancelled()
    if rank is None or rank >= min(inputs.shape[-2:]):
        with suppress(LinAlgError):
            return _by_normal_equations(targets, inputs, ridge)
    return _by_svd(targets, inputs, ridge, rank)


def _by_normal_equations(targets: Array, inputs: Array, ridge: float) -> Array:
    rows, columns = inputs.shape[-2:]
    shared = targets.shape[-1]
    gram = inputs @ inputs.mT if rows <= columns else inputs.mT @ inputs
    diagonal(gram)[...] += ridge
    if rows <= columns:
        return solve(gram, inputs[..., :shared] @ targets.mT, 1e11).mT
    padded = np.zeros((*targets.shape[:-2], columns, targets.shape[-2]))
    padded[..., :shared, :] = targets.mT
    return (inputs @ solve(gram, padded, 1e9)).mT


def _by_svd(targets: Array, inputs: Array, ridge: float, rank: int | None) -> Array:
    raise_if_cancelled()
    left, values, right = np.linalg.svd(inputs, full_matrices=False)
    kept = values > 1e-14 * values[..., :1]
    if rank is not None:
        kept[..., rank:] = False
    inverted = np.divide(values, values**2 + ridge, out=np.zeros_like(values), where=kept)
    return (targets @ right[..., : targets.shape[-1]].mT * inverted[..., None, :]) @ left.mT
