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
from estlab.engine.labs.restore.streams import Stream
from estlab.engine.numerics.picture_space import SIDE, as_rows, is_grey, resized, with_channels
from estlab.engine.numerics.sampling import stream

LARGEST = 512  # A restored photograph has at most this many pixels a side.
GRID = 128  # A painted mask has so many cells a side, whatever the photograph's size.
# Each name has its credit.
BUILT_IN_PHOTOS = {
    "astronaut": "Eileen Collins: NASA, public domain.",
    "cat": "Chelsea the cat: Stefan van der Walt, CC0.",
    "camera": "Camera: Lav Varshney, CC0.",
    "rocket": "Falcon 9: SpaceX, public domain.",
}
CAT = "cat"  # This one can also stand in for a picture of a set, as a picture that is none of its kind.

_BLEMISH = 0.05  # Blemishes of about this sd, such as those of JPEG, put no picture outside a prior.

Place = tuple[float, float]  # These are shares of a picture's sides, down and then across.


class PictureRegion(NamedTuple):
    """A part of a picture, in pixels."""

    top: int
    left: int
    height: int
    width: int

    def cut(self, pixels: Array) -> Array:
        """Give this part of a picture, as a view of it."""
        return pixels[self.top : self.top + self.height, self.left : self.left + self.width]


@large_cache(1)
def built_in_cat() -> DataFile:
    """Give the photograph of the cat, as if the user had chosen it from a file."""
    return DataFile(CAT, {"pixels": bundled_arrays("photos")[CAT]})


def box_about(middle: Place, size: Size, whole: Size) -> PictureRegion:
    """Give the box of this size that lies inside a picture, with its middle as near to `middle` as fits."""

    def start(share: float, side: int, room: int) -> int:
        wanted = round(share * room - side / 2)
        return min(max(wanted, 0), room - side)

    top, left = map(start, middle, size, whole)
    return PictureRegion(top, left, *size)


class Framing(NamedTuple):
    """How a photograph is brought within the largest size."""

    source: DataFile | int  # A built-in photograph is given by its number, from 1.
    middle: Place | None  # The crop is centred here. With None, a large photograph is shrunk instead.
    growth: int  # The restored photograph is this many times as wide as the given one.

    @property
    def built_in_name(self) -> str:
        """Give the photograph's key in BUILT_IN_PHOTOS, or "" for the user's own."""
        if isinstance(self.source, DataFile):
            return ""
        names = list(BUILT_IN_PHOTOS)
        return names[(self.source - 1) % len(names)]

    @property
    def whole(self) -> Array:
        """Give the photograph as it came: (height, width, channels) of bytes."""
        if isinstance(self.source, DataFile):
            return self.source.arrays["pixels"]
        return bundled_arrays("photos")[self.built_in_name]

    @property
    def is_oversize(self) -> bool:
        height, width, _ = self.whole.shape
        return max(height, width) * self.growth > LARGEST

    @property
    def kept(self) -> Size:
        """Give the size of the given photograph, once it is shrunk or cropped."""
        height, width, _ = self.whole.shape
        most = LARGEST // self.growth
        if self.middle:
            return min(height, most), min(width, most)
        scale = min(1, most / max(height, width))
        return max(round(height * scale), 1), max(round(width * scale), 1)

    @property
    def size(self) -> Size:
        """Give the size of the restored photograph."""
        height, width = self.kept
        return height * self.growth, width * self.growth

    @property
    def box(self) -> PictureRegion:
        """Give the part of `whole` that is used."""
        height, width, _ = self.whole.shape
        if self.middle:
            return box_about(self.middle, self.kept, (height, width))
        return PictureRegion(0, 0, height, width)

    def pixels(self) -> Array:
        """Give that part at the kept size, in [0, 1]. A grey one gets one channel, whatever its file had."""
        part = self.box.cut(self.whole)
        if is_grey(part):
            part = part[..., :1]
        return resized(part, *self.kept).clip(0, 1)


def hidden_in_photo(size: Size, painted: Sequence[int], lost: float, seed: int) -> Array:
    """Give (height, width) of bool: the pixels in the painted cells, and a random share `lost` of all."""
    cells = np.zeros((GRID, GRID), bool)
    cells.flat[list(painted)] = True
    # Each pixel belongs to the cell in which its middle lies.
    rows, columns = ((2 * np.arange(side) + 1) * GRID // (2 * side) for side in size)
    is_lost = stream(seed, Stream.LOST_PIXELS).random(size) < lost
    return cells[np.ix_(rows, columns)] | is_lost


@large_cache(2)
def small_picture(file: DataFile, box: PictureRegion) -> Array:
    """Give (1, pixels): a square of the user's picture, at the size of a set's pictures."""
    return resized(box.cut(file.arrays["pixels"]), SIDE, SIDE).reshape(1, -1)


class Distances(NamedTuple):
    """Mahalanobis distances from a set's Gaussian."""

    typical: float  # This is the median over the held-out pictures, and the next is their maximum.
    farthest: float
    own: float


@large_cache(2)
def distances(dataset: str | DataFile, file: DataFile, box: PictureRegion) -> Distances:
    """Give √(dᵀ·C⁻¹·d) for the held-out pictures and the user's, where d is a picture less the mean.

    C is the set's components plus floor·I, and Woodbury's identity inverts it.
    """
    pictures = picture_set(dataset)
    space = pictures.space
    own = with_channels(small_picture(file, box), channels_of(dataset))
    apart = np.vstack([as_rows(pictures.held_out), own]) - space.mean
    floor = space.rest + _BLEMISH**2
    explained = (apart @ space.basis.T) ** 2 @ (space.variances / (space.variances + floor))
    *held_out, own_distance = np.sqrt((np.vecdot(apart, apart) - explained).clip(1e-12) / floor).tolist()
    return Distances(float(np.median(held_out)), max(held_out), own_distance)
