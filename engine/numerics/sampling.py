"""Seeded streams, and the sample moments of many draws without keeping the draws."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.numerics.least_squares import diagonal

# Vectors are drawn in chunks of about this many numbers, so that memory does not grow with their count.
_CHUNK_VALUES = 200_000
_FEWEST_VECTORS_IN_CHUNK = 64
_CHUNKS_FOR_A_THREAD = 30  # Fewer are done too soon for a second thread to matter.
_ROUNDING = 1e-14  # The relative rounding error of a covariance stays well below this.
_TINY_VARIANCE = 1e-30  # With it, even a covariance of zeros has a Cholesky root.


def stream(seed: int, *address: int) -> Generator:
    """Give the random stream at an address. Different addresses give independent streams."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=address))


@cache
def streams_digest() -> str:
    """Give a short text that changes if numpy's random numbers do, as they may in any release.

    Saved work holds this text, so the draws below and their order must stay as they are.
    """
    rng = stream(0)
    draws = (
        rng.standard_normal(999),
        rng.standard_normal(999, np.float32),
        rng.random(9),
        rng.laplace(size=9),
        rng.chisquare([1, 2, 30] * 99),
        rng.standard_t(3, 99),
        rng.integers(2**63, size=9) >> 40,
        rng.integers(99, size=99),
        rng.choice(4, 99, p=np.arange(1, 5) / 10),
        rng.choice(99, 9, replace=False),
        rng.permutation(99),
        rng.permuted(np.eye(9), axis=1).argmax(axis=1),
    )
    # It is a rounded, weighted sum and not a hash, since processors differ in the last bits.
    values = np.concatenate(draws).astype(float)
    return f"{np.log1p(np.abs(values)) @ np.linspace(1, 2, len(values)):.2f}"


