"""Users' pictures, folders of them, and saved generators."""

import os
import struct
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, JpegImagePlugin, PngImagePlugin, UnidentifiedImageError

from engine.attached import Attached
from engine.cancel import report_progress
from engine.errors import InputError
from engine.files.archives import read_npz
from engine.labs.picture_sets import GENERATOR_FORMAT, HELD_OUT, MAX_LATENT, MODELS, set_arrays
from engine.maths import Array
from engine.maths.neighbours import repeats
from engine.maths.picture_space import CODE_SIZE, SIDE, generator_network, latent_size_of
from engine.maths.repeats import fingerprints

MAX_PIXELS = 64_000_000
FEWEST_PICTURES, MOST_PICTURES, MOST_FILES = 20, 20_000, 100_000
SUFFIXES = (".png", ".jpg", ".jpeg", ".jpe", ".jfif")

_KEPT_SIDE = 512  # of a picture that is to be cropped
_GENERATOR_BYTES = 10_000_000
_FORMATS = (PngImagePlugin.PngImageFile.format, JpegImagePlugin.JpegImageFile.format)
_LARGE = 4_000_000  # pixels; such pictures are decoded one at a time, to bound the memory
_ONE_LARGE = threading.Lock()
_TURNS = dict(enumerate(map(Image.Transpose, (0, 3, 1, 5, 4, 6, 2)), 2))  # by EXIF's orientation

PngImagePlugin.MAX_TEXT_CHUNK = 32 * 2**20  # editors leave their whole history in one
Image.MAX_IMAGE_PIXELS = None  # the limit here is lower, and its message names the file
warnings.filterwarnings("ignore", module=r"PIL\.")  # about metadata that is odd but harmless


class _Unreadable(InputError):
    """In a folder, such a file is skipped."""


