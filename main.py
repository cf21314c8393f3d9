"""Estimation Lab's entry point: the window, or the command line."""

import gc
import multiprocessing
import os
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from estlab.engine.cli.selftest import Check
    from estlab.engine.lessons.lesson import Lesson
    from estlab.engine.workspace.documents import Document
    from estlab.engine.workspace.handout import HandoutOptions


def use_one_blas_thread() -> None:
    """Call before numpy is imported. The matrices are small, and the driver has threads of its own."""
    for library in ("OPENBLAS_NUM", "OMP_NUM", "MKL_NUM", "VECLIB_MAXIMUM"):
        os.environ[f"{library}_THREADS"] = "1"


def _has_display() -> bool:
    displays = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return sys.platform != "linux" or any(map(os.environ.get, displays))


class _Desktop:
    """Loads Qt only when it is needed."""

    def open_window(self, document: "Document | None", path: Path | None, refusal: str) -> int:
        from estlab.engine.core.errors import InputError

        if not _has_display():
            raise InputError("There is no display for the window. Try: estlab run linear-note --out results")
        gc.disable()  # From here on, the window collects the garbage on its own thread.
        from estlab.gui.app import run_app

        return run_app(document, path, refusal)

    def handout(
        self, lesson: "Lesson", options: "HandoutOptions", report: "Callable[[int, int], object]"
    ) -> bytes:
        if sys.platform == "linux":  # It needs no display. Elsewhere, Qt would find no fonts this way.
            os.environ["QT_QPA_PLATFORM"] = "offscreen"
        from estlab.gui.app import start_qt
        from estlab.gui.handout.command import handout_bytes

        start_qt()
        return handout_bytes(lesson, options, report)

    def checks(self, folder: Path) -> "Iterable[Check]":
        if not _has_display():
            os.environ["QT_QPA_PLATFORM"] = "offscreen"
        from estlab.gui.selftest import window_checks

        return window_checks(folder)


def main() -> int:
    use_one_blas_thread()
    multiprocessing.freeze_support()  # In a frozen app, this may be the process for a student's code.
    warnings.filterwarnings("ignore", module=r"PIL\.")  # Pillow warns of metadata that is odd but harmless.
    gc.disable()  # Loading makes many objects and little garbage.
    from estlab.engine import cli
    from estlab.engine.core.heap import share_one_heap

    share_one_heap()
    gc.freeze()
    gc.enable()
    return cli.main(sys.argv[1:], _Desktop())


if __name__ == "__main__":
    sys.exit(main())
