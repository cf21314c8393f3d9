"""Remakes the pictures in docs/, with no display: `.venv/bin/python packaging/screenshots.py [NAME...]`."""

import io
import os
import sys
import tempfile
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from estlab.main import use_one_blas_thread

if TYPE_CHECKING:
    from estlab.gui.window import Window

DOCS = Path(__file__).resolve().parent.parent / "docs"


def _mid_update(window: "Window") -> None:
    """Stop the GAN at phase 9 of an early iteration."""
    from estlab.engine.core.run import Position

    window.views.session.playback.head_for(Position(60, 9))


def _mid_sampling(window: "Window") -> None:
    """Stop the trained diffusion model at phase 8 of its sampling."""
    from estlab.engine.core.run import Position

    session = window.views.session
    session.playback.head_for(Position(session.run.end, 6))


def _sheet(window: "Window") -> None:
    """Open a step of sheet 1, and run the code in the editor."""
    from estlab.engine.lessons.lesson import Student
    from estlab.engine.lessons.library import bundled_lesson

    lessons = window.workspace.lessons
    lessons.sign_in(Student("Student", "1"))
    lessons.open(bundled_lesson("sheet-1"), 9)
    lessons.reveal()  # The step waits for the predictions before it.
    window.views.code.open()
    window.views.code.run()


def _show(window: "Window", tab: str = "map") -> None:
    from estlab.engine.core.panel_state import PanelState

    window.views.session.sight.show(PanelState(tab=tab), anew=True)


def _fan(window: "Window") -> None:
    """Open the view "why", at example 25."""
    window.views.session.change({"example": 25})
    _show(window, "why")


# Each picture has its preset, and what is done in the window before the picture is taken.
SHOTS: dict[str, tuple[str, Callable[["Window"], None] | None]] = {
    "linear": ("linear-note", None),
    "map": ("linear-note", _show),
    "geometry": ("linear-one-dimension", _fan),
    "bayes": ("bayes-three-costs", None),
    "classical": ("classical-outliers", None),
    "gan": ("gan-easy", _mid_update),
    "diffusion": ("diffusion-easy", _mid_sampling),
    "images": ("images-faces", None),
    "restore": ("restore-projections", None),
    "photo": ("restore-photo", None),
    "measured": ("measured-tecator", None),
    "course": ("linear-note", _sheet),
}


def animate_stage() -> None:
    """Show the ten phases of one iteration, and then the rest of the run."""
    from estlab.engine.core.panel_state import PanelState
    from estlab.engine.core.run import Run
    from estlab.engine.files.animation import animation_files, frames_of
    from estlab.engine.files.look import Look
    from estlab.engine.files.resources import presets
    from estlab.engine.files.storyboard import phase_shots, run_shots

    run = Run.begin(presets()["gan-easy"].experiment().build()).seek(60)
    later = (shot for shot in run_shots(run) if shot.run.index > run.index)
    frames = frames_of(chain(phase_shots(run, 10), later), 70, PanelState())
    for name, content in animation_files(frames, "gif", "stage", Look()).items():
        (DOCS / name).write_bytes(content)


def _wait_until_calm(window: "Window") -> None:
    """Let the window work until its run has been idle for a second."""
    from PySide6.QtCore import QEventLoop, QTimer

    loop = QEventLoop()
    idle_looks = 0
    while idle_looks < 5:
        QTimer.singleShot(200, loop.quit)
        loop.exec()
        idle_looks = 0 if window.views.session.busy else idle_looks + 1


def main(folder: str, names: list[str]) -> None:
    """Take the screenshots of these names. The windows keep their preferences in `folder`."""
    from PIL import Image
    from PySide6.QtCore import QBuffer, QSettings

    from estlab.engine.files.resources import presets
    from estlab.engine.labs import LABS
    from estlab.gui.app import dispose, start_qt
    from estlab.gui.preferences import Preferences
    from estlab.gui.window import Window

    start_qt()
    for name, (preset, act) in SHOTS.items():
        if name not in names:
            continue
        store = QSettings(f"{folder}/{name}.ini", QSettings.Format.IniFormat)
        window = Window(LABS, Preferences(store), presets()[preset].experiment())
        window.showNormal()
        window.resize(1280, 700)
        if act:
            act(window)
        _wait_until_calm(window)
        buffer = QBuffer()
        window.grab().save(buffer, "PNG")
        picture = Image.open(io.BytesIO(buffer.data().data())).convert("RGB")
        picture.save(DOCS / f"{name}.png", optimize=True)
        dispose(window)


if __name__ == "__main__":
    use_one_blas_thread()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"QT_QPA_PLATFORM": "offscreen", "XDG_DATA_HOME": scratch}
        main(scratch, sys.argv[1:] or list(SHOTS))
    if "stage" in (sys.argv[1:] or ["stage"]):
        animate_stage()
