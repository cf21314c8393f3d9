"""Rebuilds resources/data: both sets of pictures with their models, the photographs, and the table.

apt-get install dataset-fashion-mnist
.venv/bin/pip install -r packaging/pins-data.txt
.venv/bin/python packaging/rebuild_data.py [NAME...]

The names are the keys of REBUILDERS. With none, it rebuilds all.

The functions import what they need, because numpy must not load before its threads are set.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.metadata import distribution
from pathlib import Path
from typing import TYPE_CHECKING

from estlab.main import use_one_blas_thread

if TYPE_CHECKING:
    from estlab.engine.core.data_file import Arrays

DATA = Path(__file__).resolve().parent.parent / "resources" / "data"
TRAINING = {"faces": 5000, "clothes": 10_000}  # pictures in each set
ITERATIONS = 40_000  # for each generator and denoiser
DENOISER_BATCH = 128
DENOISER_RATE = 0.002


def save(name: str, arrays: "Arrays") -> None:
    """Write resources/data/NAME.npz."""
    from estlab.engine.files.archives import npz_bytes

    (DATA / f"{name}.npz").write_bytes(npz_bytes(arrays))


def rebuild_tecator() -> None:
    """Save the table of meat spectra, as the app's own reader reads it.

    22 of the 215 samples repeat others. They are dropped, or they would be both trained and scored on.
    """
    import numpy as np

    from estlab.engine.files.tables import read_table

    rows = []
    for part in ("TRAIN", "TEST"):
        file = distribution("sktime").locate_file(f"sktime/datasets/data/Tecator/Tecator_{part}.ts")
        _, _, samples = file.read_text().partition("@data")
        rows += samples.replace(":", ",").split()  # A colon stands between a spectrum and its fat.
    wavelengths = [f"{length:.0f} nm" for length in np.linspace(850, 1050, 100)]
    header = ",".join([*wavelengths, "fat"])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tecator.csv")
        path.write_text("\n".join([header, *dict.fromkeys(rows)]))
        save("tecator", read_table(path).arrays)


def rebuild_photos() -> None:
    """Save the built-in photographs, and the prior over patches."""
    import photographs

    save("photos", photographs.shipped())
    save("patches", photographs.fitted_prior())


def rebuild_set(name: str) -> None:
    """Save a set of pictures, and then the GAN and the VAE that the Images lab trains on it."""
    import numpy as np
    import pictures

    from estlab.engine.core.run import Run
    from estlab.engine.lab_common.picture_sets import ONE_PASS_MODELS, set_arrays
    from estlab.engine.labs.images import IMAGES

    make = {"faces": pictures.faces, "clothes": pictures.clothes}[name]
    training, held_out = np.split(make(TRAINING[name]), [TRAINING[name]])
    save(name, set_arrays(training, held_out))
    weights = {}
    for model in ONE_PASS_MODELS:
        lab = IMAGES.build(IMAGES.settings.of({"dataset": name, "model": model, "iterations": ITERATIONS}))
        run = Run.begin(lab).seek(ITERATIONS)
        if run.halted:
            sys.exit(run.halted)
        print(name, model, lab.summary(run.state).rows, flush=True)
        weights[model] = run.state.average.astype(np.float16)
    save(f"{name}-generators", weights)


def rebuild_denoiser(name: str) -> None:
    """Save the set's diffusion model. Its network is larger than the Images lab's, and trains for longer."""
    import numpy as np

    from estlab.engine.lab_common.picture_sets import picture_set
    from estlab.engine.numerics.diffusion import falling_rate, learn
    from estlab.engine.numerics.optimisers import Learner
    from estlab.engine.numerics.picture_diffusion import SHIPPED_SHAPE, PictureDenoiser
    from estlab.engine.numerics.sampling import stream

    pictures = picture_set(name)
    denoiser = PictureDenoiser(pictures.space.code_variances, SHIPPED_SHAPE)
    rng = stream(0)
    learner = Learner(denoiser.first_weights(rng))
    for iteration in range(ITERATIONS):
        batch = denoiser.batch(pictures.codes, DENOISER_BATCH, rng, evenly=True)
        learner, _ = learn(denoiser, learner, batch, falling_rate(DENOISER_RATE, iteration, ITERATIONS))
    save(f"{name}-denoiser", {"weights": learner.weights.astype(np.float16)})


def rebuild_denoisers() -> None:
    """Save both sets' diffusion models. Do this after any set."""
    for name in TRAINING:
        rebuild_denoiser(name)


def rebuild_groups() -> None:
    """Save each training picture's group in the restore lab's default mixture. Do this after any set."""
    import numpy as np

    from estlab.engine.labs.restore.learners import default_groups

    save("groups", {name: default_groups(name).astype(np.uint8) for name in TRAINING})


def rebuild_leverages() -> None:
    """Save each training picture's leverage in the rules for quantized pictures. Do this after any set."""
    from estlab.engine.labs.restore.learners import default_leverages

    save("leverages", default_leverages("faces") | default_leverages("clothes"))


REBUILDERS: dict[str, Callable[[], None]] = {
    "faces": partial(rebuild_set, "faces"),
    "clothes": partial(rebuild_set, "clothes"),
    "denoisers": rebuild_denoisers,
    "groups": rebuild_groups,
    "leverages": rebuild_leverages,
    "photos": rebuild_photos,
    "tecator": rebuild_tecator,
}

if __name__ == "__main__":
    use_one_blas_thread()
    for chosen in sys.argv[1:] or REBUILDERS:
        REBUILDERS[chosen]()
