"""Fits the prior over patches, and gathers the photographs that ship beside it. The two share no photograph.

resources/data/CREDITS.txt gives the licence of each.
"""

from importlib.metadata import distribution
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from PIL import Image

from estlab.engine.core import Array
from estlab.engine.core.data_file import Arrays
from estlab.engine.labs.restore.patch_prior import PATCH, PatchPrior


class Source(NamedTuple):
    """A folder of photographs in an installed package."""

    package: str
    folder: str

    def opened(self, name: str) -> Image.Image:
        with Image.open(str(distribution(self.package).locate_file(f"{self.folder}/{name}"))) as file:
            return file.copy()


_SKIMAGE = Source("scikit-image", "skimage/data")
_SKLEARN = Source("scikit-learn", "sklearn/datasets/images")
# Each has its share of the patches.
TRAINING = (
    (_SKIMAGE, "coffee.png", 0.32),
    (_SKLEARN, "china.jpg", 0.28),
    (_SKLEARN, "flower.jpg", 0.22),
    (_SKIMAGE, "coins.png", 0.08),
    (_SKIMAGE, "brick.png", 0.05),
    (_SKIMAGE, "text.png", 0.05),
)
# Each has the square that is kept: left, top, right and bottom.
BUILT_IN_PHOTOS = {
    "astronaut": ("astronaut.png", (30, 0, 414, 384)),
    "cat": ("chelsea.png", (100, 0, 400, 300)),
    "rocket": ("rocket.jpg", (110, 7, 530, 427)),
    "camera": ("camera.png", (60, 30, 444, 414)),
}
SIDE = 256  # A photograph that ships has this many pixels a side.
PATCHES = 150_000
COMPONENTS = 48
ROUNDS = 14  # Hard EM takes this many.
KEPT_RANK = 80  # A component is stored as so many directions, and one variance for all the others.

_SCALES = (0.75, 0.5, 0.35)  # Shrinking also hides the blocks of a JPEG file.
_RECOLOURED = 0.3  # In this share of the patches, red and blue change places.
_FLAT_QUANTILES = (0.12, 0.24, 0.36, 0.48)  # Each quantile of contrast ends one first group of flat patches.
_FITTING_NOISE = 0.02  # Components are not spent on detail that any noise would hide.
_BLOCKS = 30  # The patches choose their components in so many blocks, which bounds the memory.


def shipped() -> Arrays:
    """Give the built-in photographs by name, as (SIDE, SIDE, channels) of bytes."""
    photos = {}
    for name, (file, box) in BUILT_IN_PHOTOS.items():
        square = _SKIMAGE.opened(file).resize((SIDE, SIDE), Image.Resampling.LANCZOS, box)
        photos[name] = np.atleast_3d(np.asarray(square))
    return photos


def fitted_prior() -> Arrays:
    """Give the arrays of patches.npz. Component k has the covariance rootsₖᵀ·rootsₖ + restₖ·I.

    The fit is hard EM: each patch joins its likeliest component, which then takes its members' covariance.
    """
    rng = np.random.default_rng(0)
    patches = _training_patches(rng)
    chosen = _first_groups(patches, rng)
    for _ in range(ROUNDS):
        groups = [patches[chosen == component] for component in np.unique(chosen)]
        weights = np.array([len(group) / len(patches) for group in groups], np.float32)
        prior = PatchPrior.of(weights, np.array([group.T @ group / len(group) for group in groups]))
        blocks = np.array_split(patches, _BLOCKS)
        chosen = np.concatenate([prior.likeliest(block, _FITTING_NOISE) for block in blocks])
    rest = prior.variances[:, KEPT_RANK:].mean(axis=1)
    sds = np.sqrt(prior.variances[:, :KEPT_RANK] - rest[:, None])
    roots = sds[..., None] * prior.directions[:, :KEPT_RANK]
    return {"weights": weights, "roots": roots.astype(np.float16), "rest": rest}


def _training_patches(rng: Generator) -> Array:
    """Give about PATCHES rows, from every training photograph at every scale."""
    parts = []
    for source, name, share in TRAINING:
        picture = source.opened(name)
        count = round(share * PATCHES / len(_SCALES))
        for scale in _SCALES:
            size = round(scale * picture.width), round(scale * picture.height)
            parts.append(_random_patches(picture.resize(size, Image.Resampling.LANCZOS), count, rng))
    return np.concatenate(parts)


def _random_patches(picture: Image.Image, count: int, rng: Generator) -> Array:
    """Give (count, 3·PATCH²): patches of a picture, less each channel's mean.

    They are turned, mirrored, negated and recoloured at random, so that a few photographs stand for many.
    """
    pixels = np.asarray(picture.convert("RGB"), np.float32) / 255
    windows = sliding_window_view(pixels, (PATCH, PATCH), (0, 1))
    tops = rng.integers(windows.shape[0], size=count)
    lefts = rng.integers(windows.shape[1], size=count)
    patches = windows[tops, lefts]  # (count, channel, row, column)
    changes = (
        (0.5, np.matrix_transpose),
        (0.5, lambda some: np.flip(some, axis=3)),
        (0.5, lambda some: np.flip(some, axis=2)),
        (0.5, np.negative),
        (_RECOLOURED, lambda some: np.flip(some, axis=1)),
    )
    for chance, change in changes:
        is_changed = rng.random(count) < chance
        patches[is_changed] = change(patches[is_changed])
    return (patches - patches.mean(axis=(2, 3), keepdims=True)).reshape(count, -1)


def _first_groups(patches: Array, rng: Generator) -> Array:
    """Give the component that each patch starts in.

    Flat patches are all alike, so they get only a few components, by their contrast. Each other patch
    joins the seed that points most nearly its way. The seeds are patches, drawn in proportion to contrast.
    """
    flat_groups = len(_FLAT_QUANTILES)
    contrast = np.linalg.norm(patches, axis=1)
    drawn = rng.choice(len(patches), COMPONENTS - flat_groups, replace=False, p=contrast / contrast.sum())
    seeds = patches[drawn]
    nearest_seed = np.abs(patches @ (seeds.T / np.linalg.norm(seeds, axis=1))).argmax(axis=1)
    level = np.searchsorted(np.quantile(contrast, _FLAT_QUANTILES), contrast)
    return np.where(level < flat_groups, level, flat_groups + nearest_seed)
