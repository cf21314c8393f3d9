"""The user's own picture or a built-in photograph: which part is used, and whether a set's prior fits it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.core.data_file import DataFile
from estlab.engine.lab_common.bundled import bundled_arrays
from estlab.engine.lab_common.picture_sets import channels_of, picture_set
from estlab.engine.labs.restore.degradations import Size
from estlab.engine.numerics.picture_space import SIDE, as_rows, resized, with_channels
from estlab.engine.numerics.sampling import stream

LARGEST = 512  # pixels a side
GRID = 128  # A painted mask has so many cells a side, whatever the photograph's size.
BUILT_IN_PHOTOS = {
    "astronaut": "Eileen Collins: NASA, public domain.",
    "cat": "Chelsea the cat: Stefan van der Walt, CC0.",
    "camera": "Camera: Lav Varshney, CC0.",
    "rocket": "Falcon 9: SpaceX, public domain.",
}

_LOST_STREAM = 9
_BLEMISH = 0.05  # Blemishes of about this sd, such as those of JPEG, put no picture outside a prior.


class Box(NamedTuple):
    top: int
    left: int
    height: int
    width: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return np.s_[self.top : self.top + self.height, self.left : self.left + self.width]


def box_about(middle: tuple[float, float], size: Size, whole: Size) -> Box:
    """Place a box inside a picture, as near as it fits to a middle that is given as shares of the sides."""
    top, left = (
        min(max(round(share * room - side / 2), 0), room - side)
        for share, side, room in zip(middle, size, whole, strict=True)
    )
    return Box(top, left, *size)


class Framing(NamedTuple):
    """How a photograph is brought within the largest size."""

    source: DataFile | int  # or the number of a built-in one
    middle: tuple[float, float] | None  # of the crop; with None, it is shrunk
    growth: int  # from what is given to what is restored

    @property
    def built_in_name(self) -> str:
        return (
            list(BUILT_IN_PHOTOS)[(self.source - 1) % len(BUILT_IN_PHOTOS)]
            if isinstance(self.source, int)
            else ""
        )

    @property
    def whole(self) -> Array:
        if isinstance(self.source, DataFile):
            return self.source.arrays["pixels"]
        return bundled_arrays("photos")[self.built_in_name]

    @property
    def is_oversize(self) -> bool:
        return max(self.whole.shape[:2]) * self.growth > LARGEST

    @property
    def kept(self) -> Size:
        (height, width, _), most = self.whole.shape, LARGEST // self.growth
        scale = 1 if self.middle else min(1, most / max(height, width))
        return min(max(round(height * scale), 1), most), min(max(round(width * scale), 1), most)

    @property
    def size(self) -> Size:
        """It is that of the restored photograph."""
        return self.kept[0] * self.growth, self.kept[1] * self.growth

    @property
    def box(self) -> Box:
        height, width, _ = self.whole.shape
        return box_about(self.middle, self.kept, (height, width)) if self.middle else Box(0, 0, height, width)

    def pixels(self) -> Array:
        """A grey photograph gets one channel, whatever its file had."""
        part = self.whole[self.box.slices]
        return resized(part if (part != part[..., :1]).any() else part[..., :1], *self.kept).clip(0, 1)


def hidden_in_photo(size: Size, painted: Sequence[int], lost: float, seed: int) -> Array:
    cells = np.zeros((GRID, GRID), bool)
    cells.flat[list(painted)] = True
    hidden = cells[np.ix_(*((2 * np.arange(side) + 1) * GRID // (2 * side) for side in size))]
    return hidden | (stream(seed, _LOST_STREAM).random(size) < lost)


@large_cache(2)
def small_picture(file: DataFile, box: Box) -> Array:
    """Give a square of the picture as one row, of the size of a set's pictures."""
    return resized(file.arrays["pixels"][box.slices], SIDE, SIDE).reshape(1, -1)


@large_cache(2)
def distances(dataset: str | DataFile, file: DataFile, box: Box) -> tuple[float, float, float]:
    """Give Mahalanobis distances from the set's Gaussian: the held-out median and largest, and the file's."""
    pictures, own = picture_set(dataset), with_channels(small_picture(file, box), channels_of(dataset))
    space = pictures.space
    apart, floor = np.vstack([as_rows(pictures.held_out), own]) - space.mean, space.rest + _BLEMISH**2
    explained = (apart @ space.basis.T) ** 2 @ (space.variances / (space.variances + floor))
    found = np.sqrt((np.vecdot(apart, apart) - explained).clip(1e-12) / floor)
    return float(np.median(found[:-1])), float(found[:-1].max()), float(found[-1])
