"""The sums that a linear fit needs from a table: means, and products of columns. Samples are rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.numerics.least_squares import diagonal

BLOCK = 2048  # Rows are taken this many at a time, so that a long table is never copied whole.
# Sums of products square the rows' condition number. If their smallest eigenvalue is at least this share
# of the largest, they still hold about seven digits of the faintest direction.
FAINTEST_EIGENVALUE = 1e-9


def blocks(start: int, stop: int) -> Iterator[slice]:
    """Yield slices that cover the rows from `start` to `stop`. The work can be cancelled between them."""
    for first in range(start, stop, BLOCK):
        raise_if_cancelled()
        yield slice(first, min(first + BLOCK, stop))


@dataclass(frozen=True)
class RowSums:
    """The mean and the scatter matrix of the first `count` rows of x and y, side by side.

    A larger training set holds a smaller one, so it only has to add its further rows.
    """

    count: int
    origin: Array  # (columns,): the first row
    middle: Array  # (columns,): the mean, less the origin
    scatter: Array  # (columns, columns): Σ (row − mean)ᴴ·(row − mean)

    @classmethod
    def of(cls, x: Array, y: Array) -> Self:
        """Give the sums over these rows of x and y, measured from the first row."""
        origin = np.concatenate([x[0], y[0]])
        nothing = np.zeros_like(origin)
        return cls(0, origin, nothing, np.outer(nothing, nothing)).extended(x, y)

    def extended(self, x: Array, y: Array) -> Self:
        """Return the sums of all these rows. The first `count` of them are the ones already summed."""
        sums = self
        with np.errstate(over="ignore", invalid="ignore"):  # Whoever uses the sums checks their range.
            for rows in blocks(self.count, len(x)):
                block = np.empty((rows.stop - rows.start, len(self.origin)), self.origin.dtype)
                np.subtract(x[rows], x[0], out=block[:, : x.shape[1]])
                np.subtract(y[rows], y[0], out=block[:, x.shape[1] :])
                sums = sums._with_block(block)
        return sums

    def _with_block(self, block: Array) -> Self:
        """Return the sums with more rows, by the update of Chan, Golub and LeVeque.

        The rows are given less the origin, and are overwritten.
        """
        count = self.count + len(block)
        middle = block.mean(axis=0)
        block -= middle
        shift = middle - self.middle

        scatter = block.conj().T @ block
        scatter += self.scatter
        scatter += np.outer(shift.conj() * (self.count * len(block) / count), shift)
        return type(self)(count, self.origin, self.middle + shift * (len(block) / count), scatter)


def root_of(row_blocks: Iterable[Array]) -> Array:
    """Return a root of the rows in all the blocks: no more rows than columns, with the same Rᴴ·R."""
    root = None
    for block in row_blocks:
        root = block if root is None else np.vstack([root, block])
        if len(root) > root.shape[1]:
            root = _triangle(root)
    assert root is not None
    return root


def _triangle(rows: Array) -> Array:
    """Return R of the rows' QR decomposition, by Cholesky's quicker way if that is accurate enough."""
    gram = rows.conj().T @ rows
    norms = np.sqrt(gram.diagonal().real)
    if norms.all() and is_well_conditioned(gram / np.outer(norms, norms)):
        return np.linalg.cholesky(gram, upper=True)
    return np.asarray(np.linalg.qr(rows, mode="r"))


def is_well_conditioned(products: Array, floor: float = 0.0) -> bool:
    """Return whether sums of products have no eigenvalue below FAINTEST_EIGENVALUE of their norm, or `floor`.

    With that much taken off the diagonal, Cholesky's decomposition exists only if it is so. That test takes
    a small part of the time that the eigenvalues would. Frobenius's norm stands in for the largest.
    """
    lowered = products.copy()
    diagonal(lowered)[...] -= max(FAINTEST_EIGENVALUE * float(np.linalg.norm(products)), floor)
    try:
        np.linalg.cholesky(lowered)
    except np.linalg.LinAlgError:
        return False
    return True
