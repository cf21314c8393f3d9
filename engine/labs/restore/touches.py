"""What the mouse changes: the crop, the painted mask, and a photograph's zoom and divider."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from estlab.engine.core.charts import Touch
from estlab.engine.labs.restore.given_pictures import GRID
from estlab.engine.labs.restore.photo_lab import zoom_box
from estlab.engine.labs.restore.settings import MOST_ZOOM, RestoreSettings
from estlab.engine.numerics.picture_space import SIDE

_BRUSH = 1.6  # cells from its middle
_ZOOM_A_NOTCH = 2 ** (1 / 3)


def _share(value: float) -> float:
    return round(min(max(value, 0.0), 1.0), 4)


def _painted(cells: tuple[int, ...], side: int, start: complex, end: complex, erase: bool) -> list[int]:
    """Places are shares of the picture's sides, as x + iy."""
    middles = np.add.outer(1j * np.arange(side), np.arange(side)).ravel() + (0.5 + 0.5j) - side * start
    stroke = side * (end - start)
    nearest = stroke * (middles / stroke).real.clip(0, 1) if stroke else 0
    brushed = set(np.flatnonzero(np.abs(middles - nearest) < _BRUSH).tolist())
    return sorted(set(cells) - brushed if erase else set(cells) | brushed)


def touched(s: RestoreSettings, touch: Touch) -> Mapping[str, Any]:
    if touch.handle == "crop":
        return {"crop_x": _share(touch.end[0]), "crop_y": _share(touch.end[1])}
    if touch.handle == "divider":
        return {"divider": _share(touch.end[0])}
    if not s.is_photo:
        is_mask = touch.handle == "mask"  # The pictures on screen may still be those of a photograph.
        ends = complex(*touch.start), complex(*touch.end)
        return {"mask": _painted(s.mask, SIDE, *ends, touch.shifted)} if is_mask else {}
    (top, left, tall, wide), (height, width) = zoom_box(s), s.framing.size
    start, end = (
        complex((left + x * wide) / width, (top + y * tall) / height) for x, y in (touch.start, touch.end)
    )
    if touch.handle == "mask":
        return {"photo_mask": _painted(s.photo_mask, GRID, start, end, touch.shifted)}
    # The place that was under the mouse stays under it.
    zoom = round(min(max(s.zoom * _ZOOM_A_NOTCH**touch.notches, 1.0), MOST_ZOOM), 3)
    reach = 0.5 - 0.5 / s.zoom
    middle = complex(*(min(max(share, 0.5 - reach), 0.5 + reach) for share in (s.zoom_x, s.zoom_y)))
    middle = start + (middle - end) * s.zoom / zoom
    return {"zoom": zoom, "zoom_x": _share(middle.real), "zoom_y": _share(middle.imag)}
