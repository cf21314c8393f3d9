"""Two ways to estimate an echo's response h from y = X·h + w: least squares, and LMS.

Each row of X has the far speaker at every delay. The first axis of every array runs over the trials.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled

DIVERGED = 1e4  # LMS has diverged if a gain passes this. No true gain is above 10.
_CHUNK = 256  # Only this many rows of X are copied at a time, which limits the memory.
_RIDGE = 1e-8  # With fewer samples than taps, so small a ridge picks the shortest of the exact fits.


def with_ridge(gram: Array) -> Array:
    """Give XᵀX with a trace of a ridge, so that it always has an inverse."""
    return gram + _RIDGE * np.eye(gram.shape[-1])


class NormalEquations(NamedTuple):
    """XᵀX·h = Xᵀy."""

    gram: Array  # XᵀX, as (trials, taps, taps)
    cross: Array  # Xᵀy, as (trials, taps, 1)

    def solve(self) -> Array:
        """Give the least-squares response, as (trials, taps)."""
        return np.linalg.solve(with_ridge(self.gram), self.cross)[..., 0]

    def at_delays(self, delays: Array) -> "NormalEquations":
        """Give the equations for the gains at these delays alone, which are (trials, paths)."""
        trials = np.arange(len(delays))[:, None]
        gram = self.gram[trials[..., None], delays[..., None], delays[:, None]]
        return NormalEquations(gram, self.cross[trials, delays])


def normal_equations(past: Array, y: Array, counts: Sequence[int]) -> Iterator[NormalEquations]:
    """Yield the equations of the first n samples, for each n of the rising counts. `past` is X."""
    trials, _, taps = past.shape
    gram = np.zeros((trials, taps, taps))
    cross = np.zeros((trials, taps, 1))
    seen = 0
    for count in counts:
        for first in range(seen, count, _CHUNK):
            raise_if_cancelled()
            chunk = slice(first, min(first + _CHUNK, count))
            rows = np.ascontiguousarray(past[:, chunk])
            gram = gram + rows.mT @ rows
            cross = cross + rows.mT @ y[:, chunk, None]
        seen = count
        yield NormalEquations(gram, cross)


def lms_step(response: Array, past: Array, y: Array, step_size: float) -> Array:
    """Give h + μ·e·x, where e = y − hᵀx is the error on one sample. This is an SGD step on e²/2."""
    error = y - np.vecdot(response, past)
    return response + (step_size * error)[..., None] * past


def strongest_delays(response: Array, count: int) -> Array:
    """Give the delays of the largest gains, in rising order, as (trials, count)."""
    return np.sort(np.argsort(-np.abs(response), axis=-1)[:, :count], axis=-1)
