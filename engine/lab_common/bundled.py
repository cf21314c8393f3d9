"""The arrays that are part of the app itself: its sets of pictures, and its trained generators."""

import threading
from importlib.resources import files

import numpy as np

from estlab.engine.core.caches import large_cache
from estlab.engine.core.data_file import Arrays

_ONE_AT_A_TIME = threading.Lock()  # so that two threads never load one file twice


def bundled_arrays(name: str) -> Arrays:
    with _ONE_AT_A_TIME:
        return _load(name)


@large_cache(8)
def _load(name: str) -> Arrays:
    with (files("estlab.resources") / "data" / f"{name}.npz").open("rb") as file, np.load(file) as archive:
        return dict(archive)
