"""Estimation Lab's entry point: the window, or the command line."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engine.labs import Experiment


def use_one_blas_thread() -> None:
    """Call before numpy is imported. The matrices are small, and the driver has threads of its own."""
    for library in ("OPENBLAS_NUM", "OMP_NUM", "MKL_NUM", "VECLIB_MAXIMUM"):
        os.environ[f"{library}_THREADS"] = "1"


def _open_window(experiment: "Experiment | None", path: Path | None) -> int:
    from engine.errors import InputError

    displays = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, displays)):
        raise InputError("There is no display for the window. Try: estlab run linear-note --out results")
    from gui.app import run_app

    return run_app(experiment, path)


def main() -> int:
    use_one_blas_thread()
    from engine import cli

    return cli.main(sys.argv[1:], _open_window)


if __name__ == "__main__":
    sys.exit(main())
