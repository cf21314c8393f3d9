"""Sets of pictures and trained generators, as the images and restore labs share them."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakValueDictionary

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.core.data_file import Arrays, DataFile
from estlab.engine.lab_common.bundled import bundled_arrays
from estlab.engine.numerics.picture_space import SIDE, PictureGenerator, Space, as_rows, with_channels
from estlab.engine.numerics.twins import SAME, halved, twin_table

BUILT_IN_SETS = {"faces": "Faces", "clothes": "Clothes"}
MODELS = {"gan": "GAN", "vae": "VAE"}
HELD_OUT = 200  # at most
MAX_LATENT = 128
GENERATOR_FORMAT = 1
CREDITS = {
    "faces": "Faces: from ToonHead by Johan Melin, CC BY 4.0.",
    "clothes": "Clothes: Fashion-MNIST, © 2017 Zalando SE, MIT licence.",
}
_CHANNELS = {"faces": 3, "clothes": 1}
_SAME_COMPONENTS = 1.5 * SAME  # a margin, since a generator file keeps only a part of each picture


@dataclass(frozen=True, eq=False)
class PictureSet:
    training: Array  # bytes, (count, side, side, channels)
    held_out: Array
    space: Space  # of the training pictures alone

    @cached_property
    def codes(self) -> Array:
        return self.space.codes(self.training)


def set_arrays(training: Array, held_out: Array) -> Arrays:
    space = Space.fitted(training)
    model = {"mean": space.mean, "basis": space.basis.astype(np.float16), "variances": space.variances}
    return {"training": training, "held_out": held_out, **model, "rest": np.array(space.rest)}


def set_of(arrays: Arrays) -> PictureSet:
    basis = arrays["basis"].astype(np.float32)
    space = Space(arrays["mean"], basis, arrays["variances"], float(arrays["rest"]))
    return PictureSet(arrays["training"], arrays["held_out"], space)


# Another lab's run may still hold a set that has left the cache, and then no second copy is made.
_in_use: WeakValueDictionary[str | DataFile, PictureSet] = WeakValueDictionary()


@large_cache(3)
def picture_set(dataset: str | DataFile) -> PictureSet:
    if (found := _in_use.get(dataset)) is None:
        arrays = dataset.arrays if isinstance(dataset, DataFile) else bundled_arrays(dataset)
        found = _in_use[dataset] = set_of(arrays)
    return found


def channels_of(dataset: str | DataFile) -> int:
    """Count them without loading a built-in set."""
    return dataset.arrays["training"].shape[-1] if isinstance(dataset, DataFile) else _CHANNELS[dataset]


@large_cache(4)
def unseen_pictures(dataset: str | DataFile, generators: tuple[DataFile, ...]) -> Array:
    """The held-out pictures that have no twin among those that these generators were trained on."""
    pictures = picture_set(dataset)
    held_out = pictures.held_out
    for file in generators:
        # The same mean picture shows the same training pictures, and a set holds out no twin of its own.
        if not np.array_equal(file.arrays["mean"], pictures.space.mean):
            held_out = held_out[~_were_seen(held_out, file)]
    return held_out


@large_cache(4)
def knows(file: DataFile, dataset: str | DataFile) -> bool:
    """Tell whether the generator was trained on this set, or on much of it."""
    return bool(_were_seen(picture_set(dataset).training[:50], file).any())


def _were_seen(pictures: Array, file: DataFile) -> Array:
    """Compares the part of each picture that lies in the generator's components, in grey if either is."""
    mean, patterns = file.arrays["mean"], file.arrays["patterns"]
    channels = min(pictures.shape[-1], len(mean) // SIDE**2)
    basis = with_channels(patterns / np.linalg.norm(patterns, axis=1, keepdims=True).clip(1e-9), channels)
    centred = with_channels(as_rows(pictures), channels) - with_channels(mean, channels)
    coefficients = centred @ basis.T @ np.linalg.pinv(basis @ basis.T, 1e-5, hermitian=True)
    asked, seen = (np.tensordot(c, halved(basis), 1) for c in (coefficients, file.arrays["trained_on"]))
    return np.asarray(twin_table(asked, seen, _SAME_COMPONENTS).any(axis=1))


def generator_arrays(model: str, weights: Array, pictures: PictureSet) -> Arrays:
    """It notes every picture behind its components, so that none is ever scored as a held-out one."""
    generator = pictures.space.generator(weights)
    return {
        "format": np.array(GENERATOR_FORMAT),
        "model": np.array(model),
        "weights": generator.weights,
        "mean": generator.mean,
        "patterns": generator.patterns,
        "trained_on": (pictures.codes * pictures.space.units).astype(np.float16),
    }


@large_cache(8)
def generator_of(file: str | DataFile, dataset: str | DataFile, model: str) -> PictureGenerator:
    """Give the one in the file, or else the one that ships for this set."""
    if isinstance(file, DataFile):
        return PictureGenerator(*(file.arrays[name] for name in ("weights", "mean", "patterns")))
    return picture_set(dataset).space.generator(
        bundled_arrays(f"{dataset}-generators")[model].astype(np.float32)
    )
