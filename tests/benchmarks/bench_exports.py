"""How long an animation takes to export, and how large it is."""

import time

from measuring import report

from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.run import Run
from estlab.engine.files.animation import animation_files, frames_of
from estlab.engine.files.look import Look
from estlab.engine.files.resources import presets
from estlab.engine.files.storyboard import run_shots


def animation():
    lab = presets()["gan-ring8"].experiment(["iterations=2000"]).build()
    for kind in ("gif", "png"):
        began = time.perf_counter()
        files = animation_files(
            frames_of(run_shots(Run.begin(lab), 100), 100, PanelState()), kind, "a", Look()
        )
        name = f"100 frames of 960 x 540 as {kind}, with 2,000 iterations of training"
        report(name, time.perf_counter() - began, "s", at_most=15)
        report(
            "  their size", sum(map(len, files.values())) / 1e6, "MB", at_most=10 if kind == "gif" else None
        )


BENCHMARKS = {"animation": animation}
