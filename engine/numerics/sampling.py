"""Seeded streams, and the sample moments of many draws without keeping the draws."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.numerics.least_squares import diagonal

_CHUNK_VALUES = 200_000


def stream(seed: int, *address: int) -> Generator:
    """Give the random stream at an address. Different addresses give independent streams."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=address))


@cache
def streams_digest() -> str:
    """Tell this numpy's random numbers from another's, since numpy may change them in any release."""
    rng, weights = stream(0), np.arange(1, 5) / 10
    draws = (
        *(rng.standard_normal(999), rng.standard_normal(999, np.float32), rng.random(9), rng.laplace(size=9)),
        *(rng.chisquare([1, 2, 30] * 99), rng.standard_t(3, 99), rng.integers(2**63, size=9) >> 40),
        *(rng.integers(99, size=99), rng.choice(4, 99, p=weights), rng.choice(99, 9, replace=False)),
        *(rng.permutation(99), rng.permuted(np.eye(9), axis=1).argmax(axis=1)),
    )
    # A weighted sum, since processors differ in the last bits.
    values = np.concatenate(draws).astype(float)
    return f"{np.log1p(np.abs(values)) @ np.linspace(1, 2, len(values)):.2f}"


def white_rows(rng: Generator, count: int, size: int) -> Array:
    """Normal rows, given that their mean is exactly 0 and their covariance (divisor n) exactly I."""
    normals = rng.standard_normal((count, size))
    q, r = np.linalg.qr(normals - normals.mean(axis=0))
    return q * np.sign(np.diagonal(r)) * count**0.5


@dataclass(frozen=True)
class Sample:
    """The mean and covariance (divisor n) of n vectors of d entries."""

    mean: Array  # (trials, d)
    root: Array  # (trials, d, min(d, n − 1)), lower triangular

    def scaled(self, factor: float) -> "Sample":
        return Sample(factor * self.mean, factor * self.root)


class WhiteSamples:
    """The sample moments of standard normal vectors, at a cost that does not depend on their number.

    By Bartlett's decomposition the root has normals below its diagonal and χ variables on it. Every
    count uses the same normals, which keeps a curve over n smooth.
    """

    def __init__(self, seed: int, trials: int, size: int) -> None:
        rng = stream(seed)
        self._seed = seed
        self._mean = rng.standard_normal((trials, size))
        self._below = np.zeros((trials, size, size))
        rows, columns = np.tril_indices(size, -1)
        self._below[:, rows, columns] = rng.standard_normal((trials, len(rows)))

    def of(self, count: int) -> Sample:
        root = self._below[..., : count - 1] * count**-0.5
        trials, _, rank = root.shape
        squares = stream(self._seed, count).chisquare(count - 1 - np.arange(rank), (trials, rank))
        diagonal(root[:, :rank])[...] = np.sqrt(squares / count)
        return Sample(self._mean * count**-0.5, root)


def white_beside(rng: Generator, size: int, count: int, other: Sample) -> Sample:
    """The sample moments of standard normal vectors drawn along with `other`'s, independently of them.

    The first columns of the root line up with `other.root`, which gives the sample cross-covariance.
    """
    trials, _, shared = other.root.shape
    own = min(size, count - 1 - shared)
    root = rng.standard_normal((trials, size, shared + own))
    root[..., shared:] *= np.tri(size, own, -1)
    squares = rng.chisquare(count - 1 - shared - np.arange(own), (trials, own))
    diagonal(root[:, :own, shared:])[...] = np.sqrt(squares)
    return Sample(rng.standard_normal((trials, size)) * count**-0.5, root * count**-0.5)


def growing_samples(
    draw: Callable[[int], Array], trials: int, size: int, counts: Iterable[int]
) -> Iterator[Sample]:
    """The moments of the first n vectors for each n of the ascending `counts`, in constant memory.

    draw(m) returns m new vectors as (trials, m, size). Their means should be small beside their spread.
    """
    total, scatter, seen = np.zeros((trials, size)), np.zeros((trials, size, size)), 0
    first: list[Array] = []
    for count in counts:
        while seen < count:
            raise_if_cancelled()
            chunk = draw(min(count - seen, max(64, _CHUNK_VALUES // (trials * size))))
            if seen <= size:
                first.append(chunk)
            total += chunk.sum(axis=1)
            scatter += chunk.mT @ chunk
            seen += chunk.shape[1]
        mean = total / count
        if count <= size + 1:
            yield Sample(mean, _root_of_few(np.concatenate(first, axis=1), mean))
        else:
            yield Sample(mean, safe_root(scatter / count - mean[..., None] * mean[:, None], scatter / count))


def _root_of_few(vectors: Array, mean: Array) -> Array:
    """A reflection turns n vectors into n − 1 with the same centred scatter, so the rank is exact."""
    root_count = vectors.shape[1] ** 0.5
    centred = vectors[:, 1:] - (root_count * mean[:, None] + vectors[:, :1]) / (root_count + 1)
    return _triangular(centred.mT) / root_count


def safe_root(covariance: Array, uncentred: Array) -> Array:
    """Cholesky's root of a covariance that may be singular, and carries the rounding of `uncentred`."""
    raise_if_cancelled()
    padded = covariance.copy()
    diagonal(padded)[...] += 1e-14 * covariance.shape[-1] * diagonal(uncentred) + 1e-30
    try:
        return np.linalg.cholesky(padded)
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(covariance)
        return _triangular(vectors * np.sqrt(values.clip(0))[..., None, :])


def _triangular(root: Array) -> Array:
    """Give the lower triangular root of the same covariance."""
    return np.asarray(np.linalg.qr(root.mT, mode="r")).mT
