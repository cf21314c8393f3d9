"""The shapes φ of a nonlinear sensor, as functions of an input with unit power."""

from collections.abc import Callable
from functools import cache

import numpy as np

from estlab.engine.core import Array

Shape = Callable[[Array], Array]

NAMED_SHAPES: dict[str, Shape] = {
    "tanh": np.tanh,
    "clip": lambda v: np.clip(v, -1.0, 1.0),
    "cubic": lambda v: v * v * v / 3,
    "sign": np.sign,
    "abs": np.abs,
    "relu": lambda v: np.maximum(v, 0.0),
}

QUANTIZER_RANGE = 3.0


@cache
def quantizer(bits: int) -> Shape:
    """Round to the centre of one of 2^bits equal cells over ±QUANTIZER_RANGE."""
    half = 2 ** (bits - 1)
    cell = QUANTIZER_RANGE / half
    return lambda v: (np.clip(np.floor(v / cell), -half, half - 1) + 0.5) * cell
