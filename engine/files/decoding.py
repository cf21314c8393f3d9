"""One picture file as 8-bit RGB: upright, on white, and with deeper numbers brought to 8 bits."""

import struct
import sys
import threading
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import ExifTags, Image
from PIL.ImageFile import ImageFile

from estlab.engine.core import Array
from estlab.engine.core.errors import InputError
from estlab.engine.files import picture_formats

MAX_PIXELS = 64_000_000

SPARE_SIZE = 4  # A picture is kept this many times larger than it is needed, for a smooth last shrinking.
_LARGE = 4_000_000  # Pictures with more pixels are decoded one at a time, to bound the memory.
_ONE_LARGE = threading.Lock()

# What makes a picture upright, by the orientation in its EXIF tags.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# The bits that whole numbers may really use: a mask has 1, and a camera puts 10, 12 or 14 in a 16-bit file.
_DEPTHS = (1, *range(8, 33, 2))
# In a file of real or negative numbers, white is usually one of these.
_USUAL_WHITES = (1.0, 2.0**8 - 1, 2.0**16 - 1, 2.0**32 - 1)
_OVERSHOOT = 0.1  # Filtering or noise may take such numbers past black or white by this share of the range.

# Of 16-bit colour, Pillow keeps the high byte. In the opposite byte order, that is the low one.
_OPPOSITE_ORDER = {"16B": "16L", "16L": "16B", "16N": "16B" if sys.byteorder == "little" else "16L"}


class UnreadablePicture(InputError):
    """In a folder, such a file is skipped."""


class Decoded(NamedTuple):
    picture: Image.Image
    about: str = ""  # It tells the user of any choice that was made in reading it.
    depth: int = 0  # Its whole numbers were taken to use this many bits. It is 0 if there was no such choice.


def decoded(path: Path, side: int, least_depth: int = 0) -> Decoded:
    """Give the picture upright, in RGB on white, and shrunk to a few times `side` if it is far larger.

    Whole numbers of more than 8 bits are taken to use at least `least_depth` of them.
    """
    try:
        with path.open("rb") as file:
            return _decode(file, path, SPARE_SIZE * side, least_depth)
    except picture_formats.UnknownFormat as reason:
        raise UnreadablePicture(f"{path} {reason}") from None
    except InputError:
        raise
    except Exception as error:  # The decoders' errors share no base class.
        cause = getattr(error, "strerror", None) or error
        raise UnreadablePicture(f"{path} cannot be read: {cause}.") from None


