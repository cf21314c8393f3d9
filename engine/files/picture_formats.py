"""The formats of picture files that are read, and how each is opened with Pillow.

Pillow knows more formats, but hands some of them to other programs: EPS goes to Ghostscript, which runs
it. So a file meets only the readers that are listed here, whatever its name. Pillow's options are
global, and a user's script shares them, so none is changed.
"""

import io
from typing import BinaryIO

from PIL import (
    BmpImagePlugin,
    GifImagePlugin,
    Image,
    JpegImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
    TiffImagePlugin,
    WebPImagePlugin,
)
from PIL.ImageFile import ImageFile

FORMAT_NAMES = "PNG, JPEG, TIFF, WebP, BMP, GIF or PGM/PPM"
HEIC_SUFFIXES = (".heic", ".heif")

_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_PACKED_NOTES = (b"zTXt", b"iTXt", b"iCCP")  # These chunks hold packed text or a colour profile.

# These are values of a TIFF's tag SampleFormat.
_UNSIGNED = 1
_SIGNED = 2
_REAL = 3
# These are values of its tag Compression.
_UNCOMPRESSED = 1
_PACKBITS = 32773
# Pillow's raw mode for a grey TIFF, by its kind of number and its bits. N is this machine's byte order.
_TIFF_NUMBERS = {
    (_UNSIGNED, 32): "I;32N",
    (_SIGNED, 16): "I;16NS",
    (_SIGNED, 32): "I;32NS",
    (_REAL, 32): "F;32NF",
    (_REAL, 64): "F;64NF",
}


def raw_mode(picture: ImageFile) -> str:
    """Give Pillow's name for the layout of the file's bytes, such as "RGB;16B", or "" if it has none."""
    if not picture.tile:
        return ""
    arguments = picture.tile[0].args
    first = arguments[0] if isinstance(arguments, tuple) else arguments
    return first if isinstance(first, str) else ""


def set_raw_mode(picture: ImageFile, mode: str) -> None:
    """Make Pillow unpack the bytes of a picture that is not yet loaded in another layout."""
    (tile,) = picture.tile
    arguments = (mode, *tile.args[1:]) if isinstance(tile.args, tuple) else mode
    picture.tile = [tile._replace(args=arguments)]


class _Png(PngImagePlugin.PngImageFile):
    """A PNG without its notes. Editors leave their whole history in one, and Pillow refuses over 1 MB."""

    def __init__(self, file: BinaryIO) -> None:
        data = file.read()
        kept = [_PNG_SIGNATURE]
        start = len(_PNG_SIGNATURE)
        while start < len(data):
            # A chunk is its length and its kind, in 4 bytes each, then its content and a sum in 4 bytes.
            length = int.from_bytes(data[start : start + 4])
            kind = data[start + 4 : start + 8]
            end = start + 8 + length + 4
            if kind not in _PNG_PACKED_NOTES:
                kept.append(data[start:end])
            if kind == b"IEND" or not kind.isalpha():  # What follows is no chunk.
                break
            start = end
        super().__init__(io.BytesIO(b"".join(kept)))


class _Tiff(TiffImagePlugin.TiffImageFile):
    """A TIFF that libtiff decodes, also where it is uncompressed or holds signed or real numbers.

    Pillow's own decoder garbles turned greys and 16-bit planes, and its table of layouts lacks doubles.
    So Pillow is shown the tags of a compressed 8-bit file. libtiff reads the true ones from the file itself.
    """

    holds_unsigned = True

    def _setup(self) -> None:
        tags = self.tag_v2
        if tags.get(TiffImagePlugin.COMPRESSION, _UNCOMPRESSED) == _UNCOMPRESSED:
            tags[TiffImagePlugin.COMPRESSION] = _PACKBITS
        kind, *_ = tags.get(TiffImagePlugin.SAMPLEFORMAT, (_UNSIGNED,))
        bits, *_ = tags.get(TiffImagePlugin.BITSPERSAMPLE, (1,))
        is_grey = tags.get(TiffImagePlugin.SAMPLESPERPIXEL, 1) == 1
        if not is_grey or (kind, bits) not in _TIFF_NUMBERS:
            super()._setup()
            return
        tags[TiffImagePlugin.SAMPLEFORMAT] = (_UNSIGNED,)
        tags[TiffImagePlugin.BITSPERSAMPLE] = (8,)
        super()._setup()
        self._mode = "F" if kind == _REAL else "I"
        self.holds_unsigned = kind == _UNSIGNED
        set_raw_mode(self, _TIFF_NUMBERS[kind, bits])


class _Netpbm(PpmImagePlugin.PpmImageFile):
    """A PBM, PGM or PPM file. Colour in 16 bits is unpacked as that of a PNG is, so that no bit is lost."""

    def _open(self) -> None:
        super()._open()
        (tile,) = self.tile
        if tile.codec_name == "ppm" and tile.args == ("RGB", 2**16 - 1):
            self.tile = [tile._replace(codec_name="raw", args="RGB;16B")]


# Each reader stands with the bytes that its files may start with.
_READERS: dict[type[ImageFile], tuple[bytes, ...]] = {
    _Png: (_PNG_SIGNATURE,),
    JpegImagePlugin.JpegImageFile: (b"\xff\xd8\xff",),
    _Tiff: tuple(TiffImagePlugin.PREFIXES),
    WebPImagePlugin.WebPImageFile: (b"RIFF",),
    BmpImagePlugin.BmpImageFile: (b"BM",),
    GifImagePlugin.GifImageFile: (b"GIF8",),
    _Netpbm: (b"P1", b"P2", b"P3", b"P4", b"P5", b"P6", b"Pf"),
}
_FORMATS = {reader.format for reader in _READERS}
SUFFIXES = tuple(suffix for suffix, name in Image.EXTENSION.items() if name in _FORMATS)


class UnknownFormat(Exception):
    """Its text says why a file is not read, and follows the file's name in a sentence."""


def opened(file: BinaryIO) -> ImageFile:
    """Give the picture in a file, with its size and mode known and its pixels not yet decoded.

    `Image.open` is not used, since it would refuse a huge JPEG that can be decoded at a reduced size.
    """
    file.seek(0)
    start = file.read(12)
    file.seek(0)
    for reader, signatures in _READERS.items():
        if start.startswith(signatures):
            try:
                return reader(file)
            except SyntaxError:  # This is how a reader says that it cannot make sense of the header.
                break
    raise UnknownFormat(_why_unknown(start))


def holds_unsigned(picture: ImageFile) -> bool:
    """Tell whether a picture of mode "I" has no negative numbers. Pillow stores them all as signed."""
    return not isinstance(picture, _Tiff) or picture.holds_unsigned


def zero_is_white(picture: ImageFile) -> bool:
    """Tell whether a grey picture's numbers run from white to black, as a TIFF's may."""
    return isinstance(picture, _Tiff) and picture.tag_v2.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == 0


def _why_unknown(start: bytes) -> str:
    """Say why no reader takes a file that starts with these 12 bytes."""
    if start[4:8] == b"ftyp" and start[8:] in _HEIC_BRANDS:
        return (
            "is a HEIC picture, as phones take them, and this app has no decoder for HEIC. "
            "Open it in a photo viewer, and export it as JPEG or PNG."
        )
    if start.startswith(_READERS[_Tiff]):
        return (
            "is a damaged TIFF, or one of a kind that is not read, such as colour in floating point "
            "or more than four channels. Save it again with 8 or 16 bits, in grey or RGB."
        )
    return f"is damaged, or is not a {FORMAT_NAMES} picture."
