"""The arrays that are part of the app itself, such as its sets of pictures and its trained generators."""

import threading
from importlib.resources import files

import numpy as np

from estlab.engine.core.caches import large_cache
from estlab.engine.core.data_file import Arrays

_ONE_AT_A_TIME = threading.Lock()  # Without it, two threads could each load the same file.


def bundled_arrays(name: str) -> Arrays:
    """Give the arrays of resources/data/NAME.npz. All callers share them, so none may change them."""
    with _ONE_AT_A_TIME:
        return _load(name)


@large_cache(8)
def _load(name: str) -> Arrays:
    path = files("estlab.resources") / "data" / f"{name}.npz"
    with path.open("rb") as file, np.load(file) as archive:
        return dict(archive)
