"""Writes pictures as an animated GIF, in which each frame has at most 256 colours."""

import io
from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image, ImageColor

from estlab.engine.core import Array
from estlab.engine.core.charts import PALETTE

# These stay exact. Else a frame could be a grey box on a white slide, and a curve could flicker.
_KEPT_COLOURS = ["white", *(on_white for on_white, _ in PALETTE.values())]
# Pillow takes one more entry of the palette, to mark the pixels that have not changed since the last frame.
_CHOSEN_COLOURS = 255 - len(_KEPT_COLOURS)
# Red, green and blue are rounded to steps of 3 out of 255. That is hardly seen, and makes the file smaller.
_ROUNDED_LEVELS = [3 * round(level / 3) for level in range(256)]


def gif_bytes(pictures: Iterable[Image.Image], seconds: Sequence[float]) -> bytes:
    """Return a GIF that shows each picture for its time, again and again."""
    first, *others = map(_with_palette, pictures)
    milliseconds = [round(1000 * each) for each in seconds]
    buffer = io.BytesIO()
    first.save(buffer, "gif", save_all=True, append_images=others, duration=milliseconds, loop=0)
    return buffer.getvalue()


def _with_palette(picture: Image.Image) -> Image.Image:
    """Return the picture in the kept colours, and in those that suit the rest of it best."""
    pixels = _as_numbers(picture)
    kept = [ImageColor.getrgb(name) for name in _KEPT_COLOURS]
    palette = [level for colour in kept for level in colour]
    entries = np.zeros(len(pixels), np.uint8)
    is_left = np.ones(len(pixels), bool)
    for entry, number in enumerate(_as_numbers(Image.frombytes("RGB", (len(kept), 1), bytes(palette)))):
        is_same = pixels == number
        entries[is_same] = entry
        is_left &= ~is_same
    if is_left.any():
        chosen_entries, chosen_palette = _median_cut(pixels[is_left])
        entries[is_left] = len(kept) + chosen_entries
        palette += chosen_palette
    result = Image.frombytes("P", picture.size, entries.tobytes())
    result.putpalette(palette)
    return result


def _as_numbers(picture: Image.Image) -> Array:
    """Return each pixel's rounded colour as one number, whose lowest bytes are its red, green and blue."""
    rounded = picture.point(3 * _ROUNDED_LEVELS)  # Pillow takes a table for each of the three.
    return np.frombuffer(rounded.convert("RGBX").tobytes(), "<u4")


def _median_cut(pixels: Array) -> tuple[Array, list[int]]:
    """Return each pixel's entry in a palette that Heckbert's median cut has chosen, and that palette.

    Pillow's quick method has only 16 levels of each colour, which shows as bands on a smooth field. Its
    median cut is slow on a whole picture, so it gets a short list of the colours.
    """
    colours, colour_of_pixel, counts = np.unique(pixels, return_inverse=True, return_counts=True)
    # With the root of its count as its weight, a large field cannot crowd out the edges of small marks.
    repeats = np.sqrt(counts).astype(int)
    listed = np.repeat(colours, repeats).astype("<u4")
    strip = Image.frombytes("RGB", (len(listed), 1), listed.tobytes(), "raw", "RGBX")
    reduced = strip.quantize(_CHOSEN_COLOURS, Image.Quantize.MEDIANCUT)
    entry_of_colour = np.asarray(reduced)[0, np.cumsum(repeats) - 1]
    return entry_of_colour[colour_of_pixel], reduced.getpalette() or []
