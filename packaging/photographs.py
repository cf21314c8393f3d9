"""Fits the prior over patches, and gathers the photographs that ship beside it. The two share no photograph.

resources/data/CREDITS.txt gives the licence of each.
"""

from importlib.metadata import distribution

import numpy as np
from numpy.random import Generator
from PIL import Image

from estlab.engine.core import Array
from estlab.engine.core.data_file import Arrays
from estlab.engine.labs.restore.patch_prior import PATCH, PatchPrior

_SKIMAGE, _SKLEARN = ("scikit-image", "skimage/data"), ("scikit-learn", "sklearn/datasets/images")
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
SIDE = 256
PATCHES, COMPONENTS, ROUNDS, KEPT_RANK = 150_000, 48, 14, 80

_SCALES = (0.75, 0.5, 0.35)  # Shrinking also hides the blocks of a JPEG file.
_FITTING_NOISE = 0.02  # Components are not spent on detail that any noise would hide.


def _opened(source: tuple[str, str], name: str) -> Image.Image:
    package, folder = source
    with Image.open(str(distribution(package).locate_file(f"{folder}/{name}"))) as file:
        return file.copy()


def shipped() -> Arrays:
    squares = {
        name: _opened(_SKIMAGE, file).resize((SIDE, SIDE), Image.Resampling.LANCZOS, box)
        for name, (file, box) in BUILT_IN_PHOTOS.items()
    }
    return {name: np.atleast_3d(np.asarray(square)) for name, square in squares.items()}


def _patches(picture: Image.Image, count: int, rng: Generator) -> Array:
    """Turn, mirror, negate and recolour them at random, so that a few photographs stand for many."""
    pixels = np.asarray(picture.convert("RGB"), np.float32) / 255
    windows = np.lib.stride_tricks.sliding_window_view(pixels, (PATCH, PATCH), (0, 1))
    patches = windows[rng.integers(windows.shape[0], size=count), rng.integers(windows.shape[1], size=count)]
    for change in (np.matrix_transpose, lambda p: p[..., ::-1], lambda p: p[..., ::-1, :], np.negative):
        some = rng.random(count) < 0.5
        patches[some] = change(patches[some])
    some = rng.random(count) < 0.3
    patches[some] = patches[some][:, ::-1]
    return (patches - patches.mean(axis=(2, 3), keepdims=True)).reshape(count, -1)


def fitted_prior() -> Arrays:
    """Fit by hard EM: each patch joins its likeliest component, which then takes its members' covariance."""
    rng, parts = np.random.default_rng(0), []
    for source, name, share in TRAINING:
        picture = _opened(source, name)
        for scale in _SCALES:
            size = round(scale * picture.width), round(scale * picture.height)
            count = round(share * PATCHES / len(_SCALES))
            parts.append(_patches(picture.resize(size, Image.Resampling.LANCZOS), count, rng))
    patches = np.concatenate(parts)
    # Flat patches are all alike, so the start gives more components to those with contrast.
    contrast = np.linalg.norm(patches, axis=1)
    seeds = patches[rng.choice(len(patches), COMPONENTS - 4, replace=False, p=contrast / contrast.sum())]
    chosen = 4 + np.abs(patches @ (seeds.T / np.linalg.norm(seeds, axis=1))).argmax(axis=1)
    levels = np.searchsorted(np.quantile(contrast, [0.12, 0.24, 0.36, 0.48]), contrast)
    chosen = np.where(levels < 4, levels, chosen)
    for _ in range(ROUNDS):
        groups = [patches[chosen == component] for component in np.unique(chosen)]
        weights = np.array([len(group) / len(patches) for group in groups], np.float32)
        prior = PatchPrior.of(weights, np.array([group.T @ group / len(group) for group in groups]))
        chosen = np.concatenate([prior.likeliest(b, _FITTING_NOISE) for b in np.array_split(patches, 30)])
    rest = prior.variances[:, KEPT_RANK:].mean(axis=1)
    sds = np.sqrt(prior.variances[:, :KEPT_RANK] - rest[:, None])
    roots = sds[..., None] * prior.directions[:, :KEPT_RANK]
    return {"weights": weights, "roots": roots.astype(np.float16), "rest": rest}
