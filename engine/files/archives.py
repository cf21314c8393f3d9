"""Zip archives, and named arrays as .npz files. Nothing is unpickled, and sizes are checked first."""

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
from estlab.engine.files.disk import open_to_read, short_cause

_MOST_MEMBERS = 500_000


def npz_bytes(arrays: Arrays, compressed: bool = True) -> bytes:
    """Return an .npz file of the arrays. The same arrays always give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, array in arrays.items():
            write_array(archive, f"{name}.npy", array, compressed)
    return buffer.getvalue()


def write_array(archive: zipfile.ZipFile, name: str, array: Array, compressed: bool) -> None:
    """Add the array as a member in the .npy format. It gets a fixed date, and not today's."""
    member = zipfile.ZipInfo(name)
    member.compress_type = zipfile.ZIP_DEFLATED if compressed else zipfile.ZIP_STORED
    with archive.open(member, "w") as file:
        np.lib.format.write_array(file, array, allow_pickle=False)


@contextmanager
def opened(path: Path, what: str, max_bytes: int, content: bytes | None = None) -> Iterator[zipfile.ZipFile]:
    """Open an archive that unpacks to at most `max_bytes`. Damage met inside the block is refused too.

    `what` is for messages, such as "a generator file". Any `content` is read in place of the file.
    """
    source = open_to_read(path) if content is None else io.BytesIO(content)
    with source as file:
        try:
            with zipfile.ZipFile(file) as archive:
                members = archive.infolist()
                if len(members) > _MOST_MEMBERS or sum(member.file_size for member in members) > max_bytes:
                    limit = f"{max_bytes // 10**6:,} MB"
                    raise InputError(f"{path} holds more than the limit of {limit} for {what}.")
                yield archive
        except (InputError, Cancelled):
            raise
        except Exception as error:  # The errors of zipfile, its codecs and NumPy share no base class.
            raise InputError(f"{path} is damaged, or is not {what}: {short_cause(error)}") from None


def read_npz(path: Path, what: str, max_bytes: int) -> dict[str, Array]:
    """Return the arrays of an .npz file, by name. The other arguments are those of `opened`."""
    with opened(path, what, max_bytes) as archive:
        return {name.removesuffix(".npy"): read_array(archive, name) for name in archive.namelist()}


def read_array(archive: zipfile.ZipFile, name: str) -> Array:
    """Return the array in one member of an open archive."""
    with archive.open(name) as file:
        return read_npy(file, archive.getinfo(name).file_size, name)


def read_npy(file: IO[bytes], size: int, name: str = "it") -> Array:
    """Return the array in an .npy file of `size` bytes. Raise ValueError if it is unsafe to load."""
    npy = np.lib.format
    is_version_1 = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise ValueError(f"{name} holds Python objects, which are never loaded")
    if math.prod(shape) * max(dtype.itemsize, 1) > size:  # NumPy would take the memory before it noticed.
        raise ValueError(f"{name} is shorter than it claims")
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)