def thinned(rows: Array, most: int) -> Array:
    """Return every k-th row, with a k that leaves at most this many."""
    return rows[:: len(rows) // most + 1]


def white_rows(rng: Generator, count: int, size: int) -> Array:
    """Give normal rows (count, size) whose mean is exactly 0 and covariance (divisor n) exactly I."""
    normals = rng.standard_normal((count, size))
    q, r = np.linalg.qr(normals - normals.mean(axis=0))
    # QR picks each column's sign by a convention. Undoing that leaves every direction equally likely.
    return q * np.sign(np.diagonal(r)) * count**0.5


@dataclass(frozen=True)
class Sample:
    """The mean of n vectors of d entries, and a root of their covariance (divisor n), in each trial."""

    mean: Array  # (trials, d)
    root: Array  # (trials, d, min(d, n − 1)), lower triangular

    def scaled(self, factor: float) -> "Sample":
        """Give the moments of the same vectors times a factor."""
        return Sample(factor * self.mean, factor * self.root)


class WhiteSamples:
    """The sample moments of standard normal vectors, at a cost that does not depend on their number.

    By Bartlett's decomposition, a root of the scatter of n such vectors has standard normals below its
    diagonal, and the roots of χ²(n − 1), χ²(n − 2), ... on it. Every n uses the same normals, which keeps
    a curve over n smooth.
    """

    def __init__(self, seed: int, trials: int, size: int) -> None:
        rng = stream(seed)
        self._seed = seed
        self._mean = rng.standard_normal((trials, size))
        self._below_diagonal = np.zeros((trials, size, size))
        rows, columns = np.tril_indices(size, -1)
        self._below_diagonal[:, rows, columns] = rng.standard_normal((trials, len(rows)))

    def of(self, count: int) -> Sample:
        """Give the moments of `count` vectors."""
        root = self._below_diagonal[..., : count - 1] * count**-0.5
        trials, _, rank = root.shape
        freedoms = count - 1 - np.arange(rank)
        squares = stream(self._seed, count).chisquare(freedoms, (trials, rank))
        diagonal(root[:, :rank])[...] = np.sqrt(squares / count)
        return Sample(self._mean * count**-0.5, root)


def white_beside(rng: Generator, size: int, count: int, other: Sample) -> Sample:
    """Give the moments of `count` standard normal vectors, drawn beside `other`'s and independent of them.

    These are the last `size` rows of Bartlett's decomposition for the joined vectors. So the first columns
    of the root line up with `other.root`, and their product is the sample cross-covariance.
    """
    trials, _, shared_columns = other.root.shape
    freedom = count - 1 - shared_columns
    own_columns = min(size, freedom)
    root = rng.standard_normal((trials, size, shared_columns + own_columns))
    root[..., shared_columns:] *= np.tri(size, own_columns, -1)
    squares = rng.chisquare(freedom - np.arange(own_columns), (trials, own_columns))
    diagonal(root[:, :own_columns, shared_columns:])[...] = np.sqrt(squares)
    mean = rng.standard_normal((trials, size))
    return Sample(mean * count**-0.5, root * count**-0.5)


def growing_samples(
    draw: Callable[[int], Array], trials: int, size: int, counts: Iterable[int]
) -> Iterator[Sample]:
    """Yield the moments of the first n vectors for each n of the ascending `counts`, in constant memory.

    draw(m) returns m new vectors as (trials, m, size). Their means should be small beside their spread.
    """
    chunk_size = max(_FEWEST_VECTORS_IN_CHUNK, _CHUNK_VALUES // (trials * size))
    total = np.zeros((trials, size))
    products = np.zeros((trials, size, size))
    first_chunks: list[Array] = []
    seen = 0
    for count in counts:
        lengths = [min(count - done, chunk_size) for done in range(seen, count, chunk_size)]
        for chunk in _drawn(draw, lengths):
            raise_if_cancelled()
            if seen <= size:
                first_chunks.append(chunk)
            total += chunk.sum(axis=1)
            products += chunk.mT @ chunk
            seen += chunk.shape[1]
        mean = total / count
        if count <= size + 1:
            root = _root_of_few(np.concatenate(first_chunks, axis=1), mean)
        else:
            uncentred = products / count
            root = safe_root(uncentred - mean[..., None] * mean[:, None], uncentred)
        yield Sample(mean, root)


def _drawn(draw: Callable[[int], Array], lengths: Sequence[int]) -> Iterator[Array]:
    """Yield draw(length) for each length, in order. If they are many, another thread draws one ahead.

    Drawing a chunk takes about as long as summing it. So a run's first trial, which has the processor to
    itself, comes sooner.
    """
    if len(lengths) < _CHUNKS_FOR_A_THREAD:
        yield from map(draw, lengths)
        return
    with ThreadPoolExecutor(1, "estlab-ahead") as pool:
        coming = pool.submit(draw, lengths[0])
        for length in lengths[1:]:
            chunk = coming.result()
            coming = pool.submit(draw, length)
            yield chunk
        yield coming.result()


def _root_of_few(vectors: Array, mean: Array) -> Array:
    """Give a root (trials, d, n − 1) of the covariance of n ≤ d + 1 vectors (trials, n, d).

    A Householder reflection turns them into n − 1 vectors with the same scatter, so the rank is exact.
    """
    root_count = vectors.shape[1] ** 0.5
    reflected = vectors[:, 1:] - (root_count * mean[:, None] + vectors[:, :1]) / (root_count + 1)
    return _triangular(reflected.mT) / root_count


def safe_root(covariance: Array, uncentred: Array) -> Array:
    """Give a lower triangular root (..., d, d) of a covariance that may be singular.

    uncentred: the second moments that it was computed from, whose size sets that of its rounding errors.
    """
    raise_if_cancelled()
    padded = covariance.copy()
    diagonal(padded)[...] += _ROUNDING * covariance.shape[-1] * diagonal(uncentred) + _TINY_VARIANCE
    try:
        return np.linalg.cholesky(padded)
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(covariance)
        return _triangular(vectors * np.sqrt(values.clip(0))[..., None, :])


def _triangular(root: Array) -> Array:
    """Give the lower triangular root of the same covariance, by a QR decomposition."""
    return np.asarray(np.linalg.qr(root.mT, mode="r")).mT
