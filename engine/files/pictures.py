"""Users' pictures, folders of them, and saved generators."""

import io
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from estlab.engine.core import Array
from estlab.engine.core.cancel import report_progress
from estlab.engine.core.data_file import Arrays, DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.wording import counted
from estlab.engine.files.archives import read_npz
from estlab.engine.files.decoding import SPARE_SIZE, UnreadablePicture, decoded
from estlab.engine.files.picture_formats import FORMAT_NAMES, HEIC_SUFFIXES, SUFFIXES
from estlab.engine.lab_common.picture_sets import (
    GENERATOR_FORMATS,
    HELD_OUT,
    MAX_LATENT,
    MODEL_NOUNS,
    ONE_PASS_MODELS,
    set_arrays,
)
from estlab.engine.numerics.picture_diffusion import LIVE_SHAPE, PictureDenoiser
from estlab.engine.numerics.picture_space import CODE_SIZE, SIDE, generator_network, is_grey, latent_size_of
from estlab.engine.numerics.repeats import fingerprints
from estlab.engine.numerics.twins import repeats

# These limit a folder.
FEWEST_PICTURES = 20
MOST_PICTURES = 20_000
MOST_FILES = 100_000

PICTURE_NAME = "restored"  # A lab's picture is saved in a file of this name.

_KEPT_SIDE = 2048  # A single picture keeps up to this many pixels a side, so that it can be cropped.
_READERS = 4  # At most this many threads decode a folder.
_HELD_OUT_ONE_IN = 10

_GENERATOR_BYTES = 10_000_000
_GENERATOR_ARRAYS = {"format", "model", "weights", "mean", "patterns", "trained_on"}
_LARGEST_WEIGHT = 1e3  # A generator file with a larger number is taken to be damaged.


