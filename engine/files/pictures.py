"""Users' pictures, folders of them, and saved generators."""

import io
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from estlab.engine.core import Array
from estlab.engine.core.cancel import report_progress
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.wording import counted
from estlab.engine.files.archives import read_npz
from estlab.engine.files.decoding import FORMAT_NAMES, HEIC_SUFFIXES, SUFFIXES, UnreadablePicture, decoded
from estlab.engine.lab_common.picture_sets import GENERATOR_FORMAT, HELD_OUT, MAX_LATENT, MODELS, set_arrays
from estlab.engine.numerics.picture_space import CODE_SIZE, SIDE, generator_network, latent_size_of
from estlab.engine.numerics.repeats import fingerprints
from estlab.engine.numerics.twins import repeats

FEWEST_PICTURES, MOST_PICTURES, MOST_FILES = 20, 20_000, 100_000
PICTURE_NAME = "restored"

_KEPT_SIDE = 2048  # of a picture that is to be cropped
_GENERATOR_BYTES = 10_000_000


def read_picture(path: Path) -> DataFile:
    picture, about = decoded(path, _KEPT_SIDE // 4)
    picture.thumbnail((_KEPT_SIDE, _KEPT_SIDE), Image.Resampling.BOX)
    return DataFile(str(path), {"pixels": np.asarray(picture)}, about)


def png_bytes(pixels: Array) -> bytes:
    """Encode a picture of (height, width, channels) in [0, 1]."""
    buffer, shades = io.BytesIO(), (255 * pixels).round().astype(np.uint8)
    Image.fromarray(shades if shades.shape[2] == 3 else shades[..., 0]).save(buffer, "PNG")
    return buffer.getvalue()


def _middle_square(path: Path) -> Array | None:
    try:
        picture, _ = decoded(path, SIDE)
    except UnreadablePicture:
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


def read_folder(folder: Path) -> DataFile:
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
    in_heic = sum(file.suffix.lower() in HEIC_SUFFIXES for file in files)
    counts = {
        "other file": len(files) - len(named) - in_heic,
        "HEIC picture": in_heic,
        "unreadable picture": len(named) - len(squares),
        "duplicate": len(squares) - len(pictures),
    }
    skipped = ", ".join(counted(n, name) for name, n in counts.items() if n)
    skipped = f" Skipped: {skipped}." if skipped else ""
    if in_heic:
        skipped += " To use HEIC pictures, export them as JPEG."
    if len(pictures) < FEWEST_PICTURES:
        found = counted(len(pictures), f"{FORMAT_NAMES} picture")
        raise InputError(f"{folder} has {found}, and at least {FEWEST_PICTURES} are needed.{skipped}")
    report_progress(0, 0)
    held = min(HELD_OUT, len(pictures) // 10)
    about = f"{len(pictures) - held:,} pictures to train on, and {held} held out.{skipped}"
    return DataFile(str(folder), set_arrays(pictures[held:], pictures[:held]), about)


def read_generator(path: Path) -> DataFile:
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
    return DataFile(
        str(path), arrays, f"A {MODELS[model]}, trained on {len(arrays['trained_on']):,} pictures."
    )
