"""Nearest neighbours among rows, and what they tell of a generator."""

from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array

NEIGHBOURS = 5  # With k of them, as many rows again from the real law have a coverage of about 1 − 2⁻ᵏ.


class Nearest(NamedTuple):
    """For each query, its nearest row."""

    rows: Array  # (queries,), their places
    distances: Array  # (queries,)


def squared_distances(a: Array, b: Array) -> Array:
    """Return ‖aᵢ − bⱼ‖² for all pairs of rows, as (len(a), len(b)).

    It is computed as ‖aᵢ‖² − 2·aᵢ·bⱼ + ‖bⱼ‖², so that one matrix product does most of the work.
    """
    table = a @ (-2 * b).T
    table += np.vecdot(a, a)[:, None]
    table += np.vecdot(b, b)
    return table


def nearest(queries: Array, among: Array) -> Nearest:
    """Return the row of `among` that is nearest to each row of `queries`."""
    rows = squared_distances(queries, among).argmin(axis=1)
    # The table loses digits between close rows, so the distances are worked out afresh.
    return Nearest(rows, np.linalg.norm(queries - among[rows], axis=1))


def squared_reach(real: Array) -> Array:
    """Return the squared distance from each row to its fifth nearest other row, as (len(real),)."""
    rank = min(NEIGHBOURS, len(real) - 1)  # Rank 0 is the row itself.
    return np.partition(squared_distances(real, real), rank, axis=1)[:, rank]


def coverage(real: Array, reach: Array, generated: Array) -> float:
    """Return the share of real rows that have a generated row within their reach (Naeem et al., 2020).

    reach: the result of `squared_reach(real)`.
    """
    to_nearest_generated = squared_distances(real, generated).min(axis=1)
    return float((to_nearest_generated < reach).mean())