def read_picture(path: Path) -> DataFile:
    """Give one picture as the array "pixels", which is (height, width, 3) of bytes."""
    picture, about, _ = decoded(path, _KEPT_SIDE // SPARE_SIZE)
    picture.thumbnail((_KEPT_SIDE, _KEPT_SIDE), Image.Resampling.BOX)
    return DataFile(str(path), {"pixels": np.asarray(picture)}, about)


def png_bytes(pixels: Array) -> bytes:
    """Give a PNG file of a picture that is (height, width, channels) in [0, 1]."""
    shades = (255 * pixels).round().astype(np.uint8)
    is_colour = shades.shape[2] == 3
    buffer = io.BytesIO()
    Image.fromarray(shades if is_colour else shades[..., 0]).save(buffer, "PNG")
    return buffer.getvalue()


def read_folder(folder: Path) -> DataFile:
    """Give the pictures in and under a folder as a set, with the arrays of `set_arrays`."""
    files = list(islice(_files_under(folder), MOST_FILES + 1))
    picture_files = sorted(file for file in files if file.suffix.lower() in SUFFIXES and file.is_file())
    if len(files) > MOST_FILES or len(picture_files) > MOST_PICTURES:
        limits = f"{MOST_PICTURES:,} pictures among {MOST_FILES:,} files"
        raise InputError(f"{folder} holds more than the limit of {limits}. Choose a smaller folder.")

    squares = _squares_at_one_depth(picture_files)
    pictures = _without_duplicates(squares)
    heic = sum(file.suffix.lower() in HEIC_SUFFIXES for file in files)
    skipped = _about_skipped(
        other=len(files) - len(picture_files) - heic,
        heic=heic,
        unreadable=len(picture_files) - len(squares),
        duplicates=len(squares) - len(pictures),
    )
    if len(pictures) < FEWEST_PICTURES:
        found = counted(len(pictures), f"{FORMAT_NAMES} picture")
        raise InputError(f"{folder} has {found}, and at least {FEWEST_PICTURES} are needed.{skipped}")

    report_progress(0, 0)  # The fit that follows cannot count its steps.
    held = min(HELD_OUT, len(pictures) // _HELD_OUT_ONE_IN)
    about = f"{len(pictures) - held:,} pictures to train on, and {held} held out.{skipped}"
    return DataFile(str(folder), set_arrays(pictures[held:], pictures[:held]), about)


def _files_under(folder: Path) -> Iterator[Path]:
    """Give every file at any depth, but none in a hidden folder: those hold thumbnails and other copies."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        report_progress(0, 0)
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        yield from (Path(parent, name) for name in names)


class _Square(NamedTuple):
    pixels: Array  # (SIDE, SIDE, 3) of bytes
    depth: int  # It is that of `Decoded`.


def _middle_square(path: Path, least_depth: int) -> _Square | None:
    """Give the middle of a picture at the size of a set's pictures, or None if it cannot be read."""
    try:
        picture, _, depth = decoded(path, SIDE, least_depth)
    except UnreadablePicture:
        return None
    is_enlarged = min(picture.size) < SIDE
    method = Image.Resampling.BICUBIC if is_enlarged else Image.Resampling.BOX
    return _Square(np.asarray(ImageOps.fit(picture, (SIDE, SIDE), method)), depth)


def _middle_squares(paths: Sequence[Path], least_depth: int = 0) -> dict[Path, _Square]:
    """Give the middle square of each file that can be read."""
    squares = {}
    pool = ThreadPoolExecutor(min(_READERS, os.cpu_count() or 1), "estlab-read")
    try:
        for done, square in enumerate(pool.map(partial(_middle_square, least_depth=least_depth), paths)):
            report_progress(done, len(paths))
            if square is not None:
                squares[paths[done]] = square
    finally:
        pool.shutdown(cancel_futures=True)
    return squares


def _squares_at_one_depth(paths: Sequence[Path]) -> Array:
    """Give the readable pictures as (count, SIDE, SIDE, 3) of bytes.

    Alone, a dark frame of a 12-bit camera would pass for a bright one of 10 bits. So such frames are read
    again, at the depth of the deepest.
    """
    squares = _middle_squares(paths)
    deepest = max((square.depth for square in squares.values()), default=0)
    too_bright = [path for path, square in squares.items() if 0 < square.depth < deepest]
    squares |= _middle_squares(too_bright, deepest)
    return np.array([square.pixels for square in squares.values()], np.uint8).reshape(-1, SIDE, SIDE, 3)


def _without_duplicates(pictures: Array) -> Array:
    """Give the pictures without copies and twins, and with one channel if they are all grey.

    They are in the order of their content, so names and copies cannot change which are held out.
    """
    if is_grey(pictures):
        pictures = pictures[..., :1]
    _, firsts = np.unique(fingerprints(pictures), return_index=True)
    pictures = pictures[firsts]
    return pictures[~repeats(pictures)]


def _about_skipped(other: int, heic: int, unreadable: int, duplicates: int) -> str:
    """Give the sentences that count a folder's skipped files, with a space before them, or ""."""
    counts = {
        "other file": other,
        "HEIC picture": heic,
        "unreadable picture": unreadable,
        "duplicate": duplicates,
    }
    listed = ", ".join(counted(count, name) for name, count in counts.items() if count)
    if not listed:
        return ""
    advice = " To use HEIC pictures, export them as JPEG." if heic else ""
    return f" Skipped: {listed}.{advice}"


def read_generator(path: Path) -> DataFile:
    """Give a generator that the Images lab saved, with the arrays of `generator_arrays`."""
    arrays = read_npz(path, "a generator file", _GENERATOR_BYTES)
    missing = _GENERATOR_ARRAYS - set(arrays)
    if missing:
        raise InputError(f"{path} is not a generator that the Images lab saved: it has no {min(missing)}.")
    if arrays["format"].tolist() not in GENERATOR_FORMATS.values():
        raise InputError(f"{path} was saved by a newer Estimation Lab. Install that version to use it.")
    if not _is_generator(arrays):
        raise InputError(f"{path} is damaged: its arrays do not make a generator.")
    model = MODEL_NOUNS[str(arrays["model"])]
    return DataFile(str(path), arrays, f"A {model}, trained on {len(arrays['trained_on']):,} pictures.")


def _is_generator(arrays: Arrays) -> bool:
    """Tell whether the arrays have the shapes, the types and the sizes of number that a generator's do."""
    weights = arrays["weights"]
    mean = arrays["mean"]
    patterns = arrays["patterns"]
    trained_on = arrays["trained_on"]
    return (
        mean.shape in ((SIDE * SIDE,), (3 * SIDE * SIDE,))
        and patterns.shape == (CODE_SIZE, len(mean))
        and trained_on.shape[1:] == (CODE_SIZE,)
        and trained_on.dtype == np.float16
        and bool(np.isfinite(trained_on).all())
        and all(part.dtype == np.float32 for part in (weights, mean, patterns))
        and all(np.abs(part).max(initial=0) < _LARGEST_WEIGHT for part in (weights, mean, patterns))
        and _weights_fit_the_model(arrays)
    )


def _weights_fit_the_model(arrays: Arrays) -> bool:
    """Tell whether the file has all that the network of its kind of generator needs."""
    model = str(arrays["model"])
    weights = arrays["weights"]
    if model in ONE_PASS_MODELS:
        latent_size = latent_size_of(weights.ravel())
        return 1 <= latent_size <= MAX_LATENT and weights.shape == (generator_network(latent_size).size,)
    if model != "diffusion" or "variances" not in arrays:
        return False
    variances = arrays["variances"]
    return (
        variances.shape == (CODE_SIZE,)
        and variances.dtype == np.float32
        and bool(variances.min() >= 0 and 0 < variances.max() < _LARGEST_WEIGHT)
        and weights.shape == (PictureDenoiser(variances, LIVE_SHAPE).size,)
    )
