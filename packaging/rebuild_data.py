"""Rebuilds resources/data: both sets of pictures, and a GAN and a VAE for each. It takes about 6 minutes.

apt-get install dataset-fashion-mnist
.venv/bin/pip install -r packaging/pins-data.txt
.venv/bin/python packaging/rebuild_data.py [faces] [clothes]
"""

import sys
from pathlib import Path

from main import use_one_blas_thread

DATA = Path(__file__).resolve().parent.parent / "resources" / "data"
TRAINING = {"faces": 5000, "clothes": 10_000}
ITERATIONS = 40_000


def rebuild(name: str) -> None:
    import numpy as np
    import pictures

    from engine.files.archives import npz_bytes
    from engine.labs.images import IMAGES
    from engine.labs.picture_sets import MODELS, set_arrays
    from engine.run import Run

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
    for chosen in sys.argv[1:] or TRAINING:
        rebuild(chosen)
