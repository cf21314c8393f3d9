"""What the mouse changes: the crop, the painted mask, and a photograph's zoom and divider.

A place on a picture is the complex number x + iy, where x and y are shares of its sides, from the top left.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from estlab.engine.core.charts import Touch
from estlab.engine.labs.restore.given_pictures import GRID
from estlab.engine.labs.restore.photo_panels import zoom_box
from estlab.engine.labs.restore.settings import MOST_ZOOM, RestoreSettings
from estlab.engine.numerics.picture_space import SIDE

_BRUSH_RADIUS_IN_CELLS = 1.6
_ZOOM_A_NOTCH = 2 ** (1 / 3)  # Three notches of the wheel double the zoom.


def touched(s: RestoreSettings, touch: Touch) -> Mapping[str, Any]:
    """Give the changes to the settings that a stroke or a turn of the wheel makes."""
    start = complex(*touch.start)
    end = complex(*touch.end)
    if touch.handle == "crop":
        return {"crop_x": _share(end.real), "crop_y": _share(end.imag)}
    if touch.handle == "divider":
        return {"divider": _share(end.real)}
    if s.is_photo:
        start = _on_whole_photo(s, start)
        end = _on_whole_photo(s, end)
        if touch.handle == "mask":
            return {"photo_mask": _painted(s.photo_mask, GRID, start, end, erase=touch.shifted)}
        return _zoomed(s, start, end, touch.notches)
    if touch.handle == "mask":
        return {"mask": _painted(s.mask, SIDE, start, end, erase=touch.shifted)}
    return {}  # The pictures on screen were still those of a photograph.


def _clipped(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)


def _share(value: float) -> float:
    """Give the value as a setting holds it: from 0 to 1, with few digits."""
    return round(_clipped(value, 0.0, 1.0), 4)


def _on_whole_photo(s: RestoreSettings, in_sight: complex) -> complex:
    """Give the place on the whole photograph for a place on the part that is in sight."""
    box = zoom_box(s)
    height, width = s.framing.size
    x = (box.left + in_sight.real * box.width) / width
    y = (box.top + in_sight.imag * box.height) / height
    return complex(x, y)


def _painted(cells: tuple[int, ...], side: int, start: complex, end: complex, erase: bool) -> list[int]:
    """Give the painted cells of a square grid, after a straight stroke of the brush or the eraser."""
    # Both are measured in cells, from the start of the stroke.
    middles = np.add.outer(1j * np.arange(side), np.arange(side)).ravel() + (0.5 + 0.5j) - side * start
    stroke = side * (end - start)
    # The real part of a quotient says how far along the stroke a cell lies.
    nearest_on_stroke = stroke * (middles / stroke).real.clip(0, 1) if stroke else 0
    brushed = set(np.flatnonzero(np.abs(middles - nearest_on_stroke) < _BRUSH_RADIUS_IN_CELLS).tolist())
    return sorted(set(cells) - brushed if erase else set(cells) | brushed)


def _zoomed(s: RestoreSettings, start: complex, end: complex, notches: float) -> dict[str, float]:
    """Give the zoom and its middle, so that the place that was under the mouse stays under it."""
    zoom = round(_clipped(s.zoom * _ZOOM_A_NOTCH**notches, 1.0, MOST_ZOOM), 3)
    margin = 0.5 / s.zoom  # The middle that is in sight is at least so far from every edge.
    middle = complex(_clipped(s.zoom_x, margin, 1 - margin), _clipped(s.zoom_y, margin, 1 - margin))
    new_middle = start + (middle - end) * s.zoom / zoom
    return {"zoom": zoom, "zoom_x": _share(new_middle.real), "zoom_y": _share(new_middle.imag)}
