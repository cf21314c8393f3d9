"""Writes pictures as an animated GIF, in which each frame has at most 256 colours.

A GIF is small if it has long runs of few colours, and if much of each frame is clear, so that the frame
before shows through. So each pixel gets a *slack*: the error that the eye will not see there. On a smooth
field it is tiny, since errors would show as bands. On the blurred edge of a mark it is large.
"""

import io
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import numpy as np
from PIL import Image, ImageChops, ImageColor

from estlab.engine.core import Array
from estlab.engine.core.charts import PALETTE

_WHITE = 255
_CLEAR = 255  # This last entry of the palette lets the frame before show through.
_LEAVE_IN_PLACE = 1  # This is the format's "disposal method" that keeps a frame under the next.

# The palette starts with the stock colours: white, and the inks at these strengths on white.
_INKS = ["black", *(on_white for on_white, _ in PALETTE.values())]
_STRENGTHS = (1, 0.8, 0.6, 0.4, 0.2)
_EDGE_COLOURS = 32  # So many more are chosen for edges. The rest are for fields.

# These are in levels, out of 255.
_LEAST_SLACK = 2
_EDGE_SLACK = 8  # A pixel with so much is on an edge.
_MOST_SLACK = 32
_BRIGHTNESS_STEP = 3  # Steps of 5 already show as bands.
_HUE_STEP = 3


def gif_bytes(pictures: Iterable[Image.Image], seconds: Sequence[float]) -> bytes:
    """Return a GIF that shows each picture for its time, again and again."""
    first, *others = _frames(pictures)
    buffer = io.BytesIO()
    first.save(
        buffer,
        "gif",
        save_all=True,
        append_images=others,
        duration=[round(1000 * each) for each in seconds],
        loop=0,
        disposal=_LEAVE_IN_PLACE,
        optimize=False,  # Pillow would make single pixels clear, which breaks up the runs.
    )
    return buffer.getvalue()


def _frames(pictures: Iterable[Image.Image]) -> Iterator[Image.Image]:
    """Yield each picture in a palette of its own. It is clear where the screen is already near enough."""
    on_screen = None
    for picture in pictures:
        slack = _slack(picture)
        entries, palette = _in_palette(picture, slack)
        frame = _paletted(entries, palette)
        if on_screen is None:
            on_screen = frame.convert("RGB")
        else:
            painted = frame.convert("RGB")
            may_stay = _distance(picture, on_screen) <= np.maximum(slack, _distance(picture, painted))
            stays = _in_whole_runs(may_stay, entries)
            on_screen = Image.composite(on_screen, painted, Image.fromarray(stays))
            frame = _paletted(np.where(stays, _CLEAR, entries), palette)
            frame.info["transparency"] = _CLEAR
        yield frame


def _distance(first: Image.Image, second: Image.Image) -> Array:
    """Return each pixel's largest difference in red, green or blue, as (rows, columns)."""
    return np.maximum.reduce([np.asarray(band) for band in ImageChops.difference(first, second).split()])


def _slack(picture: Image.Image) -> Array:
    """Return the error that each pixel may have, as (rows, columns).

    It is the step to the more similar of two opposite neighbours, across or down. So a pixel has much slack
    only if it differs from both, and the inside of a mark keeps its colour.
    """
    slack = np.full((picture.height, picture.width), _LEAST_SLACK, np.uint8)
    for across, down in ((1, 0), (0, 1)):
        to_one = _distance(picture, ImageChops.offset(picture, across, down))
        to_other = _distance(picture, ImageChops.offset(picture, -across, -down))
        slack = np.maximum(slack, np.minimum(to_one, to_other))
    return np.minimum(slack, _MOST_SLACK)


def _in_whole_runs(chosen: Array, entries: Array) -> Array:
    """Return the chosen pixels whose whole run of one colour is chosen. Half a run would cost more bytes."""
    in_a_row = entries.ravel()
    starts = np.flatnonzero(np.r_[True, in_a_row[1:] != in_a_row[:-1]])
    is_whole = np.logical_and.reduceat(chosen.ravel(), starts)
    return np.repeat(is_whole, np.diff(starts, append=entries.size)).reshape(entries.shape)


def _paletted(entries: Array, palette: Sequence[int]) -> Image.Image:
    """Return the picture of these entries, (rows, columns), with the palette filled up to 256 colours."""
    picture = Image.fromarray(entries.astype(np.uint8))
    picture.putpalette(bytes(palette).ljust(3 * (_CLEAR + 1), b"\0"))
    return picture


@cache
def _stock_palette() -> list[int]:
    """Return the red, green and blue of each stock colour, one after another.

    These stay exact. Else a frame could be a grey box on a white slide, and a curve could flicker.
    """
    palette = [_WHITE] * 3
    for ink in _INKS:
        for strength in _STRENGTHS:
            palette += [round(_WHITE + strength * (level - _WHITE)) for level in ImageColor.getrgb(ink)]
    return palette


def _in_palette(picture: Image.Image, slack: Array) -> tuple[Array, list[int]]:
    """Return each pixel's entry, and the palette: the stock colours, and those that suit the rest best."""
    palette = _stock_palette()
    stock = Image.new("P", (1, 1))
    stock.putpalette(palette)
    in_stock = picture.quantize(palette=stock, dither=Image.Dither.NONE)
    entries = np.array(in_stock)
    is_left = _distance(picture, in_stock.convert("RGB")) > slack
    is_edge = slack >= _EDGE_SLACK
    # Edges have many colours, and would crowd out those of the fields. So each kind has entries of its own.
    for pixels, most in ((is_left & is_edge, _EDGE_COLOURS), (is_left & ~is_edge, _CLEAR)):
        if pixels.any():
            used = len(palette) // 3
            colours = _rounded(np.asarray(picture)[pixels])
            chosen_entries, chosen_palette = _median_cut(colours, min(most, _CLEAR - used))
            entries[pixels] = used + chosen_entries
            palette = palette + chosen_palette
    return entries, palette


def _rounded(pixels: Array) -> Array:
    """Return the pixels (count, 3) with rounded colours, each as a number whose lowest byte is its red.

    Green stands for the brightness, and the others' distances from it for the hue. If the three were rounded
    apart, each would step at a place of its own, and a grey slope would have three times as many runs.
    """
    green = pixels[:, [1]].astype(np.float32)
    brightness = _BRIGHTNESS_STEP * np.rint(green / _BRIGHTNESS_STEP)
    hue = _HUE_STEP * np.rint((pixels - green) / _HUE_STEP)
    return (brightness + hue).clip(0, _WHITE).astype(np.int32) @ np.array([1, 1 << 8, 1 << 16], np.int32)


def _median_cut(pixels: Array, most_colours: int) -> tuple[Array, list[int]]:
    """Return each pixel's entry in a palette that Heckbert's median cut has chosen, and that palette.

    Pillow's quick method has only 16 levels of each colour, which shows as bands on a smooth field. Its
    median cut is slow on a whole picture, so it gets a short list of the colours.
    """
    colours, colour_of_pixel, counts = np.unique(pixels, return_inverse=True, return_counts=True)
    # With the root of its count as its weight, a large field cannot crowd out small ones.
    repeats = np.sqrt(counts).astype(int)
    listed = np.repeat(colours, repeats).astype("<u4")
    strip = Image.frombytes("RGB", (len(listed), 1), listed.tobytes(), "raw", "RGBX")
    reduced = strip.quantize(most_colours, Image.Quantize.MEDIANCUT)
    entry_of_colour = np.asarray(reduced)[0, np.cumsum(repeats) - 1]
    return entry_of_colour[colour_of_pixel], reduced.getpalette() or []
