"""Twins: two pictures that are nearly the same, so that training on one gives the other away.

They are compared at half size, in colour and also in grey. A JPEG keeps brightness far better than colour,
and separation scores its pictures in grey.
"""

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.numerics.neighbours import squared_distances
from estlab.engine.numerics.picture_space import LUMINANCE, SIDE

SAME = 0.007  # Two pictures are twins if their root mean square difference is below this.

_HALF = SIDE // 2
_BLOCK = 500  # So many pictures are compared with all the others at once, which bounds the memory.


def halved(pictures: Array) -> Array:
    """Give pictures or their rows at half size, as (count, pixels, channels), in the same units."""
    count = len(pictures)
    channels = np.prod(pictures.shape[1:]) // SIDE**2
    blocks = pictures.reshape(count, _HALF, 2, _HALF, 2, channels)
    return blocks.mean(axis=(2, 4), dtype=np.float32).reshape(count, _HALF**2, channels)


def twin_table(some: Array, others: Array, tolerance: float = SAME) -> Array:
    """Give (len(some), len(others)) of bool: which pairs are twins.

    Both are `halved`, in units that put white 1 above black.
    """
    _, pixels, channels = some.shape
    some_rows = some.reshape(len(some), pixels * channels)
    other_rows = others.reshape(len(others), pixels * channels)
    close = squared_distances(some_rows, other_rows) < tolerance**2 * pixels * channels
    if channels > 1:
        close |= squared_distances(some @ LUMINANCE, others @ LUMINANCE) < tolerance**2 * pixels
    return close


def repeats(pictures: Array) -> Array:
    """Give (count,) of bool: whether each picture, in bytes, is the twin of an earlier one."""
    halves = halved(pictures) / 255 - 0.5  # Centred values lose less to rounding.
    is_repeat = np.zeros(len(pictures), bool)
    for first in range(0, len(pictures), _BLOCK):
        raise_if_cancelled()
        last = first + _BLOCK
        twins = twin_table(halves[first:last], halves[:last])
        # Row i is picture first + i, so the earlier pictures are the columns up to first + i − 1.
        is_repeat[first:last] = np.tril(twins, first - 1).any(axis=1)
    return is_repeat
