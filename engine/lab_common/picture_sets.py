"""Sets of pictures and trained generators, as the images and restore labs share them.

A `dataset` is the name of a built-in set, or a user's folder that has been read.
"""

from dataclasses import dataclass
from weakref import WeakValueDictionary

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property, large_cache
from estlab.engine.core.data_file import Arrays, DataFile
from estlab.engine.lab_common.bundled import bundled_arrays
from estlab.engine.numerics.picture_diffusion import (
    LIVE_SHAPE,
    SHIPPED_SHAPE,
    PictureDenoiser,
    PictureDiffusion,
)
from estlab.engine.numerics.picture_space import SIDE, PictureGenerator, Space, as_rows, with_channels
from estlab.engine.numerics.twins import SAME, halved, twin_table

BUILT_IN_SETS = {"faces": "Faces", "clothes": "Clothes"}
ONE_PASS_MODELS = {"gan": "GAN", "vae": "VAE"}  # These generators are one pass through a network G(z).
MODELS = {**ONE_PASS_MODELS, "diffusion": "Diffusion"}
# A sentence names the kinds of generator so.
MODEL_NOUNS = {**ONE_PASS_MODELS, "diffusion": "diffusion model"}
HELD_OUT = 200  # A set keeps at most this many pictures out of all training.
MAX_LATENT = 128  # A generator's z has at most this many entries.
# Format 2 adds `variances`. The others stay in format 1, which earlier releases can open too.
GENERATOR_FORMATS = {"gan": 1, "vae": 1, "diffusion": 2}
CREDITS = {
    "faces": "Faces: from ToonHead by Johan Melin, CC BY 4.0.",
    "clothes": "Clothes: Fashion-MNIST, © 2017 Zalando SE, MIT licence.",
}

_CHANNELS = {"faces": 3, "clothes": 1}
_SAME_COMPONENTS = 1.5 * SAME  # It has a margin, since a generator file keeps only a part of each picture.
_SAMPLE = 50  # So many of a set's training pictures are looked for among a generator's.


@dataclass(frozen=True, eq=False)
class PictureSet:
    training: Array  # (count, side, side, channels) of bytes
    held_out: Array  # Nothing learns from these.
    space: Space  # It is fitted to the training pictures alone.

    @cached_property
    def codes(self) -> Array:
        """Give (count, CODE_SIZE): the training pictures as the networks see them."""
        return self.space.codes(self.training)


def set_arrays(training: Array, held_out: Array) -> Arrays:
    """Give the arrays in which a set is stored: its pictures, and the `Space` that is fitted here."""
    space = Space.fitted(training)
    return {
        "training": training,
        "held_out": held_out,
        "mean": space.mean,
        "basis": space.basis.astype(np.float16),
        "variances": space.variances,
        "rest": np.array(space.rest),
    }


def set_of(arrays: Arrays) -> PictureSet:
    """Give the set that `set_arrays` stored."""
    basis = arrays["basis"].astype(np.float32)
    space = Space(arrays["mean"], basis, arrays["variances"], float(arrays["rest"]))
    return PictureSet(arrays["training"], arrays["held_out"], space)


# Another lab's run may still hold a set that has left the cache, and then no second copy is made.
_in_use: WeakValueDictionary[str | DataFile, PictureSet] = WeakValueDictionary()


@large_cache(3)
def picture_set(dataset: str | DataFile) -> PictureSet:
    """Give a dataset's pictures and their model, which are loaded only once."""
    pictures = _in_use.get(dataset)
    if pictures is None:
        pictures = set_of(dataset.arrays if isinstance(dataset, DataFile) else bundled_arrays(dataset))
        _in_use[dataset] = pictures
    return pictures


def channels_of(dataset: str | DataFile) -> int:
    """Give 1 for a grey set and 3 for a colour one, without loading a built-in set."""
    if isinstance(dataset, DataFile):
        return dataset.arrays["training"].shape[-1]
    return _CHANNELS[dataset]


@large_cache(4)
def unseen_pictures(dataset: str | DataFile, generators: tuple[DataFile, ...]) -> Array:
    """Give the held-out pictures that have no twin among those that these generators were trained on."""
    pictures = picture_set(dataset)
    held_out = pictures.held_out
    for file in generators:
        # The same mean picture shows the same training pictures, and a set holds out no twin of its own.
        if not np.array_equal(file.arrays["mean"], pictures.space.mean):
            held_out = held_out[~_were_seen(held_out, file)]
    return held_out


@large_cache(4)
def knows(file: DataFile, dataset: str | DataFile) -> bool:
    """Tell whether the generator was trained on any of the set's first training pictures."""
    return bool(_were_seen(picture_set(dataset).training[:_SAMPLE], file).any())


def _were_seen(pictures: Array, file: DataFile) -> Array:
    """Give (count,) of bool: whether the generator was trained on a twin of each picture.

    Its file keeps only its training pictures' coefficients. So each picture is first projected onto the
    generator's components, in grey if either of the two is grey.
    """
    mean = file.arrays["mean"]
    patterns = file.arrays["patterns"]
    channels = min(pictures.shape[-1], len(mean) // SIDE**2)
    lengths = np.linalg.norm(patterns, axis=1, keepdims=True).clip(1e-9)
    basis = with_channels(patterns / lengths, channels)
    centred = with_channels(as_rows(pictures), channels) - with_channels(mean, channels)
    # This is least squares, since a colour basis is no longer orthonormal in grey.
    coefficients = centred @ basis.T @ np.linalg.pinv(basis @ basis.T, 1e-5, hermitian=True)
    small_basis = halved(basis)
    asked = np.tensordot(coefficients, small_basis, 1)
    seen = np.tensordot(file.arrays["trained_on"], small_basis, 1)
    return np.asarray(twin_table(asked, seen, _SAME_COMPONENTS).any(axis=1))


def generator_arrays(model: str, weights: Array, pictures: PictureSet) -> Arrays:
    """Give the arrays of a generator file.

    They note every picture behind its components, so that none is ever scored as a held-out one.
    """
    space = pictures.space
    arrays = {
        "format": np.array(GENERATOR_FORMATS[model]),
        "model": np.array(model),
        "weights": weights,
        "mean": space.mean,
        "patterns": space.patterns,
        "trained_on": (pictures.codes * space.units).astype(np.float16),
    }
    if model == "diffusion":
        arrays["variances"] = space.code_variances
    return arrays


@large_cache(8)
def generator_of(file: str | DataFile, dataset: str | DataFile, model: str) -> PictureGenerator:
    """Give the GAN or VAE in the user's file, or else the one of this model that ships for the set."""
    if isinstance(file, DataFile):
        return PictureGenerator(file.arrays["weights"], file.arrays["mean"], file.arrays["patterns"])
    weights = bundled_arrays(f"{dataset}-generators")[model]
    return picture_set(dataset).space.generator(weights.astype(np.float32))


@large_cache(4)
def diffusion_of(file: str | DataFile, dataset: str | DataFile) -> PictureDiffusion:
    """Give the diffusion model in the user's file, or else the one that ships for the set."""
    if isinstance(file, DataFile):
        arrays = file.arrays
        denoiser = PictureDenoiser(arrays["variances"], LIVE_SHAPE)
        return PictureDiffusion(denoiser, arrays["weights"], arrays["mean"], arrays["patterns"])
    space = picture_set(dataset).space
    weights = bundled_arrays(f"{dataset}-denoiser")["weights"].astype(np.float32)
    denoiser = PictureDenoiser(space.code_variances, SHIPPED_SHAPE)
    return PictureDiffusion(denoiser, weights, space.mean, space.patterns)
