"""Twins: two pictures that are nearly the same, so that training on one gives the other away.

They are compared at half size, in colour and also in grey. A JPEG keeps brightness far better than colour,
and separation scores its pictures in grey.
"""

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.numerics.neighbours import squared_distances
from estlab.engine.numerics.picture_space import LUMINANCE, SIDE

SAME = 0.007  # the root mean square difference below which two pictures are twins

_HALF = SIDE // 2
_BLOCK = 500  # pictures that are compared with all the others at once


def halved(pictures: Array) -> Array:
    """Pictures or their rows as (count, pixels, channels) at half size, in the same units."""
    channels = np.prod(pictures.shape[1:]) // SIDE**2
    blocks = pictures.reshape(len(pictures), _HALF, 2, _HALF, 2, channels)
    return blocks.mean(axis=(2, 4), dtype=np.float32).reshape(len(pictures), _HALF**2, channels)


def twin_table(some: Array, others: Array, tolerance: float = SAME) -> Array:
    """Which of `some` are twins of which `others`. Both are halved, with white 1 above black."""
    pixels, channels = some.shape[1:]
    rows = (part.reshape(len(part), pixels * channels) for part in (some, others))
    close = squared_distances(*rows) < tolerance**2 * pixels * channels
    if channels > 1:
        close |= squared_distances(some @ LUMINANCE, others @ LUMINANCE) < tolerance**2 * pixels
    return close


def repeats(pictures: Array) -> Array:
    """Whether each picture, in bytes, is the twin of an earlier one."""
    halves = halved(pictures) / 255 - 0.5  # centred values lose less to rounding
    found = np.zeros(len(pictures), bool)
    for first in range(0, len(pictures), _BLOCK):
        raise_if_cancelled()
        last = first + _BLOCK
        found[first:last] = np.tril(twin_table(halves[first:last], halves[:last]), first - 1).any(axis=1)
    return found
