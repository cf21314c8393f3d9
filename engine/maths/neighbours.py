"""Nearest neighbours among rows, and what they tell of a generator."""

import numpy as np

from engine.cancel import raise_if_cancelled
from engine.maths import Array

NEIGHBOURS = 5
SAME = 0.007  # the root mean square difference below which two pictures are one, at half size


def squared_distances(a: Array, b: Array) -> Array:
    """(len(a), len(b))."""
    table = a @ (-2 * b).T
    table += np.vecdot(a, a)[:, None]
    table += np.vecdot(b, b)
    return table


def nearest(queries: Array, among: Array) -> tuple[Array, Array]:
    """For each query, which row is nearest, and how far it is."""
    which = squared_distances(queries, among).argmin(axis=1)
    return which, np.linalg.norm(queries - among[which], axis=1)


def squared_reach(real: Array) -> Array:
    """From each row to its fifth nearest other row."""
    rank = min(NEIGHBOURS, len(real) - 1)
    return np.partition(squared_distances(real, real), rank, axis=1)[:, rank]


def coverage(real: Array, reach: Array, generated: Array) -> float:
    """The share of real rows that have a generated row within their reach (Naeem et al., 2020).

    As many rows again from the real law score about 1 − 2⁻⁵.
    """
    return float((squared_distances(real, generated).min(axis=1) < reach).mean())


def are_among(queries: Array, known: Array, pixels: int) -> Array:
    """Whether each is one of the known pictures, or that picture saved again. Rows are coefficients."""
    return nearest(queries, known)[1] < 2 * SAME * pixels**0.5 if len(known) else np.zeros(len(queries), bool)


def repeats(pictures: Array) -> Array:
    """Whether each picture, in bytes, is an earlier one saved again. Each is first shrunk by half."""
    count, side, _, channels = pictures.shape
    halves = pictures.reshape(count, side // 2, 2, side // 2, 2, channels).mean(axis=(2, 4), dtype=np.float32)
    rows, found = halves.reshape(count, side * side * channels // 4) / 255 - 0.5, np.zeros(count, bool)
    for first in range(0, count, 500):
        raise_if_cancelled()
        close = squared_distances(rows[first : first + 500], rows[: first + 500]) < SAME**2 * rows.shape[1]
        found[first : first + 500] = np.tril(close, first - 1).any(axis=1)
    return found
