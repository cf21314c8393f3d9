"""The shapes φ of a nonlinear sensor, as functions of an input with unit power."""

from collections.abc import Callable
from functools import cache

import numpy as np

from estlab.engine.core import Array

Shape = Callable[[Array], Array]  # It acts on each entry, and keeps the array's shape.

NAMED_SHAPES: dict[str, Shape] = {
    "tanh": np.tanh,
    "clip": lambda v: np.clip(v, -1.0, 1.0),
    "cubic": lambda v: v * v * v / 3,
    "sign": np.sign,
    "abs": np.abs,
    "relu": lambda v: np.maximum(v, 0.0),
}

QUANTIZER_RANGE = 3.0  # The range is in sds of the input. Only 0.3% of a Gaussian input lies beyond it.


@cache
def quantizer(bits: int) -> Shape:
    """Give the shape that rounds to the centre of one of 2^bits equal cells over ±QUANTIZER_RANGE."""
    cells_each_side = 2 ** (bits - 1)
    width = QUANTIZER_RANGE / cells_each_side

    def quantize(v: Array) -> Array:
        cell = np.clip(np.floor(v / width), -cells_each_side, cells_each_side - 1)
        return (cell + 0.5) * width

    return quantize
