import atexit
import os
import tempfile

from estlab.main import use_one_blas_thread

use_one_blas_thread()
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
_HOME = tempfile.TemporaryDirectory()  # so that no test writes the developer's own error log
os.environ["XDG_DATA_HOME"] = _HOME.name
atexit.register(_HOME.cleanup)

from hypothesis import settings  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
