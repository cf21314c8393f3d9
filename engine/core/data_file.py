"""A setting that names a file carries what was read from it, so labs never touch the disk."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from estlab.engine.core import Array

Arrays = Mapping[str, Array]


@dataclass(frozen=True, init=False)
class DataFile:
    """What was read from a path. Two are equal if their names and contents are, wherever they lie."""

    name: str  # It has no folder, whichever system wrote the path.
    digest: str
    path: str = field(compare=False)
    arrays: Arrays = field(compare=False, repr=False)
    about: str = field(compare=False)  # The form shows it, such as how many pictures there are.

    def __init__(self, path: str, arrays: Arrays, about: str = "") -> None:
        _, _, name = path.replace("\\", "/").rstrip("/").rpartition("/")
        # The class is frozen, so its fields cannot be assigned.
        vars(self).update(name=name, digest=digest_of(arrays), path=path, arrays=arrays, about=about)

    def __fspath__(self) -> str:
        return self.path

    __str__ = __fspath__


def digest_of(arrays: Arrays) -> str:
    """Return a hash that changes with any name, type, shape or value of the arrays."""
    digest = hashlib.blake2b(digest_size=16)
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
