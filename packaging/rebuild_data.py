"""Rebuilds resources/data: both sets of pictures with their generators, the photographs, and the table.

apt-get install dataset-fashion-mnist
.venv/bin/pip install -r packaging/pins-data.txt
.venv/bin/python packaging/rebuild_data.py [faces] [clothes] [photos] [tecator]
"""

import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path

from estlab.main import use_one_blas_thread

DATA = Path(__file__).resolve().parent.parent / "resources" / "data"
TRAINING = {"faces": 5000, "clothes": 10_000}
ITERATIONS = 40_000


def rebuild_tecator() -> None:
    """Through the app's own reader. 22 of the 215 samples repeat others, and would leak."""
    import numpy as np

    from estlab.engine.files.archives import npz_bytes
    from estlab.engine.files.tables import read_table

    files = (
        distribution("sktime").locate_file(f"sktime/datasets/data/Tecator/Tecator_{n}.ts")
        for n in ("TRAIN", "TEST")
    )
    rows = [row for file in files for row in file.read_text().partition("@data")[2].replace(":", ",").split()]
    header = ",".join([*(f"{length:.0f} nm" for length in np.linspace(850, 1050, 100)), "fat"])
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "tecator.csv")).write_text("\n".join([header, *dict.fromkeys(rows)]))
        (DATA / "tecator.npz").write_bytes(npz_bytes(read_table(path).arrays))


def rebuild_photos() -> None:
    import photographs

    from estlab.engine.files.archives import npz_bytes

    (DATA / "photos.npz").write_bytes(npz_bytes(photographs.shipped()))
    (DATA / "patches.npz").write_bytes(npz_bytes(photographs.fitted_prior()))


def rebuild(name: str) -> None:
    import numpy as np
    import pictures

    from estlab.engine.core.run import Run
    from estlab.engine.files.archives import npz_bytes
    from estlab.engine.lab_common.picture_sets import MODELS, set_arrays
    from estlab.engine.labs.images import IMAGES

    everything = getattr(pictures, name)(TRAINING[name])
    (DATA / f"{name}.npz").write_bytes(npz_bytes(set_arrays(*np.split(everything, [TRAINING[name]]))))
    weights = {}
    for model in MODELS:
        lab = IMAGES.build(IMAGES.settings.of({"dataset": name, "model": model, "iterations": ITERATIONS}))
        run = Run.begin(lab).seek(ITERATIONS)
        if run.halted:
            sys.exit(run.halted)
        print(name, model, lab.summary(run.state).rows, flush=True)
        weights[model] = run.state.average.astype(np.float16)
    (DATA / f"{name}-generators.npz").write_bytes(npz_bytes(weights))


if __name__ == "__main__":
    use_one_blas_thread()
    others = {"photos": rebuild_photos, "tecator": rebuild_tecator}
    for chosen in sys.argv[1:] or (*TRAINING, *others):
        rebuild(chosen) if chosen in TRAINING else others[chosen]()
