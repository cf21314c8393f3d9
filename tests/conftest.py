import atexit
import gc
import os
import tempfile

import pytest

from estlab.main import use_one_blas_thread

use_one_blas_thread()
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
_HOME = tempfile.TemporaryDirectory()  # so that no test writes the developer's own error log
os.environ["XDG_DATA_HOME"] = _HOME.name
atexit.register(_HOME.cleanup)

from hypothesis import settings  # noqa: E402
from hypothesis.internal.conjecture import providers  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# Hypothesis also draws the constants that it finds in whichever of the app's modules are loaded. A test's
# cases would then change with the tests before it, and with any edit. No setting turns this off.
# Unlike an assignment, MonkeyPatch fails if a later Hypothesis renames the function.
pytest.MonkeyPatch().setattr(providers, "_get_local_constants", providers.Constants)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keep the garbage collector from scanning the libraries and the tests, which live until the end."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(scope="session")
def shared_runs():
    from shared_runs import SharedRuns  # It loads numpy, which must wait for use_one_blas_thread.

    return SharedRuns()


def pytest_collection_modifyitems(items):
    """Put the tests that share runs first. xdist gives them all to its first process, which keeps them."""
    items.sort(key=lambda item: "shared_runs" not in item.fixturenames)
