"""Many separate strokes, drawn as one line. That is far quicker to paint than a mark for each."""

import numpy as np

from estlab.engine.core import Array


def with_gaps(strokes: Array) -> Array:
    """Give the rows of (strokes, points) one after another. A NaN after each lifts the pen."""
    return np.column_stack([strokes, np.full(len(strokes), np.nan)]).ravel()
