"""One picture file as 8-bit RGB."""

import struct
import threading
import warnings
from contextlib import ExitStack, nullcontext, suppress
from pathlib import Path

import numpy as np
from PIL import (
    ExifTags,
    Image,
    JpegImagePlugin,
    PngImagePlugin,
    TiffImagePlugin,
    UnidentifiedImageError,
    WebPImagePlugin,
)

from estlab.engine.core.errors import InputError

MAX_PIXELS = 64_000_000
SUFFIXES = (".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".webp")
HEIC_SUFFIXES = (".heic", ".heif")
FORMAT_NAMES = "PNG, JPEG, TIFF or WebP"

_FORMATS = (
    PngImagePlugin.PngImageFile.format,
    JpegImagePlugin.JpegImageFile.format,
    TiffImagePlugin.TiffImageFile.format,
    WebPImagePlugin.WebPImageFile.format,
)
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_LARGE = 4_000_000  # pixels; such pictures are decoded one at a time, to bound the memory
_ONE_LARGE = threading.Lock()
_TURNS = dict(enumerate(map(Image.Transpose, (0, 3, 1, 5, 4, 6, 2)), 2))  # by EXIF's orientation
_OVERSHOOT = 0.1  # of a range, which filtering or noise may add

# libtiff gives numbers in this machine's byte order, but Pillow expects the file's, and lists no doubles.
# A key holds the byte order, the sense of grey, the kind of number, bit order, bits and extra channels.
_TIFF_LAYOUTS = {
    (order, sense, (kind,), 1, (bits,), ()): (unpacking[0], unpacking)
    for order in (b"II", b"MM")
    for sense in (0, 1)
    for kind, bits, unpacking in (
        (1, 32, "I;32N"),
        (2, 16, "I;16NS"),
        (2, 32, "I;32NS"),
        (3, 32, "F;32NF"),
        (3, 64, "F;64NF"),
    )
}
_ADJUSTMENTS = (
    (PngImagePlugin, "MAX_TEXT_CHUNK", 32 * 2**20),  # Editors leave their whole history in one.
    (Image, "MAX_IMAGE_PIXELS", None),  # The limit here is lower, and its message names the file.
    (TiffImagePlugin, "READ_LIBTIFF", True),  # Pillow's own reader garbles turned greys, and 16-bit planes.
    (TiffImagePlugin, "OPEN_INFO", TiffImagePlugin.OPEN_INFO | _TIFF_LAYOUTS),
)


class _AdjustedPillow:
    """Pillow's options are global, and a user's script shares them. They change only while a thread reads."""

    def __init__(self) -> None:
        self._lock, self._readers, self._undo = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            self._readers += 1
            if self._readers == 1:
                for module, name, value in _ADJUSTMENTS:
                    self._undo.callback(setattr, module, name, getattr(module, name))
                    setattr(module, name, value)
                self._undo.enter_context(warnings.catch_warnings())
                warnings.filterwarnings("ignore", module=r"PIL\.")  # about metadata that is odd but harmless

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._readers -= 1
            if not self._readers:
                self._undo.close()


_ADJUSTED_PILLOW = _AdjustedPillow()


class UnreadablePicture(InputError):
    """In a folder, such a file is skipped."""


def decoded(path: Path, side: int) -> tuple[Image.Image, str]:
    """Upright, in RGB on white, and shrunk to a few times `side` if it is far larger.

    The text tells the user of any choice that was made in reading it.
    """
    try:
        with _ADJUSTED_PILLOW, Image.open(path, formats=_FORMATS) as file:
            width, height = file.size
            file.draft("RGB", (4 * side, 4 * side))  # a JPEG is decoded at up to an eighth of its size
            if file.width * file.height > MAX_PIXELS:
                limit = f"the limit is {MAX_PIXELS // 10**6} megapixels"
                raise InputError(f"{path} has {width:,} x {height:,} pixels; {limit}. Make it smaller.")
            with _ONE_LARGE if file.width * file.height > _LARGE else nullcontext():
                picture, about = _in_8_bits(file)
                small = _flattened(picture, max(1, min(file.size) // (4 * side)))
            if getattr(file, "is_animated", False) and file.format != "MPO":  # a camera's second is a preview
                about = f"The file holds several pictures, and this is the first. {about}".strip()
            return small.transpose(turn) if (turn := _turn_of(file)) is not None else small, about
    except UnidentifiedImageError:
        raise UnreadablePicture(f"{path} {_why_unknown(path)}") from None
    except InputError:
        raise
    except Exception as error:  # the decoders' errors share no base class
        cause = getattr(error, "strerror", None) or error
        raise UnreadablePicture(f"{path} cannot be read: {cause}.") from None


def _why_unknown(path: Path) -> str:
    start = b""
    with suppress(OSError), path.open("rb") as file:
        start = file.read(12)
    if (start[4:8] == b"ftyp" and start[8:] in _HEIC_BRANDS) or path.suffix.lower() in HEIC_SUFFIXES:
        return (
            "is a HEIC picture, as phones take them, and this app has no decoder for HEIC. "
            "Open it in a photo viewer, and export it as JPEG or PNG."
        )
    if start.startswith(tuple(TiffImagePlugin.PREFIXES)):
        return (
            "is a damaged TIFF, or one of a kind that is not read, such as colour in floating point "
            "or more than four channels. Save it again with 8 or 16 bits, in grey or RGB."
        )
    return f"is not a {FORMAT_NAMES} picture."


def _turn_of(picture: Image.Image) -> Image.Transpose | None:
    """Pillow's own exif_transpose writes the other tags back, and fails on those that cameras mistype."""
    try:
        return _TURNS.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
    except (ValueError, TypeError, SyntaxError, struct.error):
        return None


def _in_8_bits(picture: Image.Image) -> tuple[Image.Image, str]:
    """Pillow would clip deeper greys at 255."""
    if not picture.mode.startswith(("I", "F")):
        return picture, ""
    tags, about = getattr(picture, "tag_v2", {}), ""
    values = np.asarray(picture)
    if picture.mode == "I" and tags.get(TiffImagePlugin.SAMPLEFORMAT, (1,))[0] == 1:
        values = values.view(np.uint32)
    if picture.mode.startswith("I;16"):
        black, white = 0.0, 2.0 ** tags.get(TiffImagePlugin.BITSPERSAMPLE, (16,))[0] - 1
    else:
        black, white = _range_of(values[np.isfinite(values)])
        about = f"Its values are read from {black:.6g} to {white:.6g}."
    if tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == 0:  # which means that zero is white
        black, white = white, black
    grey = np.empty(values.shape, np.uint8)
    for row, numbers in enumerate(values):  # one at a time, to bound the memory
        grey[row] = np.nan_to_num((numbers.astype(float) - black) / (white - black)).clip(0, 1) * 255 + 0.5
    return Image.fromarray(grey), about


def _range_of(values: np.ndarray) -> tuple[float, float]:
    """A file of real or signed numbers does not say which is white. Most use 1 or 255."""
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)
    for white in (1.0, 2.0**8 - 1, 2.0**16 - 1, 2.0**32 - 1):
        if low >= -_OVERSHOOT * white and white / 4 <= high <= (1 + _OVERSHOOT) * white:
            return 0.0, white
    return (low, high) if low < high else (min(low, 0.0), max(high, 1.0))


def _flattened(picture: Image.Image, shrink: int) -> Image.Image:
    mode = "RGBA" if picture.has_transparency_data else "RGB"
    small = (picture if picture.mode == mode else picture.convert(mode)).reduce(shrink)
    white = Image.new("RGBA", small.size, "white")
    return Image.alpha_composite(white, small).convert("RGB") if mode == "RGBA" else small
