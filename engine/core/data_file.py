"""A setting that names a file carries what was read from it, so labs never touch the disk."""

import hashlib
from collections.abc import Mapping
from typing import Self

import numpy as np

from engine.core import Array

Arrays = Mapping[str, Array]


class DataFile(str):
    """A path with its file's content. Two are equal only if their names and contents are."""

    arrays: Arrays
    about: str  # a line for the form, such as how many pictures there are
    digest: str

    def __new__(cls, path: str, arrays: Arrays, about: str = "") -> Self:
        self = super().__new__(cls, path)
        self.arrays, self.about, self.digest = arrays, about, digest_of(arrays)
        return self

    @property
    def name(self) -> str:
        """Without its folder, whichever system wrote the path."""
        return self.replace("\\", "/").rstrip("/").rpartition("/")[2]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DataFile) and (self.digest, self.name) == (other.digest, other.name)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.digest)


def digest_of(arrays: Arrays) -> str:
    digest = hashlib.blake2b(digest_size=16)
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
