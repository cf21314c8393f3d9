"""Named arrays as .npz files. Nothing is ever unpickled, and sizes are checked before memory is taken."""

import io
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.cancel import Cancelled
from estlab.engine.core.data_file import Arrays
from estlab.engine.core.errors import InputError

_MOST_MEMBERS = 500_000


def npz_bytes(arrays: Arrays, compressed: bool = True) -> bytes:
    """The same arrays always give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, array in arrays.items():
            write_array(archive, f"{name}.npy", array, compressed)
    return buffer.getvalue()


def write_array(archive: zipfile.ZipFile, name: str, array: Array, compressed: bool) -> None:
    member = zipfile.ZipInfo(name)
    member.compress_type = zipfile.ZIP_DEFLATED if compressed else zipfile.ZIP_STORED
    with archive.open(member, "w") as file:
        np.lib.format.write_array(file, array, allow_pickle=False)


@contextmanager
def opened(path: Path, what: str, max_bytes: int, content: bytes | None = None) -> Iterator[zipfile.ZipFile]:
    """Damage that is met inside the block is refused too. what: such as "a generator file"."""
    try:
        with path.open("rb") if content is None else io.BytesIO(content) as file:
            try:
                with zipfile.ZipFile(file) as archive:
                    members = archive.infolist()
                    if len(members) > _MOST_MEMBERS or sum(m.file_size for m in members) > max_bytes:
                        limit = f"{max_bytes // 10**6:,} MB"
                        raise InputError(f"{path} holds more than the limit of {limit} for {what}.")
                    yield archive
            except (InputError, Cancelled):
                raise
            except Exception as error:  # the errors of zipfile, its codecs and numpy share no base class
                raise InputError(f"{path} is damaged, or is not {what}: {str(error)[:120]}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def read_array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as file:
        return read_npy(file, archive.getinfo(name).file_size, name)


def read_npy(file: IO[bytes], size: int, name: str = "it") -> Array:
    formats = np.lib.format
    older = formats.read_magic(file) == (1, 0)
    shape, _, kind = (formats.read_array_header_1_0 if older else formats.read_array_header_2_0)(file)
    if kind.hasobject:
        raise ValueError(f"{name} holds Python objects, which are never loaded")
    if math.prod(shape) * max(kind.itemsize, 1) > size:
        raise ValueError(f"{name} is shorter than it claims")
    file.seek(0)
    return formats.read_array(file, allow_pickle=False)


def read_npz(path: Path, what: str, max_bytes: int) -> dict[str, Array]:
    with opened(path, what, max_bytes) as archive:
        return {name.removesuffix(".npy"): read_array(archive, name) for name in archive.namelist()}
