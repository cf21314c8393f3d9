"""Reads MATLAB's binary files. A damaged one can crash SciPy's reader, so it runs in a process of its own."""

import math
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.core.errors import InputError
from estlab.engine.core.processes import start_process
from estlab.engine.files.disk import short_cause
from estlab.engine.files.tables.table import check_cell_count
from estlab.engine.files.tables.variables import plain_arrays

_POLL_SECONDS = 0.02


def read_matlab(path: Path) -> dict[str, Array]:
    """Return the file's variables, as plain arrays."""
    process, pipe = start_process(_send_variables, path)
    try:
        while not pipe.poll(_POLL_SECONDS):
            raise_if_cancelled()
        answer: dict[str, Array] | str = pipe.recv()
    except (EOFError, OSError):
        raise InputError(f"{path} is damaged, or too large for the memory. Save it again.") from None
    finally:
        process.kill()
        process.join()
        pipe.close()
    if isinstance(answer, str):
        raise InputError(answer)
    return answer


def _send_variables(pipe: Any, path: Path) -> None:
    """Send the variables, or else the message that says why they cannot be read."""
    from scipy.io import loadmat, whosmat

    warnings.simplefilter("ignore")
    try:
        with suppress(TypeError):  # SciPy cannot list a file that holds a table or a string.
            check_cell_count(path, sum(math.prod(shape) for _, shape, _ in whosmat(path)))
        # SciPy adds entries of its own, such as __header__.
        variables = {name: value for name, value in loadmat(path).items() if not name.startswith("__")}
        pipe.send(plain_arrays(variables))
    except InputError as error:
        pipe.send(str(error))
    except Exception as error:  # SciPy's errors share no base class.
        pipe.send(
            f"{path} is damaged, or cannot be read: {short_cause(error)}. Save it with save(name, '-v7')."
        )
