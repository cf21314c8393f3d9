"""Nearest neighbours among rows, and what they tell of a generator."""

import numpy as np

from estlab.engine.core import Array

NEIGHBOURS = 5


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
    """Give the squared distance from each row to its fifth nearest other row."""
    rank = min(NEIGHBOURS, len(real) - 1)
    return np.partition(squared_distances(real, real), rank, axis=1)[:, rank]


def coverage(real: Array, reach: Array, generated: Array) -> float:
    """The share of real rows that have a generated row within their reach (Naeem et al., 2020).

    As many rows again from the real law score about 1 − 2⁻⁵.
    """
    return float((squared_distances(real, generated).min(axis=1) < reach).mean())