def _decode(file: BinaryIO, path: Path, kept_side: int, least_depth: int) -> Decoded:
    """Give what `decoded` does, from an open file. Pillow's own errors pass through."""
    source = picture_formats.opened(file)
    width, height = source.size
    # A JPEG can be decoded at as little as an eighth of its size.
    source.draft("RGB", (kept_side, kept_side))
    pixels = source.width * source.height
    if pixels > MAX_PIXELS:
        limit = f"the limit is {MAX_PIXELS // 10**6} megapixels"
        raise InputError(f"{path} has {width:,} x {height:,} pixels; {limit}. Make it smaller.")

    with _ONE_LARGE if pixels > _LARGE else nullcontext():
        picture, about, depth = _in_8_bits(source, file, least_depth)
        picture = _on_white(picture, shrink=max(1, min(source.size) // kept_side))
    turn = _turn_of(source)
    if turn is not None:
        picture = picture.transpose(turn)
    if getattr(source, "is_animated", False):
        about = f"The file holds several pictures, and this is the first. {about}".strip()
    return Decoded(picture, about, depth)


def _turn_of(picture: Image.Image) -> Image.Transpose | None:
    """Give the turn that makes the picture upright, if it needs one.

    Pillow's own exif_transpose writes the other tags back, and fails on those that cameras mistype.
    """
    try:
        return _TURNS.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
    except (ValueError, TypeError, SyntaxError, struct.error):
        return None


def _on_white(picture: Image.Image, shrink: int) -> Image.Image:
    """Give the picture in RGB, `shrink` times smaller, with white behind whatever is transparent."""
    mode = "RGBA" if picture.has_transparency_data else "RGB"
    if picture.mode != mode:
        picture = picture.convert(mode)
    small = picture.reduce(shrink)
    if mode == "RGB":
        return small
    return Image.alpha_composite(Image.new("RGBA", small.size, "white"), small).convert("RGB")


def _in_8_bits(source: ImageFile, file: BinaryIO, least_depth: int) -> Decoded:
    """Give the picture with 0 for black and 255 for white. Pillow alone would clip or darken deeper ones."""
    layout = picture_formats.raw_mode(source)
    channels, _, order = layout.partition(";")
    if source.mode.startswith(("I", "F")):
        return _grey_in_8_bits(source, least_depth)
    if source.mode in ("RGB", "RGBA") and order in _OPPOSITE_ORDER:
        if channels == "LA":  # Pillow cannot give the low bytes of grey with transparency.
            return _colour_in_8_bits(source, source, least_depth)
        source.load()
        low_bytes = picture_formats.opened(file)
        picture_formats.set_raw_mode(low_bytes, f"{channels};{_OPPOSITE_ORDER[order]}")
        return _colour_in_8_bits(source, low_bytes, least_depth)
    return Decoded(source)


def _grey_in_8_bits(source: ImageFile, least_depth: int) -> Decoded:
    """Convert a grey picture of whole numbers that have 12 to 32 bits, or of real numbers."""
    values = np.asarray(source)
    if source.mode == "I" and picture_formats.holds_unsigned(source):
        values = values.view(np.uint32)
    if source.mode == "F" or values.min() < 0:
        depth = 0
        black, white = _range_of(values[np.isfinite(values)])
    else:
        depth = _depth_of(int(values.max()), least_depth)
        black = 0
        white = 2**depth - 1
    about = _about_range(black, white)
    if picture_formats.zero_is_white(source):
        black, white = white, black
    return Decoded(Image.fromarray(_as_bytes(values, black, white)), about, depth)


def _colour_in_8_bits(high_bytes: ImageFile, low_bytes: ImageFile, least_depth: int) -> Decoded:
    """Convert a 16-bit colour picture, which is given as two pictures of one byte each."""
    high = np.asarray(high_bytes)[..., :3]
    brightest = int(high.max()) << 8
    if _depth_of(brightest, least_depth) == 16:  # Then the high bytes are the picture.
        return Decoded(high_bytes, depth=16)
    values = high.astype(np.uint16) << 8
    values |= np.asarray(low_bytes)[..., :3]
    depth = _depth_of(int(values.max()), least_depth)
    picture = Image.fromarray(_as_bytes(values, 0, 2**depth - 1))
    if high_bytes.mode == "RGBA":
        picture.putalpha(high_bytes.getchannel("A"))
    return Decoded(picture, _about_range(0, 2**depth - 1), depth)


def _depth_of(brightest: int, least: int) -> int:
    """Give the fewest of the usual numbers of bits that hold the brightest value, and at least `least`."""
    needed = max(brightest.bit_length(), least)
    return next(depth for depth in _DEPTHS if depth >= needed)


def _range_of(values: Array) -> tuple[float, float]:
    """Give black and white for real or negative numbers, whose file does not say which they are.

    A usual white is taken if the brightest value reaches a quarter of it. Otherwise the values' own range is.
    """
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)
    for white in _USUAL_WHITES:
        if low >= -_OVERSHOOT * white and white / 4 <= high <= (1 + _OVERSHOOT) * white:
            return 0.0, white
    if low < high:
        return low, high
    return min(low, 0.0), max(high, 1.0)


def _about_range(black: float, white: float) -> str:
    """Tell the user the range, unless it is the one that anyone would expect of 16 bits."""
    if (black, white) == (0, 2**16 - 1):
        return ""
    return f"Its values are read from {black:.6g} to {white:.6g}."


def _as_bytes(values: Array, black: float, white: float) -> Array:
    """Give the values as bytes, with 0 at `black` and 255 at `white`. NaN becomes black."""
    shades = np.empty(values.shape, np.uint8)
    for row, numbers in enumerate(values):  # One row at a time bounds the memory.
        shares = (numbers.astype(float) - black) / (white - black)
        shades[row] = np.nan_to_num(shares).clip(0, 1) * 255 + 0.5
    return shades