def _decoded(path: Path, side: int) -> Image.Image:
    """Upright, in RGB on white, and shrunk to a few times `side` if it is far larger."""
    try:
        with Image.open(path, formats=_FORMATS) as file:
            width, height = file.size
            file.draft("RGB", (4 * side, 4 * side))  # a JPEG is decoded at up to an eighth of its size
            if file.width * file.height > MAX_PIXELS:
                limit = f"the limit is {MAX_PIXELS // 10**6} megapixels"
                raise InputError(f"{path} has {width:,} x {height:,} pixels; {limit}. Make it smaller.")
            with _ONE_LARGE if file.width * file.height > _LARGE else nullcontext():
                small = _flattened(file, max(1, min(file.size) // (4 * side)))
            return small.transpose(turn) if (turn := _turn_of(file)) is not None else small
    except UnidentifiedImageError:
        raise _Unreadable(f"{path} is not a PNG or JPEG picture.") from None
    except InputError:
        raise
    except Exception as error:  # the decoders' errors share no base class
        raise _Unreadable(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def _turn_of(picture: Image.Image) -> Image.Transpose | None:
    """Pillow's own exif_transpose writes the other tags back, and fails on those that cameras mistype."""
    try:
        return _TURNS.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
    except (ValueError, TypeError, SyntaxError, struct.error):
        return None


def _flattened(picture: Image.Image, shrink: int) -> Image.Image:
    if picture.mode.startswith("I"):  # Pillow would clip 16-bit grey at 255
        picture = picture.point(lambda value: value / 257 + 0.5)
        picture.info.pop("transparency", None)
    mode = "RGBA" if picture.has_transparency_data else "RGB"
    small = (picture if picture.mode == mode else picture.convert(mode)).reduce(shrink)
    white = Image.new("RGBA", small.size, "white")
    return Image.alpha_composite(white, small).convert("RGB") if mode == "RGBA" else small


def read_picture(path: Path) -> Attached:
    picture = _decoded(path, _KEPT_SIDE // 4)
    picture.thumbnail((_KEPT_SIDE, _KEPT_SIDE), Image.Resampling.BOX)
    return Attached(str(path), {"pixels": np.asarray(picture)})


def _middle_square(path: Path) -> Array | None:
    try:
        picture = _decoded(path, SIDE)
    except _Unreadable:
        return None
    enlarged = min(picture.size) < SIDE
    method = Image.Resampling.BICUBIC if enlarged else Image.Resampling.BOX
    return np.asarray(ImageOps.fit(picture, (SIDE, SIDE), method))


def _files_under(folder: Path) -> Iterator[Path]:
    """Hidden folders hold thumbnails and other copies."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        report_progress(0, 0)
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        yield from (Path(parent, name) for name in names)


def read_folder(folder: Path) -> Attached:
    files = list(islice(_files_under(folder), MOST_FILES + 1))
    named = sorted(file for file in files if file.suffix.lower() in SUFFIXES and file.is_file())
    if len(files) > MOST_FILES or len(named) > MOST_PICTURES:
        limits = f"{MOST_PICTURES:,} pictures among {MOST_FILES:,} files"
        raise InputError(f"{folder} holds more than the limit of {limits}. Choose a smaller folder.")
    squares = []
    pool = ThreadPoolExecutor(min(4, os.cpu_count() or 1), "estlab-read")
    try:
        for done, square in enumerate(pool.map(_middle_square, named)):
            report_progress(done, len(named))
            squares += [] if square is None else [square]
    finally:
        pool.shutdown(cancel_futures=True)

    pictures = np.array(squares, np.uint8).reshape(-1, SIDE, SIDE, 3)
    if (pictures.min(axis=-1) == pictures.max(axis=-1)).all():
        pictures = pictures[..., :1]
    # In the order of their content: names and copies cannot change which pictures are held out.
    pictures = pictures[np.unique(fingerprints(pictures), return_index=True)[1]]
    pictures = pictures[~repeats(pictures)]
    counts = {
        "other file": len(files) - len(named),
        "unreadable picture": len(named) - len(squares),
        "duplicate": len(squares) - len(pictures),
    }
    skipped = ", ".join(f"{n:,} {name}{'s' * (n > 1)}" for name, n in counts.items() if n)
    skipped = f" Skipped: {skipped}." if skipped else ""
    if len(pictures) < FEWEST_PICTURES:
        found = f"{len(pictures)} PNG or JPEG picture{'s' * (len(pictures) != 1)}"
        raise InputError(f"{folder} has {found}, and at least {FEWEST_PICTURES} are needed.{skipped}")
    report_progress(0, 0)
    held = min(HELD_OUT, len(pictures) // 10)
    about = f"{len(pictures) - held:,} pictures to train on, and {held} held out.{skipped}"
    return Attached(str(folder), set_arrays(pictures[held:], pictures[:held]), about)


def read_generator(path: Path) -> Attached:
    arrays = read_npz(path, "a generator file", _GENERATOR_BYTES)
    if missing := {"format", "model", "weights", "mean", "patterns", "trained_on"} - set(arrays):
        raise InputError(f"{path} is not a generator that the Images lab saved: it has no {min(missing)}.")
    if arrays["format"].tolist() != GENERATOR_FORMAT:
        raise InputError(f"{path} was saved by a newer Estimation Lab. Install that version to use it.")
    weights, mean, patterns = numbers = [arrays[name] for name in ("weights", "mean", "patterns")]
    latent_size, model = latent_size_of(weights.ravel()), str(arrays["model"])
    sound = (
        model in MODELS
        and 1 <= latent_size <= MAX_LATENT
        and weights.shape == (generator_network(latent_size).size,)
        and mean.shape in ((SIDE * SIDE,), (3 * SIDE * SIDE,))
        and patterns.shape == (CODE_SIZE, len(mean))
        and (arrays["trained_on"].dtype.str, arrays["trained_on"].shape[1:]) == ("<f2", (CODE_SIZE,))
        and all(part.dtype == np.float32 and np.abs(part).max() < 1e3 for part in numbers)
    )
    if not sound:
        raise InputError(f"{path} is damaged: its arrays do not make a generator.")
    return Attached(
        str(path), arrays, f"A {MODELS[model]}, trained on {len(arrays['trained_on']):,} pictures."
    )
