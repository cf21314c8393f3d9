"""The pictures that both kinds of run show: an estimate, a map of errors, and the user's crop."""

from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.core.charts import Panel, Picture, gallery, short
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.wording import fixed
from estlab.engine.labs.restore.given_pictures import PictureRegion
from estlab.engine.labs.restore.methods import METHODS

LEAST_TOP = 0.005  # A map's scale reaches at least this, so that it never magnifies mere rounding.

# A map's colours run through these, in red, green and blue: black, purple, red, amber and white.
_GLOW = np.array([(0, 0, 0), (0.35, 0.07, 0.45), (0.85, 0.25, 0.3), (1, 0.7, 0.15), (1, 1, 1)])
_SHADES = 256
_BAR_SLENDERNESS = 16  # A colour bar is this many times as long as it is thick.
_GREY_LEVELS = 255  # A picture file has this many steps from black to white.
_BLANK_GREY = 0.7
# Outside the crop, the picture fades towards a grey that suits both the light and the dark theme.
_FADED_CONTRAST = 0.35
_FADED_BLACK = 0.2
_CROP_PREVIEW_PIXELS = 256


def in_db(decibels: float) -> str:
    """Write a PSNR as every caption and sentence does."""
    return f"{fixed(decibels, 1)} dB"


def estimate_picture(method: str, pixels: Array, slot: int, decibels: float | None) -> Picture:
    """Give a method's picture, with its name above and its PSNR, if it has one, below."""
    entry = METHODS[method]
    caption = "" if decibels is None else in_db(decibels)
    colour = None if entry.style.colour == "ink" else entry.style.colour
    return Picture(entry.label, pixels, slot, (method,), entry.label, caption, colour)


def blank_like(pixels: Array) -> Array:
    """Give the pixels that stand in for an estimate that is still to come."""
    return np.full_like(pixels, _BLANK_GREY)


def awaited_picture(method: str, like: Array, slot: int) -> Picture:
    """Give the blank picture of a method that has no estimate yet."""
    return replace(estimate_picture(method, blank_like(like), slot, None), caption="to come")


def sizes_of(errors: Array) -> Array:
    """Give (height, width): each pixel's root mean square over its channels."""
    return np.sqrt(np.mean(errors**2, axis=-1))


def glowing(sizes: Array, top: float) -> Array:
    """Give sizes as a colour picture, from black at 0 to white at `top` and above."""
    stops = np.linspace(0, _SHADES - 1, len(_GLOW))
    colours = np.array([np.interp(np.arange(_SHADES), stops, channel) for channel in _GLOW.T], np.float32).T
    shades = ((_SHADES - 1) * (sizes / top).clip(0, 1)).astype(np.uint8)
    return colours[shades]


def with_colour_bar(sizes: Array, top: float) -> Array:
    """Give the `glowing` map with its colour bar along the foot. `bar_caption` names the bar's ends."""
    _, width = sizes.shape
    thickness = max(1, round(width / _BAR_SLENDERNESS))
    gap = np.full((max(1, thickness // 2), width, 3), np.nan, np.float32)
    bar = glowing(np.tile(np.linspace(0, top, width), (thickness, 1)), top)
    return np.vstack([glowing(sizes, top), gap, bar])


def bar_caption(top: float) -> str:
    """Give the values at the ends of the colour bar. Whatever is larger is white too."""
    return f"0 to {grey_levels(top)}+ grey levels"


def grey_levels(size: float) -> str:
    """Write the size of an error in the levels of a picture file."""
    return short(_GREY_LEVELS * size, 2)


@large_cache(2)
def crop_panel(file: DataFile, box: PictureRegion) -> Panel:
    """Give the user's picture in small, faded outside the box."""
    pixels = file.arrays["pixels"]
    height, width, _ = pixels.shape
    inside = np.zeros((height, width, 1), bool)
    box.cut(inside)[:] = True
    stride = max(1, max(height, width) // _CROP_PREVIEW_PIXELS)
    small = pixels[::stride, ::stride] / np.float32(255)
    faded = _FADED_CONTRAST * small + _FADED_BLACK
    shown = np.where(inside[::stride, ::stride], small, faded)
    return gallery("picture", "Drag to crop", [Picture(file.name, shown, 0, handle="crop")])
